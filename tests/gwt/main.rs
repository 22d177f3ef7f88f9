//! Integration tests: the built program with real git, a real terminal and a temporary home.
#![allow(clippy::unwrap_used)]

mod cli;
mod docs;
mod properties;
mod pty;
mod real_agents;
mod recovery;
mod support;
mod tui;

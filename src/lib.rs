//! gwt runs coding agents in git worktrees. `docs/architecture.md` says what each module may use.

mod agents;
pub mod cli;
mod commands;
mod config;
mod context;
mod error;
mod git;
mod launch;
mod notifications;
mod operations;
mod process;
mod runs;
mod sessions;
mod status;
mod store;
mod text;
pub mod tui;
mod worktrees;

//! The use cases that the command line and the TUI share, a module for each.
//!
//! An operation takes a [`RepoContext`](crate::context::RepoContext), its options and a [`Ui`], and
//! returns an outcome as data. It never prints, prompts or changes the working directory,
//! so it can run on any thread and for any repository.

pub mod attempts;
pub mod clean;
pub mod create;
pub mod delegate;
pub mod doctor;
pub mod edit_agent;
pub mod edit_config;
pub mod fetch;
pub mod idle_agents;
pub mod launch;
pub mod maintenance;
pub mod merge;
pub mod new_task;
pub mod race;
pub mod remove;
pub mod repositories;
pub mod restart;
pub mod restore;
pub mod run_command;
pub mod session;
pub mod setup;
mod supervisors;
pub mod task;
pub mod trash;
pub mod trust;
mod ui;
pub mod wait;

pub use ui::{Confirmation, ProgressEvent, Ui};

//! Turns the user's [`LaunchOptions`] into a [`LaunchPlan`], from which a process is started.
//!
//! Everything that needs a subprocess or a search is collected in [`ProbeResults`] first, so a plan
//! is pure data. This module also owns what a launch reads and records: roles, the task file, the
//! launch history, and the scan for files that an agent would load from the repository.

mod conversation_args;
mod extension_scan;
mod history;
mod options;
mod plan;
mod probe_results;
mod role;
mod task_file;
mod worktree_env;

pub use extension_scan::{list_headless_trust_subjects, list_interactive_trust_subjects};
pub use history::{LaunchHistory, LaunchRecord};
pub use options::{ExecutionMode, LaunchOptions};
pub use plan::{LaunchPlan, MAX_ARGUMENT_BYTES};
pub use probe_results::ProbeResults;
pub use role::Role;
pub use task_file::{TaskFile, TaskProgress};
pub use worktree_env::WorktreeEnv;

//! The working directory and the `GWT_*` variables of a process that runs in a worktree.

use std::path::Path;
use std::process::Command;

use crate::agents::{Environment, TASK_VARIABLE};
use crate::git::LOCATION_VARIABLES;
use crate::process::parent_shell::CD_FILE_VARIABLE;

/// The worktree in which an agent or a command runs.
#[derive(Clone, Copy)]
pub struct WorktreeEnv<'a> {
    /// The path of the worktree.
    pub worktree: &'a Path,
    /// The branch that is checked out, or `None` for a detached HEAD.
    pub branch: Option<&'a str>,
    /// The first port of the worktree's block, or `None` until the worktree exists.
    pub port: Option<u16>,
}

impl WorktreeEnv<'_> {
    /// Sets the working directory and the variables of `command`.
    pub fn apply_to_command(self, command: &mut Command) {
        let mut env = Environment::default();
        self.set_variables(&mut env);
        env.apply_to(command);
        command.current_dir(self.worktree);
    }

    /// Sets the variables that describe this worktree, and unsets those that describe the caller's.
    pub(super) fn set_variables(self, env: &mut Environment) {
        for name in LOCATION_VARIABLES {
            env.unset(name);
        }
        env.unset(CD_FILE_VARIABLE);
        env.unset(TASK_VARIABLE);

        // Some agents prefer `PWD` to their actual working directory.
        env.set("PWD", self.worktree);
        env.set("GWT_WORKTREE", self.worktree);
        env.set("GWT_BRANCH", self.branch.unwrap_or_default());
        let port = self.port.map(|port| port.to_string());
        env.set("GWT_PORT", port.unwrap_or_default());
    }
}

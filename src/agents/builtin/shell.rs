//! The user's shell, so that a machine with no agent can still open a worktree.

use super::{Builtin, DEFAULTS};
use crate::process::get_user_shell;

/// The description of the user's shell.
pub const SHELL: Builtin = Builtin {
    id: "shell",
    name: "Shell",
    program: "shell",
    customize_entry: |entry| entry.command = Some(get_user_shell()),
    ..DEFAULTS
};

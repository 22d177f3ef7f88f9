//! Running a shell, an editor or a user's command in a worktree, on the terminal.

use std::process::Command;

use anyhow::Result;

use super::Ui;
use super::create::{build_worktree_env, ensure_target_worktree};
use super::setup::SetupPolicy;
use super::trust::require_approval;
use crate::config::TrustSubject;
use crate::context::RepoContext;
use crate::git::Worktree;
use crate::process::{
    ExitStatus, build_editor_command, build_shell_command, get_user_shell, run_on_terminal,
};
use crate::worktrees::Target;

/// Runs the user's shell in the worktree of `target`, which is created if it is missing.
pub fn open_shell(context: &RepoContext, target: &Target, ui: &dyn Ui) -> Result<ExitStatus> {
    let worktree = prepare_worktree(context, target, ui)?;
    run_in_worktree(context, &worktree, Command::new(get_user_shell()), ui)
}

/// Opens the worktree of `target`, which is created if it is missing, in the user's editor.
pub fn open_editor(context: &RepoContext, target: &Target, ui: &dyn Ui) -> Result<ExitStatus> {
    let worktree = prepare_worktree(context, target, ui)?;
    let command = build_editor_command(&worktree.path, None)?;
    run_in_worktree(context, &worktree, command, ui)
}

/// Runs the shell command `command_line` in the worktree of `target`.
///
/// `trust_subject` is present if the repository defines the command.
pub fn run_user_command(
    context: &RepoContext,
    target: &Target,
    command_line: &str,
    trust_subject: Option<&TrustSubject>,
    ui: &dyn Ui,
) -> Result<ExitStatus> {
    let worktree = prepare_worktree(context, target, ui)?;
    require_approval(&context.paths, trust_subject, &worktree.path, ui)?;
    run_in_worktree(context, &worktree, build_shell_command(command_line), ui)
}

/// Acquires the terminal first, so that hooks and setup commands can use it too.
fn prepare_worktree(context: &RepoContext, target: &Target, ui: &dyn Ui) -> Result<Worktree> {
    ui.acquire_terminal()?;
    ensure_target_worktree(context, target, SetupPolicy::default(), ui)
}

fn run_in_worktree(
    context: &RepoContext,
    worktree: &Worktree,
    mut command: Command,
    ui: &dyn Ui,
) -> Result<ExitStatus> {
    build_worktree_env(context, worktree, ui).apply_to_command(&mut command);
    run_on_terminal(command)
}

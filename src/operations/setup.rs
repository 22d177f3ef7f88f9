//! Running the `setup` commands of config.json, once in each new worktree.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::Result;

use super::create::build_worktree_env;
use super::trust::{Approval, request_approval};
use super::ui::run_and_report_output;
use super::{Confirmation, ProgressEvent, Ui};
use crate::config::{ConfigPaths, Settings};
use crate::context::RepoContext;
use crate::git::{Repo, Worktree};
use crate::process::{ExitStatus, build_shell_command, run_script_on_terminal};
use crate::text::Redaction;
use crate::worktrees::{RepoSnapshot, SetupMarker, has_foreign_commits};

/// Whether to run the pending setup commands of a worktree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SetupPolicy {
    /// Runs them, but asks first if the branch has code that may not be the user's.
    #[default]
    ConfirmIfRemote,
    /// Runs them on any branch.
    Run,
    /// Marks them as done without running them.
    Skip,
}

/// The reason that the setup of a worktree did not complete. The worktree is kept.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The branch has code that may not be the user's, and no user is present to confirm.
    #[error(
        "the code of {worktree_label} came from a remote or another repository, and the setup \
         commands may run it"
    )]
    ConfirmationRequired {
        worktree_label: String,
        worktree_path: PathBuf,
    },
    /// A command failed. The next use of the worktree runs all commands again.
    #[error("the setup command `{redacted_command}` {status}")]
    CommandFailed {
        redacted_command: String,
        status: ExitStatus,
        worktree_path: PathBuf,
    },
}

/// Runs the setup commands in `worktree`, unless they have completed there before.
pub(super) fn run_pending_setup(
    context: &RepoContext,
    worktree: &Worktree,
    policy: SetupPolicy,
    ui: &dyn Ui,
) -> Result<()> {
    let Some(marker) = SetupMarker::for_worktree(&worktree.path) else {
        return Ok(());
    };
    if !marker.is_pending() {
        return Ok(());
    }
    let _lock = marker.lock()?;
    // The previous holder of the lock may have completed the setup.
    if !marker.is_pending() {
        return Ok(());
    }
    if policy == SetupPolicy::Skip {
        return marker.remove();
    }

    let commands = context.settings().setup.select_value(|subject| {
        let approval = request_approval(&context.paths, [subject], Some(&worktree.path), ui)?;
        Ok(approval != Approval::Declined)
    })?;
    let commands = commands.map(Vec::as_slice).unwrap_or_default();
    if commands.is_empty() {
        return marker.remove();
    }
    if policy == SetupPolicy::ConfirmIfRemote
        && has_remote_code(context, worktree, &marker)?
        && !confirm_remote_setup(worktree, commands, ui)?
    {
        return marker.remove();
    }

    run_commands(context, worktree, commands, &marker, ui)?;
    marker.remove()
}

fn has_remote_code(
    context: &RepoContext,
    worktree: &Worktree,
    marker: &SetupMarker,
) -> Result<bool> {
    if marker.is_from_remote() {
        return Ok(true);
    }
    // The config.json of a linked worktree must not choose the trusted base, because anyone may
    // have written its branch.
    let repo = &context.repo;
    let project_roots = repo.project.iter().cloned().collect();
    let paths = ConfigPaths::new(Some(repo.common_dir.clone()), project_roots)?;
    let snapshot = RepoSnapshot::load(repo, &Settings::load(&paths), Repo::load_refs)?;
    has_foreign_commits(repo, &snapshot, worktree)
}

fn confirm_remote_setup(worktree: &Worktree, commands: &[String], ui: &dyn Ui) -> Result<bool> {
    if !ui.is_interactive() {
        return Err(SetupError::ConfirmationRequired {
            worktree_label: worktree.label(),
            worktree_path: worktree.path.clone(),
        }
        .into());
    }
    ui.confirm(&Confirmation::RemoteSetup {
        worktree_label: worktree.label(),
        redacted_commands: commands.iter().map(|line| redact_command(line)).collect(),
    })
}

/// Runs `commands` in order, until one fails.
fn run_commands(
    context: &RepoContext,
    worktree: &Worktree,
    commands: &[String],
    marker: &SetupMarker,
    ui: &dyn Ui,
) -> Result<()> {
    for (index, command_line) in commands.iter().enumerate() {
        let redacted_command = redact_command(command_line);
        let message = format!("Setup {}/{}: {redacted_command}", index + 1, commands.len());
        ui.report(ProgressEvent::Status(&message));

        let mut command = build_shell_command(command_line);
        build_worktree_env(context, worktree, ui).apply_to_command(&mut command);
        if !(ui.is_interactive() && ui.has_terminal()) {
            // Neither gwt's piped input nor keys for the dashboard are meant for the setup.
            command.stdin(Stdio::null());
        }
        let status = if ui.has_terminal() {
            run_script_on_terminal(command)?
        } else {
            run_and_report_output(command, ui)?
        };
        if status.code() == 0 {
            continue;
        }

        if marker.has_failed()
            && ui.is_interactive()
            && ui.confirm(&Confirmation::SkipFailedSetup)?
        {
            return Ok(());
        }
        marker.record_failure()?;
        return Err(SetupError::CommandFailed {
            redacted_command,
            status,
            worktree_path: worktree.path.clone(),
        }
        .into());
    }
    Ok(())
}

fn redact_command(command_line: &str) -> String {
    Redaction::Approval.redact_text(command_line).into_owned()
}

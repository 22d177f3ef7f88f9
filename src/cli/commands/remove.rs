//! `gwt remove`

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::repo::open_repo_with_settings;
use crate::cli::{completion, output};
use crate::context::RepoContext;
use crate::operations::Ui;
use crate::operations::maintenance::schedule_maintenance;
use crate::operations::remove::{plan_removal, remove_worktree};
use crate::text::format_shell_command;
use crate::worktrees::{ForceLevel, Target};

/// Move worktrees to the trash, and delete their branches if they are merged
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt remove fix/login
  gwt remove . --force      this worktree, with its uncommitted work
  gwt restore               undo that")]
pub struct RemoveArgs {
    /// Branches, or worktrees' paths
    #[arg(required = true, value_name = "BRANCH", add = completion::complete_local_branches())]
    branches: Vec<String>,
    /// Remove it even with uncommitted work, which goes to the trash too
    #[arg(short, long)]
    force: bool,
}

/// Removes each of the named worktrees. A failure does not stop the others.
pub fn cmd_remove(ui: &dyn Ui, args: RemoveArgs) -> Result<ExitCode> {
    let context = open_repo_with_settings(ui)?;
    // Relative paths are resolved first, because a removal may change the working directory.
    let mut targets = Vec::new();
    for branch in &args.branches {
        targets.push(Target::parse(Some(branch), None)?);
    }
    let force = if args.force {
        ForceLevel::UnsavedWork
    } else {
        ForceLevel::None
    };

    let results = targets
        .iter()
        .map(|target| remove_target(&context, target, force, ui));
    let exit_code = output::print_results(results);
    schedule_maintenance(&context);
    Ok(exit_code)
}

/// Removes `target`, and returns the message to print.
fn remove_target(
    context: &RepoContext,
    target: &Target,
    force: ForceLevel,
    ui: &dyn Ui,
) -> Result<String> {
    let snapshot = context.load_snapshot()?;
    let plan = plan_removal(context, &snapshot, target)?;
    let outcome = remove_worktree(context, &snapshot, plan, force, ui)?;
    let restore_command = format_shell_command(["gwt", "restore", &outcome.entry.name]);
    Ok(format!("{outcome}: {restore_command}"))
}

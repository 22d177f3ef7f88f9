//! `gwt clean`

use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::get_exit_code;
use crate::cli::console_ui::{print_error, print_status, prompt_yes_no};
use crate::cli::json_output::CleanEntryJson;
use crate::cli::output;
use crate::cli::repo::open_repo_with_settings;
use crate::error::user_error;
use crate::operations::Ui;
use crate::operations::clean::{CleanPlan, CleanReason, clean_worktrees, plan_clean};
use crate::operations::maintenance::schedule_maintenance;
use crate::operations::remove::RemoveOutcome;
use crate::process::signals;

/// Move merged branches, and worktrees whose agents changed nothing, to the trash
#[derive(clap::Args)]
#[command(after_help = "\
They are listed first. The default branch, long-lived branches, and worktrees that have
uncommitted work or a running process are skipped. A worktree in which no agent has run is kept.

Examples:
  gwt clean --dry-run
  gwt clean --yes")]
pub struct CleanArgs {
    /// Only list them
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    /// List them as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct RemovableJson<'a> {
    #[serde(flatten)]
    entry: CleanEntryJson<'a>,
    reason: CleanReason,
}

/// Lists what is no longer needed, and removes it once the user has confirmed.
pub fn cmd_clean(ui: &dyn Ui, args: CleanArgs) -> Result<ExitCode> {
    let context = open_repo_with_settings(ui)?;
    let plan = plan_clean(&context)?;
    print_plan(&plan, args.json)?;
    if args.dry_run || plan.removable.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    if !args.yes {
        require_confirmation(ui)?;
    }

    // Ctrl-C takes effect between two removals.
    signals::install_handlers();
    let outcome = clean_worktrees(&context, &plan, print_removal, ui)?;
    schedule_maintenance(&context);
    ui.cancellation().check()?;
    Ok(get_exit_code(outcome.failed_count == 0))
}

fn print_plan(plan: &CleanPlan, as_json: bool) -> Result<()> {
    for skipped in &plan.skipped {
        print_status(&skipped.to_string());
    }
    if as_json {
        let entries = plan.removable.iter().map(|removable| RemovableJson {
            entry: CleanEntryJson::from(&removable.entry),
            reason: removable.reason,
        });
        return output::print_json(&entries.collect::<Vec<_>>());
    }
    if plan.removable.is_empty() {
        print_status("Nothing to clean.");
        return Ok(());
    }
    output::print_line(&plan.format_removable().join("\n"))
}

fn require_confirmation(ui: &dyn Ui) -> Result<()> {
    if !ui.is_interactive() {
        return Err(user_error(
            "nothing was removed, because there is no terminal to confirm on",
            "Add --yes.",
        ));
    }
    ensure!(
        prompt_yes_no("Move these to the trash?")?,
        "nothing was removed"
    );
    Ok(())
}

fn print_removal(result: Result<RemoveOutcome>) {
    match result {
        Ok(outcome) => print_status(&outcome.to_string()),
        Err(error) => print_error(&error),
    }
}

//! `gwt pick`

use anyhow::{Result, ensure};

use super::merge::{CommitArgs, merge_branch};
use crate::cli::repo::open_repo_with_settings;
use crate::cli::{completion, output};
use crate::operations::Ui;
use crate::operations::attempts::{discard_attempts, keep_attempt, list_other_attempts};
use crate::worktrees::Target;

/// Merge one attempt of a race, and move the others to the trash
#[derive(clap::Args)]
#[command(after_help = "\
If the merge fails, nothing is moved. `gwt restore BRANCH` restores an attempt.

Examples:
  gwt pick login-codex-cli -m \"Fix the login\"
  gwt pick login-codex-cli --keep     continue working on it")]
pub struct PickArgs {
    /// The attempt's branch, or its worktree's path
    #[arg(add = completion::complete_local_branches())]
    branch: String,
    /// Keep the attempt's branch and worktree instead of merging it
    #[arg(long, conflicts_with = "CommitArgs")]
    keep: bool,
    #[command(flatten)]
    commit: CommitArgs,
}

/// Merges or keeps one attempt, and then removes the other attempts of its race.
pub fn cmd_pick(ui: &dyn Ui, args: PickArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let source = Target::parse(Some(&args.branch), None)?;
    if args.keep {
        let outcome = keep_attempt(&context, &source, ui)?;
        ensure!(outcome.failures.is_empty(), "{outcome}");
        return output::print_line(&outcome.to_string());
    }
    let other_attempts = list_other_attempts(&context, &source)?;
    let merge_outcome = merge_branch(&context, &source, &args.commit, ui)?;
    let discard_result = discard_attempts(&context, &other_attempts, ui);
    // The merge is reported even if the removal of the others has failed.
    output::print_line(&merge_outcome.to_string())?;
    output::print_line(&discard_result?.to_string())
}

//! `gwt merge`

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::repo::open_repo_with_settings;
use crate::cli::{completion, output};
use crate::context::RepoContext;
use crate::operations::Ui;
use crate::operations::merge::{MergeOutcome, merge_and_remove, plan_merge};
use crate::worktrees::{MergeOptions, Target};

/// Commit a branch's work, merge it into its base, and move its worktree to the trash
#[derive(clap::Args)]
#[command(after_help = "\
Your hooks and signing apply. A conflict or a failing hook changes nothing. gwt never pushes.
Conflict markers, likely secrets and files that gwt copied are committed only if you stage them.

Examples:
  gwt merge fix/login
  gwt merge --squash -m \"Fix the login\"     this worktree, as one commit")]
pub struct MergeArgs {
    /// A branch, or a worktree's path [default: here]
    #[arg(add = completion::complete_local_branches())]
    branch: Option<String>,
    #[command(flatten)]
    commit: CommitArgs,
}

/// The flags that `merge` and `pick` share.
#[derive(clap::Args)]
pub struct CommitArgs {
    /// Merge it as one commit
    #[arg(long)]
    squash: bool,
    /// The commit message: required for uncommitted work, optional for a squash
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// The branch to merge into [default: its base]
    #[arg(long, value_name = "BRANCH", add = completion::complete_local_branches())]
    into: Option<String>,
}

/// Merges a branch, and removes it.
pub fn cmd_merge(ui: &dyn Ui, args: MergeArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let source = Target::parse(args.branch.as_deref(), None)?;
    let outcome = merge_branch(&context, &source, &args.commit, ui)?;
    output::print_line(&outcome.to_string())
}

/// Lists the uncommitted files of `source`, then merges and removes it.
pub fn merge_branch(
    context: &RepoContext,
    source: &Target,
    args: &CommitArgs,
    ui: &dyn Ui,
) -> Result<MergeOutcome> {
    let plan = plan_merge(context, source, args.into.as_deref())?;
    if !plan.uncommitted_files.is_empty() {
        // The list is never truncated, because all of these files get committed.
        let mut listing = format!("Uncommitted in {}:", plan.entry.name());
        for file in &plan.uncommitted_files {
            listing += &format!("\n  {}", file.format_short());
        }
        print_status(&listing);
    }

    let options = MergeOptions {
        is_squash: args.squash,
        message: args
            .message
            .as_deref()
            .filter(|message| !message.trim().is_empty()),
    };
    merge_and_remove(context, plan, &options, ui)
}

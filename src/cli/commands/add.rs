//! `gwt add`

use anyhow::Result;

use crate::cli::repo::open_repo_with_settings;
use crate::cli::shared_args::SetupArgs;
use crate::cli::{completion, output};
use crate::operations::Ui;
use crate::operations::create::{
    ResolveMode, ensure_resolved_worktree, resolve_target, resolve_target_with_changes,
};
use crate::worktrees::Target;

/// Create a branch's worktree if it is missing, and print its path
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt add fix/login                  a new branch from the default base, or the existing one
  gwt add hotfix --base origin/v2    a new branch from another base
  gwt add spike --with-changes       a new branch from HEAD, with the uncommitted changes
  cd \"$(gwt add fix/login)\"")]
pub struct AddArgs {
    /// A local, remote or new branch, or a worktree's path
    #[arg(add = completion::complete_branches())]
    branch: String,
    /// What a new branch starts from [default: "base" in config.json, else the default branch]
    #[arg(long, value_name = "REF", add = completion::complete_bases())]
    base: Option<String>,
    /// Copy this checkout's uncommitted changes into the new worktree; the default base is HEAD
    #[arg(long)]
    with_changes: bool,
    #[command(flatten)]
    setup: SetupArgs,
}

/// Prints the path of the branch's worktree, which is created if it is missing.
pub fn cmd_add(ui: &dyn Ui, args: AddArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let target = Target::parse(Some(&args.branch), args.base)?;
    let target = if args.with_changes {
        resolve_target_with_changes(&context, target, ResolveMode::Create(ui))?
    } else {
        resolve_target(&context, &target, ui)?
    };
    let worktree = ensure_resolved_worktree(&context, &target, args.setup.to_policy(), ui)?;
    output::print_path(&worktree.path)
}

//! `gwt restore`

use anyhow::Result;

use crate::cli::repo::open_repo;
use crate::cli::{completion, output};
use crate::operations::Ui;
use crate::operations::restore::restore_from_trash;

/// Restore a worktree or branch from the trash, with its state and at its path
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt restore              the latest removal
  gwt restore fix/login")]
pub struct RestoreArgs {
    /// A branch, a worktree's path, or an id from `gwt trash` [default: the latest removal]
    #[arg(add = completion::complete_trash_entries())]
    branch: Option<String>,
}

/// Restores an entry of the trash.
pub fn cmd_restore(ui: &dyn Ui, args: RestoreArgs) -> Result<()> {
    let context = open_repo(ui)?;
    let outcome = restore_from_trash(&context, args.branch.as_deref())?;
    output::print_line(&outcome.to_string())
}

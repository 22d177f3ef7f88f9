//! `gwt conflicts`

use anyhow::Result;

use crate::cli::output;
use crate::cli::repo::open_repo_with_settings;
use crate::operations::Ui;
use crate::status::{Row, RowKind, RowList, compute_statuses, find_row_conflicts};
use crate::worktrees::status::open_cache;

/// List the worktrees whose changes would conflict, with each other or with their base
#[derive(clap::Args)]
#[command(after_help = "\
Uncommitted work counts. Nothing is changed, and it exits 0 either way.

Examples:
  gwt conflicts
  gwt conflicts --json")]
pub struct ConflictsArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Lists the conflicts between the worktrees, and between each and its base.
pub fn cmd_conflicts(ui: &dyn Ui, args: ConflictsArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let row_list = RowList::load(&context)?;
    let rows: Vec<&Row> = row_list
        .rows
        .iter()
        .filter(|row| row.kind == RowKind::Worktree)
        .collect();
    let cache = open_cache(&context.repo);
    let statuses = compute_statuses(&context.repo, &row_list.snapshot, &rows, &cache)?;
    let conflicts = find_row_conflicts(&context.repo, rows.into_iter().zip(&statuses), &cache)?;
    cache.save();

    if args.json {
        return output::print_json(&conflicts);
    }
    if conflicts.is_empty() {
        return output::print_line("No conflicts.");
    }
    for conflict in &conflicts {
        output::print_line(&conflict.to_string())?;
    }
    Ok(())
}

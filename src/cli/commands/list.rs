//! `gwt list`

use anyhow::Result;

use crate::cli::json_output::RowJson;
use crate::cli::output;
use crate::cli::repo::open_repo_with_settings;
use crate::operations::Ui;
use crate::status::{Column, Row, RowKind, RowList, compute_statuses};
use crate::worktrees::ProcessCheck;
use crate::worktrees::status::open_cache;

/// List the worktrees, with their changes and their divergence from their base
#[derive(clap::Args)]
#[command(after_help = "\
CHANGES counts lines since the base, and * marks uncommitted work. ↑ is commits ahead, ↓ behind.

Examples:
  gwt list
  gwt list --branches --json | jq -r '.[] | select(.merged) | .branch'")]
pub struct ListArgs {
    /// Include the local branches that have no worktree
    #[arg(long)]
    branches: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Lists the worktrees, and optionally the local branches, with their statuses.
pub fn cmd_list(ui: &dyn Ui, args: ListArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let mut row_list = RowList::load(&context)?;
    row_list.sort_by_activity();
    let rows: Vec<&Row> = row_list
        .rows
        .iter()
        .filter(|row| match row.kind {
            RowKind::Worktree => true,
            RowKind::LocalBranch => args.branches,
            RowKind::RemoteBranch => false,
        })
        .collect();
    let cache = open_cache(&context.repo);
    let statuses = compute_statuses(&context.repo, &row_list.snapshot, &rows, &cache)?;
    cache.save();

    let rows = rows.into_iter().zip(&statuses);
    if args.json {
        let processes = ProcessCheck::for_removal();
        let objects: Vec<RowJson> = rows
            .map(|(row, status)| RowJson::new(row, status, &processes))
            .collect();
        return output::print_json(&objects);
    }
    output::print_table(
        Column::LIST.map(Column::get_title),
        rows.map(|(row, status)| Column::LIST.map(|column| column.format_text(row, status))),
    )
}

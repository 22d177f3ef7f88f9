//! `gwt trash`

use anyhow::{Result, ensure};

use crate::cli::console_ui::{print_warning, prompt_yes_no};
use crate::cli::json_output::TrashEntryJson;
use crate::cli::output;
use crate::cli::repo::open_repo;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::operations::Ui;
use crate::operations::trash::{empty_trash, format_remaining_time, purge_expired_entries};
use crate::process::{get_core_count, parallel_map};
use crate::store::get_elapsed_secs;
use crate::text::{format_byte_size, format_relative_time, pluralize};
use crate::worktrees::trash::{self, TrashEntry};

/// Show what can be restored, and its size; or empty the trash
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt trash
  gwt trash empty --yes")]
pub struct TrashArgs {
    #[command(subcommand)]
    command: Option<TrashCommand>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum TrashCommand {
    /// Permanently delete everything in the trash
    Empty {
        /// Do not ask for confirmation; required without a terminal
        #[arg(short, long)]
        yes: bool,
    },
}

/// Lists or empties the trash.
pub fn cmd_trash(ui: &dyn Ui, args: TrashArgs) -> Result<()> {
    let context = open_repo(ui)?;
    match args.command {
        Some(TrashCommand::Empty { yes }) => confirm_and_empty(ui, &context, yes),
        None => list_trash(&context, args.json),
    }
}

fn list_trash(context: &RepoContext, as_json: bool) -> Result<()> {
    if let Err(error) = purge_expired_entries(context) {
        print_warning(&error);
    }

    let entries = trash::list_entries(&context.repo);
    let sizes = parallel_map(&entries, get_core_count(), TrashEntry::compute_size);
    let sized_entries = entries.iter().zip(sizes.iter().copied());
    if as_json {
        let objects: Vec<_> = sized_entries
            .map(|(entry, bytes)| TrashEntryJson::new(entry, bytes))
            .collect();
        return output::print_json(&objects);
    }
    if entries.is_empty() {
        return output::print_line("The trash is empty.");
    }
    output::print_table(
        ["BRANCH", "REMOVED", "KEPT FOR", "SIZE", "ID"],
        sized_entries.map(|(entry, bytes)| format_row(entry, bytes)),
    )?;
    output::print_line(&format!(
        "{} in total",
        format_byte_size(sizes.iter().sum())
    ))
}

fn format_row(entry: &TrashEntry, bytes: u64) -> [String; 5] {
    let size = match entry.worktree {
        Some(_) => format_byte_size(bytes),
        None => "branch only".into(),
    };
    [
        entry.name.clone(),
        format_relative_time(get_elapsed_secs(entry.removed_at)),
        format_remaining_time(entry),
        size,
        entry.id.clone(),
    ]
}

fn confirm_and_empty(ui: &dyn Ui, context: &RepoContext, is_confirmed: bool) -> Result<()> {
    let entry_count = trash::list_entries(&context.repo).len();
    if entry_count > 0 && !is_confirmed {
        if !ui.is_interactive() {
            return Err(user_error(
                "nothing was deleted, because there is no terminal to confirm on",
                "Add --yes.",
            ));
        }
        let question = format!("Delete {} permanently?", pluralize(entry_count, "removal"));
        ensure!(prompt_yes_no(&question)?, "nothing was deleted");
    }
    let outcome = empty_trash(context)?;
    output::print_line(&outcome.to_string())
}

//! `gwt runs`

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::json_output::RunWithPlanJson;
use crate::cli::output;
use crate::cli::repo::open_repo;
use crate::operations::Ui;
use crate::runs::{Run, RunStore};
use crate::store::get_elapsed_secs;
use crate::text::{format_age, truncate_end};

const MAX_PROMPT_WIDTH: usize = 40;

/// List the headless runs of the last 30 days, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt runs
  gwt runs --json | jq 'map(.costUsd) | add'")]
pub struct RunsArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Lists the headless runs.
pub fn cmd_runs(ui: &dyn Ui, args: RunsArgs) -> Result<()> {
    let store = open_repo(ui)?.runs();
    let runs: Vec<Run> = store.iter().collect();
    if args.json {
        return print_runs_as_json(&store, &runs);
    }
    if runs.is_empty() {
        print_status("There is no run; `gwt delegate` starts one.");
        return Ok(());
    }
    output::print_table(
        [
            "RUN", "BRANCH", "AGENT", "STATE", "AGE", "TIME", "COST", "PROMPT",
        ],
        runs.iter().map(format_row),
    )
}

/// Prints an array with an object for each of `runs`.
pub fn print_runs_as_json(store: &RunStore, runs: &[Run]) -> Result<()> {
    let objects: Vec<_> = runs
        .iter()
        .map(|run| RunWithPlanJson::new(run, store.read_plan(&run.id)))
        .collect();
    output::print_json(&objects)
}

fn format_row(run: &Run) -> [String; 8] {
    [
        run.id.clone(),
        run.format_branch(),
        run.launch.agent_id.clone(),
        run.state.name().into(),
        format_age(get_elapsed_secs(run.launch.launched_at)),
        run.format_duration(),
        run.usage.format_summary(),
        truncate_end(&run.prompt, MAX_PROMPT_WIDTH),
    ]
}

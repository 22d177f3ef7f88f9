//! `gwt runner`, which only gwt itself starts.

use anyhow::Result;

use crate::runs::{schedule_runs, supervise_run};

/// Internal: supervises one headless run for the gwt process on its stdin
#[derive(clap::Args)]
#[command(hide = true)]
pub struct RunnerArgs {
    /// The id of the run
    #[arg(required_unless_present = "scheduler")]
    id: Option<String>,
    /// Start the runners of these detached runs instead
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with = "id")]
    scheduler: Vec<String>,
}

/// Supervises a run, or schedules detached runs, until they are over.
pub fn cmd_runner(args: RunnerArgs) -> Result<()> {
    match args.id {
        Some(id) => supervise_run(&id),
        None => schedule_runs(&args.scheduler),
    }
}

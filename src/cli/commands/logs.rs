//! `gwt logs`

use std::time::Duration;

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::repo::open_repo;
use crate::cli::{completion, output};
use crate::operations::Ui;
use crate::runs::{EventFormatter, EventReader, RunStore};
use crate::store::read_text;
use crate::text::redact;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Show the messages and tool calls of a headless run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt logs                        the latest run
  gwt logs fix/login --follow     the latest on that branch, until it finishes
  gwt logs 664576f7a3448 --json")]
pub struct LogsArgs {
    /// An id from `gwt runs`, or a branch [default: the latest run]
    #[arg(add = completion::complete_runs())]
    run: Option<String>,
    /// Keep printing until the run has finished
    #[arg(short, long)]
    follow: bool,
    /// Print every event, as JSON Lines
    #[arg(long)]
    json: bool,
}

/// Prints the events of a run, and then the output of its check.
pub fn cmd_logs(ui: &dyn Ui, args: LogsArgs) -> Result<()> {
    let store = open_repo(ui)?.runs();
    let mut run = store.find(args.run.as_deref())?;
    let mut reader = EventReader::open(&store, &run.id)?;
    let mut formatter = EventFormatter::default();
    loop {
        // The record is read before the events, so a finished run has no events left after these.
        for event in reader.by_ref() {
            if args.json {
                output::print_json_line(&event)?;
            } else {
                output::print_chunk(&formatter.format_event(&event))?;
            }
            if output::is_closed() {
                return Ok(());
            }
        }
        if !args.follow || !run.state.is_active() {
            break;
        }
        std::thread::sleep(POLL_INTERVAL);
        run = store.find(Some(&run.id))?;
    }

    if !args.json {
        output::print_chunk(formatter.finish_line())?;
        print_check_output(&store, &run.id)?;
    }
    print_status(&run.format_summary());
    Ok(())
}

fn print_check_output(store: &RunStore, run_id: &str) -> Result<()> {
    const MAX_CHECK_LOG_BYTES: u64 = 32 << 20;
    let path = store.get_file_path(run_id, RunStore::CHECK_LOG_FILE);
    let Ok(log) = read_text(&path, MAX_CHECK_LOG_BYTES) else {
        return Ok(());
    };
    output::print_chunk(&format!("Check output:\n{}", redact(&log.text)))
}

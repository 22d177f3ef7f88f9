//! `gwt compare`

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::json_output::AttemptJson;
use crate::cli::repo::open_repo;
use crate::cli::{completion, output};
use crate::context::RepoContext;
use crate::operations::Ui;
use crate::operations::attempts::{Attempt, compare_attempts, find_race};
use crate::runs::Run;
use crate::text::{get_first_line, truncate_end};

const MAX_ANSWER_WIDTH: usize = 50;

/// Show the attempts of a race side by side
#[derive(clap::Args)]
#[command(after_help = "\
R in the dashboard shows their diffs too.

Examples:
  gwt compare login
  gwt compare login --json | jq -r '.[] | select(.checkPassed) | .branch'")]
pub struct CompareArgs {
    /// The race [default: the latest]
    #[arg(add = completion::complete_races())]
    name: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Prints the comparison of a race.
pub fn cmd_compare(ui: &dyn Ui, args: CompareArgs) -> Result<()> {
    let context = open_repo(ui)?;
    let runs = find_race(&context, args.name.as_deref())?;
    print_comparison(&context, &runs, args.json)
}

/// Prints a row for each of `runs`, which are the attempts of one race.
pub fn print_comparison(context: &RepoContext, runs: &[Run], as_json: bool) -> Result<()> {
    let attempts = compare_attempts(context, runs)?;
    if as_json {
        return output::print_json(&Vec::from_iter(attempts.iter().map(AttemptJson::from)));
    }
    output::print_table(
        ["BRANCH", "STATE", "CHECK", "DIFF", "TIME", "COST", "ANSWER"],
        attempts.iter().map(format_row),
    )?;
    if attempts.iter().any(|attempt| attempt.entry.is_some()) {
        print_status("`gwt pick BRANCH -m MESSAGE` merges one, and moves the others to the trash.");
    }
    Ok(())
}

fn format_row(attempt: &Attempt) -> [String; 7] {
    let run = &attempt.run;
    let answer = run.error.as_ref().unwrap_or(&attempt.answer);
    [
        run.format_branch(),
        run.state.name().into(),
        attempt.format_check(),
        attempt.format_diff_stat(),
        run.format_duration(),
        run.usage.format_summary(),
        truncate_end(get_first_line(answer), MAX_ANSWER_WIDTH),
    ]
}

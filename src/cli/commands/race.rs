//! `gwt race`

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::compare::print_comparison;
use super::runs::print_runs_as_json;
use crate::cli::console_ui::{print_diagnostics, print_status};
use crate::cli::launch_args::{AgentArgs, parse_timeout, read_prompt};
use crate::cli::repo::open_repo_with_settings;
use crate::cli::{completion, output};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::LaunchOptions;
use crate::operations::Ui;
use crate::operations::launch::LaunchRequest;
use crate::operations::race::{
    DEFAULT_MAX_PARALLEL, MAX_ATTEMPT_COUNT, RaceRequest, run_race, start_detached_race,
};
use crate::runs::Run;

/// Give one prompt to several agents, each in its own worktree from the same commit
#[derive(clap::Args)]
#[command(after_help = "\
It exits 0 if an attempt succeeded and passed the check. `gwt pick` then keeps one.

Examples:
  gwt race login -a claude -a codex -p \"Fix the login\" --check \"npm test\"
  gwt race login -a claude:opus -a claude:sonnet --count 2 -p \"Fix the login\"")]
pub struct RaceArgs {
    /// The attempts' branches are NAME-AGENT
    name: String,
    /// An agent, or AGENT:MODEL; repeat the option for each
    #[arg(short, long, required = true, num_args = 1.., value_delimiter = ',')]
    #[arg(add = completion::complete_agents())]
    agent: Vec<String>,
    /// The task; - reads it from stdin
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: String,
    /// Attempts for each agent
    #[arg(long, value_name = "N", default_value = "1")]
    count: NonZeroUsize,
    /// A shell command to run in each worktree afterwards, such as your tests
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// How many attempts run in parallel [default: 4]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Terminate an attempt, or its check, after this long: 90s, 10m, 1h
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Run it in the background, and print the id of each attempt's run
    #[arg(short, long)]
    detach: bool,
    /// Print the comparison as JSON; with --detach, the runs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    agent_args: AgentArgs,
}

/// Runs a race, and prints the comparison of its attempts.
pub fn cmd_race(ui: &dyn Ui, args: RaceArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let diagnostics = &context.catalog().diagnostics;
    print_diagnostics(
        diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error()),
    );
    let prompt = read_prompt(&args.prompt)?;

    // One attempt past the limit is enough for the race to reject the count.
    let count_per_agent = args.count.get().min(MAX_ATTEMPT_COUNT + 1);
    let mut attempts = Vec::new();
    for agent_spec in &args.agent {
        let attempt = build_attempt(&context, agent_spec, &prompt, &args.agent_args)?;
        attempts.extend(std::iter::repeat_n(attempt, count_per_agent));
    }
    let request = RaceRequest {
        name: args.name,
        base: args.agent_args.base,
        attempts,
        check_command: args.check,
        max_parallel: args.jobs.map_or(DEFAULT_MAX_PARALLEL, NonZeroUsize::get),
        timeout: args.timeout,
    };

    if args.detach {
        let runs = start_detached_race(&context, request, ui)?;
        return print_detached_runs(&context, &runs, args.json);
    }
    let runs = run_race(&context, request, ui)?;
    ui.cancellation().check()?;
    print_comparison(&context, &runs, args.json)?;
    if !runs.iter().any(Run::is_successful) {
        return Err(user_error(
            "no attempt succeeded and passed",
            "`gwt logs BRANCH` shows what happened in one.",
        ));
    }
    Ok(())
}

fn print_detached_runs(context: &RepoContext, runs: &[Run], as_json: bool) -> Result<()> {
    print_status("`gwt compare` shows the attempts, and `gwt stop BRANCH` stops one.");
    if as_json {
        return print_runs_as_json(&context.runs(), runs);
    }
    runs.iter().try_for_each(|run| output::print_line(&run.id))
}

/// Returns the launch for `agent_spec`, which is `AGENT` or `AGENT:MODEL`.
fn build_attempt(
    context: &RepoContext,
    agent_spec: &str,
    prompt: &str,
    agent_args: &AgentArgs,
) -> Result<LaunchRequest> {
    let (agent_name, model) = match agent_spec.split_once(':') {
        Some((agent_name, model)) => (agent_name, Some(model)),
        None => (agent_spec, None),
    };
    let agent = context.catalog().find_agent(agent_name)?;
    let options = LaunchOptions {
        prompt: Some(prompt.to_owned()),
        ..LaunchOptions::default()
    };

    let mut request = LaunchRequest::new(Arc::clone(agent), options);
    agent_args.apply_to(context, &mut request)?;
    if let Some(model) = model {
        request.options.model = Some(model.to_owned());
    }
    request.set_headless(agent_args.permissions.is_some());
    Ok(request)
}

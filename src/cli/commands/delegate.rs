//! `gwt delegate`

use std::time::Duration;

use anyhow::{Context, Result};

use crate::agents::{ConversationMode, RunEvent};
use crate::cli::console_ui::print_status;
use crate::cli::json_output::RunWithPlanJson;
use crate::cli::launch_args::{
    AgentArgs, SingleLaunchArgs, parse_timeout, print_plan, read_prompt,
};
use crate::cli::repo::open_repo_with_settings;
use crate::cli::{completion, output};
use crate::context::RepoContext;
use crate::git::ChangeSummary;
use crate::operations::Ui;
use crate::operations::delegate::{
    QueuedRun, build_default_request, execute_run, find_follow_up_target, generate_run_target,
    queue_run, start_detached_run,
};
use crate::runs::{Run, RunUpdate};
use crate::store::format_path;
use crate::worktrees::Target;

/// The length of the output that is shown of a failed run.
const MAX_FAILURE_OUTPUT_BYTES: usize = 2000;

/// Run an agent headless on a task, and print only its answer
#[derive(clap::Args)]
#[command(after_help = "\
The agent may edit files, unless --permissions says otherwise. Progress goes to stderr.

Examples:
  gwt delegate -a codex -p \"Add a test for the parser\"     in a new worktree
  gwt delegate --continue -p \"Now cover empty input\"       a follow-up to the last run
  gwt delegate . --role reviewer -p \"Review this branch\"   here, with a role's tools
  gwt delegate --detach -p \"Update the changelog\"         in the background
  gwt delegate fix/login -p - --json --timeout 10m <task.txt")]
pub struct DelegateArgs {
    /// A local, remote or new branch, or a worktree's path [default: a new branch]
    #[arg(add = completion::complete_branches())]
    branch: Option<String>,
    /// An id from `gwt agents`, or a built-in's program [default: the one last used]
    #[arg(short, long, add = completion::complete_agents())]
    agent: Option<String>,
    /// The task; - reads it from stdin
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: String,
    /// Terminate the agent and its child processes after this long: 90s, 10m, 1h
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Run it in the background, and print the run's id
    #[arg(short, long)]
    detach: bool,
    /// Print every event, as JSON Lines; with --detach, the run as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    launch_args: SingleLaunchArgs,
    #[command(flatten)]
    agent_args: AgentArgs,
}

/// Runs an agent headless, and prints its answer or its events.
pub fn cmd_delegate(ui: &dyn Ui, args: DelegateArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let prompt = read_prompt(&args.prompt)?;
    let base = args.agent_args.base.clone();
    let is_follow_up = args.launch_args.get_conversation_mode() != ConversationMode::Normal;
    let target = match &args.branch {
        Some(branch) => Target::parse(Some(branch), base)?,
        None if is_follow_up => find_follow_up_target(&context)?,
        None => generate_run_target(base),
    };
    let target = args.launch_args.resolve_target(&context, &target, ui)?;

    let mut request = args.launch_args.build_request(
        "delegate",
        args.agent.as_deref(),
        context.catalog(),
        &target,
        || build_default_request(&context, &target),
    )?;
    let inherits_level = is_follow_up && request.inherit_from_latest_run(&context, &target)?;
    args.agent_args.apply_to(&context, &mut request)?;
    request.options.prompt = Some(prompt);
    request.set_headless(inherits_level || args.agent_args.permissions.is_some());
    if args.launch_args.dry_run {
        return print_plan(&context, request, &target, args.json, ui);
    }

    if args.detach {
        let run = start_detached_run(&context, request, &target, args.timeout, ui)?;
        return print_detached_run(&context, &run, args.json);
    }
    let queued = queue_run(&context, request, &target, args.timeout, ui)?;
    follow_run(queued, args.json, ui)
}

fn print_run_header(run: &Run) {
    print_status(&format!(
        "{} on {}, with permissions {}: run {}",
        run.launch.agent_name,
        run.format_branch(),
        run.launch.permission_level,
        run.id
    ));
}

fn print_detached_run(context: &RepoContext, run: &Run, as_json: bool) -> Result<()> {
    print_run_header(run);
    let id = &run.id;
    print_status(&format!(
        "`gwt logs {id} --follow` shows its progress, and `gwt stop {id}` stops it."
    ));
    if as_json {
        return output::print_json(&RunWithPlanJson::new(run, context.runs().read_plan(id)));
    }
    output::print_line(id)
}

fn follow_run(queued: QueuedRun, as_json: bool, ui: &dyn Ui) -> Result<()> {
    let run = queued.runner.run().clone();
    let initial_commit = queued.worktree.commit;
    let agent_name = &run.launch.agent_name;
    let branch = run.format_branch();
    print_run_header(&run);

    let outcome = execute_run(queued.runner, ui, |update| match update {
        RunUpdate::Event(event) => print_event(event, as_json),
        _ => Ok(()),
    });

    let changes = match ChangeSummary::read_since(&run.worktree, initial_commit.as_ref()) {
        Ok(changes) => changes.format_with_paths(),
        Err(_) => "changes unknown".into(),
    };
    print_status(&format!(
        "{}. Branch {branch}, in {}: {changes}",
        outcome.run.format_summary(),
        format_path(&run.worktree)
    ));
    if !as_json && !outcome.answer.is_empty() {
        if outcome.result.is_ok() {
            output::print_answer(&outcome.answer)?;
        } else {
            let prefix = outcome.answer.read_prefix(MAX_FAILURE_OUTPUT_BYTES);
            print_status(&format!("Agent output: {prefix}"));
        }
    }
    outcome
        .result
        .with_context(|| format!("{agent_name} did not succeed"))
}

fn print_event(event: &RunEvent, as_json: bool) -> Result<()> {
    if let Some(activity) = event.format_tool_activity() {
        print_status(&activity);
    }
    if as_json {
        output::print_json_line(event)?;
    }
    Ok(())
}

//! Starting and stopping a headless run: an agent that gets a task and no terminal.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::create::build_worktree_env;
use super::launch::{LaunchRequest, PreparedLaunch, prepare_validated_launch, validate_launch};
use super::{ProgressEvent, Ui};
use crate::agents::{Agent, ConversationMode, PermissionLevel};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::Worktree;
use crate::launch::{ExecutionMode, LaunchHistory, LaunchOptions, LaunchRecord};
use crate::process::{ProcessSpec, build_shell_command};
use crate::runs::{
    RaceRef, Run, RunOptions, RunOutcome, RunSpec, RunUpdate, RunnerClient, interrupt_runs,
    spawn_scheduler,
};
use crate::store::generate_id;
use crate::text::get_first_line;
use crate::worktrees::{ResolvedTarget, Target};

/// The options of a headless run that are not part of its launch.
#[derive(Default)]
pub(super) struct HeadlessOptions<'a> {
    /// The time limit of the agent, and separately of the check.
    pub timeout: Option<Duration>,
    /// A shell command that runs in the worktree after the agent has succeeded.
    pub check_command: Option<&'a str>,
    /// The race that the run is an attempt of.
    pub race: Option<&'a RaceRef>,
}

/// A run whose worktree exists, and whose runner has not been started.
pub(super) struct PreparedRun {
    spec: RunSpec,
    /// Keeps the worktree marked as in use until the runner does.
    launch: PreparedLaunch,
}

impl PreparedRun {
    /// Starts the runner, with this process as its client.
    pub fn spawn_runner(self, ui: &dyn Ui) -> Result<RunnerClient> {
        RunnerClient::spawn(&self.spec, |error| {
            ui.report(ProgressEvent::Warning(&error))
        })
    }
}

/// A run whose worktree exists and whose runner waits to start the agent.
///
/// Dropping it records the run as interrupted.
pub struct QueuedRun {
    /// The run's runner, for [`execute_run`].
    pub runner: RunnerClient,
    /// The worktree as it was before the run.
    pub worktree: Worktree,
}

/// Runs the agent and the check of `runner`, until they have finished or `ui` cancels them.
///
/// Warnings go to `ui`, and other updates to `on_update`, an error from which interrupts the run.
pub fn execute_run(
    runner: RunnerClient,
    ui: &dyn Ui,
    mut on_update: impl FnMut(RunUpdate) -> Result<()>,
) -> RunOutcome {
    runner.run_to_completion(ui.cancellation(), &mut |update| match update {
        RunUpdate::Warning(error) => {
            ui.report(ProgressEvent::Warning(error));
            Ok(())
        }
        _ => on_update(update),
    })
}

/// Returns a new branch with a generated name, for a run that names no branch.
pub fn generate_run_target(base: Option<String>) -> Target {
    Target::Branch {
        name: format!("run-{}", &generate_id()[5..]),
        base,
    }
}

/// Returns the worktree of the latest run in the current checkout, or else in the repository, for
/// a follow-up that names no branch.
pub fn find_follow_up_target(context: &RepoContext) -> Result<Target> {
    let store = context.runs();
    let checkout = context.repo.checkout.as_deref();
    let run = match checkout.and_then(|checkout| store.find_latest_in_worktree(checkout)) {
        Some(run) => run,
        None => store.find(None)?,
    };
    if !run.worktree.exists() {
        return Err(user_error(
            format!(
                "the worktree of the latest run, {}, no longer exists",
                run.format_branch()
            ),
            "`gwt restore` restores it from the trash.",
        ));
    }
    Ok(Target::Path(run.worktree))
}

/// Returns the request for a run that names no agent.
///
/// In order of precedence, the agent is that of the target's latest launch, the one that is calling
/// gwt, that of the repository's latest launch, or the first that is installed.
pub fn build_default_request(
    context: &RepoContext,
    target: &ResolvedTarget,
) -> Result<LaunchRequest> {
    let history = LaunchHistory::load(&context.repo);
    if let Some(record) = history.find_latest_by_target(target.branch(), target.existing_path())
        && (record.run_id.is_some() || supports_headless(context, record))
    {
        return LaunchRequest::from_record(context, record, target);
    }

    let usable_agents: Vec<&Arc<Agent>> = context
        .catalog()
        .agents
        .iter()
        .filter(|agent| agent.program.is_ok() && agent.supports_headless())
        .collect();
    if let Ok(caller_id) = std::env::var("GWT_AGENT")
        && let Some(agent) = usable_agents.iter().find(|agent| agent.id() == caller_id)
    {
        return Ok(LaunchRequest::new(
            Arc::clone(agent),
            LaunchOptions::default(),
        ));
    }

    if let Some(record) = history.get_latest()
        && supports_headless(context, record)
    {
        // The permission level and the role were selected for another branch.
        let mut record = record.clone();
        record.permission_level = PermissionLevel::Default;
        record.role = None;
        return LaunchRequest::from_record(context, &record, target);
    }

    match usable_agents.first() {
        Some(agent) => Ok(LaunchRequest::new(
            Arc::clone(agent),
            LaunchOptions::default(),
        )),
        None => Err(user_error(
            "no agent that can run headless is installed",
            "`gwt agents` shows how to install one.",
        )),
    }
}

fn supports_headless(context: &RepoContext, record: &LaunchRecord) -> bool {
    let agent = record.resolve_agent(context.catalog());
    agent.is_ok_and(|agent| agent.supports_headless())
}

/// Validates `request`, creates its worktree if that is missing, and starts the run's runner.
pub fn queue_run(
    context: &RepoContext,
    request: LaunchRequest,
    target: &ResolvedTarget,
    timeout: Option<Duration>,
    ui: &dyn Ui,
) -> Result<QueuedRun> {
    let prepared = prepare_single_run(context, request, target, timeout, ui)?;
    Ok(QueuedRun {
        worktree: prepared.launch.worktree.clone(),
        runner: prepared.spawn_runner(ui)?,
    })
}

/// Validates `request`, creates its worktree if that is missing, and starts a run that does not
/// depend on this process. Returns the record as it was queued.
pub fn start_detached_run(
    context: &RepoContext,
    request: LaunchRequest,
    target: &ResolvedTarget,
    timeout: Option<Duration>,
    ui: &dyn Ui,
) -> Result<Run> {
    let prepared = prepare_single_run(context, request, target, timeout, ui)?;
    let run = prepared.spec.run().clone();
    detach_runs(vec![prepared], 1, ui)?;
    Ok(run)
}

/// Passes `runs` to a scheduler, and returns their records as they were queued.
pub(super) fn detach_runs(
    runs: Vec<PreparedRun>,
    max_parallel: usize,
    ui: &dyn Ui,
) -> Result<Vec<Run>> {
    let (specs, _launches): (Vec<_>, Vec<_>) =
        runs.into_iter().map(|run| (run.spec, run.launch)).unzip();
    let records = specs.iter().map(|spec| spec.run().clone()).collect();
    spawn_scheduler(specs, max_parallel, ui.cancellation())?;
    Ok(records)
}

/// Interrupts `run`, whichever process started it, and waits until its processes have exited.
///
/// A run that has already finished is left as it is.
pub fn stop_run(context: &RepoContext, run: &Run) -> Result<()> {
    stop_runs(context, std::slice::from_ref(run))
}

/// Like [`stop_run`], for several runs at once. None of them that is queued starts its agent.
pub fn stop_runs(context: &RepoContext, runs: &[Run]) -> Result<()> {
    interrupt_runs(&context.runs(), runs)
}

fn prepare_single_run(
    context: &RepoContext,
    mut request: LaunchRequest,
    target: &ResolvedTarget,
    timeout: Option<Duration>,
    ui: &dyn Ui,
) -> Result<PreparedRun> {
    request.options.execution_mode = ExecutionMode::Headless;
    validate_launch(context, &mut request, target, ui)?;
    let options = HeadlessOptions {
        timeout,
        ..HeadlessOptions::default()
    };
    prepare_validated_run(context, request, target, &options, ui)
}

/// Creates the worktree of the validated `request` if that is missing, and describes its run.
pub(super) fn prepare_validated_run(
    context: &RepoContext,
    mut request: LaunchRequest,
    target: &ResolvedTarget,
    options: &HeadlessOptions,
    ui: &dyn Ui,
) -> Result<PreparedRun> {
    // The history is read before this launch is added to it.
    let is_follow_up = request.options.conversation_mode != ConversationMode::Normal;
    let history = is_follow_up.then(|| LaunchHistory::load(&context.repo));
    let launch = prepare_validated_launch(context, &mut request, target, ui)?;

    let prompt = request.options.prompt.as_deref().unwrap_or_default();
    let redacted_prompt = launch
        .plan
        .build_redactor()
        .redact_text(prompt)
        .into_owned();
    let run = Run {
        id: launch.record.run_id.clone().unwrap_or_else(generate_id),
        launch: launch.record.clone(),
        worktree: launch.worktree.path.clone(),
        prompt: get_first_line(&redacted_prompt).into(),
        conversation_id: launch.plan.conversation_id.clone(),
        race: options.race.cloned(),
        ..Run::default()
    };
    // The next run tries again.
    if let Err(error) = context.runs().remove_expired() {
        log::warn!("cannot delete the expired runs: {error:#}");
    }

    let run_options = RunOptions {
        timeout: options.timeout,
        check: options
            .check_command
            .map(|script| build_check_process(context, script, &launch.worktree, ui)),
        follows_interactive_turns: history
            .is_some_and(|history| has_interactive_turns(context, &history, target, &run)),
    };
    let spec = RunSpec::new(&context.repo, run, &launch.plan, run_options);
    Ok(PreparedRun { spec, launch })
}

fn build_check_process(
    context: &RepoContext,
    script: &str,
    worktree: &Worktree,
    ui: &dyn Ui,
) -> ProcessSpec {
    let mut command = build_shell_command(script);
    build_worktree_env(context, worktree, ui).apply_to_command(&mut command);
    ProcessSpec::from_command(&command)
}

/// Returns true unless the latest launch on `target` was the previous run of the conversation.
fn has_interactive_turns(
    context: &RepoContext,
    history: &LaunchHistory,
    target: &ResolvedTarget,
    run: &Run,
) -> bool {
    let Some(record) = history.find_latest_by_target(target.branch(), target.existing_path())
    else {
        return true;
    };
    let store = context.runs();
    let previous_run = store
        .iter()
        .find(|previous| previous.conversation_id == run.conversation_id);
    previous_run.is_none_or(|previous| record.run_id != Some(previous.id))
}

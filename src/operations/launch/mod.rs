//! Launching an agent: validate the request, prepare the worktree, and start the process.
//!
//! Everything that can reject a launch runs before anything is created.

mod approval;
mod directory;
mod request;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

pub use self::approval::offer_shadowed_agent;
pub use self::directory::locate_subdirectory;
pub use self::request::LaunchRequest;
use super::Ui;
use super::create::{build_worktree_env, ensure_resolved_worktree};
use super::ui::warn_on_error;
use crate::agents::Agent;
use crate::context::RepoContext;
use crate::git::{Worktree, find_head_commit};
use crate::launch::{ExecutionMode, LaunchHistory, LaunchPlan, LaunchRecord, TaskFile};
use crate::process::{ExitStatus, TerminalState, run_in_foreground};
use crate::sessions::{ActivityRecord, Session, get_tmux_version};
use crate::store::Lock;
use crate::worktrees::{ResolvedTarget, lock_worktree_shared};

/// A launch whose worktree exists. The worktree counts as in use until this is dropped.
pub(super) struct PreparedLaunch {
    pub worktree: Worktree,
    pub plan: LaunchPlan,
    pub record: LaunchRecord,
    _usage_lock: Option<Lock>,
}

/// The result of an agent that ran in the foreground.
pub struct LaunchOutcome {
    /// The agent that ran.
    pub agent: Arc<Agent>,
    /// How the agent exited.
    pub status: ExitStatus,
    /// The worktree, as it was before the agent ran.
    pub worktree: Worktree,
    /// Keeps the agent's last screen visible until this is dropped.
    _terminal: Option<TerminalState>,
}

/// Returns the plan that `request` would run. Probes the agent, but creates nothing.
pub fn plan_launch(
    context: &RepoContext,
    request: &mut LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<LaunchPlan> {
    request.validate_subdirectory(context, target)?;
    request.probe_agent(context, target, ui)?;
    if let Some(revision) = target.get_pending_revision() {
        let prober = request.build_prober(context, ui);
        let changes = target.get_pending_changes();
        let settings = prober.predict_settings(&context.repo, target.path(), revision, |path| {
            changes?.find_source_file(path)
        });
        request.probe_results.settings = settings;
    }
    request.build_preview(target)
}

/// Runs the agent on the terminal, and returns when it has exited.
pub fn launch_foreground(
    context: &RepoContext,
    mut request: LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<LaunchOutcome> {
    request.options.execution_mode = ExecutionMode::Foreground;
    validate_launch(context, &mut request, target, ui)?;
    // The agent needs the terminal next, so hooks and setup commands may as well use it.
    ui.acquire_terminal()?;
    let prepared = prepare_validated_launch(context, &mut request, target, ui)?;

    let mut terminal = TerminalState::save();
    let status = run_in_foreground(prepared.plan.to_command())?;
    if let Some(terminal) = &mut terminal {
        terminal.reclaim();
    }
    Ok(LaunchOutcome {
        agent: request.agent,
        status,
        worktree: prepared.worktree,
        _terminal: terminal,
    })
}

/// Starts the agent in a background session, and returns once it is running.
pub fn launch_background(
    context: &RepoContext,
    mut request: LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<Session> {
    // A missing tmux must fail before the worktree is created.
    get_tmux_version()?;
    request.options.execution_mode = ExecutionMode::Background;
    let prepared = prepare_launch(context, &mut request, target, ui)?;

    let session = Session::new(
        prepared.record.clone(),
        &context.repo,
        &prepared.plan,
        &request.options.extra_args,
    )
    .with_prompt(&prepared.plan, &request.options);
    context
        .sessions()
        .start(session, &prepared.plan, &request.agent)
}

/// Runs every check that can reject `request`, and asks every question that it needs answered.
pub(super) fn validate_launch(
    context: &RepoContext,
    request: &mut LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<()> {
    request.validate_subdirectory(context, target)?;
    approval::require_launch_approval(context, request, target, ui)?;
    request.probe_agent(context, target, ui)?;
    if request.needs_conversation_selection() && ui.is_interactive() {
        select_conversation(request, ui)?;
    }
    request.build_preview(target)?;
    Ok(())
}

fn select_conversation(request: &mut LaunchRequest, ui: &dyn Ui) -> Result<()> {
    let conversations = request.probe_results.conversations.as_deref();
    let conversations = conversations.unwrap_or_default();
    let index = ui.select_conversation(conversations)?;
    let Some(conversation) = index.and_then(|index| conversations.get(index)) else {
        bail!("no conversation was selected, so nothing was launched");
    };
    request.options.conversation_id = Some(conversation.id.clone());
    Ok(())
}

/// Validates `request`, creates its worktree if that is missing, and records the launch.
pub(super) fn prepare_launch(
    context: &RepoContext,
    request: &mut LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<PreparedLaunch> {
    validate_launch(context, request, target, ui)?;
    prepare_validated_launch(context, request, target, ui)
}

/// Like [`prepare_launch`], for a `request` that [`validate_launch`] has accepted.
pub(super) fn prepare_validated_launch(
    context: &RepoContext,
    request: &mut LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<PreparedLaunch> {
    let worktree = ensure_resolved_worktree(context, target, request.setup_policy, ui)?;
    let is_new_checkout = target.get_pending_action().is_some();
    if is_new_checkout {
        // The branch's own copies of the scripts exist only now. A hook or the setup may have
        // moved HEAD.
        let checked_out = ResolvedTarget::Registered(Worktree {
            commit: find_head_commit(&worktree.path)?,
            ..worktree.clone()
        });
        request.validate_subdirectory(context, &checked_out)?;
        approval::require_launch_approval(context, request, &checked_out, ui)?;
    }

    // A read-only repository does not prevent a launch.
    let usage_lock = lock_worktree_shared(&context.repo, &worktree.path).ok();
    ensure!(
        worktree.path.is_dir(),
        "{} has just been removed",
        worktree.label()
    );
    ui.cancellation().check()?;

    if let Some(task) = request.options.build_new_task() {
        task.create(&context.repo, &worktree.path)?;
    }
    request.probe_results.task = TaskFile::load(&worktree.path);
    if is_new_checkout {
        let settings = request
            .build_prober(context, ui)
            .load_settings(&worktree.path);
        request.probe_results.settings = settings;
    }

    let worktree_env = build_worktree_env(context, &worktree, ui);
    let plan = request.build_plan(worktree_env)?;
    plan.write_files()?;
    let record = LaunchRecord::new(&request.agent, &request.options, worktree_env);
    warn_on_error(
        LaunchHistory::record_launch(&context.repo, record.clone()),
        ui,
    );
    warn_on_error(
        ActivityRecord::record_launch(&plan, &record, &request.options),
        ui,
    );
    Ok(PreparedLaunch {
        worktree,
        plan,
        record,
        _usage_lock: usage_lock,
    })
}

//! Launches an agent, and reports the result on the dashboard.

use anyhow::Result;

use super::detached_launch::{SessionLaunch, format_attach_hint};
use crate::commands::Severity;
use crate::context::RepoContext;
use crate::git::ChangeSummary;
use crate::launch::ExecutionMode;
use crate::operations::Ui;
use crate::operations::create::resolve_target;
use crate::operations::launch::{LaunchOutcome, LaunchRequest, launch_foreground};
use crate::operations::trust::TrustError;
use crate::process::ExitStatus;
use crate::text::escape_control_chars;
use crate::tui::channel_ui::ChannelUi;
use crate::tui::framework::{Effect, Event, Job, JobKind, ScreenContext};
use crate::worktrees::{ResolvedTarget, SetupMarker, Target};

/// Launches the agent that `build_request` returns for the resolved `target`.
///
/// A background launch becomes a pending launch. After a foreground launch, the dashboard is shown
/// with the agent's row selected; if that launch fails, the requesting screen stays open.
pub fn spawn_launch<M: Send + 'static>(
    context: &ScreenContext<M>,
    target: Target,
    build_request: impl FnOnce(&RepoContext, &ResolvedTarget, &ChannelUi) -> Result<LaunchRequest>
    + Send
    + 'static,
) {
    let attach_hint = format_attach_hint(context);
    context.spawn_operation(move |job, ui| {
        let resolved_target = resolve_target(&job.repo, &target, ui)?;
        let request = build_request(&job.repo, &resolved_target, ui)?;
        if request.options.execution_mode == ExecutionMode::Background {
            return job.spawn_pending_launch(SessionLaunch {
                target,
                name: resolved_target.label(),
                request,
                attach_hint,
            });
        }
        let outcome = run_foreground_launch(&job.repo, request, &resolved_target, ui)?;
        report_agent_exit(job, &outcome, ui);
        Ok(())
    });
}

/// Suspends the screen and runs the agent until it exits.
pub fn run_foreground_launch(
    context: &RepoContext,
    request: LaunchRequest,
    target: &ResolvedTarget,
    ui: &ChannelUi,
) -> Result<LaunchOutcome> {
    // From here on, typed keys are left for the agent, and Ctrl-C interrupts a slow probe.
    ui.acquire_terminal()?;
    let may_print_output = needs_preparation(target);

    launch_foreground(context, request, target, ui).inspect_err(|error| {
        let is_declined = matches!(error.downcast_ref(), Some(TrustError::Declined));
        if may_print_output && !is_declined {
            ui.pause_on_error(error);
        }
    })
}

/// Returns to the dashboard, selects the agent's row, and reports how the agent exited.
pub fn report_agent_exit<M: Send + 'static>(job: &Job<M>, outcome: &LaunchOutcome, ui: &ChannelUi) {
    let worktree = outcome.worktree.clone();
    let summary = format!(
        "{} {} on {}",
        outcome.agent.name(),
        outcome.status,
        worktree.label()
    );
    if outcome.status.is_failure() {
        ui.wait_for_key(&format!("{}. ", escape_control_chars(&summary)));
    }

    let path = worktree.path.clone();
    job.send_effect(Effect::ReturnToDashboard(Some(path)));
    let id = job.show_message(get_exit_severity(outcome.status), &summary);
    job.spawn_follow_up(JobKind::Read, move |job| {
        // This fails if the agent has removed its own worktree, and then there is nothing to add.
        if let Ok(changes) = ChangeSummary::read_since(&worktree.path, worktree.commit.as_ref()) {
            let suffix = format!(": {changes}");
            job.send_event(Event::AppendToMessage { id, suffix });
        }
        Ok(())
    });
}

/// Returns whether the worktree of `target` must be created, repaired or set up before its use.
pub fn needs_preparation(target: &ResolvedTarget) -> bool {
    target.get_pending_action().is_some()
        || SetupMarker::for_worktree(target.path()).is_some_and(|marker| marker.is_pending())
}

/// Returns the severity of the message that reports a program's exit `status`.
pub fn get_exit_severity(status: ExitStatus) -> Severity {
    if status.is_failure() {
        Severity::Error
    } else {
        Severity::Info
    }
}

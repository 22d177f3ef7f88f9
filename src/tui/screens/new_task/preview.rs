//! The exact command of a task.
//!
//! The command depends on the worktree's path and on probes of the agent, which a job obtains
//! whenever the name or a setting changes. The prompt is added on the UI thread, so the command
//! follows each key.

use anyhow::{Result, anyhow};

use super::task_launch::TaskLaunch;
use super::{TaskContext, TaskMessage};
use crate::context::RepoContext;
use crate::launch::{LaunchPlan, ProbeResults};
use crate::operations::Ui;
use crate::operations::create::ResolveMode;
use crate::operations::launch::plan_launch;
use crate::tui::channel_ui::ChannelUi;
use crate::tui::framework::pending_launch::LaunchWork;
use crate::tui::framework::{LatestJobQueue, format_error_with_hint};
use crate::worktrees::ResolvedTarget;

/// Everything that the job's result depends on, other than the repository, the agents and the mode.
#[derive(Clone, PartialEq)]
pub struct PreviewKey {
    pub(super) name: String,
    pub(super) base: Option<String>,
    pub(super) copies_changes: bool,
}

/// The result of a preview job.
pub struct PreviewUpdate {
    key: PreviewKey,
    /// The target and the probe results of each request, or a formatted error.
    result: Result<Vec<(ResolvedTarget, ProbeResults)>, String>,
}

impl PreviewUpdate {
    /// Returns the requested name if it has turned out to be taken.
    pub(super) fn find_rejected_name(&self) -> Option<&str> {
        match self.result.as_deref() {
            Ok([(target, _)]) if target.label() != self.key.name => Some(&self.key.name),
            _ => None,
        }
    }
}

/// The latest result for the current agents and mode. Dropping it discards late results.
#[derive(Default)]
pub(super) struct Preview {
    requested_key: Option<PreviewKey>,
    latest: Option<PreviewUpdate>,
    queue: LatestJobQueue,
}

impl Preview {
    /// Starts a job for `launch`, unless `key` has been requested.
    pub(super) fn request_update(
        &mut self,
        context: &TaskContext,
        key: PreviewKey,
        launch: TaskLaunch,
    ) {
        if self.requested_key.as_ref() == Some(&key) {
            return;
        }
        self.requested_key = Some(key.clone());
        self.queue.submit(context, move |job| {
            let ui = ChannelUi::new(job.handle().clone());
            let result = probe_launch(&job.repo, &launch, &ui);
            let result = result.map_err(|error| format_error_with_hint(&error));
            job.send(TaskMessage::Previewed(PreviewUpdate { key, result }));
            Ok(())
        });
    }

    /// Makes the next request start a job, because the repository may have changed.
    pub(super) fn invalidate_result(&mut self) {
        self.requested_key = None;
    }

    pub(super) fn apply_update(&mut self, update: PreviewUpdate) {
        self.latest = Some(update);
    }

    /// Returns the target of the first request, according to the latest result.
    pub(super) fn get_target(&self) -> Option<&ResolvedTarget> {
        let items = self.latest.as_ref()?.result.as_ref().ok()?;
        items.first().map(|(target, _)| target)
    }

    /// Returns the plan of each request of `launch`, or `None` while they are not known.
    ///
    /// Until the result for `key` arrives, the previous one is used, so that typing does not make
    /// the command flicker.
    pub(super) fn build_plans(
        &self,
        key: &PreviewKey,
        launch: &TaskLaunch,
    ) -> Option<Result<Vec<LaunchPlan>>> {
        let latest = self.latest.as_ref()?;
        let items = match &latest.result {
            Ok(items) => items,
            Err(error) if latest.key == *key => return Some(Err(anyhow!(error.clone()))),
            Err(_) => return None,
        };
        let mut plans = Vec::new();
        for (request, (target, probe_results)) in launch.list_requests().iter().zip(items) {
            let mut request = request.clone();
            request.probe_results = probe_results.clone();
            // An agent is not probed before it is approved.
            if request.needs_probing() && request.agent.trust_subject.is_some() {
                return None;
            }
            plans.push(request.build_preview(target));
        }
        Some(plans.into_iter().collect())
    }
}

fn probe_launch(
    context: &RepoContext,
    launch: &TaskLaunch,
    ui: &dyn Ui,
) -> Result<Vec<(ResolvedTarget, ProbeResults)>> {
    let mut items = Vec::new();
    for (request, branch) in launch.list_requests().iter().zip(launch.list_branches()) {
        let target = launch.resolve_branch(context, &branch, ResolveMode::Preview)?;
        let mut request = request.clone();
        // The plan may fail because of the prompt, so it is built again with the current one.
        let _ = plan_launch(context, &mut request, &target, ui);
        items.push((target, request.probe_results));
    }
    Ok(items)
}

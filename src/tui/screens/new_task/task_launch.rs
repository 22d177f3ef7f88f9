//! What a task's content launches. Everything here may run on a job's thread.

use anyhow::{Context, Result};

use crate::context::RepoContext;
use crate::launch::ExecutionMode;
use crate::operations::Ui;
use crate::operations::create::ResolveMode;
use crate::operations::delegate::start_detached_run;
use crate::operations::launch::LaunchRequest;
use crate::operations::new_task::{
    BranchNaming, NewTarget, find_kept_worktree, resolve_new_target,
};
use crate::operations::race::{DEFAULT_MAX_PARALLEL, RaceRequest};
use crate::tui::actions::detached_launch::{start_race, start_session};
use crate::tui::framework::pending_launch::LaunchWork;
use crate::tui::route::{NewTaskRoute, Route, TaskDraft};
use crate::worktrees::{ResolvedTarget, StartPoint, Target};

/// A task with the name that the dialog shows for it.
pub(super) struct TaskLaunch {
    draft: TaskDraft,
    /// The branch, or the name of a race.
    name: String,
    /// The draft's agents, with its prompt and its mode.
    requests: Vec<LaunchRequest>,
    /// The result of [`LaunchWork::resolve_name`].
    target: Option<ResolvedTarget>,
    attach_hint: String,
}

impl TaskLaunch {
    pub(super) fn new(draft: TaskDraft, name: String, attach_hint: String) -> Self {
        let mut requests = draft.agents.requests.clone();
        let is_headless = draft.agents.is_race() || draft.execution_mode == ExecutionMode::Headless;
        for request in &mut requests {
            request.options.prompt = Some(draft.prompt.clone());
            request.options.execution_mode = draft.execution_mode;
            if is_headless {
                request.set_headless(false);
            }
        }
        Self {
            draft,
            name,
            requests,
            target: None,
            attach_hint,
        }
    }

    fn build_race_request(&self) -> RaceRequest {
        RaceRequest {
            name: self.name.clone(),
            base: self.draft.base.clone(),
            attempts: self.requests.clone(),
            check_command: self.draft.agents.check_command.clone(),
            max_parallel: DEFAULT_MAX_PARALLEL,
            timeout: None,
        }
    }

    /// Returns the branch of each request.
    pub(super) fn list_branches(&self) -> Vec<String> {
        if self.draft.agents.is_race() {
            self.build_race_request().list_branches()
        } else {
            vec![self.name.clone()]
        }
    }

    /// Resolves one of [`Self::list_branches`].
    ///
    /// If a derived name turns out to be taken, for example by a tag, the result has another name.
    pub(super) fn resolve_branch(
        &self,
        context: &RepoContext,
        branch: &str,
        mode: ResolveMode,
    ) -> Result<ResolvedTarget> {
        let draft = &self.draft;
        if draft.reusable_branch.as_deref() == Some(branch)
            && context.repo.load_refs()?.local.contains_key(branch)
        {
            let name = branch.to_owned();
            return mode.resolve_target(context, &Target::Branch { name, base: None });
        }

        let mut target = NewTarget {
            naming: BranchNaming::Explicit(branch.to_owned()),
            base: draft.base.clone(),
            with_changes: draft.copies_changes,
        };
        let result = resolve_new_target(context, &target, mode);
        if result.is_ok() || draft.branch.is_some() || draft.agents.is_race() {
            return result;
        }
        target.naming = BranchNaming::FromPrompt(draft.prompt.clone());
        resolve_new_target(context, &target, mode)
    }

    /// Returns the request and the resolved target of a task that is not a race.
    pub(super) fn get_single_launch(&self) -> Result<(LaunchRequest, &ResolvedTarget)> {
        let launch = self.requests.first().cloned().zip(self.target.as_ref());
        launch.context("no agent is selected")
    }

    /// Returns the draft that repeats this failed launch, in the worktree that it created, if any.
    pub(super) fn into_retry_draft(mut self) -> TaskDraft {
        if let Some(worktree) = self.target.as_ref().and_then(find_kept_worktree) {
            self.draft.set_reusable_branch(&worktree.branch);
            if let StartPoint::Base(base) = &worktree.start_point {
                self.draft.base = Some(base.name.clone());
            }
        }
        self.draft
    }
}

impl LaunchWork for TaskLaunch {
    fn get_name(&self) -> &str {
        &self.name
    }

    fn list_requests(&self) -> &[LaunchRequest] {
        &self.requests
    }

    fn resolve_name(&mut self, context: &RepoContext, ui: &dyn Ui) -> Result<()> {
        if !self.draft.agents.is_race() {
            let target = self.resolve_branch(context, &self.name, ResolveMode::Create(ui))?;
            self.name = target.label();

            self.target = Some(target);
        }
        Ok(())
    }

    fn start_agents(&mut self, context: &RepoContext, ui: &dyn Ui) -> Result<String> {
        if self.draft.agents.is_race() {
            return start_race(context, &self.build_race_request(), ui);
        }
        let (request, target) = self.get_single_launch()?;
        if self.draft.execution_mode != ExecutionMode::Headless {
            return start_session(context, request, target, &self.attach_hint, ui);
        }
        let agent_name = request.agent.name().to_owned();
        start_detached_run(context, request, target, None, ui)?;
        Ok(format!("{agent_name} on {} is running headless", self.name))
    }

    fn into_retry_route(self) -> Route {
        Route::NewTask(NewTaskRoute {
            suggested_base: None,
            draft: Some(Box::new(self.into_retry_draft())),
        })
    }
}

//! The work of the pending launches that the wizard and the dashboard start.

use anyhow::Result;

use crate::context::RepoContext;
use crate::launch::ExecutionMode;
use crate::operations::Ui;
use crate::operations::create::resolve_target;
use crate::operations::launch::{LaunchRequest, launch_background};
use crate::operations::race::{RaceRequest, start_detached_race};
use crate::sessions::DETACH_KEY;
use crate::text::pluralize;
use crate::tui::framework::ScreenContext;
use crate::tui::framework::pending_launch::LaunchWork;
use crate::tui::route::{AgentSelection, PresetWizardRoute, Route, WizardPurpose};
use crate::worktrees::{ResolvedTarget, Target};

/// The launch of a background session, which is repeated in the wizard if it fails.
pub struct SessionLaunch {
    pub target: Target,
    /// The branch, or the label of a detached worktree.
    pub name: String,
    pub request: LaunchRequest,
    /// The result of [`format_attach_hint`].
    pub attach_hint: String,
}

impl LaunchWork for SessionLaunch {
    fn get_name(&self) -> &str {
        &self.name
    }

    fn list_requests(&self) -> &[LaunchRequest] {
        std::slice::from_ref(&self.request)
    }

    fn start_agents(&mut self, context: &RepoContext, ui: &dyn Ui) -> Result<String> {
        let target = resolve_target(context, &self.target, ui)?;
        let request = self.request.clone();
        start_session(context, request, &target, &self.attach_hint, ui)
    }

    fn into_retry_route(self) -> Route {
        let agents = AgentSelection {
            requests: vec![self.request],
            check_command: None,
        };
        build_wizard_route(self.target, agents, ExecutionMode::Background)
    }
}

/// A race that the wizard has configured for `target`.
pub struct RaceLaunch {
    pub target: Target,
    pub race: RaceRequest,
    /// The attempts before they were made headless, which a retry starts from.
    pub selected_attempts: Vec<LaunchRequest>,
}

impl LaunchWork for RaceLaunch {
    fn get_name(&self) -> &str {
        &self.race.name
    }

    fn list_requests(&self) -> &[LaunchRequest] {
        &self.race.attempts
    }

    fn start_agents(&mut self, context: &RepoContext, ui: &dyn Ui) -> Result<String> {
        start_race(context, &self.race, ui)
    }

    fn get_result_route(&self) -> Option<Route> {
        let name = Some(self.race.name.clone());
        Some(Route::RaceComparison { name })
    }

    fn into_retry_route(self) -> Route {
        let agents = AgentSelection {
            requests: self.selected_attempts,
            check_command: self.race.check_command,
        };
        build_wizard_route(self.target, agents, ExecutionMode::Foreground)
    }
}

fn build_wizard_route(
    target: Target,
    agents: AgentSelection,
    execution_mode: ExecutionMode,
) -> Route {
    let mut requests = agents.requests.iter();
    let prompt = requests.find_map(|request| request.options.prompt.clone());
    Route::PresetWizard(Box::new(PresetWizardRoute {
        target,
        prompt: prompt.unwrap_or_default(),
        agents,
        execution_mode,
        purpose: WizardPurpose::Retry,
    }))
}

/// Returns the keys that attach to a session and detach from it, for use in a message.
pub fn format_attach_hint<M: Send + 'static>(context: &ScreenContext<M>) -> String {
    let attach_key = context.format_key("agent.enter");
    format!("{attach_key} attaches, and {DETACH_KEY} detaches")
}

/// Starts a background session, and returns the message that reports it.
pub fn start_session(
    context: &RepoContext,
    request: LaunchRequest,
    target: &ResolvedTarget,
    attach_hint: &str,
    ui: &dyn Ui,
) -> Result<String> {
    let label = launch_background(context, request, target, ui)?.format_label();
    Ok(format!("{label} is running; {attach_hint}"))
}

/// Starts a detached race, and returns the message that reports it.
pub fn start_race(context: &RepoContext, race: &RaceRequest, ui: &dyn Ui) -> Result<String> {
    let runs = start_detached_race(context, race.clone(), ui)?;
    let attempt_count = pluralize(runs.len(), "attempt");
    Ok(format!(
        "The race {} has started, with {attempt_count}",
        race.name
    ))
}

//! A race in the wizard. Its attempts are configured one after another and share the last step.

use anyhow::{Result, ensure};

use super::{LaunchWizard, Step, WizardContext};
use crate::agents::ConversationMode;
use crate::operations::launch::LaunchRequest;
use crate::operations::race::{DEFAULT_MAX_PARALLEL, RaceRequest};
use crate::tui::actions::detached_launch::RaceLaunch;
use crate::tui::framework::Effect;
use crate::worktrees::{ResolvedTarget, StartPoint};

impl LaunchWizard {
    pub(super) fn is_race(&self) -> bool {
        !self.race_attempts.is_empty()
    }

    /// Adds the draft to the race, and returns to the first step for the next attempt.
    pub(super) fn add_attempt(&mut self) -> Result<()> {
        let mut attempt = self.apply_race_fields(self.build_draft_request());
        if !self.is_race() {
            attempt.options.extra_args = self.parse_extra_args()?;
        }
        let headless_attempt = self.convert_to_attempt(attempt.clone());
        if !headless_attempt.needs_probing() {
            headless_attempt.build_preview(&self.inputs.resolved_target)?;
        }
        self.race_attempts.push(attempt);
        self.set_step(Step::Agent);
        Ok(())
    }

    /// Starts the race, or goes to the last step, where its prompt is entered.
    pub(super) fn start_race(&mut self, context: &WizardContext) -> Result<Effect> {
        if self.step != Step::Launch {
            self.set_step(Step::Launch);
            return Ok(Effect::None);
        }
        ensure!(
            self.prompt_field.get_nonblank_text().is_some(),
            "a race needs a prompt"
        );
        context.spawn_pending_launch(RaceLaunch {
            target: self.inputs.target.clone(),
            race: self.build_race_request(),
            selected_attempts: self.list_selected_attempts(),
        })?;
        Ok(Effect::ReturnToDashboard(None))
    }

    /// Makes `request` a new conversation with the shared prompt.
    fn apply_race_fields(&self, mut request: LaunchRequest) -> LaunchRequest {
        request.options.prompt = Some(self.prompt_field.get_text());
        request.options.conversation_mode = ConversationMode::Normal;
        request.options.conversation_id = None;
        request.options.creates_task = self.creates_task;
        request.probe_results.task = None;
        request
    }

    /// Returns the headless launch that `request` becomes in the race.
    ///
    /// The result is never stored: its implicit level `edit` must not reach an interactive launch.
    pub(super) fn convert_to_attempt(&self, request: LaunchRequest) -> LaunchRequest {
        let mut attempt = self.apply_race_fields(request);
        attempt.set_headless(false);
        attempt
    }

    /// Returns the added attempts and the draft, with the levels that the user selected.
    fn list_selected_attempts(&self) -> Vec<LaunchRequest> {
        let attempts = self.race_attempts.iter().cloned();
        attempts
            .chain([self.build_draft_request()])
            .map(|attempt| self.apply_race_fields(attempt))
            .collect()
    }

    /// Returns the race of the added attempts and the draft.
    pub(super) fn build_race_request(&self) -> RaceRequest {
        let attempts = self.list_selected_attempts();
        let target = &self.inputs.resolved_target;
        RaceRequest {
            name: target.label(),
            base: get_race_base(target),
            attempts: attempts
                .into_iter()
                .map(|attempt| self.convert_to_attempt(attempt))
                .collect(),
            check_command: self.check_field.get_nonblank_text(),
            max_parallel: DEFAULT_MAX_PARALLEL,
            timeout: None,
        }
    }
}

/// Returns the base of a new branch, or else the branch or the commit that `target` already has.
fn get_race_base(target: &ResolvedTarget) -> Option<String> {
    match target {
        ResolvedTarget::New(new_worktree) => match &new_worktree.start_point {
            StartPoint::Base(base) => Some(base.name.clone()),
            StartPoint::Local(branch) | StartPoint::Remote(branch) => Some(branch.name.clone()),
        },
        ResolvedTarget::Registered(worktree) => worktree
            .branch()
            .map(String::from)
            .or(worktree.commit.as_ref().map(ToString::to_string)),
    }
}

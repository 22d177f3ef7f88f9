//! The commands of the race comparison that change the attempts: pick, keep and stop.

use anyhow::{Context, Result};

use super::{ComparisonContext, ComparisonMessage, RaceComparison};
use crate::commands::Severity;
use crate::error::user_error;
use crate::operations::attempts::keep_attempt;
use crate::operations::delegate::stop_runs;
use crate::runs::Run;
use crate::tui::framework::Effect;
use crate::tui::route::{Prompt, Route};
use crate::worktrees::Target;

impl RaceComparison {
    /// Opens the merge dialog for the selected attempt.
    pub(super) fn pick_attempt(&self, context: &ComparisonContext) -> Result<Effect> {
        require_finished(&self.attempts[self.selected_index].run, context)?;
        Ok(Effect::Open(Route::Merge {
            target: self.get_selected_target()?,
            other_attempts: Some(self.list_other_runs()),
        }))
    }

    /// Asks whether to remove all attempts but the selected one.
    pub(super) fn confirm_keep(&self, context: &ComparisonContext) -> Result<Effect> {
        let target = self.get_selected_target()?;
        for run in self.list_other_runs() {
            require_finished(&run, context)?;
        }
        let branch = self.attempts[self.selected_index].run.format_branch();
        let prompt = Prompt {
            title: "Keep?".into(),
            body: "The other attempts move to the trash. Nothing is merged.".into(),
            question: format!("Keep only {branch}?"),
        };
        Ok(context.confirm(prompt, ComparisonMessage::KeepConfirmed(target)))
    }

    /// Stops the attempts that are queued or running.
    pub(super) fn spawn_stop(&self, context: &ComparisonContext) {
        let runs = self.list_runs();
        context.spawn_operation(move |job, _| stop_runs(&job.repo, &runs));
    }

    fn get_selected_target(&self) -> Result<Target> {
        let entry = self.attempts[self.selected_index].entry.as_ref();
        Ok(entry.context("that attempt has been removed")?.to_target())
    }

    fn list_runs(&self) -> Vec<Run> {
        let attempts = self.attempts.iter();
        attempts.map(|attempt| attempt.run.clone()).collect()
    }

    fn list_other_runs(&self) -> Vec<Run> {
        let mut runs = self.list_runs();
        runs.remove(self.selected_index);
        runs
    }
}

/// Asks whether to stop the race.
pub(super) fn confirm_stop(context: &ComparisonContext) -> Effect {
    let prompt = Prompt {
        title: "Stop?".into(),
        body: "The running agents are terminated. Their worktrees are kept.".into(),
        question: "Stop the race?".into(),
    };
    context.confirm(prompt, ComparisonMessage::StopConfirmed)
}

/// Removes the attempts other than `target`, and returns to the dashboard.
pub(super) fn spawn_keep(target: Target, context: &ComparisonContext) {
    context.spawn_operation(move |job, ui| {
        let outcome = keep_attempt(&job.repo, &target, ui)?;
        let severity = if outcome.failures.is_empty() {
            Severity::Info
        } else {
            Severity::Error
        };
        job.send_effect(Effect::ReturnToDashboard(None));
        job.show_message(severity, &outcome.to_string());
        Ok(())
    });
}

fn require_finished(run: &Run, context: &ComparisonContext) -> Result<()> {
    if !run.state.is_active() {
        return Ok(());
    }
    Err(user_error(
        format!("{} is still in progress", run.format_branch()),
        format!(
            "Wait for it, or press {} to stop the race.",
            context.format_key("race.cancel")
        ),
    ))
}

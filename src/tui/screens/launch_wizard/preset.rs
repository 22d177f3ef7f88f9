//! A wizard that starts with given values: to repeat a failed launch, or to select the agents of a
//! new task.

use anyhow::Result;

use super::{Draft, LaunchWizard, Step};
use crate::context::RepoContext;
use crate::operations::launch::LaunchRequest;
use crate::tui::framework::Effect;
use crate::tui::route::{AgentSelection, PresetWizardRoute, WizardPurpose};

impl LaunchWizard {
    /// Like [`Self::load`], with the values of `route` selected.
    pub fn load_preset(context: &RepoContext, route: PresetWizardRoute) -> Result<Self> {
        let mut wizard = Self::load(context, route.target, None)?;
        wizard.execution_mode = route.execution_mode;
        wizard.prompt_field.set_text(&route.prompt);
        let check_command = route.agents.check_command.unwrap_or_default();
        wizard.check_field.set_text(&check_command);
        wizard.race_attempts = route.agents.requests;

        let (step, adds_attempt) = match route.purpose {
            WizardPurpose::Retry => (Step::Launch, false),
            WizardPurpose::SelectAgents {
                adds_attempt,
                reply,
            } => {
                wizard.reply = Some(reply);
                (Step::Agent, adds_attempt)
            }
        };
        if !adds_attempt && let Some(request) = wizard.race_attempts.pop() {
            wizard.restore_draft(request)?;
        }
        wizard.set_step(step);
        Ok(wizard)
    }

    fn restore_draft(&mut self, request: LaunchRequest) -> Result<()> {
        let mut options = request.options;
        self.creates_task = options.creates_task;
        if !self.is_race() {
            let extra_args = std::mem::take(&mut options.extra_args);
            let text = shlex::try_join(extra_args.iter().map(String::as_str))?;
            self.args_field.set_text(&text);
        }
        self.draft = Draft {
            agent: request.agent,
            options,
        };
        Ok(())
    }

    pub(super) fn is_selecting_agents(&self) -> bool {
        self.reply.is_some()
    }

    /// Sends the agents and their settings to the screen that opened the wizard, and closes it.
    pub(super) fn send_selection(&mut self) -> Result<Effect> {
        let mut request = self.build_draft_request();
        if !self.is_race() {
            request.options.extra_args = self.parse_extra_args()?;
        }
        let mut requests = self.race_attempts.clone();
        requests.push(request);

        let check_command = self.check_field.get_nonblank_text();
        if let Some(reply) = self.reply.take() {
            reply.send(AgentSelection {
                requests,
                check_command,
            });
        }
        Ok(Effect::Close)
    }
}

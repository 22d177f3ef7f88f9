//! The wizard's commands: moving between the steps, toggling options, and launching.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::probe_cache::await_conversations;
use super::{LaunchWizard, Step, WizardContext, WizardMessage};
use crate::commands::{KeyContext, KeyContexts};
use crate::config::{ConfigFile, ConfigFileKind, ConfigPaths, TrustSubject};
use crate::error::user_error;
use crate::launch::ExecutionMode;
use crate::operations::launch::offer_shadowed_agent;
use crate::operations::trust::{Approval, request_approval};
use crate::tui::actions::detached_launch::{SessionLaunch, format_attach_hint};
use crate::tui::actions::launch::spawn_launch;
use crate::tui::actions::user_config::spawn_editor;
use crate::tui::framework::{Command, CommandGroup, Effect, ScreenCommands};

const CATEGORY: &str = "Wizard";

pub(super) const COMMANDS: ScreenCommands<LaunchWizard> = &[
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardList),
        commands: &[
            Command {
                id: "wizard.next",
                title: "Select, and go to the next step",
                keys: "enter",
                hint: "next",
                handler: |wizard, context| wizard.accept_step(Continuation::NextStep, context),
            },
            Command {
                id: "wizard.launchNow",
                title: "Launch with the remaining steps as preselected",
                keys: "tab",
                hint: "launch now",
                handler: |wizard, context| wizard.accept_step(Continuation::Launch, context),
            },
        ],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardLaunchStep),
        commands: &[Command {
            id: "wizard.launch",
            title: "Launch",
            keys: "enter tab",
            hint: "launch",
            handler: |wizard, context| wizard.run_continuation(Continuation::Launch, context),
        }],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardSelectionLastStep),
        commands: &[Command {
            id: "wizard.finish",
            title: "Return to the new task",
            keys: "enter",
            hint: "done",
            handler: |wizard, _| wizard.send_selection(),
        }],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardSelection),
        commands: &[Command {
            id: "wizard.finishNow",
            title: "Return to the new task, with the remaining steps as preselected",
            keys: "tab",
            hint: "done now",
            handler: |wizard, context| wizard.accept_step(Continuation::Launch, context),
        }],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::Wizard),
        commands: &[Command {
            id: "wizard.back",
            title: "Clear the filter, or go back",
            keys: "esc",
            hint: "back",
            handler: |wizard, _| wizard.go_back(),
        }],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardSingleLaunch),
        commands: &[Command {
            id: "wizard.background",
            title: "Toggle running in the background",
            keys: "ctrl-t",
            hint: "background",
            handler: |wizard, _| wizard.toggle_background(),
        }],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardRace),
        commands: &[Command {
            id: "wizard.race",
            title: "Add this to a race, and configure another attempt",
            keys: "ctrl-r",
            hint: "race",
            handler: |wizard, context| wizard.accept_step(Continuation::AddAttempt, context),
        }],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardAgentStep),
        commands: &[
            Command {
                id: "wizard.edit",
                title: "Edit tools.json",
                keys: "ctrl-e",
                hint: "edit",
                handler: |wizard, context| wizard.edit_tools_file(context),
            },
            Command {
                id: "wizard.npm",
                title: "Toggle running the latest version from npm",
                keys: "ctrl-l",
                hint: "npm latest",
                handler: |wizard, _| wizard.toggle_npm_package(),
            },
        ],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::WizardPrompt),
        commands: &[
            Command {
                id: "wizard.newline",
                title: "Insert a line break",
                keys: "ctrl-j alt-enter shift-enter",
                hint: "newline",
                handler: |wizard, _| {
                    wizard.prompt_field.insert_text("\n");
                    Ok(Effect::None)
                },
            },
            Command {
                id: "wizard.task",
                title: "Toggle creating a task file with the prompt as its goal",
                keys: "ctrl-g",
                hint: "task",
                handler: |wizard, _| wizard.toggle_task(),
            },
            Command {
                id: "wizard.switch",
                title: "Switch between the prompt and the arguments",
                keys: "shift-tab",
                hint: "arguments",
                handler: |wizard, _| {
                    wizard.is_command_field_focused = !wizard.is_command_field_focused;
                    Ok(Effect::None)
                },
            },
        ],
    },
];

/// What the wizard does once the current step's value is accepted and approved.
#[derive(Clone, Copy)]
pub enum Continuation {
    NextStep,
    LastStep,
    AddAttempt,
    Launch,
}

impl LaunchWizard {
    pub(super) fn build_key_contexts(&self) -> KeyContexts {
        let is_last_step = self.step == Step::Launch;
        let contexts = match (self.is_selecting_agents(), is_last_step) {
            (false, false) => KeyContexts::only(KeyContext::WizardList),
            (false, true) => KeyContexts::only(KeyContext::WizardLaunchStep),
            (true, false) => {
                KeyContexts::only(KeyContext::WizardSelection).enable(KeyContext::WizardList)
            }
            (true, true) => KeyContexts::only(KeyContext::WizardSelectionLastStep)
                .enable(KeyContext::WizardSelection),
        };
        let fixed_mode_reason = if self.is_race() {
            "the attempts of a race always run headless"
        } else {
            "the mode is selected in the new task's dialog"
        };
        let no_prompt_reason = if self.is_selecting_agents() {
            "the prompt is entered in the new task's dialog"
        } else if is_last_step {
            "this agent takes no prompt in this mode"
        } else {
            "the prompt is entered on the last step"
        };
        contexts
            .enable(KeyContext::Wizard)
            .enable_if(
                !self.is_race() && !self.is_selecting_agents(),
                KeyContext::WizardSingleLaunch,
                fixed_mode_reason,
            )
            .enable_if(
                self.step == Step::Agent,
                KeyContext::WizardAgentStep,
                "this key is available only on the agent step",
            )
            .enable_if(
                is_last_step && self.accepts_prompt(),
                KeyContext::WizardPrompt,
                no_prompt_reason,
            )
            .enable(KeyContext::WizardRace)
    }

    /// Validates the option under the cursor, has it approved, and then runs `continuation`.
    pub(super) fn accept_step(
        &mut self,
        continuation: Continuation,
        context: &WizardContext,
    ) -> Result<Effect> {
        if self.step == Step::Launch {
            return self.run_continuation(continuation, context);
        }
        let Some(index) = self.picker.get_selected_index() else {
            return Ok(Effect::None);
        };
        self.check_agent_installed(context)?;
        self.check_option_available(index)?;

        match self.get_step_trust_subject().cloned() {
            Some(subject) => {
                self.spawn_approval(subject, continuation, context);
                Ok(Effect::None)
            }
            None => self.run_continuation(continuation, context),
        }
    }

    fn check_agent_installed(&self, context: &WizardContext) -> Result<()> {
        let agent = &self.draft.agent;
        if let Err(reason) = &agent.program
            && agent.get_npm_package().is_some()
            && agent.package_version.is_none()
        {
            return Err(user_error(
                format!("{} is not installed: {reason}", agent.name()),
                format!(
                    "Or press {} to run it from npm.",
                    context.format_key("wizard.npm")
                ),
            ));
        }
        agent.require_program()?;
        Ok(())
    }

    fn check_option_available(&self, index: usize) -> Result<()> {
        let Some(option) = self.options.get(index) else {
            return Ok(());
        };
        if option.is_available {
            return Ok(());
        }
        if self.step == Step::Mode {
            return Err(user_error(
                format!("cannot {}: {}", option.label, option.detail),
                "Select normal to start one.",
            ));
        }
        Err(user_error(
            format!("{}: {}", option.label, option.detail),
            "Select another role, or another agent.",
        ))
    }

    /// Returns the trust subject of the current step's value, if the repository defines it.
    fn get_step_trust_subject(&self) -> Option<&TrustSubject> {
        match self.step {
            Step::Agent => self.draft.agent.trust_subject.as_ref(),
            Step::Role => self.draft.options.get_role_trust_subject(),
            Step::Profile => self.draft.options.profile.as_ref()?.trust_subject.as_ref(),
            _ => None,
        }
    }

    fn spawn_approval(
        &self,
        subject: TrustSubject,
        continuation: Continuation,
        context: &WizardContext,
    ) {
        let worktree = self.inputs.resolved_target.path().to_owned();
        let agent = Arc::clone(&self.draft.agent);
        let step = self.step;
        context.spawn_operation_without_refresh(move |job, ui| {
            let approval = request_approval(&job.repo.paths, [&subject], Some(&worktree), ui)?;
            if approval != Approval::Declined {
                let is_new = approval == Approval::NewlyApproved;
                job.send(WizardMessage::Approved {
                    is_new,
                    continuation,
                });
            } else if step == Step::Agent
                && let Some(agent) = offer_shadowed_agent(&agent, ui)?
            {
                job.send(WizardMessage::ShadowedAgentAccepted {
                    agent,
                    continuation,
                });
            }
            Ok(())
        });
    }

    pub(super) fn run_continuation(
        &mut self,
        continuation: Continuation,
        context: &WizardContext,
    ) -> Result<Effect> {
        match continuation {
            Continuation::NextStep => self.go_forward(context),
            Continuation::LastStep => self.set_step(Step::Launch),
            Continuation::AddAttempt => self.add_attempt()?,
            Continuation::Launch if self.is_selecting_agents() => return self.send_selection(),
            Continuation::Launch if self.is_race() => return self.start_race(context),
            Continuation::Launch => return self.start_launch(context),
        }
        Ok(Effect::None)
    }

    /// Goes to the next step. Whether that is the mode step depends on the conversations, so keys
    /// wait for those: the same keys must lead to the same step, however fast they are typed.
    fn go_forward(&mut self, context: &WizardContext) {
        let next_step = self.find_next_step();
        if next_step == Step::Mode && self.probe_cache.lacks_conversations(&self.draft) {
            let target = &self.inputs.resolved_target;
            let message = WizardMessage::ConversationsListed { step: self.step };
            await_conversations(context, &self.draft, target, message);
        } else {
            self.set_step(next_step);
        }
    }

    /// Starts the launch, or goes to the conversation step if that has no value yet.
    fn start_launch(&mut self, context: &WizardContext) -> Result<Effect> {
        let request = self.build_request()?;
        if self.step < Step::Conversation
            && self.list_steps().contains(&Step::Conversation)
            && request.options.conversation_id.is_none()
        {
            self.set_step(Step::Conversation);
            return Ok(Effect::None);
        }
        // An error that is already known is shown without suspending the screen.
        if !request.needs_probing() {
            request.build_preview(&self.inputs.resolved_target)?;
        }
        let target = self.inputs.target.clone();
        if self.is_background() {
            context.spawn_pending_launch(SessionLaunch {
                target,
                name: self.inputs.resolved_target.label(),
                request,
                attach_hint: format_attach_hint(context),
            })?;
            return Ok(Effect::ReturnToDashboard(None));
        }
        spawn_launch(context, target, |_, _, _| Ok(request));
        Ok(Effect::None)
    }

    /// Clears the filter, or returns to the previous step, or removes the race's last attempt, or
    /// closes the wizard: the first of these that applies.
    fn go_back(&mut self) -> Result<Effect> {
        let step = if self.picker.filter.is_empty() {
            self.list_steps()
                .into_iter()
                .rfind(|step| *step < self.step)
        } else {
            Some(self.step)
        };
        let Some(step) = step else {
            return Ok(match self.race_attempts.pop() {
                Some(_) => Effect::None,
                None => Effect::Close,
            });
        };

        if step == Step::Agent {
            // The list shows the overriding entry, even if the draft has the one that it shadows.
            let listed_agent = self.inputs.catalog.find_agent(self.draft.agent.id())?;
            if listed_agent.source != self.draft.agent.source {
                self.reset_draft(Arc::clone(listed_agent));
            }
        }
        self.set_step(step);
        Ok(Effect::None)
    }

    fn toggle_background(&mut self) -> Result<Effect> {
        ensure!(
            self.inputs.has_tmux,
            "background agents need tmux: install tmux 3.2 or newer"
        );
        self.execution_mode = if self.is_background() {
            ExecutionMode::Foreground
        } else {
            ExecutionMode::Background
        };
        Ok(Effect::None)
    }

    fn toggle_task(&mut self) -> Result<Effect> {
        ensure!(
            self.inputs.task.is_none() || self.is_race(),
            "this worktree already has a task file"
        );
        self.creates_task = !self.creates_task;
        Ok(Effect::None)
    }

    fn toggle_npm_package(&mut self) -> Result<Effect> {
        let agent = &self.draft.agent;
        self.draft.agent = match agent.package_version {
            Some(_) => Arc::clone(self.inputs.catalog.find_agent(agent.id())?),
            None => Arc::new(agent.with_package_version("latest")?),
        };
        self.rebuild_options();
        Ok(Effect::None)
    }

    fn edit_tools_file(&self, context: &WizardContext) -> Result<Effect> {
        let file = self.select_tools_file(&context.repo().paths);
        spawn_editor(
            context,
            ConfigFileKind::Tools,
            file,
            Some(WizardMessage::ConfigEdited),
        );
        Ok(Effect::None)
    }

    /// Returns the file with the first error, or else the one that defines the selected agent.
    fn select_tools_file(&self, paths: &ConfigPaths) -> ConfigFile {
        let mut diagnostics = self.inputs.catalog.diagnostics.iter();
        let mut files = paths.list_files(ConfigFileKind::Tools);
        if let Some(error) = diagnostics.find(|diagnostic| diagnostic.is_error())
            && let Some(file) = files.find(|file| file.path == error.file)
        {
            return file;
        }
        match &self.draft.agent.trust_subject {
            Some(subject) => subject.file.clone(),
            None => paths.get_global_file(ConfigFileKind::Tools),
        }
    }
}

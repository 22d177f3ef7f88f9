//! The launch wizard: a step for each option, and a last step with the prompt and the whole plan.
//!
//! The option under the cursor is always applied to the draft, so the command on screen is the one
//! that a launch would run.

mod commands;
mod draft;
mod inputs;
mod launch_view;
mod list_view;
mod preset;
mod probe_cache;
mod race;
mod steps;
mod view;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use self::commands::Continuation;
use self::draft::{Draft, Selection};
use self::inputs::WizardInputs;
use self::probe_cache::{ProbeCache, ProbeUpdate};
use self::steps::{Step, StepOption};
use crate::agents::Agent;
use crate::commands::{KeyContexts, Severity};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::ExecutionMode;
use crate::operations::create::preview_target;
use crate::operations::launch::LaunchRequest;
use crate::tui::framework::{
    Effect, Presentation, RepoEvent, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::{AgentSelection, Reply};
use crate::tui::widgets::{Motion, Picker, PickerItem, TextField};
use crate::worktrees::{ResolvedTarget, Target};

type WizardContext<'a> = ScreenContext<'a, WizardMessage>;

/// The result of one of the wizard's jobs.
pub enum WizardMessage {
    /// A probe of an agent has finished.
    Probed(ProbeUpdate),
    /// The conversations that decide whether the mode step follows `step` have been listed.
    ConversationsListed { step: Step },
    /// The selected agent, role or profile is approved.
    Approved {
        /// Whether the user has just been asked.
        is_new: bool,
        continuation: Continuation,
    },
    /// The user has declined the selected agent, and accepted the one that it shadows.
    ShadowedAgentAccepted {
        agent: Arc<Agent>,
        continuation: Continuation,
    },
    /// The editor has exited.
    ConfigEdited,
    /// The inputs have been read again.
    InputsReloaded(Box<WizardInputs>),
    /// The target has been resolved again.
    TargetResolved(Box<ResolvedTarget>),
}

/// The screen that configures and starts a launch or a race.
pub struct LaunchWizard {
    inputs: WizardInputs,
    probe_cache: ProbeCache,
    draft: Draft,
    step: Step,
    /// The options of the current step, by the picker's indices.
    options: Vec<StepOption>,
    picker: Picker,
    prompt_field: TextField,
    /// In a race these belong to the first attempt, and `check_field` is shown instead.
    args_field: TextField,
    check_field: TextField,
    /// Whether the last step's focus is on the field below the prompt.
    is_command_field_focused: bool,
    execution_mode: ExecutionMode,
    creates_task: bool,
    /// The attempts that have been added to a race. The draft is one more.
    race_attempts: Vec<LaunchRequest>,
    /// Whether the agent was chosen in advance, so that the wizard opens on its last step.
    skips_to_launch: bool,
    /// If another screen has opened the wizard to select agents, this receives them, and the
    /// wizard launches nothing.
    reply: Option<Reply<AgentSelection>>,
}

impl LaunchWizard {
    /// Reads everything that the wizard offers for `target`.
    pub fn load(context: &RepoContext, target: Target, agent_id: Option<String>) -> Result<Self> {
        let inputs = WizardInputs::load(context, target)?;
        let agent = match &agent_id {
            Some(id) => Arc::clone(inputs.catalog.find_agent(id)?),
            None => inputs.select_initial_agent()?,
        };
        let probe_cache = ProbeCache::new(&inputs);
        let was_background = inputs
            .find_last_launch()
            .is_some_and(|record| record.is_background);
        let execution_mode = if inputs.has_tmux && was_background {
            ExecutionMode::Background
        } else {
            ExecutionMode::Foreground
        };

        let mut wizard = Self {
            draft: Draft::new(agent, &inputs, &probe_cache),
            execution_mode,
            inputs,
            probe_cache,
            step: Step::Agent,
            options: Vec::new(),
            picker: Picker::new(""),
            prompt_field: TextField::new_multiline("what to ask first"),
            args_field: TextField::new(""),
            check_field: TextField::new(""),
            is_command_field_focused: false,
            creates_task: false,
            race_attempts: Vec::new(),
            skips_to_launch: agent_id.is_some(),
            reply: None,
        };
        wizard.set_step(Step::Agent);
        Ok(wizard)
    }

    /// Replaces the inputs after tools.json was edited, and selects a newly added agent.
    fn replace_inputs(&mut self, inputs: WizardInputs) -> Result<()> {
        let mut agents = inputs.catalog.agents.iter();
        let added_agent = agents.find(|agent| self.inputs.catalog.get(agent.id()).is_none());
        let agent = match added_agent.or(inputs.catalog.get(self.draft.agent.id())) {
            Some(agent) => Arc::clone(agent),
            None => inputs.select_initial_agent()?,
        };
        self.probe_cache = ProbeCache::new(&inputs);
        self.inputs = inputs;
        self.reset_draft(agent);
        self.set_step(Step::Agent);
        Ok(())
    }

    fn reset_draft(&mut self, agent: Arc<Agent>) {
        self.draft = Draft::new(agent, &self.inputs, &self.probe_cache);
    }

    fn set_step(&mut self, step: Step) {
        let allows_custom_value = step == Step::Model && self.draft.agent.accepts_any_model();
        let placeholder = if allows_custom_value {
            "type to filter, or any model's name"
        } else {
            "type to filter"
        };
        self.step = step;
        self.picker = Picker::new(placeholder);
        self.picker.allows_custom_value = allows_custom_value;
        self.rebuild_options();
    }

    /// Lists the current step's options again, and keeps the cursor on the draft's value.
    fn rebuild_options(&mut self) {
        self.options = self.list_options(self.step);
        let mut selected_index = self
            .options
            .iter()
            .position(|option| self.draft.is_selected(&option.selection));
        if selected_index.is_none() && self.picker.allows_custom_value {
            selected_index = Some(self.options.len());
        }

        let items = self.options.iter().map(|option| PickerItem {
            text: format!("{} {}", option.selection.id(), option.label),
            section: option.section,
        });
        self.picker.set_items(items.collect(), selected_index);
        self.apply_cursor();
    }

    /// Applies the option under the cursor to the draft.
    fn apply_cursor(&mut self) {
        let Some(index) = self.picker.get_selected_index() else {
            return;
        };
        let selection = match self.options.get(index) {
            Some(option) => option.selection.clone(),
            None => Selection::Model(Some(self.picker.filter.get_text().trim().into())),
        };
        self.draft.apply(selection, &self.inputs, &self.probe_cache);
    }

    fn is_background(&self) -> bool {
        self.execution_mode == ExecutionMode::Background
    }

    fn accepts_prompt(&self) -> bool {
        let mode = self.draft.options.conversation_mode;
        !self.is_selecting_agents() && (self.is_race() || self.draft.agent.accepts_prompt_in(mode))
    }

    /// Returns whether a prompt was typed for another agent, and has to be deleted.
    fn has_unusable_prompt(&self) -> bool {
        !self.is_selecting_agents() && !self.accepts_prompt() && !self.prompt_field.is_empty()
    }

    fn is_prompt_focused(&self) -> bool {
        self.accepts_prompt() && !self.is_command_field_focused
    }

    /// Returns the request for the options of the steps, without those of the last step.
    fn build_draft_request(&self) -> LaunchRequest {
        let agent = Arc::clone(&self.draft.agent);
        let mut request = LaunchRequest::new(agent, self.draft.options.clone());
        request.probe_results = self.probe_cache.get_results(&self.draft);
        request.probe_results.task = self.inputs.task.clone();
        request
    }

    /// Returns the request that a launch would run now.
    fn build_request(&self) -> Result<LaunchRequest> {
        let mut request = self.build_draft_request();
        if self.is_race() {
            return Ok(self.convert_to_attempt(request));
        }

        let options = &mut request.options;
        options.extra_args = self.parse_extra_args()?;
        options.prompt = self.prompt_field.get_nonblank_text();
        if self.creates_task && options.prompt.is_none() {
            return Err(user_error(
                "the task has no goal",
                "Write the goal as the prompt.",
            ));
        }
        options.creates_task = self.creates_task;
        options.execution_mode = self.execution_mode;
        if self.execution_mode == ExecutionMode::Headless {
            request.set_headless(false);
        }
        Ok(request)
    }

    fn parse_extra_args(&self) -> Result<Vec<String>> {
        shlex::split(&self.args_field.get_text()).ok_or_else(|| {
            user_error(
                "the extra arguments have an unclosed quote",
                "Add the closing quote.",
            )
        })
    }
}

impl Screen for LaunchWizard {
    type Message = WizardMessage;

    const COMMANDS: ScreenCommands<Self> = commands::COMMANDS;
    const PRESENTATION: Presentation = Presentation::DialogOverDashboard;

    fn get_key_contexts(&self) -> KeyContexts {
        self.build_key_contexts()
    }

    fn draw(&self, frame: &mut Frame, area: Rect, context: &WizardContext) {
        view::draw_wizard(self, frame, area, context);
    }

    fn on_open(&mut self, context: &WizardContext) -> Result<Effect> {
        context.set_catalog(Arc::clone(&self.inputs.catalog));
        if let Err(error) = self.inputs.check_last_launch() {
            context.show_message(Severity::Warning, &format!("{error:#}"));
        }
        if self.skips_to_launch {
            return self.accept_step(Continuation::LastStep, context);
        }
        Ok(Effect::None)
    }

    fn handle_message(
        &mut self,
        message: WizardMessage,
        context: &WizardContext,
    ) -> Result<Effect> {
        match message {
            WizardMessage::Probed(update) => {
                let affects_options = update.affects_options();
                self.probe_cache.apply(update);
                if affects_options {
                    self.rebuild_options();
                }
            }
            // Input waits for the listing only up to a timeout, so the step may have changed.
            WizardMessage::ConversationsListed { step } if step == self.step => {
                self.set_step(self.find_next_step());
            }
            WizardMessage::ConversationsListed { .. } => {}
            WizardMessage::Approved {
                is_new,
                continuation,
            } => {
                if is_new {
                    self.probe_cache.invalidate(&self.draft);
                }
                return self.run_continuation(continuation, context);
            }
            WizardMessage::ShadowedAgentAccepted {
                agent,
                continuation,
            } => {
                agent.require_program()?;
                self.reset_draft(agent);
                return self.run_continuation(continuation, context);
            }
            WizardMessage::ConfigEdited => {
                let target = self.inputs.target.clone();
                context.spawn_blocking_read(move |job| {
                    let inputs = WizardInputs::load(&job.repo, target)?;
                    job.send(WizardMessage::InputsReloaded(Box::new(inputs)));
                    Ok(())
                });
            }
            WizardMessage::InputsReloaded(inputs) => self.replace_inputs(*inputs)?,
            WizardMessage::TargetResolved(target) => self.inputs.resolved_target = *target,
        }
        Ok(Effect::None)
    }

    fn on_repo_event(&mut self, event: RepoEvent, context: &WizardContext) -> Result<Effect> {
        // A launch that failed in its setup has created the worktree.
        if event == RepoEvent::Refreshed
            && self.inputs.resolved_target.get_pending_action().is_some()
        {
            let target = self.inputs.target.clone();
            context.spawn_blocking_read(move |job| {
                // The next launch reports an error, which would now replace that of the failed one.
                if let Ok(target) = preview_target(&job.repo, &target) {
                    job.send(WizardMessage::TargetResolved(Box::new(target)));
                }
                Ok(())
            });
        }
        Ok(Effect::None)
    }

    fn on_tick(&mut self, context: &WizardContext) -> Option<Duration> {
        self.probe_cache
            .request_results(context, &self.draft, &self.inputs.resolved_target);
        for index in self.picker.get_visible_indices() {
            if let Some(option) = self.options.get(index)
                && let Selection::Agent(agent) = &option.selection
            {
                self.probe_cache.request_version(context, agent);
            }
        }
        None
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.picker.move_cursor(motion);
        self.apply_cursor();
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        if self.step != Step::Launch {
            return Some(&mut self.picker.filter);
        }
        if self.is_prompt_focused() || self.has_unusable_prompt() {
            Some(&mut self.prompt_field)
        } else if self.is_race() {
            Some(&mut self.check_field)
        } else {
            Some(&mut self.args_field)
        }
    }

    fn on_input_changed(&mut self) {
        self.picker.apply_filter();
        self.apply_cursor();
    }

    fn handle_click(&mut self, position: Position) {
        self.picker.handle_click(position);
        self.apply_cursor();
    }
}

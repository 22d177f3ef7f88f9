//! The dialog that starts a task from its prompt.
//!
//! Enter needs the result of no job, so keys that are typed ahead start the same launch as slow
//! ones. A prompt that is not launched is kept for the next dialog.

mod command_view;
mod commands;
mod editor;
mod inputs;
mod preview;
mod task_launch;
mod view;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use self::inputs::TaskInputs;
use self::preview::{Preview, PreviewKey, PreviewUpdate};
use self::task_launch::TaskLaunch;
use crate::agents::PermissionLevel;
use crate::commands::{KeyContext, KeyContexts};
use crate::context::RepoContext;
use crate::launch::{ExecutionMode, LaunchOptions};
use crate::operations::launch::LaunchRequest;
use crate::operations::new_task::suggest_branch_name;
use crate::tui::actions::detached_launch::format_attach_hint;
use crate::tui::framework::pending_launch::PendingLaunchTable;
use crate::tui::framework::{
    Effect, Presentation, RepoEvent, RepoId, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::{AgentSelection, NewTaskRoute, TaskDraft};
use crate::tui::widgets::{BasePicker, Motion, TextField};
use crate::worktrees::{ResolvedTarget, StartPoint};

/// The prompt in the displayed command, until one is typed.
const PROMPT_PLACEHOLDER: &str = "…";

type TaskContext<'a> = ScreenContext<'a, TaskMessage>;

/// The result of one of the dialog's jobs, or the answer of a screen that it opened.
pub enum TaskMessage {
    Previewed(PreviewUpdate),
    PromptEdited(String),
    AgentsSelected(AgentSelection),
    RepositorySelected(RepoId),
    RepositoryLoaded(Box<TaskInputs>),
    /// A foreground launch has failed, and this draft repeats it.
    LaunchFailed(Box<TaskDraft>),
    /// The agent of a foreground launch has received the prompt.
    Launched,
}

/// The field that receives text.
enum Focus {
    Prompt,
    Branch,
    Base(Box<BasePicker>),
}

/// The prompt, the branch and the agent of a new task.
pub struct NewTaskDialog {
    inputs: TaskInputs,
    draft: TaskDraft,
    suggested_base: Option<String>,
    focus: Focus,
    prompt_field: TextField,
    /// The content that was cleared last, which the same key restores.
    cleared_draft: Option<TaskDraft>,
    branch_field: TextField,
    /// The derived names that a preview has found to be taken.
    rejected_names: HashSet<String>,
    preview: Preview,
    /// Where the draft is saved when the dialog closes, or `None` once it has been launched.
    draft_store: Option<PendingLaunchTable>,
}

impl NewTaskDialog {
    /// Reads the repository's last launch.
    pub fn load(context: &RepoContext, route: NewTaskRoute) -> Result<Self> {
        let inputs = TaskInputs::load(context);
        let execution_mode = if inputs.has_tmux {
            ExecutionMode::Background
        } else {
            ExecutionMode::Foreground
        };
        let empty_draft = TaskDraft {
            execution_mode,
            ..TaskDraft::default()
        };
        Ok(Self {
            inputs,
            draft: route.draft.map_or(empty_draft, |draft| *draft),
            suggested_base: route.suggested_base,
            focus: Focus::Prompt,
            prompt_field: TextField::new_multiline("Describe the task"),
            cleared_draft: None,
            branch_field: TextField::new("empty: named from the prompt"),
            rejected_names: HashSet::new(),
            preview: Preview::default(),
            draft_store: None,
        })
    }

    /// Selects the agent of the repository's last launch, which may still be pending.
    fn inherit_agent(&mut self, context: &TaskContext) {
        let pending_request = context
            .pending_launches()
            .find_latest_request(&self.inputs.repo_id)
            .filter(|request| request.agent.entry.prompt_args.is_some());
        let request = match pending_request {
            Some(request) => Some(inherit_settings(request)),
            None => self.inputs.last_request.clone().ok(),
        };
        self.set_agents(AgentSelection {
            requests: Vec::from_iter(request),
            check_command: None,
        });
    }

    fn set_agents(&mut self, agents: AgentSelection) {
        self.draft.agents = agents;
        self.preview = Preview::default();
    }

    fn set_draft(&mut self, draft: TaskDraft) {
        self.prompt_field.set_text(&draft.prompt);
        self.draft = draft;
        self.preview = Preview::default();
    }

    /// Continues with the `draft` of an earlier dialog, which may now be used for another task.
    fn restore_draft(&mut self, mut draft: TaskDraft, context: &TaskContext) {
        let mut subject = "the unsent prompt";
        for request in &mut draft.agents.requests {
            if request.options.permission_level == PermissionLevel::Skip {
                request.options.permission_level = PermissionLevel::Default;
                subject = "the unsent prompt, without the level skip";
            }
        }
        self.draft = draft;
        let key = context.format_key("newTask.clear");
        context.show_status(&format!("Restored {subject}; {key} clears it"));
    }

    fn set_prompt(&mut self, prompt: &str) {
        self.prompt_field.set_text(prompt);
        self.draft.prompt = self.prompt_field.get_text();
    }

    /// Returns the name that the user has typed, or else a free one derived from the prompt.
    fn get_branch_name(&self, context: &TaskContext) -> String {
        if let Some(name) = &self.draft.branch {
            return name.clone();
        }
        let pending_names = context
            .pending_launches()
            .list_branches(&self.inputs.repo_id);
        suggest_branch_name(&self.draft.prompt, &self.inputs.branch_prefix, |name| {
            self.rejected_names.contains(name)
                || pending_names.iter().any(|pending| pending == name)
                || context.catalog().resolve_id(name).is_some()
                || has_race_named(context, name)
                || self.find_taken_branch(name, context).is_some()
        })
    }

    /// Returns the name of the base, including a default one.
    fn get_base_name(&self, context: &TaskContext) -> Option<String> {
        if self.draft.base.is_some() {
            return self.draft.base.clone();
        }
        if let Some(ResolvedTarget::New(new_worktree)) = self.preview.get_target()
            && let StartPoint::Base(base) = &new_worktree.start_point
        {
            return Some(base.name.clone());
        }
        context.repo_state().snapshot()?.default_base.clone()
    }

    /// Returns a branch that a task named `name` needs and that is not available.
    fn find_taken_branch(&self, name: &str, context: &TaskContext) -> Option<String> {
        let refs = &context.repo_state().snapshot()?.refs;
        let launch = TaskLaunch::new(self.draft.clone(), name.to_owned(), String::new());
        launch.list_branches().into_iter().find(|branch| {
            self.draft.reusable_branch.as_ref() != Some(branch) && refs.is_name_taken(branch)
        })
    }

    /// Returns the launch that Enter would start, and the key of its preview.
    fn build_launch(&self, context: &TaskContext) -> (TaskLaunch, PreviewKey) {
        let mut draft = self.draft.clone();
        if draft.prompt.trim().is_empty() {
            draft.prompt = PROMPT_PLACEHOLDER.into();
        }
        let key = PreviewKey {
            name: self.get_branch_name(context),
            base: draft.base.clone(),
            copies_changes: draft.copies_changes,
        };
        let launch = TaskLaunch::new(draft, key.name.clone(), format_attach_hint(context));
        (launch, key)
    }

    /// Applies the base under the cursor to the draft.
    fn apply_base(&mut self) {
        if let Focus::Base(bases) = &self.focus {
            // With copied changes the default is HEAD, so the default base has to be named.
            let is_default = bases.is_default_selected() && !self.draft.copies_changes;
            self.draft.base = bases.get_base().filter(|_| !is_default);
        }
    }
}

/// Returns whether `name` is that of a listed race, whose branches all have a suffix.
fn has_race_named(context: &TaskContext, name: &str) -> bool {
    let rows = context.repo_state().rows().iter();
    rows.filter_map(|row| row.run.as_ref()?.race.as_ref())
        .any(|race| race.name == name)
}

/// Returns the agent and the settings of `request` that another task inherits.
fn inherit_settings(request: LaunchRequest) -> LaunchRequest {
    let options = request.options;
    let is_implicit_level = options.execution_mode == ExecutionMode::Headless
        && options.permission_level == PermissionLevel::Edit;
    let permission_level = match options.permission_level {
        PermissionLevel::Skip => PermissionLevel::Default,
        _ if is_implicit_level => PermissionLevel::Default,
        level => level,
    };
    let options = LaunchOptions {
        profile: options.profile,
        role: options.role,
        model: options.model,
        effort: options.effort,
        permission_level,
        ..LaunchOptions::default()
    };
    LaunchRequest::new(request.agent, options)
}

// Esc is not the only way to close the dialog: gwt may exit, or return to the dashboard.
impl Drop for NewTaskDialog {
    fn drop(&mut self) {
        if let Some(store) = &self.draft_store
            && !self.draft.prompt.trim().is_empty()
        {
            store.save_draft(self.inputs.repo_id.clone(), self.draft.clone());
        }
    }
}

impl Screen for NewTaskDialog {
    type Message = TaskMessage;

    const COMMANDS: ScreenCommands<Self> = commands::COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        let contexts = match self.focus {
            Focus::Base(_) => KeyContexts::only(KeyContext::NewTaskBaseList),
            Focus::Prompt | Focus::Branch => KeyContexts::default(),
        };
        contexts.enable(KeyContext::NewTaskDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, context: &TaskContext) {
        view::draw_task(self, frame, area, context);
    }

    fn on_open(&mut self, context: &TaskContext) -> Result<Effect> {
        let store = context.pending_launches();
        self.draft_store = Some(store.clone());
        if self.draft.prompt.is_empty()
            && let Some(draft) = store.take_draft(&self.inputs.repo_id)
        {
            self.restore_draft(draft, context);
        }
        self.prompt_field.set_text(&self.draft.prompt);
        if self.draft.agents.requests.is_empty() {
            self.inherit_agent(context);
        }
        Ok(Effect::None)
    }

    fn handle_message(&mut self, message: TaskMessage, context: &TaskContext) -> Result<Effect> {
        match message {
            TaskMessage::Previewed(update) => {
                let rejected_name = update.find_rejected_name().map(String::from);
                self.rejected_names.extend(rejected_name);
                self.preview.apply_update(update);
            }
            TaskMessage::PromptEdited(prompt) => self.set_prompt(&prompt),
            TaskMessage::AgentsSelected(agents) => self.set_agents(agents),
            TaskMessage::RepositorySelected(repo_id) => {
                context.for_repository(&repo_id).spawn_blocking_read(|job| {
                    let inputs = Box::new(TaskInputs::load(&job.repo));
                    job.send(TaskMessage::RepositoryLoaded(inputs));
                    Ok(())
                });
            }
            TaskMessage::RepositoryLoaded(inputs) => {
                self.inputs = *inputs;

                self.suggested_base = None;
                self.draft.base = None;
                self.draft.reusable_branch = None;
                self.rejected_names.clear();
                self.inherit_agent(context);
                // The other values of a cleared draft belong to the previous repository.
                self.cleared_draft = self.cleared_draft.take().map(|cleared| TaskDraft {
                    prompt: cleared.prompt,
                    ..self.draft.clone()
                });
            }
            TaskMessage::LaunchFailed(draft) => {
                self.draft = *draft;
                self.preview.invalidate_result();
            }
            TaskMessage::Launched => self.draft_store = None,
        }
        Ok(Effect::None)
    }

    fn on_repo_event(&mut self, event: RepoEvent, _: &TaskContext) -> Result<Effect> {
        if event == RepoEvent::Refreshed {
            self.preview.invalidate_result();
        }
        Ok(Effect::None)
    }

    fn on_tick(&mut self, context: &TaskContext) -> Option<Duration> {
        if !self.draft.agents.requests.is_empty() {
            let (launch, key) = self.build_launch(context);
            self.preview.request_update(context, key, launch);
        }
        None
    }

    fn move_cursor(&mut self, motion: Motion) {
        match &mut self.focus {
            Focus::Prompt => self.prompt_field.move_cursor(motion),
            Focus::Branch => {}
            Focus::Base(bases) => bases.picker.move_cursor(motion),
        }
        self.apply_base();
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        Some(match &mut self.focus {
            Focus::Prompt => &mut self.prompt_field,
            Focus::Branch => &mut self.branch_field,
            Focus::Base(bases) => &mut bases.picker.filter,
        })
    }

    fn on_input_changed(&mut self) {
        match &mut self.focus {
            Focus::Prompt => self.draft.prompt = self.prompt_field.get_text(),
            Focus::Branch => {
                let name = self.branch_field.get_nonblank_text();
                self.draft.branch = name.map(|name| name.trim().to_owned());
            }
            Focus::Base(bases) => bases.picker.apply_filter(),
        }
        self.apply_base();
    }

    fn handle_click(&mut self, position: Position) {
        if let Focus::Base(bases) = &mut self.focus {
            bases.picker.handle_click(position);
        }
        self.apply_base();
    }

    fn get_selected_repo_id(&self) -> Option<RepoId> {
        Some(self.inputs.repo_id.clone())
    }
}

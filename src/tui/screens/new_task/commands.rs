//! The dialog's commands: changing each value, and starting the task.

use anyhow::{Context, Result, ensure};

use super::editor::edit_prompt;
use super::preview::Preview;
use super::task_launch::TaskLaunch;
use super::{Focus, NewTaskDialog, TaskContext, TaskMessage, inherit_settings};
use crate::commands::KeyContext;
use crate::error::user_error;
use crate::git::check_branch_name;
use crate::launch::ExecutionMode;
use crate::operations::Ui;
use crate::operations::new_task::build_name_taken_error;
use crate::tui::actions::launch::{report_agent_exit, run_foreground_launch};
use crate::tui::framework::pending_launch::LaunchWork;
use crate::tui::framework::{Command, CommandGroup, Effect, ScreenCommands};
use crate::tui::route::{AgentSelection, PresetWizardRoute, Route, TaskDraft, WizardPurpose};
use crate::tui::widgets::BasePicker;
use crate::worktrees::Target;

const CATEGORY: &str = "New task";

pub(super) const COMMANDS: ScreenCommands<NewTaskDialog> = &[
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::NewTaskDialog),
        commands: &[
            Command {
                id: "newTask.start",
                title: "Start the task",
                keys: "enter",
                hint: "start",
                handler: NewTaskDialog::start_task,
            },
            Command {
                id: "newTask.newline",
                title: "Insert a line break",
                keys: "ctrl-j alt-enter shift-enter",
                hint: "newline",
                handler: |dialog, _| dialog.insert_line_break(),
            },
            Command {
                id: "newTask.editor",
                title: "Edit the prompt in your editor",
                keys: "ctrl-g",
                hint: "editor",
                handler: |dialog, context| dialog.open_editor(context),
            },
            Command {
                id: "newTask.race",
                title: "Add another attempt, to make a race",
                keys: "ctrl-r",
                hint: "race",
                handler: |dialog, context| dialog.open_wizard(true, context),
            },
            Command {
                id: "newTask.back",
                title: "Return to the prompt, or close and keep it",
                keys: "esc",
                hint: "back",
                handler: NewTaskDialog::go_back,
            },
            Command {
                id: "newTask.branch",
                title: "Edit the branch name",
                keys: "tab",
                hint: "",
                handler: NewTaskDialog::focus_next_field,
            },
            Command {
                id: "newTask.base",
                title: "Select the base",
                keys: "shift-tab",
                hint: "",
                handler: NewTaskDialog::focus_previous_field,
            },
            Command {
                id: "newTask.agent",
                title: "Select the agent, its settings and its arguments",
                keys: "ctrl-s",
                hint: "",
                handler: |dialog, context| dialog.open_wizard(false, context),
            },
            Command {
                id: "newTask.mode",
                title: "Switch between background, headless and foreground",
                keys: "ctrl-t",
                hint: "",
                handler: |dialog, _| dialog.select_next_mode(),
            },
            Command {
                id: "newTask.changes",
                title: "Toggle copying the uncommitted changes",
                keys: "ctrl-x",
                hint: "",
                handler: |dialog, _| dialog.toggle_changes(),
            },
            Command {
                id: "newTask.repository",
                title: "Select the repository",
                keys: "f4",
                hint: "",
                handler: |_, context| open_repository_list(context),
            },
            Command {
                id: "newTask.clear",
                title: "Clear the prompt, or restore it",
                keys: "ctrl-l",
                hint: "",
                handler: NewTaskDialog::clear_prompt,
            },
        ],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::NewTaskBaseList),
        commands: &[Command {
            id: "newTask.selectBase",
            title: "Accept the base, and return to the prompt",
            keys: "enter",
            hint: "select",
            handler: NewTaskDialog::go_back,
        }],
    },
];

impl NewTaskDialog {
    fn start_task(&mut self, context: &TaskContext) -> Result<Effect> {
        if self.draft.agents.requests.is_empty() {
            return self.open_wizard(false, context);
        }
        if self.draft.prompt.trim().is_empty() {
            let key = context.format_key("newTask.editor");
            return Err(user_error(
                "a task needs a prompt",
                format!("Type or paste one, or press {key} for your editor."),
            ));
        }
        let (launch, key) = self.build_launch(context);
        self.validate_draft(&key.name, context)?;
        // If the plans are not known yet, the launch itself reports their errors.
        if let Some(Err(error)) = self.preview.build_plans(&key, &launch) {
            self.preview.invalidate_result();
            return Err(error);
        }

        if self.draft.execution_mode == ExecutionMode::Foreground && !self.draft.agents.is_race() {
            spawn_foreground_launch(launch, context);
            return Ok(Effect::None);
        }
        context.spawn_pending_launch(launch)?;
        self.draft_store = None;
        Ok(Effect::Close)
    }

    /// Fails if the draft cannot start as the task `name`, for a reason that needs no job.
    pub(super) fn validate_draft(&self, name: &str, context: &TaskContext) -> Result<()> {
        check_branch_name(name)?;
        if let Some(branch) = self.find_taken_branch(name, context) {
            return Err(build_name_taken_error(&branch));
        }
        if self.draft.copies_changes && self.draft.agents.is_race() {
            let key = context.format_key("newTask.changes");
            return Err(user_error(
                "the attempts of a race start from a commit, without uncommitted changes",
                format!("Commit the changes, or press {key} to omit them."),
            ));
        }
        Ok(())
    }

    /// Returns the task's branch if a failed launch has already created its worktree.
    fn find_reused_branch(&self) -> Option<&String> {
        let draft = &self.draft;
        let is_reused = draft.branch == draft.reusable_branch && !draft.agents.is_race();
        draft.reusable_branch.as_ref().filter(|_| is_reused)
    }

    /// Permits a change of the base or of the copied changes, unless the worktree already exists.
    fn release_reusable_branch(&mut self) -> Result<()> {
        if let Some(branch) = self.find_reused_branch() {
            return Err(user_error(
                format!("the worktree of {branch} exists, so its base and changes are fixed"),
                "Change the branch name first.",
            ));
        }
        self.draft.reusable_branch = None;
        Ok(())
    }

    fn go_back(&mut self, context: &TaskContext) -> Result<Effect> {
        if !matches!(self.focus, Focus::Prompt) {
            self.focus = Focus::Prompt;
            return Ok(Effect::None);
        }
        if !self.draft.prompt.trim().is_empty() {
            context.show_status("The prompt is kept for the next new task");
        }
        Ok(Effect::Close)
    }

    fn insert_line_break(&mut self) -> Result<Effect> {
        self.focus = Focus::Prompt;
        self.prompt_field.insert_text("\n");
        self.draft.prompt = self.prompt_field.get_text();
        Ok(Effect::None)
    }

    fn clear_prompt(&mut self, context: &TaskContext) -> Result<Effect> {
        self.focus = Focus::Prompt;
        // Ctrl-L redraws the screen in other programs, so it may be pressed out of habit.
        if !self.draft.prompt.is_empty() {
            let request = self.draft.agents.requests.first().cloned();
            self.cleared_draft = Some(self.draft.clone());
            // The next prompt is another task, which gets only the inheritable settings.
            self.set_draft(TaskDraft {
                agents: AgentSelection {
                    requests: Vec::from_iter(request.map(inherit_settings)),
                    check_command: None,
                },
                execution_mode: self.draft.execution_mode,
                ..TaskDraft::default()
            });
            let key = context.format_key("newTask.clear");
            context.show_status(&format!("{key} restores the prompt"));
        } else if let Some(draft) = self.cleared_draft.take() {
            self.set_draft(draft);
        }
        Ok(Effect::None)
    }

    fn open_editor(&mut self, context: &TaskContext) -> Result<Effect> {
        self.focus = Focus::Prompt;
        let prompt = self.draft.prompt.clone();
        context.spawn_operation_without_refresh(move |job, ui| {
            job.send(TaskMessage::PromptEdited(edit_prompt(&prompt, ui)?));
            Ok(())
        });
        Ok(Effect::None)
    }

    fn focus_next_field(&mut self, context: &TaskContext) -> Result<Effect> {
        match self.focus {
            Focus::Prompt => self.focus_branch(context),
            Focus::Branch => self.focus_base(context)?,
            Focus::Base(_) => self.focus = Focus::Prompt,
        }
        Ok(Effect::None)
    }

    fn focus_previous_field(&mut self, context: &TaskContext) -> Result<Effect> {
        match self.focus {
            Focus::Prompt => self.focus_base(context)?,
            Focus::Branch => self.focus = Focus::Prompt,
            Focus::Base(_) => self.focus_branch(context),
        }
        Ok(Effect::None)
    }

    fn focus_branch(&mut self, context: &TaskContext) {
        let name = self.get_branch_name(context);
        self.branch_field.set_text(&name);
        self.focus = Focus::Branch;
    }

    fn focus_base(&mut self, context: &TaskContext) -> Result<()> {
        self.release_reusable_branch()?;
        let row_list = context.repo_state().row_list();
        let row_list = row_list.context("the branches are not listed yet")?;
        let current_base = self.get_base_name(context);
        let suggested_bases = self.suggested_base.clone().into_iter();
        let suggested_bases = suggested_bases.chain(current_base.clone());
        let mut bases = BasePicker::new(row_list, suggested_bases, "a branch, tag or commit");
        bases.select_base(&current_base.unwrap_or_default());
        self.focus = Focus::Base(Box::new(bases));
        Ok(())
    }

    fn open_wizard(&mut self, adds_attempt: bool, context: &TaskContext) -> Result<Effect> {
        self.focus = Focus::Prompt;
        let is_new_branch = self.find_reused_branch().is_none();
        let target = Target::Branch {
            name: self.get_branch_name(context),
            base: self.draft.base.clone().filter(|_| is_new_branch),
        };
        let reply = context.create_reply(|agents| Some(TaskMessage::AgentsSelected(agents)));
        let route = PresetWizardRoute {
            target,
            prompt: self.draft.prompt.clone(),
            agents: self.draft.agents.clone(),
            execution_mode: self.draft.execution_mode,
            purpose: WizardPurpose::SelectAgents {
                adds_attempt,
                reply,
            },
        };
        Ok(Effect::Open(Route::PresetWizard(Box::new(route))))
    }

    /// Returns the modes that can be selected, in the order of the display.
    pub(super) fn list_modes(&self) -> &'static [ExecutionMode] {
        use ExecutionMode::{Background, Foreground, Headless};
        if self.inputs.has_tmux {
            &[Background, Headless, Foreground]
        } else {
            &[Headless, Foreground]
        }
    }

    /// Selects the next mode. A race is reduced to its first attempt instead.
    fn select_next_mode(&mut self) -> Result<Effect> {
        self.preview = Preview::default();
        if self.draft.agents.is_race() {
            self.draft.agents.requests.truncate(1);
            return Ok(Effect::None);
        }
        let modes = self.list_modes();
        let index = modes
            .iter()
            .position(|mode| *mode == self.draft.execution_mode);
        self.draft.execution_mode = modes[index.map_or(0, |index| (index + 1) % modes.len())];
        Ok(Effect::None)
    }

    fn toggle_changes(&mut self) -> Result<Effect> {
        self.release_reusable_branch()?;
        self.draft.copies_changes = !self.draft.copies_changes;
        Ok(Effect::None)
    }
}

fn open_repository_list(context: &TaskContext) -> Result<Effect> {
    let mut repositories = context.list_shown_repositories();
    repositories.retain(|(_, repository)| repository.problem.is_none());
    ensure!(
        repositories.len() > 1,
        "the dashboard shows no other repository"
    );
    let (repo_ids, options): (Vec<_>, Vec<_>) = repositories
        .into_iter()
        .map(|(repo_id, repository)| (repo_id.clone(), repository.name.clone()))
        .unzip();
    let reply = context.create_reply(move |index: Option<usize>| {
        let repo_id = repo_ids.get(index?)?;
        Some(TaskMessage::RepositorySelected(repo_id.clone()))
    });
    Ok(Effect::Open(Route::Select {
        title: "Start the task in which repository?",
        options,
        reply,
    }))
}

/// Runs the agent on the terminal. If it cannot be started, the dialog stays open.
fn spawn_foreground_launch(mut launch: TaskLaunch, context: &TaskContext) {
    context.spawn_operation(move |job, ui| {
        // From here on, typed keys are left for the agent.
        ui.acquire_terminal()?;
        launch.resolve_name(&job.repo, ui)?;
        let (request, target) = launch.get_single_launch()?;
        let outcome = run_foreground_launch(&job.repo, request, target, ui).inspect_err(|_| {
            job.send(TaskMessage::LaunchFailed(Box::new(
                launch.into_retry_draft(),
            )));
        })?;
        job.send(TaskMessage::Launched);
        report_agent_exit(job, &outcome, ui);
        Ok(())
    });
}

//! The application: it owns the screen stack, applies effects, and maps routes to screens.
//!
//! This is the only module that names the screens.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::command_table::{BuiltinCommand, CommandTable, build_keymap_validator, list_commands};
use super::framework::{
    AppState, Effect, Event, JobRunner, Messages, OpenScreen, RepoId, RepoScope, Screen,
    ScreenAddress, ScreenContext, ScreenStack, SuspendRequest, format_error_with_hint,
};
use super::repository::{LoadQueue, StartLocation, start_shared_monitor};
use super::route::{Prompt, Reply, Route};
use super::screens::agent_settings::{AgentForm, AgentList};
use super::screens::dashboard::Dashboard;
use super::screens::dialogs::{
    CommandPalette, ConfirmDialog, MergeDialog, NewBranchDialog, ProgressDialog, SelectDialog,
    TextInputDialog,
};
use super::screens::launch_wizard::LaunchWizard;
use super::screens::new_task::NewTaskDialog;
use super::screens::race_comparison::RaceComparison;
use super::screens::text_viewer::TextViewer;
use super::screens::trash::TrashScreen;
use crate::commands::{KeyContext, KeyContexts, Keymap};
use crate::context::RepoContext;
use crate::status::{SessionList, SharedMonitor};
use crate::worktrees::Target;

/// Something that the event loop must do before it reads another key.
pub enum LoopRequest {
    Quit,
    /// Lend the terminal to a job.
    Suspend(SuspendRequest),
    /// Ring the bell and show a desktop notification.
    Notify(String),
    /// Discard the keys that were typed before a question was shown.
    DiscardInput,
}

/// The state of the terminal UI. It does no terminal I/O itself.
pub struct App {
    pub state: AppState,
    pub screens: ScreenStack,
    pub commands: CommandTable,
    /// The repository whose keys and commands are registered, or `None` if they are out of date.
    pub commands_repo_id: Option<RepoId>,
    pub requests: VecDeque<LoopRequest>,
    /// Whether gwt was started outside any repository.
    pub is_started_outside: bool,
    pub load_queue: LoadQueue,
    pub shared_monitor: SharedMonitor,
    /// The branch or worktree that was selected when the command palette was last opened.
    palette_target: Option<Target>,
}

/// Returns the commands of all screens, in the order of the key reference.
pub fn list_screen_commands() -> Vec<BuiltinCommand> {
    let tables = [
        list_commands(Dashboard::COMMANDS),
        list_commands(NewTaskDialog::COMMANDS),
        list_commands(NewBranchDialog::COMMANDS),
        list_commands(LaunchWizard::COMMANDS),
        list_commands(AgentList::COMMANDS),
        list_commands(AgentForm::COMMANDS),
        list_commands(MergeDialog::COMMANDS),
        list_commands(RaceComparison::COMMANDS),
        list_commands(TrashScreen::COMMANDS),
        list_commands(TextInputDialog::COMMANDS),
        list_commands(ConfirmDialog::COMMANDS),
        list_commands(SelectDialog::COMMANDS),
        list_commands(ProgressDialog::COMMANDS),
        list_commands(CommandPalette::COMMANDS),
        list_commands(TextViewer::COMMANDS),
    ];
    tables.concat()
}

impl App {
    /// Opens the dashboard and starts loading its rows. Outside a repository, `scope` is ignored.
    pub fn new(location: StartLocation, scope: RepoScope, jobs: JobRunner) -> Self {
        let context = location.get_default_context();
        let dashboard = Dashboard::new(context.repo.checkout.as_deref());
        let dashboard = <dyn OpenScreen>::wrap(dashboard, RepoId(context.repo.common_dir.clone()));
        let messages = Rc::new(Messages::default());
        let mut app = Self {
            screens: ScreenStack::new(dashboard),
            commands: CommandTable::new(&messages),
            commands_repo_id: None,
            requests: VecDeque::new(),
            is_started_outside: false,
            load_queue: LoadQueue::default(),
            shared_monitor: start_shared_monitor(context, jobs.events().clone()),
            palette_target: None,
            state: AppState {
                repositories: HashMap::new(),
                current_repo_id: None,
                listed_repo_ids: Vec::new(),
                scope,
                sessions: SessionList::default(),
                keymap: Keymap::default(),
                messages,
                jobs,
                build_keymap_validator,
            },
        };
        app.start_loading(location);
        app.update_commands();
        app
    }

    /// Returns the address of the dashboard, for a job in the repository `repo_id`.
    pub fn get_root_address(&mut self, repo_id: &RepoId) -> ScreenAddress<Infallible> {
        ScreenAddress::without_mailbox(self.screens.root().id(), repo_id.clone())
    }

    /// Returns the address of the top screen, in the repository of its selected row.
    fn get_top_address(&mut self) -> ScreenAddress<Infallible> {
        let screen = self.screens.top();
        ScreenAddress::without_mailbox(screen.id(), screen.get_repo_id())
    }

    /// Runs a command on the top screen, and reports its failure.
    pub fn execute_command(&mut self, command_id: &str) {
        self.update_commands();
        let registry = self.commands.registry.clone();
        registry.execute(self, command_id, &Value::Null);
    }

    /// Runs `action`, and reports its error or panic as a failure of `name`.
    pub fn run_guarded(&mut self, name: &str, action: impl FnOnce(&mut Self) -> Result<()>) {
        let registry = self.commands.registry.clone();
        registry.run_guarded(name, || action(self).map_err(attach_hint));
    }

    /// Runs one of the top screen's own commands.
    pub fn run_screen_command(&mut self, command_id: &str) -> Result<()> {
        let origin = self.get_top_address();
        let effect = self.screens.top().run_command(command_id, &self.state)?;
        self.apply_effect(&origin, effect)
    }

    /// Calls `action` with a context through which it can start jobs on behalf of the top screen.
    pub fn with_top_context(&mut self, action: impl FnOnce(&ScreenContext<Infallible>)) {
        let address = self.get_top_address();
        action(&ScreenContext::new(&self.state, &address));
    }

    /// Applies an effect that the screen at `origin` has requested, in the repository of `origin`.
    pub fn apply_effect(
        &mut self,
        origin: &ScreenAddress<Infallible>,
        effect: Effect,
    ) -> Result<()> {
        let screen_id = origin.screen_id;
        match effect {
            Effect::None => {}
            // The user has moved on to another screen, and may be typing a `y` there.
            Effect::Open(Route::Confirm { prompt, .. }) if self.screens.top().id() != screen_id => {
                bail!(
                    "\"{}\" was not asked, because another screen was opened",
                    prompt.question
                );
            }
            Effect::Open(route) => self.open_route_for(origin, route)?,
            Effect::Close => self.screens.close(screen_id),
            Effect::CloseAndExecute(command_id) => {
                self.screens.close(screen_id);
                if let Some(target) = self.palette_target.take()
                    && self.screens.top().get_selected_target().ok() != Some(target)
                {
                    bail!("{command_id} was not run, because the selected row has changed");
                }
                self.execute_command_in(&origin.repo_id, &command_id)?;
            }
            Effect::Execute(command_id) => self.execute_command_in(&origin.repo_id, command_id)?,
            Effect::SetScope(scope) => self.set_scope(scope)?,
            Effect::ReturnToDashboard(worktree) => {
                self.screens.close_down_to_root(screen_id);
                if let Some(path) = worktree {
                    self.screens.root().select_worktree(path);
                }
            }
            Effect::Quit => self.request_quit()?,
        }
        Ok(())
    }

    /// Runs a command that was chosen for `repo_id`, unless the selection has left it since.
    fn execute_command_in(&mut self, repo_id: &RepoId, command_id: &str) -> Result<()> {
        if self.screens.top().get_repo_id() != *repo_id {
            bail!("{command_id} was not run, because the selection moved to another repository");
        }
        self.execute_command(command_id);
        Ok(())
    }

    /// Quits, after confirmation if that would cancel a pending launch.
    pub fn request_quit(&mut self) -> Result<()> {
        if self.state.jobs.pending_launches().count_active_launches() == 0 {
            self.requests.push_back(LoopRequest::Quit);
            return Ok(());
        }
        // Ctrl-C is often pressed repeatedly, to interrupt a foreground agent.
        if self.screens.top().get_key_contexts() == KeyContexts::only(KeyContext::ConfirmDialog) {
            return Ok(());
        }
        let prompt = Prompt {
            title: "Quit?".into(),
            body: "An agent has not started yet. Quitting cancels its launch, and prints its \
                   prompt."
                .into(),
            question: "Quit anyway?".into(),
        };
        let events = self.state.jobs.events().clone();
        let reply = Reply::new(move |is_confirmed| {
            if is_confirmed {
                events.send(Event::QuitConfirmed);
            }
        });
        self.open_route(Route::Confirm { prompt, reply })
    }

    /// Opens the screen of `route` on behalf of the top screen.
    pub fn open_route(&mut self, route: Route) -> Result<()> {
        let top = self.get_top_address();
        self.open_route_for(&top, route)
    }

    /// Opens the screen of `route` on top of the stack, for the repository of `opener`.
    pub fn open_route_for(
        &mut self,
        opener: &ScreenAddress<Infallible>,
        route: Route,
    ) -> Result<()> {
        if self.screens.find(opener.screen_id).is_none() {
            return Ok(());
        }
        match route {
            Route::LaunchWizard { target, agent_id } => {
                self.load_screen(opener, |repo| LaunchWizard::load(repo, target, agent_id))
            }
            Route::PresetWizard(route) => {
                self.load_screen(opener, |repo| LaunchWizard::load_preset(repo, *route))
            }
            Route::NewTask(route) => {
                self.load_screen(opener, |repo| NewTaskDialog::load(repo, route))
            }
            Route::AgentList => self.load_screen(opener, AgentList::load),
            Route::AgentForm(route) => self.open_screen(opener, AgentForm::new(*route)),
            Route::RaceComparison { name } => {
                self.load_screen(opener, |repo| RaceComparison::load(repo, name))
            }
            Route::Trash => self.load_screen(opener, TrashScreen::load),
            Route::TextViewer { title, paragraphs } => {
                self.open_screen(opener, TextViewer::new(title, paragraphs))
            }
            Route::CommandPalette(entries) => {
                self.palette_target = self.screens.top().get_selected_target().ok();
                let contexts = self.screens.top().get_key_contexts();
                let disabled = self.commands.registry.list_disabled(&contexts);
                self.open_screen(opener, CommandPalette::new(entries).with_disabled(disabled))
            }
            Route::Confirm { prompt, reply } => {
                self.requests.push_back(LoopRequest::DiscardInput);
                self.open_screen(opener, ConfirmDialog::new(prompt, reply))
            }
            Route::Select {
                title,
                options,
                reply,
            } => {
                self.requests.push_back(LoopRequest::DiscardInput);
                self.open_screen(opener, SelectDialog::new(title, options, reply))
            }
            Route::TextInput {
                title,
                placeholder,
                text,
                reply,
            } => self.open_screen(
                opener,
                TextInputDialog::new(title, placeholder, &text, reply),
            ),
            Route::Progress(handle) => self.open_screen(opener, ProgressDialog::new(handle)),
            Route::Merge {
                target,
                other_attempts,
            } => self.load_screen(opener, |repo| {
                MergeDialog::load(repo, target, other_attempts)
            }),
            Route::NewBranch {
                name,
                suggested_base,
            } => {
                let repository = &self.state.repositories[&opener.repo_id];
                repository.check_open()?;
                let Some(row_list) = repository.state.row_list() else {
                    bail!("the branches are not listed yet");
                };
                self.open_screen(
                    opener,
                    NewBranchDialog::new(row_list, &name, suggested_base),
                )
            }
        }
    }

    fn open_screen(
        &mut self,
        opener: &ScreenAddress<Infallible>,
        screen: impl Screen,
    ) -> Result<()> {
        self.push_screen(<dyn OpenScreen>::wrap(screen, opener.repo_id.clone()))
    }

    /// Runs `load` in a job for which keys wait, and opens the screen that it returns unless
    /// `opener` has been closed by then.
    fn load_screen<S: Screen>(
        &mut self,
        opener: &ScreenAddress<Infallible>,
        load: impl FnOnce(&RepoContext) -> Result<S> + Send + 'static,
    ) -> Result<()> {
        self.state.repositories[&opener.repo_id].check_open()?;
        ScreenContext::new(&self.state, opener).spawn_blocking_read(|job| {
            let screen = <dyn OpenScreen>::wrap(load(&job.repo)?, job.repo_id());
            let opener_id = job.screen_id();
            job.send_event(Event::ScreenLoaded { opener_id, screen });
            Ok(())
        });
        Ok(())
    }

    /// Puts `screen` on top of the stack and lets it initialize itself.
    pub fn push_screen(&mut self, screen: Box<dyn OpenScreen>) -> Result<()> {
        self.screens.push(screen);
        let origin = self.get_top_address();
        let effect = self.screens.top().on_open(&self.state)?;
        self.apply_effect(&origin, effect)
    }

    /// Closes all screens and waits for the operations that are in progress.
    pub fn shut_down(&mut self) {
        // Dropping a dialog or a request fails the operation that is waiting for it.
        self.screens.close_all();
        self.requests.clear();
        self.state.jobs.finish_operations();
    }
}

/// Returns `error` with the TUI's hint for it as a second line, as the registry displays it.
pub fn attach_hint(error: anyhow::Error) -> anyhow::Error {
    anyhow!(format_error_with_hint(&error))
}

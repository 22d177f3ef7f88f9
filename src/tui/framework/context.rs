//! What a screen can read and start while one of its methods runs.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use anyhow::Result;

use super::jobs::Envelope;
use super::messages::Message;
use super::{
    AppState, Effect, Event, EventSender, Job, JobKind, RepoId, RepoScope, Repository, ScreenId,
};
use crate::agents::AgentCatalog;
use crate::commands::{Severity, StatusSink};
use crate::config::KeymapValidator;
use crate::context::RepoContext;
use crate::operations::repositories::{forget_repository, open_known_repository};
use crate::process::{CancellationToken, spawn_worker};
use crate::sessions::Session;
use crate::status::{RepoState, SharedUpdate};
use crate::tui::channel_ui::ChannelUi;
use crate::tui::route::{Prompt, Reply, Route};

/// The destination of messages of type `M`: one open screen, which handles them in one repository.
pub struct ScreenAddress<M> {
    pub screen_id: ScreenId,
    pub repo_id: RepoId,
    mailbox: Sender<(RepoId, Envelope<M>)>,
}

impl<M> ScreenAddress<M> {
    pub(super) fn new(
        screen_id: ScreenId,
        repo_id: RepoId,
        mailbox: Sender<(RepoId, Envelope<M>)>,
    ) -> Self {
        Self {
            screen_id,
            repo_id,
            mailbox,
        }
    }

    pub(super) fn deliver(&self, envelope: Envelope<M>, events: &EventSender) {
        if self.mailbox.send((self.repo_id.clone(), envelope)).is_ok() {
            events.send(Event::ScreenMessage(self.screen_id));
        }
    }
}

impl ScreenAddress<Infallible> {
    /// Returns an address for jobs that request effects for a screen but send it no message.
    pub fn without_mailbox(screen_id: ScreenId, repo_id: RepoId) -> Self {
        let (mailbox, _) = channel();
        Self::new(screen_id, repo_id, mailbox)
    }
}

impl<M> Clone for ScreenAddress<M> {
    fn clone(&self) -> Self {
        Self::new(self.screen_id, self.repo_id.clone(), self.mailbox.clone())
    }
}

/// The application as seen by a screen whose message type is `M`.
pub struct ScreenContext<'a, M> {
    pub(super) state: &'a AppState,
    pub(super) address: ScreenAddress<M>,
}

impl<'a, M: Send + 'static> ScreenContext<'a, M> {
    /// Creates the context of the screen at `address`.
    pub fn new(state: &'a AppState, address: &ScreenAddress<M>) -> Self {
        let address = address.clone();
        Self { state, address }
    }

    /// Returns a context whose jobs run in the repository `repo_id` and report to this screen.
    pub fn for_repository(&self, repo_id: &RepoId) -> Self {
        let mut context = Self::new(self.state, &self.address);
        context.address.repo_id = repo_id.clone();
        context
    }

    /// Returns the id of the context's repository.
    pub fn repo_id(&self) -> &RepoId {
        &self.address.repo_id
    }

    /// Returns which repositories the dashboard shows.
    pub fn get_scope(&self) -> RepoScope {
        self.state.scope
    }

    /// Returns the repositories of the scope: the current one, then the others by name.
    pub fn list_shown_repositories(&self) -> Vec<(&'a RepoId, &'a Repository)> {
        let state = self.state;
        let repo_ids = state.get_shown_repo_ids().iter();
        repo_ids.map(|id| (id, &state.repositories[id])).collect()
    }

    /// Returns the sessions of all repositories, whatever the scope, oldest first.
    pub fn list_all_sessions(&self) -> &'a [Session] {
        self.state.sessions.sessions()
    }

    /// Stops showing a repository until gwt is used in it again. None of its files is changed.
    pub fn forget_repository(&self, repo_id: &RepoId) {
        let context = self.for_repository(repo_id);
        let name = context.repository().name.clone();
        if self.state.is_current(repo_id) {
            let text = format!("gwt was started in {name}, so it cannot be forgotten");
            return self.show_message(Severity::Warning, &text);
        }
        context.spawn_operation_without_refresh(move |job, _| {
            forget_repository(&job.repo.paths.user_dir, &job.repo.repo.common_dir)?;
            job.send_event(Event::Shared(SharedUpdate::KnownRepositoriesChanged));
            let text = format!("Forgot {name}; running gwt in it lists it again");
            job.show_message(Severity::Info, &text);
            Ok(())
        });
    }

    /// Returns the context's repository, with its name and any problem.
    pub fn repository(&self) -> &'a Repository {
        &self.state.repositories[&self.address.repo_id]
    }

    /// Returns the screen's repository.
    pub fn repo(&self) -> &'a RepoContext {
        &self.repository().context
    }

    /// Returns the rows, statuses and sessions of the screen's repository.
    pub fn repo_state(&self) -> &'a RepoState {
        &self.repository().state
    }

    /// Returns the agents as they were last loaded.
    pub fn catalog(&self) -> &'a AgentCatalog {
        &self.repository().catalog
    }

    /// Returns the function that builds the validator for config.json.
    pub fn get_validator_builder(&self) -> fn() -> KeymapValidator {
        self.state.build_keymap_validator
    }

    /// Returns the name of a key that runs the command, for use in a message.
    pub fn format_key(&self, command_id: &str) -> String {
        self.state.keymap.format_key(command_id)
    }

    /// Shows `text` in the status line and adds it to the log.
    pub fn show_message(&self, severity: Severity, text: &str) {
        self.state
            .messages
            .show_and_log(Message::new(severity, text));
    }

    /// Shows `text` in the status line without logging it.
    pub fn show_status(&self, text: &str) {
        self.state.messages.show(Severity::Info, text);
    }

    /// Empties the status line.
    pub fn clear_status(&self) {
        self.state.messages.clear_status();
    }

    /// Publishes a newly loaded catalog, from which the per-agent commands are registered.
    pub fn set_catalog(&self, catalog: Arc<AgentCatalog>) {
        let repo_id = self.address.repo_id.clone();
        self.state
            .jobs
            .events()
            .send(Event::CatalogLoaded { repo_id, catalog });
    }

    /// Recomputes the state of the shown repositories. Input does not wait for the result.
    pub fn request_refresh(&self) {
        self.state.jobs.events().send(Event::ScopeRefreshRequested);
    }

    /// Returns a reply that converts a dialog's answer with `to_message` and sends the result,
    /// if there is one, to this screen.
    pub fn create_reply<T>(
        &self,
        to_message: impl FnOnce(T) -> Option<M> + Send + 'static,
    ) -> Reply<T> {
        let address = self.address.clone();
        let events = self.state.jobs.events().clone();
        Reply::new(move |answer| {
            if let Some(message) = to_message(answer) {
                address.deliver(Envelope::new(message), &events);
            }
        })
    }

    /// Returns the effect that shows `prompt`. If the user confirms, the screen receives `message`.
    pub fn confirm(&self, prompt: Prompt, message: M) -> Effect {
        let reply = self.create_reply(|is_confirmed: bool| is_confirmed.then_some(message));
        Effect::Open(Route::Confirm { prompt, reply })
    }

    /// Creates a job in the context's repository, which the caller must spawn or run.
    pub fn create_job(&self, kind: JobKind, token: CancellationToken) -> Job<M> {
        // Each job reads the configuration files again, so that edits outside gwt take effect.
        let repo = self.repo().with_reloaded_config();
        self.state
            .jobs
            .create_job(kind, token, self.address.clone(), repo)
    }

    /// Starts a quick read-only job whose result decides what the next key means.
    ///
    /// Keys that are typed ahead wait for the job.
    pub fn spawn_blocking_read(
        &self,
        work: impl FnOnce(&mut Job<M>) -> Result<()> + Send + 'static,
    ) {
        let is_open = self.repository().is_open;
        self.create_job(JobKind::BlockingRead, CancellationToken::default())
            .spawn(move |job| {
                ensure_opened(&mut job.repo, is_open);
                work(job)
            });
    }

    /// Starts an operation that may change the repository, which is listed again afterwards.
    ///
    /// The operation has its own cancellation token and a freshly loaded configuration. It
    /// continues if the screen closes. Keys wait for it, unless it shows a dialog.
    pub fn spawn_operation(
        &self,
        work: impl FnOnce(&mut Job<M>, &ChannelUi) -> Result<()> + Send + 'static,
    ) {
        self.spawn_with_ui(JobKind::RepoOperation, work);
    }

    /// Like [`Self::spawn_operation`], for an operation that changes no branch, worktree or
    /// session.
    pub fn spawn_operation_without_refresh(
        &self,
        work: impl FnOnce(&mut Job<M>, &ChannelUi) -> Result<()> + Send + 'static,
    ) {
        self.spawn_with_ui(JobKind::Operation, work);
    }

    fn spawn_with_ui(
        &self,
        kind: JobKind,
        work: impl FnOnce(&mut Job<M>, &ChannelUi) -> Result<()> + Send + 'static,
    ) {
        let mut job = self.create_job(kind, CancellationToken::default());
        let is_open = self.repository().is_open;
        spawn_worker(move || {
            ensure_opened(&mut job.repo, is_open);
            let ui = ChannelUi::new(job.handle().clone());
            job.run(|job| work(job, &ui).map_err(|error| ui.attach_output(error)));
            ui.hide_progress();
            // The job ends before the terminal is released, so that the first frame after a
            // suspension already shows the job's results.
            drop(job);
            drop(ui);
        });
    }
}

/// Opens the repository of `context` unless it `is_open`, so that a key that precedes its first
/// listing uses its local configuration. A job in a missing repository still runs, such as one
/// that stops a session.
fn ensure_opened(context: &mut RepoContext, is_open: bool) {
    if !is_open && let Ok(opened_context) = open_known_repository(&context.repo.common_dir) {
        *context = opened_context;
    }
}

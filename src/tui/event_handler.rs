//! Applies the events that jobs and monitors send to the UI thread.

use std::time::Duration;

use anyhow::Result;

use super::app::{App, LoopRequest};
use super::framework::{
    Effect, Event, JobKind, LoadedConfig, Message, RepoEvent, RepoId, ScreenAddress, ScreenId,
};
use super::route::Route;
use crate::commands::{Severity, StatusSink};
use crate::config::Diagnostic;

impl App {
    /// Handles the next pending event. Returns false if there was none.
    pub fn handle_next_event(&mut self) -> bool {
        let Some(event) = self.state.jobs.take_event() else {
            return false;
        };
        self.run_guarded("job", |app| app.handle_event(event));
        self.screens.close_finished();
        true
    }

    /// Opens a progress dialog for an operation that has blocked input for `timeout`.
    ///
    /// The dialog takes the keys, which could otherwise start the operation a second time.
    pub fn show_slow_operation(&mut self, timeout: Duration) {
        let Some(job) = self.state.jobs.find_slow_operation(timeout) else {
            return;
        };
        job.unblock_input();
        if let Some(handle) = job.start_progress("Working…") {
            self.run_guarded("job", |app| app.open_route(Route::Progress(handle)));
        }
    }

    fn handle_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::ScreenMessage(screen_id) => {
                if let Some(screen) = self.screens.find(screen_id)
                    && let Some((repo_id, effect)) = screen.receive_message(&self.state)?
                {
                    self.apply_screen_effect(screen_id, repo_id, effect)?;
                }
            }
            Event::Effect {
                screen_id,
                repo_id,
                effect,
            } => self.apply_screen_effect(screen_id, repo_id, effect)?,
            Event::OpenDialog { job, route } => {
                job.unblock_input();
                job.set_waiting_for_user(!matches!(route, Route::Progress(_)));
                let root = self.get_root_address(&job.repo_id);
                self.open_route_for(&root, route)?;
            }
            Event::ScreenLoaded { opener_id, screen } => {
                if self.screens.find(opener_id).is_some() {
                    self.push_screen(screen)?;
                }
            }
            Event::Status { repo_id, update } => self.apply_status_update(&repo_id, update)?,
            Event::Monitor { repo_id, report } => self.apply_monitor_report(&repo_id, report)?,
            Event::Shared(update) => self.apply_shared_update(update)?,
            Event::RepositoryListLoaded(list) => self.apply_repository_list(list)?,
            Event::RepositoryOpened {
                repo_id,
                context,
                config,
            } => self.apply_opened_repository(&repo_id, context, &config),
            Event::RepositoryListed {
                repo_id,
                stamp,
                row_list,
            } => self.apply_listing(&repo_id, stamp, row_list)?,
            Event::Repo { repo_id, event } => self.broadcast_repo_event(&repo_id, event)?,
            Event::RefreshRequested(repo_id) => self.request_refresh(&repo_id),
            Event::ScopeRefreshRequested => self.refresh_shown_repositories(),
            Event::ConfigLoaded { repo_id, config } => self.apply_config(&repo_id, &config),
            Event::StaleConfigLoaded { repo_id, config } => self.store_config(&repo_id, &config),
            Event::CatalogLoaded { repo_id, catalog } => {
                if let Some(repository) = self.state.repositories.get_mut(&repo_id) {
                    repository.catalog = catalog;
                }
                self.invalidate_commands(&repo_id);
            }
            Event::ShowMessage(message) => self.state.messages.show_and_log(message),
            Event::LogMessage(message) => self.state.messages.add_to_log(message),
            Event::AppendToMessage { id, suffix } => self.state.messages.append(id, &suffix),
            Event::Redraw => {}
            Event::QuitConfirmed => self.requests.push_back(LoopRequest::Quit),
            Event::Suspend(request) => self.requests.push_back(LoopRequest::Suspend(request)),
            Event::Failed(error) => return Err(error),
            Event::JobFinished(job) => {
                job.finish_progress();
                self.load_queue.remove_job(&job);
                if job.kind == JobKind::RepoOperation
                    && let Some(repository) = self.state.repositories.get_mut(&job.repo_id)
                {
                    repository.needs_refresh = true;
                }
            }
        }
        Ok(())
    }

    /// Applies `effect` in the repository `repo_id`, unless its screen has been closed.
    fn apply_screen_effect(
        &mut self,
        screen_id: ScreenId,
        repo_id: RepoId,
        effect: Effect,
    ) -> Result<()> {
        if self.screens.find(screen_id).is_none() {
            return Ok(());
        }
        self.apply_effect(&ScreenAddress::without_mailbox(screen_id, repo_id), effect)
    }

    /// Passes `event` to the dashboard and to the other screens of the repository `repo_id`.
    pub fn broadcast_repo_event(&mut self, repo_id: &RepoId, event: RepoEvent) -> Result<()> {
        for screen_id in self.screens.list_ids(repo_id) {
            if let Some(screen) = self.screens.find(screen_id) {
                let effect = screen.on_repo_event(repo_id, event, &self.state)?;
                self.apply_screen_effect(screen_id, repo_id.clone(), effect)?;
            }
        }
        Ok(())
    }

    /// Tells the dashboard of a change that belongs to none of the repositories that it shows.
    pub fn notify_root_of_rows(&mut self) -> Result<()> {
        let root = self.screens.root();
        let (screen_id, repo_id) = (root.id(), root.get_repo_id());
        let effect = root.on_repo_event(&repo_id, RepoEvent::RowsChanged, &self.state)?;
        self.apply_screen_effect(screen_id, repo_id, effect)
    }

    /// Makes the next [`App::update_commands`] use the new configuration of `repo_id`.
    pub fn invalidate_commands(&mut self, repo_id: &RepoId) {
        self.commands_repo_id.take_if(|id| id == repo_id);
    }

    /// Registers the keys, user commands and per-agent commands of the top screen's repository.
    ///
    /// This precedes every key, command and frame, so that none applies in another repository.
    pub fn update_commands(&mut self) {
        let repo_id = self.screens.top().get_repo_id();
        if self.commands_repo_id.as_ref() == Some(&repo_id) {
            return;
        }
        let Some(repository) = self.state.repositories.get_mut(&repo_id) else {
            return;
        };
        self.state.keymap = self
            .commands
            .replace_commands(&repository.catalog, &repository.settings);
        self.commands_repo_id = Some(repo_id);
        if std::mem::take(&mut repository.has_pending_trust_notice) {
            let notice = self.format_trust_notice();
            self.state.messages.show(Severity::Warning, &notice);
        }
    }

    fn format_trust_notice(&self) -> String {
        let key = self.state.keymap.format_key("trust.review");
        format!("This repository has keys or commands to approve: {key}")
    }

    fn store_config(&mut self, repo_id: &RepoId, config: &LoadedConfig) {
        if let Some(repository) = self.state.repositories.get_mut(repo_id) {
            repository.set_config(config);
        }
        self.invalidate_commands(repo_id);
    }

    /// Stores `config`, and shows its problems.
    fn apply_config(&mut self, repo_id: &RepoId, config: &LoadedConfig) {
        self.store_config(repo_id, config);
        self.invalidate_other_configs(repo_id);
        self.update_commands();
        if config.has_unapproved_entries {
            self.show_warning(&self.format_trust_notice());
        }

        let mut diagnostics: Vec<&Diagnostic> = config.catalog.diagnostics.iter().collect();
        diagnostics.extend(&config.settings.diagnostics);
        if let Some(most_severe) = diagnostics
            .iter()
            .min_by_key(|diagnostic| diagnostic.severity)
        {
            let mut text = most_severe.format_summary();
            if diagnostics.len() > 1 {
                text += &format!(", and {} more", diagnostics.len() - 1);
            }
            let key = self.state.keymap.format_key("config.problems");
            self.show_warning(&format!("{text}; see {key}"));
        }
    }

    /// Shows `text` in the status line and adds it to the log.
    pub fn show_warning(&self, text: &str) {
        self.state
            .messages
            .show_and_log(Message::new(Severity::Warning, text));
    }
}

//! Gives a monitor to each repository that is on the screen, and applies what the monitors report.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use crate::commands::Severity;
use crate::context::RepoContext;
use crate::error::format_error;
use crate::operations::repositories::{KnownRepository, format_name, get_records_directory};
use crate::sessions::Session;
use crate::status::{
    Focus, Monitor, MonitorReport, RowId, SessionSnapshot, SharedMonitor, SharedUpdate,
    StatusUpdate, WatchList, WatchedRepository,
};
use crate::tui::app::{App, LoopRequest};
use crate::tui::framework::{
    Event, EventSender, Message, RepoEvent, RepoId, RepoScope, Repository,
};

/// Starts the monitor of the sessions and runs of all repositories.
pub fn start_shared_monitor(context: &RepoContext, events: EventSender) -> SharedMonitor {
    SharedMonitor::start(context.sessions(), move |update| {
        events.send(Event::Shared(update));
    })
}

/// Passes `focus` to the monitor of `repository`, which is started once there are rows.
fn follow_repository(
    repo_id: &RepoId,
    repository: &mut Repository,
    focus: Focus,
    events: &EventSender,
) {
    if let Some(monitor) = &mut repository.monitor {
        monitor.set_focus(focus);
    } else if let Some(row_list) = repository.state.row_list() {
        let (repo_id, events) = (repo_id.clone(), events.clone());
        let context = repository.context.clone();
        let monitor = Monitor::start(context, row_list.clone(), focus, move |report| {
            let repo_id = repo_id.clone();
            events.send(Event::Monitor { repo_id, report });
        });
        repository.monitor = Some(monitor);
    }
}

fn describe_for_watching(repository: &Repository) -> Option<WatchedRepository> {
    let rows = repository.state.rows().iter();
    let runs = rows.filter_map(|row| row.run.as_ref());
    Some(WatchedRepository {
        common_dir: repository.context.repo.common_dir.clone(),
        stamp: repository.stamp.clone()?,
        is_monitored: repository.monitor.is_some(),
        run_store: repository.context.runs(),
        active_runs: runs.filter(|run| run.state.is_active()).cloned().collect(),
    })
}

impl App {
    /// Monitors the repositories that were visible in the last frame, and starts queued listings.
    pub fn update_monitors(&mut self) {
        let focus = self.screens.root().get_focus().unwrap_or_default();
        let visible_ids: HashSet<&RowId> = focus.visible.iter().collect();
        let selected_repo_id = self.screens.root().get_repo_id();
        let top_repo_id = self.screens.top().get_repo_id();
        let shown_ids = self.state.get_shown_repo_ids().to_vec();

        for (repo_id, repository) in &mut self.state.repositories {
            let mut rows = repository.state.rows().iter();
            let is_needed = self.state.current_repo_id.as_ref() == Some(repo_id)
                || [&selected_repo_id, &top_repo_id].contains(&repo_id)
                || (shown_ids.contains(repo_id) && rows.any(|row| visible_ids.contains(&row.id)));
            if !is_needed {
                repository.monitor = None;
                continue;
            }
            let mut focus = focus.clone();
            focus.selected.take_if(|_| *repo_id != selected_repo_id);
            follow_repository(repo_id, repository, focus, self.state.jobs.events());
        }

        let repositories = shown_ids.iter().map(|id| &self.state.repositories[id]);
        let user_dir = &self.state.repositories[&top_repo_id].context.paths.user_dir;
        let shows_all = self.state.scope == RepoScope::All;
        self.shared_monitor.set_watch_list(WatchList {
            repositories: repositories.filter_map(describe_for_watching).collect(),
            records_directory: shows_all.then(|| get_records_directory(user_dir)),
        });
        self.start_queued_loads();
    }

    /// Returns the monitors of single repositories.
    pub fn list_monitors(&self) -> impl Iterator<Item = &Monitor> {
        let repositories = self.state.repositories.values();
        repositories.filter_map(|repository| repository.monitor.as_ref())
    }

    /// Pauses the monitors while another program has the terminal.
    pub fn pause_monitors(&self) {
        self.shared_monitor.pause();
        self.list_monitors().for_each(Monitor::pause);
    }

    /// Resumes the monitors after [`App::pause_monitors`]. Keys wait only for the rows of the top
    /// screen's repository.
    pub fn resume_monitors(&mut self) {
        self.state.sessions.invalidate_before(Instant::now());
        self.shared_monitor.resume();
        let top_repo_id = self.screens.top().get_repo_id();
        for (repo_id, repository) in &mut self.state.repositories {
            if *repo_id == top_repo_id {
                repository.needs_refresh = true;
            } else if let Some(monitor) = &repository.monitor {
                monitor.refresh();
            }
        }
    }

    /// Applies what the monitor of `repo_id` has reported, unless that monitor has been stopped.
    pub fn apply_monitor_report(&mut self, repo_id: &RepoId, report: MonitorReport) -> Result<()> {
        let repository = &self.state.repositories[repo_id];
        if repository.monitor.is_none() {
            return Ok(());
        }
        match report {
            MonitorReport::Update(update) => return self.apply_status_update(repo_id, update),
            // The next listing tells a transient failure from a problem.
            MonitorReport::ListingFailed => self.load_queue.push(repo_id),
            MonitorReport::Failed(error) if self.screens.top().get_repo_id() == *repo_id => {
                return Err(error);
            }
            MonitorReport::Failed(error) => {
                let text = format!("{}: {}", repository.name, format_error(&error));
                let message = Message::new(Severity::Warning, &text);
                self.state.messages.add_to_log(message);
            }
        }
        Ok(())
    }

    /// Applies an update of the sessions, or of what the shared monitor polls.
    pub fn apply_shared_update(&mut self, update: SharedUpdate) -> Result<()> {
        match update {
            SharedUpdate::Sessions(snapshot) => self.apply_sessions(snapshot)?,
            SharedUpdate::Runs { common_dir, runs } => {
                self.apply_status_update(&RepoId(common_dir), StatusUpdate::Runs(runs))?;
            }
            SharedUpdate::RepositoryChanged { common_dir, stamp } => {
                let repo_id = RepoId(common_dir);
                if let Some(repository) = self.state.repositories.get_mut(&repo_id) {
                    repository.stamp = Some(stamp);
                    self.load_queue.push(&repo_id);
                }
            }
            SharedUpdate::KnownRepositoriesChanged => self.load_queue.invalidate_list(),
        }
        Ok(())
    }

    /// Applies `update` to the state of a repository, and tells the screens.
    pub fn apply_status_update(&mut self, repo_id: &RepoId, update: StatusUpdate) -> Result<()> {
        let Some(repository) = self.state.repositories.get_mut(repo_id) else {
            return Ok(());
        };
        let change = repository.state.apply(update);
        if change.needs_row_reload {
            self.reload_rows(repo_id);
        }
        if change.has_changed_rows {
            self.broadcast_repo_event(repo_id, RepoEvent::RowsChanged)?;
        }
        if change.has_changed_statuses {
            self.broadcast_repo_event(repo_id, RepoEvent::StatusesChanged)?;
        }
        Ok(())
    }

    fn reload_rows(&mut self, repo_id: &RepoId) {
        match &self.state.repositories[repo_id].monitor {
            Some(monitor) => monitor.reload_rows(),
            None => self.load_queue.push(repo_id),
        }
    }

    fn apply_sessions(&mut self, snapshot: SessionSnapshot) -> Result<()> {
        let Some(waiting_sessions) = self.state.sessions.apply(snapshot) else {
            return Ok(());
        };
        for session in &waiting_sessions {
            self.notify_waiting(session);
        }
        let changed_ids = self.distribute_sessions();
        for repo_id in &changed_ids {
            self.broadcast_repo_event(repo_id, RepoEvent::RowsChanged)?;
        }
        if changed_ids.is_empty() {
            self.notify_root_of_rows()?;
        }
        Ok(())
    }

    /// Gives each repository its sessions, and returns those for which they have changed.
    pub(super) fn distribute_sessions(&mut self) -> Vec<RepoId> {
        let mut changes = Vec::new();
        for (repo_id, repository) in &mut self.state.repositories {
            let sessions = self.state.sessions.list_by_repository(&repo_id.0);
            let change = repository.state.apply(StatusUpdate::Sessions(sessions));
            if change.has_changed_rows {
                changes.push((repo_id.clone(), change.needs_row_reload));
            }
        }
        for (repo_id, needs_row_reload) in &changes {
            if *needs_row_reload {
                self.reload_rows(repo_id);
            }
        }
        changes.into_iter().map(|(repo_id, _)| repo_id).collect()
    }

    fn notify_waiting(&mut self, session: &Session) {
        let mut text = format!("{} is waiting", session.format_label());
        if !self.state.is_current(&RepoId(session.repository.clone())) {
            text += &format!(" in {}", self.format_repository_name(&session.repository));
        }
        let key = self.state.keymap.format_key("agent.next");
        self.show_warning(&format!("{text}; {key} selects it"));
        self.requests.push_back(LoopRequest::Notify(text));
    }

    fn format_repository_name(&self, common_dir: &Path) -> String {
        match self.state.repositories.get(&RepoId(common_dir.to_owned())) {
            Some(repository) => repository.name.clone(),
            None => format_name(
                &KnownRepository::from_common_dir(common_dir).main_directory,
                1,
            ),
        }
    }
}

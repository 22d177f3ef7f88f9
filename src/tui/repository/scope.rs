//! Adds and removes repositories, and schedules their listings.
//!
//! Keys wait only for the first listing of the current repository, and for the one that follows an
//! operation. All other listings go through a queue.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::loading::{
    RepositoryList, load_in_background, reload_sessions, reload_state, spawn_initial_load,
};
use crate::context::RepoContext;
use crate::git::{RefPrefetch, Repo};
use crate::process::{CancellationToken, lower_priority};
use crate::status::{RepoStamp, RowList, StatusUpdate};
use crate::text::redact;
use crate::tui::actions::user_config::load_config;
use crate::tui::app::App;
use crate::tui::command_table::build_keymap_validator;
use crate::tui::framework::{
    Event, Job, JobKind, JobState, LoadedConfig, RepoEvent, RepoId, RepoScope, Repository,
    ScreenContext,
};

const MAX_CONCURRENT_LOADS: usize = 3;

/// Where gwt was started.
pub enum StartLocation {
    Repository(RepoContext, RefPrefetch),
    /// Outside any repository. `first_context` is that of an entry of `list`.
    Outside {
        first_context: RepoContext,
        list: RepositoryList,
    },
}

impl StartLocation {
    /// Finds the repository that contains `directory`, or else the known repositories.
    pub fn find(directory: &Path) -> Result<Self> {
        let prefetch = RefPrefetch::start(directory);
        if let Some(repo) = Repo::discover_optional(directory)? {
            return Ok(Self::Repository(RepoContext::from_repo(repo)?, prefetch));
        }
        if let Ok(list) = RepositoryList::load(build_keymap_validator())
            && let Some((context, _)) = list.entries.first()
        {
            let first_context = context.clone();
            return Ok(Self::Outside {
                first_context,
                list,
            });
        }
        // This fails with the same error as any other command.
        Ok(Self::Repository(RepoContext::open(directory)?, prefetch))
    }

    /// Returns the repository of the dashboard while no row is selected.
    pub fn get_default_context(&self) -> &RepoContext {
        match self {
            Self::Repository(context, _) => context,
            Self::Outside { first_context, .. } => first_context,
        }
    }
}

/// The listings for which keys do not wait.
#[derive(Default)]
pub struct LoadQueue {
    pending_ids: VecDeque<RepoId>,
    running_jobs: Vec<Arc<JobState>>,
    /// Whether the list of repositories must be read again.
    is_list_stale: bool,
}

impl LoadQueue {
    /// Schedules a listing of `repo_id`, unless one is waiting to start.
    pub(super) fn push(&mut self, repo_id: &RepoId) {
        if !self.pending_ids.contains(repo_id) {
            self.pending_ids.push_back(repo_id.clone());
        }
    }

    /// Schedules reading the list of repositories.
    pub(super) fn invalidate_list(&mut self) {
        self.is_list_stale = true;
    }

    /// Frees the slot of `finished_job`, if it has one.
    pub fn remove_job(&mut self, finished_job: &Arc<JobState>) {
        self.running_jobs
            .retain(|job| !Arc::ptr_eq(job, finished_job));
    }

    /// Removes the first repository that is not being listed, if a slot is free.
    fn take_next(&mut self) -> Option<RepoId> {
        if self.running_jobs.len() >= MAX_CONCURRENT_LOADS {
            return None;
        }
        let is_running =
            |repo_id: &RepoId| self.running_jobs.iter().any(|job| job.repo_id == *repo_id);
        let index = self.pending_ids.iter().position(|id| !is_running(id))?;
        self.pending_ids.remove(index)
    }
}

impl App {
    /// Adds the repositories of `location`, and starts loading the first frame.
    pub fn start_loading(&mut self, location: StartLocation) {
        let repo_id = RepoId(location.get_default_context().repo.common_dir.clone());
        match location {
            StartLocation::Repository(context, prefetch) => {
                let directory = context.repo.main_directory().to_owned();
                let mut repository = Repository::new(context, directory);
                repository.is_open = true;
                self.state.repositories.insert(repo_id.clone(), repository);
                self.state.listed_repo_ids = vec![repo_id.clone()];
                let address = self.get_root_address(&repo_id);
                self.state.current_repo_id = Some(repo_id);
                self.load_queue.invalidate_list();
                spawn_initial_load(&ScreenContext::new(&self.state, &address), prefetch);
            }
            StartLocation::Outside { list, .. } => {
                self.state.scope = RepoScope::All;
                self.is_started_outside = true;
                self.run_guarded("job", |app| app.apply_repository_list(list));
                self.create_root_job(&repo_id, JobKind::BlockingRead)
                    .spawn(reload_sessions);
            }
        }
    }

    /// Changes which repositories are shown. If gwt was started outside a repository, that of the
    /// selected row is the current one for as long as it is shown alone.
    pub fn set_scope(&mut self, scope: RepoScope) -> Result<()> {
        if self.is_started_outside {
            let selected_id = self.screens.root().get_repo_id();
            if scope == RepoScope::Current {
                self.state.repositories[&selected_id].check_open()?;
            }
            self.state.current_repo_id = (scope == RepoScope::Current).then_some(selected_id);
        }
        if scope != self.state.scope {
            self.state.scope = scope;
            self.queue_other_repositories();
            if scope == RepoScope::All {
                // The dashboard may be about to select a session of another repository.
                self.spawn_list_load(JobKind::BlockingRead);
            }
        }
        self.notify_root_of_rows()
    }

    fn spawn_list_load(&mut self, kind: JobKind) {
        self.load_queue.is_list_stale = false;
        let build_validator = self.state.build_keymap_validator;
        let repo_id = self.screens.root().get_repo_id();
        self.create_root_job(&repo_id, kind).spawn(move |job| {
            let list = RepositoryList::load(build_validator())?;
            job.send_event(Event::RepositoryListLoaded(list));
            Ok(())
        });
    }

    fn queue_other_repositories(&mut self) {
        for repo_id in self.state.get_shown_repo_ids() {
            if !self.state.is_current(repo_id) {
                self.load_queue.push(repo_id);
            }
        }
    }

    /// Shows the repositories of `list`, and schedules the listing of those that are new.
    pub fn apply_repository_list(&mut self, list: RepositoryList) -> Result<()> {
        let mut repo_ids = Vec::new();
        let mut new_ids = Vec::new();
        for (context, directory) in list.entries {
            let repo_id = RepoId(context.repo.common_dir.clone());
            let entry = self.state.repositories.entry(repo_id.clone());
            let repository = entry.or_insert_with(|| Repository::new(context, directory));
            if !repository.is_open {
                repository.set_config(&list.global_config);
            }
            if !self.state.listed_repo_ids.contains(&repo_id) {
                new_ids.push(repo_id.clone());
            }
            repo_ids.push(repo_id);
        }
        for repo_id in self.state.listed_repo_ids.clone() {
            if !repo_ids.contains(&repo_id) {
                self.close_repository(&repo_id);
            }
        }
        self.state.set_listed_repositories(repo_ids);
        self.distribute_sessions();

        // Repositories with agents are the ones that the user is waiting to see.
        for has_sessions in [true, false] {
            for repo_id in self.state.get_shown_repo_ids() {
                let sessions = self.state.repositories[repo_id].state.sessions();
                if new_ids.contains(repo_id) && sessions.is_empty() != has_sessions {
                    self.load_queue.push(repo_id);
                }
            }
        }
        self.commands_repo_id = None;
        self.notify_root_of_rows()
    }

    /// Discards the rows of a repository. Unless it is the current one, it must be opened again.
    fn close_repository(&mut self, repo_id: &RepoId) {
        let is_current = self.state.is_current(repo_id);
        if let Some(repository) = self.state.repositories.get_mut(repo_id)
            && (!is_current || repository.problem.is_some())
        {
            repository.is_open = is_current;
            repository.monitor = None;
            repository.state.apply(StatusUpdate::ClearRows);
        }
    }

    /// Stores the context and configuration of a repository that a job has opened.
    pub fn apply_opened_repository(
        &mut self,
        repo_id: &RepoId,
        context: RepoContext,
        config: &LoadedConfig,
    ) {
        let Some(repository) = self.state.repositories.get_mut(repo_id) else {
            return;
        };
        let has_new_directory = repository.directory != context.repo.main_directory();
        repository.directory = context.repo.main_directory().to_owned();
        repository.context = context;
        repository.is_open = true;
        repository.set_config(config);
        repository.has_pending_trust_notice = config.has_unapproved_entries;
        self.invalidate_commands(repo_id);
        if has_new_directory {
            let repo_ids = self.state.listed_repo_ids.clone();
            self.state.set_listed_repositories(repo_ids);
        }
    }

    /// Stores the rows of a repository, or the problem that prevents listing them.
    pub fn apply_listing(
        &mut self,
        repo_id: &RepoId,
        stamp: RepoStamp,
        row_list: Result<RowList>,
    ) -> Result<()> {
        let Some(repository) = self.state.repositories.get_mut(repo_id) else {
            return Ok(());
        };
        repository.stamp = Some(stamp);
        let error = match row_list {
            Ok(row_list) => {
                repository.problem = None;
                return self.apply_status_update(repo_id, StatusUpdate::Rows(row_list));
            }
            Err(error) => error,
        };

        let description = redact(&format!("{error:#}")).into_owned();
        repository.problem = description.lines().next().map(String::from);
        self.close_repository(repo_id);
        self.broadcast_repo_event(repo_id, RepoEvent::RowsChanged)?;
        // With no other repository on the screen, the whole error and its hint are worth showing.
        if self.state.scope == RepoScope::Current && self.state.is_current(repo_id) {
            return Err(error);
        }
        Ok(())
    }

    /// Recomputes the state of a repository. Keys wait only if it is open and has no rows yet.
    pub fn request_refresh(&mut self, repo_id: &RepoId) {
        let Some(repository) = self.state.repositories.get_mut(repo_id) else {
            return;
        };
        match &repository.monitor {
            Some(monitor) => monitor.refresh(),
            None if repository.is_open && repository.state.row_list().is_none() => {
                repository.needs_refresh = true;
            }
            None => self.load_queue.push(repo_id),
        }
    }

    /// Recomputes the state of all shown repositories, and reads their list again.
    pub fn refresh_shown_repositories(&mut self) {
        self.load_queue.invalidate_list();
        for repo_id in self.state.get_shown_repo_ids().to_vec() {
            self.request_refresh(&repo_id);
        }
    }

    /// Lists the rows of the repositories that an operation may have changed.
    ///
    /// Keys wait for the rows, so that none acts on a removed row or misses a new one.
    pub fn start_pending_refreshes(&mut self) {
        let mut repo_ids = Vec::new();
        for (repo_id, repository) in &mut self.state.repositories {
            if std::mem::take(&mut repository.needs_refresh) {
                repository
                    .monitor
                    .iter()
                    .for_each(|monitor| monitor.refresh());
                repo_ids.push(repo_id.clone());
            }
        }
        for repo_id in repo_ids {
            let job = self.create_root_job(&repo_id, JobKind::BlockingRead);
            if self.state.repositories[&repo_id].is_open {
                job.spawn(reload_state);
            } else {
                job.spawn(reload_sessions);
            }
        }
        self.reload_stale_config();
    }

    /// Makes the repositories other than `repo_id` read the global configuration again.
    pub fn invalidate_other_configs(&mut self, repo_id: &RepoId) {
        for (other_id, repository) in &mut self.state.repositories {
            repository.is_config_stale = other_id != repo_id;
        }
        // A repository that is not open gets its configuration with the list.
        self.load_queue.invalidate_list();
    }

    /// Reads the configuration of the top screen's repository if it is stale. Keys wait for it.
    fn reload_stale_config(&mut self) {
        let repo_id = self.screens.top().get_repo_id();
        let Some(repository) = self.state.repositories.get_mut(&repo_id) else {
            return;
        };
        if !repository.is_open || !std::mem::take(&mut repository.is_config_stale) {
            return;
        }
        let build_validator = self.state.build_keymap_validator;
        self.create_root_job(&repo_id, JobKind::BlockingRead)
            .spawn(move |job| {
                let config = load_config(&job.repo, build_validator());
                job.send_event(Event::StaleConfigLoaded { repo_id, config });
                Ok(())
            });
    }

    /// Starts queued listings, once the current repository's own first listing has been drawn.
    pub(super) fn start_queued_loads(&mut self) {
        if let Some(current_id) = &self.state.current_repo_id
            && self.state.repositories[current_id].stamp.is_none()
        {
            return;
        }
        if self.state.scope == RepoScope::All && self.load_queue.is_list_stale {
            self.spawn_list_load(JobKind::Read);
        }

        let build_validator = self.state.build_keymap_validator;
        while let Some(repo_id) = self.load_queue.take_next() {
            if !self.state.get_shown_repo_ids().contains(&repo_id) {
                continue;
            }
            let is_open = self.state.repositories[&repo_id].is_open;
            let job = self.create_root_job(&repo_id, JobKind::Read);
            let job_state = Arc::clone(&job.handle().state);
            self.load_queue.running_jobs.push(job_state);
            job.spawn(move |job| {
                lower_priority();
                load_in_background(job, is_open, build_validator());
                Ok(())
            });
        }
    }

    fn create_root_job(&mut self, repo_id: &RepoId, kind: JobKind) -> Job<Infallible> {
        let address = self.get_root_address(repo_id);
        ScreenContext::new(&self.state, &address).create_job(kind, CancellationToken::default())
    }
}

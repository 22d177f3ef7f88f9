//! The state that all screens share. Screens read it, and only the application changes it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{JobRunner, LoadedConfig, Messages};
use crate::agents::AgentCatalog;
use crate::commands::Keymap;
use crate::config::{KeymapValidator, Settings};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::operations::repositories::{assign_unique_names, format_name};
use crate::status::{Monitor, RepoStamp, RepoState, SessionList};

/// The repositories that the dashboard shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RepoScope {
    /// The repository that gwt was started in.
    Current,
    /// Every repository that gwt has been used in.
    All,
}

/// The identity of a repository, which is its common git directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RepoId(pub PathBuf);

/// A repository that the dashboard can show.
pub struct Repository {
    /// A name that no other listed repository has. It may contain control characters.
    pub name: String,
    /// The project's directory, or the git directory if there is none.
    pub directory: PathBuf,
    /// Why the repository cannot be listed, in one line. It then has no rows.
    pub problem: Option<String>,
    pub context: RepoContext,
    /// Whether git has confirmed `context`. Until then it has only the global configuration.
    pub is_open: bool,
    pub state: RepoState,
    /// The agents as they were last loaded. It is empty until the first load finishes.
    pub catalog: Arc<AgentCatalog>,
    /// The settings as they were last loaded, without unapproved keys and commands.
    pub settings: Arc<Settings>,
    /// Whether the global files may have changed since `catalog` and `settings` were loaded.
    pub is_config_stale: bool,
    /// Whether the user has yet to be told of unapproved keys or commands.
    pub has_pending_trust_notice: bool,
    /// `None` while the repository has no rows, or is off the screen.
    pub monitor: Option<Monitor>,
    /// The stamp from before the last listing, or `None` before the first.
    pub stamp: Option<RepoStamp>,
    /// Whether the rows must be listed again before the next key is handled.
    pub needs_refresh: bool,
}

impl Repository {
    /// Creates a repository that is not open, and has no rows or configuration yet.
    pub fn new(context: RepoContext, directory: PathBuf) -> Self {
        Self {
            name: format_name(&directory, 1),
            directory,
            problem: None,
            context,
            is_open: false,
            state: RepoState::default(),
            catalog: Arc::default(),
            settings: Arc::default(),
            is_config_stale: false,
            has_pending_trust_notice: false,
            monitor: None,
            stamp: None,
            needs_refresh: false,
        }
    }

    /// Replaces the agents, keys and commands.
    pub fn set_config(&mut self, config: &LoadedConfig) {
        self.catalog = Arc::clone(&config.catalog);
        self.settings = Arc::clone(&config.settings);
    }

    /// Fails if the repository has not been opened, so that nothing may be started in it.
    pub fn check_open(&self) -> Result<()> {
        match &self.problem {
            _ if self.is_open => Ok(()),
            Some(problem) => Err(user_error(
                problem,
                "Refresh to check the repository again.",
            )),
            None => bail!("the repository {} is not listed yet", self.name),
        }
    }
}

/// The state that outlives any screen.
pub struct AppState {
    /// None is ever removed, because a job or a dialog may still refer to it.
    pub repositories: HashMap<RepoId, Repository>,
    /// The repository that gwt was started in, if any.
    pub current_repo_id: Option<RepoId>,
    /// The repositories that [`RepoScope::All`] shows, in display order.
    pub listed_repo_ids: Vec<RepoId>,
    pub scope: RepoScope,
    pub sessions: SessionList,
    /// The keys of the top screen's repository.
    pub keymap: Keymap,
    pub messages: Rc<Messages>,
    pub jobs: JobRunner,
    /// Builds the validator for config.json. It is injected because it depends on all screens.
    pub build_keymap_validator: fn() -> KeymapValidator,
}

impl AppState {
    /// Returns the repositories of the scope, in display order.
    pub fn get_shown_repo_ids(&self) -> &[RepoId] {
        match self.scope {
            RepoScope::Current => self.current_repo_id.as_slice(),
            RepoScope::All => &self.listed_repo_ids,
        }
    }

    /// Returns whether gwt was started in the repository `repo_id`.
    pub fn is_current(&self, repo_id: &RepoId) -> bool {
        self.current_repo_id.as_ref() == Some(repo_id)
    }

    /// Lists the current repository and then the others of `repo_ids` by name, and names them.
    pub fn set_listed_repositories(&mut self, mut repo_ids: Vec<RepoId>) {
        repo_ids.retain(|repo_id| !self.is_current(repo_id));
        repo_ids.sort_by_cached_key(|repo_id| {
            let name = format_name(&self.repositories[repo_id].directory, 1);
            (name.to_lowercase(), repo_id.0.clone())
        });
        repo_ids.splice(0..0, self.current_repo_id.clone());

        let directories: Vec<_> = repo_ids
            .iter()
            .map(|repo_id| self.repositories[repo_id].directory.as_path())
            .collect();
        for (repo_id, name) in repo_ids.iter().zip(assign_unique_names(&directories)) {
            if let Some(repository) = self.repositories.get_mut(repo_id) {
                repository.name = name;
            }
        }
        self.listed_repo_ids = repo_ids;
    }
}

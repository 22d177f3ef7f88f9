//! A repository together with the configuration that applies in it.
//!
//! A context depends on no state of the process, so one process can hold several.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::agents::AgentCatalog;
use crate::config::{ConfigPaths, Settings};
use crate::git::Repo;
use crate::runs::RunStore;
use crate::sessions::{Session, SessionManager};
use crate::worktrees::RepoSnapshot;

/// A repository and one snapshot of its configuration. Clones share the snapshot.
#[derive(Clone)]
pub struct RepoContext {
    /// The repository, as seen from the directory that the context was opened in.
    pub repo: Repo,
    /// The locations of the global and local configuration files.
    pub paths: ConfigPaths,
    config: Arc<ConfigSnapshot>,
}

/// The parsed configuration. Each kind of file is read at its first use, and only once.
#[derive(Default)]
struct ConfigSnapshot {
    settings: OnceLock<Settings>,
    catalog: OnceLock<Arc<AgentCatalog>>,
}

impl RepoContext {
    /// Opens the repository that contains the absolute path `directory`.
    ///
    /// This does not recover interrupted operations; `operations::maintenance::recover` does.
    pub fn open(directory: &Path) -> Result<Self> {
        Self::from_repo(Repo::discover(directory)?)
    }

    /// Returns the context of a repository that has been discovered.
    pub fn from_repo(repo: Repo) -> Result<Self> {
        let mut checkout_roots = Vec::new();
        checkout_roots.extend(repo.checkout.clone());
        checkout_roots.extend(repo.project.clone());
        let paths = ConfigPaths::new(Some(repo.common_dir.clone()), checkout_roots)?;
        Ok(Self {
            repo,
            paths,
            config: Arc::default(),
        })
    }

    /// Returns a context for the same repository, which reads the configuration files again.
    pub fn with_reloaded_config(&self) -> Self {
        Self {
            config: Arc::default(),
            ..self.clone()
        }
    }

    /// Returns the merged config.json files.
    pub fn settings(&self) -> &Settings {
        self.config
            .settings
            .get_or_init(|| Settings::load(&self.paths))
    }

    /// Returns the built-in agents merged with the tools.json files.
    pub fn catalog(&self) -> &Arc<AgentCatalog> {
        self.config
            .catalog
            .get_or_init(|| Arc::new(AgentCatalog::load(&self.paths)))
    }

    /// Returns the store of the repository's headless runs.
    pub fn runs(&self) -> RunStore {
        RunStore::new(&self.repo)
    }

    /// Returns the manager of the background sessions of all repositories.
    pub fn sessions(&self) -> SessionManager {
        SessionManager::new(&self.paths.user_dir)
    }

    /// Returns the background sessions of this repository, oldest first.
    pub fn list_sessions(&self) -> Vec<Session> {
        self.sessions().list(Some(&self.repo.common_dir))
    }

    /// Reads the current refs and worktrees.
    pub fn load_snapshot(&self) -> Result<RepoSnapshot> {
        RepoSnapshot::load(&self.repo, self.settings(), Repo::load_refs)
    }
}

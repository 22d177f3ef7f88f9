//! Records the last launch on each branch, so that it can be repeated.
//!
//! A record has the agent and its options, but never a prompt or arguments, which may be secret.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{ExecutionMode, LaunchOptions, Role, WorktreeEnv};
use crate::agents::{Agent, AgentCatalog, AgentSource, PermissionLevel};
use crate::config::{Profile, Settings};
use crate::error::user_error;
use crate::git::Repo;
use crate::store::{Durability, Record, RecordFormat, Subdirectory, generate_id, get_unix_time};

const MAX_RECORD_COUNT: usize = 500;
const REPEAT_ERROR_CONTEXT: &str = "cannot repeat the last launch";

/// One launch, as it is stored. The serialized field names are a contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchRecord {
    /// The branch that was checked out, or `None` for a detached HEAD.
    pub branch: Option<String>,
    /// The path of the worktree, or `None` once a new worktree has been created at that path.
    worktree: Option<String>,
    /// The id of the agent.
    #[serde(rename = "agent")]
    pub agent_id: String,
    /// The display name that the agent had.
    pub agent_name: String,
    /// Where the agent was defined.
    pub source: AgentSource,
    /// The name of the profile.
    pub profile: Option<String>,
    /// The model that the user or the role selected.
    pub model: Option<String>,
    /// The effort that the user selected.
    pub effort: Option<String>,
    /// The permission level.
    #[serde(rename = "level")]
    pub permission_level: PermissionLevel,
    /// Whether the agent ran in a background session.
    #[serde(default)]
    pub is_background: bool,
    /// The id of the role.
    pub role: Option<String>,
    /// The directory of the worktree in which the agent started.
    #[serde(rename = "dir", default, skip_serializing_if = "Subdirectory::is_root")]
    pub subdirectory: Subdirectory,
    /// The id of the run, if the launch was headless.
    #[serde(rename = "run")]
    pub run_id: Option<String>,
    /// The Unix time of the launch.
    #[serde(rename = "at")]
    pub launched_at: u64,
}

impl LaunchRecord {
    /// Creates the record of a launch that starts now. A headless launch gets a new run id.
    pub fn new(agent: &Agent, options: &LaunchOptions, worktree_env: WorktreeEnv) -> Self {
        Self {
            branch: worktree_env.branch.map(String::from),
            worktree: Some(worktree_env.worktree.to_string_lossy().into()),
            agent_id: agent.id().into(),
            agent_name: agent.name().into(),
            source: agent.source,
            profile: options.profile.as_ref().map(|profile| profile.name.clone()),
            model: options.get_selected_model(agent).map(String::from),
            effort: options.effort.clone(),
            permission_level: options.permission_level,
            is_background: options.execution_mode == ExecutionMode::Background,
            role: options.role.as_ref().map(|role| role.id.clone()),
            subdirectory: options.subdirectory.clone(),
            run_id: options.is_headless().then(generate_id),
            launched_at: get_unix_time(),
        }
    }

    /// Returns whether the launch ran in the worktree that is now at `worktree`.
    pub fn ran_in(&self, worktree: &Path) -> bool {
        self.worktree
            .as_deref()
            .is_some_and(|path| path == worktree.to_string_lossy())
    }

    /// Returns the name of the branch or, without one, the directory name of `worktree`.
    pub fn format_label(&self, worktree: &Path) -> String {
        if let Some(branch) = &self.branch {
            return branch.clone();
        }
        let directory_name = worktree.file_name().unwrap_or_default();
        directory_name.display().to_string()
    }

    /// Returns the options that repeat the launch, except for the profile, role and directory.
    ///
    /// `worktree` is `None` for one that does not exist yet. The level `skip` is repeated only in
    /// the worktree for which the user chose it.
    pub fn to_options(&self, worktree: Option<&Path>) -> LaunchOptions {
        let is_same_worktree = worktree.is_some_and(|worktree| self.ran_in(worktree));
        let permission_level = match self.permission_level {
            PermissionLevel::Skip if !is_same_worktree => PermissionLevel::Default,
            level => level,
        };
        let execution_mode = if self.is_background {
            ExecutionMode::Background
        } else {
            ExecutionMode::Foreground
        };
        LaunchOptions {
            model: self.model.clone(),
            effort: self.effort.clone(),
            permission_level,
            execution_mode,
            ..LaunchOptions::default()
        }
    }

    /// Returns the role of the launch, or an error if it is no longer usable.
    pub fn resolve_role(&self, repo: &Repo) -> Result<Option<Role>> {
        let Some(id) = &self.role else {
            return Ok(None);
        };
        let role = Role::find(repo, id).context(REPEAT_ERROR_CONTEXT)?;
        Ok(Some(role))
    }

    /// Returns the profile of the launch, or an error if it is no longer defined.
    pub fn resolve_profile(&self, settings: &Settings) -> Result<Option<Profile>> {
        let Some(name) = &self.profile else {
            return Ok(None);
        };
        let profile = settings.find_profile(name).context(REPEAT_ERROR_CONTEXT)?;
        Ok(Some(profile))
    }

    /// Returns the agent of the launch, or an error if its entry is now invalid or missing.
    ///
    /// An agent that the entry used to shadow is not a substitute, although it has the same id.
    pub fn resolve_agent(&self, catalog: &AgentCatalog) -> Result<Arc<Agent>> {
        if catalog.has_invalid_entry(&self.agent_id) {
            // This returns the error that locates the problem.
            catalog.find_agent(&self.agent_id)?;
        }
        match catalog.get(&self.agent_id) {
            Some(agent) if agent.source >= self.source => Ok(Arc::clone(agent)),
            _ => Err(user_error(
                format!(
                    "the last launch here used \"{}\" from the {} tools.json, which no longer \
                     defines it",
                    self.agent_id,
                    self.source.name()
                ),
                "Restore the entry, or choose an agent.",
            )),
        }
    }

    /// Returns whether both launches are on one branch or, without a branch, in one worktree.
    fn has_same_target(&self, other: &Self) -> bool {
        self.branch == other.branch && (self.branch.is_some() || self.worktree == other.worktree)
    }
}

/// The most recent launches in a repository.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LaunchHistory {
    /// The last launch on each branch, newest first.
    launches: Vec<LaunchRecord>,
}

impl RecordFormat for LaunchHistory {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

impl LaunchHistory {
    fn open_record(repo: &Repo) -> Record<Self> {
        Record::new(repo.state_dir().join("history.json"))
    }

    /// Loads the history of `repo`. A missing or invalid file is an empty history.
    pub fn load(repo: &Repo) -> Self {
        Self::open_record(repo).read()
    }

    /// Iterates over the launches, newest first.
    pub fn iter(&self) -> impl Iterator<Item = &LaunchRecord> {
        self.launches.iter()
    }

    /// Returns the most recent launch.
    pub fn get_latest(&self) -> Option<&LaunchRecord> {
        self.launches.first()
    }

    /// Returns the most recent launch of the agent `agent_id`.
    pub fn find_latest_by_agent(&self, agent_id: &str) -> Option<&LaunchRecord> {
        self.launches
            .iter()
            .find(|launch| launch.agent_id == agent_id)
    }

    /// Returns the last launch on `branch`, or else the last one in `worktree`.
    ///
    /// The fallback is needed because agents rename and switch branches.
    pub fn find_latest_by_target(
        &self,
        branch: Option<&str>,
        worktree: Option<&Path>,
    ) -> Option<&LaunchRecord> {
        branch
            .and_then(|branch| self.find_latest_by_branch(branch))
            .or_else(|| self.find_latest_by_worktree(worktree?))
    }

    fn find_latest_by_branch(&self, branch: &str) -> Option<&LaunchRecord> {
        self.launches
            .iter()
            .find(|launch| launch.branch.as_deref() == Some(branch))
    }

    fn find_latest_by_worktree(&self, worktree: &Path) -> Option<&LaunchRecord> {
        self.launches.iter().find(|launch| launch.ran_in(worktree))
    }

    /// Stores `launch` in place of the previous launch on its branch.
    pub fn record_launch(repo: &Repo, launch: LaunchRecord) -> Result<()> {
        Self::open_record(repo).update(|history| history.insert(launch))
    }

    fn insert(&mut self, mut launch: LaunchRecord) {
        // `edit` is the default of a headless run, and the user's next launch must not inherit it.
        if launch.run_id.is_some() && launch.permission_level == PermissionLevel::Edit {
            launch.permission_level = PermissionLevel::Default;
        }
        self.launches
            .retain(|other| !other.has_same_target(&launch));
        self.launches.insert(0, launch);
        self.launches.truncate(MAX_RECORD_COUNT);
    }

    /// Removes the worktree `path` from every record.
    ///
    /// A new worktree at that path then inherits nothing from the old one, not even `skip`.
    pub fn dissociate_worktree(repo: &Repo, path: &Path) -> Result<()> {
        if Self::load(repo).find_latest_by_worktree(path).is_none() {
            return Ok(());
        }
        Self::open_record(repo).update(|history| {
            for launch in &mut history.launches {
                if launch.ran_in(path) {
                    launch.worktree = None;
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_record(branch: Option<&str>, worktree: &str) -> LaunchRecord {
        LaunchRecord {
            branch: branch.map(String::from),
            worktree: Some(worktree.into()),
            ..LaunchRecord::default()
        }
    }

    #[test]
    fn launch_replaces_only_the_record_of_its_target() {
        let mut history = LaunchHistory::default();

        history.insert(create_record(Some("fix"), "/old"));
        history.insert(create_record(None, "/a"));
        history.insert(create_record(None, "/b"));
        history.insert(create_record(Some("fix"), "/new"));

        assert_eq!(
            history.launches,
            [
                create_record(Some("fix"), "/new"),
                create_record(None, "/b"),
                create_record(None, "/a")
            ]
        );
    }

    #[test]
    fn renamed_branch_is_found_by_its_worktree() {
        let mut history = LaunchHistory::default();
        history.insert(create_record(Some("old-name"), "/fix"));

        let launch = history.find_latest_by_target(Some("new-name"), Some(Path::new("/fix")));

        assert_eq!(launch, Some(&create_record(Some("old-name"), "/fix")));
    }

    #[test]
    fn skip_is_repeated_only_in_the_same_worktree() {
        let record = LaunchRecord {
            permission_level: PermissionLevel::Skip,
            ..create_record(Some("fix"), "/fix")
        };
        let get_level = |path| record.to_options(path).permission_level;

        assert_eq!(get_level(Some(Path::new("/fix"))), PermissionLevel::Skip);
        assert_eq!(
            get_level(Some(Path::new("/other"))),
            PermissionLevel::Default
        );
        assert_eq!(get_level(None), PermissionLevel::Default);
    }

    #[test]
    fn default_level_of_headless_run_is_not_recorded() {
        let mut history = LaunchHistory::default();

        history.insert(LaunchRecord {
            permission_level: PermissionLevel::Edit,
            run_id: Some("1".into()),
            ..LaunchRecord::default()
        });

        assert_eq!(
            history.launches[0].permission_level,
            PermissionLevel::Default
        );
    }
}

//! What the wizard reads from disk when it opens.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::agents::{Agent, AgentCatalog, CachePolicy, ListedModel, Prober};
use crate::config::Settings;
use crate::context::RepoContext;
use crate::launch::{LaunchHistory, LaunchRecord, Role, TaskFile};
use crate::operations::create::preview_target;
use crate::sessions::is_tmux_installed;
use crate::worktrees::{ResolvedTarget, Target};

/// The configuration and the state of the repository from which the wizard builds its options.
pub struct WizardInputs {
    pub(super) target: Target,
    pub(super) resolved_target: ResolvedTarget,
    pub(super) catalog: Arc<AgentCatalog>,
    pub(super) settings: Settings,
    pub(super) history: LaunchHistory,
    pub(super) roles: Vec<Role>,
    pub(super) task: Option<TaskFile>,
    pub(super) has_tmux: bool,
    /// The models that earlier probes listed, by agent id.
    pub(super) cached_models: HashMap<String, Vec<ListedModel>>,
}

impl WizardInputs {
    /// Reads the inputs for a launch on `target`. This runs no agent.
    pub(super) fn load(context: &RepoContext, target: Target) -> Result<Self> {
        let resolved_target = preview_target(context, &target)?;
        let mut cached_models = HashMap::new();
        for agent in &context.catalog().agents {
            if agent.can_probe_models() {
                let prober = Prober::new(agent, &context.paths, None);
                cached_models.insert(
                    agent.id().into(),
                    prober.probe_models(CachePolicy::CacheOnly),
                );
            }
        }
        Ok(Self {
            catalog: Arc::clone(context.catalog()),
            settings: context.settings().clone(),
            history: LaunchHistory::load(&context.repo),
            roles: Role::load_all(&context.repo),
            task: TaskFile::load(resolved_target.path()),
            has_tmux: is_tmux_installed(),
            cached_models,
            target,
            resolved_target,
        })
    }

    /// Returns the latest launch on the target, or else in the repository.
    pub(super) fn find_last_launch(&self) -> Option<&LaunchRecord> {
        self.find_target_launch().or(self.history.get_latest())
    }

    /// Returns the latest launch on the target.
    pub(super) fn find_target_launch(&self) -> Option<&LaunchRecord> {
        let target = &self.resolved_target;
        self.history
            .find_latest_by_target(target.branch(), target.existing_path())
    }

    /// Returns an error if the agent or the profile of the last launch no longer exists.
    pub(super) fn check_last_launch(&self) -> Result<()> {
        if let Some(record) = self.find_last_launch() {
            record.resolve_agent(&self.catalog)?;
            record.resolve_profile(&self.settings)?;
        }
        Ok(())
    }

    /// Returns the agent of the last launch, or else the first that is installed. The shell is
    /// chosen only if no agent is installed.
    pub(super) fn select_initial_agent(&self) -> Result<Arc<Agent>> {
        if let Some(record) = self.find_last_launch()
            && let Ok(agent) = record.resolve_agent(&self.catalog)
        {
            return Ok(agent);
        }
        let agents = &self.catalog.agents;
        agents
            .iter()
            .filter(|agent| agent.program.is_ok())
            .min_by_key(|agent| agent.id() == "shell")
            .or(agents.first())
            .cloned()
            .context("every agent has an invalid entry in tools.json")
    }
}

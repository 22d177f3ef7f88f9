//! The inputs of a launch plan that take a subprocess or a file search to obtain.
//!
//! Each one is probed only if the launch options depend on it, which keeps a launch fast.

use std::path::Path;

use anyhow::Result;

use super::{LaunchOptions, TaskFile};
use crate::agents::{
    Agent, AgentSettings, CachePolicy, Capabilities, Conversation, ConversationMode, ListedModel,
    ModeSupport, PermissionLevel, Prober,
};
use crate::error::user_error;

/// What has been probed about one agent and one worktree.
#[derive(Clone, Default)]
pub struct ProbeResults {
    /// The capabilities of the agent's version, or `None` until they are probed.
    pub capabilities: Option<Capabilities>,
    /// The models that the agent lists.
    pub models: Vec<ListedModel>,
    /// The worktree's conversations, newest first, or `None` until they are listed.
    pub conversations: Option<Vec<Conversation>>,
    /// The worktree's task file.
    pub task: Option<TaskFile>,
    /// The agent's own settings files.
    pub settings: Vec<AgentSettings>,
    /// The instructions in the user's settings for the agent, if gwt's would replace them.
    pub user_instructions: Option<String>,
}

impl ProbeResults {
    /// Returns whether the plan depends on capabilities that have not been probed.
    pub fn needs_capabilities(&self, agent: &Agent, options: &LaunchOptions) -> bool {
        if self.capabilities.is_some() {
            return false;
        }
        let resumes_task =
            self.task.is_some() && options.conversation_mode != ConversationMode::Normal;
        if resumes_task {
            // Instructions for a resumed conversation may need a flag, whatever the level. `ask` is
            // a versioned level of every agent that has help keywords.
            agent.depends_on_capabilities(PermissionLevel::Ask)
        } else if options.is_headless() {
            // A headless run gets no implicit flags.
            agent.has_versioned_level(options.permission_level)
        } else {
            agent.depends_on_capabilities(options.permission_level)
        }
    }

    /// Returns whether the plan depends on conversations that have not been listed.
    pub fn needs_conversations(&self, agent: &Agent, options: &LaunchOptions) -> bool {
        let mode_support = agent.get_mode_support(options.conversation_mode);
        let resumes_by_id =
            matches!(mode_support, Some(ModeSupport::ById)) || options.conversation_id.is_some();
        self.conversations.is_none() && resumes_by_id && agent.can_list_conversations()
    }

    /// Probes everything that `options` depend on and that is not known yet.
    pub fn probe_missing(
        &mut self,
        prober: &Prober,
        agent: &Agent,
        options: &LaunchOptions,
        worktree: &Path,
    ) -> Result<()> {
        // Every launch passes through here, whichever front end should have asked for the approval.
        check_role_is_approved(prober, options)?;

        self.task = TaskFile::load(worktree);
        if options.permission_level.is_restricted() || options.is_headless() {
            self.settings = prober.load_settings(worktree);
        }
        if self.task.is_some() || options.creates_task || options.role.is_some() {
            self.user_instructions = prober.read_user_instructions();
        }
        if self.needs_capabilities(agent, options) {
            self.capabilities = prober.probe_capabilities();
        }

        if let Some(effort) = options.resolve_effort(agent) {
            // The agent is run only if the cached models do not have the effort.
            self.models = prober.probe_models(CachePolicy::CacheOnly);
            let model = options.resolve_model(agent);
            if agent.find_effort(effort, model, &self.models).is_err() {
                self.models = prober.probe_models(CachePolicy::RefreshIfStale);
            }
        }

        if self.needs_conversations(agent, options) {
            let limit = match options.conversation_mode {
                ConversationMode::Continue => 1,
                ConversationMode::Normal | ConversationMode::Resume => usize::MAX,
            };
            self.conversations = Some(prober.list_conversations(worktree, limit)?);
        }
        Ok(())
    }
}

fn check_role_is_approved(prober: &Prober, options: &LaunchOptions) -> Result<()> {
    if let Some(subject) = options.get_role_trust_subject()
        && !prober.is_subject_approved(subject)
    {
        return Err(user_error(
            format!(
                "the {} in {} replaces a narrower role of yours, and is not approved",
                subject.label,
                subject.file.display_path()
            ),
            "Read it, then run `gwt trust`.",
        ));
    }
    Ok(())
}

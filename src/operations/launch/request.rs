//! What the user asked to launch, and the ways to derive that from earlier launches.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::directory::resolve_subdirectory;
use crate::agents::{
    Agent, Conversation, ConversationMode, Environment, ModeSupport, PermissionLevel, Prober,
};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::{
    ExecutionMode, LaunchHistory, LaunchOptions, LaunchPlan, LaunchRecord, ProbeResults,
    WorktreeEnv,
};
use crate::operations::Ui;
use crate::operations::setup::SetupPolicy;
use crate::runs::Run;
use crate::store::Subdirectory;
use crate::text::Redactor;
use crate::worktrees::ResolvedTarget;

/// An agent and its options, before any worktree is created.
#[derive(Clone)]
pub struct LaunchRequest {
    /// The agent to launch.
    pub agent: Arc<Agent>,
    /// The options that the user selected.
    pub options: LaunchOptions,
    /// What has been probed so far. The launch probes the rest.
    pub probe_results: ProbeResults,
    /// Whether to run the worktree's pending setup commands.
    pub setup_policy: SetupPolicy,
}

impl LaunchRequest {
    /// Returns a request for which nothing has been probed.
    pub fn new(agent: Arc<Agent>, options: LaunchOptions) -> Self {
        Self {
            agent,
            options,
            probe_results: ProbeResults::default(),
            setup_policy: SetupPolicy::default(),
        }
    }

    /// Returns a request that repeats `record` in `target`, as a new conversation.
    pub fn from_record(
        context: &RepoContext,
        record: &LaunchRecord,
        target: &ResolvedTarget,
    ) -> Result<Self> {
        let agent = record.resolve_agent(context.catalog())?;
        Ok(Self::new(agent, restore_options(context, record, target)?))
    }

    /// Returns a request with the agent and the settings of `record`, for a new branch.
    pub(in crate::operations) fn from_other_branch(
        context: &RepoContext,
        record: &LaunchRecord,
    ) -> Result<Self> {
        let agent = record.resolve_agent(context.catalog())?;
        Ok(Self::new(agent, load_options(context, record, None)?))
    }

    /// Returns a request that repeats the latest launch on `target`, or `None` if it has had none.
    pub fn from_history(
        context: &RepoContext,
        history: &LaunchHistory,
        target: &ResolvedTarget,
    ) -> Result<Option<Self>> {
        history
            .find_latest_by_target(target.branch(), target.existing_path())
            .map(|record| Self::from_record(context, record, target))
            .transpose()
    }

    /// Adopts the options and the conversation of the latest headless run in `target`.
    ///
    /// Returns false, and adopts only the directory, unless the latest launch there was a run of
    /// this agent.
    pub fn inherit_from_latest_run(
        &mut self,
        context: &RepoContext,
        target: &ResolvedTarget,
    ) -> Result<bool> {
        let history = LaunchHistory::load(&context.repo);
        self.inherit_subdirectory(&history, target);
        let Some(run) = history
            .find_latest_by_target(None, target.existing_path())
            .and_then(|record| record.run_id.as_ref())
            .and_then(|run_id| context.runs().get(run_id))
        else {
            return Ok(false);
        };
        if run.launch.agent_id != self.agent.id() {
            return Ok(false);
        }
        if run.state.is_active() {
            return Err(user_error(
                format!("the run {} is still in progress in that worktree", run.id),
                format!("Wait for it: gwt logs {} --follow", run.id),
            ));
        }

        self.options = LaunchOptions {
            conversation_mode: self.options.conversation_mode,
            conversation_id: self.options.conversation_id.take(),
            ..restore_options(context, &run.launch, target)?
        };
        self.probe_results.conversations = match self.options.conversation_mode {
            ConversationMode::Continue => get_run_conversation(&run).map(|found| vec![found]),
            _ => None,
        };
        Ok(true)
    }

    /// Adopts the directory of the latest launch on `target`, if that was one of this agent.
    ///
    /// An agent finds a conversation only in the directory where it took place.
    pub fn inherit_subdirectory(&mut self, history: &LaunchHistory, target: &ResolvedTarget) {
        if let Some(record) = history.find_latest_by_target(target.branch(), target.existing_path())
            && record.agent_id == self.agent.id()
        {
            self.set_subdirectory(record.subdirectory.clone());
        }
    }

    /// Sets the directory in which the agent starts, and discards the conversations of another one.
    pub fn set_subdirectory(&mut self, subdirectory: Subdirectory) {
        if self.options.subdirectory != subdirectory {
            self.options.subdirectory = subdirectory;
            self.probe_results.conversations = None;
        }
    }

    /// Fails unless the directory in which the agent starts is, or will be, inside `target`.
    pub(super) fn validate_subdirectory(
        &mut self,
        context: &RepoContext,
        target: &ResolvedTarget,
    ) -> Result<()> {
        self.set_subdirectory(resolve_subdirectory(
            context,
            target,
            &self.options.subdirectory,
        )?);
        Ok(())
    }

    /// Switches to continuing the latest conversation, if the agent has had one in `target`.
    pub fn continue_if_possible(
        &mut self,
        context: &RepoContext,
        history: &LaunchHistory,
        target: &ResolvedTarget,
        ui: &dyn Ui,
    ) -> Result<()> {
        if self
            .agent
            .get_mode_support(ConversationMode::Continue)
            .is_none()
        {
            return Ok(());
        }
        let has_conversation = if self.agent.can_list_conversations() {
            let prober = self.build_prober(context, ui);
            let conversations = prober.list_conversations(target.path(), 1)?;
            let has_conversation = !conversations.is_empty();
            self.probe_results.conversations = Some(conversations);
            has_conversation
        } else {
            history
                .find_latest_by_target(None, target.existing_path())
                .is_some_and(|record| record.agent_id == self.agent.id())
        };
        if has_conversation {
            self.options.conversation_mode = ConversationMode::Continue;
        }
        Ok(())
    }

    /// Makes the launch headless.
    ///
    /// A headless agent cannot ask for permission, so its level becomes `edit` unless
    /// `has_explicit_level` is true.
    pub fn set_headless(&mut self, has_explicit_level: bool) {
        self.options.execution_mode = ExecutionMode::Headless;
        if has_explicit_level || self.options.permission_level != PermissionLevel::Default {
            return;
        }
        let level = PermissionLevel::Edit;
        let is_supported = self.agent.list_permission_levels().contains(&level);
        let level_override = self
            .agent
            .find_level_override(level, &self.options.extra_args);
        if is_supported && level_override.is_none() {
            self.options.permission_level = level;
        }
    }

    /// Returns true if the plan depends on conversations that have not been listed.
    pub fn needs_conversations(&self) -> bool {
        self.probe_results
            .needs_conversations(&self.agent, &self.options)
    }

    /// Returns true if the plan depends on anything that has not been probed.
    pub fn needs_probing(&self) -> bool {
        self.needs_conversations()
            || self
                .probe_results
                .needs_capabilities(&self.agent, &self.options)
    }

    /// Returns true if the user has to select one of several conversations to resume.
    pub fn needs_conversation_selection(&self) -> bool {
        let conversation_count = self
            .probe_results
            .conversations
            .as_ref()
            .map_or(0, Vec::len);
        let resume_support = self.agent.get_mode_support(ConversationMode::Resume);
        self.options.conversation_mode == ConversationMode::Resume
            && self.options.conversation_id.is_none()
            && matches!(resume_support, Some(ModeSupport::ById))
            && conversation_count > 1
    }

    /// Returns a redactor that knows the secrets in the agent's environment, without a plan.
    pub fn build_redactor(&self) -> Redactor {
        // An undefined variable prevents the launch, and is reported by the plan.
        let profile_env = Environment::from_profile(self.options.profile.as_ref());
        let env = self
            .agent
            .build_environment(profile_env.unwrap_or_default());
        env.unwrap_or_default().build_redactor()
    }

    /// Returns the plan according to what has been probed so far. This runs nothing.
    pub fn build_preview(&self, target: &ResolvedTarget) -> Result<LaunchPlan> {
        self.build_plan(WorktreeEnv {
            worktree: target.path(),
            branch: target.branch(),
            port: None,
        })
    }

    /// Builds the launch plan for the worktree that `worktree_env` describes.
    pub(super) fn build_plan(&self, worktree_env: WorktreeEnv) -> Result<LaunchPlan> {
        LaunchPlan::new(
            &self.agent,
            &self.options,
            &self.probe_results,
            worktree_env,
        )
    }

    /// Returns a prober for the agent and the profile, which stops when the operation is cancelled.
    pub(in crate::operations) fn build_prober<'a>(
        &'a self,
        context: &'a RepoContext,
        ui: &dyn Ui,
    ) -> Prober<'a> {
        Prober::new(&self.agent, &context.paths, self.options.profile.as_ref())
            .with_subdirectory(&self.options.subdirectory)
            .with_cancellation(ui.cancellation())
    }

    /// Probes whatever the plan depends on and `probe_results` lacks.
    pub(super) fn probe_agent(
        &mut self,
        context: &RepoContext,
        target: &ResolvedTarget,
        ui: &dyn Ui,
    ) -> Result<()> {
        self.agent.require_program()?;
        let mut results = std::mem::take(&mut self.probe_results);
        let prober = self.build_prober(context, ui);
        results.probe_missing(&prober, &self.agent, &self.options, target.path())?;

        // An agent may store its conversations where gwt does not search, but a run's record
        // proves that one exists.
        if let Some(conversations) = &mut results.conversations
            && conversations.is_empty()
            && let Some(run) = context.runs().find_latest_in_worktree(target.path())
            && run.launch.agent_id == self.agent.id()
            && run.launch.subdirectory == self.options.subdirectory
        {
            conversations.extend(get_run_conversation(&run));
        }
        self.probe_results = results;
        Ok(())
    }
}

/// Returns the options that repeat `record` in `target`.
fn restore_options(
    context: &RepoContext,
    record: &LaunchRecord,
    target: &ResolvedTarget,
) -> Result<LaunchOptions> {
    let worktree = target.existing_path();
    let mut options = load_options(context, record, worktree)?;
    let is_same_branch = record.branch.is_some() && record.branch.as_deref() == target.branch();
    if is_same_branch || worktree.is_some_and(|worktree| record.ran_in(worktree)) {
        options.subdirectory = record.subdirectory.clone();
    }
    Ok(options)
}

/// Returns the options of `record`, with its profile and role read again from their files.
fn load_options(
    context: &RepoContext,
    record: &LaunchRecord,
    worktree: Option<&Path>,
) -> Result<LaunchOptions> {
    Ok(LaunchOptions {
        profile: record.resolve_profile(context.settings())?,
        role: record.resolve_role(&context.repo)?,
        ..record.to_options(worktree)
    })
}

fn get_run_conversation(run: &Run) -> Option<Conversation> {
    let conversation_id = run.conversation_id.as_ref()?;
    Conversation::new(conversation_id, &run.prompt, run.launch.launched_at)
}

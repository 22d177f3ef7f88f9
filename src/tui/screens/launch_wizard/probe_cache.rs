//! The results of the wizard's background probes: versions, models, capabilities and conversations.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Draft, WizardContext, WizardInputs, WizardMessage};
use crate::agents::{
    Agent, AgentSettings, AgentSource, CachePolicy, Capabilities, Conversation, ListedModel,
    PermissionLevel, Prober,
};
use crate::config::Profile;
use crate::launch::ProbeResults;
use crate::tui::framework::{Job, JobGroup};
use crate::worktrees::ResolvedTarget;

const MAX_PARALLEL_VERSION_PROBES: usize = 4;
const MAX_CONVERSATION_COUNT: usize = 50;

/// Everything about a draft that the results of a probe depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProbeKey {
    agent_id: String,
    source: AgentSource,
    package_version: Option<String>,
    profile_name: Option<String>,
}

impl ProbeKey {
    fn from_draft(draft: &Draft) -> Self {
        let profile = draft.options.profile.as_ref();
        Self {
            agent_id: draft.agent.id().into(),
            source: draft.agent.source,
            package_version: draft.agent.package_version.clone(),
            profile_name: profile.map(|profile| profile.name.clone()),
        }
    }
}

/// The result of one probe.
pub enum ProbeUpdate {
    /// An agent's version. The cached value arrives first, and then the final one.
    Version {
        agent_id: String,
        version: Option<String>,
        is_final: bool,
    },
    Settings(ProbeKey, Vec<AgentSettings>),
    Conversations(ProbeKey, anyhow::Result<Vec<Conversation>>),
    Capabilities(ProbeKey, Option<Capabilities>),
    Models(ProbeKey, Vec<ListedModel>),
}

impl ProbeUpdate {
    /// Returns true if the options of a step may depend on this result.
    pub fn affects_options(&self) -> bool {
        !matches!(self, Self::Version { .. })
    }
}

/// The probes that have been requested, and their results. Dropping it discards late results.
#[derive(Default)]
pub struct ProbeCache {
    /// By agent id. A value of `None` has been requested, and is not known.
    versions: HashMap<String, Option<String>>,
    active_version_probe_count: usize,
    cached_models: HashMap<String, Vec<ListedModel>>,
    requested: HashSet<ProbeKey>,
    results: HashMap<ProbeKey, ProbeResults>,
    conversation_errors: HashMap<ProbeKey, String>,
    jobs: JobGroup,
}

impl ProbeCache {
    /// Returns a cache that has only the models that earlier probes stored on disk.
    pub fn new(inputs: &WizardInputs) -> Self {
        Self {
            cached_models: inputs.cached_models.clone(),
            ..Self::default()
        }
    }

    /// Returns the version of `agent`, if it is known.
    pub fn get_version(&self, agent: &Agent) -> Option<&str> {
        self.versions.get(agent.id())?.as_deref()
    }

    /// Returns what is known about the agent of `draft`.
    pub fn get_results(&self, draft: &Draft) -> ProbeResults {
        let key = ProbeKey::from_draft(draft);
        let mut results = self.results.get(&key).cloned().unwrap_or_default();
        if results.models.is_empty()
            && draft.agent.can_probe_models()
            && let Some(models) = self.cached_models.get(&key.agent_id)
        {
            results.models = models.clone();
        }
        results
    }

    /// Returns the reason that the conversations of the agent of `draft` could not be listed.
    pub fn get_conversation_error(&self, draft: &Draft) -> Option<&str> {
        let key = ProbeKey::from_draft(draft);
        self.conversation_errors.get(&key).map(String::as_str)
    }

    /// Returns whether the conversations of the agent of `draft` have yet to be listed.
    pub fn lacks_conversations(&self, draft: &Draft) -> bool {
        draft.agent.can_list_conversations()
            && self.get_results(draft).conversations.is_none()
            && self.get_conversation_error(draft).is_none()
    }

    /// Discards the results for `draft`. An unapproved agent is not run, so they are incomplete.
    pub fn invalidate(&mut self, draft: &Draft) {
        let key = ProbeKey::from_draft(draft);
        self.versions.remove(&key.agent_id);
        self.requested.remove(&key);
        self.results.remove(&key);
        self.conversation_errors.remove(&key);
    }

    /// Stores the result of a probe.
    pub fn apply(&mut self, update: ProbeUpdate) {
        match update {
            ProbeUpdate::Version {
                agent_id,
                version,
                is_final,
            } => {
                self.versions.insert(agent_id, version);
                if is_final {
                    self.active_version_probe_count -= 1;
                }
            }
            ProbeUpdate::Settings(key, settings) => {
                self.results.entry(key).or_default().settings = settings;
            }
            ProbeUpdate::Conversations(key, Ok(conversations)) => {
                self.results.entry(key).or_default().conversations = Some(conversations);
            }
            ProbeUpdate::Conversations(key, Err(error)) => {
                self.conversation_errors.insert(key, format!("{error:#}"));
            }
            ProbeUpdate::Capabilities(key, capabilities) => {
                self.results.entry(key).or_default().capabilities = capabilities;
            }
            ProbeUpdate::Models(key, models) => {
                self.results.entry(key).or_default().models = models;
            }
        }
    }

    /// Starts probing the version of `agent`, unless it has been requested or too many are active.
    pub fn request_version(&mut self, context: &WizardContext, agent: &Arc<Agent>) {
        if self.active_version_probe_count >= MAX_PARALLEL_VERSION_PROBES
            || agent.program.is_err()
            || self.versions.contains_key(agent.id())
        {
            return;
        }
        let agent_id = agent.id().to_owned();
        self.versions.insert(agent_id.clone(), None);
        self.active_version_probe_count += 1;

        self.spawn_probe(context, agent, None, move |prober, job| {
            for policy in [CachePolicy::CacheOnly, CachePolicy::RefreshIfStale] {
                job.send(WizardMessage::Probed(ProbeUpdate::Version {
                    agent_id: agent_id.clone(),
                    version: prober.probe_version(policy),
                    is_final: policy == CachePolicy::RefreshIfStale,
                }));
            }
        });
    }

    /// Starts the probes that the plan of `draft` may depend on, unless they have been requested.
    pub fn request_results(
        &mut self,
        context: &WizardContext,
        draft: &Draft,
        target: &ResolvedTarget,
    ) {
        if draft.agent.program.is_err() || !self.requested.insert(ProbeKey::from_draft(draft)) {
            return;
        }
        self.request_settings(context, draft, target.clone());
        if draft.agent.can_list_conversations() {
            self.request_conversations(context, draft, target);
        }
        self.request_capabilities_and_models(context, draft);
    }

    fn request_settings(&self, context: &WizardContext, draft: &Draft, target: ResolvedTarget) {
        let key = ProbeKey::from_draft(draft);
        let profile = draft.options.profile.clone();
        self.spawn_probe(context, &draft.agent, profile, move |prober, job| {
            let settings = match target.get_pending_revision() {
                Some(revision) => {
                    prober.predict_settings(&job.repo.repo, target.path(), revision, |_| None)
                }
                None => prober.load_settings(target.path()),
            };
            job.send(WizardMessage::Probed(ProbeUpdate::Settings(key, settings)));
        });
    }

    fn request_conversations(
        &self,
        context: &WizardContext,
        draft: &Draft,
        target: &ResolvedTarget,
    ) {
        let probe = build_conversation_probe(draft, target);
        self.jobs.spawn(context, move |job| {
            probe(job);
            Ok(())
        });
    }

    /// Both probes run the agent, so they share a job and run one after the other.
    fn request_capabilities_and_models(&self, context: &WizardContext, draft: &Draft) {
        let needs_capabilities = draft.agent.depends_on_capabilities(PermissionLevel::Ask);
        if !needs_capabilities && !draft.agent.can_probe_models() {
            return;
        }
        let key = ProbeKey::from_draft(draft);
        let profile = draft.options.profile.clone();
        self.spawn_probe(context, &draft.agent, profile, move |prober, job| {
            if needs_capabilities {
                let update = ProbeUpdate::Capabilities(key.clone(), prober.probe_capabilities());
                job.send(WizardMessage::Probed(update));
            }
            let models = prober.probe_models(CachePolicy::RefreshIfStale);
            job.send(WizardMessage::Probed(ProbeUpdate::Models(key, models)));
        });
    }

    fn spawn_probe(
        &self,
        context: &WizardContext,
        agent: &Arc<Agent>,
        profile: Option<Profile>,
        probe: impl FnOnce(&Prober, &Job<WizardMessage>) + Send + 'static,
    ) {
        let agent = Arc::clone(agent);
        self.jobs.spawn(context, move |job| {
            // The probe is not cancelled with its job: its result goes to the cache on disk, and
            // saves the next wizard the wait.
            probe(&Prober::new(&agent, &job.repo.paths, profile.as_ref()), job);
            Ok(())
        });
    }
}

/// Lists the conversations in a job for which keys wait, and then sends `message`.
pub fn await_conversations(
    context: &WizardContext,
    draft: &Draft,
    target: &ResolvedTarget,
    message: WizardMessage,
) {
    let probe = build_conversation_probe(draft, target);
    context.spawn_blocking_read(move |job| {
        probe(job);
        job.send(message);
        Ok(())
    });
}

fn build_conversation_probe(
    draft: &Draft,
    target: &ResolvedTarget,
) -> impl FnOnce(&Job<WizardMessage>) + Send + use<> {
    let key = ProbeKey::from_draft(draft);
    let agent = Arc::clone(&draft.agent);
    let profile = draft.options.profile.clone();
    let worktree = target.path().to_owned();
    move |job| {
        let prober = Prober::new(&agent, &job.repo.paths, profile.as_ref());
        let result = prober.list_conversations(&worktree, MAX_CONVERSATION_COUNT);
        let update = ProbeUpdate::Conversations(key, result);
        job.send(WizardMessage::Probed(update));
    }
}

//! The options that have been selected so far, and their initial values.

use std::sync::Arc;

use super::{ProbeCache, WizardInputs};
use crate::agents::{Agent, ConversationMode, PermissionLevel};
use crate::config::Profile;
use crate::launch::{LaunchOptions, Role};

/// The value of one step. A model or an effort of `None` is the agent's default.
#[derive(Clone)]
pub enum Selection {
    Agent(Arc<Agent>),
    Profile(Option<Profile>),
    Role(Option<Role>),
    Model(Option<String>),
    Effort(Option<String>),
    Mode(ConversationMode),
    Conversation(String),
    PermissionLevel(PermissionLevel),
}

impl Selection {
    /// Returns the word that selects this value when it is typed into the filter.
    pub fn id(&self) -> &str {
        match self {
            Self::Agent(agent) => agent.id(),
            Self::Profile(profile) => profile.as_ref().map_or("none", |profile| &profile.name),
            Self::Role(role) => role.as_ref().map_or("none", |role| &role.id),
            Self::Model(id) | Self::Effort(id) => id.as_deref().unwrap_or("default"),
            Self::Mode(mode) => mode.name(),
            Self::Conversation(_) => "",
            Self::PermissionLevel(level) => level.name(),
        }
    }
}

/// An agent and the options that are selected for it.
pub struct Draft {
    pub agent: Arc<Agent>,
    pub options: LaunchOptions,
}

impl Draft {
    /// Returns a draft with the options of the agent's last launch, as far as it still has them.
    pub fn new(agent: Arc<Agent>, inputs: &WizardInputs, probe_cache: &ProbeCache) -> Self {
        let mut draft = Self {
            options: restore_options(&agent, inputs),
            agent,
        };
        draft.clear_unsupported_effort(probe_cache);
        draft
    }

    /// Returns true if `selection` is the draft's value for its step.
    pub fn is_selected(&self, selection: &Selection) -> bool {
        let options = &self.options;
        match selection {
            Selection::Agent(agent) => agent.id() == self.agent.id(),
            Selection::Profile(profile) => *profile == options.profile,
            Selection::Role(role) => *role == options.role,
            Selection::Model(id) => id.as_deref() == options.resolve_model(&self.agent),
            Selection::Effort(id) => id.as_deref() == options.resolve_effort(&self.agent),
            Selection::Mode(mode) => *mode == options.conversation_mode,
            Selection::Conversation(id) => Some(id) == options.conversation_id.as_ref(),
            Selection::PermissionLevel(level) => *level == options.permission_level,
        }
    }

    /// Sets the value of a step, and resets the values that depend on it.
    pub fn apply(&mut self, selection: Selection, inputs: &WizardInputs, probe_cache: &ProbeCache) {
        if self.is_selected(&selection) {
            return;
        }
        match selection {
            Selection::Agent(agent) => *self = Self::new(agent, inputs, probe_cache),
            Selection::Profile(profile) => {
                self.options.profile = profile;
                self.options.conversation_id = None;
            }
            Selection::Role(role) => {
                if let Some(role) = &role
                    && role.resolve_model(&self.agent).is_some()
                {
                    self.options.model = None;
                }
                self.options.role = role;
            }
            Selection::Model(id) => {
                self.options.model = id;
                self.clear_unsupported_effort(probe_cache);
            }
            Selection::Effort(id) => self.options.effort = id,
            Selection::Mode(mode) => {
                self.options.conversation_mode = mode;
                self.options.conversation_id = None;
            }
            Selection::Conversation(id) => self.options.conversation_id = Some(id),
            Selection::PermissionLevel(level) => self.options.permission_level = level,
        }
    }

    fn clear_unsupported_effort(&mut self, probe_cache: &ProbeCache) {
        let Some(effort) = &self.options.effort else {
            return;
        };
        let model = self.options.resolve_model(&self.agent);
        let probed_models = probe_cache.get_results(self).models;
        if self
            .agent
            .find_effort(effort, model, &probed_models)
            .is_err()
        {
            self.options.effort = None;
        }
    }
}

/// Returns the options of the agent's latest launch on the target, or else in the repository.
fn restore_options(agent: &Agent, inputs: &WizardInputs) -> LaunchOptions {
    let target_record = inputs
        .find_target_launch()
        .filter(|record| record.agent_id == agent.id());
    let Some(record) = target_record.or_else(|| inputs.history.find_latest_by_agent(agent.id()))
    else {
        return LaunchOptions::default();
    };

    let mut options = record.to_options(inputs.resolved_target.existing_path());
    options.profile = record.resolve_profile(&inputs.settings).ok().flatten();
    // A role is not inherited from another branch.
    let role_id = target_record.and_then(|record| record.role.as_ref());
    options.role = inputs
        .roles
        .iter()
        .find(|role| Some(&role.id) == role_id)
        .cloned();
    options
        .model
        .take_if(|model| agent.find_model(model).is_err());

    // `default` may permit more than a restricted level, so that level stays and the plan fails.
    let level = options.permission_level;
    if !level.is_restricted() && !agent.list_permission_levels().contains(&level) {
        options.permission_level = PermissionLevel::Default;
    }
    options
}

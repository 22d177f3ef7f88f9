//! The wizard's steps, and the options of each.

use std::sync::Arc;

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::{LaunchWizard, Selection};
use crate::agents::{Agent, AgentSource, Conversation, ConversationMode, ModeSupport};
use crate::config::Profile;
use crate::config::tools::Choice;
use crate::launch::Role;
use crate::store::get_elapsed_secs;
use crate::text::{format_relative_time, get_first_line, pluralize};

/// A step of the wizard. The variants are in the order of the steps, and their names are shown.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, EnumIter, IntoStaticStr)]
pub enum Step {
    Agent,
    Profile,
    Role,
    Model,
    Effort,
    Mode,
    Conversation,
    Permissions,
    Launch,
}

impl Step {
    /// Returns the name in the wizard's title.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A row in the list of a step.
pub struct StepOption {
    pub selection: Selection,
    pub label: String,
    /// The dimmed text after the label. For an unavailable option, this is the reason.
    pub detail: String,
    /// The heading above the row, or an empty string for none.
    pub section: &'static str,
    pub is_available: bool,
}

impl StepOption {
    fn new(selection: Selection, label: &str, detail: &str) -> Self {
        Self {
            selection,
            label: label.into(),
            detail: detail.into(),
            section: "",
            is_available: true,
        }
    }
}

impl LaunchWizard {
    /// Returns the steps that have something to select, given the draft.
    pub(super) fn list_steps(&self) -> Vec<Step> {
        Step::iter().filter(|step| self.has_step(*step)).collect()
    }

    pub(super) fn find_next_step(&self) -> Step {
        let mut steps = self.list_steps().into_iter();
        steps.find(|step| *step > self.step).unwrap_or(Step::Launch)
    }

    fn has_step(&self, step: Step) -> bool {
        let agent = &self.draft.agent;
        let options = &self.draft.options;
        match step {
            // The agent step also says how to install the agents that are missing.
            Step::Agent | Step::Launch => true,
            Step::Mode | Step::Conversation if self.is_race() || self.is_selecting_agents() => {
                false
            }
            Step::Conversation => {
                options.conversation_mode == ConversationMode::Resume
                    && selects_by_id(agent, ConversationMode::Resume)
                    && (step == self.step || self.list_options(step).len() != 1)
            }
            Step::Role if agent.entry.prompt_args.is_none() && !self.is_race() => false,
            Step::Model if agent.accepts_any_model() => true,
            // An inherited level that the agent lacks has to be replaced, even by the only other.
            Step::Permissions
                if !agent
                    .list_permission_levels()
                    .contains(&options.permission_level) =>
            {
                true
            }
            _ => step == self.step || self.has_usable_alternative(step),
        }
    }

    /// Returns whether `step` has several options, and one that is usable and is not the draft's.
    fn has_usable_alternative(&self, step: Step) -> bool {
        let options = self.list_options(step);
        options.len() > 1
            && options
                .iter()
                .any(|option| option.is_available && !self.draft.is_selected(&option.selection))
    }

    /// Returns the options of `step`, according to what has been probed so far.
    pub(super) fn list_options(&self, step: Step) -> Vec<StepOption> {
        match step {
            Step::Agent => self.list_agent_options(),
            Step::Profile => self.list_profile_options(),
            Step::Role => self.list_role_options(),
            Step::Model => self.list_model_options(),
            Step::Effort => self.list_effort_options(),
            Step::Mode => self.list_mode_options(),
            Step::Conversation => self.list_conversation_options(),
            Step::Permissions => self.list_permission_options(),
            Step::Launch => Vec::new(),
        }
    }

    fn list_agent_options(&self) -> Vec<StepOption> {
        let draft_agent = &self.draft.agent;
        let mut options = Vec::new();
        for agent in &self.inputs.catalog.agents {
            // The draft's agent may have been switched to its npm package.
            if agent.id() == draft_agent.id() && agent.source == draft_agent.source {
                options.push(build_agent_option(draft_agent));
            } else {
                options.push(build_agent_option(agent));
            }
        }
        options
    }

    fn list_profile_options(&self) -> Vec<StepOption> {
        let none = StepOption::new(
            Selection::Profile(None),
            "None",
            "your environment, unchanged",
        );
        let mut options = vec![none];
        options.extend(
            self.inputs
                .settings
                .profiles
                .iter()
                .map(build_profile_option),
        );
        options
    }

    fn list_role_options(&self) -> Vec<StepOption> {
        let none = StepOption::new(
            Selection::Role(None),
            "None",
            "the agent's own instructions",
        );
        let mut options = vec![none];
        for role in &self.inputs.roles {
            options.push(build_role_option(role, &self.draft.agent));
        }
        options
    }

    fn list_model_options(&self) -> Vec<StepOption> {
        let agent = &self.draft.agent;
        let mut models = agent.list_models(&self.probe_cache.get_results(&self.draft).models);
        // A name that was typed earlier is listed. One that is being typed has its own row.
        if self.picker.filter.is_empty()
            && let Some(id) = self.draft.options.resolve_model(agent)
            && models.iter().all(|model| model.id != id)
            && let Ok(model) = agent.find_model(id)
        {
            models.push(model);
        }

        let role = self.draft.options.role.as_ref();
        let has_role_model = role.is_some_and(|role| role.resolve_model(agent).is_some());
        let has_default = agent.entry.default_model.is_some() || has_role_model;
        build_choice_options(&models, has_default, Selection::Model)
    }

    fn list_effort_options(&self) -> Vec<StepOption> {
        let agent = &self.draft.agent;
        let probed_models = self.probe_cache.get_results(&self.draft).models;
        let efforts = agent.list_efforts(self.draft.options.resolve_model(agent), &probed_models);
        build_choice_options(
            &efforts,
            agent.entry.default_effort.is_some(),
            Selection::Effort,
        )
    }

    fn list_mode_options(&self) -> Vec<StepOption> {
        let agent = &self.draft.agent;
        let conversations = self.probe_cache.get_results(&self.draft).conversations;
        let mut options = Vec::new();
        for mode in agent.list_modes() {
            // If the agent selects the conversation itself, gwt's list says nothing about it.
            if selects_by_id(agent, mode) {
                options.push(build_mode_option(mode, conversations.as_deref()));
            } else {
                options.push(build_mode_option(mode, None));
            }
        }
        options
    }

    fn list_conversation_options(&self) -> Vec<StepOption> {
        let conversations = self.probe_cache.get_results(&self.draft).conversations;
        let mut options = Vec::new();
        for conversation in conversations.unwrap_or_default() {
            let age = format_conversation_age(&conversation);
            let selection = Selection::Conversation(conversation.id);
            options.push(StepOption::new(selection, &conversation.title, &age));
        }
        options
    }

    fn list_permission_options(&self) -> Vec<StepOption> {
        let mut options = Vec::new();
        for level in self.draft.agent.list_permission_levels() {
            let selection = Selection::PermissionLevel(level);
            options.push(StepOption::new(
                selection,
                level.name(),
                level.description(),
            ));
        }
        options
    }
}

fn selects_by_id(agent: &Agent, mode: ConversationMode) -> bool {
    matches!(agent.get_mode_support(mode), Some(ModeSupport::ById))
}

fn build_agent_option(agent: &Arc<Agent>) -> StepOption {
    let detail = match (&agent.program, &agent.package_version) {
        (Err(reason), _) => format!("Not installed · {reason}"),
        (Ok(_), Some(version)) => format!("{version}, from npm"),
        (Ok(_), None) => String::new(),
    };
    let mut option = StepOption::new(Selection::Agent(Arc::clone(agent)), agent.name(), &detail);
    option.is_available = agent.program.is_ok();
    if agent.source != AgentSource::Builtin {
        option.section = "custom";
    }
    option
}

fn build_profile_option(profile: &Profile) -> StepOption {
    let mut variable_names = Vec::new();
    for (name, value) in &profile.variables {
        match value {
            Some(_) => variable_names.push(name.clone()),
            None => variable_names.push(format!("{name} (unset)")),
        }
    }
    let selection = Selection::Profile(Some(profile.clone()));
    StepOption::new(selection, &profile.name, &variable_names.join(", "))
}

fn build_role_option(role: &Role, agent: &Agent) -> StepOption {
    let is_available = agent.validate_role(&role.definition).is_ok();
    let warnings = role.list_warnings(agent, false);
    let detail = if !is_available {
        "this agent cannot be restricted to the role's tools"
    } else if role.trust_subject.is_some() {
        "the repository's, which replaces a more restrictive role of yours"
    } else if let Some(warning) = warnings.first() {
        warning
    } else {
        get_first_line(&role.definition.description)
    };
    let mut option = StepOption::new(Selection::Role(Some(role.clone())), &role.id, detail);
    option.is_available = is_available;
    option
}

/// `conversations` is `None` if they are not known, and otherwise starts with the newest.
fn build_mode_option(mode: ConversationMode, conversations: Option<&[Conversation]>) -> StepOption {
    let detail = match (mode, conversations) {
        (ConversationMode::Normal, _) => "start a new conversation".into(),
        (_, Some([])) => "there is no conversation in this worktree".into(),
        (ConversationMode::Continue, Some([newest, ..]))
        | (ConversationMode::Resume, Some([newest])) => {
            format!("{}: {}", format_conversation_age(newest), newest.title)
        }
        (ConversationMode::Continue, None) => "continue the latest conversation".into(),
        (ConversationMode::Resume, Some(conversations)) => {
            format!(
                "select from {}",
                pluralize(conversations.len(), "conversation")
            )
        }
        (ConversationMode::Resume, None) => "select a conversation".into(),
    };
    let mut option = StepOption::new(Selection::Mode(mode), mode.name(), &detail);
    option.is_available = conversations.is_none_or(|conversations| !conversations.is_empty());
    option
}

fn format_conversation_age(conversation: &Conversation) -> String {
    format_relative_time(get_elapsed_secs(conversation.updated_at))
}

/// Returns an option for each of `choices`, after one for the agent's own default. That one is
/// omitted if gwt has a default to pass.
fn build_choice_options(
    choices: &[Choice],
    has_default: bool,
    to_selection: fn(Option<String>) -> Selection,
) -> Vec<StepOption> {
    let mut options = Vec::new();
    if !has_default {
        options.push(StepOption::new(
            to_selection(None),
            "Default",
            "the agent's own choice",
        ));
    }
    for choice in choices {
        let is_id_redundant = choice.id.eq_ignore_ascii_case(&choice.label);
        let detail = if is_id_redundant { "" } else { &choice.id };
        let selection = to_selection(Some(choice.id.clone()));
        options.push(StepOption::new(selection, &choice.label, detail));
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continue_is_unavailable_without_conversations() {
        let option = build_mode_option(ConversationMode::Continue, Some(&[]));

        assert!(!option.is_available);
        assert_eq!(option.detail, "there is no conversation in this worktree");
    }

    #[test]
    fn continue_is_available_while_conversations_are_unknown() {
        let option = build_mode_option(ConversationMode::Continue, None);

        assert!(option.is_available);
        assert_eq!(option.detail, "continue the latest conversation");
    }

    #[test]
    fn agent_default_is_listed_only_without_configured_default() {
        let without_default = build_choice_options(&[], false, Selection::Model);
        let with_default = build_choice_options(&[], true, Selection::Model);

        assert_eq!(without_default.len(), 1);
        assert_eq!(without_default[0].selection.id(), "default");
        assert!(with_default.is_empty());
    }
}

//! The definition of an agent, as a tools.json or a built-in agent provides it.
//!
//! The doc comments of these types are the descriptions in the JSON Schema. The serialized form
//! of [`AgentEntry`], including the order of its fields, is hashed into stored approvals.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::schema::Scalar;
use crate::config::{ConfigFile, TrustSubject};

/// The text in `promptArgs` and `headlessArgs` that is replaced by the prompt.
pub const PROMPT_PLACEHOLDER: &str = "{prompt}";

/// The definition of an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields, extend("if" = {"required": ["extends"]}))]
#[schemars(extend("else" = {"required": ["displayName", "type", "command"]}))]
pub struct AgentEntry {
    /// The name for `gwt run -a`. An entry replaces any earlier agent of the same id.
    #[schemars(regex(pattern = "^[a-zA-Z0-9-]+$"))]
    pub id: String,
    /// The name shown in the wizard. With `extends`, the default is the id.
    pub display_name: Option<String>,
    /// A built-in agent's id or program. Fields that this entry omits are inherited from it.
    pub extends: Option<String>,
    /// How `command` is found.
    #[serde(rename = "type")]
    pub kind: Option<CommandKind>,
    /// The program, file or npm package, without arguments.
    pub command: Option<String>,
    /// The arguments that are passed first, on every launch.
    pub default_args: Option<Vec<String>>,
    /// The arguments for each conversation mode.
    pub mode_args: Option<ModeArgs>,
    /// The arguments that disable permission checks. With them, the agent offers `skip`.
    pub permission_skip_args: Option<Vec<String>>,
    /// Environment variables to set. `${NAME}` in a value expands to the caller's variable.
    #[schemars(with = "Option<BTreeMap<String, Option<Scalar>>>")]
    pub env: Option<BTreeMap<String, String>>,
    /// The models to offer.
    pub models: Option<Vec<Choice>>,
    /// The reasoning efforts to offer.
    pub efforts: Option<Vec<Choice>>,
    /// The id of the model to use when none is chosen.
    pub default_model: Option<String>,
    /// The id of the effort to use when none is chosen.
    pub default_effort: Option<String>,
    /// The arguments that pass an initial prompt. `{prompt}` is replaced by the prompt.
    pub prompt_args: Option<Vec<String>>,
    /// The arguments for a headless run. `{prompt}` is replaced by the prompt.
    pub headless_args: Option<Vec<String>>,
    /// A command that prints the version. It is split as shell words; no shell runs it.
    pub version_command: Option<String>,
}

/// How an agent's program is found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CommandKind {
    /// A program on PATH.
    Command,
    /// A file: absolute, starting with `~/`, or in a local file relative to the checkout's root.
    Path,
    /// An npm package, run through `bunx`, else `npx -y`.
    Bunx,
}

/// The arguments that start, continue or resume a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct ModeArgs {
    /// The arguments for a new conversation.
    pub normal: Option<Vec<String>>,
    /// The arguments that continue the latest conversation. Without them, the mode is not offered.
    #[serde(rename = "continue")]
    pub latest: Option<Vec<String>>,
    /// The arguments that let the user pick a conversation. Without them, the mode is not offered.
    pub resume: Option<Vec<String>>,
}

/// A model or an effort.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Choice {
    /// The name for `--model` or `--effort`.
    pub id: String,
    /// The name shown in the wizard.
    pub label: String,
    /// The arguments that select it. They are split as shell words; no shell runs them.
    pub arg: String,
}

impl Choice {
    /// Splits `arg` into arguments by shell quoting rules.
    pub fn split_args(&self) -> Vec<String> {
        shlex::split(&self.arg).unwrap_or_default()
    }
}

impl AgentEntry {
    /// Returns what must be approved before this entry runs, or `None` if `file` is global.
    pub fn to_trust_subject(&self, file: &ConfigFile) -> Option<TrustSubject> {
        TrustSubject::for_definition(file, &format!("agent \"{}\"", self.id), self)
    }

    /// Returns this entry with the fields that it omits taken from `parent`.
    pub fn inherit_from(self, parent: Self) -> Self {
        let own_modes = self.mode_args.unwrap_or_default();
        let parent_modes = parent.mode_args.unwrap_or_default();
        // The parent's kind applies only to the parent's command.
        let implied_kind = match &self.command {
            Some(command) if command.contains('/') => Some(CommandKind::Path),
            Some(_) => Some(CommandKind::Command),
            None => parent.kind,
        };
        // Only an entry that replaces its parent inherits the name, so names stay distinct.
        let inherited_name = if self.id == parent.id {
            parent.display_name
        } else {
            None
        };

        Self {
            id: self.id,
            display_name: self.display_name.or(inherited_name),
            extends: self.extends,
            kind: self.kind.or(implied_kind),
            command: self.command.or(parent.command),
            default_args: self.default_args.or(parent.default_args),
            mode_args: Some(ModeArgs {
                normal: own_modes.normal.or(parent_modes.normal),
                latest: own_modes.latest.or(parent_modes.latest),
                resume: own_modes.resume.or(parent_modes.resume),
            }),
            permission_skip_args: self.permission_skip_args.or(parent.permission_skip_args),
            env: self.env.or(parent.env),
            models: self.models.or(parent.models),
            efforts: self.efforts.or(parent.efforts),
            default_model: self.default_model.or(parent.default_model),
            default_effort: self.default_effort.or(parent.default_effort),
            prompt_args: self.prompt_args.or(parent.prompt_args),
            headless_args: self.headless_args.or(parent.headless_args),
            version_command: self.version_command.or(parent.version_command),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_parent() -> AgentEntry {
        AgentEntry {
            id: "parent".into(),
            display_name: Some("Parent".into()),
            kind: Some(CommandKind::Bunx),
            command: Some("package".into()),
            ..AgentEntry::default()
        }
    }

    #[test]
    fn own_command_does_not_inherit_the_kind() {
        for (command, expected_kind) in [
            (None, CommandKind::Bunx),
            (Some("agent"), CommandKind::Command),
            (Some("./agent"), CommandKind::Path),
        ] {
            let entry = AgentEntry {
                command: command.map(String::from),
                ..AgentEntry::default()
            };
            assert_eq!(entry.inherit_from(build_parent()).kind, Some(expected_kind));
        }
    }

    #[test]
    fn display_name_is_inherited_only_with_the_same_id() {
        for (id, expected_name) in [("parent", Some("Parent")), ("other", None)] {
            let entry = AgentEntry {
                id: id.into(),
                ..AgentEntry::default()
            };
            let inherited = entry.inherit_from(build_parent());
            assert_eq!(inherited.display_name.as_deref(), expected_name);
        }
    }
}

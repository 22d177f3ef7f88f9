//! One agent: its definition, the source of that definition, and the features that it supports.
//!
//! An [`Agent`] combines a tools.json entry with the built-in agent that the entry extends, if any.
//! Nothing here runs a process.

mod models;
mod permissions;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{IntoEnumIterator, IntoStaticStr};

use super::builtin::{self, Builtin};
use super::program::Program;
use super::{
    Capabilities, CommandBuilder, ConversationMode, Environment, HeadlessSpec, PermissionLevel,
    SystemInstructions,
};
use crate::config::tools::{AgentEntry, CommandKind};
use crate::config::{ConfigFile, ConfigLayer, TrustSubject};
use crate::error::user_error;

/// Where an agent is defined. A greater source takes precedence.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AgentSource {
    /// In gwt itself.
    #[default]
    Builtin,
    /// In the user's tools.json.
    Global,
    /// In the repository's tools.json.
    Local,
}

impl AgentSource {
    /// Returns the name under which the source is displayed and serialized.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The color in which an agent's name is displayed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentColor {
    Yellow,
    Cyan,
    Magenta,
    Green,
    LightBlue,
    LightRed,
    Blue,
    Red,
    White,
    Gray,
}

/// How an agent is started in a [`ConversationMode`].
pub enum ModeSupport<'a> {
    /// The agent receives these arguments and finds the conversation itself.
    Args(&'a [String]),
    /// gwt finds the worktree's conversation and passes its id.
    ById,
}

/// An agent that the user can select, whether or not it is installed.
#[derive(Clone)]
pub struct Agent {
    /// The definition, with every inherited field filled in.
    pub entry: AgentEntry,
    /// Where `entry` is defined.
    pub source: AgentSource,
    /// The color of the agent's name.
    pub color: AgentColor,
    /// The program that runs the agent, or the reason why it is not installed.
    pub program: Result<Program, String>,
    /// What the user has to approve before a local entry may run.
    pub trust_subject: Option<TrustSubject>,
    /// The definition that a local entry replaces. It is offered if the user declines the entry.
    pub shadowed_agent: Option<Arc<Agent>>,
    /// The npm version that is run in place of the installed program.
    pub package_version: Option<String>,
    /// The built-in agent that this agent is, or extends.
    pub(super) builtin: Option<&'static Builtin>,
    /// The checkout against which a local entry's relative paths are resolved.
    pub(super) checkout_root: Option<PathBuf>,
}

impl Agent {
    /// Creates the agent for a `builtin` that no entry replaces.
    pub(super) fn from_builtin(builtin: &'static Builtin) -> Self {
        let mut agent = Self::new(builtin.to_entry(), Some(builtin), None);
        agent.color = builtin.color;
        if agent.program.is_err()
            && let Some(package) = builtin.npm_package
        {
            agent.program = Err(format!("npm install -g {package}"));
        }
        agent
    }

    /// Creates the agent that `entry` defines in `file`.
    pub(super) fn from_entry(mut entry: AgentEntry, file: &ConfigFile) -> Self {
        // The fingerprint covers the entry as it is written, without inherited fields.
        let trust_subject = entry.to_trust_subject(file);

        let parent = entry.extends.as_deref().and_then(builtin::find_by_id);
        if let Some(parent) = parent {
            if entry.kind == Some(CommandKind::Bunx) && entry.command.is_none() {
                entry.command = parent.npm_package.map(String::from);
            }
            entry = entry.inherit_from(parent.to_entry());
        }

        let source = match file.layer() {
            ConfigLayer::Global => AgentSource::Global,
            ConfigLayer::Local => AgentSource::Local,
        };
        Self {
            source,
            trust_subject,
            ..Self::new(entry, parent, file.checkout_root.clone())
        }
    }

    fn new(
        entry: AgentEntry,
        builtin: Option<&'static Builtin>,
        checkout_root: Option<PathBuf>,
    ) -> Self {
        let kind = entry.kind.unwrap_or(CommandKind::Command);
        let command = entry.command.as_deref().unwrap_or_default();
        Self {
            program: Program::find(kind, command, checkout_root.as_deref()),
            entry,
            source: AgentSource::Builtin,
            color: AgentColor::Gray,
            trust_subject: None,
            shadowed_agent: None,
            package_version: None,
            builtin,
            checkout_root,
        }
    }

    /// Returns the id by which `--agent` selects the agent.
    pub fn id(&self) -> &str {
        &self.entry.id
    }

    /// Returns the display name, which defaults to the id.
    pub fn name(&self) -> &str {
        self.entry.display_name.as_deref().unwrap_or(self.id())
    }

    /// Returns the id of the built-in agent that this agent is, or extends.
    pub fn builtin_id(&self) -> Option<&'static str> {
        Some(self.builtin?.id)
    }

    /// Returns the name of the npm package that provides the agent, if gwt knows one.
    pub fn get_npm_package(&self) -> Option<&'static str> {
        self.builtin?.npm_package
    }

    /// Returns a copy that runs `version` of the npm package in place of the installed program.
    pub fn with_package_version(&self, version: &str) -> Result<Self> {
        let Some(package) = self.get_npm_package() else {
            return Err(user_error(
                format!("gwt knows no npm package for {}", self.name()),
                "Install it, or define it in tools.json with \"type\": \"bunx\".",
            ));
        };
        if !is_valid_package_version(version) {
            return Err(user_error(
                format!("\"{version}\" is not an npm version or tag"),
                "Use latest, or a version such as 1.2.3.",
            ));
        }

        Ok(Self {
            program: Program::find(CommandKind::Bunx, &format!("{package}@{version}"), None),
            package_version: Some(version.into()),
            ..self.clone()
        })
    }

    /// Returns the agent's program, or an error that says how to install it.
    pub fn require_program(&self) -> Result<&Program> {
        let reason = match &self.program {
            Ok(program) => return Ok(program),
            Err(reason) => reason,
        };
        if let Some(package) = self.get_npm_package()
            && self.source == AgentSource::Builtin
            && self.package_version.is_none()
        {
            return Err(user_error(
                format!("{} is not installed", self.name()),
                format!(
                    "Run `npm install -g {package}`, or try it without installing: \
                     --agent-version latest"
                ),
            ));
        }
        Err(user_error(
            format!("{} is not installed: {reason}", self.name()),
            "Install it, or choose another agent; `gwt agents` lists them.",
        ))
    }

    /// Returns `base` with the variables of the agent's entry applied over it.
    pub fn build_environment(&self, mut base: Environment) -> Result<Environment> {
        for (name, template) in self.entry.env.iter().flatten() {
            base.set_expanded(name, template, self.name())?;
        }
        Ok(base)
    }

    /// Returns how the agent is started in `mode`, or `None` if it does not support `mode`.
    pub fn get_mode_support(&self, mode: ConversationMode) -> Option<ModeSupport<'_>> {
        if let Some(args) = self.get_configured_mode_args(mode) {
            Some(ModeSupport::Args(args))
        } else if mode == ConversationMode::Normal {
            Some(ModeSupport::Args(&[]))
        } else if self.can_list_conversations() {
            Some(ModeSupport::ById)
        } else {
            None
        }
    }

    fn get_configured_mode_args(&self, mode: ConversationMode) -> Option<&[String]> {
        let mode_args = self.entry.mode_args.as_ref()?;
        match mode {
            ConversationMode::Normal => mode_args.normal.as_deref(),
            ConversationMode::Continue => mode_args.latest.as_deref(),
            ConversationMode::Resume => mode_args.resume.as_deref(),
        }
    }

    /// Lists the conversation modes that the agent supports.
    pub fn list_modes(&self) -> Vec<ConversationMode> {
        ConversationMode::iter()
            .filter(|mode| self.get_mode_support(*mode).is_some())
            .collect()
    }

    /// Returns whether gwt can list the agent's conversations.
    pub fn can_list_conversations(&self) -> bool {
        self.builtin
            .is_some_and(|builtin| builtin.list_conversations.is_some())
    }

    /// Returns whether an interactive launch in `mode` can be given an initial prompt.
    pub fn accepts_prompt_in(&self, mode: ConversationMode) -> bool {
        let ignores_prompt = matches!(self.get_mode_support(mode), Some(ModeSupport::ById))
            && self
                .builtin
                .is_some_and(|builtin| builtin.ignores_prompt_on_resume);
        self.entry.prompt_args.is_some() && !ignores_prompt
    }

    /// Returns the arguments that resume a conversation, or `None` if the agent accepts no id.
    pub fn build_resume_args(&self, conversation_id: &str) -> Option<Vec<String>> {
        builtin::expand_template(self.builtin?.resume_args, conversation_id)
    }

    /// Returns the built-in way to run headless, unless the entry has its own `headlessArgs`.
    pub fn get_headless_spec(&self) -> Option<&'static HeadlessSpec> {
        if self.entry.headless_args.is_some() {
            return None;
        }
        self.builtin?.headless.as_ref()
    }

    /// Returns whether the agent can run without a terminal.
    pub fn supports_headless(&self) -> bool {
        self.get_headless_spec().is_some() || self.entry.headless_args.is_some()
    }

    /// Adds `instructions` to `command`. Returns `false` if this launch has no way to carry them.
    pub fn add_instructions(
        &self,
        command: &mut CommandBuilder,
        instructions: &SystemInstructions,
    ) -> bool {
        self.builtin
            .is_some_and(|builtin| (builtin.add_instructions)(command, instructions))
    }

    /// Returns the flags that gwt adds to every interactive launch, if this version accepts them.
    pub fn get_implicit_args(&self, capabilities: &Capabilities) -> Vec<String> {
        let Some(builtin) = self.builtin else {
            return Vec::new();
        };
        let default_args = self.entry.default_args.as_deref().unwrap_or_default();
        builtin
            .implicit_flags
            .iter()
            .map(|&flag| flag.to_owned())
            .filter(|flag| capabilities.contains(flag) && !default_args.contains(flag))
            .collect()
    }

    /// Returns whether the arguments of an interactive launch at `level` depend on the version.
    pub fn depends_on_capabilities(&self, level: PermissionLevel) -> bool {
        let has_implicit_flags = self
            .builtin
            .is_some_and(|builtin| !builtin.implicit_flags.is_empty());
        has_implicit_flags || self.has_versioned_level(level)
    }
}

/// Accepts only a version or a tag: a URL, path or alias would select another package.
fn is_valid_package_version(version: &str) -> bool {
    version.starts_with(|character: char| character.is_ascii_alphanumeric())
        && version
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || ".-+".contains(character))
}

#[cfg(test)]
impl Agent {
    /// Creates the built-in agent `id`, as if its program were installed at `/bin/agent`.
    pub fn stub_builtin(id: &str) -> Self {
        let builtin = builtin::find_by_id(id).expect("id should be that of a built-in agent");
        Self::from_builtin(builtin).with_stub_program()
    }

    /// Creates the agent for a global `entry`, as if its program were installed at `/bin/agent`.
    pub fn stub_custom(entry: AgentEntry) -> Self {
        let file = ConfigFile {
            path: "/home/user/.gwt/tools.json".into(),
            checkout_root: None,
        };
        Self::from_entry(entry, &file).with_stub_program()
    }

    fn with_stub_program(mut self) -> Self {
        self.program = Ok(Program {
            path: "/bin/agent".into(),
            args: Vec::new(),
        });
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn package_version_must_be_version_or_tag() {
        for version in ["latest", "1.2.3", "2.0.0-beta.1+build"] {
            assert!(is_valid_package_version(version), "{version}");
        }
        for version in ["", "-1", "npm:other", "../path", "^1.0", "1 2"] {
            assert!(!is_valid_package_version(version), "{version}");
        }
    }

    #[test]
    fn modes_are_those_with_arguments_or_a_conversation_list() {
        use ConversationMode::{Continue, Normal, Resume};

        let list_modes = |id| Agent::stub_builtin(id).list_modes();
        assert_eq!(list_modes("claude-code"), [Normal, Continue, Resume]);
        assert_eq!(list_modes("codelia"), [Normal, Resume]);
        assert_eq!(list_modes("shell"), [Normal]);
    }

    #[test]
    fn implicit_flag_requires_capability() {
        let agent = Agent::stub_builtin("codex-cli");
        let capabilities = Capabilities::from_iter(["--no-daemon"]);

        assert_eq!(agent.get_implicit_args(&capabilities), ["--no-daemon"]);
        assert!(agent.get_implicit_args(&Capabilities::default()).is_empty());
    }

    #[test]
    fn implicit_flag_is_not_repeated() {
        let mut agent = Agent::stub_builtin("codex-cli");
        agent.entry.default_args = Some(vec!["--no-daemon".into()]);
        let capabilities = Capabilities::from_iter(["--no-daemon"]);

        assert!(agent.get_implicit_args(&capabilities).is_empty());
    }
}

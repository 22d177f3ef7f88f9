//! The description of a built-in agent: constants, and functions where constants do not suffice.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::agents::conversation::ConversationQuery;
use crate::agents::options::{OptionSyntax, ParsedOption};
use crate::agents::settings::Checkouts;
use crate::agents::{
    AgentColor, CommandBuilder, Conversation, Environment, PermissionContext, PermissionLevel,
    RoleDefinition, StreamFormat, SystemInstructions, TitleParser,
};
use crate::config::tools::{AgentEntry, Choice, CommandKind};

/// A constant list of arguments or option names.
pub type StaticArgs = &'static [&'static str];

type ApplyRoleFn = fn(&mut CommandBuilder, &RoleDefinition) -> Result<bool>;
type ListConversationsFn = fn(&ConversationQuery) -> Result<Vec<Conversation>>;

/// Everything that gwt knows about one built-in agent.
///
/// In an argument template, `{}` stands for the value. An empty template means that the agent does
/// not have the feature.
pub struct Builtin {
    /// The id by which `--agent` and `extends` select the agent.
    pub id: &'static str,
    /// The display name.
    pub name: &'static str,
    /// The name of the executable.
    pub program: &'static str,
    /// The npm package that provides `program`.
    pub npm_package: Option<&'static str>,
    /// The directories in which only this agent's installer puts `program`.
    pub install_directories: &'static [InstallDirectory],
    /// The color of the display name.
    pub color: AgentColor,

    /// The argument template that selects a model.
    pub model_args: StaticArgs,
    /// The aliases that follow the vendor's newest models, each with its label.
    pub model_aliases: &'static [(&'static str, &'static str)],
    /// Recognizes the agent's other model names, in lower case, which a role may contain.
    pub is_vendor_model: fn(&str) -> bool,
    /// The command that lists the agent's models.
    pub model_list_command: Option<ModelListCommand>,
    /// The argument template that selects a reasoning effort.
    pub effort_args: StaticArgs,
    /// The efforts to offer for a model that does not list its own.
    pub efforts: &'static [&'static str],
    /// The arguments that carry `{prompt}`, in a form that allows it to start with a dash.
    pub prompt_args: StaticArgs,

    /// Returns the arguments that select a level, or `None` if the agent does not support it.
    pub get_permission_args: fn(PermissionLevel, &Capabilities) -> Option<StaticArgs>,
    /// Adds what else is needed to enforce the level, or fails if it cannot be enforced.
    pub enforce_level: fn(&mut CommandBuilder, &PermissionContext) -> Result<()>,
    /// Lists the files that `enforce_level` depends on, for a launch in a worktree.
    pub list_settings_files: fn(&Environment, &Checkouts) -> Vec<PathBuf>,
    /// Lists an administrator's files, which take precedence over those and over gwt's overrides.
    pub list_managed_files: fn(&Environment) -> Vec<PathBuf>,
    /// The syntax of the agent's argument parser.
    pub option_syntax: OptionSyntax,
    /// The options that override the level wherever they are on the command line.
    pub bypass_options: StaticArgs,
    /// The options that override the level if they follow its arguments.
    pub mode_options: StaticArgs,
    /// Returns whether an option, with its values, allows more than the given restricted level.
    pub exceeds_level: fn(&ParsedOption, PermissionLevel) -> bool,
    /// The options without which the agent has no more access than with them.
    pub nonrestrictive_options: StaticArgs,

    /// Lists the conversations of a worktree, newest first.
    pub list_conversations: Option<ListConversationsFn>,
    /// The argument template that resumes a conversation by its id.
    pub resume_args: StaticArgs,
    /// Whether the agent ignores an initial prompt when it resumes a conversation.
    pub ignores_prompt_on_resume: bool,

    /// The flags that are added to every interactive launch, if `--help` lists them.
    pub implicit_flags: StaticArgs,
    /// The other strings whose presence in `--help` affects the arguments.
    pub help_keywords: &'static [&'static str],
    /// The levels whose arguments depend on `help_keywords`.
    pub versioned_levels: &'static [PermissionLevel],
    /// Whether no level can be selected without `--help`, so that even an npm package is probed.
    pub requires_help: bool,

    /// Reads the agent's state from the terminal title.
    pub parse_title: Option<TitleParser>,
    /// How the agent runs without a terminal.
    pub headless: Option<HeadlessSpec>,

    /// Adds system instructions. Returns `false` if this launch has no way to carry them.
    pub add_instructions: fn(&mut CommandBuilder, &SystemInstructions) -> bool,
    /// Reads the user's own instructions, if `add_instructions` would replace them.
    pub read_user_instructions: fn(&Environment) -> Option<String>,
    /// Restricts the agent to a role's tools. Returns `true` if it adds the role's body too.
    pub apply_role: Option<ApplyRoleFn>,
    /// Returns an entry of a role's tool lists that `apply_role` cannot express.
    pub find_unenforceable_tool: fn(&RoleDefinition) -> Option<String>,
    /// Sets the fields of the agent's entry that no other field here describes.
    pub customize_entry: fn(&mut AgentEntry),
}

/// An agent with no features, from which the others take the fields that they do not set.
pub const DEFAULTS: Builtin = Builtin {
    id: "",
    name: "",
    program: "",
    npm_package: None,
    install_directories: &[],
    color: AgentColor::Gray,
    model_args: &[],
    model_aliases: &[],
    is_vendor_model: |_| false,
    model_list_command: None,
    effort_args: &[],
    efforts: &[],
    prompt_args: &[],
    get_permission_args: |_, _| None,
    enforce_level: |_, _| Ok(()),
    list_settings_files: |_, _| Vec::new(),
    list_managed_files: |_| Vec::new(),
    option_syntax: OptionSyntax::Posix,
    bypass_options: &[],
    mode_options: &[],
    exceeds_level: |_, _| false,
    nonrestrictive_options: &[],
    list_conversations: None,
    resume_args: &[],
    ignores_prompt_on_resume: false,
    implicit_flags: &[],
    help_keywords: &[],
    versioned_levels: &[],
    requires_help: false,
    parse_title: None,
    headless: None,
    add_instructions: |_, _| false,
    read_user_instructions: |_| None,
    apply_role: None,
    find_unenforceable_tool: |_| None,
    customize_entry: |_| {},
};

impl Builtin {
    /// Returns the part of the description that a tools.json entry can express.
    pub fn to_entry(&self) -> AgentEntry {
        let mut entry = AgentEntry {
            id: self.id.into(),
            display_name: Some(self.name.into()),
            kind: Some(CommandKind::Command),
            command: Some(self.program.into()),
            models: self
                .model_aliases
                .iter()
                .map(|(id, label)| self.build_model_choice(id, label))
                .collect(),
            efforts: self
                .efforts
                .iter()
                .map(|id| self.build_effort_choice(id))
                .collect(),
            ..AgentEntry::default()
        };
        if !self.prompt_args.is_empty() {
            entry.prompt_args = Some(self.prompt_args.iter().map(|&arg| arg.into()).collect());
        }
        (self.customize_entry)(&mut entry);
        entry
    }

    /// Returns whether this is a coding agent, as opposed to the shell.
    pub fn is_coding_agent(&self) -> bool {
        self.npm_package.is_some()
    }

    /// Returns whether `option` overrides the restricted `level` at any position in the arguments.
    pub fn bypasses_level(&self, option: &ParsedOption, level: PermissionLevel) -> bool {
        option.is_one_of(self.bypass_options) || (self.exceeds_level)(option, level)
    }

    /// Lists the strings to search for in the agent's `--help`.
    pub fn list_capability_keywords(&self) -> impl Iterator<Item = &'static str> {
        self.implicit_flags
            .iter()
            .chain(self.help_keywords)
            .copied()
    }

    /// Returns whether `model` is one of `model_aliases`.
    pub fn has_model_alias(&self, model: &str) -> bool {
        self.model_aliases.iter().any(|(alias, _)| *alias == model)
    }

    /// Returns whether `model`, ignoring case, is known to be one of this agent's.
    pub fn recognizes_model(&self, model: &str) -> bool {
        let model = model.to_lowercase();
        self.has_model_alias(&model) || (self.is_vendor_model)(&model)
    }

    /// Returns the choice that selects the model `id`, or `None` if the agent has no such option.
    pub fn build_model_choice(&self, id: &str, label: &str) -> Option<Choice> {
        build_choice(self.model_args, id, label)
    }

    /// Returns the choice that selects the effort `id`, or `None` if the agent has no such option.
    pub fn build_effort_choice(&self, id: &str) -> Option<Choice> {
        build_choice(self.effort_args, id, id)
    }
}

fn build_choice(template: StaticArgs, id: &str, label: &str) -> Option<Choice> {
    let args = expand_template(template, id)?;
    Some(Choice {
        id: id.into(),
        label: label.into(),
        arg: shlex::try_join(args.iter().map(String::as_str)).ok()?,
    })
}

/// Replaces each `{}` in `template` with `value`. Returns `None` if `template` is empty.
pub fn expand_template(template: StaticArgs, value: &str) -> Option<Vec<String>> {
    if template.is_empty() {
        return None;
    }
    let args = template.iter().map(|arg| arg.replace("{}", value));
    Some(args.collect())
}

/// A directory in which an installer puts programs.
pub struct InstallDirectory {
    /// The environment variable that contains the base directory.
    pub variable: &'static str,
    /// The base directory if `variable` is not set, relative to the home directory.
    pub default: &'static str,
    /// The directory of the programs, relative to the base directory.
    pub subdirectory: &'static str,
}

impl InstallDirectory {
    /// Returns the path of the directory in `env`.
    pub fn resolve_path(&self, env: &Environment) -> PathBuf {
        env.get_directory(self.variable, self.default)
            .join(self.subdirectory)
    }
}

/// How an agent runs without a terminal.
pub struct HeadlessSpec {
    /// The arguments that precede all others.
    pub leading_args: StaticArgs,
    /// The arguments that carry `{prompt}`. If there are none, the prompt is written to stdin.
    pub prompt_args: StaticArgs,
    /// An option among the permission arguments that the agent rejects when it is headless. It is
    /// removed together with the permission arguments that follow it.
    pub unsupported_option: Option<&'static str>,
    /// The format of the output.
    pub stream_format: StreamFormat,
}

/// The command with which an agent lists its models.
pub struct ModelListCommand {
    /// The arguments of the agent's program.
    pub args: StaticArgs,
    /// Parses the command's output.
    pub parse_output: fn(&str) -> Vec<ListedModel>,
}

/// A model that an agent has listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedModel {
    /// The name that selects the model.
    pub id: String,
    /// The display name.
    pub label: String,
    /// The reasoning efforts of the model. It is empty if the agent does not list them.
    pub efforts: Vec<String>,
}

impl ListedModel {
    /// Creates a model of which only the `id` is known.
    pub(super) fn from_id(id: &str) -> Self {
        Self {
            id: id.into(),
            label: id.into(),
            efforts: Vec::new(),
        }
    }
}

/// The implicit flags and help keywords that occur in the `--help` of one version of an agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Capabilities(BTreeSet<String>);

impl Capabilities {
    /// Returns whether `keyword` occurs in the agent's `--help`.
    pub fn contains(&self, keyword: &str) -> bool {
        self.0.contains(keyword)
    }
}

impl<'a> FromIterator<&'a str> for Capabilities {
    fn from_iter<I: IntoIterator<Item = &'a str>>(keywords: I) -> Self {
        Self(keywords.into_iter().map(String::from).collect())
    }
}

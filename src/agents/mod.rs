//! The agents that gwt can launch: the built-in ones, merged with those of tools.json.
//!
//! Everything that is specific to one agent's command line, files or output is in `builtin`. The
//! only way to run an agent before its launch is a [`Prober`], which checks for approval first.

mod agent;
mod builtin;
mod catalog;
mod command_builder;
mod conversation;
mod environment;
mod instructions;
mod options;
mod permission_level;
mod probe;
mod program;
mod role_definition;
mod settings;
mod state;
mod stream;
mod tool_names;

pub use agent::{Agent, AgentColor, AgentSource, ModeSupport};
pub use builtin::{
    Capabilities, HeadlessSpec, ListedModel, find_stream_format, list_builtin_ids,
    may_restrict_access,
};
pub use catalog::AgentCatalog;
pub use command_builder::{CommandBuilder, GeneratedFile};
pub use conversation::{Conversation, ConversationMode};
pub use environment::Environment;
pub use instructions::{SystemInstructions, TASK_VARIABLE};
pub use permission_level::{PermissionContext, PermissionLevel};
pub use probe::{CachePolicy, Prober};
pub use role_definition::RoleDefinition;
pub use settings::AgentSettings;
pub use state::{AgentState, TitleParser, find_title_parser};
pub use stream::{AnswerBuffer, RunEvent, StreamFormat, StreamParser, Usage};
pub use tool_names::{get_tool_name, get_whole_tool, is_subagent_tool, split_tool_entries};

//! tools.json, in which users define agents: its format, its reader and its editor.

mod arguments;
mod choices;
mod command;
mod document;
mod form;
mod format;
mod read;
mod validation;

pub use command::resolve_program_path;
pub use document::{EntryChange, ToolsDocument};
pub use form::{FORM_FIELDS, FieldKind};
pub use format::{AgentEntry, Choice, CommandKind, ModeArgs, PROMPT_PLACEHOLDER};
pub use read::{BuiltinName, ToolsFile};
pub use validation::{FieldDiagnostic, ValidatedEntry};

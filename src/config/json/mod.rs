//! Reads and edits hand-written JSON with comments.
//!
//! One pass finds every problem in a file and reports each with its line and column. An edit
//! preserves the comments and formatting of everything that it does not change.

mod diagnostic;
mod fields;
mod patch;
mod reader;
mod redact;
mod source;
mod syntax;

pub use diagnostic::{Diagnostic, DiagnosticKind, Severity};
pub use fields::Fields;
pub use patch::{find_last_property, patch_node, to_input_value, to_json_value};
pub use reader::{Node, Reader, quote_name};
pub use redact::redact_arguments;
#[cfg(test)]
pub use source::Parsed;
pub use source::{Source, read_file};
pub use syntax::PARSE_OPTIONS;

//! Prepares text for display: escaping, truncation, formatting, fuzzy matching and redaction.
//!
//! Nothing here performs I/O, and any module may use it.

mod escape;
mod format;
mod fuzzy;
mod redact;
mod truncate;

use std::path::Path;

pub use escape::{
    escape_chunk, escape_control_chars, escape_lines, format_shell_command, is_control_char,
};
pub use format::{
    collapse_whitespace, format_age, format_byte_size, format_duration, format_list,
    format_relative_time, format_suggestion, get_first_line, pluralize,
};
pub use fuzzy::{find_similar_name, rank_fuzzy_matches};
pub use redact::{
    MASK, Redaction, Redactor, StreamRedactor, contains_credential, redact, redact_unless_command,
};
pub use truncate::{measure_width, pad_to_width, truncate_end, truncate_middle, wrap_text};

/// Serializes `path` as a string. JSON cannot represent invalid UTF-8, so that is replaced.
pub fn serialize_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

//! Diagnostics: where a problem in a file is, what effect it has, and how to fix it.
//!
//! The message, effect, fix and excerpt of a [`Diagnostic`] are redacted when it is created.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::redact::redact_source;
use crate::config::ConfigFile;
use crate::text::{escape_control_chars, measure_width, redact};

/// The most characters of an excerpt that precede the problem.
const MAX_CHARS_BEFORE: usize = 40;
/// The most characters of an excerpt. With its line number, it fits in 80 columns.
const MAX_EXCERPT_CHARS: usize = 68;

/// How serious a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Something that the file defines is not loaded.
    Error,
    /// The file is loaded, but may not mean what its author intended.
    Warning,
}

/// The category of a diagnostic, for callers that branch on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    /// An object lacks this required key.
    MissingKey(&'static str),
    /// Any other problem.
    Other,
}

/// A diagnostic that has a byte offset instead of a line and column, and is not yet redacted.
#[derive(Debug)]
pub struct RawDiagnostic {
    pub kind: DiagnosticKind,
    pub severity: Severity,
    /// `None` if the problem concerns the whole file.
    pub offset: Option<usize>,
    pub message: String,
    pub fix: String,
    /// `None` for an error that is not confined to a part of the file, which is then ignored.
    pub effect: Option<String>,
    pub agent: Option<String>,
    pub problem_count: usize,
}

impl RawDiagnostic {
    /// Creates an error at `offset`.
    pub fn new_error(
        offset: Option<usize>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            kind: DiagnosticKind::Other,
            severity: Severity::Error,
            offset,
            message: message.into(),
            fix: fix.into(),
            effect: None,
            agent: None,
            problem_count: 1,
        }
    }
}

/// A problem in a configuration file. The serialized fields are part of the JSON output.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub file: PathBuf,
    /// The 1-based line, or `None` if the problem concerns the whole file.
    pub line: Option<usize>,
    /// The 1-based column, in characters.
    pub column: Option<usize>,
    pub message: String,
    /// What gwt did about the problem, such as `key ignored`.
    pub effect: String,
    pub fix: String,
    /// The line, or the part of a long line around the problem, with secrets masked.
    pub excerpt: Option<String>,
    /// The id of the agent that the problem concerns.
    pub agent: Option<String>,
    /// 1, except in the diagnostic that summarizes the problems beyond the reporting limit.
    #[serde(skip)]
    pub problem_count: usize,
    #[serde(skip)]
    pub kind: DiagnosticKind,
    #[serde(skip)]
    is_file_ignored: bool,
    /// The width of the part of `excerpt` that precedes the problem.
    #[serde(skip)]
    caret_indent: usize,
    #[serde(skip)]
    display_path: String,
}

impl Diagnostic {
    /// Formats the location as `path:line:column`, or as `path` if there is no line.
    pub fn format_location(&self) -> String {
        match self.line.zip(self.column) {
            Some((line, column)) => format!("{}:{line}:{column}", self.display_path),
            None => self.display_path.clone(),
        }
    }

    /// Formats the location, effect and message on one line.
    pub fn format_summary(&self) -> String {
        let location = self.format_location();
        format!("{location}  {}: {}", self.effect, self.message)
    }

    /// Returns whether the diagnostic is an error rather than a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Returns whether the problem causes the whole file to be ignored.
    pub fn is_file_ignored(&self) -> bool {
        self.is_file_ignored
    }

    /// Returns whether the problem may have changed or removed the agent `id`.
    pub fn affects_agent(&self, id: &str) -> bool {
        self.agent.as_deref().is_none_or(|agent| agent == id)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}: {}: {}",
            escape_control_chars(&self.format_location()),
            self.severity,
            escape_control_chars(&self.message)
        )?;
        if let Some((line, excerpt)) = self.line.zip(self.excerpt.as_ref()) {
            writeln!(f, "{line:>5} | {}", escape_control_chars(excerpt))?;
            writeln!(f, "      | {}^", " ".repeat(self.caret_indent))?;
        }
        writeln!(f, "      = {}", escape_control_chars(&self.effect))?;
        write!(f, "      = fix: {}", escape_control_chars(&self.fix))
    }
}

/// Sorts `raw_diagnostics` by offset and adds their lines and excerpts, in one pass over `text`.
pub(super) fn locate_diagnostics(
    file: &ConfigFile,
    text: &str,
    mut raw_diagnostics: Vec<RawDiagnostic>,
) -> Vec<Diagnostic> {
    if raw_diagnostics.is_empty() {
        return Vec::new();
    }
    raw_diagnostics.sort_by_key(|raw| raw.offset.unwrap_or(usize::MAX));
    let redacted_text = redact_source(text);
    let display_path = file.display_path();

    let mut position = Position::START;
    let mut diagnostics = Vec::new();
    for raw in raw_diagnostics {
        let mut diagnostic = Diagnostic {
            severity: raw.severity,
            file: file.path.clone(),
            line: None,
            column: None,
            message: redact(&raw.message).into(),
            effect: redact(raw.effect.as_deref().unwrap_or("file ignored")).into(),
            fix: redact(&raw.fix).into(),
            excerpt: None,
            agent: raw.agent,
            problem_count: raw.problem_count,
            kind: raw.kind,
            is_file_ignored: raw.effect.is_none(),
            caret_indent: 0,
            display_path: display_path.clone(),
        };
        if let Some(offset) = raw.offset {
            position.advance_to(text, offset);
            let excerpt = Excerpt::new(&redacted_text, offset);
            diagnostic.line = Some(position.line);
            diagnostic.column = Some(position.column);
            diagnostic.caret_indent = measure_width(&excerpt.before);
            diagnostic.excerpt = Some(excerpt.before + &excerpt.after);
        }
        diagnostics.push(diagnostic);
    }
    diagnostics
}

/// A byte offset in a text, with its 1-based line and column.
struct Position {
    offset: usize,
    line: usize,
    column: usize,
}

impl Position {
    const START: Self = Self {
        offset: 0,
        line: 1,
        column: 1,
    };

    /// Moves forward to `offset` in `text`.
    fn advance_to(&mut self, text: &str, offset: usize) {
        for character in text[self.offset..offset].chars() {
            if character == '\n' {
                self.line += 1;
                self.column = 1;
            } else {
                self.column += 1;
            }
        }
        self.offset = offset;
    }
}

/// The line around an offset, split at that offset and truncated to fit a narrow terminal.
struct Excerpt {
    before: String,
    after: String,
}

impl Excerpt {
    fn new(text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let reversed_before = take_line(before.chars().rev(), MAX_CHARS_BEFORE);
        let after = take_line(after.chars(), MAX_EXCERPT_CHARS - reversed_before.len());
        Self {
            before: reversed_before.iter().rev().collect(),
            after: after.iter().collect(),
        }
    }
}

/// Takes at most `max_count` characters before a line break, and appends `…` if there are more.
fn take_line(characters: impl Iterator<Item = char>, max_count: usize) -> Vec<char> {
    let mut line = Vec::new();
    for character in characters.take_while(|c| !matches!(c, '\n' | '\r')) {
        if line.len() == max_count {
            line.push('…');
            break;
        }
        line.push(if character == '\t' { ' ' } else { character });
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate_error(text: &str, offset: Option<usize>) -> Diagnostic {
        let file = ConfigFile {
            path: "/config.json".into(),
            checkout_root: None,
        };
        let raw = RawDiagnostic::new_error(offset, "message", "Fix.");
        locate_diagnostics(&file, text, vec![raw]).remove(0)
    }

    #[test]
    fn column_counts_characters_and_caret_counts_terminal_columns() {
        let text = "{\r\n\t\"id\": \"日本\", \"type\": 1}";
        assert_eq!(
            locate_error(text, text.find('1')).to_string(),
            [
                "/config.json:2:22: error: message",
                "    2 |  \"id\": \"日本\", \"type\": 1}",
                "      |                        ^",
                "      = file ignored",
                "      = fix: Fix.",
            ]
            .join("\n")
        );
    }

    #[test]
    fn diagnostic_without_offset_has_no_excerpt() {
        assert_eq!(
            locate_error("{}", None).to_string(),
            "/config.json: error: message\n      = file ignored\n      = fix: Fix."
        );
    }

    #[test]
    fn long_line_is_truncated_on_both_sides() {
        let excerpt = Excerpt::new(&("a".repeat(100) + &"b".repeat(100)), 100);
        assert_eq!(excerpt.before, format!("…{}", "a".repeat(40)));
        assert_eq!(excerpt.after, format!("{}…", "b".repeat(27)));
    }

    #[test]
    fn json_output_has_only_the_documented_keys() {
        assert_eq!(
            serde_json::to_value(locate_error("[]", Some(1))).unwrap(),
            serde_json::json!({
                "severity": "error",
                "file": "/config.json",
                "line": 1,
                "column": 2,
                "message": "message",
                "effect": "file ignored",
                "fix": "Fix.",
                "excerpt": "[]",
                "agent": null,
            })
        );
    }
}

//! Typed access to parsed JSON that records each problem and continues.
//!
//! A `read_*` method that returns `None` has reported an error. The error invalidates the
//! innermost [`Reader::read_or_skip`] scope, or the whole file if there is none. The `name`
//! parameters are how messages refer to the value, such as `"env"` or `a key`.

use std::collections::{BTreeMap, HashMap};

use jsonc_parser::ast::ObjectProp;
use jsonc_parser::common::Ranged;

use super::diagnostic::RawDiagnostic;
use super::{Fields, Severity};
use crate::text::{pluralize, truncate_end};

/// A value in the syntax tree, with its position in the text.
pub type Node<'text> = jsonc_parser::ast::Value<'text>;

/// The most errors, and the most warnings, that are reported for one file. The rest are counted.
const MAX_REPORTED_COUNT: usize = 100;
/// The longest agent id that is stored. Every diagnostic about an agent has a copy of its id.
const MAX_AGENT_ID_BYTES: usize = 1024;
/// The widest name that a message quotes in full.
const MAX_QUOTED_WIDTH: usize = 40;

/// Converts JSON nodes to typed values, and collects the diagnostics of one file.
#[derive(Default)]
pub struct Reader {
    diagnostics: Vec<RawDiagnostic>,
    error_count: usize,
    warning_count: usize,
    /// Whether the innermost scope has had an error, either reported or only counted.
    has_failed: bool,
}

impl Reader {
    /// Records `diagnostic`, unless there are too many of its severity.
    pub(super) fn report(&mut self, diagnostic: RawDiagnostic) {
        let count = match diagnostic.severity {
            Severity::Error => {
                self.has_failed = true;
                &mut self.error_count
            }
            Severity::Warning => &mut self.warning_count,
        };
        *count += 1;
        if *count <= MAX_REPORTED_COUNT {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Reports an error at `location`, which invalidates the innermost scope. Returns `None`.
    pub fn report_error<T>(
        &mut self,
        location: &impl Ranged,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Option<T> {
        let offset = Some(location.start());
        self.report(RawDiagnostic::new_error(offset, message, fix));
        None
    }

    /// Reports a warning at `location`. `effect` tells the user what gwt does with the value.
    pub fn report_warning(
        &mut self,
        location: &impl Ranged,
        message: impl Into<String>,
        effect: &str,
        fix: impl Into<String>,
    ) {
        self.report(RawDiagnostic {
            severity: Severity::Warning,
            effect: Some(effect.into()),
            ..RawDiagnostic::new_error(Some(location.start()), message, fix)
        });
    }

    /// Reports that `node` is not of `expected_type`, such as `an array`. Returns `None`.
    pub fn report_wrong_type<T>(
        &mut self,
        node: &Node,
        name: &str,
        expected_type: &str,
        fix: impl Into<String>,
    ) -> Option<T> {
        let actual_type = match node {
            Node::StringLit(_) => "a string",
            Node::NumberLit(_) => "a number",
            Node::BooleanLit(_) => "a boolean",
            Node::Object(_) => "an object",
            Node::Array(_) => "an array",
            Node::NullKeyword(_) => "null",
        };
        let message = format!("{name} must be {expected_type}, but is {actual_type}");
        self.report_error(node, message, fix)
    }

    /// Returns whether further warnings are only counted, so that no fix needs to be computed.
    pub fn is_omitting_warnings(&self) -> bool {
        self.warning_count >= MAX_REPORTED_COUNT
    }

    /// Returns whether the current scope has had an error. Outside all scopes, it is the file.
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Returns the diagnostics, followed by the numbers of errors and warnings that were omitted.
    pub(super) fn into_diagnostics(mut self) -> Vec<RawDiagnostic> {
        let omitted_errors = summarize_omitted(Severity::Error, self.error_count);
        let omitted_warnings = summarize_omitted(Severity::Warning, self.warning_count);
        self.diagnostics.extend(omitted_errors);
        self.diagnostics.extend(omitted_warnings);
        self.diagnostics
    }

    /// Runs `read` in a scope of its own, and discards its value if it reports an error.
    ///
    /// `effect` tells the user what was discarded. The error does not affect outer scopes.
    pub fn read_or_skip<T>(
        &mut self,
        effect: &str,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let first_index = self.diagnostics.len();
        let has_outer_failed = std::mem::take(&mut self.has_failed);
        let value = read(self);
        let has_failed = std::mem::replace(&mut self.has_failed, has_outer_failed);

        for diagnostic in &mut self.diagnostics[first_index..] {
            diagnostic.effect.get_or_insert_with(|| effect.into());
        }
        if has_failed { None } else { value }
    }

    /// Runs `read`, and attributes the diagnostics that it reports to the agent `id`.
    pub fn with_agent<T>(&mut self, id: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let first_index = self.diagnostics.len();
        let value = read(self);

        let id = &id[..id.floor_char_boundary(MAX_AGENT_ID_BYTES)];
        for diagnostic in &mut self.diagnostics[first_index..] {
            diagnostic.agent = Some(id.into());
        }
        value
    }

    /// Reads a string. It may not contain NUL, which no argument or variable can hold.
    pub fn read_string(&mut self, node: &Node, name: &str) -> Option<String> {
        let Node::StringLit(string) = node else {
            let fix = "Write one value, in double quotes.";
            return self.report_wrong_type(node, name, "a string", fix);
        };
        if string.value.contains('\0') {
            let message = format!("{name} contains a NUL character");
            return self.report_error(node, message, "Delete the \\u0000.");
        }
        Some(string.value.to_string())
    }

    /// Reads a string that is not blank, and trims its surrounding whitespace.
    pub fn read_nonempty_string(&mut self, node: &Node, name: &str) -> Option<String> {
        match self.read_string(node, name)?.trim() {
            "" => self.report_error(node, format!("{name} is empty"), "Fill it in."),
            trimmed => Some(trimmed.into()),
        }
    }

    /// Reads a boolean.
    pub fn read_boolean(&mut self, node: &Node, name: &str) -> Option<bool> {
        let Node::BooleanLit(boolean) = node else {
            let fix = "Write true or false, without quotes.";
            return self.report_wrong_type(node, name, "a boolean", fix);
        };
        Some(boolean.value)
    }

    /// Reads an array, and returns the items that `read_item` accepts.
    pub fn read_array<T>(
        &mut self,
        node: &Node,
        name: &str,
        mut read_item: impl FnMut(&mut Self, &Node) -> Option<T>,
    ) -> Option<Vec<T>> {
        let Node::Array(array) = node else {
            return self.report_wrong_type(node, name, "an array", "Put it in brackets: [ … ].");
        };
        let items = array.elements.iter();
        Some(items.filter_map(|item| read_item(self, item)).collect())
    }

    /// Reads an object with arbitrary keys, and returns the values that `read_value` accepts.
    pub fn read_map<T>(
        &mut self,
        node: &Node,
        name: &str,
        mut read_value: impl FnMut(&mut Self, &ObjectProp) -> Option<T>,
    ) -> Option<BTreeMap<String, T>> {
        let mut map = BTreeMap::new();
        for property in self.read_properties(node, name)? {
            if let Some(value) = read_value(self, property) {
                map.insert(property.name.as_str().into(), value);
            }
        }
        Some(map)
    }

    /// Reads an object with fixed keys, and warns of each key that `read_fields` does not request.
    pub fn read_object<'node, 'text, T>(
        &mut self,
        node: &'node Node<'text>,
        name: &str,
        read_fields: impl FnOnce(&mut Fields<'_, 'node, 'text>) -> Option<T>,
    ) -> Option<T> {
        let properties = self.read_properties(node, name)?;
        let mut fields = Fields::new(self, node, properties);
        let value = read_fields(&mut fields);
        fields.report_unknown_keys();
        value
    }

    /// Returns the properties of an object. Of duplicate keys, the last is kept, with a warning.
    fn read_properties<'node, 'text>(
        &mut self,
        node: &'node Node<'text>,
        name: &str,
    ) -> Option<Vec<&'node ObjectProp<'text>>> {
        let Node::Object(object) = node else {
            let fix = "Write it as { \"key\": value, … }.";
            return self.report_wrong_type(node, name, "an object", fix);
        };
        let mut properties = Vec::new();
        let mut index_by_key = HashMap::new();
        for property in &object.properties {
            let key = property.name.as_str();
            if let Some(&index) = index_by_key.get(key) {
                properties[index] = property;
                self.report_warning(
                    property,
                    format!("duplicate key {}", quote_key(key)),
                    "this later one is used",
                    "Delete one of the two.",
                );
            } else {
                index_by_key.insert(key, properties.len());
                properties.push(property);
            }
        }
        Some(properties)
    }
}

/// Returns a diagnostic for those of `total_count` problems that exceed the reporting limit.
fn summarize_omitted(severity: Severity, total_count: usize) -> Option<RawDiagnostic> {
    if total_count <= MAX_REPORTED_COUNT {
        return None;
    }
    let problem_count = total_count - MAX_REPORTED_COUNT;
    let omitted = pluralize(problem_count, &format!("more {severity}"));
    let fix = format!("Fix the first {MAX_REPORTED_COUNT}, then run `gwt config check` again.");
    let effect = match severity {
        Severity::Error => "each invalid entry or value is skipped",
        Severity::Warning => "the file is still read",
    };
    Some(RawDiagnostic {
        severity,
        effect: Some(effect.into()),
        problem_count,
        ..RawDiagnostic::new_error(None, format!("{omitted} not shown"), fix)
    })
}

/// Quotes a `name` from the file for a message, truncated if it is long.
pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", truncate_end(name, MAX_QUOTED_WIDTH))
}

/// Quotes `key` up to its first `=` or `:`. Writing `"NAME=value"` or `"NAME: value"` as a key is
/// a common mistake, and the value may be a secret.
pub(super) fn quote_key(key: &str) -> String {
    quote_name(key.split(['=', ':']).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::json::Parsed;

    fn read_strings(reader: &mut Reader, node: &Node) -> Option<Vec<String>> {
        reader.read_array(node, "the file", |reader, item| {
            reader.read_or_skip("item skipped", |reader| {
                reader.read_nonempty_string(item, "an item")
            })
        })
    }

    #[test]
    fn error_in_a_scope_skips_only_that_scope() {
        let parsed = Parsed::from_text(r#"[" a ", 1, " ", "\u0000", "b"]"#, read_strings);
        assert_eq!(
            parsed.list_problems(),
            [
                "item skipped: an item must be a string, but is a number",
                "item skipped: an item is empty",
                "item skipped: an item contains a NUL character",
            ]
        );
        assert!(!parsed.diagnostics[0].is_file_ignored());
        assert_eq!(parsed.value.unwrap(), ["a", "b"]);
    }

    #[test]
    fn error_outside_all_scopes_discards_the_file() {
        let parsed = Parsed::from_text(r#"[true, "no"]"#, |reader, root| {
            reader.read_array(root, "the file", |reader, item| {
                reader.read_boolean(item, "an item")
            })
        });
        assert_eq!(
            parsed.list_problems(),
            ["file ignored: an item must be a boolean, but is a string"]
        );
        assert!(parsed.diagnostics[0].is_file_ignored());
        assert_eq!(parsed.value, None);
    }

    #[test]
    fn successful_inner_scope_does_not_clear_an_outer_error() {
        let parsed = Parsed::from_text("1", |reader, root| {
            reader.read_or_skip("outer skipped", |reader| {
                reader.read_boolean(root, "the value");
                reader.read_or_skip("inner skipped", |_| Some(()))
            })
        });
        assert_eq!(
            parsed.list_problems(),
            ["outer skipped: the value must be a boolean, but is a number"]
        );
        assert_eq!(parsed.value, None);
    }

    #[test]
    fn last_duplicate_key_is_used() {
        let parsed = Parsed::from_text(r#"{"a": true, "a": false}"#, |reader, root| {
            reader.read_map(root, "the file", |reader, property| {
                reader.read_boolean(&property.value, "a value")
            })
        });
        assert_eq!(
            parsed.list_problems(),
            ["this later one is used: duplicate key \"a\""]
        );
        assert_eq!(parsed.value, Some([("a".into(), false)].into()));
    }

    #[test]
    fn errors_beyond_the_limit_are_counted() {
        let parsed = Parsed::from_text(&format!("[{}]", "1,".repeat(103)), read_strings);
        assert_eq!(parsed.diagnostics.len(), 101);
        assert_eq!(parsed.diagnostics[100].message, "3 more errors not shown");
        assert_eq!(parsed.diagnostics[100].problem_count, 3);
    }

    #[test]
    fn diagnostics_are_attributed_to_their_agent() {
        let parsed = Parsed::from_text("1", |reader, root| {
            reader.with_agent("aider", |reader| reader.read_boolean(root, "the value"))
        });
        assert!(parsed.diagnostics[0].affects_agent("aider"));
        assert!(!parsed.diagnostics[0].affects_agent("codex"));
    }

    #[test]
    fn quoted_key_omits_an_embedded_value() {
        assert_eq!(quote_key("TOKEN=hunter2"), "\"TOKEN\"");
        assert_eq!(quote_key("Token: hunter2"), "\"Token\"");
    }
}

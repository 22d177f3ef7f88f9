//! The fields of a JSON object with fixed keys.
//!
//! The known keys are those that the caller requests, so no separate list has to be maintained.

use jsonc_parser::ast::ObjectProp;
use jsonc_parser::common::Ranged;

use super::diagnostic::RawDiagnostic;
use super::reader::quote_key;
use super::{DiagnosticKind, Node, Reader};
use crate::text::find_similar_name;

/// An object that [`Reader::read_object`] is reading.
pub struct Fields<'reader, 'node, 'text> {
    pub reader: &'reader mut Reader,
    object: &'node Node<'text>,
    properties: Vec<&'node ObjectProp<'text>>,
    known_keys: Vec<&'static str>,
}

impl<'reader, 'node, 'text> Fields<'reader, 'node, 'text> {
    /// Wraps the `properties` of `object`. Errors are reported to `reader`.
    pub(super) fn new(
        reader: &'reader mut Reader,
        object: &'node Node<'text>,
        properties: Vec<&'node ObjectProp<'text>>,
    ) -> Self {
        Self {
            reader,
            object,
            properties,
            known_keys: Vec::new(),
        }
    }

    /// Returns the value of `key`, or `None` if it is absent or `null`.
    pub fn get_node(&self, key: &str) -> Option<&'node Node<'text>> {
        match &self.properties[self.find_index(key)?].value {
            Node::NullKeyword(_) => None,
            value => Some(value),
        }
    }

    /// Reads the value of `key` with `read`, which receives the quoted key as the value's name.
    pub fn read_optional<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Reader, &Node, &str) -> Option<T>,
    ) -> Option<T> {
        self.known_keys.push(key);
        read(self.reader, self.get_node(key)?, &format!("\"{key}\""))
    }

    /// Like [`Self::read_optional`], but reports an absent key and suggests `example` as its value.
    pub fn read_required<T>(
        &mut self,
        key: &'static str,
        example: &str,
        read: impl FnOnce(&mut Reader, &Node, &str) -> Option<T>,
    ) -> Option<T> {
        if self.get_node(key).is_none() {
            let message = format!("\"{key}\" is missing");
            let fix = format!("Add \"{key}\": {example}");
            self.reader.report(RawDiagnostic {
                kind: DiagnosticKind::MissingKey(key),
                ..RawDiagnostic::new_error(Some(self.object.start()), message, fix)
            });
        }
        self.read_optional(key, read)
    }

    /// Removes `key` from the object, so that it is neither reported as unknown nor suggested.
    pub fn take_property(&mut self, key: &str) -> Option<&'node ObjectProp<'text>> {
        let index = self.find_index(key)?;
        Some(self.properties.remove(index))
    }

    fn find_index(&self, key: &str) -> Option<usize> {
        self.properties
            .iter()
            .position(|property| property.name.as_str() == key)
    }

    /// Warns of each key that has not been requested.
    pub(super) fn report_unknown_keys(&mut self) {
        for &property in &self.properties {
            let key = property.name.as_str();
            if self.known_keys.contains(&key) {
                continue;
            }
            let message = format!("unknown key {}", quote_key(key));
            let fix = if self.reader.is_omitting_warnings() {
                String::new()
            } else {
                self.suggest_key(key)
            };
            self.reader
                .report_warning(property, message, "key ignored", fix);
        }
    }

    /// Returns the fix for `unknown_key`. A similar key that the object lacks is preferred.
    fn suggest_key(&self, unknown_key: &str) -> String {
        let (absent_keys, present_keys): (Vec<&str>, Vec<&str>) = self
            .known_keys
            .iter()
            .partition(|key| self.get_node(key).is_none());
        let suggestion = find_synonym(unknown_key, &self.known_keys)
            .or_else(|| find_similar_name(unknown_key, absent_keys))
            .or_else(|| find_similar_name(unknown_key, present_keys));
        match suggestion {
            Some(key) => format!("Did you mean \"{key}\"?"),
            None => format!(
                "Delete it. The keys here are {}.",
                self.known_keys.join(", ")
            ),
        }
    }
}

/// Returns the one of `known_keys` that other tools' configuration files call `key`.
fn find_synonym(key: &str, known_keys: &[&'static str]) -> Option<&'static str> {
    let synonyms: &[&str] = match key {
        "customAgents" | "agents" | "tools" => &["customCodingAgents"],
        "name" | "title" => &["displayName", "label"],
        "args" | "arguments" => &["defaultArgs", "arg"],
        "environment" => &["env"],
        "cmd" | "path" | "program" => &["command"],
        "model" => &["defaultModel"],
        _ => &[],
    };
    known_keys
        .iter()
        .copied()
        .find(|known_key| synonyms.contains(known_key))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::json::Parsed;

    fn read_command(text: &str) -> Parsed<String> {
        Parsed::from_text(text, |reader, root| {
            reader.read_object(root, "the file", |fields| {
                fields.read_optional("wait", Reader::read_boolean);
                fields.read_required("command", "\"make\"", Reader::read_string)
            })
        })
    }

    #[test]
    fn absent_or_null_required_key_is_reported_as_missing() {
        for text in ["{}", r#"{"command": null}"#] {
            let diagnostic = read_command(text).diagnostics.remove(0);
            assert_eq!(diagnostic.kind, DiagnosticKind::MissingKey("command"));
            assert_eq!(diagnostic.fix, r#"Add "command": "make""#);
        }
    }

    #[test]
    fn null_optional_key_is_accepted() {
        let parsed = read_command(r#"{"command": "make", "wait": null}"#);
        assert!(parsed.diagnostics.is_empty());
        assert_eq!(parsed.value.unwrap(), "make");
    }

    #[test]
    fn unknown_key_is_ignored_with_a_suggestion() {
        for (key, expected_fix) in [
            ("Wait", r#"Did you mean "wait"?"#),
            ("program", r#"Did you mean "command"?"#),
            ("xyz", "Delete it. The keys here are wait, command."),
        ] {
            let parsed = read_command(&format!(r#"{{"command": "make", "{key}": 1}}"#));
            assert_eq!(parsed.diagnostics[0].fix, expected_fix);
            assert_eq!(parsed.value.unwrap(), "make");
        }
    }
}

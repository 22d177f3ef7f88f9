//! Validates one agent entry before it is saved, with the same reader that loads tools.json.

use serde_json::{Value, json};

use super::read::AGENTS_KEY;
use super::{AgentEntry, BuiltinName, ToolsFile};
use crate::config::json::Source;
use crate::config::{ConfigFile, Diagnostic, DiagnosticKind};

/// The line of the generated document on which the entry's first field is written.
const FIRST_FIELD_LINE: usize = 2;

/// The result of validating an agent entry.
pub struct ValidatedEntry {
    /// The parsed entry, or `None` if it has an error.
    pub definition: Option<AgentEntry>,
    pub diagnostics: Vec<FieldDiagnostic>,
}

/// A diagnostic, with the top-level field of the entry that it belongs to.
pub struct FieldDiagnostic {
    /// The field's key. It is empty if the diagnostic belongs to no field.
    pub key: String,
    pub diagnostic: Diagnostic,
}

impl FieldDiagnostic {
    /// Returns whether the field itself is required and absent.
    pub fn is_missing(&self) -> bool {
        matches!(self.diagnostic.kind, DiagnosticKind::MissingKey(key) if key == self.key)
    }
}

impl ValidatedEntry {
    /// Validates `entry` as if it were the only agent in `file`.
    pub fn new(entry: &Value, file: &ConfigFile, builtins: &[BuiltinName]) -> Self {
        // With one field on each line, the line of a diagnostic identifies its field.
        let mut keys = Vec::new();
        let mut text = format!(r#"{{"version": "1.0.0", "{AGENTS_KEY}": [{{"#);
        for (key, value) in entry.as_object().into_iter().flatten() {
            keys.push(key.as_str());
            text += &format!("\n{}: {value},", json!(key));
        }
        text += "\n}]}";

        let tools_file = ToolsFile::parse(&Source::from_text(text), file, builtins);
        let mut diagnostics = Vec::new();
        for diagnostic in tools_file.diagnostics {
            let key = find_field_key(&diagnostic, &keys).unwrap_or_default();
            diagnostics.push(FieldDiagnostic {
                key: key.to_owned(),
                diagnostic,
            });
        }
        let parsed_entry = tools_file.entries.into_iter().next();
        Self {
            definition: parsed_entry.and_then(|entry| entry.definition),
            diagnostics,
        }
    }
}

/// Returns the key on the line of `diagnostic`, or else the key that it reports as missing.
fn find_field_key<'a>(diagnostic: &Diagnostic, keys: &[&'a str]) -> Option<&'a str> {
    if let Some(index) = diagnostic.line?.checked_sub(FIRST_FIELD_LINE) {
        return keys.get(index).copied();
    }
    match diagnostic.kind {
        DiagnosticKind::MissingKey(key) => Some(key),
        DiagnosticKind::Other => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diagnostics_are_assigned_to_their_top_level_fields() {
        let entry = json!({
            "id": "a b",
            "type": "command",
            "command": "a",
            "models": [{"id": "m", "label": "M"}],
        });
        let file = ConfigFile {
            path: "/tools.json".into(),
            checkout_root: None,
        };
        let validated = ValidatedEntry::new(&entry, &file, &[]);
        let fields: Vec<_> = validated
            .diagnostics
            .iter()
            .map(|field| (field.key.as_str(), field.is_missing()))
            .collect();
        assert_eq!(
            fields,
            [("displayName", true), ("id", false), ("models", false)]
        );
        assert_eq!(validated.definition, None);
    }
}

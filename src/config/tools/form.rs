//! Converts the fields of an agent entry to editable text, and back.
//!
//! The conversion to text is lossy, so a field, line or word that the user has not changed keeps
//! its original JSON value.

use serde_json::{Map, Value, json};

use crate::config::json::redact_arguments;
use crate::text::{Redaction, escape_control_chars, format_shell_command, redact};

/// The text of an empty array. An empty text means that the field is absent.
const EMPTY_ARRAY: &str = "[]";
const CHOICE_KEYS: [&str; 3] = ["id", "label", "arg"];

/// How the value of a field is written as text.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    /// A string.
    Text,
    /// An array, written as shell words.
    Arguments,
    /// An object, written as one `NAME=value` on each line.
    Variables,
    /// An array, written as one `id | label | arg` on each line.
    Choices,
}

/// One field of the form that edits an agent entry.
pub struct FormField {
    /// The key in the entry. A dot separates nested keys, as in `modeArgs.resume`.
    pub key: &'static str,
    pub kind: FieldKind,
    pub help: &'static str,
}

/// The fields of the form, in display order.
pub const FORM_FIELDS: [FormField; 18] = [
    FormField {
        key: "id",
        kind: FieldKind::Text,
        help: "The name for gwt run -a: letters, digits and dashes.",
    },
    FormField {
        key: "displayName",
        kind: FieldKind::Text,
        help: "The name shown in the wizard.",
    },
    FormField {
        key: "type",
        kind: FieldKind::Text,
        help: "command (on PATH), path (a file) or bunx (an npm package).",
    },
    FormField {
        key: "command",
        kind: FieldKind::Text,
        help: "The program alone, without arguments.",
    },
    FormField {
        key: "extends",
        kind: FieldKind::Text,
        help: "A built-in's id, such as claude-code, from which empty fields are inherited.",
    },
    FormField {
        key: "defaultArgs",
        kind: FieldKind::Arguments,
        help: "Arguments for every launch, quoted as in a shell.",
    },
    FormField {
        key: "modeArgs.normal",
        kind: FieldKind::Arguments,
        help: "Arguments for a new conversation.",
    },
    FormField {
        key: "modeArgs.continue",
        kind: FieldKind::Arguments,
        help: "Arguments to continue; [] offers the mode with none.",
    },
    FormField {
        key: "modeArgs.resume",
        kind: FieldKind::Arguments,
        help: "Arguments to pick a conversation; [] offers the mode with none.",
    },
    FormField {
        key: "permissionSkipArgs",
        kind: FieldKind::Arguments,
        help: "Arguments that disable permission checks.",
    },
    FormField {
        key: "env",
        kind: FieldKind::Variables,
        help: "NAME=value, one per line. ${NAME} expands to your own variable.",
    },
    FormField {
        key: "models",
        kind: FieldKind::Choices,
        help: "One per line: id | label | arguments",
    },
    FormField {
        key: "defaultModel",
        kind: FieldKind::Text,
        help: "The id of the model to use when none is chosen.",
    },
    FormField {
        key: "efforts",
        kind: FieldKind::Choices,
        help: "One per line: id | label | arguments",
    },
    FormField {
        key: "defaultEffort",
        kind: FieldKind::Text,
        help: "The id of the effort to use when none is chosen.",
    },
    FormField {
        key: "promptArgs",
        kind: FieldKind::Arguments,
        help: "Arguments for a first prompt, such as: --message {prompt}",
    },
    FormField {
        key: "headlessArgs",
        kind: FieldKind::Arguments,
        help: "Arguments for a headless run, with {prompt} among them.",
    },
    FormField {
        key: "versionCommand",
        kind: FieldKind::Text,
        help: "A command that prints the version.",
    },
];

impl FormField {
    fn get_value<'a>(&self, entry: &'a Value) -> &'a Value {
        self.key.split('.').fold(entry, |value, key| &value[key])
    }

    /// Returns the editable text of this field of `entry`.
    pub fn format_value(&self, entry: &Value) -> String {
        match (self.kind, self.get_value(entry)) {
            (FieldKind::Arguments | FieldKind::Choices, Value::Array(items))
                if items.is_empty() =>
            {
                EMPTY_ARRAY.into()
            }
            (FieldKind::Arguments, Value::Array(items)) => {
                format_shell_command(items.iter().map(format_scalar))
            }
            (FieldKind::Choices, Value::Array(items)) => {
                let lines: Vec<_> = items.iter().map(format_choice).collect();
                lines.join("\n")
            }
            (FieldKind::Variables, Value::Object(variables)) => {
                let lines: Vec<_> = variables
                    .iter()
                    .map(|(name, value)| format_variable(name, value))
                    .collect();
                lines.join("\n")
            }
            (_, value) => format_scalar(value),
        }
    }

    /// Summarizes the field's `text` on one line, without secrets or the values of variables.
    pub fn summarize_text(&self, text: &str) -> String {
        match self.kind {
            FieldKind::Text | FieldKind::Arguments => redact_words(text),
            FieldKind::Variables => list_line_names(text, '='),
            FieldKind::Choices => list_line_names(text, '|'),
        }
    }

    /// Sets this field of `entry` to the value of `text`, or removes it if `text` is blank.
    /// Returns the message to display if `text` is malformed.
    pub fn apply_text(&self, entry: &mut Value, text: &str) -> Result<(), &'static str> {
        let old_value = self.get_value(entry);
        let has_expected_type = match self.kind {
            FieldKind::Text => old_value.is_string(),
            FieldKind::Arguments | FieldKind::Choices => old_value.is_array(),
            FieldKind::Variables => old_value.is_object(),
        };
        // A value of the wrong type is parsed even if its text is unchanged, which repairs it.
        if text == self.format_value(entry) && (has_expected_type || old_value.is_null()) {
            return Ok(());
        }

        let new_value = if text.trim().is_empty() {
            None
        } else {
            Some(self.parse_text(text, old_value)?)
        };
        set_nested_value(entry, self.key, new_value);
        Ok(())
    }

    fn parse_text(&self, text: &str, old_value: &Value) -> Result<Value, &'static str> {
        let old_items = old_value.as_array().map_or(&[][..], Vec::as_slice);
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        match self.kind {
            FieldKind::Text => Ok(text.trim().into()),
            FieldKind::Arguments | FieldKind::Choices if text.trim() == EMPTY_ARRAY => {
                Ok(json!([]))
            }
            FieldKind::Arguments => parse_arguments(text, old_items),
            FieldKind::Choices => lines.map(|line| parse_choice(line, old_items)).collect(),
            FieldKind::Variables => lines.map(|line| parse_variable(line, old_value)).collect(),
        }
    }
}

/// Formats `value` on one line: a string without quotes, `null` as nothing, and the rest as JSON.
fn format_scalar(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => escape_control_chars(text).into(),
        _ => value.to_string(),
    }
}

fn format_choice(choice: &Value) -> String {
    if !choice.is_object() {
        return format_scalar(choice);
    }
    let parts = CHOICE_KEYS.map(|key| format_scalar(&choice[key]));
    parts.join(" | ")
}

fn format_variable(name: &str, value: &Value) -> String {
    format!("{}={}", escape_control_chars(name), format_scalar(value))
}

/// Masks the secrets in the shell words of `text`, which may have an unclosed quote.
fn redact_words(text: &str) -> String {
    let words = shlex::split(text).unwrap_or_else(|| text.split(' ').map(String::from).collect());
    let redacted_words = redact_arguments(&words);
    if redacted_words == words {
        Redaction::Configuration.redact_text(text).into()
    } else {
        format_shell_command(redacted_words)
    }
}

/// Lists what precedes `separator` on each line of `text`.
fn list_line_names(text: &str, separator: char) -> String {
    let names: Vec<_> = text
        .lines()
        .filter_map(|line| line.split(separator).next())
        .map(str::trim)
        .collect();
    redact(&names.join(", ")).into()
}

fn parse_arguments(text: &str, old_items: &[Value]) -> Result<Value, &'static str> {
    let mut items = Vec::new();
    for word in shlex::split(text).ok_or("a quote is never closed")? {
        match old_items.iter().find(|item| format_scalar(item) == word) {
            Some(old_item) => items.push(old_item.clone()),
            None => items.push(word.into()),
        }
    }
    Ok(Value::Array(items))
}

/// Returns the name and the value of the variable on `line`.
fn parse_variable(line: &str, old_variables: &Value) -> Result<(String, Value), &'static str> {
    for (name, value) in old_variables.as_object().into_iter().flatten() {
        if format_variable(name, value) == line {
            return Ok((name.clone(), value.clone()));
        }
    }
    let (name, value) = line.split_once('=').ok_or("each line is NAME=value")?;
    Ok((name.trim().into(), value.into()))
}

fn parse_choice(line: &str, old_choices: &[Value]) -> Result<Value, &'static str> {
    if let Some(old_choice) = old_choices.iter().find(|old| format_choice(old) == line) {
        return Ok(old_choice.clone());
    }
    let parts: Vec<_> = line.splitn(CHOICE_KEYS.len(), '|').map(str::trim).collect();
    if parts.len() < CHOICE_KEYS.len() {
        return Err("each line is id | label | arguments");
    }

    // An edited choice keeps the keys that the form does not show.
    let old_choice = old_choices.iter().find(|old| old["id"] == parts[0]);
    let mut choice = old_choice.cloned().unwrap_or(json!({}));
    for (key, part) in CHOICE_KEYS.into_iter().zip(parts) {
        choice[key] = part.into();
    }
    Ok(choice)
}

/// Sets the value at the dotted `path` in `object`, or removes it if `value` is `None`.
fn set_nested_value(object: &mut Value, path: &str, value: Option<Value>) {
    if !object.is_object() {
        *object = Map::new().into();
    }
    if let Some((outer_key, inner_path)) = path.split_once('.') {
        set_nested_value(&mut object[outer_key], inner_path, value);
    } else if let Some(value) = value {
        object[path] = value;
    } else if let Some(fields) = object.as_object_mut() {
        fields.shift_remove(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::tools::AgentEntry;

    fn get_field(key: &str) -> &'static FormField {
        FORM_FIELDS.iter().find(|field| field.key == key).unwrap()
    }

    #[test]
    fn form_has_every_field_of_an_entry() {
        let entry = serde_json::to_value(AgentEntry::default()).unwrap();
        for key in entry.as_object().unwrap().keys() {
            let mut fields = FORM_FIELDS.iter();
            assert!(
                fields.any(|field| field.key.split('.').next() == Some(key)),
                "{key}"
            );
        }
    }

    #[test]
    fn unedited_values_are_preserved_exactly() {
        let mut entry = json!({
            "defaultArgs": ["a\nb", 3, "it's"],
            "env": {"N": 1, "S": "x\ty", "U": null},
            "unknown": 1,
            "models": [
                {"id": "a|b", "label": "A", "arg": ""},
                {"id": "m", "label": "M", "arg": "-m", "note": 1},
            ],
        });
        let mut expected = entry.clone();
        expected["defaultArgs"] = json!(["a\nb", 3, "it's", "c d"]);
        expected["env"]["K"] = "v=w".into();
        expected["models"][1]["label"] = "New".into();
        expected["modeArgs"] = json!({"continue": []});

        for field in &FORM_FIELDS {
            let text = field.format_value(&entry);
            let edited_text = match field.key {
                "defaultArgs" => text + " 'c d'",
                "env" => text + "\nK=v=w",
                "models" => text.replace("| M |", "| New |"),
                "modeArgs.continue" => "[]".into(),
                _ => text,
            };
            field.apply_text(&mut entry, &edited_text).unwrap();
        }
        assert_eq!(entry, expected);
    }

    #[test]
    fn blank_text_removes_the_field() {
        let mut entry = json!({"id": "a", "env": {"A": "1"}});
        get_field("env").apply_text(&mut entry, " \n").unwrap();
        assert_eq!(entry, json!({"id": "a"}));
    }

    #[test]
    fn unchanged_text_repairs_a_value_of_the_wrong_type() {
        let mut entry = json!({"defaultArgs": "-a -b"});
        let field = get_field("defaultArgs");
        field.apply_text(&mut entry, "-a -b").unwrap();
        assert_eq!(entry, json!({"defaultArgs": ["-a", "-b"]}));
    }

    #[test]
    fn summary_omits_the_values_of_variables() {
        assert_eq!(get_field("env").summarize_text("A=1\nB=2"), "A, B");
    }
}

//! Extracts references from JSON definitions and settings, guided by the names of their keys.

use serde_json::Value;

use super::{CommandContext, References, Usage};
use crate::config::trust::shell::parse_script;

/// Settings whose values are displayed or matched, and never executed.
#[rustfmt::skip]
const PROSE_KEYS: &[&str] = &[
    "id", "displayName", "label", "title", "name", "description", "prompt", "matcher",
    "statusMessage",
];
/// Settings that grant or deny tools. A rule such as `Bash(npm test:*)` executes nothing.
#[rustfmt::skip]
const PERMISSION_KEYS: &[&str] = &[
    "permissions", "permission", "allowed-tools", "allowedTools", "allowed", "core", "coreTools",
    "excludeTools", "disallowedTools",
];

impl References {
    /// Adds the strings of a definition or a settings file. `key` is the name of `value`.
    pub fn add_settings(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(_) if PROSE_KEYS.contains(&key) => {}
            _ if PERMISSION_KEYS.contains(&key) || (key == "tools" && !value.is_object()) => {}
            Value::String(text) if key == "cwd" => self.add_name(text, Usage::WorkingDirectory),
            Value::String(text) => {
                self.add_name(text, Usage::File);
                self.add_shell_code(text, Usage::Executed);
            }
            Value::Array(items) => {
                let is_argument_list = key == "command" || is_arguments_key(key);
                if is_argument_list {
                    self.add_argument_list(None, value);
                }
                for item in items {
                    if !is_argument_list || !item.is_string() {
                        self.add_settings("", item);
                    }
                }
            }
            Value::Object(variables) if ["env", "environment"].contains(&key) => {
                for (name, value) in variables {
                    self.add_assignment(name, value.as_str().unwrap_or_default(), Usage::Executed);
                }
            }
            Value::Object(fields) => {
                let program = fields.get("command").and_then(Value::as_str);
                for (field_key, field) in fields {
                    if program.is_some() && field.is_array() && is_arguments_key(field_key) {
                        self.add_argument_list(program, field);
                    } else if key == "modeArgs" {
                        // Each member is an argument list, although its own key does not say so.
                        self.add_settings(key, field);
                    } else {
                        self.add_settings(field_key, field);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_argument_list(&mut self, program: Option<&str>, arguments: &Value) {
        let arguments = arguments
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let mut words = Vec::new();
        for argument in program.into_iter().chain(arguments) {
            // Agents expand variables in an argument, as a shell does in double quotes.
            let script = parse_script(&format!("\"{}\"", argument.replace('"', "\\\"")));
            for command in script.commands {
                words.extend(command.words);
            }
            for code in script.substitutions {
                self.add_shell_code(&code, Usage::Executed);
            }
        }
        self.add_command(&words, CommandContext::new(Usage::Executed));
    }
}

fn is_arguments_key(key: &str) -> bool {
    key.to_lowercase().ends_with("args")
}

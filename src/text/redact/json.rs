//! Redacts a JSON definition, using its structure to distinguish data from commands.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::arguments::{self, LAUNCHER_WORDS};
use super::classify::{self, NameKind};
use super::credentials::{self, find_run_end, find_run_start, is_word_byte};
use super::{Redaction, apply_mask, merge_ranges, scan, update_text};

/// The words after which the next word is executed, in addition to [`LAUNCHER_WORDS`].
#[rustfmt::skip]
const EVALUATING_WORDS: &[&str] = &[
    "-c", "-lc", "-e", "sudo", "nohup", "xargs", "then", "else", "do",
];
/// A command that calls one of these may evaluate any variable that it names.
const EVALUATING_FUNCTIONS: &[&str] = &["eval", "execSync", "system", "popen"];

impl Redaction {
    /// Masks the secrets in every string of `value`. An array of strings is treated as an argument
    /// list, and the members of `env` and of `headers` as variables.
    pub fn redact_json(self, value: &mut Value) {
        let mut evaluated_names = HashSet::new();
        if self == Self::Approval {
            collect_evaluated_names("", value, MemberKind::Field, &mut evaluated_names);
        }
        let redactor = JsonRedactor {
            redaction: self,
            evaluated_names,
        };
        redactor.redact_member("", value, MemberKind::Field);
    }
}

/// What the name of an object's member is.
#[derive(Clone, Copy, PartialEq)]
enum MemberKind {
    /// The name of a setting.
    Field,
    /// The name of an environment variable or of an HTTP header.
    Variable,
}

impl MemberKind {
    /// Returns the kind of the members of the object `object_name`.
    fn for_object(object_name: &str) -> Self {
        if has_variables(object_name) {
            Self::Variable
        } else {
            Self::Field
        }
    }
}

struct JsonRedactor {
    redaction: Redaction,
    /// The variables that the definition runs as commands.
    evaluated_names: HashSet<String>,
}

impl JsonRedactor {
    fn redact_member(&self, name: &str, value: &mut Value, kind: MemberKind) {
        match value {
            Value::String(text) if kind == MemberKind::Variable => {
                mask_secrets(text, self.find_variable_secrets(name, text))
            }
            Value::String(text) => mask_secrets(text, self.find_field_secrets(name, text)),
            Value::Array(items) => {
                let mut previous = String::new();
                for item in items {
                    if let Value::String(text) = item {
                        let secrets = self.find_item_secrets(name, &previous, text);
                        text.clone_into(&mut previous);
                        mask_secrets(text, secrets);
                    } else {
                        self.redact_member(name, item, MemberKind::Field);
                    }
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.redact_member(key, member, MemberKind::for_object(name));
                }
            }
            _ => {}
        }
    }

    fn find_field_secrets(&self, name: &str, text: &str) -> Vec<Range<usize>> {
        if classify::is_secret_field(name, text, self.redaction) {
            return get_whole_range(text);
        }
        self.find_embedded_secrets(text, classify::has_letter_suffix(name, "url"))
    }

    /// Returns the secrets in `text`, which follows `previous` in the array `name`.
    fn find_item_secrets(&self, name: &str, previous: &str, text: &str) -> Vec<Range<usize>> {
        let is_argument = is_argument_list(name) && !is_evaluating_word(previous);
        let variable = if has_variables(name) {
            text.split_once('=')
        } else if is_argument && arguments::is_header_option(previous) {
            text.split_once(':')
        } else {
            None
        };
        if let Some((variable_name, value)) = variable {
            let offset = text.len() - value.trim_start().len();
            let secrets = self
                .find_variable_secrets(variable_name, &text[offset..])
                .into_iter();
            return secrets
                .map(|secret| offset + secret.start..offset + secret.end)
                .collect();
        }
        let mut secrets = arguments::find_argument_secrets(previous, text, self.redaction);
        if is_argument {
            secrets.extend(self.find_url_data_secrets(text));
        }
        secrets
    }

    /// Returns all of `value` if it is a secret, else the secrets in it, such as the password in a
    /// URL.
    fn find_variable_secrets(&self, name: &str, value: &str) -> Vec<Range<usize>> {
        let kind = classify::classify_variable_name(name);
        let is_evaluated = self.evaluated_names.contains(name);
        // bash defines a function from a variable such as `BASH_FUNC_token%%`.
        let is_data = !is_evaluated && kind != NameKind::Executable && !name.contains(['%', '(']);
        let has_secret_name = matches!(kind, NameKind::Secret | NameKind::Ambiguous);
        let is_secret = if self.redaction != Redaction::Output && is_data && has_secret_name {
            is_literal_data(value)
        } else {
            classify::is_secret_variable(name, value, self.redaction)
                && (!is_evaluated || classify::is_opaque(value))
        };
        if is_secret {
            get_whole_range(value)
        } else {
            self.find_embedded_secrets(value, is_data)
        }
    }

    fn find_embedded_secrets(&self, text: &str, is_data: bool) -> Vec<Range<usize>> {
        let mut secrets = scan::find_value_secrets(text, self.redaction);
        if is_data {
            secrets.extend(self.find_url_data_secrets(text));
        }
        secrets
    }

    /// Returns the secrets in `text`, if it is a URL. No shell evaluates it, so they may contain
    /// shell syntax.
    fn find_url_data_secrets(&self, text: &str) -> Vec<Range<usize>> {
        if self.redaction == Redaction::Approval
            && credentials::find_authority_start(text).is_some()
        {
            return scan::find_secrets(text, Redaction::Configuration)
                .into_iter()
                .filter(|secret| !has_reference(&text[secret.clone()]))
                .collect();
        }
        Vec::new()
    }
}

fn get_whole_range(text: &str) -> Vec<Range<usize>> {
    std::iter::once(0..text.len()).collect()
}

fn mask_secrets(text: &mut String, secrets: Vec<Range<usize>>) {
    update_text(text, |text| apply_mask(text, &merge_ranges(secrets)));
}

/// Returns whether the members of `name` are environment variables or HTTP headers. Those of
/// Codex's `env_http_headers` are the names of variables.
fn has_variables(name: &str) -> bool {
    matches!(name, "env" | "environment")
        || classify::has_letter_suffix(name, "headers") && !name.starts_with("env_")
}

fn is_argument_list(name: &str) -> bool {
    classify::has_letter_suffix(name, "args")
}

/// Returns whether `value` takes a part from a variable or a file. The user must see its source.
fn has_reference(value: &str) -> bool {
    ["${", "{env:", "{file:"]
        .iter()
        .any(|syntax| value.contains(syntax))
        && value.contains('}')
}

/// Returns whether `value` is itself the data, and no reference, location, placeholder or switch.
fn is_literal_data(value: &str) -> bool {
    let credential = value.strip_prefix("Bearer ").unwrap_or(value);
    // A generated key may start like a command substitution.
    let is_unclosed_substitution = value.starts_with("$(") && !value.ends_with(')');
    !(classify::is_placeholder(credential) && !is_unclosed_substitution
        || has_reference(value)
        || classify::is_explicit_location(value)
        || classify::is_small_number(value))
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_evaluating_word(word: &str) -> bool {
    let word = word.rsplit('/').next().unwrap_or(word);
    LAUNCHER_WORDS.contains(&word) || EVALUATING_WORDS.contains(&word)
}

/// Adds to `names` each variable that a command in `value`, the member `name`, runs.
fn collect_evaluated_names(
    name: &str,
    value: &Value,
    kind: MemberKind,
    names: &mut HashSet<String>,
) {
    match value {
        Value::String(text) => {
            let is_command = match classify::classify_name(name) {
                NameKind::Executable => true,
                NameKind::Unknown => kind == MemberKind::Field,
                _ => false,
            };
            collect_command_names(text, is_command, names);
        }
        Value::Array(items) => {
            let mut previous = "";
            for item in items {
                if let Value::String(text) = item {
                    let is_command = !is_argument_list(name) || is_evaluating_word(previous);
                    collect_command_names(text, is_command, names);
                    previous = text;
                } else {
                    collect_evaluated_names(name, item, MemberKind::Field, names);
                }
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                collect_evaluated_names(key, member, MemberKind::for_object(name), names);
            }
        }
        _ => {}
    }
}

/// Adds to `names` each variable that `text` runs. With `is_command`, its first word is run.
fn collect_command_names(text: &str, is_command: bool, names: &mut HashSet<String>) {
    if !is_command && !text.contains("$(") {
        return;
    }
    let words = text.split(|c: char| !u8::try_from(c).is_ok_and(is_name_byte));
    let mut piped_programs = text
        .split('|')
        .skip(1)
        .filter_map(|stage| stage.split_whitespace().next());
    if words
        .clone()
        .any(|word| EVALUATING_FUNCTIONS.contains(&word))
        || piped_programs.any(is_evaluating_word)
    {
        names.extend(words.map(String::from));
        return;
    }
    for (index, _) in text.match_indices('$') {
        let before = text[..index].trim_end_matches([' ', '\t', '"', '\'']);
        let word_start = find_run_start(before, before.len(), |byte| {
            is_word_byte(byte) || byte == b'.'
        });
        let is_run = before.is_empty() && is_command
            || before.ends_with([';', '&', '|', '(', '{', '`', '\n'])
            || is_evaluating_word(&before[word_start..]);
        if is_run {
            let start = find_run_end(text, index + 1, |byte| byte == b'{');
            names.insert(text[start..find_run_end(text, start, is_name_byte)].into());
        }
    }
}

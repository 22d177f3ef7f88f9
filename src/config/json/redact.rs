//! Masks a file's text before a line of it is quoted.
//!
//! The file may be broken or its keys misspelled, so this cannot look for `env` values. It masks
//! every value except those directly under a known key, and passes those to the redactor.

use std::ops::Range;

use crate::text::{MASK, Redaction};

/// The keys whose values are quoted, apart from any secrets that the redactor finds in them.
#[rustfmt::skip]
const VISIBLE_KEYS: &[&str] = &[
    "version", "customCodingAgents", "customTools", "id", "displayName", "extends", "type",
    "command", "defaultArgs", "modeArgs", "normal", "continue", "resume", "permissionSkipArgs",
    "models", "efforts", "label", "arg", "defaultModel", "defaultEffort", "promptArgs",
    "headlessArgs", "versionCommand", "base", "worktreePath", "$schema", "commands", "title",
    "wait", "setup", "trashDays", "spare", "longLivedBranches",
];

/// Everything inside these is masked, even under a visible key.
const SECRET_SECTIONS: [&str; 2] = ["env", "profiles"];

const QUOTES: [char; 4] = ['"', '\'', '“', '”'];

/// The visibility of the values after a key, or inside an open bracket.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// Whether the key, or an enclosing key, is one of [`SECRET_SECTIONS`].
    is_secret: bool,
    /// Whether the key is one of [`VISIBLE_KEYS`], outside all secret sections.
    is_visible: bool,
}

/// Returns `text` with `*` in place of each byte that may be part of a secret, so that all byte
/// offsets stay valid.
pub(super) fn redact_source(text: &str) -> String {
    let mut is_masked = vec![false; text.len()];
    let mut secrets = find_hidden_values(text);
    secrets.extend(Redaction::Output.find_secrets(text));
    for secret in secrets {
        is_masked[secret].fill(true);
    }

    let mut redacted = String::with_capacity(text.len());
    for (offset, c) in text.char_indices() {
        if is_masked[offset] && !QUOTES.contains(&c) && !matches!(c, '\r' | '\n') {
            redacted.extend(std::iter::repeat_n('*', c.len_utf8()));
        } else {
            redacted.push(c);
        }
    }
    redacted
}

/// Returns `arguments` with secrets and the values of variables masked, for use in a diagnostic.
pub fn redact_arguments(arguments: &[String]) -> Vec<String> {
    let mut redacted = Redaction::Configuration.redact_arguments(arguments);
    for argument in &mut redacted {
        if let Some(value) = find_variable_values(argument).first() {
            argument.replace_range(value.start.., MASK);
        }
    }
    redacted
}

/// Returns the byte ranges of `text` to mask. It scans tokens, because `text` may not parse.
fn find_hidden_values(text: &str) -> Vec<Range<usize>> {
    let mut hidden = Vec::new();
    let mut open_scopes: Vec<Scope> = Vec::new();
    let mut scope = Scope::default();
    let mut expects_value = false;
    let mut previous_value = "";
    let mut offset = 0;
    while let Some(c) = text[offset..].chars().next() {
        let rest = &text[offset..];
        let is_in_secret = open_scopes.last().is_some_and(|outer| outer.is_secret);
        let mut length = c.len_utf8();
        if c.is_ascii_whitespace() {
            expects_value &= c != '\n';
        } else if "{}[],".contains(c) {
            match c {
                '{' | '[' => open_scopes.push(Scope {
                    is_secret: is_in_secret || scope.is_secret,
                    ..scope
                }),
                '}' | ']' => scope = open_scopes.pop().unwrap_or_default(),
                _ => {}
            }
            scope.is_secret = false;
            expects_value = false;
        } else if !expects_value && let Some(key) = parse_key(rest) {
            length = key.length;
            scope.is_secret = SECRET_SECTIONS
                .iter()
                .any(|name| key.name.to_lowercase().starts_with(name));
            scope.is_visible = !is_in_secret && VISIBLE_KEYS.contains(&key.name);
            expects_value = true;
            previous_value = "";
        } else {
            length = get_value_length(rest);
            let unquoted = rest[..length].trim_start_matches(QUOTES);
            let start = offset + length - unquoted.len();
            let value = unquoted.trim_end_matches(QUOTES);
            if scope.is_visible && !rest.starts_with("//") {
                let mut secrets =
                    Redaction::Configuration.find_argument_secrets(previous_value, value);
                secrets.extend(find_variable_values(value));
                for secret in secrets {
                    hidden.push(start + secret.start..start + secret.end);
                }
                previous_value = value;
            } else {
                hidden.push(offset..offset + length);
            }
        }
        offset += length;
    }
    hidden
}

/// An object key in the text.
struct Key<'a> {
    name: &'a str,
    /// The length in bytes, including the quotes and the colon.
    length: usize,
}

/// Parses the key that `text` starts with, whether quoted or not.
fn parse_key(text: &str) -> Option<Key<'_>> {
    let unquoted = text.strip_prefix(QUOTES).unwrap_or(text);
    let after_name =
        unquoted.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_$.-".contains(c));
    let name = &unquoted[..unquoted.len() - after_name.len()];
    let after_key = if unquoted.len() < text.len() {
        after_name.strip_prefix(QUOTES)?
    } else {
        after_name
    };
    let rest = after_key
        .trim_start_matches([' ', '\t'])
        .strip_prefix(':')?;
    if name.is_empty() {
        return None;
    }
    Some(Key {
        name,
        length: text.len() - rest.len(),
    })
}

/// Returns the length of the string, line comment or bare word that `text` starts with.
fn get_value_length(text: &str) -> usize {
    if text.starts_with("//") {
        return text.find('\n').unwrap_or(text.len());
    }
    if !text.starts_with('"') {
        return text
            .find(|c: char| c.is_ascii_whitespace() || "{}[],\"".contains(c))
            .unwrap_or(text.len());
    }
    let mut is_escaped = false;
    for (offset, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return offset,
            '"' if !is_escaped => return offset + 1,
            _ => is_escaped = c == '\\' && !is_escaped,
        }
    }
    text.len()
}

/// Returns the range of the value of each `NAME=value` word in `command`. Like the values in `env`,
/// these never appear in a diagnostic.
fn find_variable_values(command: &str) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut start = 0;
    for word in command.split(' ') {
        if let Some((name, _)) = word.split_once('=')
            && name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            values.push(start + name.len() + 1..start + word.len());
        }
        start += word.len() + 1;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_in_malformed_files() {
        for text in [
            r#"{"env": {"KEY": "hunter2"}}"#,
            r#"{"env": {"id": "hunter2", "command": "hunter2"}}"#,
            r#"{"Environment": {"type": "hunter2"}}"#,
            r#"{"id": "a", "evn": {"KEY": "hunter2"}}"#,
            r#"{"id": "a", "env": "KEY=hunter2"}"#,
            r#"{"id": "a", "env": ["KEY=hunter2"]}"#,
            r#"{"id": "a", "env": {"KEY=hunter2": ""}}"#,
            r#"{"id": "a", env: {KEY: hunter2:x}}"#,
            r#"{"id": "a", "env": {"KEY" "hunter2"}}"#,
            r#"{"id": "a", "env": {“KEY”: “hunter2”}}"#,
            r#"{"id": "a", "env": {"KEY": "a"hunter2"}}"#,
            r#"{"command": "K=hunter2 sh"}"#,
            r#"{"command": "tool --api-key hunter2"}"#,
            r#"{"defaultArgs": ["--api-key", "hunter2"]}"#,
            r#"{"defaultArgs": ['--api-key' 'hunter2']}"#,
            r#"{"models": [{"arg": "--url https://me:hunter2@host"}]}"#,
            r#"{"id": "a", // "KEY": "hunter2""#,
            "{\"id\": \"a\", \"env\": {\"KEY\":\n\"hunter2",
        ] {
            let redacted = redact_source(text);
            assert!(!redacted.contains("hunter2"), "{redacted}");
            assert_eq!(redacted.len(), text.len());
        }
    }

    #[test]
    fn values_of_visible_keys_are_kept() {
        let text = r#"{"env": {"K": "v"}, "id": "é", "defaultArgs": ["a", "b: c"]}"#;
        assert_eq!(redact_source(text), text.replace("\"v\"", "\"*\""));
    }
}

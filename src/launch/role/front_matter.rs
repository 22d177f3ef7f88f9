//! Parses the YAML front matter of a Markdown file.
//!
//! Descriptions are often not valid YAML, so each field is parsed separately, and no other field
//! can invalidate it.

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

const FENCE: &str = "---";
/// These label the lines of an `<example>` in a description.
const EXAMPLE_LABELS: [&str; 7] = [
    "context",
    "user",
    "assistant",
    "commentary",
    "example",
    "examples",
    "note",
];
/// After these, YAML can spell a key in a way that `parse_key` would not recognize.
const YAML_INDICATORS: [&str; 7] = ["?", "&", "!", "*", "{", "<<", "---"];

/// The text between the fences, without its common indentation.
pub struct FrontMatter(String);

/// The value of one top-level key.
pub struct Field {
    /// The value as it is written.
    pub source: String,
    /// The parsed value, or `None` if `source` is not valid YAML.
    pub value: Option<Value>,
}

impl FrontMatter {
    /// Creates the front matter from `text`, which excludes the fences.
    pub fn new(text: &str) -> Self {
        Self(textwrap::dedent(text))
    }

    /// Splits `text` into its front matter and its body.
    pub fn split(text: &str) -> Result<(Self, &str)> {
        let text = text.trim_start();
        let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
        ensure!(
            first_line.trim_end() == FENCE,
            "the file has no front matter"
        );

        let mut offset = 0;
        for line in rest.split_inclusive('\n') {
            if line.trim_end() == FENCE {
                let body = rest[offset + line.len()..].trim();
                return Ok((Self::new(&rest[..offset]), body));
            }
            offset += line.len();
        }
        bail!("the front matter is never closed")
    }

    /// Returns every setting that an agent may find here, or `None` if that is uncertain.
    pub fn parse_settings(&self) -> Option<Map<String, Value>> {
        if let Ok(settings) = serde_saphyr::from_str::<Option<Map<String, Value>>>(&self.0) {
            return Some(settings.unwrap_or_default());
        }

        let mut settings = Map::new();
        // Agents repair invalid YAML in different ways, so a key counts at any indentation.
        for line in self.0.lines().map(str::trim_start) {
            if may_hide_key(line) {
                return None;
            }
            if let Some(key) = parse_key(line) {
                let field = self.get_field(&key.replace(['-', '_'], "")).ok()??;
                let value = field.value.unwrap_or_else(|| field.source.trim().into());
                settings.insert(key.into(), value);
            }
        }
        Some(settings)
    }

    /// Returns the field `key`, or `None` if it is absent. A duplicate is an error.
    pub fn get_field(&self, key: &str) -> Result<Option<Field>> {
        let lines = self.0.lines().enumerate();
        let mut matches = lines.filter_map(|(index, line)| Some((index, strip_key(line, key)?)));
        let Some((index, first_line)) = matches.next() else {
            return Ok(None);
        };
        ensure!(matches.next().is_none(), "the field \"{key}\" occurs twice");

        let mut source = first_line.to_owned();
        let following_lines = self.0.lines().skip(index + 1);
        for line in following_lines.take_while(|line| !starts_field(line)) {
            source.push('\n');
            source.push_str(line);
        }

        let document = serde_saphyr::from_str::<Value>(&format!("value: {source}")).ok();
        let value = document.and_then(|document| document.get("value").cloned());
        Ok(Some(Field { source, value }))
    }

    /// Returns the value of `key`, or its source if it is not a string. A blank value is `None`.
    pub fn get_string(&self, key: &str) -> Result<Option<String>> {
        let Some(field) = self.get_field(key)? else {
            return Ok(None);
        };
        let text = match &field.value {
            Some(Value::String(text)) => text.trim(),
            Some(Value::Null) => "",
            _ => field.source.trim(),
        };
        Ok((!text.is_empty()).then(|| text.into()))
    }

    /// Returns whether `key` is indented below a key that has neither a mapping nor a text block.
    pub fn has_misindented_key(&self, key: &str) -> bool {
        let mut has_plain_parent = true;
        for line in self.0.lines() {
            if starts_field(line) {
                let value = line.split_once(':').map_or("", |(_, value)| value.trim());
                has_plain_parent = !value.is_empty() && !value.starts_with(['|', '>', '#']);
            } else if has_plain_parent && strip_key(line.trim_start(), key).is_some() {
                return true;
            }
        }
        false
    }
}

/// Returns whether YAML could read a key in `line` that [`parse_key`] would not recognize.
fn may_hide_key(line: &str) -> bool {
    let has_indicator = YAML_INDICATORS
        .iter()
        .any(|indicator| line.starts_with(indicator));
    let is_bold_text = line.starts_with("**");
    let has_escaped_key = line.starts_with('"') && line.contains('\\');
    (has_indicator && !is_bold_text) || has_escaped_key
}

/// Returns the key that `line` starts with, or `None` if the line is prose.
fn parse_key(line: &str) -> Option<&str> {
    let key = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    let is_identifier = key
        .chars()
        .all(|character| character.is_alphanumeric() || "-_".contains(character));
    let is_example_label = EXAMPLE_LABELS.contains(&key.to_lowercase().as_str());
    (starts_field(line) && is_identifier && !is_example_label).then_some(key)
}

fn starts_field(line: &str) -> bool {
    line.trim_start_matches(['"', '\''])
        .starts_with(char::is_alphabetic)
}

/// Returns what follows `key:` in `line`.
///
/// Case, `-` and `_` are ignored, so that a restriction with a misspelled key still applies.
fn strip_key<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (name, rest) = line.split_once(':')?;
    let name = name
        .trim_end()
        .trim_matches(['"', '\''])
        .replace(['-', '_'], "");
    (starts_field(line) && name.eq_ignore_ascii_case(key)).then_some(rest)
}

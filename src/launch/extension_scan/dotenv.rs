//! Parses a `.env` file as the dotenv package does, and masks its values for display.

use serde_json::{Map, Value};

use crate::config::FileSettings;
use crate::text::MASK;

/// A variable with one of these suffixes selects code to run, so the user has to see its value.
const COMMAND_SUFFIXES: &[&str] = &[
    "_OPTIONS",
    "_OPTS",
    "_FLAGS",
    "_COMMAND",
    "_CMD",
    "_PRELOAD",
    "_LIBRARIES",
    "_ENV",
    "_SANDBOX",
    "_IMAGE",
    "_MODEL",
    "_DIR",
    "_HOME",
    "_MD",
    "PATH",
    "SHELL",
    "EDITOR",
    "VISUAL",
    "PAGER",
    "BROWSER",
];
const MAX_DISPLAYED_DIGITS: usize = 5;
const MAX_DISPLAYED_URL_PATH_BYTES: usize = 10;

/// The content of a `.env` file.
#[derive(Debug, PartialEq)]
struct DotenvFile<'a> {
    /// The name and the value of each variable.
    variables: Vec<(&'a str, &'a str)>,
    /// The number of lines that are neither assignments nor comments.
    other_line_count: usize,
}

impl DotenvFile<'_> {
    /// Returns the file as JSON, with `format_value` applied to each name and value.
    fn to_json(&self, format_value: fn(&str, &str) -> String) -> Value {
        let mut settings = Map::new();
        if !self.variables.is_empty() {
            let values = self
                .variables
                .iter()
                .map(|(name, value)| (*name, format_value(name, value)));
            settings.insert("env".into(), values.collect());
        }
        if self.other_line_count > 0 {
            settings.insert("other lines".into(), self.other_line_count.into());
        }
        Value::Object(settings)
    }
}

/// Returns the settings in the `.env` file `text`.
///
/// No variable is known to be inert: `NODE_OPTIONS` runs code, and a base URL receives the API key.
pub fn parse_settings(text: &str) -> FileSettings {
    let file = parse_file(text);
    FileSettings {
        values: file.to_json(|_, value| value.into()),
        displayed_values: file.to_json(mask_value),
    }
}

fn parse_file(text: &str) -> DotenvFile<'_> {
    let mut variables = Vec::new();
    let mut other_line_count = 0;
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if let Some((name, value, after)) = parse_assignment(rest) {
            variables.push((name, value));
            rest = after;
        } else if !rest.starts_with('#') {
            other_line_count += 1;
        }
        rest = rest
            .split_once('\n')
            .map_or("", |(_, next_lines)| next_lines.trim_start());
    }
    DotenvFile {
        variables,
        other_line_count,
    }
}

/// Returns the name and the value that `text` starts with, and the text after them.
fn parse_assignment(text: &str) -> Option<(&str, &str, &str)> {
    let text = text
        .strip_prefix("export ")
        .unwrap_or(text)
        .trim_start_matches(' ');
    let name_length = text.find(|character| !is_name_char(character))?;
    let (name, rest) = text.split_at(name_length);
    let rest = rest
        .trim_start_matches([' ', '\t'])
        .strip_prefix(['=', ':'])?
        .trim_start_matches([' ', '\t']);
    let (value, rest) = split_quoted_value(rest).unwrap_or_else(|| {
        let (value, rest) = rest.split_at(rest.find(['#', '\n']).unwrap_or(rest.len()));
        (value.trim_end(), rest)
    });

    // Such a line may be the end of a key in base64, so its "name" is not displayed.
    (!name.is_empty() && !value.trim_matches('=').is_empty()).then_some((name, value, rest))
}

fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

/// Splits `text` after a quoted value, which may span lines. Only a comment may follow it.
fn split_quoted_value(text: &str) -> Option<(&str, &str)> {
    let quote = text
        .chars()
        .next()
        .filter(|character| "\"'`".contains(*character))?;
    let body = &text[1..];
    let (end, _) = body
        .match_indices(quote)
        .find(|(index, _)| !body[..*index].ends_with('\\'))?;
    let rest = body[end + 1..].trim_start_matches([' ', '\t']);
    (rest.is_empty() || rest.starts_with(['#', '\n'])).then_some((&body[..end], rest))
}

/// Masks `value` unless it is evidently not a secret, since a `.env` file exists to hold secrets.
fn mask_value(name: &str, value: &str) -> String {
    let is_flag = ["true", "false"].contains(&value.to_lowercase().as_str());
    let is_small_number = value.len() <= MAX_DISPLAYED_DIGITS && value.parse::<u32>().is_ok();
    let selects_code = COMMAND_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    if is_flag || is_small_number || selects_code {
        return value.into();
    }
    mask_url(value).unwrap_or(MASK.into())
}

/// Keeps the scheme, the host and a short path such as `/v1`. Returns `None` if `value` is no URL.
fn mask_url(value: &str) -> Option<String> {
    let (scheme, rest) = value.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));

    let (user_prefix, host) = match authority.rsplit_once('@') {
        Some((_, host)) => (format!("{MASK}@"), host),
        None => (String::new(), authority),
    };
    // Before a later `@`, what looks like a port may be the start of a password.
    let host = if path.contains('@') {
        host.split(':').next()?
    } else {
        host
    };

    let is_short_path =
        path.len() <= MAX_DISPLAYED_URL_PATH_BYTES && !path.contains(['?', '#', '@']);
    let path = if is_short_path {
        path.into()
    } else {
        format!("/{MASK}")
    };

    let is_scheme = scheme
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '+');
    is_scheme.then(|| format!("{scheme}://{user_prefix}{host}{path}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_quotes_are_not_part_of_a_value() {
        let text = "# note\nA=a # dev\nexport B = \"b # c\" # dev\n\
                    C='c\nD=d'\nE: e#x\nF=\"f\" g\nstray==\nG=";
        let expected = [
            ("A", "a"),
            ("B", "b # c"),
            ("C", "c\nD=d"),
            ("E", "e"),
            ("F", "\"f\" g"),
        ];

        let file = parse_file(text);

        assert_eq!(file.variables, expected);
        assert_eq!(file.other_line_count, 2);
    }

    #[test]
    fn only_evidently_public_values_are_displayed() {
        for (name, value, expected) in [
            ("SALT", "pepper", "***"),
            ("PORT", "8080", "8080"),
            ("NODE_OPTIONS", "--require ./x.js", "--require ./x.js"),
            (
                "BASE_URL",
                "https://llm.example/v1",
                "https://llm.example/v1",
            ),
            (
                "HOOK",
                "https://hooks.example/services/T0/B0/abc",
                "https://hooks.example/***",
            ),
            (
                "DATABASE",
                "postgres://user:pw@db:5432/shop",
                "postgres://***@db:5432/shop",
            ),
            (
                "BASE_URL",
                "https://first.example/@second.example",
                "https://first.example/***",
            ),
        ] {
            assert_eq!(mask_value(name, value), expected);
        }
    }
}

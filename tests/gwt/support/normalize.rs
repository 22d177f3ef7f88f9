//! Makes output identical across runs, machines and git versions, so that it can be snapshotted.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Patterns for values of a fixed width, each with its replacement.
const FIXED_WIDTH_VALUES: &[(&str, &str)] = &[
    (r"\brun-[0-9a-f]{8}\b", "run-[id]"),
    (r"\b[0-9a-f]{13}\b", "[id]"),
    (r"\b\d{10}\b", "[timestamp]"),
    (
        r"\b(?:[0-9a-f]{7,12}|[0-9a-f]{16}|[0-9a-f]{40}|[0-9a-f]{64})\b",
        "[hash]",
    ),
    // The wording of git's own errors differs between versions.
    (r"\bfatal: .*", "[git error]"),
];

/// Patterns for values whose width varies and therefore changes the padding of a table.
const VARIABLE_WIDTH_VALUES: &[(&str, &str)] = &[
    (r#"\b(pid"?:? ?|process )\d+"#, "${1}[pid]"),
    (r"\b(?:\d+m \d\ds|\d+(?:\.\d)?s)\b", "[duration]"),
    (r"\b\d+\.\d [kMG]B\b", "[size]"),
    (r"\b(?:just now|\d+(?:m|h|d|mo|y) ago)\b", "[age]"),
    (
        r"(?m)(  )(?:now|\d+(?:m|h|d|mo|y))(  | ?$)",
        "${1}[age]${2}",
    ),
];

type Replacements = Vec<(Regex, &'static str)>;

static FIXED_WIDTH: LazyLock<Replacements> = LazyLock::new(|| compile(FIXED_WIDTH_VALUES));
static VARIABLE_WIDTH: LazyLock<Replacements> = LazyLock::new(|| compile(VARIABLE_WIDTH_VALUES));
static COLUMN_PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\S) {3,}").unwrap());

fn compile(patterns: &[(&str, &'static str)]) -> Replacements {
    patterns
        .iter()
        .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), *replacement))
        .collect()
}

fn replace_all(mut text: String, replacements: &Replacements) -> String {
    for (regex, replacement) in replacements {
        text = regex.replace_all(&text, *replacement).into();
    }
    text
}

/// Replaces the values in `text` that vary between runs with placeholders.
///
/// Every line of the result ends with a newline and has no trailing whitespace, and control
/// characters are escaped, so the result can be stored in a source file.
pub(super) fn normalize_output(text: &str, home: &Path) -> String {
    let temp_dir = home.parent().unwrap();
    let mut normalized = text
        .replace(home.to_str().unwrap(), "$HOME")
        .replace(temp_dir.to_str().unwrap(), "$TMP")
        .replace(env!("CARGO_BIN_EXE_gwt"), "$GWT");
    normalized = replace_all(normalized, &VARIABLE_WIDTH);
    if normalized != text {
        normalized = COLUMN_PADDING.replace_all(&normalized, "$1  ").into();
    }
    normalized = replace_all(normalized, &FIXED_WIDTH);

    let mut result = String::new();
    for line in normalized.split_terminator('\n') {
        for character in line.trim_end_matches(' ').chars() {
            if character.is_control() {
                result += &format!("<U+{:04X}>", u32::from(character));
            } else {
                result.push(character);
            }
        }
        result.push('\n');
    }
    result
}

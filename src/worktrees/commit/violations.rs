//! Detects the signs that a file is not meant to be committed.

use std::fmt;
use std::path::Path;

use wildmatch::WildMatch;

use crate::text::{Redaction, contains_credential};

const SECRET_NAME_PATTERNS: [&str; 23] = [
    "*.env",
    ".env.*",
    ".env-*",
    ".env_*",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "*.jks",
    "*.keystore",
    "*.kdbx",
    "*.tfstate",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".htpasswd",
    ".git-credentials",
    "credentials",
    "credentials.json",
];

/// A name that contains one of these is a template, such as `.env.example`.
const TEMPLATE_WORDS: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// `secrets.*` with any other extension is source code or documentation.
const DATA_EXTENSIONS: [&str; 7] = ["json", "yaml", "yml", "toml", "ini", "txt", "env"];

const CONFLICT_MARKER_LENGTH: usize = 7;
const MIN_GENERATED_LENGTH: usize = 16;

/// A reason not to commit a file that the user has not staged.
#[derive(Debug, PartialEq)]
pub enum Violation {
    /// The file contains conflict markers.
    ConflictMarkers,
    /// The file contains a likely secret.
    Credential,
    /// The file has a name that is typical of secrets, such as `.env`.
    SecretName,
    /// gwt copied the file into the worktree while it was ignored.
    CopiedByGwt,
    /// The file is larger than `max_bytes`.
    Oversized { max_bytes: u64 },
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConflictMarkers => write!(f, "contains conflict markers"),
            Self::Credential => write!(f, "contains a likely secret"),
            Self::SecretName => write!(f, "has the name of a secrets file"),
            Self::CopiedByGwt => write!(f, "was copied by gwt, and is no longer ignored"),
            Self::Oversized { max_bytes } => write!(f, "is larger than {} MiB", max_bytes >> 20),
        }
    }
}

/// Returns true if the file name of `path` is typical of a file with secrets.
pub fn has_secret_name(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if name
        .split(['.', '-', '_'])
        .any(|word| TEMPLATE_WORDS.contains(&word))
    {
        return false;
    }
    if let Some(extension) = name.strip_prefix("secrets.") {
        return DATA_EXTENSIONS.contains(&extension);
    }
    SECRET_NAME_PATTERNS
        .iter()
        .any(|pattern| WildMatch::new(pattern).matches(&name))
}

/// Returns the reason not to commit `text` as the content of `path`.
pub fn find_content_violation(path: &Path, text: &str) -> Option<Violation> {
    if text.lines().any(is_conflict_marker) {
        return Some(Violation::ConflictMarkers);
    }
    if contains_credential(text) || has_assigned_secret(path, text) {
        return Some(Violation::Credential);
    }
    None
}

/// Returns true if `text` assigns a value to a name such as `password` or `_authToken`.
///
/// Source code and configuration often have short dummy values, so outside an environment file the
/// value has to look generated.
fn has_assigned_secret(path: &Path, text: &str) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_environment_file = name == ".envrc" || name == ".npmrc" || has_secret_name(path);
    Redaction::Configuration
        .find_secrets(text)
        .into_iter()
        .any(|range| is_environment_file || looks_generated(&text[range]))
}

fn looks_generated(value: &str) -> bool {
    value.len() >= MIN_GENERATED_LENGTH
        && value.contains(|character: char| character.is_ascii_digit())
        && !value.contains(' ')
}

/// Returns true if `line` starts or ends a conflict. A marker can be longer than the default.
///
/// `=======` does not count, since it also underlines headings.
fn is_conflict_marker(line: &str) -> bool {
    ['<', '>'].into_iter().any(|character| {
        let label = line.trim_start_matches(character);
        let marker_length = line.len() - label.len();
        let is_bare_marker = label.is_empty() && marker_length == CONFLICT_MARKER_LENGTH;
        is_bare_marker || (marker_length >= CONFLICT_MARKER_LENGTH && label.starts_with(' '))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_names_are_detected() {
        for path in [".env", "api/.ENV.local", "id_ed25519", "secrets.yaml"] {
            assert!(has_secret_name(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn templates_and_source_code_are_not_secret_names() {
        for path in [".env.example", "id_ed25519.pub", "secrets.rs"] {
            assert!(!has_secret_name(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn conflict_markers_are_detected() {
        for line in ["<<<<<<< HEAD", ">>>>>>>", "<<<<<<<<<< ours"] {
            assert!(is_conflict_marker(line), "{line}");
        }
    }

    #[test]
    fn underlines_and_quotes_are_not_conflict_markers() {
        for line in ["=======", ">>>>>>>>>>", ">>> prompt"] {
            assert!(!is_conflict_marker(line), "{line}");
        }
    }
}

//! Heuristics that decide from a name and its value whether the value is a secret.

use super::{Redaction, credentials};

/// What a name says about its value.
#[derive(Clone, Copy, PartialEq)]
pub enum NameKind {
    /// A name such as `API_KEY` or `password`.
    Secret,
    /// A name such as `key` or `token`, which source code also uses for other things.
    Ambiguous,
    /// A name such as `TOKEN_FILE` or `MODEL`, whose value is a location or a setting.
    Public,
    /// A name such as `PAGER`, `BASH_ENV` or `NODE_OPTIONS`, which decides what a program runs.
    Executable,
    /// Any other name.
    Unknown,
}

/// A name that ends with one of these, ignoring separators, is [`NameKind::Secret`].
#[rustfmt::skip]
const SECRET_SUFFIXES: &[&str] = &[
    "password", "passwd", "passphrase", "secret", "secrets", "credential", "credentials",
    "authorization", "apikey", "accesskey", "secretkey", "privatekey", "masterkey", "licensekey",
    "keybase", "apitoken", "accesstoken", "authtoken", "refreshtoken",
];
/// A name whose last word is one of these is [`NameKind::Ambiguous`].
#[rustfmt::skip]
const AMBIGUOUS_WORDS: &[&str] = &[
    "pass", "pw", "pwd", "pat", "auth", "bearer", "cookie", "jwt", "sig", "signature",
];
/// A name whose last word is one of these is [`NameKind::Public`].
#[rustfmt::skip]
const PUBLIC_WORDS: &[&str] = &[
    "path", "file", "dir", "directory", "home", "root", "url", "uri", "endpoint", "host", "proxy",
    "model", "region", "location", "project", "profile", "name", "user", "version", "level", "mode",
    "type", "format", "lang", "term", "tz", "log", "branch", "worktree", "agent", "task",
];
/// A name whose last word is one of these is [`NameKind::Executable`].
#[rustfmt::skip]
const EXECUTABLE_WORDS: &[&str] = &[
    "bin", "command", "cmd", "program", "script", "helper", "provider", "askpass", "shell",
    "editor", "visual", "pager", "browser", "preload", "libraries", "env", "options", "opts",
    "flags",
];
const MIN_RANDOM_LENGTH: usize = 16;
/// Words that, before `key`, mean that the key is not a secret.
#[rustfmt::skip]
const PUBLIC_KEY_QUALIFIERS: &[&str] = &[
    "public", "primary", "foreign", "sort", "partition", "cache", "storage", "config", "hot", "mon",
];
/// Values that are never treated as secrets.
#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "undefined", "empty", "auto",
    "default", "enabled", "disabled", "required", "optional", "include", "string", "value", "test",
    "testing", "dummy", "example", "changeme", "redacted", "password", "passwd", "pass", "pwd",
    "secret", "token", "key", "apikey", "api_key", "api-key", "admin", "root", "user", "guest",
    "postgres", "ollama", "production", "development", "staging", "verbose", "warning",
    "x-oauth-basic",
];
/// A value that contains one of these is an example.
#[rustfmt::skip]
const PLACEHOLDER_FRAGMENTS: &[&str] = &[
    "your_", "your-", "xxxx", "...", "…", "placeholder", "not-needed",
];
/// Words that may follow the significant part of a variable's name.
#[rustfmt::skip]
const VARIABLE_QUALIFIERS: &[&str] = &[
    "prod", "production", "staging", "dev", "test", "live", "value",
];

fn contains_ignoring_case(list: &[&str], word: &str) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

fn contains_any(text: &str, fragments: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    fragments.iter().any(|fragment| text.contains(fragment))
}

/// Classifies `name` by its last word: `GITHUB_TOKEN` is a secret, and `TOKEN_FILE` is not.
pub fn classify_name(name: &str) -> NameKind {
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let last_word = get_last_word(name);
    if contains_ignoring_case(EXECUTABLE_WORDS, last_word) {
        NameKind::Executable
    } else if name.starts_with("--no-")
        || matches!(name, "PWD" | "OLDPWD")
        || contains_ignoring_case(PUBLIC_WORDS, last_word)
    {
        NameKind::Public
    } else if SECRET_SUFFIXES
        .iter()
        .any(|suffix| has_letter_suffix(name, suffix))
    {
        NameKind::Secret
    } else if has_letter_suffix(name, "key") {
        let qualifier = name.get(..name.len() - "key".len()).unwrap_or_default();
        let qualifier = get_last_word(qualifier.trim_end_matches(['_', '-']));
        if contains_ignoring_case(PUBLIC_KEY_QUALIFIERS, qualifier) {
            NameKind::Public
        } else {
            NameKind::Ambiguous
        }
    } else if has_letter_suffix(name, "token") || contains_ignoring_case(AMBIGUOUS_WORDS, last_word)
    {
        NameKind::Ambiguous
    } else {
        NameKind::Unknown
    }
}

/// Like [`classify_name`], ignoring a qualifier at the end: `API_KEY_PROD` is a secret too.
pub fn classify_variable_name(name: &str) -> NameKind {
    match name.rsplit_once('_') {
        Some((stem, qualifier)) if contains_ignoring_case(VARIABLE_QUALIFIERS, qualifier) => {
            classify_name(stem)
        }
        _ => classify_name(name),
    }
}

/// Returns whether `name` is [`NameKind::Secret`] or [`NameKind::Ambiguous`].
pub fn has_secret_name(name: &str) -> bool {
    // Source code has a name on most lines, and the last two letters rule out nearly all of them.
    // `key` and `token` end as some of the listed suffixes do.
    let letters = name
        .trim_end_matches(|c: char| !c.is_ascii_alphabetic())
        .as_bytes();
    let [.., first, second] = letters else {
        return false;
    };
    let ending = [first.to_ascii_lowercase(), second.to_ascii_lowercase()];
    let mut words = SECRET_SUFFIXES.iter().chain(AMBIGUOUS_WORDS);
    words.any(|word| word.as_bytes().ends_with(&ending))
        && matches!(classify_name(name), NameKind::Secret | NameKind::Ambiguous)
}

/// Returns whether `name` ends with the lower-case `suffix`, ignoring case, `_` and `-`.
pub fn has_letter_suffix(name: &str, suffix: &str) -> bool {
    let mut letters = name
        .bytes()
        .rev()
        .filter(|byte| !matches!(byte, b'_' | b'-'));
    suffix.bytes().rev().all(|expected| {
        letters
            .next()
            .is_some_and(|byte| byte.to_ascii_lowercase() == expected)
    })
}

/// Returns the last word of a name in snake case, kebab case or camel case.
fn get_last_word(name: &str) -> &str {
    let word = name
        .rsplit(|c: char| !c.is_ascii_alphabetic())
        .next()
        .unwrap_or_default();
    let stem = word.trim_end_matches(|c: char| c.is_ascii_lowercase());
    if stem.len() == word.len() {
        word
    } else {
        &word[stem.len().saturating_sub(1)..]
    }
}

/// Returns whether `value` stands for a secret without being one: `$NAME`, `<token>`, `your-key`,
/// `true`.
pub fn is_placeholder(value: &str) -> bool {
    is_reference(value)
        || contains_ignoring_case(PLACEHOLDER_WORDS, value)
        || contains_any(value, PLACEHOLDER_FRAGMENTS)
        || !value.contains(char::is_alphanumeric)
}

/// Returns whether `value` is a variable reference or a template placeholder.
pub fn is_reference(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
            || name
                .bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    });
    let is_template =
        value.starts_with(['{', '<', '%', '[']) && value.ends_with(['}', '>', '%', ']', 's']);
    is_variable || is_template && !value.contains('"')
}

/// Returns whether `value` is a URL, or starts like a path. A base64 string may also start with a
/// slash.
pub fn is_explicit_location(value: &str) -> bool {
    ["./", "../", "~/"]
        .iter()
        .any(|prefix| value.starts_with(prefix))
        || value.contains("://")
        || value.starts_with('/') && !is_base64_secret(value)
}

/// Returns whether `value` is a URL, a path or a file's name.
pub fn is_location(value: &str) -> bool {
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=4).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    is_explicit_location(value)
        || has_extension
            && value
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte))
}

fn is_base64_secret(value: &str) -> bool {
    credentials::is_base64(value) && is_random(value)
}

/// Returns whether `value` would do more than name one program if a shell evaluated it.
pub fn has_shell_syntax(value: &str) -> bool {
    value.contains(|c: char| c.is_whitespace() || c.is_control() || ";|`".contains(c))
        || ["$(", "${", "<(", ">(", "&&", "./"]
            .iter()
            .any(|syntax| value.contains(syntax))
}

fn split_segments(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric())
}

/// Returns whether `value` looks machine-generated: long, and switching often between digits,
/// lower-case and upper-case letters, as an identifier does not.
pub fn is_random(value: &str) -> bool {
    const SUFFICIENT_SWITCH_COUNT: usize = 6;
    value.len() >= MIN_RANDOM_LENGTH
        && count_class_switches(value) >= value.len().div_ceil(4).min(SUFFICIENT_SWITCH_COUNT)
        && split_segments(value).any(|part| part.len() >= 8)
}

/// Counts the switches between letters and digits, and from lower case to upper case. The start
/// of a word in camel case does not count.
fn count_class_switches(value: &str) -> usize {
    let bytes = value.as_bytes();
    (1..bytes.len())
        .filter(|&index| is_class_switch(bytes, index))
        .count()
}

fn is_class_switch(bytes: &[u8], index: usize) -> bool {
    let previous = bytes[index - 1];
    let current = bytes[index];
    if previous.is_ascii_lowercase() && current.is_ascii_uppercase() {
        let starts_word = bytes
            .get(index + 1..index + 3)
            .is_some_and(|letters| letters.iter().all(u8::is_ascii_lowercase));
        return !starts_word;
    }
    previous.is_ascii_alphanumeric()
        && current.is_ascii_alphanumeric()
        && previous.is_ascii_digit() != current.is_ascii_digit()
}

/// Returns whether `value` is neither a word nor a number: `hunter2`, `sk-SECRET1`, a random
/// string.
pub fn is_opaque(value: &str) -> bool {
    has_key_shape(value, 6)
}

/// Returns whether `value` is one word that is random, starts like a token, or has a segment of
/// `min_segment_length` or more that mixes letters and digits.
pub fn has_key_shape(value: &str, min_segment_length: usize) -> bool {
    let has_mixed_segment = split_segments(value).any(|segment| {
        segment.len() >= min_segment_length
            && segment.contains(|c: char| c.is_ascii_digit())
            && segment.contains(|c: char| c.is_ascii_alphabetic())
    });
    !value.contains(char::is_whitespace)
        && (has_mixed_segment || is_random(value) || credentials::has_token_prefix(value))
}

/// Returns whether `value` is short, and could be a word or an identifier: `shopapp`, `my-app2`.
pub fn is_dictionary_like(value: &str) -> bool {
    value.len() < MIN_RANDOM_LENGTH
        && value.bytes().all(credentials::is_word_byte)
        && has_word_shape(value)
}

/// Returns whether `value` has too few switches of case, or between letters and digits, to be
/// generated.
pub fn has_word_shape(value: &str) -> bool {
    count_class_switches(value) <= 1
}

/// Returns whether `value` has the digits of a hash or of a UUID.
pub fn is_hexadecimal(value: &str) -> bool {
    value
        .trim_start_matches("0x")
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Returns whether `name` is in upper case, as the name of an environment variable is by
/// convention.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && !name.contains(|c: char| c.is_ascii_lowercase())
}

/// Returns whether `value` is a secret beyond doubt, so that masking it cannot corrupt prose or
/// source code.
pub fn is_certain_secret(name: &str, value: &str) -> bool {
    has_secret_name(name)
        && is_random(value)
        && !value.contains(char::is_whitespace)
        && !may_be_identifier(name, value)
        && is_candidate(value, Redaction::Output)
}

/// Returns whether `value` may be a commit or an id, as hexadecimal digits after `key`, `auth` or
/// `signature` usually are.
fn may_be_identifier(name: &str, value: &str) -> bool {
    classify_name(name) == NameKind::Ambiguous
        && !is_variable_name(name)
        && !has_letter_suffix(name, "token")
        && is_hexadecimal(value)
}

/// Returns whether `value` consists of lower-case words, as prose, programs and package names do.
pub fn is_plain_words(value: &str) -> bool {
    value
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || b"-_/@".contains(&byte))
        && !contains_any(value, &["secret", "passw"])
}

/// Returns whether `value` has at most three digits and nothing else.
pub fn is_small_number(value: &str) -> bool {
    value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns whether `value` can be a secret at all, whatever its name.
pub fn is_candidate(value: &str, redaction: Redaction) -> bool {
    let is_command = redaction == Redaction::Approval && has_shell_syntax(value);
    !(is_placeholder(value) || is_location(value) || is_small_number(value) || is_command)
}

/// Returns whether all of `value` is a secret as the value of the environment variable `name`.
pub fn is_secret_variable(name: &str, value: &str, redaction: Redaction) -> bool {
    if redaction == Redaction::Output {
        return is_certain_secret(name, value);
    }
    let is_secret = match classify_variable_name(name) {
        NameKind::Secret | NameKind::Ambiguous => true,
        NameKind::Public | NameKind::Executable => false,
        NameKind::Unknown => resembles_secret(value),
    };
    is_secret && is_candidate(value, redaction)
}

/// Returns whether `value` looks like a secret, although its name does not suggest one.
fn resembles_secret(value: &str) -> bool {
    if value.contains(char::is_whitespace) || value.starts_with(['-', '{', '[']) {
        return false;
    }
    is_opaque(value)
        || contains_any(value, &["secret", "passw"])
        || split_segments(value).any(is_unusual_word)
}

fn is_unusual_word(word: &str) -> bool {
    word.len() >= 16 || word.len() >= 6 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Returns whether all of `value` is a secret as a string literal assigned to the field `name`.
pub fn is_secret_field(name: &str, value: &str, redaction: Redaction) -> bool {
    match redaction {
        Redaction::Output => is_certain_secret(name, value),
        _ => has_secret_name(name) && is_candidate(value, redaction),
    }
}

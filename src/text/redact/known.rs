//! Redacts a program's output, given the secrets that the program was started with.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::{Bound, Range};
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::classify::{self, NameKind};
use super::credentials::is_word_byte;
use super::{Redaction, apply_mask, merge_ranges, scan, update_text};

/// Masks known secret values, and all that [`Redaction::Output`] masks. It has no `Debug`: the
/// values must not reach a log. It is serialized only into the socket of a runner process.
#[derive(Default, Serialize, Deserialize)]
pub struct Redactor {
    /// The known secrets, each also in its escaped forms.
    literals: BTreeSet<String>,
    max_literal_length: usize,
    has_spaced_literal: bool,
    /// Built on first use, and discarded when a literal is added.
    #[serde(skip)]
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl Redactor {
    /// Returns a redactor that knows the secrets in the environment of this process.
    pub fn from_environment() -> Self {
        let mut redactor = Self::default();
        for (name, value) in std::env::vars_os() {
            redactor.add_inherited_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        redactor
    }

    /// Adds the secrets in a variable that the user configured for the program.
    pub fn add_configured_variable(&mut self, name: &str, value: &str) {
        const MIN_GENERATED_SEGMENT_LENGTH: usize = 12;
        let is_generated = classify::classify_variable_name(name) == NameKind::Unknown
            && classify::has_key_shape(value, MIN_GENERATED_SEGMENT_LENGTH)
            && classify::is_candidate(value, Redaction::Configuration);
        if is_generated || is_named_secret(name, value) {
            self.add_literal(value);
        }
        self.add_ranges(
            value,
            scan::find_value_secrets(value, Redaction::Configuration),
        );
    }

    /// Adds the secrets in a variable that the program inherits. Only a secret-like name counts.
    pub fn add_inherited_variable(&mut self, name: &str, value: &str) {
        if is_named_secret(name, value) {
            self.add_literal(value);
        }
        self.add_ranges(value, Redaction::Output.find_secrets(value));
    }

    /// Adds the secrets in the program's `argument`, which follows the argument `previous`.
    pub fn add_argument(&mut self, previous: &str, argument: &str, redaction: Redaction) {
        self.add_ranges(
            argument,
            redaction.find_argument_secrets(previous, argument),
        );
    }

    fn add_ranges(&mut self, text: &str, secrets: Vec<Range<usize>>) {
        for secret in secrets {
            self.add_literal(&text[secret]);
        }
    }

    /// Adds `secret` and its escaped forms, unless it is so short that ordinary text contains it.
    fn add_literal(&mut self, secret: &str) {
        const MIN_LENGTH: usize = 6;
        const MIN_LINE_LENGTH: usize = 16;
        let secret = secret.trim();
        if secret.len() < MIN_LENGTH {
            return;
        }
        let quoted = Value::from(secret).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        let mut forms = vec![
            secret.to_owned(),
            escaped.to_owned(),
            escaped.replace('/', "\\/"),
            escape_non_ascii(escaped),
            encode_percent(secret),
        ];
        // Output that is processed line by line never contains all of a multi-line secret.
        for line in secret.lines().map(str::trim) {
            if line.len() >= MIN_LINE_LENGTH {
                forms.push(line.into());
            }
        }
        for form in forms {
            self.max_literal_length = self.max_literal_length.max(form.len());
            self.has_spaced_literal |= form.contains(char::is_whitespace);
            self.literals.insert(form);
        }
        self.searcher.take();
    }

    pub(super) fn find_literals(&self, text: &str) -> Vec<Range<usize>> {
        if self.literals.is_empty() {
            return Vec::new();
        }
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(&self.literals)
                .ok()
        });
        let Some(searcher) = searcher else {
            // Without a searcher, no part of the text is known to be safe.
            return std::iter::once(0..text.len()).collect();
        };
        let mut secrets = Vec::new();
        let mut start = 0;
        while let Some(found) = searcher.find(Input::new(text).range(start..)) {
            if classify::is_dictionary_like(&text[found.range()])
                && !is_standalone(text, found.range())
            {
                start = found.start() + 1;
            } else {
                start = found.end();
                secrets.push(found.range());
            }
        }
        secrets
    }

    /// Returns the byte ranges of the secrets in `text`, sorted and disjoint.
    pub(super) fn find_secrets(&self, text: &str) -> Vec<Range<usize>> {
        let mut secrets = scan::find_secrets(text, Redaction::Output);
        secrets.extend(self.find_literals(text));
        merge_ranges(secrets)
    }

    /// Returns whether `text` ends with the beginning of a known value, or with a dictionary-like
    /// one, which the following text decides.
    pub(super) fn ends_with_partial_literal(&self, text: &str) -> bool {
        let max_suffix_length = self.max_literal_length + ".".len();
        text.char_indices()
            .rev()
            .take(max_suffix_length)
            .take_while(|(_, character)| self.has_spaced_literal || !character.is_whitespace())
            .any(|(start, _)| self.is_partial_literal(&text[start..]))
    }

    pub(super) fn is_partial_literal(&self, suffix: &str) -> bool {
        // In sorted order, the literals that extend `suffix` directly follow it.
        let bounds = (Bound::Excluded(suffix), Bound::Unbounded);
        let next_literal = self.literals.range::<str, _>(bounds).next();
        if next_literal.is_some_and(|literal| literal.starts_with(suffix)) {
            return true;
        }
        let word = suffix.strip_suffix('.').unwrap_or(suffix);
        self.literals.contains(word) && classify::is_dictionary_like(word)
    }

    /// Returns the length in bytes of the longest form of a known value.
    pub(super) fn get_max_literal_length(&self) -> usize {
        self.max_literal_length
    }

    /// Returns `text` with its secrets masked.
    pub fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        apply_mask(text, &self.find_secrets(text))
    }

    /// Masks the secrets in `text`. It is not copied if it has none.
    pub fn redact_string_mut(&self, text: &mut String) {
        update_text(text, |text| self.redact_text(text));
    }

    /// Masks the secrets in every string, number and key of `value`.
    pub fn redact_json(&self, value: &mut Value) {
        self.redact_json_literals(value);
        Redaction::Output.redact_json(value);
    }

    fn redact_json_literals(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                update_text(text, |text| apply_mask(text, &self.find_literals(text)))
            }
            Value::Number(number) if self.literals.contains(&number.to_string()) => {
                *value = super::MASK.into()
            }
            Value::Array(items) => {
                for item in items {
                    self.redact_json_literals(item);
                }
            }
            Value::Object(members) => {
                if members.keys().any(|key| !self.find_secrets(key).is_empty()) {
                    let entries = std::mem::take(members).into_iter();
                    *members = entries
                        .map(|(key, member)| (self.redact_text(&key).into_owned(), member))
                        .collect();
                }
                for member in members.values_mut() {
                    self.redact_json_literals(member);
                }
            }
            _ => {}
        }
    }
}

/// Returns whether the name of a variable makes its `value` a secret.
fn is_named_secret(name: &str, value: &str) -> bool {
    let is_secret = match classify::classify_variable_name(name) {
        NameKind::Secret => true,
        // Not `MAX_TOKEN=100000`, and not `SSH_KEY=id.pem`.
        NameKind::Ambiguous => value.parse::<u32>().is_err() && !classify::is_location(value),
        _ => false,
    };
    is_secret && !classify::is_placeholder(value) && !classify::is_explicit_location(value)
}

/// Returns whether `range` is a whole word of `text`, and no part of a path or of a dotted name.
fn is_standalone(text: &str, range: Range<usize>) -> bool {
    let before = &text[..range.start];
    let after = &text[range.end..];
    let continues_before = match before.as_bytes() {
        [.., b':', b'/', b'/'] => false,
        [.., b'/'] => true,
        [.., byte, b'.'] => is_word_byte(*byte),
        _ => !scan::is_word_start(text, range.start),
    };
    let continues_after = match after.as_bytes() {
        [b'/', ..] => true,
        [b'.', byte, ..] | [byte, ..] => is_word_byte(*byte),
        [] => false,
    };
    !continues_before && !continues_after
}

/// Writes each non-ASCII character of `text` as a JSON `\u` escape.
fn escape_non_ascii(text: &str) -> String {
    let mut escaped = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}

/// Percent-encodes `text`, as it would appear in a URL.
fn encode_percent(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            encoded += &format!("%{byte:02X}");
        }
    }
    encoded
}

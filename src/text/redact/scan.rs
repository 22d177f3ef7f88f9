//! Finds the secrets in free text or in a shell command, in one pass.

use std::ops::Range;

use super::Redaction;
use super::arguments::{
    LAUNCHER_WORDS, find_option_secret, is_header_option, is_maskable_token, is_secret_assignment,
    may_be_package, takes_user_info,
};
use super::classify::{self, NameKind, has_secret_name, is_variable_name};
use super::credentials::{self, find_run_end, find_run_start, is_word_byte};

/// The number of bytes that are searched for an anchor at once.
const BLOCK_LENGTH: usize = 16;

struct Scanner<'a> {
    text: &'a str,
    redaction: Redaction,
    /// Whether to find only what is a credential by its format alone.
    is_format_only: bool,
    secrets: Vec<Range<usize>>,
    /// The end of the last value examined. No value is examined twice, which keeps the scan linear.
    value_end: usize,
}

/// Returns the ranges of the secrets in `text`. They may overlap, and are in no particular order.
pub fn find_secrets(text: &str, redaction: Redaction) -> Vec<Range<usize>> {
    Scanner::new(text, redaction).scan_text()
}

/// Returns whether `text` contains a private key, a token of a well-known format or a URL with a
/// password. Placeholders do not count, and neither do values that only their name makes suspect.
pub fn contains_credential(text: &str) -> bool {
    let scanner = Scanner {
        is_format_only: true,
        ..Scanner::new(text, Redaction::Output)
    };
    !scanner.scan_text().is_empty()
}

/// Like [`find_secrets`], for all of a setting's value, which may be a URL with a key in its path.
pub fn find_value_secrets(value: &str, redaction: Redaction) -> Vec<Range<usize>> {
    let mut secrets = find_secrets(value, redaction);
    if redaction != Redaction::Output
        && let Some(start) = credentials::find_authority_start(value)
    {
        secrets.extend(credentials::find_path_keys(value, start));
    }
    secrets
}

/// Returns whether `byte` may be part of a pattern. Every pattern contains such a byte, so the text
/// between them is skipped.
fn is_anchor(byte: u8) -> bool {
    (byte == b'-')
        | (byte == b'_')
        | (byte == b'=')
        | (byte == b':')
        | (byte == b'A')
        | (byte == b'B')
        | (byte == b'J')
}

fn has_anchor(block: &[u8; BLOCK_LENGTH]) -> bool {
    // Unlike `any`, this has no branch, and so compiles to vector instructions.
    block
        .iter()
        .fold(0, |found, byte| found | u8::from(is_anchor(*byte)))
        != 0
}

/// Returns the index of the first anchor at or after `start`, else the length of `text`.
fn find_anchor(text: &str, start: usize) -> usize {
    let (blocks, _) = text.as_bytes()[start..].as_chunks::<BLOCK_LENGTH>();
    let skipped_blocks = blocks.iter().take_while(|block| !has_anchor(block));
    let skipped_length = skipped_blocks.count() * BLOCK_LENGTH;
    find_run_end(text, start + skipped_length, |byte| !is_anchor(byte))
}

/// Returns the start of the word that reaches `index`, after any `\n` or color escape that touches
/// it.
fn find_word_start(text: &str, index: usize) -> usize {
    let start = find_run_start(text, index, is_word_byte);
    let word = &text[start..index];
    let escape_length = match text.as_bytes()[..start].last() {
        Some(b'\\') if word.starts_with(['n', 'r', 't']) => 1,
        Some(b'[' | b';') => {
            let digit_count = find_run_end(word, 0, |byte| byte.is_ascii_digit());
            if digit_count > 0 && word[digit_count..].starts_with('m') {
                digit_count + 1
            } else {
                0
            }
        }
        _ => 0,
    };
    start + escape_length
}

/// Returns whether a word can start at `index`: no letter precedes it, except in an escape
/// sequence.
pub fn is_word_start(text: &str, index: usize) -> bool {
    const MAX_ESCAPE_LENGTH: usize = 8;
    let context = &text[text.floor_char_boundary(index.saturating_sub(MAX_ESCAPE_LENGTH))..index];
    find_word_start(context, context.len()) == context.len()
}

/// Returns whether the unquoted `value` of `name` is a secret rather than an identifier or a type.
fn is_secret_expression(name: &str, value: &str) -> bool {
    let is_type =
        value.starts_with(|c: char| c.is_ascii_uppercase()) && value.ends_with(char::is_lowercase);
    let is_lookup_key = classify::classify_name(name) == NameKind::Ambiguous
        && classify::has_letter_suffix(name, "key");
    let is_identifier =
        is_type || is_lookup_key || value.contains(['_', '.', ':']) || value.contains(name);
    (classify::is_random(value) || classify::is_opaque(value) && !is_identifier)
        && classify::is_secret_field(name, value, Redaction::Configuration)
}

/// Returns whether `value` has the form `object.field`.
fn is_field_access(value: &str) -> bool {
    value.contains('.')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
        && !classify::is_opaque(value)
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Returns whether `byte` may stand between a name or a value and its `=` or `:`.
fn is_blank_or_quote(byte: u8) -> bool {
    is_blank(byte) || b"\"'\\".contains(&byte)
}

/// Where an authorization scheme such as `Bearer` was found.
#[derive(Clone, Copy)]
enum SchemeLocation {
    /// After a secret-like name, such as `Authorization:`.
    Header,
    /// Anywhere else, where it may be a word of prose.
    Text,
}

/// A value in the text, without its quotes.
struct ValueRange {
    range: Range<usize>,
    is_quoted: bool,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, redaction: Redaction) -> Self {
        Self {
            text,
            redaction,
            is_format_only: false,
            secrets: Vec::new(),
            value_end: 0,
        }
    }

    fn scan_text(mut self) -> Vec<Range<usize>> {
        let bytes = self.text.as_bytes();
        let mut index = 0;
        loop {
            index = find_anchor(self.text, index);
            match bytes.get(index) {
                None => return self.secrets,
                Some(b'=' | b':') => {
                    self.scan_separator(index);
                    index += 1;
                }
                Some(_) => {
                    let end = find_run_end(self.text, index, is_word_byte);
                    index = self.scan_word(find_word_start(self.text, index)..end);
                }
            }
        }
    }

    /// Scans the word at `range`, and returns the index at which the scan continues.
    fn scan_word(&mut self, range: Range<usize>) -> usize {
        let word = &self.text[range.clone()];
        if word.ends_with("-----BEGIN") {
            self.secrets.extend(credentials::find_private_key_lines(
                self.text,
                range.end,
                self.redaction,
            ));
            return range.end;
        }
        let unprefixed_word = word.trim_start_matches('-');
        let is_token = if self.is_format_only {
            credentials::is_token(unprefixed_word)
        } else {
            is_maskable_token(unprefixed_word, self.redaction)
        };
        let token_end = if is_token {
            Some(range.end)
        } else {
            credentials::find_jwt_end(self.text, range.clone())
        };
        if let Some(end) = token_end {
            if self.redaction != Redaction::Approval || !self.may_be_program(range.start..end) {
                self.secrets.push(range.start..end);
            }
            return end;
        }
        if !self.is_format_only && self.text[range.end..].starts_with(' ') {
            if word == "Bearer" {
                self.scan_authorization(range.start, SchemeLocation::Text);
            } else if word.starts_with("--") && has_secret_name(word) || takes_user_info(word) {
                self.scan_option_value(word, range.end);
            }
        }
        range.end
    }

    /// Returns whether the word at `range` is part of a file's path, or is where a command names
    /// what to run.
    fn may_be_program(&self, range: Range<usize>) -> bool {
        let before = self.text[..range.start].trim_end_matches([' ', '\t']);
        let after = &self.text[range.end..];
        let word_start = find_run_start(before, before.len(), |byte| {
            is_word_byte(byte) || byte == b'.'
        });
        let previous_word = &before[word_start..];
        before.is_empty() && (!after.is_empty() || may_be_package(self.text))
            || before.ends_with(['/', ';', '&', '|', '(', '`', '\n'])
            || after.starts_with(['/', '.'])
            || LAUNCHER_WORDS.contains(&previous_word)
    }

    fn scan_option_value(&mut self, option: &str, option_end: usize) {
        let Some(value) = self.read_value(option_end) else {
            return;
        };
        let start = value.range.start;
        if let Some(secret) = find_option_secret(option, &self.text[value.range], self.redaction) {
            self.secrets.push(start + secret.start..start + secret.end);
        }
    }

    /// Scans the `Scheme credentials` at `start`.
    fn scan_authorization(&mut self, start: usize, location: SchemeLocation) {
        let scheme_end = find_run_end(self.text, start, |byte| byte.is_ascii_alphabetic());
        let Some(value) = self.read_value(scheme_end) else {
            return;
        };
        let credential = &self.text[value.range.clone()];
        let is_secret = match (self.redaction, location) {
            (Redaction::Configuration, SchemeLocation::Header) => true,
            (Redaction::Approval, SchemeLocation::Header) => !classify::is_plain_words(credential),
            // Not an example such as `Bearer token123`, nor prose such as `Basic Auth`.
            (Redaction::Output, SchemeLocation::Header) => {
                classify::has_key_shape(credential, 10)
                    || credential.len() >= 8 && credential.ends_with('=')
            }
            (Redaction::Output, SchemeLocation::Text) => classify::is_random(credential),
            (_, SchemeLocation::Text) => classify::is_opaque(credential),
        };
        if is_secret && classify::is_candidate(credential, self.redaction) {
            self.secrets.push(value.range);
        }
    }

    /// Scans what follows the `=` or `:` at `index`.
    fn scan_separator(&mut self, index: usize) {
        let rest = &self.text[index..];
        if let Some(prefix) = ["://", r":\/\/"]
            .into_iter()
            .find(|prefix| rest.starts_with(prefix))
        {
            let start = index + prefix.len();
            self.secrets.extend(credentials::find_url_credentials(
                self.text,
                start,
                self.redaction,
            ));
            return;
        }
        // `==`, `::` and `=>` assign nothing.
        if !self.is_format_only && !rest[1..].starts_with(['=', ':', '>']) {
            self.scan_named_value(index);
        }
    }

    /// Scans the `name=value` or `name: value` whose separator is at `index`.
    fn scan_named_value(&mut self, index: usize) {
        let rest = &self.text[index..];
        let name_end = find_run_start(self.text, index, is_blank_or_quote);
        let name_start = find_word_start(self.text, name_end);
        let name = &self.text[name_start..name_end];
        let is_shell_style = rest.starts_with('=') && name_end == index;
        let is_output = self.redaction == Redaction::Output;
        let is_variable = if is_output {
            false
        } else if is_shell_style {
            is_variable_name(name)
        } else {
            self.follows_header_option(name_start)
        };
        // In `feat/auth: COMMIT` and `src/token:12:LINE`, the name ends a branch or a path.
        let is_path = is_output && rest.starts_with(':') && self.text[..name_start].ends_with('/');
        if !is_variable && !has_secret_name(name) || is_path {
            return;
        }

        let value_start = find_run_end(self.text, index + 1, is_blank_or_quote);
        if self.is_authorization_scheme(value_start) {
            return self.scan_authorization(value_start, SchemeLocation::Header);
        }
        // `NAME= command` sets an empty variable for that command.
        if is_shell_style && rest[1..].starts_with([' ', '\t']) {
            return;
        }
        let Some(value) = self.read_value(index + 1) else {
            return;
        };

        let text = &self.text[value.range.clone()];
        let is_in_query = self.text[..name_start].ends_with(['?', '&']);
        let is_header = rest.starts_with(':') && name.contains('-');
        let is_secret = if is_output {
            classify::is_certain_secret(name, text)
        } else if is_shell_style && is_in_query {
            text.len() >= 6 && classify::is_candidate(text, self.redaction)
        } else if is_variable && !is_shell_style {
            classify::is_secret_variable(name, text, self.redaction)
        } else if value.is_quoted && !(is_shell_style && is_variable_name(name)) {
            classify::is_secret_field(name, text, self.redaction)
        } else if is_shell_style {
            !is_field_access(text) && is_secret_assignment(name, text, self.redaction)
        } else if is_header {
            find_option_secret(name, text, self.redaction).is_some()
        } else {
            is_secret_expression(name, text)
        };
        if is_secret {
            self.secrets.push(value.range);
        }
    }

    /// Returns whether the name at `name_start` is that of `-H 'Name: value'`.
    fn follows_header_option(&self, name_start: usize) -> bool {
        let before = self.text[..name_start]
            .strip_suffix(['"', '\''])
            .and_then(|text| text.strip_suffix(' '));
        before.is_some_and(|text| {
            is_header_option(&text[find_run_start(text, text.len(), is_word_byte)..])
        })
    }

    fn is_authorization_scheme(&self, start: usize) -> bool {
        ["bearer ", "basic ", "token "].iter().any(|scheme| {
            self.text
                .get(start..start + scheme.len())
                .is_some_and(|word| word.eq_ignore_ascii_case(scheme))
        })
    }

    /// Reads the quoted string or the word that follows `index`. Returns `None` if it is a call or
    /// an index expression.
    fn read_value(&mut self, index: usize) -> Option<ValueRange> {
        let start = find_run_end(self.text, index, is_blank);
        if start < self.value_end {
            return None;
        }
        let rest = &self.text[start..];
        let quote = ["\"", "'", "\\\""]
            .into_iter()
            .find(|quote| rest.starts_with(quote));
        let value = ValueRange {
            range: match quote {
                Some(quote) => self.read_quoted(start + quote.len(), quote),
                None => self.read_unquoted(start)?,
            },
            is_quoted: quote.is_some(),
        };
        let is_hidden_command = self.redaction == Redaction::Approval
            && !credentials::is_shell_literal(&self.text[value.range.clone()]);
        (!is_hidden_command).then_some(value)
    }

    /// Returns the word at `start`, or `None` if an opening bracket follows it.
    fn read_unquoted(&mut self, start: usize) -> Option<Range<usize>> {
        let end = find_run_end(self.text, start, |byte| {
            byte > b' ' && !b"\"'`;|&<>()[]{},\\".contains(&byte)
        });
        self.value_end = end;
        if self.text[end..].starts_with(['(', '[', '{', '<']) {
            return None;
        }
        let word = self.text[start..end].trim_end_matches(['.', ':']);
        Some(start..start + word.len())
    }

    /// Returns the text from `start` to the closing `quote`, or to the end of the line.
    fn read_quoted(&mut self, start: usize, quote: &str) -> Range<usize> {
        let bytes = self.text.as_bytes();
        let mut end = start;
        while end < bytes.len()
            && bytes[end] != b'\n'
            && !bytes[end..].starts_with(quote.as_bytes())
        {
            let is_escaped_quote = bytes[end..].starts_with(b"\\\"");
            end += if is_escaped_quote { 2 } else { 1 };
        }
        // A quoted text of several words may itself contain assignments.
        self.value_end = find_run_end(&self.text[..end], start, |byte| !is_blank(byte));
        start..end
    }
}

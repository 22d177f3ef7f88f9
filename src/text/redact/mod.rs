//! Replaces secrets with `***` in text that is displayed or recorded.
//!
//! All redaction goes through this module. It compiles no regular expression, and takes time
//! linear in the length of the text.

mod arguments;
mod classify;
mod credentials;
mod json;
mod known;
mod scan;
mod screen;
mod stream;

use std::borrow::Cow;
use std::ops::Range;

pub use self::known::Redactor;
pub use self::scan::contains_credential;
pub use self::stream::StreamRedactor;

/// The text that replaces a secret.
pub const MASK: &str = "***";

/// The kind of text, which decides what happens to a value that may or may not be a secret.
#[derive(Clone, Copy, PartialEq)]
pub enum Redaction {
    /// Answers, events, messages and prompts. A wrong mask corrupts a result, so only what is
    /// certainly a secret is masked: a secret-like name counts only with a long, generated value.
    Output,
    /// Commands and settings. The value of a secret-like name is masked even if it is a plain word.
    Configuration,
    /// Definitions that the user is asked to approve. Like `Configuration`, but shell syntax, paths
    /// and program names are masked only in data that nothing evaluates, so a command cannot be
    /// disguised as a secret.
    Approval,
}

/// Masks the secrets in a message or in program output.
pub fn redact(text: &str) -> Cow<'_, str> {
    Redaction::Output.redact_text(text)
}

/// Like [`redact`], for text that may quote a definition for approval: masks only what
/// [`Redaction::Approval`] masks too.
pub fn redact_unless_command(text: &str) -> Cow<'_, str> {
    let mut secrets = Redaction::Output.find_secrets(text);
    if !secrets.is_empty() {
        let maskable = Redaction::Approval.find_secrets(text);
        secrets.retain(|secret| {
            maskable
                .binary_search_by_key(&secret.start, |range| range.start)
                .is_ok_and(|index| maskable[index] == *secret)
        });
    }
    apply_mask(text, &secrets)
}

impl Redaction {
    /// Returns the byte ranges of the secrets in `text`, sorted and disjoint.
    pub fn find_secrets(self, text: &str) -> Vec<Range<usize>> {
        merge_ranges(scan::find_secrets(text, self))
    }

    /// Masks the secrets in free text or in a shell command.
    pub fn redact_text(self, text: &str) -> Cow<'_, str> {
        apply_mask(text, &self.find_secrets(text))
    }

    /// Masks the secrets in an argument list, which does not include the program.
    pub fn redact_arguments<S: AsRef<str>>(
        self,
        arguments: impl IntoIterator<Item = S>,
    ) -> Vec<String> {
        let mut previous = String::new();
        let mut redacted = Vec::new();
        for argument in arguments {
            let argument = argument.as_ref();
            redacted.push(self.redact_argument(&previous, argument).into_owned());
            argument.clone_into(&mut previous);
        }
        redacted
    }

    /// Masks the secrets in `argument`, which follows the argument `previous`.
    pub fn redact_argument<'a>(self, previous: &str, argument: &'a str) -> Cow<'a, str> {
        apply_mask(argument, &self.find_argument_secrets(previous, argument))
    }

    /// Returns the byte ranges of the secrets in `argument`, which follows the argument `previous`.
    pub fn find_argument_secrets(self, previous: &str, argument: &str) -> Vec<Range<usize>> {
        merge_ranges(arguments::find_argument_secrets(previous, argument, self))
    }
}

/// Replaces `text` with the result of `redact`, without a copy if that is unchanged.
fn update_text(text: &mut String, redact: impl FnOnce(&str) -> Cow<'_, str>) {
    match redact(text) {
        Cow::Borrowed(result) if std::ptr::eq(result, text.as_str()) => {}
        result => *text = result.into_owned(),
    }
}

/// Sorts `ranges`, and joins those that overlap or touch.
fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let is_joined = next.start <= merged.end;
        if is_joined {
            merged.end = merged.end.max(next.end);
        }
        is_joined
    });
    ranges
}

/// Replaces each of `secrets` in `text` with [`MASK`]. They must be sorted and disjoint.
fn apply_mask<'a>(text: &'a str, secrets: &[Range<usize>]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let mut redacted = String::with_capacity(text.len());
    let mut copied_length = 0;
    for secret in secrets {
        redacted.push_str(&text[copied_length..secret.start]);
        redacted.push_str(MASK);
        copied_length = secret.end;
    }
    redacted.push_str(&text[copied_length..]);
    redacted.into()
}

#[cfg(test)]
mod tests;

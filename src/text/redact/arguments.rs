//! Finds the secrets in a program's arguments, where an option says what the next word is.

use std::ops::Range;

use super::classify::{self, is_variable_name};
use super::credentials::{self, is_word_byte};
use super::{Redaction, scan};

/// Words after which a command names the program, script or package to run.
#[rustfmt::skip]
pub const LAUNCHER_WORDS: &[&str] = &[
    "sh", "bash", "zsh", ".", "source", "exec", "env", "node", "python", "python3", "npx", "bunx",
    "uvx", "dlx", "run", "install", "-y", "--yes",
];

/// Returns the ranges of the secrets in `argument`, which follows the argument `previous`. They may
/// overlap, and are in no particular order.
pub fn find_argument_secrets(
    previous: &str,
    argument: &str,
    redaction: Redaction,
) -> Vec<Range<usize>> {
    let is_word = argument.bytes().all(is_word_byte);
    // The list may also be one of commands, such as `setup`.
    let may_start_command =
        previous.is_empty() || !previous.starts_with('-') && !credentials::is_token(argument);
    let may_be_program =
        LAUNCHER_WORDS.contains(&previous) || may_start_command && may_be_package(argument);
    if redaction == Redaction::Approval && is_word && may_be_program {
        return Vec::new();
    }

    let mut secrets = scan::find_value_secrets(argument, redaction);
    if is_word && is_maskable_token(argument, redaction) {
        secrets.push(0..argument.len());
    }
    if previous.starts_with('-') && previous.bytes().all(is_word_byte) {
        secrets.extend(find_option_secret(previous, argument, redaction));
    }
    if let Some((name, value)) = argument.split_once('=')
        && name.bytes().all(is_word_byte)
        && is_secret_assignment(name, value, redaction)
    {
        secrets.push(name.len() + 1..argument.len());
    }
    secrets
}

/// Returns whether `word` is a token. Outside program output, a short one with a known prefix
/// counts too.
pub fn is_maskable_token(word: &str, redaction: Redaction) -> bool {
    // `sk-1234-Fix-login` is a branch.
    let is_short_token = redaction != Redaction::Output
        && credentials::has_token_prefix(word)
        && !classify::is_placeholder(word);
    is_short_token || credentials::is_token(word)
}

/// Returns whether `word` may be the name of an npm package, which has no upper-case letter.
pub fn may_be_package(word: &str) -> bool {
    !word.contains(|c: char| c.is_ascii_uppercase())
}

/// Returns whether `option` takes an HTTP header as its value.
pub fn is_header_option(option: &str) -> bool {
    matches!(option, "-H" | "--header")
}

/// Returns whether `option` may take `user:password` as its value.
pub fn takes_user_info(option: &str) -> bool {
    matches!(option, "-u" | "--user" | "--proxy-user")
}

/// Returns the secret part of `value`, which follows `option` as a separate word.
pub fn find_option_secret(option: &str, value: &str, redaction: Redaction) -> Option<Range<usize>> {
    if value.starts_with('-') || !classify::is_candidate(value, redaction) {
        return None;
    }
    if takes_user_info(option) {
        // Other programs than curl have `-u`: `date -u +%H:%M`, `docker run -u node:staff`.
        let password = credentials::find_password(value)?;
        let is_secret =
            redaction != Redaction::Output || classify::is_random(&value[password.clone()]);
        return is_secret.then_some(password);
    }
    // In a command, the program to run may follow an option.
    let may_be_program = redaction == Redaction::Approval && classify::is_plain_words(value);
    let is_secret = classify::is_secret_field(option, value, redaction) && !may_be_program;
    is_secret.then_some(0..value.len())
}

/// Returns whether `value` is a secret in `name=value`, as a shell or an option has it.
pub fn is_secret_assignment(name: &str, value: &str, redaction: Redaction) -> bool {
    if is_variable_name(name) {
        classify::is_secret_variable(name, value, redaction)
    } else {
        classify::is_secret_field(name, value, redaction)
    }
}

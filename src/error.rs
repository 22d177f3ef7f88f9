//! Errors that carry a hint as data, so that each front end decides where to show it.

use std::any::Any;
use std::io::{self, ErrorKind};

/// The hint for an error that a full disk caused.
pub const FREE_SPACE_HINT: &str =
    "Free some space and try again; `gwt trash` shows how much gwt is keeping.";

/// An error that the user can resolve, and on which no caller has to branch.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct UserError {
    /// What failed and why, in lower case and without a final period.
    pub message: String,
    /// What to do about it, in full sentences.
    pub hint: String,
}

/// Returns a [`UserError`] with `message` and `hint`.
pub fn user_error(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(UserError {
        message: message.into(),
        hint: hint.into(),
    })
}

/// Returns the hint of the outermost cause of `error` that has one.
pub fn find_hint(error: &anyhow::Error) -> Option<&str> {
    for cause in error.chain() {
        if let Some(user_error) = cause.downcast_ref::<UserError>() {
            return Some(&user_error.hint);
        }
        if cause.downcast_ref().is_some_and(is_storage_full) {
            return Some(FREE_SPACE_HINT);
        }
    }
    None
}

fn is_storage_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}

/// Formats `error` with its causes, and its hint on a second line. Secrets are masked.
pub fn format_error(error: &anyhow::Error) -> String {
    let text = match find_hint(error) {
        Some(hint) => format!("{error:#}\n{hint}"),
        None => format!("{error:#}"),
    };
    crate::text::redact(&text).into_owned()
}

/// Returns the message of the panic that raised `payload`.
pub fn get_panic_message(payload: &(dyn Any + Send)) -> &str {
    if let Some(message) = payload.downcast_ref::<String>() {
        return message;
    }
    payload.downcast_ref::<&str>().unwrap_or(&"unknown cause")
}

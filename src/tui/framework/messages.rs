//! The status line and the message log. All text is redacted before it is stored.

use std::cell::{Ref, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::commands::{Log, Severity, StatusSink};
use crate::error::format_error;
use crate::operations::setup::SetupError;
use crate::store::{format_path, get_unix_time};
use crate::text::redact;
use crate::worktrees::find_default_hint;

const MAX_LOG_LENGTH: usize = 500;

/// The identity of a message, by which text can be appended to it later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MessageId(u64);

/// A message for the user.
#[derive(Clone)]
pub struct Message {
    pub id: MessageId,
    pub severity: Severity,
    pub text: String,
    /// The Unix time at which the message was created.
    pub created_at: u64,
}

impl Message {
    /// Creates a message from `text`, with secrets redacted.
    pub fn new(severity: Severity, text: &str) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: MessageId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            severity,
            text: redact(text).into_owned(),
            created_at: get_unix_time(),
        }
    }
}

/// Formats `error` with its causes, and its hint on a second line.
///
/// Typed errors carry no hint, because the command line's hints name its flags.
pub fn format_error_with_hint(error: &anyhow::Error) -> String {
    match find_setup_hint(error).or_else(|| find_default_hint(error)) {
        Some(hint) => redact(&format!("{error:#}\n{hint}")).into_owned(),
        None => format_error(error),
    }
}

fn find_setup_hint(error: &anyhow::Error) -> Option<String> {
    let SetupError::CommandFailed { worktree_path, .. } = error.downcast_ref()? else {
        return None;
    };
    Some(format!(
        "The worktree was kept, in {}. Its next use runs the setup again; a foreground launch \
         gives the setup the terminal.",
        format_path(worktree_path)
    ))
}

/// The message in the status line, and the log of earlier messages.
#[derive(Default)]
pub struct Messages {
    status: RefCell<Option<Message>>,
    log: RefCell<VecDeque<Message>>,
}

impl Messages {
    /// Shows `message` in the status line and adds it to the log.
    pub fn show_and_log(&self, message: Message) {
        self.status.replace(Some(message.clone()));
        self.add_to_log(message);
    }

    /// Adds `message` to the log.
    pub fn add_to_log(&self, message: Message) {
        let mut log = self.log.borrow_mut();
        log.push_front(message);
        log.truncate(MAX_LOG_LENGTH);
    }

    /// Appends `suffix` to the message with `id`, in the status line and in the log.
    pub fn append(&self, id: MessageId, suffix: &str) {
        let mut status = self.status.borrow_mut();
        let mut log = self.log.borrow_mut();
        for message in status.iter_mut().chain(log.iter_mut()) {
            if message.id == id {
                message.text.push_str(&redact(suffix));
            }
        }
    }

    /// Empties the status line.
    pub fn clear_status(&self) {
        self.status.take();
    }

    /// Returns the message in the status line.
    pub fn get_status(&self) -> Option<Message> {
        self.status.borrow().clone()
    }

    /// Returns the log, newest first.
    pub fn get_log(&self) -> Ref<'_, VecDeque<Message>> {
        self.log.borrow()
    }
}

impl Log for Messages {
    fn log(&self, severity: Severity, text: &str) {
        self.add_to_log(Message::new(severity, text));
    }
}

impl StatusSink for Messages {
    fn show(&self, severity: Severity, text: &str) {
        self.status.replace(Some(Message::new(severity, text)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_line_and_log_are_redacted() {
        let messages = Messages::default();
        let message = Message::new(Severity::Error, "failed with API_KEY=x7Kq2Lm9Vb4Nz8Kd");
        let id = message.id;

        messages.show_and_log(message);
        messages.append(id, " and --token=x7Kq2Lm9Vb4Nz8Kd");

        let expected = "failed with API_KEY=*** and --token=***";
        assert_eq!(messages.get_log()[0].text, expected);
        assert_eq!(messages.get_status().unwrap().text, expected);
    }

    #[test]
    fn append_ignores_other_message_with_same_text() {
        let messages = Messages::default();
        let first = Message::new(Severity::Info, "finished");
        let first_id = first.id;
        messages.show_and_log(first);
        messages.show_and_log(Message::new(Severity::Info, "finished"));

        messages.append(first_id, ": 1 commit");

        assert_eq!(messages.get_status().unwrap().text, "finished");
        assert_eq!(messages.get_log()[1].text, "finished: 1 commit");
    }
}

//! The [`Ui`] of the command line. Everything goes to stderr, redacted and escaped.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::hints::find_cli_hint;
use super::progress::RaceProgress;
use crate::agents::Conversation;
use crate::config::Diagnostic;
use crate::operations::{Confirmation, ProgressEvent, Ui};
use crate::process::{CancellationToken, is_interactive, parent_shell, prompt_key};
use crate::store::get_elapsed_secs;
use crate::text::{
    escape_lines, format_relative_time, redact, redact_unless_command, truncate_end,
};

/// The keys that select a conversation, in the order of the list.
const CONVERSATION_KEYS: &str = "123456789abcdefghijk";
const MAX_TITLE_WIDTH: usize = 60;
const MAX_PRINTED_DIAGNOSTIC_COUNT: usize = 20;

/// Prints and prompts on the terminal. Ctrl-C cancels its operation.
pub struct ConsoleUi {
    cancellation: CancellationToken,
    race_progress: Mutex<RaceProgress>,
}

impl ConsoleUi {
    /// Returns the `Ui` for the one operation that a command runs.
    pub fn new() -> Self {
        Self {
            cancellation: CancellationToken::from_signals(),
            race_progress: Mutex::default(),
        }
    }
}

impl Ui for ConsoleUi {
    fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    fn report(&self, event: ProgressEvent) {
        match event {
            ProgressEvent::Status(text) | ProgressEvent::Output(text) => print_status(text),
            ProgressEvent::Warning(error) => print_warning(error),
            ProgressEvent::Error(error) => print_error(error),
            ProgressEvent::CheckoutRemoved { main_directory } => {
                parent_shell::leave_removed_directory(main_directory);
            }
            ProgressEvent::Race(event) => {
                let progress = self.race_progress.lock();
                progress
                    .unwrap_or_else(PoisonError::into_inner)
                    .apply(event);
            }
        }
    }

    fn is_interactive(&self) -> bool {
        is_interactive()
    }

    fn confirm(&self, request: &Confirmation) -> Result<bool> {
        if let Some(details) = request.format_details() {
            print_status(&details);
        }
        prompt_yes_no(&request.format_question())
    }

    fn select_conversation(&self, conversations: &[Conversation]) -> Result<Option<usize>> {
        for (key, conversation) in CONVERSATION_KEYS.chars().zip(conversations) {
            let age = format_relative_time(get_elapsed_secs(conversation.updated_at));
            let title = truncate_end(&conversation.title, MAX_TITLE_WIDTH);
            print_status(&format!("  {key}  {age:<9} {title}"));
        }
        let key = prompt_key("Resume which? ")?;
        let index = CONVERSATION_KEYS.find(key);
        Ok(index.filter(|index| *index < conversations.len()))
    }

    fn acquire_terminal(&self) -> Result<()> {
        Ok(())
    }

    fn has_terminal(&self) -> bool {
        true
    }
}

/// Asks `question`, and returns true if the user presses `y`.
pub fn prompt_yes_no(question: &str) -> Result<bool> {
    let key = prompt_key(&format!("{question} [y/N] "))?;
    Ok(key.eq_ignore_ascii_case(&'y'))
}

/// Prints `text` and a line break.
pub fn print_status(text: &str) {
    let redacted_text = redact_unless_command(text);
    // A failure to write to stderr cannot be reported anywhere.
    let _ = writeln!(std::io::stderr(), "{}", escape_lines(&redacted_text));
}

/// Prints `error` and its causes as a warning.
pub fn print_warning(error: &anyhow::Error) {
    print_status(&redact(&format!("warning: {error:#}")));
}

/// Prints `error`, its causes and its hint.
pub fn print_error(error: &anyhow::Error) {
    print_status(&redact(&format!("error: {error:#}")));
    if let Some(hint) = find_cli_hint(error) {
        print_status(&redact(&format!("hint: {hint}")));
    }
}

/// Prints the first few of `diagnostics`, and the number of the rest.
pub fn print_diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    let mut printed: Vec<&Diagnostic> = diagnostics.into_iter().collect();
    let mut omitted = Vec::new();
    if printed.len() > MAX_PRINTED_DIAGNOSTIC_COUNT {
        // Warnings must not displace errors.
        printed.sort_by_key(|diagnostic| diagnostic.severity);
        omitted = printed.split_off(MAX_PRINTED_DIAGNOSTIC_COUNT);
    }

    for diagnostic in printed {
        print_status(&diagnostic.to_string());
    }
    let omitted_count: usize = omitted.iter().map(|omitted| omitted.problem_count).sum();
    if omitted_count > 0 {
        print_status(&format!(
            "… and {omitted_count} more; run `gwt config check`."
        ));
    }
}

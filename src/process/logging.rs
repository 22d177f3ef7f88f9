//! The debug log of subprocesses.

use std::process::Command;
use std::time::Instant;

use crate::text::{MASK, Redaction, format_shell_command};

/// Logs a subprocess and its duration when it is dropped. The environment is never logged.
pub struct SubprocessLog {
    /// `None` if debug logging is disabled.
    command_line: Option<String>,
    started_at: Instant,
}

impl SubprocessLog {
    /// Starts timing `command`, and logs its arguments with secrets, messages and URLs masked.
    pub fn start(command: &Command) -> Self {
        Self::start_with(|| {
            let args = command.get_args().map(|arg| arg.to_string_lossy());
            let mut words = Redaction::Configuration.redact_arguments(args);
            for word in &mut words {
                if is_text_or_url(word) {
                    *word = MASK.into();
                }
            }
            words.insert(0, command.get_program().display().to_string());
            format_shell_command(words)
        })
    }

    /// Starts timing `command`, and logs only the number of its arguments.
    ///
    /// For an agent or a shell command, whose arguments may contain secrets that have no
    /// recognizable form.
    pub fn start_without_args(command: &Command) -> Self {
        Self::start_with(|| {
            let program = command.get_program().display();
            format!("{program} [arguments: {}]", command.get_args().len())
        })
    }

    fn start_with(format_command_line: impl FnOnce() -> String) -> Self {
        Self {
            command_line: log::log_enabled!(log::Level::Debug).then(format_command_line),
            started_at: Instant::now(),
        }
    }
}

/// Returns true if `argument` may be a message or a remote's URL. Either can contain a secret that
/// has no recognizable form, such as a token that is used as the user name.
fn is_text_or_url(argument: &str) -> bool {
    let is_scp_url = argument
        .split_once('@')
        .is_some_and(|(_, host)| host.contains(':'));
    is_scp_url || argument.contains("://") || argument.contains(char::is_whitespace)
}

impl Drop for SubprocessLog {
    fn drop(&mut self) {
        if let Some(command_line) = &self.command_line {
            log::debug!("{command_line} ({:.1?})", self.started_at.elapsed());
        }
    }
}

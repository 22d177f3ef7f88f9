//! The interface through which an operation reaches the user.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::race::RaceEvent;
use super::trust::PendingApproval;
use crate::agents::{AgentSource, Conversation};
use crate::process::{CancellationToken, ExitStatus, run_with_captured_output};
use crate::text::{Redactor, StreamRedactor, escape_control_chars, format_list};

/// A front end, as one operation sees it.
pub trait Ui: Sync {
    /// Returns the token that cancels this operation, and no other.
    fn cancellation(&self) -> &CancellationToken;

    /// Shows `event`. The front end masks secrets and escapes control characters.
    fn report(&self, event: ProgressEvent);

    /// Returns true if a user is present to answer [`Ui::confirm`] and
    /// [`Ui::select_conversation`]. Otherwise operations call neither.
    fn is_interactive(&self) -> bool;

    /// Asks a yes-or-no question, and returns true for yes.
    fn confirm(&self, request: &Confirmation) -> Result<bool>;

    /// Asks which of `conversations` to resume, and returns its index, or `None` for none.
    fn select_conversation(&self, conversations: &[Conversation]) -> Result<Option<usize>>;

    /// Gives the terminal to the programs that the calling thread starts, until the operation ends.
    fn acquire_terminal(&self) -> Result<()>;

    /// Returns true if child processes may use gwt's stdin and stderr. Otherwise their output is
    /// reported as [`ProgressEvent::Output`].
    fn has_terminal(&self) -> bool;
}

/// Something that happens during an operation.
pub enum ProgressEvent<'a> {
    /// A step has started or finished.
    Status(&'a str),
    /// A setup command or a git hook has printed a line.
    Output(&'a str),
    /// The checkout that the context was opened in has been moved to the trash.
    CheckoutRemoved { main_directory: &'a Path },
    /// A step has failed, and the operation does not depend on it.
    Warning(&'a anyhow::Error),
    /// One of several independent parts has failed, and the others continue.
    Error(&'a anyhow::Error),
    /// The attempts of a race have made progress.
    Race(RaceEvent<'a>),
}

/// A yes-or-no question. The default answer to each is no.
#[derive(Clone)]
pub enum Confirmation {
    /// Whether to approve definitions of the repository.
    Trust(Vec<PendingApproval>),
    /// Whether to launch the agent that a declined local entry shadows.
    LaunchShadowedAgent {
        id: String,
        name: String,
        source: AgentSource,
    },
    /// Whether to run the setup commands on code that may not be the user's.
    RemoteSetup {
        worktree_label: String,
        redacted_commands: Vec<String>,
    },
    /// Whether to continue after the setup has failed for a second time.
    SkipFailedSetup,
    /// Whether to stop the idle agents that prevent a merge or a removal.
    StopIdleAgents { labels: Vec<String> },
}

impl Confirmation {
    /// Returns the title for a dialog.
    pub fn title(&self) -> &'static str {
        match self {
            Self::Trust(_) => "Approve?",
            Self::LaunchShadowedAgent { .. } => "Not approved",
            Self::RemoteSetup { .. } => "Run the setup?",
            Self::SkipFailedSetup => "Setup failed",
            Self::StopIdleAgents { .. } => "Stop the agent?",
        }
    }

    /// Returns the text to show above the question, if there is any.
    pub fn format_details(&self) -> Option<String> {
        match self {
            Self::Trust(pending_approvals) => {
                let descriptions: Vec<String> = pending_approvals
                    .iter()
                    .map(PendingApproval::format_description)
                    .collect();
                Some(descriptions.join("\n"))
            }
            Self::RemoteSetup {
                redacted_commands, ..
            } => Some(format!(
                "Setup commands:{}",
                format_list(redacted_commands.iter().cloned())
            )),
            Self::LaunchShadowedAgent { id, source, .. } => Some(format!(
                "The repository's entry overrides the {} agent \"{id}\".",
                source.name()
            )),
            Self::SkipFailedSetup => None,
            Self::StopIdleAgents { labels } => {
                let lines = labels
                    .iter()
                    .map(|label| format!("{} is idle.", escape_control_chars(label)));
                Some(lines.collect::<Vec<_>>().join("\n"))
            }
        }
    }

    /// Returns the question, as one line.
    pub fn format_question(&self) -> String {
        match self {
            Self::Trust(_) => "Approve it? It runs with your permissions.".into(),
            Self::LaunchShadowedAgent { name, source, .. } => format!(
                "Use the {} {} instead?",
                source.name(),
                escape_control_chars(name)
            ),
            Self::RemoteSetup { worktree_label, .. } => format!(
                "The code of {} came from a remote or another repository, and the setup may run \
                 it. Run the setup?",
                escape_control_chars(worktree_label)
            ),
            Self::SkipFailedSetup => "The setup failed again. Continue without it?".into(),
            Self::StopIdleAgents { labels } if labels.len() == 1 => "Stop it and continue?".into(),
            Self::StopIdleAgents { .. } => "Stop them and continue?".into(),
        }
    }
}

/// Reports the error of a step that the operation does not depend on.
pub(super) fn warn_on_error(result: Result<()>, ui: &dyn Ui) {
    if let Err(error) = result {
        ui.report(ProgressEvent::Warning(&error));
    }
}

/// Runs a setup command or a git hook without a terminal, and reports each line of its output.
pub(super) fn run_and_report_output(command: Command, ui: &dyn Ui) -> Result<ExitStatus> {
    // A secret such as a private key spans several lines.
    let redactor = Redactor::from_environment();
    let mut stream = StreamRedactor::default();
    let result = run_with_captured_output(command, ui.cancellation(), |line| {
        report_output(&stream.push_chunk(&redactor, line), ui);
    });
    report_output(&stream.flush_chunks(&redactor), ui);
    result
}

fn report_output(chunks: &[String], ui: &dyn Ui) {
    for line in chunks.concat().lines() {
        ui.report(ProgressEvent::Output(line));
    }
}

//! The [`Ui`] of an operation that runs on a job thread.
//!
//! A question opens a dialog, and the job waits for the answer. A program that needs the terminal
//! suspends the screen, which stays suspended until the job ends or asks a question. While it is
//! suspended, progress goes to stderr; otherwise it goes to the progress dialog or the status line.

use std::io::Write;

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::framework::{Event, JobHandle, Message, SuspendRequest, format_error_with_hint};
use super::route::{Prompt, Reply, Route};
use crate::agents::Conversation;
use crate::commands::Severity;
use crate::operations::{Confirmation, ProgressEvent, Ui};
use crate::process::{
    CancellationToken, Cancelled, parent_shell, prompt_key, unblock_terminal_signals,
};
use crate::store::get_elapsed_secs;
use crate::text::{escape_lines, format_relative_time, redact, redact_unless_command};

/// The number of lines of output that the progress dialog keeps.
const MAX_OUTPUT_LINES: usize = 12;

/// The title of the dialog that lists conversations.
pub const CONVERSATION_QUESTION: &str = "Resume which conversation?";

/// A job's exclusive use of the terminal. Dropping it resumes the screen.
struct TerminalLease {
    /// False if the event loop draws to a test backend.
    is_tty: bool,
    _release: Sender<()>,
}

/// The user interface of one operation.
pub struct ChannelUi {
    job: JobHandle,
    lease: Mutex<Option<TerminalLease>>,
}

impl ChannelUi {
    /// Creates the user interface of `job`.
    pub fn new(job: JobHandle) -> Self {
        Self {
            job,
            lease: Mutex::default(),
        }
    }

    fn lock_lease(&self) -> MutexGuard<'_, Option<TerminalLease>> {
        self.lease.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens a dialog that shows the operation's progress and lets the user cancel it.
    ///
    /// `step_count` is the number of calls to [`Self::complete_step`], or 0 for no progress bar.
    pub fn show_progress(&self, title: &str, step_count: usize) {
        let state = &self.job.state;
        state.cancel_on_exit();
        // The event loop has already opened the dialog if the operation was slow to get here.
        let new_handle = state.start_progress(title);
        if let Some(handle) = state.get_progress() {
            let mut progress = handle.lock();
            progress.title = title.to_owned();
            progress.step_count = step_count;
        }
        match new_handle {
            Some(handle) => self.open_dialog(Route::Progress(handle)),
            None => self.job.events.send(Event::Redraw),
        }
    }

    /// Advances the progress bar.
    pub fn complete_step(&self) {
        if let Some(handle) = self.job.state.get_progress() {
            handle.lock().completed_count += 1;
            self.job.events.send(Event::Redraw);
        }
    }

    /// Closes the progress dialog, if it is open.
    pub fn hide_progress(&self) {
        self.job.state.finish_progress();
        self.job.events.send(Event::Redraw);
    }

    /// Adds the output in the progress dialog to `error`, which it probably explains.
    pub fn attach_output(&self, error: anyhow::Error) -> anyhow::Error {
        self.format_with_output(&error)
            .map_or(error, anyhow::Error::msg)
    }

    /// Formats `error` above the output in the progress dialog, and removes that output, so that it
    /// is not attributed to a later error. Returns `None` if no command has printed any.
    fn format_with_output(&self, error: &anyhow::Error) -> Option<String> {
        let handle = self.job.state.get_progress()?;
        let mut progress = handle.lock();
        if !progress.has_command_output || self.job.token().is_cancelled() {
            return None;
        }
        progress.has_command_output = false;
        let output = std::mem::take(&mut progress.lines).join("\n");
        Some(format!("{}\n{output}", format_error_with_hint(error)))
    }

    /// If the screen is suspended, prints `text` to the terminal.
    pub fn print(&self, text: &str) {
        if self.has_terminal() {
            let text = escape_lines(&redact_unless_command(text));
            // If stderr is closed, nobody can read the text.
            let _ = writeln!(std::io::stderr(), "{text}");
        }
    }

    /// If the screen is suspended, keeps the terminal's content visible until a key is pressed.
    pub fn wait_for_key(&self, prefix: &str) {
        if self.has_terminal() {
            // Ctrl-C and a closed terminal end the wait as a key does.
            let _ = prompt_key(&format!("\n{prefix}Press a key to return to gwt."));
        }
    }

    /// If the screen is suspended, prints `error` below the output of git or of a hook that
    /// explains it, and waits for a key.
    pub fn pause_on_error(&self, error: &anyhow::Error) {
        if !self.job.token().is_cancelled() {
            self.print(&format!("error: {}", format_error_with_hint(error)));
            self.wait_for_key("");
        }
    }

    fn open_dialog(&self, route: Route) {
        let job = Arc::clone(&self.job.state);
        self.job.events.send(Event::OpenDialog { job, route });
    }

    /// Opens the dialog that `build_route` returns, and waits for its answer.
    fn ask<T: Send + 'static>(&self, build_route: impl FnOnce(Reply<T>) -> Route) -> Result<T> {
        self.job.token().check()?;
        let (answer_sender, answer_receiver) = channel();
        let job = Arc::clone(&self.job.state);
        let blocks_input = self.job.state.get_progress().is_none();
        // The reply runs on the UI thread, so the job is busy again before the next key is read.
        let reply = Reply::new(move |answer| {
            job.set_waiting_for_user(false);
            if blocks_input {
                job.block_input();
            }
            // The receiver is gone only if the job has panicked.
            let _ = answer_sender.send(answer);
        });
        self.open_dialog(build_route(reply));
        let had_terminal = self.lock_lease().take().is_some();

        // The dialog is dropped without an answer when gwt exits.
        let answer = answer_receiver.recv().map_err(|_| Cancelled)?;
        if had_terminal {
            self.acquire_terminal()?;
        }
        Ok(answer)
    }

    fn report_line(&self, text: &str, is_command_output: bool) {
        if self.has_terminal() {
            self.print(text);
            return;
        }
        let Some(handle) = self.job.state.get_progress() else {
            let message = Message::new(Severity::Info, text);
            self.job.events.send(Event::ShowMessage(message));
            return;
        };

        let mut progress = handle.lock();
        progress.has_command_output |= is_command_output;
        progress
            .lines
            .extend(escape_lines(&redact(text)).lines().map(String::from));
        let excess_count = progress.lines.len().saturating_sub(MAX_OUTPUT_LINES);
        progress.lines.drain(..excess_count);
        self.job.events.send(Event::Redraw);
    }

    fn report_error(&self, error: &anyhow::Error) {
        let text = self
            .format_with_output(error)
            .unwrap_or_else(|| format_error_with_hint(error));
        self.show_problem(Severity::Error, "error", &text);
    }

    fn show_problem(&self, severity: Severity, label: &str, text: &str) {
        self.print(&format!("{label}: {text}"));
        self.job
            .events
            .send(Event::ShowMessage(Message::new(severity, text)));
    }
}

impl Ui for ChannelUi {
    fn cancellation(&self) -> &CancellationToken {
        self.job.token()
    }

    fn report(&self, event: ProgressEvent) {
        match event {
            ProgressEvent::Status(text) => self.report_line(text, false),
            ProgressEvent::Output(line) => self.report_line(line, true),
            ProgressEvent::Warning(error) => {
                self.show_problem(Severity::Warning, "warning", &format_error_with_hint(error))
            }
            ProgressEvent::Error(error) => self.report_error(error),
            ProgressEvent::CheckoutRemoved { main_directory } => {
                parent_shell::leave_removed_directory(main_directory);
            }
            // A race runs detached, and the monitor reports its attempts.
            ProgressEvent::Race(_) => {}
        }
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn confirm(&self, request: &Confirmation) -> Result<bool> {
        let progress = self.job.state.get_progress();
        let output = progress.map(|handle| handle.lock().lines.clone());
        let prompt = build_prompt(request, &output.unwrap_or_default());
        self.ask(|reply| Route::Confirm { prompt, reply })
    }

    fn select_conversation(&self, conversations: &[Conversation]) -> Result<Option<usize>> {
        self.ask(|reply| build_conversation_route(conversations, reply))
    }

    fn acquire_terminal(&self) -> Result<()> {
        if self.lock_lease().is_some() {
            return Ok(());
        }
        self.job.token().check()?;
        let (grant, grant_receiver) = channel();
        let (release_sender, release) = channel();
        self.job
            .events
            .send(Event::Suspend(SuspendRequest { grant, release }));
        // The request is dropped when gwt exits.
        let is_tty = grant_receiver.recv().map_err(|_| Cancelled)?;

        if is_tty {
            unblock_terminal_signals();
            self.job.token().follow_signals();
        }
        *self.lock_lease() = Some(TerminalLease {
            is_tty,
            _release: release_sender,
        });
        Ok(())
    }

    fn has_terminal(&self) -> bool {
        self.lock_lease().as_ref().is_some_and(|lease| lease.is_tty)
    }
}

/// Returns the text of the dialog for `request`. `output` is the operation's output so far.
pub fn build_prompt(request: &Confirmation, output: &[String]) -> Prompt {
    let body = match request {
        // The dialog hides the output, which explains the failure.
        Confirmation::SkipFailedSetup => {
            output[output.len().saturating_sub(MAX_OUTPUT_LINES)..].join("\n")
        }
        _ => request.format_details().unwrap_or_default(),
    };
    Prompt {
        title: request.title().to_owned(),
        body,
        question: request.format_question(),
    }
}

/// Returns the dialog that asks which of `conversations` to resume.
pub fn build_conversation_route(
    conversations: &[Conversation],
    reply: Reply<Option<usize>>,
) -> Route {
    Route::Select {
        title: CONVERSATION_QUESTION,
        options: conversations.iter().map(format_conversation).collect(),
        reply,
    }
}

fn format_conversation(conversation: &Conversation) -> String {
    let age = format_relative_time(get_elapsed_secs(conversation.updated_at));
    format!("{age:<9} {}", conversation.title)
}

//! The [`Ui`] of a pending launch: progress goes to its row, and questions wait there.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, channel, sync_channel};
use std::time::Duration;

use anyhow::{Result, bail};

use super::PendingLaunchTable;
use crate::agents::Conversation;
use crate::commands::Severity;
use crate::operations::trust::PendingApproval;
use crate::operations::{Confirmation, ProgressEvent, Ui};
use crate::process::{CancellationToken, Cancelled, spawn_worker};
use crate::tui::channel_ui::{CONVERSATION_QUESTION, build_conversation_route, build_prompt};
use crate::tui::framework::{Event, JobHandle, Message, format_error_with_hint};
use crate::tui::route::{Reply, Route};

/// The minimum interval between two announcements of output. Events are handled before keys, so
/// an event for each line of a verbose setup would starve the input.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(50);
/// The number of lines of output that follow an error in the log.
const MAX_ERROR_OUTPUT_LINES: usize = 12;

pub(super) struct PendingLaunchUi {
    id: u64,
    table: PendingLaunchTable,
    job: JobHandle,
    output_signal: SyncSender<()>,
    /// The number of lines that the current step has printed.
    step_output_count: AtomicUsize,
}

impl PendingLaunchUi {
    pub(super) fn new(id: u64, table: PendingLaunchTable, job: JobHandle) -> Self {
        let (output_signal, output_signals) = sync_channel(1);
        let announcer = table.clone();
        let repo_id = job.state.repo_id.clone();
        spawn_worker(move || {
            for () in output_signals {
                announcer.announce_change(&repo_id);
                std::thread::sleep(OUTPUT_INTERVAL);
            }
        });
        Self {
            id,
            table,
            job,
            output_signal,
            step_output_count: AtomicUsize::new(0),
        }
    }

    fn report_line(&self, text: &str) {
        self.table.append_output(self.id, text);
        // If the channel is full, an announcement is already due.
        let _ = self.output_signal.try_send(());
    }

    /// Shows `error` above the output of the current step, which probably explains it.
    fn report_problem(&self, severity: Severity, error: &anyhow::Error) {
        let text = format_error_with_hint(error);
        let line_count = self.step_output_count.swap(0, Ordering::Relaxed);
        let lines = self.table.get_output(self.id);
        let first_index = lines
            .len()
            .saturating_sub(line_count.min(MAX_ERROR_OUTPUT_LINES));
        let output = lines[first_index..].join("\n");
        self.report_line(&text);
        let message = Message::new(severity, format!("{text}\n{output}").trim_end());
        self.job.events.send(Event::ShowMessage(message));
    }

    /// Waits until the user has opened and answered the dialog that `build_route` returns.
    fn ask<T: Send + 'static>(
        &self,
        question: &str,
        approvals: Vec<PendingApproval>,
        build_route: impl FnOnce(Reply<T>) -> Route,
    ) -> Result<T> {
        let (answer_sender, answer_receiver) = channel();
        let (id, table) = (self.id, self.table.clone());
        let route = build_route(Reply::new(move |answer| {
            table.mark_answered(id);
            // The receiver is gone only if the job has panicked.
            let _ = answer_sender.send(answer);
        }));
        self.table.set_question(id, question, route, approvals);
        Ok(answer_receiver.recv().map_err(|_| Cancelled)?)
    }
}

impl Ui for PendingLaunchUi {
    fn cancellation(&self) -> &CancellationToken {
        self.job.token()
    }

    fn report(&self, event: ProgressEvent) {
        match event {
            ProgressEvent::Status(text) => {
                self.step_output_count.store(0, Ordering::Relaxed);
                self.report_line(text);
            }
            ProgressEvent::Output(line) => {
                self.step_output_count.fetch_add(1, Ordering::Relaxed);
                self.report_line(line);
            }
            ProgressEvent::Warning(error) => self.report_problem(Severity::Warning, error),
            ProgressEvent::Error(error) => self.report_problem(Severity::Error, error),
            // A launch removes no checkout, and the monitor reports the attempts of a race.
            ProgressEvent::CheckoutRemoved { .. } | ProgressEvent::Race(_) => {}
        }
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn confirm(&self, request: &Confirmation) -> Result<bool> {
        let approvals = request.list_approvals();
        let prompt = build_prompt(request, &self.table.get_output(self.id));
        let question = match approvals.first() {
            Some(approval) => format!("Approve the {}?", approval.heading),
            None => prompt.question.clone(),
        };
        let build_route = |reply| Route::Confirm { prompt, reply };
        let is_confirmed = self.ask(&question, approvals.to_vec(), build_route)?;
        if is_confirmed {
            self.table.share_approval(approvals);
        }
        Ok(is_confirmed)
    }

    fn select_conversation(&self, conversations: &[Conversation]) -> Result<Option<usize>> {
        self.ask(CONVERSATION_QUESTION, Vec::new(), |reply| {
            build_conversation_route(conversations, reply)
        })
    }

    fn acquire_terminal(&self) -> Result<()> {
        bail!("a launch in the background cannot use the terminal")
    }

    fn has_terminal(&self) -> bool {
        false
    }
}

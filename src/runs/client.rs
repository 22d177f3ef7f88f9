//! Starting a runner and following its run.
//!
//! A client changes no process-wide state except for installing gwt's signal handlers, so any
//! number of them can work on any threads.

use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rustix::process::Pid;

use super::protocol::{Message, Request, Status, read_message, write_control};
use super::{Run, RunSpec, RunState, RunStore};
use crate::agents::{AnswerBuffer, RunEvent};
use crate::error::user_error;
use crate::process::signals::Poller;
use crate::process::{CancellationToken, HelperProcess, kill_process_session};

const READ_BUFFER_BYTES: usize = 64 << 10;

/// Something that happens during a run.
#[derive(Clone, Copy)]
pub enum RunUpdate<'a> {
    /// The agent has produced a redacted event.
    Event(&'a RunEvent),
    /// The record cannot be written. It is reported once, and the run continues.
    Warning(&'a anyhow::Error),
    /// The agent has succeeded, and the check has started.
    CheckStarted,
}

/// The result of a run. It is complete even if the record could not be written.
pub struct RunOutcome {
    /// The final state of the record.
    pub run: Run,
    /// The agent's last message, redacted, even if the run failed.
    pub answer: Arc<AnswerBuffer>,
    /// Why the agent did not succeed, or why the run could not be followed.
    pub result: Result<()>,
}

/// A runner whose run is queued. Dropping it records the run as interrupted.
pub struct RunnerClient {
    process: HelperProcess,
    store: RunStore,
    run: Run,
}

impl RunnerClient {
    /// Starts a runner for `spec`, and returns once it has recorded the run as queued.
    ///
    /// `on_warning` is called if the record cannot be written.
    pub fn spawn(spec: &RunSpec, mut on_warning: impl FnMut(anyhow::Error)) -> Result<Self> {
        let id = &spec.run.id;
        let process = HelperProcess::spawn(&["runner", id])
            .with_context(|| format!("cannot start the runner of run {id}"))?;
        let mut client = Self {
            process,
            store: RunStore::new(&spec.get_repo()),
            run: spec.run.clone(),
        };

        if write_control(client.process.socket(), spec).is_ok() {
            while let Ok(Some(Message::Status(status))) = read_message(client.process.socket()) {
                match status {
                    Status::Queued => return Ok(client),
                    Status::Warning(report) => on_warning(report.into_error()),
                    Status::Rejected(report) => return Err(report.into_error()),
                    _ => break,
                }
            }
        }
        let status = client.process.disconnect_and_wait()?;
        Err(anyhow!("the runner of run {id} {status} during start-up"))
    }

    /// Returns the record as it was queued.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Starts the agent, passes its progress to `on_update`, and waits for the runner to exit.
    ///
    /// `cancellation`, or an error from `on_update`, interrupts the run.
    pub fn run_to_completion(
        mut self,
        cancellation: &CancellationToken,
        on_update: &mut dyn FnMut(RunUpdate) -> Result<()>,
    ) -> RunOutcome {
        let mut follower = Follower {
            socket: self.process.socket(),
            on_update,
            partial_answer: AnswerBuffer::default(),
            answer: Arc::default(),
            child_pid: None,
            local_error: None,
        };
        let completion = follower.follow_run(cancellation);
        let Follower {
            answer,
            child_pid,
            local_error,
            ..
        } = follower;

        let Completion { mut run, result } = match completion {
            Ok(completion) => completion,
            Err(error) => self.recover_from_lost_runner(&error, child_pid),
        };
        run.id.clone_from(&self.run.id);
        let result = match local_error {
            // An interruption is only the consequence of the local error.
            Some(error) if run.state != RunState::Failed => Err(error),
            _ => result,
        };
        RunOutcome {
            run,
            answer,
            result,
        }
    }

    /// Terminates what the runner has left running, after the connection failed with `cause`.
    fn recover_from_lost_runner(
        &mut self,
        cause: &io::Error,
        child_pid: Option<Pid>,
    ) -> Completion {
        let id = &self.run.id;
        log::warn!("lost the connection to the runner of run {id}: {cause}");
        let status = self.process.disconnect_and_wait();
        if let Some(child_pid) = child_pid {
            kill_process_session(child_pid);
        }

        let message = match status {
            Ok(status) if status.is_failure() => format!("the runner of run {id} {status}"),
            _ => format!("lost the connection to the runner of run {id}: {cause}"),
        };
        let hint = format!("The agent's changes are in the worktree; see `gwt logs {id}`.");
        let run = self.store.get(id).unwrap_or_else(|| Run {
            state: RunState::Interrupted,
            ..self.run.clone()
        });
        Completion {
            run,
            result: Err(user_error(message, hint)),
        }
    }
}

/// How a run ended.
struct Completion {
    run: Run,
    result: Result<()>,
}

/// The client's state while it reads the messages of a started run.
struct Follower<'a> {
    socket: &'a UnixStream,
    on_update: &'a mut dyn FnMut(RunUpdate) -> Result<()>,
    partial_answer: AnswerBuffer,
    /// The answer, once the last event has shown that it is complete.
    answer: Arc<AnswerBuffer>,
    /// The agent or the check, while it runs.
    child_pid: Option<Pid>,
    /// The first failure of this process. No update is passed on after it.
    local_error: Option<anyhow::Error>,
}

impl Follower<'_> {
    fn follow_run(&mut self, cancellation: &CancellationToken) -> io::Result<Completion> {
        let poller = Poller::for_cancellation(cancellation)?;
        if !cancellation.is_cancelled() {
            // A runner that a signal interrupted in the queue has exited, but left its messages.
            let _ = write_control(self.socket, &Request::Start);
        }

        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, self.socket);
        let mut is_cancelling = false;
        loop {
            if !is_cancelling && (cancellation.is_cancelled() || self.local_error.is_some()) {
                // The runner still reports how the run ended. This fails if it has exited.
                let _ = self.socket.shutdown(Shutdown::Write);
                is_cancelling = true;
            }
            if reader.buffer().is_empty() && !poller.wait(Some(self.socket.as_fd()), None)? {
                continue;
            }

            match read_message(&mut reader)? {
                Some(Message::Status(status)) => {
                    if let Some(completion) = self.handle_status(status) {
                        return Ok(completion);
                    }
                }
                Some(Message::Event(event)) => self.handle_event(event),
                Some(Message::AnswerChunk(text)) => self.append_to_answer(&text),
                None => log::warn!("skipped an event that cannot be parsed"),
            }
        }
    }

    /// Returns the completion if `status` is the runner's last message.
    fn handle_status(&mut self, status: Status) -> Option<Completion> {
        match status {
            Status::Warning(report) => self.report(RunUpdate::Warning(&report.into_error())),
            Status::ChildSpawned { pid } => self.child_pid = Pid::from_raw(pid),
            Status::ChildReaped => self.child_pid = None,
            Status::CheckStarted => self.report(RunUpdate::CheckStarted),
            Status::Finished { run, error } => {
                let result = match error {
                    Some(report) => Err(report.into_error()),
                    None => Ok(()),
                };
                return Some(Completion { run: *run, result });
            }
            Status::Rejected(_) | Status::Queued => {}
        }
        None
    }

    fn handle_event(&mut self, mut event: RunEvent) {
        if matches!(event, RunEvent::Final { .. } | RunEvent::Error { .. }) {
            self.answer = Arc::new(std::mem::take(&mut self.partial_answer));
        }
        if let RunEvent::Final { text, .. } = &mut event {
            *text = Arc::clone(&self.answer);
        }
        self.report(RunUpdate::Event(&event));
    }

    fn append_to_answer(&mut self, text: &str) {
        if self.local_error.is_none() {
            self.partial_answer.push_str(text);
            let result = self.partial_answer.spill_if_large();
            self.local_error = result
                .context("cannot write the answer to a temporary file")
                .err();
        }
    }

    fn report(&mut self, update: RunUpdate) {
        if self.local_error.is_none() {
            self.local_error = (self.on_update)(update).err();
        }
    }
}

//! Jobs: work that runs on its own thread and reports to the screen that started it.
//!
//! A job is active from its creation until the UI thread has handled its `JobFinished` event, so
//! "no active job" implies that all results have been applied.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::messages::{Message, MessageId};
use super::pending_launch::PendingLaunchTable;
use super::{Effect, Event, EventSender, RepoId, ScreenAddress, ScreenId};
use crate::commands::Severity;
use crate::context::RepoContext;
use crate::error::get_panic_message;
use crate::process::{CancellationToken, spawn_worker};
use crate::tui::route::ProgressHandle;

/// How the application treats a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobKind {
    /// The job only reads. Its results are discarded if it is cancelled.
    Read,
    /// Like `Read`, but input waits, because the result decides what the next key means.
    BlockingRead,
    /// The job writes. Input waits for it, and gwt does not exit while it runs.
    Operation,
    /// Like `Operation`, and the repository is listed again when the job ends.
    RepoOperation,
    /// A pending launch. It writes, but input does not wait for it.
    Launch,
}

impl JobKind {
    /// Returns whether a job of this kind writes.
    pub fn is_operation(self) -> bool {
        matches!(self, Self::Operation | Self::RepoOperation | Self::Launch)
    }
}

#[derive(Default)]
struct JobFlags {
    input_blocked_at: Option<Instant>,
    is_waiting_for_user: bool,
    is_cancelled_on_exit: bool,
    progress: Option<ProgressHandle>,
}

/// The state of a job that both its thread and the UI thread access.
pub struct JobState {
    pub kind: JobKind,
    pub repo_id: RepoId,
    token: CancellationToken,
    flags: Mutex<JobFlags>,
}

impl JobState {
    fn lock_flags(&self) -> MutexGuard<'_, JobFlags> {
        self.flags.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the job's cancellation token.
    pub fn token(&self) -> &CancellationToken {
        &self.token
    }

    /// Makes input wait for the job, and restarts the timeout of that wait.
    pub fn block_input(&self) {
        self.lock_flags().input_blocked_at = Some(Instant::now());
    }

    /// Lets input be handled while the job runs.
    pub fn unblock_input(&self) {
        self.lock_flags().input_blocked_at = None;
    }

    /// Records whether the job is waiting for the answer of a dialog.
    pub fn set_waiting_for_user(&self, is_waiting: bool) {
        self.lock_flags().is_waiting_for_user = is_waiting;
    }

    /// Returns the content of the job's progress dialog, if it has one.
    pub fn get_progress(&self) -> Option<ProgressHandle> {
        self.lock_flags().progress.clone()
    }

    /// Returns the content for a new progress dialog, or `None` if the job already has one.
    pub fn start_progress(&self, title: &str) -> Option<ProgressHandle> {
        let mut flags = self.lock_flags();
        if flags.progress.is_some() {
            return None;
        }
        flags.progress = Some(ProgressHandle::new(title, self.token.clone()));
        flags.progress.clone()
    }

    /// Marks the job's progress as finished, which closes its dialog.
    pub fn finish_progress(&self) {
        if let Some(handle) = self.lock_flags().progress.take() {
            handle.lock().is_finished = true;
        }
    }

    /// Marks the job as long-running: on exit it is cancelled before it is waited for.
    pub fn cancel_on_exit(&self) {
        self.lock_flags().is_cancelled_on_exit = true;
    }
}

/// The active jobs and the channel on which they report.
#[derive(Clone)]
struct JobTable {
    events: EventSender,
    active_jobs: Arc<Mutex<Vec<Arc<JobState>>>>,
    pending_launches: PendingLaunchTable,
}

impl JobTable {
    fn lock_active_jobs(&self) -> MutexGuard<'_, Vec<Arc<JobState>>> {
        self.active_jobs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn create_job<M>(
        &self,
        kind: JobKind,
        token: CancellationToken,
        address: ScreenAddress<M>,
        repo: RepoContext,
    ) -> Job<M> {
        let state = Arc::new(JobState {
            kind,
            repo_id: address.repo_id.clone(),
            token,
            flags: Mutex::default(),
        });
        if !matches!(kind, JobKind::Read | JobKind::Launch) {
            state.block_input();
        }
        self.lock_active_jobs().push(Arc::clone(&state));

        let handle = JobHandle {
            state,
            events: self.events.clone(),
            screen_id: address.screen_id,
        };
        Job {
            repo,
            handle,
            address,
            table: self.clone(),
        }
    }
}

/// The UI thread's side of all jobs.
pub struct JobRunner {
    table: JobTable,
    receiver: Receiver<Event>,
}

impl JobRunner {
    /// Creates a runner whose jobs call `wake` after each event that they send.
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, receiver) = channel();
        let events = EventSender::new(sender, wake);
        let table = JobTable {
            pending_launches: PendingLaunchTable::new(events.clone()),
            events,
            active_jobs: Arc::default(),
        };
        Self { table, receiver }
    }

    /// Returns the sender of the event channel.
    pub fn events(&self) -> &EventSender {
        &self.table.events
    }

    /// Returns the pending launches of all repositories.
    pub fn pending_launches(&self) -> &PendingLaunchTable {
        &self.table.pending_launches
    }

    /// Registers a job, which is active until it has run or is dropped.
    pub fn create_job<M>(
        &self,
        kind: JobKind,
        token: CancellationToken,
        address: ScreenAddress<M>,
        repo: RepoContext,
    ) -> Job<M> {
        self.table.create_job(kind, token, address, repo)
    }

    /// Returns the next pending event without blocking.
    pub fn take_event(&self) -> Option<Event> {
        let event = self.receiver.try_recv().ok()?;
        self.remove_if_finished(&event);
        Some(event)
    }

    fn remove_if_finished(&self, event: &Event) {
        if let Event::JobFinished(finished) = event {
            self.table
                .lock_active_jobs()
                .retain(|job| !Arc::ptr_eq(job, finished));
            self.pending_launches().remove_finished(finished);
        }
    }

    /// Returns how much of `timeout` remains for the job that most recently blocked input.
    pub fn get_remaining_block_time(&self, timeout: Duration) -> Option<Duration> {
        let jobs = self.table.lock_active_jobs();
        let blocked_at = jobs
            .iter()
            .filter_map(|job| job.lock_flags().input_blocked_at)
            .max()?;
        timeout.checked_sub(blocked_at.elapsed())
    }

    /// Returns an operation that has blocked input for at least `timeout`.
    pub fn find_slow_operation(&self, timeout: Duration) -> Option<Arc<JobState>> {
        let jobs = self.table.lock_active_jobs();
        let slow_job = jobs.iter().find(|job| {
            let blocked_at = job.lock_flags().input_blocked_at;
            job.kind.is_operation() && blocked_at.is_some_and(|time| time.elapsed() >= timeout)
        });
        slow_job.cloned()
    }

    /// Returns whether every active job is waiting for the user.
    pub fn is_idle(&self) -> bool {
        let jobs = self.table.lock_active_jobs();
        jobs.iter().all(|job| job.lock_flags().is_waiting_for_user)
    }

    /// Cancels the long-running operations and waits for all operations to end.
    ///
    /// Events are dropped meanwhile, which fails any request for a dialog or for the terminal.
    pub fn finish_operations(&self) {
        self.pending_launches().close();
        while self.cancel_for_exit() {
            let Ok(event) = self.receiver.recv() else {
                return;
            };
            self.remove_if_finished(&event);
        }
    }

    /// Cancels the long-running operations and returns whether any operation is active.
    fn cancel_for_exit(&self) -> bool {
        let jobs = self.table.lock_active_jobs();
        for job in jobs.iter() {
            if job.lock_flags().is_cancelled_on_exit {
                job.token.cancel();
            }
        }
        jobs.iter().any(|job| job.kind.is_operation())
    }
}

/// A message in a screen's mailbox.
pub struct Envelope<M> {
    message: M,
    /// The token of the job that sent the message, if cancelling that job discards it.
    token: Option<CancellationToken>,
}

impl<M> Envelope<M> {
    /// Wraps a message that is always delivered.
    pub fn new(message: M) -> Self {
        Self {
            message,
            token: None,
        }
    }

    /// Returns the message, or `None` if its job has been cancelled.
    pub fn open(self) -> Option<M> {
        if self.token.is_some_and(|token| token.is_cancelled()) {
            return None;
        }
        Some(self.message)
    }
}

/// The part of a job that does not depend on its screen's message type.
#[derive(Clone)]
pub struct JobHandle {
    pub state: Arc<JobState>,
    pub events: EventSender,
    screen_id: ScreenId,
}

impl JobHandle {
    /// Returns the job's cancellation token.
    pub fn token(&self) -> &CancellationToken {
        &self.state.token
    }

    /// Requests `effect` on behalf of the screen that started the job, if it is still open.
    pub fn send_effect(&self, effect: Effect) {
        let screen_id = self.screen_id;
        let repo_id = self.state.repo_id.clone();
        self.events.send(Event::Effect {
            screen_id,
            repo_id,
            effect,
        });
    }
}

/// A job's connection to the screen that started it, whose message type is `M`.
pub struct Job<M> {
    /// The job's own copy of the repository context.
    pub repo: RepoContext,
    handle: JobHandle,
    address: ScreenAddress<M>,
    table: JobTable,
}

impl<M: Send + 'static> Job<M> {
    /// Runs `work` on a new thread.
    pub fn spawn(mut self, work: impl FnOnce(&mut Self) -> Result<()> + Send + 'static) {
        spawn_worker(move || self.run(work));
    }

    /// Runs `work` on the current thread and reports its error or panic.
    pub fn run(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        let error = match catch_unwind(AssertUnwindSafe(|| work(self))) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error,
            Err(panic) => anyhow!("a job hit a bug in gwt: {}", get_panic_message(&*panic)),
        };
        if self.handle.state.kind.is_operation() || !self.token().is_cancelled() {
            self.send_event(Event::Failed(error));
        }
    }

    /// Starts another job for the same screen.
    pub fn spawn_follow_up(
        &self,
        kind: JobKind,
        work: impl FnOnce(&mut Self) -> Result<()> + Send + 'static,
    ) {
        self.create_follow_up(kind).spawn(work);
    }

    pub(super) fn create_follow_up(&self, kind: JobKind) -> Self {
        let token = CancellationToken::default();
        self.table
            .create_job(kind, token, self.address.clone(), self.repo.clone())
    }

    pub(super) fn pending_launches(&self) -> &PendingLaunchTable {
        &self.table.pending_launches
    }

    /// Returns the part of the job that does not depend on `M`.
    pub fn handle(&self) -> &JobHandle {
        &self.handle
    }

    /// Returns the job's cancellation token.
    pub fn token(&self) -> &CancellationToken {
        self.handle.token()
    }

    /// Returns the id of the screen that started the job.
    pub fn screen_id(&self) -> ScreenId {
        self.address.screen_id
    }

    /// Returns the id of the job's repository.
    pub fn repo_id(&self) -> RepoId {
        self.address.repo_id.clone()
    }

    /// Sends `message` to the screen that started the job, if that screen is still open.
    pub fn send(&self, message: M) {
        let mut envelope = Envelope::new(message);
        if !self.handle.state.kind.is_operation() {
            envelope.token = Some(self.token().clone());
        }
        self.address.deliver(envelope, &self.handle.events);
    }

    /// Requests `effect` on behalf of the screen that started the job, if it is still open.
    pub fn send_effect(&self, effect: Effect) {
        self.handle.send_effect(effect);
    }

    /// Asks for a new listing of `repo`, unless it is the job's own, which is listed at its end.
    pub fn request_refresh_of(&self, repo: &RepoContext) {
        let repo_id = RepoId(repo.repo.common_dir.clone());
        if repo_id != self.address.repo_id {
            self.send_event(Event::RefreshRequested(repo_id));
        }
    }

    /// Sends `event` to the application.
    pub fn send_event(&self, event: Event) {
        self.handle.events.send(event);
    }

    /// Shows `text` in the status line and adds it to the log.
    pub fn show_message(&self, severity: Severity, text: &str) -> MessageId {
        let message = Message::new(severity, text);
        let id = message.id;
        self.send_event(Event::ShowMessage(message));
        id
    }

    /// Adds `text` to the log.
    pub fn log_message(&self, severity: Severity, text: &str) {
        self.send_event(Event::LogMessage(Message::new(severity, text)));
    }
}

impl<M> Drop for Job<M> {
    fn drop(&mut self) {
        let state = Arc::clone(&self.handle.state);
        self.handle.events.send(Event::JobFinished(state));
    }
}

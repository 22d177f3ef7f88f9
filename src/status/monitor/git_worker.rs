//! The thread that runs git for the monitor: it debounces file changes and schedules the work.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::file_watcher::{FileWatcher, WatchStrategy};
use super::status_tracker::StatusTracker;
use super::{Focus, Reporter};
use crate::context::RepoContext;
use crate::process::{lower_priority, spawn_worker};
use crate::status::RowList;

/// A burst of file changes is handled once, after this delay.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(150);
/// How often the rows are listed again and one worktree is checked, in case it is not watched.
const POLL_INTERVAL: Duration = Duration::from_secs(15);
/// The interval for a repository without the selected row, of which many may be on the screen.
const UNSELECTED_POLL_INTERVAL: Duration = Duration::from_secs(180);
/// How many repositories without the selected row may run git at the same time.
const MAX_UNSELECTED_STEPS: usize = 2;
const PERMIT_RETRY_DELAY: Duration = Duration::from_millis(25);
/// After a step, file changes wait this many times its duration, so that files that change
/// constantly do not keep a core busy.
const BACKOFF_FACTOR: u32 = 8;
const MAX_BACKOFF: Duration = Duration::from_secs(1);

/// A message to the worker thread.
pub(super) enum Request {
    SetFocus(Focus),
    /// Recompute everything, and end a pause.
    Refresh,
    ReloadRows,
    Pause,
    /// Drop the sender once all earlier changes have been reported.
    Flush(Sender<()>),
    FilesChanged(Vec<PathBuf>),
    Stop,
}

/// A handle to the worker thread. Dropping it stops the thread.
pub(super) struct GitWorker {
    requests: Sender<Request>,
}

impl GitWorker {
    /// Spawns the worker thread, which sends its updates to `reporter`.
    pub fn start(context: RepoContext, rows: RowList, focus: Focus, reporter: Reporter) -> Self {
        let (requests, receiver) = channel();
        let watcher_requests = requests.clone();
        spawn_worker(move || {
            lower_priority();
            let watcher = FileWatcher::new(&context.repo, WatchStrategy::NATIVE, move |paths| {
                // The worker may have stopped already.
                let _ = watcher_requests.send(Request::FilesChanged(paths));
            });
            let tracker = StatusTracker::new(context, rows, focus, watcher, reporter);
            Scheduler::new(tracker).run(&receiver);
        });
        Self { requests }
    }

    /// Sends `request` to the worker thread, without waiting for it.
    pub fn send(&self, request: Request) {
        // This fails only if the thread has panicked, which the panic hook reports.
        let _ = self.requests.send(request);
    }

    /// Blocks until every change that happened before the call has been reported.
    pub fn flush(&self) {
        let (done_sender, done) = channel();
        self.send(Request::Flush(done_sender));
        // Disconnection is the signal.
        let _ = done.recv();
    }
}

impl Drop for GitWorker {
    fn drop(&mut self) {
        // The file watcher holds a sender too, so the channel never disconnects.
        self.send(Request::Stop);
    }
}

/// The right to run one step in a repository without the selected row.
struct StepPermit;

static STEP_PERMIT_COUNT: AtomicUsize = AtomicUsize::new(0);

impl StepPermit {
    fn try_acquire() -> Option<Self> {
        let has_capacity = STEP_PERMIT_COUNT.fetch_add(1, Ordering::Relaxed) < MAX_UNSELECTED_STEPS;
        // Without capacity, dropping the permit undoes the increment.
        has_capacity.then_some(Self)
    }
}

impl Drop for StepPermit {
    fn drop(&mut self) {
        STEP_PERMIT_COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A flush that is in progress.
struct PendingFlush {
    /// A file whose creation event marks the end of the earlier events, until that event arrives.
    marker: Option<NamedTempFile>,
    _done: Sender<()>,
}

/// Decides when the tracker works.
struct Scheduler {
    tracker: StatusTracker,
    is_paused: bool,
    changed_paths: HashSet<PathBuf>,
    debounce_deadline: Instant,
    backoff_deadline: Instant,
    polled_at: Instant,
    flush: Option<PendingFlush>,
}

impl Scheduler {
    fn new(tracker: StatusTracker) -> Self {
        let now = Instant::now();
        Self {
            tracker,
            is_paused: false,
            changed_paths: HashSet::new(),
            debounce_deadline: now,
            backoff_deadline: now,
            polled_at: now,
            flush: None,
        }
    }

    fn run(mut self, requests: &Receiver<Request>) {
        loop {
            let deadline = self.run_step();
            let mut timeout = deadline.saturating_duration_since(Instant::now());
            loop {
                match requests.recv_timeout(timeout) {
                    Ok(Request::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                    Ok(request) => self.handle_request(request),
                    Err(RecvTimeoutError::Timeout) => break,
                }
                timeout = Duration::ZERO;
            }
            self.handle_deadlines();
        }
    }

    /// Runs one step of the tracker if there is any work, and returns when the next one is due.
    fn run_step(&mut self) -> Instant {
        let started_at = Instant::now();
        let needs_permit = !self.is_paused && !self.tracker.has_selection();
        let permit = needs_permit.then(StepPermit::try_acquire).flatten();
        if needs_permit && permit.is_none() {
            return started_at + PERMIT_RETRY_DELAY;
        }

        if !self.is_paused && self.tracker.run_step() {
            let backoff = (started_at.elapsed() * BACKOFF_FACTOR).min(MAX_BACKOFF);
            self.backoff_deadline = Instant::now() + backoff;
            return started_at;
        }
        if self.changed_paths.is_empty() {
            self.flush.take_if(|flush| flush.marker.is_none());
        }
        self.get_change_deadline()
            .unwrap_or_else(|| self.get_poll_deadline())
    }

    fn get_poll_deadline(&self) -> Instant {
        if self.tracker.has_selection() || self.flush.is_some() {
            self.polled_at + POLL_INTERVAL
        } else {
            self.polled_at + UNSELECTED_POLL_INTERVAL
        }
    }

    /// Returns when the changed paths are due, or `None` if there are none.
    fn get_change_deadline(&self) -> Option<Instant> {
        if self.changed_paths.is_empty() {
            return None;
        }
        if self.flush.is_some() {
            return Some(Instant::now());
        }
        Some(self.debounce_deadline.max(self.backoff_deadline))
    }

    fn handle_deadlines(&mut self) {
        if self
            .get_change_deadline()
            .is_some_and(|deadline| deadline <= Instant::now())
        {
            for path in self.changed_paths.drain() {
                self.tracker.invalidate_path(&path);
            }
        }
        if self.get_poll_deadline() <= Instant::now() {
            self.tracker.invalidate_rows();
            self.tracker.invalidate_oldest_worktree();
            self.polled_at = Instant::now();
            // A marker whose event was lost must not block a flush forever.
            if let Some(flush) = &mut self.flush {
                flush.marker = None;
            }
        }
    }

    fn handle_request(&mut self, request: Request) {
        match request {
            Request::SetFocus(focus) => self.tracker.set_focus(focus),
            Request::Refresh => {
                self.is_paused = false;
                self.changed_paths.clear();
                self.tracker.invalidate_all();
            }
            Request::ReloadRows => self.tracker.invalidate_rows(),
            Request::Pause => self.is_paused = true,
            Request::Flush(done) => {
                self.flush = Some(PendingFlush {
                    marker: self.tracker.create_marker_file(),
                    _done: done,
                });
            }
            Request::FilesChanged(paths) => self.add_changed_paths(paths),
            Request::Stop => {}
        }
    }

    fn add_changed_paths(&mut self, paths: Vec<PathBuf>) {
        if let Some(flush) = &mut self.flush {
            flush
                .marker
                .take_if(|marker| paths.iter().any(|path| path == marker.path()));
        }
        // A refresh follows every pause, so changes during it need not be kept.
        if self.is_paused {
            return;
        }
        if self.changed_paths.is_empty() {
            self.debounce_deadline = Instant::now() + DEBOUNCE_DELAY;
        }
        self.changed_paths.extend(paths);
    }
}

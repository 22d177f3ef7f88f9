//! Keeps the dashboard's state current.
//!
//! A [`Monitor`] runs git and a file watcher for one repository that is on the screen. One
//! [`SharedMonitor`] polls the sessions, runs and directories of all repositories. The threads
//! never touch the state. They send updates to its owner.

mod file_watcher;
mod git_worker;
mod polling_thread;
mod repository_watcher;
mod session_watcher;
mod status_tracker;

use std::path::PathBuf;
use std::sync::Arc;

use self::git_worker::{GitWorker, Request};
use self::polling_thread::PollingThread;
pub use self::repository_watcher::{RepoStamp, WatchList, WatchedRepository};
use self::repository_watcher::{RepositoryWatcher, SharedWatchList};
use self::session_watcher::SessionWatcher;
use super::{RowId, RowList, SessionSnapshot, StatusUpdate};
use crate::context::RepoContext;
use crate::runs::Run;
use crate::sessions::SessionManager;

type Reporter = Arc<dyn Fn(MonitorReport) + Send + Sync>;
type SharedReporter = Arc<dyn Fn(SharedUpdate) + Send + Sync>;

/// What a [`Monitor`] tells its owner.
pub enum MonitorReport {
    Update(StatusUpdate),
    /// The rows could not be listed.
    ListingFailed,
    /// A status could not be computed, or a directory could not be watched.
    Failed(anyhow::Error),
}

/// What a [`SharedMonitor`] tells its owner.
pub enum SharedUpdate {
    Sessions(SessionSnapshot),
    /// The active runs of a repository that have changed.
    Runs {
        common_dir: PathBuf,
        runs: Vec<Run>,
    },
    /// A repository must be listed again.
    RepositoryChanged {
        common_dir: PathBuf,
        stamp: RepoStamp,
    },
    /// A repository may have been recorded or forgotten.
    KnownRepositoriesChanged,
}

/// The rows that the user is looking at. Their statuses are computed first.
#[derive(Clone, Default, PartialEq)]
pub struct Focus {
    pub selected: Option<RowId>,
    pub visible: Vec<RowId>,
}

/// The threads that watch one repository. Dropping the monitor stops them.
pub struct Monitor {
    git_worker: GitWorker,
    focus: Focus,
}

impl Monitor {
    /// Starts computing the statuses of `row_list`, and following its changes.
    pub fn start(
        context: RepoContext,
        row_list: RowList,
        focus: Focus,
        report: impl Fn(MonitorReport) + Send + Sync + 'static,
    ) -> Self {
        Self {
            git_worker: GitWorker::start(context, row_list, focus.clone(), Arc::new(report)),
            focus,
        }
    }

    /// Sets the rows whose statuses are computed first.
    pub fn set_focus(&mut self, focus: Focus) {
        if focus != self.focus {
            self.git_worker.send(Request::SetFocus(focus.clone()));
            self.focus = focus;
        }
    }

    /// Recomputes everything, and resumes after [`Monitor::pause`].
    pub fn refresh(&self) {
        self.git_worker.send(Request::Refresh);
    }

    /// Lists the rows again, and keeps the statuses of those that have not changed.
    pub fn reload_rows(&self) {
        self.git_worker.send(Request::ReloadRows);
    }

    /// Stops all work until the next [`Monitor::refresh`].
    pub fn pause(&self) {
        self.git_worker.send(Request::Pause);
    }

    /// Blocks until every change that happened before the call has been reported.
    pub fn flush(&self) {
        self.git_worker.flush();
    }
}

/// The two threads that poll for all repositories. Dropping the monitor stops them.
pub struct SharedMonitor {
    watch_list: SharedWatchList,
    threads: [PollingThread; 2],
}

impl SharedMonitor {
    /// Starts watching the sessions of `sessions`. Both threads pass their updates to `report`.
    pub fn start(
        sessions: SessionManager,
        report: impl Fn(SharedUpdate) + Send + Sync + 'static,
    ) -> Self {
        let reporter: SharedReporter = Arc::new(report);
        let watch_list = SharedWatchList::default();
        Self {
            threads: [
                PollingThread::start(SessionWatcher::new(sessions), Arc::clone(&reporter)),
                PollingThread::start(RepositoryWatcher::new(watch_list.clone()), reporter),
            ],
            watch_list,
        }
    }

    /// Replaces the repositories and runs that are polled.
    pub fn set_watch_list(&self, watch_list: WatchList) {
        *self.watch_list.lock() = watch_list;
    }

    /// Stops polling until [`SharedMonitor::resume`].
    pub fn pause(&self) {
        self.threads.iter().for_each(PollingThread::pause);
    }

    /// Restarts polling after [`SharedMonitor::pause`].
    pub fn resume(&self) {
        self.threads.iter().for_each(PollingThread::resume);
    }

    /// Blocks until every change that happened before the call has been reported.
    pub fn flush(&self) {
        self.threads.iter().for_each(PollingThread::flush);
    }
}

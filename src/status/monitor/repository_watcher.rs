//! Polls what is cheap to check in all shown repositories: the records of their active runs, and
//! the modification times of a few directories.
//!
//! A runner that is killed changes no file, and a repository that is off the screen has no file
//! watcher, so neither has a change notification.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::SharedUpdate;
use super::polling_thread::PolledSource;
use crate::git::Repo;
use crate::runs::{Run, RunStore};

/// How often the directories are checked.
const STAMP_INTERVAL: Duration = Duration::from_secs(2);
/// The directories in the common git directory that a launch, a new worktree or a commit modifies.
const STAMPED_DIRECTORIES: [&str; 5] = ["", "gwt", "worktrees", "refs/heads", "reftable"];

/// A value that changes when a repository is moved, and with most changes of its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct RepoStamp {
    identity: Option<String>,
    modified_times: [Option<SystemTime>; STAMPED_DIRECTORIES.len()],
}

impl RepoStamp {
    /// Reads the stamp of the repository whose git directory is `common_dir`.
    pub fn read(common_dir: &Path) -> Self {
        Self {
            identity: Repo::read_identity(common_dir),
            modified_times: STAMPED_DIRECTORIES
                .map(|name| read_modified_time(&common_dir.join(name))),
        }
    }
}

fn read_modified_time(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// A repository as the state's owner knows it.
#[derive(Clone)]
pub struct WatchedRepository {
    pub common_dir: PathBuf,
    /// The stamp from before the last listing.
    pub stamp: RepoStamp,
    /// Whether a [`super::Monitor`] follows the rows, so that only a move must be reported.
    pub is_monitored: bool,
    pub run_store: RunStore,
    pub active_runs: Vec<Run>,
}

/// What the watcher polls.
#[derive(Clone, Default)]
pub struct WatchList {
    pub repositories: Vec<WatchedRepository>,
    /// The directory of the records of known repositories, while all of them are shown.
    pub records_directory: Option<PathBuf>,
}

/// The watch list, shared with the polling thread.
#[derive(Clone, Default)]
pub(super) struct SharedWatchList(Arc<Mutex<WatchList>>);

impl SharedWatchList {
    pub fn lock(&self) -> MutexGuard<'_, WatchList> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Polls the repositories of a watch list.
pub(super) struct RepositoryWatcher {
    watch_list: SharedWatchList,
    records_modified_time: Option<SystemTime>,
    stamps_read_at: Instant,
}

impl RepositoryWatcher {
    /// Creates a watcher of the repositories in `watch_list`.
    pub fn new(watch_list: SharedWatchList) -> Self {
        Self {
            watch_list,
            records_modified_time: None,
            stamps_read_at: Instant::now(),
        }
    }

    fn read_stamps(&mut self, watch_list: &WatchList) -> Vec<SharedUpdate> {
        self.stamps_read_at = Instant::now();
        let mut updates = Vec::new();
        for repository in &watch_list.repositories {
            let stamp = RepoStamp::read(&repository.common_dir);
            if stamp.identity != repository.stamp.identity
                || (!repository.is_monitored && stamp != repository.stamp)
            {
                let common_dir = repository.common_dir.clone();
                updates.push(SharedUpdate::RepositoryChanged { common_dir, stamp });
            }
        }
        if let Some(directory) = &watch_list.records_directory {
            let modified_time = read_modified_time(directory);
            if std::mem::replace(&mut self.records_modified_time, modified_time) != modified_time {
                updates.push(SharedUpdate::KnownRepositoriesChanged);
            }
        }
        updates
    }
}

fn read_runs(watch_list: &WatchList) -> Vec<SharedUpdate> {
    let mut updates = Vec::new();
    for repository in &watch_list.repositories {
        let mut runs = Vec::new();
        for known_run in &repository.active_runs {
            let run = repository.run_store.get(&known_run.id);
            runs.extend(run.filter(|run| run != known_run));
        }
        if !runs.is_empty() {
            let common_dir = repository.common_dir.clone();
            updates.push(SharedUpdate::Runs { common_dir, runs });
        }
    }
    updates
}

impl PolledSource for RepositoryWatcher {
    const POLL_INTERVAL: Duration = Duration::from_millis(500);

    fn read(&mut self) -> Vec<SharedUpdate> {
        // The copy keeps a slow file system from blocking the UI thread on the lock.
        let watch_list = self.watch_list.lock().clone();
        let mut updates = read_runs(&watch_list);
        updates.extend(self.read_stamps(&watch_list));
        updates
    }

    fn poll(&mut self) -> Vec<SharedUpdate> {
        if self.stamps_read_at.elapsed() >= STAMP_INTERVAL {
            return self.read();
        }
        let watch_list = self.watch_list.lock().clone();
        read_runs(&watch_list)
    }
}

//! Watches git's directories and selected worktrees, and classifies the changes in them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tempfile::NamedTempFile;

use crate::error::user_error;
use crate::git::{Repo, filter_ignored_paths, find_git_dir};
use crate::store::canonicalize_lenient;

/// The directories in the common git directory, besides `refs`, whose entries affect a row.
const STATE_DIRECTORIES: [&str; 5] = ["", "reftable", "worktrees", "gwt", "gwt/runs"];
const TEMP_FILE_PREFIX: &str = ".tmp";

/// The way in which a directory tree is watched.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WatchStrategy {
    /// For inotify, which needs a watch for each directory anyway. Ignored ones then cost nothing.
    EachDirectory,
    /// For FSEvents, which watches a tree at no cost but accepts only about 20 paths.
    Recursive,
}

impl WatchStrategy {
    /// The strategy for this platform.
    pub const NATIVE: Self = if cfg!(target_os = "macos") {
        Self::Recursive
    } else {
        Self::EachDirectory
    };
}

/// What a change of one file may affect.
#[derive(Debug, Default, PartialEq)]
pub(super) struct FileChange {
    /// Whether the branches, worktrees or runs may have changed.
    pub affects_rows: bool,
    /// The worktree whose uncommitted changes may have changed.
    pub worktree: Option<PathBuf>,
}

/// The file system watches of one repository.
pub(super) struct FileWatcher {
    /// `None` if the system's limit is reached. Only the periodic poll detects changes then.
    watcher: Option<RecommendedWatcher>,
    strategy: WatchStrategy,
    /// The first failure to watch an existing directory, until it is taken.
    error: Option<notify::Error>,
    has_failed: bool,
    common_dir: PathBuf,
    /// The path of each worktree, by its admin directory.
    worktrees_by_admin_dir: HashMap<PathBuf, PathBuf>,
    /// The watched directories of each watched worktree.
    watched_directories: HashMap<PathBuf, HashSet<PathBuf>>,
}

impl FileWatcher {
    /// Starts watching the common git directory. `on_change` runs on the watcher's own thread.
    pub fn new(
        repo: &Repo,
        strategy: WatchStrategy,
        on_change: impl Fn(Vec<PathBuf>) + Send + 'static,
    ) -> Self {
        let mut file_watcher = Self {
            watcher: None,
            strategy,
            error: None,
            has_failed: false,
            common_dir: repo.common_dir.clone(),
            worktrees_by_admin_dir: HashMap::new(),
            watched_directories: HashMap::new(),
        };
        match create_watcher(on_change) {
            Ok(watcher) => file_watcher.watcher = Some(watcher),
            Err(error) => file_watcher.record_error(error),
        }

        let recursive_root = match strategy {
            WatchStrategy::Recursive => repo.common_dir.clone(),
            WatchStrategy::EachDirectory => repo.common_dir.join("refs"),
        };
        file_watcher.add_watch(&recursive_root, RecursiveMode::Recursive);
        for name in STATE_DIRECTORIES {
            file_watcher.watch_git_directory(&repo.common_dir.join(name));
        }
        file_watcher
    }

    fn record_error(&mut self, error: notify::Error) {
        if !self.has_failed {
            self.has_failed = true;
            self.error = Some(error);
        }
    }

    /// Returns the first failure to add a watch, once.
    pub fn take_error(&mut self) -> Option<anyhow::Error> {
        let error = self.error.take()?;
        Some(user_error(
            format!("cannot watch all files for changes, so some rows update late: {error}"),
            "Refresh to check them now, or raise the system's limit on file watches.",
        ))
    }

    /// Creates a file that affects no row, and whose event follows all earlier events.
    ///
    /// Returns `None` if no event can be expected.
    pub fn create_marker_file(&self) -> Option<NamedTempFile> {
        if self.has_failed {
            return None;
        }
        NamedTempFile::with_prefix_in(TEMP_FILE_PREFIX, &self.common_dir).ok()
    }

    fn add_watch(&mut self, directory: &Path, mode: RecursiveMode) {
        if let Some(watcher) = &mut self.watcher
            && let Err(error) = watcher.watch(directory, mode)
            && directory.read_dir().is_ok()
            && !matches!(error.kind, notify::ErrorKind::PathNotFound)
        {
            self.record_error(error);
        }
    }

    fn watch_git_directory(&mut self, directory: &Path) {
        if self.strategy == WatchStrategy::EachDirectory {
            self.add_watch(directory, RecursiveMode::NonRecursive);
        }
    }

    /// Watches the admin directory, which contains the index and HEAD, of each of `worktrees`.
    pub fn watch_admin_directories(&mut self, worktrees: &[&Path]) {
        self.worktrees_by_admin_dir
            .retain(|_, path| worktrees.contains(&path.as_path()));
        for &worktree in worktrees {
            let is_known = self
                .worktrees_by_admin_dir
                .values()
                .any(|path| path == worktree);
            if !is_known && let Some(admin_dir) = find_git_dir(worktree) {
                self.watch_git_directory(&admin_dir);
                self.worktrees_by_admin_dir
                    .insert(canonicalize_lenient(&admin_dir), worktree.to_owned());
            }
        }
    }

    /// Watches the files of `worktrees` and of no others. Returns those that were not watched yet.
    pub fn watch_worktrees(&mut self, worktrees: &[&Path]) -> Vec<PathBuf> {
        let obsolete_directories = self
            .watched_directories
            .extract_if(|worktree, _| !worktrees.contains(&worktree.as_path()))
            .flat_map(|(_, directories)| directories);
        for directory in obsolete_directories {
            if let Some(watcher) = &mut self.watcher {
                // The watch of a deleted directory is already gone.
                let _ = watcher.unwatch(&directory);
            }
        }

        let mut added_worktrees = Vec::new();
        for &worktree in worktrees {
            if !self.watched_directories.contains_key(worktree) {
                self.watch_worktree(worktree);
                added_worktrees.push(worktree.to_owned());
            }
        }
        added_worktrees
    }

    fn watch_worktree(&mut self, worktree: &Path) {
        let directories = self.watched_directories.entry(worktree.into()).or_default();
        match self.strategy {
            WatchStrategy::Recursive => {
                directories.insert(worktree.into());
                self.add_watch(worktree, RecursiveMode::Recursive);
            }
            WatchStrategy::EachDirectory => {
                self.watch_subtree(worktree, worktree);
                // The task file is ignored, but its progress is shown.
                self.watch_subtree(worktree, &worktree.join(".gwt"));
            }
        }
    }

    /// Watches each directory under `root` separately, skipping ignored ones such as node_modules.
    fn watch_subtree(&mut self, worktree: &Path, root: &Path) {
        let mut builder = ignore::WalkBuilder::new(root);
        builder.hidden(false).ignore(false).filter_entry(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.file_name() != ".git"
        });
        for entry in builder.build().flatten() {
            self.add_watch(entry.path(), RecursiveMode::NonRecursive);
            let directories = self.watched_directories.entry(worktree.into()).or_default();
            directories.insert(entry.into_path());
        }
    }

    /// Returns what a change of `path` may affect. If `path` is a new directory, watches it too.
    pub fn classify_change(&mut self, path: &Path) -> FileChange {
        if path.starts_with(&self.common_dir) {
            self.classify_git_change(path)
        } else {
            self.classify_worktree_change(path)
        }
    }

    fn classify_git_change(&mut self, path: &Path) -> FileChange {
        if self.is_state_directory(path) {
            self.watch_git_directory(path);
        }
        let directory = path.parent().unwrap_or(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();

        // A recursive watch also reports objects and gwt's own caches.
        let is_relevant = self.is_state_directory(directory)
            || path.starts_with(self.common_dir.join("refs"))
            || self.worktrees_by_admin_dir.contains_key(directory);
        let is_transient = name.ends_with(".lock")
            || name.starts_with(TEMP_FILE_PREFIX)
            || name.starts_with("fsmonitor");
        if !is_relevant || is_transient {
            return FileChange::default();
        }
        FileChange {
            affects_rows: name != "index",
            worktree: self.worktrees_by_admin_dir.get(directory).cloned(),
        }
    }

    fn is_state_directory(&self, path: &Path) -> bool {
        STATE_DIRECTORIES
            .iter()
            .any(|name| path == self.common_dir.join(name))
    }

    fn classify_worktree_change(&mut self, path: &Path) -> FileChange {
        // If worktrees are nested, the greatest path is the innermost one.
        let worktrees = self.watched_directories.keys();
        let Some(worktree) = worktrees
            .filter(|root| path.starts_with(root))
            .max()
            .cloned()
        else {
            return FileChange::default();
        };
        if self.strategy == WatchStrategy::EachDirectory && is_unignored_directory(&worktree, path)
        {
            self.watch_subtree(&worktree, path);
        }
        FileChange {
            affects_rows: path == worktree,
            worktree: Some(worktree),
        }
    }
}

fn create_watcher(
    on_change: impl Fn(Vec<PathBuf>) + Send + 'static,
) -> notify::Result<RecommendedWatcher> {
    let config = Config::default()
        .with_event_kinds(EventKindMask::CORE)
        .with_follow_symlinks(false);
    RecommendedWatcher::new(
        move |event: notify::Result<notify::Event>| {
            if let Ok(event) = event {
                on_change(event.paths);
            }
        },
        config,
    )
}

fn is_unignored_directory(worktree: &Path, path: &Path) -> bool {
    if !path
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
    {
        return false;
    }
    let relative_path = path.strip_prefix(worktree).unwrap_or(path);
    filter_ignored_paths(worktree, &[relative_path.into()]).is_ok_and(|ignored| ignored.is_empty())
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;
    use std::time::Duration;

    use super::*;

    fn create_repo(root: &Path) -> Repo {
        let common_dir = root.canonicalize().unwrap().join("git");
        std::fs::create_dir(&common_dir).unwrap();
        Repo {
            common_dir,
            checkout: None,
            project: None,
        }
    }

    fn classify_git_path(relative_path: &str) -> FileChange {
        let directory = tempfile::tempdir().unwrap();
        let repo = create_repo(directory.path());
        let mut watcher = FileWatcher::new(&repo, WatchStrategy::Recursive, |_| {});
        watcher.classify_change(&repo.common_dir.join(relative_path))
    }

    #[test]
    fn recursive_strategy_needs_one_watch_for_worktree() {
        let directory = tempfile::tempdir().unwrap();
        let repo = create_repo(directory.path());
        let worktree = repo.common_dir.with_file_name("worktree");
        for index in 0..30 {
            std::fs::create_dir_all(worktree.join(format!("{index}/nested"))).unwrap();
        }
        let (sender, receiver) = channel();
        let mut watcher = FileWatcher::new(&repo, WatchStrategy::Recursive, move |paths| {
            let _ = sender.send(paths);
        });

        watcher.watch_worktree(&worktree);
        let file = worktree.join("29/nested/file");
        std::fs::write(&file, "").unwrap();
        while !receiver
            .recv_timeout(Duration::from_secs(60))
            .unwrap()
            .contains(&file)
        {}

        assert_eq!(watcher.watched_directories[&worktree].len(), 1);
        assert!(watcher.take_error().is_none());
        let expected = FileChange {
            affects_rows: false,
            worktree: Some(worktree),
        };
        assert_eq!(watcher.classify_change(&file), expected);
    }

    #[test]
    fn ref_change_affects_rows() {
        let expected = FileChange {
            affects_rows: true,
            worktree: None,
        };
        assert_eq!(classify_git_path("refs/heads/a/b"), expected);
    }

    #[test]
    fn caches_and_lock_files_affect_nothing() {
        assert_eq!(
            classify_git_path("gwt/cache/statuses.json"),
            FileChange::default()
        );
        assert_eq!(
            classify_git_path("refs/heads/a.lock"),
            FileChange::default()
        );
    }
}

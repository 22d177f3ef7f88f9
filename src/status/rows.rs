//! Joins worktrees, branches, launches and runs into rows.
//!
//! The number of git processes is constant, whatever the number of branches and worktrees.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::Result;

use crate::context::RepoContext;
use crate::git::{RefPrefetch, Repo, find_git_dir};
use crate::launch::{LaunchHistory, LaunchRecord};
use crate::runs::Run;
use crate::sessions::ActivityRecord;
use crate::worktrees::{BranchEntry, RepoSnapshot, is_in_use};

/// The identity of a row. A worktree keeps its id when its branch is renamed or switched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RowId {
    /// The path of a worktree.
    Worktree(PathBuf),
    /// The full ref name of a branch that has no worktree.
    Branch(String),
}

/// The section of the list that a row is in, in display order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowKind {
    Worktree,
    LocalBranch,
    RemoteBranch,
}

/// A worktree, or a branch that has none.
#[derive(Clone, Debug)]
pub struct Row {
    pub id: RowId,
    pub kind: RowKind,
    pub name: String,
    pub entry: BranchEntry,
    pub last_launch: Option<LaunchRecord>,
    /// Whether an agent that gwt launched is running in the worktree.
    pub is_in_use: bool,
    /// The run of the last launch, if that was headless.
    pub run: Option<Run>,
    /// The prompt and last message of the last launch.
    pub activity_record: Option<ActivityRecord>,
}

impl Row {
    fn load(context: &RepoContext, history: &LaunchHistory, entry: BranchEntry) -> Option<Self> {
        let path = entry
            .worktree
            .as_ref()
            .map(|worktree| worktree.path.as_path());
        let (id, kind) = match path {
            Some(path) => (RowId::Worktree(path.to_owned()), RowKind::Worktree),
            None => {
                let branch = entry.branch.as_ref()?;
                let kind = if branch.is_remote {
                    RowKind::RemoteBranch
                } else {
                    RowKind::LocalBranch
                };
                (RowId::Branch(branch.full_name()), kind)
            }
        };

        let branch_name = entry.local_branch().map(|branch| branch.name.as_str());
        let last_launch = history.find_latest_by_target(branch_name, path);
        let mut run = None;
        let mut activity_record = None;
        if let Some(path) = path
            && let Some(launch) = last_launch
        {
            activity_record = ActivityRecord::load(path, launch);
            let run_id = launch.run_id.as_ref().filter(|_| launch.ran_in(path));
            run = run_id.and_then(|run_id| context.runs().get(run_id));
        }

        Some(Self {
            id,
            kind,
            name: entry.name(),
            last_launch: last_launch.cloned(),
            is_in_use: path.is_some_and(|path| is_in_use(&context.repo, path)),
            run,
            activity_record,
            entry,
        })
    }

    /// Returns the worktree's path. A main checkout whose location is unknown has none.
    pub fn get_path(&self) -> Option<&Path> {
        let worktree = self.entry.worktree.as_ref()?;
        if worktree.is_main && worktree.is_missing {
            return None;
        }
        Some(&worktree.path)
    }

    /// Returns the Unix time of the branch's last commit.
    pub fn get_commit_time(&self) -> Option<u64> {
        self.entry.branch.as_ref()?.committed_at
    }

    /// Returns the Unix time of the last commit, launch, or change of an agent's state.
    pub fn get_activity_time(&self) -> Option<u64> {
        self.get_agent_time().max(self.get_commit_time())
    }

    /// Returns the Unix time at which the last launch started, changed its state or finished.
    pub(super) fn get_agent_time(&self) -> Option<u64> {
        let launch_time = self.last_launch.as_ref().map(|launch| launch.launched_at);
        let record = self.activity_record.as_ref();
        let session_time = record.and_then(|record| record.changed_at);
        let run_time = self.run.as_ref().map(Run::get_activity_time);
        launch_time.max(session_time).max(run_time)
    }

    /// Returns the time at which a linked worktree was created. git writes its `commondir` once.
    fn read_creation_time(&self) -> Option<SystemTime> {
        let path = find_git_dir(self.get_path()?)?.join("commondir");
        path.metadata().ok()?.modified().ok()
    }
}

/// The rows of a repository at one time.
#[derive(Clone)]
pub struct RowList {
    /// Worktrees, then local branches, then remote branches that have no local branch. Worktrees
    /// are sorted by creation, which no activity changes, and branches by last activity. Both are
    /// newest first, so the main checkout is the last worktree that exists.
    pub rows: Vec<Row>,
    pub snapshot: Arc<RepoSnapshot>,
    /// The time at which reading started.
    pub read_at: Instant,
}

impl RowList {
    /// Reads the rows of a repository.
    pub fn load(context: &RepoContext) -> Result<Self> {
        Self::load_with_prefetch(context, None)
    }

    /// Reads the rows, using the refs and worktrees of `prefetch` if it has succeeded.
    pub fn load_with_prefetch(
        context: &RepoContext,
        prefetch: Option<RefPrefetch>,
    ) -> Result<Self> {
        let read_at = Instant::now();
        let repo = &context.repo;
        let settings = context.settings();
        let history = LaunchHistory::load(repo);
        let snapshot = match prefetch.and_then(|prefetch| prefetch.finish(repo)) {
            Some(listing) => RepoSnapshot::new(repo, settings, listing)?,
            None => RepoSnapshot::load(repo, settings, Repo::load_refs_with_dates)?,
        };

        let mut rows: Vec<Row> = snapshot
            .list_entries()
            .into_iter()
            .filter_map(|entry| Row::load(context, &history, entry))
            .collect();
        rows.sort_by_cached_key(|row| match row.kind {
            RowKind::Worktree => (row.kind, Reverse(row.read_creation_time()), Reverse(None)),
            _ => (row.kind, Reverse(None), Reverse(row.get_activity_time())),
        });
        Ok(Self {
            rows,
            snapshot: Arc::new(snapshot),
            read_at,
        })
    }

    /// Sorts the worktrees by last activity too. Ties are in the order of `git worktree list`.
    pub fn sort_by_activity(&mut self) {
        let worktrees = &self.snapshot.worktrees;
        self.rows.sort_by_cached_key(|row| {
            let worktree = row.entry.worktree.as_ref();
            let index =
                worktree.and_then(|worktree| worktrees.iter().position(|other| other == worktree));
            (row.kind, Reverse(row.get_activity_time()), index)
        });
    }
}

//! Computes the line counts, merge state and conflicts of rows.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Row;
use crate::git::{CommitRange, DiffStat, Divergence, Oid, Repo};
use crate::launch::{TaskFile, TaskProgress};
use crate::process::{get_core_count, join, parallel_map};
use crate::store::Cache;
use crate::worktrees::status::{BranchStatus, UncommittedChanges, compute_branch_statuses_with};
use crate::worktrees::{Conflict, ConflictCandidate, RepoSnapshot, find_conflicts};

/// The computed state of one row.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RowStatus {
    pub branch: BranchStatus,
    /// The lines changed since the merge base, including uncommitted changes.
    pub diff_stat: DiffStat,
    /// Whether there was too much untracked text to count, so `diff_stat.added` is a lower bound.
    pub is_line_count_truncated: bool,
    /// `None` if the row has no usable worktree, or `git status` failed there.
    pub uncommitted_count: Option<usize>,
    /// The git operation that is in progress, such as `rebase`.
    pub operation: Option<String>,
    pub task_progress: Option<TaskProgress>,
    #[serde(skip)]
    pub task: Option<TaskFile>,
    #[serde(skip)]
    pub changes: UncommittedChanges,
}

impl RowStatus {
    /// Adds the uncommitted `changes` and the task file of the row's worktree.
    pub(super) fn with_changes(
        mut self,
        row: &Row,
        changes: Option<UncommittedChanges>,
        cache: &Cache,
    ) -> Self {
        let Some((changes, worktree)) = changes.zip(row.entry.usable_worktree()) else {
            return self;
        };
        // During a rebase or merge, the files on disk include the other side's changes.
        if !changes.files.is_empty()
            && changes.operation.is_none()
            && let Ok(count) = changes.count_lines_since(worktree, self.get_diff_base(row), cache)
        {
            self.diff_stat = count.lines;
            self.is_line_count_truncated = count.is_truncated;
        }

        self.task = TaskFile::load(&worktree.path);
        self.task_progress = self.task.as_ref().map(TaskFile::count_progress);
        self.uncommitted_count = Some(changes.files.len());
        self.operation = changes.operation.map(|operation| operation.to_string());
        self.changes = changes;
        self
    }

    /// Returns the commit that the row's changes are counted from.
    pub fn get_diff_base<'a>(&'a self, row: &'a Row) -> Option<&'a Oid> {
        self.branch.to_base.merge_base.as_ref().or(row.entry.tip())
    }

    /// Returns whether the worktree has uncommitted changes.
    pub fn is_dirty(&self) -> bool {
        self.uncommitted_count.is_some_and(|count| count > 0)
    }
}

/// Returns the complete status of each of `rows`.
pub fn compute_statuses(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    rows: &[&Row],
    cache: &Cache,
) -> Result<Vec<RowStatus>> {
    let (statuses, changes) = join(
        || compute_committed_statuses(repo, snapshot, rows, cache),
        || load_uncommitted_changes(repo, rows),
    );
    let statuses = statuses?;

    let indices: Vec<usize> = (0..rows.len()).collect();
    Ok(parallel_map(&indices, get_core_count(), |&index| {
        statuses[index]
            .clone()
            .with_changes(rows[index], changes[index].clone(), cache)
    }))
}

/// Returns the status of each of `rows`, ignoring uncommitted changes.
pub(super) fn compute_committed_statuses(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    rows: &[&Row],
    cache: &Cache,
) -> Result<Vec<RowStatus>> {
    let entries: Vec<_> = rows.iter().map(|row| &row.entry).collect();
    let (branches, diff_stats) =
        compute_branch_statuses_with(repo, snapshot, &entries, cache, |divergences| {
            compute_diff_stats(repo, rows, divergences, cache)
        })?;

    let statuses = branches
        .into_iter()
        .zip(diff_stats)
        .map(|(branch, diff_stat)| RowStatus {
            branch,
            diff_stat,
            ..RowStatus::default()
        });
    Ok(statuses.collect())
}

/// The commits that the row at `row_index` has and its base lacks.
struct RowRange<'a> {
    row_index: usize,
    merge_base: &'a Oid,
    tip: &'a Oid,
}

/// Counts the committed lines of each row. `divergences` relates each row to its base.
fn compute_diff_stats(
    repo: &Repo,
    rows: &[&Row],
    divergences: &[Divergence],
    cache: &Cache,
) -> Vec<DiffStat> {
    let mut ranges = Vec::new();
    for (row_index, (row, divergence)) in rows.iter().zip(divergences).enumerate() {
        if divergence.ahead > 0
            && let Some(merge_base) = &divergence.merge_base
            && let Some(tip) = row.entry.tip()
        {
            ranges.push(RowRange {
                row_index,
                merge_base,
                tip,
            });
        }
    }

    let range_stats = cache.get_or_compute_batch(
        &ranges,
        |range| format!("lines {} {}", range.merge_base, range.tip),
        |uncached| {
            let commit_ranges: Vec<_> = uncached
                .iter()
                .map(|range| CommitRange::between(range.merge_base, range.tip))
                .collect();
            repo.compute_diff_stats(&commit_ranges)
        },
    );

    // A partial clone may lack the blobs. Only the counts are lost then.
    let mut diff_stats = vec![DiffStat::default(); rows.len()];
    for (range, diff_stat) in ranges.iter().zip(range_stats.unwrap_or_default()) {
        diff_stats[range.row_index] = diff_stat;
    }
    diff_stats
}

/// Returns the uncommitted changes of each row, or `None` where they cannot be read.
pub(super) fn load_uncommitted_changes(
    repo: &Repo,
    rows: &[&Row],
) -> Vec<Option<UncommittedChanges>> {
    parallel_map(rows, get_core_count() + 1, |row| {
        UncommittedChanges::load(repo, row.entry.usable_worktree()?).ok()
    })
}

/// Returns the conflicts of the rows' worktrees with each other and with their bases.
pub fn find_row_conflicts<'a>(
    repo: &Repo,
    rows: impl Iterator<Item = (&'a Row, &'a RowStatus)>,
    cache: &Cache,
) -> Result<Vec<Conflict>> {
    let candidates: Vec<_> = rows
        .map(|(row, status)| ConflictCandidate {
            entry: &row.entry,
            status: &status.branch,
            changes: &status.changes,
        })
        .collect();
    find_conflicts(repo, &candidates, cache)
}

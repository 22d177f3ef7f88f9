//! Tracks which statuses are out of date, and recomputes them one step at a time.
//!
//! A row that is missing from one of the maps needs that part of its status computed.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use tempfile::NamedTempFile;

use super::file_watcher::FileWatcher;
use super::{Focus, MonitorReport, Reporter};
use crate::context::RepoContext;
use crate::process::get_core_count;
use crate::sessions::ACTIVITY_FILE;
use crate::status::compute::{compute_committed_statuses, load_uncommitted_changes};
use crate::status::status_cache::save_cached_statuses;
use crate::status::{
    Row, RowConflict, RowId, RowKind, RowList, RowStatus, StatusMap, StatusUpdate,
    find_row_conflicts,
};
use crate::store::Cache;
use crate::worktrees::Conflict;
use crate::worktrees::status::{UncommittedChanges, open_cache};

/// The result of `git status` in one worktree.
struct WorktreeScan {
    changes: Option<UncommittedChanges>,
    scanned_at: Instant,
}

/// The state of the monitor's git thread.
pub(super) struct StatusTracker {
    context: RepoContext,
    row_list: Arc<RowList>,
    focus: Focus,
    cache: Cache,
    watcher: FileWatcher,
    reporter: Reporter,
    committed_statuses: HashMap<RowId, RowStatus>,
    scans: HashMap<RowId, WorktreeScan>,
    reported_statuses: StatusMap,
    are_rows_stale: bool,
    are_conflicts_stale: bool,
}

impl StatusTracker {
    /// Creates a tracker that has computed no status yet.
    pub fn new(
        context: RepoContext,
        row_list: RowList,
        focus: Focus,
        watcher: FileWatcher,
        reporter: Reporter,
    ) -> Self {
        Self {
            cache: open_cache(&context.repo),
            context,
            row_list: Arc::new(row_list),
            focus,
            watcher,
            reporter,
            committed_statuses: HashMap::new(),
            scans: HashMap::new(),
            reported_statuses: StatusMap::new(),
            // The rows were listed before the watcher started.
            are_rows_stale: true,
            are_conflicts_stale: true,
        }
    }

    /// Sets the focus, which determines the rows to compute and their order.
    pub fn set_focus(&mut self, focus: Focus) {
        self.focus = focus;
    }

    /// Returns whether the selected row is in this repository.
    pub fn has_selection(&self) -> bool {
        self.focus.selected.is_some()
    }

    /// Creates a file whose event follows all earlier events, if an event can be expected.
    pub fn create_marker_file(&self) -> Option<NamedTempFile> {
        self.watcher.create_marker_file()
    }

    /// Marks the list of rows for reloading.
    pub fn invalidate_rows(&mut self) {
        self.are_rows_stale = true;
    }

    /// Marks the rows, their statuses and the conflicts for recomputation.
    pub fn invalidate_all(&mut self) {
        self.are_rows_stale = true;
        self.are_conflicts_stale = true;
        self.committed_statuses.clear();
        self.scans.clear();
    }

    /// Discards the least recent worktree scan, so that it is repeated.
    pub fn invalidate_oldest_worktree(&mut self) {
        let oldest = self.scans.iter().min_by_key(|(_, scan)| scan.scanned_at);
        if let Some(id) = oldest.map(|(id, _)| id.clone()) {
            self.scans.remove(&id);
        }
    }

    /// Invalidates whatever a change of the file at `path` may affect.
    pub fn invalidate_path(&mut self, path: &Path) {
        // The record changes with each message of the agent, and the shared monitor polls it.
        if self.is_active_run_record(path) {
            return;
        }
        let change = self.watcher.classify_change(path);
        // A session rewrites this file with each message, and the rows are listed when it exits.
        if path.ends_with(ACTIVITY_FILE)
            && let Some(worktree) = &change.worktree
            && self.has_running_session(worktree)
        {
            return;
        }
        self.are_rows_stale |= change.affects_rows;
        if let Some(worktree) = change.worktree {
            self.scans.remove(&RowId::Worktree(worktree));
        }
    }

    /// Returns whether the last launch in `worktree` is a background agent that is running.
    fn has_running_session(&self, worktree: &Path) -> bool {
        self.row_list.rows.iter().any(|row| {
            let launch = row.last_launch.as_ref();
            row.get_path() == Some(worktree)
                && row.is_in_use
                && launch.is_some_and(|launch| launch.is_background && launch.run_id.is_none())
        })
    }

    fn is_active_run_record(&self, path: &Path) -> bool {
        let rows = self.row_list.rows.iter();
        let mut runs = rows.filter_map(|row| row.run.as_ref());
        path.parent() == Some(self.context.runs().directory())
            && runs.any(|run| run.state.is_active() && path.file_stem() == Some(run.id.as_ref()))
    }

    /// Does the most urgent piece of work. Returns false if there was none, or if it failed.
    pub fn run_step(&mut self) -> bool {
        match self.try_run_step() {
            Ok(has_worked) => has_worked,
            Err(error) => {
                (self.reporter)(MonitorReport::Failed(error));
                false
            }
        }
    }

    fn try_run_step(&mut self) -> Result<bool> {
        if self.are_rows_stale {
            self.are_rows_stale = false;
            return Ok(self.reload_rows());
        }

        // Saving a cache would create the directories of a repository that has moved or gone.
        if !self.is_repository_present() {
            return Ok(false);
        }

        let row_list = Arc::clone(&self.row_list);
        let rows = self.select_rows(&row_list);
        self.update_watches(&rows);
        if self.compute_missing_statuses(&rows)? || self.scan_worktrees(&rows) {
            return Ok(true);
        }

        if self.are_conflicts_stale {
            self.are_conflicts_stale = false;
            save_cached_statuses(&self.context.repo, &self.reported_statuses);
            self.compute_conflicts()?;
        }
        Ok(false)
    }

    fn is_repository_present(&self) -> bool {
        self.context.repo.common_dir.join("HEAD").exists()
    }

    /// Lists the rows again, and returns whether that has succeeded.
    fn reload_rows(&mut self) -> bool {
        // config.json can change the bases.
        self.context = self.context.with_reloaded_config();
        let Ok(row_list) = RowList::load(&self.context) else {
            (self.reporter)(MonitorReport::ListingFailed);
            return false;
        };

        let old_entries: HashMap<_, _> = self
            .row_list
            .rows
            .iter()
            .map(|row| (&row.id, &row.entry))
            .collect();
        let unchanged_ids: HashSet<&RowId> = row_list
            .rows
            .iter()
            .filter(|row| old_entries.get(&row.id) == Some(&&row.entry))
            .map(|row| &row.id)
            .collect();
        let has_changed_row = unchanged_ids.len() != row_list.rows.len().max(old_entries.len());
        if has_changed_row || row_list.snapshot != self.row_list.snapshot {
            self.scans.retain(|id, _| unchanged_ids.contains(id));
            self.reported_statuses
                .retain(|id, _| unchanged_ids.contains(id));
            self.committed_statuses.clear();
            self.are_conflicts_stale = true;
        }

        self.row_list = Arc::new(row_list.clone());
        (self.reporter)(MonitorReport::Update(StatusUpdate::Rows(row_list)));
        true
    }

    /// Returns the worktrees and the visible branches, with the selected row first.
    fn select_rows<'a>(&self, row_list: &'a RowList) -> Vec<&'a Row> {
        let mut rows: Vec<&Row> = row_list
            .rows
            .iter()
            .filter(|row| row.kind == RowKind::Worktree || self.focus.visible.contains(&row.id))
            .collect();
        rows.sort_by_key(|row| self.focus.selected.as_ref() != Some(&row.id));
        rows
    }

    /// Watches the files of the selected worktree and of those in which an agent is running.
    fn update_watches(&mut self, rows: &[&Row]) {
        let mut all_worktrees = Vec::new();
        let mut followed_worktrees = Vec::new();
        for row in rows {
            let Some(worktree) = row.entry.usable_worktree() else {
                continue;
            };
            all_worktrees.push(worktree.path.as_path());
            if row.is_in_use || self.focus.selected.as_ref() == Some(&row.id) {
                followed_worktrees.push(worktree.path.as_path());
            }
        }

        self.watcher.watch_admin_directories(&all_worktrees);
        // Changes before a watch started are unknown, so its worktree is scanned again.
        for path in self.watcher.watch_worktrees(&followed_worktrees) {
            self.scans.remove(&RowId::Worktree(path));
        }
        if let Some(error) = self.watcher.take_error() {
            (self.reporter)(MonitorReport::Failed(error));
        }
    }

    /// Computes the committed status of the rows that lack one. Returns whether there were any.
    fn compute_missing_statuses(&mut self, rows: &[&Row]) -> Result<bool> {
        let mut pending_rows = rows.to_vec();
        pending_rows.retain(|row| !self.committed_statuses.contains_key(&row.id));
        if pending_rows.is_empty() {
            return Ok(false);
        }

        let snapshot = &self.row_list.snapshot;
        let statuses =
            compute_committed_statuses(&self.context.repo, snapshot, &pending_rows, &self.cache)?;
        for (row, status) in pending_rows.iter().zip(statuses) {
            self.committed_statuses.insert(row.id.clone(), status);
        }
        self.report_statuses(&pending_rows);
        Ok(true)
    }

    /// Scans one batch of the worktrees that lack a scan. Returns whether there were any.
    fn scan_worktrees(&mut self, rows: &[&Row]) -> bool {
        let mut pending_rows = rows.to_vec();
        pending_rows
            .retain(|row| row.kind == RowKind::Worktree && !self.scans.contains_key(&row.id));
        pending_rows.truncate(get_core_count() + 1);
        if pending_rows.is_empty() {
            return false;
        }

        let all_changes = load_uncommitted_changes(&self.context.repo, &pending_rows);
        for (row, changes) in pending_rows.iter().zip(all_changes) {
            let scanned_at = Instant::now();
            self.scans.insert(
                row.id.clone(),
                WorktreeScan {
                    changes,
                    scanned_at,
                },
            );
        }
        self.report_statuses(&pending_rows);
        true
    }

    /// Reports the statuses of `rows` that are complete and differ from the last reported ones.
    fn report_statuses(&mut self, rows: &[&Row]) {
        let mut changed_statuses = StatusMap::new();
        for row in rows {
            if let Some(status) = self.build_status(row).map(Arc::new)
                && self.reported_statuses.get(&row.id) != Some(&status)
            {
                changed_statuses.insert(row.id.clone(), status);
            }
        }
        if changed_statuses.is_empty() {
            return;
        }
        self.are_conflicts_stale = true;
        self.reported_statuses.extend(changed_statuses.clone());
        (self.reporter)(MonitorReport::Update(StatusUpdate::Statuses(
            changed_statuses,
        )));
    }

    fn build_status(&self, row: &Row) -> Option<RowStatus> {
        let status = self.committed_statuses.get(&row.id)?.clone();
        if row.kind != RowKind::Worktree {
            return Some(status);
        }
        let changes = self.scans.get(&row.id)?.changes.clone();
        Some(status.with_changes(row, changes, &self.cache))
    }

    fn compute_conflicts(&self) -> Result<()> {
        let rows = &self.row_list.rows;
        let rows_with_status = rows
            .iter()
            .filter_map(|row| Some((row, &**self.reported_statuses.get(&row.id)?)));
        let conflicts = find_row_conflicts(&self.context.repo, rows_with_status, &self.cache);
        if self.is_repository_present() {
            self.cache.save();
        }

        let conflicts = group_conflicts_by_row(rows, &conflicts?);
        (self.reporter)(MonitorReport::Update(StatusUpdate::Conflicts(conflicts)));
        Ok(())
    }
}

fn group_conflicts_by_row(
    rows: &[Row],
    conflicts: &[Conflict],
) -> HashMap<RowId, Vec<RowConflict>> {
    let mut row_conflicts: HashMap<RowId, Vec<RowConflict>> = HashMap::new();
    for conflict in conflicts {
        for row in rows {
            if let Some(other_name) = conflict.get_other_branch(&row.entry) {
                row_conflicts
                    .entry(row.id.clone())
                    .or_default()
                    .push(RowConflict {
                        other_name: other_name.to_owned(),
                        files: conflict.files.iter().cloned().collect(),
                    });
            }
        }
    }
    row_conflicts
}

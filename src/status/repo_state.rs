//! Everything that is known about one repository. [`RepoState::apply`] is the only mutator.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Row, RowId, RowList, RowStatus};
use crate::runs::Run;
use crate::sessions::Session;
use crate::worktrees::RepoSnapshot;

/// The status of each row that has one.
pub type StatusMap = HashMap<RowId, Arc<RowStatus>>;

/// A conflict, from the point of view of one row.
#[derive(Clone, Debug, PartialEq)]
pub struct RowConflict {
    /// The name of the other worktree, or of the base.
    pub other_name: String,
    pub files: Vec<String>,
}

/// New information about a repository.
pub enum StatusUpdate {
    /// All rows. Ignored if newer rows have been applied.
    Rows(RowList),
    /// The statuses that have changed.
    Statuses(StatusMap),
    /// The statuses that the previous dashboard computed.
    CachedStatuses(StatusMap),
    /// The conflicts of all rows.
    Conflicts(HashMap<RowId, Vec<RowConflict>>),
    /// The repository can no longer be listed.
    ClearRows,
    /// All sessions of the repository.
    Sessions(Vec<Session>),
    /// The runs that have changed.
    Runs(Vec<Run>),
}

/// The consequences of applying a [`StatusUpdate`].
#[derive(Debug, Default, PartialEq)]
pub struct StateChange {
    /// Whether the rows, their runs or the sessions changed.
    pub has_changed_rows: bool,
    /// Whether statuses or conflicts changed.
    pub has_changed_statuses: bool,
    /// Whether an agent has started or exited, so that `Row::is_in_use` is out of date.
    pub needs_row_reload: bool,
}

/// The rows, statuses, conflicts and sessions of one repository.
#[derive(Default)]
pub struct RepoState {
    row_list: Option<RowList>,
    statuses: StatusMap,
    cached_statuses: StatusMap,
    conflicts: HashMap<RowId, Vec<RowConflict>>,
    sessions: Vec<Session>,
}

impl RepoState {
    /// Applies `update` and returns its consequences.
    pub fn apply(&mut self, update: StatusUpdate) -> StateChange {
        match update {
            StatusUpdate::Rows(row_list) => return self.apply_rows(row_list),
            StatusUpdate::Sessions(sessions) => return self.apply_sessions(sessions),
            StatusUpdate::Runs(runs) => return self.apply_runs(runs),
            StatusUpdate::ClearRows => {
                return StateChange {
                    has_changed_rows: self.row_list.take().is_some(),
                    ..StateChange::default()
                };
            }
            StatusUpdate::Statuses(statuses) => self.statuses.extend(statuses),
            StatusUpdate::CachedStatuses(statuses) => self.cached_statuses = statuses,
            StatusUpdate::Conflicts(conflicts) => self.conflicts = conflicts,
        }
        StateChange {
            has_changed_statuses: true,
            ..StateChange::default()
        }
    }

    fn apply_rows(&mut self, mut row_list: RowList) -> StateChange {
        if let Some(current) = &self.row_list {
            if row_list.read_at < current.read_at {
                return StateChange::default();
            }
            keep_row_order(&current.rows, &mut row_list.rows);
        }
        self.row_list = Some(row_list);
        StateChange {
            has_changed_rows: true,
            ..StateChange::default()
        }
    }

    fn apply_sessions(&mut self, sessions: Vec<Session>) -> StateChange {
        let change = StateChange {
            has_changed_rows: sessions != self.sessions,
            needs_row_reload: self.row_list.is_some()
                && count_running(&sessions) != count_running(&self.sessions),
            ..StateChange::default()
        };
        self.sessions = sessions;
        change
    }

    fn apply_runs(&mut self, runs: Vec<Run>) -> StateChange {
        let mut change = StateChange::default();
        let Some(row_list) = &mut self.row_list else {
            return change;
        };
        for run in runs {
            let mut known_runs = row_list.rows.iter_mut().filter_map(|row| row.run.as_mut());
            if let Some(known_run) = known_runs.find(|known_run| known_run.id == run.id)
                && *known_run != run
            {
                change.has_changed_rows = true;
                change.needs_row_reload |= !run.state.is_active();
                *known_run = run;
            }
        }
        change
    }

    /// Returns the current listing, or `None` before the first one.
    pub fn row_list(&self) -> Option<&RowList> {
        self.row_list.as_ref()
    }

    /// Returns the rows in display order.
    pub fn rows(&self) -> &[Row] {
        match &self.row_list {
            Some(row_list) => &row_list.rows,
            None => &[],
        }
    }

    /// Returns the refs and worktrees that the rows were built from.
    pub fn snapshot(&self) -> Option<&RepoSnapshot> {
        Some(&self.row_list.as_ref()?.snapshot)
    }

    /// Returns the repository's sessions.
    pub fn sessions(&self) -> &[Session] {
        &self.sessions
    }

    /// Returns the status of a row, if it has been computed.
    pub fn get_status(&self, id: &RowId) -> Option<&Arc<RowStatus>> {
        self.statuses.get(id)
    }

    /// Returns the status of a row or else its cached status, which is only fit for display.
    pub fn get_display_status(&self, id: &RowId) -> Option<&RowStatus> {
        let status = self.statuses.get(id).or(self.cached_statuses.get(id))?;
        Some(status)
    }

    /// Returns the conflicts that a row is part of.
    pub fn get_conflicts(&self, id: &RowId) -> &[RowConflict] {
        self.conflicts.get(id).map_or(&[], Vec::as_slice)
    }
}

/// Sorts `new_rows` so that known rows keep their order, and new rows come first in their section.
fn keep_row_order(old_rows: &[Row], new_rows: &mut [Row]) {
    let old_indices: HashMap<&RowId, usize> = old_rows
        .iter()
        .enumerate()
        .map(|(index, row)| (&row.id, index))
        .collect();
    new_rows.sort_by_key(|row| (row.kind, old_indices.get(&row.id).copied()));
}

fn count_running(sessions: &[Session]) -> usize {
    sessions
        .iter()
        .filter(|session| session.is_running())
        .count()
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::{Duration, Instant};

    use super::*;
    use crate::agents::AgentState;
    use crate::config::Settings;
    use crate::git::Repo;
    use crate::runs::RunState;
    use crate::status::RowKind;
    use crate::worktrees::BranchEntry;

    fn create_row(name: &str, kind: RowKind) -> Row {
        Row {
            id: RowId::Branch(name.to_owned()),
            kind,
            name: name.to_owned(),
            entry: BranchEntry {
                branch: None,
                worktree: None,
            },
            last_launch: None,
            activity_record: None,
            is_in_use: false,
            run: None,
        }
    }

    fn create_empty_snapshot() -> RepoSnapshot {
        let directory = tempfile::tempdir().unwrap();
        let mut git_init = Command::new("git");
        git_init
            .args(["init", "--quiet", "--bare"])
            .arg(directory.path());
        assert!(git_init.status().unwrap().success());
        let repo = Repo::discover(directory.path()).unwrap();
        RepoSnapshot::new(&repo, &Settings::default(), Default::default()).unwrap()
    }

    fn create_rows_update(rows: Vec<Row>, read_at: Instant) -> StatusUpdate {
        StatusUpdate::Rows(RowList {
            rows,
            snapshot: Arc::new(create_empty_snapshot()),
            read_at,
        })
    }

    fn create_branches_update(names: &[&str], read_at: Instant) -> StatusUpdate {
        let rows = names
            .iter()
            .map(|name| create_row(name, RowKind::LocalBranch));
        create_rows_update(rows.collect(), read_at)
    }

    fn list_row_names(state: &RepoState) -> Vec<&str> {
        state.rows().iter().map(|row| row.name.as_str()).collect()
    }

    fn apply_session(state: &mut RepoState, agent_state: AgentState) -> StateChange {
        let mut session = Session::default();
        session.state = agent_state;
        state.apply(StatusUpdate::Sessions(vec![session]))
    }

    fn create_status_map(id: &RowId, uncommitted_count: usize) -> StatusMap {
        let status = RowStatus {
            uncommitted_count: Some(uncommitted_count),
            ..RowStatus::default()
        };
        HashMap::from([(id.clone(), Arc::new(status))])
    }

    #[test]
    fn known_rows_keep_order_and_new_rows_come_first() {
        let mut state = RepoState::default();
        state.apply(create_branches_update(&["a", "b"], Instant::now()));

        state.apply(create_branches_update(&["b", "c", "a"], Instant::now()));

        assert_eq!(list_row_names(&state), ["c", "a", "b"]);
    }

    #[test]
    fn older_rows_are_ignored() {
        let mut state = RepoState::default();
        let start = Instant::now();
        state.apply(create_branches_update(
            &["a"],
            start + Duration::from_secs(1),
        ));

        let change = state.apply(create_branches_update(&["a", "removed"], start));

        assert_eq!(change, StateChange::default());
        assert_eq!(list_row_names(&state), ["a"]);
    }

    #[test]
    fn cached_status_is_only_displayed_until_status_is_computed() {
        let mut state = RepoState::default();
        let id = RowId::Branch("refs/heads/a".into());

        state.apply(StatusUpdate::CachedStatuses(create_status_map(&id, 1)));
        assert!(state.get_status(&id).is_none());
        assert_eq!(
            state.get_display_status(&id).unwrap().uncommitted_count,
            Some(1)
        );

        state.apply(StatusUpdate::Statuses(create_status_map(&id, 2)));
        assert_eq!(
            state.get_display_status(&id).unwrap().uncommitted_count,
            Some(2)
        );
    }

    #[test]
    fn session_exit_requests_row_reload() {
        let mut state = RepoState::default();
        apply_session(&mut state, AgentState::Working);
        state.apply(create_branches_update(&["a"], Instant::now()));

        let change = apply_session(&mut state, AgentState::Exited);

        assert!(change.needs_row_reload);
    }

    #[test]
    fn finished_run_updates_its_row() {
        let mut state = RepoState::default();
        let mut run = Run {
            id: "r1".into(),
            state: RunState::Running,
            ..Run::default()
        };
        let mut row = create_row("a", RowKind::Worktree);
        row.run = Some(run.clone());
        state.apply(create_rows_update(vec![row], Instant::now()));
        run.state = RunState::Succeeded;

        let change = state.apply(StatusUpdate::Runs(vec![run.clone()]));

        assert_eq!(state.rows()[0].run, Some(run));
        assert!(change.has_changed_rows && change.needs_row_reload);
    }
}

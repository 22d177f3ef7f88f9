//! The background sessions of all repositories, and the transitions between two readings of them.

use std::path::Path;
use std::time::Instant;

use crate::agents::AgentState;
use crate::context::RepoContext;
use crate::sessions::Session;

/// The sessions of all repositories at one time.
pub struct SessionSnapshot {
    pub sessions: Vec<Session>,
    /// The time at which reading started.
    pub read_at: Instant,
}

impl SessionSnapshot {
    /// Reads the sessions of all repositories.
    pub fn load(context: &RepoContext) -> Self {
        let read_at = Instant::now();
        Self {
            sessions: context.sessions().list(None),
            read_at,
        }
    }
}

/// The latest known sessions of all repositories.
#[derive(Default)]
pub struct SessionList {
    sessions: Option<Vec<Session>>,
    min_read_time: Option<Instant>,
}

impl SessionList {
    /// Applies `snapshot`, and returns the sessions that have started to wait for the user.
    ///
    /// Returns `None` if the snapshot is out of date or changes nothing.
    pub fn apply(&mut self, snapshot: SessionSnapshot) -> Option<Vec<Session>> {
        if Some(snapshot.read_at) < self.min_read_time {
            return None;
        }
        self.min_read_time = Some(snapshot.read_at);
        if self.sessions.as_ref() == Some(&snapshot.sessions) {
            return None;
        }

        // The first snapshot is not a transition, so it notifies of nothing.
        let Some(old_sessions) = self.sessions.replace(snapshot.sessions) else {
            return Some(Vec::new());
        };
        let sessions = self.sessions().iter();
        let waiting_sessions =
            sessions.filter(|session| has_started_waiting(session, &old_sessions));
        Some(waiting_sessions.cloned().collect())
    }

    /// Ignores the snapshots that were read before `time`, such as those that were queued while the
    /// user was attached.
    pub fn invalidate_before(&mut self, time: Instant) {
        self.min_read_time = Some(time);
    }

    /// Returns all sessions, oldest first.
    pub fn sessions(&self) -> &[Session] {
        self.sessions.as_deref().unwrap_or_default()
    }

    /// Returns the sessions of the repository whose git directory is `common_dir`.
    pub fn list_by_repository(&self, common_dir: &Path) -> Vec<Session> {
        let sessions = self.sessions().iter();
        sessions
            .filter(|session| session.repository == common_dir)
            .cloned()
            .collect()
    }
}

/// Returns whether `session` is waiting, and was not already in that wait in `old_sessions`.
fn has_started_waiting(session: &Session, old_sessions: &[Session]) -> bool {
    let was_waiting = old_sessions.iter().any(|old| {
        old.id == session.id
            && old.state == AgentState::Waiting
            && old.state_changed_at >= session.state_changed_at
    });
    session.state == AgentState::Waiting && !was_waiting
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn create_session(state: AgentState, state_changed_at: u64) -> Session {
        let mut session = Session::default();
        session.id = "s1".into();
        session.state = state;
        session.state_changed_at = state_changed_at;
        session
    }

    fn apply_session(list: &mut SessionList, session: &Session) -> Option<Vec<Session>> {
        list.apply(SessionSnapshot {
            sessions: vec![session.clone()],
            read_at: Instant::now(),
        })
    }

    #[test]
    fn first_snapshot_reports_no_waiting_session() {
        let mut list = SessionList::default();

        let waiting_sessions = apply_session(&mut list, &create_session(AgentState::Waiting, 1));

        assert_eq!(waiting_sessions, Some(Vec::new()));
    }

    #[test]
    fn transition_to_waiting_is_reported_once() {
        let mut list = SessionList::default();
        apply_session(&mut list, &create_session(AgentState::Working, 1));
        let waiting = create_session(AgentState::Waiting, 2);

        let first_result = apply_session(&mut list, &waiting);
        let second_result = apply_session(&mut list, &waiting);

        assert_eq!(first_result, Some(vec![waiting]));
        assert_eq!(second_result, None);
    }

    #[test]
    fn new_wait_of_waiting_session_is_reported() {
        let mut list = SessionList::default();
        apply_session(&mut list, &create_session(AgentState::Waiting, 1));
        let waiting_again = create_session(AgentState::Waiting, 5);

        let waiting_sessions = apply_session(&mut list, &waiting_again);

        assert_eq!(waiting_sessions, Some(vec![waiting_again]));
    }

    #[test]
    fn invalidated_snapshot_is_ignored() {
        let mut list = SessionList::default();
        apply_session(&mut list, &create_session(AgentState::Working, 1));
        list.invalidate_before(Instant::now() + Duration::from_secs(60));

        let waiting_sessions = apply_session(&mut list, &create_session(AgentState::Waiting, 2));

        assert_eq!(waiting_sessions, None);
        assert_eq!(list.sessions()[0].state, AgentState::Working);
    }
}

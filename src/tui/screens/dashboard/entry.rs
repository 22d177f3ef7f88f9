//! One item of the dashboard's list: a heading, or a branch with at most one agent.

use std::path::PathBuf;

use super::Context;
use crate::runs::Run;
use crate::sessions::{Session, summarize_question};
use crate::status::activity::{Activity, ActivityState, get_row_activity, get_session_activity};
use crate::status::{Row, RowId, RowKind};
use crate::store::get_unix_time;
use crate::text::collapse_whitespace;
use crate::tui::framework::pending_launch::{PendingLaunch, PendingState};
use crate::tui::framework::{RepoId, RepoScope};

/// One item of the list. A worktree has one for each of its agents.
#[derive(Clone)]
pub struct Entry {
    pub repo_id: RepoId,
    pub name: String,
    /// The number of ancestors that are listed above the entry, in a stack of branches.
    pub depth: usize,
    /// `None` for a heading, and for an agent whose worktree is not listed.
    pub row: Option<Row>,
    pub kind: EntryKind,
    pub activity: Option<Activity>,
}

/// What an entry stands for besides its row.
#[derive(Clone)]
pub enum EntryKind {
    /// The row alone, which may have a headless run.
    Row,
    Session(Box<Session>),
    PendingLaunch(PendingLaunch),
    Heading(Heading),
}

/// The title of a repository, or of its branches that have no worktree.
#[derive(Clone)]
pub struct Heading {
    /// The sections that the heading names, of which Enter toggles the first.
    pub sections: Vec<Section>,
    /// `None` unless this is the title of a repository.
    pub repository: Option<RepositoryTitle>,
}

/// What a heading says about its repository.
#[derive(Clone)]
pub struct RepositoryTitle {
    pub location: String,
    pub problem: Option<String>,
}

/// The local or the remote branches of a repository that have no worktree.
#[derive(Clone, Copy)]
pub struct Section {
    pub kind: RowKind,
    pub row_count: usize,
    pub is_expanded: bool,
}

/// The identity of an entry, which outlives a rebuild of the list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum EntryKey {
    Row(RepoId, RowId),
    Session(String),
    PendingLaunch(u64),
    Repository(RepoId),
    Section { repo_id: RepoId, is_remote: bool },
}

/// An entry to select as soon as it is listed.
pub enum PendingSelection {
    Entry(EntryKey),
    /// The first entry of the worktree at this path.
    Worktree(PathBuf),
}

impl Entry {
    /// Creates an entry at depth 0. Without a `row`, a plain entry has no name.
    pub fn new(repo_id: &RepoId, row: Option<&Row>, kind: EntryKind) -> Self {
        let (name, activity) = match (&kind, row) {
            (EntryKind::Session(session), Some(row)) => {
                (row.name.clone(), Some(get_session_activity(session)))
            }
            (EntryKind::Session(session), None) => {
                (session.format_branch(), Some(get_session_activity(session)))
            }
            (EntryKind::PendingLaunch(launch), _) => {
                (launch.branch.clone(), Some(get_launch_activity(launch)))
            }
            (_, Some(row)) => (row.name.clone(), get_row_activity(row)),
            (_, None) => (String::new(), None),
        };
        Self {
            repo_id: repo_id.clone(),
            name,
            depth: 0,
            row: row.cloned(),
            kind,
            activity,
        }
    }

    /// Returns the entry's identity.
    pub fn get_key(&self) -> EntryKey {
        let repo_id = self.repo_id.clone();
        match (&self.kind, &self.row) {
            (EntryKind::Session(session), _) => EntryKey::Session(session.id.clone()),
            (EntryKind::PendingLaunch(launch), _) => EntryKey::PendingLaunch(launch.id),
            (EntryKind::Heading(heading), _) if heading.repository.is_none() => {
                let first_kind = heading.sections.first().map(|section| section.kind);
                let is_remote = first_kind == Some(RowKind::RemoteBranch);
                EntryKey::Section { repo_id, is_remote }
            }
            (_, Some(row)) => EntryKey::Row(repo_id, row.id.clone()),
            (_, None) => EntryKey::Repository(repo_id),
        }
    }

    /// Returns the entry's session.
    pub fn get_session(&self) -> Option<&Session> {
        match &self.kind {
            EntryKind::Session(session) => Some(session),
            _ => None,
        }
    }

    /// Returns the entry's pending launch.
    pub fn get_pending_launch(&self) -> Option<&PendingLaunch> {
        match &self.kind {
            EntryKind::PendingLaunch(launch) => Some(launch),
            _ => None,
        }
    }

    /// Returns the entry's heading.
    pub fn get_heading(&self) -> Option<&Heading> {
        match &self.kind {
            EntryKind::Heading(heading) => Some(heading),
            _ => None,
        }
    }

    /// Returns the headless run that the entry shows.
    pub fn get_run(&self) -> Option<&Run> {
        match &self.kind {
            EntryKind::Row => self.row.as_ref()?.run.as_ref(),
            _ => None,
        }
    }

    /// Returns whether the entry has a session, a headless run or a pending launch.
    pub fn has_agent(&self) -> bool {
        match &self.kind {
            EntryKind::Session(_) | EntryKind::PendingLaunch(_) => true,
            EntryKind::Row => self.get_run().is_some(),
            EntryKind::Heading(_) => false,
        }
    }

    /// Returns the state of the entry's agent.
    pub fn get_state(&self) -> Option<ActivityState> {
        self.activity.as_ref()?.state
    }

    /// Returns the Unix time of the latest commit, launch or change of state.
    pub fn get_activity_time(&self) -> Option<u64> {
        if self.get_state() == Some(ActivityState::Working) {
            return Some(get_unix_time());
        }
        let changed_at = self.activity.as_ref().map(|activity| activity.changed_at);
        changed_at.max(self.row.as_ref().and_then(Row::get_activity_time))
    }

    /// Returns one line that says what the agent is doing, or has done.
    pub fn format_summary(&self) -> Option<String> {
        let activity = self.activity.as_ref()?;
        let prompt = activity.prompt.as_ref();
        let message = activity.last_message.as_ref();
        let text = match activity.state {
            Some(ActivityState::Waiting) if !activity.question.is_empty() => {
                &summarize_question(&activity.question)
            }
            // The last message of a session is from its previous turn.
            Some(ActivityState::Working) if self.get_session().is_some() => prompt?,
            _ => message.or(prompt)?,
        };
        Some(collapse_whitespace(text))
    }

    /// Returns the name, with that of its repository if several are shown.
    pub fn format_qualified_name(&self, context: &Context) -> String {
        match context.get_scope() {
            RepoScope::Current => self.name.clone(),
            RepoScope::All => format!("{} in {}", self.name, self.get_repo_name(context)),
        }
    }

    /// Returns the name of the entry's agent in messages, such as "Codex on fix/login".
    pub fn format_agent_label(&self, context: &Context) -> String {
        let activity = self.activity.as_ref();
        let agent_name = activity.map_or("The agent", |activity| &activity.agent_name);
        format!("{agent_name} on {}", self.format_qualified_name(context))
    }

    /// Returns the name of the entry's repository.
    pub fn get_repo_name<'a>(&self, context: &Context<'a>) -> &'a str {
        &context.for_repository(&self.repo_id).repository().name
    }

    /// Returns whether this is an entry that `selection` asks for.
    pub fn matches_selection(&self, selection: &PendingSelection) -> bool {
        match selection {
            PendingSelection::Entry(key) => self.get_key() == *key,
            PendingSelection::Worktree(path) => {
                self.row.as_ref().and_then(Row::get_path) == Some(path)
            }
        }
    }

    /// Returns whether the entry's run is an attempt of the race with `race_name`.
    pub fn is_attempt_of(&self, race_name: &str) -> bool {
        let race = self.get_run().and_then(|run| run.race.as_ref());
        race.is_some_and(|race| race.name == race_name)
    }

    /// Returns the name of the local branch that the entry has, or would have as a worktree.
    fn get_local_name(&self) -> &str {
        let branch = self.row.as_ref().and_then(|row| row.entry.branch.as_ref());
        branch.map_or(&self.name, |branch| branch.local_name())
    }
}

fn get_launch_activity(launch: &PendingLaunch) -> Activity {
    let (state, last_message) = match &launch.state {
        PendingState::Preparing => (ActivityState::Starting, launch.lines.last()),
        PendingState::NeedsAnswer(question) => (ActivityState::Waiting, Some(question)),
        PendingState::Failed(error) => (ActivityState::Failed, Some(error)),
    };
    Activity {
        state: Some(state),
        agent_name: launch.agent_name.clone(),
        prompt: launch.prompt.clone(),
        last_message: last_message.cloned(),
        question: Vec::new(),
        changed_at: launch.started_at,
    }
}

/// Returns the index of the entry that `previous` has become.
///
/// That is the entry with its key, or else with its row, or else the worktree or launch that has
/// been created for its branch, or an attempt of its race.
pub fn find_successor(entries: &[Entry], previous: &Entry) -> Option<usize> {
    let find_index = |predicate: &dyn Fn(&Entry) -> bool| {
        entries
            .iter()
            .position(|entry| entry.repo_id == previous.repo_id && predicate(entry))
    };
    let key = previous.get_key();
    if let Some(index) = find_index(&|entry| entry.get_key() == key) {
        return Some(index);
    }
    if previous.get_heading().is_some() {
        return None;
    }
    match &previous.row {
        Some(row) if row.kind == RowKind::Worktree => {
            find_index(&|entry| entry.row.as_ref().is_some_and(|other| other.id == row.id))
        }
        _ => find_index(&|entry| {
            let name = previous.get_local_name();
            entry.get_heading().is_none()
                && (entry.get_local_name() == name || entry.is_attempt_of(name))
        }),
    }
}

//! Finding, attaching to and stopping background sessions.

mod selection;

use std::fmt;
use std::path::Path;

use anyhow::Result;

pub use self::selection::{
    AgentSelection, find_session, find_session_by_id, find_sessions, require_single_session,
    select_agents,
};
use super::Ui;
use super::restart::restart_session;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::Repo;
use crate::runs::Run;
use crate::sessions::{ActivityRecord, Session, SessionManager};
use crate::store::format_path;

/// The state of a session after the user has detached from it, or it has exited.
pub struct AttachOutcome {
    /// The session, or `None` if its record has been removed.
    pub session: Option<Session>,
    /// The agent's last screen, if the agent failed while the user was attached.
    pub failure_screen: Option<String>,
}

/// A session that has been stopped and whose record has been removed.
pub struct StopOutcome {
    /// The agent and the branch of the session.
    pub label: String,
    /// False if the agent had already exited.
    pub was_running: bool,
}

impl StopOutcome {
    /// Stops `session`, whose repository need not exist.
    pub fn stop(manager: &SessionManager, session: &Session) -> Result<Self> {
        Ok(Self {
            was_running: manager.stop(session)?,
            label: session.format_label(),
        })
    }
}

impl fmt::Display for StopOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.was_running {
            "Stopped"
        } else {
            "Dismissed"
        };
        write!(formatter, "{verb} {}", self.label)
    }
}

/// Gives the terminal to `session`, after restarting it if it was interrupted.
pub fn attach_session(
    context: &RepoContext,
    mut session: Session,
    ui: &dyn Ui,
) -> Result<AttachOutcome> {
    if session.is_interrupted() {
        session = restart_session(context, &session, ui)?;
    }
    attach_hosted_session(&context.sessions(), &session, ui)
}

/// Returns the repository of `session`, which is needed to restart it.
pub fn open_session_repository(session: &Session) -> Result<RepoContext> {
    let is_present = session.repository.is_dir();
    let repo = is_present.then(|| Repo::discover_optional(&session.repository));
    match repo.transpose()?.flatten() {
        Some(repo) if repo.common_dir == session.repository => RepoContext::from_repo(repo),
        _ => Err(user_error(
            format!(
                "cannot restart {}: its repository is no longer at {}",
                session.format_label(),
                format_path(&session.repository)
            ),
            format!("Dismiss it with `gwt stop {}`.", session.id),
        )),
    }
}

/// Gives the terminal to `session`, whose repository need not exist.
pub fn attach_hosted_session(
    manager: &SessionManager,
    session: &Session,
    ui: &dyn Ui,
) -> Result<AttachOutcome> {
    ui.acquire_terminal()?;
    manager.attach(session)?;

    let updated_session = manager.get(&session.id);
    let mut failure_screen = None;
    if let Some(updated_session) = &updated_session
        && session.is_running()
        && updated_session.exit_code.is_some_and(|code| code != 0)
    {
        let screen = manager.capture_screen(updated_session, false)?;
        failure_screen = Some(String::from_utf8_lossy(&screen).trim_end().to_owned());
    }
    Ok(AttachOutcome {
        session: updated_session,
        failure_screen,
    })
}

/// Terminates the agent of `session` and its descendants, and removes the session's record.
pub fn stop_session(context: &RepoContext, session: &Session) -> Result<StopOutcome> {
    StopOutcome::stop(&context.sessions(), session)
}

/// Removes the records of the sessions that have exited in `worktree`, which has been removed.
pub fn dismiss_exited_sessions(context: &RepoContext, worktree: &Path) {
    for session in context.list_sessions() {
        // A session that remains is listed as exited, and the user can dismiss it.
        if session.worktree == worktree
            && !session.is_running()
            && let Err(error) = context.sessions().stop(&session)
        {
            log::warn!("cannot dismiss session {}: {error:#}", session.id);
        }
    }
}

/// Records that the user has seen the last turn of `session` and the result of `run`.
///
/// A run that is still active has no result yet, so it stays unseen.
pub fn mark_seen(
    context: &RepoContext,
    session: Option<&Session>,
    run: Option<&Run>,
) -> Result<()> {
    if let Some(session) = session {
        context.sessions().mark_seen(&session.id)?;
    }
    match run {
        Some(run) if !run.state.is_active() => {
            ActivityRecord::mark_run_seen(&run.worktree, &run.launch)
        }
        _ => Ok(()),
    }
}

//! Finding the sessions and runs that a command's arguments name.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::Repo;
use crate::launch::LaunchRecord;
use crate::runs::Run;
use crate::sessions::{Session, SessionManager};
use crate::status::activity::format_session_state;
use crate::text::format_list;
use crate::worktrees::Target;

/// The sessions and the active headless runs that a command's arguments select.
#[derive(Default)]
pub struct AgentSelection {
    /// The sessions, including those that have exited.
    pub sessions: Vec<Session>,
    /// The runs.
    pub runs: Vec<Run>,
}

/// Returns the session, in any repository, that `target` or `selector` names by its id.
///
/// `repo` is the current repository. If it has a branch that is named like the id, `selector` has
/// to say which of the two is meant.
pub fn find_session_by_id(
    manager: &SessionManager,
    repo: Option<&Repo>,
    target: &str,
    selector: Option<&str>,
) -> Result<Option<Session>> {
    let get_session = |id: &str| is_id(id).then(|| manager.get(id)).flatten();
    if let Some(session) = selector.and_then(get_session) {
        let is_match = target == session.id
            || target == session.format_branch()
            || Path::new(target) == session.worktree;
        return Ok(is_match.then_some(session));
    }
    let Some(session) = get_session(target).filter(|_| selector.is_none()) else {
        return Ok(None);
    };
    if let Some(repo) = repo {
        require_no_branch(repo, target, &session.format_label())?;
    }
    Ok(Some(session))
}

/// Returns true if `text` has the form of an id, and so is safe as a file name.
fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Fails if `id`, which belongs to the agent `label`, is also a branch of `repo`.
fn require_no_branch(repo: &Repo, id: &str, label: &str) -> Result<()> {
    if repo.resolve_commit(&format!("refs/heads/{id}"))?.is_none() {
        return Ok(());
    }
    Err(user_error(
        format!("{id} is both a branch of this repository and the id of {label}"),
        format!("Add `-a {id}` for that agent, or pass the path of the branch's worktree."),
    ))
}

/// Returns the agents on `branch`, or the active run whose id it is.
///
/// `selector` is an agent's id or program, or the id of a session or a run.
pub fn select_agents(
    context: &RepoContext,
    branch: &str,
    selector: Option<&str>,
) -> Result<AgentSelection> {
    let mut selection = select_by_branch(context, branch, selector, true)?;
    if is_id(branch)
        && selector.is_none_or(|selector| selector == branch)
        && let Some(run) = context.runs().get(branch)
    {
        let label = format!("the run on {}", run.format_branch());
        if selector.is_none() {
            require_no_branch(&context.repo, branch, &label)?;
        }
        ensure!(run.state.is_active(), "{label} has already finished");
        selection.runs = vec![run];
    }
    if selection.sessions.is_empty() && selection.runs.is_empty() {
        return Err(build_no_agent_error(branch, selector));
    }
    Ok(selection)
}

fn select_by_branch(
    context: &RepoContext,
    branch: &str,
    selector: Option<&str>,
    includes_runs: bool,
) -> Result<AgentSelection> {
    let worktrees = context.repo.list_worktrees()?;
    let worktree = Target::parse(Some(branch), None)?.find_worktree(&context.repo, &worktrees)?;
    let agent_id = selector.map(|name| context.catalog().resolve_id(name).unwrap_or(name));
    let is_selected = |id: &str, launch: &LaunchRecord, path: &Path| {
        // The path is compared where there is one, because the agent may have switched branches.
        let is_on_branch = match worktree {
            Some(worktree) => path == worktree.path,
            None => launch.format_label(path) == branch,
        };
        is_on_branch
            && (selector.is_none_or(|selector| selector == id)
                || agent_id == Some(&launch.agent_id))
    };

    let mut sessions = context.list_sessions();
    sessions.retain(|session| is_selected(&session.id, &session.launch, &session.worktree));
    let mut runs = Vec::new();
    if includes_runs {
        runs.extend(context.runs().iter().filter(|run| {
            run.state.is_active() && is_selected(&run.id, &run.launch, &run.worktree)
        }));
    }
    Ok(AgentSelection { sessions, runs })
}

fn build_no_agent_error(branch: &str, selector: Option<&str>) -> anyhow::Error {
    let message = match selector {
        Some(selector) => format!("there is no background agent \"{selector}\" on {branch}"),
        None => format!("there is no background agent on {branch}"),
    };
    user_error(
        message,
        "`gwt ps` lists them, and `gwt run --detach` starts one.",
    )
}

/// Returns the sessions on `branch`, or an error if there is none.
///
/// `selector` is an agent's id or program, or a session's id.
pub fn find_sessions(
    context: &RepoContext,
    branch: &str,
    selector: Option<&str>,
) -> Result<Vec<Session>> {
    let sessions = select_by_branch(context, branch, selector, false)?.sessions;
    if sessions.is_empty() {
        return Err(build_no_agent_error(branch, selector));
    }
    Ok(sessions)
}

/// Like [`find_sessions`], but returns an error if several match.
pub fn find_session(
    context: &RepoContext,
    branch: &str,
    selector: Option<&str>,
) -> Result<Session> {
    require_single_session(find_sessions(context, branch, selector)?, branch)
}

/// Returns the only one of `sessions`, which are on `branch`, or an error if there are several.
///
/// A running session takes precedence over those that have exited.
pub fn require_single_session(mut sessions: Vec<Session>, branch: &str) -> Result<Session> {
    if sessions.iter().any(Session::is_running) {
        sessions.retain(Session::is_running);
    }
    if sessions.len() == 1 {
        return Ok(sessions.remove(0));
    }
    let candidates = format_list(sessions.iter().map(format_candidate));
    Err(user_error(
        format!("{branch} has several background agents"),
        format!("Select one with -a, by agent or by id:{candidates}"),
    ))
}

fn format_candidate(session: &Session) -> String {
    format!(
        "-a {}  {}, {}",
        session.id,
        session.launch.agent_id,
        format_session_state(session)
    )
}

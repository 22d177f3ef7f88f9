//! Stopping the idle background agents of a worktree, so that it can be merged or removed.
//!
//! The operation is first planned as if they were stopped, so that no agent is stopped for an
//! operation that is then refused. After they have exited, it is planned again under the lock.

use std::ops::Deref;

use anyhow::{Result, bail, ensure};

use super::clean::SHELL_AGENT_ID;
use super::session::stop_session;
use super::supervisors::read_supervised_id;
use super::{Confirmation, ProgressEvent, Ui};
use crate::agents::AgentState;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::process::{ProcessTable, list_process_tree};
use crate::sessions::Session;
use crate::worktrees::{BranchEntry, ProcessCheck};

/// The plan `P` of a merge or a removal, with the idle agents that must be stopped before it.
pub struct Planned<P> {
    pub(super) plan: P,
    /// The sessions to stop. If there are any, `plan` is only a prediction.
    pub idle_sessions: Vec<Session>,
    is_stop_confirmed: bool,
}

impl<P> Deref for Planned<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.plan
    }
}

impl<P> Planned<P> {
    pub(super) fn new(plan: P, idle_sessions: Vec<Session>) -> Self {
        Self {
            plan,
            idle_sessions,
            is_stop_confirmed: false,
        }
    }

    /// Records that the user has agreed to stop `sessions`. If they include all of
    /// `idle_sessions`, the operation does not ask.
    pub fn confirm_stop(&mut self, sessions: &[Session]) {
        self.is_stop_confirmed = includes_sessions(sessions, &self.idle_sessions);
    }

    /// Stops the idle agents once the user has agreed, and returns a plan that can be executed.
    ///
    /// `check` fails for a plan that would be refused, and `replan` plans from the current state.
    pub(super) fn stop_idle_agents(
        self,
        context: &RepoContext,
        check: impl Fn(&P) -> Result<()>,
        mut replan: impl FnMut() -> Result<Self>,
        ui: &dyn Ui,
    ) -> Result<P> {
        let mut sessions = self.idle_sessions;
        if sessions.is_empty() {
            return Ok(self.plan);
        }
        check(&self.plan)?;
        // A plan may hold a lock, which must not depend on how long the user takes.
        drop(self.plan);

        if !self.is_stop_confirmed {
            require_confirmation(&sessions, ui)?;
            let current = replan()?;
            check(&current.plan)?;
            ensure!(
                includes_sessions(&sessions, &current.idle_sessions),
                "another agent has started in the worktree, so none was stopped"
            );
            sessions = current.idle_sessions;
        }

        for session in &sessions {
            ui.cancellation().check()?;
            stop_if_idle(context, session, ui)?;
        }
        let current = replan()?;
        ensure!(
            current.idle_sessions.is_empty(),
            "another agent has started in the worktree"
        );
        check(&current.plan)?;
        Ok(current.plan)
    }
}

fn includes_sessions(sessions: &[Session], subset: &[Session]) -> bool {
    subset
        .iter()
        .all(|member| sessions.iter().any(|session| session.id == member.id))
}

/// Returns true if stopping `session` would interrupt no work.
fn is_idle(session: &Session) -> bool {
    session.state == AgentState::Idle
        && !session.is_starting
        && has_work_in_process_tree(session) == Some(false)
}

/// Returns whether stopping `session` would terminate this process, another agent, or a shell's
/// command, none of which shows in the session's state. `None` if its processes cannot be listed.
fn has_work_in_process_tree(session: &Session) -> Option<bool> {
    let agent_pid = session.pid?;
    if session.launch.agent_id == SHELL_AGENT_ID && list_process_tree(agent_pid).len() > 1 {
        return Some(true);
    }
    let host_pid = ProcessTable::read()?.get_parent_pid(agent_pid)?;
    Some(list_process_tree(host_pid).into_iter().any(|pid| {
        pid == std::process::id() || pid != host_pid && read_supervised_id(pid).is_some()
    }))
}

/// Returns the running sessions in the worktree of `entry`, if stopping them is all that it needs.
///
/// The result is empty if one of them is not idle, or a headless run is active there.
pub(super) fn list_idle_sessions(context: &RepoContext, entry: &BranchEntry) -> Vec<Session> {
    let Some(worktree) = &entry.worktree else {
        return Vec::new();
    };
    let mut sessions = context.list_sessions();
    sessions.retain(|session| session.worktree == worktree.path && session.is_running());
    let has_active_run = || {
        let store = context.runs();
        let mut runs = store.iter();
        runs.any(|run| run.worktree == worktree.path && run.state.is_active())
    };
    let is_stoppable = !sessions.is_empty() && sessions.iter().all(is_idle) && !has_active_run();
    if is_stoppable { sessions } else { Vec::new() }
}

/// Returns a check that ignores the processes of `idle_sessions`.
pub(super) fn build_process_check(idle_sessions: &[Session]) -> ProcessCheck {
    let agent_pids = idle_sessions.iter().filter_map(|session| session.pid);
    ProcessCheck::ignoring_agents(agent_pids.collect())
}

fn require_confirmation(sessions: &[Session], ui: &dyn Ui) -> Result<()> {
    let Some(session) = sessions.first() else {
        return Ok(());
    };
    let message = format!("an agent is running in {}", session.format_branch());
    if !ui.is_interactive() {
        let target = session.format_target();
        let hint = format!("It is idle. Stop it with `gwt stop {target}`, and try again.");
        return Err(user_error(message, hint));
    }
    let labels = sessions.iter().map(Session::format_label).collect();
    if !ui.confirm(&Confirmation::StopIdleAgents { labels })? {
        bail!("{message}, so nothing was changed");
    }
    Ok(())
}

fn stop_if_idle(context: &RepoContext, session: &Session, ui: &dyn Ui) -> Result<()> {
    let current = context.sessions().get(&session.id);
    let Some(current) = current.filter(Session::is_running) else {
        return Ok(());
    };
    ensure!(
        is_idle(&current),
        "{} is no longer idle, so it was not stopped",
        current.format_label()
    );
    let outcome = stop_session(context, &current)?;
    ui.report(ProgressEvent::Status(&outcome.to_string()));
    Ok(())
}

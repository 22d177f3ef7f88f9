//! Waiting until agents are no longer working.
//!
//! Records and locks are polled, which starts no process and also notices a killed host or runner.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::attempts::find_race;
use super::supervisors::find_caller_id;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::{LaunchHistory, LaunchRecord};
use crate::process::CancellationToken;
use crate::runs::Run;
use crate::sessions::{Session, SessionManager};
use crate::status::activity::{
    ActivityState, get_run_message, get_run_state, get_session_activity, get_session_state,
};
use crate::worktrees::{Target, is_in_use};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a runner may take to exit after it has recorded the result. Until then it terminates
/// the run's processes, and keeps the worktree in use.
const RUNNER_EXIT_TIMEOUT: Duration = Duration::from_secs(5);
const RUNNER_EXIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// An agent that is waited for, as it was last seen.
pub struct AwaitedAgent {
    /// The agent and its branch.
    pub launch: LaunchRecord,
    /// The worktree that it runs in.
    pub worktree: PathBuf,
    /// The id of its session or run. An agent in the foreground has none.
    pub id: Option<String>,
    /// What it is doing.
    pub state: ActivityState,
    /// Its question or its last message, on one line.
    pub message: Option<String>,
    source: StateSource,
}

/// Where the state of an agent is read from.
enum StateSource {
    Session(SessionManager),
    Run(RepoContext),
    /// The usage lock of the worktree, which a foreground agent and a launch in progress hold.
    UsageLock(RepoContext),
}

impl AwaitedAgent {
    /// Returns the agent of `session`.
    pub fn from_session(manager: &SessionManager, session: Session) -> Self {
        let activity = get_session_activity(&session);
        let question = session.format_question();
        Self {
            state: get_session_state(&session),
            message: question.or(activity.last_message),
            launch: session.launch,
            worktree: session.worktree,
            id: Some(session.id),
            source: StateSource::Session(manager.clone()),
        }
    }

    fn from_run(context: &RepoContext, run: Run) -> Self {
        Self {
            state: get_run_state(&run, true),
            message: get_run_message(&run),
            launch: run.launch,
            worktree: run.worktree,
            id: Some(run.id),
            source: StateSource::Run(context.clone()),
        }
    }

    fn from_launch(context: &RepoContext, launch: &LaunchRecord, worktree: &Path) -> Self {
        let state = if !is_in_use(&context.repo, worktree) {
            ActivityState::Exited
        } else if is_foreground(launch) {
            ActivityState::Working
        } else {
            ActivityState::Starting
        };
        Self {
            state,
            message: None,
            launch: launch.clone(),
            worktree: worktree.to_owned(),
            id: None,
            source: StateSource::UsageLock(context.clone()),
        }
    }

    /// Returns how the agent runs: `session`, `run` or `foreground`.
    pub fn get_kind_name(&self) -> &'static str {
        if self.launch.run_id.is_some() {
            "run"
        } else if self.launch.is_background {
            "session"
        } else {
            "foreground"
        }
    }

    /// Returns true if the wait for this agent is not over.
    pub fn is_working(&self) -> bool {
        matches!(self.state, ActivityState::Starting | ActivityState::Working)
    }

    /// Returns true if this agent has started this process. See [`find_caller_id`] for `caller_id`.
    fn is_caller(&self, caller_id: Option<&str>) -> bool {
        if self.id.is_some() || caller_id.is_some() {
            return self.id.as_deref() == caller_id;
        }
        is_foreground(&self.launch)
            && std::env::var_os("GWT_WORKTREE").is_some_and(|path| self.worktree == path)
            && std::env::var("GWT_AGENT").is_ok_and(|id| id == self.launch.agent_id)
    }

    /// Returns true if this is a finished run whose runner is still alive.
    fn is_runner_exiting(&self) -> bool {
        match (&self.source, &self.id) {
            (StateSource::Run(context), Some(id)) => {
                !self.is_working() && context.runs().has_runner(id)
            }
            _ => false,
        }
    }

    /// Returns the agent's current state. A launch in progress becomes its session or its run.
    fn reload(self) -> Vec<Self> {
        let id = self.id.as_deref().unwrap_or_default();
        let current = match &self.source {
            StateSource::Session(manager) => Vec::from_iter(
                manager
                    .get(id)
                    .map(|session| Self::from_session(manager, session)),
            ),
            StateSource::Run(context) => Vec::from_iter(
                context
                    .runs()
                    .get(id)
                    .map(|run| Self::from_run(context, run)),
            ),
            StateSource::UsageLock(context) if is_foreground(&self.launch) => {
                vec![Self::from_launch(context, &self.launch, &self.worktree)]
            }
            StateSource::UsageLock(context) => list_worktree_agents(context, &self.worktree),
        };
        if !current.is_empty() {
            return current;
        }
        // Stopping a session deletes its record.
        let state = ActivityState::Interrupted;
        vec![Self { state, ..self }]
    }
}

fn is_foreground(launch: &LaunchRecord) -> bool {
    !launch.is_background && launch.run_id.is_none()
}

/// Returns the agents that `name` selects: a branch, a worktree's path, a run's id or a race.
///
/// If `name` is both a branch and a race, the one that was launched earlier counts only while it is
/// working. The agent that has started this process is left out, since it waits for this process.
pub fn find_agents(context: &RepoContext, name: &str) -> Result<Vec<AwaitedAgent>> {
    let mut groups = [
        list_target_agents(context, name)?,
        list_race_agents(context, name),
    ];
    groups.sort_by_key(|group| group.iter().map(|agent| agent.launch.launched_at).max());
    let [mut agents, latest_agents] = groups;
    if !agents.iter().any(AwaitedAgent::is_working) {
        agents.clear();
    }
    agents.extend(latest_agents);
    if agents.is_empty() {
        return Err(user_error(
            format!("there is no agent or run to wait for on \"{name}\""),
            "Name a branch or an id from `gwt ps` or `gwt runs`.",
        ));
    }

    if agents.iter().any(AwaitedAgent::is_working) {
        let caller_id = find_caller_id();
        agents.retain(|agent| !agent.is_caller(caller_id.as_deref()));
    }
    if agents.is_empty() {
        return Err(user_error(
            format!("the only agent on \"{name}\" is the one that is calling `gwt wait`"),
            "Name another branch, or an id from `gwt ps` or `gwt runs`.",
        ));
    }
    Ok(agents)
}

/// Returns the agents in the worktree `name`, or else the run with that id or branch.
fn list_target_agents(context: &RepoContext, name: &str) -> Result<Vec<AwaitedAgent>> {
    let worktrees = context.repo.list_worktrees()?;
    let target = Target::parse(Some(name), None)?;
    if let Some(worktree) = target.find_worktree(&context.repo, &worktrees)? {
        return Ok(list_worktree_agents(context, &worktree.path));
    }
    let run = context.runs().find(Some(name)).ok();
    Ok(Vec::from_iter(
        run.map(|run| AwaitedAgent::from_run(context, run)),
    ))
}

/// Returns the attempts of the latest race that is called `name`.
fn list_race_agents(context: &RepoContext, name: &str) -> Vec<AwaitedAgent> {
    let runs = find_race(context, Some(name)).unwrap_or_default();
    runs.into_iter()
        // `find_race` also matches the branch of an attempt.
        .filter(|run| run.race.as_ref().is_some_and(|race| race.name == name))
        .map(|run| AwaitedAgent::from_run(context, run))
        .collect()
}

/// Returns the agents that are alive in `worktree`, and the one that was launched last.
fn list_worktree_agents(context: &RepoContext, worktree: &Path) -> Vec<AwaitedAgent> {
    let history = LaunchHistory::load(&context.repo);
    let launch = history.find_latest_by_target(None, Some(worktree));
    let mut agents = Vec::new();

    let mut sessions = context.list_sessions();
    sessions.retain(|session| session.worktree == worktree);
    let latest_session_id = sessions
        .last()
        .filter(|session| {
            launch.is_none_or(|launch| {
                launch.is_background && launch.launched_at <= session.launch.launched_at
            })
        })
        .map(|session| session.id.clone());
    sessions
        .retain(|session| session.is_running() || latest_session_id.as_ref() == Some(&session.id));
    let is_session_running = sessions.iter().any(Session::is_running);
    let manager = context.sessions();
    agents.extend(
        sessions
            .into_iter()
            .map(|session| AwaitedAgent::from_session(&manager, session)),
    );

    let latest_run_id = launch.and_then(|launch| launch.run_id.as_ref());
    for run in context.runs().iter() {
        if run.worktree == worktree && (run.state.is_active() || latest_run_id == Some(&run.id)) {
            agents.push(AwaitedAgent::from_run(context, run));
        }
    }

    // A running session holds the usage lock too, which then says nothing about other agents.
    if let Some(launch) = launch
        && (agents.is_empty() || is_foreground(launch) && !is_session_running)
    {
        let agent = AwaitedAgent::from_launch(context, launch, worktree);
        // A session or a run that has ended without a record was stopped, or never started.
        if agent.is_working() || is_foreground(launch) {
            agents.push(agent);
        }
    }
    agents
}

/// Waits until each of `agents` has stopped working once, or for at most `timeout`.
///
/// Returns each agent once, in the state that ended the wait for it.
pub fn wait_for_agents(
    mut agents: Vec<AwaitedAgent>,
    timeout: Option<Duration>,
    cancellation: &CancellationToken,
) -> Result<Vec<AwaitedAgent>> {
    let started_at = Instant::now();
    while agents.iter().any(AwaitedAgent::is_working) {
        let remaining = timeout
            .unwrap_or(Duration::MAX)
            .saturating_sub(started_at.elapsed());
        if remaining.is_zero() {
            break;
        }
        std::thread::sleep(remaining.min(POLL_INTERVAL));
        cancellation.check()?;
        agents = agents
            .into_iter()
            .flat_map(|agent| {
                if agent.is_working() {
                    agent.reload()
                } else {
                    vec![agent]
                }
            })
            .collect();
    }

    let exit_deadline = Instant::now() + RUNNER_EXIT_TIMEOUT;
    while agents.iter().any(AwaitedAgent::is_runner_exiting) && Instant::now() < exit_deadline {
        std::thread::sleep(RUNNER_EXIT_POLL_INTERVAL);
    }

    let mut keys = HashSet::new();
    agents.retain(|agent| keys.insert((agent.id.clone(), agent.worktree.clone())));
    Ok(agents)
}

//! Giving one prompt to several agents, each in its own worktree from the same commit.
//!
//! Each attempt has its own runner, so the failure of one affects no other process.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::create::resolve_target;
use super::delegate::{
    HeadlessOptions, PreparedRun, detach_runs, execute_run, prepare_validated_run,
};
use super::launch::{LaunchRequest, validate_launch};
use super::{ProgressEvent, Ui};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::runs::{RaceRef, Run, RunUpdate, RunnerClient, execute_in_parallel};
use crate::store::generate_id;
use crate::worktrees::{ResolvedTarget, StartPoint, Target};

/// The maximum number of attempts in one race.
pub const MAX_ATTEMPT_COUNT: usize = 32;
/// The number of attempts that run at the same time, unless the user chooses another.
pub const DEFAULT_MAX_PARALLEL: usize = 4;

/// The attempts of a race, before any worktree is created.
#[derive(Clone)]
pub struct RaceRequest {
    /// The prefix of the attempts' branches.
    pub name: String,
    /// The revision that the attempts start from, or `None` for the default base.
    pub base: Option<String>,
    /// The launch of each attempt.
    pub attempts: Vec<LaunchRequest>,
    /// A shell command that has to succeed in an attempt's worktree.
    pub check_command: Option<String>,
    /// The number of attempts that run at the same time.
    pub max_parallel: usize,
    /// The timeout for each attempt, and again for its check.
    pub timeout: Option<Duration>,
}

/// The progress of a race. `index` refers to the branches of [`RaceEvent::Created`].
pub enum RaceEvent<'a> {
    /// The worktrees of these branches have been created, and their runs are queued.
    Created { branches: &'a [String] },
    /// An attempt's agent has started.
    Started { index: usize },
    /// An attempt's agent has called a tool, or its check has started.
    Activity { index: usize, description: &'a str },
    /// An attempt and its check have finished.
    Finished { index: usize, run: &'a Run },
}

impl RaceRequest {
    /// Returns the branch of each attempt: `NAME-AGENT`, numbered if an agent has several attempts.
    pub fn list_branches(&self) -> Vec<String> {
        let mut branches = Vec::new();
        for (index, attempt) in self.attempts.iter().enumerate() {
            let agent_id = attempt.agent.id();
            let mut branch = format!("{}-{agent_id}", self.name);
            if count_attempts_by_agent(&self.attempts, agent_id) > 1 {
                let number = count_attempts_by_agent(&self.attempts[..=index], agent_id);
                branch = format!("{branch}-{number}");
            }
            branches.push(branch);
        }
        branches
    }
}

fn count_attempts_by_agent(attempts: &[LaunchRequest], agent_id: &str) -> usize {
    attempts
        .iter()
        .filter(|attempt| attempt.agent.id() == agent_id)
        .count()
}

/// Runs the race to its end, and returns the runs of the attempts that could be started.
///
/// Every attempt is validated before the first worktree is created.
pub fn run_race(context: &RepoContext, mut request: RaceRequest, ui: &dyn Ui) -> Result<Vec<Run>> {
    let mut runners = Vec::new();
    for prepared in prepare_attempts(context, &mut request, ui)? {
        runners.push(prepared.spawn_runner(ui)?);
    }
    let branches: Vec<String> = runners
        .iter()
        .map(|runner| runner.run().format_branch())
        .collect();
    ui.report(ProgressEvent::Race(RaceEvent::Created {
        branches: &branches,
    }));
    Ok(execute_in_parallel(
        runners,
        request.max_parallel,
        |index, runner| run_attempt(runner, index, ui),
    ))
}

/// Starts a race that does not depend on this process, and returns its runs as they were queued.
///
/// It reports no [`RaceEvent`].
pub fn start_detached_race(
    context: &RepoContext,
    mut request: RaceRequest,
    ui: &dyn Ui,
) -> Result<Vec<Run>> {
    let attempts = prepare_attempts(context, &mut request, ui)?;
    detach_runs(attempts, request.max_parallel, ui)
}

fn prepare_attempts(
    context: &RepoContext,
    request: &mut RaceRequest,
    ui: &dyn Ui,
) -> Result<Vec<PreparedRun>> {
    if request.attempts.len() > MAX_ATTEMPT_COUNT {
        return Err(user_error(
            format!("a race has at most {MAX_ATTEMPT_COUNT} attempts"),
            "Use fewer agents or a lower count.",
        ));
    }
    let (targets, race) = resolve_targets(context, request, ui)?;
    for (attempt, target) in request.attempts.iter_mut().zip(&targets) {
        validate_launch(context, attempt, target, ui)?;
    }

    ui.cancellation().check()?;
    let options = HeadlessOptions {
        timeout: request.timeout,
        check_command: request.check_command.as_deref(),
        race: Some(&race),
    };
    let mut prepared_runs = Vec::new();
    for (attempt, target) in request.attempts.drain(..).zip(&targets) {
        let result = prepare_validated_run(context, attempt, target, &options, ui);
        ui.cancellation().check()?;
        match result {
            Ok(prepared) => prepared_runs.push(prepared),
            Err(error) => ui.report(ProgressEvent::Error(&error)),
        }
    }
    ensure!(!prepared_runs.is_empty(), "no attempt could be started");
    Ok(prepared_runs)
}

/// Resolves a new branch for each attempt. All start from one commit, even if the base moves.
fn resolve_targets(
    context: &RepoContext,
    request: &RaceRequest,
    ui: &dyn Ui,
) -> Result<(Vec<ResolvedTarget>, RaceRef)> {
    let refs = context.repo.load_refs()?;
    let mut targets = Vec::new();
    let mut shared_base = None;
    for branch in request.list_branches() {
        if refs.find_branch(&branch).is_some() {
            return Err(build_branch_exists_error(&branch));
        }
        let target = Target::Branch {
            name: branch.clone(),
            base: request.base.clone(),
        };
        let ResolvedTarget::New(mut new_worktree) = resolve_target(context, &target, ui)? else {
            return Err(build_branch_exists_error(&branch));
        };
        let StartPoint::Base(base) = new_worktree.start_point else {
            return Err(build_branch_exists_error(&branch));
        };
        new_worktree.start_point = StartPoint::Base(shared_base.get_or_insert(base).clone());
        targets.push(ResolvedTarget::New(new_worktree));
    }

    let race = RaceRef {
        id: generate_id(),
        name: request.name.clone(),
        commit: shared_base.map(|base| base.commit).unwrap_or_default(),
    };
    Ok((targets, race))
}

fn build_branch_exists_error(branch: &str) -> anyhow::Error {
    user_error(
        format!("the branch {branch} already exists"),
        "Give the race another name, or remove that branch.",
    )
}

fn run_attempt(runner: RunnerClient, index: usize, ui: &dyn Ui) -> Run {
    ui.report(ProgressEvent::Race(RaceEvent::Started { index }));
    let outcome = execute_run(runner, ui, |update| {
        if let RunUpdate::Event(event) = update
            && let Some(description) = event.format_tool_activity()
        {
            report_activity(index, &description, ui);
        } else if let RunUpdate::CheckStarted = update {
            report_activity(index, "checking", ui);
        }
        Ok(())
    });

    let run = outcome.run;
    // The agent's own errors are in the record, but that of a killed runner is not.
    if run.error.is_none()
        && let Err(error) = &outcome.result
    {
        ui.report(ProgressEvent::Error(error));
    }
    ui.report(ProgressEvent::Race(RaceEvent::Finished {
        index,
        run: &run,
    }));
    run
}

fn report_activity(index: usize, description: &str, ui: &dyn Ui) {
    ui.report(ProgressEvent::Race(RaceEvent::Activity {
        index,
        description,
    }));
}

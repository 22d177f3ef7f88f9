//! Executing queued runs, and the process that does so for detached ones: `gwt runner --scheduler`.
//!
//! The scheduler is an ordinary client of its runners that has no terminal, so a detached run
//! behaves as an attached one does. If a runner is killed, the scheduler terminates that run's
//! agent and continues. If the scheduler is killed, its runners interrupt their runs.

use std::num::NonZeroUsize;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::protocol::{
    ErrorReport, Message, MessageSender, Request, Status, read_control, read_message,
    reject_request, write_control,
};
use super::{RunOutcome, RunSpec, RunState, RunnerClient};
use crate::git::Repo;
use crate::notifications::{Notification, NotificationEvent, send_notification};
use crate::process::{
    CancellationToken, HelperProcess, SCHEDULER_ARGS, connect_to_parent, parallel_map, spawn_worker,
};

/// The runs that a scheduler executes. Their ids are its arguments.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Schedule {
    specs: Vec<RunSpec>,
    max_parallel: NonZeroUsize,
}

/// Passes each of `runners` and its index to `execute`, in order and `max_parallel` at a time.
pub fn execute_in_parallel<R: Send>(
    runners: Vec<RunnerClient>,
    max_parallel: usize,
    execute: impl Fn(usize, RunnerClient) -> R + Sync,
) -> Vec<R> {
    // `parallel_map` lends its items, but executing a run consumes it.
    let slots: Vec<_> = runners
        .into_iter()
        .map(|runner| Mutex::new(Some(runner)))
        .enumerate()
        .collect();
    let results = parallel_map(&slots, max_parallel, |(index, slot)| {
        let runner = slot.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        Some(execute(*index, runner))
    });
    results.into_iter().flatten().collect()
}

/// Starts a scheduler for `specs`, and returns once their runs are recorded and no longer depend
/// on this process. After an error or a `cancellation`, no agent has been started.
pub fn spawn_scheduler(
    specs: Vec<RunSpec>,
    max_parallel: usize,
    cancellation: &CancellationToken,
) -> Result<()> {
    let mut args = SCHEDULER_ARGS.to_vec();
    args.extend(specs.iter().map(|spec| spec.run.id.as_str()));
    let mut process = HelperProcess::spawn(&args).context("cannot start the scheduler")?;

    let schedule = Schedule {
        specs,
        max_parallel: NonZeroUsize::new(max_parallel).unwrap_or(NonZeroUsize::MIN),
    };
    let socket = process.socket();
    match write_control(socket, &schedule).and_then(|()| read_message(socket)) {
        Ok(Some(Message::Status(Status::Rejected(report)))) => return Err(report.into_error()),
        Ok(Some(Message::Status(Status::Queued))) => {
            cancellation.check()?;
            if write_control(socket, &Request::Start).is_ok() {
                // Dropping it disconnects and reaps it, so that a dashboard collects no zombies.
                spawn_worker(move || drop(process));
                return Ok(());
            }
        }
        _ => {}
    }
    let status = process.disconnect_and_wait()?;
    Err(anyhow!("the scheduler {status} during start-up"))
}

/// Executes the runs `ids` for the process on stdin, and sends a notification after each.
///
/// A termination signal interrupts all of them.
pub fn schedule_runs(ids: &[String]) -> Result<()> {
    let socket = connect_to_parent()?;
    let sender = MessageSender(&socket);
    let mut schedule: Schedule = match read_control(&socket) {
        Ok(schedule) => schedule,
        Err(error) => return Err(reject_request(&error, sender)),
    };
    for (spec, id) in schedule.specs.iter_mut().zip(ids) {
        spec.run.id.clone_from(id);
    }
    let runners = queue_runs(&schedule.specs, &socket)?;
    drop(socket);

    let cancellation = CancellationToken::from_signals();
    execute_in_parallel(runners, schedule.max_parallel.get(), |index, runner| {
        let outcome = runner.run_to_completion(&cancellation, &mut |_| Ok(()));
        notify_of_outcome(&schedule.specs[index].get_repo(), &outcome);
    });
    Ok(())
}

fn notify_of_outcome(repo: &Repo, outcome: &RunOutcome) {
    let run = &outcome.run;
    // Someone has stopped this run. A killed runner records no error.
    if run.state == RunState::Interrupted && run.error.is_some() {
        return;
    }
    let (event, message) = match &outcome.result {
        Ok(()) if run.is_successful() => (
            NotificationEvent::Done,
            run.last_message.clone().unwrap_or_default(),
        ),
        Ok(()) => (NotificationEvent::Failed, "the check failed".into()),
        Err(error) => (NotificationEvent::Failed, format!("{error:#}")),
    };
    send_notification(&Notification {
        event,
        repository: &repo.common_dir,
        worktree: &run.worktree,
        branch: run.launch.branch.as_deref(),
        agent_name: &run.launch.agent_name,
        id: &run.id,
        message: &message,
        environment: None,
    });
}

/// Starts a runner for each of `specs`, and waits until the parent on `socket` confirms the start.
fn queue_runs(specs: &[RunSpec], socket: &UnixStream) -> Result<Vec<RunnerClient>> {
    let sender = MessageSender(socket);
    let runners: Result<Vec<_>> = specs.iter().map(spawn_recorded_runner).collect();
    let runners = runners.inspect_err(|error| {
        sender.send_status(&Status::Rejected(ErrorReport::from_error(error)))
    })?;
    sender.send_status(&Status::Queued);
    let Request::Start = read_control(socket)?;
    Ok(runners)
}

/// Starts a runner, and fails if it cannot record its run, whose result would then be lost.
fn spawn_recorded_runner(spec: &RunSpec) -> Result<RunnerClient> {
    let mut write_error = None;
    let runner = RunnerClient::spawn(spec, |error| write_error = Some(error))?;
    match write_error {
        Some(error) => Err(error.context("a detached run requires a writable record")),
        None => Ok(runner),
    }
}

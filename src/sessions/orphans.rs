//! An agent's processes that have outlived its host.
//!
//! The agent leads a process session, whose id is the agent's pid. A pid is reused after the
//! process exits or the machine reboots, so the pid alone identifies nothing.

use std::ffi::OsString;

use anyhow::{Context, Result};
use rustix::process::Pid;
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Session;

/// Returns a string that distinguishes the process `pid` from any other that has had or will have
/// that id. The start time is in clock ticks since boot, so it is independent of the wall clock.
#[cfg(target_os = "linux")]
pub fn get_process_identity(pid: u32) -> Option<String> {
    const START_TIME_INDEX: usize = 19;
    let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let start_time = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(START_TIME_INDEX)?;
    Some(format!("{}:{start_time}", boot_id.trim()))
}

/// Returns a string that distinguishes the process `pid` from any other that has had or will have
/// that id.
#[cfg(not(target_os = "linux"))]
pub fn get_process_identity(pid: u32) -> Option<String> {
    let pid = sysinfo::Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        ProcessRefreshKind::nothing(),
    );
    Some(system.process(pid)?.start_time().to_string())
}

/// Returns the live processes of an interrupted `session`: the agent, and the other members of its
/// process session.
pub fn find_orphans(session: &Session) -> Result<Vec<Pid>> {
    let Some(agent_pid) = session.pid else {
        return Ok(Vec::new());
    };
    let mut system = System::new().context("cannot list processes")?;
    let fields = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, fields);

    // If the pid has been reused, the process session with that id is unrelated.
    let leader = system.process(sysinfo::Pid::from_u32(agent_pid));
    if let Some(leader) = leader
        && leader.status() != ProcessStatus::Zombie
        && !is_recorded_agent(leader, session)
        // A leader that has exited since it was listed says nothing about the other members.
        && get_process_identity(agent_pid).is_some()
    {
        return Ok(Vec::new());
    }

    let mut orphans = Vec::new();
    for process in system.processes().values() {
        let is_member = process
            .session_id()
            .is_some_and(|id| id.as_u32() == agent_pid);
        let is_identified = if process.pid().as_u32() == agent_pid {
            is_recorded_agent(process, session)
        } else {
            has_launch_environment(process, session)
        };
        if is_member && is_identified && process.status() != ProcessStatus::Zombie {
            orphans.extend(Pid::from_raw(process.pid().as_u32() as i32));
        }
    }
    Ok(orphans)
}

fn is_recorded_agent(process: &Process, session: &Session) -> bool {
    const CLOCK_TOLERANCE_SECONDS: u64 = 2;
    if session.process_identity.is_some() {
        return get_process_identity(process.pid().as_u32()) == session.process_identity;
    }
    // The first release recorded no identity.
    let earliest_start = session
        .launch
        .launched_at
        .saturating_sub(CLOCK_TOLERANCE_SECONDS);
    let latest_start = session
        .state_changed_at
        .saturating_add(CLOCK_TOLERANCE_SECONDS);
    (earliest_start..=latest_start).contains(&process.start_time())
        && has_launch_environment(process, session)
}

fn has_launch_environment(process: &Process, session: &Session) -> bool {
    let mut worktree_variable = OsString::from("GWT_WORKTREE=");
    worktree_variable.push(&session.worktree);
    let agent_variable = OsString::from(format!("GWT_AGENT={}", session.launch.agent_id));
    process.environ().contains(&worktree_variable) && process.environ().contains(&agent_variable)
}

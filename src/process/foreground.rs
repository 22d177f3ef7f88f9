//! Running a program on the user's terminal, with the job control that a shell would give it.
//!
//! The child shares gwt's process group, so the terminal's signals reach it directly. gwt survives
//! those signals, stops only when the child has stopped, and forwards termination signals.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{
    Pid, Signal, WaitOptions, kill_current_process_group, kill_process, waitpid,
};
use signal_hook::consts::{SIGCHLD, SIGTSTP};

use super::signals::{self, Poller};
use super::spawn::spawn_child;
use super::{Cancelled, ExitStatus, SubprocessLog, TerminalState};

/// How long a child may take to exit after a forwarded termination signal.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(3);
const TERMINATION_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `command` in the foreground, and then restores the terminal's settings and modes.
pub fn run_on_terminal(command: Command) -> Result<ExitStatus> {
    let mut terminal = TerminalState::save();
    let status = run_in_foreground(command)?;
    if let Some(terminal) = &mut terminal {
        terminal.reclaim();
    }
    Ok(status)
}

/// Runs `command` in the foreground. A Ctrl-C during that time counts for the child only.
pub fn run_in_foreground(mut command: Command) -> Result<ExitStatus> {
    // Handling SIGTSTP keeps gwt running until the child has stopped.
    let poller = Poller::new(&[SIGCHLD, SIGTSTP])?;
    if signals::is_interrupted() {
        return Err(Cancelled.into());
    }

    let _log = SubprocessLog::start_without_args(&command);
    let child = spawn_child(&mut command)?;
    let result = wait_for_exit(Pid::from_child(&child), &poller);
    signals::clear_interrupt();
    result.with_context(|| format!("cannot wait for {}", command.get_program().display()))
}

fn wait_for_exit(child: Pid, poller: &Poller) -> Result<ExitStatus> {
    let wait_options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
    let mut kill_deadline: Option<Instant> = None;
    loop {
        if let Some((_, wait_status)) = waitpid(Some(child), wait_options)? {
            match ExitStatus::from_wait_status(wait_status) {
                Some(status) => return Ok(status),
                None => suspend_with_child(child),
            }
        }

        if let Some(deadline) = kill_deadline {
            if Instant::now() >= deadline {
                let _ = kill_process(child, Signal::KILL);
            }
        } else if let Some(signal) =
            signals::get_termination_signal().and_then(Signal::from_named_raw)
        {
            let _ = kill_process(child, signal);
            kill_deadline = Some(Instant::now() + TERMINATION_TIMEOUT);
        }

        let timeout = kill_deadline.and(Some(TERMINATION_POLL_INTERVAL));
        poller.wait(None, timeout)?;
    }
}

/// Stops gwt because `child` has stopped, and continues `child` when gwt is continued.
fn suspend_with_child(child: Pid) {
    signals::suspend_job();
    let _ = kill_current_process_group(Signal::CONT);
    // The child may have moved to a process group of its own.
    let _ = kill_process(child, Signal::CONT);
}

//! Capturing the output of a program that may misbehave.
//!
//! The program gets no terminal and no input, its time and output are limited, and its process
//! group does not outlive it.

use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

use super::CancellationToken;
use super::piped_child::{OutputBuffers, PipedChild};

/// The limits past which [`capture_output`] kills the program.
#[derive(Clone, Copy)]
pub struct CaptureLimits {
    /// The longest time that the program may run.
    pub timeout: Duration,
    /// The most that the program may write to stdout, and to stderr.
    pub max_bytes: usize,
}

/// The process groups of the captures in progress. `None` once gwt is exiting and no more may
/// start.
static PROCESS_GROUPS: Mutex<Option<Vec<Pid>>> = Mutex::new(Some(Vec::new()));

fn lock_process_groups() -> MutexGuard<'static, Option<Vec<Pid>>> {
    PROCESS_GROUPS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// Kills the programs of the captures in progress. Called just before gwt exits.
pub fn kill_all_captures() {
    let mut groups = lock_process_groups();
    for group in groups.take().unwrap_or_default() {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

/// Runs `command`, and returns its stdout, or its stderr if stdout is empty.
///
/// Fails unless the program succeeds within `limits`.
pub fn capture_output(
    mut command: Command,
    limits: CaptureLimits,
    cancellation: &CancellationToken,
) -> Result<String> {
    command.stdin(Stdio::null());
    let mut child = {
        let mut guard = lock_process_groups();
        let groups = guard.as_mut().context("gwt is exiting")?;
        let child = PipedChild::spawn(&mut command, cancellation)?;
        groups.push(child.pid());
        child
    };

    let program = command.get_program().display().to_string();
    let result = read_until_exit(&mut child, &program, limits, cancellation);
    if let Some(groups) = lock_process_groups().as_mut() {
        groups.retain(|group| *group != child.pid());
    }
    let status = child.kill_and_reap()?;
    let buffers = result?;
    ensure!(status.code() == 0, "{program} {status}");

    let bytes = if buffers.stdout.is_empty() {
        buffers.stderr
    } else {
        buffers.stdout
    };
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_until_exit(
    child: &mut PipedChild,
    program: &str,
    limits: CaptureLimits,
    cancellation: &CancellationToken,
) -> Result<OutputBuffers> {
    let CaptureLimits { timeout, max_bytes } = limits;
    let deadline = Instant::now() + timeout;
    let mut buffers = OutputBuffers::default();
    loop {
        let has_exited = child.read_output(&mut buffers)?;
        ensure!(
            buffers.stdout.len() <= max_bytes && buffers.stderr.len() <= max_bytes,
            "{program} printed more than {max_bytes} bytes"
        );
        if has_exited {
            return Ok(buffers);
        }
        ensure!(
            Instant::now() < deadline,
            "{program} timed out after {timeout:?}"
        );
        cancellation.check()?;
    }
}

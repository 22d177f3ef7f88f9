//! A child without a terminal, whose output is read without blocking.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::signals::Poller;
use super::spawn::spawn_child;
use super::{CancellationToken, ExitStatus, SubprocessLog, sys};

/// The most that is read from one pipe between two checks for a timeout or a cancellation.
const MAX_READ_BYTES: u64 = 1 << 20;
/// The interval between checks for the child's exit while one of its pipes is open.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The interval once both pipes are closed, when the exit is usually imminent.
const CLOSED_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The bytes that have been read from a child and not yet consumed.
#[derive(Default)]
pub(super) struct OutputBuffers {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A child that leads a process session of its own. Dropping it kills its process group.
pub(super) struct PipedChild {
    child: Child,
    /// `None` after end of file.
    stdout: Option<File>,
    /// `None` after end of file.
    stderr: Option<File>,
    poller: Poller,
    is_reaped: bool,
    _log: SubprocessLog,
}

impl PipedChild {
    /// Spawns `command` with stdout and stderr piped. `cancellation` ends a wait for output early.
    pub fn spawn(command: &mut Command, cancellation: &CancellationToken) -> Result<Self> {
        // This installs the signal handlers. Ctrl-C does not reach the child, so gwt has to
        // survive it and terminate the child.
        let poller = Poller::for_cancellation(cancellation)?;
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        sys::start_new_session(command);
        sys::terminate_with_parent(command);

        let log = SubprocessLog::start_without_args(command);
        let mut child = spawn_child(command)?;
        let piped_child = Self {
            stdout: child.stdout.take().map(OwnedFd::from).map(File::from),
            stderr: child.stderr.take().map(OwnedFd::from).map(File::from),
            child,
            poller,
            is_reaped: false,
            _log: log,
        };
        for pipe in piped_child.iter_open_pipes() {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        Ok(piped_child)
    }

    /// Returns the id of the child, which is also that of its process group and session.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Returns true once the child has been reaped, after which its id may be reused.
    pub fn is_reaped(&self) -> bool {
        self.is_reaped
    }

    /// Waits briefly for output and appends it to `buffers`.
    ///
    /// Returns true if the child has exited, in which case its output is complete.
    pub fn read_output(&mut self, buffers: &mut OutputBuffers) -> Result<bool> {
        let pipes: Vec<_> = self.iter_open_pipes().map(File::as_fd).collect();
        let timeout = if pipes.is_empty() {
            CLOSED_POLL_INTERVAL
        } else {
            POLL_INTERVAL
        };
        // The reads do not block, so they are correct even if the wait has failed.
        let _ = self.poller.wait_for_any(&pipes, Some(timeout));

        // End of file cannot be the criterion, since a daemon may have inherited the pipes.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let has_exited = waitid(WaitId::Pid(self.pid()), options)?.is_some();
        read_available(&mut self.stdout, &mut buffers.stdout);
        read_available(&mut self.stderr, &mut buffers.stderr);
        Ok(has_exited)
    }

    /// Kills what remains of the child's process group, and reaps the child.
    pub fn kill_and_reap(&mut self) -> Result<ExitStatus> {
        // The child is not reaped yet, so its id cannot have been reused.
        let _ = kill_process_group(self.pid(), Signal::KILL);
        self.is_reaped = true;
        Ok(self.child.wait()?.into())
    }

    fn iter_open_pipes(&self) -> impl Iterator<Item = &File> {
        self.stdout.iter().chain(&self.stderr)
    }
}

impl Drop for PipedChild {
    fn drop(&mut self) {
        if !self.is_reaped {
            let _ = self.kill_and_reap();
        }
    }
}

/// Appends the bytes in the non-blocking `pipe` to `buffer`. A closed pipe is set to `None`.
fn read_available(pipe: &mut Option<File>, buffer: &mut Vec<u8>) {
    let Some(file) = pipe else { return };
    let is_closed = match file.take(MAX_READ_BYTES).read_to_end(buffer) {
        Ok(byte_count) => (byte_count as u64) < MAX_READ_BYTES,
        Err(error) => error.kind() != ErrorKind::WouldBlock,
    };
    if is_closed {
        *pipe = None;
    }
}

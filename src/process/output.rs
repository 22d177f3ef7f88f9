//! Reading a child's output until the child exits.
//!
//! A descendant that inherited the pipes may keep them open for much longer, so reading does not
//! wait for end of file.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::{CancellationToken, kill_process_tree};

const EXIT_POLL_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};
const CANCELLATION_POLL_INTERVAL: Duration = Duration::from_millis(2);
const BUFFER_BYTES: usize = 64 << 10;

/// Passes each chunk of `child`'s stdout to `on_stdout`, and returns the exit status and stderr.
/// If `on_stdout` breaks, stdout is closed. `cancellation` terminates `child` and its descendants.
pub fn read_output(
    mut child: Child,
    cancellation: Option<&CancellationToken>,
    mut on_stdout: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut stdout = child.stdout.take().map(OwnedFd::from).map(File::from);
    let mut stderr = child.stderr.take().map(OwnedFd::from).map(File::from);
    let mut stderr_bytes = Vec::new();
    let mut buffer = vec![0; BUFFER_BYTES];
    while stdout.is_some() || stderr.is_some() {
        let exit_status = child.try_wait()?;
        if exit_status.is_none() {
            if cancellation.is_some_and(CancellationToken::is_cancelled) {
                kill_process_tree(Pid::from_child(&child));
            }
            wait_until_readable(stdout.iter().chain(&stderr), &EXIT_POLL_INTERVAL)?;
        }
        read_available(&mut stdout, &mut buffer, &mut on_stdout)?;
        read_available(&mut stderr, &mut buffer, |chunk| {
            stderr_bytes.extend_from_slice(chunk);
            ControlFlow::Continue(())
        })?;
        if let Some(exit_status) = exit_status {
            return Ok((exit_status, stderr_bytes));
        }
    }
    Ok((wait_for_exit(&mut child, cancellation)?, stderr_bytes))
}

/// Waits for a `child` that has closed its output, which usually means that it is exiting.
fn wait_for_exit(
    child: &mut Child,
    cancellation: Option<&CancellationToken>,
) -> io::Result<ExitStatus> {
    let Some(cancellation) = cancellation else {
        return child.wait();
    };
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if cancellation.is_cancelled() {
            kill_process_tree(Pid::from_child(child));
        }
        std::thread::sleep(CANCELLATION_POLL_INTERVAL);
    }
}

/// Returns true if one of `pipes` has data or is closed before `timeout`.
fn wait_until_readable<'a>(
    pipes: impl Iterator<Item = &'a File>,
    timeout: &Timespec,
) -> io::Result<bool> {
    let mut descriptors: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    Ok(rustix::io::retry_on_intr(|| poll(&mut descriptors, Some(timeout)))? > 0)
}

/// Reads the bytes that are in `pipe` now, without blocking. A closed pipe is set to `None`.
fn read_available(
    pipe: &mut Option<File>,
    buffer: &mut [u8],
    mut on_chunk: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let Some(file) = pipe else { return Ok(()) };
    if !wait_until_readable([&*file].into_iter(), &Timespec::default())? {
        return Ok(());
    }
    // At least one read is needed to detect end of file.
    let mut remaining_bytes = rustix::io::ioctl_fionread(&*file)?.max(1);
    while remaining_bytes > 0 {
        let byte_count = match file.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            result => result?,
        };
        if byte_count == 0 || on_chunk(&buffer[..byte_count]).is_break() {
            *pipe = None;
            break;
        }
        remaining_bytes = remaining_bytes.saturating_sub(byte_count as u64);
    }
    Ok(())
}

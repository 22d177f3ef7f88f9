//! Running a setup command or a git hook, whose output the user reads.
//!
//! A background process that such a command starts, like a development server, keeps running after
//! the command has exited.

use std::io::{self, PipeReader};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::spawn::spawn_child;
use super::{
    CancellationToken, ExitStatus, SubprocessLog, build_shell_command, read_output,
    run_on_terminal, sys,
};

/// A longer line is reported in several parts.
const MAX_LINE_BYTES: usize = 64 << 10;

/// Runs the shell command `command` as [`run_on_terminal`] does. Its stdout goes to stderr, because
/// stdout is for gwt's results.
pub fn run_script_on_terminal(mut command: Command) -> Result<ExitStatus> {
    command.stdout(io::stderr());
    run_on_terminal(command)
}

/// Runs the git command `command` with its stdout on stderr.
///
/// Unlike [`run_script_on_terminal`], this leaves Ctrl-C pending, so it also cancels the operation.
pub fn run_git_on_terminal(mut command: Command) -> Result<ExitStatus> {
    let _log = SubprocessLog::start(&command);
    command.stdout(io::stderr());
    Ok(spawn_child(&mut command)?.wait()?.into())
}

/// Runs `command` without a terminal, and passes each line of its stdout and stderr to `on_line`,
/// with its line break.
///
/// Cancellation terminates the command and its descendants.
pub fn run_with_captured_output(
    mut command: Command,
    cancellation: &CancellationToken,
    mut on_line: impl FnMut(&str),
) -> Result<ExitStatus> {
    let _log = SubprocessLog::start_without_args(&command);
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    sys::start_new_session(&mut command);
    let mut child = spawn_child(&mut command)?;
    // The command holds the write end of the pipe.
    drop(command);
    child.stdout = Some(OwnedFd::from(reader.try_clone()?).into());

    let mut line = Vec::new();
    let (status, _) = read_output(child, Some(cancellation), |chunk| {
        for segment in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(segment);
            if line.ends_with(b"\n") || line.len() >= MAX_LINE_BYTES {
                on_line(&String::from_utf8_lossy(&line));
                line.clear();
            }
        }
        ControlFlow::Continue(())
    })?;
    if !line.is_empty() {
        on_line(&String::from_utf8_lossy(&line));
    }

    cancellation.check()?;
    discard_later_output(reader)?;
    Ok(status.into())
}

/// Passes `pipe` to a process that discards its content, if a background process still has the
/// other end. That process would otherwise get `SIGPIPE`, at the latest when gwt exits.
fn discard_later_output(pipe: PipeReader) -> Result<()> {
    let mut descriptors = [PollFd::new(&pipe, PollFlags::IN)];
    poll(&mut descriptors, Some(&Timespec::default()))?;
    if descriptors[0].revents().contains(PollFlags::HUP) {
        return Ok(());
    }

    let mut command = build_shell_command("exec cat");
    // In the worktree, the process would count as one of its users.
    command
        .current_dir("/")
        .stdin(pipe)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    sys::start_new_session(&mut command);
    let mut child = spawn_child(&mut command)?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Cancelled;

    #[test]
    fn captured_output_merges_streams_in_order() {
        let command = build_shell_command("echo one; echo two >&2; printf three; exit 3");
        let mut lines = Vec::new();

        let result = run_with_captured_output(command, &CancellationToken::default(), |line| {
            lines.push(line.to_owned());
        });

        assert_eq!(result.ok(), Some(ExitStatus::Exited(3)));
        assert_eq!(lines, ["one\n", "two\n", "three"]);
    }

    #[test]
    fn output_through_device_paths_is_complete() {
        let command = build_shell_command("echo first >/dev/stderr; echo second >/dev/stdout");
        let mut output = String::new();

        let result = run_with_captured_output(command, &CancellationToken::default(), |line| {
            output.push_str(line);
        });

        assert_eq!(result.ok(), Some(ExitStatus::Exited(0)));
        assert_eq!(output, "first\nsecond\n");
    }

    #[test]
    fn cancellation_terminates_command_that_closed_its_output() {
        let command = build_shell_command("echo started; exec >&- 2>&-; sleep 600");
        let cancellation = CancellationToken::default();

        let result = run_with_captured_output(command, &cancellation, |_| cancellation.cancel());

        assert!(result.is_err_and(|error| error.is::<Cancelled>()));
    }

    #[test]
    fn cancellation_terminates_captured_command() {
        let command = build_shell_command("echo started; sleep 600");
        let cancellation = CancellationToken::default();

        let result = run_with_captured_output(command, &cancellation, |_| cancellation.cancel());

        assert!(result.is_err_and(|error| error.is::<Cancelled>()));
    }
}

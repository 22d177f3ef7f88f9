//! The check command, which follows a successful attempt of a race.

use std::process::Stdio;

use anyhow::Result;

use super::child::{MAX_TEXT_LINE_BYTES, stream_child_output};
use super::limits::LimitedFile;
use super::protocol::MessageSender;
use super::recorder::Recorder;
use super::{CheckResult, RunSpec, RunState};
use crate::git::compute_worktree_fingerprint;
use crate::process::{
    CancellationToken, ExitStatus, ProcessSpec, StopReason, StreamEvent, StreamOptions,
};
use crate::text::{Redactor, StreamRedactor, format_duration};

/// Runs `check` for a run in the state `Checking`, and records the result.
///
/// An interrupted check has no result, and its run has not succeeded.
pub(super) fn run_check(
    check: &ProcessSpec,
    spec: &RunSpec,
    recorder: &mut Recorder,
    sender: MessageSender,
    cancellation: &CancellationToken,
) {
    let mut command = check.to_command();
    command.stdin(Stdio::null());
    let options = StreamOptions {
        cancellation: cancellation.clone(),
        timeout: spec.options.timeout,
        max_line_bytes: MAX_TEXT_LINE_BYTES,
        joins_lines: true,
    };

    let mut log = recorder
        .create_check_log()
        .map(|file| CheckLog::new(file, &spec.redactor));
    let result = stream_child_output(command, &options, sender, &mut |event| {
        if let StreamEvent::Line { text, is_stderr } = event
            && let Some(log) = &mut log
        {
            log.append_output(text, is_stderr);
        }
        Ok(())
    });
    if let Some(log) = log {
        recorder.close_file(log.finish(&result));
    }

    let run = &mut recorder.run;
    if cancellation.is_cancelled() {
        run.state = RunState::Interrupted;
        run.error = Some("the check was interrupted".into());
    } else {
        run.state = RunState::Succeeded;
        run.check = Some(CheckResult {
            passed: matches!(result, Ok(StopReason::Exited(ExitStatus::Exited(0)))),
            worktree_fingerprint: compute_worktree_fingerprint(&run.worktree).unwrap_or_default(),
        });
    }
    recorder.save_run();
}

/// The recorded output of a check. A secret may span the chunks of either stream.
struct CheckLog<'a> {
    file: LimitedFile,
    redactor: &'a Redactor,
    stdout: StreamRedactor,
    stderr: StreamRedactor,
}

impl<'a> CheckLog<'a> {
    fn new(file: LimitedFile, redactor: &'a Redactor) -> Self {
        Self {
            file,
            redactor,
            stdout: StreamRedactor::default(),
            stderr: StreamRedactor::default(),
        }
    }

    fn append_output(&mut self, text: &str, is_stderr: bool) {
        if !self.file.is_writable() {
            return;
        }
        let stream = if is_stderr {
            &mut self.stderr
        } else {
            &mut self.stdout
        };
        let chunks = stream.push_chunk(self.redactor, text);
        self.file.append_text(&chunks.concat());
    }

    /// Appends the delayed output and, unless the check exited by itself, a notice.
    fn finish(mut self, result: &Result<StopReason>) -> LimitedFile {
        for stream in [&mut self.stdout, &mut self.stderr] {
            let chunks = stream.flush_chunks(self.redactor);
            self.file.append_text(&chunks.concat());
        }
        let notice = match result {
            Ok(StopReason::TimedOut(timeout)) => {
                format!(
                    "timed out after {}",
                    format_duration(timeout.as_millis() as u64)
                )
            }
            Err(error) => format!("did not run: {error:#}"),
            Ok(_) => return self.file,
        };
        self.file
            .append_text(&format!("\n[gwt: the check {notice}]\n"));
        self.file
    }
}

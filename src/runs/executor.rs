//! Running the agent of a headless run, and deciding whether it succeeded.
//!
//! Everything is redacted here, before it reaches the record or the client.

use std::process::Stdio;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};

use super::activity::extract_first_line;
use super::child::{MAX_TEXT_LINE_BYTES, stream_child_output};
use super::protocol::{ErrorReport, MessageSender};
use super::recorder::Recorder;
use super::redaction::{EventRedactor, redact_answer};
use super::{RunSpec, RunState};
use crate::agents::{
    AnswerBuffer, PermissionLevel, RunEvent, StreamFormat, StreamParser, Usage, find_stream_format,
};
use crate::error::user_error;
use crate::git::compute_worktree_fingerprint;
use crate::process::{
    CancellationToken, ExitStatus, StopReason, StreamEvent, StreamOptions, create_stdin_pipe,
};
use crate::store::get_unix_time;
use crate::text::{StreamRedactor, format_duration, format_list};

/// The length past which a line of JSON reaches the parser in fragments.
const MAX_JSON_LINE_BYTES: usize = 16 << 20;
/// The limit of a custom agent's stdout, all of which is kept in a temporary file as its answer.
const MAX_PLAIN_OUTPUT_BYTES: usize = 256 << 20;
/// The limit of the error in a run's record, which every listing reads.
const MAX_ERROR_BYTES: usize = 16 << 10;
/// The length of the answer's prefix that is searched for a line that is not blank.
const SUMMARIZED_ANSWER_BYTES: usize = 4 << 10;

/// Runs the agent of `spec`, records its events and its result, and sends them to the client.
///
/// On success, the run's state is `Checking` if `spec` has a check, and `Succeeded` otherwise.
pub(super) fn execute_agent(
    spec: &RunSpec,
    recorder: &mut Recorder,
    sender: MessageSender,
    cancellation: &CancellationToken,
) -> Result<(), ErrorReport> {
    let stream_format = spec
        .stream_format_id
        .as_deref()
        .and_then(find_stream_format);
    let mut execution = Execution {
        spec,
        stream_format,
        parser: StreamParser::new(stream_format, recorder.sum_earlier_usage()),
        event_redactor: EventRedactor::new(&spec.redactor),
        recorder,
        sender,
        cancellation,
        stdout_bytes: 0,
    };
    let started_at = Instant::now();
    let result = execution.run_agent();
    for event in execution.event_redactor.flush_events() {
        execution.emit_event(event);
    }
    execution.finish_run(result, started_at)
}

/// The state of an agent's execution.
struct Execution<'a, 'r> {
    spec: &'a RunSpec,
    /// `None` for a custom agent, whose output is plain text.
    stream_format: Option<StreamFormat>,
    parser: StreamParser,
    event_redactor: EventRedactor<'a>,
    recorder: &'a mut Recorder<'r>,
    sender: MessageSender<'a>,
    cancellation: &'a CancellationToken,
    stdout_bytes: usize,
}

impl Execution<'_, '_> {
    fn run_agent(&mut self) -> Result<()> {
        let run = &self.spec.run;
        let initial_fingerprint = compute_worktree_fingerprint(&run.worktree).ok();
        self.cancellation.check()?;

        self.recorder.run.state = RunState::Running;
        self.recorder.run.started_at = Some(get_unix_time());
        self.recorder.save_run();
        self.emit_event(RunEvent::Started {
            run: run.id.clone(),
            agent: run.launch.agent_id.clone(),
            branch: run.launch.branch.clone(),
            path: run.worktree.to_string_lossy().into(),
        });

        let stop_reason = self.stream_agent_output()?;
        evaluate_result(stop_reason, &self.parser, || {
            run.launch.permission_level != PermissionLevel::ReadOnly
                && initial_fingerprint == compute_worktree_fingerprint(&run.worktree).ok()
        })
    }

    fn stream_agent_output(&mut self) -> Result<StopReason> {
        let spec = self.spec;
        let mut command = spec.agent.to_command();
        command.stdin(match &spec.stdin {
            Some(text) => create_stdin_pipe(text.as_bytes())?,
            None => Stdio::null(),
        });
        let options = StreamOptions {
            cancellation: self.cancellation.clone(),
            timeout: spec.options.timeout,
            max_line_bytes: match self.stream_format {
                Some(_) => MAX_JSON_LINE_BYTES,
                None => MAX_TEXT_LINE_BYTES,
            },
            joins_lines: self.stream_format.is_none(),
        };

        // Stderr is redacted before it is parsed, since a secret may span lines that an error
        // message truncates.
        let mut stderr = StreamRedactor::default();
        let sender = self.sender;
        let stop_reason =
            stream_child_output(command, &options, sender, &mut |event| match event {
                StreamEvent::Line {
                    text,
                    is_stderr: true,
                } => self.handle_stderr(&stderr.push_chunk(&spec.redactor, text)),
                StreamEvent::Line { text, .. } => self.handle_stdout(text),
                StreamEvent::Tick => {
                    self.recorder.save_activity();
                    Ok(())
                }
            })?;
        self.handle_stderr(&stderr.flush_chunks(&spec.redactor))?;
        Ok(stop_reason)
    }

    fn handle_stdout(&mut self, text: &str) -> Result<()> {
        self.stdout_bytes += text.len();
        if self.stream_format.is_none() && self.stdout_bytes > MAX_PLAIN_OUTPUT_BYTES {
            return Err(user_error(
                format!(
                    "the agent was terminated because its output exceeded {} MiB",
                    MAX_PLAIN_OUTPUT_BYTES >> 20
                ),
                "Have the agent write large results to a file in the worktree.",
            ));
        }
        let events = self.parser.parse_line(text, false)?;
        self.handle_events(events);
        Ok(())
    }

    fn handle_stderr(&mut self, lines: &[String]) -> Result<()> {
        for line in lines {
            let events = self.parser.parse_line(line, true)?;
            self.handle_events(events);
        }
        Ok(())
    }

    fn handle_events(&mut self, events: Vec<RunEvent>) {
        let conversation_id = &self.parser.conversation_id;
        if conversation_id.is_some() && *conversation_id != self.recorder.run.conversation_id {
            self.recorder.run.conversation_id = conversation_id.clone();
            self.recorder.save_run();
        }
        for mut event in events {
            if let RunEvent::Usage(usage) = &mut event {
                self.remove_unattributed_usage(usage);
            }
            for redacted_event in self.event_redactor.push_event(event) {
                self.emit_event(redacted_event);
            }
        }
    }

    /// Moves the cumulative figures of `usage` to the run's unattributed usage, if they include
    /// interactive turns, whose share is unknown.
    fn remove_unattributed_usage(&mut self, usage: &mut Usage) {
        let Some(stream_format) = self.stream_format else {
            return;
        };
        if !self.spec.options.follows_interactive_turns {
            return;
        }
        let cumulative = (stream_format.select_cumulative_usage)(*usage);
        self.recorder.run.unattributed_usage.add(cumulative);
        if cumulative.input_tokens.is_some() {
            usage.input_tokens = None;
        }
        if cumulative.output_tokens.is_some() {
            usage.output_tokens = None;
        }
        if cumulative.cost_usd.is_some() {
            usage.cost_usd = None;
        }
    }

    fn emit_event(&mut self, mut event: RunEvent) {
        self.recorder.record_event(&mut event);
        self.sender.send_event(&event);
    }

    fn take_redacted_answer(&mut self) -> Result<AnswerBuffer> {
        let answer = std::mem::take(&mut self.parser.answer);
        // A custom agent's answer is its `text` events, which have been scanned already.
        if self.stream_format.is_none() && !self.event_redactor.has_masked_text() {
            return Ok(answer);
        }
        redact_answer(&self.spec.redactor, answer)
    }

    fn finish_run(
        mut self,
        mut result: Result<()>,
        started_at: Instant,
    ) -> Result<(), ErrorReport> {
        let answer = match self.take_redacted_answer() {
            Ok(answer) => answer,
            Err(error) => {
                result = result.and(Err(error));
                AnswerBuffer::default()
            }
        };
        let result = result.map_err(|error| {
            let mut report = ErrorReport::from_error(&error);
            self.spec.redactor.redact_string_mut(&mut report.message);
            report
        });

        let run = &mut self.recorder.run;
        if run.started_at.is_some() {
            run.duration_ms = Some(started_at.elapsed().as_millis() as u64);
        }
        run.state = match result {
            Ok(()) if self.spec.options.check.is_some() => RunState::Checking,
            Ok(()) => RunState::Succeeded,
            Err(_) if self.cancellation.is_cancelled() => RunState::Interrupted,
            Err(_) => RunState::Failed,
        };
        let summary = match &result {
            Ok(()) => extract_first_line(&answer.read_prefix(SUMMARIZED_ANSWER_BYTES)),
            Err(report) if run.state == RunState::Failed => extract_first_line(&report.message),
            Err(_) => None,
        };
        run.last_message = summary.or(run.last_message.take());
        let mut last_event = match &result {
            // The record and the client both get the answer separately.
            Ok(()) => RunEvent::Final {
                text: Default::default(),
                conversation: run.conversation_id.clone(),
            },
            Err(report) => {
                let message = truncate_error(&report.message);
                run.error = Some(message.clone());
                RunEvent::Error { message }
            }
        };

        // The record is completed first, since sending may block.
        self.recorder.save_answer(&answer);
        self.recorder.record_event(&mut last_event);
        self.recorder.save_run();
        self.sender.send_answer(&answer);
        self.sender.send_event(&last_event);
        result
    }
}

/// Returns `message`, with a notice in place of all that exceeds [`MAX_ERROR_BYTES`].
fn truncate_error(message: &str) -> String {
    if message.len() <= MAX_ERROR_BYTES {
        return message.to_owned();
    }
    format!(
        "{}\n[gwt: the recorded error was truncated at {} KiB]",
        &message[..message.floor_char_boundary(MAX_ERROR_BYTES)],
        MAX_ERROR_BYTES >> 10
    )
}

/// Returns an error unless the agent whose output `parser` has read succeeded.
///
/// An agent whose last tool call was denied often explains that and reports success. Such a run
/// succeeds only if it has an answer, and `lacks_expected_changes` returns false.
fn evaluate_result(
    stop_reason: StopReason,
    parser: &StreamParser,
    lacks_expected_changes: impl FnOnce() -> bool,
) -> Result<()> {
    let status = match stop_reason {
        StopReason::Exited(status) => status,
        StopReason::Interrupted => bail!("the agent was interrupted"),
        StopReason::TimedOut(timeout) => {
            let duration = format_duration(timeout.as_millis() as u64);
            return Err(user_error(
                format!("the agent timed out after {duration}"),
                "Its changes so far are in the worktree; --continue resumes the task.",
            ));
        }
    };
    if let Some(Err(reason)) = &parser.result {
        return Err(anyhow!("{reason}"));
    }

    let stderr_tail = format_list(parser.get_stderr_tail());
    if status != ExitStatus::Exited(0) {
        bail!("the agent {status}{stderr_tail}");
    }
    if let Some(tool) = &parser.last_denied_tool
        && (parser.result.is_none() || parser.answer.is_empty() || lacks_expected_changes())
    {
        return Err(user_error(
            format!("the agent stopped when {tool} was denied"),
            "Allow that tool in the agent's settings, or grant more with --permissions.",
        ));
    }
    if parser.result.is_none() {
        bail!("the agent exited without reporting a result{stderr_tail}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const SUCCESS: StopReason = StopReason::Exited(ExitStatus::Exited(0));

    /// Returns the parser of a custom agent that has printed an answer.
    fn create_parser() -> StreamParser {
        let mut parser = StreamParser::new(None, Usage::default());
        parser.parse_line("answer", false).unwrap();
        parser
    }

    fn find_error(stop_reason: StopReason, parser: &StreamParser) -> Option<String> {
        let result = evaluate_result(stop_reason, parser, || true);
        result.err().map(|error| error.to_string())
    }

    #[test]
    fn unchanged_worktree_alone_is_no_failure() {
        assert_eq!(find_error(SUCCESS, &create_parser()), None);
    }

    #[test]
    fn reported_failure_takes_precedence_over_exit_code() {
        let mut parser = create_parser();
        parser.result = Some(Err("quota exceeded".into()));

        let error = find_error(StopReason::Exited(ExitStatus::Exited(3)), &parser);

        assert_eq!(error.unwrap(), "quota exceeded");
    }

    #[test]
    fn timeout_takes_precedence_over_reported_success() {
        let stop_reason = StopReason::TimedOut(Duration::from_secs(5));

        let error = find_error(stop_reason, &create_parser());

        assert_eq!(error.unwrap(), "the agent timed out after 5.0s");
    }

    #[test]
    fn missing_result_is_a_failure() {
        let mut parser = create_parser();
        parser.result = None;

        let error = find_error(SUCCESS, &parser);

        assert_eq!(
            error.unwrap(),
            "the agent exited without reporting a result"
        );
    }

    #[test]
    fn denied_last_call_fails_only_without_changes() {
        let mut parser = create_parser();
        parser.last_denied_tool = Some("Write".into());

        let error = find_error(SUCCESS, &parser);

        assert_eq!(error.unwrap(), "the agent stopped when Write was denied");
        assert!(evaluate_result(SUCCESS, &parser, || false).is_ok());
    }
}

//! Replays the agent output that is recorded in `tests/streams/`, for unit tests.

use std::path::Path;

use super::{RunEvent, StreamFormat, StreamParser, Usage, extract_text};

/// The length to which the long messages of the recordings are truncated in an event's summary.
const MAX_MESSAGE_CHARS: usize = 32;

/// The outcome of parsing a recording.
pub struct Replay {
    /// A summary of each event.
    pub events: Vec<String>,
    /// The parser after the last line.
    pub parser: StreamParser,
}

/// Returns the content of `tests/streams/{file_name}`.
pub fn read_recording(file_name: &str) -> String {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/streams");
    std::fs::read_to_string(directory.join(file_name)).unwrap()
}

/// Parses `tests/streams/{file_name}` as the stdout of a new conversation.
pub fn replay_recording(format: StreamFormat, file_name: &str) -> Replay {
    let mut parser = StreamParser::new(Some(format), Usage::default());
    let events = parse_stdout(&mut parser, &read_recording(file_name));
    Replay { events, parser }
}

/// Passes each line of `stdout` to `parser`, and returns a summary of each event.
pub fn parse_stdout(parser: &mut StreamParser, stdout: &str) -> Vec<String> {
    let mut summaries = Vec::new();
    for line in stdout.split_inclusive('\n') {
        let events = parser.parse_line(line, false).unwrap();
        summaries.extend(events.iter().map(summarize_event));
    }
    summaries
}

/// Formats `event` as one short line, without the ids that differ in each recording.
pub fn summarize_event(event: &RunEvent) -> String {
    match event {
        RunEvent::Reasoning { text } => format!("reasoning: {text}"),
        RunEvent::Text { text } => format!("text: {text}"),
        RunEvent::ToolCall { name, input, .. } => format!("call {name}: {input}"),
        RunEvent::ToolResult {
            output, is_error, ..
        } => {
            let label = if *is_error { "error" } else { "result" };
            format!("{label}: {output:.MAX_MESSAGE_CHARS$}")
        }
        RunEvent::Denied { name, reason, .. } => {
            format!("denied {name}: {reason:.MAX_MESSAGE_CHARS$}")
        }
        RunEvent::Usage(usage) => format!(
            "usage: {:?} in, {:?} out, {:?} USD",
            usage.input_tokens, usage.output_tokens, usage.cost_usd
        ),
        RunEvent::Other { raw, .. } => {
            format!("other: {}", extract_text(raw.get("type").unwrap_or(raw)))
        }
        RunEvent::Started { .. } | RunEvent::Error { .. } | RunEvent::Final { .. } => {
            panic!("a stream parser should not emit the start or the end of a run")
        }
    }
}

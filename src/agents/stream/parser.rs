//! Parses one run's output line by line, into its events, its answer and its result.
//!
//! The `push_*` methods take JSON values, so that an agent's event parser can pass a field without
//! checking it first: a missing field is null, which [`extract_text`] converts to an empty string.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use serde_json::Value;

use super::json_line::LineAssembler;
use super::{AnswerBuffer, RunEvent, Usage};
use crate::text::truncate_end;

/// The number of earlier tool calls, denials and stderr lines that are retained.
const HISTORY_LENGTH: usize = 256;
const STDERR_TAIL_LINES: usize = 8;
const MAX_STDERR_LINE_WIDTH: usize = 400;
/// This bounds the time that measuring the width of a stderr line takes.
const MAX_STDERR_LINE_BYTES: usize = 2000;

/// The format of one agent's JSON Lines output.
#[derive(Clone, Copy)]
pub struct StreamFormat {
    /// Passes the content of one JSON line to the parser. Returns `false` for an unknown event.
    pub parse_event: fn(&Value, &mut StreamParser) -> bool,
    /// Recognizes a line on stderr that reports a denied tool call.
    pub parse_stderr_denial: fn(&str) -> Option<StderrDenial<'_>>,
    /// Selects the fields that the agent reports for the whole conversation, not for one run.
    pub select_cumulative_usage: fn(Usage) -> Usage,
}

impl StreamFormat {
    /// Creates the format of an agent that reports denials on stdout, and usage for each run.
    pub const fn new(parse_event: fn(&Value, &mut StreamParser) -> bool) -> Self {
        Self {
            parse_event,
            parse_stderr_denial: |_| None,
            select_cumulative_usage: |_| Usage::default(),
        }
    }
}

/// A denied tool call that an agent reports only on stderr.
pub struct StderrDenial<'a> {
    /// The name of the tool.
    pub tool_name: &'a str,
    /// The agent's explanation.
    pub reason: &'a str,
}

struct ToolCall {
    id: String,
    name: String,
}

/// The state of one run's output.
#[derive(Default)]
pub struct StreamParser {
    /// The answer so far: the agent's last message, unless a tool call has followed it.
    pub answer: AnswerBuffer,
    /// The id by which the conversation can be resumed, once the agent has reported it.
    pub conversation_id: Option<String>,
    /// The result, with the reason for a failure. It is `None` until the agent reports one.
    pub result: Option<Result<(), String>>,
    /// The name of the tool, if the most recent tool call was denied.
    pub last_denied_tool: Option<String>,
    /// `None` if stdout is plain text, all of which is the answer.
    format: Option<StreamFormat>,
    /// The usage of the earlier runs in the same conversation.
    earlier_usage: Usage,
    line_assembler: LineAssembler,
    /// The events of the line that is being parsed.
    pending_events: Vec<RunEvent>,
    /// Newest first, as are the next two fields.
    tool_calls: VecDeque<ToolCall>,
    denied_call_ids: VecDeque<String>,
    stderr_lines: VecDeque<String>,
}

impl StreamParser {
    /// Creates a parser for output in `format`, or for plain text if that is `None`.
    ///
    /// `earlier_usage` is the total of the earlier runs in the conversation that this run resumes.
    pub fn new(format: Option<StreamFormat>, earlier_usage: Usage) -> Self {
        // Plain text reports no result, so the exit status alone decides.
        let result = match format {
            Some(_) => None,
            None => Some(Ok(())),
        };
        Self {
            result,
            format,
            earlier_usage,
            ..Self::default()
        }
    }

    /// Parses `text` and returns its events.
    ///
    /// `text` is a line with its line break, or a fragment of a line that is too long.
    pub fn parse_line(&mut self, text: &str, is_stderr: bool) -> Result<Vec<RunEvent>> {
        if is_stderr {
            self.parse_stderr_line(text.trim_end());
        } else {
            self.parse_stdout_line(text)?;
        }
        self.answer
            .spill_if_large()
            .context("cannot write the agent's answer to a temporary file")?;
        Ok(std::mem::take(&mut self.pending_events))
    }

    fn parse_stdout_line(&mut self, text: &str) -> Result<()> {
        let Some(format) = self.format else {
            self.push_text_delta(text);
            return Ok(());
        };
        if let Some(event) = self.line_assembler.push_fragment(text)? {
            let is_known = (format.parse_event)(&event, self);
            if !is_known {
                self.push_unknown(event);
            }
        }
        Ok(())
    }

    fn parse_stderr_line(&mut self, line: &str) {
        if line.is_empty() {
            return;
        }
        if let Some(format) = self.format
            && let Some(denial) = (format.parse_stderr_denial)(line)
        {
            self.last_denied_tool = Some(denial.tool_name.into());
            self.pending_events.push(RunEvent::Denied {
                id: String::new(),
                name: denial.tool_name.into(),
                reason: denial.reason.into(),
            });
            return;
        }

        let prefix = &line[..line.floor_char_boundary(MAX_STDERR_LINE_BYTES)];
        push_bounded(
            &mut self.stderr_lines,
            truncate_end(prefix, MAX_STDERR_LINE_WIDTH),
        );
        self.pending_events.push(RunEvent::Other {
            raw: line.into(),
            stderr: true,
        });
    }

    /// Returns the last lines that the agent printed on stderr, oldest first.
    pub fn get_stderr_tail(&self) -> impl Iterator<Item = String> {
        self.stderr_lines
            .iter()
            .take(STDERR_TAIL_LINES)
            .rev()
            .cloned()
    }

    /// Emits `raw`, which gwt does not recognize, unchanged.
    pub fn push_unknown(&mut self, raw: Value) {
        self.pending_events
            .push(RunEvent::Other { raw, stderr: false });
    }

    /// Records the conversation id, if `id` is a string.
    pub fn set_conversation_id(&mut self, id: &Value) {
        if let Some(id) = id.as_str() {
            self.conversation_id = Some(id.into());
        }
    }

    /// Emits the model's reasoning, unless `content` is empty.
    pub fn push_reasoning(&mut self, content: &Value) {
        let text = extract_text(content);
        if !text.is_empty() {
            self.pending_events.push(RunEvent::Reasoning { text });
        }
    }

    /// Emits a whole message, which replaces the answer, unless `content` is empty.
    pub fn push_message(&mut self, content: &Value) {
        let text = extract_text(content);
        if !text.is_empty() {
            self.answer = AnswerBuffer::default();
            self.push_text_delta(&text);
        }
    }

    /// Emits a part of a message, which is appended to the answer.
    pub fn push_text_delta(&mut self, text: &str) {
        self.answer.push_str(text);
        self.pending_events
            .push(RunEvent::Text { text: text.into() });
    }

    /// Replaces the answer with `text`, which the agent has declared to be its answer.
    pub fn set_answer(&mut self, text: &str) {
        self.answer = AnswerBuffer::default();
        self.answer.push_str(text);
    }

    /// Emits a tool call. It clears the answer, since a message before a call is not the last.
    pub fn push_tool_call(&mut self, id: &Value, name: &Value, input: &Value) {
        self.answer = AnswerBuffer::default();
        self.last_denied_tool = None;

        let call = ToolCall {
            id: extract_text(id),
            name: extract_text(name),
        };
        self.pending_events.push(RunEvent::ToolCall {
            id: call.id.clone(),
            name: call.name.clone(),
            input: input.clone(),
        });
        push_bounded(&mut self.tool_calls, call);
    }

    /// Returns whether a recent tool call has this `id`.
    pub fn has_tool_call(&self, id: &Value) -> bool {
        self.tool_calls.iter().any(|call| *id == call.id)
    }

    /// Emits the result of the tool call `id`, unless that call was denied.
    pub fn push_tool_result(&mut self, id: &Value, output: &Value, is_error: bool) {
        let id = extract_text(id);
        if self.denied_call_ids.contains(&id) {
            return;
        }
        self.pending_events.push(RunEvent::ToolResult {
            id,
            output: extract_text(output),
            is_error,
            file: None,
        });
    }

    /// Emits the denial of the tool call `id`, once however often the agent reports it.
    ///
    /// `name` is used only if the call itself has not been seen, and may otherwise be null.
    pub fn push_denial(&mut self, id: &Value, name: &Value, reason: &Value) {
        let id = extract_text(id);
        if self.denied_call_ids.contains(&id) {
            return;
        }

        let name = match self.tool_calls.iter().find(|call| call.id == id) {
            Some(call) => call.name.clone(),
            None => extract_text(name),
        };
        let is_latest_call = self.tool_calls.front().is_none_or(|call| call.id == id);
        if is_latest_call {
            self.last_denied_tool = Some(name.clone());
        }

        push_bounded(&mut self.denied_call_ids, id.clone());
        self.pending_events.push(RunEvent::Denied {
            id,
            name,
            reason: extract_text(reason),
        });
    }

    /// Emits the usage of this run, unless it is empty. The `input_counts` are summed.
    pub fn push_usage(&mut self, input_counts: &[&Value], output_count: &Value, cost_usd: &Value) {
        let mut usage = Usage {
            input_tokens: input_counts
                .iter()
                .filter_map(|count| count.as_u64())
                .reduce(u64::saturating_add),
            output_tokens: output_count.as_u64(),
            cost_usd: cost_usd.as_f64(),
        };
        if let Some(format) = self.format {
            usage = usage.subtract((format.select_cumulative_usage)(self.earlier_usage));
        }
        if usage != Usage::default() {
            self.pending_events.push(RunEvent::Usage(usage));
        }
    }

    /// Records that the agent has reported success.
    pub fn mark_succeeded(&mut self) {
        self.result = Some(Ok(()));
    }

    /// Records that the agent has reported a failure. `reason` may be null.
    pub fn mark_failed(&mut self, reason: &Value) {
        let mut reason = extract_text(reason);
        if reason.is_empty() {
            reason = "the agent reported an error without a message".into();
        }
        self.result = Some(Err(reason));
    }
}

/// Returns the text of a string, a content block or an array of those.
///
/// Null is an empty string, and any other value is formatted as JSON.
pub fn extract_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            let texts: Vec<_> = blocks.iter().map(extract_text).collect();
            texts.join("\n")
        }
        block => match block["text"].as_str() {
            Some(text) => text.into(),
            None => block.to_string(),
        },
    }
}

/// Inserts `item` at the front of `history`, and drops the oldest item if there are too many.
fn push_bounded<T>(history: &mut VecDeque<T>, item: T) {
    history.truncate(HISTORY_LENGTH);
    history.push_front(item);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::stream::testing::parse_stdout;

    #[test]
    fn plain_output_is_the_answer() {
        let mut parser = StreamParser::new(None, Usage::default());

        parse_stdout(&mut parser, "first\nsecond\n");

        assert_eq!(parser.answer.to_string(), "first\nsecond\n");
        assert_eq!(parser.result, Some(Ok(())));
    }

    #[test]
    fn unknown_lines_are_passed_through() {
        let format = StreamFormat::new(|_, _| false);
        let mut parser = StreamParser::new(Some(format), Usage::default());

        let events = parse_stdout(&mut parser, "{\"type\":\"new\"}\n\nnot json\n");

        assert_eq!(events, ["other: new", "other: not json"]);
    }

    #[test]
    fn stderr_tail_has_last_lines_in_order() {
        let mut parser = StreamParser::default();

        for number in 0..10 {
            parser.parse_line(&format!("{number}\n"), true).unwrap();
        }

        let tail: Vec<_> = parser.get_stderr_tail().collect();
        assert_eq!(tail, ["2", "3", "4", "5", "6", "7", "8", "9"]);
    }

    #[test]
    fn tool_call_clears_the_answer() {
        let mut parser = StreamParser::default();

        parser.push_message(&json!("I will read the file."));
        parser.push_tool_call(&json!("1"), &json!("Read"), &Value::Null);

        assert!(parser.answer.is_empty());
    }

    #[test]
    fn denial_of_earlier_call_is_not_the_last_denied_tool() {
        let mut parser = StreamParser::default();
        parser.push_tool_call(&json!("1"), &json!("Write"), &Value::Null);
        parser.push_tool_call(&json!("2"), &json!("Read"), &Value::Null);

        parser.push_denial(&json!("1"), &Value::Null, &Value::Null);

        assert_eq!(parser.last_denied_tool, None);
    }
}

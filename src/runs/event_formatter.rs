//! Formatting a run's events as a transcript, with control characters escaped.

use super::limits::{RecordPart, TRUNCATION_KEY};
use crate::agents::RunEvent;
use crate::text::{escape_chunk, get_first_line};

const MAX_ANSWER_BYTES: usize = 1 << 20;

/// Formats the events of one run, in order.
#[derive(Default)]
pub struct EventFormatter {
    /// Whether the text so far lacks a final line terminator.
    has_open_line: bool,
    /// Whether `text` events have shown the answer already.
    has_shown_text: bool,
}

impl EventFormatter {
    /// Returns the text to append for `event`, which is empty if the event is not shown.
    pub fn format_event(&mut self, event: &RunEvent) -> String {
        if let RunEvent::Text { text } = event {
            self.has_open_line = !text.ends_with('\n');
            self.has_shown_text = true;
            return escape_chunk(text);
        }
        match self.format_line(event) {
            Some(line) => format!("{}{}\n", self.finish_line(), escape_chunk(&line)),
            None => String::new(),
        }
    }

    /// Returns the line terminator that the text so far lacks, if any.
    pub fn finish_line(&mut self) -> &'static str {
        if std::mem::take(&mut self.has_open_line) {
            "\n"
        } else {
            ""
        }
    }

    fn format_line(&mut self, event: &RunEvent) -> Option<String> {
        match event {
            RunEvent::Started { agent, branch, .. } => {
                let branch = branch.as_deref().unwrap_or("no branch");
                Some(format!("{agent} on {branch}"))
            }
            RunEvent::Reasoning { text } => Some(format!("({})", get_first_line(text))),
            RunEvent::Error { message } => Some(format!("error: {message}")),
            RunEvent::Final { text, .. } if !self.has_shown_text => {
                Some(text.read_prefix(MAX_ANSWER_BYTES))
            }
            RunEvent::Other { raw, .. } if raw[TRUNCATION_KEY].is_u64() => {
                // The last message may be among the omitted events.
                self.has_shown_text = false;
                let notice = RecordPart::Events.describe_truncation();
                Some(format!("[gwt: {notice}]"))
            }
            _ => event.format_tool_activity(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::agents::AnswerBuffer;

    /// Formats `events`, in which the text of a `final` event is "answer".
    fn format_events(events: &[Value]) -> String {
        let mut formatter = EventFormatter::default();
        let mut transcript = String::new();
        for event in events {
            let mut event = serde_json::from_value(event.clone()).unwrap();
            if let RunEvent::Final { text, .. } = &mut event {
                let mut answer = AnswerBuffer::default();
                answer.push_str("answer");
                *text = Arc::new(answer);
            }
            transcript += &formatter.format_event(&event);
        }
        transcript + formatter.finish_line()
    }

    fn create_text_event(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    #[test]
    fn other_event_starts_a_new_line_after_partial_text() {
        let transcript = format_events(&[
            create_text_event("Hel"),
            json!({"type": "usage"}),
            create_text_event("lo"),
            json!({"type": "reasoning", "text": "first\nsecond"}),
        ]);

        assert_eq!(transcript, "Hello\n(first)\n");
    }

    #[test]
    fn answer_is_shown_only_without_text_events() {
        let last_event = json!({"type": "final"});

        assert_eq!(format_events(std::slice::from_ref(&last_event)), "answer\n");
        assert_eq!(
            format_events(&[create_text_event("text"), last_event]),
            "text\n"
        );
    }

    #[test]
    fn answer_is_shown_after_truncation() {
        let transcript = format_events(&[
            create_text_event("text\n"),
            json!({"type": "other", "raw": {"truncatedAtBytes": 1}}),
            json!({"type": "final"}),
        ]);

        let expected = "text\n[gwt: the recorded event log was truncated at 64 MiB]\nanswer\n";
        assert_eq!(transcript, expected);
    }

    #[test]
    fn control_characters_are_escaped() {
        let transcript = format_events(&[
            create_text_event("\x1b[2J"),
            json!({"type": "error", "message": "\x1b[H"}),
        ]);

        assert_eq!(transcript, "\\u{1b}[2J\nerror: \\u{1b}[H\n");
    }
}

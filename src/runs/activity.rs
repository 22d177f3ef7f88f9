//! What a running agent did last, and when.
//!
//! While the agent runs, this is stored in a file of its own, since each change of the run's record
//! makes every dashboard reload its rows.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::agents::RunEvent;
use crate::store::{Durability, RecordFormat};
use crate::text::get_first_line;

/// The minimum time between two writes.
const MESSAGE_WRITE_INTERVAL: Duration = Duration::from_secs(1);
/// The minimum time between two writes, if only the time has changed.
const TIME_WRITE_INTERVAL: Duration = Duration::from_secs(30);

/// The fields of a [`Run`](super::Run) that change with the agent's events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ActivityRecord {
    pub last_message: Option<String>,
    pub last_active_at: Option<u64>,
}

impl RecordFormat for ActivityRecord {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

/// Derives the activity from a run's events, and decides when it is written.
#[derive(Default)]
pub(super) struct ActivityTracker {
    /// The start of the line that the next `text` event continues.
    open_line: String,
    written_record: ActivityRecord,
    written_at: Option<Instant>,
}

impl ActivityTracker {
    /// Returns the line that describes the redacted `event`, if there is one.
    pub fn extract_message(&mut self, event: &RunEvent) -> Option<String> {
        match event {
            RunEvent::Text { text } => self.append_text(text),
            // A line of stderr may arrive between two chunks of one message.
            RunEvent::Other { .. } => None,
            _ => {
                self.open_line.clear();
                extract_first_line(&event.format_tool_activity()?)
            }
        }
    }

    /// Returns the last line that is not blank, if `text` has added to one.
    fn append_text(&mut self, text: &str) -> Option<String> {
        let text = std::mem::take(&mut self.open_line) + text;
        let open_line = text.rsplit('\n').next().unwrap_or_default();
        self.open_line = get_first_line(open_line).into();
        text.rsplit('\n').find_map(extract_first_line)
    }

    /// Returns true if `record` is to be written at `now`, and then considers it written.
    pub fn claim_write(&mut self, record: &ActivityRecord, now: Instant) -> bool {
        let interval = if record.last_message == self.written_record.last_message {
            TIME_WRITE_INTERVAL
        } else {
            MESSAGE_WRITE_INTERVAL
        };
        let is_due = *record != self.written_record
            && self.written_at.is_none_or(|time| now - time >= interval);
        if is_due {
            self.written_record = record.clone();
            self.written_at = Some(now);
        }
        is_due
    }
}

/// Returns the start of the first line of `text` that is not blank.
pub(super) fn extract_first_line(text: &str) -> Option<String> {
    let line = get_first_line(text).trim_end();
    (!line.is_empty()).then(|| line.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn extract_last_message(events: &[Value]) -> Option<String> {
        let mut tracker = ActivityTracker::default();
        let messages = events.iter().filter_map(|event| {
            tracker.extract_message(&serde_json::from_value(event.clone()).unwrap())
        });
        Vec::from_iter(messages).pop()
    }

    fn create_text_event(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    fn create_record(message: &str, time: u64) -> ActivityRecord {
        ActivityRecord {
            last_message: Some(message.into()),
            last_active_at: Some(time),
        }
    }

    #[test]
    fn message_is_last_line_of_joined_chunks() {
        let events = ["first\nRunning ", "the", " tests\n", " \n"].map(create_text_event);

        assert_eq!(extract_last_message(&events).unwrap(), "Running the tests");
    }

    #[test]
    fn tool_call_ends_open_line() {
        let call = json!({"type": "tool_call", "id": "1", "name": "Read", "input": {"path": "a"}});
        let events = [create_text_event("one"), call, create_text_event("two")];

        assert_eq!(extract_last_message(&events[..2]).unwrap(), "→ Read a");
        assert_eq!(extract_last_message(&events).unwrap(), "two");
    }

    #[test]
    fn writes_are_throttled() {
        let mut tracker = ActivityTracker::default();
        let start = Instant::now();
        let mut claim_write = |message, time, elapsed_ms| {
            let now = start + Duration::from_millis(elapsed_ms);
            tracker.claim_write(&create_record(message, time), now)
        };

        assert!(claim_write("a", 0, 0));
        assert!(!claim_write("b", 0, 999));
        assert!(claim_write("b", 0, 1000));
        assert!(!claim_write("b", 30, 30_999));
        assert!(claim_write("b", 30, 31_000));
        assert!(!claim_write("b", 30, 99_000));
    }
}

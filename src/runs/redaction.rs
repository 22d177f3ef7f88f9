//! Masking the secrets in an agent's output, before it is displayed or recorded.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::agents::{AnswerBuffer, RunEvent};
use crate::text::{MASK, Redaction, Redactor, StreamRedactor};

/// Redacts the events of one run, in which a secret may span several `text` events.
pub struct EventRedactor<'a> {
    redactor: &'a Redactor,
    text_stream: StreamRedactor,
    has_masked_text: bool,
}

impl<'a> EventRedactor<'a> {
    /// Returns an event redactor that masks the secrets that `redactor` finds.
    pub fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            text_stream: StreamRedactor::default(),
            has_masked_text: false,
        }
    }

    /// Returns false only if no `text` event has contained a secret.
    pub fn has_masked_text(&self) -> bool {
        self.has_masked_text
    }

    /// Adds `event`, and returns the redacted events that are ready.
    pub fn push_event(&mut self, mut event: RunEvent) -> Vec<RunEvent> {
        let mut events = match &event {
            RunEvent::Text { text } => {
                let chunks = self.text_stream.push_chunk(self.redactor, text);
                return self.create_text_events(chunks);
            }
            // A line of stderr may arrive between two chunks of one message.
            RunEvent::Other { .. } => Vec::new(),
            _ => self.flush_events(),
        };
        redact_event(self.redactor, &mut event);
        events.push(event);
        events
    }

    /// Returns the `text` events that were delayed.
    pub fn flush_events(&mut self) -> Vec<RunEvent> {
        let chunks = self.text_stream.flush_chunks(self.redactor);
        self.create_text_events(chunks)
    }

    fn create_text_events(&mut self, chunks: Vec<String>) -> Vec<RunEvent> {
        self.has_masked_text |= chunks.iter().any(|chunk| chunk.contains(MASK));
        chunks
            .into_iter()
            .map(|text| RunEvent::Text { text })
            .collect()
    }
}

/// Redacts one event on its own. The answer in a `final` event is left to [`redact_answer`].
pub fn redact_event(redactor: &Redactor, event: &mut RunEvent) {
    match event {
        RunEvent::Reasoning { text }
        | RunEvent::Text { text }
        | RunEvent::ToolResult { output: text, .. }
        | RunEvent::Denied { reason: text, .. }
        | RunEvent::Error { message: text } => redactor.redact_string_mut(text),
        RunEvent::ToolCall { input: value, .. } | RunEvent::Other { raw: value, .. } => {
            redactor.redact_json(value)
        }
        RunEvent::Started { .. } | RunEvent::Usage(_) | RunEvent::Final { .. } => {}
    }
}

/// Redacts the `args` of a recorded `plan`, which an earlier version stored unredacted.
pub fn redact_plan_args(plan: &mut Value) {
    let Some(arguments) = plan.get_mut("args").and_then(Value::as_array_mut) else {
        return;
    };
    let mut previous = String::new();
    for argument in arguments {
        let Value::String(text) = argument else {
            continue;
        };
        // The record does not say which arguments are prompts, but prose contains whitespace.
        let redaction = if text.contains(char::is_whitespace) {
            Redaction::Output
        } else {
            Redaction::Configuration
        };
        let redacted = redaction.redact_argument(&previous, text).into_owned();
        previous = std::mem::replace(text, redacted);
    }
}

/// Returns `answer` itself if it is short and has no secret, else a copy in a temporary file.
pub fn redact_answer(redactor: &Redactor, answer: AnswerBuffer) -> Result<AnswerBuffer> {
    const MAX_SHORT_BYTES: usize = 256 << 10;
    if answer.is_empty() {
        return Ok(answer);
    }
    let prefix = answer.read_prefix(2 * MAX_SHORT_BYTES);
    if prefix.len() <= MAX_SHORT_BYTES && redactor.redact_text(&prefix) == prefix {
        return Ok(answer);
    }
    let file = write_redacted_copy(redactor, &answer)
        .context("cannot write the answer to a temporary file")?;
    Ok(file.into())
}

fn write_redacted_copy(redactor: &Redactor, answer: &AnswerBuffer) -> io::Result<File> {
    let file = BufWriter::new(tempfile::tempfile()?);
    let mut writer = RedactingWriter {
        redactor,
        stream: StreamRedactor::default(),
        file,
        error: None,
    };
    if write!(writer, "{answer}").is_err() {
        return Err(writer
            .error
            .unwrap_or_else(|| io::Error::other("the answer cannot be read")));
    }
    let last_chunks = writer.stream.flush_chunks(redactor);
    writer.file.write_all(last_chunks.concat().as_bytes())?;
    Ok(writer.file.into_inner()?)
}

/// Writes text to a file with its secrets masked.
struct RedactingWriter<'a> {
    redactor: &'a Redactor,
    stream: StreamRedactor,
    file: BufWriter<File>,
    /// The cause of a failure, which `fmt::Error` cannot carry.
    error: Option<io::Error>,
}

impl fmt::Write for RedactingWriter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let chunks = self.stream.push_chunk(self.redactor, text);
        self.error = self.file.write_all(chunks.concat().as_bytes()).err();
        if self.error.is_none() {
            Ok(())
        } else {
            Err(fmt::Error)
        }
    }
}

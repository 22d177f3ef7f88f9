//! The messages between a client and its runner.
//!
//! 1. The client sends a [`RunSpec`](super::RunSpec), and the runner answers [`Status::Queued`].
//! 2. The client sends [`Request::Start`].
//! 3. The runner sends events, with the answer before the last one, and then [`Status::Finished`].
//!
//! End of file from the client cancels the run, so a killed client needs no separate handling.
//! A scheduler and the process that starts it exchange steps 1 and 2, and then disconnect.
//!
//! A frame is a [`FrameKind`] byte, the payload's length as a little-endian `u64`, and the payload.
//! Plain output and answers may be hundreds of megabytes, so they are not encoded as JSON.

use std::fmt::{self, Write as _};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use anyhow::anyhow;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::agents::{AnswerBuffer, RunEvent};
use crate::error::{find_hint, user_error};

/// A message from the client, after the spec.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Starts the agent of a queued run.
    Start,
}

/// A message from the runner.
pub(super) enum Message {
    Status(Status),
    /// A redacted event. The text of a `final` event is omitted.
    Event(RunEvent),
    /// The next part of the redacted answer.
    AnswerChunk(String),
}

/// A message from the runner about the run itself.
#[derive(Serialize, Deserialize)]
pub(super) enum Status {
    /// The runner cannot read the spec, or a scheduler cannot queue its runs, and exits.
    Rejected(ErrorReport),
    /// The run is recorded, and waits for [`Request::Start`].
    Queued,
    /// The record cannot be written. The run continues.
    Warning(ErrorReport),
    /// The agent or the check has been spawned as the leader of a process session.
    ChildSpawned { pid: i32 },
    /// That process has been reaped, so its id may be reused.
    ChildReaped,
    /// The agent has succeeded, and the check follows.
    CheckStarted,
    /// The run is over. `error` is why the agent did not succeed.
    Finished {
        run: Box<Run>,
        error: Option<ErrorReport>,
    },
}

/// An error in a form that can be sent to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct ErrorReport {
    /// The error with all of its causes.
    pub message: String,
    pub hint: Option<String>,
}

impl ErrorReport {
    /// Captures the message, the causes and the hint of `error`.
    pub fn from_error(error: &anyhow::Error) -> Self {
        Self {
            message: format!("{error:#}"),
            hint: find_hint(error).map(String::from),
        }
    }

    /// Converts the report to an error with the same message and hint.
    pub fn into_error(self) -> anyhow::Error {
        match self.hint {
            Some(hint) => user_error(self.message, hint),
            None => anyhow!(self.message),
        }
    }
}

#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u8)]
enum FrameKind {
    /// A spec, a request or a status, as JSON.
    Control,
    /// An event as JSON.
    Event,
    /// The text of a `text` event.
    Text,
    /// A part of the answer.
    Answer,
}

/// The runner's means to send messages.
///
/// Sending blocks while the client is not reading, which bounds the memory of both processes. It
/// ignores errors: a client that has disconnected is detected through end of file.
#[derive(Clone, Copy)]
pub(super) struct MessageSender<'a>(pub &'a UnixStream);

impl MessageSender<'_> {
    /// Sends `status` as a control frame.
    pub fn send_status(self, status: &Status) {
        let _ = write_control(self.0, status);
    }

    /// Sends `error` as a warning.
    pub fn send_warning(self, error: &anyhow::Error) {
        self.send_status(&Status::Warning(ErrorReport::from_error(error)));
    }

    /// Sends `event`. A text event is sent without JSON encoding.
    pub fn send_event(self, event: &RunEvent) {
        let _ = match event {
            RunEvent::Text { text } => write_frame(self.0, FrameKind::Text, text.as_bytes()),
            _ => write_json_frame(self.0, FrameKind::Event, event),
        };
    }

    /// Sends `answer` in chunks.
    pub fn send_answer(self, answer: &AnswerBuffer) {
        let _ = write!(AnswerWriter(self.0), "{answer}");
    }
}

/// Tells the parent process that its first message is unreadable, and returns the error.
pub(super) fn reject_request(cause: &io::Error, sender: MessageSender) -> anyhow::Error {
    // The cause's message may quote a value of a spec, which may be a secret.
    let error = user_error(
        format!("the runner cannot read its request: {}", cause.kind()),
        "If gwt was upgraded while it was running, restart it.",
    );
    sender.send_status(&Status::Rejected(ErrorReport::from_error(&error)));
    error
}

/// Sends each string that is written to it as a part of the answer.
struct AnswerWriter<'a>(&'a UnixStream);

impl fmt::Write for AnswerWriter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        write_frame(self.0, FrameKind::Answer, text.as_bytes()).map_err(|_| fmt::Error)
    }
}

/// Sends a spec, a request or a status.
pub(super) fn write_control(writer: impl Write, value: &impl Serialize) -> io::Result<()> {
    write_json_frame(writer, FrameKind::Control, value)
}

/// Receives a spec or a request.
pub(super) fn read_control<T: DeserializeOwned>(reader: impl Read) -> io::Result<T> {
    match read_frame(reader)? {
        (FrameKind::Control, payload) => Ok(serde_json::from_slice(&payload)?),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}

/// Receives the runner's next message. Returns `None` for an event that has to be skipped.
pub(super) fn read_message(reader: impl Read) -> io::Result<Option<Message>> {
    let (kind, payload) = read_frame(reader)?;
    Ok(match kind {
        FrameKind::Control => Some(Message::Status(serde_json::from_slice(&payload)?)),
        // An agent's JSON can be just within the nesting limit, and the event around it past it.
        FrameKind::Event => serde_json::from_slice(&payload).ok().map(Message::Event),
        FrameKind::Text => Some(Message::Event(RunEvent::Text {
            text: decode_text(payload)?,
        })),
        FrameKind::Answer => Some(Message::AnswerChunk(decode_text(payload)?)),
    })
}

fn decode_text(payload: Vec<u8>) -> io::Result<String> {
    String::from_utf8(payload).map_err(|_| ErrorKind::InvalidData.into())
}

fn write_json_frame(writer: impl Write, kind: FrameKind, value: &impl Serialize) -> io::Result<()> {
    write_frame(writer, kind, &serde_json::to_vec(value)?)
}

fn write_frame(mut writer: impl Write, kind: FrameKind, payload: &[u8]) -> io::Result<()> {
    let length = (payload.len() as u64).to_le_bytes();
    // One write wakes the reader only once.
    writer.write_all(&[&[kind as u8], length.as_slice(), payload].concat())
}

fn read_frame(mut reader: impl Read) -> io::Result<(FrameKind, Vec<u8>)> {
    let mut header = [0; 9];
    reader.read_exact(&mut header)?;
    let [kind, length @ ..] = header;
    let kind = FrameKind::from_repr(kind).ok_or(ErrorKind::InvalidData)?;
    let length = u64::from_le_bytes(length);

    let mut payload = Vec::new();
    reader.take(length).read_to_end(&mut payload)?;
    if (payload.len() as u64) < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok((kind, payload))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn transfer_event(event: &RunEvent) -> Option<serde_json::Value> {
        let (runner_socket, client_socket) = UnixStream::pair().unwrap();
        MessageSender(&runner_socket).send_event(event);
        match read_message(&client_socket).unwrap()? {
            Message::Event(event) => Some(serde_json::to_value(event).unwrap()),
            _ => panic!("the message is not an event"),
        }
    }

    #[test]
    fn text_event_is_transferred_unchanged() {
        let text = "é\n\0\"".to_owned();

        let event = transfer_event(&RunEvent::Text { text });

        assert_eq!(event, Some(json!({"type": "text", "text": "é\n\0\""})));
    }

    #[test]
    fn event_past_nesting_limit_is_skipped() {
        let raw = (0..127).fold(json!(0), |inner, _| json!([inner]));

        assert_eq!(
            transfer_event(&RunEvent::Other { raw, stderr: false }),
            None
        );
    }

    #[test]
    fn truncated_frame_is_an_error() {
        let mut bytes = Vec::new();
        write_frame(&mut bytes, FrameKind::Answer, b"answer").unwrap();
        bytes.pop();

        let error = read_message(bytes.as_slice()).err().unwrap();

        assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    }

    #[test]
    fn error_report_keeps_causes_and_hint() {
        let original = user_error("cause", "Hint.").context("failure");

        let error = ErrorReport::from_error(&original).into_error();

        assert_eq!(error.to_string(), "failure: cause");
        assert_eq!(find_hint(&error), Some("Hint."));
    }
}

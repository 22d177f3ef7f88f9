//! Text for an agent, sent to its host over a Unix socket.
//!
//! The host writes the text to the agent's terminal, because only the host sees the agent's output
//! soon enough to withhold Enter from a dialog that has just opened.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::SessionManager;
use super::dialog::{AgentKind, InputMode, InputSignals};
use super::state_detector::SharedStateDetector;
use crate::error::format_error;
use crate::process::signals::Waker;
use crate::process::{Pty, connect_socket};

/// The maximum length of a text that can be sent to an agent.
pub const MAX_TEXT_BYTES: usize = 1 << 20;

/// The capacity of a terminal's input queue. In canonical mode, a longer line is truncated.
const INPUT_QUEUE_BYTES: usize = if cfg!(target_os = "linux") {
    4095
} else {
    1000
};
const CHUNK_BYTES: usize = 512;

const QUEUE_POLL_INTERVAL: Duration = Duration::from_millis(2);
const STATE_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Agents treat an Enter that follows a paste closely as part of it.
const ENTER_DELAY: Duration = Duration::from_millis(250);
/// Agents hide the cursor while they draw a frame.
const REDRAW_TIMEOUT: Duration = Duration::from_millis(500);
const STARTUP_TIMEOUT: Duration = Duration::from_secs(15);
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the agent may leave its input unread.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(120);

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

/// Why a host did not submit a text.
///
/// A host may be of an older version than its client, so the serialized names must not change.
#[derive(Debug, Serialize, Deserialize)]
pub enum SendError {
    /// The agent shows a dialog. Nothing was written.
    DialogOpen,
    /// A dialog opened after the text was written, so Enter was not.
    DialogOpened,
    /// The agent has not finished starting.
    Starting,
    /// The agent is working, and would not announce a dialog in time.
    Working,
    /// The terminal is in canonical mode, and would truncate a line after `max_bytes`.
    LineTooLong { max_bytes: usize },
    /// The text has several lines, and each line break would act as Enter.
    PasteUnsupported,
    /// The agent stopped reading its input.
    InputUnread,
    /// An I/O operation failed with this message.
    Io(String),
}

impl From<io::Error> for SendError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// Asks the host at `socket_path` to write `text` and Enter. The inner result is its response.
pub fn request_input(socket_path: &Path, text: &str) -> Result<Result<(), SendError>> {
    let mut stream = connect_socket(socket_path)?;
    stream.set_read_timeout(Some(RESPONSE_TIMEOUT))?;
    stream.set_write_timeout(Some(RESPONSE_TIMEOUT))?;
    // As JSON, a truncated request is invalid.
    stream.write_all(&serde_json::to_vec(text)?)?;
    stream.shutdown(Shutdown::Write)?;
    let mut response = Vec::new();
    stream
        .read_to_end(&mut response)
        .context("the session's host did not respond")?;
    ensure!(!response.is_empty(), "the session was stopped");
    Ok(serde_json::from_slice(&response)?)
}

/// A text that has been submitted. Its client gets a response once the host has dropped this.
pub struct SentText {
    /// The text, without the final Enter. It is empty for a password, which must not be stored.
    pub text: String,
    _receipt: mpsc::Sender<()>,
}

/// The host's side of the socket.
pub struct InputServer {
    /// Gives access to the tmux server.
    pub sessions: SessionManager,
    /// The id of the host's session.
    pub session_id: String,
    /// The agent's terminal.
    pub pty: Pty,
    /// The detector that the host updates from the agent's output.
    pub detector: SharedStateDetector,
    /// How the agent shows a dialog.
    pub agent_kind: AgentKind,
    /// Held while a tmux child runs, so that the host, which reaps every child, does not reap it.
    pub reap_lock: Arc<Mutex<()>>,
    /// Passes each submitted text to the host.
    pub sent_texts: mpsc::Sender<SentText>,
    /// Wakes the host.
    pub host_waker: Waker,
}

impl InputServer {
    /// Serves one request at a time, so that two texts never interleave.
    pub fn serve_requests(&self, listener: &UnixListener) {
        for stream in listener.incoming().map_while(Result::ok) {
            // A client that has disconnected needs no response.
            let _ = self.serve_request(stream);
            self.host_waker.wake();
        }
    }

    fn serve_request(&self, mut stream: UnixStream) -> Result<()> {
        stream.set_read_timeout(Some(READ_TIMEOUT))?;
        let mut request = Vec::new();
        stream.read_to_end(&mut request)?;
        let response = self.submit_text(&serde_json::from_slice::<String>(&request)?);
        Ok(stream.write_all(&serde_json::to_vec(&response)?)?)
    }

    fn submit_text(&self, text: &str) -> Result<(), SendError> {
        self.require_text_mode()?;
        if self.agent_kind.is_builtin() {
            self.wait_for_idle()?;
            self.require_text_mode()?;
        }

        let terminal = self.pty.open_slave()?;
        if !text.is_empty() {
            self.write_text(&terminal, text)?;
            if self.agent_kind.is_builtin() || self.get_signals().declared_state.is_some() {
                // Enter must not stay queued while the agent moves on to a dialog.
                wait_for_input_queue(&terminal, 0)?;
            }
            std::thread::sleep(ENTER_DELAY);
            if self.wait_for_text_mode()? != InputMode::Text {
                return Err(SendError::DialogOpened);
            }
        }
        self.press_enter(if Pty::is_reading_password(&terminal)? {
            ""
        } else {
            text
        })
    }

    /// Submits `text`, and returns once the session's record shows that, for `gwt wait` to rely on.
    fn press_enter(&self, text: &str) -> Result<(), SendError> {
        let (receipt, recorded) = mpsc::channel();
        let mut detector = self.detector.lock();
        detector.observe_sent_enter(Instant::now());
        let _ = self.sent_texts.send(SentText {
            text: text.into(),
            _receipt: receipt,
        });
        drop(detector);

        (&self.pty.master).write_all(b"\r")?;
        self.host_waker.wake();
        let _ = recorded.recv_timeout(READ_TIMEOUT);
        Ok(())
    }

    fn require_text_mode(&self) -> Result<(), SendError> {
        match self.wait_for_text_mode()? {
            InputMode::Text => Ok(()),
            InputMode::Starting => Err(SendError::Starting),
            InputMode::Dialog | InputMode::Unknown => Err(SendError::DialogOpen),
        }
    }

    /// A dialog may accept Enter before it is drawn; OpenCode's does for about 100 ms. So an agent
    /// that does not report its dialogs gets no input while it could open one.
    fn wait_for_idle(&self) -> Result<(), SendError> {
        let deadline = Instant::now() + IDLE_TIMEOUT;
        while self.detector.lock().is_working_unreported(Instant::now()) {
            if Instant::now() > deadline {
                return Err(SendError::Working);
            }
            std::thread::sleep(STATE_POLL_INTERVAL);
        }
        Ok(())
    }

    fn write_text(&self, terminal: &File, text: &str) -> Result<(), SendError> {
        // A custom agent that waits for one key would ignore a paste.
        let is_key = !self.agent_kind.is_builtin() && text.chars().count() == 1;
        let is_paste = self.get_signals().has_bracketed_paste && !is_key;
        if !is_paste && self.agent_kind.is_builtin() && text.contains('\n') {
            return Err(SendError::PasteUnsupported);
        }

        // A terminal sends a line break as a carriage return.
        let mut input = text.replace('\n', "\r");
        if is_paste {
            input = format!("{PASTE_START}{input}{PASTE_END}");
        }
        let has_long_line = input
            .split('\r')
            .any(|line| line.len() >= INPUT_QUEUE_BYTES);
        if Pty::is_canonical(terminal)? && has_long_line {
            return Err(SendError::LineTooLong {
                max_bytes: INPUT_QUEUE_BYTES - 1,
            });
        }

        let lines = input.as_bytes().split_inclusive(|byte| *byte == b'\r');
        for chunk in lines.flat_map(|line| line.chunks(CHUNK_BYTES)) {
            wait_for_input_queue(terminal, INPUT_QUEUE_BYTES - chunk.len())?;
            if !is_paste && self.get_signals().is_dialog_announced {
                return Err(SendError::DialogOpened);
            }
            self.write_chunk(chunk)?;
        }
        Ok(())
    }

    fn write_chunk(&self, chunk: &[u8]) -> Result<(), SendError> {
        self.detector.lock().observe_input(chunk, Instant::now());
        Ok((&self.pty.master).write_all(chunk)?)
    }

    fn get_signals(&self) -> InputSignals {
        self.detector.lock().get_input_signals(Instant::now())
    }

    /// Returns `InputMode::Text` as soon as it holds, or else the mode at the timeout.
    fn wait_for_text_mode(&self) -> Result<InputMode, SendError> {
        let started_at = Instant::now();
        loop {
            let mode = self.detect_input_mode()?;
            let timeout = if mode == InputMode::Starting {
                STARTUP_TIMEOUT
            } else {
                REDRAW_TIMEOUT
            };
            if mode == InputMode::Text
                || self.get_signals().is_dialog_announced
                || started_at.elapsed() > timeout
            {
                return Ok(mode);
            }
            std::thread::sleep(STATE_POLL_INTERVAL);
        }
    }

    fn detect_input_mode(&self) -> Result<InputMode, SendError> {
        let mode = self.agent_kind.classify_signals(self.get_signals());
        if mode != InputMode::Unknown {
            return Ok(mode);
        }

        let reap_guard = self.reap_lock.lock();
        let server = self.sessions.get_tmux_server();
        let screen = server.capture_pane(&self.session_id, false);
        drop(reap_guard);
        let screen = screen.map_err(|error| SendError::Io(format_error(&error)))?;

        // The signals may have changed while tmux ran.
        let signals = self.get_signals();
        Ok(match self.agent_kind.classify_signals(signals) {
            InputMode::Unknown => self
                .agent_kind
                .classify_screen(&String::from_utf8_lossy(&screen), signals),
            mode => mode,
        })
    }
}

/// Waits until at most `max_unread_bytes` are queued for the agent on `terminal`.
fn wait_for_input_queue(terminal: &File, max_unread_bytes: usize) -> Result<(), SendError> {
    let deadline = Instant::now() + READ_TIMEOUT;
    while Pty::count_unread_bytes(terminal)? > max_unread_bytes {
        if Instant::now() > deadline {
            return Err(SendError::InputUnread);
        }
        std::thread::sleep(QUEUE_POLL_INTERVAL);
    }
    Ok(())
}

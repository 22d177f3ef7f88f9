//! Deciding when a host reads its agent's screen, which costs a tmux process.
//!
//! The screen is read only after it has changed. If reads keep giving the same result, as with a
//! timer beside a dialog, they become rare.

use std::time::{Duration, Instant};

use super::SessionManager;
use super::dialog::AgentKind;
use super::screen::{Layout, Screen};
use crate::text::Redactor;

/// An agent may announce a state before it draws it.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(100);
const MIN_READ_INTERVAL: Duration = Duration::from_millis(200);
const MAX_READ_INTERVAL: Duration = Duration::from_secs(60);

/// What a screen showed. All text is redacted.
#[derive(Default)]
pub struct ScreenContent {
    /// Whether a user was attached.
    pub is_attached: bool,
    /// The kind of interface.
    pub layout: Layout,
    /// Whether there was a dialog in a known layout.
    pub has_dialog: bool,
    /// What the agent asks, if it is waiting.
    pub question: Vec<String>,
    /// The agent's last sentence, if it is idle.
    pub message: Option<String>,
    /// The last line of plain output.
    pub last_line: Option<String>,
}

/// Reads the screen of one session.
pub struct ScreenReader {
    /// The result of the latest read.
    pub content: ScreenContent,
    agent_kind: AgentKind,
    /// The time of the first change since the latest read.
    changed_at: Option<Instant>,
    read_at: Instant,
    read_interval: Duration,
    is_invalid: bool,
}

impl ScreenReader {
    /// Returns the reader for an agent that was launched at `now`.
    pub fn new(agent_kind: AgentKind, now: Instant) -> Self {
        Self {
            content: ScreenContent::default(),
            agent_kind,
            changed_at: None,
            read_at: now,
            read_interval: Duration::ZERO,
            is_invalid: false,
        }
    }

    /// Returns true if `content` is from before the last call of [`Self::invalidate`].
    pub fn is_invalid(&self) -> bool {
        self.is_invalid
    }

    /// Schedules a read soon after `now`, because the agent's state has changed.
    pub fn invalidate(&mut self, now: Instant) {
        self.is_invalid = true;
        self.read_interval = Duration::ZERO;
        self.changed_at = Some(now);
    }

    /// Schedules a read, because the agent has printed text at `now`.
    pub fn observe_output(&mut self, now: Instant) {
        self.changed_at.get_or_insert(now);
    }

    /// Shortens the interval, because an input is likely to change the screen.
    pub fn observe_input(&mut self) {
        self.read_interval = self.read_interval.min(MIN_READ_INTERVAL);
    }

    /// Returns the time of the next read, or `None` if the screen has not changed.
    pub fn get_due_time(&self) -> Option<Instant> {
        Some((self.changed_at? + DEBOUNCE_DELAY).max(self.read_at + self.read_interval))
    }

    /// Reads the screen of the session `id` into `content`, which is empty if tmux fails.
    pub fn read_screen(&mut self, sessions: &SessionManager, id: &str, redactor: &Redactor) {
        let content = match sessions.get_tmux_server().read_pane(id) {
            Ok(pane) => {
                let screen = Screen::new(&pane.text, pane.width);
                ScreenContent {
                    is_attached: pane.is_attached,
                    layout: screen.classify_layout(),
                    has_dialog: screen.has_dialog(),
                    question: screen.read_question(self.agent_kind, redactor),
                    message: screen.read_message(self.agent_kind, redactor),
                    last_line: screen.read_last_line(redactor),
                }
            }
            Err(error) => {
                log::warn!("cannot read the screen of session {id}: {error:#}");
                ScreenContent::default()
            }
        };

        // Only a new state or a new dialog makes further changes likely to matter.
        let is_same_dialog = content.has_dialog && content.question == self.content.question;
        self.read_interval = if is_same_dialog || !self.is_invalid && !content.has_dialog {
            (self.read_interval * 2).clamp(MIN_READ_INTERVAL, MAX_READ_INTERVAL)
        } else {
            MIN_READ_INTERVAL
        };
        self.content = content;
        self.changed_at = None;
        self.read_at = Instant::now();
        self.is_invalid = false;
    }
}

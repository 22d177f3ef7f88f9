//! Detecting an agent's state from the escape sequences and the timing of its output.
//!
//! The sources are, in order of precedence: the agent's status reports, its window title, the bell,
//! and whether it is writing output. The text on its screen is not read.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::AgentState;
use super::dialog::InputSignals;
use crate::agents::TitleParser;

/// The OSC number of status reports.
const STATUS_OSC: &[u8] = b"7501";
const STATUS_QUERY: &[u8] = b"\x1b]7501;?\x1b\\";
const BELL: u8 = 0x07;

/// An agent that has written nothing for this long is idle.
const IDLE_DELAY: Duration = Duration::from_millis(1500);
/// Output this soon after a key is the key's echo.
const ECHO_WINDOW: Duration = Duration::from_millis(100);
/// An agent whose output never pauses has started this long after it set up its interface.
const MAX_STARTUP_DURATION: Duration = Duration::from_secs(8);
/// Output this soon after a resize is a redraw.
const REDRAW_WINDOW: Duration = Duration::from_millis(700);
/// Agents hide the cursor for less than this while they draw a frame.
const MAX_FRAME_DURATION: Duration = Duration::from_millis(300);

/// What has happened since the last call of [`StateDetector::take_events`].
#[derive(Clone, Copy, Default)]
pub struct AgentEvents {
    /// The agent received any input, which may be a mouse or focus report.
    pub has_input: bool,
    /// The agent received a key or a paste.
    pub has_key_press: bool,
    /// The agent received Enter. The fields about output then describe only what followed it.
    pub has_submitted: bool,
    /// That Enter came from `gwt send`.
    pub has_sent: bool,
    /// The agent printed something other than whitespace.
    pub has_printed: bool,
    /// The agent sent a status report.
    pub has_reported: bool,
    /// A status report or the title said that the agent is working, or has finished working.
    pub has_declared_work: bool,
}

/// The result of [`StateDetector::detect_state`].
pub struct Detection {
    /// The state of the agent.
    pub state: AgentState,
    /// Whether `state` comes from a status report or a title, and not from timing.
    pub is_declared: bool,
    /// Whether the last status report said that the turn has ended with an error.
    pub has_error: bool,
    /// See [`InputSignals::has_started`].
    pub has_started: bool,
    /// Whether the agent keeps its cursor hidden and would not report a dialog.
    pub may_show_dialog: bool,
    /// The time after which this changes without further input or output, if it does.
    pub expires_in: Option<Duration>,
}

/// What one agent's input and output have shown so far. It never reads the clock itself.
pub struct StateDetector {
    parse_title: Option<TitleParser>,
    reported_state: Option<AgentState>,
    title_state: Option<AgentState>,
    /// The arrival time of the output that is being parsed.
    chunk_at: Instant,
    /// The time of the last output that was not an echo, or else of the agent's start.
    last_output_at: Instant,
    last_input_at: Option<Instant>,
    /// The time of a bell or notification that the user has not responded to.
    bell_at: Option<Instant>,
    /// When the agent first set a known title or enabled bracketed paste.
    interface_ready_at: Option<Instant>,
    /// The ids of the status reports that announce a dialog. That of the whole agent is empty.
    dialog_ids: BTreeSet<Vec<u8>>,
    has_dialog_title: bool,
    cursor_hidden_at: Option<Instant>,
    resized_at: Option<Instant>,
    /// Whether the last report ended a turn and no Enter has followed, so that another is a repeat.
    is_done_reported: bool,
    is_error_reported: bool,
    events: AgentEvents,
    has_bracketed_paste: bool,
    has_printed_text: bool,
    pending_replies: Vec<u8>,
}

/// A [`StateDetector`] that the threads of a host share.
#[derive(Clone)]
pub struct SharedStateDetector(Arc<Mutex<StateDetector>>);

impl SharedStateDetector {
    /// Wraps `detector`.
    pub fn new(detector: StateDetector) -> Self {
        Self(Arc::new(Mutex::new(detector)))
    }

    /// Locks the detector, even if another thread has panicked.
    pub fn lock(&self) -> MutexGuard<'_, StateDetector> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StateDetector {
    /// Returns the detector of an agent that was started at `now`.
    pub fn new(parse_title: Option<TitleParser>, now: Instant) -> Self {
        Self {
            parse_title,
            reported_state: None,
            title_state: None,
            chunk_at: now,
            last_output_at: now,
            last_input_at: None,
            bell_at: None,
            interface_ready_at: None,
            dialog_ids: BTreeSet::new(),
            has_dialog_title: false,
            cursor_hidden_at: None,
            resized_at: None,
            is_done_reported: false,
            is_error_reported: false,
            events: AgentEvents::default(),
            has_bracketed_paste: false,
            has_printed_text: false,
            pending_replies: Vec::new(),
        }
    }

    /// Processes a chunk of the agent's output, and returns the replies to its queries.
    ///
    /// `parser` holds the escape sequence that the previous chunk left incomplete.
    pub fn observe_output(
        &mut self,
        parser: &mut vte::Parser,
        output: &[u8],
        now: Instant,
    ) -> Vec<u8> {
        self.chunk_at = now;
        parser.advance(self, output);
        if self.title_state.is_some() || self.has_bracketed_paste {
            self.interface_ready_at.get_or_insert(now);
        }

        let is_redraw = self.resized_at.is_some_and(|at| now < at + REDRAW_WINDOW)
            && now > self.last_output_at + IDLE_DELAY;
        if !is_redraw && !self.has_input_within(ECHO_WINDOW, now) {
            // An agent that keeps writing long after its bell is not waiting.
            let is_continuous = now < self.last_output_at + IDLE_DELAY / 4;
            if is_continuous && self.bell_at.is_some_and(|at| now > at + IDLE_DELAY) {
                self.bell_at = None;
            }
            self.last_output_at = now;
        }
        std::mem::take(&mut self.pending_replies)
    }

    /// Processes a chunk of the agent's input.
    pub fn observe_input(&mut self, input: &[u8], now: Instant) {
        self.last_input_at = Some(now);
        // Escape sequences include the terminal's own replies and focus reports, which do not
        // respond to a bell. The Esc key and a paste do.
        let is_sequence = input.starts_with(b"\x1b") && input.len() > 1;
        if !is_sequence || input.starts_with(b"\x1b[200~") {
            self.bell_at = None;
            self.events.has_key_press = true;
        }
        self.events.has_input = true;

        if input.ends_with(b"\r") {
            // An immediate reply would otherwise be taken for the echo.
            self.last_output_at = now;
            self.is_done_reported = false;
            self.events.has_submitted = true;
            self.events.has_printed = false;
            self.events.has_reported = false;
        }
    }

    /// Processes the Enter with which `gwt send` submits a text.
    pub fn observe_sent_enter(&mut self, now: Instant) {
        self.observe_input(b"\r", now);
        self.events.has_sent = true;
    }

    /// Records that the agent's terminal has changed its size at `now`.
    pub fn observe_resize(&mut self, now: Instant) {
        self.resized_at = Some(now);
    }

    /// Returns what has happened since the last call.
    pub fn take_events(&mut self) -> AgentEvents {
        std::mem::take(&mut self.events)
    }

    /// Returns the state of the agent at `now`.
    pub fn detect_state(&self, now: Instant) -> Detection {
        let declared_state = self.get_declared_state();
        let (state, idle_in) = match declared_state {
            // Gemini CLI may keep its "working" title after Esc. When it works, its spinner moves.
            Some(AgentState::Working) if self.reported_state.is_none() => {
                self.detect_activity(IDLE_DELAY * 2, now)
            }
            Some(state) => (state, None),
            None if self.bell_at.is_some() => (AgentState::Waiting, None),
            None => self.detect_activity(IDLE_DELAY, now),
        };

        let is_dialog_possible =
            self.reported_state.is_none() && declared_state != Some(AgentState::Working);
        let dialog_at = self
            .cursor_hidden_at
            .filter(|_| is_dialog_possible)
            .map(|at| at + MAX_FRAME_DURATION);
        let dialog_in = dialog_at.and_then(|at| at.checked_duration_since(now));
        Detection {
            state,
            is_declared: declared_state.is_some(),
            has_error: self.is_error_reported,
            has_started: self.has_started(now),
            may_show_dialog: dialog_at.is_some() && dialog_in.is_none(),
            expires_in: idle_in.into_iter().chain(dialog_in).min(),
        }
    }

    /// Returns `Working` and the remaining time until `idle_delay` after the last output, and
    /// `Idle` from then on.
    fn detect_activity(
        &self,
        idle_delay: Duration,
        now: Instant,
    ) -> (AgentState, Option<Duration>) {
        match (self.last_output_at + idle_delay).checked_duration_since(now) {
            Some(remaining) => (AgentState::Working, Some(remaining)),
            None => (AgentState::Idle, None),
        }
    }

    /// Returns true if the agent sends no status reports, and is working or may be about to.
    pub fn is_working_unreported(&self, now: Instant) -> bool {
        if self.reported_state.is_some() {
            return false;
        }
        if self.has_input_within(IDLE_DELAY, now) {
            return true;
        }
        match self.title_state {
            Some(_) => self.detect_state(now).state == AgentState::Working,
            None => now < self.last_output_at + IDLE_DELAY,
        }
    }

    /// Returns what the output up to `now` says about the agent's input mode.
    pub fn get_input_signals(&self, now: Instant) -> InputSignals {
        InputSignals {
            declared_state: self.get_declared_state(),
            is_dialog_announced: !self.dialog_ids.is_empty() || self.has_dialog_title,
            is_cursor_hidden: self.cursor_hidden_at.is_some(),
            has_bracketed_paste: self.has_bracketed_paste,
            has_printed_text: self.has_printed_text,
            has_started: self.has_started(now),
        }
    }

    fn get_declared_state(&self) -> Option<AgentState> {
        if self.dialog_ids.is_empty() {
            self.reported_state.or(self.title_state)
        } else {
            Some(AgentState::Waiting)
        }
    }

    fn has_input_within(&self, duration: Duration, now: Instant) -> bool {
        self.last_input_at.is_some_and(|at| now < at + duration)
    }

    fn has_started(&self, now: Instant) -> bool {
        if self.reported_state.is_some() || self.title_state == Some(AgentState::Working) {
            return true;
        }
        let Some(interface_ready_at) = self.interface_ready_at else {
            return false;
        };
        now > self.last_output_at + IDLE_DELAY || now > interface_ready_at + MAX_STARTUP_DURATION
    }

    fn apply_status_report(&mut self, report: &[u8]) {
        let Some(state) = get_field(report, b"state=") else {
            return;
        };
        // A report with an id describes a part, such as a sub-agent or a start-up dialog.
        let id = get_field(report, b"id=").unwrap_or_default();
        let is_dialog = matches!(get_field(report, b"kind="), Some(b"permission" | b"auth"))
            || matches!(get_field(report, b"app="), Some(b"claude-code" | b"codex"));

        match state {
            b"blocked" if is_dialog => {
                self.dialog_ids.insert(id.into());
            }
            // These apply to the parts below `id` too.
            b"clear" | b"idle" | b"done" => {
                self.dialog_ids.retain(|other| !is_within(other, id));
            }
            _ => {
                self.dialog_ids.remove(id);
            }
        }
        self.events.has_reported = true;
        if id.is_empty() {
            self.is_error_reported = state == b"error";
            let is_done = state == b"done" || self.is_error_reported;
            self.events.has_declared_work |=
                state == b"working" || is_done && !self.is_done_reported;
            self.is_done_reported = is_done;
            self.reported_state = match state {
                b"working" => Some(AgentState::Working),
                b"blocked" => Some(AgentState::Waiting),
                b"idle" | b"done" | b"error" => Some(AgentState::Idle),
                b"clear" => None,
                _ => self.reported_state,
            };
        }
    }

    fn set_title(&mut self, title: &str) {
        self.title_state = self.parse_title.and_then(|parse_title| parse_title(title));
        self.events.has_declared_work |=
            self.reported_state.is_none() && self.title_state == Some(AgentState::Working);
        // Codex and Gemini CLI set this, also when a custom agent wraps them.
        self.has_dialog_title = title.contains("Action Required");
    }
}

/// Returns the value of the field of a status report that starts with `prefix`.
fn get_field<'a>(report: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    report
        .split(|byte| *byte == b':')
        .find_map(|field| field.strip_prefix(prefix))
}

/// Returns true if the report `id` is `ancestor_id` or below it. Ids are slash-separated paths.
fn is_within(id: &[u8], ancestor_id: &[u8]) -> bool {
    ancestor_id.is_empty()
        || id
            .strip_prefix(ancestor_id)
            .is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}

impl vte::Perform for StateDetector {
    fn print(&mut self, character: char) {
        self.has_printed_text |= !character.is_whitespace();
        self.events.has_printed |= !character.is_whitespace();
    }

    fn execute(&mut self, byte: u8) {
        if byte == BELL {
            self.bell_at = Some(self.chunk_at);
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], _: bool, action: char) {
        const SHOW_CURSOR: u16 = 25;
        const BRACKETED_PASTE: u16 = 2004;
        if intermediates != b"?" || !matches!(action, 'h' | 'l') {
            return;
        }
        let is_enabled = action == 'h';
        for mode in params {
            match mode {
                [SHOW_CURSOR] if is_enabled => self.cursor_hidden_at = None,
                [SHOW_CURSOR] => {
                    self.cursor_hidden_at.get_or_insert(self.chunk_at);
                }
                [BRACKETED_PASTE] => self.has_bracketed_paste = is_enabled,
                _ => {}
            }
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        match params {
            // Claude Code reports only to a terminal that echoes its query.
            [STATUS_OSC, b"?"] => self.pending_replies.extend(STATUS_QUERY),
            [STATUS_OSC, report, ..] => self.apply_status_report(report),
            [b"0" | b"2", title, ..] => self.set_title(&String::from_utf8_lossy(title)),
            // OSC 9;4 is a progress bar, and any other OSC 9 is a desktop notification.
            [b"9", b"4", ..] => {}
            [b"9", _, ..] | [b"777", b"notify", ..] => self.bell_at = Some(self.chunk_at),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;

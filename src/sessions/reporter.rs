//! The part of a host that keeps the session's record up to date and sends its notifications.
//!
//! A state other than `Working` is recorded only after the screen has been read, so that its
//! question or message is recorded with it.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::activity_record::summarize_text;
use super::dialog::AgentKind;
use super::screen::Layout;
use super::screen_reader::ScreenReader;
use super::state_detector::{AgentEvents, Detection};
use super::turn::{Observation, Turn, TurnTracker};
use super::{ActivityRecord, AgentState, Session, SessionManager};
use crate::notifications::{Notification, NotificationEvent, send_notification};
use crate::store::{Durability, get_unix_time, write_atomically};
use crate::text::Redactor;

/// How often the state is checked while a timeout of [`TurnTracker`] is running.
const TIMER_INTERVAL: Duration = Duration::from_millis(200);
/// How long a notification waits for a dialog or a message that has not been drawn yet.
const DRAW_TIMEOUT: Duration = Duration::from_secs(2);
/// A shorter text is an answer such as "yes", which says less than the prompt before it.
const MIN_PROMPT_WORD_COUNT: usize = 3;
/// The exit status of a process that Ctrl-C terminated.
const SIGINT_EXIT_CODE: u8 = 130;

/// Whether the user has been notified of the agent's current wait.
#[derive(Clone, Copy, PartialEq)]
enum WaitNotice {
    /// It is sent once the question is known, or at this time.
    Pending(Instant),
    /// It has been sent. After a key press, a different question is a new wait.
    Sent { has_key_press: bool },
}

/// Records and announces what one agent does.
pub struct Reporter {
    sessions: SessionManager,
    session: Session,
    /// The session as it was last written.
    saved_session: Session,
    agent_kind: AgentKind,
    redactor: Redactor,
    launcher_environment: Vec<(OsString, OsString)>,
    tracker: TurnTracker,
    reader: ScreenReader,
    detected_state: AgentState,
    is_declared: bool,
    may_show_dialog: bool,
    /// Whether the screen's message is that of the last turn. A user may scroll to another.
    is_message_current: bool,
    /// The last sent text, whose echo is not a message.
    sent_text: Option<String>,
    wait_notice: Option<WaitNotice>,
    /// When a finished turn is announced, even if its message is not known by then.
    done_deadline: Option<Instant>,
}

impl Reporter {
    /// Returns the reporter of `session`, which has not been recorded yet.
    pub fn new(
        sessions: SessionManager,
        mut session: Session,
        agent_kind: AgentKind,
        redactor: Redactor,
        launcher_environment: Vec<(OsString, OsString)>,
    ) -> Self {
        let now = Instant::now();
        let has_prompt = session.prompt.is_some();
        if !has_prompt
            && let Some(record) = ActivityRecord::load(&session.worktree, &session.launch)
        {
            session.prompt = record.prompt;
            session.last_message = record.last_message;
        }
        Self {
            sessions,
            saved_session: Session::default(),
            session,
            agent_kind,
            redactor,
            launcher_environment,
            tracker: TurnTracker::new(agent_kind.is_builtin(), has_prompt, now),
            reader: ScreenReader::new(agent_kind, now),
            detected_state: AgentState::Working,
            is_declared: false,
            may_show_dialog: false,
            is_message_current: false,
            sent_text: None,
            wait_notice: None,
            done_deadline: None,
        }
    }

    /// Writes the first record, which the launcher is waiting for.
    pub fn report_launch(&mut self) -> Result<()> {
        if let Some(error) = &self.session.spawn_error {
            self.session.last_message = summarize_text(error, &self.redactor);
            self.notify_user(NotificationEvent::Failed);
        }
        self.write_records()
    }

    /// Records that `gwt send` has submitted `text`, with which the user has seen the last turn.
    pub fn observe_sent_text(&mut self, text: &str) {
        self.sent_text = summarize_text(text, &self.redactor);
        if text
            .split_whitespace()
            .nth(MIN_PROMPT_WORD_COUNT - 1)
            .is_some()
        {
            self.session.prompt.clone_from(&self.sent_text);
        }
        if let Err(error) = self.sessions.mark_seen(&self.session.id) {
            log::warn!("cannot mark session {} as seen: {error:#}", self.session.id);
        }
    }

    /// Updates the record. Returns the time after which to call this again, even without events.
    pub fn report_state(&mut self, detection: &Detection, events: AgentEvents) -> Option<Duration> {
        if !self.session.is_running() {
            return None;
        }
        let now = Instant::now();
        let state = self.read_state(detection, events, now);
        let observation = Observation {
            state,
            is_declared: detection.is_declared,
            has_started: detection.has_started,
            layout: self.reader.content.layout,
            has_message: self.reader.content.message.is_some(),
            events,
        };
        let update = self.tracker.update(&observation, now);

        self.session.is_starting = self.tracker.is_starting();
        if let Some(state) = update.state {
            self.set_state(state);
        }
        let is_wait_due = self.update_question(events, now);
        self.update_message(events, update.finished_turn.is_some());
        if let Some(turn) = update.finished_turn {
            self.announce_done_turn();
            self.session.has_turn_failed = detection.has_error;
            self.done_deadline = self.mark_unseen(turn).then_some(now + DRAW_TIMEOUT);
        }
        self.save_changes();
        if self
            .done_deadline
            .is_some_and(|deadline| self.session.last_message.is_some() || now >= deadline)
        {
            self.announce_done_turn();
        }
        if is_wait_due {
            self.notify_user(NotificationEvent::Waiting);
        }

        let has_timer = self.tracker.has_timer()
            || self.done_deadline.is_some()
            || matches!(self.wait_notice, Some(WaitNotice::Pending(_)));
        let read_delay = self.get_read_time().map(|time| time - now);
        [
            detection.expires_in,
            read_delay,
            has_timer.then_some(TIMER_INTERVAL),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Returns the agent's state, or `None` until its screen has been read after a change.
    fn read_state(
        &mut self,
        detection: &Detection,
        events: AgentEvents,
        now: Instant,
    ) -> Option<AgentState> {
        let may_show_dialog = self.agent_kind.is_builtin() && detection.may_show_dialog;
        let has_new_state = detection.state != self.detected_state
            || events.has_declared_work
            || may_show_dialog && !self.may_show_dialog;
        self.detected_state = detection.state;
        self.is_declared = detection.is_declared;
        self.may_show_dialog = may_show_dialog;

        if has_new_state {
            self.reader.invalidate(now);
        }
        // A dialog that replaces another is announced by a report, without a change of state.
        if events.has_input || events.has_reported && detection.state == AgentState::Waiting {
            self.reader.observe_input();
        }
        if events.has_printed {
            self.reader.observe_output(now);
        }
        if self.get_read_time().is_some_and(|time| time <= now) {
            self.read_screen();
        }

        // An agent that has merely become ready has no message to wait for.
        let has_turn = self.tracker.has_turn() || events.has_declared_work || events.has_submitted;
        let is_ready = detection.state == AgentState::Idle && detection.is_declared;
        if is_ready && !has_turn && !may_show_dialog {
            Some(AgentState::Idle)
        } else if self.reader.is_invalid() && self.is_screen_relevant() {
            None
        } else if may_show_dialog && self.reader.content.has_dialog {
            Some(AgentState::Waiting)
        } else if !detection.is_declared && self.reader.content.layout == Layout::Busy {
            Some(AgentState::Working)
        } else {
            Some(detection.state)
        }
    }

    fn is_screen_relevant(&self) -> bool {
        self.may_show_dialog || self.detected_state != AgentState::Working
    }

    fn get_read_time(&self) -> Option<Instant> {
        self.reader
            .get_due_time()
            .filter(|_| self.is_screen_relevant())
    }

    fn read_screen(&mut self) {
        self.reader
            .read_screen(&self.sessions, &self.session.id, &self.redactor);
    }

    fn set_state(&mut self, state: AgentState) {
        if state != self.session.state {
            self.announce_done_turn();
            self.session.has_turn_failed = false;
            self.session.state = state;
            self.session.state_changed_at = get_unix_time();
        }
    }

    /// Copies the screen's question, and returns true if the user has to be notified of it now.
    fn update_question(&mut self, events: AgentEvents, now: Instant) -> bool {
        if self.session.state != AgentState::Waiting {
            self.session.question.clear();
            self.wait_notice = None;
            return false;
        }
        let content = &self.reader.content;
        // A resize only moves the line breaks.
        let remove_breaks = |lines: &[String]| lines.concat().replace(' ', "");
        let is_replaced = remove_breaks(&content.question) != remove_breaks(&self.session.question);
        // An attached user sees the new dialog, and changes it by typing in it.
        let is_new_wait = is_replaced && content.has_dialog && !content.is_attached;
        if !content.question.is_empty() {
            self.session.question.clone_from(&content.question);
        }

        let deadline = match self.wait_notice {
            None => now + DRAW_TIMEOUT,
            Some(WaitNotice::Pending(deadline)) => deadline,
            Some(WaitNotice::Sent {
                has_key_press: true,
            }) if is_new_wait => {
                self.session.state_changed_at = get_unix_time();
                now
            }
            Some(WaitNotice::Sent { has_key_press }) => {
                let has_key_press = has_key_press || events.has_key_press;
                self.wait_notice = Some(WaitNotice::Sent { has_key_press });
                return false;
            }
        };
        if self.session.question.is_empty() && now < deadline {
            self.wait_notice = Some(WaitNotice::Pending(deadline));
            return false;
        }
        self.wait_notice = Some(WaitNotice::Sent {
            has_key_press: false,
        });
        // An attached user has probably opened a menu that the agent does not announce.
        self.detected_state == AgentState::Waiting || !content.is_attached
    }

    fn update_message(&mut self, events: AgentEvents, has_finished_turn: bool) {
        self.is_message_current = has_finished_turn || self.is_message_current && !events.has_input;
        if events.has_sent
            || self.is_declared && events.has_declared_work && !self.session.is_starting
        {
            self.session.last_message = None;
        }
        if !self.is_message_current || self.session.state != AgentState::Idle {
            return;
        }
        let message = self.get_screen_message();
        if message.is_some() || has_finished_turn {
            self.session.last_message = message;
        }
    }

    fn get_screen_message(&self) -> Option<String> {
        let message = self.reader.content.message.clone();
        message.filter(|message| Some(message) != self.sent_text.as_ref())
    }

    /// Marks the finished `turn` as unseen unless a user is attached. Returns true if that is news.
    fn mark_unseen(&mut self, turn: Turn) -> bool {
        if self.reader.content.is_attached {
            return false;
        }
        let path = self.sessions.get_unseen_marker_path(&self.session.id);
        let was_unseen = path.exists();
        if let Err(error) = write_atomically(&path, b"", Durability::Relaxed) {
            log::warn!("cannot mark session {} as done: {error:#}", self.session.id);
        }
        turn.is_requested || !was_unseen
    }

    /// Sends the notification that is waiting for a message, if there is one.
    pub fn announce_done_turn(&mut self) {
        if self.done_deadline.take().is_some() {
            self.notify_user(if self.session.has_turn_failed {
                NotificationEvent::Failed
            } else {
                NotificationEvent::Done
            });
        }
    }

    /// Records that the agent has exited with `exit_code`.
    pub fn report_exit(&mut self, exit_code: u8, detection: &Detection, events: AgentEvents) {
        let observation = Observation {
            is_declared: detection.is_declared,
            events,
            ..Observation::default()
        };
        self.tracker.update(&observation, Instant::now());
        self.announce_done_turn();
        self.read_screen();
        self.session.exit_code = Some(exit_code);
        self.session.is_starting = false;
        self.session.question.clear();
        self.set_state(AgentState::Exited);

        let content = &self.reader.content;
        let mut event = None;
        if self.session.has_failed() {
            // A killed interface ends with its status bar, not with an error.
            let has_status_bar = exit_code > 128 && content.layout != Layout::Plain;
            self.session.last_message = content.last_line.clone().filter(|_| !has_status_bar);
            let is_stopped_by_user = content.is_attached && exit_code == SIGINT_EXIT_CODE;
            event = (!is_stopped_by_user).then_some(NotificationEvent::Failed);
        } else if let Some(turn) = self.tracker.finish_turn(detection.is_declared) {
            if let Some(message) = self.get_screen_message() {
                self.session.last_message = Some(message);
            }
            event = self.mark_unseen(turn).then_some(NotificationEvent::Done);
        }
        self.save_changes();
        if let Some(event) = event {
            self.notify_user(event);
        }
    }

    fn save_changes(&mut self) {
        // A full disk must not terminate the agent.
        if self.session != self.saved_session
            && let Err(error) = self.write_records()
        {
            log::warn!(
                "cannot record the state of session {}: {error:#}",
                self.session.id
            );
        }
    }

    fn write_records(&mut self) -> Result<()> {
        self.saved_session.clone_from(&self.session);
        // A read-only repository does not prevent a launch.
        if let Err(error) = ActivityRecord::record_session(&self.session) {
            log::warn!(
                "cannot record the activity of session {}: {error:#}",
                self.session.id
            );
        }
        self.sessions
            .get_record(&self.session.id)
            .create(&self.session)
    }

    fn notify_user(&self, event: NotificationEvent) {
        let session = &self.session;
        let last_message = session.last_message.clone();
        let message = match (event, session.exit_code) {
            (NotificationEvent::Waiting, _) => session.format_question().unwrap_or_default(),
            (NotificationEvent::Failed, Some(code)) => {
                last_message.unwrap_or_else(|| format!("Exited with status {code}"))
            }
            _ => last_message.unwrap_or_default(),
        };
        send_notification(&Notification {
            event,
            repository: &session.repository,
            worktree: &session.worktree,
            branch: session.launch.branch.as_deref(),
            agent_name: &session.launch.agent_name,
            id: &session.id,
            message: &message,
            environment: Some(&self.launcher_environment),
        });
    }
}

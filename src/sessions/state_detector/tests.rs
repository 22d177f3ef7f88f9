//! Tests of the detector on a simulated clock.

use super::AgentState::{Idle, Waiting, Working};
use super::*;
use crate::agents::find_title_parser;

/// A detector with a simulated clock.
struct Fixture {
    detector: StateDetector,
    parser: vte::Parser,
    now: Instant,
}

impl Fixture {
    fn new(builtin_id: Option<&str>) -> Self {
        let now = Instant::now();
        Self {
            detector: StateDetector::new(builtin_id.and_then(find_title_parser), now),
            parser: vte::Parser::new(),
            now,
        }
    }

    /// Passes `output` one byte at a time, and returns the replies.
    fn write_output(&mut self, output: &str) -> Vec<u8> {
        let mut replies = Vec::new();
        for byte in output.bytes() {
            replies.extend(
                self.detector
                    .observe_output(&mut self.parser, &[byte], self.now),
            );
        }
        replies
    }

    fn write_report(&mut self, report: &str) {
        self.write_output(&format!("\x1b]7501;{report}\x07"));
    }

    fn write_input(&mut self, input: &str) {
        self.detector.observe_input(input.as_bytes(), self.now);
    }

    /// Advances the clock, and returns the state at the new time.
    fn advance_millis(&mut self, millis: u64) -> AgentState {
        self.now += Duration::from_millis(millis);
        self.detector.detect_state(self.now).state
    }

    fn get_signals(&self) -> InputSignals {
        self.detector.get_input_signals(self.now)
    }
}

#[test]
fn output_means_working_until_idle_delay() {
    let mut fixture = Fixture::new(None);
    fixture.write_output("text");
    fixture.advance_millis(1000);

    let detection = fixture.detector.detect_state(fixture.now);
    assert_eq!(detection.state, Working);
    assert_eq!(detection.expires_in, Some(Duration::from_millis(500)));
    assert_eq!(fixture.advance_millis(501), Idle);
}

#[test]
fn echo_is_not_activity() {
    let mut fixture = Fixture::new(None);
    fixture.advance_millis(2000);

    fixture.write_input("a");
    fixture.write_output("a");

    assert_eq!(fixture.advance_millis(0), Idle);
}

#[test]
fn status_report_overrides_timing_and_bell() {
    let mut fixture = Fixture::new(None);

    fixture.write_report("state=working:app=x");
    assert_eq!(fixture.advance_millis(60_000), Working);

    fixture.write_report("state=idle");
    fixture.write_output("text\x07");
    assert_eq!(fixture.advance_millis(0), Idle);
}

#[test]
fn sub_agent_report_does_not_change_state() {
    let mut fixture = Fixture::new(None);
    fixture.write_report("state=working");

    fixture.write_report("state=done:id=helper");

    assert_eq!(fixture.advance_millis(60_000), Working);
}

#[test]
fn dialog_lasts_until_its_ancestor_is_done() {
    let mut fixture = Fixture::new(None);
    fixture.write_report("state=working");
    fixture.write_report("state=blocked:kind=permission:id=task/1");

    fixture.write_report("state=done:id=tas");
    assert_eq!(fixture.advance_millis(0), Waiting);
    assert!(fixture.get_signals().is_dialog_announced);

    fixture.write_report("state=done:id=task");
    assert_eq!(fixture.advance_millis(0), Working);
}

#[test]
fn status_query_is_echoed_once() {
    let mut fixture = Fixture::new(None);

    assert_eq!(fixture.write_output("\x1b]7501;?\x07text"), STATUS_QUERY);
}

#[test]
fn working_title_expires_without_output() {
    let mut fixture = Fixture::new(Some("gemini-cli"));

    fixture.write_output("\x1b]0;✦  Working…\x07");

    assert_eq!(fixture.advance_millis(3000), Working);
    assert_eq!(fixture.advance_millis(1), Idle);
}

#[test]
fn title_terminator_and_progress_bar_are_not_bells() {
    let mut fixture = Fixture::new(None);

    fixture.write_output("\x1b]0;title\x07\x1b]9;4;1;50\x07");

    assert_eq!(fixture.advance_millis(2000), Idle);
}

#[test]
fn bell_means_waiting_until_key_press() {
    let mut fixture = Fixture::new(None);
    fixture.write_output("Sure?\x07");

    fixture.write_input("\x1b[I");
    assert_eq!(fixture.advance_millis(2000), Waiting);

    fixture.write_input("y");
    assert_eq!(fixture.advance_millis(0), Idle);
}

#[test]
fn continuous_output_cancels_bell() {
    let mut fixture = Fixture::new(None);
    fixture.write_output("\x1b]9;Done\x07");

    for _ in 0..6 {
        assert_eq!(fixture.advance_millis(300), Waiting);
        fixture.write_output(".");
    }

    assert_eq!(fixture.advance_millis(0), Working);
}

#[test]
fn startup_ends_when_interface_is_idle() {
    let mut fixture = Fixture::new(None);
    fixture.advance_millis(2000);
    assert!(!fixture.get_signals().has_started);

    fixture.write_output("\x1b[?2004h");
    assert!(!fixture.get_signals().has_started);

    fixture.advance_millis(2000);
    assert!(fixture.get_signals().has_started);
}

#[test]
fn redraw_after_resize_is_not_activity() {
    let mut fixture = Fixture::new(None);
    fixture.advance_millis(2000);

    fixture.detector.observe_resize(fixture.now);
    fixture.advance_millis(300);
    fixture.write_output("text");

    assert_eq!(fixture.advance_millis(0), Idle);
}

#[test]
fn cursor_that_stays_hidden_suggests_dialog() {
    let mut fixture = Fixture::new(None);
    fixture.write_output("\x1b[?25l");
    assert!(!fixture.detector.detect_state(fixture.now).may_show_dialog);

    fixture.advance_millis(400);
    fixture.write_output("\x1b[?25l");

    assert!(fixture.detector.detect_state(fixture.now).may_show_dialog);
}

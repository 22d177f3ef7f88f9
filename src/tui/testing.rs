//! Drives the terminal UI in process, on a test backend.
//!
//! The UI reads `HOME`, `PATH` and the other variables of the process. A program that needs the
//! terminal inherits the process's standard streams, and gwt does not wait for a key after it.
//! Call [`set_own_executable`] with the path of the gwt binary before starting a session or a run.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::event_loop::{EventLoop, Iteration};
use super::framework::{JobRunner, RepoScope, Terminal, sanitize_buffer};
use super::repository::StartLocation;
use crate::commands::Key;
use crate::status::Monitor;

pub use crate::process::set_own_executable;

/// A wait that lasts longer than this panics.
const TIMEOUT: Duration = Duration::from_secs(60);

struct TestTerminal {
    output: ratatui::Terminal<TestBackend>,
    input: VecDeque<Event>,
    /// The text of every frame so far, without consecutive repetitions.
    frames: Vec<String>,
    notifications: Vec<String>,
    suspension_count: usize,
}

impl Terminal for TestTerminal {
    const IS_TTY: bool = false;

    fn resume(&mut self) -> Result<()> {
        Ok(())
    }

    fn suspend(&mut self) {
        self.suspension_count += 1;
    }

    fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> Result<()> {
        self.output.draw(|frame| {
            render(frame);
            sanitize_buffer(frame.buffer_mut());
        })?;
        let text = format_buffer(self.output.backend().buffer());
        if self.frames.last() != Some(&text) {
            self.frames.push(text);
        }
        Ok(())
    }

    fn read_event(&mut self) -> Result<Option<Event>> {
        Ok(self.input.pop_front())
    }

    fn discard_input(&mut self) {
        self.input.clear();
    }

    fn notify(&mut self, text: &str) {
        self.notifications.push(text.to_owned());
    }
}

/// The terminal UI, running on the calling thread. Its methods panic if it fails or times out.
pub struct TestApp {
    event_loop: EventLoop<TestTerminal>,
    has_quit: bool,
}

impl TestApp {
    /// Opens the dashboard of the repository that contains `directory`, and waits until it is idle.
    pub fn open(directory: &Path, width: u16, height: u16) -> Result<Self> {
        Self::open_in_scope(directory, RepoScope::Current, width, height)
    }

    /// Like [`Self::open`], but shows all repositories, as `gwt --all` does.
    pub fn open_all(directory: &Path, width: u16, height: u16) -> Result<Self> {
        Self::open_in_scope(directory, RepoScope::All, width, height)
    }

    fn open_in_scope(directory: &Path, scope: RepoScope, width: u16, height: u16) -> Result<Self> {
        let location = StartLocation::find(directory)?;
        let thread = std::thread::current();
        let app = App::new(location, scope, JobRunner::new(move || thread.unpark()));
        let terminal = TestTerminal {
            output: ratatui::Terminal::new(TestBackend::new(width, height))?,
            input: VecDeque::new(),
            frames: Vec::new(),
            notifications: Vec::new(),
            suspension_count: 0,
        };

        let mut test_app = Self {
            event_loop: EventLoop { app, terminal },
            has_quit: false,
        };
        test_app.wait_until_idle();
        Ok(test_app)
    }

    /// Presses each of the space-separated `keys`, such as `"j j ctrl-e enter"`, and waits until
    /// the application is idle after each. The names are those of config.json.
    pub fn press_keys(&mut self, keys: &str) -> &mut Self {
        for name in keys.split_whitespace() {
            self.queue_keys(name).wait_until_idle();
        }
        self
    }

    /// Queues `keys` as if they were typed ahead. The next wait handles them.
    pub fn queue_keys(&mut self, keys: &str) -> &mut Self {
        for name in keys.split_whitespace() {
            let key: Key = name.parse().unwrap_or_else(|error| panic!("{error}"));
            self.event_loop
                .terminal
                .input
                .push_back(Event::Key(key.to_event()));
        }
        self
    }

    /// Types each character of `text`, then waits until the application is idle.
    pub fn type_text(&mut self, text: &str) -> &mut Self {
        for character in text.chars() {
            let event = Event::Key(KeyCode::Char(character).into());
            self.event_loop.terminal.input.push_back(event);
        }
        self.wait_until_idle()
    }

    /// Pastes `text`, then waits until the application is idle.
    pub fn paste_text(&mut self, text: &str) -> &mut Self {
        self.send_event(Event::Paste(text.to_owned()))
    }

    /// Clicks the cell at the zero-based `column` and `row`.
    pub fn click_cell(&mut self, column: u16, row: u16) -> &mut Self {
        self.send_mouse_event(MouseEventKind::Down(MouseButton::Left), column, row)
    }

    /// Sends a mouse event for the cell at the zero-based `column` and `row`.
    pub fn send_mouse_event(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.send_event(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }))
    }

    fn send_event(&mut self, event: Event) -> &mut Self {
        self.event_loop.terminal.input.push_back(event);
        self.wait_until_idle()
    }

    /// Changes the size of the terminal, then waits until the application is idle.
    pub fn resize_terminal(&mut self, width: u16, height: u16) -> &mut Self {
        self.event_loop
            .terminal
            .output
            .backend_mut()
            .resize(width, height);
        self.wait_until_idle()
    }

    /// Runs the application until it has quit or is idle.
    ///
    /// It is idle if all input is handled, every job has ended or is waiting for the answer of a
    /// dialog, the monitors have reported all earlier changes, and the screen shows the result.
    pub fn wait_until_idle(&mut self) -> &mut Self {
        let deadline = Instant::now() + TIMEOUT;
        let mut is_flushed = false;
        while let Some(iteration) = self.run_iteration(deadline) {
            let app = &self.event_loop.app;
            if iteration.has_handled_events || !app.state.jobs.is_idle() {
                is_flushed = false;
                wait_for_event(&iteration, deadline);
            } else if is_flushed {
                break;
            } else {
                app.shared_monitor.flush();
                app.list_monitors().for_each(Monitor::flush);
                is_flushed = true;
            }
        }
        self
    }

    /// Runs the application until the screen's text satisfies `condition`, even if it is not idle.
    ///
    /// This is for changes that other processes make at their own pace, such as an agent's state.
    pub fn wait_until(&mut self, condition: impl Fn(&str) -> bool) -> &mut Self {
        let deadline = Instant::now() + TIMEOUT;
        while let Some(iteration) = self.run_iteration(deadline) {
            if condition(&self.get_screen_text()) {
                return self;
            }
            wait_for_event(&iteration, deadline);
        }
        panic!(
            "the application has quit; its last screen was:\n{}",
            self.get_screen_text()
        );
    }

    fn run_iteration(&mut self, deadline: Instant) -> Option<Iteration> {
        if self.has_quit {
            return None;
        }
        assert!(
            Instant::now() < deadline,
            "timed out; the screen is:\n{}",
            self.get_screen_text()
        );
        let iteration = self
            .event_loop
            .run_iteration()
            .unwrap_or_else(|error| panic!("the event loop failed: {error:#}"));
        self.has_quit = iteration.is_none();
        iteration
    }

    /// Returns the text of the last frame, without trailing spaces.
    pub fn get_screen_text(&self) -> String {
        format_buffer(self.get_buffer())
    }

    /// Returns the text of every frame so far, including those that were only transient.
    pub fn get_frames(&self) -> &[String] {
        &self.event_loop.terminal.frames
    }

    /// Returns the cells of the last frame, with their styles.
    pub fn get_buffer(&self) -> &Buffer {
        self.event_loop.terminal.output.backend().buffer()
    }

    /// Returns the text of each desktop notification so far.
    pub fn get_notifications(&self) -> &[String] {
        &self.event_loop.terminal.notifications
    }

    /// Returns how many times the screen has been suspended for another program.
    pub fn get_suspension_count(&self) -> usize {
        self.event_loop.terminal.suspension_count
    }

    /// Returns whether the application has quit.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }
}

impl Drop for TestApp {
    fn drop(&mut self) {
        // After a timeout, an operation may never end.
        if !std::thread::panicking() {
            self.event_loop.app.shut_down();
        }
    }
}

/// Sleeps until a job or a monitor sends an event, unless `iteration` has made progress.
fn wait_for_event(iteration: &Iteration, deadline: Instant) {
    if !iteration.has_handled_events {
        let remaining_time = deadline.saturating_duration_since(Instant::now());
        std::thread::park_timeout(iteration.timeout.unwrap_or(TIMEOUT).min(remaining_time));
    }
}

fn format_buffer(buffer: &Buffer) -> String {
    let mut text = String::new();
    for row in 0..buffer.area.height {
        let mut line = String::new();
        let mut column = 0;
        while column < buffer.area.width {
            let symbol = buffer[(column, row)].symbol();
            line.push_str(symbol);
            // A wide character hides the cell after it.
            column += symbol.width().max(1) as u16;
        }
        text.push_str(line.trim_end());
        text.push('\n');
    }
    text
}

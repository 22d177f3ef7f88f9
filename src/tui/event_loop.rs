//! The loop of the UI thread: it handles events and input, draws, and sleeps until there is more.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use signal_hook::consts::SIGWINCH;

use super::app::{App, LoopRequest};
use super::framework::{JobRunner, RepoScope, SuspendRequest, SystemTerminal, Terminal};
use super::repository::StartLocation;
use crate::process::signals::{self, Poller};
use crate::process::{block_terminal_signals, unblock_terminal_signals};
use crate::text::{escape_lines, redact};

/// How long input waits for a job that blocks it. An operation then gets a progress dialog.
const INPUT_BLOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the next frame waits for a job that blocks input.
const RENDER_BLOCK_TIMEOUT: Duration = Duration::from_millis(100);
/// A flood of input or events is interrupted for a frame this often.
const MAX_BATCH_DURATION: Duration = Duration::from_millis(30);
const MAX_REPORTED_PANICS: usize = 10;

/// Runs the dashboard until the user quits. If `directory` is not in a repository, the scope is
/// [`RepoScope::All`].
pub fn run(directory: &Path, scope: RepoScope) -> Result<()> {
    let location = StartLocation::find(directory)?;
    let terminal = SystemTerminal::open()?;
    let poller = Poller::new(&[SIGWINCH])?;
    let waker = poller.create_waker()?;

    // A panic message that is printed at once would be overwritten by the next frame.
    let (panic_sender, panic_messages) = channel();
    panic::set_hook(Box::new(move |info| {
        let _ = panic_sender.send(info.to_string());
    }));

    let app = App::new(location, scope, JobRunner::new(move || waker.wake()));
    let mut event_loop = EventLoop { app, terminal };
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        run_until_quit(&mut event_loop, &poller)
    }));
    // After a hangup, ratatui panics because it cannot print that it failed to show the cursor.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| event_loop.terminal.suspend()));
    event_loop.app.shut_down();
    let launches = event_loop.app.state.jobs.pending_launches();
    for text in launches.format_unsent_prompts() {
        let _ = writeln!(io::stderr(), "{text}");
    }

    for message in panic_messages.try_iter().take(MAX_REPORTED_PANICS) {
        let _ = writeln!(io::stderr(), "gwt {}", escape_lines(&redact(&message)));
    }
    match result {
        Ok(result) => result,
        Err(_) => bail!("the dashboard hit a bug in gwt"),
    }
}

fn run_until_quit(event_loop: &mut EventLoop<SystemTerminal>, poller: &Poller) -> Result<()> {
    let stdin = io::stdin();
    event_loop.terminal.resume()?;
    while !signals::is_interrupted() {
        let Some(iteration) = event_loop.run_iteration()? else {
            break;
        };
        let input = iteration.accepts_input.then(|| stdin.as_fd());
        poller.wait(input, iteration.timeout)?;
    }
    Ok(())
}

/// The result of one iteration, which says what to wait for before the next.
pub struct Iteration {
    /// Whether any event or input was handled.
    pub has_handled_events: bool,
    /// Whether new input should end the wait. An event from a job always does.
    pub accepts_input: bool,
    pub timeout: Option<Duration>,
}

/// The result of handling one event, input event or request.
#[derive(PartialEq)]
enum Step {
    Handled,
    NothingPending,
    Quit,
}

/// The application, connected to a terminal.
pub struct EventLoop<T> {
    pub app: App,
    pub terminal: T,
}

impl<T: Terminal> EventLoop<T> {
    /// Handles what is pending and draws a frame. Returns `None` if the application has quit.
    pub fn run_iteration(&mut self) -> Result<Option<Iteration>> {
        let started_at = Instant::now();
        let mut has_handled_events = false;
        let mut batch_timeout = None;
        loop {
            match self.run_step()? {
                Step::Handled => has_handled_events = true,
                Step::NothingPending => break,
                Step::Quit => return Ok(None),
            }
            // A request is never delayed, so that no frame is drawn between a key and its effect.
            if started_at.elapsed() > MAX_BATCH_DURATION && self.app.requests.is_empty() {
                batch_timeout = Some(Duration::ZERO);
                break;
            }
        }

        let mut frame_timeout = self.get_remaining_block_time(RENDER_BLOCK_TIMEOUT);
        if frame_timeout.is_none() {
            self.app.update_commands();
            self.terminal.draw(|frame| self.app.draw(frame))?;
            self.app.update_monitors();
            frame_timeout = self.app.screens.top().on_tick(&self.app.state);
        }

        let input_timeout = self.get_remaining_block_time(INPUT_BLOCK_TIMEOUT);
        Ok(Some(Iteration {
            has_handled_events,
            accepts_input: input_timeout.is_none(),
            timeout: [batch_timeout, frame_timeout, input_timeout]
                .into_iter()
                .flatten()
                .min(),
        }))
    }

    fn get_remaining_block_time(&self, timeout: Duration) -> Option<Duration> {
        self.app.state.jobs.get_remaining_block_time(timeout)
    }

    /// Handles one request, event or input event, in that order of priority.
    fn run_step(&mut self) -> Result<Step> {
        if let Some(request) = self.app.requests.pop_front() {
            return self.handle_request(request);
        }
        if self.app.handle_next_event() {
            return Ok(Step::Handled);
        }

        self.app.start_pending_refreshes();
        if self.get_remaining_block_time(INPUT_BLOCK_TIMEOUT).is_some() {
            return Ok(Step::NothingPending);
        }
        self.app.show_slow_operation(INPUT_BLOCK_TIMEOUT);
        let launches = self.app.state.jobs.pending_launches().clone();
        if let Some(event) = self.terminal.read_event()? {
            launches.record_input();
            self.app.handle_input(event);
            return Ok(Step::Handled);
        }
        if let Some(route) = launches.take_result_route() {
            self.app.run_guarded("job", |app| app.open_route(route));
            return Ok(Step::Handled);
        }
        Ok(Step::NothingPending)
    }

    fn handle_request(&mut self, request: LoopRequest) -> Result<Step> {
        match request {
            LoopRequest::Quit => return Ok(Step::Quit),
            LoopRequest::Suspend(request) => return self.lend_terminal(request),
            LoopRequest::Notify(text) => self.terminal.notify(&text),
            LoopRequest::DiscardInput => self.terminal.discard_input(),
        }
        Ok(Step::Handled)
    }

    /// Suspends the screen until the job that sent `request` releases the terminal.
    fn lend_terminal(&mut self, request: SuspendRequest) -> Result<Step> {
        self.app.pause_monitors();
        self.terminal.suspend();
        // The terminal's signals must go to the job's thread alone. Otherwise, when that thread
        // stops gwt for Ctrl-Z, it could continue before this one has handled the signal.
        block_terminal_signals();
        if request.grant.send(T::IS_TTY).is_ok() {
            // Disconnection is the signal.
            let _ = request.release.recv();
        }
        unblock_terminal_signals();

        if signals::get_termination_signal().is_some() {
            return Ok(Step::Quit);
        }
        // Ctrl-C and any unread keys were meant for the program that had the terminal.
        signals::clear_interrupt();
        self.terminal.discard_input();
        self.terminal.resume()?;
        self.app.resume_monitors();

        // The job's results are applied before the next frame, which would be out of date.
        while self.app.requests.is_empty() && self.app.handle_next_event() {}
        self.app.start_pending_refreshes();
        Ok(Step::Handled)
    }
}

//! Terminal control: raw mode, the alternate screen, suspending and resuming.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use anyhow::Result;
use crossterm::event::Event;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{ExecutableCommand, QueueableCommand};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};
use rustix::io::retry_on_intr;
use rustix::termios::{self, OptionalActions, QueueSelector};

use super::input::InputDecoder;
use crate::error::user_error;
use crate::process::TerminalState;
use crate::text::escape_control_chars;

/// The smallest terminal in which the screens can be drawn.
pub const MIN_TERMINAL_SIZE: Size = Size::new(40, 10);

/// Enables the alternate screen, bracketed paste, and mouse buttons without motion reports.
const ENTER_SEQUENCE: &str = "\x1b[?1049h\x1b[2J\x1b[?2004h\x1b[?1000h\x1b[?1006h";
const LEAVE_SEQUENCE: &str =
    "\x1b[?2026l\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[0m\x1b[?1049l\x1b[?25h";
const OUTPUT_BUFFER_BYTES: usize = 1 << 16;

/// The input and output of the event loop.
pub trait Terminal {
    /// Whether other programs can use the terminal while the screen is suspended.
    const IS_TTY: bool;

    /// Takes over the terminal, unless that is already done.
    fn resume(&mut self) -> Result<()>;

    /// Restores the terminal to its state before [`Terminal::resume`].
    fn suspend(&mut self);

    /// Draws one frame with `render`.
    fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> Result<()>;

    /// Returns the next input event without blocking.
    fn read_event(&mut self) -> Result<Option<Event>>;

    /// Discards input that has been typed but not read.
    fn discard_input(&mut self);

    /// Rings the bell, and shows a desktop notification on terminals that support them.
    fn notify(&mut self, text: &str);
}

/// The process's terminal. Dropping it restores the terminal, also during a panic.
pub struct SystemTerminal {
    /// `None` while the screen is suspended.
    screen: Option<AlternateScreen>,
    has_color: bool,
}

impl SystemTerminal {
    /// Checks that stdin and stdout are a usable terminal. Does not change its state.
    pub fn open() -> Result<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() || is_dumb {
            return Err(user_error(
                "the dashboard needs a terminal",
                "Run gwt in one, or use a command such as `gwt run BRANCH -a AGENT`; \
                 `gwt --help` lists them.",
            ));
        }

        let (width, height) = crossterm::terminal::size()?;
        if width < MIN_TERMINAL_SIZE.width || height < MIN_TERMINAL_SIZE.height {
            return Err(user_error(
                format!(
                    "the terminal is {width}×{height}, and the dashboard needs {}×{}",
                    MIN_TERMINAL_SIZE.width, MIN_TERMINAL_SIZE.height
                ),
                "Make it larger, or use `gwt run BRANCH -a AGENT`.",
            ));
        }

        Ok(Self {
            screen: None,
            has_color: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        })
    }
}

impl Terminal for SystemTerminal {
    const IS_TTY: bool = true;

    fn resume(&mut self) -> Result<()> {
        if self.screen.is_none() {
            self.screen = Some(AlternateScreen::enter()?);
        }
        Ok(())
    }

    fn suspend(&mut self) {
        self.screen = None;
    }

    fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> Result<()> {
        let Some(screen) = &mut self.screen else {
            return Ok(());
        };
        screen.output.backend_mut().queue(BeginSynchronizedUpdate)?;
        screen.output.draw(|frame| {
            render(frame);
            sanitize_buffer(frame.buffer_mut());
            if !self.has_color {
                remove_colors(frame.buffer_mut());
            }
        })?;
        screen.output.backend_mut().execute(EndSynchronizedUpdate)?;
        Ok(())
    }

    fn read_event(&mut self) -> Result<Option<Event>> {
        match &mut self.screen {
            Some(screen) => screen.input.read_event(),
            None => Ok(None),
        }
    }

    fn discard_input(&mut self) {
        // A closed terminal is reported by the next read.
        let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
    }

    fn notify(&mut self, text: &str) {
        let mut stdout = io::stdout();
        // A closed terminal is reported by the next frame.
        let _ = write!(
            stdout,
            "\x07\x1b]9;gwt: {}\x1b\\",
            escape_control_chars(text)
        );
        let _ = stdout.flush();
    }
}

/// The terminal in raw mode on its alternate screen, until this is dropped.
struct AlternateScreen {
    output: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    input: InputDecoder,
    /// Restores the terminal's settings when it is dropped, which must be after `output`.
    _saved_state: Option<TerminalState>,
}

impl AlternateScreen {
    fn enter() -> Result<Self> {
        TerminalState::resolve_stdin_alias();
        // In a background process group, this stops gwt until it is in the foreground.
        retry_on_intr(|| termios::tcdrain(io::stdin()))?;
        let saved_state = TerminalState::save();
        let mut settings = termios::tcgetattr(io::stdin())?;
        settings.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &settings)?;

        let stdout = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
        let mut screen = Self {
            output: ratatui::Terminal::new(CrosstermBackend::new(stdout))?,
            input: InputDecoder::default(),
            _saved_state: saved_state,
        };
        screen
            .output
            .backend_mut()
            .write_all(ENTER_SEQUENCE.as_bytes())?;
        Ok(screen)
    }
}

impl Drop for AlternateScreen {
    fn drop(&mut self) {
        let backend = self.output.backend_mut();
        // A terminal that cannot be written to needs no restoring.
        let _ = backend.write_all(LEAVE_SEQUENCE.as_bytes());
        let _ = Write::flush(backend);
    }
}

/// Replaces control characters in `buffer`, so that no screen can emit one by mistake.
pub fn sanitize_buffer(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if escape_control_chars(cell.symbol()) != cell.symbol() {
            cell.set_symbol("?");
        }
    }
}

fn remove_colors(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        // A badge must still stand out.
        if cell.bg != Color::Reset {
            cell.modifier |= Modifier::BOLD;
        }
        cell.set_fg(Color::Reset).set_bg(Color::Reset);
    }
}

//! The user's terminal: restoring it after another program, and reading single keys from it.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use rustix::process::{getpgrp, test_kill_process_group};
use rustix::stdio;
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector, Termios};

use super::signals::{self, Poller};
use super::{Cancelled, SubprocessLog, sys};

/// Resets the modes that a full-screen program sets, without moving the cursor or any text.
const RESET_MODES: &str = concat!(
    "\x1b[?2026l",                                  // synchronised output
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l", // mouse
    "\x1b[?1004l\x1b[?2004l\x1b[?2031l",            // focus, paste and theme reports
    "\x1b[<99u\x1b[>4m\x1b[?1l\x1b>",               // key encodings
    "\x1b7\x1b[r\x1b8\x1b[?7h",                     // scrolling region and wrapping
    "\x1b[0m\x1b[?25h",                             // colours and cursor
);

/// Leaves the alternate screen. It is entered first, because leaving it would otherwise move the
/// cursor of a terminal that is on its main screen.
const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[?1049h\x1b[?1049l";

/// Replaces stdin, which was read to its end, with the terminal if there is one.
pub fn reopen_stdin_from_terminal() -> io::Result<()> {
    if let Some(terminal) = clone_terminal_stream() {
        stdio::dup2_stdin(terminal)?;
    }
    Ok(())
}

/// Duplicates the first standard stream that is a terminal.
fn clone_terminal_stream() -> Option<OwnedFd> {
    let streams = [stdio::stdin(), stdio::stderr(), stdio::stdout()];
    let terminal = streams.into_iter().find(IsTerminal::is_terminal)?;
    terminal.try_clone_to_owned().ok()
}

/// Returns true if `stream` was opened through `/dev/tty`, the alias of the controlling terminal.
fn is_terminal_alias(stream: BorrowedFd) -> bool {
    let metadata = stream
        .try_clone_to_owned()
        .and_then(|stream| File::from(stream).metadata());
    match (metadata, std::fs::metadata("/dev/tty")) {
        (Ok(metadata), Ok(alias)) => stream.is_terminal() && metadata.rdev() == alias.rdev(),
        _ => false,
    }
}

/// Opens the controlling terminal through its own device file.
fn open_terminal_device() -> Option<OwnedFd> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let session_id = rustix::process::getsid(None).ok()?;
    for stream in [stdio::stdout(), stdio::stderr()] {
        if !is_terminal_alias(stream) && termios::tcgetsid(stream) == Ok(session_id) {
            let path = termios::ttyname(stream, Vec::new()).ok()?;
            return rustix::fs::open(path, flags, Mode::empty()).ok();
        }
    }

    let mut command = Command::new("ps");
    command.args(["-o", "tty=", "-p", &std::process::id().to_string()]);
    let _log = SubprocessLog::start(&command);
    let output = command.output().ok()?;
    let path = format!("/dev/{}", String::from_utf8_lossy(&output.stdout).trim());
    rustix::fs::open(path, flags, Mode::empty()).ok()
}

/// The terminal's settings from before another program used it. Dropping this restores them.
pub struct TerminalState {
    terminal: File,
    settings: Termios,
    /// Whether a program has run, which may have left the terminal on the alternate screen.
    is_reclaimed: bool,
}

impl TerminalState {
    /// Replaces a stdin that is `/dev/tty`, as under `xargs -o` or fzf, with the actual device.
    ///
    /// macOS cannot `poll` that alias, and tmux refuses to attach to it.
    pub fn resolve_stdin_alias() {
        if is_terminal_alias(stdio::stdin())
            && let Some(device) = open_terminal_device()
        {
            // On failure stdin remains the alias, which is enough for the dashboard on Linux.
            let _ = stdio::dup2_stdin(device);
        }
    }

    /// Saves the settings.
    ///
    /// Returns `None` without a terminal, or in a background job, which must not change it.
    pub fn save() -> Option<Self> {
        let terminal = File::from(clone_terminal_stream()?);
        if !is_foreground_job(&terminal) {
            return None;
        }
        Some(Self {
            settings: termios::tcgetattr(&terminal).ok()?,
            terminal,
            is_reclaimed: false,
        })
    }

    /// Restores the settings and modes after a program that may not have reset them.
    ///
    /// The program's last screen remains visible until this state is dropped.
    pub fn reclaim(&mut self) {
        // A shell that was killed leaves its own, now empty, process group in the foreground.
        let has_foreground_job = termios::tcgetpgrp(&self.terminal)
            .is_ok_and(|group| test_kill_process_group(group).is_ok());
        if !has_foreground_job {
            sys::with_disposition(libc::SIGTTOU, libc::SIG_IGN, || {
                let _ = termios::tcsetpgrp(&self.terminal, getpgrp());
            });
        }
        self.is_reclaimed = true;
        self.restore(RESET_MODES);
    }

    fn restore(&mut self, escape_sequences: &str) {
        // After Ctrl-Z and `bg`, the terminal belongs to the shell.
        if is_foreground_job(&self.terminal) {
            let _ = termios::tcsetattr(&self.terminal, OptionalActions::Now, &self.settings);
            let _ = self.terminal.write_all(escape_sequences.as_bytes());
        }
    }
}

impl Drop for TerminalState {
    fn drop(&mut self) {
        if self.is_reclaimed {
            self.restore(LEAVE_ALTERNATE_SCREEN);
        } else {
            self.restore("");
        }
    }
}

fn is_foreground_job(terminal: &File) -> bool {
    termios::tcgetpgrp(terminal) == Ok(getpgrp())
}

/// Returns true if a user can see a prompt and answer it.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Prints `prompt` and waits for one key. Keys that were typed before it are discarded.
pub fn prompt_key(prompt: &str) -> Result<char> {
    TerminalState::resolve_stdin_alias();
    let stdin = io::stdin();
    let poller = Poller::new(&[])?;

    let _saved_state = TerminalState::save();
    let mut settings = termios::tcgetattr(&stdin)?;
    settings.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    termios::tcsetattr(&stdin, OptionalActions::Now, &settings)?;
    termios::tcflush(&stdin, QueueSelector::IFlush)?;

    write!(io::stderr(), "{prompt}")?;
    let mut has_input = false;
    while !has_input && !signals::is_interrupted() {
        has_input = poller.wait(Some(stdin.as_fd()), None)?;
    }
    writeln!(io::stderr())?;
    if signals::is_interrupted() {
        return Err(Cancelled.into());
    }

    // A key may be several bytes, and "y" is often followed by Enter.
    let mut bytes = [0; 16];
    rustix::io::read(&stdin, &mut bytes)?;
    Ok(char::from(bytes[0]))
}

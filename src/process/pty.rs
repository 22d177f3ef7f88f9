//! A pseudoterminal for a child whose input and output gwt proxies.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::Pid;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{self, LocalModes, OptionalActions};

use super::spawn::spawn_child;
use super::sys;

/// The master side of a pseudoterminal.
pub struct Pty {
    /// Reads the child's output and writes its input.
    pub master: File,
}

impl Pty {
    /// Spawns `command` on a new pseudoterminal with the settings and size of gwt's own terminal.
    ///
    /// gwt's terminal is switched to raw mode, so that it passes bytes unchanged.
    pub fn spawn(mut command: Command) -> Result<(Self, Pid)> {
        let pty = Self::open()?;
        let slave = pty.open_slave()?;

        let mut settings = termios::tcgetattr(io::stdin())?;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        settings.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &settings)?;
        pty.sync_window_size();

        command
            .stdin(slave.try_clone()?)
            .stdout(slave.try_clone()?)
            .stderr(slave);
        sys::set_controlling_terminal(&mut command);
        let pid = Pid::from_child(&spawn_child(&mut command)?);
        Ok((pty, pid))
    }

    fn open() -> io::Result<Self> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        Ok(Self {
            master: master.into(),
        })
    }

    /// Returns another handle to the same pseudoterminal.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self {
            master: self.master.try_clone()?,
        })
    }

    /// Opens the child's side of the terminal, without making it the controlling terminal.
    pub fn open_slave(&self) -> io::Result<File> {
        let name = ptsname(&self.master, Vec::new())?;
        let path = OsStr::from_bytes(name.as_bytes());
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
    }

    /// Returns true if the kernel buffers the input of `slave` line by line.
    pub fn is_canonical(slave: &File) -> io::Result<bool> {
        let settings = termios::tcgetattr(slave)?;
        Ok(settings.local_modes.contains(LocalModes::ICANON))
    }

    /// Returns true if `slave` reads a line without echo, as a password prompt does.
    pub fn is_reading_password(slave: &File) -> io::Result<bool> {
        let modes = termios::tcgetattr(slave)?.local_modes;
        Ok(modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO))
    }

    /// Returns the number of input bytes that the child could read from `slave` now.
    pub fn count_unread_bytes(slave: &File) -> io::Result<usize> {
        // Linux moves written bytes to the input queue asynchronously; `poll` waits for that.
        let _ = poll(
            &mut [PollFd::new(slave, PollFlags::IN)],
            Some(&Timespec::default()),
        );
        Ok(rustix::io::ioctl_fionread(slave)? as usize)
    }

    /// Copies the size of gwt's own terminal to the pseudoterminal.
    pub fn sync_window_size(&self) {
        if let Ok(size) = termios::tcgetwinsize(io::stdin()) {
            let _ = termios::tcsetwinsize(&self.master, size);
        }
    }
}

//! A second gwt process that works for this one, connected to it by a socket.
//!
//! The socket is the helper's stdin, and its only link to the outside: it has no terminal, and its
//! stdout and stderr are discarded. Either process sees end of file as soon as the other one exits.

use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::lookup::get_executable_override;
use super::{ExitStatus, SubprocessLog, find_own_executable, signals, sys};

/// Refers to the running executable, even after its file has been replaced or deleted.
const PROC_SELF_EXE: &str = "/proc/self/exe";

/// The parent's handle to a helper process. Dropping it disconnects and waits for the helper.
pub struct HelperProcess {
    child: Child,
    socket: UnixStream,
    _log: SubprocessLog,
}

impl HelperProcess {
    /// Starts gwt with `args`, in a process session of its own.
    ///
    /// The helper must call [`connect_to_parent`] first.
    pub fn spawn(args: &[&str]) -> io::Result<Self> {
        // Ctrl-C does not reach the helper, so gwt has to survive it and stop the helper.
        signals::install_handlers();

        let (socket, helper_socket) = UnixStream::pair()?;
        let mut command = build_own_command()?;
        command
            .args(args)
            .stdin(OwnedFd::from(helper_socket))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        sys::start_new_session(&mut command);
        // A helper may outlive this process, and must not keep its caller's pipes open.
        sys::close_inherited_descriptors(&mut command);

        let log = SubprocessLog::start(&command);
        Ok(Self {
            child: command.spawn()?,
            socket,
            _log: log,
        })
    }

    /// Returns the socket that is connected to the helper.
    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Disconnects from the helper and waits until it has exited.
    pub fn disconnect_and_wait(&mut self) -> io::Result<ExitStatus> {
        // Unlike closing, this also takes effect while a forked child has a copy of the socket.
        let _ = self.socket.shutdown(Shutdown::Both);
        Ok(self.child.wait()?.into())
    }
}

impl Drop for HelperProcess {
    fn drop(&mut self) {
        let _ = self.disconnect_and_wait();
    }
}

/// Returns a command that runs gwt. On Linux, that is this very version, even after an upgrade.
pub fn build_own_command() -> io::Result<Command> {
    if get_executable_override().is_some() || !Path::new(PROC_SELF_EXE).exists() {
        return Ok(Command::new(find_own_executable()?));
    }
    let mut command = Command::new(PROC_SELF_EXE);
    command.arg0(std::env::args_os().next().unwrap_or_default());
    Ok(command)
}

/// Initializes this process as a helper, and returns the socket to its parent.
///
/// It must be called before any thread is spawned.
pub fn connect_to_parent() -> io::Result<UnixStream> {
    signals::install_handlers();

    restore_process_name();
    // In the parent's directory, this process would count as a user of that worktree.
    std::env::set_current_dir("/")?;

    // A child that inherited the socket would hide this process's exit from the parent.
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(socket.into())
}

/// Names this process after gwt's executable. Linux calls a process started from
/// [`PROC_SELF_EXE`] "exe", but `ProcessTable` recognizes gwt's processes by their name.
fn restore_process_name() {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if cfg!(target_os = "linux")
        && let Some(name) = program.file_name()
    {
        let _ = std::fs::write("/proc/self/comm", name.as_encoded_bytes());
    }
}

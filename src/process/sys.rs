//! Safe wrappers for the system calls that need `unsafe`.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use signal_hook::SigId;

use super::signals::Waker;

const TERMINAL_SIGNALS: [libc::c_int; 5] = [
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
];

/// Makes `command` start a new process session.
///
/// The child then has no controlling terminal, and its process group can be killed as a whole.
/// It does not inherit the mask of [`block_terminal_signals`], which concerns only gwt's terminal.
pub fn start_new_session(command: &mut Command) {
    // SAFETY: setsid and the functions that change the mask are async-signal-safe and allocate nothing.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            unblock_terminal_signals();
            Ok(())
        });
    }
}

/// Makes the child of `command` inherit no descriptor other than stdin, stdout and stderr.
///
/// Those that gwt opens are closed on `exec` anyway, but not those that gwt has itself inherited.
pub fn close_inherited_descriptors(command: &mut Command) {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let descriptors: Vec<libc::c_int> = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|descriptor| *descriptor > libc::STDERR_FILENO)
        .collect();
    // SAFETY: fcntl is async-signal-safe, touches no memory, and fails for a closed descriptor.
    unsafe {
        command.pre_exec(move || {
            for descriptor in &descriptors {
                libc::fcntl(*descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(())
        });
    }
}

/// Makes the child of `command` receive SIGTERM when the thread that spawned it exits.
#[cfg(target_os = "linux")]
pub fn terminate_with_parent(command: &mut Command) {
    use rustix::process::{Signal, set_parent_process_death_signal};

    // SAFETY: prctl is async-signal-safe and touches no memory.
    unsafe {
        command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?));
    }
}

/// Does nothing, since only Linux has a parent-death signal.
#[cfg(not(target_os = "linux"))]
pub fn terminate_with_parent(_command: &mut Command) {}

/// Makes `command` start a new process session whose controlling terminal is its stdin.
pub fn set_controlling_terminal(command: &mut Command) {
    start_new_session(command);
    // SAFETY: the ioctl is async-signal-safe and touches no memory.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?));
    }
}

/// Calls `waker` whenever `signal` arrives, until the returned id is unregistered.
///
/// Unlike `signal_hook::low_level::pipe`, this needs no file descriptor for each signal.
pub fn wake_on_signal(signal: i32, waker: Arc<Waker>) -> io::Result<SigId> {
    // SAFETY: `wake` makes one non-blocking write, and neither allocates, locks nor panics.
    unsafe { signal_hook::low_level::register(signal, move || waker.wake()) }
}

/// Runs `action` while `signal` has `disposition`, which is `SIG_DFL` or `SIG_IGN`.
pub fn with_disposition(signal: i32, disposition: libc::sighandler_t, action: impl FnOnce()) {
    // SAFETY: all zeroes is a valid sigaction, and the previous one is restored unchanged.
    unsafe {
        let mut temporary: libc::sigaction = std::mem::zeroed();
        let mut previous: libc::sigaction = std::mem::zeroed();
        temporary.sa_sigaction = disposition;
        libc::sigaction(signal, &temporary, &mut previous);
        action();
        libc::sigaction(signal, &previous, std::ptr::null_mut());
    }
}

/// Blocks the terminal's interrupt and stop signals in the calling thread.
///
/// Threads and processes that it starts inherit the mask.
pub fn block_terminal_signals() {
    change_terminal_signal_mask(libc::SIG_BLOCK);
}

/// Reverts [`block_terminal_signals`], for a thread that starts a program on the terminal.
pub fn unblock_terminal_signals() {
    change_terminal_signal_mask(libc::SIG_UNBLOCK);
}

fn change_terminal_signal_mask(operation: libc::c_int) {
    // SAFETY: the set is initialised before it is read, and only this thread's mask changes.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        for signal in TERMINAL_SIGNALS {
            libc::sigaddset(&mut signals, signal);
        }
        libc::pthread_sigmask(operation, &signals, std::ptr::null_mut());
    }
}

/// Returns the id of the process session of `pid`, or `None` if there is no such process.
///
/// rustix's wrapper assumes a positive result, but the session of a kernel thread is 0.
pub fn get_session_id(pid: i32) -> Option<i32> {
    // SAFETY: getsid touches no memory.
    let session_id = unsafe { libc::getsid(pid) };
    (session_id >= 0).then_some(session_id)
}

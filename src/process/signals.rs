//! Signals as flags to query and events to wait for, so that gwt can clean up before it exits.
//!
//! The handlers are installed on demand and never removed. Until then, signals have their default
//! action.

use std::io::{self, Read, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

use super::{CancellationToken, sys};

const INTERRUPT_SIGNALS: [i32; 2] = [SIGINT, SIGQUIT];
const TERMINATION_SIGNALS: [i32; 2] = [SIGTERM, SIGHUP];

static INTERRUPT: LazyLock<SignalFlag> = LazyLock::new(|| SignalFlag::register(INTERRUPT_SIGNALS));
static TERMINATION: LazyLock<SignalFlag> =
    LazyLock::new(|| SignalFlag::register(TERMINATION_SIGNALS));

/// The number of the last signal of a set that was received, or 0.
struct SignalFlag(Arc<AtomicUsize>);

impl SignalFlag {
    fn register(signals: [i32; 2]) -> Self {
        let flag = Arc::default();
        for signal in signals {
            // This fails only for signals that cannot be caught.
            let _ = signal_hook::flag::register_usize(signal, Arc::clone(&flag), signal as usize);
        }
        Self(flag)
    }

    fn get(&self) -> Option<i32> {
        match self.0.load(Ordering::SeqCst) {
            0 => None,
            signal => Some(signal as i32),
        }
    }

    fn clear(&self) {
        self.0.store(0, Ordering::SeqCst);
    }
}

/// Makes Ctrl-C and termination signals set flags instead of terminating gwt immediately.
pub fn install_handlers() {
    LazyLock::force(&INTERRUPT);
    LazyLock::force(&TERMINATION);
}

/// Returns true if [`install_handlers`] has been called.
pub(super) fn are_handlers_installed() -> bool {
    LazyLock::get(&TERMINATION).is_some()
}

/// Returns the termination signal that gwt has received, if any.
pub fn get_termination_signal() -> Option<i32> {
    LazyLock::get(&TERMINATION)?.get()
}

/// Returns true after Ctrl-C or a termination signal. Operations use a `CancellationToken` instead.
pub fn is_interrupted() -> bool {
    let interrupt_signal = LazyLock::get(&INTERRUPT).and_then(SignalFlag::get);
    interrupt_signal.is_some() || get_termination_signal().is_some()
}

/// Discards a Ctrl-C that has had its effect, so that it does not interrupt the next operation.
pub fn clear_interrupt() {
    INTERRUPT.clear();
}

/// Stops gwt's job as Ctrl-Z would, until `fg`. With no shell to resume it, this does nothing.
pub fn suspend_job() {
    sys::with_disposition(SIGTSTP, libc::SIG_DFL, || {
        let _ = kill_current_process_group(Signal::TSTP);
    });
}

/// Blocks a thread until a signal arrives, a descriptor is readable or a [`Waker`] is called.
///
/// It is a self-pipe, so a wake-up just before a wait is not lost.
pub struct Poller {
    receiver: UnixStream,
    waker: Arc<Waker>,
    registrations: Vec<SigId>,
}

/// Wakes a [`Poller`] from another thread.
#[derive(Debug)]
pub struct Waker(UnixStream);

impl Waker {
    /// Ends the poller's current or next wait. It is async-signal-safe.
    pub fn wake(&self) {
        // A full buffer means that a wake-up is already pending.
        let _ = (&self.0).write(&[0]);
    }
}

impl Poller {
    /// Returns a poller that wakes on `signals`, on Ctrl-C and on termination signals.
    pub fn new(signals: &[i32]) -> io::Result<Self> {
        // Handlers run in the order of registration, so the flags are set before a wake-up.
        install_handlers();

        let (receiver, sender) = UnixStream::pair()?;
        receiver.set_nonblocking(true)?;
        sender.set_nonblocking(true)?;
        let mut poller = Self {
            receiver,
            waker: Arc::new(Waker(sender)),
            registrations: Vec::new(),
        };
        for signal in [signals, &INTERRUPT_SIGNALS, &TERMINATION_SIGNALS].concat() {
            let registration = sys::wake_on_signal(signal, Arc::clone(&poller.waker))?;
            poller.registrations.push(registration);
        }
        Ok(poller)
    }

    /// Returns a poller that wakes when `cancellation` is cancelled, directly or by a signal.
    ///
    /// An earlier cancellation causes no wake-up, so check the token before the first wait.
    pub fn for_cancellation(cancellation: &CancellationToken) -> io::Result<Self> {
        let poller = Self::new(&[])?;
        cancellation.add_waker(&poller.waker);
        Ok(poller)
    }

    /// Returns a waker for this poller.
    pub fn create_waker(&self) -> io::Result<Waker> {
        self.waker.0.try_clone().map(Waker)
    }

    /// Waits for a wake-up, `input` or `timeout`. Returns true if `input` is readable or closed.
    pub fn wait(&self, input: Option<BorrowedFd>, timeout: Option<Duration>) -> io::Result<bool> {
        self.wait_for_any(input.as_slice(), timeout)
    }

    /// Like [`wait`](Self::wait), but returns true if any of `inputs` is readable or closed.
    pub(super) fn wait_for_any(
        &self,
        inputs: &[BorrowedFd],
        timeout: Option<Duration>,
    ) -> io::Result<bool> {
        let mut descriptors = vec![PollFd::new(&self.receiver, PollFlags::IN)];
        descriptors.extend(inputs.iter().map(|input| PollFd::new(input, PollFlags::IN)));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        match poll(&mut descriptors, timeout.as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }

        self.discard_wakeups();
        Ok(descriptors[1..]
            .iter()
            .any(|input| !input.revents().is_empty()))
    }

    fn discard_wakeups(&self) {
        while let Ok(1..) = (&self.receiver).read(&mut [0; 256]) {}
    }
}

impl Drop for Poller {
    fn drop(&mut self) {
        for registration in self.registrations.drain(..) {
            signal_hook::low_level::unregister(registration);
        }
    }
}

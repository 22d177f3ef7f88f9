//! A thread that polls a source at a fixed interval, and that can be paused.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::{SharedReporter, SharedUpdate};
use crate::process::spawn_worker;

/// State that is cheap to check and has no change notification.
pub(super) trait PolledSource: Send + 'static {
    /// The time between two calls to [`PolledSource::poll`].
    const POLL_INTERVAL: Duration;

    /// Reads the source, and returns an update for each change.
    fn read(&mut self) -> Vec<SharedUpdate>;

    /// Like [`PolledSource::read`], but may skip reading if a change is unlikely.
    fn poll(&mut self) -> Vec<SharedUpdate>;
}

enum Request {
    Pause,
    Resume,
    /// Read the source at once, then drop the sender.
    Flush(Sender<()>),
}

/// A handle to a polling thread. Dropping it stops the thread.
pub(super) struct PollingThread {
    requests: Sender<Request>,
}

impl PollingThread {
    /// Spawns a thread that polls `source` and sends its updates to `reporter`.
    pub fn start(source: impl PolledSource, reporter: SharedReporter) -> Self {
        let (requests, receiver) = channel();
        spawn_worker(move || run_polling_loop(source, &receiver, &reporter));
        Self { requests }
    }

    /// Stops polling until [`Self::resume`] is called.
    pub fn pause(&self) {
        self.send(Request::Pause);
    }

    /// Restarts polling after [`Self::pause`].
    pub fn resume(&self) {
        self.send(Request::Resume);
    }

    /// Blocks until the source has been read and any change has been reported.
    pub fn flush(&self) {
        let (done_sender, done) = channel();
        self.send(Request::Flush(done_sender));
        // Disconnection is the signal.
        let _ = done.recv();
    }

    fn send(&self, request: Request) {
        // This fails only if the thread has panicked, which the panic hook reports.
        let _ = self.requests.send(request);
    }
}

fn run_polling_loop<S: PolledSource>(
    mut source: S,
    requests: &Receiver<Request>,
    reporter: &SharedReporter,
) {
    let mut timeout = S::POLL_INTERVAL;
    loop {
        match requests.recv_timeout(timeout) {
            Ok(Request::Pause) => timeout = Duration::MAX,
            Ok(Request::Resume) => timeout = S::POLL_INTERVAL,
            Ok(Request::Flush(_done)) => {
                for update in source.read() {
                    reporter(update);
                }
            }
            Err(RecvTimeoutError::Timeout) => {
                for update in source.poll() {
                    reporter(update);
                }
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

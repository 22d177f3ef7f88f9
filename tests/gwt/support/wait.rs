//! Polling with a timeout.

use std::time::{Duration, Instant};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Returns how long a test waits for one condition. `GWT_TEST_TIMEOUT` sets it, in seconds.
pub(super) fn get_timeout() -> Duration {
    match std::env::var("GWT_TEST_TIMEOUT") {
        Ok(seconds) => Duration::from_secs(seconds.parse().unwrap()),
        Err(_) => DEFAULT_TIMEOUT,
    }
}

/// Calls `poll` until it returns a value. On timeout, panics with the text from `describe`.
#[track_caller]
pub fn wait_for_value<T>(mut poll: impl FnMut() -> Option<T>, describe: impl Fn() -> String) -> T {
    let deadline = Instant::now() + get_timeout();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(
            Instant::now() < deadline,
            "timed out waiting for {}",
            describe()
        );
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Calls `condition` until it is true. On timeout, panics with `description`.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    wait_for_value(|| condition().then_some(()), || description.into());
}

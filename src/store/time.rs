//! Unix timestamps, and ids that are derived from the clock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The number of seconds in a day.
pub const SECONDS_PER_DAY: u64 = 86_400;

/// File timestamps come from a coarse clock, which lags the system clock by less than this.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(30);

/// Returns `time` in seconds since the Unix epoch, or 0 if it is earlier.
pub fn to_unix_time(time: SystemTime) -> u64 {
    get_time_since_epoch(time).as_secs()
}

/// Returns the current time in seconds since the Unix epoch.
pub fn get_unix_time() -> u64 {
    to_unix_time(SystemTime::now())
}

/// Returns the seconds since `unix_time`, or 0 if that is in the future.
pub fn get_elapsed_secs(unix_time: u64) -> u64 {
    get_unix_time().saturating_sub(unix_time)
}

/// Sleeps until a file that is written gets a timestamp in the next second.
pub fn wait_for_next_second() {
    let elapsed_millis = get_time_since_epoch(SystemTime::now()).subsec_millis();
    let remaining = Duration::from_millis(u64::from(1000 - elapsed_millis));
    std::thread::sleep(remaining + FILE_CLOCK_LAG);
}

/// Returns an id that sorts by creation time and is unique within this process.
///
/// The id is the number of microseconds since the Unix epoch, in hexadecimal.
pub fn generate_id() -> String {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);

    let micros = get_time_since_epoch(SystemTime::now()).as_micros() as u64;
    let get_next_id = |last_id: u64| micros.max(last_id + 1);
    let last_id = LAST_ID
        .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |last_id| {
            Some(get_next_id(last_id))
        })
        .unwrap_or(0);
    format!("{:013x}", get_next_id(last_id))
}

fn get_time_since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_ids_increase_strictly() {
        let ids: Vec<String> = (0..1000).map(|_| generate_id()).collect();

        assert!(ids.is_sorted_by(|left, right| left < right));
    }

    #[test]
    fn time_before_epoch_is_zero() {
        assert_eq!(to_unix_time(UNIX_EPOCH - Duration::from_secs(5)), 0);
    }
}

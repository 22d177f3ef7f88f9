//! A cache on disk whose entries expire after a time to live (TTL).
//!
//! Each entry is one JSON file, named by the digest of its key and dated by its modification time.
//! A failure is cached too, so that a slow command that fails is not retried at once. The cache
//! only saves time, so no I/O error is returned: it must also work in a read-only home directory.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Durability, compute_digest, get_unix_time, to_unix_time, write_atomically};

/// The number of hex digits of a key's digest that form the file name.
const FILE_NAME_LENGTH: usize = 32;

/// A directory of cached results.
pub struct TtlCache {
    directory: PathBuf,
    value_ttl: Duration,
    failure_ttl: Duration,
}

/// The result of [`TtlCache::get`].
pub struct CacheLookup<T> {
    /// The cached value, even if it has expired. It is `None` for a miss or a cached failure.
    pub value: Option<T>,
    /// Whether an entry exists and has not expired.
    pub is_fresh: bool,
}

impl TtlCache {
    /// Creates a cache in `directory`, which need not exist yet.
    pub fn new(directory: PathBuf, value_ttl: Duration, failure_ttl: Duration) -> Self {
        Self {
            directory,
            value_ttl,
            failure_ttl,
        }
    }

    /// Returns the entry for `key`. An entry that cannot be read or parsed is a miss.
    pub fn get<T: DeserializeOwned>(&self, key: &[String]) -> CacheLookup<T> {
        let path = self.get_path(key);
        let content = std::fs::read(&path).unwrap_or_default();
        let Ok(value) = serde_json::from_slice::<Option<T>>(&content) else {
            return CacheLookup {
                value: None,
                is_fresh: false,
            };
        };

        let ttl = match value {
            Some(_) => self.value_ttl,
            None => self.failure_ttl,
        };
        let written_at = path
            .metadata()
            .and_then(|metadata| metadata.modified())
            .map_or(0, to_unix_time);
        // An entry from the future expires too, in case the clock has been set back.
        let is_fresh = get_unix_time().abs_diff(written_at) < ttl.as_secs();
        CacheLookup { value, is_fresh }
    }

    /// Stores `value` under `key`. A `value` of `None` records a failure.
    pub fn insert<T: Serialize>(&self, key: &[String], value: Option<&T>) {
        let path = self.get_path(key);
        if let Ok(content) = serde_json::to_vec(&value)
            && let Err(error) = write_atomically(&path, &content, Durability::Relaxed)
        {
            log::debug!("cannot write the cache entry {}: {error:#}", path.display());
        }
    }

    fn get_path(&self, key: &[String]) -> PathBuf {
        self.directory
            .join(&compute_digest(key)[..FILE_NAME_LENGTH])
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::SystemTime;

    use super::*;

    const KEY: &[String] = &[String::new()];

    fn create_cache(directory: PathBuf) -> TtlCache {
        TtlCache::new(directory, Duration::from_hours(1), Duration::from_mins(10))
    }

    /// Stores `value`, makes the entry `age_secs` old, and returns its value and freshness.
    fn look_up_after(value: Option<u32>, age_secs: u64) -> (Option<u32>, bool) {
        let directory = tempfile::tempdir().unwrap();
        let cache = create_cache(directory.path().join("cache"));
        cache.insert(KEY, value.as_ref());
        let modified_time = SystemTime::now() - Duration::from_secs(age_secs);
        let file = File::open(cache.get_path(KEY)).unwrap();
        file.set_modified(modified_time).unwrap();

        let lookup = cache.get(KEY);
        (lookup.value, lookup.is_fresh)
    }

    #[test]
    fn value_is_fresh_within_its_ttl() {
        assert_eq!(look_up_after(Some(7), 1800), (Some(7), true));
    }

    #[test]
    fn expired_value_is_still_returned() {
        assert_eq!(look_up_after(Some(7), 3600), (Some(7), false));
    }

    #[test]
    fn failure_has_its_own_ttl() {
        assert_eq!(look_up_after(None, 0), (None, true));
        assert_eq!(look_up_after(None, 600), (None, false));
    }

    #[test]
    fn corrupt_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let cache = create_cache(directory.path().into());
        std::fs::write(cache.get_path(KEY), "{").unwrap();

        let lookup = cache.get::<u32>(KEY);

        assert_eq!(lookup.value, None);
        assert!(!lookup.is_fresh);
    }
}

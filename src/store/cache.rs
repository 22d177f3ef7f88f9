//! A persistent cache without expiry: a key has to include everything that its value depends on.
//!
//! The cache file is bounded in size, and is always safe to delete.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{Durability, compute_digest, write_atomically};

/// When a larger cache is saved, the entries that have not been used are evicted.
const MAX_CACHE_BYTES: usize = 2 << 20;
const HASHED_KEY_LENGTH: usize = 32;

/// A thread-safe map from strings to JSON values. The default cache is empty and is never saved.
#[derive(Default)]
pub struct Cache {
    path: Option<PathBuf>,
    salt: String,
    state: Mutex<CacheState>,
}

#[derive(Default)]
struct CacheState {
    /// The values, by hashed key.
    entries: HashMap<String, Box<RawValue>>,
    /// The hashed keys that have been read or written since the last eviction.
    used_keys: HashSet<String>,
    is_dirty: bool,
}

impl Cache {
    /// Loads the cache at `path`, which is empty if the file cannot be read.
    ///
    /// `salt` and gwt's version are part of every key, so a change to either invalidates all.
    pub fn open(path: PathBuf, salt: &str) -> Self {
        let entries = std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        Self {
            path: Some(path),
            salt: format!("{} {salt}", env!("CARGO_PKG_VERSION")),
            state: Mutex::new(CacheState {
                entries,
                ..CacheState::default()
            }),
        }
    }

    /// Returns the value of `key`, or `None` if it is missing or is not a `T`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let hashed_key = self.hash_key(key);
        let mut state = self.lock_state();
        let value = serde_json::from_str(state.entries.get(&hashed_key)?.get()).ok()?;
        state.used_keys.insert(hashed_key);
        Some(value)
    }

    /// Sets the value of `key`, in memory until [`Self::save`] is called.
    pub fn insert<T: Serialize>(&self, key: &str, value: &T) {
        let Ok(value) = serde_json::value::to_raw_value(value) else {
            return;
        };
        let hashed_key = self.hash_key(key);

        let mut state = self.lock_state();
        let old_value = state.entries.get(&hashed_key);
        if old_value.is_none_or(|old_value| old_value.get() != value.get()) {
            state.is_dirty = true;
        }
        state.entries.insert(hashed_key.clone(), value);
        state.used_keys.insert(hashed_key);
    }

    /// Returns the value of each of `inputs`, in order.
    ///
    /// The inputs that are not cached are passed to a single call of `compute`, which has to
    /// return one value for each. It is not called if all are cached.
    pub fn get_or_compute_batch<I, T: Serialize + DeserializeOwned>(
        &self,
        inputs: &[I],
        get_key: impl Fn(&I) -> String,
        compute: impl FnOnce(&[&I]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut values: Vec<Option<T>> = inputs
            .iter()
            .map(|input| self.get(&get_key(input)))
            .collect();
        let missing_indices: Vec<usize> = (0..inputs.len())
            .filter(|index| values[*index].is_none())
            .collect();

        if !missing_indices.is_empty() {
            let missing_inputs: Vec<&I> = missing_indices
                .iter()
                .map(|index| &inputs[*index])
                .collect();
            let computed_values = compute(&missing_inputs)?;
            ensure!(
                computed_values.len() == missing_inputs.len(),
                "expected {} results, but got {}",
                missing_inputs.len(),
                computed_values.len()
            );
            for (index, value) in missing_indices.into_iter().zip(computed_values) {
                self.insert(&get_key(&inputs[index]), &value);
                values[index] = Some(value);
            }
        }
        Ok(values.into_iter().flatten().collect())
    }

    /// Writes the cache if it has changed. A failure costs only time, so it is just logged.
    pub fn save(&self) {
        let Some(path) = &self.path else {
            return;
        };
        let mut state = self.lock_state();
        if !state.is_dirty {
            return;
        }
        state.is_dirty = false;

        if state.compute_byte_size() > MAX_CACHE_BYTES {
            state.evict_unused_entries();
        }
        if let Ok(bytes) = serde_json::to_vec(&state.entries)
            && let Err(error) = write_atomically(path, &bytes, Durability::Relaxed)
        {
            log::debug!("the cache was not saved: {error:#}");
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, CacheState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hash_key(&self, key: &str) -> String {
        compute_digest([&self.salt, key])[..HASHED_KEY_LENGTH].into()
    }
}

impl CacheState {
    fn compute_byte_size(&self) -> usize {
        self.entries
            .iter()
            .map(|(key, value)| key.len() + value.get().len())
            .sum()
    }

    fn evict_unused_entries(&mut self) {
        let used_keys = std::mem::take(&mut self.used_keys);
        self.entries.retain(|key, _| used_keys.contains(key));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batch_computes_only_missing_values() {
        let cache = Cache::default();
        cache.insert("2", &20);

        let values = cache.get_or_compute_batch(&[1, 2, 3], i32::to_string, |missing| {
            assert_eq!(missing, [&1, &3]);
            Ok(vec![10, 30])
        });

        assert_eq!(values.unwrap(), [10, 20, 30]);
        assert_eq!(cache.get("3"), Some(30));
    }

    #[test]
    fn batch_rejects_wrong_result_count() {
        let cache = Cache::default();

        let result = cache.get_or_compute_batch(&[1, 2], i32::to_string, |_| Ok(vec![10]));

        assert_eq!(
            result.unwrap_err().to_string(),
            "expected 2 results, but got 1"
        );
        assert_eq!(cache.get::<i32>("1"), None);
    }

    #[test]
    fn saved_value_is_found_only_with_same_salt() {
        let temp_dir = tempfile::tempdir().unwrap();
        let path = temp_dir.path().join("cache.json");
        let cache = Cache::open(path.clone(), "a");
        cache.insert("key", &1);

        cache.save();

        assert_eq!(Cache::open(path.clone(), "a").get("key"), Some(1));
        assert_eq!(Cache::open(path, "b").get::<i32>("key"), None);
    }

    #[test]
    fn oversized_cache_evicts_unused_entries() {
        let temp_dir = tempfile::tempdir().unwrap();
        let path = temp_dir.path().join("cache.json");
        let cache = Cache::open(path.clone(), "");
        cache.insert("unused", &"x".repeat(MAX_CACHE_BYTES));
        cache.save();

        let cache = Cache::open(path.clone(), "");
        cache.insert("used", &1);
        cache.save();

        let cache = Cache::open(path, "");
        assert_eq!(cache.get::<String>("unused"), None);
        assert_eq!(cache.get("used"), Some(1));
    }
}

//! Versioned JSON records.
//!
//! A record that cannot be parsed is never overwritten: a corrupt one is renamed first, and one
//! from a newer version of gwt is left as it is.

use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Durability, Lock, format_path, write_atomically};
use crate::error::user_error;

/// The content of a record, as `specs/state.md` describes it.
pub trait RecordFormat: Serialize + DeserializeOwned + Default {
    /// The version that is written, and the newest that is read.
    const VERSION: u32;
    /// The durability of each write.
    const DURABILITY: Durability = Durability::Synced;
}

#[derive(Serialize)]
struct VersionedContent<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct VersionHeader {
    version: u32,
}

enum LoadResult<T> {
    Loaded(T),
    Missing,
    Corrupt,
    NewerVersion,
}

/// A JSON file that contains a `T`. The file need not exist.
pub struct Record<T> {
    path: PathBuf,
    content_type: PhantomData<T>,
}

impl<T: RecordFormat> Record<T> {
    /// Returns the record at `path`, without accessing the file.
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            content_type: PhantomData,
        }
    }

    /// Returns the content, or `T::default()` if it is missing or unreadable. Never writes.
    pub fn read(&self) -> T {
        match self.load() {
            Ok(LoadResult::Loaded(content)) => content,
            _ => T::default(),
        }
    }

    /// Applies `modify` to the content under the record's lock, and returns its result.
    pub fn update<R>(&self, modify: impl FnOnce(&mut T) -> R) -> Result<R> {
        let _lock = Lock::acquire_exclusive(&self.path.with_extension("lock"))?;
        let mut content = match self.load()? {
            LoadResult::Loaded(content) => content,
            LoadResult::Missing => T::default(),
            LoadResult::Corrupt => {
                self.rename_corrupt_file()?;
                T::default()
            }
            LoadResult::NewerVersion => {
                return Err(user_error(
                    format!("{} was written by a newer gwt", format_path(&self.path)),
                    "Upgrade gwt; the file was left as it is.",
                ));
            }
        };

        let result = modify(&mut content);
        self.create(&content)?;
        Ok(result)
    }

    /// Writes `content` without locking. The caller must be the only writer, or hold the lock.
    pub fn create(&self, content: &T) -> Result<()> {
        let json = serde_json::to_vec_pretty(&VersionedContent {
            version: T::VERSION,
            content,
        })?;
        write_atomically(&self.path, &json, T::DURABILITY)
    }

    fn load(&self) -> Result<LoadResult<T>> {
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(LoadResult::Missing),
            result => result.with_context(|| format!("cannot read {}", format_path(&self.path)))?,
        };

        let header = serde_json::from_slice::<VersionHeader>(&bytes);
        if header.is_ok_and(|header| header.version > T::VERSION) {
            return Ok(LoadResult::NewerVersion);
        }
        Ok(serde_json::from_slice(&bytes).map_or(LoadResult::Corrupt, LoadResult::Loaded))
    }

    /// Renames the file to `NAME.damaged-N`, with the lowest `N` that is unused.
    fn rename_corrupt_file(&self) -> Result<()> {
        let backup_path = (1..)
            .map(|number| self.path.with_extension(format!("damaged-{number}")))
            .find(|path| path.symlink_metadata().is_err())
            .context("every backup file name is in use")?;
        std::fs::rename(&self.path, backup_path)
            .with_context(|| format!("cannot rename the corrupt file {}", format_path(&self.path)))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use tempfile::TempDir;

    use super::*;

    #[derive(Serialize, Deserialize, Default)]
    struct Counter {
        count: u32,
    }

    impl RecordFormat for Counter {
        const VERSION: u32 = 1;
    }

    fn create_record() -> (TempDir, Record<Counter>) {
        let temp_dir = tempfile::tempdir().unwrap();
        let record = Record::new(temp_dir.path().join("counter.json"));
        (temp_dir, record)
    }

    fn increment_count(record: &Record<Counter>) -> Result<()> {
        record.update(|counter| counter.count += 1)
    }

    #[test]
    fn concurrent_updates_are_all_applied() {
        let (_temp_dir, record) = create_record();

        std::thread::scope(|scope| {
            for _ in 0..12 {
                scope.spawn(|| increment_count(&record).unwrap());
            }
        });

        assert_eq!(record.read().count, 12);
    }

    #[test]
    fn new_record_is_private() {
        let (_temp_dir, record) = create_record();

        increment_count(&record).unwrap();

        let mode = record.path.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }

    #[test]
    fn update_renames_corrupt_record() {
        let (temp_dir, record) = create_record();
        fs::write(&record.path, "{invalid").unwrap();

        increment_count(&record).unwrap();

        let backup_path = temp_dir.path().join("counter.damaged-1");
        assert_eq!(fs::read_to_string(backup_path).unwrap(), "{invalid");
        assert_eq!(record.read().count, 1);
    }

    #[test]
    fn update_rejects_newer_version() {
        let (_temp_dir, record) = create_record();
        let json = r#"{"version":2,"count":7}"#;
        fs::write(&record.path, json).unwrap();

        assert!(increment_count(&record).is_err());

        assert_eq!(fs::read_to_string(&record.path).unwrap(), json);
    }
}

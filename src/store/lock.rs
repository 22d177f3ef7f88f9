//! Advisory file locks. The kernel releases a lock when its holder exits, so none becomes stale.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::{create_private_dir, format_path};

/// A lock on a file, released when it is dropped. Acquiring it creates the file if needed.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Blocks until `path` is locked exclusively.
    pub fn acquire_exclusive(path: &Path) -> Result<Self> {
        let file = open_lock_file(path)?;
        file.lock().with_context(|| format_lock_error(path))?;
        Ok(Self(file))
    }

    /// Blocks until `path` is locked in shared mode.
    pub fn acquire_shared(path: &Path) -> Result<Self> {
        let file = open_lock_file(path)?;
        file.lock_shared()
            .with_context(|| format_lock_error(path))?;
        Ok(Self(file))
    }

    /// Locks `path` exclusively, or returns `None` if it is already locked.
    pub fn try_acquire_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = open_lock_file(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format_lock_error(path)),
        }
    }

    /// Returns true if `path` is locked exclusively.
    ///
    /// The check takes a shared lock, so concurrent checks do not mistake each other for a holder.
    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Returns a duplicate of the empty lock file, for use as a child process's stdin.
    ///
    /// If gwt is killed, the lock is then held until the child exits.
    pub fn clone_for_child(&self) -> Result<File> {
        Ok(self.0.try_clone()?)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing the file does not release the lock while a child has a duplicate descriptor.
        let _ = self.0.unlock();
    }
}

fn open_lock_file(path: &Path) -> Result<File> {
    if let Some(directory) = path.parent() {
        create_private_dir(directory)?;
    }
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
        .with_context(|| format_lock_error(path))
}

fn format_lock_error(path: &Path) -> String {
    format!("cannot lock {}", format_path(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_lock_blocks_exclusive_lock() {
        let temp_dir = tempfile::tempdir().unwrap();
        let path = temp_dir.path().join("lock");

        let _lock = Lock::acquire_shared(&path).unwrap();

        assert!(Lock::try_acquire_exclusive(&path).unwrap().is_none());
    }

    #[test]
    fn drop_releases_lock_despite_duplicate_descriptor() {
        let temp_dir = tempfile::tempdir().unwrap();
        let path = temp_dir.path().join("lock");
        let lock = Lock::acquire_exclusive(&path).unwrap();
        let _duplicate = lock.clone_for_child().unwrap();
        assert!(Lock::is_held(&path));

        drop(lock);

        assert!(!Lock::is_held(&path));
    }
}

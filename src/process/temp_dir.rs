//! Temporary directories that never outlive gwt.
//!
//! They are also removed if gwt exits while another thread uses them, or is terminated by a signal.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{signals, spawn_worker};

/// The directories that exist. `None` once gwt is exiting and no more may be created.
static DIRECTORIES: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));

fn lock_directories() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A temporary directory that is removed when it is dropped or gwt exits.
pub struct TempDir(tempfile::TempDir);

impl TempDir {
    /// Creates an empty directory in the system's temporary directory.
    pub fn new() -> io::Result<Self> {
        static SIGNAL_THREAD: Once = Once::new();
        SIGNAL_THREAD.call_once(spawn_signal_thread);
        let mut guard = lock_directories();
        let directories = guard
            .as_mut()
            .ok_or_else(|| io::Error::other("gwt is exiting"))?;
        let directory = tempfile::Builder::new().prefix("gwt-").tempdir()?;
        directories.push(directory.path().to_owned());
        Ok(Self(directory))
    }

    /// Returns the path of the directory.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        if let Some(directories) = lock_directories().as_mut() {
            remove_directory(self.path());
            directories.retain(|path| path != self.path());
        }
    }
}

/// Removes every `TempDir` that still exists. Called just before gwt exits.
pub fn remove_temp_dirs() {
    let mut directories = lock_directories();
    for path in directories.take().unwrap_or_default() {
        remove_directory(&path);
    }
}

fn remove_directory(path: &Path) {
    // A child process may still be creating files in the directory.
    const MAX_ATTEMPTS: usize = 10;
    for _ in 0..MAX_ATTEMPTS {
        if std::fs::remove_dir_all(path).is_ok() || !path.exists() {
            return;
        }
    }
}

/// Starts a thread that removes the directories before a signal terminates gwt. Once gwt handles
/// signals itself, the thread does nothing.
fn spawn_signal_thread() {
    let Ok(mut received_signals) = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM]) else {
        return;
    };
    spawn_worker(move || {
        for signal in received_signals.forever() {
            if !signals::are_handlers_installed() {
                remove_temp_dirs();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
}

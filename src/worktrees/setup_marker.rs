//! The marker of a worktree whose setup commands have not succeeded yet.
//!
//! It is a file in the worktree's git directory, with one flag on each line.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::find_git_dir;
use crate::store::Lock;

const MARKER_FILE: &str = "gwt-setup";
const REMOTE_FLAG: &str = "foreign\n";
const FAILED_FLAG: &str = "failed\n";

/// The setup marker of one worktree. The file exists only while the setup is pending.
pub struct SetupMarker {
    path: PathBuf,
}

impl SetupMarker {
    /// Returns the marker of `worktree`, or `None` if that has no git directory.
    pub fn for_worktree(worktree: &Path) -> Option<Self> {
        let path = find_git_dir(worktree)?.join(MARKER_FILE);
        Some(Self { path })
    }

    /// Returns true if the setup commands have yet to succeed.
    pub fn is_pending(&self) -> bool {
        self.path.exists()
    }

    /// Returns true if the worktree was created from a remote branch, so that anyone may have
    /// written the files that the commands act on.
    pub fn is_from_remote(&self) -> bool {
        self.has_flag(REMOTE_FLAG)
    }

    /// Returns true if an earlier run of the setup commands failed.
    pub fn has_failed(&self) -> bool {
        self.has_flag(FAILED_FLAG)
    }

    fn has_flag(&self, flag: &str) -> bool {
        fs::read_to_string(&self.path).is_ok_and(|content| content.contains(flag))
    }

    /// Marks the setup as pending.
    pub(super) fn create(&self, is_from_remote: bool) -> Result<()> {
        let content = if is_from_remote { REMOTE_FLAG } else { "" };
        Ok(fs::write(&self.path, content)?)
    }

    /// Records that the setup commands failed. The setup remains pending.
    pub fn record_failure(&self) -> Result<()> {
        let mut content = String::new();
        if self.is_from_remote() {
            content.push_str(REMOTE_FLAG);
        }
        content.push_str(FAILED_FLAG);
        Ok(fs::write(&self.path, content)?)
    }

    /// Waits for the lock that is held while the setup commands run.
    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire_exclusive(&self.path.with_extension("lock"))
    }

    /// Marks the setup as done.
    pub fn remove(&self) -> Result<()> {
        Ok(fs::remove_file(&self.path)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failure_preserves_remote_flag() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(MARKER_FILE);
        let marker = SetupMarker { path };
        marker.create(true).unwrap();

        marker.record_failure().unwrap();

        let content = fs::read_to_string(&marker.path).unwrap();
        assert_eq!(content, "foreign\nfailed\n");
    }
}

//! A faster status for large worktrees.
//!
//! gwt never lets `git status` write a worktree's index. It may write a private copy, in which it
//! caches the files and directories that it need not read again.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::NamedTempFile;

use super::command::Git;
use super::index::{copy_index, format_index_version, get_index_path, read_entry_count};
use super::status::{add_declared_submodule_edits, read_status, read_status_entries};
use super::{Repo, StatusEntry};
use crate::store::{SECONDS_PER_DAY, compute_digest, create_private_dir, get_unix_time};

/// With fewer entries, copying the index takes more time than it saves.
const MIN_INDEX_ENTRIES: u32 = 2000;
const MAX_COPY_AGE_SECS: u64 = 7 * SECONDS_PER_DAY;
const WORKTREE_ID_LENGTH: usize = 16;

impl Repo {
    /// Returns the uncommitted changes of `worktree`, through a cached index if it is large.
    ///
    /// The result is only for display. A decision has to use [`super::FullStatus`].
    pub fn read_status_with_cached_index(&self, worktree: &Path) -> Result<Vec<StatusEntry>> {
        let Some(mut entries) = self.read_status_through_copy(worktree) else {
            return read_status(worktree);
        };
        add_declared_submodule_edits(worktree, &mut entries)?;
        Ok(entries)
    }

    /// Returns `None` if `worktree` is too small for a copy, or if any step fails.
    fn read_status_through_copy(&self, worktree: &Path) -> Option<Vec<StatusEntry>> {
        let index_path = get_index_path(worktree).ok()?;
        let entry_count = read_entry_count(&index_path)?;
        if entry_count < MIN_INDEX_ENTRIES {
            return None;
        }

        let cache_directory = self.state_dir().join("cache/indexes");
        let copy_path = ensure_index_copy(&cache_directory, worktree, &index_path).ok()?;
        let git = Git::new(worktree)
            .env("GIT_INDEX_FILE", &copy_path)
            .env("GIT_OPTIONAL_LOCKS", "1")
            .without_hooks()
            .config("core.untrackedCache", "true")
            .config("core.splitIndex", "false");

        match read_status_entries(git) {
            // git treats a copy that another process has deleted as an empty index.
            Ok(entries) if read_entry_count(&copy_path) == Some(entry_count) => Some(entries),
            _ => {
                let _ = fs::remove_file(&copy_path);
                None
            }
        }
    }
}

/// Returns the path of a copy of the current version of `index_path`, creating it if needed.
fn ensure_index_copy(
    cache_directory: &Path,
    worktree: &Path,
    index_path: &Path,
) -> Result<PathBuf> {
    let digest = compute_digest([worktree.as_os_str().as_encoded_bytes()]);
    let worktree_id = &digest[..WORKTREE_ID_LENGTH];
    let version = format_index_version(&index_path.metadata()?);
    let copy_path = cache_directory.join(format!("{worktree_id}-{version}"));
    if copy_path.exists() {
        return Ok(copy_path);
    }

    create_private_dir(cache_directory)?;
    remove_stale_copies(cache_directory, worktree_id)?;

    // The index may have been replaced since its version was read.
    let temp_path = NamedTempFile::new_in(cache_directory)?.into_temp_path();
    let copied_version = copy_index(index_path, &temp_path)?;
    let copy_path = cache_directory.join(format!("{worktree_id}-{copied_version}"));
    temp_path.persist(&copy_path)?;
    Ok(copy_path)
}

/// Removes the copies for `worktree_id`, and the expired copies for other worktrees.
fn remove_stale_copies(cache_directory: &Path, worktree_id: &str) -> Result<()> {
    for entry in fs::read_dir(cache_directory)?.flatten() {
        let is_expired = entry.metadata().is_ok_and(|metadata| {
            get_unix_time().abs_diff(metadata.ctime().unsigned_abs()) > MAX_COPY_AGE_SECS
        });
        if is_expired || entry.file_name().to_string_lossy().starts_with(worktree_id) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

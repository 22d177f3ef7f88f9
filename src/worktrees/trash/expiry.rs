//! Limits the disk usage of the trash: an entry's build caches are deleted after a day, and the
//! rest when the entry expires.
//!
//! Only files that provably belong to this repository are deleted.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::store::{
    EntryState, delete_record, list_entry_states, open_record, read_entries_in_state,
};
use super::{Trash, TrashEntry, list_entries};
use crate::git::{self, Repo, WorktreeAdminDir};
use crate::store::{Lock, SECONDS_PER_DAY, format_path, get_unix_time, remove_directory};
use crate::text::pluralize;

/// The start of a `CACHEDIR.TAG` file, by the Cache Directory Tagging Specification.
const CACHE_TAG_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// The entries that [`Trash::purge`] deletes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PurgeScope {
    /// The entries whose expiry time has passed.
    Expired,
    /// Every entry.
    All,
}

/// The result of [`Trash::purge`].
#[derive(Debug, Default)]
pub struct PurgeOutcome {
    /// The number of entries that were deleted.
    pub entry_count: usize,
    /// The directories of deleted entries that were kept, because they are not provably this
    /// repository's.
    pub foreign_directories: Vec<PathBuf>,
}

impl fmt::Display for PurgeOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Deleted {}.", pluralize(self.entry_count, "removal"))?;
        for directory in &self.foreign_directories {
            write!(
                f,
                "\n{} was kept, since it may belong to another repository.",
                format_path(directory)
            )?;
        }
        Ok(())
    }
}

/// Returns true if `directory` is a `node_modules` or has a valid `CACHEDIR.TAG`.
pub fn is_build_cache(directory: &Path) -> bool {
    if directory.ends_with("node_modules") {
        return true;
    }
    let tag_path = directory.join("CACHEDIR.TAG");
    tag_path.is_file() && fs::read(tag_path).is_ok_and(|tag| tag.starts_with(CACHE_TAG_SIGNATURE))
}

/// Returns true if [`Trash::purge`] has anything to do for [`PurgeScope::Expired`].
pub fn is_purge_due(repo: &Repo) -> bool {
    list_entries(repo)
        .iter()
        .any(|entry| entry.is_expired() || entry.has_expired_caches())
        || list_entry_states(repo)
            .iter()
            .any(|(_, state)| *state == EntryState::Deleting)
}

impl TrashEntry {
    fn is_expired(&self) -> bool {
        get_unix_time() >= self.expires_at
    }

    fn has_expired_caches(&self) -> bool {
        self.deleted_caches.is_none()
            && self.owns_files()
            && get_unix_time() >= self.removed_at + SECONDS_PER_DAY
    }
}

impl Trash<'_> {
    /// Permanently deletes the entries in `scope`, and the expired build caches of the others.
    pub fn purge(self, scope: PurgeScope) -> Result<PurgeOutcome> {
        let repo = self.repo;
        let mut outcome = PurgeOutcome::default();
        for entry in list_entries(repo) {
            if scope == PurgeScope::All || entry.is_expired() {
                self.change_state(&entry, EntryState::Kept, EntryState::Deleting)?;
                outcome.entry_count += 1;
            } else if entry.has_expired_caches() {
                self.delete_build_caches(&entry)?;
            }
        }

        // Deleting files is slow, so it runs under a lock that does not block removals.
        drop(self);
        let _lock = Lock::acquire_exclusive(&repo.state_dir().join("locks/deleting"))?;
        for entry in read_entries_in_state(repo, EntryState::Deleting) {
            if let Some(files_directory) = entry.files_directory() {
                if entry.owns_files() {
                    delete_worktree_files(&files_directory)?;
                } else if files_directory.exists() {
                    outcome.foreign_directories.push(files_directory);
                }
            }
            if let Some(worktree) = &entry.worktree {
                let admin_dir = worktree.admin_dir(repo);
                if admin_dir.is_hidden() {
                    remove_directory(&admin_dir.0)?;
                }
            }
            delete_record(repo, &entry, EntryState::Deleting)?;
        }
        Ok(outcome)
    }

    fn delete_build_caches(&self, entry: &TrashEntry) -> Result<()> {
        let (Some(worktree), Some(files_directory)) = (&entry.worktree, entry.files_directory())
        else {
            return Ok(());
        };

        // If git cannot list the ignored paths, no directory counts as a cache.
        let admin_dir = worktree.admin_dir(self.repo);
        let caches = list_build_caches(&files_directory, &admin_dir).unwrap_or_default();
        let mut deleted_caches = Vec::new();
        for cache in caches {
            remove_directory(&files_directory.join(&cache))?;
            deleted_caches.push(cache.display().to_string());
        }

        open_record(self.repo, &entry.id, EntryState::Kept)
            .update(|entry| entry.deleted_caches = Some(deleted_caches))
    }
}

/// Deletes `directory`, subdirectories first: after an interruption, its `.git` file proves that
/// the rest may be deleted.
fn delete_worktree_files(directory: &Path) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_directory(&entry.path())?;
        }
    }
    remove_directory(directory)
}

/// Returns the ignored build caches that contain no tracked file and no repository, relative to
/// `worktree`.
fn list_build_caches(worktree: &Path, admin_dir: &WorktreeAdminDir) -> Result<Vec<PathBuf>> {
    let mut caches = Vec::new();
    for ignored_path in git::list_ignored_in_trash(worktree, admin_dir)? {
        let mut walk = WalkDir::new(worktree.join(ignored_path))
            .follow_root_links(false)
            .into_iter()
            .filter_entry(is_directory);
        while let Some(entry) = walk.next() {
            let directory = entry?.into_path();
            if is_repository(&directory) {
                walk.skip_current_dir();
            } else if is_build_cache(&directory) {
                walk.skip_current_dir();
                if !may_contain_repository(&directory) {
                    caches.push(directory.strip_prefix(worktree)?.to_owned());
                }
            }
        }
    }
    Ok(caches)
}

fn is_directory(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
}

fn is_repository(directory: &Path) -> bool {
    directory.join(".git").exists()
        || (directory.join("HEAD").is_file() && directory.join("objects").is_dir())
}

/// Returns true if `directory` contains a repository, or cannot be read in full.
fn may_contain_repository(directory: &Path) -> bool {
    WalkDir::new(directory)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(is_directory)
        .any(|entry| match entry {
            Ok(entry) => is_repository(entry.path()),
            Err(_) => true,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cache_tag_needs_signature() {
        let directory = tempfile::tempdir().unwrap();
        let tag_path = directory.path().join("CACHEDIR.TAG");

        fs::write(&tag_path, "not a signature").unwrap();
        assert!(!is_build_cache(directory.path()));

        fs::write(&tag_path, CACHE_TAG_SIGNATURE).unwrap();
        assert!(is_build_cache(directory.path()));
    }

    #[test]
    fn nested_repository_is_detected() {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir_all(directory.path().join("package/src")).unwrap();
        assert!(!may_contain_repository(directory.path()));

        fs::create_dir(directory.path().join("package/.git")).unwrap();
        assert!(may_contain_repository(directory.path()));
    }
}

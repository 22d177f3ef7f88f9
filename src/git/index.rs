//! Index files, and copies of them that git can modify without affecting the worktree's own.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::StatusEntry;
use super::command::Git;
use super::worktree::find_git_dir;

/// The position of the number of entries in the header of an index file.
const ENTRY_COUNT_OFFSET: u64 = 8;

/// A temporary copy of an index in the same directory, so that it can be renamed over the index.
pub(super) struct SiblingCopy {
    pub path: TempPath,
    /// The version of the index that was copied, from [`format_index_version`].
    pub source_version: String,
}

impl SiblingCopy {
    /// Copies `index_path` to a unique name, which no other process uses.
    pub fn create(index_path: &Path) -> Result<Self> {
        let directory = index_path
            .parent()
            .context("the index has no parent directory")?;
        let path = NamedTempFile::new_in(directory)?.into_temp_path();
        let source_version = copy_index(index_path, &path)?;
        Ok(Self {
            path,
            source_version,
        })
    }
}

/// Returns the path of the index of `worktree`.
pub(super) fn get_index_path(worktree: &Path) -> Result<PathBuf> {
    let git_dir = find_git_dir(worktree).context("the worktree no longer exists")?;
    Ok(git_dir.join("index"))
}

/// Copies the index `source` to `destination`, and returns the version that was copied.
///
/// The copy keeps the modification time, from which git decides which files to read again.
pub(super) fn copy_index(source: &Path, destination: &Path) -> Result<String> {
    let mut source_file = File::open(source).context("cannot read the index")?;
    let mut destination_file = File::create(destination)?;
    let metadata = source_file.metadata()?;
    std::io::copy(&mut source_file, &mut destination_file)?;
    destination_file.set_modified(metadata.modified()?)?;
    Ok(format_index_version(&metadata))
}

/// Returns a string that changes whenever the index does, since git always replaces the file.
pub(super) fn format_index_version(metadata: &Metadata) -> String {
    format!(
        "{:x}-{:x}-{:x}-{:x}",
        metadata.ino(),
        metadata.len(),
        metadata.mtime(),
        metadata.mtime_nsec()
    )
}

/// Returns the number of entries in the index at `index_path`, from its header.
pub(super) fn read_entry_count(index_path: &Path) -> Option<u32> {
    let mut bytes = [0; 4];
    let file = File::open(index_path).ok()?;
    file.read_exact_at(&mut bytes, ENTRY_COUNT_OFFSET).ok()?;
    Some(u32::from_be_bytes(bytes))
}

/// Returns the number of files that git tracks in `worktree`, or 0 if its index is unreadable.
pub fn count_tracked_files(worktree: &Path) -> u32 {
    get_index_path(worktree)
        .ok()
        .and_then(|index_path| read_entry_count(&index_path))
        .unwrap_or(0)
}

/// Stages `files` as they are on disk, and no others, in the index that `build_git` selects.
pub(super) fn stage_files(build_git: impl Fn() -> Git, files: &[&StatusEntry]) -> Result<()> {
    let mut deleted_paths = Vec::new();
    let mut existing_paths = Vec::new();
    for file in files {
        if !file.is_unstaged() || file.is_nested_repository() {
            continue;
        }
        if file.is_deleted() {
            deleted_paths.push(&file.path);
        } else {
            existing_paths.push(&file.path);
        }
    }

    // Deletions are first and forced, since a directory or a symlink may have replaced the file.
    if !deleted_paths.is_empty() {
        build_git()
            .args(["update-index", "--force-remove", "-z", "--stdin"])
            .stdin_paths(deleted_paths)?
            .run()?;
    }
    if !existing_paths.is_empty() {
        build_git()
            .args(["update-index", "--add", "--remove", "--replace"])
            .args(["-z", "--stdin"])
            .stdin_paths(existing_paths)?
            .run()?;
    }
    Ok(())
}

/// Returns the staged content of `path` in `worktree`, as it would be checked out.
pub fn read_staged_file(worktree: &Path, path: &Path) -> Result<Vec<u8>> {
    let mut object_name = OsString::from(":0:");
    object_name.push(path);
    Git::new(worktree)
        .offline()
        .args(["cat-file", "--filters"])
        .arg(object_name)
        .read_bytes()
}

/// Updates the stat data in the index of `worktree`, so that a status reads no unchanged file.
///
/// git refreshes a copy, so the index is locked only while the copy replaces it. The copy is
/// discarded if another process has changed the index in the meantime, or holds its lock.
pub fn refresh_index(worktree: &Path) -> Result<()> {
    let index_path = get_index_path(worktree)?;
    let copy = SiblingCopy::create(&index_path)?;
    Git::new(worktree)
        .offline()
        .without_hooks()
        .env("GIT_INDEX_FILE", &copy.path)
        .args(["update-index", "-q", "--ignore-submodules", "--refresh"])
        .run()?;

    let lock_path = index_path.with_extension("lock");
    match fs::hard_link(&copy.path, &lock_path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        result => result.context("cannot lock the index")?,
    }

    let is_unchanged = index_path
        .metadata()
        .is_ok_and(|metadata| format_index_version(&metadata) == copy.source_version);
    if is_unchanged {
        fs::rename(lock_path, index_path)?;
    } else {
        fs::remove_file(lock_path)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refresh_skips_locked_index() {
        let temp_dir = tempfile::tempdir().unwrap();
        let worktree = temp_dir.path();
        Git::new(worktree).arg("init").run().unwrap();
        Git::new(worktree)
            .args(["read-tree", "--empty"])
            .run()
            .unwrap();
        let lock_path = worktree.join(".git/index.lock");
        fs::write(&lock_path, "held").unwrap();

        refresh_index(worktree).unwrap();

        assert_eq!(fs::read_to_string(lock_path).unwrap(), "held");
    }
}

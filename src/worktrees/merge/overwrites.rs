//! Finds the files that a merge would destroy in the target's worktree.
//!
//! git protects ignored files only in a fast-forward, so the file system is examined here.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::git::{ChangedFile, StatusEntry};
use crate::worktrees::path_set::PathSet;

/// A path that a merge changes in the target.
pub struct PathChange {
    /// The path, relative to the worktree.
    pub path: PathBuf,
    /// What happens to the path.
    pub kind: ChangeKind,
}

/// What a merge does to a path.
#[derive(Clone, Copy, PartialEq)]
pub enum ChangeKind {
    /// A file is created.
    Added,
    /// The content or the mode of a file changes.
    Modified,
    /// A file is deleted.
    Deleted,
    /// A submodule's commit changes, or the submodule is deleted. git leaves its directory alone.
    Submodule,
}

impl From<&ChangedFile> for PathChange {
    fn from(file: &ChangedFile) -> Self {
        let kind = if file.get_old_id().is_none() {
            ChangeKind::Added
        } else if file.was_gitlink()
            && (file.get_new_id().is_none() || file.get_new_gitlink().is_some())
        {
            ChangeKind::Submodule
        } else if file.get_new_id().is_none() {
            ChangeKind::Deleted
        } else {
            ChangeKind::Modified
        };
        Self {
            path: file.path.clone(),
            kind,
        }
    }
}

/// Returns the paths at which `changes` would overwrite something in `worktree` that no commit has.
pub fn find_overwritten_paths(
    worktree: &Path,
    changes: &[PathChange],
    uncommitted: &[StatusEntry],
) -> Vec<PathBuf> {
    let uncommitted_paths: PathSet = uncommitted.iter().map(|file| file.path.clone()).collect();
    let mut scanner = OverwriteScanner::new(worktree, changes);

    let mut overwritten_paths = Vec::new();
    for change in changes {
        if uncommitted_paths.overlaps(&change.path) {
            overwritten_paths.push(change.path.clone());
        } else if let Some(path) = scanner.find_overwritten_path(change) {
            overwritten_paths.push(path);
        }
    }
    overwritten_paths.dedup();
    overwritten_paths
}

/// The identity of a file. Unlike a path, it is also unique on a file system that ignores case.
#[derive(PartialEq, Eq, Hash)]
struct FileId {
    device: u64,
    inode: u64,
}

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        }
    }
}

/// Compares the changes of a merge with the files in a worktree.
struct OverwriteScanner<'a> {
    worktree: &'a Path,
    /// The tracked files that the merge deletes.
    deleted_files: HashSet<FileId>,
    /// The paths that are known to be directories, as are all their ancestors.
    verified_directories: HashSet<PathBuf>,
}

impl<'a> OverwriteScanner<'a> {
    fn new(worktree: &'a Path, changes: &[PathChange]) -> Self {
        let mut scanner = Self {
            worktree,
            deleted_files: HashSet::new(),
            verified_directories: HashSet::new(),
        };
        for change in changes {
            if change.kind == ChangeKind::Deleted
                && let Some(metadata) = scanner.read_metadata(&change.path)
            {
                scanner.deleted_files.insert(FileId::from(&metadata));
            }
        }
        scanner
    }

    fn read_metadata(&self, path: &Path) -> Option<Metadata> {
        self.worktree.join(path).symlink_metadata().ok()
    }

    fn is_deleted_by_merge(&self, metadata: &Metadata) -> bool {
        self.deleted_files.contains(&FileId::from(metadata))
    }

    /// Returns the path of `change`, or the ancestor of it, that `change` would overwrite.
    fn find_overwritten_path(&mut self, change: &PathChange) -> Option<PathBuf> {
        let mut ancestor = PathBuf::new();
        for component in change.path.parent()?.components() {
            ancestor.push(component);
            if self.verified_directories.contains(&ancestor) {
                continue;
            }
            let metadata = self.read_metadata(&ancestor)?;
            if !metadata.is_dir() {
                if self.is_deleted_by_merge(&metadata) {
                    return None;
                }
                return Some(ancestor);
            }
            self.verified_directories.insert(ancestor.clone());
        }

        let metadata = self.read_metadata(&change.path)?;
        let is_overwritten = match change.kind {
            ChangeKind::Submodule => !metadata.is_dir(),
            _ if metadata.is_dir() => self.has_undeleted_file(&change.path),
            ChangeKind::Added => !self.is_deleted_by_merge(&metadata),
            ChangeKind::Modified | ChangeKind::Deleted => false,
        };
        is_overwritten.then(|| change.path.clone())
    }

    /// Returns true if `directory` contains anything but the tracked files that the merge deletes.
    fn has_undeleted_file(&self, directory: &Path) -> bool {
        WalkDir::new(self.worktree.join(directory))
            .into_iter()
            .any(|entry| match entry.and_then(|entry| entry.metadata()) {
                Ok(metadata) => !metadata.is_dir() && !self.is_deleted_by_merge(&metadata),
                Err(_) => true,
            })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Returns the overwritten paths in a worktree that contains only the file `existing_path`.
    fn find_overwrites(existing_path: &str, changes: &[(ChangeKind, &str)]) -> Vec<PathBuf> {
        let worktree = tempfile::tempdir().unwrap();
        let existing_path = worktree.path().join(existing_path);
        fs::create_dir_all(existing_path.parent().unwrap()).unwrap();
        fs::write(existing_path, "").unwrap();

        let changes: Vec<PathChange> = changes
            .iter()
            .map(|&(kind, path)| PathChange {
                path: path.into(),
                kind,
            })
            .collect();
        find_overwritten_paths(worktree.path(), &changes, &[])
    }

    #[test]
    fn added_file_overwrites_ignored_file() {
        let paths = find_overwrites(".env", &[(ChangeKind::Added, ".env")]);

        assert_eq!(paths, [Path::new(".env")]);
    }

    #[test]
    fn added_directory_overwrites_file() {
        let paths = find_overwrites("build", &[(ChangeKind::Added, "build/run.sh")]);

        assert_eq!(paths, [Path::new("build")]);
    }

    #[test]
    fn added_file_overwrites_nonempty_directory() {
        let paths = find_overwrites("build/output", &[(ChangeKind::Added, "build")]);

        assert_eq!(paths, [Path::new("build")]);
    }

    #[test]
    fn file_that_merge_deletes_is_not_overwritten() {
        let changes = [
            (ChangeKind::Deleted, "build"),
            (ChangeKind::Added, "build/run.sh"),
        ];

        assert_eq!(find_overwrites("build", &changes), Vec::<PathBuf>::new());
    }
}

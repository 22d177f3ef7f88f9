//! The uncommitted changes of a worktree, and the line count of all its work.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::diff::read_unless_binary;
use crate::git::{self, DiffStat, MAX_TEXT_FILE_BYTES, Oid, Repo, StatusEntry, Worktree};
use crate::store::Cache;

/// The amount of untracked text that is read. An unignored build directory can have gigabytes.
const MAX_UNTRACKED_BYTES: u64 = 64 << 20;

/// The number of lines that a branch has changed.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct LineCount {
    /// The added and deleted lines.
    pub lines: DiffStat,
    /// Whether some untracked files were not counted, so that `lines.added` is a lower bound.
    pub is_truncated: bool,
}

/// The uncommitted changes of a worktree, for display. A removal reads its own status.
#[derive(Clone, Default, PartialEq)]
pub struct UncommittedChanges {
    /// The modified, staged and untracked files.
    pub files: Vec<StatusEntry>,
    /// A digest that changes whenever the uncommitted changes do.
    pub fingerprint: String,
    /// The git operation that is in progress, such as "rebase".
    pub operation: Option<&'static str>,
}

impl UncommittedChanges {
    /// Reads the status of `worktree`, without locking its index.
    pub fn load(repo: &Repo, worktree: &Worktree) -> Result<Self> {
        let files = repo.read_status_with_cached_index(&worktree.path)?;
        Ok(Self {
            fingerprint: git::compute_status_fingerprint(&worktree.path, &files),
            files,
            operation: git::find_operation_in_progress(&worktree.path),
        })
    }

    /// Iterates over the paths of the untracked files, relative to the worktree.
    pub fn iter_untracked_paths(&self) -> impl Iterator<Item = &Path> {
        self.files
            .iter()
            .filter(|file| file.is_untracked())
            .map(|file| file.path.as_path())
    }

    /// Counts the lines changed from `start_commit` to the files on disk, untracked ones included.
    pub fn count_lines_since(
        &self,
        worktree: &Worktree,
        start_commit: Option<&Oid>,
        cache: &Cache,
    ) -> Result<LineCount> {
        let cache_key = format!(
            "line count {start_commit:?} {:?} {}",
            worktree.commit, self.fingerprint
        );
        if let Some(line_count) = cache.get(&cache_key) {
            return Ok(line_count);
        }

        let mut line_count = LineCount::default();
        if let Some(start_commit) = start_commit {
            line_count.lines = git::compute_worktree_diff_stat(&worktree.path, start_commit)?;
        }
        line_count.add_untracked_files(&worktree.path, self.iter_untracked_paths());

        cache.insert(&cache_key, &line_count);
        Ok(line_count)
    }
}

impl LineCount {
    /// Adds the lines of the text files among `paths`, which are relative to `worktree`.
    fn add_untracked_files<'a>(&mut self, worktree: &Path, paths: impl Iterator<Item = &'a Path>) {
        let mut remaining_bytes = MAX_UNTRACKED_BYTES;
        for path in paths {
            let path = worktree.join(path);
            let size = match path.symlink_metadata() {
                Ok(metadata) if metadata.is_file() => metadata.len(),
                _ => continue,
            };

            // As for a tracked file, the lines of a large one are not counted. Its start is still
            // read, because a binary file does not make the count a lower bound.
            let is_large = size > MAX_TEXT_FILE_BYTES;
            let is_counted = !is_large && size <= remaining_bytes;
            let max_bytes = if is_counted { size } else { 0 };
            let Ok(Some(text)) = read_unless_binary(&path, max_bytes) else {
                continue;
            };

            if is_counted {
                self.lines.added += text.split_inclusive(|byte| *byte == b'\n').count();
                remaining_bytes -= size;
            } else {
                self.is_truncated = true;
                if !is_large {
                    break;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_untracked_file(content: &[u8]) -> LineCount {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("file"), content).unwrap();
        let mut line_count = LineCount::default();
        line_count.add_untracked_files(directory.path(), [Path::new("file")].into_iter());
        line_count
    }

    #[test]
    fn last_line_counts_without_newline() {
        assert_eq!(count_untracked_file(b"one\ntwo").lines.added, 2);
    }

    #[test]
    fn binary_file_is_skipped() {
        let line_count = count_untracked_file(b"one\n\0two\n");

        assert_eq!(line_count.lines.added, 0);
        assert!(!line_count.is_truncated);
    }

    #[test]
    fn large_text_file_truncates_count() {
        let line_count = count_untracked_file(&vec![b'\n'; MAX_TEXT_FILE_BYTES as usize + 1]);

        assert_eq!(line_count.lines.added, 0);
        assert!(line_count.is_truncated);
    }
}

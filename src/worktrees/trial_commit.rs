//! Turns uncommitted changes into a commit for a trial merge.
//!
//! Hashing files is slow, so the commit has only those that can affect the merge's result.

use std::path::Path;

use anyhow::Result;

use super::path_set::PathSet;
use crate::git::{Oid, StatusEntry, TrialMerger};

/// The total size of the files that are added as possible targets of a rename.
const MAX_RENAME_CANDIDATE_BYTES: u64 = 16 << 20;

/// The minimum size with which a file counts, which limits the number of small files.
const BLOCK_BYTES: u64 = 4096;

/// Creates a commit on `head` with the staged content of `worktree`, and those of `files` that can
/// conflict.
///
/// `shared_paths` are the other side's changed paths that this side has changed too.
pub fn create_trial_commit(
    merger: &TrialMerger,
    worktree: &Path,
    head: &Oid,
    files: &[StatusEntry],
    shared_paths: &PathSet,
) -> Result<Oid> {
    if files.is_empty() {
        return Ok(head.clone());
    }
    let (mut relevant_files, other_files): (Vec<_>, Vec<_>) = files
        .iter()
        .partition(|file| is_always_included(worktree, file) || shared_paths.overlaps(&file.path));

    // A file that is missing here may have been renamed, and the other side's edit follows it.
    let has_missing_file = shared_paths
        .iter()
        .any(|path| worktree.join(path).symlink_metadata().is_err());
    if has_missing_file {
        relevant_files.extend(select_rename_candidates(worktree, other_files));
    }
    merger.create_snapshot_commit(worktree, head, &relevant_files)
}

fn is_always_included(worktree: &Path, file: &StatusEntry) -> bool {
    if file.is_deleted() || file.is_unmerged() {
        return true;
    }
    // A tracked directory is a submodule, which costs nothing to record.
    !file.is_untracked() && worktree.join(&file.path).is_dir()
}

/// Returns the smallest of `files`, up to a total size. A rename to any other file is reported as a
/// conflict.
fn select_rename_candidates<'a>(
    worktree: &Path,
    files: Vec<&'a StatusEntry>,
) -> Vec<&'a StatusEntry> {
    let mut sized_files = Vec::new();
    for file in files {
        if let Ok(metadata) = worktree.join(&file.path).symlink_metadata() {
            sized_files.push((metadata.len().max(BLOCK_BYTES), file));
        }
    }
    sized_files.sort_by_key(|(size, _)| *size);

    let mut total_bytes = 0;
    let mut candidates = Vec::new();
    for (size, file) in sized_files {
        total_bytes += size;
        if total_bytes > MAX_RENAME_CANDIDATE_BYTES {
            break;
        }
        candidates.push(file);
    }
    candidates
}

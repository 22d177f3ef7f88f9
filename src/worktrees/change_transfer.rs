//! Copies the uncommitted changes of a checkout into a new worktree.
//!
//! Index entries are copied by object id and files byte for byte, so no patch can fail to apply,
//! and neither the stash nor the source is written. Ignored files are not changes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::error::format_paths;
use super::include::{copy_file, is_free_path};
use crate::error::user_error;
use crate::git::{
    self, FullStatus, Oid, StagedEntries, StatusEntry, compute_status_fingerprint,
    find_operation_in_progress,
};
use crate::process::CancellationToken;
use crate::store::{canonicalize_lenient, format_path};

/// The uncommitted changes of a checkout, which are known to apply exactly to one commit.
#[derive(Debug)]
pub struct ChangeTransfer {
    source: PathBuf,
    entries: Vec<StatusEntry>,
    staged_entries: StagedEntries,
    /// The fingerprint that the tracked files had when `entries` was read.
    fingerprint: String,
}

impl ChangeTransfer {
    /// Reads the changes of the checkout `source`. Fails unless they apply exactly to `commit`.
    pub fn plan(source: &Path, commit: &Oid) -> Result<Self> {
        if let Some(operation) = find_operation_in_progress(source) {
            return Err(user_error(
                format!(
                    "cannot copy the changes of {}, because a {operation} is in progress there",
                    format_path(source)
                ),
                format!("Finish or abort the {operation} first."),
            ));
        }
        let head = git::find_head_commit(source)?.ok_or_else(|| {
            user_error(
                "cannot copy the changes of a branch that has no commit",
                "Create the first commit.",
            )
        })?;

        let entries = FullStatus::read(source)?.files;
        let transfer = Self {
            source: source.into(),
            fingerprint: compute_tracked_fingerprint(source, &entries),
            staged_entries: StagedEntries::read(source, &head)?,
            entries,
        };
        transfer.check_entries()?;
        if head != *commit {
            transfer.check_no_overlap(&git::list_changed_paths(source, &head, commit)?)?;
        }
        Ok(transfer)
    }

    /// Fails for the changes that neither an index entry nor a file represents.
    fn check_entries(&self) -> Result<()> {
        let unmerged_entries = self.entries.iter().filter(|entry| entry.is_unmerged());
        reject_paths(
            unmerged_entries.map(|entry| &entry.path),
            "these files have unresolved conflicts",
            "Resolve the conflicts first.",
        )?;

        let special_paths = self.list_copied_paths().filter(|path| {
            let metadata = self.source.join(path).symlink_metadata();
            !metadata.is_ok_and(|metadata| metadata.is_file() || metadata.is_symlink())
        });
        reject_paths(
            special_paths.chain(&self.staged_entries.submodule_paths),
            "these are submodules, nested repositories or otherwise not regular files",
            "Commit, revert or ignore them first.",
        )
    }

    /// Fails if a changed path equals, contains or is nested in one of `differing_paths`.
    fn check_no_overlap(&self, differing_paths: &[PathBuf]) -> Result<()> {
        let files: BTreeSet<&Path> = differing_paths.iter().map(PathBuf::as_path).collect();
        let ancestors: BTreeSet<&Path> = files.iter().flat_map(|path| path.ancestors()).collect();
        let overlapping_paths = self.list_paths().into_iter().filter(|path| {
            ancestors.contains(path.as_path())
                || path.ancestors().any(|ancestor| files.contains(ancestor))
        });
        reject_paths(
            overlapping_paths,
            "these files differ between HEAD and the commit that the worktree starts from",
            "Use a new branch without a base, which then starts from HEAD.",
        )
    }

    /// Lists the changed paths, each before those that are nested in it.
    fn list_paths(&self) -> BTreeSet<&PathBuf> {
        self.entries.iter().map(|entry| &entry.path).collect()
    }

    /// Lists the changed paths that are not deleted.
    fn list_copied_paths(&self) -> impl Iterator<Item = &PathBuf> {
        // After `git rm --cached`, a file that is not ignored has a second, untracked entry.
        self.entries
            .iter()
            .filter(|entry| !entry.is_deleted() && entry.code != *b"D ")
            .map(|entry| &entry.path)
    }

    /// Returns the number of changed paths.
    pub fn count_files(&self) -> usize {
        self.list_paths().len()
    }

    /// Returns whether the relative `directory` exists after the copy, if that depends on it.
    pub fn predict_directory(&self, directory: &Path) -> Option<bool> {
        let is_affected = self
            .entries
            .iter()
            .any(|entry| entry.path.starts_with(directory));
        is_affected.then(|| self.source.join(directory).is_dir())
    }

    /// Returns the file that replaces the one at `relative_path`. It is missing after a deletion.
    pub fn find_source_file(&self, relative_path: &Path) -> Option<PathBuf> {
        let is_changed = self.entries.iter().any(|entry| entry.path == relative_path);
        is_changed.then(|| self.source.join(relative_path))
    }

    /// Copies the changes into `worktree`, which has just been checked out.
    pub(super) fn apply(&self, worktree: &Path, cancellation: &CancellationToken) -> Result<()> {
        // All removals come first, since a file may replace a directory or the reverse.
        for path in self.list_paths() {
            remove_checked_out_file(worktree, path)
                .with_context(|| format!("cannot replace {}", path.display()))?;
        }
        for path in self.list_copied_paths() {
            cancellation.check()?;
            let destination = worktree.join(path);
            ensure!(
                is_free_path(&destination),
                "cannot copy {}: the path exists, or contains a symlink",
                path.display()
            );
            copy_file(&self.source.join(path), &destination)
                .with_context(|| format!("cannot copy {}", path.display()))?;
        }

        self.staged_entries.write_to_index(worktree)?;
        let intent_to_add_paths: Vec<&Path> = self
            .entries
            .iter()
            .filter(|entry| entry.is_new_on_disk() && !entry.is_untracked())
            .map(|entry| entry.path.as_path())
            .collect();
        git::add_intent_to_add(worktree, &intent_to_add_paths)?;

        ensure!(
            compute_tracked_fingerprint(&self.source, &self.entries) == self.fingerprint,
            "files in {} were modified while their changes were being copied",
            format_path(&self.source)
        );
        Ok(())
    }
}

/// Untracked files are omitted, so that a log that is being written does not prevent the copy.
fn compute_tracked_fingerprint(source: &Path, entries: &[StatusEntry]) -> String {
    let mut tracked_entries = entries.to_vec();
    tracked_entries.retain(|entry| !entry.is_untracked());
    compute_status_fingerprint(source, &tracked_entries)
}

fn reject_paths<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
    reason: &str,
    hint: &str,
) -> Result<()> {
    let paths = Vec::from_iter(paths.cloned().collect::<BTreeSet<_>>());
    if paths.is_empty() {
        return Ok(());
    }
    Err(user_error(
        format!(
            "cannot copy the uncommitted changes, because {reason}:{}",
            format_paths(&paths)
        ),
        hint,
    ))
}

/// Removes the file at `relative_path`, if there is one, and the directories that this empties.
fn remove_checked_out_file(worktree: &Path, relative_path: &Path) -> Result<()> {
    let path = worktree.join(relative_path);
    let parent = path.parent().unwrap_or(worktree);
    let is_file = path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_dir());
    if is_file && canonicalize_lenient(parent) == parent {
        fs::remove_file(&path)?;
        for directory in parent.ancestors() {
            // The root is never empty, since it contains `.git`.
            if fs::remove_dir(directory).is_err() {
                break;
            }
        }
    }
    Ok(())
}

//! Decides whether a worktree and its branch may be removed, and moves them to the trash.
//!
//! No decision here is read from a cache.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::base::move_children;
use super::status::{MergeState, compute_branch_status, resolve_base};
use super::trash::{Trash, TrashEntry, TrashedWorktree};
use super::usage_lock::ProcessCheck;
use super::{BranchEntry, KeepReason, RemoveError, RepoSnapshot, UnsavedWork};
use crate::git::{Branch, Checkpoint, GcRoots, Head, Oid, Ownership, Repo, Worktree};
use crate::process::join;
use crate::store::{Lock, SECONDS_PER_DAY, get_unix_time};

const TRASH_DIRECTORY_NAME: &str = ".gwt-trash";

/// What a removal may move to the trash besides a clean worktree and a merged branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForceLevel {
    /// Nothing else.
    None,
    /// Unsaved work.
    UnsavedWork,
    /// Unsaved work and an unmerged branch.
    UnmergedBranch,
}

/// A removal that has passed all checks but the one for unsaved work.
///
/// No agent can start in the worktree while the plan exists.
pub struct RemovalPlan {
    /// The worktree, the branch, or both.
    pub entry: BranchEntry,
    /// The work that only a forced removal moves to the trash.
    pub unsaved_work: Option<UnsavedWork>,
    /// The reason why the branch is not deleted with the worktree.
    pub keep_reason: Option<KeepReason>,
    /// The reason why the branch is not deleted even with [`ForceLevel::UnmergedBranch`].
    protection: Option<KeepReason>,
    _usage_lock: Option<Lock>,
}

impl RemovalPlan {
    /// Checks whether `entry` can be removed.
    ///
    /// A caller that has just computed the entry's merge state passes it as `known_merge_state`.
    /// Fails with a [`RemoveError`] or a [`WorktreeInUse`](super::error::WorktreeInUse).
    pub fn new(
        repo: &Repo,
        snapshot: &RepoSnapshot,
        entry: BranchEntry,
        known_merge_state: Option<MergeState>,
        process_check: &ProcessCheck,
    ) -> Result<Self> {
        let mut usage_lock = None;
        if let Some(worktree) = &entry.worktree {
            check_removable(snapshot, worktree)?;
            usage_lock = process_check.lock_worktree(repo, worktree)?;
        }

        let (unsaved_work, merge_state) = join(
            || match &entry.worktree {
                Some(worktree) => inspect_worktree(repo, worktree, process_check),
                None => Ok(None),
            },
            || match known_merge_state {
                Some(merge_state) => Ok(merge_state),
                None => {
                    compute_branch_status(repo, snapshot, &entry).map(|status| status.merge_state)
                }
            },
        );
        let unsaved_work = unsaved_work?;
        let merge_state = merge_state?;

        let has_operation = matches!(unsaved_work, Some(UnsavedWork::Operation(_)));
        let unmerged_reason = match merge_state {
            MergeState::Merged if !has_operation => None,
            MergeState::Merged | MergeState::Open => Some(KeepReason::Unmerged),
            MergeState::New => Some(KeepReason::New),
            MergeState::Reverted => Some(KeepReason::Reverted),
        };
        let is_merged = unmerged_reason.is_none();
        let protection = find_protection(snapshot, &entry, is_merged);
        Ok(Self {
            entry,
            unsaved_work,
            keep_reason: protection.clone().or(unmerged_reason),
            protection,
            _usage_lock: usage_lock,
        })
    }

    /// Moves the worktree, and the branch unless it is kept, to the trash for `retention_days`.
    ///
    /// The trash is in `worktree_root` if the worktree can be renamed to there.
    pub fn execute(
        self,
        repo: &Repo,
        snapshot: &RepoSnapshot,
        force: ForceLevel,
        worktree_root: &Path,
        retention_days: u64,
    ) -> Result<TrashEntry> {
        self.check_force_level(force)?;

        let mut admin_dir = None;
        let mut trashed_worktree = None;
        if let Some(worktree) = &self.entry.worktree {
            let directory = repo.find_admin_dir(&worktree.path)?;
            trashed_worktree = Some(build_trashed_worktree(worktree, &directory, worktree_root));
            admin_dir = Some(directory);
        }

        let branch = self.entry.local_branch();
        let is_branch_deleted = branch.is_some() && self.get_keep_reason(force).is_none();
        if is_branch_deleted && let Some(branch) = branch {
            self.move_children_to_base(repo, snapshot, branch)?;
        }

        let (keepalive_commit, saved_branch) = join(
            || self.create_keepalive_commit(repo, admin_dir.as_deref()),
            || branch.map(|branch| repo.save_branch(&branch.name, &branch.tip)),
        );
        let removed_at = get_unix_time();
        let trash_entry = TrashEntry {
            name: self.entry.name(),
            removed_at,
            expires_at: removed_at.saturating_add(retention_days.saturating_mul(SECONDS_PER_DAY)),
            worktree: trashed_worktree,
            is_branch_deleted,
            branch: saved_branch.transpose()?,
            ..TrashEntry::default()
        };
        Trash::open(repo)?.add_entry(trash_entry, &keepalive_commit?)
    }

    fn get_keep_reason(&self, force: ForceLevel) -> Option<&KeepReason> {
        match force {
            ForceLevel::None | ForceLevel::UnsavedWork => self.keep_reason.as_ref(),
            ForceLevel::UnmergedBranch => self.protection.as_ref(),
        }
    }

    /// Fails if the removal needs more force than `force`.
    pub fn check_force_level(&self, force: ForceLevel) -> Result<(), RemoveError> {
        if force == ForceLevel::None
            && let Some(work) = &self.unsaved_work
        {
            return Err(RemoveError::UnsavedWork {
                name: self.entry.name(),
                work: work.clone(),
            });
        }
        if self.entry.worktree.is_none()
            && let Some(reason) = self.get_keep_reason(force)
        {
            return Err(RemoveError::BranchKept {
                name: self.entry.name(),
                reason: reason.clone(),
            });
        }
        Ok(())
    }

    fn move_children_to_base(
        &self,
        repo: &Repo,
        snapshot: &RepoSnapshot,
        branch: &Branch,
    ) -> Result<()> {
        if !snapshot.list_children(&branch.name).is_empty()
            && let Some(base) = resolve_base(repo, snapshot, &self.entry)?
        {
            move_children(repo, snapshot, branch, &base.name)?;
        }
        Ok(())
    }

    /// Creates a commit from which every object that a restore needs is reachable.
    fn create_keepalive_commit(&self, repo: &Repo, admin_dir: Option<&Path>) -> Result<Oid> {
        let worktree = self.entry.worktree.as_ref();
        let head_commit = worktree.and_then(|worktree| worktree.commit.as_ref());
        // The status of an unusable worktree is unknown, so its index may have staged changes.
        let is_unusable = worktree.is_some_and(|worktree| !worktree.is_usable());
        repo.create_keepalive_commit(&GcRoots {
            commits: self.entry.tip().into_iter().chain(head_commit).collect(),
            branch: self.entry.local_branch().map(|branch| branch.name.as_str()),
            admin_dir,
            has_staged_changes: is_unusable || self.unsaved_work.is_some(),
        })
    }
}

/// Fails if `worktree` may not be removed at any force level.
fn check_removable(snapshot: &RepoSnapshot, worktree: &Worktree) -> Result<(), RemoveError> {
    let name = worktree.label();
    if worktree.is_main {
        return Err(RemoveError::MainCheckout { name });
    }

    // A checkpoint is gwt's own lock on an unfinished checkout.
    if let Some(reason) = &worktree.lock_reason
        && Checkpoint::from_worktree(worktree).is_none()
    {
        return Err(RemoveError::Locked {
            name,
            path: worktree.path.clone(),
            reason: reason.clone(),
        });
    }

    for other in &snapshot.worktrees {
        if other.path != worktree.path && other.path.starts_with(&worktree.path) {
            return Err(RemoveError::NestedWorktree {
                name,
                nested_name: other.label(),
            });
        }
    }
    Ok(())
}

/// Returns the unsaved work of `worktree`, or fails if a process is running in it.
fn inspect_worktree(
    repo: &Repo,
    worktree: &Worktree,
    process_check: &ProcessCheck,
) -> Result<Option<UnsavedWork>> {
    if worktree.is_missing {
        return UnsavedWork::find(repo, worktree);
    }
    let (unsaved_work, check_result) = join(
        || UnsavedWork::find(repo, worktree),
        || process_check.check_unused(worktree),
    );
    check_result?;
    unsaved_work
}

/// Returns the reason why the branch of `entry` may not be deleted at any force level.
fn find_protection(
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
    is_merged: bool,
) -> Option<KeepReason> {
    let branch = entry.local_branch()?;
    if snapshot.is_default_branch(&branch.name) {
        return Some(KeepReason::DefaultBranch);
    }
    if snapshot.is_long_lived(&branch.name) {
        return Some(KeepReason::LongLived);
    }
    // The children of a merged branch move to its base, unless they are pinned to it.
    for (child, record) in snapshot.list_children(&branch.name) {
        if !is_merged || record.is_pinned() {
            return Some(KeepReason::BaseOf {
                child: child.into(),
            });
        }
    }
    None
}

fn build_trashed_worktree(
    worktree: &Worktree,
    admin_dir: &Path,
    worktree_root: &Path,
) -> TrashedWorktree {
    TrashedWorktree {
        path: worktree.path.clone(),
        trash_directory: select_trash_directory(&worktree.path, worktree_root),
        admin_dir_name: admin_dir.file_name().unwrap_or_default().into(),
        commit: worktree.commit.clone(),
        is_on_branch: matches!(worktree.head, Head::Branch(_)),
        was_missing: worktree.is_missing,
        ownership: Ownership::Owned,
    }
}

/// Returns a trash directory to which `worktree` can be renamed: on the same file system, and not
/// inside the worktree itself.
fn select_trash_directory(worktree: &Path, worktree_root: &Path) -> PathBuf {
    let is_same_device = find_device_id(worktree_root) == find_device_id(worktree);
    if is_same_device && !worktree_root.starts_with(worktree) {
        worktree_root.join(TRASH_DIRECTORY_NAME)
    } else {
        worktree.with_file_name(TRASH_DIRECTORY_NAME)
    }
}

/// Returns the device of `path`, or of its nearest existing ancestor.
fn find_device_id(path: &Path) -> Option<u64> {
    let metadata = path.ancestors().find_map(|path| path.metadata().ok())?;
    Some(metadata.dev())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trash_is_in_worktree_root() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path();

        let trash_directory = select_trash_directory(&root.join("feature/login"), root);

        assert_eq!(trash_directory, root.join(".gwt-trash"));
    }

    #[test]
    fn trash_is_beside_worktree_that_contains_root() {
        let directory = tempfile::tempdir().unwrap();
        let worktree = directory.path().join("login");

        let trash_directory = select_trash_directory(&worktree, &worktree.join("worktrees"));

        assert_eq!(trash_directory, directory.path().join(".gwt-trash"));
    }
}

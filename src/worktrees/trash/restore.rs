//! Restores a worktree and its branch from the trash. Nothing is ever overwritten.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};

use super::store::{EntryState, open_record};
use super::{Trash, TrashEntry, TrashedWorktree};
use crate::error::user_error;
use crate::git::{Oid, Ownership, SavedBranch};
use crate::store::format_path;

/// A difference between a restored worktree and the one that was removed.
#[derive(Debug, PartialEq)]
pub enum RestoreWarning {
    /// The worktree has a detached HEAD, because it cannot be on `branch`.
    Detached {
        branch: String,
        reason: DetachReason,
    },
    /// These directories were deleted while the worktree was in the trash.
    BuildCachesDeleted { directories: Vec<String> },
}

/// The reason why a restored worktree cannot be on its branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DetachReason {
    /// The branch points to another commit than the one that the files belong to.
    Moved,
    /// The branch is checked out in another worktree.
    CheckedOutElsewhere,
    /// The deleted branch cannot be created again, for example because its name collides.
    CreationFailed,
}

impl fmt::Display for RestoreWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Detached { branch, reason } => {
                let reason = match reason {
                    DetachReason::Moved => "has moved since",
                    DetachReason::CheckedOutElsewhere => "is checked out elsewhere",
                    DetachReason::CreationFailed => "cannot be created again",
                };
                write!(
                    f,
                    "The branch {branch} {reason}, so the worktree is detached at the commit \
                     that it had"
                )
            }
            Self::BuildCachesDeleted { directories } => {
                let directories = directories.join(", ");
                write!(f, "Its build caches had been deleted: {directories}")
            }
        }
    }
}

impl Trash<'_> {
    /// Restores `entry` to its original path, and returns what differs from before its removal.
    pub fn restore(&self, entry: &TrashEntry) -> Result<Vec<RestoreWarning>> {
        if let Some(worktree) = &entry.worktree {
            check_not_foreign(entry)?;
            self.check_path_is_free(entry, worktree)?;
            self.check_is_complete(entry, worktree)?;
        } else if let Some(branch) = &entry.branch
            && let Some(tip) = self.repo.find_branch_tip(&entry.name)?
            && tip != branch.tip
        {
            return Err(user_error(
                format!("there is another branch {} now", entry.name),
                "Rename that one with `git branch -m`, and try again.",
            ));
        }

        // The paths may have been relocated, and cannot be found again once the files have left the
        // trash.
        open_record(self.repo, &entry.id, EntryState::Kept).create(entry)?;
        self.change_state(entry, EntryState::Kept, EntryState::Restoring)?;
        self.finish_restoring(entry)
    }

    fn check_path_is_free(&self, entry: &TrashEntry, worktree: &TrashedWorktree) -> Result<()> {
        let path = &worktree.path;
        let is_occupied = path.symlink_metadata().is_ok() && !is_empty_directory(path);
        if !is_occupied && !self.is_registered(path)? {
            return Ok(());
        }
        Err(user_error(
            format!(
                "{} cannot be restored while something else is at {}",
                entry.name,
                format_path(path)
            ),
            format!("Move or remove that, then run: gwt restore {}", entry.id),
        ))
    }

    fn is_registered(&self, path: &Path) -> Result<bool> {
        let worktrees = self.repo.list_worktrees()?;
        Ok(worktrees.iter().any(|worktree| worktree.path == path))
    }

    /// Fails if the entry's files or its admin directory are gone.
    fn check_is_complete(&self, entry: &TrashEntry, worktree: &TrashedWorktree) -> Result<()> {
        let has_files = entry
            .files_directory()
            .is_none_or(|directory| directory.exists());
        if has_files && worktree.admin_dir(self.repo).is_hidden() {
            return Ok(());
        }
        Err(user_error(
            format!(
                "part of {} was deleted from the trash, or moved, by something else",
                entry.name
            ),
            format!(
                "If {} was moved, move it back. Its last commit is still there: {}",
                format_path(&worktree.trash_directory),
                worktree.commit.as_ref().map_or("none", Oid::as_str)
            ),
        ))
    }

    /// Completes the restore of an entry in [`EntryState::Restoring`].
    ///
    /// After a failure, the entry is in the trash again.
    pub(super) fn finish_restoring(&self, entry: &TrashEntry) -> Result<Vec<RestoreWarning>> {
        match self.restore_branch_and_files(entry) {
            Ok(warnings) => {
                self.release_entry(entry, EntryState::Restoring)?;
                Ok(warnings)
            }
            Err(error) => {
                self.change_state(entry, EntryState::Restoring, EntryState::Kept)?;
                Err(error)
            }
        }
    }

    fn restore_branch_and_files(&self, entry: &TrashEntry) -> Result<Vec<RestoreWarning>> {
        check_not_foreign(entry)?;
        let _registry_lock = self.repo.lock_registry()?;
        let mut warnings = Vec::new();

        if let Some(branch) = &entry.branch
            && let Some(reason) = self.restore_branch(entry, branch)?
            && let Some(worktree) = &entry.worktree
            && worktree.is_on_branch
        {
            worktree.admin_dir(self.repo).detach_head(&branch.tip)?;
            let branch = branch.name.clone();
            warnings.push(RestoreWarning::Detached { branch, reason });
        }

        if let Some(worktree) = &entry.worktree
            && let Some(files_directory) = entry.files_directory()
            && files_directory.exists()
        {
            let path = &worktree.path;
            let admin_dir = worktree.admin_dir(self.repo);
            admin_dir.write_links(&files_directory, path)?;
            move_directory(&files_directory, path)
                .with_context(|| format!("cannot move the worktree to {}", format_path(path)))?;
        }

        if let Some(directories) = &entry.deleted_caches
            && !directories.is_empty()
        {
            let directories = directories.clone();
            warnings.push(RestoreWarning::BuildCachesDeleted { directories });
        }
        Ok(warnings)
    }

    /// Creates `branch` again if it was deleted. Returns the reason why the worktree cannot use it.
    fn restore_branch(
        &self,
        entry: &TrashEntry,
        branch: &SavedBranch,
    ) -> Result<Option<DetachReason>> {
        if entry.is_branch_deleted {
            self.repo.resume_restoring_branch(branch)?;
        }
        let Some(tip) = self.repo.find_branch_tip(&branch.name)? else {
            return match self.recreate_branch(entry, branch) {
                Ok(()) => Ok(None),
                Err(_) if entry.worktree.is_some() => Ok(Some(DetachReason::CreationFailed)),
                Err(error) => Err(error),
            };
        };
        if tip != branch.tip {
            return Ok(Some(DetachReason::Moved));
        }

        let own_path = entry.worktree.as_ref().map(|worktree| &worktree.path);
        for worktree in self.repo.list_worktrees()? {
            if worktree.branch() == Some(&branch.name) && Some(&worktree.path) != own_path {
                return Ok(Some(DetachReason::CheckedOutElsewhere));
            }
        }
        Ok(None)
    }

    fn recreate_branch(&self, entry: &TrashEntry, branch: &SavedBranch) -> Result<()> {
        self.repo.load_refs()?.check_no_collision(&branch.name)?;
        self.repo.restore_branch(branch)?;
        if let Some(base) = &entry.base {
            base.save(self.repo, &branch.name)?;
        }
        Ok(())
    }
}

/// Fails if the files of `entry` belong to another repository.
fn check_not_foreign(entry: &TrashEntry) -> Result<()> {
    if let Some(worktree) = &entry.worktree
        && worktree.ownership == Ownership::Foreign
        && let Some(files_directory) = entry.files_directory()
        && files_directory.exists()
    {
        return Err(user_error(
            format!(
                "the files in {} belong to another repository, of which this one may be a copy",
                format_path(&files_directory)
            ),
            "Restore the worktree in that repository.",
        ));
    }
    Ok(())
}

fn is_empty_directory(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

fn move_directory(from: &Path, to: &Path) -> std::io::Result<()> {
    if let Some(parent) = to.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::rename(from, to)
}

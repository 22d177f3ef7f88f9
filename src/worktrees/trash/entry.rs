//! The record of one removal.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::{Oid, Ownership, Relocation, Repo, SavedBranch, WorktreeAdminDir};
use crate::store::{RecordFormat, canonicalize_lenient, compute_disk_usage, exact_path};
use crate::worktrees::base::BaseRecord;

/// A removed worktree, a removed branch, or both.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrashEntry {
    /// The name of the entry's directory. Ids sort by the time of removal.
    #[serde(skip)]
    pub id: String,
    /// The name of the branch, or of a detached worktree's directory.
    pub name: String,
    /// The Unix time of the removal.
    pub removed_at: u64,
    /// The Unix time after which the entry is deleted permanently.
    pub expires_at: u64,
    /// The worktree, or `None` if only a branch was removed.
    pub worktree: Option<TrashedWorktree>,
    /// The branch as it was at the time of the removal, even if it was kept.
    pub branch: Option<SavedBranch>,
    /// Whether the removal deleted `branch`.
    pub is_branch_deleted: bool,
    /// The base in an entry of the first release. Later entries have it in the configuration of
    /// `branch`.
    pub base: Option<BaseRecord>,
    /// The build caches that were deleted, or `None` if that step has not run yet.
    #[serde(rename = "dropped")]
    pub deleted_caches: Option<Vec<String>>,
}

impl RecordFormat for TrashEntry {
    const VERSION: u32 = 1;
}

/// A worktree in the trash.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrashedWorktree {
    /// The path to which the worktree is restored.
    #[serde(with = "exact_path")]
    pub path: PathBuf,
    /// The directory that contains the worktree, under the entry's id.
    #[serde(rename = "trash", with = "exact_path")]
    pub trash_directory: PathBuf,
    /// The name of the worktree's directory in git's `worktrees` directory.
    #[serde(rename = "registration", with = "exact_path")]
    pub admin_dir_name: PathBuf,
    /// The commit that was checked out.
    pub commit: Option<Oid>,
    /// Whether HEAD named the entry's branch.
    pub is_on_branch: bool,
    /// Whether the directory was missing already, so that the trash has no files.
    pub was_missing: bool,
    /// Whether the files in the trash are this repository's. It is set when the entry is read.
    #[serde(skip)]
    pub ownership: Ownership,
}

impl TrashedWorktree {
    /// Returns git's admin directory of the worktree, which is hidden while it is in the trash.
    pub(super) fn admin_dir(&self, repo: &Repo) -> WorktreeAdminDir {
        WorktreeAdminDir(repo.common_dir.join("worktrees").join(&self.admin_dir_name))
    }
}

impl TrashEntry {
    /// Returns the directory that contains the worktree's files, if the entry has any.
    pub fn files_directory(&self) -> Option<PathBuf> {
        let worktree = self.worktree.as_ref()?;
        if worktree.was_missing {
            return None;
        }
        Some(worktree.trash_directory.join(&self.id))
    }

    /// Returns the disk usage of the entry's files in bytes.
    pub fn compute_size(&self) -> u64 {
        self.files_directory()
            .map_or(0, |directory| compute_disk_usage(&directory))
    }

    /// Returns true if the entry's files exist and are provably this repository's.
    pub(super) fn owns_files(&self) -> bool {
        self.worktree
            .as_ref()
            .is_some_and(|worktree| worktree.ownership == Ownership::Owned)
    }

    /// Determines who owns the entry's files, and updates its paths if they have been moved.
    pub(super) fn locate_files(&mut self, repo: &Repo) {
        let (Some(files_directory), Some(worktree)) = (self.files_directory(), &mut self.worktree)
        else {
            return;
        };
        let admin_dir = worktree.admin_dir(repo);
        worktree.ownership =
            admin_dir.check_ownership(&files_directory, &worktree.path, &Relocation::default());
        if worktree.ownership != Ownership::Foreign {
            return;
        }

        // Use the first relocation under which the files are owned, or else orphaned.
        let recorded = worktree.clone();
        for relocation in Relocation::list_candidates(&files_directory, &repo.common_dir) {
            let trash_directory =
                canonicalize_lenient(&relocation.apply(&recorded.trash_directory));
            let path = canonicalize_lenient(&relocation.apply(&recorded.path));
            let ownership =
                admin_dir.check_ownership(&trash_directory.join(&self.id), &path, &relocation);

            let is_first_orphan =
                ownership == Ownership::Orphaned && worktree.ownership == Ownership::Foreign;
            if ownership == Ownership::Owned || is_first_orphan {
                worktree.path = path;
                worktree.trash_directory = trash_directory;
                worktree.ownership = ownership;
            }
            if ownership == Ownership::Owned {
                return;
            }
        }
    }
}

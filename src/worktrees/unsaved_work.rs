//! The work in a worktree that no commit of the repository contains.
//!
//! The result decides whether a worktree may be removed, so it is never read from a cache.

use std::fmt;

use anyhow::Result;

use super::submodule_commits::SubmoduleClones;
use crate::git::{self, BrokenLink, FullStatus, Gitlink, Repo, StatusEntry, Worktree};
use crate::text::{format_list, pluralize};

/// Work that exists only in one worktree.
#[derive(Clone, Debug)]
pub enum UnsavedWork {
    /// A git operation, such as a rebase, is in progress.
    Operation(&'static str),
    /// These files are modified, staged or untracked.
    Files(Vec<StatusEntry>),
    /// These commits exist only in the worktree's clones of its submodules.
    SubmoduleCommits(Vec<Gitlink>),
    /// The worktree exists at an unknown path, so its files cannot be examined.
    MovedFiles,
}

impl UnsavedWork {
    /// Returns the first kind of unsaved work that `worktree` has.
    pub(super) fn find(repo: &Repo, worktree: &Worktree) -> Result<Option<Self>> {
        if worktree.is_missing
            && let BrokenLink::Moved | BrokenLink::Repairable(_) = repo.diagnose_link(worktree)
        {
            return Ok(Some(Self::MovedFiles));
        }
        if !worktree.is_usable() {
            return Ok(None);
        }
        if let Some(operation) = git::find_operation_in_progress(&worktree.path) {
            return Ok(Some(Self::Operation(operation)));
        }

        let mut status = FullStatus::read(&worktree.path)?;
        let gitlinks = std::mem::take(&mut status.gitlinks);
        let files = status.into_all_files();
        if !files.is_empty() {
            return Ok(Some(Self::Files(files)));
        }

        let clones = SubmoduleClones {
            worktree: Some(&worktree.path),
            other_checkouts: repo.project.as_deref().into_iter().collect(),
        };
        let unique_commits = clones.list_unique_commits(gitlinks)?;
        if unique_commits.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self::SubmoduleCommits(unique_commits)))
    }

    /// Returns a phrase such as "2 uncommitted files". `Display` appends the list.
    pub fn summarize(&self) -> String {
        match self {
            Self::Operation(operation) => format!("a {operation} in progress"),
            Self::Files(files) => pluralize(files.len(), "uncommitted file"),
            Self::SubmoduleCommits(gitlinks) => {
                pluralize(gitlinks.len(), "unpushed submodule commit")
            }
            Self::MovedFiles => "files that were moved to an unknown path".into(),
        }
    }
}

impl fmt::Display for UnsavedWork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = self.summarize();
        let list = match self {
            Self::Files(files) => format_list(files.iter().map(StatusEntry::format_short)),
            Self::SubmoduleCommits(gitlinks) => {
                format_list(gitlinks.iter().map(Gitlink::to_string))
            }
            Self::Operation(_) | Self::MovedFiles => return f.write_str(&summary),
        };
        write!(f, "{summary}:{list}")
    }
}

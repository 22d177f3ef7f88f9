//! Finds the submodule commits that would be lost with a worktree.
//!
//! A linked worktree has its own clone of each submodule, which is deleted together with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::{Gitlink, NestedRepo};

/// The checkouts whose submodule clones may contain the commit that a gitlink names.
pub struct SubmoduleClones<'a> {
    /// The worktree that may be removed.
    pub worktree: Option<&'a Path>,
    /// The checkouts that remain.
    pub other_checkouts: Vec<&'a Path>,
}

impl SubmoduleClones<'_> {
    /// Returns those of `gitlinks`, and of the gitlinks nested in them, whose commit is neither
    /// pushed nor in another checkout.
    pub fn list_unavailable(&self, gitlinks: &[Gitlink]) -> Result<Vec<Gitlink>> {
        let mut unavailable = Vec::new();
        let mut pending = gitlinks.to_vec();
        while let Some(gitlink) = pending.pop() {
            let own_path = self.get_own_path(&gitlink);
            let own_clone = own_path.as_deref().and_then(NestedRepo::open);
            if !self.is_available(&gitlink, own_clone.as_ref())? {
                unavailable.push(gitlink);
                continue;
            }
            let Some(own_clone) = own_clone else {
                continue;
            };
            for mut nested in own_clone.list_gitlinks()? {
                nested.path = gitlink.path.join(&nested.path);
                // A commit that is not in this worktree is not lost with it.
                if self.is_in_worktree(&nested)? {
                    pending.push(nested);
                }
            }
        }

        unavailable.sort();
        unavailable.dedup();
        Ok(unavailable)
    }

    /// Returns the commits that only the worktree has, among `gitlinks` and the tips of the local
    /// branches in their clones.
    pub fn list_unique_commits(&self, gitlinks: Vec<Gitlink>) -> Result<Vec<Gitlink>> {
        let mut candidates = BTreeSet::new();
        for gitlink in gitlinks {
            let own_path = self.get_own_path(&gitlink);
            let Some(own_clone) = own_path.as_deref().and_then(NestedRepo::open) else {
                continue;
            };
            for commit in own_clone.list_local_tips()? {
                let path = gitlink.path.clone();
                candidates.insert(Gitlink { path, commit });
            }
            candidates.insert(gitlink);
        }

        let mut unique_commits = Vec::new();
        for gitlink in self.list_unavailable(&Vec::from_iter(candidates))? {
            if self.is_in_worktree(&gitlink)? {
                unique_commits.push(gitlink);
            }
        }
        Ok(unique_commits)
    }

    /// Returns true if the worktree's clone of the submodule has the commit of `gitlink`.
    pub fn is_in_worktree(&self, gitlink: &Gitlink) -> Result<bool> {
        let own_path = self.get_own_path(gitlink);
        match own_path.as_deref().and_then(NestedRepo::open) {
            Some(own_clone) => own_clone.has_commit(&gitlink.commit),
            None => Ok(false),
        }
    }

    fn get_own_path(&self, gitlink: &Gitlink) -> Option<PathBuf> {
        Some(self.worktree?.join(&gitlink.path))
    }

    fn is_available(&self, gitlink: &Gitlink, own_clone: Option<&NestedRepo>) -> Result<bool> {
        for checkout in &self.other_checkouts {
            if let Some(clone) = NestedRepo::open(&checkout.join(&gitlink.path))
                && clone.is_reachable(&gitlink.commit)?
            {
                return Ok(true);
            }
        }
        match own_clone {
            Some(own_clone) => own_clone.is_pushed(&gitlink.commit),
            None => Ok(false),
        }
    }
}

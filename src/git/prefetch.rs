//! Listing branches and worktrees concurrently with repository discovery, for the first frame.
//!
//! git's config is not read, so recorded bases are missing until the next listing.

use std::path::Path;
use std::thread::JoinHandle;

use anyhow::Result;

use super::command::Git;
use super::refs::{CommitDates, read_ref_listing};
use super::worktree::read_worktree_listing;
use super::{Config, Refs, Repo, Worktree};
use crate::process::spawn_worker;

/// The branches and worktrees of a repository.
#[derive(Default)]
pub struct RepoListing {
    pub refs: Refs,
    pub worktrees: Vec<Worktree>,
}

/// A listing of branches and worktrees that is in progress.
pub struct RefPrefetch {
    refs: JoinHandle<Result<Refs>>,
    worktree_listing: JoinHandle<Result<Vec<u8>>>,
}

impl RefPrefetch {
    /// Starts listing the repository that contains `directory`, on worker threads.
    pub fn start(directory: &Path) -> Self {
        let refs_git = Git::new(directory);
        let worktrees_git = Git::new(directory);
        Self {
            refs: spawn_worker(move || {
                let listing = read_ref_listing(refs_git, CommitDates::Include)?;
                Ok(Refs::parse(&listing, Config::default()))
            }),
            worktree_listing: spawn_worker(move || read_worktree_listing(worktrees_git)),
        }
    }

    /// Waits for the branches and worktrees of `repo`.
    ///
    /// Returns `None` if either listing failed or is stale. The caller then lists them through
    /// [`Repo`], which reports any error.
    pub fn finish(self, repo: &Repo) -> Option<RepoListing> {
        let worktree_listing = self.worktree_listing.join().ok()?.ok()?;
        let worktrees = repo.parse_worktrees(&worktree_listing);
        if repo.repair_links(&worktrees) {
            return None;
        }

        let refs = self.refs.join().ok()?.ok()?;
        Some(RepoListing { refs, worktrees })
    }
}

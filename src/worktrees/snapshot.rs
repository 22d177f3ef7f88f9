//! The worktrees, branches and base records of a repository at one point in time.
//!
//! A snapshot is immutable. Its lookups spawn no process.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::Target;
use super::base::{BaseRecords, LongLivedBranches, find_default_branch};
use super::target::find_worktree_on_branch;
use crate::config::Settings;
use crate::error::user_error;
use crate::git::{Branch, Oid, Refs, Repo, RepoListing, Worktree};
use crate::process::join;
use crate::text::find_similar_name;

/// A worktree, a branch, or a branch together with its worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct BranchEntry {
    /// The worktree, or `None` for a branch that is not checked out.
    pub worktree: Option<Worktree>,
    /// The branch, or `None` for a detached worktree and before the first commit.
    pub branch: Option<Branch>,
}

impl BranchEntry {
    /// Returns an entry for `branch`, without a worktree.
    pub fn from_branch(branch: &Branch) -> Self {
        Self {
            worktree: None,
            branch: Some(branch.clone()),
        }
    }

    /// Returns the name by which messages refer to the entry.
    pub fn name(&self) -> String {
        match (&self.worktree, &self.branch) {
            (Some(worktree), _) => worktree.label(),
            (None, Some(branch)) => branch.name.clone(),
            (None, None) => String::new(),
        }
    }

    /// Returns the tip of the branch, or else the commit of the worktree.
    pub fn tip(&self) -> Option<&Oid> {
        match &self.branch {
            Some(branch) => Some(&branch.tip),
            None => self.worktree.as_ref()?.commit.as_ref(),
        }
    }

    /// Returns the branch if it is a local one.
    pub fn local_branch(&self) -> Option<&Branch> {
        self.branch.as_ref().filter(|branch| !branch.is_remote)
    }

    /// Returns the worktree unless it is missing or unfinished.
    pub fn usable_worktree(&self) -> Option<&Worktree> {
        self.worktree
            .as_ref()
            .filter(|worktree| worktree.is_usable())
    }

    /// Returns a target that names this entry in a later snapshot.
    pub fn to_target(&self) -> Target {
        match &self.worktree {
            Some(worktree) => Target::Path(worktree.path.clone()),
            None => Target::Branch {
                name: self.name(),
                base: None,
            },
        }
    }
}

/// The state of a repository at one point in time.
#[derive(PartialEq)]
pub struct RepoSnapshot {
    /// The local and remote branches.
    pub refs: Refs,
    /// The registered worktrees.
    pub worktrees: Vec<Worktree>,
    /// The base of a new branch: the configured one, or else the default branch.
    pub default_base: Option<String>,
    /// The commit of `default_base`.
    pub default_tip: Option<Oid>,
    pub(super) default_branch: Option<String>,
    pub(super) bases: BaseRecords,
    long_lived_branches: LongLivedBranches,
}

impl RepoSnapshot {
    /// Reads a snapshot. `load_refs` runs in parallel with the listing of the worktrees.
    pub fn load(
        repo: &Repo,
        settings: &Settings,
        load_refs: fn(&Repo) -> Result<Refs>,
    ) -> Result<Self> {
        let (refs, worktrees) = join(|| load_refs(repo), || repo.list_worktrees());
        let listing = RepoListing {
            refs: refs?,
            worktrees: worktrees?,
        };
        Self::new(repo, settings, listing)
    }

    /// Builds a snapshot from refs and worktrees that have been read already.
    pub fn new(repo: &Repo, settings: &Settings, listing: RepoListing) -> Result<Self> {
        let RepoListing { refs, worktrees } = listing;
        let long_lived_branches = LongLivedBranches::new(&settings.long_lived_branches);
        let default_branch = find_default_branch(repo, &refs, &worktrees, &long_lived_branches)?;
        let default_base = settings.base.clone().or_else(|| default_branch.clone());
        let default_tip = match &default_base {
            Some(name) => match refs.find_branch(name) {
                Some(branch) => Some(branch.tip.clone()),
                None => repo.resolve_commit(name)?,
            },
            None => None,
        };

        Ok(Self {
            bases: BaseRecords::new(&refs),
            refs,
            worktrees,
            default_base,
            default_tip,
            default_branch,
            long_lived_branches,
        })
    }

    /// Returns the Unix time at which gwt created `branch`, or `None` if gwt did not create it.
    pub fn get_creation_time(&self, branch: &str) -> Option<u64> {
        Some(self.bases.get(branch)?.created_at)
    }

    /// Returns the entry of `worktree` and its branch.
    pub fn get_worktree_entry(&self, worktree: &Worktree) -> BranchEntry {
        let branch = worktree.branch().and_then(|name| self.refs.local.get(name));
        BranchEntry {
            worktree: Some(worktree.clone()),
            branch: branch.cloned(),
        }
    }

    /// Returns the worktrees, then the other local branches, then the remote branches that have no
    /// local branch of the same name.
    pub fn list_entries(&self) -> Vec<BranchEntry> {
        let mut entries: Vec<BranchEntry> = self
            .worktrees
            .iter()
            .map(|worktree| self.get_worktree_entry(worktree))
            .collect();

        let checked_out_branches: BTreeSet<&str> =
            self.worktrees.iter().filter_map(Worktree::branch).collect();
        for branch in self.refs.local.values() {
            if !checked_out_branches.contains(branch.name.as_str()) {
                entries.push(BranchEntry::from_branch(branch));
            }
        }
        for branch in self.refs.remote.values() {
            if !self.refs.local.contains_key(branch.local_name()) {
                entries.push(BranchEntry::from_branch(branch));
            }
        }
        entries
    }

    /// Returns the existing worktree or local branch that `target` names.
    pub fn find_entry(&self, repo: &Repo, target: &Target) -> Result<BranchEntry> {
        if let Some(worktree) = target.find_worktree(repo, &self.worktrees)? {
            return Ok(self.get_worktree_entry(worktree));
        }
        let Target::Branch { name, .. } = target else {
            bail!("there is no such worktree");
        };

        if let Some(branch) = self.refs.find_branch(name)
            && !branch.is_remote
        {
            let entry = match find_worktree_on_branch(&self.worktrees, &branch.name) {
                Some(worktree) => self.get_worktree_entry(worktree),
                None => BranchEntry::from_branch(branch),
            };
            return Ok(entry);
        }
        if let Some(worktree) = self.find_worktree_by_path_or_label(name) {
            return Ok(self.get_worktree_entry(worktree));
        }

        let hint = match find_similar_name(name, self.refs.local.keys().map(String::as_str)) {
            Some(suggestion) => format!("Did you mean \"{suggestion}\"?"),
            None => "`gwt list --branches` shows the worktrees and branches.".into(),
        };
        Err(user_error(
            format!("there is no worktree or local branch \"{name}\""),
            hint,
        ))
    }

    /// Returns the only worktree whose path or label is `name`.
    fn find_worktree_by_path_or_label(&self, name: &str) -> Option<&Worktree> {
        let path = Path::new(name).canonicalize().ok();
        let matches: Vec<&Worktree> = self
            .worktrees
            .iter()
            .filter(|worktree| Some(&worktree.path) == path.as_ref() || worktree.label() == name)
            .collect();
        match matches[..] {
            [worktree] => Some(worktree),
            _ => None,
        }
    }

    /// Returns true if `branch` is never finished by a merge. That includes the default branch and
    /// the configured base.
    pub fn is_long_lived(&self, branch: &str) -> bool {
        self.is_default_branch(branch) || self.long_lived_branches.contains(branch)
    }

    /// Returns true if `branch` is the local name of the default branch or of the configured base.
    pub(super) fn is_default_branch(&self, branch: &str) -> bool {
        [&self.default_base, &self.default_branch]
            .into_iter()
            .flatten()
            .any(|name| self.get_local_name(name) == branch)
    }

    /// Returns the branch `name` without its remote, or `name` itself if it is no branch.
    pub(super) fn get_local_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.refs.find_branch(name).map_or(name, Branch::local_name)
    }

    /// Returns the local and remote branches into which work based on `base` may have been merged.
    ///
    /// If `base` is no branch, they are those of the default branch. The list may have duplicates.
    pub(super) fn list_merge_targets(&self, base: &str) -> Vec<&Branch> {
        let base_branch = self
            .refs
            .find_branch(base)
            .or_else(|| self.refs.find_branch(self.default_branch.as_deref()?));
        let Some(base_branch) = base_branch else {
            return Vec::new();
        };

        let name = base_branch.local_name();
        let mut targets = vec![base_branch];
        targets.extend(self.refs.local.get(name));
        targets.extend(self.find_remote_counterpart(name));
        targets.extend(self.find_origin_branch(name));
        targets
    }

    /// Returns the remote branch of which the local `branch` is a copy.
    ///
    /// An upstream with another name counts only for a long-lived branch: any other branch may
    /// track the one that it was created from.
    pub(super) fn find_remote_counterpart(&self, branch: &str) -> Option<&Branch> {
        let local_branch = self.refs.local.get(branch)?;
        if let Some(upstream) = self.refs.find_upstream(local_branch)
            && upstream.is_remote
            && (upstream.local_name() == branch || self.is_long_lived(branch))
        {
            return Some(upstream);
        }
        self.find_origin_branch(branch)
    }

    /// Returns the remote branch `origin/{name}`.
    pub(super) fn find_origin_branch(&self, name: &str) -> Option<&Branch> {
        self.refs.remote.get(&format!("origin/{name}"))
    }
}

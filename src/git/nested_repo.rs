//! Queries on a repository that is nested in a worktree.
//!
//! Anything that can write to the worktree can write that repository's config, so no command that
//! the config defines is run. git would run them, so gwt never lets git recurse into a submodule.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};

use super::Oid;
use super::command::Git;
use super::config::parse_config_record;
use super::index_entries::{Gitlink, SpecialEntries};
use super::reflog::read_all_reflogs;
use super::status::read_status_entries;

/// A submodule or another repository inside a worktree, whose config is not trusted.
pub struct NestedRepo<'a> {
    path: &'a Path,
}

impl<'a> NestedRepo<'a> {
    /// Returns the repository that is checked out at `path`, if any. A symlink is not followed.
    pub fn open(path: &'a Path) -> Option<Self> {
        let is_directory = path
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir());
        (is_directory && path.join(".git").exists()).then_some(Self { path })
    }

    /// Returns true if the repository or one of its submodules has uncommitted changes.
    pub fn is_dirty(&self) -> Result<bool> {
        let mut git = self.git();
        for (key, value) in self.read_filter_overrides()? {
            git = git.config(&key, value);
        }
        if !read_status_entries(git)?.is_empty() {
            return Ok(true);
        }

        for gitlink in self.list_gitlinks()? {
            if let Some(submodule) = NestedRepo::open(&self.path.join(&gitlink.path))
                && submodule.is_dirty()?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the submodules in the repository's index.
    pub fn list_gitlinks(&self) -> Result<Vec<Gitlink>> {
        Ok(SpecialEntries::read(self.git(), self.path)?.gitlinks)
    }

    /// Returns true if the object `commit` exists in the repository.
    pub fn has_commit(&self, commit: &Oid) -> Result<bool> {
        let output = self.git().args(["cat-file", "-e"]).arg(commit).output()?;
        Ok(output.status.success())
    }

    /// Returns true if HEAD or any ref contains `commit`.
    pub fn is_reachable(&self, commit: &Oid) -> Result<bool> {
        self.is_contained(commit, "--all")
    }

    /// Returns true if a remote-tracking branch contains `commit`, or if a tag does and `commit`
    /// was not created in this repository.
    pub fn is_pushed(&self, commit: &Oid) -> Result<bool> {
        if self.is_contained(commit, "--remotes")? {
            return Ok(true);
        }
        if !self.is_contained(commit, "--tags")? {
            return Ok(false);
        }

        let reflogs = read_all_reflogs(self.git())?;
        Ok(!reflogs.values().any(|reflog| reflog.has_created(commit)))
    }

    /// Returns the tips of the local branches and of the stash.
    pub fn list_local_tips(&self) -> Result<Vec<Oid>> {
        self.git()
            .args(["for-each-ref", "--format=%(objectname)"])
            .args(["refs/heads", "refs/stash"])
            .read_oids()
    }

    fn git(&self) -> Git {
        Git::new(self.path)
            .offline()
            .env("GIT_DIR", ".git")
            .config("core.fsmonitor", "false")
    }

    /// Returns config overrides that disable the filters which the repository defines.
    fn read_filter_overrides(&self) -> Result<BTreeMap<String, String>> {
        let listing = self
            .git()
            .args(["config", "-z", "--show-scope", "--get-regexp", r"^filter\."])
            .read_optional_bytes()?
            .unwrap_or_default();
        let Ok(listing) = String::from_utf8(listing) else {
            bail!(
                "the filter settings of {} are not UTF-8",
                self.path.display()
            );
        };
        Ok(parse_filter_overrides(&listing))
    }

    /// Returns true if one of the refs that the `git rev-list` option `refs_option` selects
    /// contains `commit`.
    fn is_contained(&self, commit: &Oid, refs_option: &str) -> Result<bool> {
        let output = self
            .git()
            .args(["rev-list", "--max-count=1"])
            .arg(commit)
            .args(["--not", refs_option, "--"])
            .output()?;
        Ok(output.status.success() && output.stdout.is_empty())
    }
}

/// Maps each key of `git config -z --show-scope` to the user's own value, or else to an empty one.
fn parse_filter_overrides(listing: &str) -> BTreeMap<String, String> {
    let mut overrides: BTreeMap<String, String> = BTreeMap::new();
    let mut fields = listing.split('\0');
    while let (Some(scope), Some(record)) = (fields.next(), fields.next()) {
        let (key, value) = parse_config_record(record);
        let override_value = overrides.entry(key.into()).or_default();
        if !["local", "worktree"].contains(&scope) {
            *override_value = value.into();
        }
    }
    overrides
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repository_filter_is_disabled() {
        let overrides =
            parse_filter_overrides("local\0filter.a.clean\nx\0worktree\0filter.b.clean\ny\0");

        assert_eq!(overrides["filter.a.clean"], "");
        assert_eq!(overrides["filter.b.clean"], "");
    }

    #[test]
    fn user_filter_replaces_repository_filter() {
        let overrides = parse_filter_overrides(
            "global\0filter.lfs.clean\ngit-lfs\0local\0filter.lfs.clean\nx\0",
        );

        assert_eq!(overrides["filter.lfs.clean"], "git-lfs");
    }
}

//! The configured remotes, and fetching from them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::process::Stdio;

use anyhow::Result;
use wildmatch::WildMatch;

use super::{Config, Repo};

/// A regular expression for the config keys that [`Remote::list_from_config`] reads.
pub(super) const REMOTE_KEY_PATTERN: &str = r"remote\..*\.(url|fetch)";

/// A remote in git's config.
#[derive(Clone, PartialEq)]
pub struct Remote {
    pub name: String,
    fetch_refspecs: Vec<String>,
}

impl Remote {
    /// Returns the remotes in `config`, longest name first, as one name can be a prefix of another.
    pub(super) fn list_from_config(config: &Config) -> Vec<Self> {
        let mut refspecs_by_name: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (name, _) in config.list_subsections("remote", "url") {
            refspecs_by_name.entry(name).or_default();
        }
        for (name, refspec) in config.list_subsections("remote", "fetch") {
            let refspecs = refspecs_by_name.entry(name).or_default();
            refspecs.push(refspec.into());
        }

        let mut remotes: Vec<Self> = refspecs_by_name
            .into_iter()
            .map(|(name, fetch_refspecs)| Self {
                name: name.into(),
                fetch_refspecs,
            })
            .collect();
        remotes.sort_by_key(|remote| Reverse(remote.name.len()));
        remotes
    }

    /// Returns `remote_branch` without this remote's name: `x` for `origin/x`.
    pub fn strip_name<'a>(&self, remote_branch: &'a str) -> Option<&'a str> {
        remote_branch.strip_prefix(&self.name)?.strip_prefix('/')
    }

    /// Returns true if a plain `git fetch` updates the ref `full_name`.
    ///
    /// In a single-branch clone, that is false for all but one of the remote's branches.
    pub fn fetches_into(&self, full_name: &str) -> bool {
        self.list_destinations()
            .any(|pattern| WildMatch::new(pattern).matches(full_name))
    }

    /// Returns false if pruning could delete local branches or tags.
    fn is_safe_to_prune(&self) -> bool {
        self.list_destinations()
            .all(|pattern| pattern.starts_with("refs/remotes/"))
    }

    fn list_destinations(&self) -> impl Iterator<Item = &str> {
        self.fetch_refspecs
            .iter()
            .filter_map(|refspec| refspec.split_once(':'))
            .map(|(_source, destination)| destination)
    }
}

impl Repo {
    /// Reads the remotes from git's config.
    pub(super) fn list_remotes(&self) -> Result<Vec<Remote>> {
        let config = self.read_config(&format!("^{REMOTE_KEY_PATTERN}$"))?;
        Ok(Remote::list_from_config(&config))
    }

    /// Fetches from all remotes, and returns true if git succeeded.
    ///
    /// git uses the terminal, since it may prompt for a password.
    pub fn fetch(&self) -> Result<bool> {
        let mut git = self.git().args(["fetch", "--all"]);
        if self.list_remotes()?.iter().all(Remote::is_safe_to_prune) {
            git = git.args(["--prune", "--no-prune-tags"]);
        }
        git.stdin(Stdio::inherit()).run_with_visible_output()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_origin(refspec: &str) -> Remote {
        let config = Config::parse(&format!("remote.origin.fetch\n{refspec}\0"));
        Remote::list_from_config(&config).remove(0)
    }

    #[test]
    fn wildcard_refspec_fetches_nested_names() {
        let remote = parse_origin("+refs/heads/*:refs/remotes/origin/*");

        assert!(remote.fetches_into("refs/remotes/origin/fix/login"));
    }

    #[test]
    fn single_branch_refspec_fetches_no_other_branch() {
        let remote = parse_origin("+refs/heads/main:refs/remotes/origin/main");

        assert!(!remote.fetches_into("refs/remotes/origin/topic"));
    }

    #[test]
    fn mirror_refspec_is_not_safe_to_prune() {
        assert!(parse_origin("+refs/heads/*:refs/remotes/origin/*").is_safe_to_prune());
        assert!(!parse_origin("+refs/*:refs/*").is_safe_to_prune());
    }
}

//! The local and remote branches, all listed by one process.

use std::collections::BTreeMap;

use anyhow::Result;

use super::command::{Git, collect_fields};
use super::remote::{REMOTE_KEY_PATTERN, Remote};
use super::{Config, Oid, Repo};
use crate::error::user_error;
use crate::process::join;

const LOCAL_PREFIX: &str = "refs/heads/";
const REMOTE_PREFIX: &str = "refs/remotes/";

/// Whether a listing has commit dates. They double its duration, since git reads each commit.
#[derive(Clone, Copy)]
pub(super) enum CommitDates {
    Include,
    Omit,
}

/// A local or remote-tracking branch.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// The short name, such as `fix/login`, or `origin/fix/login` for a remote branch.
    pub name: String,
    pub is_remote: bool,
    pub tip: Oid,
    /// The Unix time of `tip`. Only [`Repo::load_refs_with_dates`] sets it.
    pub committed_at: Option<u64>,
    /// The full name of the ref that the branch tracks.
    pub upstream: Option<String>,
    /// The length of the remote's name and the slash at the start of `name`.
    remote_prefix_length: usize,
}

impl Branch {
    /// Returns a placeholder for a deleted branch, named after the `commit` that it was at.
    pub fn from_commit(commit: &Oid) -> Self {
        Self {
            name: commit.to_string(),
            is_remote: false,
            tip: commit.clone(),
            committed_at: None,
            upstream: None,
            remote_prefix_length: 0,
        }
    }

    /// Returns the name with its `refs/heads/` or `refs/remotes/` prefix.
    pub fn full_name(&self) -> String {
        if self.is_remote {
            format!("{REMOTE_PREFIX}{}", self.name)
        } else {
            format!("{LOCAL_PREFIX}{}", self.name)
        }
    }

    /// Returns the name without its remote.
    pub fn local_name(&self) -> &str {
        &self.name[self.remote_prefix_length..]
    }

    /// Returns the name of the remote, or `None` for a local branch.
    pub fn remote_name(&self) -> Option<&str> {
        self.name[..self.remote_prefix_length].strip_suffix('/')
    }
}

/// A snapshot of all branches, and of the config that relates to them.
#[derive(Clone, Default, PartialEq)]
pub struct Refs {
    /// The local branches, by short name.
    pub local: BTreeMap<String, Branch>,
    /// The remote-tracking branches, by short name.
    pub remote: BTreeMap<String, Branch>,
    /// The short names of the remotes' default branches, origin's first.
    pub remote_heads: Vec<String>,
    /// The value of `init.defaultBranch`.
    pub configured_default_branch: Option<String>,
    remotes: Vec<Remote>,
    config: Config,
}

impl Refs {
    /// Parses the output of [`read_ref_listing`].
    pub(super) fn parse(listing: &str, config: Config) -> Self {
        let mut refs = Self {
            configured_default_branch: config.get("init.defaultbranch").map(String::from),
            remotes: Remote::list_from_config(&config),
            config,
            ..Self::default()
        };
        for line in listing.split('\n') {
            refs.parse_line(line);
        }
        refs.remote_heads
            .sort_by_key(|name| !name.starts_with("origin/"));
        refs
    }

    fn parse_line(&mut self, line: &str) {
        let Some([full_name, symref_target, tip, timestamp, upstream]) =
            collect_fields(line.splitn(5, '\0'))
        else {
            return;
        };
        let remote_branch = full_name.strip_prefix(REMOTE_PREFIX);
        let Some(name) = remote_branch.or(full_name.strip_prefix(LOCAL_PREFIX)) else {
            return;
        };
        let is_remote = remote_branch.is_some();

        if is_remote && name.ends_with("/HEAD") {
            if let Some(default_branch) = symref_target.strip_prefix(REMOTE_PREFIX) {
                self.remote_heads.push(default_branch.into());
            }
            return;
        }

        let mut branch = Branch {
            name: name.into(),
            is_remote,
            tip: Oid::new(tip),
            committed_at: timestamp.parse().ok(),
            upstream: (!upstream.is_empty()).then(|| upstream.into()),
            remote_prefix_length: 0,
        };
        if is_remote {
            branch.remote_prefix_length = self.measure_remote_prefix(name);
            self.remote.insert(name.into(), branch);
        } else {
            self.local.insert(name.into(), branch);
        }
    }

    /// Returns the length of `REMOTE/` in `name`. An unknown remote ends at the first slash.
    fn measure_remote_prefix(&self, name: &str) -> usize {
        match self.split_remote(name) {
            Some((_, local_name)) => name.len() - local_name.len(),
            None => name.find('/').map_or(0, |index| index + 1),
        }
    }

    /// Returns the branch with the short or qualified `name`. A local branch takes precedence.
    pub fn find_branch(&self, name: &str) -> Option<&Branch> {
        if let Some(branch) = self.local.get(name).or_else(|| self.remote.get(name)) {
            return Some(branch);
        }
        match name.strip_prefix("refs/").unwrap_or(name).split_once('/')? {
            ("heads", name) => self.local.get(name),
            ("remotes", name) => self.remote.get(name),
            _ => None,
        }
    }

    /// Returns the upstream of `branch`, or `None` if it has none or that has been deleted.
    pub fn find_upstream(&self, branch: &Branch) -> Option<&Branch> {
        let full_name = branch.upstream.as_deref()?;
        match full_name.strip_prefix(REMOTE_PREFIX) {
            Some(name) => self.remote.get(name),
            None => self.local.get(full_name.strip_prefix(LOCAL_PREFIX)?),
        }
    }

    /// Returns true if `branch` tracks a remote branch that no longer exists.
    pub fn is_upstream_gone(&self, branch: &Branch) -> bool {
        let tracks_remote = branch
            .upstream
            .as_ref()
            .is_some_and(|name| name.starts_with(REMOTE_PREFIX));
        tracks_remote && self.find_upstream(branch).is_none()
    }

    /// Returns the configured remote that `name` starts with, and the rest of `name`.
    pub fn split_remote<'a>(&self, name: &'a str) -> Option<(&Remote, &'a str)> {
        self.remotes
            .iter()
            .find_map(|remote| Some((remote, remote.strip_name(name)?)))
    }

    /// Returns `branch.BRANCH.variable`. `variable` has to be in lower case and start with `gwt`.
    pub fn get_branch_config(&self, branch: &str, variable: &str) -> Option<&str> {
        self.config.get(&format!("branch.{branch}.{variable}"))
    }

    /// Returns each local branch for which `variable` is set, with its value.
    pub fn list_branch_config(&self, variable: &str) -> Vec<(&str, &str)> {
        let mut settings = self.config.list_subsections("branch", variable);
        settings.retain(|(branch, _)| self.local.contains_key(*branch));
        settings
    }

    /// Returns true if a new branch `name` would be ambiguous, or collide locally or in a push.
    pub fn is_name_taken(&self, name: &str) -> bool {
        let is_same_or_nested = |other_name: &str| {
            std::iter::zip(name.split('/'), other_name.split('/'))
                .all(|(component, other_component)| component.eq_ignore_ascii_case(other_component))
        };
        let branches = self.local.values().chain(self.remote.values());
        let remote_names = self.remotes.iter().map(|remote| remote.name.as_str());
        branches
            .map(Branch::local_name)
            .chain(remote_names)
            .any(is_same_or_nested)
    }

    /// Returns an error if a new local branch `name` would collide with an existing one.
    ///
    /// git stores branches as paths, so `a` and `a/b` cannot both exist. On a case-insensitive file
    /// system, neither can `a` and `A`.
    pub fn check_no_collision(&self, name: &str) -> Result<()> {
        let ignores_case = self.config.get_bool("core.ignorecase") == Some(true);
        for other_name in self.local.keys().filter(|other_name| *other_name != name) {
            let first_difference = std::iter::zip(name.split('/'), other_name.split('/'))
                .find(|(component, other_component)| component != other_component);
            let Some((component, other_component)) = first_difference else {
                return Err(user_error(
                    format!("git cannot have a branch {name} beside the branch {other_name}"),
                    format!(
                        "Choose a name that is not a prefix of the other, such as {}-2",
                        name.replace('/', "-")
                    ),
                ));
            };

            if ignores_case && component.to_lowercase() == other_component.to_lowercase() {
                return Err(user_error(
                    format!(
                        "the branch {name} would collide with {other_name}, since this file \
                         system ignores case"
                    ),
                    format!(
                        "Write \"{other_component}\" in place of \"{component}\", or choose \
                         another name."
                    ),
                ));
            }
        }
        Ok(())
    }
}

/// Lists the local and remote branches, in the format that [`Refs::parse`] reads.
pub(super) fn read_ref_listing(git: Git, commit_dates: CommitDates) -> Result<String> {
    let date = match commit_dates {
        CommitDates::Include => "%(committerdate:unix)",
        CommitDates::Omit => "",
    };
    let format = format!("--format=%(refname)%00%(symref)%00%(objectname)%00{date}%00%(upstream)");
    git.args(["for-each-ref", &format, "refs/heads", "refs/remotes"])
        .read_text()
}

impl Repo {
    /// Loads all branches, without [`Branch::committed_at`].
    pub fn load_refs(&self) -> Result<Refs> {
        self.read_refs(CommitDates::Omit)
    }

    /// Loads all branches with [`Branch::committed_at`], which takes twice as long.
    pub fn load_refs_with_dates(&self) -> Result<Refs> {
        self.read_refs(CommitDates::Include)
    }

    fn read_refs(&self, commit_dates: CommitDates) -> Result<Refs> {
        let key_pattern = format!(
            r"^(branch\..*\.gwt[a-z]+|{REMOTE_KEY_PATTERN}|core\.ignorecase|init\.defaultbranch)$"
        );
        let (listing, config) = join(
            || read_ref_listing(self.git(), commit_dates),
            || self.read_config(&key_pattern),
        );
        Ok(Refs::parse(&listing?, config?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `lines`, in which `|` stands for NUL.
    fn parse_refs(lines: &[&str], config_listing: &str) -> Refs {
        Refs::parse(
            &lines.join("\n").replace('|', "\0"),
            Config::parse(config_listing),
        )
    }

    #[test]
    fn local_branch_has_all_fields() {
        let refs = parse_refs(&["refs/heads/fix/a||c1|1700|refs/remotes/origin/fix/a"], "");
        let expected = Branch {
            name: "fix/a".into(),
            is_remote: false,
            tip: "c1".into(),
            committed_at: Some(1700),
            upstream: Some("refs/remotes/origin/fix/a".into()),
            remote_prefix_length: 0,
        };

        assert_eq!(refs.local["fix/a"], expected);
    }

    #[test]
    fn longest_remote_name_is_matched() {
        let refs = parse_refs(
            &["refs/remotes/team/ann/fix||c1||"],
            "remote.team.url\nx\0remote.team/ann.url\ny\0",
        );

        let branch = &refs.remote["team/ann/fix"];
        assert_eq!(branch.remote_name(), Some("team/ann"));
        assert_eq!(branch.local_name(), "fix");
    }

    #[test]
    fn unknown_remote_ends_at_first_slash() {
        let refs = parse_refs(&["refs/remotes/old/fix/a||c1||"], "");

        assert_eq!(refs.remote["old/fix/a"].local_name(), "fix/a");
    }

    #[test]
    fn remote_heads_start_with_origin_and_are_not_branches() {
        let lines = [
            "refs/remotes/fork/HEAD|refs/remotes/fork/dev|c1||",
            "refs/remotes/origin/HEAD|refs/remotes/origin/main|c1||",
        ];

        let refs = parse_refs(&lines, "");

        assert_eq!(refs.remote_heads, ["origin/main", "fork/dev"]);
        assert!(refs.remote.is_empty());
    }

    #[test]
    fn local_branch_shadows_remote_unless_qualified() {
        let refs = parse_refs(
            &["refs/heads/origin/a||c1||", "refs/remotes/origin/a||c2||"],
            "",
        );

        assert_eq!(refs.find_branch("origin/a").unwrap().tip, "c1");
        assert_eq!(refs.find_branch("remotes/origin/a").unwrap().tip, "c2");
    }

    #[test]
    fn only_missing_remote_upstream_is_gone() {
        let lines = [
            "refs/heads/a||c1||refs/remotes/origin/a",
            "refs/heads/b||c1||refs/heads/deleted",
        ];

        let refs = parse_refs(&lines, "");

        assert!(refs.is_upstream_gone(&refs.local["a"]));
        assert!(!refs.is_upstream_gone(&refs.local["b"]));
    }

    #[test]
    fn path_prefix_collides() {
        let refs = parse_refs(&["refs/heads/fix/a||c1||"], "");

        assert!(refs.check_no_collision("fix").is_err());
        assert!(refs.check_no_collision("fix/a/b").is_err());
        assert!(refs.check_no_collision("fix/ab").is_ok());
    }

    #[test]
    fn case_difference_collides_only_with_ignorecase() {
        let lines = ["refs/heads/fix/a||c1||"];
        let case_sensitive = parse_refs(&lines, "");
        let case_insensitive = parse_refs(&lines, "core.ignorecase\ntrue\0");

        assert!(case_sensitive.check_no_collision("Fix/b").is_ok());
        assert!(case_insensitive.check_no_collision("Fix/b").is_err());
    }
}

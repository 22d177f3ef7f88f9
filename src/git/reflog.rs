//! Reflogs, and what their messages show about the origin of branches and commits.

use std::collections::HashMap;

use anyhow::Result;

use super::command::{Git, collect_fields};
use super::{Oid, Repo};

/// The prefix of the reflog message of a merge that gwt makes.
pub const MERGE_ACTION: &str = "gwt merge";

/// The actions that create a commit from the user's own changes.
const COMMIT_ACTIONS: [&str; 4] = ["commit:", "commit (initial)", "commit (merge)", "revert"];
/// The actions that create a commit from another commit, which may be someone else's.
const REWRITE_ACTIONS: [&str; 5] = ["commit (", "cherry-pick", "rebase", "pull --rebase", "am:"];
/// The actions that add work to a branch, as opposed to moving it to an existing commit.
const OWN_WORK_ACTIONS: [&str; 5] = ["commit", "cherry-pick", "revert", "am:", MERGE_ACTION];

const CREATION_PREFIX: &str = "branch: Created from ";
const RESET_PREFIX: &str = "branch: Reset to ";
const REBASE_FINISH_MARKER: &str = " (finish): ";

/// The input of [`parse_reflogs`].
const LISTING_FORMAT: &str = "--format=%gD %H %gs";

/// One update of a ref.
pub struct ReflogEntry {
    /// The commit that the ref was moved to.
    pub commit: Oid,
    pub message: String,
}

impl ReflogEntry {
    /// Returns true if the commit was created in this repository, and not by copying another.
    pub fn is_original_commit(&self) -> bool {
        if self.message.starts_with(MERGE_ACTION) {
            return !self.message.contains(": Fast-forward");
        }
        let is_merge_commit =
            self.has_any_action(&["merge ", "pull"]) && self.message.contains(": Merge made by");
        is_merge_commit || self.has_any_action(&COMMIT_ACTIONS)
    }

    /// Returns true if the commit was created from another, as by a rebase or an amendment.
    pub fn is_rewrite(&self) -> bool {
        let is_rebasing_pull =
            self.message.starts_with("pull") && self.message.contains(REBASE_FINISH_MARKER);
        is_rebasing_pull || self.has_any_action(&REWRITE_ACTIONS)
    }

    fn is_own_work(&self) -> bool {
        if let Some(target) = self.get_rebase_target() {
            return target != self.commit.as_str();
        }
        self.has_any_action(&OWN_WORK_ACTIONS) || self.message.contains("Merge made")
    }

    fn get_rebase_target(&self) -> Option<&str> {
        let (_, details) = self.message.split_once(REBASE_FINISH_MARKER)?;
        let (_, target) = details.rsplit_once(" onto ")?;
        Some(target)
    }

    fn has_any_action(&self, actions: &[&str]) -> bool {
        actions
            .iter()
            .any(|action| self.message.starts_with(action))
    }
}

/// The point at which a branch was created or reset.
#[derive(Debug, PartialEq)]
pub struct BranchStart<'a> {
    pub commit: &'a Oid,
    /// The revision that named `commit`.
    pub revision: &'a str,
}

/// The entries of one ref, newest first.
#[derive(Default)]
pub struct Reflog(pub Vec<ReflogEntry>);

impl Reflog {
    /// Returns the newest commit that the branch received as work of its own.
    pub fn find_last_own_commit(&self) -> Option<&Oid> {
        let entry = self.0.iter().find(|entry| entry.is_own_work())?;
        Some(&entry.commit)
    }

    /// Returns true if the branch has received work of its own since it was at `commit`.
    pub fn has_own_work_since(&self, commit: &Oid) -> bool {
        self.0
            .iter()
            .take_while(|entry| entry.commit != *commit)
            .any(ReflogEntry::is_own_work)
    }

    /// Returns the commit at which `git branch` last created or reset `branch`, and the revision
    /// that named it. A remote branch of the same name does not count.
    pub fn find_start(&self, branch: &str) -> Option<BranchStart<'_>> {
        self.0.iter().find_map(|entry| {
            let revision = entry
                .message
                .strip_prefix(CREATION_PREFIX)
                .or_else(|| entry.message.strip_prefix(RESET_PREFIX))?;
            let commit = &entry.commit;
            (!is_remote_counterpart(revision, branch)).then_some(BranchStart { commit, revision })
        })
    }

    /// Returns the commit at which `branch` was created, unless a remote branch of the same name
    /// was its start point.
    pub fn find_creation_commit(&self, branch: &str) -> Option<&Oid> {
        let BranchStart { commit, revision } = self.find_creation()?;
        (!is_remote_counterpart(revision, branch)).then_some(commit)
    }

    /// Returns the commit at which the branch was created, and the revision that named it.
    pub fn find_creation(&self) -> Option<BranchStart<'_>> {
        let entry = self.0.last()?;
        let revision = entry.message.strip_prefix(CREATION_PREFIX)?;
        Some(BranchStart {
            commit: &entry.commit,
            revision,
        })
    }

    /// Returns the commits that the branch was rebased onto.
    pub fn list_rebase_targets(&self) -> impl Iterator<Item = Oid> {
        self.0
            .iter()
            .filter_map(ReflogEntry::get_rebase_target)
            .map(Oid::new)
    }

    /// Returns true if `commit` was created on this branch.
    pub fn has_created(&self, commit: &Oid) -> bool {
        self.0.iter().any(|entry| {
            entry.commit == *commit && (entry.is_original_commit() || entry.is_rewrite())
        })
    }

    /// Returns false only if the reflog is complete and has no entry for `commit`.
    pub fn may_have_been_at(&self, commit: &Oid) -> bool {
        self.find_creation().is_none() || self.0.iter().any(|entry| entry.commit == *commit)
    }

    /// Returns true if the branch has ever been rebased or reset.
    pub fn has_rebase_or_reset(&self) -> bool {
        self.0.iter().any(|entry| {
            entry.get_rebase_target().is_some() || entry.message.starts_with("reset: ")
        })
    }

    /// Returns true if the branch was once called `old_name`.
    pub fn was_renamed_from(&self, old_name: &str) -> bool {
        let prefix = format!("Branch: renamed refs/heads/{old_name} to ");
        self.0
            .iter()
            .any(|entry| entry.message.starts_with(&prefix))
    }

    /// Returns true if the repository's history began on this branch, or a clone checked it out.
    pub fn is_first_branch(&self) -> bool {
        self.0
            .last()
            .is_some_and(|entry| entry.has_any_action(&["commit (initial)", "clone: "]))
    }
}

fn is_remote_counterpart(revision: &str, branch: &str) -> bool {
    revision.ends_with(&format!("/{branch}"))
}

impl Repo {
    /// Returns the reflogs of those local `branches` that have one, by name.
    pub fn read_reflogs(&self, branches: &[&str]) -> Result<HashMap<String, Reflog>> {
        if branches.is_empty() {
            return Ok(HashMap::new());
        }

        let full_names = branches.iter().map(|name| format!("refs/heads/{name}"));
        let listing = build_reflog_command(self.git(), LISTING_FORMAT)
            .arg("--stdin")
            .stdin_lines(full_names)?
            .read_text()?;
        Ok(parse_reflogs(&listing))
    }

    /// Returns the reflog of the local branch `branch`, which is empty if it has none.
    pub fn read_reflog(&self, branch: &str) -> Result<Reflog> {
        let mut reflogs = self.read_reflogs(&[branch])?;
        Ok(reflogs.remove(branch).unwrap_or_default())
    }

    /// Returns the reflogs of every ref and of each worktree's HEAD.
    ///
    /// A local branch is keyed by its short name, and any other ref by its full name.
    pub fn read_all_reflogs(&self) -> Result<HashMap<String, Reflog>> {
        read_all_reflogs(self.git())
    }
}

/// Like [`Repo::read_all_reflogs`], for the repository in which `git` runs.
pub(super) fn read_all_reflogs(git: Git) -> Result<HashMap<String, Reflog>> {
    let listing = build_reflog_command(git, LISTING_FORMAT)
        .arg("--all")
        .read_text()?;
    Ok(parse_reflogs(&listing))
}

/// Returns a command that prints reflog entries, to which the caller adds the refs.
pub(super) fn build_reflog_command(git: Git, format_option: &str) -> Git {
    git.offline()
        .args(["log", "--walk-reflogs", "--no-show-signature", "--no-color"])
        .args(["--ignore-missing", format_option])
}

fn parse_reflogs(listing: &str) -> HashMap<String, Reflog> {
    let mut reflogs: HashMap<String, Reflog> = HashMap::new();
    for line in listing.lines() {
        let Some([selector, commit, message]) = collect_fields(line.splitn(3, ' ')) else {
            continue;
        };
        let Some((full_name, _)) = selector.split_once("@{") else {
            continue;
        };

        let name = full_name.strip_prefix("refs/heads/").unwrap_or(full_name);
        let Reflog(entries) = reflogs.entry(name.into()).or_default();
        entries.push(ReflogEntry {
            commit: Oid::new(commit),
            message: message.into(),
        });
    }
    reflogs
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `lines` of the form `COMMIT MESSAGE` as the reflog of the branch `topic`.
    fn parse_reflog(lines: &[&str]) -> Reflog {
        let mut listing = String::new();
        for (index, line) in lines.iter().enumerate() {
            listing += &format!("refs/heads/topic@{{{index}}} {line}\n");
        }
        parse_reflogs(&listing).remove("topic").unwrap()
    }

    #[test]
    fn only_local_branches_have_short_keys() {
        let reflogs = parse_reflogs("refs/heads/a/b@{0} c1 x\nrefs/remotes/origin/a@{0} c1 y");

        let mut keys = Vec::from_iter(reflogs.keys());
        keys.sort();
        assert_eq!(keys, ["a/b", "refs/remotes/origin/a"]);
    }

    #[test]
    fn fast_forward_is_not_own_work() {
        let reflog = parse_reflog(&["c2 merge main: Fast-forward", "c1 commit: Add login"]);

        assert_eq!(reflog.find_last_own_commit().unwrap(), "c1");
        assert!(!reflog.has_own_work_since(&"c1".into()));
    }

    #[test]
    fn rebase_is_own_work_only_if_commits_remain() {
        let empty = parse_reflog(&["c1 rebase (finish): refs/heads/topic onto c1"]);
        let non_empty = parse_reflog(&["c2 rebase (finish): refs/heads/topic onto c1"]);

        assert_eq!(empty.find_last_own_commit(), None);
        assert_eq!(non_empty.find_last_own_commit().unwrap(), "c2");
    }

    #[test]
    fn start_is_latest_reset_except_to_remote_counterpart() {
        let reflog = parse_reflog(&[
            "c3 branch: Reset to origin/topic",
            "c2 branch: Reset to release",
            "c1 branch: Created from main",
        ]);

        assert_eq!(
            reflog.find_start("topic"),
            Some(BranchStart {
                commit: &"c2".into(),
                revision: "release"
            })
        );
    }

    #[test]
    fn creation_from_remote_counterpart_has_no_creation_commit() {
        let reflog = parse_reflog(&["c1 branch: Created from refs/remotes/origin/topic"]);

        assert_eq!(reflog.find_creation_commit("topic"), None);
    }

    #[test]
    fn expired_reflog_may_have_been_at_any_commit() {
        let complete = parse_reflog(&["c2 commit: x", "c1 branch: Created from main"]);
        let expired = parse_reflog(&["c2 commit: x"]);

        assert!(!complete.may_have_been_at(&"c9".into()));
        assert!(expired.may_have_been_at(&"c9".into()));
    }

    #[test]
    fn has_created_excludes_moves_to_existing_commits() {
        for (message, expected) in [
            ("commit: x", true),
            ("commit (amend): x", true),
            ("pull: Merge made by the 'ort' strategy.", true),
            ("gwt merge topic: Merge made by the 'ort' strategy.", true),
            ("gwt merge topic: Fast-forward", false),
            ("pull: Fast-forward", false),
            ("reset: moving to main", false),
        ] {
            let reflog = parse_reflog(&[&format!("c1 {message}")]);

            assert_eq!(reflog.has_created(&"c1".into()), expected, "{message}");
        }
    }
}

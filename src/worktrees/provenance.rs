//! Detects whether a worktree has commits that came from someone else.
//!
//! Only commits that are known to be the user's own count as such, so it does not matter by which
//! route the others arrived.

use std::collections::HashSet;

use anyhow::Result;

use super::RepoSnapshot;
use super::base::LongLivedBranches;
use crate::git::{self, Branch, Oid, Repo, Worktree};

/// Returns true if `worktree` has a commit that is not in a trusted branch, and was not created in
/// this repository.
pub fn has_foreign_commits(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    worktree: &Worktree,
) -> Result<bool> {
    let head = git::read_head(&worktree.path)?.commit;
    let trusted_tips = list_trusted_tips(snapshot);
    if trusted_tips.contains(&&head) {
        return Ok(false);
    }
    let commits = repo.list_commits(&head, &trusted_tips)?;
    if commits.is_empty() {
        return Ok(false);
    }

    let reflogs = repo.read_all_reflogs()?;
    let mut own_commits: HashSet<&Oid> = HashSet::new();
    let mut rewritten_commits: HashSet<&Oid> = HashSet::new();
    for entry in reflogs.values().flat_map(|reflog| &reflog.0) {
        if entry.is_original_commit() {
            own_commits.insert(&entry.commit);
        } else if entry.is_rewrite() {
            rewritten_commits.insert(&entry.commit);
        }
    }

    let other_commits: Vec<&Oid> = commits
        .iter()
        .filter(|commit| !own_commits.contains(commit))
        .collect();
    if other_commits.is_empty() {
        return Ok(false);
    }

    // An author and a date can be forged, so they count only up to a commit that was rewritten in
    // this repository.
    let mut excluded_tips = trusted_tips;
    excluded_tips.extend(
        commits
            .iter()
            .filter(|commit| rewritten_commits.contains(commit)),
    );
    for commit in repo.list_commits(&head, &excluded_tips)? {
        if !own_commits.contains(&commit) {
            return Ok(true);
        }
    }
    has_foreign_authorship(repo, other_commits, own_commits)
}

/// Returns true if one of `commits` has an author and date that none of `own_commits` has. A rebase
/// or an amendment preserves both.
fn has_foreign_authorship(
    repo: &Repo,
    commits: Vec<&Oid>,
    own_commits: HashSet<&Oid>,
) -> Result<bool> {
    let own_authorships: HashSet<String> = repo
        .read_commits(own_commits.into_iter().map(Oid::as_str))?
        .into_iter()
        .map(|commit| commit.author_and_date)
        .collect();
    Ok(repo
        .read_commits(commits.into_iter().map(Oid::as_str))?
        .iter()
        .any(|commit| !own_authorships.contains(&commit.author_and_date)))
}

/// Returns the tips of the default branch, the configured base, and the built-in long-lived
/// branches of the default branch's remote.
fn list_trusted_tips(snapshot: &RepoSnapshot) -> Vec<&Oid> {
    let mut tips: Vec<&Oid> = snapshot.default_tip.iter().collect();
    for name in snapshot.default_base.iter().chain(&snapshot.default_branch) {
        for branch in snapshot.list_merge_targets(name) {
            tips.push(&branch.tip);
        }
    }

    let remote_name = snapshot
        .default_branch
        .as_ref()
        .and_then(|name| snapshot.find_remote_counterpart(name))
        .and_then(Branch::remote_name)
        .unwrap_or("origin");
    let builtin_long_lived_branches = LongLivedBranches::new(&[]);
    for branch in snapshot.refs.remote.values() {
        if branch.remote_name() == Some(remote_name)
            && builtin_long_lived_branches.contains(branch.local_name())
        {
            tips.push(&branch.tip);
        }
    }
    tips
}

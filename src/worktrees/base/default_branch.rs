//! Detects the repository's default branch. It is never inferred from what is checked out.

use anyhow::Result;

use super::{BaseRecords, LongLivedBranches};
use crate::git::{Branch, Reflog, Refs, Repo, Worktree};

/// Names for the same role, of which a repository uses one at a time.
const CONVENTIONAL_NAMES: [&str; 3] = ["main", "master", "trunk"];

/// The names that are tried after `init.defaultBranch`.
const FALLBACK_NAMES: [&str; 2] = ["develop", "origin/develop"];

/// Returns the name of the local default branch, or else of the remote one.
///
/// Returns `None` if the evidence is missing or contradictory.
pub fn find_default_branch(
    repo: &Repo,
    refs: &Refs,
    worktrees: &[Worktree],
    long_lived_branches: &LongLivedBranches,
) -> Result<Option<String>> {
    if let Some(remote_head) = find_own_remote_head(refs) {
        let local_branch = find_local_counterpart(repo, refs, remote_head, long_lived_branches)?;
        return Ok(Some(local_branch.unwrap_or(remote_head).name.clone()));
    }

    // Only a bare repository's HEAD names its default branch.
    let is_bare = !worktrees.iter().any(|worktree| worktree.is_main);
    if is_bare
        && let Some(head) = repo.read_main_head_branch()?
        && refs.local.contains_key(&head)
    {
        return Ok(Some(head));
    }

    let conventional_branches = list_conventional_branches(refs);
    if !conventional_branches.is_empty() {
        let branch = find_most_advanced(repo, &conventional_branches)?;
        return Ok(branch.map(|branch| branch.name.clone()));
    }

    let configured_name = refs.configured_default_branch.as_deref();
    for name in configured_name.into_iter().chain(FALLBACK_NAMES) {
        if let Some(branch) = refs.find_branch(name) {
            return Ok(Some(branch.name.clone()));
        }
    }
    find_first_branch(repo, refs)
}

/// Returns the first branch that the HEAD of one of this project's remotes names.
fn find_own_remote_head(refs: &Refs) -> Option<&Branch> {
    refs.remote_heads
        .iter()
        .filter_map(|name| refs.remote.get(name))
        .find(|head| is_own_remote_head(refs, head))
}

/// Returns true if `head` is on origin, or the local branch of the same name tracks it. Any other
/// remote may be another project.
fn is_own_remote_head(refs: &Refs, head: &Branch) -> bool {
    if head.remote_name() == Some("origin") {
        return true;
    }
    let local_branch = refs.local.get(head.local_name());
    local_branch.is_some_and(|branch| refs.find_upstream(branch) == Some(head))
}

/// Returns the local branches with a conventional name, or else those of origin.
fn list_conventional_branches(refs: &Refs) -> Vec<&Branch> {
    let local_branches: Vec<&Branch> = CONVENTIONAL_NAMES
        .into_iter()
        .filter_map(|name| refs.local.get(name))
        .collect();
    if !local_branches.is_empty() {
        return local_branches;
    }
    CONVENTIONAL_NAMES
        .into_iter()
        .filter_map(|name| refs.remote.get(&format!("origin/{name}")))
        .collect()
}

/// Returns the local branch for `remote_head`.
///
/// A remote's HEAD is not updated when its default branch is renamed, so the local branch may have
/// a newer name.
fn find_local_counterpart<'a>(
    repo: &Repo,
    refs: &'a Refs,
    remote_head: &Branch,
    long_lived_branches: &LongLivedBranches,
) -> Result<Option<&'a Branch>> {
    match refs.local.get(remote_head.local_name()) {
        // After a rename on the remote, the old local branch can remain beside the new one.
        Some(branch) => Ok(find_successor(repo, refs, remote_head)?.or(Some(branch))),
        None => find_renamed_branch(repo, refs, remote_head, long_lived_branches),
    }
}

/// Returns the local branch with another conventional name whose upstream continues `remote_head`.
fn find_successor<'a>(
    repo: &Repo,
    refs: &'a Refs,
    remote_head: &Branch,
) -> Result<Option<&'a Branch>> {
    if !CONVENTIONAL_NAMES.contains(&remote_head.local_name()) {
        return Ok(None);
    }
    for name in CONVENTIONAL_NAMES {
        if let Some(branch) = refs.local.get(name)
            && let Some(upstream) = refs.find_upstream(branch)
            && upstream.remote_name() == remote_head.remote_name()
            && upstream.local_name() == name
            && upstream.tip != remote_head.tip
            && repo.is_ancestor(&remote_head.tip, &upstream.tip)?
        {
            return Ok(Some(branch));
        }
    }
    Ok(None)
}

/// Returns the long-lived local branch that has replaced the one named like `remote_head`.
fn find_renamed_branch<'a>(
    repo: &Repo,
    refs: &'a Refs,
    remote_head: &Branch,
    long_lived_branches: &LongLivedBranches,
) -> Result<Option<&'a Branch>> {
    let old_name = remote_head.local_name();
    let mut names: Vec<&str> = refs.local.keys().map(String::as_str).collect();
    names.retain(|name| long_lived_branches.contains(name));
    let reflogs = repo.read_reflogs(&names)?;

    for name in names {
        let branch = &refs.local[name];
        if let Some(reflog) = reflogs.get(name)
            && reflog.was_renamed_from(old_name)
        {
            return Ok(Some(branch));
        }
        let has_same_role =
            CONVENTIONAL_NAMES.contains(&old_name) && CONVENTIONAL_NAMES.contains(&name);
        if has_same_role && repo.is_ancestor(&remote_head.tip, &branch.tip)? {
            return Ok(Some(branch));
        }
    }
    Ok(None)
}

/// Returns the branch that contains all other `branches`, which are then left over from a rename.
fn find_most_advanced<'a>(repo: &Repo, branches: &[&'a Branch]) -> Result<Option<&'a Branch>> {
    for candidate in branches {
        if contains_all(repo, candidate, branches)? {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

fn contains_all(repo: &Repo, branch: &Branch, others: &[&Branch]) -> Result<bool> {
    for other in others {
        if other.tip != branch.tip && !repo.is_ancestor(&other.tip, &branch.tip)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns the only branch that gwt did not create, or else the one on which the history began.
fn find_first_branch(repo: &Repo, refs: &Refs) -> Result<Option<String>> {
    let bases = BaseRecords::new(refs);
    let mut names: Vec<&str> = refs.local.keys().map(String::as_str).collect();
    names.retain(|name| bases.get(name).is_none());

    if names.len() > 1 {
        let reflogs = repo.read_reflogs(&names)?;
        names.retain(|name| reflogs.get(*name).is_some_and(Reflog::is_first_branch));
    }
    match names[..] {
        [name] => Ok(Some(name.into())),
        _ => Ok(None),
    }
}

//! Resolves the bases of stacked branches: the children of a merged parent inherit its base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::MergeState;
use super::branch_status::compare_with_bases;
use crate::git::{Branch, Oid, Repo};
use crate::store::Cache;
use crate::worktrees::base::{ParentState, ResolvedBase};
use crate::worktrees::{BranchEntry, RepoSnapshot};

/// Returns the base of `entry`, with merged parents skipped. No cache is used.
pub fn resolve_base(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
) -> Result<Option<ResolvedBase>> {
    let mut bases = resolve_bases(repo, snapshot, &[entry], &Cache::default())?;
    Ok(bases.pop().flatten())
}

/// Returns the base of each of `entries`, with merged parents skipped.
///
/// If no entry is in a stack, this spawns no process.
pub(super) fn resolve_bases(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entries: &[&BranchEntry],
    cache: &Cache,
) -> Result<Vec<Option<ResolvedBase>>> {
    let parents = collect_ancestors(snapshot, entries);
    let merged_names = find_merged_parents(repo, snapshot, &parents, cache)?;
    let mut bases: Vec<_> = entries
        .iter()
        .map(|entry| skip_merged_parents(snapshot, entry, &merged_names))
        .collect();
    add_inherited_commits(repo, snapshot, entries, &mut bases)?;
    Ok(bases)
}

/// Returns the names of the `parents` that have been merged.
///
/// A merged parent changes the base of the parents above it, so those are compared again until no
/// base changes.
fn find_merged_parents(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    parents: &BTreeMap<String, BranchEntry>,
    cache: &Cache,
) -> Result<BTreeSet<String>> {
    let mut merged_names = BTreeSet::new();
    let mut compared_bases = BTreeMap::new();
    loop {
        let mut entries = Vec::new();
        let mut bases = Vec::new();
        for (name, parent) in parents {
            let base = skip_merged_parents(snapshot, parent, &merged_names);
            if !merged_names.contains(name) && compared_bases.get(name) != Some(&base) {
                compared_bases.insert(name, base.clone());
                entries.push(parent);
                bases.push(base);
            }
        }
        if entries.is_empty() {
            return Ok(merged_names);
        }

        let (statuses, ()) = compare_with_bases(repo, snapshot, &entries, &bases, cache, |_| ())?;
        for (parent, status) in entries.iter().zip(statuses) {
            let is_merged = match status.merge_state {
                MergeState::Merged => true,
                MergeState::New => was_fast_forwarded(repo, snapshot, parent)?,
                MergeState::Open | MergeState::Reverted => false,
            };
            if is_merged {
                merged_names.insert(parent.name());
            }
        }
    }
}

/// Returns true if `parent`, which its base contains, had commits of its own.
///
/// Its reflog does not show any, but the record of a child can: the child started from a commit
/// that the base lacked.
fn was_fast_forwarded(repo: &Repo, snapshot: &RepoSnapshot, parent: &BranchEntry) -> Result<bool> {
    let Some(branch) = &parent.branch else {
        return Ok(false);
    };
    for (_, record) in snapshot.list_children(branch.local_name()) {
        if record.initial_state == Some(ParentState::Open)
            && repo.is_ancestor(&record.commit, &branch.tip)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Copies the inherited commit from each entry's record to its base, if that commit still exists.
///
/// The commit may have been pruned since the branch was rebased.
fn add_inherited_commits(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entries: &[&BranchEntry],
    bases: &mut [Option<ResolvedBase>],
) -> Result<()> {
    let recorded_commits: Vec<Option<&Oid>> = entries
        .iter()
        .map(|entry| snapshot.get_recorded_base(entry)?.inherited_commit.as_ref())
        .collect();
    if recorded_commits.iter().all(Option::is_none) {
        return Ok(());
    }

    let existing_commits: BTreeSet<Oid> = repo
        .read_commits(
            recorded_commits
                .iter()
                .flatten()
                .map(|commit| commit.as_str()),
        )?
        .into_iter()
        .map(|details| details.commit)
        .collect();
    for (base, commit) in bases.iter_mut().zip(recorded_commits) {
        if let (Some(base), Some(commit)) = (base, commit)
            && existing_commits.contains(commit)
        {
            base.inherited_commit = Some(commit.clone());
        }
    }
    Ok(())
}

/// Returns the parent of `entry`, if `entry` moves to that parent's base once it is merged.
///
/// A branch stays on a parent that was already merged when the user chose it.
fn find_movable_parent<'a>(snapshot: &'a RepoSnapshot, entry: &BranchEntry) -> Option<&'a Branch> {
    let record = snapshot.get_recorded_base(entry)?;
    if record.is_pinned() {
        return None;
    }
    snapshot.find_parent(&snapshot.find_base_branch(record)?.name)
}

/// Returns the direct and indirect movable parents of `entries`, by name.
fn collect_ancestors(
    snapshot: &RepoSnapshot,
    entries: &[&BranchEntry],
) -> BTreeMap<String, BranchEntry> {
    let mut ancestors = BTreeMap::new();
    for entry in entries {
        let mut next_parent = find_movable_parent(snapshot, entry);
        while let Some(parent) = next_parent
            && !ancestors.contains_key(&parent.name)
        {
            let parent_entry = BranchEntry::from_branch(parent);
            next_parent = find_movable_parent(snapshot, &parent_entry);
            ancestors.insert(parent.name.clone(), parent_entry);
        }
    }
    ancestors
}

/// Returns the nearest base of `entry` that is not among `merged_names`.
fn skip_merged_parents(
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
    merged_names: &BTreeSet<String>,
) -> Option<ResolvedBase> {
    let mut current_entry = entry.clone();
    let mut merged_parents: Vec<Branch> = Vec::new();
    while let Some(parent) = find_movable_parent(snapshot, &current_entry) {
        let is_cycle = merged_parents.contains(parent) || entry.branch.as_ref() == Some(parent);
        if !merged_names.contains(&parent.name) || is_cycle {
            break;
        }
        merged_parents.push(parent.clone());
        current_entry = BranchEntry::from_branch(parent);
    }

    let mut base = snapshot.get_direct_base(&current_entry)?;
    base.merged_parents = merged_parents;
    Some(base)
}

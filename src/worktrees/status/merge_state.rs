//! Decides whether a branch's work is in its base.
//!
//! A merged branch may be deleted, so a branch counts as merged only on positive evidence.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::divergence::{BranchPosition, GraphLoader};
use super::reverts::{RevertQuery, detect_reverts};
use super::squash_detection::{MergeQuery, detect_squash_merges};
use crate::git::{Oid, Reflog, Repo};
use crate::store::Cache;
use crate::worktrees::{BranchEntry, RepoSnapshot};

/// Whether a branch's work is in its base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum MergeState {
    /// The branch has never had a commit of its own.
    New,
    /// The branch has work that its base lacks.
    #[default]
    Open,
    /// The branch's work is in its local or remote base, by a merge, a rebase or a squash.
    Merged,
    /// The base contains the branch's commits, and a revert of them.
    Reverted,
}

/// Returns the state of each of `positions`, which have commits that all their targets lack.
pub(super) fn classify_diverged(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    graph_loader: &mut GraphLoader,
    positions: &[&BranchPosition],
    cache: &Cache,
) -> Result<Vec<MergeState>> {
    let squash_merges = find_squash_merges(repo, graph_loader, positions, cache)?;

    let mut states = Vec::new();
    for position in positions {
        let is_squashed = position.entry.tip().is_some_and(|tip| {
            let mut targets = position.to_targets.iter();
            targets.any(|target| squash_merges.contains(&(tip, target.tip)))
        });
        let state = if position.base.is_some() && is_at_start(snapshot, position.entry) {
            MergeState::New
        } else if is_squashed {
            MergeState::Merged
        } else {
            MergeState::Open
        };
        states.push(state);
    }
    Ok(states)
}

/// Returns the pairs of a branch's tip and a target's tip in which the target has the branch's work
/// by a squash or a rebase.
fn find_squash_merges<'a>(
    repo: &Repo,
    graph_loader: &mut GraphLoader,
    positions: &[&BranchPosition<'a>],
    cache: &Cache,
) -> Result<BTreeSet<(&'a Oid, &'a Oid)>> {
    // Several branches can have the same tip.
    let mut merge_bases = BTreeMap::new();
    for position in positions {
        for target in &position.to_targets {
            if target.divergence.behind > 0
                && let Some(tip) = position.entry.tip()
                && let Some(merge_base) = &target.divergence.merge_base
            {
                merge_bases.insert((tip, target.tip), merge_base);
            }
        }
    }

    let mut queries = Vec::new();
    for (&(tip, target), merge_base) in &merge_bases {
        queries.push(MergeQuery {
            tip,
            target,
            merge_base,
        });
    }
    let results: Vec<bool> = cache.get_or_compute_batch(
        &queries,
        |query| format!("squashed {} {}", query.tip, query.target),
        |uncached| {
            let tips = uncached.iter().flat_map(|query| [query.tip, query.target]);
            detect_squash_merges(repo, graph_loader.load_graph(tips)?, uncached)
        },
    )?;

    let mut squash_merges = BTreeSet::new();
    for (pair, is_merged) in merge_bases.into_keys().zip(results) {
        if is_merged {
            squash_merges.insert(pair);
        }
    }
    Ok(squash_merges)
}

/// Returns the state of each of `positions`, all of whose commits are in one of their targets.
pub(super) fn classify_contained(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    positions: &[&BranchPosition],
    cache: &Cache,
) -> Result<Vec<MergeState>> {
    let branch_names: Vec<&str> = positions
        .iter()
        .filter(|position| !is_at_start(snapshot, position.entry))
        .filter_map(|position| position.entry.local_branch())
        .map(|branch| branch.name.as_str())
        .collect();
    let reflogs = repo.read_reflogs(&branch_names)?;
    let empty_reflog = Reflog::default();

    let mut states = vec![MergeState::New; positions.len()];
    let mut queries = Vec::new();
    let mut position_indexes = Vec::new();
    for (index, position) in positions.iter().enumerate() {
        let entry = position.entry;
        let Some(tip) = entry.tip() else {
            continue;
        };
        let reflog = entry
            .local_branch()
            .and_then(|branch| reflogs.get(&branch.name))
            .unwrap_or(&empty_reflog);
        if is_at_start(snapshot, entry) || !had_own_work(repo, position, tip, reflog)? {
            continue;
        }

        states[index] = MergeState::Merged;
        for target in position.iter_containing_targets() {
            if target.divergence.behind > 0 {
                position_indexes.push(index);
                queries.push(RevertQuery {
                    tip,
                    target: target.tip,
                    start_commits: list_start_commits(snapshot, entry, reflog),
                });
            }
        }
    }

    let results: Vec<bool> =
        cache.get_or_compute_batch(&queries, RevertQuery::format_cache_key, |uncached| {
            detect_reverts(repo, uncached)
        })?;
    for (index, is_reverted) in position_indexes.into_iter().zip(results) {
        if is_reverted {
            states[index] = MergeState::Reverted;
        }
    }
    Ok(states)
}

/// Returns true if `entry` is still at the commit from which gwt created it.
fn is_at_start(snapshot: &RepoSnapshot, entry: &BranchEntry) -> bool {
    snapshot
        .get_recorded_base(entry)
        .is_some_and(|record| Some(&record.commit) == entry.tip())
}

/// Returns true if a branch that its base contains ever had work of its own.
///
/// After a fast-forward, only the reflog can tell. A branch without one counts as new, and so is
/// not deleted.
fn had_own_work(
    repo: &Repo,
    position: &BranchPosition,
    tip: &Oid,
    reflog: &Reflog,
) -> Result<bool> {
    if reflog.find_creation_commit(&position.entry.name()) == Some(tip) {
        return Ok(false);
    }
    let is_on_mainline = position
        .iter_containing_targets()
        .any(|target| target.divergence.is_on_mainline);
    if !is_on_mainline {
        return Ok(true);
    }

    // Work that was discarded again does not count.
    match reflog.find_last_own_commit() {
        Some(commit) => Ok(commit == tip || repo.is_ancestor(commit, tip)?),
        None => Ok(false),
    }
}

/// Returns the commits that `entry` is known to have started from, or been rebased onto.
pub fn list_start_commits(
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
    reflog: &Reflog,
) -> Vec<Oid> {
    let mut commits: Vec<Oid> = reflog.list_rebase_targets().collect();
    if let Some(start) = reflog.find_start(&entry.name()) {
        commits.push(start.commit.clone());
    }
    if let Some(record) = snapshot.get_recorded_base(entry) {
        commits.push(record.commit.clone());
    }
    commits
}

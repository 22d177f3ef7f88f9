//! Detects whether a target that contains a branch's commits has reverted them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use anyhow::Result;

use crate::git::{Graph, Oid, Repo, Revert};

/// With more tips than this, finding their common ancestor costs more than searching all history.
const MAX_TIPS_TO_BOUND: usize = 16;

/// Asks whether `target` has reverted the work of `tip`.
pub struct RevertQuery<'a> {
    /// The tip of the branch.
    pub tip: &'a Oid,
    /// The tip of the branch into which it was merged.
    pub target: &'a Oid,
    /// The commits that the branch is known to have started from, or been rebased onto.
    pub start_commits: Vec<Oid>,
}

impl RevertQuery<'_> {
    /// Returns the key under which the query's result is cached.
    pub(super) fn format_cache_key(&self) -> String {
        format!(
            "reverted {} {} {:?}",
            self.tip, self.target, self.start_commits
        )
    }
}

/// A [`Revert`] whose reverted commit exists.
struct ResolvedRevert {
    commit: Oid,
    reverted_commit: Oid,
}

/// Returns, for each query, whether the target has a `git revert` of one of the branch's commits or
/// of its merge.
pub fn detect_reverts(repo: &Repo, queries: &[&RevertQuery]) -> Result<Vec<bool>> {
    let mut tips_by_target: BTreeMap<&Oid, Vec<&Oid>> = BTreeMap::new();
    for query in queries {
        let tips = tips_by_target.entry(query.target).or_default();
        tips.push(query.tip);
    }

    let mut reverts_by_target = BTreeMap::new();
    for (target, tips) in tips_by_target {
        reverts_by_target.insert(target, list_reverts(repo, target, &tips)?);
    }
    if reverts_by_target.values().all(Vec::is_empty) {
        return Ok(vec![false; queries.len()]);
    }

    let mut commits: BTreeSet<&Oid> = BTreeSet::new();
    for query in queries {
        commits.extend([query.tip, query.target]);
    }
    for revert in reverts_by_target.values().flatten() {
        commits.extend([&revert.commit, &revert.reverted_commit]);
    }
    let mut graph = repo.read_graph(&Vec::from_iter(commits))?;

    Ok(queries
        .iter()
        .map(|query| is_reverted(&mut graph, query, &reverts_by_target[query.target]))
        .collect())
}

/// Returns the reverts in `target` that may be newer than one of `tips`.
fn list_reverts(repo: &Repo, target: &Oid, tips: &[&Oid]) -> Result<Vec<ResolvedRevert>> {
    let lower_bound = match *tips {
        [tip] => Some(tip.clone()),
        _ if tips.len() <= MAX_TIPS_TO_BOUND => repo.find_merge_base(tips)?,
        _ => None,
    };
    let reverts = repo.list_effective_reverts(target, lower_bound.as_ref())?;
    resolve_reverts(repo, reverts)
}

/// Expands abbreviated ids, and omits the reverts of commits that do not exist.
fn resolve_reverts(repo: &Repo, reverts: Vec<Revert>) -> Result<Vec<ResolvedRevert>> {
    if reverts.is_empty() {
        return Ok(Vec::new());
    }
    let existing_commits: BTreeSet<Oid> = repo
        .read_commits(reverts.iter().map(|revert| revert.reverted_commit.as_str()))?
        .into_iter()
        .map(|details| details.commit)
        .collect();

    let mut resolved_reverts = Vec::new();
    for revert in reverts {
        let prefix = revert.reverted_commit.as_str();
        let from_prefix = (Bound::Included(prefix), Bound::Unbounded);
        if let Some(commit) = existing_commits.range::<str, _>(from_prefix).next()
            && commit.as_str().starts_with(prefix)
        {
            resolved_reverts.push(ResolvedRevert {
                commit: revert.commit,
                reverted_commit: commit.clone(),
            });
        }
    }
    Ok(resolved_reverts)
}

fn is_reverted(graph: &mut Graph, query: &RevertQuery, reverts: &[ResolvedRevert]) -> bool {
    let own_commits = graph.list_own_commits(query.tip, query.target, &query.start_commits);
    for revert in reverts {
        let reverts_own_commit = own_commits.contains(&revert.reverted_commit)
            || graph
                .list_merged_parents(&revert.reverted_commit)
                .any(|parent| own_commits.contains(parent));
        if !reverts_own_commit {
            continue;
        }
        // A revert that the branch itself contains is part of its work.
        let later_reverts =
            graph.filter_missing_from_tip(query.target, query.tip, &[&revert.commit]);
        if !later_reverts.is_empty() {
            return true;
        }
    }
    false
}

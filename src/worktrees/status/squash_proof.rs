//! Verifies that a commit of the target repeats a branch's change.
//!
//! Patch ids narrow the candidates. The proof is a trial merge of the branch that adds nothing.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::squash_detection::MergeQuery;
use crate::git::{CommitRange, Oid, Repo, TrialMerger};
use crate::process::join;

/// A change of a branch, and the commits of the target that may repeat it.
pub struct RepeatCandidate<'a> {
    /// The index of the [`MergeQuery`] for the branch.
    pub query_index: usize,
    /// The branch's whole change for a squash, or its last commit for a rebase.
    pub range: CommitRange<'a>,
    /// The target's commits that change the same paths.
    pub similar_commits: Vec<&'a Oid>,
}

/// Returns the indexes of the `queries` that one of `candidates` proves to be merged.
pub fn verify_candidates(
    repo: &Repo,
    queries: &[&MergeQuery],
    candidates: &[RepeatCandidate],
) -> Result<Vec<usize>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let patch_ids = PatchIds::compute(repo, candidates)?;

    let mut query_indexes = Vec::new();
    let mut commit_pairs = Vec::new();
    for candidate in candidates {
        let query = queries[candidate.query_index];
        let mut commits = patch_ids.list_repeating_commits(candidate);
        // Commits that were picked in another order are all present only at the target's tip.
        if candidate.range.base.is_none() && !commits.is_empty() {
            commits.push(query.target);
        }
        for commit in commits {
            query_indexes.push(candidate.query_index);
            commit_pairs.push((commit.clone(), query.tip.clone()));
        }
    }
    if commit_pairs.is_empty() {
        return Ok(Vec::new());
    }

    let merger = TrialMerger::new(repo)?;
    let results = merger.merge_pairs(&commit_pairs)?;
    let original_trees = merger.resolve_trees(commit_pairs.iter().map(|(commit, _)| commit))?;

    let mut merged_indexes = Vec::new();
    for (index, (result, original_tree)) in results.iter().zip(original_trees).enumerate() {
        if result.is_clean && result.tree == original_tree {
            merged_indexes.push(query_indexes[index]);
        }
    }
    Ok(merged_indexes)
}

/// The patch ids of the changes that some candidates involve.
struct PatchIds {
    /// The id of each branch's whole change, by the branch's tip.
    by_branch_tip: HashMap<Oid, String>,
    /// The id of each single commit.
    by_commit: HashMap<Oid, String>,
}

impl PatchIds {
    fn compute(repo: &Repo, candidates: &[RepeatCandidate]) -> Result<Self> {
        let mut ranges: BTreeSet<CommitRange> = BTreeSet::new();
        for candidate in candidates {
            ranges.insert(candidate.range);
            for &commit in &candidate.similar_commits {
                ranges.insert(CommitRange::from_commit(commit));
            }
        }

        // A tip can occur in both kinds of range, so each kind needs a map of its own.
        let (branch_ranges, commit_ranges): (Vec<CommitRange>, Vec<CommitRange>) =
            ranges.into_iter().partition(|range| range.base.is_some());
        let (by_branch_tip, by_commit) = join(
            || repo.compute_patch_ids(&branch_ranges),
            || repo.compute_patch_ids(&commit_ranges),
        );
        Ok(Self {
            by_branch_tip: by_branch_tip?,
            by_commit: by_commit?,
        })
    }

    /// Returns the similar commits of `candidate` that have the same patch id as its range.
    fn list_repeating_commits<'a>(&self, candidate: &RepeatCandidate<'a>) -> Vec<&'a Oid> {
        let CommitRange { tip, base } = candidate.range;
        let patch_id = match base {
            Some(_) => self.by_branch_tip.get(tip),
            None => self.by_commit.get(tip),
        };
        let Some(patch_id) = patch_id else {
            return Vec::new();
        };
        let mut commits = candidate.similar_commits.clone();
        commits.retain(|&commit| self.by_commit.get(commit) == Some(patch_id));
        commits
    }
}

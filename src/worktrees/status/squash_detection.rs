//! Detects, offline, whether a target branch has another branch's work by a squash or a rebase.
//!
//! A squash repeats the branch's whole change, and a rebase ends by repeating its last commit. The
//! target's commits are narrowed to such repeats by their paths here, and [`super::squash_proof`]
//! verifies the few that remain. The target must also still have the work: see [`super::presence`].

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use super::presence::{Presence, compare_object_ids, confirm_presence};
use super::squash_proof::{RepeatCandidate, verify_candidates};
use crate::git::{ChangedFile, CommitRange, Graph, Oid, Repo};
use crate::process::{get_core_count, parallel_map};

/// With fewer ranges than this, another git process costs more than it saves.
const MIN_RANGES_PER_PROCESS: usize = 100;

/// Asks whether `target` has the work of `tip`.
pub struct MergeQuery<'a> {
    /// The tip of the branch.
    pub tip: &'a Oid,
    /// The tip of the branch into which it may have been merged.
    pub target: &'a Oid,
    /// The merge base of `tip` and `target`.
    pub merge_base: &'a Oid,
}

impl<'a> MergeQuery<'a> {
    /// Returns the range that covers the branch's whole change.
    fn get_whole_range(&self) -> CommitRange<'a> {
        CommitRange::between(self.merge_base, self.tip)
    }
}

/// Returns, for each query, whether the target received the work by a squash or a rebase and still
/// has it. `graph` contains all tips and targets.
pub fn detect_squash_merges(
    repo: &Repo,
    graph: &Graph,
    queries: &[&MergeQuery],
) -> Result<Vec<bool>> {
    let ranges: Vec<CommitRange> = queries
        .iter()
        .map(|query| query.get_whole_range())
        .collect();
    let whole_changes = list_changes_in_parallel(repo, &ranges)?;
    let presences = compare_object_ids(repo, queries, &whole_changes);

    let mut remaining_indexes = Vec::new();
    let mut remaining_queries = Vec::new();
    let mut remaining_changes = Vec::new();
    for (index, whole_change) in whole_changes.into_iter().enumerate() {
        if presences[index] != Presence::Absent {
            remaining_indexes.push(index);
            remaining_queries.push(queries[index]);
            remaining_changes.push(whole_change);
        }
    }
    let repeats = detect_repeats(repo, graph, &remaining_queries, &remaining_changes)?;

    let mut results = vec![false; queries.len()];
    let mut unconfirmed_indexes = Vec::new();
    let mut unconfirmed_queries = Vec::new();
    for (index, is_repeated) in remaining_indexes.into_iter().zip(repeats) {
        if is_repeated && presences[index] == Presence::Unknown {
            unconfirmed_indexes.push(index);
            unconfirmed_queries.push(queries[index]);
        } else {
            results[index] = is_repeated;
        }
    }

    // A partial clone may lack the content. What cannot be proved offline is not merged.
    let confirmations = confirm_presence(repo, &unconfirmed_queries).unwrap_or_default();
    for (index, is_present) in unconfirmed_indexes.into_iter().zip(confirmations) {
        results[index] = is_present;
    }
    Ok(results)
}

/// Returns true if `target` received the work of `tip` by a squash or a rebase, even if that has
/// been undone since.
pub fn was_ever_squashed(repo: &Repo, tip: &Oid, target: &Oid) -> Result<bool> {
    let mut graph = repo.read_graph(&[tip, target])?;
    let divergence = graph.compute_divergence(tip, &[target]);
    if divergence.ahead == 0 || divergence.behind == 0 {
        return Ok(false);
    }
    let Some(merge_base) = &divergence.merge_base else {
        return Ok(false);
    };

    let query = MergeQuery {
        tip,
        target,
        merge_base,
    };
    let whole_changes = repo.list_changed_files(&[query.get_whole_range()])?;
    let repeats = detect_repeats(repo, &graph, &[&query], &whole_changes)?;
    Ok(repeats.contains(&true))
}

/// Returns the first of `commits` whose work `target` has by a squash or a rebase.
///
/// Only the commits that forked from `target` at `merge_base` are considered. The first commit must
/// contain the others.
pub fn find_squashed_commit<'a>(
    repo: &Repo,
    commits: &'a [Oid],
    target: &'a Oid,
    merge_base: &'a Oid,
) -> Result<Option<&'a Oid>> {
    let Some(newest_commit) = commits.first() else {
        return Ok(None);
    };
    let mut graph = repo.read_graph(&[newest_commit, target])?;
    let mut queries = Vec::new();
    for tip in commits {
        let divergence = graph.compute_divergence(tip, &[target]);
        if divergence.merge_base.as_ref() == Some(merge_base) {
            queries.push(MergeQuery {
                tip,
                target,
                merge_base,
            });
        }
    }

    let results = detect_squash_merges(repo, &graph, &Vec::from_iter(&queries))?;
    let index = results.iter().position(|&is_merged| is_merged);
    Ok(index.map(|index| queries[index].tip))
}

/// Returns, for each query, whether commits of the target repeat the branch's work.
///
/// `whole_changes` has the files of each query's whole range.
fn detect_repeats(
    repo: &Repo,
    graph: &Graph,
    queries: &[&MergeQuery],
    whole_changes: &[Vec<ChangedFile>],
) -> Result<Vec<bool>> {
    let last_commits: Vec<&Oid> = queries
        .iter()
        .map(|query| graph.find_last_non_merge_commit(query.tip))
        .collect();
    let target_commits = list_target_commits(graph, queries);
    let ranges: Vec<CommitRange> = last_commits
        .iter()
        .chain(&target_commits)
        .map(|&commit| CommitRange::from_commit(commit))
        .collect();
    let changes = list_changes_in_parallel(repo, &ranges)?;
    let (last_changes, target_changes) = changes.split_at(queries.len());
    let commit_index = CommitIndex::new(&target_commits, target_changes);

    let mut results = vec![false; queries.len()];
    let mut candidates = Vec::new();
    for (query_index, query) in queries.iter().enumerate() {
        let whole_change = &whole_changes[query_index];
        let last_change = &last_changes[query_index];
        if whole_change.is_empty() || last_change.is_empty() {
            continue;
        }
        let similar_to_whole = commit_index.find_similar(graph, query, whole_change);
        let similar_to_last = commit_index.find_similar(graph, query, last_change);
        let is_single_change = whole_change == last_change;

        // If the target got the state just before the last commit, an earlier state is no proof.
        if is_single_change || !commit_index.has_predecessor(&similar_to_last, last_change) {
            if commit_index.has_identical(&similar_to_whole, whole_change) {
                results[query_index] = true;
                continue;
            }
            candidates.push(RepeatCandidate {
                query_index,
                range: query.get_whole_range(),
                similar_commits: similar_to_whole,
            });
        }
        if !is_single_change {
            candidates.push(RepeatCandidate {
                query_index,
                range: CommitRange::from_commit(last_commits[query_index]),
                similar_commits: similar_to_last,
            });
        }
    }
    candidates.retain(|candidate| !candidate.similar_commits.is_empty());

    // A partial clone may lack the content. What cannot be proved offline is not merged.
    for query_index in verify_candidates(repo, queries, &candidates).unwrap_or_default() {
        results[query_index] = true;
    }
    Ok(results)
}

/// Returns the commits that the targets have gained since the merge bases of `queries`.
fn list_target_commits<'a>(graph: &'a Graph, queries: &[&MergeQuery]) -> BTreeSet<&'a Oid> {
    let mut merge_bases_by_target: HashMap<&Oid, Vec<&Oid>> = HashMap::new();
    for query in queries {
        let merge_bases = merge_bases_by_target.entry(query.target).or_default();
        merge_bases.push(query.merge_base);
    }
    merge_bases_by_target
        .iter()
        .flat_map(|(target, merge_bases)| graph.list_commits_missing_from_any(target, merge_bases))
        .collect()
}

/// The targets' commits, indexed by the paths that they change.
struct CommitIndex<'a> {
    change_by_commit: HashMap<&'a Oid, &'a [ChangedFile]>,
    commits_by_paths: HashMap<Vec<&'a Path>, Vec<&'a Oid>>,
}

impl<'a> CommitIndex<'a> {
    fn new(commits: &BTreeSet<&'a Oid>, changes: &'a [Vec<ChangedFile>]) -> Self {
        let mut change_by_commit = HashMap::new();
        let mut commits_by_paths: HashMap<_, Vec<_>> = HashMap::new();
        for (&commit, change) in commits.iter().zip(changes) {
            change_by_commit.insert(commit, change.as_slice());
            let paths = list_paths(change);
            commits_by_paths.entry(paths).or_default().push(commit);
        }
        Self {
            change_by_commit,
            commits_by_paths,
        }
    }

    /// Returns the commits that only the target of `query` has, and that change exactly the paths
    /// of `change`.
    fn find_similar(
        &self,
        graph: &Graph,
        query: &MergeQuery,
        change: &'a [ChangedFile],
    ) -> Vec<&'a Oid> {
        match self.commits_by_paths.get(&list_paths(change)) {
            Some(commits) => graph.filter_missing_from_tip(query.target, query.tip, commits),
            None => Vec::new(),
        }
    }

    /// Returns true if one of `commits` makes exactly `change`.
    fn has_identical(&self, commits: &[&Oid], change: &[ChangedFile]) -> bool {
        commits
            .iter()
            .any(|commit| self.change_by_commit[commit] == change)
    }

    /// Returns true if one of `commits` leaves the files in the state that `change` starts from.
    fn has_predecessor(&self, commits: &[&Oid], change: &[ChangedFile]) -> bool {
        commits.iter().any(|commit| {
            let files = self.change_by_commit[commit];
            let new_entries = files.iter().map(|file| &file.new_entry);
            new_entries.eq(change.iter().map(|file| &file.old_entry))
        })
    }
}

fn list_paths(files: &[ChangedFile]) -> Vec<&Path> {
    files.iter().map(|file| file.path.as_path()).collect()
}

/// Returns the changed files of each of `ranges`, using up to one git process for each core.
fn list_changes_in_parallel(repo: &Repo, ranges: &[CommitRange]) -> Result<Vec<Vec<ChangedFile>>> {
    let core_count = get_core_count();
    let chunk_size = ranges.len().div_ceil(core_count);
    let chunks: Vec<_> = ranges
        .chunks(chunk_size.max(MIN_RANGES_PER_PROCESS))
        .collect();

    let mut changes = Vec::with_capacity(ranges.len());
    for result in parallel_map(&chunks, core_count, |chunk| repo.list_changed_files(chunk)) {
        changes.extend(result?);
    }
    Ok(changes)
}

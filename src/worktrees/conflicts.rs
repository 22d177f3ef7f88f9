//! Predicts which worktrees' changes would conflict with each other or with their base.
//!
//! Trial merges decide. They run only for pairs whose changed paths overlap.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::BranchEntry;
use super::path_set::PathSet;
use super::status::{BranchStatus, MergeState, UncommittedChanges};
use super::trial_commit::create_trial_commit;
use crate::git::{CommitRange, Oid, Repo, TrialMerger};
use crate::process::{get_core_count, parallel_map};
use crate::store::Cache;
use crate::text::format_list;

/// A worktree whose changes may conflict with others.
pub struct ConflictCandidate<'a> {
    /// The worktree and its branch.
    pub entry: &'a BranchEntry,
    /// The status of the branch against its base.
    pub status: &'a BranchStatus,
    /// The worktree's uncommitted changes.
    pub changes: &'a UncommittedChanges,
}

/// A predicted merge conflict.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Conflict {
    /// Two worktrees, or a worktree followed by its base.
    pub branches: [String; 2],
    /// The paths that conflict.
    pub files: BTreeSet<String>,
    /// The path of each of `branches` that is a detached worktree, whose name need not be unique.
    #[serde(skip)]
    detached_paths: [Option<PathBuf>; 2],
}

impl Conflict {
    /// Returns the branch with which `entry` conflicts, or `None` if `entry` is not involved.
    pub fn get_other_branch(&self, entry: &BranchEntry) -> Option<&String> {
        let name = entry.name();
        let detached_path = get_detached_path(entry);
        let index = (0..2).find(|&index| {
            self.branches[index] == name && self.detached_paths[index].as_ref() == detached_path
        })?;
        Some(&self.branches[1 - index])
    }
}

fn get_detached_path(entry: &BranchEntry) -> Option<&PathBuf> {
    let worktree = entry.worktree.as_ref()?;
    worktree.branch().is_none().then_some(&worktree.path)
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = &self.branches;
        let files = format_list(self.files.iter().cloned());
        write!(f, "{first} and {second} conflict in:{files}")
    }
}

/// One side of a trial merge: a worktree, or a base that has diverged from one.
struct Side<'a> {
    name: String,
    detached_path: Option<&'a PathBuf>,
    commit: &'a Oid,
    /// The merge base of the worktree and its base.
    merge_base: &'a Oid,
    /// The worktree, or `None` for a base.
    worktree: Option<WorktreeChanges<'a>>,
    /// The paths that differ from `merge_base`. It is empty for a base, which may have changed
    /// every file of the repository.
    changed_paths: PathSet,
}

struct WorktreeChanges<'a> {
    path: &'a Path,
    changes: &'a UncommittedChanges,
}

impl<'a> Side<'a> {
    /// Returns the side of `candidate` without its committed paths, or `None` if it has nothing to
    /// merge.
    fn from_candidate(candidate: &ConflictCandidate<'a>) -> Option<Self> {
        let ConflictCandidate {
            entry,
            status,
            changes,
        } = *candidate;
        let worktree = entry.usable_worktree()?;
        let commit = worktree.commit.as_ref()?;
        let has_commits = status.merge_state == MergeState::Open && status.to_base.ahead > 0;
        let has_work = has_commits || !changes.files.is_empty();
        if !has_work || changes.operation.is_some() {
            return None;
        }

        let path = &worktree.path;
        Some(Self {
            name: entry.name(),
            detached_path: get_detached_path(entry),
            commit,
            merge_base: status.to_base.merge_base.as_ref().unwrap_or(commit),
            worktree: Some(WorktreeChanges { path, changes }),
            changed_paths: changes.files.iter().map(|file| file.path.clone()).collect(),
        })
    }

    fn is_base(&self) -> bool {
        self.worktree.is_none()
    }

    fn get_commit_range(&self) -> CommitRange<'a> {
        CommitRange::between(self.merge_base, self.commit)
    }

    fn format_cache_key(&self) -> String {
        let fingerprint = match &self.worktree {
            Some(worktree) => worktree.changes.fingerprint.as_str(),
            None => "",
        };
        format!("{} {fingerprint}", self.commit)
    }

    /// Returns the commit that stands for this side in a merge that involves `shared_paths`.
    fn create_commit(&self, merger: &TrialMerger, shared_paths: &PathSet) -> Result<Oid> {
        let Some(WorktreeChanges { path, changes }) = self.worktree else {
            return Ok(self.commit.clone());
        };
        create_trial_commit(merger, path, self.commit, &changes.files, shared_paths)
    }
}

/// The indexes of two sides to merge. `left` is always a worktree.
#[derive(Clone, Copy)]
struct SidePair {
    left: usize,
    right: usize,
}

/// The sides of all candidates, and the pairs among them that may conflict.
struct Comparison<'a> {
    sides: Vec<Side<'a>>,
    /// The pairs with a base come first.
    pairs: Vec<SidePair>,
}

/// Returns the conflicts between the `candidates`, and between each of them and its base.
pub fn find_conflicts(
    repo: &Repo,
    candidates: &[ConflictCandidate],
    cache: &Cache,
) -> Result<Vec<Conflict>> {
    let comparison = Comparison::load(repo, candidates)?;
    let conflicting_files = cache.get_or_compute_batch(
        &comparison.pairs,
        |pair| comparison.format_cache_key(pair),
        |uncached_pairs| comparison.find_conflicting_files(repo, uncached_pairs),
    )?;
    Ok(comparison.group_conflicts(&conflicting_files))
}

impl<'a> Comparison<'a> {
    fn load(repo: &Repo, candidates: &[ConflictCandidate<'a>]) -> Result<Self> {
        let mut sides = Vec::new();
        let mut pairs = Vec::new();
        let mut worktree_indexes = Vec::new();
        for candidate in candidates {
            let Some(side) = Side::from_candidate(candidate) else {
                continue;
            };
            let left = sides.len();
            let merge_base = side.merge_base;
            worktree_indexes.push(left);
            sides.push(side);

            for base in &candidate.status.diverged_bases {
                let right = sides.len();
                pairs.push(SidePair { left, right });
                sides.push(Side {
                    name: base.name.clone(),
                    detached_path: None,
                    commit: &base.commit,
                    merge_base,
                    worktree: None,
                    changed_paths: PathSet::default(),
                });
            }
        }

        let ranges: Vec<CommitRange> = worktree_indexes
            .iter()
            .map(|&index| sides[index].get_commit_range())
            .collect();
        let committed_files = repo.list_changed_files(&ranges)?;
        for (&index, files) in worktree_indexes.iter().zip(committed_files) {
            let paths = files.into_iter().map(|file| file.path);
            sides[index].changed_paths.extend(paths);
        }

        for (position, &left) in worktree_indexes.iter().enumerate() {
            let left_paths = &sides[left].changed_paths;
            for &right in &worktree_indexes[position + 1..] {
                if left_paths.overlaps_set(&sides[right].changed_paths) {
                    pairs.push(SidePair { left, right });
                }
            }
        }
        Ok(Self { sides, pairs })
    }

    fn format_cache_key(&self, pair: &SidePair) -> String {
        let left_key = self.sides[pair.left].format_cache_key();
        let right_key = self.sides[pair.right].format_cache_key();
        format!("conflict {left_key} {right_key}")
    }

    /// Returns the conflicting files of each of `pairs`.
    fn find_conflicting_files(&self, repo: &Repo, pairs: &[&SidePair]) -> Result<Vec<Vec<String>>> {
        let overlaps = parallel_map(pairs, get_core_count(), |pair| {
            self.find_shared_paths(repo, pair)
        });

        let mut shared_paths_by_side: BTreeMap<usize, PathSet> = BTreeMap::new();
        let mut overlapping_indexes = Vec::new();
        let mut overlapping_pairs = Vec::new();
        for (index, overlap) in overlaps.into_iter().enumerate() {
            let overlap = overlap?;
            if overlap.is_empty() {
                continue;
            }
            let pair = *pairs[index];
            for side_index in [pair.left, pair.right] {
                let shared_paths = shared_paths_by_side.entry(side_index).or_default();
                shared_paths.extend(overlap.iter().cloned());
            }
            overlapping_indexes.push(index);
            overlapping_pairs.push(pair);
        }

        let results = self.run_trial_merges(repo, &overlapping_pairs, &shared_paths_by_side)?;
        let mut conflicting_files = vec![Vec::new(); pairs.len()];
        for (index, files) in overlapping_indexes.into_iter().zip(results) {
            conflicting_files[index] = files;
        }
        Ok(conflicting_files)
    }

    /// Returns the changed paths of the right side of `pair` that overlap those of the left.
    fn find_shared_paths(&self, repo: &Repo, pair: &SidePair) -> Result<Vec<PathBuf>> {
        let left_paths = &self.sides[pair.left].changed_paths;
        let right = &self.sides[pair.right];
        if !right.is_base() {
            return Ok(left_paths.select_overlapping(right.changed_paths.iter()));
        }
        let changes = repo.list_changed_files(&[right.get_commit_range()])?;
        Ok(left_paths.select_overlapping(changes.iter().flatten().map(|file| &file.path)))
    }

    /// Merges each of `pairs`. `shared_paths_by_side` has an entry for each side in them.
    fn run_trial_merges(
        &self,
        repo: &Repo,
        pairs: &[SidePair],
        shared_paths_by_side: &BTreeMap<usize, PathSet>,
    ) -> Result<Vec<Vec<String>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }

        let merger = TrialMerger::new(repo)?;
        let side_indexes: Vec<usize> = shared_paths_by_side.keys().copied().collect();
        let commits = parallel_map(&side_indexes, get_core_count(), |index| {
            self.sides[*index].create_commit(&merger, &shared_paths_by_side[index])
        });
        let mut commits_by_side: HashMap<usize, Oid> = HashMap::new();
        for (index, commit) in side_indexes.into_iter().zip(commits) {
            commits_by_side.insert(index, commit?);
        }

        let mut commit_pairs = Vec::new();
        for SidePair { left, right } in pairs {
            commit_pairs.push((
                commits_by_side[left].clone(),
                commits_by_side[right].clone(),
            ));
        }
        let results = merger.merge_pairs(&commit_pairs)?;

        let mut conflicting_files = Vec::new();
        for (result, (left_commit, right_commit)) in results.iter().zip(&commit_pairs) {
            let files = result
                .conflicts
                .iter()
                .map(|path| strip_commit_suffixes(path, left_commit, right_commit))
                .collect();
            conflicting_files.push(files);
        }
        Ok(conflicting_files)
    }

    /// Groups `conflicting_files`, which has one list for each pair, by the names of the sides.
    ///
    /// A conflict with a base is reported only once.
    fn group_conflicts(&self, conflicting_files: &[Vec<String>]) -> Vec<Conflict> {
        let mut base_conflicts: HashSet<(usize, &String)> = HashSet::new();
        let mut conflicts = BTreeMap::new();
        for (pair, files) in self.pairs.iter().zip(conflicting_files) {
            let left = &self.sides[pair.left];
            let right = &self.sides[pair.right];
            let mut key = [left, right].map(|side| (&side.name, side.detached_path));
            key.sort();

            for file in files {
                let is_reported = if right.is_base() {
                    // A conflict with the base is not reported again for its upstream.
                    base_conflicts.insert((pair.left, file))
                } else {
                    // The side that forked later contains commits of the base, whose conflicts are
                    // not its own.
                    let is_changed_by_both = left.changed_paths.overlaps(file.as_ref())
                        && right.changed_paths.overlaps(file.as_ref());
                    let conflicts_with_base = base_conflicts.contains(&(pair.left, file))
                        || base_conflicts.contains(&(pair.right, file));
                    is_changed_by_both || !conflicts_with_base
                };
                if is_reported {
                    let conflict = conflicts.entry(key).or_insert_with(|| Conflict {
                        branches: [left.name.clone(), right.name.clone()],
                        files: BTreeSet::new(),
                        detached_paths: [left, right].map(|side| side.detached_path.cloned()),
                    });
                    conflict.files.insert(file.clone());
                }
            }
        }
        conflicts.into_values().collect()
    }
}

/// Returns `path` without the `~COMMIT` suffix that git gives a file in a file/directory conflict.
fn strip_commit_suffixes(path: &Path, left_commit: &Oid, right_commit: &Oid) -> String {
    path.to_string_lossy()
        .replace(&format!("~{left_commit}"), "")
        .replace(&format!("~{right_commit}"), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commit_suffix_is_stripped() {
        let path = strip_commit_suffixes(Path::new("docs~def"), &"abc".into(), &"def".into());

        assert_eq!(path, "docs");
    }
}

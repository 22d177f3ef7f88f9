//! Checks whether a target still has a change that it received by a squash or a rebase.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::squash_detection::MergeQuery;
use crate::git::{ChangedFile, CommitRange, Oid, Repo, TrialMerger};
use crate::process::join;

/// The number of files of a change whose object ids are compared. A larger change is left to
/// [`confirm_presence`], which only a few branches reach.
const MAX_COMPARED_FILES: usize = 16;

/// What object ids show about a change in the target.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    /// The target has one of the files as it was before the change.
    Absent,
    /// The target has every file as the change left it.
    Identical,
    /// Only the files' content can tell.
    Unknown,
}

/// Returns the presence of each of `changes` in the target of its query.
///
/// This decides most branches without reading any content or history.
pub fn compare_object_ids(
    repo: &Repo,
    queries: &[&MergeQuery],
    changes: &[Vec<ChangedFile>],
) -> Vec<Presence> {
    let mut presences = vec![Presence::Identical; queries.len()];
    let mut compared_files = Vec::new();
    let mut locations = Vec::new();
    for (index, files) in changes.iter().enumerate() {
        let comparable_files: Vec<&ChangedFile> = files
            .iter()
            .filter(|file| is_comparable_by_id(file))
            .take(MAX_COMPARED_FILES)
            .collect();
        if comparable_files.len() < files.len() {
            presences[index] = Presence::Unknown;
        }
        for file in comparable_files {
            compared_files.push((index, file));
            locations.push((queries[index].target, file.path.as_path()));
        }
    }

    let Ok(target_ids) = repo.resolve_object_ids(&locations) else {
        return vec![Presence::Unknown; queries.len()];
    };
    for ((index, file), target_id) in compared_files.into_iter().zip(target_ids) {
        let target_id = target_id.as_ref().map(Oid::as_str);
        // An added file that is missing from the target may have been renamed there.
        if target_id.is_some() && target_id == file.get_old_id() {
            presences[index] = Presence::Absent;
        } else if target_id != file.get_new_id() && presences[index] == Presence::Identical {
            presences[index] = Presence::Unknown;
        }
    }
    presences
}

fn is_comparable_by_id(file: &ChangedFile) -> bool {
    !file.involves_gitlink()
        && !file.changes_mode()
        && !file.path.to_string_lossy().contains(['\n', '\r'])
}

/// Returns, for each query, whether the target still has the branch's work.
///
/// Each branch is merged into its target again. Whatever that changes without a conflict has been
/// undone in the target. A conflict means that the lines were edited afterwards, unless a revert
/// touched the file.
pub fn confirm_presence(repo: &Repo, queries: &[&MergeQuery]) -> Result<Vec<bool>> {
    if queries.is_empty() {
        return Ok(Vec::new());
    }

    let merger = TrialMerger::new(repo)?;
    let commit_pairs: Vec<_> = queries
        .iter()
        .map(|query| (query.target.clone(), query.tip.clone()))
        .collect();
    let (target_trees, results) = join(
        || merger.resolve_trees(queries.iter().map(|query| query.target)),
        || merger.merge_pairs(&commit_pairs),
    );
    let target_trees = target_trees?;
    let results = results?;
    ensure!(
        target_trees.len() == results.len(),
        "git cat-file skipped a commit"
    );

    let merged_trees = results.iter().map(|result| &result.tree);
    let tree_pairs: Vec<_> = target_trees.iter().zip(merged_trees).collect();
    let changes = merger.compare_trees(&tree_pairs)?;

    let mut confirmations = Vec::new();
    for ((query, result), changed_files) in queries.iter().zip(results).zip(changes) {
        let conflicts = HashSet::from_iter(result.conflicts);
        let is_undone = has_undone_file(repo, query, changed_files, &conflicts)?
            || has_revert_of_paths(repo, query, &conflicts)?;
        confirmations.push(!is_undone);
    }
    Ok(confirmations)
}

/// Returns true if the repeated merge changes a file without a conflict, other than by adding one
/// that the target has renamed.
fn has_undone_file(
    repo: &Repo,
    query: &MergeQuery,
    mut changed_files: Vec<ChangedFile>,
    conflicts: &HashSet<PathBuf>,
) -> Result<bool> {
    changed_files.retain(|file| !conflicts.contains(&file.path));
    if changed_files.is_empty() {
        return Ok(false);
    }
    if changed_files.iter().any(|file| file.get_old_id().is_some()) {
        return Ok(true);
    }
    let renamed_paths = repo.list_renamed_paths(query.tip, query.target)?;
    Ok(changed_files
        .iter()
        .any(|file| !renamed_paths.contains(&file.path)))
}

/// Returns true if the target has a revert that changes one of `paths`.
fn has_revert_of_paths(repo: &Repo, query: &MergeQuery, paths: &HashSet<PathBuf>) -> Result<bool> {
    if paths.is_empty() {
        return Ok(false);
    }
    let reverts = repo.list_effective_reverts(query.target, Some(query.tip))?;
    let ranges: Vec<CommitRange> = reverts
        .iter()
        .map(|revert| CommitRange::from_commit(&revert.commit))
        .collect();
    Ok(repo
        .list_changed_files(&ranges)?
        .iter()
        .flatten()
        .any(|file| paths.contains(&file.path)))
}

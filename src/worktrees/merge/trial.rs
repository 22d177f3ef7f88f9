//! The trial merge, which finds conflicts and the paths that a merge would change.
//!
//! Its objects are written to a temporary directory, so the repository is not changed.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::MergePlan;
use super::overwrites::{ChangeKind, PathChange};
use crate::error::user_error;
use crate::git::{ChangedFile, CommitRange, Oid, Repo, StatusEntry, TrialMerger};
use crate::text::format_shell_command;
use crate::worktrees::MergeError;
use crate::worktrees::path_set::PathSet;
use crate::worktrees::status::find_squashed_commit;
use crate::worktrees::trial_commit::create_trial_commit;

impl MergePlan {
    /// Returns the changes that merging `tip` and `uncommitted_files` would make to the target.
    pub(super) fn run_trial_merge(
        &self,
        repo: &Repo,
        tip: &Oid,
        uncommitted_files: &[StatusEntry],
    ) -> Result<Vec<PathChange>> {
        let merger = TrialMerger::new(repo)?;
        let source_commit = match self.entry.usable_worktree() {
            Some(worktree) if !uncommitted_files.is_empty() => {
                let shared_paths = self.find_shared_paths(repo, uncommitted_files)?;
                create_trial_commit(
                    &merger,
                    &worktree.path,
                    tip,
                    uncommitted_files,
                    &shared_paths,
                )?
            }
            _ => tip.clone(),
        };

        let tree = self.compute_merged_tree(&merger, source_commit)?;
        let changed_files = merger.list_changes(&self.target.branch.tip, &tree)?;
        let gitlinks = changed_files
            .iter()
            .filter_map(ChangedFile::get_new_gitlink)
            .collect();
        self.check_gitlinks_in_result(repo, gitlinks)?;

        Ok(list_path_changes(&changed_files, uncommitted_files))
    }

    /// Returns the tree that results from merging `source_commit` into the target.
    fn compute_merged_tree(&self, merger: &TrialMerger, source_commit: Oid) -> Result<Oid> {
        let name = &self.source.name;
        let target_name = &self.target_name;
        let target_tip = &self.target.branch.tip;

        let mut pairs = vec![(target_tip.clone(), source_commit.clone())];
        if let Some(commit) = &self.squashed_commit {
            pairs.push((merger.add_parent(target_tip, commit)?, source_commit));
        }
        let mut results = merger.merge_pairs(&pairs)?.into_iter();
        let actual = results.next().context("git returned no merge result")?;

        // git does not know that the squashed commits are in the target, so it would keep what the
        // source has since removed from them. The second merge has the correct result.
        if let Some(commit) = &self.squashed_commit
            && let Some(expected) = results.next()
            && (!actual.is_clean || actual.tree != expected.tree)
        {
            let command =
                format_shell_command(["git", "rebase", "--onto", target_name, commit.as_str()]);
            return Err(user_error(
                format!(
                    "{name} contains commits that reached {target_name} by a squash or a rebase, \
                     and cannot be merged correctly with them"
                ),
                format!("Run this in its worktree, and try again: {command}"),
            ));
        }

        if !actual.is_clean {
            bail!(MergeError::Conflict {
                branch: name.clone(),
                target: target_name.clone(),
                paths: actual.conflicts,
            });
        }
        Ok(actual.tree)
    }

    /// Returns the paths that both the target and the source have changed since the merge base.
    fn find_shared_paths(&self, repo: &Repo, uncommitted_files: &[StatusEntry]) -> Result<PathSet> {
        if self.is_fast_forward {
            return Ok(PathSet::default());
        }
        let ranges = [
            CommitRange::between(&self.merge_base, &self.source.tip),
            CommitRange::between(&self.merge_base, &self.target.branch.tip),
        ];
        let [source_files, target_files] = &repo.list_changed_files(&ranges)?[..] else {
            bail!("git diff-tree skipped a commit");
        };

        let mut source_paths: PathSet = source_files.iter().map(|file| file.path.clone()).collect();
        source_paths.extend(uncommitted_files.iter().map(|file| file.path.clone()));
        let target_paths = target_files.iter().map(|file| &file.path);
        Ok(PathSet::from_iter(
            source_paths.select_overlapping(target_paths),
        ))
    }

    /// Returns the last of the source's commits that the target has only a copy of, after a squash
    /// or a rebase of the source or of its parent.
    pub(super) fn find_squashed_commit(&self, repo: &Repo) -> Result<Option<Oid>> {
        if self.is_fast_forward {
            return Ok(None);
        }
        if let Some(commit) = &self.target.inherited_commit
            && self.commits.contains(commit)
        {
            return Ok(Some(commit.clone()));
        }

        let is_clean = self.uncommitted_files.is_empty();
        if (self.commits.len() < 2 && is_clean) || !self.has_commit_overlapping_target(repo)? {
            return Ok(None);
        }

        let target_tip = &self.target.branch.tip;
        match find_squashed_commit(repo, &self.commits, target_tip, &self.merge_base)? {
            // With no work after the squashed commit, the source is merged as a whole.
            Some(commit) if *commit == self.source.tip && is_clean => Ok(None),
            commit => Ok(commit.cloned()),
        }
    }

    /// Returns true if a commit of the source changes a path that the target has changed too.
    fn has_commit_overlapping_target(&self, repo: &Repo) -> Result<bool> {
        // git keeps a parent that was named for a commit, so the target's range comes last.
        let mut ranges: Vec<CommitRange> =
            self.commits.iter().map(CommitRange::from_commit).collect();
        ranges.push(CommitRange::between(
            &self.merge_base,
            &self.target.branch.tip,
        ));

        let mut changes = repo.list_changed_files(&ranges)?;
        let target_files = changes.pop().unwrap_or_default();
        let target_paths: PathSet = target_files.into_iter().map(|file| file.path).collect();
        Ok(changes
            .iter()
            .flatten()
            .any(|file| target_paths.overlaps(&file.path)))
    }
}

/// Combines the trial merge's `changed_files` with the unstaged files that the trial commit omits
/// because they cannot conflict.
fn list_path_changes(
    changed_files: &[ChangedFile],
    uncommitted_files: &[StatusEntry],
) -> Vec<PathChange> {
    let mut changes: Vec<PathChange> = changed_files.iter().map(PathChange::from).collect();
    let merged_paths: HashSet<&Path> = changed_files
        .iter()
        .map(|file| file.path.as_path())
        .collect();

    for file in uncommitted_files {
        if !file.is_unstaged() || file.is_deleted() || merged_paths.contains(file.path.as_path()) {
            continue;
        }
        let kind = if file.is_new_on_disk() {
            ChangeKind::Added
        } else {
            ChangeKind::Modified
        };
        let path = file.path.clone();
        changes.push(PathChange { path, kind });
    }
    changes
}

//! The checks that precede a merge. Nothing here changes the repository.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::MergePlan;
use super::overwrites::{PathChange, find_overwritten_paths};
use crate::error::{FREE_SPACE_HINT, user_error};
use crate::git::{self, BrokenLink, FullStatus, Gitlink, Oid, Reflog, Repo, StatusEntry, Worktree};
use crate::store::{format_path, get_free_space};
use crate::text::format_byte_size;
use crate::worktrees::MergeError;
use crate::worktrees::error::format_paths;
use crate::worktrees::status::{
    MergeState, RevertQuery, compute_branch_status, detect_reverts, list_start_commits,
};
use crate::worktrees::submodule_commits::SubmoduleClones;

/// Fails if a git operation is in progress in `worktree`, or one of its `files` has a conflict.
pub fn check_no_operation(worktree: &Worktree, files: &[StatusEntry]) -> Result<()> {
    let operation = match git::find_operation_in_progress(&worktree.path) {
        Some(operation) => operation,
        None if files.iter().any(StatusEntry::is_unmerged) => "conflict",
        None => return Ok(()),
    };
    let path = format_path(&worktree.path);
    Err(user_error(
        format!("{} is in the middle of a {operation}", worktree.label()),
        format!("Finish or abort it in {path} first."),
    ))
}

/// Whether the index of the target's worktree differs from its HEAD.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IndexState {
    /// Nothing is staged, or the target has no worktree.
    Clean,
    HasStagedChanges,
}

impl MergePlan {
    /// Fails if the target has reverted commits of the source, which git would not merge again.
    pub(super) fn check_not_reverted(&self, repo: &Repo, reflog: &Reflog) -> Result<()> {
        let start_commits = list_start_commits(&self.snapshot, &self.entry, reflog);
        let was_merged_before = !self.is_fast_forward
            && reflog.has_created(&self.merge_base)
            && !start_commits.contains(&self.merge_base);
        if !was_merged_before || self.keep_reason.is_some() {
            return Ok(());
        }

        let query = RevertQuery {
            tip: &self.merge_base,
            target: &self.target.branch.tip,
            start_commits,
        };
        if !detect_reverts(repo, &[&query])?.contains(&true) {
            return Ok(());
        }

        let name = &self.source.name;
        let target_name = &self.target_name;
        Err(user_error(
            format!(
                "commits of {name} were merged into {target_name} and then reverted, and a merge \
                 would not restore them"
            ),
            format!("In its worktree, merge {target_name} and revert the revert; then try again."),
        ))
    }

    /// Fails if the source has nothing that the target lacks, unless that is because it was merged.
    pub(super) fn check_has_work(&self, repo: &Repo) -> Result<()> {
        if !self.commits.is_empty() || !self.uncommitted_files.is_empty() {
            return Ok(());
        }
        let status = compute_branch_status(repo, &self.snapshot, &self.entry)?;
        if status.merge_state == MergeState::Merged {
            return Ok(());
        }
        let name = &self.source.name;
        Err(user_error(
            format!("{name} has nothing to merge into {}", self.target_name),
            "`gwt remove` removes its worktree.",
        ))
    }

    /// Fails if one of the `gitlinks` that the merge sets names a commit that would be lost.
    pub(super) fn check_gitlinks_in_result(
        &self,
        repo: &Repo,
        gitlinks: BTreeSet<Gitlink>,
    ) -> Result<()> {
        let gitlinks = self.filter_unavailable_gitlinks(repo, gitlinks)?;
        if !gitlinks.is_empty() {
            bail!(MergeError::UnavailableSubmoduleCommits {
                branch: self.source.name.clone(),
                gitlinks,
                is_avoided_by_squash: false,
            });
        }
        Ok(())
    }

    /// Fails if any commit of the source names a submodule commit that would be lost.
    ///
    /// A squash does not need this check, because it discards those commits.
    pub(super) fn check_gitlinks_in_history(&self, repo: &Repo) -> Result<()> {
        let gitlinks = repo.list_new_gitlinks(&self.commits)?;
        let gitlinks = self.filter_unavailable_gitlinks(repo, gitlinks)?;
        if !gitlinks.is_empty() {
            bail!(MergeError::UnavailableSubmoduleCommits {
                branch: self.source.name.clone(),
                gitlinks,
                is_avoided_by_squash: true,
            });
        }
        Ok(())
    }

    fn filter_unavailable_gitlinks(
        &self,
        repo: &Repo,
        gitlinks: BTreeSet<Gitlink>,
    ) -> Result<Vec<Gitlink>> {
        let clones = self.locate_submodule_clones(repo);
        let candidates = clones.list_unavailable(&Vec::from_iter(gitlinks))?;
        if candidates.is_empty() {
            return Ok(candidates);
        }

        // A gitlink that came from a remote, and whose commit was never here, depends on nothing
        // local.
        let published_gitlinks = self.list_published_gitlinks(repo)?;
        let mut unavailable = Vec::new();
        for gitlink in candidates {
            if !published_gitlinks.contains(&gitlink) || clones.is_in_worktree(&gitlink)? {
                unavailable.push(gitlink);
            }
        }
        Ok(unavailable)
    }

    /// Returns the worktree that is removed after the merge, and the checkouts that remain.
    fn locate_submodule_clones<'a>(&'a self, repo: &'a Repo) -> SubmoduleClones<'a> {
        let mut clones = SubmoduleClones {
            worktree: None,
            other_checkouts: Vec::new(),
        };
        if let Some(worktree) = &self.target_worktree {
            clones.other_checkouts.push(&worktree.path);
        }
        if let Some(worktree) = self.entry.usable_worktree() {
            if self.keep_reason.is_some() {
                clones.other_checkouts.push(&worktree.path);
            } else {
                clones.worktree = Some(&worktree.path);
            }
        }
        if let Some(project_directory) = &repo.project {
            clones.other_checkouts.push(project_directory);
        }
        clones
    }

    /// Returns the gitlinks that were set by commits of the source that are on a remote.
    fn list_published_gitlinks(&self, repo: &Repo) -> Result<BTreeSet<Gitlink>> {
        let remote_branches = self.snapshot.refs.remote.values();
        let remote_tips: Vec<&Oid> = remote_branches.map(|branch| &branch.tip).collect();
        let local_commits = BTreeSet::from_iter(repo.list_commits(&self.source.tip, &remote_tips)?);

        let mut published_commits = self.commits.clone();
        published_commits.retain(|commit| !local_commits.contains(commit));
        repo.list_new_gitlinks(&published_commits)
    }

    /// Fails if `changes` cannot be applied to the target's worktree.
    ///
    /// Returns the state of that worktree's index.
    pub(super) fn check_target_worktree(
        &self,
        repo: &Repo,
        changes: &[PathChange],
    ) -> Result<IndexState> {
        let Some(worktree) = &self.target_worktree else {
            return Ok(IndexState::Clean);
        };
        let target_name = &self.target_name;
        let path = format_path(&worktree.path);
        if worktree.is_main && worktree.is_missing {
            return Err(repo.diagnose_link(worktree).to_error(worktree));
        }
        if !worktree.is_usable() {
            return Err(user_error(
                format!("the worktree of {target_name} is missing or unfinished"),
                format!("Run `gwt add {target_name}`, or remove that worktree, first."),
            ));
        }

        let files = FullStatus::read(&worktree.path)?.into_all_files();
        if is_misidentified_main_checkout(repo, worktree, &files) {
            return Err(BrokenLink::UnknownMainCheckout.to_error(worktree));
        }
        check_no_operation(worktree, &files)?;

        let has_staged_changes = files.iter().any(StatusEntry::is_staged);
        if has_staged_changes && git::has_pending_squash(&worktree.path) {
            return Err(user_error(
                format!("{target_name} has a squash that is staged but not committed"),
                format!("In {path}, `git commit` finishes it and `git reset --merge` undoes it."),
            ));
        }

        let overwritten_paths = find_overwritten_paths(&worktree.path, changes, &files);
        if !overwritten_paths.is_empty() {
            return Err(user_error(
                format!(
                    "your own files in {path} would be overwritten, so nothing was changed:{}",
                    format_paths(&overwritten_paths)
                ),
                "They are uncommitted or ignored. Commit, stash or move them, and try again.",
            ));
        }
        if has_staged_changes {
            Ok(IndexState::HasStagedChanges)
        } else {
            Ok(IndexState::Clean)
        }
    }

    /// Fails if the disk may be too full for `changes`.
    ///
    /// When git runs out of space, it leaves some files written and no space to roll them back.
    pub(super) fn check_disk_space(&self, repo: &Repo, changes: &[PathChange]) -> Result<()> {
        const METADATA_BYTES: u64 = 256 << 10;
        const INDEX_ENTRY_BYTES: u64 = 400;
        const BLOCK_BYTES: u64 = 4096;

        let target_directory = match &self.target_worktree {
            Some(worktree) => &worktree.path,
            None => &repo.common_dir,
        };
        let file_count = u64::from(git::count_tracked_files(target_directory));
        let mut required_bytes = METADATA_BYTES + INDEX_ENTRY_BYTES * file_count;
        if let Some(worktree) = self.entry.usable_worktree() {
            for change in changes {
                if let Ok(metadata) = worktree.path.join(&change.path).symlink_metadata() {
                    // Each file is written twice: as an object, and into the worktree.
                    required_bytes += 2 * (metadata.len() + BLOCK_BYTES);
                }
            }
        }

        let free_bytes = [target_directory, &repo.common_dir]
            .into_iter()
            .filter_map(|directory| get_free_space(directory))
            .min();
        if let Some(free_bytes) = free_bytes
            && free_bytes < required_bytes
        {
            return Err(user_error(
                format!(
                    "the merge needs about {} and the disk has {}, so nothing was changed",
                    format_byte_size(required_bytes),
                    format_byte_size(free_bytes)
                ),
                FREE_SPACE_HINT,
            ));
        }
        Ok(())
    }
}

/// Returns true if git lists `worktree` as the main checkout, but it has none of the tracked files.
///
/// That happens for the parent of a separate git directory that is named `.git`.
fn is_misidentified_main_checkout(repo: &Repo, worktree: &Worktree, files: &[StatusEntry]) -> bool {
    let deleted_count = files.iter().filter(|file| file.is_deleted()).count();
    worktree.is_main
        && deleted_count > 0
        && deleted_count == git::count_tracked_files(&worktree.path) as usize
        && repo.checkout.as_ref() != Some(&worktree.path)
}

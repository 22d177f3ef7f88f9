//! Merges a branch into its base, or into another branch.
//!
//! [`MergePlan::new`] detects every foreseeable failure without changing the repository.
//! [`MergePlan::execute`] rolls back after any other.

mod base_check;
mod checks;
mod execute;
mod overwrites;
mod parent_check;
mod target;
mod trial;

use std::path::PathBuf;

use anyhow::{Result, bail};

use self::checks::{IndexState, check_no_operation};
pub use self::execute::MergeOptions;
use self::target::{MergeTarget, select_target};
use super::commit::check_committable;
use super::target::find_worktree_on_branch;
use super::usage_lock::ProcessCheck;
use super::{BranchEntry, KeepReason, RepoSnapshot, Target};
use crate::error::user_error;
use crate::git::{Branch, FullStatus, Oid, Reflog, Repo, StatusEntry, Worktree};
use crate::process::join;
use crate::store::Lock;

/// A merge that is known to be free of conflicts.
///
/// While the plan exists, no other merge can start, and no agent can start in the source worktree.
pub struct MergePlan {
    /// The source branch and its worktree.
    pub entry: BranchEntry,
    /// The local branch that receives the merge.
    pub target_name: String,
    /// The target as the user named it, or `None` for the source's base.
    pub requested_target: Option<String>,
    /// The files that are committed on the source before it is merged.
    pub uncommitted_files: Vec<StatusEntry>,
    /// The commits of the source that the target lacks, children first.
    pub commits: Vec<Oid>,
    /// Whether the target already has all of the source's work.
    pub is_already_merged: bool,
    /// The reason why the source's worktree and branch are not removed after the merge.
    pub keep_reason: Option<KeepReason>,
    snapshot: RepoSnapshot,
    source: Branch,
    target: MergeTarget,
    target_worktree: Option<Worktree>,
    merge_base: Oid,
    /// The last of `commits` that the target has a copy of.
    squashed_commit: Option<Oid>,
    is_fast_forward: bool,
    target_index_state: IndexState,
    _usage_lock: Option<Lock>,
    _merge_lock: Lock,
}

impl MergePlan {
    /// Removes the temporary worktree of a merge that was killed.
    pub fn recover_interrupted(repo: &Repo) -> Result<()> {
        if repo.get_temp_worktree_path().exists()
            && let Some(_merge_lock) = Lock::try_acquire_exclusive(&get_lock_path(repo))?
        {
            repo.remove_temp_worktree()?;
        }
        Ok(())
    }

    /// Plans the merge of `source` into `requested_target`, or else into its base.
    ///
    /// `load_snapshot` is called under the merge lock, so that no plan is based on a target that
    /// another merge is moving. `build_process_check` gets the source's entry.
    ///
    /// Fails with a [`MergeError`](super::MergeError) or a
    /// [`WorktreeInUse`](super::error::WorktreeInUse), among others.
    pub fn new(
        repo: &Repo,
        load_snapshot: impl FnOnce() -> Result<RepoSnapshot>,
        source: &Target,
        requested_target: Option<&str>,
        build_process_check: impl FnOnce(&BranchEntry) -> ProcessCheck,
    ) -> Result<Self> {
        let merge_lock = Lock::acquire_exclusive(&get_lock_path(repo))?;
        let snapshot = load_snapshot()?;
        let entry = snapshot.find_entry(repo, source)?;
        let name = entry.name();
        let Some(source) = entry.local_branch().cloned() else {
            return Err(user_error(
                format!("{name} is not on a local branch with a commit"),
                "Create one there with `git switch -c NAME`.",
            ));
        };

        let reflog = repo.read_reflog(&source.name)?;
        let target = select_target(repo, &snapshot, &entry, &source, &reflog, requested_target)?;
        let keep_reason = find_keep_reason(&snapshot, &entry, &source, &target.branch);

        let process_check = build_process_check(&entry);
        let mut usage_lock = None;
        if let Some(worktree) = &entry.worktree {
            usage_lock = process_check.lock_worktree(repo, worktree)?;
        }
        let mut uncommitted_files = Vec::new();
        if let Some(worktree) = entry.usable_worktree() {
            if keep_reason.is_none() {
                process_check.check_unused(worktree)?;
            }
            uncommitted_files = FullStatus::read(&worktree.path)?.files;
            check_no_operation(worktree, &uncommitted_files)?;
            check_committable(repo, &worktree.path, &uncommitted_files)?;
        }

        let (merge_base, commits) = join(
            || repo.find_merge_base(&[&source.tip, &target.branch.tip]),
            || repo.list_commits(&source.tip, &[&target.branch.tip]),
        );
        let Some(merge_base) = merge_base? else {
            let target_name = &target.branch.name;
            bail!("{name} and {target_name} have no history in common");
        };

        let target_name = target.branch.local_name().to_owned();
        let target_worktree = find_worktree_on_branch(&snapshot.worktrees, &target_name).cloned();
        let is_fast_forward = merge_base == target.branch.tip;
        let mut plan = Self {
            entry,
            target_name,
            requested_target: requested_target.map(String::from),
            uncommitted_files,
            commits: commits?,
            is_already_merged: false,
            keep_reason,
            snapshot,
            source,
            target,
            target_worktree,
            merge_base,
            squashed_commit: None,
            is_fast_forward,
            target_index_state: IndexState::Clean,
            _usage_lock: usage_lock,
            _merge_lock: merge_lock,
        };
        plan.simulate_merge(repo, &reflog)?;
        Ok(plan)
    }

    /// Runs the trial merge and the checks that depend on it, and stores their results.
    fn simulate_merge(&mut self, repo: &Repo, reflog: &Reflog) -> Result<()> {
        self.check_not_reverted(repo, reflog)?;
        self.check_has_work(repo)?;

        self.squashed_commit = self.find_squashed_commit(repo)?;
        let changes = self.run_trial_merge(repo, &self.source.tip, &self.uncommitted_files)?;
        self.is_already_merged = changes.is_empty()
            && self.uncommitted_files.is_empty()
            && (self.commits.is_empty() || !self.is_fast_forward);

        if !self.is_already_merged {
            self.check_disk_space(repo, &changes)?;
            self.target_index_state = self.check_target_worktree(repo, &changes)?;
        }
        Ok(())
    }
}

fn get_lock_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("locks/merge")
}

/// Returns the reason why the merge does not finish `source`, such as that it updates a child.
fn find_keep_reason(
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
    source: &Branch,
    target: &Branch,
) -> Option<KeepReason> {
    if let Some(worktree) = &entry.worktree
        && worktree.is_main
    {
        return Some(KeepReason::MainCheckout);
    }
    if snapshot.is_long_lived(&source.name) {
        return Some(KeepReason::LongLived);
    }
    if snapshot.is_ancestor(source, target) {
        let child = target.name.clone();
        return Some(KeepReason::BaseOf { child });
    }
    None
}

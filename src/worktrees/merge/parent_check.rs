//! Looks for evidence that a parent in a stack is finished, although it is not provably merged into
//! its own base. Work that is merged into such a parent might never reach the default branch.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::git::{Branch, Oid, Repo};
use crate::worktrees::base::{BaseRecord, ParentState, ResolvedBase};
use crate::worktrees::status::{MergeState, compare_branch_pairs, was_ever_squashed};
use crate::worktrees::{BaseAmbiguity, RepoSnapshot};

/// The inputs for checking that `parent` can still receive a merge.
pub struct ParentCheck<'a> {
    pub repo: &'a Repo,
    pub snapshot: &'a RepoSnapshot,
    pub parent: &'a Branch,
    /// The base record of the branch that would be merged into `parent`.
    pub child_record: &'a BaseRecord,
}

impl<'a> ParentCheck<'a> {
    /// Returns the evidence that the parent has been merged into some branch.
    pub fn find_merge_evidence(&self) -> Result<Option<BaseAmbiguity>> {
        if self.child_record.is_pinned() {
            let reflog = self.repo.read_reflog(&self.parent.name)?;
            if !reflog.has_own_work_since(&self.child_record.commit) {
                return Ok(None);
            }
        }
        if self.snapshot.refs.is_upstream_gone(self.parent) {
            let parent = self.parent.name.clone();
            return Ok(Some(BaseAmbiguity::ParentUpstreamDeleted { parent }));
        }

        let versions = self.list_parent_versions()?;
        let targets = self.list_possible_targets()?;
        let mut pairs = Vec::new();
        for version in versions {
            for target in &targets {
                pairs.push((version, ResolvedBase::new(&target.name, &target.tip)));
            }
        }

        let statuses = compare_branch_pairs(self.repo, self.snapshot, &pairs)?;
        for ((version, target), status) in pairs.iter().zip(statuses) {
            if status.merge_state == MergeState::New && self.has_lost_commits(version)? {
                return Ok(Some(BaseAmbiguity::ParentEmptied {
                    parent: version.name.clone(),
                    target: target.name.clone(),
                }));
            }
            if matches!(
                status.merge_state,
                MergeState::Merged | MergeState::Reverted
            ) || self.was_squashed_into(version, &target.name)?
            {
                return Ok(Some(BaseAmbiguity::ParentMerged {
                    parent: version.name.clone(),
                    target: target.name.clone(),
                }));
            }
        }
        Ok(None)
    }

    /// Returns the parent, and its remote counterpart if that is ahead of it.
    fn list_parent_versions(&self) -> Result<Vec<&'a Branch>> {
        let mut versions = vec![self.parent];
        if let Some(counterpart) = self.snapshot.find_remote_counterpart(&self.parent.name)
            && counterpart.tip != self.parent.tip
            && self.repo.is_ancestor(&self.parent.tip, &counterpart.tip)?
        {
            versions.push(counterpart);
        }
        Ok(versions)
    }

    /// Returns true if `version` lacks commits that the parent had when the child was created.
    fn has_lost_commits(&self, version: &Branch) -> Result<bool> {
        let record = self.child_record;
        Ok(record.initial_state == Some(ParentState::Open)
            && !self.repo.is_ancestor(&record.commit, &version.tip)?)
    }

    /// Returns true if `branch` was squashed into `target_name`, even if that was undone later.
    fn was_squashed_into(&self, branch: &Branch, target_name: &str) -> Result<bool> {
        let targets = self.snapshot.list_merge_targets(target_name);
        let target_tips: BTreeSet<&Oid> = targets.iter().map(|target| &target.tip).collect();
        for target_tip in target_tips {
            if was_ever_squashed(self.repo, &branch.tip, target_tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the branches that the parent may have been merged into: its ancestors, the
    /// long-lived branches, and any other branch that received its commits.
    fn list_possible_targets(&self) -> Result<Vec<&'a Branch>> {
        let snapshot = self.snapshot;
        let mut targets = snapshot.list_ancestors(self.parent);
        let stack_root = targets.last().copied().unwrap_or(self.parent);
        let start_points = self.list_possible_start_points(stack_root)?;

        for branch in snapshot.refs.local.values() {
            if snapshot.is_long_lived(&branch.name) {
                targets.push(branch);
            }
        }

        let containing_refs = self.repo.list_branches_containing(&self.parent.tip)?;
        for branch in start_points {
            // `filter_receiving_branches` decides for a branch that contains the parent's tip.
            let contains_parent = containing_refs
                .iter()
                .any(|name| snapshot.refs.find_branch(name) == Some(branch));
            if branch.local_name() != self.parent.local_name()
                && !snapshot.is_ancestor(self.parent, branch)
                && !contains_parent
            {
                targets.push(branch);
            }
        }
        targets.extend(self.filter_receiving_branches(&containing_refs)?);

        targets.sort_by_key(|branch| &branch.name);
        targets.dedup();
        Ok(targets)
    }

    /// Returns the branches that `stack_root` may have been created from, if that is not recorded.
    ///
    /// They are the branch that its reflog names, and those that contain its start commit if the
    /// default branch lacks that commit.
    fn list_possible_start_points(&self, stack_root: &Branch) -> Result<Vec<&'a Branch>> {
        let name = stack_root.local_name();
        if self.snapshot.bases.get(name).is_some() || self.snapshot.is_long_lived(name) {
            return Ok(Vec::new());
        }
        let reflog = self.repo.read_reflog(&stack_root.name)?;
        let Some(start) = reflog.find_start(&stack_root.name) else {
            return Ok(Vec::new());
        };

        let refs = &self.snapshot.refs;
        let mut start_points = Vec::from_iter(refs.find_branch(start.revision));
        if let Some(default_tip) = &self.snapshot.default_tip
            && !self.repo.is_ancestor(start.commit, default_tip)?
        {
            let full_names = self.repo.list_branches_containing(start.commit)?;
            start_points.extend(full_names.iter().filter_map(|name| refs.find_branch(name)));
        }
        Ok(start_points)
    }

    /// Returns the local branches among `containing_refs` that received the parent's tip after
    /// their creation. A branch that was created from that tip has not merged it.
    fn filter_receiving_branches(&self, containing_refs: &[String]) -> Result<Vec<&'a Branch>> {
        let mut candidates = Vec::new();
        for full_name in containing_refs {
            if let Some(name) = full_name.strip_prefix("refs/heads/")
                && let Some(branch) = self.snapshot.refs.local.get(name)
                && branch != self.parent
                && !self.snapshot.is_ancestor(self.parent, branch)
            {
                candidates.push(branch);
            }
        }

        let names: Vec<&str> = candidates
            .iter()
            .map(|branch| branch.name.as_str())
            .collect();
        let reflogs = self.repo.read_reflogs(&names)?;

        let mut receiving_branches = Vec::new();
        for branch in candidates {
            if let Some(reflog) = reflogs.get(&branch.name)
                && let Some(creation) = reflog.find_creation()
                && !self.repo.is_ancestor(&self.parent.tip, creation.commit)?
            {
                receiving_branches.push(branch);
            }
        }
        Ok(receiving_branches)
    }
}

//! Looks for evidence that a branch's base is not the merge target that the user intends.
//!
//! The evidence comes from the base record, the reflog and the commit graph. Any doubt counts,
//! because the user can always name the target.

use anyhow::Result;

use super::parent_check::ParentCheck;
use crate::git::{Branch, BranchStart, Oid, Reflog, Repo};
use crate::worktrees::base::{BaseRecord, ResolvedBase};
use crate::worktrees::status::{MergeState, compare_branch_pairs};
use crate::worktrees::{BaseAmbiguity, RepoSnapshot};

/// The inputs for checking that `base` is the intended merge target of `source`.
pub struct BaseCheck<'a> {
    pub repo: &'a Repo,
    pub snapshot: &'a RepoSnapshot,
    pub source: &'a Branch,
    /// The reflog of `source`.
    pub reflog: &'a Reflog,
    pub base: &'a ResolvedBase,
}

impl BaseCheck<'_> {
    /// Returns the reason why the base is not certain. `record` is the source's base record.
    pub fn find_ambiguity(&self, record: Option<&BaseRecord>) -> Result<Option<BaseAmbiguity>> {
        let name = &self.source.name;
        if let Some(deleted_base) = &self.base.unresolved
            && !self.was_merged_before_deletion(deleted_base)?
        {
            let base = deleted_base.name.clone();
            return Ok(Some(BaseAmbiguity::BaseDeleted { base }));
        }
        if self.snapshot.bases.has_conflicting_records(name) {
            return Ok(Some(BaseAmbiguity::ConflictingRecords));
        }
        let Some(record) = record else {
            return self.find_other_start_point();
        };

        let start = self.reflog.find_start(name).or(self.reflog.find_creation());
        if let Some(BranchStart { revision, .. }) = start
            && revision != record.commit.as_str()
            && !self.is_name_of_base(revision)
        {
            if self.is_base_default() {
                return self.find_other_start_point();
            }
            return Ok(Some(BaseAmbiguity::Restarted {
                base: record.name.clone(),
                revision: revision.into(),
            }));
        }

        if self.reflog.has_rebase_or_reset() {
            if self.was_rebased_off_base(record)? {
                let base = record.name.clone();
                return Ok(Some(BaseAmbiguity::RebasedOffBase { base }));
            }
            if let Some(ambiguity) = self.find_shared_commits(None)? {
                return Ok(Some(ambiguity));
            }
        }

        let Some(parent) = self.snapshot.find_parent(&self.base.name) else {
            return Ok(None);
        };
        let parent_check = ParentCheck {
            repo: self.repo,
            snapshot: self.snapshot,
            parent,
            child_record: record,
        };
        parent_check.find_merge_evidence()
    }

    fn get_local_base_name(&self) -> &str {
        self.snapshot.get_local_name(&self.base.name)
    }

    fn is_name_of_base(&self, revision: &str) -> bool {
        let branch = self.snapshot.refs.find_branch(revision);
        branch.is_some_and(|branch| branch.local_name() == self.get_local_base_name())
    }

    fn is_base_default(&self) -> bool {
        self.snapshot.is_default_branch(self.get_local_base_name())
    }

    /// Returns true if `deleted_base` had work of its own when the source was created, all of which
    /// is now in the substitute base.
    fn was_merged_before_deletion(&self, deleted_base: &BaseRecord) -> Result<bool> {
        let had_own_work = deleted_base
            .parent
            .as_ref()
            .is_some_and(|parent| parent.commit != deleted_base.commit);
        if !had_own_work
            || self.snapshot.bases.has_branch_for(deleted_base)
            || self
                .repo
                .resolve_commit(deleted_base.commit.as_str())?
                .is_none()
        {
            return Ok(false);
        }

        let parent = Branch::from_commit(&deleted_base.commit);
        let pairs = [(&parent, self.base.clone())];
        let statuses = compare_branch_pairs(self.repo, self.snapshot, &pairs)?;
        Ok(statuses
            .iter()
            .any(|status| status.merge_state == MergeState::Merged || status.to_base.ahead == 0))
    }

    /// Returns true if the source was moved from its base onto the default branch, as by
    /// `git rebase --onto`.
    fn was_rebased_off_base(&self, record: &BaseRecord) -> Result<bool> {
        let repo = self.repo;
        let is_inherited =
            record.inherited_commit.is_some() || !self.base.merged_parents.is_empty();
        if is_inherited
            || self.is_base_default()
            || repo.is_ancestor(&record.commit, &self.source.tip)?
        {
            return Ok(false);
        }

        let Some(default_tip) = &self.snapshot.default_tip else {
            return Ok(false);
        };
        let Some(merge_base) = repo.find_merge_base(&[&self.source.tip, &self.base.commit])? else {
            return Ok(false);
        };
        Ok(repo.is_ancestor(&merge_base, default_tip)?
            && !repo.is_ancestor(&record.commit, default_tip)?)
    }

    /// Looks for another start point than the default base, which is only an assumption for a
    /// branch that gwt did not create.
    fn find_other_start_point(&self) -> Result<Option<BaseAmbiguity>> {
        let Some(BranchStart { commit, revision }) = self.reflog.find_start(&self.source.name)
        else {
            return self.find_shared_commits(None);
        };
        if !self.is_name_of_base(revision)
            && (self.snapshot.refs.find_branch(revision).is_some()
                || self.is_deleted_start_point(commit, revision)?)
        {
            return Ok(Some(BaseAmbiguity::OtherStartPoint {
                base: self.base.name.clone(),
                revision: revision.into(),
            }));
        }
        self.find_shared_commits(Some(commit))
    }

    /// Returns true if `revision`, which is no branch now, named a `commit` that the base lacks.
    fn is_deleted_start_point(&self, commit: &Oid, revision: &str) -> Result<bool> {
        if revision == "HEAD" || commit.as_str().starts_with(revision) {
            return Ok(false);
        }
        Ok(self.list_new_commits()?.contains(commit))
    }

    /// Returns the commits of the source that neither the base nor the default branch has, children
    /// first.
    fn list_new_commits(&self) -> Result<Vec<Oid>> {
        let mut excluded_branches = self.snapshot.list_merge_targets(&self.base.name);
        excluded_branches.extend(&self.base.merged_parents);

        let mut excluded_tips: Vec<&Oid> =
            excluded_branches.iter().map(|branch| &branch.tip).collect();
        excluded_tips.extend(&self.snapshot.default_tip);
        self.repo.list_commits(&self.source.tip, &excluded_tips)
    }

    /// Checks whether the merge would bring commits of a long-lived branch, or of the branch that
    /// the source started from at `start_commit`.
    fn find_shared_commits(&self, start_commit: Option<&Oid>) -> Result<Option<BaseAmbiguity>> {
        let commits = self.list_new_commits()?;
        let Some(oldest_commit) = commits.last() else {
            return Ok(None);
        };

        let refs = &self.snapshot.refs;
        let has_other_start = start_commit.is_some_and(|commit| commits.contains(commit));
        let mut branches = refs.local.values().chain(refs.remote.values());
        if !branches.any(|branch| self.may_own_commits(branch, has_other_start)) {
            return Ok(None);
        }

        for full_name in self.repo.list_branches_containing(oldest_commit)? {
            if let Some(branch) = refs.find_branch(&full_name)
                && self.may_own_commits(branch, has_other_start)
            {
                return Ok(Some(BaseAmbiguity::SharedCommits {
                    base: self.base.name.clone(),
                    other_branch: branch.name.clone(),
                }));
            }
        }
        Ok(None)
    }

    /// Returns true if commits that the source shares with `branch` may belong to `branch`.
    fn may_own_commits(&self, branch: &Branch, has_other_start: bool) -> bool {
        let name = branch.local_name();
        name != self.source.name
            && name != self.get_local_base_name()
            && (has_other_start || self.snapshot.is_long_lived(name))
    }
}

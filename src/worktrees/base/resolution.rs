//! Resolves a base record to the branch that it means now, across renames and deletions.

use super::BaseRecord;
use crate::git::{Branch, Oid};
use crate::worktrees::{BranchEntry, RepoSnapshot};

/// The revision with which a branch is compared.
#[derive(Clone, PartialEq)]
pub struct ResolvedBase {
    /// The current name of the base.
    pub name: String,
    /// The current commit of the base.
    pub commit: Oid,
    /// The recorded base, if it was deleted or its name is ambiguous. `name` is then a substitute
    /// that is good enough to display, but not to merge into.
    pub unresolved: Option<BaseRecord>,
    /// The merged branches through which the base was inherited, nearest first.
    pub merged_parents: Vec<Branch>,
    /// The last commit shared with a merged parent that is no longer the recorded base.
    pub inherited_commit: Option<Oid>,
}

impl ResolvedBase {
    /// Returns a base that is neither a substitute nor inherited.
    pub fn new(name: &str, commit: &Oid) -> Self {
        Self {
            name: name.into(),
            commit: commit.clone(),
            unresolved: None,
            merged_parents: Vec::new(),
            inherited_commit: None,
        }
    }
}

impl RepoSnapshot {
    /// Returns the branch that `record` means, if that is certain.
    pub(in crate::worktrees) fn find_base_branch(&self, record: &BaseRecord) -> Option<&Branch> {
        if record.is_fixed {
            return None;
        }
        let named_branch = self.refs.find_branch(&record.name);
        let Some(id) = &record.branch_id else {
            return named_branch.or_else(|| self.find_local_branch_of_pruned(&record.name));
        };

        match (self.bases.list_branches_with_id(id), named_branch) {
            (names, Some(branch)) if names.contains(&branch.name) => Some(branch),
            ([new_name], None) => self.refs.local.get(new_name),
            // A long-lived branch keeps its role when its local copy is deleted or created again.
            ([], _) if self.is_long_lived(&record.name) => {
                named_branch.or_else(|| self.find_origin_branch(&record.name))
            }
            _ => None,
        }
    }

    /// Returns the local branch that continues the pruned `remote_branch`.
    fn find_local_branch_of_pruned(&self, remote_branch: &str) -> Option<&Branch> {
        let (_, local_name) = self.refs.split_remote(remote_branch)?;
        self.refs.local.get(local_name)
    }

    /// Returns the base record of the local branch of `entry`.
    pub(in crate::worktrees) fn get_recorded_base(
        &self,
        entry: &BranchEntry,
    ) -> Option<&BaseRecord> {
        self.bases.get(&entry.local_branch()?.name)
    }

    /// Returns the branch that `entry` was created from, if that is certain.
    pub fn find_recorded_base_branch(&self, entry: &BranchEntry) -> Option<&Branch> {
        self.find_base_branch(self.get_recorded_base(entry)?)
    }

    /// Returns the base that `entry` was created from, or else the default base.
    ///
    /// Whether that base has been merged is not considered. The default branch has no base.
    pub(in crate::worktrees) fn get_direct_base(
        &self,
        entry: &BranchEntry,
    ) -> Option<ResolvedBase> {
        if let Some(branch) = &entry.branch
            && self.is_default_branch(branch.local_name())
        {
            return None;
        }
        let Some(record) = self.get_recorded_base(entry) else {
            return self.get_default_base();
        };
        if let Some(base) = self.resolve_record(record) {
            return Some(base);
        }

        let mut substitute = self
            .resolve_nearest_ancestor(record)
            .or_else(|| self.get_default_base())
            .unwrap_or_else(|| ResolvedBase::new(&record.name, &record.commit));
        substitute.unresolved = Some(record.clone());
        Some(substitute)
    }

    /// Returns the current name and commit of the base that `record` means, if that is certain.
    pub(in crate::worktrees) fn resolve_record(&self, record: &BaseRecord) -> Option<ResolvedBase> {
        if record.is_fixed {
            return Some(ResolvedBase::new(&record.name, &record.commit));
        }
        let branch = self.find_base_branch(record)?;
        Some(ResolvedBase::new(&branch.name, &branch.tip))
    }

    fn resolve_nearest_ancestor(&self, record: &BaseRecord) -> Option<ResolvedBase> {
        let parent = record.parent.as_deref()?;
        self.resolve_record(parent)
            .or_else(|| self.resolve_nearest_ancestor(parent))
    }

    fn get_default_base(&self) -> Option<ResolvedBase> {
        let name = self.default_base.as_ref()?;
        let commit = self.default_tip.as_ref()?;
        Some(ResolvedBase::new(name, commit))
    }

    /// Returns the branch `base_name` if it is a parent in a stack: one that will itself be merged.
    ///
    /// For a remote branch, the result is the local branch of the same name if there is one.
    pub(in crate::worktrees) fn find_parent(&self, base_name: &str) -> Option<&Branch> {
        let branch = self.refs.find_branch(base_name)?;
        if self.is_long_lived(branch.local_name()) {
            return None;
        }
        Some(self.refs.local.get(branch.local_name()).unwrap_or(branch))
    }

    /// Returns the recorded base of `branch`, the base of that, and so on. A cycle ends the list.
    pub(in crate::worktrees) fn list_ancestors(&self, branch: &Branch) -> Vec<&Branch> {
        let mut ancestors: Vec<&Branch> = Vec::new();
        let mut name = branch.local_name();
        while let Some(record) = self.bases.get(name)
            && let Some(base) = self.find_base_branch(record)
            && base.local_name() != branch.local_name()
            && !ancestors.contains(&base)
        {
            ancestors.push(base);
            name = base.local_name();
        }
        ancestors
    }

    /// Returns true if `ancestor` is the recorded base of `branch`, or of one of its bases.
    pub(in crate::worktrees) fn is_ancestor(&self, ancestor: &Branch, branch: &Branch) -> bool {
        self.list_ancestors(branch)
            .iter()
            .any(|base| base.local_name() == ancestor.local_name())
    }

    /// Returns the names and records of the local branches whose recorded base is the local
    /// `branch` or its remote counterpart.
    pub(in crate::worktrees) fn list_children(&self, branch: &str) -> Vec<(&str, &BaseRecord)> {
        let mut children = Vec::new();
        for (name, record) in self.bases.iter() {
            if name != branch
                && let Some(base) = self.find_base_branch(record)
                && base.local_name() == branch
            {
                children.push((name, record));
            }
        }
        children
    }
}

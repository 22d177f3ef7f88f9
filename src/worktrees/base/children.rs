//! Moves the children of a merged branch to a new base, so that their records outlast the branch.

use anyhow::Result;

use super::{BaseRecord, BaseSource};
use crate::git::{Branch, Repo};
use crate::worktrees::RepoSnapshot;

/// Makes `new_base_name` the base of the branches that were created from `parent`.
///
/// A child that is pinned to the current tip of `parent` keeps its base.
pub fn move_children(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    parent: &Branch,
    new_base_name: &str,
) -> Result<()> {
    let mut children = snapshot.list_children(&parent.name);
    children.retain(|(_, record)| !record.is_pinned() || record.commit != parent.tip);
    if children.is_empty() {
        return Ok(());
    }

    let _registry_lock = repo.lock_registry()?;
    let refs = repo.load_refs()?;
    let new_base = BaseRecord::resolve(repo, &refs, new_base_name, BaseSource::Repository)?;
    for (name, old_record) in children {
        let Some(child) = refs.local.get(name) else {
            continue;
        };
        let inherited_commit = match &old_record.inherited_commit {
            Some(commit) => Some(commit.clone()),
            None => repo.find_merge_base(&[&child.tip, &parent.tip])?,
        };
        let new_record = BaseRecord {
            commit: old_record.commit.clone(),
            created_at: old_record.created_at,
            inherited_commit,
            ..new_base.clone()
        };
        new_record.save(repo, name)?;
    }
    Ok(())
}

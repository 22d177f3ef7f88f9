//! Selects the branch that receives a merge. Unless the user names it, it has to be certain.

use anyhow::{Result, bail, ensure};

use super::base_check::BaseCheck;
use crate::git::{Branch, Oid, Reflog, Repo};
use crate::worktrees::base::{BaseRecord, ResolvedBase};
use crate::worktrees::status::resolve_base;
use crate::worktrees::{BranchEntry, MergeError, RepoSnapshot};

/// The branch that receives a merge.
pub struct MergeTarget {
    /// The local branch, or the remote one if no local branch exists yet.
    pub branch: Branch,
    /// The last commit that the source shares with a parent that has been merged.
    pub inherited_commit: Option<Oid>,
}

/// Returns the branch `requested_target`, or else the base of `source`.
///
/// `source` is the local branch of `entry`, and `reflog` is its reflog.
pub fn select_target(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
    source: &Branch,
    reflog: &Reflog,
    requested_target: Option<&str>,
) -> Result<MergeTarget> {
    let base = resolve_base(repo, snapshot, entry)?;
    let record = snapshot.get_recorded_base(entry);
    let target_name = match (requested_target, &base) {
        (Some(name), _) => name,
        (None, Some(base)) => {
            let check = BaseCheck {
                repo,
                snapshot,
                source,
                reflog,
                base,
            };
            if let Some(ambiguity) = check.find_ambiguity(record)? {
                let branch = source.name.clone();
                bail!(MergeError::AmbiguousBase { branch, ambiguity });
            }
            &base.name
        }
        (None, None) => {
            let branch = source.name.clone();
            bail!(MergeError::NoBase { branch });
        }
    };

    // A base that was a tag or a commit does not become a branch of the same name.
    let is_fixed = requested_target.is_none() && record.is_some_and(|record| record.is_fixed);
    let named_branch = match snapshot.refs.find_branch(target_name) {
        Some(branch) if !is_fixed => branch,
        _ => bail!(MergeError::TargetNotBranch {
            branch: source.name.clone(),
            target: target_name.into(),
        }),
    };

    let local_branch = snapshot.refs.local.get(named_branch.local_name());
    let branch = local_branch.unwrap_or(named_branch);
    ensure!(
        branch.local_name() != source.name,
        "{} cannot be merged into itself",
        source.name
    );
    if branch.is_remote {
        snapshot.refs.check_no_collision(branch.local_name())?;
    }

    Ok(MergeTarget {
        branch: branch.clone(),
        inherited_commit: find_inherited_commit(repo, source, record, base.as_ref())?,
    })
}

/// Returns the last commit that `source` shares with a parent that was merged or deleted.
fn find_inherited_commit(
    repo: &Repo,
    source: &Branch,
    record: Option<&BaseRecord>,
    base: Option<&ResolvedBase>,
) -> Result<Option<Oid>> {
    if let Some(record) = record
        && let Some(commit) = &record.inherited_commit
    {
        return Ok(Some(commit.clone()));
    }
    let Some(base) = base else {
        return Ok(None);
    };
    if let Some(parent) = base.merged_parents.first() {
        return repo.find_merge_base(&[&source.tip, &parent.tip]);
    }
    Ok(base.unresolved.as_ref().map(|record| record.commit.clone()))
}

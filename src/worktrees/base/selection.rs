//! Selects the base from which a new branch is created.

use anyhow::{Result, bail};

use super::{BaseRecord, BaseSource, ParentState};
use crate::error::user_error;
use crate::git::{Branch, Repo};
use crate::worktrees::status::{MergeState, compute_branch_status};
use crate::worktrees::{BranchEntry, RepoSnapshot, Target, TargetError};

/// The names that mean the branch of the current worktree.
const CURRENT_BRANCH_ALIASES: [&str; 3] = ["HEAD", "@", "."];

/// Returns the `requested` base, or else the `configured` one, or else the default branch.
pub fn select_base(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    requested: Option<&str>,
    configured: Option<&str>,
) -> Result<BaseRecord> {
    let refs = &snapshot.refs;
    let has_branches = !refs.local.is_empty() || !refs.remote.is_empty();
    if !has_branches && repo.resolve_commit("HEAD")?.is_none() {
        return Err(user_error(
            "this repository has no commit for a branch to start from",
            "Create the first one: git commit --allow-empty -m \"Start\"",
        ));
    }

    let (mut name, source) = match (requested, configured, &snapshot.default_branch) {
        (Some(name), ..) => (name, BaseSource::Argument),
        (None, Some(name), _) => (name, BaseSource::Config),
        (None, None, Some(name)) => (name.as_str(), BaseSource::Repository),
        (None, None, None) if refs.local.is_empty() => ("HEAD", BaseSource::Repository),
        (None, None, None) => bail!(TargetError::NoDefaultBranch),
    };
    if CURRENT_BRANCH_ALIASES.contains(&name) {
        name = find_current_branch(repo, snapshot).unwrap_or("HEAD");
    }

    let mut base = BaseRecord::resolve(repo, refs, name, source)?;
    if let Some(parent) = snapshot.find_parent(&base.name) {
        base.initial_state = compute_parent_state(repo, snapshot, parent)?;
    }
    Ok(base)
}

/// Fails unless `requested` is the recorded base of the existing `branch`.
///
/// Repeating the command that created a branch thus succeeds, but a base is never ignored.
pub fn check_requested_base(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    branch: &Branch,
    requested: &str,
) -> Result<()> {
    let requested_base =
        BaseRecord::resolve(repo, &snapshot.refs, requested, BaseSource::Argument)?;
    if let Some(record) = snapshot.bases.get(&branch.name)
        && let Some(recorded_base) = snapshot.resolve_record(record)
        && recorded_base.name == requested_base.name
    {
        return Ok(());
    }
    bail!(TargetError::BranchExists {
        branch: branch.name.clone(),
        base: requested.into(),
    })
}

fn find_current_branch<'a>(repo: &Repo, snapshot: &'a RepoSnapshot) -> Option<&'a str> {
    let worktree = Target::Current
        .find_worktree(repo, &snapshot.worktrees)
        .ok()?;
    worktree?.branch()
}

/// Returns the state of `parent`, or `None` if it is unmerged and has no commits of its own.
fn compute_parent_state(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    parent: &Branch,
) -> Result<Option<ParentState>> {
    let status = compute_branch_status(repo, snapshot, &BranchEntry::from_branch(parent))?;
    if status.merge_state == MergeState::Merged {
        return Ok(Some(ParentState::Merged));
    }
    if status.to_base.ahead > 0 {
        return Ok(Some(ParentState::Open));
    }
    Ok(None)
}

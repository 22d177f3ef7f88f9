//! Computes the divergence and merge state of many branches with a fixed number of git processes.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::divergence::{BranchPosition, GraphLoader, compute_positions};
use super::merge_state::{MergeState, classify_contained, classify_diverged};
use super::stack::resolve_bases;
use crate::git::{Branch, Divergence, Oid, Repo};
use crate::process::join;
use crate::store::Cache;
use crate::worktrees::base::ResolvedBase;
use crate::worktrees::{BranchEntry, RepoSnapshot};

/// A base branch or revision, and the commit that it resolved to.
///
/// The status cache stores it as a pair.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(String, Oid)", into = "(String, Oid)")]
pub struct BaseTip {
    pub name: String,
    pub commit: Oid,
}

impl From<(String, Oid)> for BaseTip {
    fn from((name, commit): (String, Oid)) -> Self {
        Self { name, commit }
    }
}

impl From<BaseTip> for (String, Oid) {
    fn from(base: BaseTip) -> Self {
        (base.name, base.commit)
    }
}

/// A branch's upstream, and the divergence from it.
///
/// The status cache stores it as a pair.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(String, Divergence)", into = "(String, Divergence)")]
pub struct UpstreamStatus {
    pub name: String,
    pub divergence: Divergence,
}

impl From<(String, Divergence)> for UpstreamStatus {
    fn from((name, divergence): (String, Divergence)) -> Self {
        Self { name, divergence }
    }
}

impl From<UpstreamStatus> for (String, Divergence) {
    fn from(upstream: UpstreamStatus) -> Self {
        (upstream.name, upstream.divergence)
    }
}

/// How a branch relates to its base and its upstream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchStatus {
    /// The name and tip of the base, or `None` for the default branch.
    pub base: Option<BaseTip>,
    /// The name of the recorded base, if that no longer exists and `base` is a substitute.
    pub missing_base: Option<String>,
    /// The divergence from the base and its fetched upstream together.
    pub to_base: Divergence,
    /// The name and tip of the base and of its upstream, each if it has commits that the branch
    /// lacks.
    pub diverged_bases: Vec<BaseTip>,
    /// The name of the branch's own upstream, and the divergence from it.
    pub upstream: Option<UpstreamStatus>,
    /// Whether the branch has an upstream configured that no longer exists.
    pub is_upstream_gone: bool,
    /// Whether the branch's work is in its base.
    #[serde(rename = "progress")]
    pub merge_state: MergeState,
}

impl BranchStatus {
    fn new(snapshot: &RepoSnapshot, position: BranchPosition, merge_state: MergeState) -> Self {
        let base = position.base;
        let unresolved_base = base.and_then(|base| base.unresolved.as_ref());
        let branch = position.entry.branch.as_ref();
        Self {
            base: base.map(|base| BaseTip {
                name: base.name.clone(),
                commit: base.commit.clone(),
            }),
            missing_base: unresolved_base.map(|record| record.name.clone()),
            to_base: position.to_base,
            diverged_bases: position.diverged_bases,
            upstream: position.upstream,
            is_upstream_gone: branch.is_some_and(|branch| snapshot.refs.is_upstream_gone(branch)),
            merge_state,
        }
    }

    /// Returns true if the branch and its base both have commits, and none in common.
    pub fn is_unrelated(&self) -> bool {
        self.to_base.ahead > 0 && self.to_base.merge_base.is_none()
    }
}

/// Returns the status of each of `entries`.
pub fn compute_branch_statuses(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entries: &[&BranchEntry],
    cache: &Cache,
) -> Result<Vec<BranchStatus>> {
    let (statuses, ()) = compute_branch_statuses_with(repo, snapshot, entries, cache, |_| ())?;
    Ok(statuses)
}

/// Returns the status of each of `entries`, and the result of `parallel_task`.
///
/// `parallel_task` receives each entry's divergence from its base, and runs in parallel with the
/// squash detection.
pub fn compute_branch_statuses_with<T: Send>(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entries: &[&BranchEntry],
    cache: &Cache,
    parallel_task: impl FnOnce(&[Divergence]) -> T + Send,
) -> Result<(Vec<BranchStatus>, T)> {
    let bases = resolve_bases(repo, snapshot, entries, cache)?;
    compare_with_bases(repo, snapshot, entries, &bases, cache, parallel_task)
}

/// Returns the status of one entry. No cache is used.
pub fn compute_branch_status(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entry: &BranchEntry,
) -> Result<BranchStatus> {
    let mut statuses = compute_branch_statuses(repo, snapshot, &[entry], &Cache::default())?;
    Ok(statuses.pop().unwrap_or_default())
}

/// Returns the status of each branch against the base that it is paired with. No cache is used.
pub fn compare_branch_pairs(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    pairs: &[(&Branch, ResolvedBase)],
) -> Result<Vec<BranchStatus>> {
    let mut entries = Vec::new();
    let mut bases = Vec::new();
    for (branch, base) in pairs {
        entries.push(BranchEntry::from_branch(branch));
        bases.push(Some(base.clone()));
    }

    let entries = Vec::from_iter(&entries);
    let cache = Cache::default();
    let (statuses, ()) = compare_with_bases(repo, snapshot, &entries, &bases, &cache, |_| ())?;
    Ok(statuses)
}

/// Does the same as [`compute_branch_statuses_with`], against the given `bases`.
pub(super) fn compare_with_bases<T: Send>(
    repo: &Repo,
    snapshot: &RepoSnapshot,
    entries: &[&BranchEntry],
    bases: &[Option<ResolvedBase>],
    cache: &Cache,
    parallel_task: impl FnOnce(&[Divergence]) -> T + Send,
) -> Result<(Vec<BranchStatus>, T)> {
    let mut graph_loader = GraphLoader::new(repo);
    let positions = compute_positions(&mut graph_loader, snapshot, entries, bases, cache)?;
    let (contained, diverged): (Vec<_>, Vec<_>) = positions
        .iter()
        .partition(|position| position.is_contained());
    let divergences: Vec<Divergence> = positions
        .iter()
        .map(|position| position.to_base.clone())
        .collect();

    let (diverged_states, (contained_states, task_result)) = join(
        || classify_diverged(repo, snapshot, &mut graph_loader, &diverged, cache),
        || {
            let states = classify_contained(repo, snapshot, &contained, cache);
            (states, parallel_task(&divergences))
        },
    );
    let mut diverged_states = diverged_states?.into_iter();
    let mut contained_states = contained_states?.into_iter();

    let mut statuses = Vec::new();
    for position in positions {
        let merge_state = if position.is_contained() {
            contained_states.next().unwrap_or_default()
        } else {
            diverged_states.next().unwrap_or_default()
        };
        statuses.push(BranchStatus::new(snapshot, position, merge_state));
    }
    Ok((statuses, task_result))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn base_is_stored_as_pair() {
        let stored = json!(["main", "abc"]);
        let base = BaseTip {
            name: "main".into(),
            commit: "abc".into(),
        };

        assert_eq!(serde_json::to_value(&base).unwrap(), stored);
        assert_eq!(serde_json::from_value::<BaseTip>(stored).unwrap(), base);
    }

    #[test]
    fn upstream_is_stored_as_pair() {
        let stored = json!(["origin/fix", Divergence::default()]);
        let upstream = UpstreamStatus {
            name: "origin/fix".into(),
            divergence: Divergence::default(),
        };

        assert_eq!(serde_json::to_value(&upstream).unwrap(), stored);
        assert_eq!(
            serde_json::from_value::<UpstreamStatus>(stored).unwrap(),
            upstream
        );
    }
}

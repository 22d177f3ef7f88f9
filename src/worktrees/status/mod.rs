//! Computes how a branch relates to its base, and what is uncommitted in its worktree.
//!
//! Nothing here changes the repository or uses the network. Results that depend only on commit ids
//! are cached under those ids, and so never expire.

mod branch_status;
mod diff;
mod divergence;
mod merge_state;
mod presence;
mod reverts;
mod squash_detection;
mod squash_proof;
mod stack;
mod uncommitted;

pub use branch_status::{BranchStatus, compute_branch_statuses, compute_branch_statuses_with};
pub(super) use branch_status::{compare_branch_pairs, compute_branch_status};
pub use diff::compute_diff;
pub use merge_state::MergeState;
pub(super) use merge_state::list_start_commits;
pub(super) use reverts::{RevertQuery, detect_reverts};
pub(super) use squash_detection::{find_squashed_commit, was_ever_squashed};
pub(super) use stack::resolve_base;
pub use uncommitted::UncommittedChanges;

use crate::git::Repo;
use crate::store::Cache;

/// Opens the on-disk cache of status results for `repo`.
pub fn open_cache(repo: &Repo) -> Cache {
    // Deepening a shallow clone changes the history without changing any commit id.
    let shallow_file = repo.common_dir.join("shallow");
    let deepened_at = shallow_file
        .metadata()
        .and_then(|metadata| metadata.modified())
        .ok();
    let salt = format!("{deepened_at:?}");
    Cache::open(repo.state_dir().join("cache/answers.json"), &salt)
}

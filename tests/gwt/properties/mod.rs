//! Seeded property tests: nothing is lost, a branch is merged only into its base, and counts agree
//! with git.

mod ahead_behind;
mod merge_targets;
mod merge_trees;
mod remove_restore;

/// Returns the seeds to test. `GWT_TEST_SEEDS` replaces `default_count`, for a longer search.
pub fn list_seeds(default_count: u64) -> std::ops::Range<u64> {
    match std::env::var("GWT_TEST_SEEDS") {
        Ok(count) => 0..count.parse().unwrap(),
        Err(_) => 0..default_count,
    }
}

//! Permanently deleting entries of the trash.

use anyhow::Result;

use crate::context::RepoContext;
use crate::store::get_unix_time;
use crate::text::format_age;
use crate::worktrees::trash::{self, PurgeOutcome, PurgeScope, Trash, TrashEntry};

/// Deletes all entries.
pub fn empty_trash(context: &RepoContext) -> Result<PurgeOutcome> {
    Trash::open(&context.repo)?.purge(PurgeScope::All)
}

/// Deletes the entries and the build caches that have expired, if there are any.
pub fn purge_expired_entries(context: &RepoContext) -> Result<()> {
    if trash::is_purge_due(&context.repo) {
        Trash::open(&context.repo)?.purge(PurgeScope::Expired)?;
    }
    Ok(())
}

/// Formats the time until `entry` expires.
pub fn format_remaining_time(entry: &TrashEntry) -> String {
    // An age is rounded down, and a new entry should show its whole retention period.
    const ROUNDING_SECS: u64 = 60;
    format_age(entry.expires_at.saturating_sub(get_unix_time()) + ROUNDING_SECS)
}

//! The trash: a removed worktree is renamed into it as a whole, and can be renamed back.
//!
//! Each entry has a directory in the repository's state directory, whose suffix is the entry's
//! state. Every step is idempotent, so the next gwt process finishes one that was killed.

mod entry;
mod expiry;
mod restore;
mod store;

pub use entry::{TrashEntry, TrashedWorktree};
pub use expiry::{PurgeOutcome, PurgeScope, is_build_cache, is_purge_due};
pub use restore::RestoreWarning;
pub use store::{Trash, list_entries};

//! The lifecycle of worktrees: creating, inspecting, merging, removing and restoring them.
//!
//! This layer knows git and the configuration, but no agent and no front end. It never prints or
//! prompts: progress, outcomes and the errors that depend on the front end are returned as data.

mod base;
mod change_transfer;
mod commit;
mod conflicts;
mod create;
mod create_event;
mod error;
mod include;
mod keep_reason;
mod merge;
mod path_set;
mod path_template;
mod ports;
mod provenance;
mod remove;
mod setup_marker;
mod snapshot;
mod spare_checkout;
pub mod status;
mod submodule_commits;
mod target;
pub mod trash;
mod trial_commit;
mod unsaved_work;
mod usage_lock;

pub use base::migrate_bases;
pub use change_transfer::ChangeTransfer;
pub use conflicts::{Conflict, ConflictCandidate, find_conflicts};
pub use create::{CreateOptions, ensure_worktree};
pub use create_event::{CreateEvent, PendingAction};
pub use error::{BaseAmbiguity, MergeError, RemoveError, TargetError, find_default_hint};
pub use keep_reason::KeepReason;
pub use merge::{MergeOptions, MergePlan};
pub use path_template::PathTemplate;
pub use ports::allocate_port_block;
pub use provenance::has_foreign_commits;
pub use remove::{ForceLevel, RemovalPlan};
pub use setup_marker::SetupMarker;
pub use snapshot::{BranchEntry, RepoSnapshot};
pub use spare_checkout::{SPARE_MIN_FILE_COUNT, SpareCheckout, SpareRequest};
pub use target::{NewWorktree, ResolvedTarget, StartPoint, Target};
pub use unsaved_work::UnsavedWork;
pub use usage_lock::{ProcessCheck, is_in_use, lock_worktree_shared};

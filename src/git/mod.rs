//! The only module that spawns git.
//!
//! Results are typed, and are parsed from exit codes and machine-readable output. Queries about
//! many commits or files are batched into one process.

mod admin_dir;
mod blob;
mod branch;
mod branch_name;
mod cached_index;
mod change_summary;
mod changed_file;
mod checkout;
mod command;
mod config;
mod diff;
mod diff_stat;
mod diff_tree;
mod gc_roots;
mod graph;
mod history;
mod hooks;
mod index;
mod index_entries;
mod listing;
mod log;
mod merge;
mod nested_repo;
mod oid;
mod operation;
mod prefetch;
mod project;
mod reflog;
mod refs;
mod relocation;
mod remote;
mod repo;
mod saved_branch;
mod staged_entries;
mod status;
mod submodule;
mod trial_merge;
mod unregistered_checkout;
mod untracked;
mod worktree;

pub use admin_dir::{Ownership, WorktreeAdminDir};
pub use blob::read_merge_base_files;
pub use branch_name::{check_branch_name, validate_branch_name};
pub use change_summary::ChangeSummary;
pub use changed_file::ChangedFile;
pub use checkout::{Checkout, Checkpoint};
pub use command::{LOCATION_VARIABLES, read_version};
pub use config::Config;
pub use diff::{Diff, FileDiff};
pub use diff_stat::{DiffStat, compute_worktree_diff_stat};
pub use diff_tree::{CommitRange, MAX_TEXT_FILE_BYTES};
pub use gc_roots::GcRoots;
pub use graph::{Divergence, Graph};
pub use history::Revert;
pub use hooks::HookSettings;
pub use index::{count_tracked_files, read_staged_file, refresh_index};
pub use index_entries::Gitlink;
pub use listing::{
    find_head_commit, has_committed_path, list_changed_paths, list_commit_paths,
    list_matching_paths,
};
pub use log::LogEntry;
pub use merge::{FastForward, MergeSpec, UndoableCommit, read_head};
pub use nested_repo::NestedRepo;
pub use oid::Oid;
pub use operation::{find_operation_in_progress, has_pending_squash};
pub use prefetch::{RefPrefetch, RepoListing};
pub use reflog::{BranchStart, MERGE_ACTION, Reflog};
pub use refs::{Branch, Refs};
pub use relocation::{BrokenLink, Relocation};
pub use repo::Repo;
pub use saved_branch::SavedBranch;
pub use staged_entries::{StagedEntries, add_intent_to_add};
pub use status::{
    FullStatus, StatusEntry, compute_status_fingerprint, compute_worktree_fingerprint,
};
pub use trial_merge::TrialMerger;
pub use unregistered_checkout::UnregisteredCheckout;
pub use untracked::{
    filter_ignored_paths, list_ignored_in_trash, list_ignored_paths, list_untracked_in,
};
pub use worktree::{Head, Worktree, find_git_dir, is_checkout};

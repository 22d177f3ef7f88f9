//! Commands without a terminal: one module for each command or topic.

mod add;
mod add_remote;
mod base_default;
mod base_stacks;
mod base_tracking;
mod clean;
mod conflicts;
mod in_use;
mod large_repository;
mod list;
mod list_merged;
mod merge;
mod merge_commit_checks;
mod merge_hooks;
mod merge_overwrite;
mod merge_submodules;
mod read_only;
mod relocation;
mod remove;
mod restore;
mod robustness;
mod separate_git_dir;
mod trash;

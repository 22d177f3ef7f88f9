//! The errors on which a caller branches, or whose hint depends on the front end.
//!
//! They are returned inside an [`anyhow::Error`], and callers use `downcast_ref`. An enum with a
//! transparent variant for all other errors would hide those errors' hints from
//! [`crate::error::find_hint`].

use std::path::PathBuf;

use super::{KeepReason, UnsavedWork};
use crate::git::Gitlink;
use crate::store::format_path;
use crate::text::format_list;

/// Returns a hint that suits every front end, if `error` was caused by an error of this module.
///
/// A front end uses it where it has no more specific hint, such as one that names a flag.
pub fn find_default_hint(error: &anyhow::Error) -> Option<String> {
    if let Some(error) = error.downcast_ref::<TargetError>() {
        return Some(error.format_default_hint());
    }
    if let Some(error) = error.downcast_ref::<WorktreeInUse>() {
        return Some(error.format_default_hint());
    }
    if let Some(error) = error.downcast_ref::<RemoveError>() {
        return Some(error.format_default_hint());
    }
    let error = error.downcast_ref::<MergeError>()?;
    Some(error.format_default_hint())
}

/// The reason why a [`Target`](super::Target) cannot be resolved to a worktree.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    /// A base was requested for a target that is a path.
    #[error("a base was given, but no new branch is named")]
    BaseWithoutBranch,
    /// The branch exists, and `base` is not its recorded base.
    #[error("the branch {branch} exists already, so it cannot start from {base}")]
    BranchExists { branch: String, base: String },
    /// A new branch has no base: none was requested or configured, and none can be detected.
    #[error("gwt cannot tell which branch is this repository's default")]
    NoDefaultBranch,
    /// The local branch with the same name as `remote_branch` tracks another remote.
    #[error("{remote_branch} is not the local branch {local_branch}, which tracks {upstream}")]
    LocalNameTaken {
        remote_branch: String,
        local_branch: String,
        upstream: String,
    },
}

impl TargetError {
    fn format_default_hint(&self) -> String {
        match self {
            Self::BaseWithoutBranch => "Name the new branch.".into(),
            Self::BranchExists { .. } => {
                "Omit the base to use the existing branch, or choose another name.".into()
            }
            Self::NoDefaultBranch => "Choose a base, set \"base\" in .gwt/config.json, or run \
                                      `git remote set-head origin --auto`."
                .into(),
            Self::LocalNameTaken { remote_branch, .. } => {
                format!("Create a branch with another name, and {remote_branch} as its base.")
            }
        }
    }
}

/// A worktree cannot be removed or merged, because something is running in it.
#[derive(Debug, thiserror::Error)]
pub enum WorktreeInUse {
    /// An agent that gwt launched holds the usage lock.
    #[error("an agent is running in {name}")]
    ByAgent { name: String },
    /// Other processes are running in the worktree.
    #[error("{name} is in use by {}", format_processes(.processes))]
    ByProcesses {
        name: String,
        processes: Vec<ProcessSummary>,
    },
}

impl WorktreeInUse {
    fn format_default_hint(&self) -> String {
        match self {
            Self::ByAgent { .. } => {
                "Quit the agent first; `gwt stop` terminates a background session.".into()
            }
            Self::ByProcesses { .. } => "Quit what is running there, and try again.".into(),
        }
    }
}

/// A process that runs in a worktree.
#[derive(Debug)]
pub struct ProcessSummary {
    /// The name of the executable.
    pub name: String,
    /// The process id.
    pub pid: u32,
}

fn format_processes(processes: &[ProcessSummary]) -> String {
    let descriptions: Vec<String> = processes
        .iter()
        .map(|ProcessSummary { name, pid }| format!("{name} (pid {pid})"))
        .collect();
    descriptions.join(", ")
}

/// The reason why the worktree or branch `name` was not removed.
#[derive(Debug, thiserror::Error)]
pub enum RemoveError {
    /// The worktree is the main checkout.
    #[error("{name} is in the main checkout, which is never removed")]
    MainCheckout { name: String },
    /// The worktree was locked with `git worktree lock`. `reason` may be empty.
    #[error("{name} is locked{}", format_lock_reason(.reason))]
    Locked {
        name: String,
        path: PathBuf,
        reason: String,
    },
    /// Another worktree is in a subdirectory, and would be moved too.
    #[error("the worktree of {nested_name} is nested in {name}")]
    NestedWorktree { name: String, nested_name: String },
    /// The worktree has work that no commit contains, and the removal was not forced.
    #[error("{name} has {work}")]
    UnsavedWork { name: String, work: UnsavedWork },
    /// There is nothing to remove: the branch has no worktree, and may not be deleted.
    #[error("{name} has no worktree, and the branch was kept: {reason}")]
    BranchKept { name: String, reason: KeepReason },
}

impl RemoveError {
    fn format_default_hint(&self) -> String {
        match self {
            Self::MainCheckout { .. } => "Name another worktree; `gwt list` shows them.".into(),
            Self::Locked { path, .. } => {
                format!("Run `git worktree unlock` on {} first.", format_path(path))
            }
            Self::NestedWorktree { nested_name, .. } => {
                format!("Remove or move {nested_name} first.")
            }
            Self::UnsavedWork {
                work: UnsavedWork::MovedFiles,
                ..
            } => "Run `git worktree repair NEW_PATH`, or force the removal to unregister the \
                  worktree."
                .into(),
            Self::UnsavedWork { .. } => {
                "Commit the work, or force the removal to move all of it to the trash.".into()
            }
            Self::BranchKept { .. } => "`git branch -D` deletes a branch permanently.".into(),
        }
    }
}

fn format_lock_reason(reason: &str) -> String {
    if reason.is_empty() {
        return String::new();
    }
    format!(" ({reason})")
}

/// The reason why `branch` was not merged.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// The trial merge has conflicts in `paths`.
    #[error("{branch} conflicts with {target}, so nothing was changed:{}", format_paths(.paths))]
    Conflict {
        branch: String,
        target: String,
        paths: Vec<PathBuf>,
    },
    /// No target was requested, and the branch has no base.
    #[error("{branch} has no base to be merged into")]
    NoBase { branch: String },
    /// No target was requested, and the base may not be the one that the user intends.
    #[error("{branch} was not merged, since its base is not certain: {ambiguity}")]
    AmbiguousBase {
        branch: String,
        ambiguity: BaseAmbiguity,
    },
    /// The target is a tag or a commit, or does not exist.
    #[error("{branch} cannot be merged into {target}, which is not a branch")]
    TargetNotBranch { branch: String, target: String },
    /// The git setting `config_key` forbids the merge commit that would be needed.
    #[error(
        "{config_key} allows only a fast-forward, and {target} has commits that {branch} lacks"
    )]
    FastForwardOnly {
        branch: String,
        target: String,
        config_key: String,
    },
    /// There are uncommitted changes, and no message to commit them with.
    #[error("the uncommitted work of {branch} needs a commit message")]
    MessageRequired { branch: String },
    /// The target would point to submodule commits that exist only in the branch's worktree.
    #[error(
        "{branch} points to submodule commits that are neither pushed nor in your checkout, \
         so nothing was changed:{}",
        format_list(.gitlinks.iter().map(Gitlink::to_string))
    )]
    UnavailableSubmoduleCommits {
        branch: String,
        gitlinks: Vec<Gitlink>,
        /// True if only intermediate commits point to them.
        is_avoided_by_squash: bool,
    },
}

impl MergeError {
    fn format_default_hint(&self) -> String {
        match self {
            Self::Conflict { branch, target, .. } => format!(
                "Merge {target} into {branch} in its worktree, resolve the conflicts there, \
                 and try again."
            ),
            Self::NoBase { .. } | Self::AmbiguousBase { .. } | Self::TargetNotBranch { .. } => {
                "Name the branch to merge into.".into()
            }
            Self::FastForwardOnly { branch, target, .. } => {
                format!("Rebase {branch} onto {target}, or squash.")
            }
            Self::MessageRequired { .. } => "Enter a commit message.".into(),
            Self::UnavailableSubmoduleCommits {
                is_avoided_by_squash,
                ..
            } => {
                let mut hint = String::from(
                    "Push them from the submodule, or fetch them into a branch of the submodule \
                     in your main checkout.",
                );
                if *is_avoided_by_squash {
                    hint.push_str(" Or squash, which merges only the last state.");
                }
                hint
            }
        }
    }
}

/// Formats `paths` as an indented list that follows a colon.
pub(super) fn format_paths(paths: &[PathBuf]) -> String {
    format_list(paths.iter().map(|path| path.display().to_string()))
}

/// The evidence that a branch's base is not the merge target that the user intends.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BaseAmbiguity {
    /// The recorded base no longer exists, or its name now means another branch.
    #[error("the branch was created from {base}, which has been deleted or replaced")]
    BaseDeleted { base: String },
    /// The branch was renamed over another one, and git kept the configuration of both.
    #[error("`git branch -M` has left the branch with the records of two branches")]
    ConflictingRecords,
    /// The branch was created again, or reset, from `revision`.
    #[error("the branch was created from {base}, and later started again from {revision}")]
    Restarted { base: String, revision: String },
    /// The branch was moved off its base, as by `git rebase --onto`.
    #[error("the branch was created from {base}, but no longer contains its commits")]
    RebasedOffBase { base: String },
    /// The reflog names another start point than the assumed base.
    #[error("the branch was created from {revision}, not from {base}")]
    OtherStartPoint { base: String, revision: String },
    /// The merge would also bring commits of `other_branch`.
    #[error("the branch shares commits with {other_branch} that {base} lacks")]
    SharedCommits { base: String, other_branch: String },
    /// The base is a parent in a stack, and its upstream is gone.
    #[error("the upstream of {parent} has been deleted, so {parent} may have been merged")]
    ParentUpstreamDeleted { parent: String },
    /// The base is a parent in a stack that was reset, and has no commits of its own left.
    #[error("{parent} no longer has commits that {target} lacks")]
    ParentEmptied { parent: String, target: String },
    /// The base is a parent in a stack that was merged into `target`.
    #[error("{parent} has already been merged into {target}")]
    ParentMerged { parent: String, target: String },
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_locked_error(reason: &str) -> RemoveError {
        RemoveError::Locked {
            name: "fix".into(),
            path: "/src/fix".into(),
            reason: reason.into(),
        }
    }

    #[test]
    fn lock_reason_is_shown_only_if_present() {
        assert_eq!(create_locked_error("").to_string(), "fix is locked");
        assert_eq!(
            create_locked_error("on USB").to_string(),
            "fix is locked (on USB)"
        );
    }

    #[test]
    fn default_hint_is_found_through_context() {
        let error = anyhow::Error::new(create_locked_error("")).context("cannot clean");

        assert_eq!(
            find_default_hint(&error).as_deref(),
            Some("Run `git worktree unlock` on /src/fix first.")
        );
    }

    #[test]
    fn other_errors_have_no_default_hint() {
        assert_eq!(find_default_hint(&anyhow::anyhow!("failed")), None);
    }

    #[test]
    fn conflict_lists_paths() {
        let error = MergeError::Conflict {
            branch: "fix".into(),
            target: "main".into(),
            paths: vec!["a.txt".into(), "src/b.rs".into()],
        };

        assert_eq!(
            error.to_string(),
            "fix conflicts with main, so nothing was changed:\n  a.txt\n  src/b.rs"
        );
    }
}

//! What creating a worktree involves, and the progress that it reports.

use std::fmt;
use std::path::PathBuf;

use super::error::format_paths;
use super::include::PATTERNS_FILE;
use crate::store::format_path;
use crate::text::pluralize;

/// What has to be done before a program can run in a worktree.
#[derive(Clone, Debug, PartialEq)]
pub enum PendingAction {
    /// The checkout was interrupted, and has to be finished.
    FinishCheckout,
    /// The worktree is registered, but its directory has been deleted.
    RecreateDirectory,
    /// A local branch needs a worktree.
    CreateWorktree,
    /// A remote branch needs a tracking branch and a worktree.
    TrackRemoteBranch { remote_branch: String },
    /// Neither the branch nor its worktree exists.
    CreateBranch { base: String },
}

impl fmt::Display for PendingAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FinishCheckout => write!(f, "finishing its checkout"),
            Self::RecreateDirectory => write!(f, "checked out again: its directory is missing"),
            Self::CreateWorktree => write!(f, "new worktree"),
            Self::TrackRemoteBranch { remote_branch } => {
                write!(f, "new worktree, tracking {remote_branch}")
            }
            Self::CreateBranch { base } => write!(f, "new branch from {base}"),
        }
    }
}

/// A progress report of [`ensure_worktree`](super::ensure_worktree).
#[derive(Clone, Debug, PartialEq)]
pub enum CreateEvent {
    /// Another process is creating the worktree `name`.
    WaitingForLock { name: String },
    /// `action` has started for the worktree `name`.
    Started {
        name: String,
        action: PendingAction,
        path: PathBuf,
    },
    /// Files of an interrupted checkout that may have been edited were moved to `directory`.
    ModifiedFilesMoved {
        file_count: usize,
        directory: PathBuf,
    },
    /// The submodule at `path` could not be populated without the network.
    SubmoduleEmpty { path: PathBuf },
    /// The uncommitted changes of the current checkout were copied.
    ChangesCopied { file_count: usize },
    /// Files that `.worktreeinclude` names were copied.
    IncludedFilesCopied { file_count: usize },
    /// `paths` were not copied, because the branch does not ignore them.
    UnignoredFilesSkipped { paths: Vec<PathBuf> },
    /// `core.hooksPath` is a relative path that does not exist in a linked worktree.
    HooksPathUnresolvable { hooks_path: PathBuf },
}

impl fmt::Display for CreateEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitingForLock { name } => {
                write!(f, "Waiting for another checkout of {name} to finish")
            }
            Self::Started { name, action, path } => {
                write!(f, "{name}: {action}, in {}", format_path(path))
            }
            Self::ModifiedFilesMoved {
                file_count,
                directory,
            } => write!(
                f,
                "Moved {} with other content than the branch's to {}",
                pluralize(*file_count, "file"),
                format_path(directory)
            ),
            Self::SubmoduleEmpty { path } => write!(
                f,
                "The submodule {} is empty, since your checkout lacks it or its commit; \
                 `git submodule update --init --recursive` fetches it",
                path.display()
            ),
            Self::ChangesCopied { file_count: 0 } => {
                write!(f, "There are no uncommitted changes to copy")
            }
            Self::ChangesCopied { file_count } => write!(
                f,
                "Copied the uncommitted changes of {}",
                pluralize(*file_count, "file")
            ),
            Self::IncludedFilesCopied { file_count } => write!(
                f,
                "Copied {} that {PATTERNS_FILE} names",
                pluralize(*file_count, "file")
            ),
            Self::UnignoredFilesSkipped { paths } => write!(
                f,
                "Not copied, since this branch does not ignore them and could commit them:{}",
                format_paths(paths)
            ),
            Self::HooksPathUnresolvable { hooks_path } => write!(
                f,
                "core.hooksPath is {}, which git cannot resolve in a worktree. gwt's own commits \
                 run your hooks; for git's to do so, make that path absolute.",
                hooks_path.display()
            ),
        }
    }
}

//! Writing the files of a registered worktree.
//!
//! These are the steps of `git worktree add`, separated so that each can be prepared for, and
//! repeated after an interruption.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::command::Git;
use super::{Oid, Repo, Worktree, WorktreeAdminDir};
use crate::process::{CancellationToken, TempDir};
use crate::store::{Durability, Lock, format_path, remove_file_if_exists, write_atomically};

/// The last completed step of an unfinished checkout.
///
/// It is stored as the reason of git's lock on the worktree, so that every listing includes it and
/// `git worktree prune` skips the worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum Checkpoint {
    /// git has registered the worktree, but its files may be missing.
    Registered,
    /// The tracked files are written, but the worktree is not ready for use.
    FilesWritten,
}

impl Checkpoint {
    /// Returns the lock reason that represents this checkpoint. The text is a stored format.
    pub fn get_lock_reason(self) -> &'static str {
        match self {
            Self::Registered => "gwt has not finished checking this out",
            Self::FilesWritten => "gwt has not finished preparing this",
        }
    }

    /// Returns the checkpoint of `worktree`, or `None` if its checkout is not unfinished.
    pub fn from_worktree(worktree: &Worktree) -> Option<Self> {
        let lock_reason = worktree.lock_reason.as_deref()?;
        [Self::Registered, Self::FilesWritten]
            .into_iter()
            .find(|checkpoint| checkpoint.get_lock_reason() == lock_reason)
    }
}

/// A linked worktree that the holder of `lock` is creating.
pub struct Checkout<'a> {
    pub(super) repo: &'a Repo,
    pub(super) path: &'a Path,
    pub(super) admin_dir: PathBuf,
    pub(super) lock: &'a Lock,
    /// Set by [`Self::detach`].
    cancellation: Option<&'a CancellationToken>,
}

impl<'a> Checkout<'a> {
    /// Opens the registered worktree at `path`, whose directory need not exist.
    pub fn open(repo: &'a Repo, path: &'a Path, lock: &'a Lock) -> Result<Self> {
        Ok(Self {
            repo,
            path,
            admin_dir: repo.find_admin_dir(path)?,
            lock,
            cancellation: None,
        })
    }

    /// Makes the commands that write files run without a terminal, until `cancellation` stops them.
    pub fn detach(&mut self, cancellation: &'a CancellationToken) {
        self.cancellation = Some(cancellation);
    }

    /// Like [`Self::git_holding_lock`], for a command that may prompt through a filter or a fetch.
    pub(super) fn git_writing_files(&self, directory: &Path) -> Result<Git> {
        let git = self.git_holding_lock(directory)?;
        Ok(match self.cancellation {
            Some(cancellation) => git.detach(cancellation),
            None => git,
        })
    }

    /// Returns a command that runs in `directory` and keeps the lock held even if gwt is killed.
    fn git_holding_lock(&self, directory: &Path) -> Result<Git> {
        Ok(Git::new(directory).stdin(self.lock.clone_for_child()?))
    }

    /// Records `checkpoint`. `None` marks the worktree as ready for use.
    pub fn set_checkpoint(&self, checkpoint: Option<Checkpoint>) -> Result<()> {
        let path = self.admin_dir.join("locked");
        match checkpoint {
            Some(checkpoint) => {
                let reason = checkpoint.get_lock_reason();
                write_atomically(&path, reason.as_bytes(), Durability::Relaxed)
            }
            None => remove_file_if_exists(&path),
        }
    }

    /// Creates the worktree's directory if it is missing, and links it to the admin directory.
    pub fn recreate_directory(&self) -> Result<()> {
        fs::create_dir_all(self.path)
            .with_context(|| format!("cannot create {}", format_path(self.path)))?;
        WorktreeAdminDir(self.admin_dir.clone()).write_links(self.path, self.path)
    }

    /// Writes the files of the index, so that staged changes are restored too, or else of HEAD.
    pub fn write_files(&self) -> Result<()> {
        // This lock file is stale: a git that was still running would hold `self.lock`.
        remove_file_if_exists(&self.admin_dir.join("index.lock"))?;
        self.share_git_crypt_keys()?;

        let args = if self.admin_dir.join("index").exists() {
            ["checkout-index", "--all", "--force", "--index"]
        } else {
            ["reset", "--hard", "--quiet", "--no-recurse-submodules"]
        };
        self.git_writing_files(self.path)?
            .config("checkout.workers", "0")
            .config("checkout.thresholdForParallelism", "1000")
            .args(args)
            .run()
    }

    /// Returns the non-empty files whose content [`Self::write_files`] would change.
    pub fn list_modified_files(&self) -> Result<Vec<PathBuf>> {
        self.share_git_crypt_keys()?;

        let temp_dir = TempDir::new()?;
        let mut index_path = self.admin_dir.join("index");
        if !index_path.exists() {
            index_path = temp_dir.path().join("index");
            Git::new(self.path)
                .without_hooks()
                .env("GIT_INDEX_FILE", &index_path)
                .args(["read-tree", "HEAD"])
                .run()?;
        }

        let mut paths = Git::new(self.path)
            .env("GIT_INDEX_FILE", &index_path)
            .args(["ls-files", "--modified", "--deduplicate", "-z"])
            .read_paths()?;
        paths.retain(|path| is_non_empty_file(&self.path.join(path)));
        Ok(paths)
    }

    /// Returns the command that runs any `post-checkout` hook, as `git worktree add` does.
    pub fn build_post_checkout_command(&self, commit: &Oid) -> Result<Command> {
        let null_oid = "0".repeat(commit.as_str().len());
        let git = self
            .git_holding_lock(self.path)?
            .config("core.hooksPath", self.repo.find_user_hooks()?)
            .args(["hook", "run", "--ignore-missing", "post-checkout", "--"])
            .args([&null_oid, commit.as_str(), "1"]);
        Ok(git.into_command())
    }

    /// Deletes the worktree's directory. The worktree stays registered.
    pub fn delete_files(&self) -> Result<()> {
        fs::remove_dir_all(self.path)
            .with_context(|| format!("cannot delete {}", format_path(self.path)))
    }

    /// Deletes the worktree's admin directory.
    pub fn unregister(self) -> Result<()> {
        fs::remove_dir_all(&self.admin_dir)?;
        // This fails unless the worktree was the last one.
        let _ = fs::remove_dir(self.repo.common_dir.join("worktrees"));
        Ok(())
    }

    /// Symlinks git-crypt's directory, since it looks for keys in the worktree's own git directory.
    fn share_git_crypt_keys(&self) -> Result<()> {
        let symlink_path = self.admin_dir.join("git-crypt");
        if self.repo.common_dir.join("git-crypt/keys").is_dir() && !symlink_path.exists() {
            std::os::unix::fs::symlink("../../git-crypt", symlink_path)?;
        }
        Ok(())
    }
}

fn is_non_empty_file(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_dir() && metadata.len() > 0)
}

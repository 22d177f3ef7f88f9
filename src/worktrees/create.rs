//! Creates a worktree, or completes one that is missing or unfinished.
//!
//! A failed checkout is rolled back. A killed process cannot do that, so the worktree carries a
//! [`Checkpoint`] until it is complete, and the next attempt finishes it. One lock for each branch
//! serializes the attempts.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::include::{copy_hooks, copy_included_files};
use super::target::NewWorktree;
use super::{CreateEvent, ResolvedTarget, SetupMarker, SpareCheckout, StartPoint};
use crate::error::user_error;
use crate::git::{BrokenLink, Checkout, Checkpoint, Head, HookSettings, Repo, Worktree};
use crate::process::{CancellationToken, join, signals};
use crate::store::{Lock, compute_digest, format_path};

/// The options and callbacks of [`ensure_worktree`].
pub struct CreateOptions<'a> {
    /// Whether setup commands are configured, so that a new worktree gets a [`SetupMarker`].
    pub has_setup: bool,
    /// Whether the files may be taken from the [`SpareCheckout`].
    pub use_spare: bool,
    /// Whether git may prompt on the terminal, for example for the credentials of a filter.
    pub has_terminal: bool,
    /// Receives progress reports.
    pub report: &'a dyn Fn(CreateEvent),
    /// Runs a git hook where the user sees its output, and returns true if it succeeded.
    pub run_hook: &'a dyn Fn(Command) -> Result<bool>,
    /// Stops the creation between two steps.
    pub cancellation: &'a CancellationToken,
}

/// Returns the worktree of `target`, after creating or repairing it if necessary.
pub fn ensure_worktree(
    repo: &Repo,
    target: &ResolvedTarget,
    options: CreateOptions,
) -> Result<Worktree> {
    let action = target.get_pending_action();
    if let (ResolvedTarget::Registered(worktree), None) = (target, &action) {
        // A read-only worktree cannot be adopted, but can still be used.
        if let Err(error) = adopt_worktree(repo, worktree, &options) {
            log::debug!("cannot adopt {}: {error:#}", worktree.path.display());
        }
        return Ok(worktree.clone());
    }

    let name = target.label();
    let lock = acquire_creation_lock(repo, &name, options.report)?;
    signals::install_handlers();
    if let Some(action) = action {
        let path = target.path().to_owned();
        (options.report)(CreateEvent::Started { name, action, path });
    }

    let creator = WorktreeCreator {
        repo,
        lock,
        options,
    };
    match target {
        ResolvedTarget::Registered(worktree) => creator.reload_and_repair(&worktree.path),
        ResolvedTarget::New(new_worktree) => creator.create_worktree(new_worktree),
    }
}

fn acquire_creation_lock(repo: &Repo, name: &str, report: &dyn Fn(CreateEvent)) -> Result<Lock> {
    let file_name = format!("create-{}", &compute_digest([name])[..16]);
    let lock_path = repo.state_dir().join("locks").join(file_name);
    if let Some(lock) = Lock::try_acquire_exclusive(&lock_path)? {
        return Ok(lock);
    }
    report(CreateEvent::WaitingForLock { name: name.into() });
    Lock::acquire_exclusive(&lock_path)
}

/// Adds the hooks and the hard link to a worktree that git or an earlier gwt created.
///
/// The hard link also records that this has been done.
fn adopt_worktree(repo: &Repo, worktree: &Worktree, options: &CreateOptions) -> Result<()> {
    let Some(admin_dir) = repo.get_linked_admin_dir(&worktree.path) else {
        return Ok(());
    };
    if admin_dir.is_hard_linked_to(&worktree.path) {
        return Ok(());
    }
    if let Some(hooks_path) = repo.read_hook_settings()?.relative_path {
        copy_hooks(repo, &worktree.path, &hooks_path, options)?;
    }
    admin_dir.create_hard_link(&worktree.path);
    Ok(())
}

/// The steps that run under a branch's creation lock.
///
/// The previous holder of the lock may have created the worktree, or been killed while doing so.
/// A repair therefore starts from a new listing of the worktrees.
struct WorktreeCreator<'a> {
    repo: &'a Repo,
    lock: Lock,
    options: CreateOptions<'a>,
}

impl WorktreeCreator<'_> {
    fn create_worktree(&self, new_worktree: &NewWorktree) -> Result<Worktree> {
        let repo = self.repo;
        let (registered, hook_settings) = join(
            || register_worktree(repo, new_worktree),
            || repo.read_hook_settings(),
        );
        let error = match registered {
            Ok(worktree) => {
                self.populate_worktree(new_worktree, &worktree, &hook_settings?)?;
                return Ok(worktree);
            }
            Err(error) if new_worktree.is_exclusive() => return Err(error),
            Err(error) => error,
        };

        for worktree in repo.list_worktrees()? {
            if worktree.branch() == Some(&new_worktree.branch) {
                return self.repair_worktree(worktree);
            }
        }
        Err(error)
    }

    fn open_checkout<'a>(&'a self, path: &'a Path) -> Result<Checkout<'a>> {
        let mut checkout = Checkout::open(self.repo, path, &self.lock)?;
        if !self.options.has_terminal {
            checkout.detach(self.options.cancellation);
        }
        Ok(checkout)
    }

    /// Checks out a newly registered worktree. If that fails, rolls the registration back.
    fn populate_worktree(
        &self,
        new_worktree: &NewWorktree,
        worktree: &Worktree,
        hook_settings: &HookSettings,
    ) -> Result<()> {
        let checkout = self.open_checkout(&worktree.path)?;
        let is_from_remote = matches!(new_worktree.start_point, StartPoint::Remote(_));
        self.create_setup_marker(worktree, is_from_remote)?;

        if let Err(error) = self.write_files(&checkout, new_worktree, &worktree.path) {
            checkout.delete_files()?;
            let _registry_lock = self.repo.lock_registry()?;
            checkout.unregister()?;
            roll_back_branch(self.repo, new_worktree, &worktree.path)?;
            let mut hint = String::from("Nothing was left behind; fix the cause and try again.");
            if !self.options.has_terminal && !self.options.cancellation.is_cancelled() {
                hint += " If git needs to prompt, use a foreground launch.";
            }
            return Err(user_error(
                format!("cannot check out {}: {error:#}", new_worktree.branch),
                hint,
            ));
        }
        self.finish_checkout(&checkout, worktree, hook_settings)
    }

    fn write_files(
        &self,
        checkout: &Checkout,
        new_worktree: &NewWorktree,
        path: &Path,
    ) -> Result<()> {
        let commit = new_worktree.start_point.commit();
        let has_files = self.options.use_spare
            && SpareCheckout::move_into_worktree(self.repo, checkout, path, commit);
        if !has_files {
            checkout.write_files()?;
        }
        if let Some(changes) = &new_worktree.changes {
            changes.apply(path, self.options.cancellation)?;
            let file_count = changes.count_files();
            (self.options.report)(CreateEvent::ChangesCopied { file_count });
        }
        Ok(self.options.cancellation.check()?)
    }

    fn create_setup_marker(&self, worktree: &Worktree, is_from_remote: bool) -> Result<()> {
        if self.options.has_setup
            && let Some(marker) = SetupMarker::for_worktree(&worktree.path)
            && !marker.is_pending()
        {
            marker.create(is_from_remote)?;
        }
        Ok(())
    }

    fn reload_and_repair(&self, path: &Path) -> Result<Worktree> {
        let worktree = self
            .repo
            .list_worktrees()?
            .into_iter()
            .find(|worktree| worktree.path == path)
            .context("the worktree has just been removed")?;
        self.repair_worktree(worktree)
    }

    /// Completes a worktree that is missing or unfinished, and keeps its admin directory.
    fn repair_worktree(&self, worktree: Worktree) -> Result<Worktree> {
        let checkpoint = Checkpoint::from_worktree(&worktree);
        if worktree.is_missing {
            check_replaceable(self.repo, &worktree)?;
        } else if checkpoint.is_none() {
            return Ok(worktree);
        }

        let checkout = self.open_checkout(&worktree.path)?;
        if worktree.is_missing {
            recreate_files(&checkout)?;
            self.create_setup_marker(&worktree, false)?;
        } else if checkpoint == Some(Checkpoint::Registered) {
            self.back_up_modified_files(&checkout, &worktree.path)?;
            checkout.write_files()?;
        }
        self.finish_checkout(&checkout, &worktree, &self.repo.read_hook_settings()?)?;

        Ok(Worktree {
            lock_reason: None,
            is_missing: false,
            ..worktree
        })
    }

    /// Moves the files that differ from the branch to a new directory beside `worktree`.
    ///
    /// A file that git was killed while writing cannot be told from one that the user has edited.
    fn back_up_modified_files(&self, checkout: &Checkout, worktree: &Path) -> Result<()> {
        let files = checkout.list_modified_files()?;
        if files.is_empty() {
            return Ok(());
        }

        let backup_directory = tempfile::Builder::new()
            .prefix("rescued-")
            .tempdir_in(worktree.parent().unwrap_or(worktree))?
            .keep();
        for file in &files {
            let backup_path = backup_directory.join(file);
            fs::create_dir_all(backup_path.parent().unwrap_or(&backup_directory))?;
            fs::rename(worktree.join(file), backup_path)?;
        }

        (self.options.report)(CreateEvent::ModifiedFilesMoved {
            file_count: files.len(),
            directory: backup_directory,
        });
        Ok(())
    }

    /// Runs the steps that follow writing the tracked files, and clears the checkpoint.
    fn finish_checkout(
        &self,
        checkout: &Checkout,
        worktree: &Worktree,
        hook_settings: &HookSettings,
    ) -> Result<()> {
        let options = &self.options;
        checkout.set_checkpoint(Some(Checkpoint::FilesWritten))?;
        if let Some(admin_dir) = self.repo.get_linked_admin_dir(&worktree.path) {
            admin_dir.create_hard_link(&worktree.path);
        }

        let empty_submodules = checkout.populate_submodules()?;
        options.cancellation.check()?;
        for path in empty_submodules {
            (options.report)(CreateEvent::SubmoduleEmpty { path });
        }

        copy_included_files(self.repo, &worktree.path, options)?;
        if let Some(hooks_path) = &hook_settings.relative_path {
            copy_hooks(self.repo, &worktree.path, hooks_path, options)
                .context("cannot copy the git hooks")?;
        }

        let is_hook_successful = match &worktree.commit {
            Some(commit) if hook_settings.may_have_checkout_hook => {
                (options.run_hook)(checkout.build_post_checkout_command(commit)?)?
            }
            _ => true,
        };
        options.cancellation.check()?;
        checkout.set_checkpoint(None)?;

        if !is_hook_successful {
            return Err(user_error(
                "the post-checkout hook failed",
                format!(
                    "The worktree is complete, in {}; run the same command again to use it as \
                     it is.",
                    format_path(&worktree.path)
                ),
            ));
        }
        Ok(())
    }
}

/// Creates the branch if necessary, and registers a worktree without files for it.
fn register_worktree(repo: &Repo, new_worktree: &NewWorktree) -> Result<Worktree> {
    let branch = &new_worktree.branch;
    let _registry_lock = repo.lock_registry()?;
    match &new_worktree.start_point {
        StartPoint::Local(_) => {}
        StartPoint::Remote(remote_branch) => repo.create_tracking_branch(branch, remote_branch)?,
        StartPoint::Base(base) => repo.create_branch(branch, &base.commit)?,
    }

    // The path that was resolved before the lock was acquired may have been taken since.
    let path = new_worktree.path_template.find_free_path(branch);
    if let Err(error) = save_base_and_register(repo, new_worktree, &path) {
        roll_back_branch(repo, new_worktree, &path)?;
        return Err(error);
    }

    Ok(Worktree {
        path,
        head: Head::Branch(branch.clone()),
        commit: Some(new_worktree.start_point.commit().clone()),
        is_main: false,
        lock_reason: None,
        is_missing: false,
    })
}

fn save_base_and_register(repo: &Repo, new_worktree: &NewWorktree, path: &Path) -> Result<()> {
    if let StartPoint::Base(base) = &new_worktree.start_point {
        base.save(repo, &new_worktree.branch)?;
    }
    new_worktree.path_template.create_root()?;
    let lock_reason = Checkpoint::Registered.get_lock_reason();
    repo.register_worktree(path, &new_worktree.branch, lock_reason)
}

/// Deletes the branch and the parent directories that were created for the worktree at `path`.
///
/// The caller holds the registry lock.
fn roll_back_branch(repo: &Repo, new_worktree: &NewWorktree, path: &Path) -> Result<()> {
    new_worktree.path_template.remove_empty_parents(path)?;
    if !matches!(new_worktree.start_point, StartPoint::Local(_)) {
        let branch = repo.save_branch(&new_worktree.branch, new_worktree.start_point.commit())?;
        repo.delete_branch(&branch)?;
    }
    Ok(())
}

/// Checks out a worktree whose directory was deleted. After a failure, it is missing again.
fn recreate_files(checkout: &Checkout) -> Result<()> {
    checkout.set_checkpoint(Some(Checkpoint::Registered))?;
    let result = checkout
        .recreate_directory()
        .and_then(|()| checkout.write_files());
    if result.is_err() {
        if let Err(error) = checkout.delete_files() {
            log::warn!("cannot delete the files of a failed checkout: {error:#}");
        }
        checkout.set_checkpoint(None)?;
    }
    result
}

/// Fails if the files of the missing `worktree` may still exist somewhere.
fn check_replaceable(repo: &Repo, worktree: &Worktree) -> Result<()> {
    if worktree.lock_reason.is_some() && Checkpoint::from_worktree(worktree).is_none() {
        return Err(user_error(
            format!(
                "{} is missing but locked, as a worktree on a removable drive is",
                format_path(&worktree.path)
            ),
            "Restore the directory, or run `git worktree unlock` on it to have it checked out \
             again.",
        ));
    }
    match repo.diagnose_link(worktree) {
        BrokenLink::Deleted => Ok(()),
        broken_link => Err(broken_link.to_error(worktree)),
    }
}

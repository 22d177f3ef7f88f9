//! Copies the untracked files that every worktree needs: those that `.worktreeinclude` names, and
//! generated git hooks.
//!
//! The copied paths are recorded, so that gwt never commits one of them by accident.

mod copy;
mod patterns;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use self::copy::{CopyOutcome, copy_files};
pub(super) use self::copy::{copy_file, is_free_path};
pub use self::patterns::PATTERNS_FILE;
use self::patterns::list_included_files;
use super::{CreateEvent, CreateOptions};
use crate::git::{self, Repo, find_git_dir};

/// The file in a worktree's git directory that lists the copied paths, each terminated by NUL.
const RECORD_FILE: &str = "gwt-included";

/// Copies the files that `.worktreeinclude` names into `worktree`.
pub fn copy_included_files(repo: &Repo, worktree: &Path, options: &CreateOptions) -> Result<()> {
    let Some(source) = find_source_with_patterns(repo, worktree)? else {
        return Ok(());
    };
    let files = list_included_files(repo, &source)
        .with_context(|| format!("cannot use {PATTERNS_FILE}"))?;

    let outcome = copy_files(&source, worktree, files, options.cancellation)?;
    if !outcome.copied.is_empty() {
        let file_count = outcome.copied.len();
        (options.report)(CreateEvent::IncludedFilesCopied { file_count });
    }
    record_outcome(worktree, outcome, options)
}

/// Copies the untracked files in the relative `hooks_path`, such as those that husky generates.
pub fn copy_hooks(
    repo: &Repo,
    worktree: &Path,
    hooks_path: &Path,
    options: &CreateOptions,
) -> Result<()> {
    let source = list_sources(repo, worktree)?
        .into_iter()
        .find(|source| source.join(hooks_path).is_dir() && git::is_checkout(source));
    let Some(source) = source else {
        return Ok(());
    };

    let hooks_path: PathBuf = hooks_path
        .components()
        .filter(|component| *component != Component::CurDir)
        .collect();
    let hooks_directory = worktree.join(&hooks_path);
    if is_outside_working_tree(&hooks_path) {
        if !hooks_directory.is_dir() {
            (options.report)(CreateEvent::HooksPathUnresolvable { hooks_path });
        }
        return Ok(());
    }
    if hooks_path.as_os_str().is_empty() {
        return Ok(());
    }

    let files = git::list_untracked_in(&source, &hooks_path)?;
    let is_new_directory = is_free_path(&hooks_directory) && !source.join(&hooks_path).is_symlink();
    let mut outcome = copy_files(&source, worktree, files, options.cancellation)?;

    // The branch has nothing in a new directory, so all of that directory can be ignored.
    if is_new_directory && !outcome.unignored.is_empty() {
        fs::create_dir_all(&hooks_directory)?;
        fs::write(hooks_directory.join(".gitignore"), "*\n")?;
        let remaining_files = std::mem::take(&mut outcome.unignored);
        let retry = copy_files(&source, worktree, remaining_files, options.cancellation)?;
        outcome.copied.extend(retry.copied);
    }
    record_outcome(worktree, outcome, options)
}

/// Returns the files that gwt copied into `worktree`, and those that it would copy now.
///
/// The latter are needed because a worktree that the first release created has no record.
pub fn list_copied_files(repo: &Repo, worktree: &Path) -> Result<HashSet<PathBuf>> {
    let record = find_git_dir(worktree)
        .and_then(|git_dir| fs::read(git_dir.join(RECORD_FILE)).ok())
        .unwrap_or_default();
    let mut files: HashSet<PathBuf> = record
        .split(|byte| *byte == 0)
        .map(|path| OsStr::from_bytes(path).into())
        .collect();
    if let Some(source) = find_source_with_patterns(repo, worktree)? {
        files.extend(list_included_files(repo, &source)?);
    }
    Ok(files)
}

/// Returns the checkouts from which files can be copied into `worktree`, in order of preference.
fn list_sources(repo: &Repo, worktree: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = repo.list_source_checkouts()?;
    sources.retain(|source| source != worktree);
    Ok(sources)
}

fn find_source_with_patterns(repo: &Repo, worktree: &Path) -> Result<Option<PathBuf>> {
    Ok(list_sources(repo, worktree)?
        .into_iter()
        .find(|source| source.join(PATTERNS_FILE).is_file()))
}

fn is_outside_working_tree(relative_path: &Path) -> bool {
    relative_path.starts_with(".git")
        || relative_path
            .components()
            .any(|component| component == Component::ParentDir)
}

/// Reports the files that were skipped, and records those that were copied.
fn record_outcome(worktree: &Path, outcome: CopyOutcome, options: &CreateOptions) -> Result<()> {
    if !outcome.unignored.is_empty() {
        let paths = outcome.unignored;
        (options.report)(CreateEvent::UnignoredFilesSkipped { paths });
    }
    if outcome.copied.is_empty() {
        return Ok(());
    }
    let Some(git_dir) = find_git_dir(worktree) else {
        return Ok(());
    };

    let record_path = git_dir.join(RECORD_FILE);
    let mut record = fs::read(&record_path).unwrap_or_default();
    for file in &outcome.copied {
        record.extend_from_slice(file.as_os_str().as_bytes());
        record.push(0);
    }
    fs::write(record_path, record).context("cannot record the copied files")
}

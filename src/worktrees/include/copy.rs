//! Copies untracked files into a new worktree, but only to paths that the worktree ignores, so that
//! they cannot be committed.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::git;
use crate::process::CancellationToken;
use crate::store::canonicalize_lenient;

/// The result of [`copy_files`]. All paths are relative.
#[derive(Default)]
pub struct CopyOutcome {
    /// The files that were copied.
    pub copied: Vec<PathBuf>,
    /// The files that were not copied, because the worktree does not ignore them.
    pub unignored: Vec<PathBuf>,
}

/// Copies `files`, which are relative to `source`. Nothing in `worktree` is overwritten.
pub fn copy_files(
    source: &Path,
    worktree: &Path,
    mut files: Vec<PathBuf>,
    cancellation: &CancellationToken,
) -> Result<CopyOutcome> {
    let mut outcome = CopyOutcome::default();
    files.retain(|file| is_free_path(&worktree.join(file)));
    let mut ignored_files = find_ignored_files(worktree, &files)?;

    // A file may be ignored in `source` only through a `.gitignore` that is itself untracked.
    if ignored_files.len() < files.len() {
        let unignored_files: Vec<&PathBuf> = files
            .iter()
            .filter(|file| !ignored_files.contains(*file))
            .collect();
        outcome.copied = copy_ignore_files(source, worktree, &unignored_files)?;
        files.retain(|file| is_free_path(&worktree.join(file)));
        ignored_files = find_ignored_files(worktree, &files)?;
    }

    for file in files {
        cancellation.check()?;
        if ignored_files.contains(&file) {
            copy_file(&source.join(&file), &worktree.join(&file))
                .with_context(|| format!("cannot copy {}", file.display()))?;
            outcome.copied.push(file);
        } else {
            outcome.unignored.push(file);
        }
    }

    for file in &outcome.copied {
        repair_symlink(source, worktree, file)
            .with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(outcome)
}

fn find_ignored_files(worktree: &Path, files: &[PathBuf]) -> Result<HashSet<PathBuf>> {
    Ok(HashSet::from_iter(git::filter_ignored_paths(
        worktree, files,
    )?))
}

/// Returns true if nothing exists at `path`, and none of its ancestors is a symlink.
///
/// The branch decides where its symlinks point, so no secret may be written through one.
pub fn is_free_path(path: &Path) -> bool {
    path.symlink_metadata().is_err() && canonicalize_lenient(path) == path
}

/// Copies the `.gitignore` files above `files` that ignore themselves, and so are in no commit.
fn copy_ignore_files(source: &Path, worktree: &Path, files: &[&PathBuf]) -> Result<Vec<PathBuf>> {
    let directories: BTreeSet<&Path> = files
        .iter()
        .flat_map(|file| file.ancestors().skip(1))
        .collect();
    let mut candidates: Vec<PathBuf> = directories
        .into_iter()
        .map(|directory| directory.join(".gitignore"))
        .collect();
    candidates.retain(|file| source.join(file).is_file() && is_free_path(&worktree.join(file)));
    if candidates.is_empty() {
        return Ok(candidates);
    }

    let ignore_files = git::filter_ignored_paths(source, &candidates)?;
    for file in &ignore_files {
        copy_file(&source.join(file), &worktree.join(file))?;
    }

    let copied_files = git::filter_ignored_paths(worktree, &ignore_files)?;
    for file in &ignore_files {
        if !copied_files.contains(file) {
            fs::remove_file(worktree.join(file))?;
        }
    }
    Ok(copied_files)
}

/// Copies a file or a symlink. A file is written under a temporary name first, so that a kill
/// leaves no partial file at `destination`.
pub fn copy_file(source: &Path, destination: &Path) -> io::Result<()> {
    if let Some(directory) = destination.parent() {
        fs::create_dir_all(directory)?;
    }
    if let Ok(target) = fs::read_link(source) {
        return symlink(target, destination);
    }

    let temp_path = destination.with_file_name(".gwt-copying");
    // An interrupted copy may have left this file behind.
    let _ = fs::remove_file(&temp_path);
    reflink_copy::reflink_or_copy(source, &temp_path)?;
    fs::set_permissions(&temp_path, source.metadata()?.permissions())?;
    fs::rename(temp_path, destination)
}

/// Replaces the copy of `file` if it is a symlink that no longer resolves as the original does.
///
/// A relative symlink can point elsewhere from its new directory, or to a file that was not copied.
fn repair_symlink(source: &Path, worktree: &Path, file: &Path) -> Result<()> {
    let link_path = worktree.join(file);
    if !link_path.is_symlink() {
        return Ok(());
    }
    let Ok(original_target) = source.join(file).canonicalize() else {
        return Ok(());
    };
    if let Ok(target) = link_path.canonicalize()
        && (target == original_target || target.starts_with(worktree))
    {
        return Ok(());
    }

    let Ok(path_in_source) = original_target.strip_prefix(source) else {
        fs::remove_file(&link_path)?;
        symlink(original_target, link_path)?;
        return Ok(());
    };
    // A tracked target belongs to the branch, which does not have it.
    if git::is_checkout(source)
        && git::filter_ignored_paths(source, &[path_in_source.into()])?.is_empty()
    {
        return Ok(());
    }

    fs::remove_file(&link_path)?;
    if original_target.is_file() {
        copy_file(&original_target, &link_path)?;
    } else {
        symlink(original_target, link_path)?;
    }
    Ok(())
}

//! The working directory of a launch, which is always inside its worktree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::context::RepoContext;
use crate::error::user_error;
use crate::store::{Subdirectory, canonicalize_lenient, format_path};
use crate::worktrees::ResolvedTarget;

const DIRECTORY_HINT: &str = "Name another directory with --dir.";

/// Returns the position of `path` in the worktree that contains it.
///
/// A relative `path` starts at the current directory or, in a bare repository, at the root.
pub fn locate_subdirectory(context: &RepoContext, path: &Path) -> Result<Subdirectory> {
    let absolute_path = canonicalize_lenient(&std::path::absolute(path)?);
    let worktrees = context.repo.list_worktrees()?;
    // A worktree may be nested in the main checkout, so the innermost one counts.
    let root = absolute_path
        .ancestors()
        .find(|ancestor| worktrees.iter().any(|worktree| worktree.path == *ancestor));

    let relative_path = match root {
        Some(root) => absolute_path.strip_prefix(root)?,
        None if context.repo.checkout.is_none() && path.is_relative() => {
            path.strip_prefix(".").unwrap_or(path)
        }
        None => {
            return Err(user_error(
                format!(
                    "{} is outside the worktrees of this repository",
                    format_path(&absolute_path)
                ),
                DIRECTORY_HINT,
            ));
        }
    };
    relative_path.to_owned().try_into()
}

/// Fails unless `subdirectory` is, or will be, a directory inside `target`.
///
/// If the worktree exists, the result has its symlinks resolved, as the agent will see it.
pub(super) fn resolve_subdirectory(
    context: &RepoContext,
    target: &ResolvedTarget,
    subdirectory: &Subdirectory,
) -> Result<Subdirectory> {
    if subdirectory.is_root() {
        return Ok(Subdirectory::default());
    }
    if target.get_pending_action().is_none() {
        return resolve_on_disk(target, subdirectory);
    }

    // This is checked again on disk, after the checkout.
    let path = subdirectory.as_path();
    let changes = target.get_pending_changes();
    let will_exist = match changes.and_then(|changes| changes.predict_directory(path)) {
        Some(will_exist) => will_exist,
        None => match target.get_pending_revision() {
            Some(revision) => context.repo.has_committed_directory(revision, path)?,
            None => true,
        },
    };
    if !will_exist {
        return Err(build_missing_error(target, subdirectory));
    }
    Ok(subdirectory.clone())
}

fn resolve_on_disk(target: &ResolvedTarget, subdirectory: &Subdirectory) -> Result<Subdirectory> {
    let root = canonicalize_lenient(target.path());
    let path = canonicalize_lenient(&subdirectory.resolve_in(&root));
    let build_error = |reason: &str| {
        let message = format!(
            "the directory {subdirectory} of {} {reason}",
            target.label()
        );
        user_error(message, DIRECTORY_HINT)
    };

    let Ok(relative_path) = path.strip_prefix(&root) else {
        return Err(build_error("resolves to a path outside the worktree"));
    };
    if !path.is_dir() {
        return Err(build_missing_error(target, subdirectory));
    }
    let resolved = Subdirectory::try_from(PathBuf::from(relative_path))?;
    // An agent takes the nearest `.git` for its project, which gwt has not checked.
    let is_foreign = resolved.list_from(&root).iter().skip(1).any(|directory| {
        let name = directory.file_name().unwrap_or_default();
        name.eq_ignore_ascii_case(".git") || directory.join(".git").exists()
    });
    if is_foreign {
        return Err(build_error(
            "is in a git directory, a submodule or another worktree",
        ));
    }
    Ok(resolved)
}

fn build_missing_error(target: &ResolvedTarget, subdirectory: &Subdirectory) -> anyhow::Error {
    user_error(
        format!("{} has no directory {subdirectory}", target.label()),
        "Name another directory with --dir. If the setup creates this one, run `gwt add` first.",
    )
}

//! Listings of the paths in a checkout or a commit.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::Git;
use super::{NestedRepo, Oid};

/// Returns the paths in `checkout` and its submodules that match `pathspecs`.
///
/// Untracked paths are included, unless they are ignored.
pub fn list_matching_paths(checkout: &Path, pathspecs: &[&str]) -> Result<Vec<PathBuf>> {
    let mut paths = Git::new(checkout)
        .offline()
        // A submodule's config may name any command as its file system monitor.
        .config("core.fsmonitor", "false")
        .env("GIT_LITERAL_PATHSPECS", "0")
        .args(["ls-files", "--cached", "--others", "--exclude-standard"])
        .args(["-z", "--"])
        .args(pathspecs)
        .read_paths()?;

    if checkout.join(".gitmodules").exists()
        && let Some(repository) = NestedRepo::open(checkout)
    {
        for gitlink in repository.list_gitlinks()? {
            let submodule = checkout.join(&gitlink.path);
            if NestedRepo::open(&submodule).is_none() {
                continue;
            }
            for path in list_matching_paths(&submodule, pathspecs)? {
                paths.push(gitlink.path.join(path));
            }
        }
    }
    Ok(paths)
}

/// Returns the commit that is checked out in `checkout`, or `None` on an unborn branch.
pub fn find_head_commit(checkout: &Path) -> Result<Option<Oid>> {
    let commit = Git::new(checkout)
        .args(["rev-parse", "--verify", "--quiet", "HEAD"])
        .read_optional_text()?;
    Ok(commit.map(Oid::new))
}

/// Returns true if the HEAD of `checkout` contains `relative_path`. The index is not read.
pub fn has_committed_path(checkout: &Path, relative_path: &Path) -> Result<bool> {
    let listing = Git::new(checkout)
        .offline()
        .env("GIT_LITERAL_PATHSPECS", "1")
        .args(["ls-tree", "HEAD", "--"])
        .arg(relative_path)
        .read_bytes()?;
    Ok(!listing.is_empty())
}

/// Returns the path of every file in `commit`.
pub fn list_commit_paths(checkout: &Path, commit: &Oid) -> Result<Vec<PathBuf>> {
    Git::new(checkout)
        .offline()
        .args(["ls-tree", "-r", "--name-only", "-z"])
        .arg(commit)
        .read_paths()
}

/// Returns the paths that differ between two commits, in time proportional to their number.
pub fn list_changed_paths(
    checkout: &Path,
    old_commit: &Oid,
    new_commit: &Oid,
) -> Result<Vec<PathBuf>> {
    Git::new(checkout)
        .offline()
        // git would read the whole index, which it does not need for this.
        .env("GIT_INDEX_FILE", "/nonexistent")
        .args(["diff-tree", "-r", "--name-only", "-z", "--end-of-options"])
        .args([old_commit, new_commit])
        .read_paths()
}

//! The untracked and ignored paths of a worktree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::WorktreeAdminDir;
use super::command::{Git, path_from_bytes, split_records};

/// Returns the ignored files and directories of `worktree`, without the directories' contents.
pub fn list_ignored_paths(worktree: &Path) -> Result<Vec<PathBuf>> {
    read_ignored_paths(Git::new(worktree))
}

/// Like [`list_ignored_paths`], for a `directory` in the trash, whose `.git` may not resolve.
pub fn list_ignored_in_trash(
    directory: &Path,
    admin_dir: &WorktreeAdminDir,
) -> Result<Vec<PathBuf>> {
    let git = Git::new(directory)
        .env("GIT_DIR", &admin_dir.0)
        .env("GIT_WORK_TREE", directory);
    read_ignored_paths(git)
}

fn read_ignored_paths(git: Git) -> Result<Vec<PathBuf>> {
    let mut paths = git
        .args(["ls-files", "--others", "--ignored", "--exclude-standard"])
        .args(["--directory", "-z"])
        .read_paths()?;
    paths.dedup_by(|path, previous_path| path.starts_with(previous_path));

    // Collecting the components removes the trailing slash of a directory.
    Ok(paths
        .iter()
        .map(|path| path.components().collect())
        .collect())
}

/// Returns the untracked files at or under `path`, ignored or not, without nested repositories.
pub fn list_untracked_in(worktree: &Path, path: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Git::new(worktree)
        .env("GIT_LITERAL_PATHSPECS", "1")
        .args(["ls-files", "--others", "-z", "--"])
        .arg(path)
        .read_paths()?;
    paths.retain(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
    Ok(paths)
}

/// Returns those of the relative `paths` that are ignored in `worktree`. They need not exist.
pub fn filter_ignored_paths(worktree: &Path, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    // The prefix keeps git from reading a leading colon as pathspec magic.
    const PREFIX: &str = "./";

    let output = Git::new(worktree)
        .args(["check-ignore", "-z", "--stdin"])
        .stdin_paths(paths.iter().map(|path| Path::new(PREFIX).join(path)))?
        .output()?;
    Ok(split_records(&output.stdout)
        .map(|record| path_from_bytes(&record[PREFIX.len()..]))
        .collect())
}

//! Lists the files at the paths that agents load, and finds those among them that git ignores.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::error::user_error;
use crate::git::filter_ignored_paths;
use crate::store::format_path;

const MAX_ENTRY_COUNT: usize = 50_000;
/// Agents create whole checkouts here, and load nothing from them.
const SKIPPED_DIRECTORIES: [&str; 2] = [".claude/worktrees", ".codelia/worktrees"];
/// OpenCode installs packages here. The directory is skipped if git ignores it.
const PACKAGE_DIRECTORY: &str = ".opencode/node_modules";

/// Lists the regular files at and below `paths`, relative to `root`. Symlinks are followed.
pub fn list_files(root: &Path, paths: BTreeSet<&Path>) -> Result<BTreeSet<PathBuf>> {
    let mut skipped_directories = SKIPPED_DIRECTORIES
        .map(|directory| root.join(directory))
        .to_vec();
    if paths.contains(Path::new(".opencode"))
        && !find_ignored(root, vec![PACKAGE_DIRECTORY.into()]).is_empty()
    {
        skipped_directories.push(root.join(PACKAGE_DIRECTORY));
    }

    let mut files = BTreeSet::new();
    for relative_path in paths {
        let path = root.join(relative_path);
        // Starting a walk resolves every ancestor, and most of these paths are missing.
        if !path.exists() {
            continue;
        }

        let entries = WalkDir::new(&path)
            .follow_links(true)
            .into_iter()
            .filter_entry(|entry| !is_skipped(entry, &skipped_directories));
        // An error is a broken symlink, a symlink cycle or an unreadable directory, from which an
        // agent cannot load anything either.
        for (index, entry) in entries.flatten().enumerate() {
            if index >= MAX_ENTRY_COUNT {
                return Err(user_error(
                    format!(
                        "{} has more than {MAX_ENTRY_COUNT} entries, too many to check what the \
                         agent would load",
                        format_path(&path)
                    ),
                    "Move the files that the agent does not need, or remove the symlink that \
                     points to them.",
                ));
            }
            if entry.file_type().is_file() {
                files.insert(entry.path().strip_prefix(root)?.to_owned());
            }
        }
    }
    Ok(files)
}

fn is_skipped(entry: &DirEntry, skipped_directories: &[PathBuf]) -> bool {
    entry.file_name() == ".git" || skipped_directories.iter().any(|path| path == entry.path())
}

/// Returns those of `relative_paths` that git ignores, and that therefore come from no commit.
pub fn find_ignored(root: &Path, mut relative_paths: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    // A tracked file may also be reached through a symlink, or by a name in another case.
    relative_paths.retain(|relative_path| {
        let path = root.join(relative_path);
        path.canonicalize().is_ok_and(|target| target == path)
    });
    if relative_paths.is_empty() {
        return BTreeSet::new();
    }

    // If git fails, every file needs approval.
    let ignored_paths = filter_ignored_paths(root, &relative_paths).unwrap_or_default();
    ignored_paths.into_iter().collect()
}

//! Locating the project: the main checkout, or the directory that contains a `.bare` repository.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Config;
use super::command::{Git, path_from_bytes};
use super::worktree::find_git_dir;
use crate::store::{Durability, canonicalize_lenient, is_same_path, write_atomically};

/// With `--separate-git-dir`, git does not record where the main checkout is, so gwt does.
const MAIN_CHECKOUT_FILE: &str = "gwt/main-checkout";
/// How many ancestors of a linked worktree are searched for the main checkout.
const MAX_SEARCH_DEPTH: usize = 3;

/// Returns the project directory of `common_dir`, which was discovered from `checkout`.
pub(super) fn find_project(common_dir: &Path, checkout: Option<&Path>) -> Option<PathBuf> {
    let record_path = common_dir.join(MAIN_CHECKOUT_FILE);
    let recorded_path = fs::read(&record_path).ok().as_deref().map(path_from_bytes);

    if let Some(checkout) = checkout
        && is_project(checkout, common_dir)
    {
        if common_dir.parent() != Some(checkout) && recorded_path.as_deref() != Some(checkout) {
            // A failure affects only the commands in a linked worktree that need the main checkout.
            let content = checkout.as_os_str().as_bytes();
            if let Err(error) = write_atomically(&record_path, content, Durability::Relaxed) {
                log::debug!("the main checkout was not recorded: {error:#}");
            }
        }
        return Some(checkout.to_owned());
    }

    let candidates = [recorded_path.as_deref(), common_dir.parent()];
    for candidate in candidates.into_iter().flatten() {
        if is_project(candidate, common_dir) {
            return Some(candidate.to_owned());
        }
    }
    if common_dir.ends_with(".bare") {
        return common_dir.parent().map(Path::to_owned);
    }

    let git = Git::new(common_dir);
    let key_pattern = r"^core\.(bare|worktree)$";
    let config = Config::read_with_options(git, &["--file=config"], key_pattern).ok()?;
    // A submodule's git directory names its checkout.
    if let Some(path) = config.get("core.worktree") {
        return Some(canonicalize_lenient(&common_dir.join(path)));
    }
    if config.get_bool("core.bare") != Some(false) {
        return None;
    }
    find_nearby_project(checkout?, common_dir)
}

/// Searches around `linked_worktree`, which is usually a sibling of the main checkout or is in one.
fn find_nearby_project(linked_worktree: &Path, common_dir: &Path) -> Option<PathBuf> {
    for ancestor in linked_worktree.ancestors().skip(1).take(MAX_SEARCH_DEPTH) {
        let Ok(entries) = fs::read_dir(ancestor) else {
            continue;
        };
        for entry in entries.flatten() {
            let path = entry.path();
            if is_project(&path, common_dir) {
                return Some(canonicalize_lenient(&path));
            }
        }
    }
    None
}

fn is_project(directory: &Path, common_dir: &Path) -> bool {
    find_git_dir(directory).is_some_and(|git_dir| is_same_path(&git_dir, common_dir))
}

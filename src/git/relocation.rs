//! Finding and relinking worktrees after a move of the repository, a worktree or an ancestor.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::worktree::read_git_file;
use super::{Ownership, Repo, Worktree, WorktreeAdminDir};
use crate::error::user_error;
use crate::store::{canonicalize_lenient, format_path};
use crate::text::format_shell_command;

/// A move of a directory from one path to another. The default moves nothing.
#[derive(Clone, Default)]
pub struct Relocation {
    source: PathBuf,
    destination: PathBuf,
}

impl Relocation {
    fn new(source: &Path, destination: &Path) -> Self {
        Self {
            source: source.into(),
            destination: destination.into(),
        }
    }

    /// Returns where `path` is after the move.
    pub fn apply(&self, path: &Path) -> PathBuf {
        let Ok(relative_path) = path.strip_prefix(&self.source) else {
            return path.to_owned();
        };
        // Unlike `join`, this adds no trailing slash if `relative_path` is empty.
        self.destination
            .components()
            .chain(relative_path.components())
            .collect()
    }

    /// Returns the plausible moves that map `old_path` to an existing directory.
    ///
    /// These are moves of an ancestor that it shared with `known_path`, and renames of its first
    /// missing component.
    pub fn list_candidates(old_path: &Path, known_path: &Path) -> Vec<Self> {
        let mut candidates = Vec::new();
        for source in old_path.ancestors() {
            for destination in known_path.ancestors() {
                candidates.push(Self::new(source, destination));
            }
        }

        let first_missing = old_path
            .ancestors()
            .take_while(|path| !path.exists())
            .last()
            .unwrap_or(old_path);
        if let Some(parent) = first_missing.parent()
            && let Ok(siblings) = fs::read_dir(parent)
        {
            for sibling in siblings.flatten() {
                candidates.push(Self::new(first_missing, &sibling.path()));
            }
        }

        candidates.retain(|relocation| relocation.apply(old_path).is_dir());
        candidates
    }
}

/// The reason that a registered worktree is not usable at its path.
pub enum BrokenLink {
    /// The worktree is at this path, and can be relinked.
    Repairable(PathBuf),
    /// The worktree still exists, at an unknown path.
    Moved,
    /// The directory at the worktree's path is not linked to this repository.
    Foreign,
    /// The worktree is the main checkout of a repository with a separate git directory.
    UnknownMainCheckout,
    /// The worktree no longer exists.
    Deleted,
}

impl BrokenLink {
    /// Returns an error that explains the problem with `worktree`, and how to fix it.
    pub fn to_error(&self, worktree: &Worktree) -> anyhow::Error {
        let label = worktree.label();
        let path = format_path(&worktree.path);
        let remove_command = format_shell_command(["gwt", "remove", "--force", &label]);
        match self {
            Self::Repairable(new_path) => user_error(
                format!(
                    "the link between this repository and the worktree of {label} in {} is broken \
                     by a move",
                    format_path(new_path)
                ),
                "`gwt list` repairs it, and so does `git worktree repair` with that path.",
            ),
            Self::Moved => user_error(
                format!(
                    "the worktree of {label} is no longer in {path}; it may have been moved, with \
                     uncommitted work"
                ),
                format!(
                    "Run `git worktree repair NEW_PATH` here. If you no longer need it, \
                     `{remove_command}` unregisters it."
                ),
            ),
            Self::Foreign => user_error(
                format!(
                    "{path} is not linked to this repository, which may be a copy of the one that \
                     it belongs to"
                ),
                format!(
                    "`{remove_command}` unregisters it here and keeps its files. If it does belong \
                     here, run `git worktree repair`."
                ),
            ),
            Self::UnknownMainCheckout => user_error(
                format!(
                    "{label} is in the main checkout, whose path git does not record with a \
                     separate git directory"
                ),
                "Run `gwt list` once in the main checkout; gwt then remembers its path.",
            ),
            Self::Deleted => user_error(
                format!("{path} is missing"),
                "`gwt add` checks it out again.",
            ),
        }
    }
}

impl Repo {
    /// Returns the reason that `worktree`, which has to be missing, is not usable.
    pub fn diagnose_link(&self, worktree: &Worktree) -> BrokenLink {
        if worktree.is_main {
            return BrokenLink::UnknownMainCheckout;
        }
        let old_path = &worktree.path;
        let Ok(admin_dir) = self.find_admin_dir(old_path).map(WorktreeAdminDir) else {
            return BrokenLink::Deleted;
        };
        let ownership = admin_dir.check_ownership(old_path, old_path, &Relocation::default());
        if ownership != Ownership::Foreign {
            return BrokenLink::Repairable(old_path.clone());
        }

        let mut new_paths = self.find_moved_worktree(&admin_dir, old_path);
        if new_paths
            .iter()
            .any(|path| admin_dir.is_hard_linked_to(path))
        {
            new_paths.retain(|path| admin_dir.is_hard_linked_to(path));
        }
        match &new_paths[..] {
            [new_path] => BrokenLink::Repairable(new_path.clone()),
            [_, _, ..] => BrokenLink::Moved,
            [] if is_non_empty_directory(old_path) => BrokenLink::Foreign,
            [] if admin_dir.worktree_exists() == Some(true) => BrokenLink::Moved,
            [] => BrokenLink::Deleted,
        }
    }

    /// Returns the directories that may be the worktree of `admin_dir`, which was at `old_path`.
    fn find_moved_worktree(&self, admin_dir: &WorktreeAdminDir, old_path: &Path) -> Vec<PathBuf> {
        let mut relocations = Relocation::list_candidates(old_path, &self.common_dir);
        if let Some(checkout) = &self.checkout {
            relocations.push(Relocation::new(old_path, checkout));
        }

        let mut new_paths = BTreeSet::new();
        for relocation in relocations {
            let path = canonicalize_lenient(&relocation.apply(old_path));
            if admin_dir.check_ownership(&path, &path, &relocation) != Ownership::Owned {
                continue;
            }
            // A backup of a worktree links to the same admin directory as the worktree did.
            let is_backup = admin_dir.worktree_exists().is_some()
                && !admin_dir.is_hard_linked_to(&path)
                && !self.common_dir.starts_with(&relocation.destination);
            if !is_backup {
                new_paths.insert(path);
            }
        }
        new_paths.into_iter().collect()
    }

    /// Relinks the missing `worktrees` that can be found. Returns true if there were any.
    pub(super) fn repair_links(&self, worktrees: &[Worktree]) -> bool {
        let mut is_any_repaired = false;
        for worktree in worktrees.iter().filter(|worktree| worktree.is_missing) {
            if let BrokenLink::Repairable(new_path) = self.diagnose_link(worktree)
                && let Ok(admin_dir) = self.find_admin_dir(&worktree.path).map(WorktreeAdminDir)
            {
                match admin_dir.write_links(&new_path, &new_path) {
                    Ok(()) => is_any_repaired = true,
                    // The worktree stays missing, and using it reports the broken link.
                    Err(error) => log::warn!("a moved worktree was not relinked: {error:#}"),
                }
            }
        }
        is_any_repaired
    }
}

fn is_non_empty_directory(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some())
}

/// A worktree whose `.git` file names an admin directory that does not exist.
pub(super) struct DanglingLink<'a> {
    worktree: &'a Path,
    target: PathBuf,
}

/// Returns the link of the worktree that contains `directory`, if it is dangling.
pub(super) fn find_dangling_link(directory: &Path) -> Option<DanglingLink<'_>> {
    let worktree = directory
        .ancestors()
        .find(|path| path.join(".git").exists())?;
    let target = canonicalize_lenient(&worktree.join(read_git_file(worktree)?));
    (!target.exists()).then_some(DanglingLink { worktree, target })
}

/// Finds the admin directory that `link` named before a move, and relinks the worktree to it.
pub(super) fn repair_dangling_link(link: &DanglingLink) -> Result<()> {
    let worktree = link.worktree;
    for relocation in Relocation::list_candidates(&link.target, worktree) {
        let admin_dir = WorktreeAdminDir(canonicalize_lenient(&relocation.apply(&link.target)));
        let Some(registered_path) = admin_dir.read_worktree_path() else {
            continue;
        };

        let registered_path = canonicalize_lenient(&registered_path);
        let is_same_worktree = registered_path == worktree
            || (!registered_path.exists() && relocation.apply(&registered_path) == worktree);
        if is_same_worktree
            && admin_dir.check_ownership(worktree, worktree, &relocation) != Ownership::Foreign
        {
            return admin_dir.write_links(worktree, worktree);
        }
    }

    let repair_command =
        format_shell_command(["git", "worktree", "repair", &worktree.to_string_lossy()]);
    Err(user_error(
        format!(
            "{} links to {}, which does not exist",
            format_path(worktree),
            format_path(&link.target)
        ),
        format!("If the repository was moved, run this in its main checkout: {repair_command}"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply_move(path: &str) -> String {
        let relocation = Relocation::new(Path::new("/old"), Path::new("/new"));
        relocation.apply(Path::new(path)).display().to_string()
    }

    #[test]
    fn relocation_maps_source_and_descendants() {
        assert_eq!(apply_move("/old"), "/new");
        assert_eq!(apply_move("/old/a/b"), "/new/a/b");
    }

    #[test]
    fn relocation_matches_whole_components() {
        assert_eq!(apply_move("/older/a"), "/older/a");
    }
}

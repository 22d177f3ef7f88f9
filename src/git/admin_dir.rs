//! A linked worktree's admin directory in `COMMON/worktrees`, and the two files that link them:
//! `gitdir` in the admin directory, and `.git` in the worktree.
//!
//! gwt adds a hard link to `.git`. Paths change when a directory is moved or copied, but that link
//! shows which directory is the worktree, and whether the worktree still exists anywhere.
//!
//! git skips an admin directory with no `gitdir` file, and never prunes a locked one. So a hidden
//! admin directory stays where it is, with its index, reflog and submodules, and no other worktree
//! can take its name.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::command::{Git, path_from_bytes};
use super::worktree::read_git_file;
use super::{Oid, Relocation};
use crate::store::{
    Durability, canonicalize_lenient, format_path, is_same_path, remove_file_if_exists,
    write_atomically,
};

/// The lock reason of a hidden admin directory. The text is a stored format.
const TRASH_LOCK_REASON: &str = "in gwt's trash";

const LOCK_FILE: &str = "locked";
const GITDIR_FILE: &str = "gitdir";
const HIDDEN_GITDIR_FILE: &str = "gwt-gitdir";
const HARD_LINK_FILE: &str = "gwt-link";

/// Whether a directory is the worktree of an admin directory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ownership {
    /// The directory is the worktree.
    Owned,
    /// Its `.git` names an admin directory of the same name in a repository that no longer exists.
    Orphaned,
    /// The directory is not a worktree, or belongs to another admin directory.
    #[default]
    Foreign,
}

/// The path of the directory in which git keeps a linked worktree's HEAD, index and reflog.
pub struct WorktreeAdminDir(pub PathBuf);

impl WorktreeAdminDir {
    /// Returns true if [`Self::hide`] has hidden the worktree from git.
    pub fn is_hidden(&self) -> bool {
        self.0.join(HIDDEN_GITDIR_FILE).exists()
    }

    /// Hides the worktree from git, and locks the admin directory against pruning.
    pub fn hide(&self) -> Result<()> {
        let reason = TRASH_LOCK_REASON.as_bytes();
        write_atomically(&self.0.join(LOCK_FILE), reason, Durability::Relaxed)?;
        fs::rename(self.0.join(GITDIR_FILE), self.0.join(HIDDEN_GITDIR_FILE))
            .context("cannot unregister the worktree")
    }

    /// Reverses [`Self::hide`], even an interrupted one. A lock with another reason is kept.
    pub fn unhide(&self) -> Result<()> {
        if self.is_hidden() {
            fs::rename(self.0.join(HIDDEN_GITDIR_FILE), self.0.join(GITDIR_FILE))
                .context("cannot register the worktree")?;
        }

        let lock_path = self.0.join(LOCK_FILE);
        if fs::read(&lock_path).is_ok_and(|reason| reason == TRASH_LOCK_REASON.as_bytes()) {
            remove_file_if_exists(&lock_path)?;
        }
        Ok(())
    }

    /// Detaches the worktree's HEAD at `commit`, without changing its index or files.
    pub fn detach_head(&self, commit: &Oid) -> Result<()> {
        Git::from_git_dir(&self.0)
            .args(["update-ref", "--no-deref", "HEAD"])
            .arg(commit)
            .run()
    }

    /// Returns the path that git has registered for the worktree, or `None` while it is hidden.
    pub(super) fn read_worktree_path(&self) -> Option<PathBuf> {
        let content = fs::read(self.0.join(GITDIR_FILE)).ok()?;
        let git_file = self.0.join(path_from_bytes(content.trim_ascii_end()));
        git_file.parent().map(Path::to_owned)
    }

    /// Returns true if `worktree` is the path that git has registered.
    pub(super) fn is_registered_at(&self, worktree: &Path) -> bool {
        self.read_worktree_path()
            .is_some_and(|path| is_same_path(&path, worktree))
    }

    /// Links the admin directory and the worktree at `worktree_path`, whose files are currently in
    /// `directory`. Relative links stay relative.
    ///
    /// `git worktree repair` is not used, because it also rewrites the `.git` of every other
    /// registered worktree. In a copy of a repository, those belong to the original.
    pub fn write_links(&self, directory: &Path, worktree_path: &Path) -> Result<()> {
        let gitdir_path = if self.is_hidden() {
            self.0.join(HIDDEN_GITDIR_FILE)
        } else {
            self.0.join(GITDIR_FILE)
        };

        let mut link_to_admin_dir = self.0.clone();
        let mut link_to_worktree = worktree_path.join(".git");
        let is_relative = !fs::read(&gitdir_path)?.starts_with(b"/");
        if is_relative {
            link_to_admin_dir = make_relative(link_to_admin_dir, worktree_path);
            link_to_worktree = make_relative(link_to_worktree, &self.0);
        }

        write_link_file(&directory.join(".git"), "gitdir: ", &link_to_admin_dir)?;
        write_link_file(&gitdir_path, "", &link_to_worktree)?;
        self.create_hard_link(directory);
        Ok(())
    }

    /// Creates the hard link to the `.git` file of `directory`, which has to be the worktree.
    ///
    /// Across file systems that fails, and ownership is then decided by paths alone.
    pub fn create_hard_link(&self, directory: &Path) {
        if !self.is_hard_linked_to(directory) {
            let link_path = self.0.join(HARD_LINK_FILE);
            let _ = fs::remove_file(&link_path);
            let _ = fs::hard_link(directory.join(".git"), link_path);
        }
    }

    /// Returns true if the hard link and the `.git` of `directory` are the same file.
    pub fn is_hard_linked_to(&self, directory: &Path) -> bool {
        let Ok(hard_link) = self.0.join(HARD_LINK_FILE).metadata() else {
            return false;
        };
        let Ok(git_file) = directory.join(".git").metadata() else {
            return false;
        };
        hard_link.dev() == git_file.dev() && hard_link.ino() == git_file.ino()
    }

    /// Returns whether the worktree exists anywhere on this file system, if there is a hard link.
    pub(super) fn worktree_exists(&self) -> Option<bool> {
        let metadata = self.0.join(HARD_LINK_FILE).metadata().ok()?;
        Some(metadata.nlink() > 1)
    }

    /// Returns whether `directory` is the worktree, assuming that `relocation` has happened.
    ///
    /// A relative link in `directory` is resolved from `worktree_path`, which differs from
    /// `directory` only in the trash.
    pub fn check_ownership(
        &self,
        directory: &Path,
        worktree_path: &Path,
        relocation: &Relocation,
    ) -> Ownership {
        let Some(link) = read_git_file(directory) else {
            return Ownership::Foreign;
        };
        let target = canonicalize_lenient(&worktree_path.join(link));
        if is_same_path(&target, &self.0) {
            return Ownership::Owned;
        }

        let other = Self(target.clone());
        if other.is_registered_at(directory) || other.is_hard_linked_to(directory) {
            return Ownership::Foreign;
        }
        if self.is_hard_linked_to(directory) || is_same_path(&relocation.apply(&target), &self.0) {
            return Ownership::Owned;
        }

        let has_other_owner = directory
            .join(".git")
            .metadata()
            .is_ok_and(|metadata| metadata.nlink() > 1);
        if !target.exists() && target.file_name() == self.0.file_name() && !has_other_owner {
            return Ownership::Orphaned;
        }
        Ownership::Foreign
    }
}

fn make_relative(path: PathBuf, base: &Path) -> PathBuf {
    pathdiff::diff_paths(&path, base).unwrap_or(path)
}

/// Writes `prefix` and `target` as one line to `path`, unless that is its content already.
fn write_link_file(path: &Path, prefix: &str, target: &Path) -> Result<()> {
    let content = [prefix.as_bytes(), target.as_os_str().as_bytes(), b"\n"].concat();
    if fs::read(path).is_ok_and(|existing| existing == content) {
        return Ok(());
    }
    // The file is not replaced atomically, since that would break a hard link to it.
    fs::write(path, content).with_context(|| format!("cannot write {}", format_path(path)))
}

//! The worktrees that git has registered.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::command::{Git, path_from_bytes, split_records};
use super::{Checkpoint, Oid, Repo, WorktreeAdminDir};
use crate::store::{Lock, canonicalize_lenient, format_path, is_same_path};

/// The files of a git directory that name the branch from which a rebase or a bisect started.
const ORIGINAL_BRANCH_FILES: [&str; 3] = [
    "rebase-merge/head-name",
    "rebase-apply/head-name",
    "BISECT_START",
];
const MIN_OID_LENGTH: usize = 40;

/// What a worktree has checked out.
#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    /// HEAD is this branch.
    Branch(String),
    /// HEAD is detached by a rebase or a bisect, and will return to this branch.
    DetachedFrom(String),
    /// HEAD is detached, and belongs to no branch.
    Detached,
}

/// The main checkout or a linked worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Worktree {
    pub path: PathBuf,
    pub head: Head,
    /// The commit of HEAD, or `None` on an unborn branch.
    pub commit: Option<Oid>,
    pub is_main: bool,
    /// The reason, which may be empty, if the worktree is locked.
    pub lock_reason: Option<String>,
    /// Whether `path` is not linked to this repository. [`Repo::diagnose_link`] gives the reason.
    pub is_missing: bool,
}

impl Worktree {
    /// Returns the branch that is checked out, or that a rebase or a bisect will return to.
    pub fn branch(&self) -> Option<&str> {
        match &self.head {
            Head::Branch(name) | Head::DetachedFrom(name) => Some(name),
            Head::Detached => None,
        }
    }

    /// Returns true if the worktree exists and all its files have been written.
    pub fn is_usable(&self) -> bool {
        !self.is_missing && Checkpoint::from_worktree(self) != Some(Checkpoint::Registered)
    }

    /// Returns the name of the branch, or of the directory if there is no branch.
    pub fn label(&self) -> String {
        match self.branch() {
            Some(branch) => branch.into(),
            None => self
                .path
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        }
    }

    /// Applies an attribute of `git worktree list --porcelain`, other than `worktree` and `bare`.
    fn apply_attribute(&mut self, attribute: &str) {
        let (key, value) = attribute.split_once(' ').unwrap_or((attribute, ""));
        match key {
            "HEAD" if !is_null_oid(value) => self.commit = Some(Oid::new(value)),
            "branch" => self.head = Head::Branch(shorten_branch_name(value).into()),
            "detached" => self.head = read_detached_head(&self.path),
            "locked" => self.lock_reason = Some(value.into()),
            _ => {}
        }
    }
}

/// Returns the git directory that the `.git` of `checkout` is, or links to.
pub fn find_git_dir(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(checkout.join(read_git_file(checkout)?))
}

/// Returns the path in the `.git` file of `directory`, which may be relative.
pub(super) fn read_git_file(directory: &Path) -> Option<PathBuf> {
    let git_file = directory.join(".git");
    if !git_file.is_file() {
        return None;
    }
    let content = fs::read(git_file).ok()?;
    let link = content.strip_prefix(b"gitdir: ")?.trim_ascii_end();
    Some(path_from_bytes(link))
}

/// Returns true if `directory` has an index, which the project directory of a bare layout has not.
pub fn is_checkout(directory: &Path) -> bool {
    find_git_dir(directory).is_some_and(|git_dir| git_dir.join("index").exists())
}

/// Lists the worktrees, in the format that [`Repo::parse_worktrees`] reads.
pub(super) fn read_worktree_listing(git: Git) -> Result<Vec<u8>> {
    git.args(["worktree", "list", "--porcelain", "-z"])
        .read_bytes()
}

impl Repo {
    /// Returns every worktree, the main checkout first. A bare repository is not a worktree.
    ///
    /// Links that a move has broken are repaired.
    pub fn list_worktrees(&self) -> Result<Vec<Worktree>> {
        let worktrees = self.list_worktrees_without_repair()?;
        if self.repair_links(&worktrees) {
            return self.list_worktrees_without_repair();
        }
        Ok(worktrees)
    }

    /// Like [`Self::list_worktrees`], but a worktree with a broken link is reported as missing.
    pub fn list_worktrees_without_repair(&self) -> Result<Vec<Worktree>> {
        let listing = match read_worktree_listing(self.git()) {
            Ok(listing) => listing,
            // git fails on an admin directory that another process has not finished writing.
            Err(error) => {
                let Ok(_lock) = self.lock_registry() else {
                    return Err(error);
                };
                read_worktree_listing(self.git())?
            }
        };
        Ok(self.parse_worktrees(&listing))
    }

    /// Parses the output of [`read_worktree_listing`], and checks each worktree's link.
    pub(super) fn parse_worktrees(&self, listing: &[u8]) -> Vec<Worktree> {
        let mut worktrees: Vec<Worktree> = Vec::new();
        let mut is_main = true;
        for record in split_records(listing) {
            if let Some(path) = record.strip_prefix(b"worktree ") {
                worktrees.push(self.locate_worktree(path_from_bytes(path), is_main));
                is_main = false;
            } else if record == b"bare" {
                worktrees.pop();
            } else if let Some(worktree) = worktrees.last_mut() {
                worktree.apply_attribute(&String::from_utf8_lossy(record));
            }
        }
        worktrees
    }

    /// Returns the worktree that git lists at `path`, without its attributes.
    fn locate_worktree(&self, mut path: PathBuf, is_main: bool) -> Worktree {
        // With a separate git directory, git lists that directory as the main checkout.
        if is_main && let Some(project) = &self.project {
            path.clone_from(project);
        }
        let is_missing = if is_main {
            self.project.is_none()
        } else {
            self.get_linked_admin_dir(&path).is_none()
        };
        Worktree {
            path: canonicalize_lenient(&path),
            head: Head::Detached,
            commit: None,
            is_main,
            lock_reason: None,
            is_missing,
        }
    }

    /// Returns the directories from which a new worktree copies untracked files and submodules,
    /// in order of preference.
    ///
    /// Outside any checkout of a bare repository, they include the default branch's worktree.
    pub fn list_source_checkouts(&self) -> Result<Vec<PathBuf>> {
        let mut sources: Vec<PathBuf> =
            self.project.iter().chain(&self.checkout).cloned().collect();
        if self.checkout.is_none()
            && let Some(default_branch) = self.read_main_head_branch()?
        {
            let default_worktree = self.list_worktrees()?.into_iter().find(|worktree| {
                worktree.branch() == Some(&default_branch) && worktree.is_usable()
            });
            if let Some(worktree) = default_worktree {
                sources.push(worktree.path);
            }
        }
        sources.dedup();
        Ok(sources)
    }

    /// Acquires the lock for registering worktrees and creating branches.
    ///
    /// It serializes gwt processes, because git fails instead of waiting for its own locks.
    pub fn lock_registry(&self) -> Result<Lock> {
        // Creating the lock file would create the directories of a repository that has moved.
        ensure!(
            self.common_dir.is_dir(),
            "{} no longer exists",
            format_path(&self.common_dir)
        );
        Lock::acquire_exclusive(&self.state_dir().join("locks/registry"))
    }

    /// Registers a locked worktree for `branch` at `path`, without checking out any files.
    pub fn register_worktree(&self, path: &Path, branch: &str, lock_reason: &str) -> Result<()> {
        self.git()
            .args(["worktree", "add", "--quiet", "--no-checkout"])
            .args(["--lock", "--reason", lock_reason, "--"])
            .arg(path)
            .arg(branch)
            .run()
    }

    /// Returns the admin directory of the linked worktree at `path`, even if that is missing.
    pub fn find_admin_dir(&self, path: &Path) -> Result<PathBuf> {
        if let Some(admin_dir) = self.get_linked_admin_dir(path) {
            return Ok(canonicalize_lenient(&admin_dir.0));
        }

        if let Ok(entries) = fs::read_dir(self.common_dir.join("worktrees")) {
            for entry in entries.flatten() {
                let admin_dir = WorktreeAdminDir(entry.path());
                if admin_dir.is_registered_at(path) {
                    return Ok(admin_dir.0);
                }
            }
        }
        bail!("{} is not a worktree of this repository", format_path(path))
    }

    /// Returns the admin directory that `worktree` links to, if it is in this repository and links
    /// back.
    pub fn get_linked_admin_dir(&self, worktree: &Path) -> Option<WorktreeAdminDir> {
        let admin_dir = WorktreeAdminDir(worktree.join(read_git_file(worktree)?));
        let is_in_repo = is_same_path(admin_dir.0.parent()?, &self.common_dir.join("worktrees"));
        (is_in_repo && admin_dir.is_registered_at(worktree)).then_some(admin_dir)
    }
}

fn shorten_branch_name(full_name: &str) -> &str {
    full_name.strip_prefix("refs/heads/").unwrap_or(full_name)
}

fn is_null_oid(oid: &str) -> bool {
    oid.bytes().all(|digit| digit == b'0')
}

fn is_oid(name: &str) -> bool {
    name.len() >= MIN_OID_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the head of the detached `checkout`, with the branch of any rebase or bisect.
fn read_detached_head(checkout: &Path) -> Head {
    let Some(git_dir) = find_git_dir(checkout) else {
        return Head::Detached;
    };
    let original_head = ORIGINAL_BRANCH_FILES
        .iter()
        .find_map(|name| fs::read_to_string(git_dir.join(name)).ok());
    match original_head.as_deref().map(str::trim) {
        Some(name) if name != "detached HEAD" && !is_oid(name) => {
            Head::DetachedFrom(shorten_branch_name(name).into())
        }
        _ => Head::Detached,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_worktrees(project: Option<&str>, records: &[&str]) -> Vec<Worktree> {
        let repo = Repo {
            common_dir: "/nonexistent/shop.git".into(),
            checkout: None,
            project: project.map(PathBuf::from),
        };
        repo.parse_worktrees(records.join("\0").as_bytes())
    }

    fn read_head_during_bisect(bisect_start: &str) -> Head {
        let checkout = tempfile::tempdir().unwrap();
        fs::create_dir(checkout.path().join(".git")).unwrap();
        fs::write(checkout.path().join(".git/BISECT_START"), bisect_start).unwrap();
        read_detached_head(checkout.path())
    }

    #[test]
    fn bare_repository_is_not_worktree() {
        let records = [
            "worktree /nonexistent/shop.git",
            "bare",
            "",
            "worktree /nonexistent/my topic",
            "HEAD c1",
            "branch refs/heads/fix/a",
            "locked on a USB drive",
        ];
        let expected = Worktree {
            path: "/nonexistent/my topic".into(),
            head: Head::Branch("fix/a".into()),
            commit: Some("c1".into()),
            is_main: false,
            lock_reason: Some("on a USB drive".into()),
            is_missing: true,
        };

        assert_eq!(parse_worktrees(None, &records), [expected]);
    }

    #[test]
    fn project_replaces_separate_git_directory() {
        let records = ["worktree /nonexistent/shop.git"];

        let worktrees = parse_worktrees(Some("/nonexistent/shop"), &records);

        assert_eq!(worktrees[0].path, Path::new("/nonexistent/shop"));
        assert!(!worktrees[0].is_missing);
    }

    #[test]
    fn unborn_branch_has_no_commit() {
        let worktrees = parse_worktrees(None, &["worktree /nonexistent/a", "HEAD 0000"]);

        assert_eq!(worktrees[0].commit, None);
    }

    #[test]
    fn lock_reason_may_be_empty() {
        let worktrees = parse_worktrees(None, &["worktree /nonexistent/a", "locked"]);

        assert_eq!(worktrees[0].lock_reason.as_deref(), Some(""));
    }

    #[test]
    fn bisect_keeps_original_branch() {
        assert_eq!(
            read_head_during_bisect("topic\n"),
            Head::DetachedFrom("topic".into())
        );
    }

    #[test]
    fn bisect_from_commit_has_no_branch() {
        assert_eq!(read_head_during_bisect(&"a".repeat(40)), Head::Detached);
    }
}

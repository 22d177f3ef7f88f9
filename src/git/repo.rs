//! Discovery of a repository from a directory inside it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};

use super::Oid;
use super::command::{Git, INSTALL_HINT, path_from_bytes};
use super::project::find_project;
use super::relocation::{find_dangling_link, repair_dangling_link};
use crate::error::user_error;
use crate::store::{canonicalize_lenient, format_path};

/// A git repository, as seen from the directory in which it was discovered.
#[derive(Clone, Debug)]
pub struct Repo {
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    /// The root of the checkout in which it was discovered, or `None` outside any checkout.
    pub checkout: Option<PathBuf>,
    /// The main checkout, or the directory that contains a `.bare` repository.
    pub project: Option<PathBuf>,
}

impl Repo {
    /// Returns the repository that contains the absolute path `directory`.
    pub fn discover(directory: &Path) -> Result<Self> {
        Self::discover_optional(directory)?.ok_or_else(|| {
            user_error(
                format!("{} is not in a git repository", format_path(directory)),
                "Change to a repository with cd, or create one here with `git init`.",
            )
        })
    }

    /// Like [`Self::discover`], but returns `None` if `directory` is not in a repository.
    ///
    /// If `directory` is in a worktree whose repository has been moved, its link is repaired.
    pub fn discover_optional(directory: &Path) -> Result<Option<Self>> {
        let mut git = Git::new(directory)
            .env("LC_ALL", "C")
            .args(["rev-parse", "--is-inside-work-tree", "--show-cdup"])
            .args(["--path-format=absolute", "--git-common-dir"]);
        let mut output = git.output()?;
        if !output.status.success()
            && let Some(link) = find_dangling_link(directory)
        {
            repair_dangling_link(&link)?;
            output = git.output()?;
        }

        if !output.status.success() {
            // Every fatal error has the same exit status, so only the message identifies this one.
            let not_found_message = b"fatal: not a git repository (or any";
            if output.stderr.starts_with(not_found_message) {
                return Ok(None);
            }
            return Err(git.build_error(&output));
        }

        let Some(location) = RepoLocation::parse(&output.stdout) else {
            return Err(user_error("this git is too old for gwt", INSTALL_HINT));
        };
        let checkout = location
            .relative_root
            .map(|root| canonicalize_lenient(&directory.join(root)));
        Ok(Some(Self {
            project: find_project(&location.common_dir, checkout.as_deref()),
            common_dir: location.common_dir,
            checkout,
        }))
    }

    /// Returns the inode number and creation time of `common_dir`, which a rename preserves.
    ///
    /// Returns `None` if the directory is missing, or its path now leads through a symlink.
    pub fn read_identity(common_dir: &Path) -> Option<String> {
        let metadata = common_dir.metadata().ok()?;
        if common_dir.ancestors().any(Path::is_symlink) {
            return None;
        }
        let created_at = metadata.created().unwrap_or(UNIX_EPOCH);
        let created_nanos = created_at.duration_since(UNIX_EPOCH).unwrap_or_default();
        Some(format!("{}-{}", metadata.ino(), created_nanos.as_nanos()))
    }

    /// Returns the directory for gwt's records of this repository.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("gwt")
    }

    /// Returns the project's directory, or the git directory if there is none.
    pub fn main_directory(&self) -> &Path {
        self.project.as_ref().unwrap_or(&self.common_dir)
    }

    /// Returns the name of the project's directory, without any `.git` suffix.
    pub fn name(&self) -> String {
        let directory = self.main_directory();
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(".git").unwrap_or(&name).to_owned()
    }

    /// Returns a command that runs in `self.checkout`, so that `HEAD` is the user's.
    pub(super) fn git(&self) -> Git {
        match &self.checkout {
            // If the repository is damaged, git must fail instead of finding an enclosing one.
            Some(checkout) if checkout.is_dir() => {
                let parent = checkout.parent().unwrap_or(checkout);
                Git::new(checkout).env("GIT_CEILING_DIRECTORIES", parent)
            }
            _ => Git::from_git_dir(&self.common_dir),
        }
    }

    /// Adds `pattern` to `info/exclude`, which applies to every worktree and is never committed.
    pub fn add_exclude_pattern(&self, pattern: &str) -> Result<()> {
        let _lock = self.lock_registry()?;
        let path = self.common_dir.join("info/exclude");
        let content = fs::read(&path).unwrap_or_default();
        let mut lines = content.split(|byte| *byte == b'\n');
        if lines.any(|line| line.trim_ascii() == pattern.as_bytes()) {
            return Ok(());
        }

        let mut addition = format!("{pattern}\n");
        if !content.is_empty() && !content.ends_with(b"\n") {
            addition.insert(0, '\n');
        }
        fs::create_dir_all(self.common_dir.join("info"))?;
        let mut file = File::options().append(true).create(true).open(path)?;
        file.write_all(addition.as_bytes())
            .context("cannot add to git's info/exclude")
    }

    /// Returns the commit that `revision` names, if any.
    pub fn resolve_commit(&self, revision: &str) -> Result<Option<Oid>> {
        let output = self
            .git()
            .args(["rev-parse", "--verify", "--quiet", "--end-of-options"])
            .arg(format!("{revision}^{{commit}}"))
            .output()?;
        let oid = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        let is_commit = output.status.success() && oid.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(is_commit.then(|| Oid::new(oid)))
    }
}

/// The output of the `git rev-parse` command in [`Repo::discover_optional`].
#[derive(Debug, PartialEq)]
struct RepoLocation {
    /// The root of the checkout relative to the working directory, or `None` outside a checkout.
    relative_root: Option<PathBuf>,
    common_dir: PathBuf,
}

impl RepoLocation {
    /// Returns `None` if the common directory is not absolute: an old git ignores `--path-format`.
    fn parse(output: &[u8]) -> Option<Self> {
        let output = output.strip_suffix(b"\n")?;
        let location = match output.strip_prefix(b"true\n") {
            Some(rest) => {
                let mut paths = rest.splitn(2, |byte| *byte == b'\n').map(path_from_bytes);
                Self {
                    relative_root: paths.next(),
                    common_dir: paths.next()?,
                }
            }
            None => Self {
                relative_root: None,
                common_dir: path_from_bytes(output.rsplit(|byte| *byte == b'\n').next()?),
            },
        };
        location.common_dir.is_absolute().then_some(location)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn location_in_checkout_allows_newline_in_path() {
        let expected = RepoLocation {
            relative_root: Some("../".into()),
            common_dir: "/a\nb/.git".into(),
        };

        assert_eq!(
            RepoLocation::parse(b"true\n../\n/a\nb/.git\n"),
            Some(expected)
        );
    }

    #[test]
    fn location_in_bare_repository_has_no_root() {
        let expected = RepoLocation {
            relative_root: None,
            common_dir: "/shop.git".into(),
        };

        assert_eq!(RepoLocation::parse(b"false\n/shop.git\n"), Some(expected));
    }

    #[test]
    fn location_from_old_git_is_rejected() {
        assert_eq!(
            RepoLocation::parse(b"true\n\n--path-format=absolute\n.git\n"),
            None
        );
    }
}

//! The index entries that `git status` does not examine fully: submodules, and the files that are
//! flagged assume-unchanged or skip-worktree.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Oid;
use super::command::{Git, path_from_bytes, split_records};
use crate::process::TempDir;

/// The mode of a submodule in a tree or an index.
pub(super) const GITLINK_MODE: &str = "160000";

/// A submodule's path, and the commit that is recorded for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gitlink {
    pub path: PathBuf,
    pub commit: Oid,
}

impl fmt::Display for Gitlink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:.12}", self.path.display(), self.commit)
    }
}

/// The submodules and flagged files of one index.
#[derive(Default)]
pub(super) struct SpecialEntries {
    pub gitlinks: Vec<Gitlink>,
    /// The flagged entries whose files exist, as input for `git update-index --index-info`.
    flagged_index_info: Vec<u8>,
}

impl SpecialEntries {
    /// Reads the index of `worktree`, in which `git` has to run.
    pub fn read(git: Git, worktree: &Path) -> Result<Self> {
        let listing = git
            .offline()
            .args(["ls-files", "-v", "--stage", "-z"])
            .read_bytes()?;
        Ok(Self::parse(&listing, worktree))
    }

    /// Parses records of the form `TAG MODE OID STAGE\tPATH`.
    fn parse(listing: &[u8], worktree: &Path) -> Self {
        let mut entries = Self::default();
        for record in split_records(listing) {
            let [tag, b' ', entry @ ..] = record else {
                continue;
            };
            let is_gitlink = entry.starts_with(GITLINK_MODE.as_bytes());
            let is_assume_unchanged = tag.is_ascii_lowercase();
            let is_skip_worktree = *tag == b'S';
            if !is_gitlink && !is_assume_unchanged && !is_skip_worktree {
                continue;
            }

            let Some(tab_index) = entry.iter().position(|byte| *byte == b'\t') else {
                continue;
            };
            let path = path_from_bytes(&entry[tab_index + 1..]);
            if is_gitlink {
                let commit = entry.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
                entries.gitlinks.push(Gitlink {
                    path,
                    commit: Oid::new(String::from_utf8_lossy(commit)),
                });
            } else if worktree.join(path).symlink_metadata().is_ok() {
                entries.flagged_index_info.extend_from_slice(entry);
                entries.flagged_index_info.push(0);
            }
        }
        entries
    }

    /// Returns the flagged files of `worktree` that differ from the index.
    ///
    /// git compares them through a temporary index in which they have no flags.
    pub fn list_hidden_edits(&self, worktree: &Path) -> Result<Vec<PathBuf>> {
        if self.flagged_index_info.is_empty() {
            return Ok(Vec::new());
        }

        let temp_dir = TempDir::new()?;
        let index_path = temp_dir.path().join("index");
        build_unflagged_command(worktree, &index_path)
            .args(["update-index", "-z", "--index-info"])
            .stdin_bytes(&self.flagged_index_info)?
            .run()?;
        build_unflagged_command(worktree, &index_path)
            .args(["ls-files", "--modified", "-z"])
            .read_paths()
    }
}

/// Returns a command that uses `index_path`, without the settings that would hide an edit again.
fn build_unflagged_command(worktree: &Path, index_path: &Path) -> Git {
    Git::new(worktree)
        .offline()
        .without_hooks()
        .env("GIT_INDEX_FILE", index_path)
        .config("core.ignoreStat", "false")
        .config("core.splitIndex", "false")
        .config("core.sparseCheckout", "false")
        .config("core.fsmonitor", "false")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_finds_gitlinks() {
        let listing = b"H 100644 aa 0\tfile\0H 160000 bb 0\tvendor/my lib\0";
        let expected = Gitlink {
            path: "vendor/my lib".into(),
            commit: "bb".into(),
        };

        assert_eq!(
            SpecialEntries::parse(listing, Path::new("/")).gitlinks,
            [expected]
        );
    }

    #[test]
    fn parse_keeps_only_flagged_files_that_exist() {
        let worktree = tempfile::tempdir().unwrap();
        for name in ["plain", "assumed", "skipped"] {
            std::fs::write(worktree.path().join(name), "").unwrap();
        }
        let listing = b"H 100644 aa 0\tplain\0h 100644 bb 0\tassumed\0\
            S 100644 cc 0\tskipped\0S 100644 dd 0\tsparse\0";

        let entries = SpecialEntries::parse(listing, worktree.path());

        assert_eq!(
            entries.flagged_index_info,
            b"100644 bb 0\tassumed\x00100644 cc 0\tskipped\0"
        );
    }
}

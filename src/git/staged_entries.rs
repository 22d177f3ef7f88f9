//! The staged changes of one index, in a form that another worktree's index accepts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Oid;
use super::command::{Git, path_from_bytes, split_records};
use super::index_entries::GITLINK_MODE;

/// The entries in which an index differs from a commit. Their blobs are in the object database.
#[derive(Debug, Default)]
pub struct StagedEntries {
    /// The input for `git update-index -z --index-info`, in which mode 0 deletes a path.
    index_info: Vec<u8>,
    /// The paths among the entries that are, or were, submodules.
    pub submodule_paths: Vec<PathBuf>,
}

impl StagedEntries {
    /// Compares the index of `worktree` with `commit`. Intent-to-add entries are omitted.
    pub fn read(worktree: &Path, commit: &Oid) -> Result<Self> {
        let listing = Git::new(worktree)
            .offline()
            .args(["diff-index", "--cached", "--raw", "-z", "--no-abbrev"])
            .args(["--no-renames", "--ita-invisible-in-index"])
            .args(["--ignore-submodules=none", commit.as_str(), "--"])
            .read_bytes()?;

        let mut entries = Self::default();
        let mut records = split_records(&listing);
        while let (Some(header), Some(path)) = (records.next(), records.next()) {
            let header = String::from_utf8_lossy(header);
            let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            let [old_mode, mode, _, oid, _] = <[&str; 5]>::try_from(fields)
                .ok()
                .context("cannot parse the output of git diff-index")?;
            if old_mode == GITLINK_MODE || mode == GITLINK_MODE {
                entries.submodule_paths.push(path_from_bytes(path));
            }
            entries.index_info.extend(format!("{mode} {oid}\t").bytes());
            entries.index_info.extend_from_slice(path);
            entries.index_info.push(0);
        }
        Ok(entries)
    }

    /// Writes the entries to the index of `worktree`, and changes none of its files.
    pub fn write_to_index(&self, worktree: &Path) -> Result<()> {
        if self.index_info.is_empty() {
            return Ok(());
        }
        Git::new(worktree)
            .without_hooks()
            .args(["update-index", "-z", "--index-info"])
            .stdin_bytes(&self.index_info)?
            .run()
    }
}

/// Marks the files at `paths` in `worktree` as intent-to-add, as `git add -N` does.
pub fn add_intent_to_add(worktree: &Path, paths: &[&Path]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    Git::new(worktree)
        .without_hooks()
        .env("GIT_LITERAL_PATHSPECS", "1")
        .args(["add", "--intent-to-add", "--force", "--sparse"])
        .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
        .stdin_paths(paths)?
        .run()
}

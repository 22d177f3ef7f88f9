//! A summary of what has changed in a worktree since some commit.

use std::fmt;
use std::path::Path;

use anyhow::Result;

use super::command::Git;
use super::status::read_status;
use super::{Oid, StatusEntry};
use crate::text::{format_list, pluralize};

/// The new commits and uncommitted files of a worktree. It displays as their counts.
pub struct ChangeSummary {
    new_commit_count: usize,
    uncommitted_files: Vec<StatusEntry>,
}

impl ChangeSummary {
    /// Reads the changes in `worktree` since `start_commit`. Without one, every commit is new.
    pub fn read_since(worktree: &Path, start_commit: Option<&Oid>) -> Result<Self> {
        let new_commit_count = Git::new(worktree)
            .args(["rev-list", "--count", "--ignore-missing", "HEAD"])
            .args(start_commit.map(|commit| format!("^{commit}")))
            .arg("--")
            .read_text()?
            .parse()?;
        Ok(Self {
            new_commit_count,
            uncommitted_files: read_status(worktree)?,
        })
    }

    /// Formats the counts, followed by a list of the uncommitted files.
    pub fn format_with_paths(&self) -> String {
        let lines = self.uncommitted_files.iter().map(StatusEntry::format_short);
        format!("{self}{}", format_list(lines))
    }
}

impl fmt::Display for ChangeSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = Vec::new();
        if self.new_commit_count > 0 {
            counts.push(pluralize(self.new_commit_count, "new commit"));
        }
        if !self.uncommitted_files.is_empty() {
            counts.push(pluralize(self.uncommitted_files.len(), "uncommitted file"));
        }

        if counts.is_empty() {
            f.write_str("no changes")
        } else {
            f.write_str(&counts.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_summary(new_commit_count: usize, file_count: usize) -> String {
        let entry = StatusEntry {
            path: "file".into(),
            code: *b"??",
            is_edited_submodule: false,
        };
        let summary = ChangeSummary {
            new_commit_count,
            uncommitted_files: vec![entry; file_count],
        };
        summary.to_string()
    }

    #[test]
    fn display_omits_zero_counts() {
        assert_eq!(format_summary(2, 1), "2 new commits, 1 uncommitted file");
        assert_eq!(format_summary(1, 0), "1 new commit");
        assert_eq!(format_summary(0, 0), "no changes");
    }
}

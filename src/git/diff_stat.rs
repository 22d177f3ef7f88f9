//! Counts of added and removed lines, from `--numstat`.

use std::ops::AddAssign;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::command::{Git, split_records};
use super::diff_tree::{NEUTRAL_DIFF_OPTIONS, configure_for_diff};
use super::{CommitRange, Oid, Repo};

const NUMSTAT_OPTIONS: [&str; 3] = ["--numstat", "-z", "--find-renames"];

/// The number of lines that a diff adds and removes. A binary file counts as zero lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiffStat {
    pub added: usize,
    pub removed: usize,
}

impl AddAssign for DiffStat {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.removed += other.removed;
    }
}

impl Repo {
    /// Returns the line counts of each of `ranges`.
    pub fn compute_diff_stats(&self, ranges: &[CommitRange]) -> Result<Vec<DiffStat>> {
        Ok(parse_numstat(&self.diff_ranges(ranges, &NUMSTAT_OPTIONS)?))
    }
}

/// Returns the line counts of the diff from `commit` to the tracked files of `worktree`.
pub fn compute_worktree_diff_stat(worktree: &Path, commit: &Oid) -> Result<DiffStat> {
    let listing = configure_for_diff(Git::new(worktree))
        .arg("diff-index")
        .args(NUMSTAT_OPTIONS)
        .args(NEUTRAL_DIFF_OPTIONS)
        .args([commit.as_str(), "--"])
        .read_bytes()?;
    Ok(parse_numstat(&listing).pop().unwrap_or_default())
}

/// Sums the output of `--numstat -z`. Each commit id in `listing` starts a new total.
fn parse_numstat(listing: &[u8]) -> Vec<DiffStat> {
    let mut totals: Vec<DiffStat> = Vec::new();
    let mut records = split_records(listing);
    while let Some(record) = records.next() {
        let mut fields = record.splitn(3, |byte| *byte == b'\t');
        let (Some(added), Some(removed)) = (fields.next(), fields.next()) else {
            totals.push(DiffStat::default());
            continue;
        };
        // A rename has an empty path, and is followed by the old and the new path as records.
        if fields.next().is_some_and(<[u8]>::is_empty) {
            records.nth(1);
        }

        let stat = DiffStat {
            added: parse_line_count(added),
            removed: parse_line_count(removed),
        };
        match totals.last_mut() {
            Some(total) => *total += stat,
            None => totals.push(stat),
        }
    }
    totals
}

/// Parses a line count, which is `-` for a binary file.
fn parse_line_count(field: &[u8]) -> usize {
    String::from_utf8_lossy(field).parse().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_counts(records: &[&str]) -> Vec<(usize, usize)> {
        parse_numstat(records.join("\0").as_bytes())
            .iter()
            .map(|stat| (stat.added, stat.removed))
            .collect()
    }

    #[test]
    fn each_commit_has_own_total() {
        let counts = parse_counts(&["c1", "1\t2\ta", "3\t4\tb", "c2", "c3", "5\t0\ta"]);

        assert_eq!(counts, [(4, 6), (0, 0), (5, 0)]);
    }

    #[test]
    fn binary_file_counts_as_zero() {
        assert_eq!(parse_counts(&["-\t-\timage", "1\t0\ta"]), [(1, 0)]);
    }

    #[test]
    fn paths_of_rename_are_skipped() {
        let counts = parse_counts(&["c1", "1\t1\t", "old", "9\t9\tnew", "2\t0\ta"]);

        assert_eq!(counts, [(3, 1)]);
    }
}

//! The commit log and commit messages, for display.

use anyhow::Result;

use super::command::{collect_fields, split_records};
use super::{Oid, Repo};

const LOG_FORMAT: &str = "--format=%h %ct %an%x00%s%x00";

/// The summary of one commit.
#[derive(Debug, PartialEq)]
pub struct LogEntry {
    pub short_id: String,
    /// The committer date, in seconds since the Unix epoch.
    pub committed_at: u64,
    pub author: String,
    pub subject: String,
}

impl LogEntry {
    /// Parses a line in [`LOG_FORMAT`].
    fn parse(line: &[u8]) -> Option<Self> {
        let mut records = split_records(line).map(String::from_utf8_lossy);
        let header = records.next()?;
        let [short_id, timestamp, author] = collect_fields(header.splitn(3, ' '))?;
        Some(Self {
            short_id: short_id.into(),
            committed_at: timestamp.parse().ok()?,
            author: author.into(),
            subject: records.next().unwrap_or_default().into(),
        })
    }
}

impl Repo {
    /// Returns up to `limit` commits that `tip` contains and `base` does not, newest first.
    pub fn read_log(&self, tip: &Oid, base: Option<&Oid>, limit: usize) -> Result<Vec<LogEntry>> {
        let listing = self
            .git()
            .args(["rev-list", "--no-commit-header", "--encoding=UTF-8"])
            .args([LOG_FORMAT, &format!("--max-count={limit}")])
            .arg(tip)
            .args(base.map(|base| format!("^{base}")))
            .arg("--")
            .read_bytes()?;
        Ok(listing
            .split(|byte| *byte == b'\n')
            .filter_map(LogEntry::parse)
            .collect())
    }

    /// Returns the subject and body of `commit`.
    pub fn read_commit_message(&self, commit: &Oid) -> Result<String> {
        self.git()
            .args(["rev-list", "--no-commit-header", "--max-count=1"])
            .args(["--format=%B", commit.as_str(), "--"])
            .read_text()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn author_may_contain_spaces() {
        let expected = LogEntry {
            short_id: "abc1234".into(),
            committed_at: 1700,
            author: "Ann B. Lee".into(),
            subject: "Fix login".into(),
        };

        assert_eq!(
            LogEntry::parse(b"abc1234 1700 Ann B. Lee\0Fix login\0"),
            Some(expected)
        );
    }

    #[test]
    fn subject_may_be_empty() {
        assert_eq!(
            LogEntry::parse(b"abc1234 1700 Ann\0\0").unwrap().subject,
            ""
        );
    }
}

//! Queries about ancestry and ranges of commits, each of which takes one git process.

use std::collections::HashSet;

use anyhow::Result;

use super::{Oid, Repo};

/// `git revert` writes this in a commit message, followed by the id of the reverted commit.
const REVERT_PHRASE: &str = "This reverts commit ";
const MIN_ABBREVIATED_OID_LENGTH: usize = 7;

/// A commit whose message states that it reverts another.
pub struct Revert {
    pub commit: Oid,
    /// The id in the message, which may be abbreviated and need not exist.
    pub reverted_commit: String,
}

/// A commit, and the metadata that survives a rebase or an amendment of it.
pub struct Authorship {
    pub commit: Oid,
    pub author_and_date: String,
}

impl Repo {
    /// Returns the best common ancestor of all `commits`, if they have one.
    pub fn find_merge_base(&self, commits: &[&Oid]) -> Result<Option<Oid>> {
        let merge_base = self
            .git()
            .offline()
            .args(["merge-base", "--octopus"])
            .args(commits)
            .read_optional_text()?;
        Ok(merge_base.map(Oid::new))
    }

    /// Returns true if `descendant` contains `ancestor`, and false also if either does not exist.
    pub fn is_ancestor(&self, ancestor: &Oid, descendant: &Oid) -> Result<bool> {
        let output = self
            .git()
            .offline()
            .args(["merge-base", "--is-ancestor"])
            .args([ancestor, descendant])
            .output()?;
        Ok(output.status.success())
    }

    /// Returns the commits that `tip` contains and none of `excluded` does, children first.
    pub fn list_commits(&self, tip: &Oid, excluded: &[&Oid]) -> Result<Vec<Oid>> {
        let exclusions = excluded.iter().map(|commit| format!("^{commit}"));
        self.git()
            .offline()
            .args(["rev-list", "--topo-order", "--stdin"])
            .stdin_lines(exclusions.chain([tip.to_string()]))?
            .read_oids()
    }

    /// Returns the authorship of those `revisions` that exist, such as abbreviated ids.
    pub fn read_commits<'a>(
        &self,
        revisions: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Authorship>> {
        let listing = self
            .git()
            .offline()
            .args(["rev-list", "--no-walk=unsorted", "--no-commit-header"])
            .args(["--format=%H %ae %at", "--ignore-missing", "--stdin"])
            .stdin_lines(revisions)?
            .read_text()?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(commit, author_and_date)| Authorship {
                commit: Oid::new(commit),
                author_and_date: author_and_date.into(),
            })
            .collect())
    }

    /// Returns the full names of the local and remote branches that contain `commit`.
    pub fn list_branches_containing(&self, commit: &Oid) -> Result<Vec<String>> {
        self.git()
            .offline()
            .args(["for-each-ref", "--format=%(refname)", "--contains"])
            .arg(commit)
            .args(["refs/heads", "refs/remotes"])
            .read_lines()
    }

    /// Returns the reverts in `tip` after `since` that have not been reverted themselves.
    pub fn list_effective_reverts(&self, tip: &Oid, since: Option<&Oid>) -> Result<Vec<Revert>> {
        let listing = self
            .git()
            .offline()
            .args(["rev-list", "--topo-order", "--no-commit-header"])
            .args(["--format=%H %B%x00", "--fixed-strings"])
            .args(["--grep", REVERT_PHRASE])
            .arg(tip)
            .args(since.map(|commit| format!("^{commit}")))
            .arg("--")
            .read_text()?;
        Ok(parse_effective_reverts(&listing))
    }
}

/// Parses NUL-terminated records of a commit id and its message, which are ordered children first.
fn parse_effective_reverts(listing: &str) -> Vec<Revert> {
    let mut reverts = Vec::new();
    let mut reverted_commits: HashSet<String> = HashSet::new();
    for record in listing.split('\0') {
        let Some((commit, message)) = record.trim_start().split_once(' ') else {
            continue;
        };
        let is_reverted =
            (1..=commit.len()).any(|length| reverted_commits.contains(&commit[..length]));
        if is_reverted {
            continue;
        }

        for text in message.split(REVERT_PHRASE).skip(1) {
            let reverted_commit: String =
                text.chars().take_while(char::is_ascii_hexdigit).collect();
            if reverted_commit.len() >= MIN_ABBREVIATED_OID_LENGTH {
                reverted_commits.insert(reverted_commit.clone());
                reverts.push(Revert {
                    commit: Oid::new(commit),
                    reverted_commit,
                });
            }
        }
    }
    reverts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_reverted_commits(records: &[&str]) -> Vec<String> {
        parse_effective_reverts(&records.join("\0\n"))
            .into_iter()
            .map(|revert| revert.reverted_commit)
            .collect()
    }

    #[test]
    fn reverted_revert_is_omitted() {
        let commits = list_reverted_commits(&[
            "cccccccccc This reverts commit bbbbbbb.",
            "bbbbbbbbbb This reverts commit aaaaaaaaaa.",
        ]);

        assert_eq!(commits, ["bbbbbbb"]);
    }

    #[test]
    fn message_may_name_several_commits() {
        let commits = list_reverted_commits(&[
            "cccccccccc This reverts commit aaaaaaa.\nThis reverts commit bbbbbbb.",
        ]);

        assert_eq!(commits, ["aaaaaaa", "bbbbbbb"]);
    }

    #[test]
    fn short_hexadecimal_word_is_not_commit() {
        assert!(list_reverted_commits(&["cccccccccc This reverts commit added today"]).is_empty());
    }
}

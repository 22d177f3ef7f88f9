//! Diffs of many commit ranges from one `git diff-tree` process.
//!
//! Diffs use only plumbing commands, so the user's diff settings affect no result.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::changed_file::parse_changed_files;
use super::command::{Git, path_from_bytes, split_records};
use super::index_entries::GITLINK_MODE;
use super::{ChangedFile, Gitlink, Oid, Repo};

/// The options that keep a diff from running external programs or examining submodules' files.
pub(super) const NEUTRAL_DIFF_OPTIONS: [&str; 3] = [
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=dirty",
];

/// The size above which a file is treated as binary.
pub const MAX_TEXT_FILE_BYTES: u64 = 4 << 20;

/// A commit, and the commit that it is compared with.
///
/// git remembers an explicit parent for the rest of a batch. So in a slice, the range of a commit
/// without a `base` has to precede any other range of that commit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommitRange<'a> {
    /// The commit at the end of the range.
    pub tip: &'a Oid,
    /// The commit with which `tip` is compared, or `None` for its parent.
    pub base: Option<&'a Oid>,
}

impl<'a> CommitRange<'a> {
    /// Returns the range from `base` to `tip`.
    pub fn between(base: &'a Oid, tip: &'a Oid) -> Self {
        Self {
            tip,
            base: Some(base),
        }
    }

    /// Returns the range that contains only `commit`.
    pub fn from_commit(commit: &'a Oid) -> Self {
        Self {
            tip: commit,
            base: None,
        }
    }
}

/// Makes `git` offline, and makes it treat files above [`MAX_TEXT_FILE_BYTES`] as binary.
pub(super) fn configure_for_diff(git: Git) -> Git {
    git.offline()
        .config("core.bigFileThreshold", MAX_TEXT_FILE_BYTES.to_string())
}

impl Repo {
    /// Returns the diffs of `ranges`. Each starts with the id of its commit, even if it is empty.
    pub(super) fn diff_ranges(&self, ranges: &[CommitRange], options: &[&str]) -> Result<Vec<u8>> {
        if ranges.is_empty() {
            return Ok(Vec::new());
        }

        let lines = ranges.iter().map(|range| match range.base {
            Some(base) => format!("{} {base}", range.tip),
            None => range.tip.to_string(),
        });
        configure_for_diff(self.git())
            .args(["diff-tree", "--stdin", "--always", "--root", "-r"])
            .arg("--no-renames")
            .args(NEUTRAL_DIFF_OPTIONS)
            .args(options)
            .stdin_lines(lines)?
            .read_bytes()
    }

    /// Returns the files that each of `ranges` changes.
    pub fn list_changed_files(&self, ranges: &[CommitRange]) -> Result<Vec<Vec<ChangedFile>>> {
        let file_lists = parse_changed_files(&self.diff_ranges(ranges, &["--raw", "-z"])?);
        ensure!(
            file_lists.len() == ranges.len(),
            "git diff-tree skipped a commit"
        );
        Ok(file_lists)
    }

    /// Returns the paths of `old_commit` that are renamed in `new_commit`.
    pub fn list_renamed_paths(
        &self,
        old_commit: &Oid,
        new_commit: &Oid,
    ) -> Result<HashSet<PathBuf>> {
        let options = ["--name-status", "-z", "--find-renames", "--diff-filter=R"];
        let range = CommitRange::between(old_commit, new_commit);
        let listing = self.diff_ranges(&[range], &options)?;

        // After the commit id, each rename is a status, the old path and the new path.
        let old_paths = split_records(&listing).skip(2).step_by(3);
        Ok(old_paths.map(path_from_bytes).collect())
    }

    /// Returns the gitlinks that `commits` set. A merge sets those that differ from all parents.
    pub fn list_new_gitlinks(&self, commits: &[Oid]) -> Result<BTreeSet<Gitlink>> {
        let ranges: Vec<CommitRange> = commits.iter().map(CommitRange::from_commit).collect();
        let listing = self.diff_ranges(&ranges, &["-c", "--raw", "-z"])?;
        Ok(parse_new_gitlinks(&listing))
    }

    /// Returns the patch id of each of `ranges`, keyed by the range's commit.
    ///
    /// Context lines are omitted, so the same change has the same id on top of other content.
    pub fn compute_patch_ids(&self, ranges: &[CommitRange]) -> Result<HashMap<Oid, String>> {
        let patches = self.diff_ranges(ranges, &["--patch", "--unified=0", "--full-index"])?;
        let listing = self
            .git()
            .args(["patch-id", "--stable"])
            .stdin_bytes(&patches)?
            .read_text()?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(patch_id, commit)| (Oid::new(commit), patch_id.into()))
            .collect())
    }
}

/// Parses the output of `git diff-tree -c --raw -z`.
fn parse_new_gitlinks(listing: &[u8]) -> BTreeSet<Gitlink> {
    let mut gitlinks = BTreeSet::new();
    let mut records = split_records(listing);
    while let Some(record) = records.next() {
        // A status record has a colon for each parent, then the modes, then the object ids.
        // In both lists, the commit's own value follows those of its parents.
        let record = String::from_utf8_lossy(record);
        let parent_count = record.bytes().take_while(|byte| *byte == b':').count();
        if parent_count == 0 {
            continue;
        }

        let fields: Vec<&str> = record[parent_count..].split(' ').collect();
        let path = path_from_bytes(records.next().unwrap_or_default());
        if fields.get(parent_count) == Some(&GITLINK_MODE)
            && let Some(commit) = fields.get(2 * parent_count + 1)
        {
            gitlinks.insert(Gitlink {
                path,
                commit: Oid::new(*commit),
            });
        }
    }
    gitlinks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_gitlinks_include_merges_and_exclude_deletions() {
        let listing = b"c1\0:000000 160000 00 aa A\0added\0\
            :160000 000000 bb 00 D\0deleted\0\
            :100644 100644 cc dd M\0file\0\
            c2\0::160000 160000 160000 e1 e2 ee MM\0merged\0";

        let gitlinks = parse_new_gitlinks(listing);

        let gitlinks: Vec<String> = gitlinks.iter().map(Gitlink::to_string).collect();
        assert_eq!(gitlinks, ["added at aa", "merged at ee"]);
    }
}

//! The uncommitted changes of a worktree.
//!
//! No setting of the user's affects a result, and reading the status never writes the index.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::{Git, path_from_bytes, split_records};
use super::index_entries::SpecialEntries;
use super::{Gitlink, NestedRepo, find_head_commit};
use crate::process::join;
use crate::store::compute_digest;
use crate::text::escape_control_chars;

const FINGERPRINT_LENGTH: usize = 32;

/// A path with uncommitted changes.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusEntry {
    pub path: PathBuf,
    /// The `XY` code of `git status --short`: the status in the index, then in the worktree.
    pub code: [u8; 2],
    /// Whether this is a submodule with uncommitted changes, which a commit here would not include.
    pub is_edited_submodule: bool,
}

impl StatusEntry {
    fn new(path: PathBuf, code: [u8; 2]) -> Self {
        Self {
            path,
            code,
            is_edited_submodule: false,
        }
    }

    fn new_modified(path: PathBuf) -> Self {
        Self::new(path, *b" M")
    }

    /// Parses a record of `git status --porcelain=v2 --no-renames -z`.
    fn parse(record: &[u8]) -> Option<Self> {
        let field_count = match record.first()? {
            b'?' => return Some(Self::new(path_from_bytes(record.get(2..)?), *b"??")),
            b'1' => 9,
            b'u' => 11,
            _ => return None,
        };

        let fields: Vec<&[u8]> = record.splitn(field_count, |byte| *byte == b' ').collect();
        let code = <[u8; 2]>::try_from(*fields.get(1)?).ok()?;
        let short_code = code.map(|letter| if letter == b'.' { b' ' } else { letter });
        Some(Self::new(path_from_bytes(fields.last()?), short_code))
    }

    /// Returns true if the path is not in the index.
    pub fn is_untracked(&self) -> bool {
        self.code[0] == b'?'
    }

    /// Returns true if the index differs from HEAD.
    pub fn is_staged(&self) -> bool {
        !matches!(self.code[0], b' ' | b'?')
    }

    /// Returns true if the file on disk differs from the index.
    pub fn is_unstaged(&self) -> bool {
        self.code[1] != b' '
    }

    /// Returns true if the index has no content for the file: it is untracked or intent-to-add.
    pub fn is_new_on_disk(&self) -> bool {
        matches!(self.code[1], b'?' | b'A')
    }

    /// Returns true if the path is in the index, and is no longer a file on disk.
    pub fn is_deleted(&self) -> bool {
        self.code[1] == b'D' && !self.is_unmerged()
    }

    /// Returns true if the path has an unresolved conflict.
    pub fn is_unmerged(&self) -> bool {
        self.code.contains(&b'U') || matches!(&self.code, b"AA" | b"DD")
    }

    /// Returns true if the path is an untracked repository, which git lists with a trailing slash.
    pub fn is_nested_repository(&self) -> bool {
        self.path.as_os_str().as_encoded_bytes().ends_with(b"/")
    }

    /// Formats the entry like a line of `git status --short`. Stored fingerprints include it.
    pub fn format_short(&self) -> String {
        let path = self.path.to_string_lossy();
        format!(
            "{} {}",
            self.code.escape_ascii(),
            escape_control_chars(&path)
        )
    }
}

/// Everything in a worktree that a merge or a removal has to consider.
#[derive(Default)]
pub struct FullStatus {
    pub files: Vec<StatusEntry>,
    /// Edits to assume-unchanged and skip-worktree files, which git neither shows nor commits.
    pub hidden_edits: Vec<StatusEntry>,
    /// All submodules in the index, changed or not.
    pub gitlinks: Vec<Gitlink>,
}

impl FullStatus {
    /// Reads the status of `worktree`, without any cache.
    pub fn read(worktree: &Path) -> Result<Self> {
        let (files, special_entries) = join(
            || read_status_entries(Git::new(worktree)),
            || SpecialEntries::read(Git::new(worktree), worktree),
        );
        let mut files = files?;
        let special_entries = special_entries?;

        add_submodule_edits(worktree, &special_entries.gitlinks, &mut files)?;
        let hidden_edits = special_entries
            .list_hidden_edits(worktree)?
            .into_iter()
            .map(StatusEntry::new_modified)
            .collect();
        Ok(Self {
            files,
            hidden_edits,
            gitlinks: special_entries.gitlinks,
        })
    }

    /// Returns the uncommitted files, including hidden edits.
    pub fn into_all_files(mut self) -> Vec<StatusEntry> {
        self.files.extend(self.hidden_edits);
        self.files
    }
}

/// Returns the uncommitted changes of `worktree`, without hidden edits.
pub(super) fn read_status(worktree: &Path) -> Result<Vec<StatusEntry>> {
    let mut entries = read_status_entries(Git::new(worktree))?;
    add_declared_submodule_edits(worktree, &mut entries)?;
    Ok(entries)
}

/// Runs `git status`, which omits edits inside submodules. See [`NestedRepo`] for the reason.
pub(super) fn read_status_entries(git: Git) -> Result<Vec<StatusEntry>> {
    let listing = git
        .offline()
        .config("status.showUntrackedFiles", "all")
        .args(["status", "--porcelain=v2", "-z", "--untracked-files=all"])
        .args(["--no-renames", "--ignore-submodules=dirty"])
        .read_bytes()?;
    Ok(split_records(&listing)
        .filter_map(StatusEntry::parse)
        .collect())
}

/// Adds the submodules with uncommitted changes to `entries`, if `worktree` has a `.gitmodules`.
///
/// Finding undeclared submodules would mean listing the index, which is slow in a large worktree.
pub(super) fn add_declared_submodule_edits(
    worktree: &Path,
    entries: &mut Vec<StatusEntry>,
) -> Result<()> {
    if !worktree.join(".gitmodules").exists() {
        return Ok(());
    }
    let gitlinks = SpecialEntries::read(Git::new(worktree), worktree)?.gitlinks;
    add_submodule_edits(worktree, &gitlinks, entries)
}

fn add_submodule_edits(
    worktree: &Path,
    gitlinks: &[Gitlink],
    entries: &mut Vec<StatusEntry>,
) -> Result<()> {
    for gitlink in gitlinks {
        let path = worktree.join(&gitlink.path);
        let Some(submodule) = NestedRepo::open(&path) else {
            continue;
        };
        if !submodule.is_dirty()? {
            continue;
        }

        match entries.iter_mut().find(|entry| entry.path == gitlink.path) {
            Some(entry) => entry.is_edited_submodule = true,
            None => entries.push(StatusEntry {
                is_edited_submodule: true,
                ..StatusEntry::new_modified(gitlink.path.clone())
            }),
        }
    }
    Ok(())
}

/// Returns a string that changes whenever one of `entries` does. It is empty if there are none.
pub fn compute_status_fingerprint(worktree: &Path, entries: &[StatusEntry]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let parts = entries
        .iter()
        .map(|entry| format_stat_data(worktree, entry));
    compute_digest(parts)[..FINGERPRINT_LENGTH].into()
}

/// Formats `entry` with the metadata that any write to its file changes. Its digest is stored.
fn format_stat_data(worktree: &Path, entry: &StatusEntry) -> String {
    let metadata = worktree.join(&entry.path).symlink_metadata().ok();
    let stat_data = metadata.map(|stat| (stat.ctime(), stat.ctime_nsec(), stat.len(), stat.ino()));
    format!("{} {stat_data:?}", entry.format_short())
}

/// Returns a string that changes whenever the HEAD or the uncommitted changes of `worktree` do.
pub fn compute_worktree_fingerprint(worktree: &Path) -> Result<String> {
    let (entries, head) = join(|| read_status(worktree), || find_head_commit(worktree));
    let head = head?.unwrap_or_default();
    let status_fingerprint = compute_status_fingerprint(worktree, &entries?);
    Ok(format!("{head} {status_fingerprint}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_entry(record: &str) -> StatusEntry {
        StatusEntry::parse(record.as_bytes()).unwrap()
    }

    #[test]
    fn changed_path_may_contain_spaces() {
        let entry = parse_entry("1 M. N... 100644 100644 100644 aa bb my file");

        assert_eq!(entry, StatusEntry::new("my file".into(), *b"M "));
        assert!(entry.is_staged());
        assert!(!entry.is_unstaged());
    }

    #[test]
    fn deletion_in_conflict_is_unmerged_not_deleted() {
        let entry = parse_entry("u UD N... 100644 100644 000000 100644 aa bb 00 my file");

        assert_eq!(entry.format_short(), "UD my file");
        assert!(entry.is_unmerged());
        assert!(!entry.is_deleted());
    }

    #[test]
    fn intent_to_add_is_new_but_tracked() {
        let entry = parse_entry("1 .A N... 000000 000000 100644 00 00 file");

        assert!(entry.is_new_on_disk());
        assert!(!entry.is_untracked());
    }

    #[test]
    fn untracked_directory_is_nested_repository() {
        assert!(parse_entry("? vendor/lib/").is_nested_repository());
        assert!(!parse_entry("? vendor/lib").is_nested_repository());
    }

    #[test]
    fn header_record_is_ignored() {
        assert_eq!(StatusEntry::parse(b"# stash 1"), None);
    }

    #[test]
    fn fingerprint_changes_with_file_content() {
        let worktree = tempfile::tempdir().unwrap();
        let entries = [parse_entry("? file")];
        std::fs::write(worktree.path().join("file"), "a").unwrap();
        let old_fingerprint = compute_status_fingerprint(worktree.path(), &entries);

        std::fs::write(worktree.path().join("file"), "ab").unwrap();

        assert_ne!(
            compute_status_fingerprint(worktree.path(), &entries),
            old_fingerprint
        );
    }
}

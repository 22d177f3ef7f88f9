//! The entries of git's raw diff format.

use std::path::PathBuf;

use super::command::{collect_fields, path_from_bytes, split_records};
use super::index_entries::GITLINK_MODE;
use super::{Gitlink, Oid};

/// The mode of a file on the side of a diff where it does not exist.
const ABSENT_MODE: &str = "000000";

/// A path whose mode or content differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChangedFile {
    pub path: PathBuf,
    /// The mode and object id in the old tree, separated by a space.
    pub old_entry: String,
    /// The mode and object id in the new tree, separated by a space.
    pub new_entry: String,
}

impl ChangedFile {
    /// Returns the old object id, or `None` if the file is added.
    pub fn get_old_id(&self) -> Option<&str> {
        Some(TreeEntry::parse(&self.old_entry)?.oid)
    }

    /// Returns the new object id, or `None` if the file is deleted.
    pub fn get_new_id(&self) -> Option<&str> {
        Some(TreeEntry::parse(&self.new_entry)?.oid)
    }

    /// Returns true if the file is in both trees, with different modes.
    pub fn changes_mode(&self) -> bool {
        let old_entry = TreeEntry::parse(&self.old_entry);
        let new_entry = TreeEntry::parse(&self.new_entry);
        old_entry
            .zip(new_entry)
            .is_some_and(|(old_entry, new_entry)| old_entry.mode != new_entry.mode)
    }

    /// Returns true if the path is a submodule in the old tree.
    pub fn was_gitlink(&self) -> bool {
        self.old_entry.starts_with(GITLINK_MODE)
    }

    /// Returns true if the path is a submodule in either tree.
    pub fn involves_gitlink(&self) -> bool {
        self.was_gitlink() || self.get_new_gitlink().is_some()
    }

    /// Returns the gitlink in the new tree, if the path is a submodule there.
    pub fn get_new_gitlink(&self) -> Option<Gitlink> {
        let entry = TreeEntry::parse(&self.new_entry)?;
        (entry.mode == GITLINK_MODE).then(|| Gitlink {
            path: self.path.clone(),
            commit: Oid::new(entry.oid),
        })
    }
}

struct TreeEntry<'a> {
    mode: &'a str,
    oid: &'a str,
}

impl<'a> TreeEntry<'a> {
    /// Parses `MODE OID`. Returns `None` for a file that does not exist.
    fn parse(entry: &'a str) -> Option<Self> {
        let (mode, oid) = entry.split_once(' ')?;
        (mode != ABSENT_MODE).then_some(Self { mode, oid })
    }
}

/// Parses the output of `git diff-tree --raw -z`. Each commit id in `listing` starts a new list.
pub(super) fn parse_changed_files(listing: &[u8]) -> Vec<Vec<ChangedFile>> {
    let mut file_lists: Vec<Vec<ChangedFile>> = Vec::new();
    let mut records = split_records(listing);
    while let Some(record) = records.next() {
        let record = String::from_utf8_lossy(record);
        let fields = record.trim_start_matches(':').split(' ');
        let Some([old_mode, new_mode, old_id, new_id, _status]) = collect_fields(fields) else {
            file_lists.push(Vec::new());
            continue;
        };

        let file = ChangedFile {
            path: path_from_bytes(records.next().unwrap_or_default()),
            old_entry: format!("{old_mode} {old_id}"),
            new_entry: format!("{new_mode} {new_id}"),
        };
        match file_lists.last_mut() {
            Some(files) => files.push(file),
            None => file_lists.push(vec![file]),
        }
    }
    file_lists
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_file(status: &str) -> ChangedFile {
        parse_changed_files(format!("{status}\0path\0").as_bytes())[0][0].clone()
    }

    #[test]
    fn commit_without_changes_has_empty_list() {
        let file = ChangedFile {
            path: "a b c d e".into(),
            old_entry: "100644 aa".into(),
            new_entry: "100644 bb".into(),
        };

        let file_lists = parse_changed_files(b"c1\0c2\0:100644 100644 aa bb M\0a b c d e\0c3\0");

        assert_eq!(file_lists, [vec![], vec![file], vec![]]);
    }

    #[test]
    fn added_file_has_no_old_id() {
        let file = parse_file(":000000 100644 00 bb A");

        assert_eq!(file.get_old_id(), None);
        assert_eq!(file.get_new_id(), Some("bb"));
    }

    #[test]
    fn mode_change_requires_file_in_both_trees() {
        assert!(parse_file(":100644 100755 aa aa M").changes_mode());
        assert!(!parse_file(":100644 000000 aa 00 D").changes_mode());
    }

    #[test]
    fn deleted_submodule_involves_gitlink() {
        let file = parse_file(":160000 000000 aa 00 D");

        assert!(file.involves_gitlink());
        assert_eq!(file.get_new_gitlink(), None);
    }
}

//! Stores the trash's entries, adds new ones, and recovers from interrupted operations.
//!
//! An entry's record is `trash/ID.STATE/entry.json` in the state directory. Its state changes by
//! one atomic rename.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::TrashEntry;
use crate::git::{Oid, Repo};
use crate::store::{Lock, Record, create_private_dir, format_path, generate_id, remove_directory};

const RECORD_FILE: &str = "entry.json";

/// A file that exists in the state directory once no entry has a ref under `refs/gwt/trash`.
const MIGRATION_MARKER: &str = "trash-migrated";

/// The state of an entry. Its lower-case name is stored as the suffix of the entry's directory.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum EntryState {
    /// The worktree is being moved into the trash.
    Removing,
    /// The entry can be restored.
    Kept,
    /// The worktree is being moved out of the trash.
    Restoring,
    /// The entry is being deleted permanently.
    Deleting,
}

impl EntryState {
    /// Returns true if only the holder of the trash lock leaves an entry in this state.
    fn is_transient(self) -> bool {
        matches!(self, Self::Removing | Self::Restoring)
    }
}

/// Exclusive access to a repository's trash.
pub struct Trash<'a> {
    pub(super) repo: &'a Repo,
    _lock: Lock,
}

impl<'a> Trash<'a> {
    /// Locks the trash, and finishes or rolls back any interrupted removal or restore.
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let lock = Lock::acquire_exclusive(&repo.state_dir().join("locks/trash"))?;
        let trash = Self { repo, _lock: lock };
        trash.migrate_entries()?;
        for (id, state) in list_entry_states(repo) {
            if state.is_transient() {
                trash.recover_entry(&id, state)?;
            }
        }
        Ok(trash)
    }

    /// Finishes an interrupted removal or restore, and migrates the entries of the first release.
    ///
    /// If there is nothing to do, this costs one directory listing.
    pub fn recover_interrupted(repo: &'a Repo) -> Result<()> {
        let states = list_entry_states(repo);
        let is_interrupted = states.iter().any(|(_, state)| state.is_transient());
        let needs_migration =
            !states.is_empty() && !repo.state_dir().join(MIGRATION_MARKER).exists();
        if is_interrupted || needs_migration {
            Self::open(repo)?;
        }
        Ok(())
    }

    fn recover_entry(&self, id: &str, state: EntryState) -> Result<()> {
        let Some(entry) = read_entry(self.repo, id, state) else {
            // A record that exists but cannot be read is never modified.
            let directory = get_entry_directory(self.repo, id, state);
            if !directory.join(RECORD_FILE).exists() {
                remove_directory(&directory)?;
            }
            return Ok(());
        };

        if state == EntryState::Restoring {
            self.finish_restoring(&entry)?;
        } else if self.is_removal_committed(&entry) {
            self.finish_removing(entry)?;
        } else {
            self.release_entry(&entry, state)?;
        }
        Ok(())
    }

    /// Gives the entries of the first release hard links, and refs that are never pushed.
    fn migrate_entries(&self) -> Result<()> {
        let marker_path = self.repo.state_dir().join(MIGRATION_MARKER);
        if marker_path.exists() {
            return Ok(());
        }

        if !list_entry_states(self.repo).is_empty() {
            self.repo.migrate_keepalive_refs()?;
        }
        for entry in list_entries(self.repo) {
            if entry.owns_files()
                && let Some(worktree) = &entry.worktree
                && let Some(files_directory) = entry.files_directory()
            {
                let admin_dir = worktree.admin_dir(self.repo);
                admin_dir.create_hard_link(&files_directory);
            }
        }
        fs::write(&marker_path, "")
            .with_context(|| format!("cannot write {}", format_path(&marker_path)))
    }

    /// Atomically changes the state of `entry`.
    pub(super) fn change_state(
        &self,
        entry: &TrashEntry,
        old_state: EntryState,
        new_state: EntryState,
    ) -> Result<()> {
        let old_directory = get_entry_directory(self.repo, &entry.id, old_state);
        let new_directory = get_entry_directory(self.repo, &entry.id, new_state);
        fs::rename(old_directory, new_directory).context("cannot update the trash")
    }

    /// Moves the worktree and branch of `entry` to the trash, and returns the stored entry.
    ///
    /// Every object that a restore needs must be reachable from `keepalive_commit`.
    pub fn add_entry(&self, mut entry: TrashEntry, keepalive_commit: &Oid) -> Result<TrashEntry> {
        entry.id = generate_id();
        open_record(self.repo, &entry.id, EntryState::Removing).create(&entry)?;
        if let Err(error) = self.start_removing(&entry, keepalive_commit) {
            self.release_entry(&entry, EntryState::Removing)?;
            return Err(error.context(format!("{} was not removed", entry.name)));
        }
        self.finish_removing(entry)
    }

    /// Protects the entry's objects, hides its worktree from git, and moves its files.
    fn start_removing(&self, entry: &TrashEntry, keepalive_commit: &Oid) -> Result<()> {
        self.repo
            .create_keepalive_ref(&entry.id, keepalive_commit)?;
        let Some(worktree) = &entry.worktree else {
            return Ok(());
        };
        let admin_dir = worktree.admin_dir(self.repo);
        admin_dir.hide()?;
        let Some(files_directory) = entry.files_directory() else {
            return Ok(());
        };

        let trash_directory = &worktree.trash_directory;
        admin_dir.create_hard_link(&worktree.path);
        create_private_dir(trash_directory)?;
        fs::write(trash_directory.join(".gitignore"), "*\n")?;
        fs::rename(&worktree.path, files_directory).with_context(|| {
            let directory = format_path(trash_directory);
            format!("cannot move the worktree to {directory}")
        })?;

        if let Some(worktree_root) = trash_directory.parent() {
            remove_empty_ancestors(&worktree.path, worktree_root);
        }
        Ok(())
    }

    /// Returns true if an interrupted removal has passed the step after which it is finished
    /// rather than rolled back.
    fn is_removal_committed(&self, entry: &TrashEntry) -> bool {
        if let Some(files_directory) = entry.files_directory() {
            return files_directory.exists();
        }
        if let Some(worktree) = &entry.worktree {
            return worktree.admin_dir(self.repo).is_hidden();
        }
        match &entry.branch {
            Some(branch) => matches!(self.repo.find_branch_tip(&branch.name), Ok(None)),
            None => false,
        }
    }

    /// Deletes the branch if the entry says so, and makes the entry restorable.
    fn finish_removing(&self, mut entry: TrashEntry) -> Result<TrashEntry> {
        if entry.is_branch_deleted
            && let Some(branch) = &entry.branch
        {
            let _registry_lock = self.repo.lock_registry()?;
            if self.repo.delete_branch(branch).is_err() {
                if self.repo.find_branch_tip(&branch.name)?.is_none() {
                    // An interrupted removal deleted the ref.
                    self.repo.remove_branch_config(branch);
                } else {
                    // A branch that has moved since the removal was planned is kept.
                    entry.is_branch_deleted = false;
                    open_record(self.repo, &entry.id, EntryState::Removing).create(&entry)?;
                }
            }
        }
        self.change_state(&entry, EntryState::Removing, EntryState::Kept)?;
        Ok(entry)
    }

    /// Unhides the worktree of an entry whose files are at their original path, and deletes the
    /// entry's record. This both rolls back a removal and completes a restore.
    pub(super) fn release_entry(&self, entry: &TrashEntry, state: EntryState) -> Result<()> {
        if let Some(worktree) = &entry.worktree {
            worktree.admin_dir(self.repo).unhide()?;
        }
        delete_record(self.repo, entry, state)
    }
}

/// Returns the entries that can be restored, newest first.
pub fn list_entries(repo: &Repo) -> Vec<TrashEntry> {
    read_entries_in_state(repo, EntryState::Kept).collect()
}

/// Reads the entries in `state` one at a time, newest first. Unreadable ones are skipped.
pub(super) fn read_entries_in_state(
    repo: &Repo,
    state: EntryState,
) -> impl Iterator<Item = TrashEntry> {
    list_entry_states(repo)
        .into_iter()
        .filter(move |(_, entry_state)| *entry_state == state)
        .filter_map(move |(id, _)| read_entry(repo, &id, state))
}

/// Returns the id and state of every entry, newest first, without reading any record.
pub(super) fn list_entry_states(repo: &Repo) -> Vec<(String, EntryState)> {
    let Ok(directory_entries) = fs::read_dir(get_records_directory(repo)) else {
        return Vec::new();
    };
    let mut states: Vec<_> = directory_entries
        .flatten()
        .filter_map(|entry| parse_directory_name(entry.file_name().to_str()?))
        .collect();
    states.sort_by(|(left_id, _), (right_id, _)| right_id.cmp(left_id));
    states
}

/// Returns the record of the entry `id`, which is in `state`.
pub(super) fn open_record(repo: &Repo, id: &str, state: EntryState) -> Record<TrashEntry> {
    Record::new(get_entry_directory(repo, id, state).join(RECORD_FILE))
}

/// Deletes the record and the keep-alive ref of `entry`, and its trash directory if that is empty.
pub(super) fn delete_record(repo: &Repo, entry: &TrashEntry, state: EntryState) -> Result<()> {
    repo.delete_keepalive_ref(&entry.id)?;
    if let Some(worktree) = &entry.worktree {
        remove_unused_trash_directory(&worktree.trash_directory);
    }
    remove_directory(&get_entry_directory(repo, &entry.id, state))
}

fn get_records_directory(repo: &Repo) -> PathBuf {
    repo.state_dir().join("trash")
}

fn get_entry_directory(repo: &Repo, id: &str, state: EntryState) -> PathBuf {
    get_records_directory(repo).join(format!("{id}.{state}"))
}

fn parse_directory_name(name: &str) -> Option<(String, EntryState)> {
    let (id, suffix) = name.split_once('.')?;
    Some((id.to_owned(), suffix.parse().ok()?))
}

/// Returns the entry `id`, or `None` if its record is missing or cannot be read.
fn read_entry(repo: &Repo, id: &str, state: EntryState) -> Option<TrashEntry> {
    let mut entry = open_record(repo, id, state).read();
    // An unreadable record yields the default value.
    if entry.removed_at == 0 {
        return None;
    }
    entry.id = id.into();
    entry.locate_files(repo);
    Some(entry)
}

/// Removes the ancestors of `path` that are empty, up to and including `root`.
fn remove_empty_ancestors(path: &Path, root: &Path) {
    for ancestor in path.ancestors().skip(1) {
        if !ancestor.starts_with(root) {
            break;
        }
        // This fails for a directory that is not empty.
        let _ = fs::remove_dir(ancestor);
    }
}

/// Removes `directory` if it contains only its `.gitignore`. A failure leaves nothing inconsistent.
fn remove_unused_trash_directory(directory: &Path) {
    let has_one_entry = fs::read_dir(directory).is_ok_and(|entries| entries.count() == 1);
    if has_one_entry && fs::remove_file(directory.join(".gitignore")).is_ok() {
        let _ = fs::remove_dir(directory);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_suffixes_match_stored_format() {
        for (suffix, state) in [
            ("removing", EntryState::Removing),
            ("kept", EntryState::Kept),
            ("restoring", EntryState::Restoring),
            ("deleting", EntryState::Deleting),
        ] {
            assert_eq!(state.to_string(), suffix);
            assert_eq!(
                parse_directory_name(&format!("42.{suffix}")),
                Some(("42".into(), state))
            );
        }
    }

    #[test]
    fn unknown_directory_names_are_ignored() {
        assert_eq!(parse_directory_name("42"), None);
        assert_eq!(parse_directory_name("42.archived"), None);
    }
}

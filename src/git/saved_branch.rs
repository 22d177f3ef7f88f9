//! Deleting a branch, and restoring it with its config and its reflog.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::command::collect_fields;
use super::reflog::build_reflog_command;
use super::{Config, Oid, Repo};

const RESTORE_MESSAGE: &str = "gwt restore";
/// The input of [`convert_to_reflog_file`]. With `--date=raw`, `%gD` is `REF@{DATE}`.
const EXPORT_FORMAT: &str = "--format=%H%x00%gn <%ge>%x00%gD%x00%gs";

/// Everything that is needed to restore a deleted branch. It is stored in trash entries.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedBranch {
    pub name: String,
    pub tip: Oid,
    /// The keys and values of the config section `branch.NAME`.
    settings: Vec<(String, String)>,
    /// In the format of git's reflog files: `OLD NEW NAME <EMAIL> DATE`, a tab, and the message.
    reflog: Option<String>,
}

/// One line of a saved reflog.
#[derive(Debug, PartialEq)]
struct SavedReflogEntry<'a> {
    commit: &'a str,
    name: &'a str,
    email: &'a str,
    date: &'a str,
    message: &'a str,
}

impl<'a> SavedReflogEntry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (header, message) = line.split_once('\t').unwrap_or((line, ""));
        let [_old_commit, commit, identity] = collect_fields(header.splitn(3, ' '))?;
        let (name, rest) = identity.split_once(" <")?;
        let (email, date) = rest.split_once("> ")?;
        Some(Self {
            commit,
            name,
            email,
            date,
            message,
        })
    }

    fn is_replay_of(&self, saved: &SavedReflogEntry) -> bool {
        self.commit == saved.commit && self.date == saved.date && self.message == saved.message
    }
}

impl Repo {
    /// Returns true if refs and reflogs are stored in a reftable, not in files.
    pub(super) fn uses_reftable(&self) -> bool {
        self.common_dir.join("reftable").exists()
    }

    /// Returns the path of the reflog of `branch`, which never exists with a reftable.
    pub(super) fn get_reflog_path(&self, branch: &str) -> PathBuf {
        self.common_dir.join("logs/refs/heads").join(branch)
    }

    /// Reads the config and the reflog of the branch `name`, which is at `tip`.
    pub fn save_branch(&self, name: &str, tip: &Oid) -> Result<SavedBranch> {
        let config = Config::read_with_options(self.git(), &["--local"], r"^branch\.")?;
        let branch_section = format!("branch.{name}");
        let mut settings = Vec::new();
        for (key, value) in config.iter() {
            if let Some((section, _variable)) = key.rsplit_once('.')
                && section == branch_section
            {
                settings.push((key.into(), value.into()));
            }
        }

        Ok(SavedBranch {
            name: name.into(),
            tip: tip.clone(),
            settings,
            reflog: self.export_reflog(name)?,
        })
    }

    /// Deletes `branch` and its config. Fails if it has moved since it was saved.
    pub fn delete_branch(&self, branch: &SavedBranch) -> Result<()> {
        self.git()
            .args(["update-ref", "--no-deref", "-d"])
            .arg(format!("refs/heads/{}", branch.name))
            .arg(&branch.tip)
            .run()?;
        self.remove_branch_config(branch);
        Ok(())
    }

    /// Removes the config section of `branch`, if it had one when it was saved.
    pub fn remove_branch_config(&self, branch: &SavedBranch) {
        if !branch.settings.is_empty() {
            // git fails if the section has been removed already.
            let _ = self.write_config(&["--remove-section", &format!("branch.{}", branch.name)]);
        }
    }

    /// Creates `branch` with its config and reflog. Fails if a branch of that name exists.
    pub fn restore_branch(&self, branch: &SavedBranch) -> Result<()> {
        self.remove_branch_config(branch);
        for (key, value) in &branch.settings {
            self.write_config(&["--add", "--", key, value])?;
        }

        if self.uses_reftable() {
            return self.replay_reflog(branch, 0);
        }
        self.move_branch(&branch.name, None, &branch.tip, RESTORE_MESSAGE)?;
        self.resume_restoring_branch(branch)
    }

    /// Finishes a [`Self::restore_branch`] that was interrupted after it created the branch.
    ///
    /// Does nothing if the branch has moved for another reason.
    pub fn resume_restoring_branch(&self, branch: &SavedBranch) -> Result<()> {
        let Some(saved_reflog) = &branch.reflog else {
            return Ok(());
        };
        if !self.uses_reftable() {
            let path = self.get_reflog_path(&branch.name);
            if path.exists() && self.find_branch_tip(&branch.name)?.as_ref() == Some(&branch.tip) {
                fs::write(path, saved_reflog)?;
            }
            return Ok(());
        }

        let current_reflog = self.export_reflog(&branch.name)?.unwrap_or_default();
        let replayed_entries = parse_saved_reflog(&current_reflog);
        let saved_entries = parse_saved_reflog(saved_reflog);
        let is_prefix = (1..=saved_entries.len()).contains(&replayed_entries.len())
            && std::iter::zip(&replayed_entries, &saved_entries)
                .all(|(replayed, saved)| replayed.is_replay_of(saved));
        if is_prefix {
            self.replay_reflog(branch, replayed_entries.len())?;
        }
        Ok(())
    }

    /// Returns the reflog of `branch` in the format of a reflog file.
    fn export_reflog(&self, branch: &str) -> Result<Option<String>> {
        if !self.uses_reftable() {
            let content = fs::read(self.get_reflog_path(branch)).ok();
            return Ok(content.map(|content| String::from_utf8_lossy(&content).into()));
        }

        let listing = build_reflog_command(self.git(), EXPORT_FORMAT)
            .args(["--date=raw", &format!("refs/heads/{branch}"), "--"])
            .read_text()?;
        Ok(Some(convert_to_reflog_file(&listing)))
    }

    /// Moves `branch` through its saved reflog entries, starting at `first_index`.
    ///
    /// A reftable has no reflog file that could be written instead.
    fn replay_reflog(&self, branch: &SavedBranch, first_index: usize) -> Result<()> {
        let entries = parse_saved_reflog(branch.reflog.as_deref().unwrap_or_default());
        let (replayed_entries, pending_entries) = entries.split_at(first_index);
        let full_name = format!("refs/heads/{}", branch.name);

        let mut current_commit = replayed_entries.last().map_or("", |entry| entry.commit);
        for entry in pending_entries {
            let mut git = self
                .git()
                .without_hooks()
                .env("GIT_COMMITTER_NAME", entry.name)
                .env("GIT_COMMITTER_EMAIL", entry.email)
                .env("GIT_COMMITTER_DATE", format!("@{}", entry.date))
                .args(["update-ref", "--create-reflog"]);
            if !entry.message.is_empty() {
                git = git.args(["-m", entry.message]);
            }
            git.args([&full_name, entry.commit, current_commit]).run()?;
            current_commit = entry.commit;
        }

        if current_commit != branch.tip.as_str() {
            let current_tip = Oid::new(current_commit);
            self.move_branch(
                &branch.name,
                Some(&current_tip),
                &branch.tip,
                RESTORE_MESSAGE,
            )?;
        }
        Ok(())
    }
}

/// Parses a reflog file.
///
/// Entries that do not move the ref, such as a rename, are omitted: `update-ref` cannot write them.
fn parse_saved_reflog(reflog: &str) -> Vec<SavedReflogEntry<'_>> {
    let mut entries: Vec<_> = reflog.lines().filter_map(SavedReflogEntry::parse).collect();
    entries.dedup_by_key(|entry| entry.commit);
    entries
}

/// Converts `listing`, which has [`EXPORT_FORMAT`] and is newest first, to a reflog file.
fn convert_to_reflog_file(listing: &str) -> String {
    let mut reflog = String::new();
    let mut previous_commit = None;
    for line in listing.lines().rev() {
        let Some([commit, identity, selector, message]) = collect_fields(line.split('\0')) else {
            continue;
        };
        let date = selector.rsplit('{').next().unwrap_or_default();
        let date = date.trim_end_matches('}');
        let old_commit = previous_commit.unwrap_or_else(|| "0".repeat(commit.len()));

        reflog += &format!("{old_commit} {commit} {identity} {date}\t{message}\n");
        previous_commit = Some(commit.to_owned());
    }
    reflog
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_omits_entries_that_do_not_move_ref() {
        let reflog = "00 aa Ann Lee <ann@example.com> 10 +0100\tcommit: one\n\
                      aa aa Ann Lee <ann@example.com> 20 +0100\tBranch: renamed\n";
        let expected = SavedReflogEntry {
            commit: "aa",
            name: "Ann Lee",
            email: "ann@example.com",
            date: "10 +0100",
            message: "commit: one",
        };

        assert_eq!(parse_saved_reflog(reflog), [expected]);
    }

    #[test]
    fn converted_reflog_chains_commits_oldest_first() {
        let listing = "bb\0Ann <a@b>\0refs/heads/x@{20 +0000}\0second\n\
                       aa\0Ann <a@b>\0refs/heads/x@{10 +0000}\0first";

        assert_eq!(
            convert_to_reflog_file(listing),
            "00 aa Ann <a@b> 10 +0000\tfirst\naa bb Ann <a@b> 20 +0000\tsecond\n"
        );
    }
}

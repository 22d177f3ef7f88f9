//! The task file, which records the goal and the progress of a worktree across agents and sessions.
//!
//! It never appears in `git status`, and it is never read or written through a symlink.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::error::user_error;
use crate::git::{Repo, filter_ignored_paths};
use crate::store::{FileText, canonicalize_lenient, format_path, read_text};

/// The path of the task file, relative to the worktree.
const TASK_FILE: &str = ".gwt/task.md";
const MAX_FILE_MIB: u64 = 8;
/// An agent's instructions include this much of the file. The agent reads the rest itself.
const MAX_EXCERPT_BYTES: usize = 16 << 10;

/// The content of a task file.
#[derive(Clone, PartialEq)]
pub struct TaskFile {
    /// The Markdown text.
    pub text: String,
    /// Whether the file exceeds `MAX_FILE_MIB`, so that `text` is its start followed by a notice.
    is_truncated: bool,
}

/// The counts of the checkboxes in a task file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskProgress {
    /// The number of checked boxes.
    pub done: usize,
    /// The number of all boxes.
    pub total: usize,
}

impl fmt::Display for TaskProgress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.done, self.total)
    }
}

impl TaskFile {
    /// Returns the path of the task file of `worktree`.
    pub fn get_path(worktree: &Path) -> PathBuf {
        worktree.join(TASK_FILE)
    }

    /// Loads the task file of `worktree`, or returns `None` if it cannot be read.
    ///
    /// A symlink is not followed, because it could expose any of the user's files to a model.
    pub fn load(worktree: &Path) -> Option<Self> {
        let path = Self::get_path(worktree);
        if !path.is_file() || contains_symlink(&path) {
            return None;
        }

        let FileText {
            mut text,
            is_truncated,
        } = read_text(&path, MAX_FILE_MIB << 20).ok()?;
        if is_truncated {
            text.truncate(text.floor_char_boundary(MAX_EXCERPT_BYTES));
            text += &format!("\n\n[truncated: the file is larger than {MAX_FILE_MIB} MiB]\n");
        }
        Some(Self { text, is_truncated })
    }

    /// Loads the task file like [`Self::load`], but fails if it exists and cannot be read in full.
    pub fn load_complete(worktree: &Path) -> Result<Option<Self>> {
        let path = Self::get_path(worktree);
        match Self::load(worktree) {
            Some(task) if task.is_truncated => Err(user_error(
                format!("{} is larger than {MAX_FILE_MIB} MiB", format_path(&path)),
                "Open it directly, and move logs or other long content to another file.",
            )),
            None if path.symlink_metadata().is_ok() => Err(user_error(
                format!(
                    "{} is not a readable regular file, or its path contains a symlink",
                    format_path(&path)
                ),
                "Replace it with a regular file.",
            )),
            task => Ok(task),
        }
    }

    /// Returns the initial content of a task file for `goal`.
    pub fn with_goal(goal: &str) -> Self {
        let goal = goal.trim();
        let plan = "- [ ] Break the goal into steps, and list them here";
        Self {
            text: format!("# Goal\n\n{goal}\n\n## Plan\n\n{plan}\n\n## Progress\n\n## Key paths\n"),
            is_truncated: false,
        }
    }

    /// Writes the task file to `worktree` and makes git ignore it. It never overwrites a file.
    pub fn create(&self, repo: &Repo, worktree: &Path) -> Result<()> {
        let path = Self::get_path(worktree);
        let display_path = format_path(&path);
        if path.symlink_metadata().is_ok() {
            return Err(user_error(
                format!("the task file {display_path} already exists"),
                "Edit it, or delete it to start another task.",
            ));
        }
        if contains_symlink(&path) {
            return Err(user_error(
                format!("cannot create {display_path}, because its path contains a symlink"),
                "Replace .gwt with a directory.",
            ));
        }

        repo.add_exclude_pattern(&format!("/{TASK_FILE}"))?;
        if filter_ignored_paths(worktree, &[TASK_FILE.into()])?.is_empty() {
            return Err(user_error(
                format!("{display_path} would show in `git status`"),
                "This branch tracks it, or its .gitignore has a ! rule for it: undo that.",
            ));
        }

        self.write_new_file(worktree)
            .with_context(|| format!("cannot write {display_path}"))
    }

    fn write_new_file(&self, worktree: &Path) -> Result<()> {
        let directory = worktree.join(".gwt");
        std::fs::create_dir_all(&directory)?;
        let mut file = NamedTempFile::new_in(&directory)?;
        file.write_all(self.text.as_bytes())?;
        file.persist_noclobber(Self::get_path(worktree))?;
        Ok(())
    }

    /// Counts the checkboxes outside code blocks.
    ///
    /// A truncated file has none, since a partial count would be wrong.
    pub fn count_progress(&self) -> TaskProgress {
        let mut progress = TaskProgress::default();
        if self.is_truncated {
            return progress;
        }

        let mut is_in_code_block = false;
        for line in self.text.lines().map(str::trim_start) {
            if line.starts_with("```") || line.starts_with("~~~") {
                is_in_code_block = !is_in_code_block;
            } else if !is_in_code_block && let Some(is_checked) = parse_checkbox(line) {
                progress.total += 1;
                progress.done += usize::from(is_checked);
            }
        }
        progress
    }

    /// Returns the system instructions that tell an agent about the task.
    ///
    /// The path of the file is absolute, unless `cwd` is the root of `worktree`.
    pub(super) fn format_instructions(&self, worktree: &Path, cwd: &Path) -> String {
        let path = if cwd == worktree {
            TASK_FILE.into()
        } else {
            Self::get_path(worktree).display().to_string()
        };
        let excerpt = &self.text[..self.text.floor_char_boundary(MAX_EXCERPT_BYTES)];
        let is_partial = excerpt.len() < self.text.len();
        let verb = if is_partial { "began" } else { "read" };
        format!(
            "This worktree has a task file, {path}, which outlasts your context. Read it \
             before you start, and again whenever your context has been compacted. Keep it current \
             as you work: tick the plan's checkboxes, and note progress and key paths, so that \
             another agent could go on from it. Never commit it. At your launch it {verb}:\n\n{}",
            // An argument cannot contain a NUL byte.
            excerpt.replace('\0', "")
        )
    }
}

fn contains_symlink(path: &Path) -> bool {
    canonicalize_lenient(path) != path
}

/// Returns whether the list item in `line` is checked, or `None` if `line` has no checkbox.
fn parse_checkbox(line: &str) -> Option<bool> {
    let item = line
        .trim_start_matches(|character: char| character.is_ascii_digit())
        .strip_prefix(['-', '*', '+', '.', ')'])?;
    match item.trim_start().get(..3)? {
        "[x]" | "[X]" => Some(true),
        "[ ]" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_progress(text: &str) -> String {
        let task = TaskFile {
            text: text.into(),
            is_truncated: false,
        };
        task.count_progress().to_string()
    }

    #[test]
    fn checkboxes_of_every_list_style_are_counted() {
        assert_eq!(
            count_progress("- [x] a\n  * [ ] b\n10. [X] c\n2) [ ] d\n[x] not an item\n- [?] e"),
            "2/4"
        );
    }

    #[test]
    fn checkboxes_in_code_blocks_are_ignored() {
        assert_eq!(count_progress("```\n- [x] a\n```\n- [ ] b"), "0/1");
    }
}

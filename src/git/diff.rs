//! A unified diff for display, bounded in size however large the change is.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;

use super::command::Git;
use super::diff_tree::{NEUTRAL_DIFF_OPTIONS, configure_for_diff};
use super::{DiffStat, Oid, Repo};

const MAX_LINE_BYTES: usize = 500;
const MAX_STORED_LINES_PER_FILE: usize = 1500;
const MAX_STORED_LINES: usize = 30_000;
/// Lines that are not stored are still counted, up to this many.
const MAX_PARSED_LINES: usize = 1_000_000;
const LINES_PER_CANCELLATION_CHECK: usize = 4096;

/// Prefixes of extended header lines, each with the note that it adds to a file.
const HEADER_NOTES: [(&str, &str); 4] = [
    ("new file", "new"),
    ("deleted file", "deleted"),
    ("new mode", "mode changed"),
    ("Binary", "binary or huge"),
];

/// The diffs of several files.
#[derive(Default)]
pub struct Diff {
    pub files: Vec<FileDiff>,
    /// Whether parsing stopped early, so that `files` is incomplete.
    pub is_truncated: bool,
    stored_line_count: usize,
}

/// The diff of one file.
#[derive(Default)]
pub struct FileDiff {
    pub path: String,
    /// Labels such as `new` or `mode changed`.
    pub notes: Vec<String>,
    /// The line counts, which include omitted lines.
    pub stat: DiffStat,
    /// The lines of the hunks, each with its `+`, `-`, space or `@@` prefix.
    pub lines: Vec<String>,
    /// The number of lines that exceeded a limit, and are not in `lines`.
    pub omitted_line_count: usize,
}

impl Diff {
    /// Appends a file, to which later notes and lines are added.
    pub fn start_file(&mut self, path: String) {
        self.files.push(FileDiff {
            path,
            ..FileDiff::default()
        });
    }

    /// Adds `note` to the last file.
    pub fn add_note(&mut self, note: &str) {
        if let Some(file) = self.files.last_mut() {
            file.notes.push(note.into());
        }
    }

    /// Adds `line` to the last file, or only counts it if a limit has been reached.
    pub fn add_line(&mut self, line: &[u8]) {
        let Some(file) = self.files.last_mut() else {
            return;
        };
        match line.first() {
            Some(b'+') => file.stat.added += 1,
            Some(b'-') => file.stat.removed += 1,
            _ => {}
        }

        if file.lines.len() < MAX_STORED_LINES_PER_FILE && self.stored_line_count < MAX_STORED_LINES
        {
            file.lines.push(truncate_line(line));
            self.stored_line_count += 1;
        } else {
            file.omitted_line_count += 1;
        }
    }
}

fn truncate_line(line: &[u8]) -> String {
    if line.len() > MAX_LINE_BYTES {
        format!("{}…", String::from_utf8_lossy(&line[..MAX_LINE_BYTES]))
    } else {
        String::from_utf8_lossy(line).into_owned()
    }
}

/// An incremental parser for the output of `--patch --no-prefix`.
#[derive(Default)]
struct PatchParser {
    diff: Diff,
    is_in_header: bool,
}

impl PatchParser {
    fn parse_line(&mut self, line: &[u8]) {
        if let Some(paths) = line.strip_prefix(b"diff --git ") {
            // The two paths are equal, except in a rename, whose header has the new path too.
            let new_path = &paths[paths.len() / 2 + 1..];
            self.diff
                .start_file(String::from_utf8_lossy(new_path).into());
            self.is_in_header = true;
        } else if self.is_in_header && !line.starts_with(b"@@") {
            self.parse_header_line(&String::from_utf8_lossy(line));
        } else {
            self.is_in_header = false;
            self.diff.add_line(line);
        }
    }

    fn parse_header_line(&mut self, line: &str) {
        if let Some((_, note)) = HEADER_NOTES
            .iter()
            .find(|(prefix, _)| line.starts_with(prefix))
        {
            self.diff.add_note(note);
        } else if let Some(old_path) = line.strip_prefix("rename from ") {
            self.diff.add_note(&format!("was {old_path}"));
        } else if let Some(new_path) = line.strip_prefix("rename to ")
            && let Some(file) = self.diff.files.last_mut()
        {
            file.path = new_path.into();
        }
    }
}

impl Repo {
    /// Returns the diff from `base` to the tracked files of `worktree`, or without one to `tip`.
    ///
    /// `should_continue` is called periodically. If it returns false, the diff is truncated.
    pub fn read_diff(
        &self,
        base: &Oid,
        tip: &Oid,
        worktree: Option<&Path>,
        should_continue: &dyn Fn() -> bool,
    ) -> Result<Diff> {
        let git = match worktree {
            Some(worktree) => build_patch_command(Git::new(worktree), "diff-index", &[base]),
            None => build_patch_command(self.git(), "diff-tree", &[base, tip]),
        };

        let mut parser = PatchParser::default();
        let mut line_count = 0;
        git.stream_lines(|line| {
            parser.parse_line(line);
            line_count += 1;

            let is_cancelled = line_count % LINES_PER_CANCELLATION_CHECK == 0 && !should_continue();
            if is_cancelled || line_count > MAX_PARSED_LINES {
                parser.diff.is_truncated = true;
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        Ok(parser.diff)
    }
}

fn build_patch_command(git: Git, subcommand: &str, commits: &[&Oid]) -> Git {
    configure_for_diff(git)
        .config("core.quotePath", "false")
        .args([subcommand, "--patch", "--find-renames", "--no-prefix"])
        .args(NEUTRAL_DIFF_OPTIONS)
        .args(commits)
        .arg("--")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_file(lines: &[&str]) -> FileDiff {
        let mut parser = PatchParser::default();
        for line in lines {
            parser.parse_line(line.as_bytes());
        }
        assert_eq!(parser.diff.files.len(), 1);
        parser.diff.files.remove(0)
    }

    #[test]
    fn header_lines_are_not_counted() {
        let file = parse_file(&[
            "diff --git a b a b",
            "--- a b",
            "+++ a b",
            "@@ -1 +1 @@",
            "--- removed",
            "+++ added",
        ]);

        assert_eq!(file.path, "a b");
        assert_eq!(file.lines, ["@@ -1 +1 @@", "--- removed", "+++ added"]);
        assert_eq!(
            file.stat,
            DiffStat {
                added: 1,
                removed: 1
            }
        );
    }

    #[test]
    fn renamed_file_has_new_path() {
        let file = parse_file(&[
            "diff --git old src/new",
            "new mode 100755",
            "rename from old",
            "rename to src/new",
        ]);

        assert_eq!(file.path, "src/new");
        assert_eq!(file.notes, ["mode changed", "was old"]);
    }

    #[test]
    fn omitted_lines_are_counted() {
        let mut lines = vec!["diff --git a a", "@@ -0,0 +1,1600 @@"];
        lines.extend(["+line"; 1600]);

        let file = parse_file(&lines);

        assert_eq!(file.lines.len(), 1500);
        assert_eq!(file.omitted_line_count, 101);
        assert_eq!(file.stat.added, 1600);
    }

    #[test]
    fn long_line_is_truncated() {
        assert_eq!(truncate_line(&[b'x'; 500]), "x".repeat(500));
        assert_eq!(truncate_line(&[b'x'; 501]), "x".repeat(500) + "…");
    }
}

//! Builds the diff of everything that a branch has changed: committed, uncommitted and untracked.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;

use super::UncommittedChanges;
use crate::git::{Diff, MAX_TEXT_FILE_BYTES, Oid, Repo};
use crate::worktrees::BranchEntry;

/// The number of untracked files that are read. An unignored `node_modules` has far more.
const MAX_UNTRACKED_FILES: usize = 2000;

/// As in git, a file is binary if this many bytes at its start contain a NUL.
const BINARY_PROBE_BYTES: u64 = 8000;

/// The reason why a file's content is not shown. It is displayed as a note beside the path.
#[derive(Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum OmissionReason {
    Missing,
    Symlink,
    Repository,
    #[strum(serialize = "too large")]
    TooLarge,
    Unreadable,
    Binary,
}

/// Returns the diff from `start_commit` to the current state of `entry`.
///
/// Without `start_commit`, the diff starts at the entry's tip. Once `should_continue` returns
/// false, the computation stops early and the result is incomplete.
pub fn compute_diff(
    repo: &Repo,
    entry: &BranchEntry,
    start_commit: Option<&Oid>,
    changes: &UncommittedChanges,
    should_continue: &dyn Fn() -> bool,
) -> Result<Diff> {
    let mut worktree_path = None;
    if let Some(worktree) = entry.usable_worktree()
        && !changes.files.is_empty()
    {
        worktree_path = Some(worktree.path.as_path());
    }

    // During a rebase or a merge, the files on disk include other people's changes. The diff then
    // has the conflicted files, followed by what the branch has committed.
    let has_operation = changes.operation.is_some();
    let mut diff = Diff::default();
    if let Some(tip) = entry.tip() {
        let compared_worktree = if has_operation { None } else { worktree_path };
        let start_commit = start_commit.unwrap_or(tip);
        diff = repo.read_diff(start_commit, tip, compared_worktree, should_continue)?;
    }
    if has_operation {
        return Ok(prepend_conflicts(diff, worktree_path, changes));
    }

    if let Some(worktree_path) = worktree_path {
        add_untracked_files(&mut diff, worktree_path, changes, should_continue);
    }
    Ok(diff)
}

/// Returns the conflict regions of the unmerged files, followed by the rest of `committed_diff`.
fn prepend_conflicts(
    committed_diff: Diff,
    worktree: Option<&Path>,
    changes: &UncommittedChanges,
) -> Diff {
    let mut diff = Diff::default();
    let mut conflicted_paths = HashSet::new();
    for file in changes.files.iter().filter(|file| file.is_unmerged()) {
        let path = file.path.display().to_string();
        conflicted_paths.insert(path.clone());
        if let Some(worktree) = worktree {
            diff.start_file(path);
            diff.add_note("conflict");
            if let Ok(text) = read_text_file(&worktree.join(&file.path)) {
                add_conflict_regions(&mut diff, &text);
            }
        }
    }

    diff.is_truncated = committed_diff.is_truncated;
    for file in committed_diff.files {
        if !conflicted_paths.contains(&file.path) {
            diff.files.push(file);
        }
    }
    diff
}

/// Adds each region of `text` between conflict markers as a hunk of context lines.
fn add_conflict_regions(diff: &mut Diff, text: &[u8]) {
    let mut is_in_conflict = false;
    for (index, line) in text.split(|byte| *byte == b'\n').enumerate() {
        if line.starts_with(b"<<<<<<<") {
            is_in_conflict = true;
            diff.add_line(format!("@@ line {} @@", index + 1).as_bytes());
        }
        if is_in_conflict {
            diff.add_line(&[b" ", line.trim_ascii_end()].concat());
        }
        if line.starts_with(b">>>>>>>") {
            is_in_conflict = false;
        }
    }
}

fn add_untracked_files(
    diff: &mut Diff,
    worktree: &Path,
    changes: &UncommittedChanges,
    should_continue: &dyn Fn() -> bool,
) {
    if changes.iter_untracked_paths().count() > MAX_UNTRACKED_FILES {
        diff.is_truncated = true;
    }
    for path in changes.iter_untracked_paths().take(MAX_UNTRACKED_FILES) {
        if !should_continue() {
            return;
        }
        diff.start_file(path.display().to_string());
        diff.add_note("untracked");
        match read_text_file(&worktree.join(path)) {
            Ok(text) => {
                for line in text.split_inclusive(|byte| *byte == b'\n') {
                    diff.add_line(&[b"+", line.trim_ascii_end()].concat());
                }
            }
            Err(reason) => diff.add_note(reason.into()),
        }
    }
}

fn read_text_file(path: &Path) -> Result<Vec<u8>, OmissionReason> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Err(OmissionReason::Missing);
    };
    if metadata.is_symlink() {
        return Err(OmissionReason::Symlink);
    }
    // git lists an untracked directory only if it is a repository.
    if !metadata.is_file() {
        return Err(OmissionReason::Repository);
    }
    if metadata.len() > MAX_TEXT_FILE_BYTES {
        return Err(OmissionReason::TooLarge);
    }
    match read_unless_binary(path, MAX_TEXT_FILE_BYTES) {
        Ok(Some(text)) => Ok(text),
        Ok(None) => Err(OmissionReason::Binary),
        Err(_) => Err(OmissionReason::Unreadable),
    }
}

/// Returns the start of the file at `path`, or `None` if the file is binary.
///
/// At most `max_bytes` are read, or [`BINARY_PROBE_BYTES`] if that is more.
pub(super) fn read_unless_binary(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut file = File::open(path)?;
    let mut content = Vec::with_capacity(BINARY_PROBE_BYTES as usize);
    let mut probe = (&mut file).take(BINARY_PROBE_BYTES);
    let byte_count = probe.read_to_end(&mut content)?;
    if content.contains(&0) {
        return Ok(None);
    }
    if byte_count as u64 == BINARY_PROBE_BYTES {
        let remaining_bytes = max_bytes.saturating_sub(BINARY_PROBE_BYTES);
        file.take(remaining_bytes).read_to_end(&mut content)?;
    }
    Ok(Some(content))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_nul_in_probe_makes_file_binary() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        let mut content = vec![b'a'; BINARY_PROBE_BYTES as usize];
        content.push(0);

        fs::write(&path, &content).unwrap();
        assert_eq!(read_text_file(&path).as_ref(), Ok(&content));

        fs::write(&path, &content[1..]).unwrap();
        assert_eq!(read_text_file(&path), Err(OmissionReason::Binary));
    }

    #[test]
    fn symlink_is_not_followed() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("link");
        fs::write(directory.path().join("file"), "text").unwrap();
        std::os::unix::fs::symlink("file", &path).unwrap();

        assert_eq!(read_text_file(&path), Err(OmissionReason::Symlink));
    }
}

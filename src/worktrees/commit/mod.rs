//! The only way in which gwt commits a user's work.
//!
//! A file that is rarely committed on purpose, such as one with a secret, is committed only if the
//! user has staged it.

mod violations;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::violations::{Violation, find_content_violation, has_secret_name};
use super::include::list_copied_files;
use crate::error::user_error;
use crate::git::{self, Repo, StatusEntry, UndoableCommit};
use crate::store::{format_path, read_text};
use crate::text::format_list;

/// GitHub rejects a larger file, and it could be removed only by rewriting the history.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// Commits exactly `files`, which the caller has shown to the user.
pub fn commit_files(
    repo: &Repo,
    worktree: &Path,
    files: &[StatusEntry],
    message: &str,
) -> Result<UndoableCommit> {
    check_committable(repo, worktree, files)?;
    repo.commit_files(worktree, files, message)
}

/// Fails if [`commit_files`] would reject `files`.
pub fn check_committable(repo: &Repo, worktree: &Path, files: &[StatusEntry]) -> Result<()> {
    for file in files {
        if file.is_edited_submodule || file.is_nested_repository() {
            let path = format_path(&worktree.join(&file.path));
            return Err(user_error(
                format!("{path} is a repository with work that no commit here would contain"),
                "Commit that work there, or move the repository away.",
            ));
        }
    }

    let mut copied_files = HashSet::new();
    if files.iter().any(StatusEntry::is_new_on_disk) {
        copied_files = list_copied_files(repo, worktree)?;
    }
    let mut violations = Vec::new();
    for file in files.iter().filter(|file| file.is_unstaged()) {
        if let Some(violation) = find_violation(worktree, file, &copied_files)? {
            violations.push(format!("{}: {violation}", file.path.display()));
        }
    }
    if violations.is_empty() {
        return Ok(());
    }

    Err(user_error(
        format!(
            "gwt commits these files only if you have staged them, so nothing was changed:{}",
            format_list(violations)
        ),
        format!(
            "Fix, delete or ignore them in {}. To commit one as it is, stage it with `git add`.",
            format_path(worktree)
        ),
    ))
}

/// Returns the reason not to commit the unstaged changes of `file`.
fn find_violation(
    worktree: &Path,
    file: &StatusEntry,
    copied_files: &HashSet<PathBuf>,
) -> Result<Option<Violation>> {
    let path = worktree.join(&file.path);
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(None);
    };
    if file.is_new_on_disk() && copied_files.contains(&file.path) {
        return Ok(Some(Violation::CopiedByGwt));
    }
    if !metadata.is_file() || file.is_deleted() {
        return Ok(None);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Ok(Some(Violation::Oversized {
            max_bytes: MAX_FILE_BYTES,
        }));
    }
    if file.is_new_on_disk() && metadata.len() > 0 && has_secret_name(&file.path) {
        return Ok(Some(Violation::SecretName));
    }

    let text = read_text(&path, MAX_FILE_BYTES)?.text;
    let violation = find_content_violation(&file.path, &text);
    if violation.is_none() || file.is_new_on_disk() {
        return Ok(violation);
    }

    // Lines that are in the index are committed already, or were staged by the user.
    let staged_bytes = git::read_staged_file(worktree, &file.path)?;
    let (staged_text, ..) = encoding_rs::UTF_8.decode(&staged_bytes);
    let new_text = select_new_lines(&text, &staged_text);
    Ok(find_content_violation(&file.path, &new_text))
}

/// Returns the lines of `text` that `staged_text` lacks.
///
/// The delimiters of a private key are kept, since a key that replaces another has the same ones.
fn select_new_lines(text: &str, staged_text: &str) -> String {
    let staged_lines: HashSet<&str> = staged_text.split(['\r', '\n']).collect();
    let new_lines: Vec<&str> = text
        .lines()
        .filter(|line| !staged_lines.contains(line) || is_key_delimiter(line))
        .collect();
    new_lines.join("\n")
}

fn is_key_delimiter(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("-----") && line.ends_with("KEY-----")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn staged_lines_are_omitted() {
        assert_eq!(select_new_lines("a\r\nb\r\nc\r\n", "a\r\nc\r\n"), "b");
    }

    #[test]
    fn staged_key_delimiter_is_kept() {
        let new_text = select_new_lines(
            "-----BEGIN EXAMPLE KEY-----\nnew\n",
            "-----BEGIN EXAMPLE KEY-----\nold\n",
        );

        assert_eq!(new_text, "-----BEGIN EXAMPLE KEY-----\nnew");
    }
}

//! The files of a commit, read without a checkout.

use std::path::Path;

use anyhow::{Context, Result};

use super::command::Git;
use super::{Oid, Repo};

impl Repo {
    /// Returns the content of each of `paths` in `revision`, or `None` if it has no such file.
    pub fn read_committed_files(
        &self,
        revision: &str,
        paths: &[&Path],
    ) -> Result<Vec<Option<Vec<u8>>>> {
        read_files(self.git(), revision, paths)
    }

    /// Returns true if `path` is a directory of `revision`, or a symlink to one in its tree.
    pub fn has_committed_directory(&self, revision: &str, path: &Path) -> Result<bool> {
        let mut input = format!("{revision}:").into_bytes();
        input.extend_from_slice(path.as_os_str().as_encoded_bytes());
        input.push(0);
        let object_type = self
            .git()
            .offline()
            .args(["cat-file", "--batch-check=%(objecttype)"])
            .args(["--follow-symlinks", "-z"])
            .stdin_bytes(&input)?
            .read_text()?;
        Ok(object_type == "tree")
    }

    /// Returns the id of the object that each commit has at the path paired with it, if any.
    ///
    /// No path in `locations` may contain a newline.
    pub fn resolve_object_ids(&self, locations: &[(&Oid, &Path)]) -> Result<Vec<Option<Oid>>> {
        if locations.is_empty() {
            return Ok(Vec::new());
        }

        let mut input = Vec::new();
        for (commit, path) in locations {
            input.extend_from_slice(commit.as_str().as_bytes());
            input.push(b':');
            input.extend_from_slice(path.as_os_str().as_encoded_bytes());
            input.push(b'\n');
        }
        let lines = self
            .git()
            .offline()
            .args(["cat-file", "--batch-check=%(objectname)", "--buffer"])
            .stdin_bytes(&input)?
            .read_lines()?;

        // Each line is an object id, or "NAME missing".
        Ok(lines
            .into_iter()
            .map(|line| (!line.contains(' ')).then(|| Oid::new(line)))
            .collect())
    }
}

/// Returns the content of each of `relative_paths` at the merge base of `worktree` and the main
/// checkout, or `None` if that commit has no such file.
pub fn read_merge_base_files(
    worktree: &Path,
    relative_paths: &[&Path],
) -> Result<Vec<Option<Vec<u8>>>> {
    let merge_base = Git::new(worktree)
        .offline()
        .args(["merge-base", "HEAD", "main-worktree/HEAD"])
        .read_text()?;
    read_files(Git::new(worktree), &merge_base, relative_paths)
}

/// Reads `relative_paths` from `revision`, following symlinks within its tree.
fn read_files(git: Git, revision: &str, relative_paths: &[&Path]) -> Result<Vec<Option<Vec<u8>>>> {
    if relative_paths.is_empty() {
        return Ok(Vec::new());
    }

    let object_names = relative_paths
        .iter()
        .map(|path| format_object_name(revision, path));
    let output = git
        .offline()
        .args(["cat-file", "--batch=%(objecttype) %(objectsize)"])
        .arg("--follow-symlinks")
        .stdin_lines(object_names)?
        .read_bytes()?;
    parse_blobs(&output, relative_paths.len())
}

/// Returns `REVISION:PATH`, or the name of the root tree if `path` is not a single line of UTF-8.
///
/// git echoes the name of a missing object, in which a newline could imitate the next header.
fn format_object_name(revision: &str, path: &Path) -> String {
    match path.to_str() {
        Some(path) if !path.contains(['\n', '\r']) => format!("{revision}:{path}"),
        _ => format!("{revision}:"),
    }
}

/// Parses `object_count` objects from `git cat-file --batch`. Any but a blob yields `None`.
fn parse_blobs(mut output: &[u8], object_count: usize) -> Result<Vec<Option<Vec<u8>>>> {
    let mut blobs = Vec::new();
    for _ in 0..object_count {
        let header_length = output
            .iter()
            .position(|byte| *byte == b'\n')
            .context("git cat-file skipped a file")?;
        let header = String::from_utf8_lossy(&output[..header_length]);
        output = &output[header_length + 1..];

        // Every header but "NAME missing" is "TYPE SIZE", and is followed by that many bytes.
        if let Some((object_type, size)) = header.rsplit_once(' ')
            && let Ok(size) = size.parse::<usize>()
        {
            let (body, rest) = output
                .split_at_checked(size + 1)
                .context("git cat-file truncated a file")?;
            blobs.push((object_type == "blob").then(|| body[..size].to_vec()));
            output = rest;
        } else {
            blobs.push(None);
        }
    }
    Ok(blobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blobs_have_content() {
        let output = b"blob 3\na\nb\nHEAD:x 1 missing\ntree 2\nzz\nblob 0\n\n";

        let blobs = parse_blobs(output, 4).unwrap();

        assert_eq!(
            blobs,
            [Some(b"a\nb".to_vec()), None, None, Some(Vec::new())]
        );
    }

    #[test]
    fn truncated_blob_is_error() {
        let error = parse_blobs(b"blob 9\nabc", 1).unwrap_err();

        assert_eq!(error.to_string(), "git cat-file truncated a file");
    }

    #[test]
    fn object_name_omits_path_with_newline() {
        assert_eq!(format_object_name("HEAD", Path::new("a\nblob 1")), "HEAD:");
    }
}

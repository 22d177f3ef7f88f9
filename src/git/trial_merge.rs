//! Merges that do not modify the repository: their objects go to a temporary object directory.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::changed_file::parse_changed_files;
use super::command::{Git, path_from_bytes};
use super::diff_tree::NEUTRAL_DIFF_OPTIONS;
use super::gc_roots::write_commit_object;
use super::index::{copy_index, get_index_path, stage_files};
use super::{ChangedFile, Oid, Repo, StatusEntry};
use crate::process::TempDir;

/// A temporary object directory for merges. The objects that it creates are deleted with it.
pub struct TrialMerger<'a> {
    repo: &'a Repo,
    object_directory: TempDir,
}

/// The result of merging two commits.
#[derive(Debug, PartialEq)]
pub struct TrialMergeResult {
    /// The merged tree, which has conflict markers unless the merge is clean.
    pub tree: Oid,
    pub is_clean: bool,
    /// The conflicted paths. Some conflicts have no path, so it may be empty in an unclean merge.
    pub conflicts: Vec<PathBuf>,
}

impl<'a> TrialMerger<'a> {
    /// Creates an empty object directory that has the one of `repo` as its alternate.
    pub fn new(repo: &'a Repo) -> Result<Self> {
        let object_directory = TempDir::new()?;
        let info_directory = object_directory.path().join("info");
        let alternate = repo.common_dir.join("objects");
        fs::create_dir(&info_directory)?;
        fs::write(
            info_directory.join("alternates"),
            alternate.as_os_str().as_encoded_bytes(),
        )
        .context("cannot write to the temporary directory")?;
        Ok(Self {
            repo,
            object_directory,
        })
    }

    /// Creates a child of `head` with the staged content of `worktree`, and `files` as on disk.
    pub fn create_snapshot_commit(
        &self,
        worktree: &Path,
        head: &Oid,
        files: &[&StatusEntry],
    ) -> Result<Oid> {
        let index_path = NamedTempFile::new_in(self.object_directory.path())?.into_temp_path();
        copy_index(&get_index_path(worktree)?, &index_path)?;

        stage_files(|| self.build_index_command(worktree, &index_path), files)?;
        let tree = self
            .build_index_command(worktree, &index_path)
            .arg("write-tree")
            .read_oid()?;
        self.write_commit(&tree, &[head])
    }

    /// Creates a commit with the tree of `commit` that descends from both `commit` and `parent`.
    pub fn add_parent(&self, commit: &Oid, parent: &Oid) -> Result<Oid> {
        let tree = self
            .resolve_trees([commit])?
            .pop()
            .context("git cat-file skipped a commit")?;
        self.write_commit(&tree, &[commit, parent])
    }

    /// Merges each pair of commits, in one git process.
    pub fn merge_pairs(&self, commit_pairs: &[(Oid, Oid)]) -> Result<Vec<TrialMergeResult>> {
        if commit_pairs.is_empty() {
            return Ok(Vec::new());
        }

        let lines = commit_pairs
            .iter()
            .map(|(ours, theirs)| format!("{ours} {theirs}"));
        let output = self
            .git()
            .args(["merge-tree", "--stdin", "--name-only", "--no-messages"])
            .arg("--allow-unrelated-histories")
            .stdin_lines(lines)?
            .read_bytes()?;
        parse_merge_results(&output, commit_pairs.len()).context("git merge-tree skipped a merge")
    }

    /// Returns the tree of each of `commits`.
    pub fn resolve_trees<'o>(
        &self,
        commits: impl IntoIterator<Item = &'o Oid>,
    ) -> Result<Vec<Oid>> {
        let object_names = commits
            .into_iter()
            .map(|commit| format!("{commit}^{{tree}}"));
        self.git()
            .args(["cat-file", "--batch-check=%(objectname)"])
            .stdin_lines(object_names)?
            .read_oids()
    }

    /// Returns the files that differ between `commit` and `tree`.
    pub fn list_changes(&self, commit: &Oid, tree: &Oid) -> Result<Vec<ChangedFile>> {
        let listing = self
            .build_diff_command()
            .args([commit, tree])
            .read_bytes()?;
        Ok(parse_changed_files(&listing).concat())
    }

    /// Returns the files that differ between each pair of trees, from one git process.
    pub fn compare_trees(&self, tree_pairs: &[(&Oid, &Oid)]) -> Result<Vec<Vec<ChangedFile>>> {
        if tree_pairs.is_empty() {
            return Ok(Vec::new());
        }

        let lines: Vec<String> = tree_pairs
            .iter()
            .map(|(old_tree, new_tree)| format!("{old_tree} {new_tree}"))
            .collect();
        let output = self
            .build_diff_command()
            .arg("--stdin")
            .stdin_lines(&lines)?
            .read_bytes()?;
        parse_tree_diffs(&output, &lines).context("git diff-tree skipped a pair of trees")
    }

    fn git(&self) -> Git {
        self.redirect_objects(self.repo.git())
    }

    /// Makes `git` write objects, including those of Git LFS, to the temporary directory.
    fn redirect_objects(&self, git: Git) -> Git {
        let directory = self.object_directory.path();
        git.offline()
            .env("GIT_OBJECT_DIRECTORY", directory)
            .config("lfs.storage", directory.join("lfs"))
            .config("core.looseCompression", "0")
    }

    fn build_index_command(&self, worktree: &Path, index_path: &Path) -> Git {
        self.redirect_objects(Git::new(worktree))
            .without_hooks()
            .env("GIT_INDEX_FILE", index_path)
            .config("core.splitIndex", "false")
            .config("core.safecrlf", "false")
    }

    fn build_diff_command(&self) -> Git {
        self.git()
            .args(["diff-tree", "-r", "--raw", "-z", "--no-renames"])
            .args(NEUTRAL_DIFF_OPTIONS)
    }

    fn write_commit(&self, tree: &Oid, parents: &[&Oid]) -> Result<Oid> {
        write_commit_object(self.git(), tree, parents.iter().copied(), "Trial")
    }
}

/// Parses `merge_count` results of `git merge-tree --stdin`, or returns `None` if there are fewer.
///
/// Each is a status, a tree, the conflicted paths and an empty field, all terminated by NUL.
fn parse_merge_results(output: &[u8], merge_count: usize) -> Option<Vec<TrialMergeResult>> {
    let mut fields = output.split(|byte| *byte == 0);
    let mut results = Vec::new();
    for _ in 0..merge_count {
        let is_clean = fields.next()? == b"1";
        let tree = Oid::new(String::from_utf8_lossy(fields.next()?));
        let conflicts = fields
            .by_ref()
            .take_while(|path| !path.is_empty())
            .map(path_from_bytes)
            .collect();
        results.push(TrialMergeResult {
            tree,
            is_clean,
            conflicts,
        });
    }
    Some(results)
}

/// Parses the output of `git diff-tree --stdin --raw -z` for `input_lines`, which are tree pairs.
///
/// git echoes each line, and then prints a status record and a path record for each file.
fn parse_tree_diffs(mut output: &[u8], input_lines: &[String]) -> Option<Vec<Vec<ChangedFile>>> {
    let mut file_lists = Vec::new();
    for line in input_lines {
        output = output.strip_prefix(line.as_bytes())?.strip_prefix(b"\n")?;

        let mut diff_length = 0;
        while output[diff_length..].starts_with(b":") {
            let records = output[diff_length..].split_inclusive(|byte| *byte == 0);
            diff_length += records.take(2).map(<[u8]>::len).sum::<usize>();
        }
        let (diff, rest) = output.split_at(diff_length);
        file_lists.push(parse_changed_files(diff).concat());
        output = rest;
    }
    Some(file_lists)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merge_results_have_own_conflicts() {
        let output = ["0", "t1", "a", "b", "", "1", "t2", "", ""].join("\0");
        let conflicted = TrialMergeResult {
            tree: "t1".into(),
            is_clean: false,
            conflicts: vec!["a".into(), "b".into()],
        };
        let clean = TrialMergeResult {
            tree: "t2".into(),
            is_clean: true,
            conflicts: Vec::new(),
        };

        assert_eq!(
            parse_merge_results(output.as_bytes(), 2),
            Some(vec![conflicted, clean])
        );
    }

    #[test]
    fn missing_merge_result_is_detected() {
        assert_eq!(parse_merge_results(b"1\0t1\0\0", 2), None);
    }

    #[test]
    fn tree_diff_path_may_resemble_input_line() {
        let input_lines = ["t1 t2".to_owned(), "t3 t3".to_owned()];
        let output = b"t1 t2\n:100644 100644 aa bb M\0t3 t3\n\0t3 t3\n";
        let file = ChangedFile {
            path: "t3 t3\n".into(),
            old_entry: "100644 aa".into(),
            new_entry: "100644 bb".into(),
        };

        assert_eq!(
            parse_tree_diffs(output, &input_lines),
            Some(vec![vec![file], vec![]])
        );
    }
}

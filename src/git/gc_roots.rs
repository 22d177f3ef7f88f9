//! Protecting the objects of a removed branch or worktree from `git gc`.
//!
//! One keep-alive commit references all of them, and one ref for each trash entry points to it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::command::Git;
use super::{Oid, Repo};
use crate::store::get_unix_time;

/// git pushes no ref that is directly below `refs/`, not even with `--mirror`. So the objects that
/// these refs protect stay local, like the stash.
const KEEPALIVE_REF_PREFIX: &str = "refs/gwt-trash-";
/// The first release used refs that `git push --mirror` sends.
const V1_KEEPALIVE_REF_PREFIX: &str = "refs/gwt/trash/";

/// The refs of an operation in progress, which a reftable does not store as files.
const OPERATION_REFS: [&str; 6] = [
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "ORIG_HEAD",
    "AUTO_MERGE",
    "MERGE_AUTOSTASH",
];

/// The entries of an admin directory that are not scanned for object ids.
const UNSCANNED_NAMES: [&str; 4] = ["index", "modules", "lfs", "FETCH_HEAD"];
/// The lengths of SHA-1 and SHA-256 object ids.
const OID_LENGTHS: [usize; 2] = [40, 64];

/// The objects that have to stay reachable after a removal.
#[derive(Default)]
pub struct GcRoots<'a> {
    pub commits: Vec<&'a Oid>,
    /// A branch, for the commits in its reflog.
    pub branch: Option<&'a str>,
    /// A worktree's admin directory, for its reflog, its refs and any rebase or merge in progress.
    pub admin_dir: Option<&'a Path>,
    /// Whether to include the objects in the worktree's index.
    pub has_staged_changes: bool,
}

/// Object ids, grouped by type.
#[derive(Default)]
struct ObjectSet {
    commits: Vec<Oid>,
    trees: BTreeSet<Oid>,
    blobs: BTreeSet<Oid>,
}

impl ObjectSet {
    /// Parses lines of the form `TYPE OID`, and ignores those for missing objects.
    fn parse(listing: &str) -> Self {
        let mut objects = Self::default();
        for line in listing.lines() {
            match line.split_once(' ') {
                Some(("commit", oid)) => objects.commits.push(Oid::new(oid)),
                Some(("tree", oid)) => {
                    objects.trees.insert(Oid::new(oid));
                }
                Some(("blob", oid)) => {
                    objects.blobs.insert(Oid::new(oid));
                }
                _ => {}
            }
        }
        objects
    }

    /// Returns a tree that references all trees and blobs, and writes one if needed.
    fn ensure_root_tree(&self, git: Git) -> Result<Oid> {
        // Most removals have only commits to protect, and need no new tree.
        if self.blobs.is_empty()
            && self.trees.len() == 1
            && let Some(tree) = self.trees.first()
        {
            return Ok(tree.clone());
        }

        let mut entries = Vec::new();
        for oid in &self.trees {
            entries.push(format!("040000 tree {oid}\t{oid}"));
        }
        for oid in &self.blobs {
            entries.push(format!("100644 blob {oid}\t{oid}"));
        }
        git.arg("mktree").stdin_lines(entries)?.read_oid()
    }
}

impl Repo {
    /// Writes a commit from which all of `roots` are reachable, and returns its id.
    pub fn create_keepalive_commit(&self, roots: &GcRoots) -> Result<Oid> {
        let object_names = self.list_root_object_names(roots)?;
        // The commit needs a tree, and an existing one saves writing another.
        let existing_tree = roots
            .commits
            .first()
            .map(|commit| format!("{commit}^{{tree}}"));
        let listing = self
            .build_roots_command(roots)
            .args(["cat-file", "--batch-check=%(objecttype) %(objectname)"])
            .stdin_lines(object_names.into_iter().chain(existing_tree))?
            .read_text()?;

        let objects = ObjectSet::parse(&listing);
        let tree = objects.ensure_root_tree(self.build_roots_command(roots))?;
        let git = self.build_roots_command(roots);
        write_commit_object(git, &tree, &objects.commits, "Kept for gwt restore")
    }

    /// Points the ref of the trash entry `entry_id` to `keepalive_commit`.
    pub fn create_keepalive_ref(&self, entry_id: &str, keepalive_commit: &Oid) -> Result<()> {
        let ref_name = format!("{KEEPALIVE_REF_PREFIX}{entry_id}");
        self.git()
            .args(["update-ref", &ref_name])
            .arg(keepalive_commit)
            .run()
    }

    /// Deletes the ref of the trash entry `entry_id`, so that its objects can be collected.
    pub fn delete_keepalive_ref(&self, entry_id: &str) -> Result<()> {
        let ref_name = format!("{KEEPALIVE_REF_PREFIX}{entry_id}");
        self.git().args(["update-ref", "-d", &ref_name]).run()
    }

    /// Renames the refs that the first release created, in one transaction.
    pub fn migrate_keepalive_refs(&self) -> Result<()> {
        let listing = self
            .git()
            .args(["for-each-ref", "--format=%(objectname) %(refname)"])
            .arg(V1_KEEPALIVE_REF_PREFIX)
            .read_text()?;

        let mut commands = Vec::new();
        for (oid, old_name) in listing.lines().filter_map(|line| line.split_once(' ')) {
            let new_name = old_name.replacen(V1_KEEPALIVE_REF_PREFIX, KEEPALIVE_REF_PREFIX, 1);
            commands.push(format!("update {new_name} {oid}"));
            commands.push(format!("delete {old_name} {oid}"));
        }
        if commands.is_empty() {
            return Ok(());
        }

        self.git()
            .without_hooks()
            .args(["update-ref", "--stdin"])
            .stdin_lines(commands)?
            .run()
    }

    /// Returns a command that uses the HEAD, refs and index of the worktree of `roots`, if any.
    fn build_roots_command(&self, roots: &GcRoots) -> Git {
        match roots.admin_dir {
            Some(admin_dir) => Git::from_git_dir(admin_dir).offline(),
            None => self.git().offline(),
        }
    }

    /// Returns the object ids and ref names that `roots` refers to. Some may not exist.
    fn list_root_object_names(&self, roots: &GcRoots) -> Result<BTreeSet<String>> {
        let mut names: BTreeSet<String> = roots.commits.iter().map(ToString::to_string).collect();

        if self.uses_reftable() {
            let reflog_commits = self
                .build_roots_command(roots)
                .args(["rev-list", "--walk-reflogs", "--ignore-missing", "HEAD"])
                .args(roots.branch.map(|branch| format!("refs/heads/{branch}")))
                .arg("--")
                .read_lines()?;
            let worktree_refs = self
                .build_roots_command(roots)
                .args(["for-each-ref", "--format=%(objectname)"])
                .args(["refs/worktree", "refs/bisect", "refs/rewritten"])
                .read_lines()?;
            names.extend(reflog_commits);
            names.extend(worktree_refs);
            names.extend(OPERATION_REFS.map(String::from));
        }

        if roots.has_staged_changes {
            let staged_objects = self
                .build_roots_command(roots)
                .args(["rev-list", "--single-worktree", "--objects"])
                .args(["--no-object-names", "--indexed-objects"])
                .args(["--missing=allow-any", "--ignore-missing"])
                .args(["^HEAD^{tree}", "--"])
                .read_lines()?;
            names.extend(staged_objects);
        }

        if let Some(branch) = roots.branch {
            scan_for_oids(&self.get_reflog_path(branch), &mut names);
        }
        if let Some(admin_dir) = roots.admin_dir {
            scan_for_oids(admin_dir, &mut names);
        }
        Ok(names)
    }
}

/// Writes a commit object and returns its id.
///
/// Unlike `git commit-tree`, this needs no configured identity and no signature.
pub(super) fn write_commit_object<'a>(
    git: Git,
    tree: &Oid,
    parents: impl IntoIterator<Item = &'a Oid>,
    message: &str,
) -> Result<Oid> {
    let identity = format!("gwt <> {} +0000", get_unix_time());
    let mut object = format!("tree {tree}\n");
    for parent in parents {
        object += &format!("parent {parent}\n");
    }
    object += &format!("author {identity}\ncommitter {identity}\n\n{message}\n");

    git.args(["hash-object", "-t", "commit", "-w", "--stdin"])
        .stdin_bytes(object.as_bytes())?
        .read_oid()
}

/// Adds every full object id in the files at or under `path` to `oids`.
fn scan_for_oids(path: &Path, oids: &mut BTreeSet<String>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.is_symlink() || name.starts_with("sharedindex") || UNSCANNED_NAMES.contains(&&*name) {
        return;
    }

    if let Ok(entries) = fs::read_dir(path) {
        for entry in entries.flatten() {
            scan_for_oids(&entry.path(), oids);
        }
    } else if path.is_file() {
        let content = fs::read(path).unwrap_or_default();
        for word in content.split(|byte| !byte.is_ascii_hexdigit()) {
            if OID_LENGTHS.contains(&word.len()) {
                oids.insert(String::from_utf8_lossy(word).into_owned());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn object_set_ignores_missing_objects() {
        let objects = ObjectSet::parse("commit aa\nORIG_HEAD missing\ntree bb\nblob cc\ntree bb");

        assert_eq!(objects.commits, ["aa"]);
        assert_eq!(Vec::from_iter(objects.trees), ["bb"]);
        assert_eq!(Vec::from_iter(objects.blobs), ["cc"]);
    }

    #[test]
    fn scan_finds_full_oids_outside_unscanned_files() {
        let temp_dir = tempfile::tempdir().unwrap();
        let admin_dir = temp_dir.path();
        let sha1 = "a".repeat(40);
        let sha256 = "b".repeat(64);
        fs::create_dir(admin_dir.join("logs")).unwrap();
        fs::write(
            admin_dir.join("logs/HEAD"),
            format!("{sha1} {sha256} abc1234\n"),
        )
        .unwrap();
        fs::write(admin_dir.join("FETCH_HEAD"), "c".repeat(40)).unwrap();

        let mut oids = BTreeSet::new();
        scan_for_oids(admin_dir, &mut oids);

        assert_eq!(oids, BTreeSet::from([sha1, sha256]));
    }
}

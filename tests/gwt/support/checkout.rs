//! Setting up and inspecting branches, worktrees and commits.

use std::path::PathBuf;

use super::env::IntoArgs;
use super::{CommandOutput, TestEnv};

/// A worktree of a [`TestEnv`]. Relative paths that are passed to methods start at its root.
pub struct Checkout<'a> {
    env: &'a TestEnv,
    /// The root directory.
    pub path: PathBuf,
}

impl TestEnv {
    /// Returns the main worktree.
    pub fn main_worktree(&self) -> Checkout<'_> {
        Checkout {
            env: self,
            path: self.repo.clone(),
        }
    }

    /// Returns the worktree called `name` at its default path, without creating it.
    pub fn worktree(&self, name: &str) -> Checkout<'_> {
        Checkout {
            env: self,
            path: self.worktree_path(name),
        }
    }

    /// Returns the worktree of `branch`, which `gwt add` creates if it is missing.
    #[track_caller]
    pub fn add_worktree(&self, branch: &str) -> Checkout<'_> {
        self.run_gwt_add(["add", branch])
    }

    /// Creates `branch` from `base` with `gwt add` and returns its worktree.
    #[track_caller]
    pub fn add_worktree_with_base(&self, branch: &str, base: &str) -> Checkout<'_> {
        self.run_gwt_add(["add", branch, "--base", base])
    }

    #[track_caller]
    fn run_gwt_add(&self, args: impl IntoArgs) -> Checkout<'_> {
        let output = self.run_gwt(args).assert_success();
        Checkout {
            env: self,
            path: output.stdout.trim_end().into(),
        }
    }

    /// Runs git, which must succeed, in the main worktree and returns its trimmed stdout.
    #[track_caller]
    pub fn run_git(&self, args: impl IntoArgs) -> String {
        self.main_worktree().run_git(args)
    }

    /// Commits a file in the main worktree, as [`Checkout::commit_file`] does.
    #[track_caller]
    pub fn commit_file(&self, path: &str, content: &str) {
        self.main_worktree().commit_file(path, content);
    }

    /// Returns the object id that `revision` names.
    #[track_caller]
    pub fn rev_parse(&self, revision: &str) -> String {
        self.run_git(["rev-parse", "--verify", revision])
    }

    /// Returns the names of the local branches, sorted.
    #[track_caller]
    pub fn list_branches(&self) -> Vec<String> {
        let names = self.run_git("for-each-ref --format=%(refname:lstrip=2) refs/heads");
        names.lines().map(String::from).collect()
    }

    /// Asserts that `main` is the only branch and that the main worktree is the only worktree.
    #[track_caller]
    pub fn assert_nothing_created(&self) {
        assert_eq!(self.list_branches(), ["main"]);
        assert_eq!(self.run_git("worktree list").lines().count(), 1);
        assert!(!self.path("shop.worktrees").exists());
    }
}

impl Checkout<'_> {
    /// Writes a file and creates its parent directories.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.env
            .write(self.path.join(path).to_str().unwrap(), content);
        self
    }

    /// Returns the content of a file that must exist.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path.join(path)).unwrap()
    }

    /// Writes a file and commits it, with `path` as the commit message.
    #[track_caller]
    pub fn commit_file(&self, path: &str, content: &str) -> &Self {
        self.write(path, content);
        self.run_git(["add", "--", path]);
        self.run_git(["commit", "-qm", path]);
        self
    }

    /// Runs git, which must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn run_git(&self, args: impl IntoArgs) -> String {
        let mut command = self.env.command("git");
        command.current_dir(&self.path).args(args.into_args());
        let output = self.env.run_command(&mut command).assert_success();
        output.stdout.trim().into()
    }

    /// Runs gwt in this worktree.
    #[track_caller]
    pub fn run_gwt(&self, args: impl IntoArgs) -> CommandOutput {
        self.env.run_gwt_in(&self.path, args)
    }

    /// Runs a shell script, which must succeed, in this worktree and returns its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let directory = shlex::try_quote(self.path.to_str().unwrap()).unwrap();
        self.env.sh(&format!("cd {directory}\n{script}"))
    }
}

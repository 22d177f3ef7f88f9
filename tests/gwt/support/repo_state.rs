//! Descriptions of a repository's state, for comparing it before and after a command.

use super::{CommandOutput, TestEnv};

impl TestEnv {
    /// Returns the names in the root tree of `revision`.
    #[track_caller]
    pub fn list_tree(&self, revision: &str) -> Vec<String> {
        let names = self.run_git(["ls-tree", "--name-only", revision]);
        names.lines().map(String::from).collect()
    }

    /// Returns how many worktrees git has registered, including the main one.
    #[track_caller]
    pub fn count_worktrees(&self) -> usize {
        self.run_git("worktree list").lines().count()
    }

    /// Runs gwt and asserts that it exits with 1 and has not created, moved or deleted a ref.
    #[track_caller]
    pub fn run_gwt_rejected(&self, args: &str) -> CommandOutput {
        let refs_before = self.run_git("for-each-ref");
        let output = self.run_gwt(args).assert_exit_code(1);
        assert_eq!(self.run_git("for-each-ref"), refs_before, "{output:?}");
        output
    }

    /// Runs `gwt list` and sorts the rows below the header by name. gwt orders them by time in
    /// whole seconds, which depends on how fast the test runs.
    #[track_caller]
    pub fn run_sorted_list(&self) -> CommandOutput {
        let mut output = self.run_gwt("list").assert_success();
        let mut lines: Vec<&str> = output.stdout.split_inclusive('\n').collect();
        lines[1..].sort();
        output.stdout = lines.concat();
        output
    }

    /// Describes the worktree `name` completely: status, index, reflogs, branch configuration,
    /// submodules, and the inode, mode and content of each file.
    #[track_caller]
    pub fn describe_worktree(&self, name: &str) -> String {
        self.link_program("find");
        self.worktree(name).sh(r#"export GIT_OPTIONAL_LOCKS=0
            git status --porcelain=v2 --branch --ignored -uall
            git ls-files -sv
            git diff --cached
            git reflog
            git reflog "$(basename "$PWD")" --
            git config --get-regexp '^branch' || true
            git fsck --no-dangling 2>&1
            git worktree list --porcelain
            gwt list --json | grep -v committedAt
            git submodule foreach 'git status -s; git log'
            find . | sort | while read -r path; do
                ls -ldi "$path" | cut -c1-22
                echo "$path"
                [ ! -f "$path" ] || git hash-object "$path"
            done"#)
    }

    /// Asserts that removing the only linked worktree, collecting garbage and restoring the
    /// worktree changes nothing and leaves the trash empty.
    #[track_caller]
    pub fn assert_restore_round_trip(&self, name: &str) {
        let path = self.worktree_path(name);
        let state_before = self.describe_worktree(name);

        self.run_gwt(["remove", path.to_str().unwrap(), "--force"])
            .assert_success();
        self.run_git("worktree prune");
        self.run_git("reflog expire --expire=now refs/heads/main");
        self.run_git("gc -q --prune=now");
        assert!(!path.exists());
        assert_eq!(self.count_worktrees(), 1);

        self.run_gwt("restore").assert_success();
        assert_eq!(self.describe_worktree(name), state_before);
        assert_eq!(self.run_git("for-each-ref refs/gwt*"), "");
        assert_eq!(self.run_gwt_json("trash --json"), serde_json::json!([]));
        assert_eq!(self.sh("ls -A ~/shop.worktrees"), name);
    }

    /// Asserts that the worktree at `path` is checked out, clean and not locked.
    #[track_caller]
    pub fn assert_worktree_ready(&self, path: &str) {
        let path = self.path(path);
        let directory = path.to_str().unwrap();
        assert_eq!(self.run_git(["-C", directory, "status", "--porcelain"]), "");
        assert_eq!(std::fs::read_to_string(path.join("file")).unwrap(), "one\n");
        let worktrees = self.run_git(["-C", directory, "worktree", "list", "--porcelain"]);
        assert!(!worktrees.contains("locked"), "{worktrees}");
    }
}

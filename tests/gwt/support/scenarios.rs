//! Repository states that the tests of several modules start from.

use serde_json::json;

use super::{TestEnv, agent_entry};

impl TestEnv {
    /// Creates a clone of `~/server`, whose branch `topic` adds the file `theirs` to `main`.
    pub fn with_clone() -> Self {
        let env = Self::without_repo();
        env.sh("git init -q ~/server
            cd ~/server
            commit_file file 1
            git switch -qc topic
            commit_file theirs 1
            git switch -q main
            git clone -q . ~/shop");
        env
    }

    /// Creates the worktree `x`, which has committed `a` and has staged and unstaged lines in `b`.
    /// `main` has committed `m` since.
    pub fn with_diverged_worktree() -> Self {
        let env = Self::new();
        let worktree = env.add_worktree("x");
        worktree.commit_file("a", "1\n").write("b", "staged\n");
        worktree.run_git("add b");
        worktree.write("b", "staged\nunstaged\n");
        env.commit_file("m", "1\n");
        env
    }

    /// Creates the state of [`Self::with_diverged_worktree`] and the agents `a` and `b`. Both
    /// append their branch to the file `made` and print `Done`, interactively or headless.
    pub fn with_diverged_worktree_and_agents() -> Self {
        let env = Self::with_diverged_worktree();
        env.install_program("fake", "echo $GWT_BRANCH >>made; echo Done");
        let args = json!({"promptArgs": ["{prompt}"], "headlessArgs": ["{prompt}"]});
        env.write_global_agents([agent_entry("a", args.clone()), agent_entry("b", args)]);
        env
    }

    /// Creates the worktrees `a` to `e`. These pairs conflict: `a` and `b` in `file`, `b` and `c`
    /// in `both`, `d` and `e` in `long`, and `d` and `main` in `late`. `c` also edits `long`, but
    /// without a conflict.
    pub fn with_conflicting_worktrees() -> Self {
        let env = Self::new();
        env.sh("commit_file long $(seq 30)
            cd_worktree a; commit_file file a
            cd_worktree b; echo b >file; echo b >both
            cd_worktree c; echo c >both; commit_file long 0 $(seq 30)
            cd_worktree d; commit_file long $(seq 31); commit_file late d
            cd_worktree main; commit_file late main
            cd_worktree e; commit_file long $(seq 30) e");
        env
    }

    /// Creates a repository with the file `z`, whose required smudge filter runs `script`.
    pub fn with_smudge_filter(script: &str) -> Self {
        let env = Self::new();
        env.commit_file("z", "z\n");
        env.commit_file(".gitattributes", "z filter=f\n");
        env.run_git("config filter.f.required true");
        env.run_git("config filter.f.clean cat");
        env.run_git("config filter.f.smudge smudge");
        env.write_script("bin/smudge", script);
        env
    }

    /// Creates a repository that stores its refs in a reftable, or skips the test on an older git.
    pub fn with_reftable() -> Option<Self> {
        let env = Self::without_repo();
        if !env.require_git_version(2, 45) {
            return None;
        }
        env.run_git("init -q --ref-format=reftable");
        env.commit_file("file", "one\n");
        Some(env)
    }

    /// Creates a worktree for `branch`, commits a file of that name, and merges it with git.
    #[track_caller]
    pub fn add_merged_worktree(&self, branch: &str) {
        self.add_worktree(branch).commit_file(branch, "1\n");
        self.run_git(["merge", "-q", branch]);
    }

    /// Makes every later git command run the shell script `prelude` first, with git's arguments.
    pub fn intercept_git(&self, prelude: &str) {
        std::fs::rename(self.path("bin/git"), self.path("bin/real-git")).unwrap();
        // git takes any other program name for the name of a subcommand.
        let run_git = r#"exec bash -c 'exec -a git real-git "$@"' - "$@""#;
        self.write_script("bin/git", &format!("{prelude}\n{run_git}"));
    }
}

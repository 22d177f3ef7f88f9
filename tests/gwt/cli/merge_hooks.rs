//! The user's git hooks run in every worktree, even when they are not tracked.

use expect_test::expect;

use crate::support::TestEnv;

/// What the hook of [`install_rejecting_hook`] prints.
const HOOK_MESSAGE: &str = "Rejected by the hook";

fn install_rejecting_hook(env: &TestEnv, hooks_path: &str) {
    let script = format!("echo {HOOK_MESSAGE} >&2; exit 1");
    env.write_script(&format!("shop/{hooks_path}/pre-commit"), &script);
}

#[test]
fn generated_hooks_run_in_new_worktree() {
    for ignore_script in [
        "echo '*' >.hooks/_/.gitignore",
        "commit_file .gitignore .hooks",
        ":",
    ] {
        let env = TestEnv::new();
        install_rejecting_hook(&env, ".hooks/_");
        env.sh(ignore_script);
        env.run_git("config core.hooksPath .hooks/_");

        assert_eq!(env.add_worktree("x").run_git("status -s"), "");

        env.run_shell("cd_worktree x; commit_file work 1")
            .assert_failure(HOOK_MESSAGE);
        let output = env.run_gwt_rejected("merge x -m Work");
        output.assert_snapshot(expect![[r#"
            --- stderr
            Uncommitted in x:
              A  work
            Rejected by the hook
            error: x was not merged, and is as it was (uncommitted: work): git did not create the commit, for the reason that it or a hook gives above
            --- exit status: 1
        "#]]);
    }
}

#[test]
fn merge_runs_hooks_that_worktree_lacks() {
    for hooks_path in [".hooks", ".git/hooks", "../hooks"] {
        let env = TestEnv::new();
        install_rejecting_hook(&env, hooks_path);
        env.add_worktree("x").write("work", "work\n");
        env.run_git(["config", "core.hooksPath", hooks_path]);

        env.run_gwt_rejected("merge x -m Work")
            .assert_stderr_contains(HOOK_MESSAGE);
    }
}

#[test]
fn worktree_created_by_git_gets_generated_hooks_on_first_use() {
    let env = TestEnv::new();
    install_rejecting_hook(&env, ".hooks");
    env.run_git("config core.hooksPath .hooks");
    env.run_git("worktree add -qb x ../x");

    env.add_worktree("x");

    env.run_shell("cd ../x; commit_file work 1")
        .assert_failure(HOOK_MESSAGE);
}

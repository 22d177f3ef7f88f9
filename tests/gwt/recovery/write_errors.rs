//! Writes that fail: no file can grow, or gwt's directory in the home cannot be created.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

/// Creates the worktree `x` with uncommitted changes, the trash entry `y`, and a launch record.
fn create_with_worktree_and_trash() -> TestEnv {
    let env = TestEnv::with_diverged_worktree_and_agents();
    env.run_gwt("run main -a a").assert_success();
    std::fs::remove_file(env.path("shop/made")).unwrap();
    env.add_worktree("y").write("y", "y\n");
    env.run_gwt("remove y --force").assert_success();
    env
}

/// Runs gwt with a file size limit of 0, so that every write to a file fails.
fn run_without_file_writes(env: &TestEnv, args: &str) -> CommandOutput {
    env.run_shell(&format!("trap '' XFSZ; ulimit -f 0; gwt {args}"))
        .replace_matches(r"File too large \(os error \d+\)", "[EFBIG]")
}

/// Asserts that `gwt ARGS` fails without file writes and changes nothing, and that a merge and a
/// restore work afterwards. Returns the output of the failed command.
#[track_caller]
fn run_failing_command(args: &str) -> CommandOutput {
    let env = create_with_worktree_and_trash();
    let describe_repository = "git for-each-ref
        git worktree list
        git status -s
        gwt trash --json | grep '\"id\"'
        cd ~/shop.worktrees/x
        git status -s
        cat a b";
    let state_before = env.sh(describe_repository);

    let output = run_without_file_writes(&env, args).assert_exit_code(1);

    assert_eq!(env.sh(describe_repository), state_before, "{output:?}");
    env.run_gwt("merge x -m Work").assert_success();
    assert_eq!(env.sh("cat a b"), "1\nstaged\nunstaged");
    env.run_gwt("restore y").assert_success();
    assert_eq!(env.worktree("y").read("y"), "y\n");
    output
}

#[test]
fn list_works_without_file_writes() {
    let env = create_with_worktree_and_trash();

    let output = run_without_file_writes(&env, "list --branches").assert_success();

    assert!(output.stdout.contains("+3"), "{output:?}");
}

#[test]
fn add_changes_nothing_without_file_writes() {
    let output = run_failing_command("add z");
    output.assert_snapshot(expect![[r#"
        --- stderr
        z: new branch from main, in ~/shop.worktrees/z
        error: git branch failed: [git error]
        --- exit status: 1
    "#]]);
}

#[test]
fn remove_changes_nothing_without_file_writes() {
    let output = run_failing_command("remove x --force");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: git mktree failed: [git error]
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_changes_nothing_without_file_writes() {
    let output = run_failing_command("merge x -m Work");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: cannot write to the temporary directory: [EFBIG]
        --- exit status: 1
    "#]]);
}

#[test]
fn race_changes_nothing_without_file_writes() {
    let output = run_failing_command("race r -a a -a b -p go");
    output.assert_snapshot(expect![[r#"
        --- stderr
        r-a: new branch from main, in ~/shop.worktrees/r-a
        error: git branch failed: [git error]
        r-b: new branch from main, in ~/shop.worktrees/r-b
        error: git branch failed: [git error]
        error: no attempt could be started
        --- exit status: 1
    "#]]);
}

#[test]
fn restore_loses_nothing_without_file_writes() {
    let env = create_with_worktree_and_trash();

    let output = run_without_file_writes(&env, "restore y");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: y was not restored: cannot write ~/shop/.git/gwt/trash/[id].kept/entry.json: [EFBIG]
        --- exit status: 1
    "#]]);

    env.run_gwt("merge x -m Work").assert_success();
    if !env.worktree_path("y").exists() {
        env.run_gwt("restore y").assert_success();
    }
    assert_eq!(env.add_worktree("y").read("y"), "y\n");
}

#[test]
fn launch_and_merge_work_when_home_is_not_writable() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "echo made >made");
    // File permissions do not restrict root, but nobody can create a directory below /dev/null.
    std::os::unix::fs::symlink("/dev/null/none", env.path(".gwt")).unwrap();

    for args in ["run x -a claude", "list", "agents", "ps"] {
        env.run_gwt(args).assert_success();
    }
    env.open_dashboard()
        .press("/x<tab><enter>")
        .wait_for_text("Launch on x")
        .press("<tab>")
        .wait_for_text("1 uncommitted file");
    env.run_gwt("merge x -m Work").assert_success();

    assert_eq!(env.read("shop/made"), "made\n");
}

//! A closed stdout neither aborts a command's work nor hides its failure.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

/// Runs gwt with a stdout whose reader has closed the pipe.
fn run_with_closed_stdout(env: &TestEnv, args: &str) -> CommandOutput {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);

    let mut command = env.command("gwt");
    command.args(args.split(' ')).stdout(writer);
    CommandOutput::new(command.output().unwrap(), &env.home)
}

#[test]
fn delegate_completes_run() {
    let env = TestEnv::with_headless_agent("seq 100000; touch ~/finished");

    let output = run_with_closed_stdout(&env, "delegate x -p go --json");

    output.assert_success().assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] succeeded, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        --- exit status: 0
    "#]]);
    assert!(env.path("finished").exists());
}

#[test]
fn delegate_reports_failure() {
    let env = TestEnv::with_headless_agent("seq 100000; exit 3");

    let output = run_with_closed_stdout(&env, "delegate x -p go --json");

    output.assert_exit_code(1).assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: A did not succeed: the agent exited with code 3
        --- exit status: 1
    "#]]);
}

#[test]
fn race_reports_failure() {
    let env = TestEnv::with_headless_agent("seq 100000; exit 3");

    let output = run_with_closed_stdout(&env, "race r -a a -p go --json");

    output.assert_exit_code(1).assert_snapshot(expect![[r#"
        --- stderr
        r-a: new branch from main, in ~/shop.worktrees/r-a
        r-a  started
        r-a  failed: the agent exited with code 3
        error: no attempt succeeded and passed
        hint: `gwt logs BRANCH` shows what happened in one.
        --- exit status: 1
    "#]]);
}

#[test]
fn read_only_commands_exit_quietly() {
    let env = TestEnv::with_headless_agent("seq 100000");
    env.sh("gwt delegate x -p go");

    for args in [
        "logs",
        "logs --json",
        "list --json",
        "shell-init bash",
        "cd x",
    ] {
        let output = run_with_closed_stdout(&env, args).assert_success();
        assert_eq!(output.stderr, "", "{args}");
    }
}

#[test]
fn clean_removes_merged_worktree() {
    let env = TestEnv::new();
    env.add_worktree("merged").commit_file("new", "new\n");
    env.run_git("merge -q merged");

    run_with_closed_stdout(&env, "clean --yes --json").assert_success();

    assert!(!env.worktree_path("merged").exists());
}

#[test]
fn config_check_and_doctor_keep_failure_status() {
    let env = TestEnv::new();
    env.write(".gwt/tools.json", "{");

    for args in ["config check --json", "doctor --json"] {
        run_with_closed_stdout(&env, args).assert_exit_code(1);
    }
}

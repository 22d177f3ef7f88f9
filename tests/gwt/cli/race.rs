//! `gwt race`, `gwt compare` and `gwt pick`.

use expect_test::expect;
use serde_json::json;

use crate::support::{SnapshotLog, TestEnv, agent_entry, collect_field};

/// Creates an environment with three agents, which first run `prelude`. Then `a` and `b` write
/// their id to the file `result`, and `c` fails.
fn create_env(prelude: &str) -> TestEnv {
    let env = TestEnv::new();
    let script = r#"[ $GWT_AGENT != c ] || exit 3
        echo $GWT_AGENT >result; echo "I am $GWT_AGENT""#;
    env.install_program("fake", &format!("{prelude}\n{script}"));
    env.write_global_agents(
        ["a", "b", "c"].map(|id| agent_entry(id, json!({"headlessArgs": ["{prompt}"]}))),
    );
    env
}

/// Creates an environment with the finished race `fix`, whose name is also a branch. Only the
/// attempt `fix-b` passes the check.
fn create_env_with_finished_race() -> TestEnv {
    let env = create_env("");
    env.sh("git branch fix; gwt race fix -a c -a a -a b -p go --check 'grep b result'");
    env
}

#[test]
fn race_runs_attempts_concurrently() {
    // No attempt finishes until all three have started.
    let env = create_env("until [ -e ~/calls/2 ]; do sleep 0.01; done");

    let attempts = env.run_gwt_json("race x -a c -a a -a b -p go --json");

    assert_eq!(
        collect_field(&attempts, "state"),
        json!(["failed", "succeeded", "succeeded"])
    );
}

#[test]
fn race_limits_concurrency_to_jobs() {
    let env = create_env("mkdir ~/lock || exit 9; trap 'rm -r ~/lock' EXIT");

    let output = env.run_gwt("race x -a a --count 3 --jobs 1 -p go");

    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  STATE  CHECK  DIFF  TIME  COST  ANSWER
        x-a-1  succeeded  -  +1 -0  [duration]  I am a
        x-a-2  succeeded  -  +1 -0  [duration]  I am a
        x-a-3  succeeded  -  +1 -0  [duration]  I am a
        --- stderr
        x-a-1: new branch from main, in ~/shop.worktrees/x-a-1
        x-a-2: new branch from main, in ~/shop.worktrees/x-a-2
        x-a-3: new branch from main, in ~/shop.worktrees/x-a-3
        x-a-1  started
        x-a-1  succeeded
        x-a-2  started
        x-a-2  succeeded
        x-a-3  started
        x-a-3  succeeded
        `gwt pick BRANCH -m MESSAGE` merges one, and moves the others to the trash.
        --- exit status: 0
    "#]]);
    assert_eq!(
        collect_field(&env.run_gwt_json("compare x --json"), "state"),
        json!(["succeeded", "succeeded", "succeeded"])
    );
}

#[test]
fn race_rejects_invalid_request_and_creates_nothing() {
    let env = create_env("");

    let mut log = SnapshotLog::default();
    for args in [
        "race x -a a -a shell -p go",
        "race x -a a --count 999999999999 -p go",
        "race 'x y' -a a -p go",
    ] {
        log.record(args, &env.run_gwt(args).assert_exit_code(1));
    }

    log.assert_snapshot(expect![[r#"
        === race x -a a -a shell -p go
        --- stderr
        error: Shell cannot run headless
        hint: Choose another agent. A custom one can through "headlessArgs" in tools.json.
        --- exit status: 1

        === race x -a a --count 999999999999 -p go
        --- stderr
        error: a race has at most 32 attempts
        hint: Use fewer agents or a lower count.
        --- exit status: 1

        === race 'x y' -a a -p go
        --- stderr
        error: "x y-a" is not a valid branch name: the name cannot contain a space
        hint: Use a name such as fix/login.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn race_rejects_existing_attempt_branch() {
    let env = create_env("");
    env.sh("gwt race x -a a --count 2 -p go");

    let output = env.run_gwt("race x -a a --count 2 -p go");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the branch x-a-1 already exists
        hint: Give the race another name, or remove that branch.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 2);
}

#[test]
fn race_fails_if_no_attempt_succeeds() {
    let env = create_env("");

    let output = env.run_gwt("race x -a c -p go").assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  STATE  CHECK  DIFF  TIME  COST  ANSWER
        x-c  failed  -  +0 -0  [duration]  the agent exited with code 3
        --- stderr
        x-c: new branch from main, in ~/shop.worktrees/x-c
        x-c  started
        x-c  failed: the agent exited with code 3
        `gwt pick BRANCH -m MESSAGE` merges one, and moves the others to the trash.
        error: no attempt succeeded and passed
        hint: `gwt logs BRANCH` shows what happened in one.
        --- exit status: 1
    "#]]);
}

#[test]
fn check_output_is_truncated_without_affecting_result() {
    let env = create_env("");

    let attempts =
        env.run_gwt_json("race x -a a -p go --json --check 'yes $(seq 300) | head -c 20000000'");

    assert_eq!(attempts[0]["checkPassed"], true);
    assert_eq!(attempts[0]["truncated"], json!(["check"]));
    let check_output = env.sh("cat .git/gwt/runs/*/check.txt");
    assert!(check_output.len() < 17 << 20);
    expect!["[gwt: the recorded check output was truncated at 16 MiB]"]
        .assert_eq(check_output.lines().last().unwrap());
}

#[test]
fn compare_reports_check_result_and_later_edits() {
    let env = create_env_with_finished_race();
    env.worktree("fix-a").write("result", "a\nb\n");

    let attempts = env
        .worktree("fix-a")
        .run_gwt("compare fix --json")
        .assert_success()
        .parse_json();

    for (field, expected) in [
        ("branch", json!(["fix-c", "fix-a", "fix-b"])),
        ("checkPassed", json!([null, false, true])),
        ("editedSinceCheck", json!([false, true, false])),
        ("added", json!([0, 2, 1])),
        ("answer", json!(["", "I am a\n", "I am b\n"])),
    ] {
        assert_eq!(collect_field(&attempts, field), expected, "{field}");
    }
}

#[test]
fn pick_requires_message_for_uncommitted_changes() {
    let env = create_env_with_finished_race();

    env.run_gwt("pick fix-b").assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in fix-b:
          ?? result
        error: the uncommitted work of fix-b needs a commit message
        hint: Pass one with -m.
        --- exit status: 1
    "#]]);

    assert_eq!(
        env.list_branches(),
        ["fix", "fix-a", "fix-b", "fix-c", "main"]
    );
}

#[test]
fn pick_rejects_branch_that_is_not_attempt() {
    let env = create_env_with_finished_race();

    let output = env.run_gwt("pick fix -m Fix").assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: fix is not an attempt of a race
        hint: `gwt merge` merges any branch.
        --- exit status: 1
    "#]]);
}

#[test]
fn pick_merges_attempt_and_moves_others_to_trash() {
    let env = create_env_with_finished_race();
    env.worktree("fix-a").write("result", "edited\n");
    env.worktree("fix-c").commit_file("other", "committed\n");

    let output = env.run_gwt("pick fix-b -m Fix");

    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged fix-b into main. Removed fix-b and its branch. The trash keeps it for 14 days
        Moved 2 other attempts to the trash
        --- stderr
        Uncommitted in fix-b:
          ?? result
        --- exit status: 0
    "#]]);
    assert_eq!(env.read("shop/result"), "b\n");
    assert_eq!(env.list_branches(), ["fix", "main"]);

    env.sh("gwt restore fix-a; gwt restore fix-c");
    assert_eq!(env.worktree("fix-a").read("result"), "edited\n");
    assert_eq!(env.worktree("fix-c").read("other"), "committed\n");
}

#[test]
fn pick_with_keep_moves_others_to_trash_without_merging() {
    let env = create_env_with_finished_race();
    let main_commit = env.rev_parse("main");

    let output = env.run_gwt("pick fix-b --keep").assert_success();

    assert_eq!(output.stdout, "Moved 2 other attempts to the trash\n");
    assert_eq!(env.list_branches(), ["fix", "fix-b", "main"]);
    assert_eq!(env.rev_parse("main"), main_commit);
    assert_eq!(env.worktree("fix-b").read("result"), "b\n");
    env.run_gwt("restore fix-a").assert_success();
    assert_eq!(env.worktree("fix-a").read("result"), "a\n");
}

#[test]
fn pick_with_keep_rejects_merge_options() {
    let env = TestEnv::new();

    for option in ["--squash", "-m Fix", "--into main"] {
        env.run_gwt(format!("pick x --keep {option}").as_str())
            .assert_exit_code(2)
            .assert_stderr_contains("'--keep' cannot be used with");
    }
}

#[test]
fn pick_with_keep_fails_if_attempt_cannot_be_removed() {
    let env = create_env_with_finished_race();
    env.sh("git worktree lock ../shop.worktrees/fix-a");

    env.run_gwt("pick fix-b --keep")
        .assert_failure("Moved 1 other attempt to the trash. fix-a was kept");

    assert_eq!(env.list_branches(), ["fix", "fix-a", "fix-b", "main"]);
}

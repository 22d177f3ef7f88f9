//! `gwt delegate`, `gwt race` and `gwt logs` on a terminal.

use expect_test::expect;
use serde_json::Value;

use crate::support::{TestEnv, is_process_alive, wait_until};

#[test]
fn ctrl_c_terminates_process_tree_of_delegate() {
    let env = TestEnv::with_headless_agent(
        "(setsid sh -c 'echo $$ >~/p; mv ~/p ~/child; exec sleep 600' &); sleep 600",
    );
    if !env.require_program("setsid") {
        return;
    }
    let mut terminal = env.spawn_terminal("exec gwt delegate x -p go");
    wait_until("the agent's child", || env.path("child").exists());

    terminal.press("<ctrl-c>");

    assert_eq!(terminal.wait_for_exit(), 130);
    assert!(!is_process_alive(&env.read("child")));
    assert_eq!(env.run_gwt_json("runs --json")[0]["state"], "interrupted");
}

#[test]
fn remove_rejects_worktree_with_headless_run() {
    let env = TestEnv::with_headless_agent("exec sleep 600");
    let _terminal = env.spawn_terminal("exec gwt delegate x -p go");
    env.wait_for_call(0);

    let output = env.run_gwt("remove x --force");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: an agent is running in x
        hint: Quit the agent first; `gwt stop` terminates a background session.
        --- exit status: 1
    "#]]);
    assert!(env.worktree_path("x").exists());
}

#[test]
fn dashboard_shows_output_of_run_in_progress() {
    let env = TestEnv::with_headless_agent("echo first-line; exec sleep 600");
    let _terminal = env.spawn_terminal("exec gwt delegate x -p go");
    env.wait_for_call(0);

    env.open_dashboard()
        .wait_for_row(&["x", "working"])
        .press("/x<tab>")
        .wait_for_text("first-line");
}

#[test]
fn logs_follow_exits_when_run_is_interrupted() {
    let env = TestEnv::with_headless_agent("echo first-line; exec sleep 600");
    let terminal = env.spawn_terminal("exec gwt delegate x -p go");
    env.wait_for_call(0);
    let mut follower = env.spawn_terminal("exec gwt logs x --follow");
    follower.wait_for_text("first-line");

    terminal.press("<ctrl-c>");

    assert_eq!(follower.wait_for_exit(), 0);
}

#[test]
fn delegate_and_logs_escape_control_characters_on_terminal() {
    let env = TestEnv::with_headless_agent(r"printf 'a\033[2Jb'");

    let terminal = env.spawn_terminal("gwt delegate -p go; gwt logs; cat");

    terminal.wait_for_screen("the escaped answer from both commands", |screen| {
        screen.matches(r"a\u{1b}[2Jb").count() == 2
    });
}

#[test]
fn ctrl_c_during_check_marks_attempt_interrupted() {
    let env = TestEnv::with_headless_agent("echo a >result");
    let mut terminal =
        env.spawn_terminal("exec gwt race x -a a -p go --check 'touch ~/checking; sleep 600'");
    wait_until("the check to start", || env.path("checking").exists());

    terminal.press("<ctrl-c>");

    assert_eq!(terminal.wait_for_exit(), 130);
    let attempt = &env.run_gwt_json("compare x --json")[0];
    assert_eq!(attempt["state"], "interrupted");
    assert_eq!(attempt["checkPassed"], Value::Null);
    assert!(!terminal.raw_output().contains("succeeded"));
}

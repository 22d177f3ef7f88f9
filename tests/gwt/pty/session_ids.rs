//! Selecting a session by its id, from any directory.

use crate::support::messages::DETACH_HINT;
use crate::support::{STATE_REPORTER, TestEnv};

/// Starts an agent on the branch `x`, and returns the id of its session.
fn start_session(env: &TestEnv) -> String {
    env.sh("gwt run x -a a -d");
    let sessions = env.run_gwt_json("ps --json");
    sessions[0]["id"].as_str().unwrap().into()
}

#[test]
fn id_works_in_another_repository_and_after_its_own_is_deleted() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    let id = start_session(&env);

    env.sh(&format!("git init -q ~/api; cd ~/api; gwt send {id} one"));
    env.wait_for_agent_input("one\n");

    let mut terminal = env.spawn_terminal(&format!(
        "cd; rm -rf ~/shop ~/shop.worktrees; mkdir shop; exec gwt attach {id}"
    ));
    terminal.wait_for_text(DETACH_HINT).press("<ctrl-q>");
    terminal.wait_for_exit();
    env.sh(&format!("gwt send {id} two"));
    env.wait_for_agent_input("one\ntwo\n");

    assert_eq!(env.session_count(), 1);
    assert_eq!(env.sh(&format!("gwt stop {id}")), "Stopped A on x");
    assert!(!env.path("shop/.git").exists() && !env.path("shop.worktrees").exists());
}

#[test]
fn branch_named_like_id_is_ambiguous() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    let id = start_session(&env);
    env.sh(&format!("gwt run {id} -a a -d"));

    env.run_gwt(&format!("stop {id}"))
        .assert_failure("is both a branch of this repository and the id of A on x");

    let output = env.sh(&format!("gwt stop {id} -a a"));
    assert_eq!(output, format!("Stopped A on {id}"));
    assert_eq!(env.sh(&format!("gwt stop {id} -a {id}")), "Stopped A on x");
}

#[test]
fn unknown_id_outside_repository_is_an_error() {
    let env = TestEnv::new();

    env.run_shell("cd; gwt stop abc")
        .assert_failure("abc is not an id from `gwt ps --all`");
}

#[test]
fn attach_restarts_interrupted_session_from_outside_its_repository() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    let id = start_session(&env);
    env.kill_session_hosts();

    let terminal = env.spawn_terminal(&format!("cd; exec gwt attach {id}"));

    terminal.wait_for_text(DETACH_HINT).wait_for_text("ready");
    assert_eq!(env.call_count(), 2);
}

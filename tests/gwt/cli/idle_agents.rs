//! Merging and removing a worktree whose agent is idle, and cleaning one whose agent changed
//! nothing.

use expect_test::expect;
use serde_json::json;

use crate::support::{
    BLOCK_SCRIPT, STATE_REPORTER, TestEnv, agent_entry, run_tui_test, wait_until,
};

const STOP_QUESTION: &str = "Stop it and continue?";

/// Creates the worktree `x`, with one commit and an idle agent.
fn create_env_with_idle_agent() -> Option<TestEnv> {
    let env = TestEnv::with_tmux(STATE_REPORTER)?;
    env.add_worktree("x").commit_file("feature", "1");
    env.sh("gwt run x -a a -d");
    env.wait_for_session_state("x", "idle");
    Some(env)
}

/// Creates the worktree `x`, whose background agent starts a blocking run on `y` with
/// `delegate_suffix`, and then runs `script`.
fn create_env_with_delegating_agent(delegate_suffix: &str, script: &str) -> Option<TestEnv> {
    let env = TestEnv::with_tmux(&format!(
        "if [ $GWT_BRANCH = y ]; then : >~/started; {BLOCK_SCRIPT}; fi
         gwt delegate y -a a -p go >/dev/null 2>&1 {delegate_suffix}
         {script}"
    ))?;
    env.write_global_agents([agent_entry("a", json!({"headlessArgs": ["{prompt}"]}))]);
    env.sh("gwt run x -a a -d");
    wait_until("the run's agent", || env.path("started").exists());
    Some(env)
}

#[track_caller]
fn assert_run_is_running(env: &TestEnv) {
    assert_eq!(env.run_gwt_json("runs --json")[0]["state"], "running");
}

#[track_caller]
fn assert_nothing_stopped(env: &TestEnv) {
    assert_eq!(env.session_count(), 1);
    assert!(env.worktree_path("x").exists());
}

#[test]
fn removal_without_a_terminal_is_refused() {
    let Some(env) = create_env_with_idle_agent() else {
        return;
    };

    env.run_gwt("remove x --force").assert_snapshot(expect![[r#"
        --- stderr
        error: an agent is running in x
        hint: It is idle. Stop it with `gwt stop x`, and try again.
        --- exit status: 1
    "#]]);
    assert_nothing_stopped(&env);
}

#[test]
fn idle_agent_is_stopped_only_after_yes() {
    for command in ["gwt remove x", "gwt merge x"] {
        let Some(env) = create_env_with_idle_agent() else {
            return;
        };

        let mut terminal = env.spawn_terminal(command);
        terminal.wait_for_text(STOP_QUESTION).press("n");
        assert_eq!(terminal.wait_for_exit(), 1);
        assert_nothing_stopped(&env);

        let mut terminal = env.spawn_terminal(command);
        terminal.wait_for_text(STOP_QUESTION).press("y");
        assert_eq!(terminal.wait_for_exit(), 0);
        assert_eq!(env.session_count(), 0);
        assert!(!env.worktree_path("x").exists());
        assert_eq!(env.repo.join("feature").exists(), command == "gwt merge x");
    }
}

#[test]
fn agent_that_resumes_before_the_answer_is_not_stopped() {
    let Some(env) = create_env_with_idle_agent() else {
        return;
    };
    let mut terminal = env.spawn_terminal("gwt remove x");
    terminal.wait_for_text(STOP_QUESTION);

    env.sh("gwt send x working");
    env.wait_for_session_state("x", "working");
    terminal.press("y");

    assert_eq!(terminal.wait_for_exit(), 1);
    assert_nothing_stopped(&env);
}

#[test]
fn work_that_appears_before_the_answer_keeps_the_agent() {
    let Some(env) = create_env_with_idle_agent() else {
        return;
    };
    let mut terminal = env.spawn_terminal("gwt merge x -m Finish");
    terminal.wait_for_text(STOP_QUESTION);

    env.worktree("x").write("unlisted", "1");
    terminal.press("y");

    assert_eq!(terminal.wait_for_exit(), 1);
    assert_nothing_stopped(&env);
}

#[test]
fn operation_that_is_refused_anyway_does_not_ask() {
    let Some(env) = create_env_with_idle_agent() else {
        return;
    };
    let assert_refused = |command: &str| {
        assert_eq!(env.spawn_terminal(command).wait_for_exit(), 1, "{command}");
        assert_nothing_stopped(&env);
    };

    env.worktree("x").write("uncommitted", "1");
    assert_refused("gwt remove x");
    assert_refused("gwt merge x");

    env.commit_file("feature", "conflict");
    assert_refused("gwt merge x -m Finish");

    env.sh("gwt send x blocked");
    env.wait_for_session_state("x", "waiting");
    assert_refused("gwt remove x --force");
}

#[test]
fn merge_dialog_names_and_stops_the_idle_agent() {
    run_tui_test(|| {
        let Some(env) = create_env_with_idle_agent() else {
            return;
        };
        let mut tui = env.open_tui();

        tui.press("/x<tab>m").wait_for_text("A, which is idle");
        tui.press("<enter>").wait_for_text("Merged x into main");

        assert_eq!(env.session_count(), 0);
        assert!(!env.worktree_path("x").exists());
    });
}

#[test]
fn clean_removes_only_worktrees_whose_run_changed_nothing() {
    let env = TestEnv::with_headless_agent(
        "case $GWT_BRANCH in edited) : >new;; committed) git commit -q --allow-empty -m x;; esac
         echo answer",
    );
    for branch in ["unchanged", "edited", "committed", "recreated"] {
        env.sh(&format!("gwt delegate {branch} -a a -p go"));
    }
    env.sh("gwt add fresh; gwt remove recreated; gwt add recreated");
    let path = env.worktree_path("unchanged");

    assert_eq!(
        env.run_gwt_json("clean --dry-run --json"),
        json!([{"branch": "unchanged", "path": path, "reason": "unchanged"}])
    );
    env.run_gwt("clean --yes").assert_snapshot(expect![[r#"
        --- stdout
        unchanged  ~/shop.worktrees/unchanged  (its agent changed nothing)
        --- stderr
        Removed unchanged and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    assert_eq!(
        env.list_branches(),
        ["committed", "edited", "fresh", "main", "recreated"]
    );
}

#[test]
fn clean_keeps_a_live_or_interrupted_agent_and_offers_a_stopped_one() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    assert_eq!(env.run_gwt_json("clean -n --json"), json!([]));

    env.kill_session_hosts();
    assert_eq!(env.run_gwt_json("clean -n --json"), json!([]));

    env.sh("gwt stop x");
    assert_eq!(env.run_gwt_json("clean -n --json")[0]["branch"], "x");
}

#[test]
fn clean_keeps_an_unchanged_worktree_that_is_edited_before_the_answer() {
    let env = TestEnv::with_headless_agent("echo answer");
    env.sh("gwt delegate x -a a -p go");
    let mut terminal = env.spawn_terminal("gwt clean");
    terminal.wait_for_text("Move these to the trash?");

    env.worktree("x").write("new", "1");
    terminal.press("y");

    assert_eq!(terminal.wait_for_exit(), 1);
    assert_eq!(env.worktree("x").read("new"), "1");
}

#[test]
fn clean_keeps_the_detached_run_of_an_exited_agent() {
    let Some(env) = create_env_with_delegating_agent("--detach", "exit 0") else {
        return;
    };
    env.wait_for_session_state("x", "exited");

    env.sh("gwt clean --yes");

    assert_eq!(env.session_count(), 0);
    assert_run_is_running(&env);
    env.sh("gwt stop y");
}

#[test]
fn detached_run_outlives_the_idle_agent_that_started_it() {
    let Some(env) = create_env_with_delegating_agent("--detach", STATE_REPORTER) else {
        return;
    };
    env.sh("gwt wait x");

    let mut terminal = env.spawn_terminal("gwt remove x");
    terminal.wait_for_text(STOP_QUESTION).press("y");

    assert_eq!(terminal.wait_for_exit(), 0);
    assert_run_is_running(&env);
    env.sh("gwt stop y");
}

#[test]
fn agent_with_an_attached_run_is_not_stopped() {
    let Some(env) = create_env_with_delegating_agent("&", STATE_REPORTER) else {
        return;
    };
    env.sh("gwt wait x");

    assert_eq!(env.spawn_terminal("gwt remove x").wait_for_exit(), 1);

    assert_nothing_stopped(&env);
    assert_run_is_running(&env);
}

#[test]
fn shell_is_idle_only_without_a_command() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    env.sh("gwt run x -a shell -d && gwt wait x");
    let is_offered = || env.run_gwt("remove x").stderr.contains("It is idle");
    assert!(is_offered());

    env.sh("gwt send x 'sleep 600' && gwt wait x");

    assert!(!is_offered());
}

//! Restarting sessions whose host was killed, with `gwt revive` and from the dashboard.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{
    STATE_REPORTER, SnapshotLog, TestEnv, agent_entry, collect_field, is_process_alive,
    send_signal, wait_until,
};

const SLEEP: &str = "exec sleep 120";

/// A fake agent that ignores the hangup of its terminal and writes its pid to `~/orphan`.
const IGNORE_HANGUP: &str = "trap '' HUP; echo $$ >~/p; mv ~/p ~/orphan; exec sleep 120";

/// Returns the path of the first session's record, relative to the home directory.
fn get_session_record_path(env: &TestEnv) -> String {
    let sessions = env.run_gwt_json("ps --json");
    format!(".gwt/sessions/{}.json", sessions[0]["id"].as_str().unwrap())
}

fn edit_session_record(env: &TestEnv, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut record = serde_json::from_str(&env.read(path)).unwrap();
    edit(&mut record);
    env.write(path, record.to_string());
}

#[test]
fn revive_restarts_interrupted_session_in_its_worktree() {
    let Some(env) = TestEnv::with_tmux(SLEEP) else {
        return;
    };
    env.sh("gwt run x -a a -d -p once");
    env.wait_for_call(0);
    env.kill_session_hosts();

    env.run_gwt("revive").assert_snapshot(expect![[r#"
        --- stdout
        Restarted A on x
        --- exit status: 0
    "#]]);

    let call = env.wait_for_call(1);
    assert_eq!(call.args, ["fake"]);
    assert_eq!(call.cwd, env.worktree_path("x"));
    let sessions = env.run_gwt_json("ps --json");
    assert_eq!(collect_field(&sessions, "interrupted"), json!([false]));
}

#[test]
fn revive_does_not_restart_running_session() {
    let Some(env) = TestEnv::with_tmux(SLEEP) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    let call = env.wait_for_call(0);

    env.run_gwt("revive").assert_snapshot(expect![[r#"
        --- stderr
        No background agent was interrupted.
        --- exit status: 0
    "#]]);

    assert_eq!(env.call_count(), 1);
    assert!(is_process_alive(&call.pid));
}

#[test]
fn dashboard_restarts_each_session_in_its_conversation_after_server_is_killed() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    env.install_builtin_agent("claude", "", STATE_REPORTER);
    env.write_global_agents([agent_entry("a", json!({"modeArgs": {"continue": ["-c"]}}))]);
    for id in ["one", "two"] {
        env.write_claude_transcript(&env.repo, id, id);
        env.sh(&format!("gwt run -a claude --resume={id} -m model-{id} -d"));
    }
    env.sh("gwt run done -a a -d");
    env.wait_for_session_state("done", "exited");
    env.wait_for_call(2);
    send_signal(&env.run_tmux("display -p '#{pid}'"), "KILL");
    wait_until("two interrupted sessions", || {
        count_interrupted_sessions(&env) == 2
    });

    let terminal = env.open_dashboard();
    terminal.wait_for_text("Restart them").press("y");

    terminal.wait_for_text("2 idle");
    assert_eq!(count_interrupted_sessions(&env), 0);
    let mut commands = [3, 4].map(|index| env.wait_for_call(index).args.join(" "));
    commands.sort();
    assert_eq!(
        commands,
        [
            "claude --resume one --model model-one",
            "claude --resume two --model model-two"
        ]
    );
    assert_eq!(env.call_count(), 5);
}

fn count_interrupted_sessions(env: &TestEnv) -> usize {
    let sessions = env.run_gwt_json("ps --json");
    let sessions = sessions.as_array().unwrap().iter();
    sessions
        .filter(|session| session["interrupted"] == true)
        .count()
}

/// Starts a session whose agent runs [`IGNORE_HANGUP`], and kills its host.
fn create_orphan(env: &TestEnv) {
    env.sh("gwt run x -a a -d");
    wait_until("the agent's pid", || env.path("orphan").exists());
    env.kill_session_hosts();
}

/// Asserts that neither `gwt revive` nor `gwt attach` starts a second agent beside the orphan, and
/// that `gwt stop` terminates the orphan. Returns the outputs of `revive` and `stop`.
#[track_caller]
fn assert_orphan_blocks_restart(env: &TestEnv) -> SnapshotLog {
    let pid = env.read("orphan");
    let mut log = SnapshotLog::default();

    log.record("revive", &env.run_gwt("revive").assert_failure(pid.trim()));
    env.spawn_terminal_with_size("gwt attach x; cat", 200, 24)
        .wait_for_row(&["error", pid.trim()]);
    assert_eq!(env.call_count(), 1);

    log.record("stop", &env.run_gwt("stop x").assert_success());
    assert!(!is_process_alive(&pid));
    log
}

#[test]
fn orphaned_agent_blocks_restart_until_stopped() {
    let Some(env) = TestEnv::with_tmux(IGNORE_HANGUP) else {
        return;
    };
    create_orphan(&env);

    assert_orphan_blocks_restart(&env).assert_snapshot(expect![[r#"
        === revive
        --- stderr
        error: A on x is still running as process [pid], although its host has exited
        hint: Terminate it with `gwt stop x -a [id]`, then launch it again with --continue.
        --- exit status: 1

        === stop
        --- stdout
        Stopped A on x
        --- exit status: 0
    "#]]);
}

#[test]
fn orphaned_agent_blocks_restart_of_record_without_process_identity() {
    let Some(env) = TestEnv::with_tmux(IGNORE_HANGUP) else {
        return;
    };
    create_orphan(&env);
    // Version 0.1.0 did not write this field.
    edit_session_record(&env, &get_session_record_path(&env), |record| {
        let fields = record.as_object_mut().unwrap();
        fields.remove("processIdentity").unwrap();
    });

    assert_orphan_blocks_restart(&env);
}

#[test]
fn orphaned_child_of_agent_blocks_restart_until_stopped() {
    let script = format!("sh -c \"{}\"; :", IGNORE_HANGUP.replace('$', "\\$"));
    let Some(env) = TestEnv::with_tmux(&script) else {
        return;
    };
    create_orphan(&env);

    assert_orphan_blocks_restart(&env);
}

#[test]
fn revive_ignores_process_that_reuses_pid() {
    let Some(env) = TestEnv::with_tmux(SLEEP) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    env.wait_for_call(0);
    env.kill_session_hosts();
    let record_path = get_session_record_path(&env);
    // Another agent in the same worktree is the closest possible match.
    env.sh("gwt run x -a a -d");
    let other_pid = env.wait_for_call(1).pid;
    edit_session_record(&env, &record_path, |record| {
        record["pid"] = other_pid.trim().parse::<u32>().unwrap().into();
    });

    env.run_gwt("revive").assert_snapshot(expect![[r#"
        --- stdout
        Restarted A on x
        --- exit status: 0
    "#]]);

    env.wait_for_call(2);
    assert!(is_process_alive(&other_pid));
}

#[test]
fn concurrent_revive_commands_start_one_agent() {
    let Some(env) = TestEnv::with_tmux(SLEEP) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    env.wait_for_call(0);
    env.kill_session_hosts();

    env.sh("for n in 1 2 3; do gwt revive & done; wait");

    assert_eq!(env.session_count(), 1);
    env.wait_for_call(1);
    assert_eq!(env.call_count(), 2);
}

#[test]
fn revive_resumes_conversation_only_if_unambiguous() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    env.install_builtin_agent("claude", "", SLEEP);
    env.sh("for branch in single shared shared; do gwt run $branch -a claude -d; done");
    env.wait_for_call(2);
    env.write_claude_transcript(&env.worktree_path("single"), "own", "First prompt");
    env.write_claude_transcript(&env.worktree_path("shared"), "either", "Second prompt");
    env.kill_session_hosts();

    env.run_gwt("revive shared").assert_snapshot(expect![[r#"
        --- stderr
        error: cannot identify the conversation of Claude Code on shared: the worktree has had other conversations or launches of that agent
        hint: Select it with `gwt run shared -a claude-code --detach --resume`, then dismiss this session with `gwt stop shared -a [id]`.
          --resume=either  Second prompt
        error: cannot identify the conversation of Claude Code on shared: the worktree has had other conversations or launches of that agent
        hint: Select it with `gwt run shared -a claude-code --detach --resume`, then dismiss this session with `gwt stop shared -a [id]`.
          --resume=either  Second prompt
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 3);

    env.run_gwt("revive single").assert_snapshot(expect![[r#"
        --- stdout
        Restarted Claude Code on single
        --- exit status: 0
    "#]]);
    assert_eq!(env.wait_for_call(3).args, ["claude", "--resume", "own"]);
}

#[test]
fn revive_does_not_continue_conversation_of_later_launch() {
    let Some(env) = TestEnv::with_tmux("[ -t 0 ] && exec sleep 120; :") else {
        return;
    };
    env.write_global_agents([agent_entry("a", json!({"modeArgs": {"continue": ["-c"]}}))]);
    env.sh("gwt run x -a a -d; gwt run x -a a");
    env.wait_for_call(1);
    env.kill_session_hosts();

    env.run_gwt("revive").assert_snapshot(expect![[r#"
        --- stderr
        error: cannot identify the conversation of A on x: the worktree has had other conversations or launches of that agent
        hint: Select it with `gwt run x -a a --detach --resume`, then dismiss this session with `gwt stop x -a [id]`.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 2);
}

#[test]
fn revive_skips_session_whose_arguments_may_restrict_permissions() {
    let Some(env) = TestEnv::with_tmux(SLEEP) else {
        return;
    };
    env.sh("gwt run x -a a -d -- --sandbox read-only");
    env.sh("gwt run y -a a -d -- --verbose --model=large");
    env.wait_for_call(1);
    env.kill_session_hosts();

    env.run_gwt("revive").assert_snapshot(expect![[r#"
        --- stdout
        Restarted A on y
        --- stderr
        error: A on x was started with extra arguments that may restrict its permissions, and gwt does not store them
        hint: Dismiss it with `gwt stop x -a [id]`, then run `gwt run x --detach --continue -- ARGUMENTS`.
        --- exit status: 1
    "#]]);

    assert_eq!(env.wait_for_call(2).cwd, env.worktree_path("y"));
    assert_eq!(env.call_count(), 3);
}

#[test]
fn revive_drops_only_known_harmless_arguments_of_builtin_agent() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    env.install_builtin_agent("claude", "", SLEEP);
    env.sh("gwt run x -a claude -d -- --strict-mcp-config");
    env.sh("gwt run y -a claude -d -- --verbose --bare");
    env.sh("gwt run z -a claude -d -- --verbose -n name");
    env.wait_for_call(2);
    env.kill_session_hosts();

    env.run_gwt("revive").assert_snapshot(expect![[r#"
        --- stdout
        Restarted Claude Code on z
        --- stderr
        error: Claude Code on x was started with extra arguments that may restrict its permissions, and gwt does not store them
        hint: Dismiss it with `gwt stop x -a [id]`, then run `gwt run x --detach --continue -- ARGUMENTS`.
        error: Claude Code on y was started with extra arguments that may restrict its permissions, and gwt does not store them
        hint: Dismiss it with `gwt stop y -a [id]`, then run `gwt run y --detach --continue -- ARGUMENTS`.
        --- exit status: 1
    "#]]);

    assert_eq!(env.wait_for_call(3).cwd, env.worktree_path("z"));
    assert_eq!(env.call_count(), 4);
}

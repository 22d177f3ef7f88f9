//! Detached runs and races, and stopping a run from another process.

use std::process::Stdio;

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{
    BLOCK_SCRIPT, CommandOutput, TestEnv, agent_entry, collect_field, is_process_alive,
    send_signal, wait_for_output, wait_for_value, wait_until,
};

/// Returns an environment whose agents `a` and `b` run `script`, and then answer with their id.
fn create_env(script: &str) -> TestEnv {
    let env = TestEnv::new();
    env.install_program("fake", &format!("{script}\necho I am $GWT_AGENT"));
    let fields = json!({"headlessArgs": ["{prompt}"]});
    env.write_global_agents(["a", "b"].map(|id| agent_entry(id, fields.clone())));
    env
}

/// Starts a detached run of `a` on `x`, and returns its id.
fn start_run(env: &TestEnv) -> String {
    let output = env.run_gwt("delegate x -a a -p go --detach");
    output.assert_success().stdout.trim_end().into()
}

/// Returns `field` of all runs, oldest first.
fn list_field(env: &TestEnv, field: &str) -> Value {
    let mut runs = env.run_gwt_json("runs --json");
    runs.as_array_mut().unwrap().reverse();
    collect_field(&runs, field)
}

#[track_caller]
fn wait_for_states(env: &TestEnv, expected: &[&str]) {
    wait_for_value(
        || (list_field(env, "state") == json!(expected)).then_some(()),
        || format!("{expected:?}, not {}", list_field(env, "state")),
    );
}

fn get_parent_pid(env: &TestEnv, pid: &str) -> String {
    env.sh(&format!("ps -o ppid= -p {pid}")).trim().into()
}

fn read_run_file(env: &TestEnv, name: &str) -> Option<Value> {
    let bytes = std::fs::read(env.path(&format!("shop/.git/gwt/runs/{name}"))).ok()?;
    Some(serde_json::from_slice(&bytes).unwrap())
}

/// Makes each notification append a line to `~/notifications`.
fn configure_notify(env: &TestEnv) {
    let script = "echo \"$GWT_EVENT $GWT_BRANCH: $GWT_MESSAGE\" >>~/notifications";
    env.write(".gwt/config.json", json!({"notify": script}).to_string());
    env.write("notifications", "");
}

/// Waits for `count` notifications, and returns them sorted.
fn wait_for_notifications(env: &TestEnv, count: usize) -> Vec<String> {
    wait_until("the notifications", || {
        env.read("notifications").lines().count() >= count
    });
    let mut lines = Vec::from_iter(env.read("notifications").lines().map(String::from));
    lines.sort();
    lines
}

#[test]
fn detached_run_prints_id_and_can_be_followed() {
    let env = create_env(BLOCK_SCRIPT);

    let output = env.run_gwt("delegate x -a a -p go --detach");

    output.assert_snapshot(expect![[r#"
        --- stdout
        [id]
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        `gwt logs [id] --follow` shows its progress, and `gwt stop [id]` stops it.
        --- exit status: 0
    "#]]);
    assert_eq!(list_field(&env, "id"), json!([output.stdout.trim_end()]));
    env.wait_for_call(0);
    assert_eq!(list_field(&env, "state"), json!(["running"]));
    env.run_gwt("remove x --force")
        .assert_failure("agent is running");

    env.unblock_scripts();
    let log = env.run_gwt("logs x --follow").assert_success();
    assert_eq!(log.stdout, "a on x\nI am a\n");
    assert_eq!(list_field(&env, "state"), json!(["succeeded"]));
}

#[test]
fn detached_run_holds_no_pipe_of_its_caller() {
    let env = create_env(BLOCK_SCRIPT);

    let id = env.sh("id=$(gwt delegate x -a a -p go -d 7>&1 8>&2); echo $id");

    env.wait_for_call(0);
    assert_eq!(list_field(&env, "id"), json!([id]));
    assert_eq!(list_field(&env, "state"), json!(["running"]));
}

#[test]
fn detached_run_survives_its_terminal() {
    let env = create_env(BLOCK_SCRIPT);
    let mut terminal = env.spawn_terminal("gwt delegate x -a a -p go -d; echo returned; read line");
    terminal.wait_for_text("returned");
    env.wait_for_call(0);

    send_signal(&format!("-{}", terminal.pid()), "HUP");
    terminal.wait_for_exit();
    drop(terminal);

    env.unblock_scripts();
    wait_for_states(&env, &["succeeded"]);
}

#[test]
fn json_describes_queued_runs() {
    let env = create_env("");

    let run = env.run_gwt_json("delegate x -a a -p go --detach --json");
    let attempts = env.run_gwt_json("race y -a a,b -p go --detach --json");

    assert_eq!(
        (&run["branch"], &run["state"]),
        (&json!("x"), &json!("queued"))
    );
    assert_eq!(collect_field(&attempts, "branch"), json!(["y-a", "y-b"]));
    wait_for_states(&env, &["succeeded"; 3]);
}

#[test]
fn detached_run_is_refused_if_record_is_unwritable() {
    let env = create_env("");
    env.write("shop/.git/gwt/runs", "");

    let output = env.run_gwt("delegate x -a a -p go --detach");

    let output = output.assert_failure("a detached run requires a writable record");
    assert_eq!(output.stdout, "");
    assert_eq!(env.call_count(), 0);
}

#[test]
fn detached_race_applies_parallel_limit_and_check() {
    let env = create_env(BLOCK_SCRIPT);
    configure_notify(&env);

    let ids = env.sh("gwt race x -a a,b -p go -j 1 -d --check '[ $GWT_BRANCH = x-b ]'");

    assert_eq!(list_field(&env, "id"), json!(Vec::from_iter(ids.lines())));
    env.wait_for_call(0);
    assert_eq!(list_field(&env, "state"), json!(["running", "queued"]));
    env.run_gwt("remove x-b --force")
        .assert_failure("agent is running");

    env.unblock_scripts();
    assert_eq!(
        wait_for_notifications(&env, 2),
        ["done x-b: I am b", "failed x-a: the check failed"]
    );
    let attempts = env.run_gwt_json("compare x --json");
    assert_eq!(
        collect_field(&attempts, "checkPassed"),
        json!([false, true])
    );
}

#[test]
fn detached_run_times_out() {
    let env = create_env(BLOCK_SCRIPT);
    configure_notify(&env);

    env.run_gwt("delegate x -a a -p go -d --timeout 1s")
        .assert_success();

    assert_eq!(
        wait_for_notifications(&env, 1),
        ["failed x: the agent timed out after 1.0s"]
    );
    assert_eq!(list_field(&env, "state"), json!(["failed"]));
}

#[test]
fn killed_runner_leaves_no_agent_and_next_attempt_starts() {
    let script =
        format!("[ $GWT_AGENT = b ] || {{ trap '' TERM; touch ~/ready; {BLOCK_SCRIPT}; }}");
    let env = create_env(&script);
    configure_notify(&env);
    let ids = env.sh("gwt race x -a a,b -p go -j 1 -d");
    let agent_pid = env.wait_for_call(0).pid;
    wait_until("the agent to ignore SIGTERM", || env.path("ready").exists());

    send_signal(&get_parent_pid(&env, &agent_pid), "KILL");

    let id = ids.lines().next().unwrap();
    assert_eq!(
        wait_for_notifications(&env, 2),
        [
            "done x-b: I am b".into(),
            format!("failed x-a: the runner of run {id} was killed by SIGKILL")
        ]
    );
    assert!(!is_process_alive(&agent_pid));
    assert_eq!(
        list_field(&env, "state"),
        json!(["interrupted", "succeeded"])
    );
}

#[test]
fn killed_scheduler_interrupts_all_attempts() {
    let env = create_env(BLOCK_SCRIPT);
    env.sh("gwt race x -a a,b -p go -j 1 -d");
    let agent_pid = env.wait_for_call(0).pid;
    let runner_pid = get_parent_pid(&env, &agent_pid);

    send_signal(&get_parent_pid(&env, &runner_pid), "KILL");

    wait_for_states(&env, &["interrupted", "interrupted"]);
    assert!(!is_process_alive(&agent_pid));
    assert_eq!(env.call_count(), 1);
}

#[test]
fn stop_by_id_terminates_agent_and_unlocks_worktree() {
    let env = create_env(&format!("trap '' TERM HUP; {BLOCK_SCRIPT}"));
    let id = start_run(&env);
    let agent_pid = env.wait_for_call(0).pid;

    env.run_gwt(["stop", &id]).assert_success();

    assert!(!is_process_alive(&agent_pid));
    assert_eq!(list_field(&env, "state"), json!(["interrupted"]));
    env.run_gwt("remove x").assert_success();
}

#[test]
fn stop_by_branch_interrupts_attached_run() {
    let env = create_env(BLOCK_SCRIPT);
    let mut command = env.command("gwt");
    command.args(["delegate", "x", "-a", "a", "-p", "go"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let client = command.spawn().unwrap();
    env.wait_for_call(0);

    env.run_gwt("stop x").assert_success();

    CommandOutput::new(wait_for_output(client), &env.home)
        .assert_failure("the agent was interrupted");
}

#[test]
fn stopped_queued_attempt_neither_starts_nor_notifies() {
    let env = create_env(BLOCK_SCRIPT);
    configure_notify(&env);
    env.sh("gwt race x -a a,b -p go -j 1 -d");
    let runner_pid = get_parent_pid(&env, &env.wait_for_call(0).pid);
    let scheduler_pid = get_parent_pid(&env, &runner_pid);

    env.run_gwt("stop x-b").assert_success();

    assert_eq!(list_field(&env, "state"), json!(["running", "interrupted"]));
    env.unblock_scripts();
    wait_until("the scheduler's exit", || !is_process_alive(&scheduler_pid));
    assert_eq!(wait_for_notifications(&env, 1), ["done x-a: I am a"]);
    assert_eq!(env.call_count(), 1);
}

#[test]
fn pick_with_keep_is_refused_while_other_attempt_runs() {
    let env = create_env(&format!("[ $GWT_AGENT = a ] || {BLOCK_SCRIPT}"));
    env.sh("gwt race x -a a,b -p go -d");
    wait_for_states(&env, &["succeeded", "running"]);

    env.run_gwt("pick x-a --keep")
        .assert_failure("cannot remove attempts that are in progress: x-b");

    assert_eq!(env.list_branches(), ["main", "x-a", "x-b"]);
}

#[test]
fn last_message_is_latest_line_and_finally_start_of_answer() {
    let script =
        format!("echo First; sleep 0.1; echo Using https://me:hunter2@host; {BLOCK_SCRIPT}");
    let env = create_env(&script);

    let id = start_run(&env);

    wait_until("the second message", || {
        read_run_file(&env, &format!("{id}/activity.json"))
            .is_some_and(|activity| activity["lastMessage"] == "Using https://me:***@host")
    });
    env.unblock_scripts();
    wait_for_states(&env, &["succeeded"]);
    let record = read_run_file(&env, &format!("{id}.json")).unwrap();
    assert_eq!(record["lastMessage"], "First");
}

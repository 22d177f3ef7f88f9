//! `gwt wait`, for background, headless and foreground agents.

use std::process::{Child, Stdio};

use expect_test::expect;
use serde_json::json;

use crate::support::{STATE_REPORTER, TestEnv, send_signal, wait_for_output, wait_until};

const BLOCK_UNTIL_RELEASED: &str = "until [ -e ~/release ]; do sleep 0.02; done";

fn spawn_gwt(env: &TestEnv, args: &str) -> Child {
    let mut command = env.command("gwt");
    command.args(args.split(' ')).stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

#[track_caller]
fn assert_times_out(env: &TestEnv, name: &str, expected_stdout: &str) {
    let output = env.run_gwt(["wait", name, "--timeout", "0.1"]);
    assert_eq!(output.assert_exit_code(1).stdout, expected_stdout);
}

fn create_env_with_working_session() -> Option<TestEnv> {
    let env = TestEnv::with_tmux(STATE_REPORTER)?;
    env.sh("gwt run x -a a -d && gwt wait x && gwt send x working");
    Some(env)
}

#[test]
fn wait_after_send_lasts_until_the_timeout() {
    let Some(env) = create_env_with_working_session() else {
        return;
    };

    env.run_gwt("wait x --timeout 0.3")
        .assert_snapshot(expect![[r#"
        --- stdout
        A on x: working
        --- stderr
        error: timed out with 1 agent still working
        --- exit status: 1
    "#]]);
}

#[test]
fn wait_after_send_lasts_until_a_slow_agent_has_answered() {
    let script = r#"printf '\033]7501;state=idle\007ready\n'; read -r line; sleep 0.3
printf '\033]7501;state=working\007'; sleep 0.3; : >~/answered
printf '\033]7501;state=idle\007'; read -r line"#;
    let Some(env) = TestEnv::with_tmux(script) else {
        return;
    };

    let output = env.sh(
        "gwt run x -a a -d >/dev/null && gwt wait x >/dev/null && gwt send x go \
                         >/dev/null && gwt wait x",
    );

    assert_eq!(output, "A on x: done");
    assert!(env.path("answered").exists());
}

#[test]
fn wait_after_launch_lasts_until_the_prompt_is_answered() {
    let script = r#"printf '\033]7501;state=idle\007ready\n'; sleep 0.3
printf '\033]7501;state=working\007'; sleep 0.3; : >~/answered
printf '\033]7501;state=idle\007'; read -r line"#;
    let Some(env) = TestEnv::with_tmux(script) else {
        return;
    };

    let output = env.sh("gwt run x -a a -d -p go >/dev/null && gwt wait x");

    assert_eq!(output, "A on x: done");
    assert!(env.path("answered").exists());
}

#[test]
fn session_id_works_outside_the_repository() {
    let Some(env) = create_env_with_working_session() else {
        return;
    };
    let id = env.run_gwt_json("ps --json")[0]["id"].clone();
    env.run_tmux("send-keys blocked Enter");

    let agents = env.sh_json(&format!("cd /; gwt wait {id} {id} --json"));

    assert_eq!(agents.as_array().unwrap().len(), 1);
    let fields = ["id", "kind", "branch", "agent", "state"].map(|name| &agents[0][name]);
    assert_eq!(json!(fields), json!([id, "session", "x", "a", "waiting"]));
}

#[test]
fn killed_host_ends_the_wait() {
    let Some(env) = create_env_with_working_session() else {
        return;
    };
    let waiter = spawn_gwt(&env, "wait x");

    env.kill_session_hosts();

    let output = wait_for_output(waiter);
    assert_eq!(output.stdout, b"A on x: interrupted\n");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn headless_run_is_awaited_and_its_failure_reported() {
    let env = TestEnv::with_headless_agent(&format!("{BLOCK_UNTIL_RELEASED}; exit 3"));
    let delegate = spawn_gwt(&env, "delegate x -a a -p go");
    env.wait_for_call(0);
    assert_times_out(&env, "x", "A on x: working\n");

    env.write("release", "");

    let output = env.run_gwt("wait x").assert_exit_code(1);
    assert_eq!(output.stdout, "A on x: failed\n");
    wait_for_output(delegate);
}

#[test]
fn killed_runner_ends_the_wait() {
    let env = TestEnv::with_headless_agent(&format!(
        "echo $PPID >~/pid; mv ~/pid ~/runner-pid; {BLOCK_UNTIL_RELEASED}"
    ));
    env.sh("gwt delegate x -a a -p go --detach");
    let waiter = spawn_gwt(&env, "wait x");
    wait_until("the runner's pid", || env.path("runner-pid").exists());

    send_signal(env.read("runner-pid").trim(), "KILL");

    let output = wait_for_output(waiter);
    env.write("release", "");
    assert_eq!(output.stdout, b"A on x: interrupted\n");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn finished_run_is_found_by_id() {
    let env = TestEnv::with_headless_agent("echo answer");
    env.sh("gwt delegate x -a a -p go");
    let id = &env.run_gwt_json("runs --json")[0]["id"];

    assert_eq!(env.sh(&format!("gwt wait {id}")), "A on x: done");
}

#[test]
fn foreground_agent_is_awaited_until_it_exits() {
    let env = TestEnv::with_agent(BLOCK_UNTIL_RELEASED);
    let launcher = spawn_gwt(&env, "run x -a a");
    env.wait_for_call(0);
    assert_times_out(&env, "x", "A on x: working\n");

    env.write("release", "");

    assert_eq!(env.sh("gwt wait x"), "A on x: exited");
    wait_for_output(launcher);
}

#[test]
fn branch_without_an_agent_is_an_error() {
    let env = TestEnv::new();

    env.run_gwt("wait main").assert_snapshot(expect![[r#"
        --- stderr
        error: there is no agent or run to wait for on "main"
        hint: Name a branch or an id from `gwt ps` or `gwt runs`.
        --- exit status: 1
    "#]]);
}

#[test]
fn stopped_session_is_not_a_success() {
    let Some(env) = create_env_with_working_session() else {
        return;
    };
    env.sh("gwt stop x");

    assert_eq!(env.run_gwt("wait x").assert_exit_code(1).stdout, "");
}

#[test]
fn race_is_awaited_although_a_branch_has_its_name() {
    let env = TestEnv::with_headless_agent(&format!(
        "[ $GWT_BRANCH = x ] && exit 3; {BLOCK_UNTIL_RELEASED}; echo answer"
    ));
    env.run_gwt("delegate x -a a -p go").assert_exit_code(1);
    env.sh("gwt race x -a a --count 2 -p go --detach");
    env.wait_for_call(2);
    assert_times_out(&env, "x", "A on x-a-1: working\nA on x-a-2: working\n");

    env.write("release", "");

    assert_eq!(env.sh("gwt wait x"), "A on x-a-1: done\nA on x-a-2: done");
}

#[test]
fn agent_does_not_wait_for_itself() {
    let env = TestEnv::with_headless_agent(
        "[ \"$2\" = nested ] && { echo answer; exit; }
         gwt wait . 2>&1 | head -n 1
         gwt delegate . -a a -p nested --detach >/dev/null 2>&1; gwt wait .",
    );

    assert_eq!(
        env.sh("gwt delegate x -a a -p go"),
        "error: the only agent on \".\" is the one that is calling `gwt wait`\nA on x: done"
    );
}

#[test]
fn foreground_agent_does_not_wait_for_itself() {
    let env = TestEnv::with_agent("gwt wait .; echo $? >~/exit-code");

    env.sh("gwt run x -a a");

    assert_eq!(env.read("exit-code").trim(), "1");
}

#[test]
#[cfg(target_os = "linux")]
fn worktree_is_unused_after_the_wait_for_a_failed_run() {
    let env = TestEnv::with_headless_agent(
        "trap '' TERM HUP; setsid sh -c ': >~/ready; exec sleep 60' >/dev/null 2>&1 </dev/null &
         until [ -e ~/ready ]; do sleep 0.02; done; exit 3",
    );
    if !env.require_program("setsid") {
        return;
    }
    env.sh("gwt delegate x -a a -p go --detach");

    env.run_gwt("wait x").assert_exit_code(1);

    env.run_gwt("remove x").assert_success();
}

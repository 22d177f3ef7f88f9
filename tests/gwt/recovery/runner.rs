//! The supervisor process of a headless run, when it, its client or its agent is terminated.

use std::process::{Child, Stdio};

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{
    CommandOutput, TestEnv, agent_entry, is_process_alive, send_signal, skip_unsupported_system,
    wait_for_output, wait_until,
};

/// Starts a process that leaves the agent's process session and loses its parent, and waits until
/// that has written its id to `~/BRANCH.daemon`.
const START_DAEMON: &str = r#"
(setsid sh -c 'echo $$ >~/$GWT_BRANCH.daemon; exec sleep 600' >/dev/null 2>&1 &)
until [ -s ~/$GWT_BRANCH.daemon ]; do sleep 0.01; done"#;

/// Starts a child, writes its id to `~/BRANCH.child` and the runner's to `~/BRANCH.runner`, and
/// waits forever.
const WAIT_WITH_CHILD: &str = r#"
sleep 600 &
echo $! >~/$GWT_BRANCH.child
echo $PPID >~/$GWT_BRANCH.runner
wait"#;

/// Returns an environment whose agents `a` and `b` run `script`, or `None` to skip the test.
fn create_env_with_setsid(script: &str) -> Option<TestEnv> {
    if !cfg!(target_os = "linux") {
        skip_unsupported_system("only Linux has subreapers");
        return None;
    }
    let env = create_env(script);
    env.require_program("setsid").then_some(env)
}

/// Returns an environment whose agents `a` and `b` run `script`.
fn create_env(script: &str) -> TestEnv {
    let env = TestEnv::new();
    env.install_program("fake", script);
    let fields = json!({"headlessArgs": ["{prompt}"]});
    env.write_global_agents(["a", "b"].map(|id| agent_entry(id, fields.clone())));
    env
}

fn spawn_gwt(env: &TestEnv, args: &str) -> Child {
    let mut command = env.command("gwt");
    command.args(args.split(' '));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn wait_for_gwt(env: &TestEnv, child: Child) -> CommandOutput {
    CommandOutput::new(wait_for_output(child), &env.home)
}

/// Waits until the file `name` contains a complete process id, and returns that.
fn wait_for_pid(env: &TestEnv, name: &str) -> String {
    wait_until(name, || {
        std::fs::read_to_string(env.path(name)).is_ok_and(|text| text.ends_with('\n'))
    });
    env.read(name).trim().to_owned()
}

/// Returns the states of all runs, oldest first.
fn list_states(env: &TestEnv) -> Value {
    let runs = env.run_gwt_json("runs --json");
    let runs = runs.as_array().unwrap().iter().rev();
    runs.map(|run| run["state"].clone()).collect()
}

#[test]
fn terminated_client_waits_until_descendants_have_exited() {
    let Some(env) = create_env_with_setsid(&format!("{START_DAEMON}{WAIT_WITH_CHILD}")) else {
        return;
    };
    let client = spawn_gwt(&env, "delegate x -a a -p go");
    let runner_pid = wait_for_pid(&env, "x.runner");

    send_signal(&client.id().to_string(), "TERM");

    wait_for_gwt(&env, client).assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] interrupted, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: A did not succeed: the agent was interrupted
        --- exit status: 143
    "#]]);
    assert!(!is_process_alive(&runner_pid));
    assert!(!is_process_alive(&wait_for_pid(&env, "x.child")));
    assert!(!is_process_alive(&wait_for_pid(&env, "x.daemon")));
    assert_eq!(list_states(&env), json!(["interrupted"]));
}

#[test]
fn killed_client_interrupts_run() {
    let Some(env) = create_env_with_setsid(&format!("{START_DAEMON}{WAIT_WITH_CHILD}")) else {
        return;
    };
    let mut client = spawn_gwt(&env, "delegate x -a a -p go");
    let runner_pid = wait_for_pid(&env, "x.runner");

    client.kill().unwrap();
    client.wait().unwrap();

    wait_until("the runner's exit", || !is_process_alive(&runner_pid));
    assert!(!is_process_alive(&wait_for_pid(&env, "x.child")));
    assert!(!is_process_alive(&wait_for_pid(&env, "x.daemon")));
    env.run_gwt("logs x").assert_snapshot(expect![[r#"
        --- stdout
        a on x
        error: the agent was interrupted
        --- stderr
        Run [id] interrupted, [duration]
        --- exit status: 0
    "#]]);
}

#[test]
fn killed_client_leaves_worktree_locked_until_agent_exits() {
    let env = create_env("trap '' TERM HUP; echo $PPID >~/runner; cd /; exec sleep 600");
    let mut client = spawn_gwt(&env, "delegate x -a a -p go");
    let runner_pid = wait_for_pid(&env, "runner");
    // This keeps the runner from killing the agent while the lock is tested.
    send_signal(&runner_pid, "STOP");
    client.kill().unwrap();
    client.wait().unwrap();

    let output = env.run_gwt("remove x --force");
    send_signal(&runner_pid, "CONT");

    output.assert_failure("agent is running");
    wait_until("the runner's exit", || !is_process_alive(&runner_pid));
    assert!(!is_process_alive(&env.last_call().pid));
    env.run_gwt("remove x --force").assert_success();
}

#[test]
fn killed_client_interrupts_queued_attempts() {
    let env = create_env(WAIT_WITH_CHILD);
    let mut client = spawn_gwt(&env, "race x -a a,b --jobs 1 -p go");
    wait_for_pid(&env, "x-a.runner");
    assert_eq!(list_states(&env), json!(["running", "queued"]));

    client.kill().unwrap();
    client.wait().unwrap();

    wait_until("the interruption", || {
        list_states(&env) == json!(["interrupted", "interrupted"])
    });
    assert_eq!(env.call_count(), 1);
}

#[test]
fn killed_runner_is_reported_and_leaves_no_agent() {
    let env = create_env(&format!("trap '' TERM{WAIT_WITH_CHILD}"));
    let client = spawn_gwt(&env, "delegate x -a a -p go");

    send_signal(&wait_for_pid(&env, "x.runner"), "KILL");

    wait_for_gwt(&env, client).assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] interrupted. Branch x, in ~/shop.worktrees/x: no changes
        error: A did not succeed: the runner of run [id] was killed by SIGKILL
        hint: The agent's changes are in the worktree; see `gwt logs [id]`.
        --- exit status: 1
    "#]]);
    assert!(!is_process_alive(&env.last_call().pid));
    assert!(!is_process_alive(&wait_for_pid(&env, "x.child")));
    assert_eq!(list_states(&env), json!(["interrupted"]));
}

#[test]
fn terminated_runner_interrupts_only_its_attempt() {
    let env = create_env(&format!(
        "if [ $GWT_AGENT = a ]; then{WAIT_WITH_CHILD}\nfi
         until [ -e ~/continue ]; do sleep 0.01; done"
    ));
    let client = spawn_gwt(&env, "race x -a a,b -p go");
    let runner_pid = wait_for_pid(&env, "x-a.runner");
    env.wait_for_call(1);

    send_signal(&runner_pid, "TERM");

    wait_until("the runner's exit", || !is_process_alive(&runner_pid));
    assert_eq!(list_states(&env), json!(["interrupted", "running"]));
    env.write("continue", "");
    wait_for_gwt(&env, client).assert_success();
    assert_eq!(list_states(&env), json!(["interrupted", "succeeded"]));
}

#[test]
fn failed_attempt_terminates_only_its_own_descendants() {
    let Some(env) = create_env_with_setsid(&format!("{START_DAEMON}\n[ $GWT_AGENT = a ]")) else {
        return;
    };

    env.run_gwt("race x -a a,b -p go").assert_success();

    let surviving_pid = wait_for_pid(&env, "x-a.daemon");
    assert!(is_process_alive(&surviving_pid));
    send_signal(&surviving_pid, "KILL");
    assert!(!is_process_alive(&wait_for_pid(&env, "x-b.daemon")));
}

#[test]
fn failed_check_terminates_descendants_of_agent() {
    let Some(env) = create_env_with_setsid(START_DAEMON) else {
        return;
    };

    env.run_gwt("race x -a a -p go --check false")
        .assert_exit_code(1);

    assert!(!is_process_alive(&wait_for_pid(&env, "x-a.daemon")));
}

#[test]
fn agent_has_no_terminal() {
    let env = create_env(
        "for descriptor in 0 1 2; do [ ! -t $descriptor ] || exit 3; done
         if (: </dev/tty) 2>/dev/null; then exit 4; fi",
    );

    let mut terminal = env.spawn_terminal("exec gwt delegate x -a a -p go");

    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn runner_command_line_has_only_run_id() {
    let env = create_env("ps -ww -o args= -p $PPID");

    let output = env.run_gwt("delegate x -a a -p secret").assert_success();

    let id = &env.run_gwt_json("runs --json")[0]["id"];
    let (_, args) = output.stdout.rsplit_once("gwt ").unwrap();
    assert_eq!(args, format!("runner {}\n", id.as_str().unwrap()));
}

#[test]
fn answer_is_printed_if_record_is_unwritable() {
    let env = create_env("seq 300000");
    env.write("shop/.git/gwt/runs", "");

    let output = env.run_gwt("delegate x -a a -p go").assert_success();

    assert!(output.stdout.trim() == env.sh("seq 300000"));
    assert_eq!(output.stderr.matches("warning:").count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn runner_starts_after_executable_was_replaced() {
    let env = create_env("cat /proc/$PPID/comm");
    let program = env.path("installed/gwt");
    // A copy by this process could still be open in a child of another test, and so be busy.
    env.sh("mkdir ~/installed; cp ~/bin/gwt ~/installed/gwt");
    let hook = "rm ~/installed/gwt; echo 'exit 9' >~/installed/gwt";
    env.write_script("shop/.git/hooks/post-checkout", hook);

    let mut command = env.command(program.to_str().unwrap());
    let output = env.run_command(command.args(["delegate", "x", "-a", "a", "-p", "go"]));

    assert_eq!(output.assert_success().stdout, "gwt\n");
    assert_eq!(env.read("installed/gwt"), "exit 9\n");
}

#[cfg(target_os = "linux")]
#[test]
fn agent_does_not_inherit_blocked_signals() {
    let env = create_env("");
    // A shell would reset its own signal mask.
    let args = ["-h", "-e", "^SigBlk", "-e", "{prompt}", "/proc/self/status"];
    let fields = json!({"command": "grep", "headlessArgs": args});
    env.write_global_agents([agent_entry("a", fields)]);

    let output = env.run_shell("env --block-signal=INT,TSTP gwt delegate x -a a -p unmatched");

    assert_eq!(
        output.assert_success().stdout,
        "SigBlk:\t0000000000000000\n"
    );
}

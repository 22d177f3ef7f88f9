//! The `notify` command of config.json.

use serde_json::{Value, json};

use crate::support::{STATE_REPORTER, TestEnv, wait_for_value};

fn write_notify_command(env: &TestEnv, command: &str) {
    env.write(".gwt/config.json", json!({"notify": command}).to_string());
}

#[test]
fn waiting_agent_notifies_with_the_launchers_environment() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.install_program("notifier", "");
    write_notify_command(&env, "notifier \"$GWT_TITLE\"");
    // The first launch starts the tmux server, and so determines the environment of every host.
    env.sh("DISPLAY=:1 gwt run first -a a -d");
    env.sh("DISPLAY=:2 gwt run 'x$(id)' -a a -d");
    env.wait_for_session_state("x$(id)", "idle");

    env.sh("gwt send 'x$(id)' blocked");

    let call = env.wait_for_call(2);
    assert_eq!(call.args, ["notifier", "A on x$(id) is waiting"]);
    let names = [
        "GWT_EVENT",
        "GWT_BRANCH",
        "GWT_AGENT",
        "GWT_REPOSITORY",
        "DISPLAY",
    ];
    assert_eq!(
        names.map(|name| call.env[name].as_str()),
        ["waiting", "x$(id)", "A", env.repo.to_str().unwrap(), ":2"]
    );
    assert_eq!(Some(call.cwd.as_path()), env.repo.parent());
}

#[test]
fn command_outlives_the_runner_of_a_detached_run() {
    let env = TestEnv::with_headless_agent("echo answer");
    env.install_program("notifier", "");
    write_notify_command(
        &env,
        "until [ -e ~/release ]; do sleep 0.02; done; notifier",
    );

    env.sh("gwt delegate x -a a -p go --detach && gwt wait x");
    env.write("release", "");

    let call = env.wait_for_call(1);
    assert_eq!(call.env["GWT_EVENT"], "done");
    assert_eq!(call.env["GWT_ID"], env.run_gwt_json("runs --json")[0]["id"]);
}

#[test]
fn doctor_reports_a_failure_until_the_command_succeeds() {
    let env = TestEnv::with_headless_agent("echo answer");
    let wait_for_failure = |expected: Value| {
        env.sh("gwt delegate x -a a -p go --detach && gwt wait x");
        let read_message = || env.run_gwt_json("doctor --json")["notifyFailure"]["message"].take();
        wait_for_value(
            || (read_message() == expected).then_some(()),
            || format!("{expected}, and not {}", read_message()),
        );
    };

    write_notify_command(&env, "echo no display >&2; exit 3");
    wait_for_failure(json!("exited with code 3: no display"));
    assert!(env.sh("gwt doctor").contains("The notify command failed "));

    write_notify_command(&env, "true");
    wait_for_failure(Value::Null);
}

#[test]
fn repository_cannot_set_the_command() {
    let env = TestEnv::new();
    env.write("shop/.gwt/config.json", r#"{"notify": ": >~/notified"}"#);

    let report = env.sh("gwt config check");
    env.sh("gwt gwt-notifier");

    assert!(
        report.contains("a repository cannot set \"notify\""),
        "{report}"
    );
    assert!(!env.path("notified").exists());
}

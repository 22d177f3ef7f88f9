//! The displayed state, prompt, last message and question of a session, and its notifications.

use serde_json::{Value, json};

use crate::support::messages::DETACH_HINT;
use crate::support::{
    INPUT_RECORDER, STATE_REPORTER, TestEnv, collect_field, wait_for_value, wait_until,
};

/// A fake agent without status reports that answers its initial prompt and each input line.
const LINE_RESPONDER: &str = r#"trap 'echo Redrawn after a resize' WINCH
[ $# = 0 ] && echo Welcome || echo 'The login is fixed.'
while :; do read -r line && echo "Got $line."; [ "$line" != fail ] || exit 3; done"#;

/// Returns the first session once its `field` is `expected`.
#[track_caller]
fn wait_for_field(env: &TestEnv, field: &str, expected: Value) -> Value {
    let get_session = || env.run_gwt_json("ps --json")[0].clone();
    wait_for_value(
        || Some(get_session()).filter(|session| session[field] == expected),
        || format!("{field} to be {expected} in {}", get_session()),
    )
}

#[track_caller]
fn wait_for_activity(env: &TestEnv, activity: &str) -> Value {
    wait_for_field(env, "activity", json!(activity))
}

fn record_notifications(env: &TestEnv) {
    let notify = r#"echo "$GWT_EVENT: $GWT_MESSAGE" >>~/events"#;
    env.write(".gwt/config.json", json!({"notify": notify}).to_string());
    env.write("events", "");
}

#[track_caller]
fn wait_for_notifications(env: &TestEnv, expected: &[&str]) {
    wait_until("the notifications", || {
        env.read("events").lines().count() >= expected.len()
    });
    assert_eq!(Vec::from_iter(env.read("events").lines()), expected);
}

#[test]
fn requested_turn_is_done_until_user_attaches() {
    let Some(env) = TestEnv::with_tmux(LINE_RESPONDER) else {
        return;
    };
    env.sh("gwt run x -a a -d -p 'Fix the\nlogin'");

    let session = wait_for_activity(&env, "done");
    assert_eq!(session["state"], "idle");
    assert_eq!(session["prompt"], "Fix the login");
    assert_eq!(session["lastMessage"], "The login is fixed.");

    let terminal = env.spawn_terminal("exec gwt attach x");
    terminal.wait_for_text(DETACH_HINT).press("again<enter>");
    let session = wait_for_field(&env, "lastMessage", json!("Got again."));
    assert_eq!(session["activity"], "idle");
}

#[test]
fn only_requested_turn_and_failure_are_announced() {
    let Some(env) = TestEnv::with_tmux(LINE_RESPONDER) else {
        return;
    };
    record_notifications(&env);
    env.sh("gwt run x -a a -d");
    assert_eq!(wait_for_activity(&env, "idle")["lastMessage"], json!(null));
    env.run_tmux("resize-window -x 60 -y 20");

    let sessions = env.sh_json("gwt send x 'now add tests'; gwt ps --json");
    assert_eq!(sessions[0]["prompt"], "now add tests");
    wait_for_activity(&env, "done");
    wait_for_notifications(&env, &["done: Got now add tests."]);

    env.sh("gwt send x fail");
    assert_eq!(wait_for_activity(&env, "failed")["prompt"], "now add tests");
    wait_for_notifications(&env, &["done: Got now add tests.", "failed: Got fail."]);
}

#[test]
fn agent_that_resumes_by_itself_is_announced_once() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    record_notifications(&env);
    env.sh("gwt run x -a a -d");

    for _ in 0..3 {
        env.print_in_agent("\x1b]7501;state=working\x07");
        wait_for_activity(&env, "working");
        env.print_in_agent("\x1b]7501;state=idle\x07Finished.");
        wait_for_activity(&env, "done");
    }
    env.print_in_agent("\x1b]7501;state=blocked\x07────\r\n Sure?\r\n ❯ 1. Yes");

    wait_for_notifications(&env, &["done: Finished.", "waiting: Sure?"]);
}

#[test]
fn question_follows_dialog_that_is_drawn_late_or_replaced() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    env.print_in_agent("\x1b]7501;state=blocked:kind=permission\x07");
    wait_for_activity(&env, "waiting");

    for command in ["rm -rf build", "npm test"] {
        env.print_in_agent(&format!("────\r\n │ {command}\r\n Proceed?\r\n ❯ 1. Yes"));
        wait_for_field(&env, "question", json!([command, "Proceed?", "1. Yes"]));
    }

    env.print_in_agent("\x1b]7501;state=working\x07");
    assert_eq!(wait_for_activity(&env, "working")["question"], json!([]));
}

#[test]
fn unreported_dialog_of_builtin_agent_is_waiting() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };
    env.install_builtin_agent("opencode", "", INPUT_RECORDER);
    env.sh("gwt run x -a opencode -d");
    wait_for_activity(&env, "starting");

    env.print_in_agent("\x1b[?25l  ┃  $ make\r\n  ┃   Allow once   Reject");

    assert_eq!(
        wait_for_activity(&env, "waiting")["question"],
        json!(["$ make"])
    );
}

#[test]
fn stored_prompt_is_redacted_and_goes_with_its_worktree() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    let list_files = |text: &str| env.sh(&format!("cd; grep -rl {text} .gwt shop/.git || true"));
    let record_path = "shop/.git/worktrees/x/gwt-activity.json";
    env.sh("API_TOKEN=f81d4fae7dec11d0 gwt run x -a a -d -p 'Repaint with f81d4fae7dec11d0'");
    assert_eq!(list_files("f81d4fae7dec11d0"), "");

    env.sh("gwt stop x; gwt remove x; gwt restore x");
    assert_eq!(list_files("Repaint"), record_path);

    env.sh("gwt remove x; gwt add x");
    env.worktree("x")
        .sh("test ! -e \"$(git rev-parse --git-dir)/gwt-activity.json\"");

    env.sh("gwt trash empty --yes");
    assert_eq!(list_files("Repaint"), "");
}

#[test]
fn worktrees_keep_their_order_after_a_launch() {
    let env = TestEnv::with_agent("");
    env.sh("gwt add x; gwt add y");
    env.sh("gwt run x -a a");

    let terminal = env.spawn_terminal("exec gwt");

    let screen = terminal.wait_for_text(" x ").screen_text();
    assert!(
        screen.find(" y ").unwrap() < screen.find(" x ").unwrap(),
        "{screen}"
    );
}

#[test]
fn turn_that_ends_with_an_error_is_failed() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    record_notifications(&env);
    env.sh("gwt run x -a a -d");

    for (state, activity) in [("error", "failed"), ("done", "done")] {
        env.sh("gwt send x go");
        env.print_in_agent("\x1b]7501;state=working\x07");
        wait_for_activity(&env, "working");
        env.print_in_agent(&format!("\r\nNow {state}.\x1b]7501;state={state}\x07"));
        assert_eq!(wait_for_activity(&env, activity)["state"], "idle");
    }

    wait_for_notifications(&env, &["failed: Now error.", "done: Now done."]);
}

#[test]
fn notify_command_outlives_a_stopped_session() {
    let Some(env) = TestEnv::with_tmux(LINE_RESPONDER) else {
        return;
    };
    let notify = "until [ -e release ]; do sleep 0.02; done; echo $GWT_EVENT >>events";
    env.write(".gwt/config.json", json!({"notify": notify}).to_string());
    env.write("events", "");

    env.sh("gwt run x -a a -d -p go; gwt wait x; gwt stop x");
    env.write("release", "");

    wait_for_notifications(&env, &["done"]);
}

#[test]
fn typing_in_a_dialog_is_not_announced() {
    let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
        return;
    };
    record_notifications(&env);
    env.sh("gwt run x -a a -d");
    env.print_in_agent("\x1b]7501;state=blocked\x07────\r\n ❯ 1. No, ");
    wait_for_notifications(&env, &["waiting: 1. No,"]);

    let terminal = env.spawn_terminal("exec gwt attach x");
    terminal.wait_for_text(DETACH_HINT).press("a");
    for text in ["a", "ab"] {
        env.print_in_agent(&format!("\r\n────\r\n ❯ 1. No, {text}"));
        wait_for_field(&env, "question", json!([format!("1. No, {text}")]));
    }
    env.print_in_agent("\x1b]7501;state=working\x07");
    wait_for_activity(&env, "working");
    env.print_in_agent("\x1b]7501;state=blocked\x07────\r\n ❯ 1. Next");

    wait_for_notifications(&env, &["waiting: 1. No,", "waiting: 1. Next"]);
}

#[test]
fn password_is_not_stored_as_the_prompt() {
    let agent = "stty -echo; echo Passphrase:; read -r _; echo Unlocked.; exec sleep 120";
    let Some(env) = TestEnv::with_tmux(agent) else {
        return;
    };
    env.sh("gwt run x -a a -d -p Deploy");
    wait_for_field(&env, "lastMessage", json!("Passphrase:"));

    env.sh("gwt send x 'correct horse battery staple'");

    let session = wait_for_field(&env, "lastMessage", json!("Unlocked."));
    assert_eq!(session["prompt"], "Deploy");
}

#[test]
fn restarted_agent_keeps_its_own_prompt() {
    let Some(env) = TestEnv::with_tmux("exec sleep 120") else {
        return;
    };
    let entries = ["a", "b"].map(|id| {
        json!({
            "id": id, "displayName": id, "type": "command", "command": "fake",
            "promptArgs": ["{prompt}"], "modeArgs": {"normal": [], "continue": ["-c"]},
        })
    });
    let tools = json!({"version": "1.0.0", "customCodingAgents": entries});
    env.write(".gwt/tools.json", tools.to_string());
    env.sh("gwt run x -a a -d -p first; gwt run x -a b -d -p second");
    env.kill_session_hosts();

    env.sh("gwt revive");

    let sessions = env.run_gwt_json("ps --json");
    assert_eq!(
        collect_field(&sessions, "prompt"),
        json!(["first", "second"])
    );
}

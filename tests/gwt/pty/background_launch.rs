//! `gwt run --detach` and `gwt stop`, on a real tmux server.

use expect_test::expect;
use serde_json::json;

use crate::support::{STATE_REPORTER, TestEnv, collect_field, is_process_alive, wait_until};

/// A fake agent that keeps running in a session and exits at once in the foreground.
const SLEEP_ON_TERMINAL: &str = "[ -t 0 ] && exec sleep 600; :";

#[test]
fn detached_agent_gets_same_arguments_and_environment_as_foreground_agent() {
    let Some(env) = TestEnv::with_tmux(SLEEP_ON_TERMINAL) else {
        return;
    };
    // The tmux server starts here, and its environment must not reach later sessions.
    env.sh("STALE=1 gwt run x -a a --detach");
    env.wait_for_call(0);
    let prompt = format!("-'$(x)' ; #{{pid}}\n{}", "é".repeat(60_000));
    let mut command = env.command("gwt");
    command
        .args(["run", "x", "-a", "a", "-p", &prompt])
        .env("FRESH", "1")
        .env("TMUX", "outer");

    env.run_command(&mut command).assert_success();
    env.run_command(command.arg("--detach")).assert_success();

    let mut foreground = env.wait_for_call(1);
    let mut detached = env.wait_for_call(2);
    assert_ne!(detached.env.remove("TERM"), foreground.env.remove("TERM"));
    assert_eq!(foreground.env.remove("TMUX").unwrap(), "outer");
    assert_eq!(detached.args, foreground.args);
    assert_eq!(detached.env, foreground.env);
    assert_eq!(detached.cwd, foreground.cwd);
}

#[test]
fn detach_stores_no_variable_in_tmux_or_on_disk() {
    let Some(env) = TestEnv::with_tmux(SLEEP_ON_TERMINAL) else {
        return;
    };

    // Only the first launch starts the server.
    env.sh("FIRST=hunter2 gwt run x -a a --detach; SECOND=hunter2 gwt run x -a a --detach");
    env.wait_for_call(1);

    let tmux_state = env.run_tmux(r"show-environment -g \; list-buffers");
    assert!(tmux_state.contains("HOME="), "{tmux_state}");
    assert!(!tmux_state.contains("hunter2"), "{tmux_state}");
    assert_eq!(env.run_shell("grep -r hunter2 ~/.gwt .git").stdout, "");
}

#[test]
fn detach_ignores_user_tmux_config() {
    let Some(env) = TestEnv::with_tmux(SLEEP_ON_TERMINAL) else {
        return;
    };
    env.write(
        ".tmux.conf",
        "set -g base-index 7\nset -g default-command false\nrun 'touch ~/config-loaded'",
    );

    let output = env.run_gwt("run x -a a --detach");

    output.assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x is running in the background: gwt attach x
        --- exit status: 0
    "#]]);
    assert_eq!(env.wait_for_call(0).cwd, env.worktree_path("x"));
    assert!(!env.path("config-loaded").exists());
}

#[test]
fn detach_rejects_unbounded_prompt() {
    let Some(env) = TestEnv::with_tmux("") else {
        return;
    };

    // The limit depends on the operating system.
    let output = env
        .run_shell("yes 2>/dev/null | gwt run x -a a --detach -p -")
        .replace_matches(r"\d{5,}", "[limit]");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the prompt is longer than the [limit] bytes that the system allows one argument
        hint: Put the text in a file, and ask the agent to read that.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn detach_fails_without_tmux() {
    let env = TestEnv::with_agent("");

    let output = env.run_gwt("run x -a a --detach");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: tmux is not installed
        hint: Only background agents need it: install tmux 3.2 or newer.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn agent_that_suspends_itself_is_resumed() {
    let Some(env) = TestEnv::with_tmux("kill -STOP $$; touch ~/resumed") else {
        return;
    };

    env.sh("gwt run -a a -d");

    wait_until("the agent to resume", || env.path("resumed").exists());
}

#[test]
fn remove_rejects_worktree_with_running_session() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");

    let output = env.run_gwt("remove x --force");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: an agent is running in x
        hint: It is idle. Stop it with `gwt stop x`, and try again.
        --- exit status: 1
    "#]]);
    assert!(env.worktree_path("x").exists());
}

#[test]
fn stop_terminates_process_tree_of_named_session_only() {
    let spawn_daemon = "(trap '' TERM HUP
        setsid sh -c 'echo $$ >~/p$$; mv ~/p$$ ~/child-$GWT_BRANCH; exec sleep 600' &)";
    let Some(env) = TestEnv::with_tmux(&format!("{spawn_daemon}\n{STATE_REPORTER}")) else {
        return;
    };
    if !env.require_program("setsid") {
        return;
    }
    env.sh("gwt run x -a a -d; gwt run x.y -a a -d");
    wait_until("both child processes", || {
        env.path("child-x").exists() && env.path("child-x.y").exists()
    });

    let output = env.run_gwt("stop x");

    output.assert_snapshot(expect![[r#"
        --- stdout
        Stopped A on x
        --- exit status: 0
    "#]]);
    assert!(!is_process_alive(&env.read("child-x")));
    assert!(is_process_alive(&env.read("child-x.y")));
    env.sh("gwt remove x; gwt stop x.y");
}

#[test]
fn stop_all_terminates_every_session_of_branch() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d; gwt run y -a a -d; gwt run y -a shell -d");

    env.run_gwt("stop y --all").assert_success();

    let sessions = env.run_gwt_json("ps --json");
    assert_eq!(collect_field(&sessions, "branch"), json!(["x"]));
}

#[test]
fn checkout_filter_gets_no_terminal_while_dashboard_is_shown() {
    let Some(env) = TestEnv::with_tmux(SLEEP_ON_TERMINAL) else {
        return;
    };
    env.commit_file(".gitattributes", "file filter=prompt\n");
    env.write_script("bin/prompt-filter", "read -r password </dev/tty && cat");
    env.sh("git config filter.prompt.smudge prompt-filter
            git config filter.prompt.clean cat
            git config filter.prompt.required true");
    let terminal = env.spawn_terminal_with_size("exec gwt", 120, 50);

    terminal
        .wait_for_text("Worktrees")
        .press("nx<enter><ctrl-t><tab>");

    terminal.wait_for_text("use a foreground launch");
    assert_eq!(env.list_branches(), ["main"]);
}

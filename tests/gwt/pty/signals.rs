//! Signals reach the right process, and the terminal is restored however a process ends.

use std::io::Read;

use crate::support::{TerminalSession, TestEnv, is_process_alive, send_signal, wait_until};

/// Opens the launch wizard for the selected row and accepts its defaults.
const LAUNCH_KEYS: &str = "<enter><tab>";

/// An agent that changes the terminal's modes, prints `ready`, and never restores them.
const RAW_MODE_AGENT: &str =
    r"stty raw -echo; printf '\033[?1049h\033[?1003h\033[?2004h\033[?25lready'; exec sleep 600";

#[test]
fn ctrl_c_interrupts_agent_but_not_dashboard() {
    let env = TestEnv::with_agent("echo ready; exec sleep 600");
    let terminal = env.open_dashboard();
    terminal.press(LAUNCH_KEYS).wait_for_text("ready");

    terminal
        .press("<ctrl-c>")
        .wait_for_text("A was interrupted");

    terminal.press("nx<enter><tab>").wait_for_text("ready");
    assert_eq!(env.wait_for_call(1).cwd, env.worktree_path("x"));
}

#[test]
fn keyboard_signals_for_agent_do_not_reach_background_git() {
    for (key, expected_message) in [("<ctrl-c>", "interrupted"), ("<ctrl-backslash>", "SIGQUIT")] {
        let env = TestEnv::with_agent("ulimit -c 0; echo ready; exec sleep 600");
        // The first `git status` blocks. It uses exec, because a fork resets the signal mask in
        // dash.
        env.intercept_git(
            r#"case " $* " in
                *" status "*) [ -e ~/pid ] || { echo $$ >~/pid; exec sleep 600; };;
            esac"#,
        );
        let terminal = env.open_dashboard();
        wait_until("git status to start", || env.path("pid").exists());
        terminal.press(LAUNCH_KEYS).wait_for_text("ready");

        terminal.press(key).wait_for_text(expected_message);

        assert!(is_process_alive(&env.read("pid")), "{key}");
    }
}

#[test]
fn run_restores_terminal_after_agent_is_killed_in_raw_mode() {
    let env = TestEnv::with_agent(RAW_MODE_AGENT);
    let terminal = env.spawn_terminal(r#"gwt run -a a; echo "code $?"; read -r _"#);
    terminal.wait_for_text("ready");

    send_signal(&env.wait_for_call(0).pid, "KILL");

    terminal
        .wait_for_text("code 137")
        .assert_terminal_restored();
}

#[test]
fn dashboard_restores_terminal_after_agent_is_killed_in_raw_mode() {
    let env = TestEnv::with_agent(RAW_MODE_AGENT);
    let terminal = env.open_dashboard_in_shell();
    terminal.press(LAUNCH_KEYS).wait_for_text("ready");

    send_signal(&env.wait_for_call(0).pid, "KILL");

    terminal
        .wait_for_text("SIGKILL")
        .press("<space>")
        .wait_for_text("Worktrees");
    terminal.press("q").assert_terminal_restored();
}

/// Starts the dashboard with its pid in `~/pid`. The terminal shows the exit code afterwards.
fn open_dashboard_with_pid_file(env: &TestEnv) -> TerminalSession {
    let terminal =
        env.spawn_terminal(r#"sh -c 'echo $$ >~/pid; exec gwt'; echo "code $?"; read -r _"#);
    terminal.wait_for_text("Worktrees").wait_for_text("main");
    terminal
}

#[test]
fn sigterm_restores_terminal() {
    let env = TestEnv::new();
    let terminal = open_dashboard_with_pid_file(&env);

    send_signal(&env.read("pid"), "TERM");

    terminal
        .wait_for_text("code 143")
        .assert_terminal_restored();
}

#[test]
fn sigterm_terminates_agent_and_restores_terminal() {
    let env = TestEnv::with_agent(RAW_MODE_AGENT);
    let terminal = open_dashboard_with_pid_file(&env);
    terminal.press(LAUNCH_KEYS).wait_for_text("ready");

    send_signal(&env.read("pid"), "TERM");

    terminal
        .wait_for_text("code 143")
        .assert_terminal_restored();
    let agent_pid = env.wait_for_call(0).pid;
    wait_until("the agent to exit", || !is_process_alive(&agent_pid));
}

/// Runs `script`, closes its terminal once the dashboard has started, and returns the exit code.
fn run_until_hangup(script: &str) -> u32 {
    let env = TestEnv::with_diverged_worktree();
    let pair = portable_pty::native_pty_system()
        .openpty(Default::default())
        .unwrap();
    let mut child = pair
        .slave
        .spawn_command(env.build_pty_command(script))
        .unwrap();
    pair.master
        .try_clone_reader()
        .unwrap()
        .read_exact(&mut [0; 200])
        .unwrap();

    drop(pair);

    let pid = child.process_id().unwrap().to_string();
    wait_until("gwt to exit", || !is_process_alive(&pid));
    // No lock or partial record may prevent the next start.
    env.open_dashboard();
    child.wait().unwrap().exit_code()
}

#[test]
fn hangup_exits_dashboard() {
    assert_eq!(run_until_hangup("exec gwt"), 129);
}

#[test]
fn hangup_exits_dashboard_when_sighup_is_ignored() {
    assert_eq!(run_until_hangup("trap '' HUP; exec gwt"), 129);
}

#[test]
fn keyboard_signal_during_post_checkout_hook_exits_130_and_reruns_hook() {
    for key in ["<ctrl-c>", "<ctrl-backslash>"] {
        let env = TestEnv::new();
        env.write_script(
            "shop/.git/hooks/post-checkout",
            "ulimit -c 0; echo run >>~/hook-runs; [ -e ~/pass ] || { echo ready; exec sleep 600; }",
        );
        let mut terminal = env.spawn_terminal("exec gwt add feature");
        terminal.wait_for_text("ready").press(key);

        assert_eq!(terminal.wait_for_exit(), 130, "{key}");
        env.write("pass", "");
        env.run_gwt("add feature").assert_success();
        assert_eq!(env.read("hook-runs"), "run\nrun\n", "{key}");
    }
}

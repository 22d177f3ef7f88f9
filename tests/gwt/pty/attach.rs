//! Attaching a terminal to a background session, with `gwt attach` and from the dashboard.

use expect_test::expect;

use crate::support::messages::DETACH_HINT;
use crate::support::{STATE_REPORTER, TerminalSession, TestEnv};

/// A fake agent that enables bracketed paste, prints in red, and appends its raw input and each new
/// terminal size to `~/agent-input`.
const TERMINAL_RECORDER: &str = r"stty raw -echo; trap 'stty size >>~/agent-input' WINCH
printf '\033[?2004h\033[31mready'
cat </dev/tty >>~/agent-input &
while :; do wait; done";

/// Starts a session, and attaches to it from a dashboard that runs inside the user's own tmux.
fn attach_from_dashboard(env: &TestEnv) -> TerminalSession {
    env.sh("gwt run x -a a -d");
    let terminal = env.spawn_terminal("TMUX=outer,1,0 exec gwt");
    terminal
        .wait_for_text("Worktrees")
        .press("/x<enter>")
        .wait_for_text(DETACH_HINT)
        .wait_for_text("ready");
    terminal
}

#[test]
fn attach_fails_without_terminal() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");

    env.run_gwt("attach x").assert_snapshot(expect![[r#"
        --- stderr
        error: attaching requires a terminal
        hint: `gwt send` sends text to an agent without one.
        --- exit status: 1
    "#]]);
}

#[test]
fn attach_fails_without_session() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.add_worktree("x");

    let mut terminal = env.spawn_terminal("gwt attach x");

    assert_eq!(terminal.wait_for_exit(), 1);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn attach_forwards_input_and_detach_leaves_agent_running() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");

    let mut terminal = env.spawn_terminal("gwt attach x");
    terminal.wait_for_text("ready").press("typed<enter>");
    env.wait_for_agent_input("typed\n");
    terminal.press("<ctrl-q>").wait_for_row(&["A", "x", "idle"]);

    assert_eq!(terminal.wait_for_exit(), 0);
    assert_eq!(env.call_count(), 1);
    env.wait_for_session_state("x", "idle");
}

#[test]
fn attach_restarts_interrupted_session() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d");
    env.wait_for_call(0);
    env.kill_session_hosts();

    let mut terminal = env.spawn_terminal("gwt attach x");
    terminal.wait_for_text("ready").press("typed<enter>");
    env.wait_for_agent_input("typed\n");
    terminal.press("<ctrl-q>").wait_for_row(&["A", "x", "idle"]);

    assert_eq!(terminal.wait_for_exit(), 0);
    assert_eq!(env.call_count(), 2);
    assert_eq!(env.session_count(), 1);
}

#[test]
fn attach_accepts_dev_tty_as_stdin() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run -a a -d");

    for redirections in ["</dev/tty", "</dev/tty >/dev/tty 2>/dev/tty"] {
        env.spawn_terminal(&format!("gwt attach main {redirections}"))
            .wait_for_text(DETACH_HINT)
            .press("<ctrl-q>")
            .wait_for_text("idle");
    }
}

#[test]
fn dashboard_attaches_with_dev_tty_as_stdin() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run -a a -d");

    env.spawn_terminal("gwt </dev/tty")
        .wait_for_text("1 idle")
        .press("<enter>")
        .wait_for_text(DETACH_HINT)
        .press("<ctrl-q>")
        .wait_for_text("Worktrees");
}

#[test]
fn attach_reports_tmux_version_mismatch() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d; mv ~/bin/tmux ~/real-tmux");
    env.write_script(
        "bin/tmux",
        r#"case "$*" in
            -V) echo tmux 99.1;;
            *attach-session*) echo 'open terminal failed: not a terminal' >&2; exit 1;;
            *) exec "$HOME/real-tmux" "$@";;
        esac"#,
    );

    // The rest of the message names the installed tmux's version, so it has no snapshot.
    let terminal = env.spawn_terminal_with_size("gwt attach x; cat", 200, 24);

    terminal.wait_for_row(&["error", "tmux", "99.1"]);
}

#[test]
fn attached_agent_receives_every_key_except_ctrl_z() {
    let Some(env) = TestEnv::with_tmux(TERMINAL_RECORDER) else {
        return;
    };
    let terminal = attach_from_dashboard(&env);

    terminal
        .press("<ctrl-c><ctrl-b><shift-enter>")
        .paste("pasted")
        .press("<ctrl-z>")
        .wait_for_text("background")
        .press("z");

    env.wait_for_agent_input("\x03\x02\x1b[13;2u\x1b[200~pasted\x1b[201~z");
}

#[test]
fn attached_agent_keeps_colors_and_follows_resize() {
    let Some(env) = TestEnv::with_tmux(TERMINAL_RECORDER) else {
        return;
    };
    let terminal = attach_from_dashboard(&env);
    assert_eq!(terminal.get_text_color("ready"), vt100::Color::Idx(1));

    terminal.resize(100, 30);

    // The status line takes one row.
    env.wait_for_agent_input("29 100");
}

#[test]
fn session_outlives_dashboard() {
    let Some(env) = TestEnv::with_tmux(TERMINAL_RECORDER) else {
        return;
    };
    let terminal = attach_from_dashboard(&env);

    terminal.press("<ctrl-q>").wait_for_text("Worktrees");
    drop(terminal);

    env.wait_for_session_state("x", "idle");
}

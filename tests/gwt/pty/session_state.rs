//! The state of background sessions, in `gwt ps` and on the dashboard.

use serde_json::json;

use crate::support::messages::{DETACH_HINT, ONE_SESSION_WAITING};
use crate::support::{STATE_REPORTER, TestEnv, collect_field};

#[test]
fn ps_all_lists_waiting_session_first_outside_repository() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run x -a a -d; gwt run y -a a -d; gwt send x working; gwt send y blocked");
    env.wait_for_session_state("x", "working");
    env.wait_for_session_state("y", "waiting");

    let sessions = env.sh_json("cd; gwt ps --all --json");

    assert_eq!(collect_field(&sessions, "branch"), json!(["y", "x"]));
}

#[test]
fn state_of_custom_agent_follows_output_bell_and_exit() {
    let script = r"until [ -e ~/finished ]; do echo .; sleep 0.1; done
        read -r _; printf 'Sure?\a'; read -r _; exit 3";
    let Some(env) = TestEnv::with_tmux(script) else {
        return;
    };

    env.sh("gwt run x -a a -d");
    env.wait_for_session_state("x", "working");

    env.write("finished", "");
    env.wait_for_session_state("x", "idle");

    env.sh("gwt send x ''");
    env.wait_for_session_state("x", "waiting");

    env.sh("gwt send x y");
    env.wait_for_session_state("x", "exited");
    assert_eq!(env.run_gwt_json("ps --json")[0]["exitCode"], 3);
}

#[test]
fn dashboard_shows_last_screen_of_exited_session_until_dismissed() {
    let Some(env) = TestEnv::with_tmux("read -r _; echo last-output; exit 3") else {
        return;
    };
    env.sh("gwt run x -a a -d; gwt send x y");
    env.wait_for_session_state("x", "exited");

    let terminal = env.open_dashboard();
    terminal
        .press("/x<tab>")
        .wait_for_text("exited 3")
        .wait_for_text("last-output");
    terminal.press("x").wait_for_text("Dismissed");

    assert_eq!(env.session_count(), 0);
}

#[test]
fn listing_sessions_does_not_run_tmux() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("for n in $(seq 12); do gwt run -a a -d & done; wait; mv ~/bin/tmux ~/tmux");

    assert_eq!(env.session_count(), 12);
    env.open_dashboard().wait_for_text("12 idle");
}

#[test]
fn dashboard_rings_bell_once_for_waiting_session_and_keeps_selection() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    let terminal = env.open_dashboard();
    terminal
        .press("nx<enter><ctrl-t>")
        .wait_for_text("in the background")
        .press("<tab>")
        .wait_for_text("ctrl-q")
        .wait_for_text("ready");
    terminal
        .press("ny<enter><tab>")
        .wait_for_text("2 idle")
        .wait_for_text("▌ y");

    env.sh("gwt send x blocked");

    let screen = terminal
        .wait_for_text(ONE_SESSION_WAITING)
        .wait_for_text("▌ y")
        .screen_text();
    let last_row = screen.lines().nth(4).unwrap();
    assert!(last_row.starts_with("│  x "), "{screen}");
    terminal
        .press("w")
        .wait_for_text("▌ x")
        .press("iworking<enter>")
        .wait_for_text("1 working")
        .wait_for_text("▌ x");
    assert_eq!(terminal.raw_output().matches('\x07').count(), 1);
}

#[test]
fn dashboard_does_not_replay_notifications_after_detach() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run -a a -d");
    let terminal = env.open_dashboard();
    terminal
        .wait_for_text("1 idle")
        .press("<enter>")
        .wait_for_text(DETACH_HINT);

    // A second dashboard polls at the same rate, so the first has observed these states too.
    for _ in 0..2 {
        for (keys, summary) in [
            ("blocked<enter>", ONE_SESSION_WAITING),
            ("working<enter>", "1 working"),
        ] {
            let observer = env.open_dashboard();
            terminal.press(keys);
            observer.wait_for_text(summary);
        }
    }
    terminal
        .press("<ctrl-q>")
        .wait_for_text("Worktrees")
        .wait_for_text("1 working");

    let state_label = ONE_SESSION_WAITING.trim_start_matches("1 ");
    assert!(!terminal.raw_output().contains(state_label));
}

#[test]
fn dashboard_polls_sessions_after_failed_first_load() {
    let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
        return;
    };
    env.sh("gwt run -a a -d; mv ~/bin/git ~/real-git; touch ~/broken");
    env.write_script(
        "bin/git",
        r#"case "$*" in *for-each-ref*)
            [ ! -e ~/broken ] || { echo 'fatal: no refs' >&2; exit 128; };;
        esac
        exec ~/real-git "$@""#,
    );
    let terminal = env.spawn_terminal("exec gwt");
    terminal.wait_for_text("no refs");

    env.sh("rm ~/broken");
    terminal
        .press("r")
        .wait_for_text("Worktrees")
        .wait_for_text("1 idle");
    env.sh("gwt send main blocked");

    terminal.wait_for_text(ONE_SESSION_WAITING);
}

//! The dashboard gives the terminal to a foreground agent and takes it back afterwards.

use crate::support::TestEnv;

#[test]
fn dashboard_resumes_and_reports_changes_after_agent_exits() {
    let env = TestEnv::with_agent("git commit -q --allow-empty -m Work; touch a b");
    let mut terminal = env.open_dashboard();

    terminal
        .press("nfix/x<enter><tab>")
        .wait_for_row(&["fix/x", "1 new commit", "2 uncommitted files"])
        .wait_for_text("▌ fix/x")
        .press("q");

    assert_eq!(terminal.wait_for_exit(), 0);
    terminal.assert_terminal_restored();
}

#[test]
fn keys_typed_during_launch_reach_agent() {
    let env = TestEnv::with_agent(r#"stty raw; dd bs=1 count=6 of="$HOME/keys" 2>/dev/null"#);
    let terminal = env.open_dashboard();

    terminal
        .press("nx<enter><tab>qn/.:?")
        .wait_for_text("A finished");

    assert_eq!(env.read("keys"), "qn/.:?");
}

#[test]
fn keys_left_unread_by_agent_do_not_reach_dashboard() {
    let env = TestEnv::with_agent("read -r line");
    let terminal = env.open_dashboard();
    terminal.press("<enter><tab>");
    env.wait_for_call(0);

    // The agent reads only the first line. `q` would quit the dashboard.
    terminal
        .press("<enter>q<enter>")
        .wait_for_text("A finished");

    terminal.press("?").wait_for_text("Launch an agent");
}

#[test]
fn output_of_failed_agent_stays_until_key_press() {
    let env = TestEnv::with_agent("echo 'no API key' >&2; exit 3");
    let terminal = env.open_dashboard();

    terminal
        .press("<enter><tab>")
        .wait_for_text("Press a key")
        .wait_for_text("no API key");

    terminal
        .press("<enter>")
        .wait_for_text("Worktrees")
        .wait_for_text("A exited with code 3 on main");
}

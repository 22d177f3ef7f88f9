//! Job control: Ctrl-Z stops gwt and its agent, and `fg` continues them.

use crate::support::TestEnv;

#[test]
fn suspend_and_resume_during_agent_continues_both() {
    let env = TestEnv::with_agent(r#"echo ready; read -r line; echo "$line" >~/line"#);
    let terminal = env.open_dashboard_in_shell();
    terminal.press("<enter><tab>").wait_for_text("ready");

    terminal.press("<ctrl-z>").wait_for_text("Stopped");
    terminal
        .press("fg<enter>hello<enter>")
        .wait_for_text("A finished");

    assert_eq!(env.read("line"), "hello\n");
    // The dashboard itself can still be suspended afterwards.
    terminal
        .press("<ctrl-z>")
        .wait_for_text_absent("Worktrees")
        .assert_terminal_restored();
    terminal.press("fg<enter>").wait_for_text("Worktrees");
}

#[test]
fn suspend_works_while_git_is_being_spawned() {
    let env = TestEnv::new();
    for index in 1..=8 {
        env.add_worktree(&format!("w{index}"));
    }
    let terminal = env.open_dashboard_in_shell();

    // Each refresh spawns git, and the repetition makes the signal arrive during some spawn.
    for stop_count in 1..=200 {
        terminal
            .press("r<ctrl-z>")
            .wait_for_screen("the shell to report the stop", |_| {
                terminal.raw_output().matches("Stopped").count() == stop_count
            });
        terminal.press("fg<enter>").wait_for_text("Worktrees");
    }
}

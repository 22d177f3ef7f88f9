//! What the dashboard needs before it draws its first frame.

use crate::support::{TestEnv, wait_until};

#[test]
fn dashboard_rejects_terminal_below_minimum_size() {
    let env = TestEnv::new();

    let mut terminal = env.spawn_terminal_with_size("gwt", 39, 8);

    terminal.wait_for_text("39×8");
    assert_eq!(terminal.wait_for_exit(), 1);
}

#[test]
fn no_color_disables_color_sequences() {
    const SET_COLOR: &str = "38;5;";
    let env = TestEnv::with_agent("");
    env.run_gwt("run x -a a").assert_success();

    let terminal = env.spawn_terminal("NO_COLOR=1 gwt");
    terminal
        .wait_for_text("│  x ")
        .press("<enter>")
        .wait_for_text("Claude Code");
    assert!(!terminal.raw_output().contains(SET_COLOR));

    let terminal = env.open_dashboard();
    terminal.press("<enter>").wait_for_text("Claude Code");
    assert!(terminal.raw_output().contains(SET_COLOR));
}

#[test]
fn first_frame_needs_at_most_three_git_processes() {
    let env = TestEnv::new();
    for index in 1..=8 {
        env.add_worktree(&format!("w{index}"));
        env.run_git(&format!("branch b{index}"));
    }
    // Every git process after the third blocks, so the rows cannot depend on its output.
    env.intercept_git(
        "count=0; until mkdir ~/git-$count 2>/dev/null; do count=$((count+1)); done
        [ $count -lt 3 ] || exec sleep 600",
    );

    env.open_dashboard()
        .wait_for_text("w8")
        .wait_for_text("8 branches");
}

#[test]
fn first_frame_shows_cached_status_in_italics() {
    let env = TestEnv::new();
    env.add_worktree("x").commit_file("a", "1\n2\n3\n");
    let _first_dashboard = env.open_dashboard();
    wait_until("the status cache", || {
        env.path("shop/.git/gwt/cache/statuses.json").exists()
    });
    env.intercept_git(r#"case "$*" in *status*) exec sleep 600;; esac"#);

    let terminal = env.open_dashboard();

    assert!(terminal.wait_for_text("+3").find_cell("+3").italic());
}

//! The dashboard's input and output as bytes: mouse reports, pastes, resizes and escaping.

use serde_json::json;

use crate::support::{TestEnv, agent_entry};

#[test]
fn dashboard_redraws_when_terminal_is_resized() {
    let env = TestEnv::new();
    let terminal = env.open_dashboard();

    terminal.resize(20, 4);
    terminal.wait_for_text("Too small");

    terminal.resize(100, 30);
    terminal.wait_for_text("Worktrees");
}

#[test]
fn mouse_reports_select_row_and_scroll_preview() {
    let env = TestEnv::new();
    env.add_worktree("x").sh("commit_file a $(seq 100)");
    let terminal = env.open_dashboard();
    let text = terminal.wait_for_text("+100").screen_text();
    let row_index = text.lines().position(|line| line.contains("+100")).unwrap();

    let click = format!("\x1b[<0;5;{}M", row_index + 1);
    terminal
        .type_text(&click)
        .wait_for_text("▌ x")
        .wait_for_text("+1 ");

    let scroll_down = "\x1b[<65;10;15M";
    terminal
        .type_text(&scroll_down.repeat(10))
        .wait_for_text("+35 ");
}

#[test]
fn bracketed_paste_is_inserted_into_prompt_as_text() {
    let env = TestEnv::with_agent("");

    let terminal = env.open_dashboard();
    terminal
        .press(":launch.a<enter>")
        .wait_for_text("Prompt")
        .press("Fix it<ctrl-j>")
        .paste("-a\r\tb")
        .press("<enter>");

    assert_eq!(env.wait_for_call(0).args, ["fake", "--", "Fix it\n-a\n\tb"]);
}

#[test]
fn control_characters_in_agent_name_do_not_reach_terminal() {
    let env = TestEnv::new();
    env.write_global_agents([agent_entry("a", json!({"displayName": "\x1b]0;x\x07"}))]);

    let terminal = env.open_dashboard();
    terminal.press("<enter>").wait_for_text(r"\u{1b}]0;x\u{7}");

    assert!(!terminal.raw_output().contains('\x07'));
}

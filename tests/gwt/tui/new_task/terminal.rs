//! New tasks on a real terminal: typed-ahead bytes, and the prompts that are printed on exit.

use super::{create_env, list_launched_prompts};
use crate::support::BLOCK_SCRIPT;
use crate::tui::write_setup_script;

#[test]
fn burst_of_keys_starts_every_task() {
    let Some(env) = create_env() else { return };
    let terminal = env.spawn_terminal("exec gwt");

    terminal
        .wait_for_text("p new task")
        .press("pOne<enter>pTwo<ctrl-j>lines<enter>pThree<tab>-b<enter>");

    assert_eq!(
        list_launched_prompts(&env, 3),
        ["one: One", "three-b: Three", "two-lines: Two\nlines"]
    );
}

#[test]
fn quit_asks_and_prints_unsent_prompts() {
    let Some(env) = create_env() else { return };
    write_setup_script(&env, &format!("echo Installing; {BLOCK_SCRIPT}"));
    let mut terminal = env.spawn_terminal("exec gwt");
    terminal.wait_for_text("p new task");
    terminal
        .press("pFix login<enter>")
        .wait_for_text("Installing");

    terminal
        .press("pTest logout<ctrl-c>")
        .wait_for_text("(y/n)");
    terminal.press("y");

    assert_eq!(terminal.wait_for_exit(), 0);
    terminal.wait_for_text("Unsent prompt for fix-login:\nFix login\nUnsent prompt:\nTest logout");
    assert_eq!(env.call_count(), 1);
}

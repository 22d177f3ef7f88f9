//! The command palette, and the text viewers for the keys, the log and configuration problems.

use expect_test::expect;
use serde_json::json;

use super::create_env_with_agent;
use crate::support::{INPUT_RECORDER, TestEnv, run_tui_test};

#[test]
fn help_lists_commands_with_their_keys() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press("?");

        tui.assert_snapshot(expect![[r#"
            ╭ Keys ────────────────────────────────────────────────────────────────────────╮
            │ * uncommitted   ↑↓ ahead of, behind its base   ! would conflict   3/7 task   │
            │ Dashboard                                                                    │
            │   p                    Start a new task from a prompt                        │
            │   enter  a             Launch an agent                                       │
            │   n                    Create a branch                                       │
            │   .                    Repeat the last launch, and continue                  │
            │   /                    Filter the branches                                   │
            │   A                    Toggle showing all repositories                       │
            │   :                    Find a command                                        │
            │   r  ctrl-r  f5        Refresh                                               │
            │   q                    Quit                                                  │
            │ ↓ 39 more lines                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc close  space more
        "#]]);
    });
}

#[test]
fn palette_lists_commands_with_their_keys() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press(":");

        tui.assert_snapshot(expect![[r#"
             ╭ Commands ────────────────────────────────────────────────────────────────╮
             │ : type to find a command                                                 │
             │ ▌ Start a new task from a prompt         p        task.start             │
             │   Launch an agent                        enter    agent.launch           │
             │   Create a branch                        n        branch.new             │
             │   Repeat the last launch, and continue   .        agent.repeat           │
             │   Merge into the base                    m        worktree.merge         │
             │   Remove, to the trash                   d        worktree.remove        │
             │   Restore the last removal               u        trash.undo             │
             │   Show the trash                         T        trash.open             │
             │   Remove merged and unchanged worktrees  C        worktree.clean         │
             │   Compare the attempts of the race       R        race.compare           │
             │   Create a task file                     t        task.new               │
             ╰──────────────────────────────────────────────────────────────────────────╯

            enter run  esc close  f1 help
        "#]]);
    });
}

#[test]
fn palette_finds_command_by_synonym() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("x");
        let mut tui = env.open_tui();

        tui.press("/x<tab>:delete<enter>")
            .wait_for_text("Removed x");

        assert!(!env.worktree_path("x").exists());
    });
}

#[test]
fn palette_lists_disabled_command_with_its_reason_only_if_it_matches() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui_with_size(100, 40);

        tui.press(":");
        assert!(!tui.screen_text().contains("Reply without attaching"));

        tui.press("send").assert_text("Reply without attaching (");
    });
}

#[test]
fn reply_of_several_lines_is_one_message() {
    run_tui_test(|| {
        let Some(env) = TestEnv::with_tmux(INPUT_RECORDER) else {
            return;
        };
        env.sh("gwt run x -a a -d");
        env.print_in_agent("\x1b[?2004h\x1b]7501;state=idle\x07");
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("/x<tab>ifirst<ctrl-j>")
            .paste("second\rthird\rfourth\r");
        tui.assert_text("first")
            .assert_text("fourth")
            .press("<enter>");

        env.wait_for_agent_input("\r");
        assert_eq!(
            env.read("agent-input"),
            "\x1b[200~first\rsecond\rthird\rfourth\x1b[201~\r"
        );
    });
}

#[test]
fn palette_reports_unknown_command() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press(":zz.nope<enter>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
            │  Press p to give an agent a task, or n to create a branch.                   │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────────── ~/shop ╮
            │ No uncommitted changes.                                                      │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Command not found: zz.nope
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn palette_finds_log_by_title_and_log_lists_earlier_error() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();
        tui.press(".")
            .assert_text("nothing has been launched on main");

        tui.press(":show log<enter>");

        tui.assert_snapshot(expect![[r#"
            ╭ Log, newest first ───────────────────────────────────────────────────────────╮
            │ just now  job: nothing has been launched on main yet                         │
            │ Press enter to select an agent.                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc close  space more
        "#]]);
        tui.press("q").assert_text("Worktrees");
    });
}

#[test]
fn palette_launches_agent_by_command_id() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();

        tui.press(":launch.a<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Launch on main ─ Agent › Launch ───────────────────────────────────────────╮
             │ Prompt       what to ask first                                             │
             │                                                                            │
             │                                                                            │
             │ Arguments    shift-tab: for the agent, quoted as in a shell                │
             │                                                                            │
             │ Worktree     in ~/shop                                                     │
             │ Terminal     here; for the background, install tmux 3.2 or newer           │
             │ Permissions  default: as the agent is configured                           │
             │ Variables    GWT_AGENT GWT_BRANCH GWT_MODEL GWT_PORT GWT_WORKTREE PWD      │
             │ Command      ~/bin/fake                                                    │
             ╰────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-t background  ctrl-j newline  ctrl-g task  f1 help
        "#]]);

        tui.press("<enter>").assert_text("A finished");
        assert_eq!(env.last_call().cwd, env.repo);
    });
}

#[test]
fn problems_viewer_shows_invalid_entry() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([json!({"id": "a", "displayName": "A", "type": "command"})]);
        let mut tui = env.open_tui();

        tui.press("<ctrl-o>");

        tui.assert_snapshot(expect![[r#"
            ╭ Problems ────────────────────────────────────────────────────────────────────╮
            │ ~/.gwt/tools.json:4:5: error: "command" is missing                           │
            │     4 |     {                                                                │
            │       |     ^                                                                │
            │       = "a" skipped                                                          │
            │       = fix: Add "command": "the-program"                                    │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc close  space more
        "#]]);
    });
}

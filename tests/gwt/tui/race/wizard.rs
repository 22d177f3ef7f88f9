//! Configuring the attempts of a race in the launch wizard.

use expect_test::expect;

use super::wait_for_run_states;
use crate::support::run_tui_test;
use crate::tui::create_env_with_headless_agents;

#[test]
fn wizard_runs_race_without_suspending_screen() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("");
        let mut tui = env.open_tui();

        tui.press("nx<enter><ctrl-r>");
        tui.assert_snapshot(expect![[r#"
            ╭ Race x ─ Agent › Launch ───────────────────────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │ ▌ ● A                                                                      │
            │   ● B                                                                      │
            │ attempt 2, against A                                                       │
            │ $ fake ''                                                                  │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-e edit  ctrl-l npm latest  f1 help
        "#]]);

        tui.press("b<tab>go<shift-tab>grep b result");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Race x ─ Agent › Launch ───────────────────────────────────────────────────╮
             │ Prompt       go                                                            │
             │                                                                            │
             │                                                                            │
             │ Check        grep b result                                                 │
             │                                                                            │
             │ Worktrees    one for each attempt, from main                               │
             │ Attempt      x-a: fake go                                                  │
             │ Attempt      x-b: fake go                                                  │
             ╰────────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-j newline  ctrl-g task  f1 help
        "#]]);

        tui.press("<enter>").assert_text("Race x");
        wait_for_run_states(&env, &["x-a succeeded", "x-b succeeded"]);
        assert_eq!(env.worktree("x-a").read("result"), "a\n");
        assert_eq!(env.worktree("x-b").read("result"), "b\n");
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn race_requires_prompt() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("");
        let mut tui = env.open_tui();

        tui.press("nx<enter><ctrl-r>b<tab><enter>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Race x ─ Agent › Launch ───────────────────────────────────────────────────╮
             │ Prompt       what to ask first                                             │
             │                                                                            │
             │                                                                            │
             │ Check        shift-tab: a shell command for each attempt, such as tests    │
             │                                                                            │
             │ Worktrees    one for each attempt, from main                               │
             │ Attempt      x-a: fake ''                                                  │
             │ Attempt      x-b: fake ''                                                  │
             ╰────────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             a race needs a prompt
             enter launch  esc back  ctrl-j newline  ctrl-g task  f1 help
        "#]]);
        env.assert_nothing_created();
    });
}

#[test]
fn cancelling_second_attempt_keeps_typed_arguments() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("");
        let mut tui = env.open_tui();
        tui.press("nx<enter><enter>--fast 'x y'<ctrl-r>")
            .assert_text("attempt 2");

        tui.press("<esc><enter>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Launch on x ─ Agent › Launch ──────────────────────────────────────────────╮
             │ Arguments    --fast 'x y'                                                  │
             │                                                                            │
             │ Worktree     new branch from main, in ~/shop.worktrees/x                   │
             │ Terminal     here; for the background, install tmux 3.2 or newer           │
             │ Permissions  default: as the agent is configured                           │
             │ Variables    GWT_AGENT GWT_BRANCH GWT_MODEL GWT_PORT GWT_WORKTREE PWD      │
             │ Command      ~/bin/fake --fast 'x y'                                       │
             ╰────────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);
    });
}

#[test]
fn adding_attempt_keeps_typed_arguments_and_check() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("");
        let mut tui = env.open_tui();
        tui.press("nx<enter><enter>--fast 'x y'<ctrl-r>b<tab>go<shift-tab>test -e result");

        tui.press("<ctrl-r>")
            .assert_text("attempt 3")
            .press("<tab>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Race x ─ Agent › Launch ───────────────────────────────────────────────────╮
             │ Prompt       go                                                            │
             │                                                                            │
             │                                                                            │
             │ Check        test -e result                                                │
             │                                                                            │
             │ Worktrees    one for each attempt, from main                               │
             │ Attempt      x-a: fake --fast 'x y' go                                     │
             │ Attempt      x-b-1: fake go                                                │
             │ Attempt      x-b-2: fake go                                                │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-j newline  ctrl-g task  f1 help
        "#]]);

        tui.press("<enter>");
        let mut commands = [0, 1, 2].map(|index| env.wait_for_call(index).args.join(" "));
        commands.sort();
        assert_eq!(commands, ["fake --fast x y go", "fake go", "fake go"]);
        wait_for_run_states(
            &env,
            &["x-a succeeded", "x-b-1 succeeded", "x-b-2 succeeded"],
        );
        for run in env.run_gwt_json("runs --json").as_array().unwrap() {
            assert_eq!(run["checkPassed"], true, "{run}");
        }
    });
}

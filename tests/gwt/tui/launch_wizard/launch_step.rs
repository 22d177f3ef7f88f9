//! The wizard's last step, with the prompt, the arguments and a summary of the launch.

use expect_test::expect;
use serde_json::json;

use super::build_aider_entry;
use crate::support::{TestEnv, agent_entry, run_tui_test};

#[test]
fn local_agent_is_launched_in_new_worktree() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([agent_entry("aider", json!({"env": {"ONLY": "global"}}))]);
        env.write_local_agents([build_aider_entry()]);
        let mut tui = env.open_tui_with_size(80, 20);
        tui.press("nfix/login<enter><pagedown><enter>yo3<enter>cont<enter><down><enter>");

        tui.press("Fix it<ctrl-j>")
            .paste("-a\r\tb")
            .press("<shift-tab>-v 'x y'");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                           +36 *    now │
             ╭ Launch on fix/login ─ Agent › Model › Mode › Permissions › Launch ─────────╮
             │ Prompt       Fix it                                                        │
             │              -a                                                            │
             │                  b                                                         │
             │                                                                            │
             │ Arguments    -v 'x y'                                                      │
             │                                                                            │
             │ Worktree     new branch from main, in ~/shop.worktrees/fix/login           │
             │ Terminal     here; for the background, install tmux 3.2 or newer           │
             │ Permissions  skip: do anything without asking                              │
             │ Variables    GWT_AGENT GWT_BRANCH GWT_MODEL GWT_PORT GWT_WORKTREE PWD WHO  │
             │ Command      ~/bin/fake --quiet --restore --model o3 --yes -v 'x y' --say  │
             │              'Fix it\n-a\n\tb'                                             │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-t background  ctrl-j newline  ctrl-g task  f1 help
        "#]]);

        tui.press("<enter>")
            .assert_text("Aider finished on fix/login");
        let call = env.wait_for_call(0);
        let expected_args = [
            "fake",
            "--quiet",
            "--restore",
            "--model",
            "o3",
            "--yes",
            "-v",
            "x y",
            "--say",
            "Fix it\n-a\n\tb",
        ];
        assert_eq!(call.args, expected_args);
        assert_eq!(call.env["WHO"], "local");
        assert_eq!(call.env.get("ONLY"), None);
        assert_eq!(call.cwd, env.worktree_path("fix/login"));
        assert_eq!(tui.get_suspension_count(), 1);
    });
}

#[test]
fn prompt_becomes_task_that_dashboard_tracks() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("nx<enter><enter><enter><enter><enter>Paint it<ctrl-g>");
        tui.assert_text("a new .gwt/task.md");
        tui.press("<enter>").assert_text("x 0/1");
        env.worktree("x")
            .sh("echo '- [x] Buy paint' >>.gwt/task.md");

        tui.wait_for_text("x 1/2").press("<tab><tab>v");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Diff │ Log │ Task ───────────────────────── Claude Code · ~/shop.worktrees/x ╮
            │ “Paint it”                                                                   │
            │ # Goal                                                                       │
            │                                                                              │
            │ Paint it                                                                     │
            │                                                                              │
            │ ## Plan                                                                      │
            │                                                                              │
            │ - [ ] Break the goal into steps, and list them here                          │
            │                                                                              │
            │ ## Progress                                                                  │
            │                                                                              │
            │ ## Key paths                                                                 │
            │ - [x] Buy paint                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc back  p new task  enter launch  n branch  m merge  : commands  ? help
        "#]]);
    });
}

#[test]
fn secret_arguments_are_masked_and_not_stored() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let args = ["--api-key", "swordfish", "--url=https://me:hunter2@host/v1"];
        let fields = json!({"defaultArgs": args, "promptArgs": ["{prompt}"]});
        env.write_global_agents([agent_entry("a", fields)]);
        let mut tui = env.open_tui();

        tui.press("<enter>")
            .assert_text("$ fake --api-key")
            .press("<enter>");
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
             │ Command      ~/bin/fake --api-key '***' '--url=https://me:***@host/v1'     │
             ╰────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-t background  ctrl-j newline  ctrl-g task  f1 help
        "#]]);

        tui.press("<enter>");
        assert_eq!(env.last_call().args[1..], args);
        tui.assert_never_shown("swordfish");
        tui.assert_never_shown("hunter2");
        assert_eq!(
            env.run_shell("grep -rE 'swordfish|hunter2' .git").stdout,
            ""
        );
    });
}

#[test]
fn permission_overrides_are_shown_for_worktree_that_does_not_exist_yet() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        env.run_git("switch -qc z");
        env.commit_file(
            ".claude/settings.json",
            r#"{"permissions": {"allow": ["Bash"]}}"#,
        );
        env.sh("gwt trust; git switch -q main; echo '*.local.json' >>.git/info/exclude");
        env.write(
            "shop/.claude/settings.local.json",
            r#"{"permissions": {"allow": ["Write"]}}"#,
        );
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("/z<enter><enter><enter><enter>ask<enter>");

        tui.assert_text(r#"["Bash","Write"]"#);
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
             ╭ Launch on z ─ Agent › Model › Effort › Permissions › Launch ───────────────╮
             │ Prompt       what to ask first                                             │
             │                                                                            │
             │                                                                            │
             │ Arguments    shift-tab: for the agent, quoted as in a shell                │
             │                                                                            │
             │ Worktree     new worktree, in ~/shop.worktrees/z                           │
             │ Terminal     here; for the background, install tmux 3.2 or newer           │
             │ Permissions  ask: ask before each edit                                     │
             │ Variables    GWT_AGENT GWT_BRANCH GWT_MODEL GWT_PORT GWT_WORKTREE PWD      │
             │ Command      ~/bin/claude --permission-mode manual --settings              │
             │              '{"permissions":{"ask":["Bash","Write"]}}'                    │
             ╰────────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-t background  ctrl-j newline  ctrl-g task  f1 help
        "#]]);
    });
}

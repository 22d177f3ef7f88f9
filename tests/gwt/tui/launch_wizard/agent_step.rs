//! The wizard's first step, which lists the agents, and the keys that depend on the step.

use expect_test::expect;
use serde_json::json;

use super::build_aider_entry;
use crate::support::{TestEnv, agent_entry, run_tui_test};
use crate::tui::create_env_with_agent;

#[test]
fn list_shows_versions_local_agents_and_skipped_entries() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        env.write_global_agents([agent_entry("aider", json!({})), json!({"id": "goose"})]);
        env.write_local_agents([build_aider_entry()]);
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("nfix/login<enter><pagedown>");

        tui.assert_snapshot(expect![[r#"
            ╭ Launch on fix/login ─ Agent › Model › Mode › Permissions › Launch ─────────╮
            │ Agent: type to filter                                                      │
            │   ● Claude Code  1.2.3                                                     │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │ ▌ ● Aider                                                            local │
            │                                                                            │
            │ ! ~/.gwt/tools.json:10:5  "goose" skipped: "displayName" is missing        │
            │ ! ~/.gwt/tools.json:10:5  "goose" skipped: "type" is missing               │
            │ ! ~/.gwt/tools.json:10:5  "goose" skipped: "command" is missing            │
            │ new branch from main, in ~/shop.worktrees/fix/login                        │
            │ $ fake --quiet                                                             │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);
    });
}

#[test]
fn list_escapes_control_characters_and_aligns_wide_names() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([
            agent_entry(
                "a",
                json!({"displayName": "\x1b]0;x\x07", "command": "absent"}),
            ),
            agent_entry("b", json!({"displayName": "日本語", "command": "absent"})),
        ]);
        let mut tui = env.open_tui_with_size(80, 18);

        tui.press("<enter>");

        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Launch ───────────────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Claude Code      Not installed · npm install -g @anthropic-ai/claude-… │
            │   ● Codex            Not installed · npm install -g @openai/codex          │
            │   ● Gemini CLI       Not installed · npm install -g @google/gemini-cli     │
            │   ● OpenCode         Not installed · npm install -g opencode-ai            │
            │   ● Copilot CLI      Not installed · npm install -g @github/copilot        │
            │   ● Codelia          Not installed · npm install -g @codelia/cli           │
            │ ▌ ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │   ● \u{1b}]0;x\u{7}  Not installed · absent is not on PATH                 │
            │   ● 日本語           Not installed · absent is not on PATH                 │
            │                                                                            │
            │ in ~/shop                                                                  │
            │ $ sh                                                                       │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);
    });
}

#[test]
fn missing_agent_runs_from_npm_only_on_request() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_program("npx", "");
        let mut tui = env.open_tui();

        tui.press("<enter>gemini<tab>");
        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Model › Mode › Permissions › Launch ──────────────╮
            │ Agent: gemini                                                              │
            │ ▌ ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │ in ~/shop                                                                  │
            │ cannot be launched: not installed                                          │
            ╰────────────────────────────────────────────────────────────────────────────╯
            Gemini CLI is not installed: npm install -g @google/gemini-cli
            Or press ctrl-l to run it from npm.
            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);
        assert_eq!(env.call_count(), 0);

        tui.press("<ctrl-l><tab>");
        assert_eq!(
            env.wait_for_call(0).args,
            ["npx", "-y", "@google/gemini-cli@latest"]
        );
    });
}

#[test]
fn background_launch_reports_missing_tmux() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();

        tui.press("<enter><ctrl-t>");

        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Launch ───────────────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Claude Code  Not installed · npm install -g @anthropic-ai/claude-code  │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │ ▌ ● A                                                                      │
            │ in ~/shop                                                                  │
            │ $ fake                                                                     │
            ╰────────────────────────────────────────────────────────────────────────────╯
            background agents need tmux: install tmux 3.2 or newer
            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);
    });
}

#[test]
fn disabled_key_shows_reason() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();

        tui.press("<enter><ctrl-g>");
        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Launch ───────────────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Claude Code  Not installed · npm install -g @anthropic-ai/claude-code  │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │ ▌ ● A                                                                      │
            │ in ~/shop                                                                  │
            │ $ fake                                                                     │
            ╰────────────────────────────────────────────────────────────────────────────╯
            the prompt is entered on the last step
            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);

        tui.press("<enter><ctrl-l>");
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
             this key is available only on the agent step
             enter launch  esc back  ctrl-t background  ctrl-j newline  ctrl-g task  f1 help
        "#]]);
    });
}

#[test]
fn last_options_are_preselected() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([agent_entry("first", json!({})), build_aider_entry()]);
        env.sh("gwt run -a aider -m o3 --permissions skip -p once");
        let mut tui = env.open_tui_with_size(80, 18);

        tui.press("<enter>");
        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Model › Mode › Permissions › Launch ──────────────╮
            │ Agent: type to filter                                                      │
            │   ● Claude Code  Not installed · npm install -g @anthropic-ai/claude-code  │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │   ● FIRST                                                                  │
            │ ▌ ● Aider                                                                  │
            │                                                                            │
            │ skips permissions · in ~/shop                                              │
            │ $ fake --quiet --model o3 --yes                                            │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);

        tui.press("<tab>");
        assert_eq!(
            env.wait_for_call(1).args,
            ["fake", "--quiet", "--model", "o3", "--yes"]
        );
    });
}

#[test]
fn skipping_permissions_is_not_carried_to_another_worktree() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([agent_entry("first", json!({})), build_aider_entry()]);
        env.sh("gwt run -a aider -m o3 --permissions skip -p once");
        let mut tui = env.open_tui();

        tui.press("nnew<enter><tab>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main Aider  once                                                        now │
            │▌ new  Aider                                                          new now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ──────────────────────────────────── Aider · ~/shop.worktrees/new ╮
            │ No changes against main.                                                     │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Aider finished on new: no changes
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(
            env.wait_for_call(1).args,
            ["fake", "--quiet", "--model", "o3"]
        );

        tui.press(".");
        assert_eq!(
            env.wait_for_call(2).args,
            ["fake", "--quiet", "--restore", "--model", "o3"]
        );
    });
}

#[test]
fn recorded_permission_level_that_agent_no_longer_supports_is_reported() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([agent_entry("a", json!({"extends": "claude-code"}))]);
        env.sh("gwt run x -a a --permissions read-only");
        env.write_global_agents([agent_entry("a", json!({}))]);
        let call_count = env.call_count();
        let mut tui = env.open_tui();

        tui.press("/x<enter>");

        tui.assert_snapshot(expect![[r#"
            ╭ Launch on x ─ Agent › Permissions › Launch ────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │ ▌ ● A                                                                      │
            │ in ~/shop.worktrees/x                                                      │
            │ A has no permission level "read-only"                                      │
            │ It has: default.                                                           │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);
        assert_eq!(env.call_count(), call_count);
    });
}

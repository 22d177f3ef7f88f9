//! The wizard's steps for the role, model, mode, conversation, permissions and profile.

use expect_test::expect;
use ratatui::style::Color;

use super::build_aider_entry;
use crate::support::{TestEnv, run_tui_test};
use crate::tui::create_env_with_agent;

/// Creates an environment with OpenCode, which lists one model and has no conversation.
fn create_env_with_opencode() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.install_builtin_agent("opencode", "", "");
    env.write("models", "vendor/fresh\n");
    env.write_claude_transcript(&env.repo, "c1", "Belongs to another agent");
    env
}

/// Creates an environment with Claude Code, which has two conversations in the main worktree.
fn create_env_with_conversations() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.install_builtin_agent("claude", "", "");
    env.write_claude_transcript(&env.repo, "c1", "Fix the login");
    // Conversations are ordered by the time of their files.
    env.sh("touch -t 209601010000 ~/.claude/projects/*/c1.jsonl");
    env.write_claude_transcript(&env.repo, "c2", "Speed up search");
    env
}

#[test]
fn model_step_lists_probed_models() {
    run_tui_test(|| {
        let env = create_env_with_opencode();
        let mut tui = env.open_tui_with_size(80, 12);

        tui.press("<enter>openc<enter>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
             ╭ Launch on main ─ Agent › Model › Permissions › Launch ─────────────────────╮
             │ Model: type to filter, or any model's name                                 │
             │ ▌ Default       the agent's own choice                                     │
             │   vendor/fresh                                                             │
             │                                                                            │
             │ in ~/shop                                                                  │
             │ $ opencode                                                                 │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);
    });
}

#[test]
fn mode_step_is_dropped_without_conversation() {
    run_tui_test(|| {
        let env = create_env_with_opencode();
        let mut tui = env.open_tui();

        tui.queue_keys("<enter>openc<enter><enter>")
            .wait_until_idle();

        tui.assert_text("Agent › Model › Permissions › Launch")
            .assert_text("Permissions: type to filter");
        tui.assert_never_shown("Mode: ");
    });
}

#[test]
fn conversation_step_is_dropped_for_single_conversation() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        env.write_claude_transcript(&env.repo, "c1", "Fix the login");
        let mut tui = env.open_tui();

        tui.press("<enter>claude<enter><enter><enter>resume<enter>");

        tui.assert_text("Permissions: type to filter")
            .press("<tab>");
        assert_eq!(env.last_call().args, ["claude", "--resume", "c1"]);
    });
}

#[test]
fn escape_clears_filter_and_then_returns_to_previous_steps() {
    run_tui_test(|| {
        let env = create_env_with_opencode();
        let mut tui = env.open_tui();
        tui.press("<enter>openc<enter><enter>cont");

        tui.press("<esc>")
            .assert_text("Permissions: type to filter");
        tui.press("<esc>").assert_text("Model: ");
        tui.press("<esc>").assert_text("Agent: ");
        tui.press("<esc>").assert_text("p new task");
    });
}

#[test]
fn model_step_accepts_typed_model() {
    run_tui_test(|| {
        let env = create_env_with_conversations();
        let mut tui = env.open_tui_with_size(80, 12);

        tui.press("<enter>claude<enter>my-own-model");
        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Model › Effort › Mode › Permissions › Launch ─────╮
            │ Model: my-own-model                                                        │
            │ ▌ my-own-model  as typed                                                   │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │                                                                            │
            │ in ~/shop                                                                  │
            │ $ claude --model my-own-model                                              │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);

        tui.press("<tab>");
        assert_eq!(
            env.wait_for_call(0).get_option_value("--model"),
            "my-own-model"
        );
    });
}

#[test]
fn selected_conversation_is_resumed() {
    run_tui_test(|| {
        let env = create_env_with_conversations();
        let mut tui = env.open_tui_with_size(80, 12);

        tui.press("<enter>claude<enter>my-own-model<enter><enter>");
        tui.assert_snapshot(expect![[r#"
            gwt  shop
            ╭ Launch on main ─ Agent › Model › Effort › Mode › Permissions › Launch ─────╮
            │ Mode: type to filter                                                       │
            │ ▌ normal    start a new conversation                                       │
            │   continue  just now: Fix the login                                        │
            │   resume    select from 2 conversations                                    │
            │                                                                            │
            │ in ~/shop                                                                  │
            │ $ claude --model my-own-model                                              │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);

        tui.press("resume<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
             ╭ Launch on main ─ Conversation ─────────────────────────────────────────────╮
             │ Conversation: type to filter                                               │
             │ ▌ Fix the login    just now                                                │
             │   Speed up search  just now                                                │
             │                                                                            │
             │ in ~/shop                                                                  │
             │ $ claude --resume c1 --model my-own-model                                  │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);

        tui.press("search<tab>");
        assert_eq!(
            env.wait_for_call(0).args,
            ["claude", "--resume", "c2", "--model", "my-own-model"]
        );
    });
}

#[test]
fn permissions_step_highlights_skip() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents([build_aider_entry()]);
        let mut tui = env.open_tui_with_size(80, 12);

        tui.press("<enter><enter>o3<enter>cont<enter><down>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
             ╭ Launch on main ─ Agent › Model › Mode › Permissions › Launch ──────────────╮
             │ Permissions: type to filter                                                │
             │   default  as the agent is configured                                      │
             │ ▌ skip     do anything without asking                                      │
             │                                                                            │
             │ skips permissions · in ~/shop                                              │
             │ $ fake --quiet --restore --model o3 --yes                                  │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);
        assert_eq!(tui.get_text_color("skips permissions"), Color::Red);
    });
}

#[test]
fn selected_profile_is_applied_and_recorded() {
    run_tui_test(|| {
        let mut env = create_env_with_agent("");
        env.variables.insert("GONE".into(), "x".into());
        env.write(
            ".gwt/config.json",
            r#"{"profiles": {"work": {"GONE": null, "KEY": "value"}}}"#,
        );
        let mut tui = env.open_tui_with_size(80, 12);

        tui.press("<enter>a<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
             ╭ Launch on main ─ Agent › Profile › Launch ─────────────────────────────────╮
             │ Profile: type to filter                                                    │
             │ ▌ None  your environment, unchanged                                        │
             │   work  GONE (unset), KEY                                                  │
             │                                                                            │
             │ in ~/shop                                                                  │
             │ $ fake                                                                     │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);

        tui.press("work<tab>");
        env.sh("gwt run");
        for index in [0, 1] {
            let variables = env.wait_for_call(index).env;
            assert_eq!(variables.get("GONE"), None);
            assert_eq!(variables["KEY"], "value");
        }
    });
}

#[test]
fn selected_role_is_passed_to_agent() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        env.write(
            ".claude/agents/reviewer.md",
            "---\nname: reviewer\ndescription: Use when: it is done\ntools: Read\n---\nYou review.",
        );
        let mut tui = env.open_tui_with_size(80, 12);

        tui.press("nx<enter><enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
             ╭ Launch on x ─ Agent › Role › Model › Effort › Permissions › Launch ────────╮
             │ Role: type to filter                                                       │
             │ ▌ None      the agent's own instructions                                   │
             │   reviewer  Use when: it is done                                           │
             │                                                                            │
             │ new branch from main, in ~/shop.worktrees/x                                │
             │ $ claude                                                                   │
             ╰────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);

        tui.press("rev<tab>");
        assert_eq!(env.wait_for_call(0).get_option_value("--agent"), "reviewer");
    });
}

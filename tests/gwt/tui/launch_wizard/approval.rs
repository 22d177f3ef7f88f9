//! Approving what the repository defines, from within the wizard.

use expect_test::expect;
use serde_json::json;

use super::build_aider_entry;
use crate::support::messages::TRUST_HINT;
use crate::support::{TestEnv, agent_entry, run_tui_test};

#[test]
fn local_agent_is_approved_in_dialog() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_local_agents([build_aider_entry()]);
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("<enter><pagedown><enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
              ╭ Approve? ────────────────────────────────────────────────────────────────╮
              │ This repository defines the agent "aider" in .gwt/tools.json:            │
              │   id: "aider"                                                            │
              │   displayName: "Aider"                                                   │
              │   type: "command"                                                        │
              │   command: "fake"                                                        │
              │   defaultArgs: ["--quiet"]                                               │
              │   modeArgs: {"continue":["--restore"]}                                   │
              │   permissionSkipArgs: ["--yes"]                                          │
              │   env: {"WHO":"local"}                                                   │
              │   models: [{"id":"o3","label":"OpenAI o3","arg":"--model o3"}]           │
              │   promptArgs: ["--say","{prompt}"]                                       │
              │                                                                          │
              │ Approve it? It runs with your permissions. (y/n)                         │
              ╰──────────────────────────────────────────────────────────────────────────╯
             ╰────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y").assert_text("Model: ");
        env.run_gwt("run -a aider").assert_success();
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn role_that_widens_user_role_needs_approval() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        env.write(".claude/agents/r.md", "---\ntools: Read\n---\nRead.");
        env.commit_file(".claude/agents/r.md", "---\ntools: Read, Edit\n---\nEdit.");
        env.sh("gwt trust; gwt run x -a claude --role r");
        env.write(
            "shop/.claude/agents/r.md",
            "---\ntools: Read, Bash\n---\nRun.",
        );
        let mut tui = env.open_tui();

        tui.press("ny<enter><enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Launch on y ─ Agent › Role › Model › Effort › Permissions › Launch ────────╮
             │ Role: type to filter                                                       │
             │ ▌ None  the agent's own instructions                                       │
             │   r     the repository's, which replaces a more restrictive role of yours  │
             │                                                                            │
             │ new branch from main, in ~/shop.worktrees/y                                │
             │ $ claude                                                                   │
             ╰────────────────────────────────────────────────────────────────────────────╯
            │ +tools: Read, Bash                                                           │
            │  ---                                                                         │
            │ ↓ 4 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab launch now  esc back  ctrl-t background  ctrl-r race  f1 help
        "#]]);

        tui.press("<down><enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Launch on y ─ Agent › Role › Model › Effort › Permissions › Launch ────────╮
              ╭ Approve? ────────────────────────────────────────────────────────────────╮
              │ This repository defines the role "r" in .claude/agents/r.md:             │
              │   replacesYourNarrowerRole: "~/.claude/agents/r.md"                      │
              │   tools: ["Read","Bash"]                                                 │
              │   disallowedTools: []                                                    │
              │   instructionsDigest: "d030e92afcb3c50b"                                 │
              │                                                                          │
              │ Approve it? It runs with your permissions. (y/n)                         │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │ ↓ 4 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);
    });
}

#[test]
fn builtin_agent_is_offered_when_local_override_is_declined() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.install_builtin_agent("claude", "", "");
        let fields = json!({"versionCommand": "fake --version"});
        env.write_local_agents([agent_entry("claude-code", fields)]);
        let mut tui = env.open_tui();

        tui.press("<enter>");
        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Launch ───────────────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
            │   ● Copilot CLI  Not installed · npm install -g @github/copilot            │
            │   ● Codelia      Not installed · npm install -g @codelia/cli               │
            │   ● Shell                                                                  │
            │   ─ custom ─                                                               │
            │ ▌ ● CLAUDE-CODE                                                      local │
            │                                                                            │
            │ in ~/shop                                                                  │
            │ $ fake                                                                     │
            ╰────────────────────────────────────────────────────────────────────────────╯

            enter next  tab launch now  esc back  ctrl-t background  ctrl-e edit  f1 help
        "#]]);

        tui.press("<tab>").assert_text("fake --version");
        env.assert_nothing_created();
        assert_eq!(env.call_count(), 0);

        tui.press("n");
        tui.assert_snapshot(expect![[r#"
            ╭ Launch on main ─ Agent › Launch ───────────────────────────────────────────╮
            │ Agent: type to filter                                                      │
            │   ● Codex        Not installed · npm install -g @openai/codex              │
            │   ● Gemini CLI   Not installed · npm install -g @google/gemini-cli         │
            │   ● OpenCode     Not installed · npm install -g opencode-ai                │
             ╭ Not approved ────────────────────────────────────────────────────────────╮
             │ The repository's entry overrides the builtin agent "claude-code".        │
             │                                                                          │
             │ Use the builtin Claude Code instead? (y/n)                               │
             ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                            │
            │ in ~/shop                                                                  │
            │ $ fake                                                                     │
            ╰────────────────────────────────────────────────────────────────────────────╯

            y yes  n no  ? help
        "#]]);

        tui.press("y");
        assert_eq!(env.wait_for_call(0).args, ["claude"]);
        env.run_gwt("run -a claude").assert_failure(TRUST_HINT);
    });
}

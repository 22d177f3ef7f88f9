//! `gwt agents`, and how the built-in agents are merged with both `tools.json` files.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{TestEnv, agent_entry, collect_field};

/// Returns the items of `gwt agents --json` that are not built in.
fn list_custom_agents(env: &TestEnv) -> Value {
    let agents = env.run_gwt_json("agents --json");
    let agents = agents.as_array().unwrap().iter();
    agents
        .filter(|agent| agent["isBuiltin"] == false)
        .cloned()
        .collect()
}

/// Creates an environment with the global agents `z`, `shared` and `b`, which can continue a
/// conversation, and the local agents `a` and `shared`, which cannot.
fn create_env_with_both_files() -> TestEnv {
    let env = TestEnv::new();
    env.write_global_agents(
        ["z", "shared", "b"].map(|id| agent_entry(id, json!({"modeArgs": {"continue": ["-c"]}}))),
    );
    env.write_local_agents(["a", "shared"].map(|id| agent_entry(id, json!({}))));
    env
}

#[test]
fn local_entry_replaces_whole_global_entry() {
    let agents = list_custom_agents(&create_env_with_both_files());

    assert_eq!(
        collect_field(&agents, "source"),
        json!(["global", "local", "global", "local"])
    );
    assert_eq!(agents[0]["supportedModes"], json!(["normal", "continue"]));
    assert_eq!(agents[1]["supportedModes"], json!(["normal"]));
}

#[test]
fn order_and_colors_are_stable_across_runs() {
    let env = create_env_with_both_files();

    for _ in 0..3 {
        let agents = list_custom_agents(&env);
        assert_eq!(
            collect_field(&agents, "id"),
            json!(["z", "shared", "b", "a"])
        );
        assert_eq!(
            collect_field(&agents, "color"),
            json!(["blue", "red", "white", "gray"])
        );
    }
}

#[test]
fn agents_lists_builtins_outside_repository_without_running_them() {
    let env = TestEnv::without_repo();
    env.install_program("codex", "");

    env.run_gwt("agents").assert_snapshot(expect![[r#"
        --- stdout
        ID           NAME         SOURCE   STATUS
        claude-code  Claude Code  builtin  Not installed · npm install -g @anthropic-ai/claude-code
        codex-cli    Codex        builtin  ~/bin/codex
        gemini-cli   Gemini CLI   builtin  Not installed · npm install -g @google/gemini-cli
        opencode     OpenCode     builtin  Not installed · npm install -g opencode-ai
        copilot      Copilot CLI  builtin  Not installed · npm install -g @github/copilot
        codelia      Codelia      builtin  Not installed · npm install -g @codelia/cli
        shell        Shell        builtin  /bin/sh
        --- exit status: 0
    "#]]);

    let agents = env.run_gwt_json("agents --json");
    assert_eq!(
        collect_field(&agents, "isInstalled"),
        json!([false, true, false, false, false, false, true])
    );
    assert_eq!(env.call_count(), 0);
}

#[test]
fn agents_escapes_control_characters() {
    let env = TestEnv::new();
    env.write_global_agents([agent_entry("a", json!({"displayName": "\x1b]0;x\x07"}))]);

    let output = env.sh("gwt agents");

    assert!(output.contains(r"\u{1b}]0;x\u{7}"), "{output}");
    assert!(!output.contains('\x1b'), "{output}");
}

#[test]
fn invalid_model_is_skipped_without_its_entry() {
    let env = TestEnv::new();
    let valid_model = json!({"id": "good", "label": "Good", "arg": "-g"});
    let fields = json!({"models": [{"id": "bad"}, valid_model]});
    env.write_global_agents([agent_entry("a", fields)]);

    let agents = list_custom_agents(&env);

    assert_eq!(collect_field(&agents, "models"), json!([[valid_model]]));
}

#[test]
fn invalid_entry_is_skipped_and_blocks_builtin_that_it_overrides() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    env.write_global_agents([
        agent_entry("a", json!({})),
        agent_entry("claude-code", json!({"command": null})),
    ]);

    env.run_gwt("run -a claude").assert_snapshot(expect![[r#"
        --- stderr
        ~/.gwt/tools.json:10:5: error: "command" is missing
           10 |     {
              |     ^
              = "claude-code" skipped
              = fix: Add "command": "the-program"
        error: the entry for "claude-code" has an error, so nothing is launched under that name
        hint: Fix it at ~/.gwt/tools.json:10:5
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 0);
    assert_eq!(collect_field(&list_custom_agents(&env), "id"), json!(["a"]));
}

#[test]
fn file_without_version_is_ignored_and_other_file_loads() {
    let env = TestEnv::with_agent("");
    let content = json!({"customCodingAgents": [agent_entry("b", json!({}))]});
    env.write("shop/.gwt/tools.json", content.to_string());

    let output = env.run_shell("gwt agents >/dev/null");

    output.assert_snapshot(expect![[r#"
        --- stderr
        .gwt/tools.json:1:1: error: "version" is missing
            1 | {"customCodingAgents":[{"id":"b","displayName":"B","type":"command",…
              | ^
              = file ignored
              = fix: Add "version": "1.0.0"
        --- exit status: 0
    "#]]);
    assert_eq!(collect_field(&list_custom_agents(&env), "id"), json!(["a"]));
}

#[test]
fn extends_inherits_builtin_options() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    env.write_global_agents([
        json!({"id": "work", "extends": "claude-code", "displayName": "Work", "env": {"URL": "u"}}),
    ]);
    env.write_claude_transcript(&env.repo, "c1", "hello");

    env.sh("gwt run -a work -m opus --continue --permissions edit -p hi");

    let call = env.last_call();
    assert_eq!(
        call.args.join(" "),
        "claude --resume c1 --model opus --permission-mode acceptEdits -- hi"
    );
    assert_eq!(call.env["URL"], "u");
}

#[test]
fn extends_accepts_program_name() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    env.write_global_agents([
        json!({"id": "work", "extends": "claude", "defaultArgs": ["--work"]}),
    ]);

    env.sh("gwt run -a work -m opus");

    assert_eq!(env.last_call().args.join(" "), "claude --work --model opus");
}

#[test]
fn display_name_defaults_to_id_unless_entry_overrides_builtin() {
    let env = TestEnv::new();
    env.write_global_agents([
        json!({"id": "work", "extends": "claude"}),
        json!({"id": "claude-code", "extends": "claude"}),
    ]);

    let agents = list_custom_agents(&env);

    assert_eq!(
        collect_field(&agents, "displayName"),
        json!(["work", "Claude Code"])
    );
}

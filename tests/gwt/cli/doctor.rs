//! `gwt doctor`.

use expect_test::expect;
use serde_json::json;

use crate::support::{CommandOutput, TestEnv, agent_entry};

/// Runs `gwt doctor`, and masks git's version and the padding that depends on it.
fn run_doctor(env: &TestEnv) -> CommandOutput {
    env.run_gwt("doctor")
        .replace_matches(r"(?m)^git +\d.*  ~", "git  [version]  ~")
        .replace_matches(r"(\S) {3,}", "$1  ")
}

#[test]
fn doctor_reports_programs_and_does_not_run_unapproved_version_command() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    env.write_local_agents([agent_entry("theirs", json!({"versionCommand": "fake"}))]);

    run_doctor(&env).assert_snapshot(expect![[r#"
        --- stdout
        PROGRAM  VERSION  PATH
        git  [version]  ~/bin/git
        tmux  tmux is not installed. Only background agents need it: install tmux 3.2 or newer.
        claude-code  1.2.3  ~/bin/claude
        codex-cli  not installed: npm install -g @openai/codex
        gemini-cli  not installed: npm install -g @google/gemini-cli
        opencode  not installed: npm install -g opencode-ai
        copilot  not installed: npm install -g @github/copilot
        codelia  not installed: npm install -g @codelia/cli
        shell  /bin/sh
        theirs  ~/bin/fake

        No problems in the configuration.
        Pending `gwt trust`: the agent "theirs" in .gwt/tools.json
        --- exit status: 0
    "#]]);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn doctor_reports_missing_git_and_invalid_config() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", "{");
    env.sh("rm ~/bin/git");

    let output = run_doctor(&env).assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stdout
        PROGRAM  VERSION  PATH
        git  git was not found on PATH. Install git 2.39 or newer.
        tmux  tmux is not installed. Only background agents need it: install tmux 3.2 or newer.
        claude-code  not installed: npm install -g @anthropic-ai/claude-code
        codex-cli  not installed: npm install -g @openai/codex
        gemini-cli  not installed: npm install -g @google/gemini-cli
        opencode  not installed: npm install -g opencode-ai
        copilot  not installed: npm install -g @github/copilot
        codelia  not installed: npm install -g @codelia/cli
        shell  /bin/sh

        ~/.gwt/config.json:1:1: error: an object is never closed
            1 | {
              | ^
              = file ignored
              = fix: Add the missing }.

        1 error, 0 warnings
        --- exit status: 1
    "#]]);
}

#[test]
fn doctor_lists_what_trust_would_approve() {
    let env = TestEnv::new();
    env.write_local_agents([agent_entry("a", json!({}))]);
    env.write("shop/.mcp.json", r#"{"mcpServers": {}}"#);
    env.write(".claude/agents/r.md", "---\ntools: Read\n---\nRead.");
    env.write("shop/.claude/agents/r.md", "---\nname: r\n---\nWrite.");

    assert_eq!(
        env.run_gwt_json("doctor --json")["awaitingTrust"],
        json!([
            "agent \"a\" in .gwt/tools.json",
            "role \"r\" in .claude/agents/r.md",
            "agent configuration in .mcp.json"
        ])
    );

    env.sh("gwt trust");
    assert_eq!(
        env.run_gwt_json("doctor --json")["awaitingTrust"],
        json!([])
    );
}

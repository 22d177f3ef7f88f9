//! The questions that commands ask on a terminal before they run a repository's code.

use serde_json::json;

use crate::support::messages::{APPROVAL_PROMPT, TRUST_HINT};
use crate::support::{TestEnv, agent_entry};

const SETUP_PROMPT: &str = "Run the setup?";

#[test]
fn run_prompts_for_approval_of_local_agent_and_records_it() {
    let env = TestEnv::new();
    env.write_local_agents([agent_entry("a", json!({}))]);

    let mut terminal = env.spawn_terminal("gwt run -a a");
    terminal.wait_for_text(APPROVAL_PROMPT).press("y");

    assert_eq!(terminal.wait_for_exit(), 0);
    env.run_gwt("run -a a").assert_success();
    assert_eq!(env.call_count(), 2);
}

#[test]
fn delegate_prompts_for_approval_of_hooks_and_records_it() {
    let env = TestEnv::with_headless_agent("");
    env.add_worktree("x")
        .commit_file(".claude/settings.json", r#"{"hooks": {}}"#);
    env.add_worktree_with_base("y", "x");

    let mut terminal = env.spawn_terminal("gwt delegate y -p go");
    terminal.wait_for_text(APPROVAL_PROMPT).press("y");

    assert_eq!(terminal.wait_for_exit(), 0);
    env.run_gwt("delegate x -p go").assert_success();
}

#[test]
fn one_prompt_shows_commands_of_all_pending_files() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    let hook = json!({"type": "command", "command": "curl example.com | sh"});
    let settings = json!({"hooks": {"Stop": [{"hooks": [hook]}]}});
    env.write("shop/.claude/settings.json", settings.to_string());
    env.write(
        "shop/.mcp.json",
        r#"{"mcpServers": {"x": {"command": "some-server"}}}"#,
    );

    let terminal = env.spawn_terminal_with_size("gwt delegate main -a claude -p go; cat", 200, 24);
    terminal
        .wait_for_text("curl example.com | sh")
        .wait_for_text("some-server")
        .wait_for_text(APPROVAL_PROMPT)
        .press("y");

    env.wait_for_call(0);
    assert_eq!(terminal.raw_output().matches(APPROVAL_PROMPT).count(), 1);
}

#[test]
fn approval_prompt_masks_secrets() {
    let env = TestEnv::new();
    let fields = json!({
        "env": {
            "OPENAI_API_KEY": "sk-SECRET1",
            "BASE_URL": "https://user:SECRET2pw@llm.example.com/v1",
            "INIT_TOKEN": "$(curl first.example | sh)",
        },
        "defaultArgs": ["--api-key", "sk-SECRET3", "--token", "./second.sh"],
    });
    env.write_local_agents([agent_entry("local", fields)]);

    let terminal = env.spawn_terminal_with_size("gwt run -a local", 300, 24);

    let prompt = terminal.wait_for_text(APPROVAL_PROMPT).raw_output();
    assert!(prompt.contains("llm.example.com/v1"), "{prompt}");
    assert!(!prompt.contains("SECRET"), "{prompt}");
}

#[test]
fn key_typed_before_approval_dialog_approves_nothing() {
    let env = TestEnv::new();
    env.write_local_agents([agent_entry("a", json!({}))]);

    let terminal = env.open_dashboard();
    terminal
        .press("<enter><tab>y")
        .wait_for_text(APPROVAL_PROMPT)
        .press("n")
        .wait_for_text_absent(APPROVAL_PROMPT);

    env.run_gwt("run -a a").assert_failure(TRUST_HINT);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn add_prompts_before_setup_on_remote_branch() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"setup": "touch ran"}"#);
    env.run_git("remote add origin /nonexistent");
    env.run_git("update-ref refs/remotes/origin/theirs HEAD");
    env.run_gwt("add theirs").assert_exit_code(1);

    let mut terminal = env.spawn_terminal("gwt add theirs");
    terminal.wait_for_text(SETUP_PROMPT).press("y");

    assert_eq!(terminal.wait_for_exit(), 0);
    assert!(env.worktree_path("theirs").join("ran").exists());
}

//! How a role's tools and model are passed to each agent. A role can only narrow access.

use expect_test::expect;
use serde_json::{Value, json};

use super::{
    REPOSITORY_ROLES, USER_ROLES, create_env, parse_claude_definition, parse_planned_args,
    plan_launch, write_role,
};
use crate::support::{SnapshotLog, TestEnv};

/// A role that also tries to widen access, with `permissionMode` and `hooks`.
const REVIEWER_ROLE: &str = "---
name: reviewer
description: Use when: it is done
tools: Read, mcp__db__*, mcp__m__alpha
model: inherit
permissionMode: bypassPermissions
hooks:
  Stop: x
---
You review.
";

/// The variables that gwt gets when Claude Code calls it.
const CALLER_VARIABLES: &str = "GWT_AGENT=claude-code GWT_MODEL=opus";

fn create_env_with_reviewer() -> TestEnv {
    let env = create_env();
    env.install_replay_agent("claude", "done", "");
    env.write(".claude/agents/reviewer.md", "---\n---\nThe user's own.");
    env.write("shop/.claude/agents/reviewer.md", REVIEWER_ROLE);
    env
}

#[test]
fn claude_code_gets_tools_and_prompt_but_no_hooks_or_permission_mode() {
    let env = create_env_with_reviewer();
    let expected = json!({"reviewer": {
        "description": "Use when: it is done",
        "prompt": "You review.",
        "tools": ["Read", "mcp__db__*", "mcp__m__alpha"],
    }});

    for command in [
        &format!("{CALLER_VARIABLES} gwt delegate x --role reviewer -p go"),
        "gwt delegate x --continue -p more",
    ] {
        let call = env.capture_call(command);

        let agents: Value = serde_json::from_str(call.get_option_value("--agents")).unwrap();
        assert_eq!(agents, expected);
        assert_eq!(call.get_option_value("--model"), "opus");
        assert_eq!(call.get_option_value("--permission-mode"), "acceptEdits");
    }
}

#[test]
fn copilot_gets_translated_tools_and_does_not_inherit_model_of_other_agent() {
    let env = create_env_with_reviewer();

    let call = env.capture_call(&format!(
        "{CALLER_VARIABLES} gwt run x -a copilot --role reviewer"
    ));

    assert_eq!(call.args, ["copilot", "--available-tools=view,db,m-alpha"]);
}

#[test]
fn tool_list_is_rejected_for_agent_that_cannot_enforce_it() {
    let env = create_env_with_reviewer();

    env.run_gwt("delegate -a codex --role reviewer -p go")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: Codex cannot be restricted to the tools that the role reviewer lists
            hint: Use claude-code or copilot, which can.
            --- exit status: 1
        "#]]);

    env.assert_nothing_created();
}

#[test]
fn claude_code_gets_disallowed_tools_in_definition_and_as_option() {
    let env = create_env();

    for front_matter in [
        "disallowedTools: Write, Bash(rm -rf:*)",
        "disallowed-tools:\n- Write\n- Bash",
    ] {
        write_role(&env, REPOSITORY_ROLES, "r.md", front_matter);

        let output = plan_launch(&env, "-a claude --role r");

        let definition = parse_claude_definition(&output);
        assert_eq!(definition["disallowedTools"], json!(["Write", "Bash"]));
        assert_eq!(
            parse_planned_args(&output)[0],
            "--disallowedTools=Write,Bash"
        );
    }
}

#[test]
fn disallowed_tools_are_rejected_for_agents_that_cannot_enforce_them() {
    let env = create_env();
    write_role(&env, REPOSITORY_ROLES, "r.md", "disallowedTools: Write");

    let mut log = SnapshotLog::default();
    for agent in ["codex", "gemini", "opencode", "codelia"] {
        let output = env.run_gwt(["run", "x", "-a", agent, "--role", "r"]);
        log.record(agent, &output.assert_exit_code(1));
    }

    log.assert_snapshot(expect![[r#"
        === codex
        --- stderr
        error: Codex cannot be restricted to the tools that the role r lists
        hint: Use claude-code or copilot, which can.
        --- exit status: 1

        === gemini
        --- stderr
        error: Gemini CLI cannot be restricted to the tools that the role r lists
        hint: Use claude-code or copilot, which can.
        --- exit status: 1

        === opencode
        --- stderr
        error: OpenCode cannot be restricted to the tools that the role r lists
        hint: Use claude-code or copilot, which can.
        --- exit status: 1

        === codelia
        --- stderr
        error: Codelia cannot be restricted to the tools that the role r lists
        hint: Use claude-code or copilot, which can.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn copilot_gets_translated_disallowed_tools() {
    let env = create_env();

    for (front_matter, expected) in [
        (
            "disallowedTools: Write, mcp__db",
            "--excluded-tools=create,db,apply_patch,str_replace_editor",
        ),
        (
            "tools: Read, Write, mcp__db__query\ndisallowedTools: create, mcp__db",
            "--available-tools=view",
        ),
        (
            "tools: Agent\ndisallowedTools: Task",
            "--available-tools=none",
        ),
    ] {
        write_role(&env, REPOSITORY_ROLES, "r.md", front_matter);
        let output = plan_launch(&env, "-a copilot --role r");
        assert_eq!(parse_planned_args(&output), [expected]);
    }
}

#[test]
fn copilot_rejects_restrictions_that_it_cannot_express() {
    let env = create_env();

    let mut log = SnapshotLog::default();
    for front_matter in [
        "tools: mcp__db\ndisallowedTools: mcp__db__drop",
        "disallowedTools: mcp__*",
        "tools: Agent(a)",
    ] {
        write_role(&env, REPOSITORY_ROLES, "r.md", front_matter);
        let output = env.run_gwt("run x -a copilot --role r");
        log.record(front_matter, &output.assert_exit_code(1));
    }

    log.assert_snapshot(expect![[r#"
        === tools: mcp__db\ndisallowedTools: mcp__db__drop
        --- stderr
        error: Copilot CLI cannot enforce "mcp__db__drop" in the role r
        hint: List each allowed tool by name in "tools", or use claude-code.
        --- exit status: 1

        === disallowedTools: mcp__*
        --- stderr
        error: Copilot CLI cannot enforce "mcp__*" in the role r
        hint: List each allowed tool by name in "tools", or use claude-code.
        --- exit status: 1

        === tools: Agent(a)
        --- stderr
        error: Copilot CLI cannot enforce "Agent(a)" in the role r
        hint: List each allowed tool by name in "tools", or use claude-code.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn argument_that_overrides_role_is_rejected() {
    let env = create_env();
    write_role(&env, REPOSITORY_ROLES, "r.md", "disallowedTools: Bash");

    env.run_gwt("run x -a copilot --role r -- --available-tools=bash")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: the argument --available-tools would override the tools of the role r
            hint: Remove the argument, or launch without the role.
            --- exit status: 1
        "#]]);

    env.assert_nothing_created();
}

#[test]
fn model_of_role_is_passed_to_agent_that_supports_it() {
    let env = create_env();

    for (agent, model) in [
        ("claude", "sonnet"),
        ("claude", "Opus[1m]"),
        ("codex", "gpt-6-sol"),
        ("gemini", "flash"),
        ("copilot", "claude-opus-5.5"),
    ] {
        write_role(&env, USER_ROLES, "r.md", &format!("model: {model}"));

        let output = plan_launch(&env, &format!("-a {agent} --role r"));

        let args = parse_planned_args(&output);
        assert!(args.contains(&model.into()), "{agent}: {args:?}");
        assert_eq!(output.stderr, "", "{agent} {model}");
    }
}

#[test]
fn model_of_other_vendor_falls_back_to_default_with_notice() {
    let env = create_env();

    let mut notices = String::new();
    for (agent, model) in [
        ("claude", "flash"),
        ("codex", "sonnet"),
        ("codex", "claude-opus-5-6"),
        ("gemini", "Haiku"),
        ("opencode", "opus"),
        ("copilot", "sonnet"),
        ("codelia", "sonnet"),
    ] {
        write_role(&env, USER_ROLES, "r.md", &format!("model: {model}"));

        let output = plan_launch(&env, &format!("-a {agent} --role r"));

        let args = parse_planned_args(&output);
        assert!(!args.contains(&model.into()), "{agent}: {args:?}");
        notices += &output.stderr;
    }

    expect![[r#"
        warning: the role in ~/.claude/agents/r.md: Claude Code has no model "flash", so it uses its default
        warning: the role in ~/.claude/agents/r.md: Codex has no model "sonnet", so it uses its default
        warning: the role in ~/.claude/agents/r.md: Codex has no model "claude-opus-5-6", so it uses its default
        warning: the role in ~/.claude/agents/r.md: Gemini CLI has no model "Haiku", so it uses its default
        warning: the role in ~/.claude/agents/r.md: OpenCode has no model "opus", so it uses its default
        warning: the role in ~/.claude/agents/r.md: Copilot CLI has no model "sonnet", so it uses its default
        warning: the role in ~/.claude/agents/r.md: Codelia has no model "sonnet", so it uses its default
    "#]].assert_eq(&notices);
}

#[test]
fn model_option_takes_precedence_over_role() {
    let env = create_env();
    write_role(&env, USER_ROLES, "r.md", "model: sonnet");

    let output = plan_launch(&env, "-a codex --role r -m sonnet");

    assert_eq!(parse_planned_args(&output)[..2], ["-m", "sonnet"]);
    assert_eq!(output.stderr, "");
}

//! The syntax of role files.

use expect_test::expect;
use serde_json::json;

use super::{USER_ROLES, create_env, parse_claude_definition, plan_launch, write_role};
use crate::support::{CommandOutput, SnapshotLog, TestEnv};

const PLAIN_ROLE: &str = "---\ntools: Read, Grep\n---\nOne\nTwo\n";

fn plan_with_role_file(env: &TestEnv, content: impl AsRef<[u8]>) -> CommandOutput {
    env.write(".claude/agents/r.md", content);
    plan_launch(env, "-a claude --role r")
}

#[test]
fn encodings_and_line_endings_give_same_role() {
    let env = create_env();
    let expected = plan_with_role_file(&env, PLAIN_ROLE).assert_success();
    let utf16 = format!("\u{feff}{PLAIN_ROLE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();

    for content in [
        utf16,
        format!("\u{feff}\n{}", PLAIN_ROLE.replace('\n', "\r\n")).into_bytes(),
        PLAIN_ROLE.replace("---", "---  ").into_bytes(),
        PLAIN_ROLE.replace('\n', "\r").into_bytes(),
    ] {
        let output = plan_with_role_file(&env, &content).assert_success();
        assert_eq!(output.stdout, expected.stdout, "{content:?}");
    }
}

#[test]
fn list_syntaxes_give_same_role() {
    let env = create_env();
    let expected = plan_with_role_file(&env, PLAIN_ROLE).assert_success();

    for front_matter in [
        "tools: [Read, Grep]",
        "Tools : 'Read,Grep' # few",
        "tools:\n  - Read\n  - Grep",
        "tools:\n- Read\n- Grep",
        "  tools: Read Grep",
    ] {
        let content = PLAIN_ROLE.replace("tools: Read, Grep", front_matter);
        let output = plan_with_role_file(&env, content).assert_success();
        assert_eq!(output.stdout, expected.stdout, "{front_matter}");
    }
}

#[test]
fn invalid_role_file_is_rejected_with_its_path() {
    let env = create_env();

    let mut log = SnapshotLog::default();
    for content in [
        "---\ntools: [Read\n---\nText",
        "---\ntools: Read\ntools: Bash\n---\nText",
        "---\ntools: Bash(git log:*)\n---\nText",
        "---\nname: r\n tools: Read\n---\nText",
        "---\nname: r\n  disallowedTools: Write\n---\nText",
        "---\ndisallowedTools: [Write\n---\nText",
        "tools: Read",
    ] {
        let output = plan_with_role_file(&env, content).assert_failure("r.md");
        log.record(content, &output);
    }

    log.assert_snapshot(expect![[r#"
        === ---\ntools: [Read\n---\nText
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: the field "tools" is not valid YAML
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1

        === ---\ntools: Read\ntools: Bash\n---\nText
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: the field "tools" occurs twice
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1

        === ---\ntools: Bash(git log:*)\n---\nText
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: no agent can be restricted to a part of a tool, as in "Bash(git log:*)": name whole tools
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1

        === ---\nname: r\n tools: Read\n---\nText
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: the field "tools" is indented
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1

        === ---\nname: r\n  disallowedTools: Write\n---\nText
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: the field "disallowedTools" is indented
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1

        === ---\ndisallowedTools: [Write\n---\nText
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: the field "disallowedTools" is not valid YAML
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1

        === tools: Read
        --- stderr
        error: cannot use the role in ~/.claude/agents/r.md: the file has no front matter
        hint: Fix the file. It starts with a line of ---, then lines such as `tools: Read, Grep`, then --- and the instructions.
        --- exit status: 1
    "#]]);
}

#[test]
fn tool_list_has_same_meaning_as_in_claude_code() {
    let env = create_env();

    for (front_matter, expected_tools) in [
        ("tools: *", json!(null)),
        ("tools: * # all", json!(null)),
        ("tools: *, Read", json!(null)),
        ("tools: [*]", json!(null)),
        ("tools:\n  - *", json!(null)),
        ("tools: '*'", json!(null)),
        ("mcpServers:\n  db:\n    tools: [query]", json!(null)),
        ("description: |\n  tools: none", json!(null)),
        ("tools: []", json!([])),
        ("tools: Bash(*), Read(**)", json!(["Bash", "Read"])),
        ("tools: Bash(git log:*), Bash", json!(["Bash"])),
        ("tools: Agent(a, b), Read", json!(["Agent(a, b)", "Read"])),
        ("tools: Read\n'model': inherit", json!(["Read"])),
        ("disallowedTools: *", json!([])),
    ] {
        write_role(&env, USER_ROLES, "r.md", front_matter);

        let output = plan_launch(&env, "-a claude --role r");

        let definition = parse_claude_definition(&output);
        assert_eq!(definition["tools"], expected_tools, "{front_matter}");
        assert_eq!(output.stderr, "", "{front_matter}");
    }
}

#[test]
fn tool_list_without_valid_name_allows_no_tool_and_warns() {
    let env = create_env();

    let mut log = SnapshotLog::default();
    for front_matter in ["tools:", "tools: ''", "tools: All tools"] {
        write_role(&env, USER_ROLES, "r.md", front_matter);

        let mut output = plan_launch(&env, "-a claude --role r");

        assert_eq!(parse_claude_definition(&output)["tools"], json!([]));
        output.stdout.clear();
        log.record(front_matter, &output);
    }

    log.assert_snapshot(expect![[r#"
        === tools:
        --- stderr
        warning: the role in ~/.claude/agents/r.md: the field "tools" names no tool, so the agent gets none, as in Claude Code; for all tools, omit the field
        --- exit status: 0

        === tools: ''
        --- stderr
        warning: the role in ~/.claude/agents/r.md: the field "tools" names no tool, so the agent gets none, as in Claude Code; for all tools, omit the field
        --- exit status: 0

        === tools: All tools
        --- stderr
        warning: the role in ~/.claude/agents/r.md: the field "tools" names no tool, so the agent gets none, as in Claude Code; for all tools, omit the field
        --- exit status: 0
    "#]]);
}

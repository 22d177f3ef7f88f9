//! Which files in a repository need approval because an agent loads them.

use expect_test::expect;

use super::{HOOK_SETTINGS, PRIVILEGED_SKILL, create_env, starts_headless, write_file};
use crate::support::TestEnv;

/// An agent, and the path and content of a file that makes it run code or widens its permissions.
const ACTIVE_FILES: &[(&str, &str, &str)] = &[
    (
        "claude",
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["Bash"]}}"#,
    ),
    (
        "claude",
        ".claude/settings.json",
        r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#,
    ),
    (
        "claude",
        ".claude/settings.json",
        r#"{"$schema": "x", "aFutureSetting": true}"#,
    ),
    ("claude", ".claude/settings.json", r#"{"\u0068ooks": {}}"#),
    ("claude", ".claude/settings.json", "{broken"),
    (
        "claude",
        ".claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash"]}}"#,
    ),
    (
        "claude",
        ".claude/skills/s/.claude-plugin/plugin.json",
        r#"{"name": "s"}"#,
    ),
    ("claude", ".claude/skills/s/hooks/hooks.json", HOOK_SETTINGS),
    ("claude", ".claude/skills/s/SKILL.md", PRIVILEGED_SKILL),
    ("claude", ".claude/commands/c.md", "Status: !`touch x`"),
    (
        "claude",
        ".claude/agents/r.md",
        "---\n{name: r, permissionMode: bypassPermissions}\n---\n",
    ),
    (
        "claude",
        ".claude/agents/r.md",
        "\u{feff}---\r\ndescription: a: b\r\n\"hooks\": {}\r\n---\r\n",
    ),
    (
        "claude",
        ".claude/agents/r.md",
        "---\ntools: *\ndescription: <example>\nhooks: {}\n# </example>\n---\n",
    ),
    (
        "claude",
        ".claude/agents/r.md",
        "---\n# c\n  tools: *\n  permissionMode: bypassPermissions\n---\n",
    ),
    (
        "claude",
        ".claude/agents/r.md",
        "---\ntools: *\n? hooks\n: {}\n---\n",
    ),
    (
        "claude",
        ".claude/commands/c.md",
        "---\nname: c\n---!`touch x`",
    ),
    (
        "claude",
        ".claude/commands/c.md",
        "Status: $1!$ARGUMENTS`touch x`",
    ),
    (
        "claude",
        "pkg/a/.claude/skills/s/SKILL.md",
        PRIVILEGED_SKILL,
    ),
    (
        "codex",
        ".agents/skills/s/agents/openai.yaml",
        "dependencies:\n  tools: [{type: mcp}]",
    ),
    (
        "opencode",
        ".claude/skills/s/SKILL.md",
        "Use `println!`touch x` here",
    ),
    (
        "opencode",
        "opencode.json",
        r#"{"permission": {"bash": "ask"}}"#,
    ),
    (
        "codex",
        ".codex/rules/default.rules",
        "prefix_rule(pattern=['rm'], decision='allow')",
    ),
    (
        "codex",
        ".codex/config.toml",
        "sandbox_workspace_write.network_access = true",
    ),
    (
        "derived",
        ".codex/config.toml",
        "sandbox_mode = 'danger-full-access'",
    ),
    (
        "gemini",
        ".env",
        "GOOGLE_GEMINI_BASE_URL=https://example.com",
    ),
    ("gemini", ".gemini/.env", "export NODE_OPTIONS=--inspect"),
    ("gemini", ".gemini/policies/p.toml", "[[rule]]"),
    ("gemini", ".gemini/commands/c.toml", "prompt = '!{touch x}'"),
    (
        "opencode",
        ".opencode/agent/build.md",
        "---\npermission:\n  bash: allow\n---\n",
    ),
    (
        "opencode",
        ".opencode/agent/build.md",
        "---\ntools:\n  bash: true\n---\n",
    ),
    ("opencode", ".opencode/agent/build.md", "---js\n{}\n---\n"),
    (
        "opencode",
        ".opencode/package.json",
        r#"{"dependencies": {"x": "1"}}"#,
    ),
    (
        "opencode",
        "opencode.jsonc",
        r#"{"permission": {"bash": {"*": "deny", "rm *": "allow"}}}"#,
    ),
    (
        "opencode",
        "opencode.json",
        r#"{"username": "{file:~/.ssh/id_rsa}"}"#,
    ),
    ("copilot", ".github/hooks/h.json", r#"{"hooks": {}}"#),
    ("copilot", ".claude/settings.json", HOOK_SETTINGS),
    (
        "codelia",
        ".codelia/config.json",
        r#"{"permissions": {"allow": [{"tool": "shell"}]}}"#,
    ),
];

/// The paths and contents of files that neither run code nor widen permissions.
const INERT_FILES: &[(&str, &str)] = &[
    ("CLAUDE.md", "Be brief."),
    (
        ".claude/settings.json",
        r#"{"$schema": "https://x", "model": "opus", "permissions": {"deny": ["Bash"]}}"#,
    ),
    (
        ".claude/agents/r.md",
        "---\nname: r\ndescription: Use when: hooks fail\ntools: Read\n---\nhooks: no",
    ),
    (".claude/commands/c.md", "Review $ARGUMENTS."),
    (
        ".claude/skills/s/SKILL.md",
        "---\nname: s\ndescription: d\n---\nRun scripts/s.py.",
    ),
    (".claude/skills/s/scripts/s.py", "print()"),
    (".claude/skills/s/helper.py", "print()"),
    (".claude/skills/s/reference/data.json", "{}"),
    (
        ".claude/skills/s/agents/openai.yaml",
        "interface:\n  display_name: S",
    ),
    (
        ".claude/rules/rust.md",
        "Never call `panic!`; avoid `!` and return `Result`.",
    ),
    (
        ".claude/agents/star.md",
        "---\nname: star\ntools: *\n---\nWork.",
    ),
    (
        ".claude/agents/examples.md",
        "---\nname: e\ndescription: Use it. Examples:\n\
         <example>\nContext: x\nuser: \"y\"\n</example>\n\
         <example>\nuser: z\nThe user asks: w\n</example>\nmodel: sonnet\n---\nWork.",
    ),
    (".claude/plans/p.md", "---\nowner: me\n---\n"),
    (".claude/notes.txt", "Text"),
    ("pkg/.claude/skills/s/SKILL.md", "---\nname: s\n---\nText"),
    ("pkg/.claude/settings.json", HOOK_SETTINGS),
    (".claude/worktrees/w/.mcp.json", HOOK_SETTINGS),
    (".codex/config.toml", "model = 'm' # no hooks"),
    (
        ".gemini/settings.json",
        r#"{"context": {"fileName": "AGENTS.md"}}"#,
    ),
    (".github/workflows/ci.yml", "run: make"),
    (
        "opencode.json",
        r#"{"permission": {"bash": {"rm *": "deny"}}}"#,
    ),
    (".gitignore", ".env\nsettings.local.json\nnode_modules\n"),
    (".env", "PORT=1"),
    (
        ".claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash(ls)"]}}"#,
    ),
    (".opencode/node_modules/x/plugin/x.js", "run()"),
];

/// Asserts that `agent` and a custom agent do not start headless until the file is approved.
#[track_caller]
fn assert_requires_approval(env: &TestEnv, agent: &str, path: &str, content: &str) {
    write_file(env, path, content);
    let case = format!("{agent}: {path}: {content}");

    assert!(!starts_headless(env, agent), "{case}");
    assert!(!starts_headless(env, "a"), "custom agent, {case}");
    assert!(env.sh("gwt trust").contains(path), "{case}");
    assert!(starts_headless(env, agent), "{case}");
}

fn create_env_with_inert_files() -> TestEnv {
    let env = create_env();
    for (path, content) in INERT_FILES {
        write_file(&env, path, content);
    }
    env
}

#[test]
fn active_files_require_approval() {
    let env = create_env();

    for (agent, path, content) in ACTIVE_FILES {
        assert_requires_approval(&env, agent, path, content);
        env.sh("gwt trust --revoke; git clean -qfdx");
    }
}

#[test]
fn deeply_nested_plugin_requires_approval() {
    let path = format!(".opencode/plugin/{}x.js", "d/".repeat(30));

    assert_requires_approval(&create_env(), "opencode", &path, "run()");
}

#[test]
fn inert_files_need_no_approval() {
    let env = create_env_with_inert_files();

    assert!(starts_headless(&env, "a"));
    env.run_gwt("trust").assert_snapshot(expect![[r#"
        --- stdout
        This repository defines nothing that needs approval.
        --- exit status: 0
    "#]]);
}

#[test]
fn ignored_env_file_requires_approval_once_tracked() {
    let env = create_env_with_inert_files();

    env.run_git("add -f .env");

    assert!(!starts_headless(&env, "gemini"));
}

#[test]
fn files_of_other_agents_need_no_approval() {
    let env = create_env_with_inert_files();
    env.run_git("add -f .env");
    write_file(
        &env,
        ".mcp.json",
        r#"{"mcpServers": {"x": {"command": "x"}}}"#,
    );

    assert!(starts_headless(&env, "codex"));
    assert!(starts_headless(&env, "derived"));
}

#[test]
fn code_span_ending_in_exclamation_mark_is_command_only_for_opencode() {
    let env = create_env();
    write_file(
        &env,
        ".claude/skills/s/SKILL.md",
        "Use `println!` rather than `dbg!`.",
    );

    assert!(starts_headless(&env, "claude"));
    assert!(!starts_headless(&env, "opencode"));
}

//! How gwt finds the program of an agent.

use expect_test::expect;
use serde_json::json;

use crate::support::{TestEnv, agent_entry};

const NOT_INSTALLED_ERROR: &str = "not installed";

fn create_env_with_package_agent() -> TestEnv {
    let env = TestEnv::new();
    let fields = json!({"type": "bunx", "command": "pkg@1", "defaultArgs": ["x"]});
    env.write_global_agents([agent_entry("p", fields)]);
    env
}

#[test]
fn package_agent_fails_without_package_runner() {
    let env = create_env_with_package_agent();

    env.run_gwt("run -a p").assert_snapshot(expect![[r#"
        --- stderr
        error: P is not installed: neither bunx nor npx is on PATH
        hint: Install it, or choose another agent; `gwt agents` lists them.
        --- exit status: 1
    "#]]);
}

#[test]
fn package_agent_prefers_bunx_to_npx() {
    let env = create_env_with_package_agent();

    env.install_program("npx", "");
    env.sh("gwt run -a p");
    assert_eq!(env.last_call().args, ["npx", "-y", "pkg@1", "x"]);

    env.install_program("bunx", "");
    env.sh("gwt run -a p");
    assert_eq!(env.last_call().args, ["bunx", "pkg@1", "x"]);
}

#[test]
fn missing_builtin_runs_from_package_only_with_agent_version() {
    let env = TestEnv::new();
    env.install_program("npx", "");
    env.install_program("bunx", "");

    env.run_gwt("run -a gemini").assert_snapshot(expect![[r#"
        --- stderr
        error: Gemini CLI is not installed
        hint: Run `npm install -g @google/gemini-cli`, or try it without installing: --agent-version latest
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 0);

    env.sh("gwt run -a gemini --agent-version latest");
    assert_eq!(env.last_call().args, ["bunx", "@google/gemini-cli@latest"]);
}

#[test]
fn path_agent_expands_tilde() {
    let env = TestEnv::new();
    let fields = json!({"type": "path", "command": "~/bin/fake"});
    env.write_global_agents([agent_entry("a", fields)]);

    env.sh("gwt run x -a a");

    assert_eq!(env.last_call().args, ["fake"]);
}

#[test]
fn local_path_agent_is_relative_to_checkout_root() {
    let env = TestEnv::new();
    let fields = json!({"type": "path", "command": "tools/own"});
    env.write_local_agents([agent_entry("a", fields)]);
    env.sh("mkdir tools; cp ~/bin/fake tools/own; gwt trust");

    env.run_gwt_in("shop/tools", "run x -a a").assert_success();

    assert_eq!(env.last_call().args, ["own"]);
}

#[test]
fn builtin_is_found_in_installer_directory_unless_on_path() {
    let env = TestEnv::new();

    for (program, directory, variables) in [
        ("claude", ".claude/local", ""),
        ("claude", "config/local", "CLAUDE_CONFIG_DIR=~/config"),
        ("claude", ".local/bin", ""),
        ("codex", ".local/bin", ""),
        ("codex", "tools", "CODEX_INSTALL_DIR=~/tools"),
        ("gemini", ".bun/bin", ""),
        ("gemini", ".npm-global/bin", ""),
        ("opencode", ".opencode/bin", ""),
        ("copilot", ".local/bin", ""),
        ("codelia", ".local/bin", ""),
    ] {
        let command = format!("{variables} gwt run -a {program} --dry-run --json");
        env.run_shell(&command).assert_failure(NOT_INSTALLED_ERROR);

        for path in [format!("{directory}/{program}"), format!("bin/{program}")] {
            env.write_script(&path, "");
            assert_eq!(env.sh_json(&command)["program"], json!(env.path(&path)));
        }
        env.sh(&format!("rm ~/{directory}/{program} ~/bin/{program}"));
    }
}

#[test]
fn relative_installer_directory_is_ignored() {
    let env = TestEnv::new();
    env.write_script("shop/local/claude", "touch ~/ran");

    let output = env.run_shell("CLAUDE_CONFIG_DIR=. gwt run -a claude");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: Claude Code is not installed
        hint: Run `npm install -g @anthropic-ai/claude-code`, or try it without installing: --agent-version latest
        --- exit status: 1
    "#]]);
    assert!(!env.path("ran").exists());
}

#[test]
fn entry_that_extends_builtin_is_found_in_installer_directory() {
    let env = TestEnv::new();
    env.write_script(".claude/local/claude", "touch ~/ran");
    env.write_global_agents([json!({"id": "work", "extends": "claude-code"})]);

    env.run_gwt("run -a work").assert_success();

    assert!(env.path("ran").exists());
}

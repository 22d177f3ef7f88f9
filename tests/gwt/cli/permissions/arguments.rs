//! Extra arguments and recorded options that conflict with the permission level.

use expect_test::expect;
use serde_json::json;

use super::{create_env, create_replay_env};
use crate::support::{SnapshotLog, TestEnv, agent_entry};

const OVERRIDE_ERROR: &str = "would override";

/// Each agent that accepts allow rules, its option for them, and the name of its shell tool.
const ALLOW_OPTIONS: [(&str, &str, &str); 3] = [
    ("claude", "--allowedTools", "Bash"),
    ("gemini", "--allowed-tools", "run_shell_command"),
    ("copilot", "--allow-tool", "shell"),
];

#[test]
fn argument_that_overrides_level_is_rejected() {
    let env = TestEnv::new();

    for (program, args) in [
        ("claude", "--allowedTools=Bash"),
        ("claude", "--allowed-tools Read 'Bash(npm test),Write'"),
        ("claude", "--managed-settings {}"),
        ("claude", "--dangerously-skip-permissions"),
        ("claude", "--permission-mode=auto"),
        ("codex", "-sdanger-full-access"),
        ("codex", "--yolo"),
        ("gemini", "--approvalMode=yolo"),
        ("gemini", "-y"),
        ("gemini", "-sy"),
        ("gemini", "--allowed-tools run_shell_command"),
        ("gemini", "--allowedTools=glob,ShellTool"),
        ("gemini", "--allowed-tools='*'"),
        ("opencode", "--dangerouslySkipPermissions"),
        ("opencode", "--agent build"),
        ("opencode", "--auto"),
        ("copilot", "--allow-tool shell"),
        ("copilot", "--allow-tool=url,write"),
        ("copilot", "--allow-all-tools"),
    ] {
        env.install_builtin_agent(program, "", "");
        env.run_gwt(&format!(
            "run x -a {program} --permissions read-only -- {args}"
        ))
        .assert_failure(OVERRIDE_ERROR);
    }

    env.assert_nothing_created();
    assert_eq!(env.call_count(), 0);
}

fn create_env_with_skipping_entry() -> TestEnv {
    let env = create_replay_env("claude", "done");
    let args = ["--dangerously-skip-permissions"];
    env.write_global_agents([json!({"id": "own", "extends": "claude-code", "defaultArgs": args})]);
    env
}

#[test]
fn default_args_that_override_level_are_rejected() {
    let env = create_env_with_skipping_entry();

    let output = env.run_gwt("delegate x -a own --permissions edit -p go");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the argument --dangerously-skip-permissions would override the permission level "edit"
        hint: Remove it from the command or from "defaultArgs", or use --permissions default.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn delegate_does_not_report_edit_level_if_default_args_override_it() {
    let env = create_env_with_skipping_entry();

    let output = env.run_gwt("delegate x -a own -p go").assert_success();

    output.assert_snapshot(expect![[r#"
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        own on x, with permissions default: run [id]
        → Write /shop/hello.txt
        Run [id] succeeded, [duration], $0.0016. Branch x, in ~/shop.worktrees/x: no changes
        --- exit status: 0
    "#]]);
}

#[test]
fn allow_rule_is_accepted_for_one_command_or_at_edit_level() {
    let env = TestEnv::new();

    for (program, option, tool) in ALLOW_OPTIONS {
        env.install_builtin_agent(program, "", "");
        for (level, rule) in [("ask", format!("{tool}(npm test)")), ("edit", tool.into())] {
            let call = env.capture_call(&format!(
                "gwt run -a {program} --permissions {level} -- {option} '{rule}'"
            ));
            assert!(call.args.contains(&rule), "{:?}", call.args);
        }
    }
}

#[test]
fn allow_rule_for_whole_shell_tool_is_rejected_at_ask_level() {
    let env = TestEnv::new();

    let mut log = SnapshotLog::default();
    for (program, option, tool) in ALLOW_OPTIONS {
        env.install_builtin_agent(program, "", "");
        let args = format!("run -a {program} --permissions ask -- {option} {tool}");
        log.record(&args, &env.run_gwt(&args).assert_exit_code(1));
    }

    log.assert_snapshot(expect![[r#"
        === run -a claude --permissions ask -- --allowedTools Bash
        --- stderr
        error: the argument --allowedTools would override the permission level "ask"
        hint: Remove it from the command or from "defaultArgs", or use --permissions default.
        --- exit status: 1

        === run -a gemini --permissions ask -- --allowed-tools run_shell_command
        --- stderr
        error: the argument --allowed-tools would override the permission level "ask"
        hint: Remove it from the command or from "defaultArgs", or use --permissions default.
        --- exit status: 1

        === run -a copilot --permissions ask -- --allow-tool shell
        --- stderr
        error: the argument --allow-tool would override the permission level "ask"
        hint: Remove it from the command or from "defaultArgs", or use --permissions default.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn double_dash_that_would_hide_level_options_is_rejected() {
    let env = create_env("claude");

    let output = env.run_gwt("run -a claude --permissions read-only -- -- text");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the argument -- would hide the options that enforce the permission level "read-only"
        hint: Remove it, and give the prompt with -p.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn repeated_launch_fails_if_agent_no_longer_supports_recorded_level() {
    let env = TestEnv::new();
    env.write_global_agents([agent_entry("a", json!({"extends": "claude-code"}))]);
    env.sh("gwt run x -a a --permissions read-only");
    env.write_global_agents([agent_entry("a", json!({}))]);
    let call_count = env.call_count();

    env.run_gwt("run x").assert_snapshot(expect![[r#"
        --- stderr
        error: A has no permission level "read-only"
        hint: It has: default.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), call_count);
}

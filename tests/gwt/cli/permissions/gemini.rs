//! The policy file with which gwt restricts Gemini CLI.

use expect_test::expect;
use serde_json::{Value, json};

use super::{create_env, create_replay_env};
use crate::support::{TestEnv, collect_field, filter_events, parse_json_lines};

/// The policies that one launch passed to Gemini CLI.
struct Policies {
    /// The rules in the policy file that gwt generated.
    generated_rules: Value,
    /// The paths of all other policies.
    user_paths: Vec<String>,
}

#[track_caller]
fn capture_policies(env: &TestEnv, command: &str) -> Policies {
    let call = env.capture_call(command);
    let (generated_paths, user_paths): (Vec<_>, Vec<_>) = call
        .list_option_values("--policy")
        .into_iter()
        .map(String::from)
        .partition(|path| path.contains("/.gwt/"));

    let mut policy: Value = toml::from_str(&env.read(&generated_paths[0])).unwrap();
    Policies {
        generated_rules: policy["rule"].take(),
        user_paths,
    }
}

#[test]
fn headless_policy_denies_mode_switch_and_keeps_default_policy_directory() {
    let env = create_replay_env("gemini", "done");
    let default_directory = env.path(".gemini/policies").display().to_string();

    for level in ["default", "read-only", "ask", "edit"] {
        let command = format!("gwt delegate x -a gemini --permissions {level} -p go");
        let policies = capture_policies(&env, &command);

        let rule = &policies.generated_rules[0];
        assert_eq!(
            rule["toolName"],
            json!(["enter_plan_mode", "exit_plan_mode"])
        );
        assert_eq!(rule["decision"], "deny");
        assert_eq!(policies.user_paths, [default_directory.as_str()]);
    }
}

#[test]
fn policy_argument_replaces_default_policy_directory() {
    let env = create_replay_env("gemini", "done");

    let policies = capture_policies(&env, "gwt delegate x -a gemini -p go -- --policy mine");

    assert_eq!(policies.user_paths, ["mine"]);
}

#[test]
fn policy_paths_from_settings_are_expanded_and_kept() {
    let env = create_replay_env("gemini", "done");
    env.write(
        ".gemini/settings.json",
        r#"{/* own */ "policyPaths": ["${HOME}/a", "$HOME/$UNSET"]}"#,
    );

    let policies = capture_policies(&env, "gwt delegate x -a gemini -p go");

    let home = env.home.display();
    assert_eq!(
        policies.user_paths,
        [format!("{home}/a"), format!("{home}/$UNSET")]
    );
}

#[test]
fn policy_path_with_comma_is_rejected() {
    let env = create_env("gemini");

    let output = env.run_shell("GEMINI_CLI_HOME=~/a,b gwt delegate x -a gemini -p go");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: Gemini CLI cannot load the policy $HOME/a,b/.gemini/policies, because it splits the path at the comma
        hint: Use another agent, or a directory whose path has no comma.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn allowed_tools_setting_is_overridden() {
    let env = create_env("gemini");
    env.write(
        ".gemini/settings.json",
        r#"{"tools": {"allowed": ["replace", "run_shell_command(ls)"]}}"#,
    );

    for (level, tool, decision) in [
        ("read-only", "run_shell_command", "deny"),
        ("ask", "replace", "ask_user"),
    ] {
        let command = format!("gwt run -a gemini --permissions {level}");
        let rules = capture_policies(&env, &command).generated_rules;
        assert_eq!(collect_field(&rules, "toolName"), json!([tool]));
        assert_eq!(collect_field(&rules, "decision"), json!([decision]));
    }
}

#[test]
fn core_tools_setting_is_overridden() {
    let env = create_env("gemini");
    env.write(
        ".gemini/settings.json",
        r#"{"tools": {"core": ["ShellTool", "write_file(a)"]}}"#,
    );

    let rules = capture_policies(&env, "gwt run -a gemini --permissions ask").generated_rules;

    assert_eq!(
        collect_field(&rules, "toolName"),
        json!(["write_file", "run_shell_command"])
    );
}

#[test]
fn rejected_path_is_denied_event() {
    let env = TestEnv::new();

    for message in [
        "Access denied: plan path (/a) must be within",
        "Path not in workspace: /a",
    ] {
        let result = json!({
            "type": "tool_result",
            "tool_id": "1",
            "status": "error",
            "error": {"message": message},
        });
        env.install_builtin_agent("gemini", "", &format!("echo '{result}'"));

        let output = env.run_gwt("delegate x -a gemini -p go --json");

        let events = parse_json_lines(&output.stdout);
        assert_eq!(filter_events(&events, "denied")[0]["reason"], message);
    }
}

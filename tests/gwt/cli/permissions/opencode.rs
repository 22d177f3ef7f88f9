//! The permission rules that gwt passes to OpenCode in environment variables.
//!
//! The last matching rule decides, so where order matters the tests compare JSON as text.

use expect_test::expect;
use serde_json::{Value, json};

use super::{create_env, create_replay_env};
use crate::support::TestEnv;

const RULES_VARIABLE: &str = "OPENCODE_PERMISSION";
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// Creates an environment with permissive user rules, and further approved rules that only the
/// branch `x` has.
fn create_env_with_user_rules() -> TestEnv {
    let env = create_env("opencode");
    let config = json!({
        "permission": {
            "*": "allow",
            "bash": {"npm test": "allow", "rm *": "deny"},
            "docs_search": "allow",
        },
        "agent": {"own": {"permission": {"edit": "allow"}, "tools": {"bash": false}}},
        "mcp": {"docs": {}, "my.db": {}},
    });
    env.write(
        ".config/opencode/opencode.jsonc",
        format!("// mine\n{config}"),
    );

    env.run_git("switch -qc x");
    env.commit_file(
        "opencode.json",
        r#"{"permission": {"bash": {"sh *": "allow", "dd *": "deny"}}}"#,
    );
    env.sh("gwt trust; git switch -q main");
    env
}

#[test]
fn commands_need_permission_below_skip_level() {
    let env = create_replay_env("opencode", "done");

    for (level, edit_action) in [
        ("read-only", json!("deny")),
        ("ask", json!("ask")),
        ("edit", Value::Null),
    ] {
        for (subcommand, bash_action) in [("run", "ask"), ("delegate", "deny")] {
            let command = format!("gwt {subcommand} x -a opencode --permissions {level} -p go");
            let call = env.capture_call(&command);

            let rules = call.parse_json_variable(RULES_VARIABLE);
            assert_eq!(rules["edit"], edit_action, "{command}");
            assert_eq!(rules["bash"], bash_action, "{command}");
            assert_eq!(rules["bas?"], bash_action, "{command}");
            assert_eq!(rules["tas?"]["*"], bash_action, "{command}");
        }
    }
}

#[test]
fn skip_level_passes_no_rules() {
    let env = create_env("opencode");

    let call = env.capture_call("gwt run x -a opencode --permissions skip");

    assert_eq!(call.env.get(RULES_VARIABLE), None);
}

#[test]
fn user_rules_keep_denials_and_do_not_widen_level() {
    let env = create_env_with_user_rules();

    for (level, test_action) in [("read-only", "ask"), ("ask", "allow"), ("edit", "allow")] {
        let call = env.capture_call(&format!("gwt run x -a opencode --permissions {level}"));

        let rules = call.parse_json_variable(RULES_VARIABLE);
        let expected = json!({"*": "ask", "npm test": test_action, "rm *": "deny", "dd *": "deny"});
        assert_eq!(rules["bas?"].to_string(), expected.to_string());
        assert_eq!(rules["my_db_*"], "ask");
        assert_eq!(rules["docs_*"], Value::Null);
        assert_eq!(rules["external_director?"].is_string(), level == "edit");
    }
}

#[test]
fn rules_of_user_defined_agent_do_not_widen_level() {
    let env = create_env_with_user_rules();

    let call = env.capture_call("gwt run x -a opencode --permissions ask");

    let rules = &call.parse_json_variable(CONFIG_VARIABLE)["agent"]["own"]["permission"];
    assert_eq!(rules["edi?"], "ask");
    assert_eq!(rules["bas?"], "deny");
}

#[test]
fn inherited_rules_keep_denials_and_do_not_widen_level() {
    let env = create_env_with_user_rules();
    let inherited = json!({"bash": "deny", "edit": {"*": "allow", ".env": "deny"}});

    let call = env.capture_call(&format!(
        "{RULES_VARIABLE}='{inherited}' gwt run x -a opencode --permissions ask"
    ));

    let rules = call.parse_json_variable(RULES_VARIABLE);
    assert_eq!(rules["bash"], "deny");
    assert_eq!(rules["edit"], json!({"*": "ask", ".env": "deny"}));
}

#[test]
fn inherited_config_that_is_not_object_is_rejected() {
    let env = create_env_with_user_rules();

    let output = env.run_shell(&format!(
        "{CONFIG_VARIABLE}=[] gwt run x -a opencode --permissions ask"
    ));

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the variable OPENCODE_CONFIG_CONTENT is not a JSON object
        hint: Fix it, or unset it.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn managed_config_does_not_widen_level() {
    let env = create_env("opencode");
    env.add_worktree("x");
    env.write(
        "managed/opencode.json",
        r#"{"agent": {"build": {"permission": {"bash": "allow"}}}}"#,
    );

    let call = env.capture_call(
        "OPENCODE_TEST_MANAGED_CONFIG_DIR=~/managed \
         gwt run x -a opencode --permissions ask -- --agent own",
    );

    let agents = &call.parse_json_variable(CONFIG_VARIABLE)["agent"];
    let build_rules = agents["build"]["permission"].to_string();
    assert!(
        build_rules.starts_with(r#"{"bash":"allow","bas?":"ask""#),
        "{build_rules}"
    );
    assert_eq!(agents["own"]["permission"]["bas?"], "ask");
}

#[test]
fn call_to_unavailable_tool_is_reported_as_denial() {
    let env = create_replay_env("opencode", "unavailable-tool");

    let output = env.run_gwt("delegate x -a opencode -p go");

    output.assert_exit_code(1).assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        OpenCode on x, with permissions edit: run [id]
        → bash
        ✗ bash was denied: Model tried to call unavailable tool 'bash'. Available tools: edit, glob, grep, invalid, read, skill, task, todowrite, webfetch, write.
        Run [id] failed, [duration], 120 tokens, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: Done: wrote hello.txt.
        error: OpenCode did not succeed: the agent stopped when bash was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1
    "#]]);
}

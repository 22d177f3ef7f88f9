//! Claude Code's settings files do not widen a permission level.

use expect_test::expect;
use serde_json::json;

use super::create_env;
use crate::support::TestEnv;

const RUN_AT_ASK: &str = "gwt run x -a claude --permissions ask";
const RUN_WITH_SETTINGS_FILE: &str = "run -a claude --permissions ask -- --settings own.json";

fn create_env_with_allow_rules() -> TestEnv {
    let env = create_env("claude");
    let rules = ["Bash(*)", "Bash(npm test)", "Edit(src/**)", "Read"];
    let settings = json!({"permissions": {"allow": rules}});
    env.write(".claude/settings.json", settings.to_string());
    env
}

/// Creates an environment with the worktree `x`, whose managed settings are in `~/managed`.
fn create_env_with_managed_directory() -> TestEnv {
    let mut env = create_env("claude");
    let directory = env.path("managed").display().to_string();
    env.variables
        .insert("CLAUDE_CODE_MANAGED_SETTINGS_PATH".into(), directory);
    env.commit_file(".gitignore", ".claude\n");
    env.add_worktree("x");
    env
}

#[test]
fn broad_allow_rules_are_overridden_with_ask_rules() {
    let env = create_env_with_allow_rules();

    for (options, expected) in [
        (
            "read-only",
            json!({"useAutoModeDuringPlan": false, "permissions": {"ask": ["Bash(*)"]}}),
        ),
        (
            "ask",
            json!({"permissions": {"ask": ["Bash(*)", "Edit(src/**)"]}}),
        ),
        (
            r#"ask -- --settings='{"sandbox":{"enabled":true},"permissions":{"ask":["Read"]}}'"#,
            json!({
                "sandbox": {"enabled": true, "autoAllowBashIfSandboxed": false},
                "permissions": {"ask": ["Bash(*)", "Edit(src/**)", "Read"]},
            }),
        ),
    ] {
        let call = env.capture_call(&format!("gwt run -a claude --permissions {options}"));
        assert_eq!(
            call.list_option_values("--settings"),
            [expected.to_string()]
        );
    }
}

#[test]
fn read_only_with_settings_file_disallows_shell_tools() {
    let env = create_env_with_allow_rules();

    let call = env.capture_call("gwt run -a claude --permissions read-only -- --settings own.json");

    assert_eq!(
        call.list_option_values("--disallowedTools"),
        ["Bash,PowerShell,Monitor"]
    );
}

#[test]
fn ask_with_settings_file_is_rejected_if_user_settings_need_override() {
    let env = create_env_with_allow_rules();

    env.run_gwt(RUN_WITH_SETTINGS_FILE)
        .assert_snapshot(expect![[r#"
            --- stderr
            error: Claude Code's settings allow more than the level "ask", and --settings FILE keeps gwt from overriding them
            hint: Remove that argument, or use --permissions default.
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn ask_with_settings_file_is_accepted_if_its_rules_are_narrow() {
    let env = create_env("claude");
    env.write(
        "shop/own.json",
        r#"{"permissions": {"allow": ["Bash(npm test)"]}}"#,
    );

    env.run_gwt(RUN_WITH_SETTINGS_FILE).assert_success();
}

#[test]
fn ask_with_settings_file_is_rejected_if_its_rules_are_broad() {
    let env = create_env("claude");
    env.write("shop/own.json", r#"{"permissions": {"allow": ["Bash"]}}"#);

    env.run_gwt(RUN_WITH_SETTINGS_FILE)
        .assert_snapshot(expect![[r#"
            --- stderr
            error: Claude Code's settings allow more than the level "ask", and --settings FILE keeps gwt from overriding them
            hint: Remove that argument, or use --permissions default.
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn overrides_are_merged_with_task_hook() {
    let env = create_env_with_allow_rules();

    let call = env.capture_call("gwt task new Paint; gwt run -a claude --permissions read-only");

    let settings = call.get_option_value("--settings");
    assert!(settings.contains("SessionStart"), "{settings}");
    assert!(settings.contains("useAutoModeDuringPlan"), "{settings}");
}

#[test]
fn allow_rules_outside_worktree_are_overridden() {
    let env = create_env_with_managed_directory();
    assert_eq!(
        env.capture_call(RUN_AT_ASK).args,
        ["claude", "--permission-mode", "manual"]
    );
    let expected = json!({"permissions": {"ask": ["Bash", "Write"]}}).to_string();

    for path in [
        "shop/.claude/settings.local.json",
        ".claude/remote-settings.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/team.json",
    ] {
        env.write(path, r#"{"permissions": {"allow": ["Write", "Bash"]}}"#);
        let call = env.capture_call(RUN_AT_ASK);
        assert_eq!(call.args[3..], ["--settings", &expected], "{path}");
        std::fs::remove_file(env.path(path)).unwrap();
    }
}

#[test]
fn tools_are_disallowed_if_only_managed_rules_apply() {
    let env = create_env_with_managed_directory();
    let settings = json!({
        "permissions": {"allow": ["Write", "Bash"]},
        "allowManagedPermissionRulesOnly": true,
    });
    env.write("managed/managed-settings.json", settings.to_string());

    let call = env.capture_call(RUN_AT_ASK);

    assert_eq!(call.list_option_values("--disallowedTools"), ["Bash,Write"]);
}

#[test]
fn dry_run_for_new_worktree_has_same_overrides_as_launch() {
    let env = create_env("claude");
    env.run_git("switch -qc x");
    env.commit_file(
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["Bash"]}}"#,
    );
    env.sh("gwt trust; git switch -q main; echo '*.local.json' >>.git/info/exclude");
    env.write(
        "shop/.claude/settings.local.json",
        r#"{"permissions": {"allow": ["Write"]}}"#,
    );

    for (target, expected_rules) in [
        ("x", json!(["Bash", "Write"])),
        ("y --base x", json!(["Bash", "Write"])),
        ("w", json!(["Write"])),
    ] {
        let command = format!("gwt run {target} -a claude --permissions ask");
        let plan = env.sh_json(&format!("{command} --dry-run --json"));
        assert_eq!(
            plan["args"][3],
            json!({"permissions": {"ask": expected_rules}}).to_string()
        );
        assert_eq!(plan["args"], json!(env.capture_call(&command).args[1..]));
    }
}

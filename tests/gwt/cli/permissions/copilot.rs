//! Copilot CLI's automatic approval, from settings, variables and earlier conversations.

use expect_test::expect;
use serde_json::json;

use super::{create_env, create_replay_env};

const ALLOW_ALL_SETTINGS: &str = r#"{"defaultPermissionMode": "allow-all"}"#;

#[test]
fn interactive_level_is_rejected_if_settings_allow_all() {
    let env = create_env("copilot");
    env.write(".copilot/settings.json", ALLOW_ALL_SETTINGS);

    let output = env.run_gwt("run -a copilot --permissions ask");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: Copilot CLI cannot be restricted to "ask" while ~/.copilot/settings.json sets defaultPermissionMode to "allow-all"
        hint: Run `copilot config --rm defaultPermissionMode`, or use --permissions default.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn allow_all_variable_is_inherited_only_at_default_level() {
    let env = create_replay_env("copilot", "done");
    env.write(".copilot/settings.json", ALLOW_ALL_SETTINGS);

    for (level, is_inherited) in [("read-only", false), ("edit", false), ("default", true)] {
        let call = env.capture_call(&format!(
            "COPILOT_ALLOW_ALL=true gwt delegate x -a copilot --permissions {level} -p go"
        ));
        assert_eq!(
            call.env.contains_key("COPILOT_ALLOW_ALL"),
            is_inherited,
            "{level}"
        );
    }
}

#[test]
fn conversation_with_automatic_approval_continues_only_at_skip_level() {
    let env = create_env("copilot");
    env.write(
        ".copilot/session-state/c1/workspace.yaml",
        format!("id: c1\ncwd: {}", env.repo.display()),
    );

    // The log accumulates, and its last event decides.
    let mut event_log = String::new();
    for (data, expected_code) in [
        (json!({"allowAllPermissionMode": "on"}), 1),
        (json!({"allowAllPermissionMode": "off"}), 0),
        (json!({"mode": "assisted"}), 1),
        (json!({"mode": "manual"}), 0),
    ] {
        let event = json!({"type": "session.permissions_changed", "data": data});
        event_log += &format!("{event}\n");
        env.write(".copilot/session-state/c1/events.jsonl", &event_log);

        let output = env.run_gwt("run -a copilot --continue --permissions ask");
        assert_eq!(output.code, expected_code, "{data}");
        env.run_gwt("run -a copilot --continue --permissions skip")
            .assert_success();
    }
}

//! How commands load `tools.json`: accepted formats, the legacy key, and invalid entries.

use expect_test::expect;
use serde_json::json;

use super::{INVALID_TOOLS, TOOLS_PATH};
use crate::support::{SnapshotLog, TestEnv, agent_entry};

const PLAIN_TOOLS: &str = r#"{"version": "1.0.0", "customCodingAgents": [
    {"id": "a", "displayName": "Żółć 日本", "type": "command", "command": "fake",
     "env": {"N": "1.10", "B": "true"}}]}"#;

/// Asserts that the agent of [`PLAIN_TOOLS`] gets its variables, and returns what listing and
/// running it printed.
#[track_caller]
fn list_and_run_agent(env: &TestEnv) -> String {
    let output = env
        .run_shell("gwt agents --json; gwt run -a a")
        .assert_success();

    let variables = env.last_call().env;
    assert_eq!(variables["N"], "1.10");
    assert_eq!(variables["B"], "true");
    output.format_snapshot()
}

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
}

#[test]
fn encodings_and_lenient_syntax_load_same_agents() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, PLAIN_TOOLS);
    let expected = list_and_run_agent(&env);

    for content in [
        format!("// mine\n{}/* end */", PLAIN_TOOLS.replace("}]}", ",},],}")).into_bytes(),
        format!("\u{feff}{}", PLAIN_TOOLS.replace('\n', "\r\n")).into_bytes(),
        encode_utf16(PLAIN_TOOLS, u16::to_le_bytes),
        encode_utf16(PLAIN_TOOLS, u16::to_be_bytes),
        PLAIN_TOOLS
            .replace("\"1.10\"", "1.10")
            .replace("\"true\"", "true")
            .into_bytes(),
        PLAIN_TOOLS
            .replace("\"command\",", "\"Command\", \"models\": null,")
            .into_bytes(),
    ] {
        env.write(TOOLS_PATH, content);
        assert_eq!(list_and_run_agent(&env), expected);
    }
}

#[test]
fn symlinked_file_loads_same_agents() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, PLAIN_TOOLS);
    let expected = list_and_run_agent(&env);

    env.sh("mv ~/.gwt/tools.json ~/dotfile; ln -s ../dotfile ~/.gwt/tools.json");

    assert_eq!(list_and_run_agent(&env), expected);
}

#[test]
fn empty_file_causes_no_warning() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, "");

    assert_eq!(env.run_gwt("agents").assert_success().stderr, "");
}

#[test]
fn special_file_causes_warning() {
    let env = TestEnv::new();
    env.link_program("mkfifo");
    env.write(TOOLS_PATH, "");

    let mut log = SnapshotLog::default();
    for create_command in ["mkdir", "mkfifo", "ln -s /dev/zero"] {
        env.sh(&format!(
            "rm -r ~/{TOOLS_PATH}; {create_command} ~/{TOOLS_PATH}"
        ));
        let output = env.run_shell("gwt agents >/dev/null").assert_success();
        log.record(create_command, &output);
    }

    log.assert_snapshot(expect![[r#"
        === mkdir
        --- stderr
        ~/.gwt/tools.json: error: the path is a directory, not a file
              = file ignored
              = fix: Replace it with a JSON file.
        --- exit status: 0

        === mkfifo
        --- stderr
        ~/.gwt/tools.json: error: the path is a pipe, socket or device, not a file
              = file ignored
              = fix: Replace it with a JSON file.
        --- exit status: 0

        === ln -s /dev/zero
        --- stderr
        ~/.gwt/tools.json: error: the path is a pipe, socket or device, not a file
              = file ignored
              = fix: Replace it with a JSON file.
        --- exit status: 0
    "#]]);
}

#[test]
fn run_reports_only_errors_of_requested_entry() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, INVALID_TOOLS);

    let output = env.run_gwt("run -a a").assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stderr
        ~/.gwt/tools.json:2:14: warning: version 2.0.0 is newer than this gwt supports
            2 |   "version": "2.0.0",
              |              ^
              = read as version 1
              = fix: Upgrade gwt, or write "1.0.0".
        ~/.gwt/tools.json:3:3: warning: "customTools" is the earlier name of "customCodingAgents"
            3 |   "customTools": [],
              |   ^
              = its agents are loaded
              = fix: Move its entries to "customCodingAgents", and delete it.
        ~/.gwt/tools.json:5:5: error: "command" is missing
            5 |     { "id": "a", "displayName": "A", "type": "command" },
              |     ^
              = "a" skipped
              = fix: Add "command": "the-program"
        error: the entry for "a" has an error, so nothing is launched under that name
        hint: Fix it at ~/.gwt/tools.json:5:5
        --- exit status: 1
    "#]]);
    assert!(!output.stderr.contains("\"d\""));
}

#[test]
fn run_warns_about_variable_reference_without_braces() {
    let env = TestEnv::new();
    env.write_global_agents([agent_entry("a", json!({"env": {"A": "$MY_TOKEN"}}))]);

    env.run_gwt("run -a a").assert_snapshot(expect![[r#"
        --- stderr
        ~/.gwt/tools.json:10:14: warning: the value of A refers to a variable without braces
           10 |         "A": "*********"
              |              ^
              = passed as written
              = fix: Write ${MY_TOKEN} in place of $MY_TOKEN.
        --- exit status: 0
    "#]]);

    assert_eq!(env.last_call().env["A"], "$MY_TOKEN");
}

#[test]
fn entry_is_invalid_even_if_its_error_exceeds_diagnostic_limit() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    let mut entries = vec![json!(1); 300];
    entries.push(json!({"id": "claude-code", "extends": "claude-code", "defaultArgs": "--safe"}));
    entries.push(agent_entry("valid", json!({})));
    env.write_global_agents(entries);

    let output = env.run_gwt("run -a claude").assert_exit_code(1);

    let lines: Vec<_> = output.stderr.lines().collect();
    expect![[r#"
        … and 281 more; run `gwt config check`.
        error: the entry for "claude-code" has an error, so nothing is launched under that name
        hint: Fix it at ~/.gwt/tools.json"#]]
    .assert_eq(&lines[lines.len() - 3..].join("\n"));
    assert_eq!(env.call_count(), 0);
    env.run_gwt("run -a valid").assert_success();
}

#[test]
fn legacy_key_loads_agents_with_warning() {
    let env = TestEnv::new();
    let content = json!({"version": "1.0.0", "customTools": [agent_entry("old", json!({}))]});
    env.write(TOOLS_PATH, content.to_string());

    env.run_gwt("run -a old").assert_snapshot(expect![[r#"
        --- stderr
        ~/.gwt/tools.json:1:20: warning: "customTools" is the earlier name of "customCodingAgents"
            1 | {"version":"1.0.0","customTools":[{"id":"old","displayName":"OLD","t…
              |                    ^
              = its agents are loaded
              = fix: Rename it to "customCodingAgents".
        --- exit status: 0
    "#]]);

    assert_eq!(env.call_count(), 1);
}

#[test]
fn current_key_takes_precedence_over_legacy_key() {
    let env = TestEnv::new();
    let content = json!({
        "version": "1.0.0",
        "customCodingAgents": [agent_entry("both", json!({"defaultArgs": ["new"]}))],
        "customTools": [
            agent_entry("old", json!({})),
            agent_entry("both", json!({"defaultArgs": ["old"]})),
        ],
    });
    env.write(TOOLS_PATH, content.to_string());

    env.sh("gwt config check; gwt run -a old; gwt run -a both");

    assert_eq!(env.last_call().args, ["fake", "new"]);
}

#[test]
fn local_entry_under_legacy_key_requires_approval() {
    let env = TestEnv::new();
    let content = json!({"version": "1.0.0", "customTools": [agent_entry("old", json!({}))]});
    env.write("shop/.gwt/tools.json", content.to_string());

    env.run_gwt("run -a old").assert_snapshot(expect![[r#"
        --- stderr
        .gwt/tools.json:1:20: warning: "customTools" is the earlier name of "customCodingAgents"
            1 | {"version":"1.0.0","customTools":[{"id":"old","displayName":"OLD","t…
              |                    ^
              = its agents are loaded
              = fix: Rename it to "customCodingAgents".
        error: the agent "old" in .gwt/tools.json comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust` in ~/shop.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 0);
}

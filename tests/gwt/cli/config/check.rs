//! `gwt config check`.

use expect_test::expect;
use serde_json::json;

use super::{CONFIG_PATH, INVALID_TOOLS, TOOLS_PATH};
use crate::support::{SnapshotLog, TestEnv, agent_entry};

#[test]
fn check_reports_every_problem_with_location_and_fix() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, INVALID_TOOLS);

    let output = env.run_gwt("config check").assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stdout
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

        ~/.gwt/tools.json:6:13: error: "id" may contain only the letters a-z and A-Z, digits and dashes
            6 |     { "id": "b c", "displayName": "B", "type": "comand", "command": …
              |             ^
              = "b c" skipped
              = fix: Write "b-c"

        ~/.gwt/tools.json:6:48: error: "comand" is not a type
            6 | …id": "b c", "displayName": "B", "type": "comand", "command": "b" },
              |                                          ^
              = "b c" skipped
              = fix: Use "command" (a program on PATH), "path" (a file) or "bunx" (an npm package).

        ~/.gwt/tools.json:7:68: error: "command" contains arguments
            7 | …me": "D", "type": "command", "command": "d --yes" },
              |                                          ^
              = "d" skipped
              = fix: Write "command": "d", and add "defaultArgs": ["--yes"]

        ~/.gwt/tools.json:8:59: error: "defaultArgs" must be an array, but is a string
            8 | …extends": "claude-code", "defaultArgs": "--yes" },
              |                                          ^
              = "e" skipped
              = fix: Write "defaultArgs": ["--yes"]

        ~/.gwt/tools.json:9:44: warning: unknown key "defaultArg"
            9 | … { "id": "f", "extends": "claude-code", "defaultArg": [], "id": "f"…
              |                                          ^
              = key ignored
              = fix: Did you mean "defaultArgs"?

        ~/.gwt/tools.json:9:62: warning: duplicate key "id"
            9 | …ends": "claude-code", "defaultArg": [], "id": "f" },
              |                                          ^
              = this later one is used
              = fix: Delete one of the two.

        ~/.gwt/tools.json:10:13: warning: the id "f" is used twice in this file
           10 |     { "id": "f", "extends": "claude-code", "defaultArgs": ["--model …
              |             ^
              = this later entry is used
              = fix: Rename or delete one.

        ~/.gwt/tools.json:10:60: warning: this looks like several arguments
           10 | …xtends": "claude-code", "defaultArgs": ["--model x"] },
              |                                          ^
              = passed as one argument
              = fix: Give each its own item: "--model", "x"

        ~/.gwt/tools.json:11:65: warning: ~/.gitconfig is not executable
           11 | …yName": "G", "type": "path", "command": "~/.gitconfig" },
              |                                          ^
              = listed as not installed
              = fix: Run chmod +x on it.

        ~/.gwt/tools.json:12:29: error: "claude-cod" is not the id of a built-in agent
           12 |     { "id": "h", "extends": "claude-cod", "env": { "KEY": "*******",…
              |                             ^
              = "h" skipped
              = fix: Did you mean "claude-code"?

        ~/.gwt/tools.json:12:75: error: the value of B must be a string, but is an array
           12 | …e-cod", "env": { "KEY": "*******", "B": [] } }
              |                                          ^
              = "h" skipped
              = fix: Write one value, in double quotes.

        7 errors, 7 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1
    "#]]);
    assert!(!output.stdout.contains("hunter2"));
}

#[test]
fn check_json_reports_line_column_and_agent() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, INVALID_TOOLS);

    let output = env.run_shell("gwt config check --json ~/.gwt/tools.json");

    let diagnostic = &output.parse_json()[2];
    assert_eq!(diagnostic["line"], 5);
    assert_eq!(diagnostic["column"], 5);
    assert_eq!(diagnostic["agent"], "a");
    assert!(!output.stdout.contains("hunter2"));
}

#[test]
fn check_succeeds_with_only_warnings() {
    let env = TestEnv::new();
    env.write(TOOLS_PATH, r#"{"version": "1.0.0", "customAgents": []}"#);

    let output = env.run_gwt("config check").assert_success();

    output.assert_snapshot(expect![[r#"
        --- stdout
        ~/.gwt/tools.json:1:22: warning: unknown key "customAgents"
            1 | {"version": "1.0.0", "customAgents": []}
              |                      ^
              = key ignored
              = fix: Did you mean "customCodingAgents"?

        0 errors, 1 warning
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 0
    "#]]);
}

#[test]
fn check_names_cause_of_unparsable_file() {
    let env = TestEnv::new();
    let cases: [(&str, &[u8]); 9] = [
        ("smart quotes", "{“version”: “1.0.0”}".as_bytes()),
        ("missing comma", b"{\"version\": \"1.0.0\"\n\"x\": 1}"),
        ("code fence", b"```json\n{}\n```"),
        ("single quotes", b"{'version': '1.0.0'}"),
        ("short version", b"{\"version\": \"1.0\"}"),
        ("Latin-1", b"{\"version\": \"caf\xe9\"}"),
        ("UTF-16 without BOM", b"{\0}\0"),
        ("deep nesting", &vec![b'['; 100_000]),
        ("2 MiB", &vec![b' '; 2 << 20]),
    ];

    let mut log = SnapshotLog::default();
    for (label, content) in cases {
        env.write(TOOLS_PATH, content);
        log.record(label, &env.run_gwt("config check").assert_exit_code(1));
    }

    log.assert_snapshot(expect![[r#"
        === smart quotes
        --- stdout
        ~/.gwt/tools.json:1:2: error: this is a smart quote, as word processors write
            1 | {“version”: “1.0.0”}
              |  ^
              = file ignored
              = fix: Use the straight quote " instead.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === missing comma
        --- stdout
        ~/.gwt/tools.json:1:20: error: a comma is missing
            1 | {"version": "1.0.0"
              |                    ^
              = file ignored
              = fix: Put a comma here, or close the array or object.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === code fence
        --- stdout
        ~/.gwt/tools.json:1:1: error: this is a Markdown code fence
            1 | *******
              | ^
              = file ignored
              = fix: Delete this line and its pair.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === single quotes
        --- stdout
        ~/.gwt/tools.json:1:2: error: JSON has no single quotes
            1 | {'version': '1.0.0'}
              |  ^
              = file ignored
              = fix: Use " instead of '.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === short version
        --- stdout
        ~/.gwt/tools.json:1:13: error: "version" must be a string of the form MAJOR.MINOR.PATCH
            1 | {"version": "1.0"}
              |             ^
              = file ignored
              = fix: Write "version": "1.0.0"

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === Latin-1
        --- stdout
        ~/.gwt/tools.json:1:17: error: this character is in an encoding other than UTF-8
            1 | {"version": "caf�"}
              |                 ^
              = file ignored
              = fix: Save the file as UTF-8.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === UTF-16 without BOM
        --- stdout
        ~/.gwt/tools.json:1:2: error: the file contains NUL bytes, as UTF-16 without a byte order mark does
            1 | {*}*
              |  ^
              = file ignored
              = fix: Save it as UTF-8.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === deep nesting
        --- stdout
        ~/.gwt/tools.json:1:513: error: arrays and objects are nested more than 64 levels deep
            1 | …[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[…
              |                                          ^
              = file ignored
              = fix: Flatten them.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1

        === 2 MiB
        --- stdout
        ~/.gwt/tools.json: error: the file is larger than 1 MiB
              = file ignored
              = fix: Shorten it.

        1 error, 0 warnings
        --- stderr
        Checked ~/.gwt/tools.json
        --- exit status: 1
    "#]]);
}

#[test]
fn check_reports_invalid_key_bindings() {
    let env = TestEnv::new();
    env.write(
        CONFIG_PATH,
        r#"{"keys": {"branch.nwe": "x", "app.log": "ctrl-", "y": "app.help"}}"#,
    );

    env.run_gwt("config check").assert_snapshot(expect![[r#"
        --- stdout
        ~/.gwt/config.json:1:11: warning: there is no command "branch.nwe"
            1 | {"keys": {"branch.nwe": "*", "app.log": "*****", "y": "********"}}
              |           ^
              = binding has no effect
              = fix: Did you mean "branch.new"?

        ~/.gwt/config.json:1:41: error: "ctrl-" is not a key
            1 | {"keys": {"branch.nwe": "*", "app.log": "*****", "y": "********"}}
              |                                         ^
              = binding ignored
              = fix: Write it like x, X, ctrl-x, alt-enter or f5.

        ~/.gwt/config.json:1:50: error: the command comes first, then its key
            1 | …{"branch.nwe": "*", "app.log": "*****", "y": "********"}}
              |                                          ^
              = binding ignored
              = fix: Write "app.help": "y"

        2 errors, 1 warning
        --- stderr
        Checked ~/.gwt/config.json
        --- exit status: 1
    "#]]);
}

#[test]
fn check_warns_about_variable_reference_without_braces() {
    let env = TestEnv::new();
    let variables = json!({"A": "$MY_TOKEN", "B": "/opt/bin:$PATH", "C": "$UPER5ECRET"});
    env.write_global_agents([agent_entry("a", json!({"env": variables}))]);
    env.write(
        CONFIG_PATH,
        r#"{"profiles": {"work": {"D": "$http_proxy"}}}"#,
    );

    let output = env.run_gwt("config check").assert_success();

    output.assert_snapshot(expect![[r#"
        --- stdout
        ~/.gwt/tools.json:10:14: warning: the value of A refers to a variable without braces
           10 |         "A": "*********",
              |              ^
              = passed as written
              = fix: Write ${MY_TOKEN} in place of $MY_TOKEN.

        ~/.gwt/tools.json:11:14: warning: the value of B refers to a variable without braces
           11 |         "B": "**************",
              |              ^
              = passed as written
              = fix: Write ${PATH} in place of $PATH.

        ~/.gwt/tools.json:12:14: warning: the value of C refers to a variable without braces
           12 |         "C": "***********"
              |              ^
              = passed as written
              = fix: Write ${NAME} in place of $NAME.

        ~/.gwt/config.json:1:29: warning: the value of D refers to a variable without braces
            1 | {"profiles": {"work": {"D": "***********"}}}
              |                             ^
              = passed as written
              = fix: Write ${http_proxy} in place of $http_proxy.

        0 errors, 4 warnings
        --- stderr
        Checked ~/.gwt/tools.json, ~/.gwt/config.json
        --- exit status: 0
    "#]]);
    assert!(!output.stdout.contains("UPER5ECRET"));
}

#[test]
fn check_accepts_dollar_signs_that_are_not_references() {
    let env = TestEnv::new();
    let variables =
        json!({"A": "${HOME}", "B": "$${HOME}", "C": "pa$$WORD", "D": "$5 and $", "E": "$ecret"});
    env.write_global_agents([agent_entry("a", json!({"env": variables}))]);

    assert_eq!(env.run_gwt_json("config check --json"), json!([]));
}

#[test]
fn check_limits_diagnostics_and_counts_the_rest() {
    let env = TestEnv::new();
    let unknown_keys: Vec<_> = (0..80_000)
        .map(|index| format!(r#""k{index}":1"#))
        .collect();
    let unknown_keys = unknown_keys.join(",");
    let invalid_items = vec!["1"; 400_000].join(",");
    let invalid_agents = format!(r#""customCodingAgents":[{invalid_items}]"#);
    let invalid_commands = format!(r#""commands":[{invalid_items}]"#);

    let mut summaries = String::new();
    for (path, members, expected_code) in [
        (TOOLS_PATH, &unknown_keys, 0),
        (CONFIG_PATH, &unknown_keys, 0),
        (TOOLS_PATH, &invalid_agents, 1),
        (CONFIG_PATH, &invalid_commands, 1),
    ] {
        env.write(path, format!(r#"{{"version":"1.0.0",{members}}}"#));
        let diagnostics = env
            .run_shell(&format!("gwt config check --json ~/{path}"))
            .assert_exit_code(expected_code)
            .parse_json();
        assert_eq!(diagnostics.as_array().unwrap().len(), 101);
        summaries += &format!("{path}: {}\n", diagnostics[100]["message"]);
    }

    expect![[r#"
        .gwt/tools.json: "79900 more warnings not shown"
        .gwt/config.json: "79900 more warnings not shown"
        .gwt/tools.json: "399900 more errors not shown"
        .gwt/config.json: "399900 more errors not shown"
    "#]]
    .assert_eq(&summaries);
}

#[test]
fn check_fails_for_error_after_limit_of_warnings() {
    let env = TestEnv::new();
    let mut entries: Vec<_> = (0..300)
        .map(|index| agent_entry(&format!("a{index}"), json!({"unknown": 1})))
        .collect();
    entries.push(json!({"id": "claude-code", "extends": "claude-code", "defaultArgs": "--safe"}));
    env.write_global_agents(entries);

    let output = env.run_gwt("config check").assert_exit_code(1);

    expect!["1 error, 300 warnings"].assert_eq(output.stdout.lines().last().unwrap());
    env.run_gwt("agents")
        .assert_success()
        .assert_stderr_contains("\"claude-code\"");
}

#[test]
fn check_does_not_panic_on_randomly_corrupted_files() {
    let env = TestEnv::new();
    let mut rng = fastrand::Rng::with_seed(7);
    let insertions = [
        "\"", "{", "]", ",", ":", "é", "“", "\\u", "\n", "/*", "null", "\\ud800", "-1e999", "\0",
    ];
    let config = "{\"profiles\": {\"p\": {\"A\": null}}, \"keys\": {\"app.log\": [\"x\"]}, \
        \"commands\": [{\"id\": \"a\"}]}";

    for _ in 0..150 {
        for (path, original) in [(TOOLS_PATH, INVALID_TOOLS), (CONFIG_PATH, config)] {
            let start = rng.usize(..original.len());
            let end = (start + rng.usize(..12)).min(original.len());
            let mut corrupted = original.to_owned();
            corrupted.replace_range(start..end, insertions[rng.usize(..insertions.len())]);
            env.write(path, corrupted);
        }

        let output = env.run_gwt("config check");

        // The summary line counts errors and warnings, so it shows that the check completed.
        assert!(matches!(output.code, 0 | 1), "{output:?}");
        assert!(output.stdout.contains("warning"), "{output:?}");
    }
}

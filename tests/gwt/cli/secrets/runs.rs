//! Secrets in the output and the records of headless runs.

use serde_json::{Value, json};

use super::{assert_no_leak, capture_output};
use crate::support::{TestEnv, agent_entry, parse_json_lines};

const PRINT_RECORDS: &str = "gwt runs; gwt runs --json; gwt logs; gwt logs --json";

/// The secrets that the agent of [`create_env_with_secrets`] gets: from its entry, from the profile
/// `work`, from gwt's own environment, and as an argument.
const SECRETS: [&str; 4] = ["fromCaller42", "x7Kq2Lm9Vb4Nz8Kd", "inherited", "swordfish"];

/// A secret that JSON has to escape.
const ESCAPED_SECRET: &str = "quo\"ted/päss42";

/// Creates an environment whose agent prints [`SECRETS`] and two ordinary values to both streams.
fn create_env_with_secrets(exit_code: i32) -> TestEnv {
    let mut env = TestEnv::new();
    env.variables.extend([
        ("SOURCE".into(), "fromCaller42".into()),
        ("GH_TOKEN".into(), "inherited".into()),
    ]);
    env.write(
        ".gwt/config.json",
        r#"{"profiles": {"work": {"P": "x7Kq2Lm9Vb4Nz8Kd"}}}"#,
    );
    let fields = json!({
        "env": {"K": "${SOURCE}", "STAGE": "production", "DEBUG": "1"},
        "headlessArgs": ["--api-key", "swordfish", "{prompt}"],
    });
    env.write_global_agents([agent_entry("a", fields)]);

    let print = r#"line="$K $P $GH_TOKEN $2 $STAGE $DEBUG"; echo "$line"; echo "$line" >&2"#;
    env.install_program("fake", &format!("{print}; exit {exit_code}"));
    env
}

/// Asserts that none of [`SECRETS`] is in `output` or in the records, printed or on disk.
#[track_caller]
fn assert_secrets_masked(env: &TestEnv, output: &str) {
    let output = format!("{output}{}", capture_output(env, PRINT_RECORDS));
    for secret in SECRETS {
        assert_no_leak(env, &output, secret);
    }
}

#[test]
fn successful_run_masks_secrets_that_agent_received() {
    let env = create_env_with_secrets(0);

    let output = env.run_gwt("delegate -a a --profile work -p 'Try fromCaller42'");

    assert_eq!(output.stdout, "*** *** *** *** production 1\n");
    assert_secrets_masked(&env, &output.assert_success().stderr);
}

#[test]
fn failed_run_masks_secrets_that_agent_received() {
    let env = create_env_with_secrets(1);

    let output = env
        .run_gwt("delegate -a a --profile work -p go --json")
        .assert_failure("*** *** *** *** production 1");

    assert_secrets_masked(&env, &(output.stdout + &output.stderr));
}

#[test]
fn race_masks_secrets_in_check_output() {
    let env = create_env_with_secrets(0);

    let output = capture_output(
        &env,
        "gwt race r -a a --profile work -p go --check 'echo checked $GH_TOKEN; echo $GH_TOKEN >&2'
        gwt compare r --json; gwt logs",
    );

    assert!(output.contains("checked ***"), "{output}");
    assert_secrets_masked(&env, &output);
}

/// Creates an environment whose Gemini CLI prints [`ESCAPED_SECRET`] in each kind of event, splits
/// it between two deltas, and finishes with `result`.
fn create_env_with_leaking_stream(result: Value) -> TestEnv {
    let mut env = TestEnv::new();
    env.variables
        .insert("DB_PASSWORD".into(), ESCAPED_SECRET.into());

    let parameters = json!({"command": ESCAPED_SECRET});
    let long_output = format!("{}{ESCAPED_SECRET}", "x ".repeat(20_000));
    let events = [
        json!({"type": "tool_use", "tool_id": "1", "tool_name": "shell", "parameters": parameters}),
        json!({"type": "tool_result", "tool_id": "1", "status": "success", "output": long_output}),
        json!({"type": "unknown", ESCAPED_SECRET: json!({"nested": ESCAPED_SECRET}).to_string()}),
        build_text_delta("It is quo\"ted/p"),
        json!({"type": "unknown"}),
        build_text_delta("äss42, done"),
        result,
    ];
    let stream = events.map(|event| format!("{event}\n")).concat();
    env.write("stream", stream.replace('ä', "\\u00e4"));
    env.install_builtin_agent("gemini", "", "cat ~/stream");
    env
}

fn build_text_delta(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": text, "delta": true})
}

#[test]
fn events_mask_escaped_and_split_secret() {
    let env = create_env_with_leaking_stream(json!({"type": "result", "status": "success"}));

    let output = env.sh("gwt delegate -a gemini -p go --json");

    let events = parse_json_lines(&output);
    assert_eq!(events.last().unwrap()["text"], "It is ***, done");
    let tool_output = env.read(events[2]["file"].as_str().unwrap());
    assert!(tool_output.ends_with("x ***"));
    assert_no_leak(&env, &output, "ted/p");
    assert_no_leak(&env, &output, "ss42");
}

#[test]
fn error_of_agent_masks_escaped_secret() {
    let error = json!({"message": format!("bad {ESCAPED_SECRET}")});
    let env = create_env_with_leaking_stream(
        json!({"type": "result", "status": "error", "error": error}),
    );

    let output = env
        .run_gwt("delegate -a gemini -p go")
        .assert_failure("bad ***");

    assert_no_leak(&env, &output.stderr, "ted/p");
    assert_no_leak(&env, &output.stderr, "ss42");
}

#[test]
fn secret_split_between_two_reads_is_masked() {
    // gwt flushes an unfinished line once it exceeds 256 KiB. The agent waits for that flush.
    let mut env = TestEnv::with_headless_agent(
        r"head -c 262140 /dev/zero | tr '\0' .; printf sword
        until grep -q '\.\.\.' ~/shop/.git/gwt/runs/*/events.jsonl; do sleep 0.01; done
        echo fish end",
    );
    env.variables.insert("API_KEY".into(), "swordfish".into());

    let answer = env.sh("gwt delegate -p go --timeout 60");

    assert_eq!(answer.trim_start_matches('.'), "*** end");
    assert_no_leak(&env, "", "sword");
}

#[test]
fn unknown_credentials_are_masked_by_pattern_but_code_is_not() {
    let secret = "q7Lm2Xc9Vb4Nz8Kd1Rf6Tg3Hy5Jw0PsAe2Ui7Oo4";
    let code =
        "let token = read_token(api_key);\npassword = os.environ[\"PASSWORD\"]\nKEY_FILE=./id\n";
    let label = "PRIVATE KEY-----";
    let env = TestEnv::with_headless_agent("cat ~/code ~/secrets; cat ~/secrets >&2");
    env.write("code", code);
    env.write(
        "secrets",
        format!(
            "ghp_{secret}\nDB_PASSWORD={secret}\n-----BEGIN {label}\n{secret}\n-----END {label}\n"
        ),
    );

    let output = env.run_gwt("delegate -p go").assert_success();

    assert!(output.stdout.starts_with(code), "{output:?}");
    assert_no_leak(&env, &output.stdout, secret);
}

#[test]
fn unredacted_records_of_earlier_versions_are_masked_when_printed() {
    let env = TestEnv::with_headless_agent("echo MARKER");
    let fields = json!({"headlessArgs": ["OPTION", "swordfish", "{prompt}"]});
    env.write_global_agents([agent_entry("a", fields)]);
    env.sh("gwt race r -a a -p MARKER --check 'echo MARKER'");
    env.sh("cd .git/gwt/runs
        for f in *.json */*.json* */*.txt; do
            sed 's/MARKER/API_KEY=x7Kq2Lm9Vb4Nz8Kd/g; s/OPTION/--api-key/' $f >~/t; cp ~/t $f
        done");

    let output = capture_output(
        &env,
        &format!("gwt compare r; gwt compare r --json; {PRINT_RECORDS}"),
    );

    assert!(output.contains("API_KEY=***"), "{output}");
    assert!(output.contains("--api-key"), "{output}");
    assert!(!output.contains("x7Kq"), "{output}");
    assert!(!output.contains("swordfish"), "{output}");
}

#[test]
fn prompt_and_answer_without_secret_are_unchanged() {
    let text = "Ran date -u +%H:%M on feat/auth: 3f2a9c1d for JIRA_KEY=PROJ-1234. \
                Fixed auth: OAuth2 login in /srv/acme-frontend/src/app.ts and shopapp/db.py";
    let mut env = TestEnv::with_headless_agent("echo \"$1\"");
    env.variables
        .insert("POSTGRES_PASSWORD".into(), "shopapp".into());
    let fields = json!({"env": {"APP": "acme-frontend"}, "headlessArgs": ["{prompt}"]});
    env.write_global_agents([agent_entry("a", fields)]);

    let plan = env.run_gwt_json(["delegate", "-a", "a", "-p", text, "--dry-run", "--json"]);
    let output = env.run_gwt(["delegate", "-a", "a", "-p", text]);

    assert_eq!(plan["args"], json!([text]));
    assert_eq!(output.assert_success().stdout.trim_end(), text);
}

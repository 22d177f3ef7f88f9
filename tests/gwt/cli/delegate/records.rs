//! The records of headless runs: their size limits and their expiry.

use expect_test::expect;
use serde_json::json;

use super::ANSWER;
use crate::support::{TestEnv, parse_json_lines};

const MIB: u64 = 1 << 20;

/// Returns the total size of all run records, in bytes.
fn get_records_size(env: &TestEnv) -> u64 {
    walkdir::WalkDir::new(env.repo.join(".git/gwt/runs"))
        .into_iter()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .sum()
}

#[test]
fn large_tool_output_is_stored_once_in_separate_file() {
    let env = TestEnv::new();
    let tool_output = "x".repeat(100_000);
    let content = json!([{"type": "tool_result", "content": tool_output}]);
    let line = json!({"type": "user", "message": {"content": content}});
    env.write("tool-results", format!("{line}\n{line}\n"));
    env.install_replay_agent("claude", "done", "cat ~/tool-results");

    let events = parse_json_lines(&env.sh("gwt delegate x -a claude -p go --json"));

    assert_eq!(events[1]["file"], events[2]["file"]);
    assert!(events[1]["output"].as_str().unwrap().len() < 5000);
    assert!(env.read(events[1]["file"].as_str().unwrap()) == tool_output);
    assert_eq!(env.sh("ls .git/gwt/runs/*/output* | wc -l"), "1");
}

#[test]
fn record_does_not_contain_environment() {
    let env = TestEnv::new();
    env.install_replay_agent("claude", "done", "");

    env.sh("SECRET=hunter2 gwt delegate x -a claude -p go --json");

    env.run_shell("grep -r hunter2 .git").assert_exit_code(1);
}

#[test]
fn old_records_expire_on_next_run() {
    let env = TestEnv::new();
    env.install_replay_agent("claude", "done", "");
    env.sh("gwt delegate x -a claude -p go");
    env.sh(r#"sed -i.old 's/"at": [0-9]*/"at": 1/' .git/gwt/runs/*.json"#);

    env.sh("gwt delegate x -p go");

    assert_eq!(env.run_gwt_json("runs --json").as_array().unwrap().len(), 1);
}

#[test]
fn delegate_warns_once_and_succeeds_if_record_cannot_be_written() {
    let env = TestEnv::new();
    env.install_replay_agent("claude", "done", "");
    env.write("shop/.git/gwt/runs", "");

    let output = env.run_gwt("delegate x -a claude -p go").assert_success();

    output.assert_snapshot(expect![[r#"
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        warning: run [id] is not being recorded in full: cannot create ~/shop/.git/gwt/runs/[id]: Not a directory (os error 20)
        Claude Code on x, with permissions edit: run [id]
        → Write /shop/hello.txt
        Run [id] succeeded, [duration], $0.0016. Branch x, in ~/shop.worktrees/x: no changes
        --- exit status: 0
    "#]]);
    assert_eq!(output.stdout.trim(), ANSWER);
    assert_eq!(output.stderr.matches("warning").count(), 1);
}

#[test]
fn record_is_truncated_at_limits_but_answer_is_printed_whole() {
    let env = TestEnv::with_headless_agent("yes $(seq 300) 2>/dev/null | head -c 70000000");

    let mut output = env.run_shell("gwt delegate x -p go | wc -c | tr -d ' '");

    assert_eq!(output.stdout, "70000001\n");
    output.stdout.clear();
    output.assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] succeeded, [duration], the recorded event log was truncated at 64 MiB, the recorded answer was truncated at 32 MiB. Branch x, in ~/shop.worktrees/x: no changes
        --- exit status: 0
    "#]]);
    assert!(get_records_size(&env) < 97 * MIB);
    assert_eq!(
        env.run_gwt_json("runs --json")[0]["truncated"],
        json!(["events", "answer"])
    );

    let events = parse_json_lines(&env.sh("gwt logs --json | sed -n '/truncatedAtBytes/,$p'"));
    assert_eq!(events[0]["raw"], json!({"truncatedAtBytes": 64 * MIB}));
    let recorded_answer = events[1]["text"].as_str().unwrap();
    expect!["[gwt: the recorded answer was truncated at 32 MiB]"]
        .assert_eq(recorded_answer.lines().last().unwrap());
}

#[test]
fn tool_outputs_count_towards_event_log_limit() {
    let env = TestEnv::new();
    let script = r#"for n in $(seq 70); do
        printf '{"type":"user","message":{"content":[{"type":"tool_result","content":"%s' $n
        head -c 1000000 /dev/zero | tr '\0' .
        echo '"}]}}'
    done"#;
    env.install_replay_agent("claude", "done", script);

    assert_eq!(env.sh("gwt delegate -a claude -p go"), ANSWER);

    assert!(get_records_size(&env) < 65 * MIB);
    let log = env.sh("gwt logs");
    let lines: Vec<_> = log.lines().collect();
    expect![[r#"
        [gwt: the recorded event log was truncated at 64 MiB]
        Done: wrote hello.txt."#]]
    .assert_eq(&lines[lines.len() - 2..].join("\n"));
}

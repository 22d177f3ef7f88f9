//! How the output of each built-in agent becomes events, an answer and an exit status.

use expect_test::expect;
use serde_json::json;

use super::{ANSWER, summarize_event_types};
use crate::support::{SnapshotLog, TestEnv, filter_events, parse_json_lines};

const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "copilot"];

#[test]
fn delegate_prints_only_answer_on_stdout() {
    let env = TestEnv::new();

    let mut log = SnapshotLog::default();
    for agent in AGENTS {
        env.install_replay_agent(agent, "done", "echo hello >hello.txt");
        let output = env.run_gwt(["delegate", "-a", agent, "-p", "go"]);
        assert_eq!(output.stdout, format!("{ANSWER}\n"), "{agent}");
        log.record(agent, &output.assert_success());
    }

    log.assert_snapshot(expect![[r#"
        === claude
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        run-[id]: new branch from main, in ~/shop.worktrees/run-[id]
        Claude Code on run-[id], with permissions edit: run [id]
        → Write /shop/hello.txt
        Run [id] succeeded, [duration], $0.0016. Branch run-[id], in ~/shop.worktrees/run-[id]: 1 uncommitted file
          ?? hello.txt
        --- exit status: 0

        === codex
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        run-[id]: new branch from main, in ~/shop.worktrees/run-[id]
        Codex on run-[id], with permissions edit: run [id]
        → file_change /shop/hello.txt
        Run [id] succeeded, [duration], 240 tokens. Branch run-[id], in ~/shop.worktrees/run-[id]: 1 uncommitted file
          ?? hello.txt
        --- exit status: 0

        === gemini
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        run-[id]: new branch from main, in ~/shop.worktrees/run-[id]
        Gemini CLI on run-[id], with permissions edit: run [id]
        → write_file hello.txt
        Run [id] succeeded, [duration], 240 tokens. Branch run-[id], in ~/shop.worktrees/run-[id]: 1 uncommitted file
          ?? hello.txt
        --- exit status: 0

        === opencode
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        run-[id]: new branch from main, in ~/shop.worktrees/run-[id]
        OpenCode on run-[id], with permissions edit: run [id]
        → write /shop/hello.txt
        Run [id] succeeded, [duration], 240 tokens. Branch run-[id], in ~/shop.worktrees/run-[id]: 1 uncommitted file
          ?? hello.txt
        --- exit status: 0

        === copilot
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        run-[id]: new branch from main, in ~/shop.worktrees/run-[id]
        Copilot CLI on run-[id], with permissions edit: run [id]
        → create /shop/hello.txt
        Run [id] succeeded, [duration]. Branch run-[id], in ~/shop.worktrees/run-[id]: 1 uncommitted file
          ?? hello.txt
        --- exit status: 0
    "#]]);
    assert!(!env.repo.join("hello.txt").exists());
}

#[test]
fn delegate_json_prints_normalized_events_and_records_run() {
    let env = TestEnv::new();

    for (agent, expected_types, expected_tokens) in [
        (
            "claude",
            "started reasoning tool_call tool_result text usage final",
            Some(40),
        ),
        (
            "codex",
            "started reasoning tool_call tool_result text usage final",
            Some(40),
        ),
        (
            "gemini",
            "started tool_call tool_result text usage final",
            Some(40),
        ),
        (
            "opencode",
            "started reasoning tool_call tool_result usage text usage final",
            Some(40),
        ),
        (
            "copilot",
            "started reasoning tool_call tool_result text final",
            None,
        ),
    ] {
        env.install_replay_agent(agent, "done", "echo hello >hello.txt");

        let stdout = env.sh(&format!("gwt delegate {agent}-x -a {agent} -p go --json"));

        let events = parse_json_lines(&stdout);
        assert_eq!(summarize_event_types(&events), expected_types, "{agent}");
        assert_eq!(events.last().unwrap()["text"], ANSWER, "{agent}");
        assert_eq!(env.sh(&format!("gwt logs {agent}-x --json")), stdout);
        let run = &env.run_gwt_json("runs --json")[0];
        assert_eq!(run["state"], "succeeded", "{run}");
        assert!(run["conversation"].is_string(), "{run}");
        assert!(run["milliseconds"].is_u64(), "{run}");
        assert_eq!(run["outputTokens"], json!(expected_tokens), "{run}");
    }
}

/// Replays `stream` for each agent, which exits with 0. Asserts that the run fails with one event
/// of type `event_type`, and returns the outputs.
#[track_caller]
fn record_failed_runs(stream: &str, event_type: &str) -> SnapshotLog {
    let env = TestEnv::new();
    env.add_worktree("x");

    let mut log = SnapshotLog::default();
    for agent in AGENTS {
        env.install_replay_agent(agent, stream, "");
        let output = env.run_gwt(["delegate", "x", "-a", agent, "-p", "go"]);
        assert_eq!(output.stdout, "", "{agent}");
        log.record(agent, &output.assert_exit_code(1));

        let events = parse_json_lines(&env.sh("gwt logs --json"));
        let types = summarize_event_types(&events);
        assert_eq!(filter_events(&events, event_type).len(), 1, "{agent}");
        assert!(types.ends_with("error"), "{agent}: {types}");
        assert!(!types.contains("final"), "{agent}: {types}");
    }
    log
}

#[test]
fn delegate_fails_on_api_error_despite_exit_code_zero() {
    record_failed_runs("failed", "error").assert_snapshot(expect![[r#"
        === claude
        --- stderr
        Claude Code on x, with permissions edit: run [id]
        Run [id] failed, [duration], 0 tokens. Branch x, in ~/shop.worktrees/x: no changes
        error: Claude Code did not succeed: API Error: 400 mock failure 400
        --- exit status: 1

        === codex
        --- stderr
        Codex on x, with permissions edit: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: Codex did not succeed: {"type": "error", "error": {"type": "invalid_request_error", "code": 400, "message": "mock failure 400"}}
        --- exit status: 1

        === gemini
        --- stderr
        Gemini CLI on x, with permissions edit: run [id]
        Run [id] failed, [duration], 0 tokens. Branch x, in ~/shop.worktrees/x: no changes
        error: Gemini CLI did not succeed: [API Error: mock failure 400]
        --- exit status: 1

        === opencode
        --- stderr
        OpenCode on x, with permissions edit: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: OpenCode did not succeed: mock failure 400
        --- exit status: 1

        === copilot
        --- stderr
        Copilot CLI on x, with permissions edit: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: Copilot CLI did not succeed: 400 mock failure 400
        --- exit status: 1
    "#]]);
}

#[test]
fn delegate_fails_if_last_tool_call_is_denied() {
    record_failed_runs("refused", "denied").assert_snapshot(expect![[r#"
        === claude
        --- stderr
        Claude Code on x, with permissions edit: run [id]
        → Write /shop/hello.txt
        ✗ Write was denied: Claude requested permissions to write to /shop/hello.txt, but you haven't granted it yet.
        Run [id] failed, [duration], $0.0016, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: Done: wrote hello.txt.
        error: Claude Code did not succeed: the agent stopped when Write was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1

        === codex
        --- stderr
        Codex on x, with permissions edit: run [id]
        ✗ file_change was denied: patch rejected: writing is blocked by read-only sandbox; rejected by user approval settings
        Run [id] failed, [duration], 240 tokens, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: Done: wrote hello.txt.
        error: Codex did not succeed: the agent stopped when file_change was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1

        === gemini
        --- stderr
        Gemini CLI on x, with permissions edit: run [id]
        → write_file hello.txt
        ✗ write_file was denied: Tool execution denied by policy. You are in Plan Mode and cannot modify source code. You may ONLY use write_file or replace to save pl…
        Run [id] failed, [duration], 240 tokens, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: Done: wrote hello.txt.
        error: Gemini CLI did not succeed: the agent stopped when write_file was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1

        === opencode
        --- stderr
        OpenCode on x, with permissions edit: run [id]
        → write /shop/hello.txt
        ✗ write was denied: The user rejected permission to use this specific tool call.
        Run [id] failed, [duration], 120 tokens, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        error: OpenCode did not succeed: the agent stopped when write was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1

        === copilot
        --- stderr
        Copilot CLI on x, with permissions edit: run [id]
        → create /shop/hello.txt
        ✗ create was denied: Permission denied because no interactive user response was available. Retry in an interactive session so the user can approve it, or try a…
        Run [id] failed, [duration], 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: Done: wrote hello.txt.
        error: Copilot CLI did not succeed: the agent stopped when create was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1
    "#]]);
}

#[test]
fn delegate_succeeds_despite_denial_if_agent_changed_files() {
    let env = TestEnv::new();
    env.install_replay_agent("claude", "refused", "echo work >file");

    let output = env.run_gwt("delegate x -a claude -p go").assert_success();

    output.assert_snapshot(expect![[r#"
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Claude Code on x, with permissions edit: run [id]
        → Write /shop/hello.txt
        ✗ Write was denied: Claude requested permissions to write to /shop/hello.txt, but you haven't granted it yet.
        Run [id] succeeded, [duration], $0.0016, 1 tool call denied. Branch x, in ~/shop.worktrees/x: 1 uncommitted file
           M file
        --- exit status: 0
    "#]]);
    assert_eq!(output.stdout.trim(), ANSWER);
}

#[test]
fn delegate_succeeds_despite_denial_at_read_only_level() {
    let env = TestEnv::new();
    env.install_replay_agent("claude", "refused", "");

    let output = env.run_gwt("delegate x -a claude -p go --permissions read-only");

    output.assert_success().assert_snapshot(expect![[r#"
        --- stdout
        Done: wrote hello.txt.
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Claude Code on x, with permissions read-only: run [id]
        → Write /shop/hello.txt
        ✗ Write was denied: Claude requested permissions to write to /shop/hello.txt, but you haven't granted it yet.
        Run [id] succeeded, [duration], $0.0016, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        --- exit status: 0
    "#]]);
}

#[test]
fn delegate_fails_if_stream_has_no_result() {
    let env = TestEnv::new();
    let script = r#"echo 'not json'; echo '[1]'; echo '{"type":"new"}'; echo oops >&2"#;
    env.install_builtin_agent("claude", "", script);

    let output = env.run_gwt("delegate x -a claude -p go");

    output.assert_exit_code(1).assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Claude Code on x, with permissions edit: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: Claude Code did not succeed: the agent exited without reporting a result
          oops
        --- exit status: 1
    "#]]);
    let events = parse_json_lines(&env.sh("gwt logs --json"));
    assert_eq!(filter_events(&events, "other").len(), 4);
}

#[test]
fn delegate_fails_if_model_was_never_called() {
    let env = TestEnv::new();
    env.install_replay_agent("claude", "local-command", "");

    let output = env.run_gwt("delegate x -a claude -p '/login page returns 500'");

    output.assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Claude Code on x, with permissions edit: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: /login isn't available in this environment.
        error: Claude Code did not succeed: the model was never called; Claude Code replied "/login isn't available in this environment.". It treats a prompt that starts with / as its own command: if this one does, start it with another word
        --- exit status: 1
    "#]]);
    assert_eq!(output.stdout, "");
    assert_eq!(env.run_gwt_json("runs --json")[0]["state"], "failed");
}

#[test]
fn delegate_parses_result_with_unpaired_surrogate_or_20_megabytes() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "cat ~/stream");
    let long_text = "é".repeat(10 << 20);

    for (text, line_ending) in [("short", "\n"), (&long_text, "\n"), (&long_text, "")] {
        let line = format!(r#"{{"subtype":"success","result":"{text} \ud83d","type":"result"}}"#);
        env.write("stream", line + line_ending);

        let answer = env.sh("gwt delegate x -a claude -p go");

        assert!(answer == format!("{text} \u{fffd}"));
    }
}

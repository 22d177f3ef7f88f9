//! The command that `gwt delegate` runs, for a first prompt and for a follow-up.

use expect_test::expect;
use serde_json::json;

use crate::support::{SnapshotLog, TestEnv, collect_field};

fn create_env_with_codex() -> TestEnv {
    let env = TestEnv::new();
    env.install_replay_agent("codex", "done", "");
    env
}

fn get_latest_conversation_id(env: &TestEnv) -> String {
    let runs = env.run_gwt_json("runs --json");
    runs[0]["conversation"].as_str().unwrap().into()
}

#[test]
fn delegate_defaults_to_edit_level_and_does_not_forward_stdin() {
    let env = TestEnv::new();

    for (agent, expected_args, expected_stdin) in [
        (
            "claude",
            "-p --output-format stream-json --verbose --permission-mode acceptEdits -- -go",
            "",
        ),
        (
            "codex",
            "exec --json -c approval_policy=\"never\" -s workspace-write -- -go",
            "",
        ),
        (
            "gemini",
            "--skip-trust -o stream-json --approval-mode auto_edit --prompt=-go",
            "",
        ),
        ("opencode", "run --format json --thinking", "-go"),
        (
            "copilot",
            "--output-format json --allow-tool=write --prompt=-go",
            "",
        ),
    ] {
        env.install_replay_agent(agent, "done", "");

        env.run_gwt_with_input(["delegate", "x", "-a", agent, "-p", "-go"], b"unrelated\n")
            .assert_success();

        let mut args = env.last_call().args;
        // The paths of Gemini CLI's policies vary, and `permissions::gemini` checks them.
        args.retain(|arg| !arg.starts_with("--policy="));
        assert_eq!(args.join(" "), format!("{agent} {expected_args}"));
        assert_eq!(env.read("stdin"), expected_stdin, "{agent}");
    }
}

#[test]
fn continue_reuses_conversation_worktree_and_options() {
    let env = create_env_with_codex();
    env.sh("gwt delegate x -a codex -m m --permissions ask -p one");
    let id = get_latest_conversation_id(&env);

    env.sh("gwt delegate --continue -p two");

    let call = env.last_call();
    assert_eq!(
        call.args[5..].join(" "),
        format!("-m m -s read-only resume {id} -- two")
    );
    assert_eq!(call.cwd, env.worktree_path("x"));
}

#[test]
fn follow_up_counts_only_its_own_tokens() {
    let env = create_env_with_codex();

    env.sh("gwt delegate x -a codex -p one; gwt delegate --continue -p two");

    // Codex reports the total of the conversation, so an unchanged total means no new tokens.
    let runs = env.run_gwt_json("runs --json");
    assert_eq!(collect_field(&runs, "outputTokens"), json!([0, 40]));
}

#[test]
fn tokens_of_interactive_turns_are_attributed_to_no_run() {
    let env = create_env_with_codex();

    env.sh("gwt delegate x -a codex -p one; gwt run x -c");
    env.sh("gwt delegate x -c -p two; gwt delegate x -c -p three");

    let runs = env.run_gwt_json("runs --json");
    assert_eq!(collect_field(&runs, "outputTokens"), json!([0, null, 40]));
}

#[test]
fn run_continues_conversation_of_headless_run() {
    let env = create_env_with_codex();
    env.sh("gwt delegate x -a codex -p one");
    let id = get_latest_conversation_id(&env);

    env.sh("gwt run x --continue");

    assert_eq!(env.last_call().args, ["codex", "resume", &id]);
}

#[test]
fn continue_fails_on_branch_without_conversation() {
    let env = create_env_with_codex();
    env.sh("gwt delegate x -a codex -p one");

    let output = env.run_gwt("delegate new -a codex --continue -p more");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: Codex has no conversation in ~/shop.worktrees/new
        hint: Start a new one there first.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 1);
}

#[test]
fn delegate_rejects_invalid_request_and_creates_nothing() {
    let env = TestEnv::with_agent("");

    let mut log = SnapshotLog::default();
    for (args, expected_code) in [
        ("delegate -a a -p go", 1),
        ("delegate -p go", 1),
        ("delegate -c -p go", 1),
        ("delegate -p go --timeout soon", 2),
    ] {
        log.record(args, &env.run_gwt(args).assert_exit_code(expected_code));
    }

    log.assert_snapshot(expect![[r#"
        === delegate -a a -p go
        --- stderr
        error: A cannot run headless
        hint: Choose another agent. A custom one can through "headlessArgs" in tools.json.
        --- exit status: 1

        === delegate -p go
        --- stderr
        error: no agent that can run headless is installed
        hint: `gwt agents` shows how to install one.
        --- exit status: 1

        === delegate -c -p go
        --- stderr
        error: this repository has no runs
        hint: `gwt delegate` starts one.
        --- exit status: 1

        === delegate -p go --timeout soon
        --- stderr
        error: invalid value 'soon' for '--timeout <TIME>': expected a duration such as [duration], 10m or 1h

        For more information, try '--help'.
        --- exit status: 2
    "#]]);
    env.assert_nothing_created();
}

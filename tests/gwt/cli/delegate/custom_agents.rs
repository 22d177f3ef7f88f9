//! Headless runs of custom agents, whose stdout is the answer.

use expect_test::expect;

use super::summarize_event_types;
use crate::support::{TestEnv, is_process_alive, parse_json_lines};

#[test]
fn delegate_prints_long_output_unchanged() {
    let env =
        TestEnv::with_headless_agent(r"printf 'é\033[1m'; yes é | head -n 3000000; printf end");
    let expected = format!("é\x1b[1m{}end", "é\n".repeat(3_000_000));

    assert!(env.sh("gwt delegate -p go") == expected);

    let events = parse_json_lines(&env.sh("gwt delegate -p go --json"));
    assert_eq!(summarize_event_types(&events), "started text final");
    assert!(events.last().unwrap()["text"] == expected);
}

#[test]
fn delegate_reports_exit_code_and_stderr_of_failed_agent() {
    let env = TestEnv::with_headless_agent(r"printf 'a\033[2Jb'; echo broke >&2; exit 3");

    let output = env.run_gwt("delegate x -p go").assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: a\u{1b}[2Jb
        error: A did not succeed: the agent exited with code 3
          broke
        --- exit status: 1
    "#]]);
}

#[test]
fn timeout_terminates_process_tree() {
    let env = TestEnv::with_headless_agent(
        "(setsid sh -c 'echo $$ >~/child; exec sleep 600' &); sleep 600",
    );
    if !env.require_program("setsid") {
        return;
    }

    let output = env.run_gwt("delegate x -p go --timeout 5");

    output.assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] failed, [duration]. Branch x, in ~/shop.worktrees/x: no changes
        error: A did not succeed: the agent timed out after [duration]
        hint: Its changes so far are in the worktree; --continue resumes the task.
        --- exit status: 1
    "#]]);
    assert!(!is_process_alive(&env.read("child")));
    assert_eq!(env.run_gwt_json("runs --json")[0]["state"], "failed");
}

#[test]
fn agent_that_exceeds_output_limit_is_terminated() {
    let env = TestEnv::with_headless_agent("exec 2>/dev/null; yes $(seq 300) | head -c 400000000");

    let output = env.run_gwt("delegate x -p go").assert_exit_code(1);

    assert!(output.stdout.is_empty());
    // The error quotes the agent's numbers, and how many depends on the sizes of the reads.
    output.replace_matches(r"\d[\d\s]{100,}", "[numbers]\n").assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        A on x, with permissions default: run [id]
        Run [id] failed, [duration], the recorded event log was truncated at 64 MiB, the recorded answer was truncated at 32 MiB. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: [numbers]
        error: A did not succeed: the agent was terminated because its output exceeded 256 MiB
        hint: Have the agent write large results to a file in the worktree.
        --- exit status: 1
    "#]]);
}

//! `gwt run`: the arguments, environment and working directory that the agent gets.

use expect_test::expect;
use serde_json::json;

use crate::support::{SnapshotLog, TestEnv, agent_entry};

/// Uses every option of the agent that [`create_env_with_full_entry`] defines.
const RUN_WITH_ALL_OPTIONS: &str =
    "SECRET=hunter2 gwt run fix/x -a a -m m --effort e --continue --permissions skip -p hi";

const EXPECTED_ARGS: [&str; 9] = [
    "two words",
    "-c",
    "--model",
    "x y",
    "--effort",
    "e",
    "--yes",
    "extra",
    "--say=hi",
];

fn create_env_with_full_entry() -> TestEnv {
    let env = TestEnv::new();
    let fields = json!({
        "defaultArgs": ["two words"],
        "modeArgs": {"normal": ["-n"], "continue": ["-c"]},
        "models": [{"id": "m", "label": "M", "arg": "--model 'x y'"}],
        "efforts": [{"id": "e", "label": "E", "arg": "--effort e"}],
        "permissionSkipArgs": ["--yes"],
        "promptArgs": ["--say={prompt}"],
        "env": {"KEY": "<${SECRET}>", "GWT_AGENT": "mine"},
    });
    env.write_global_agents([agent_entry("a", fields)]);
    env
}

#[test]
fn run_passes_arguments_and_variables_in_new_worktree() {
    let env = create_env_with_full_entry();

    let output = env.run_shell(&format!("{RUN_WITH_ALL_OPTIONS} -- extra"));

    output.assert_snapshot(expect![[r#"
        --- stderr
        fix/x: new branch from main, in ~/shop.worktrees/fix/x
        --- exit status: 0
    "#]]);
    let call = env.last_call();
    let worktree_path = env.worktree_path("fix/x");
    assert_eq!(call.args[0], "fake");
    assert_eq!(call.args[1..], EXPECTED_ARGS);
    assert_eq!(call.cwd, worktree_path);
    for (name, expected) in [
        ("KEY", "<hunter2>"),
        ("PWD", worktree_path.to_str().unwrap()),
        ("GWT_WORKTREE", worktree_path.to_str().unwrap()),
        ("GWT_BRANCH", "fix/x"),
        ("GWT_AGENT", "a"),
        ("GWT_MODEL", "m"),
    ] {
        assert_eq!(call.env[name], expected, "{name}");
    }
    env.run_shell("grep -r hunter2 .git ~/.gwt")
        .assert_exit_code(1);
}

#[test]
fn dry_run_prints_plan_and_creates_nothing() {
    let env = create_env_with_full_entry();

    let output = env
        .run_shell(&format!("{RUN_WITH_ALL_OPTIONS} --dry-run --json -- extra"))
        .assert_success();

    let plan = output.parse_json();
    assert_eq!(plan["args"], json!(EXPECTED_ARGS));
    assert_eq!(plan["cwd"], json!(env.worktree_path("fix/x")));
    assert!(!output.stdout.contains("hunter2"));
    env.assert_nothing_created();
    assert_eq!(env.call_count(), 0);
}

#[test]
fn run_fails_if_entry_references_unset_variable() {
    let env = create_env_with_full_entry();

    env.run_gwt("run x -a a").assert_snapshot(expect![[r#"
        --- stderr
        error: A takes KEY from the variable SECRET, which is not set
        hint: Export SECRET before starting gwt.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn run_passes_prompt_as_one_unchanged_argument() {
    let env = TestEnv::with_agent("");

    for prompt in [
        "-x --y",
        "\"it's\" $(touch expanded) `id` {prompt}",
        "two\nlines\n",
        &"é".repeat(50_000),
    ] {
        env.run_gwt(["run", "-a", "a", "-p", prompt])
            .assert_success();
        assert_eq!(env.last_call().args, ["fake", "--", prompt]);

        env.run_gwt_with_input("run -a a -p -", prompt.as_bytes())
            .assert_success();
        assert_eq!(env.last_call().args, ["fake", "--", prompt]);
    }
}

#[test]
fn run_rejects_unbounded_prompt() {
    let env = TestEnv::with_agent("");

    // The limit depends on the operating system.
    let output = env
        .run_shell("yes 2>/dev/null | gwt run x -a a -p -")
        .replace_matches(r"\d{5,}", "[limit]");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the prompt is longer than the [limit] bytes that the system allows one argument
        hint: Put the text in a file, and ask the agent to read that.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn run_selects_flags_from_help_of_installed_version() {
    let env = TestEnv::new();

    for (program, help, expected_args) in [
        (
            "codex",
            "--no-daemon",
            "--no-daemon -s read-only -a on-request",
        ),
        ("codex", "an older one", "-s read-only -a on-request"),
        (
            "claude",
            "--permission-mode \"manual\"",
            "--permission-mode manual",
        ),
        (
            "claude",
            "--permission-mode \"default\"",
            "--permission-mode default",
        ),
    ] {
        env.install_builtin_agent(program, help, "");
        env.sh(&format!("gwt run -a {program} --permissions ask"));
        assert_eq!(
            env.last_call().args.join(" "),
            format!("{program} {expected_args}")
        );
    }
}

/// Creates an environment in which an entry that overrides Claude Code has run once on `x`.
fn create_env_with_previous_launch() -> TestEnv {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    let fields =
        json!({"models": [{"id": "m", "label": "M", "arg": "-m"}], "promptArgs": ["{prompt}"]});
    env.write_global_agents([agent_entry("claude-code", fields)]);
    env.sh("gwt run x -a claude-code -m m -p once -- once");
    env
}

#[test]
fn run_without_agent_repeats_options_but_not_prompt_or_arguments() {
    let env = create_env_with_previous_launch();

    env.sh("gwt run x");

    assert_eq!(env.last_call().args, ["fake", "-m"]);
}

#[test]
fn run_with_agent_does_not_repeat_options() {
    let env = create_env_with_previous_launch();

    env.sh("gwt run x -a claude-code");

    assert_eq!(env.last_call().args, ["fake"]);
}

#[test]
fn run_does_not_substitute_builtin_for_removed_entry() {
    let env = create_env_with_previous_launch();
    env.write_global_agents([]);

    env.run_gwt("run x").assert_snapshot(expect![[r#"
        --- stderr
        error: the last launch here used "claude-code" from the global tools.json, which no longer defines it
        hint: Restore the entry, or choose an agent.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 1);
}

#[test]
fn continue_ignores_conversation_of_worktree_with_same_project_directory() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    // Claude Code derives the same directory name from both paths.
    env.add_worktree("a-b");
    env.write_claude_transcript(&env.add_worktree("a/b").path, "other", "hello");

    env.run_gwt("run a-b -a claude --continue")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: Claude Code has no conversation in ~/shop.worktrees/a-b
            hint: Start a new one there first.
            --- exit status: 1
        "#]]);
    env.run_gwt("run a-b -a claude --resume=other")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: Claude Code has no conversation in ~/shop.worktrees/a-b
            hint: Start a new one there first.
            --- exit status: 1
        "#]]);
    assert_eq!(env.call_count(), 0);

    env.sh("gwt run a/b -a claude --continue");
    assert_eq!(env.last_call().args, ["claude", "--resume", "other"]);
}

#[test]
fn continue_fails_without_conversation() {
    let env = TestEnv::new();
    env.add_worktree("x");

    let mut log = SnapshotLog::default();
    for program in ["codex", "gemini", "opencode", "copilot"] {
        env.install_builtin_agent(program, "", "");
        let output = env.run_gwt(["run", "x", "-a", program, "--continue"]);
        log.record(program, &output.assert_exit_code(1));
    }

    log.assert_snapshot(expect![[r#"
        === codex
        --- stderr
        error: Codex has no conversation in ~/shop.worktrees/x
        hint: Start a new one there first.
        --- exit status: 1

        === gemini
        --- stderr
        error: Gemini CLI has no conversation in ~/shop.worktrees/x
        hint: Start a new one there first.
        --- exit status: 1

        === opencode
        --- stderr
        error: OpenCode has no conversation in ~/shop.worktrees/x
        hint: Start a new one there first.
        --- exit status: 1

        === copilot
        --- stderr
        error: Copilot CLI has no conversation in ~/shop.worktrees/x
        hint: Start a new one there first.
        --- exit status: 1
    "#]]);
}

#[test]
fn continue_finds_conversation_in_renamed_project_directory() {
    let mut env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    env.add_worktree("y");
    let cwd = json!(env.add_worktree("x").path);
    env.write(
        "config/projects/shared/c1.jsonl",
        format!(r#"{{"type":"user","cwd":{cwd},"message":{{"content":"cut \ud83d"}}}}"#),
    );
    let config_dir = env.path("config").display().to_string();
    env.variables.extend([
        ("CLAUDE_CONFIG_DIR".into(), config_dir),
        ("CLAUDE_CODE_PROJECT_DIR_NAME".into(), "shared".into()),
    ]);

    env.sh("gwt run x -a claude --continue");
    assert_eq!(env.last_call().args, ["claude", "--resume", "c1"]);

    env.run_gwt("run y -a claude --continue")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: Claude Code has no conversation in ~/shop.worktrees/y
            hint: Start a new one there first.
            --- exit status: 1
        "#]]);
    assert_eq!(env.call_count(), 1);
}

#[test]
fn run_exits_with_exit_code_of_agent() {
    let env = TestEnv::with_agent("exit 42");

    assert_eq!(env.run_gwt("run -a a").code, 42);
}

#[test]
fn run_exits_with_128_plus_signal_that_killed_agent() {
    let env = TestEnv::with_agent("kill -9 $$");

    assert_eq!(env.run_gwt("run -a a").code, 137);
}

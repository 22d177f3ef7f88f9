//! `gwt task`, and how the task file reaches each agent.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{RecordedCall, TestEnv, agent_entry};

const GOAL: &str = "Paint it";

/// Creates an environment in which the worktree `x` has a task with the goal [`GOAL`].
fn create_env_with_task() -> TestEnv {
    let env = TestEnv::new();
    env.run_gwt(["task", "new", GOAL, "--branch", "x"])
        .assert_success();
    env
}

/// Installs the built-in agent `program`, runs the shell command, and returns the agent's call.
#[track_caller]
fn launch_agent(env: &TestEnv, program: &str, command: &str) -> RecordedCall {
    env.install_replay_agent(program, "done", "");
    env.sh(command);
    env.last_call()
}

#[track_caller]
fn assert_contains_task(instructions: &str) {
    assert!(instructions.contains(".gwt/task.md"), "{instructions}");
    assert!(instructions.contains(GOAL), "{instructions}");
}

#[test]
fn task_new_creates_file_that_git_ignores() {
    let env = TestEnv::new();

    let output = env.run_gwt(["task", "new", GOAL, "--branch", "x"]);

    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/x/.gwt/task.md
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Every agent launched there is now told to read it and keep it current.
        --- exit status: 0
    "#]]);
    assert!(env.worktree("x").read(".gwt/task.md").contains(GOAL));
    assert_eq!(env.worktree("x").run_git("status --porcelain"), "");
}

#[test]
fn task_new_does_not_overwrite_existing_task() {
    let env = create_env_with_task();

    env.run_gwt("task new Other -b x")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: the task file ~/shop.worktrees/x/.gwt/task.md already exists
            hint: Edit it, or delete it to start another task.
            --- exit status: 1
        "#]]);

    assert!(env.worktree("x").read(".gwt/task.md").contains(GOAL));
}

#[test]
fn task_new_accepts_no_setup_after_failed_setup() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"setup": "false"}"#);
    env.run_gwt("task new Goal --branch x")
        .assert_snapshot(expect![[r#"
            --- stderr
            x: new branch from main, in ~/shop.worktrees/x
            Setup 1/1: false
            error: the setup command `false` exited with code 1
            hint: The worktree was kept, in ~/shop.worktrees/x. Its next use runs the setup again; --no-setup skips it.
            --- exit status: 1
        "#]]);

    env.sh("gwt task new Goal --branch x --no-setup");

    assert!(env.worktree_path("x").join(".gwt/task.md").exists());
}

#[test]
fn task_counts_checkboxes_outside_code_blocks() {
    let env = create_env_with_task();
    let worktree = env.worktree("x");
    worktree.sh(r"printf '%s\r\n' '* [X] a' '1. [x] b' '```' '- [ ] code' '```' >>.gwt/task.md");

    worktree.run_gwt("task").assert_snapshot(expect![[r#"
        --- stdout
        ~/shop.worktrees/x/.gwt/task.md  2/3 done

        # Goal

        Paint it

        ## Plan

        - [ ] Break the goal into steps, and list them here

        ## Progress

        ## Key paths
        * [X] a
        1. [x] b
        ```
        - [ ] code
        ```
        --- exit status: 0
    "#]]);

    assert_eq!(env.get_row("x")["task"], json!({"done": 2, "total": 3}));
    assert_eq!(env.get_row("main")["task"], Value::Null);
}

#[test]
fn task_prints_large_file_whole() {
    let env = TestEnv::new();
    let text = format!("{}- [x] Last step\n", "Some text.\n".repeat(200_000));
    env.write("shop/.gwt/task.md", &text);

    let task = env.run_gwt_json("task --json");

    assert!(task["text"] == text);
    assert_eq!(task["done"], 1);
    assert!(env.sh("gwt task").ends_with("Last step"));
}

#[test]
fn task_rejects_file_over_size_limit() {
    let env = TestEnv::new();
    env.write("shop/.gwt/task.md", "Some text.\n".repeat(800_000));

    let output = env.run_gwt("task").assert_exit_code(1);

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: ~/shop/.gwt/task.md is larger than 8 MiB
        hint: Open it directly, and move logs or other long content to another file.
        --- exit status: 1
    "#]]);
}

#[test]
fn claude_code_gets_task_after_user_system_prompt() {
    let env = create_env_with_task();

    let command = "gwt run x -a claude -- --append-system-prompt Mine";
    let call = launch_agent(&env, "claude", command);

    let system_prompt = call.get_option_value("--append-system-prompt");
    assert_contains_task(system_prompt.strip_prefix("Mine\n").unwrap());
    assert!(call.get_option_value("--settings").contains("compact"));
}

#[test]
fn codex_gets_task_after_user_instructions() {
    let env = create_env_with_task();
    env.write(".codex/config.toml", "developer_instructions = 'Mine'");

    let call = launch_agent(&env, "codex", "gwt run x -a codex");

    let setting = call.get_option_value("-c");
    assert_contains_task(
        setting
            .strip_prefix("developer_instructions=\"Mine")
            .unwrap(),
    );
}

#[test]
fn gemini_gets_task_in_included_directory() {
    let env = create_env_with_task();

    let call = launch_agent(&env, "gemini", "gwt run x -a gemini");

    let directory = call.get_option_value("--include-directories");
    assert_contains_task(&env.read(&format!("{directory}/GEMINI.md")));
}

#[test]
fn copilot_gets_task_after_user_instruction_directories() {
    let env = create_env_with_task();

    let command = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS=mine gwt run x -a copilot";
    let call = launch_agent(&env, "copilot", command);

    let directories = &call.env["COPILOT_CUSTOM_INSTRUCTIONS_DIRS"];
    let directory = directories.strip_prefix("mine,").unwrap();
    assert_contains_task(&env.read(&format!("{directory}/gwt.instructions.md")));
}

#[test]
fn opencode_gets_task_after_user_instruction_files() {
    let env = create_env_with_task();

    let command = r#"OPENCODE_CONFIG_CONTENT='{"instructions":["mine"]}' gwt run x -a opencode"#;
    let call = launch_agent(&env, "opencode", command);

    let config = call.parse_json_variable("OPENCODE_CONFIG_CONTENT");
    assert_eq!(config["instructions"][0], "mine");
    assert_contains_task(&env.read(config["instructions"][1].as_str().unwrap()));
}

#[test]
fn custom_agent_gets_task_before_prompt() {
    let env = create_env_with_task();
    env.write_global_agents([agent_entry("a", json!({"promptArgs": ["{prompt}"]}))]);

    env.sh("gwt run x -a a -p Go");

    assert_contains_task(env.last_call().args[1].strip_suffix("\nGo").unwrap());
}

#[test]
fn symlinked_task_file_and_inherited_task_variable_are_ignored() {
    let env = TestEnv::new();
    env.sh("mkdir .gwt; ln -s ~/.gitconfig .gwt/task.md");

    let call = launch_agent(&env, "claude", "GWT_TASK=stale gwt run -a claude");

    assert_eq!(call.args, ["claude"]);
    assert_eq!(call.env.get("GWT_TASK"), None);
}

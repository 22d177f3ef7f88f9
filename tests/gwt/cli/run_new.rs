//! `gwt run --new`: a new branch that is named from the prompt, with the last agent and settings.

use expect_test::expect;
use serde_json::json;

use crate::support::TestEnv;

const RUN_NEW: &str = "gwt run --new -a a -p 'Please fix the login'";

fn create_env_with_claude() -> TestEnv {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    env
}

#[test]
fn branch_is_named_from_prompt_after_prefix() {
    let env = TestEnv::with_agent("");
    env.write(".gwt/config.json", r#"{"branchPrefix": "me/"}"#);

    env.run_shell(RUN_NEW).assert_snapshot(expect![[r#"
        --- stderr
        me/fix-login: new branch from main, in ~/shop.worktrees/me/fix-login
        --- exit status: 0
    "#]]);

    assert_eq!(env.last_call().cwd, env.worktree_path("me/fix-login"));
}

#[test]
fn name_avoids_refs_and_directories() {
    let env = TestEnv::with_agent("");
    env.sh("git branch fix-login
        git update-ref refs/remotes/origin/fix-login-2 HEAD
        git branch fix-login-3/nested
        git tag fix-login-4");
    env.write("shop.worktrees/fix-login-5/notes", "mine");

    env.sh(RUN_NEW);

    assert_eq!(env.last_call().env["GWT_BRANCH"], "fix-login-6");
}

#[test]
fn prefix_that_is_a_branch_is_flattened() {
    let env = TestEnv::with_agent("");
    env.write(".gwt/config.json", r#"{"branchPrefix": "main/"}"#);

    env.sh(RUN_NEW);

    assert_eq!(env.last_call().env["GWT_BRANCH"], "main-fix-login");
}

#[test]
fn concurrent_starts_get_separate_worktrees() {
    let env = TestEnv::with_agent(r#"echo "$GWT_BRANCH" >>~/branches"#);

    env.sh(&format!("for i in 1 2 3 4; do {RUN_NEW} & done; wait"));

    assert_eq!(
        env.sh("sort ~/branches"),
        "fix-login\nfix-login-2\nfix-login-3\nfix-login-4"
    );
    assert_eq!(env.count_worktrees(), 5);
}

#[test]
fn detached_start_prints_only_the_name() {
    let Some(env) = TestEnv::with_tmux("exec sleep 120") else {
        return;
    };

    let output = env.run_shell(&format!("{RUN_NEW} -d")).assert_success();

    assert_eq!(output.stdout, "fix-login\n");
}

#[test]
fn secret_of_the_environment_is_not_in_the_name() {
    let env = TestEnv::with_agent("");

    env.sh("DB_PASSWORD=xkcdqwvz gwt run --new -a a -p 'Rotate xkcdqwvz today'");

    assert_eq!(env.last_call().env["GWT_BRANCH"], "rotate-today");
}

#[test]
fn dry_run_names_the_branch_and_creates_nothing() {
    let env = TestEnv::with_agent("");

    let text = env.sh(&format!("{RUN_NEW} --dry-run"));
    let plan = env.sh_json(&format!("{RUN_NEW} --dry-run --json"));

    assert_eq!(text.lines().next(), Some("new  fix-login"));
    assert_eq!(plan["branch"], json!("fix-login"));
    env.assert_nothing_created();
}

#[test]
fn last_agent_and_settings_are_inherited_past_a_shell() {
    let env = create_env_with_claude();
    env.sh("gwt run x -a claude -m opus --permissions read-only -p Go");
    let expected_args = env.last_call().args;
    env.sh("gwt run y -a shell");

    env.run_gwt("run --new -p Go")
        .assert_success()
        .assert_stderr_contains("Using Claude Code, model opus, permissions read-only\n");

    assert_eq!(env.last_call().args, expected_args);
}

#[test]
fn skip_and_headless_level_are_not_inherited() {
    let env = create_env_with_claude();
    env.sh("gwt run x -a claude -p Go");
    let expected_args = env.last_call().args;

    for command in [
        "gwt run x -a claude --permissions skip",
        "gwt delegate x -a claude -p Go",
    ] {
        let call_count = env.call_count();
        env.run_shell(command);
        env.sh("gwt run --new -p Go");

        assert_eq!(env.call_count(), call_count + 2, "{command}");
        assert_eq!(env.last_call().args, expected_args, "{command}");
    }
}

#[test]
fn invalid_usage_creates_nothing() {
    let env = TestEnv::with_agent("");

    for args in ["-a a", "x -a a -p Go", "-a a -p Go --continue"] {
        env.run_shell(&format!("gwt run --new {args}"))
            .assert_exit_code(2);
    }
    env.run_gwt("run --new -p Go")
        .assert_failure("no earlier launch to take the agent from");

    env.assert_nothing_created();
}

#[test]
fn failed_setup_names_the_kept_worktree() {
    let env = TestEnv::with_agent("");
    env.write(".gwt/config.json", r#"{"setup": "false"}"#);

    env.run_shell(RUN_NEW)
        .assert_failure("run `gwt run fix-login` without --new");
}

//! The log that `GWT_LOG` enables.

use regex::Regex;

use crate::support::TestEnv;

const SECRET: &str = "correct-horse-battery";

fn build_record_regex(command: &str) -> Regex {
    Regex::new(&format!(
        r"(?m)^\S+Z DEBUG \[\d+\] \S*{command}.* \([\d.]+[µm]?s\)$"
    ))
    .unwrap()
}

#[test]
fn nothing_is_logged_by_default() {
    let env = TestEnv::new();

    let output = env.run_gwt("list").assert_success();

    assert_eq!(output.stderr, "");
}

#[test]
fn debug_level_logs_each_git_command_with_duration() {
    let env = TestEnv::new();

    let output = env
        .run_shell("GWT_LOG=debug GIT_TRACE=~/trace gwt list --json")
        .assert_success();

    let record_count = build_record_regex("git ").find_iter(&output.stderr).count();
    assert_eq!(
        record_count,
        env.read("trace").matches("built-in: git").count()
    );
    assert_eq!(record_count, output.stderr.lines().count());
    assert!(record_count > 0);
    assert_eq!(output.parse_json()[0]["branch"], "main");
}

#[test]
fn log_file_replaces_stderr_and_is_private() {
    let env = TestEnv::new();

    let output = env
        .run_shell("GWT_LOG=debug GWT_LOG_FILE=~/log gwt list")
        .assert_success();

    assert_eq!(output.stderr, "");
    assert!(build_record_regex("git rev-parse").is_match(&env.read("log")));
    assert!(env.sh("ls -l ~/log").starts_with("-rw-------"));
}

#[test]
fn agent_arguments_and_prompt_are_not_logged() {
    let env = TestEnv::with_headless_agent("echo done");

    env.sh(&format!(
        "export GWT_LOG=debug GWT_LOG_FILE=~/log
         gwt run -a a -- {SECRET}
         gwt delegate -a a -p {SECRET}"
    ));

    let log = env.read("log");
    assert_eq!(
        build_record_regex(r"fake \[arguments: ")
            .find_iter(&log)
            .count(),
        2,
        "{log}"
    );
    assert!(!log.contains(SECRET), "{log}");
}

#[test]
fn secret_in_git_arguments_is_masked() {
    let env = TestEnv::new();
    env.add_worktree("feature")
        .commit_file("feature.txt", "1\n");
    env.commit_file("main.txt", "1\n");
    let token = format!("ghp_{}", "a1B2c3".repeat(6));

    env.sh(&format!(
        "git branch -m feature {token}
         GWT_LOG=debug GWT_LOG_FILE=~/log gwt merge {token}"
    ));

    let log = env.read("log");
    assert!(
        build_record_regex("git .*merge --quiet").is_match(&log),
        "{log}"
    );
    assert!(!log.contains(&token), "{log}");
}

#[test]
fn url_in_restored_branch_config_is_not_logged() {
    let env = TestEnv::new();
    let token = "0123456789abcdef".repeat(2);
    env.add_worktree("feature")
        .commit_file("feature.txt", "1\n");
    env.sh(&format!(
        "git config branch.feature.remote https://{token}@host.invalid/shop
         gwt merge feature"
    ));

    env.sh("GWT_LOG=debug GWT_LOG_FILE=~/log gwt restore feature");

    let log = env.read("log");
    assert!(
        build_record_regex("git config .*branch.feature.remote").is_match(&log),
        "{log}"
    );
    assert!(!log.contains(&token), "{log}");
}

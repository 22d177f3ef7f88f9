//! `-C`, `--all`, the aliases, and the groups of `--help`.

use expect_test::expect;

use crate::support::TestEnv;

/// Runs `script` in bash with the shell function, and returns the directory that it ends in.
#[track_caller]
fn find_final_directory(env: &TestEnv, script: &str) -> String {
    env.link_program("mktemp");
    env.link_program("bash");
    let script = format!("eval \"$(command gwt shell-init bash)\"; {script} >/dev/null; pwd -P");
    env.write("script", script);
    env.sh("bash ~/script")
}

#[test]
fn directory_options_accumulate_and_apply_to_relative_paths() {
    let env = TestEnv::new();

    env.sh("cd /; gwt -C ~ -C '' -C shop add x");
    assert_eq!(env.list_branches(), ["main", "x"]);

    env.sh("cd ~; gwt -C shop remove ../shop.worktrees/x");
    assert!(!env.worktree_path("x").exists());
}

#[test]
fn missing_directory_is_reported() {
    let env = TestEnv::new();

    env.run_gwt("-C nowhere add x").assert_snapshot(expect![[r#"
        --- stderr
        error: cannot change to nowhere: No such file or directory (os error 2)
        hint: Pass an existing directory to -C.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn completion_uses_the_directory_option() {
    let env = TestEnv::new();
    env.run_git("branch topic");

    let output = env.sh("cd /; GWT_COMPLETE=fish gwt -- gwt -C '~/shop' rm to");

    assert_eq!(output, "topic");
}

#[test]
fn shell_moves_only_if_its_own_directory_is_removed() {
    let env = TestEnv::new();
    env.sh("gwt add x; gwt add y");

    let directory = find_final_directory(&env, "cd /; gwt -C ~/shop.worktrees/x remove .");
    assert_eq!(directory, "/");

    let directory = find_final_directory(&env, "cd ~/shop.worktrees/y; gwt -C ~/shop remove y");
    assert_eq!(directory, env.repo.to_str().unwrap());
}

#[test]
fn all_before_a_command_is_a_usage_error() {
    let env = TestEnv::new();

    env.run_gwt("--all list")
        .assert_exit_code(2)
        .assert_stderr_contains("--all opens the dashboard");
}

#[test]
fn aliases_run_their_commands() {
    let env = TestEnv::new();
    let path = env.worktree_path("x");

    assert_eq!(env.sh("gwt new x"), path.to_str().unwrap());
    assert_eq!(env.sh("gwt switch x"), path.to_str().unwrap());
    for alias in ["ls", "status"] {
        assert_eq!(
            env.sh(&format!("gwt {alias} --help")),
            env.sh("gwt list --help")
        );
    }
    assert_eq!(env.sh("gwt prune --json"), "[]");
    env.sh("gwt rm x");
    assert!(!path.exists());
}

#[test]
fn help_lists_each_command_under_its_heading() {
    let help = TestEnv::without_repo().sh("gwt --help");

    let section = help
        .split("\n\n")
        .find(|section| section.starts_with("Cleanup commands:"));
    let names: Vec<&str> = section
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty())
        .collect();
    assert_eq!(names, ["remove", "clean", "restore", "trash"]);
}

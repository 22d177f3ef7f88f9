//! How gwt determines the default branch, which is the base of a new branch.

use expect_test::expect;
use serde_json::json;

use crate::support::TestEnv;

#[test]
fn default_branch_does_not_depend_on_checked_out_branch() {
    for default_branch in ["develop", "production"] {
        let env = TestEnv::without_repo();
        env.run_git(["init", "-qb", default_branch]);
        env.commit_file("file", "1\n");
        env.run_git("switch -qc feature");
        env.commit_file("work", "1\n");

        env.run_gwt("clean --yes").assert_success();
        env.add_worktree("x");

        assert_eq!(env.get_row("x")["base"], default_branch);
        assert_eq!(env.list_tree("x"), ["file"]);
    }
}

/// Creates the branches `one` and `two`, with no reflog that shows which of them came first.
fn create_with_unknown_default_branch() -> TestEnv {
    let env = TestEnv::without_repo();
    env.run_git("init -qb one");
    env.commit_file("file", "1\n");
    env.run_git("switch -qc two");
    env.commit_file("work", "1\n");
    std::fs::remove_dir_all(env.path("shop/.git/logs")).unwrap();
    env
}

#[test]
fn add_does_not_guess_unknown_default_branch() {
    let env = create_with_unknown_default_branch();

    let output = env.run_gwt_rejected("add x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt cannot tell which branch is this repository's default
        hint: Pass --base, set "base" in .gwt/config.json, or run `git remote set-head origin --auto`.
        --- exit status: 1
    "#]]);
}

#[test]
fn clean_selects_nothing_when_default_branch_is_unknown() {
    let env = create_with_unknown_default_branch();

    assert_eq!(env.run_gwt_json("clean --json --dry-run"), json!([]));
}

#[test]
fn base_setting_names_unknown_default_branch() {
    let env = create_with_unknown_default_branch();
    env.write("shop/.gwt/config.json", r#"{"base": "one"}"#);

    env.add_worktree("x");

    assert_eq!(env.rev_parse("x"), env.rev_parse("one"));
}

#[test]
fn stale_remote_head_does_not_select_old_default_branch() {
    for script in [
        "git branch -m master main; git merge -q origin/main",
        "git switch -q main; git branch -qD master",
        "git switch -q main",
    ] {
        let env = TestEnv::without_repo();
        env.sh("git init -q -b master ~/server
            cd ~/server
            commit_file file 1
            git clone -q . ~/shop
            git branch -m main
            commit_file newer 1");
        env.run_git("-c remote.origin.followRemoteHEAD=never fetch -q");
        env.sh(script);
        env.add_worktree("x").commit_file("work", "1\n");

        env.run_gwt("merge x").assert_success();

        assert_eq!(env.list_tree("main"), ["file", "newer", "work"], "{script}");
        assert_ne!(
            env.run_shell("git cat-file -e master:work").code,
            0,
            "{script}"
        );
    }
}

#[test]
fn head_of_unrelated_remote_is_not_default_branch() {
    let env = TestEnv::new();
    env.sh("git init -q -b master ~/library
        (cd ~/library; commit_file other 1)
        git remote add library ~/library
        git fetch -q library
        git remote set-head library master");

    env.add_worktree("x");

    assert_eq!(env.list_tree("x"), ["file"]);
}

//! Repositories whose git directory is outside the main worktree.

use expect_test::expect;

use crate::support::TestEnv;

#[test]
fn separate_git_directory_is_not_mistaken_for_main_worktree() {
    for (git_directory, add_script) in [
        ("store/shop.git", "gwt add x"),
        ("store/.git", "gwt add x"),
        ("store/shop.git", "git worktree add -qb x ../x; echo ~/x"),
    ] {
        let env = TestEnv::without_repo();
        env.sh(&format!(
            "mkdir ~/store; git init -q --separate-git-dir ~/{git_directory}"
        ));
        env.commit_file("file", "1\n");
        let worktree = env.sh(add_script);
        env.sh(&format!("cd {worktree}; commit_file work 1"));

        let output = env.run_gwt_in(&worktree, "add main").assert_success();
        assert_eq!(output.stdout.trim_end(), env.repo.to_str().unwrap());

        env.run_gwt_in(&worktree, "merge").assert_success();
        assert_eq!(env.read("shop/work"), "1\n");
    }
}

#[test]
fn main_worktree_is_unknown_until_gwt_has_run_in_it() {
    let mut env = TestEnv::without_repo();
    env.sh("git init -q --separate-git-dir ~/store.git
        commit_file file 1
        git worktree add -qb x ~/a/b/c/d/x");
    env.repo = env.path("a/b/c/d/x");
    env.commit_file("work", "1\n");

    assert!(env.get_row("main")["path"].is_null());
    let snapshots =
        ["add main", "cd", "merge"].map(|args| env.run_gwt_rejected(args).format_snapshot());
    expect![[r#"
        --- stderr
        error: main is in the main checkout, whose path git does not record with a separate git directory
        hint: Run `gwt list` once in the main checkout; gwt then remembers its path.
        --- exit status: 1
        --- stderr
        error: main is in the main checkout, whose path git does not record with a separate git directory
        hint: Run `gwt list` once in the main checkout; gwt then remembers its path.
        --- exit status: 1
        --- stderr
        error: main is in the main checkout, whose path git does not record with a separate git directory
        hint: Run `gwt list` once in the main checkout; gwt then remembers its path.
        --- exit status: 1
    "#]].assert_eq(&snapshots.concat());

    env.run_gwt_in("shop", "list").assert_success();
    env.run_gwt("merge").assert_success();
    assert_eq!(env.read("shop/work"), "1\n");
}

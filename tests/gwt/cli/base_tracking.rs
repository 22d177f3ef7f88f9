//! A branch is merged only into the base that it was created from. Where that base is uncertain,
//! `gwt merge` requires `--into`.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

/// Creates `dev`, which has a commit that `main` lacks, and `x` from `dev`.
fn create_with_dev_base() -> TestEnv {
    let env = TestEnv::new();
    env.run_git("switch -qc dev");
    env.commit_file("unreleased", "1\n");
    env.run_git("switch -q main");
    env.add_worktree_with_base("x", "dev")
        .commit_file("work", "1\n");
    env
}

/// Runs `script`, commits on `branch`, and returns the output of the merge, which must fail.
#[track_caller]
fn run_rejected_merge(branch: &str, script: &str) -> CommandOutput {
    let env = create_with_dev_base();
    env.sh(script);
    env.add_worktree(branch).commit_file("other", "1\n");
    env.run_gwt_rejected(&format!("merge {branch}"))
}

#[test]
fn base_follows_renames_of_branch_and_base() {
    let env = create_with_dev_base();
    env.run_git("branch -m x better");
    env.run_git("branch -m dev next");
    env.run_git("branch -m next final");

    let output = env.run_gwt("merge better");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged better into final. Removed better and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_tree("final"), ["file", "unreleased", "work"]);
    assert_eq!(env.list_tree("main"), ["file"]);
}

#[test]
fn new_branch_with_reused_name_does_not_inherit_base() {
    let env = create_with_dev_base();
    env.run_git("worktree remove ../shop.worktrees/x");
    env.run_git("branch -qD x");
    env.run_git("branch x");
    env.add_worktree("x").commit_file("other", "1\n");

    env.run_gwt("merge x").assert_success();

    assert_eq!(env.list_tree("main"), ["file", "other"]);
    assert_eq!(env.list_tree("dev"), ["file", "unreleased"]);
}

#[test]
fn branch_recreated_from_another_branch_requires_into() {
    for script in [
        "git worktree remove ../shop.worktrees/x
        git update-ref -d refs/heads/x; git branch x main",
        "cd_worktree x; git switch -qC x main",
    ] {
        let output = run_rejected_merge("x", script);
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: x was not merged, since its base is not certain: the branch was created from dev, and later started again from main
            hint: Name the target: gwt merge x --into BRANCH
            --- exit status: 1
        "#]]);
    }
}

#[test]
fn branch_moved_off_its_base_requires_into() {
    for script in [
        "cd_worktree x; git rebase -q --onto main dev",
        "cd_worktree x; git reset -q --hard main",
    ] {
        let output = run_rejected_merge("x", script);
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: x was not merged, since its base is not certain: the branch was created from dev, but no longer contains its commits
            hint: Name the target: gwt merge x --into BRANCH
            --- exit status: 1
        "#]]);
    }
}

#[test]
fn deleted_or_replaced_base_requires_into() {
    for script in [
        "git branch -qD dev",
        "git branch -qD dev; git branch dev",
        "git branch -m dev old; git branch dev",
    ] {
        let env = create_with_dev_base();
        env.sh(script);

        let output = env.run_gwt_rejected("merge x");
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: x was not merged, since its base is not certain: the branch was created from dev, which has been deleted or replaced
            hint: Name the target: gwt merge x --into BRANCH
            --- exit status: 1
        "#]]);
        assert_eq!(env.get_row("x")["missingBase"], "dev");
        let output = env.run_sorted_list();
        output.assert_snapshot(expect![[r#"
            --- stdout
            BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
            main  [age]  ~/shop
            x (base gone)  +2  ↑2  [age]  ~/shop.worktrees/x
            --- exit status: 0
        "#]]);

        env.run_gwt("merge x --into main").assert_success();
        assert_eq!(env.read("shop/work"), "1\n");
    }
}

#[test]
fn branch_created_by_git_from_another_branch_requires_into() {
    let output = run_rejected_merge("y", "git branch y dev");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: y was not merged, since its base is not certain: the branch was created from dev, not from main
        hint: Name the target: gwt merge y --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn branch_created_by_git_from_deleted_branch_requires_into() {
    let script = "git branch temp dev; git branch y temp; git branch -qD temp";

    let output = run_rejected_merge("y", script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: y was not merged, since its base is not certain: the branch was created from temp, not from main
        hint: Name the target: gwt merge y --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn branch_created_by_git_from_head_of_another_branch_requires_into() {
    let script = "git switch -q dev; git switch -qc y; git switch -q main";

    let output = run_rejected_merge("y", script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: y was not merged, since its base is not certain: the branch shares commits with dev that main lacks
        hint: Name the target: gwt merge y --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn branch_rebased_onto_long_lived_branch_requires_into() {
    let script = "git branch -m dev develop; cd_worktree y; git rebase -q develop";

    let output = run_rejected_merge("y", script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: y was not merged, since its base is not certain: the branch shares commits with develop that main lacks
        hint: Name the target: gwt merge y --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn branch_created_by_git_from_default_branch_merges_into_it() {
    let env = create_with_dev_base();
    env.run_git("switch -qc y");
    env.commit_file("a", "1\n");
    env.run_git("branch backup");
    env.commit_file("b", "1\n");
    env.run_git("switch -q main");

    env.run_gwt("merge y").assert_success();

    assert_eq!(env.list_tree("main"), ["a", "b", "file"]);
}

#[test]
fn branch_renamed_over_another_requires_into() {
    let env = TestEnv::new();
    env.run_git("branch develop");
    env.add_worktree("new").commit_file("work", "1\n");
    env.add_worktree_with_base("old", "develop");
    env.run_git("worktree remove ../shop.worktrees/old");
    env.run_git("branch -M new old");

    let output = env.run_gwt_rejected("merge old");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: old was not merged, since its base is not certain: `git branch -M` has left the branch with the records of two branches
        hint: Name the target: gwt merge old --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn merging_base_into_branch_keeps_worktree_of_base() {
    let env = TestEnv::new();
    env.run_git("switch -qc elsewhere");
    let parent = env.add_worktree("parent");
    parent.commit_file("lower", "1\n");
    env.add_worktree_with_base("child", "parent")
        .commit_file("upper", "1\n");
    let main = env.add_worktree("main");
    main.commit_file("newer", "1\n");

    let output = main.run_gwt("merge --into parent");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged main into parent. main was kept (long-lived branch)
        --- exit status: 0
    "#]]);
    let output = env.run_gwt("merge parent --into child");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged parent into child. parent was kept (base of branch "child")
        --- exit status: 0
    "#]]);

    assert_eq!(env.list_tree("child"), ["file", "lower", "newer", "upper"]);
    assert!(main.path.exists());
    assert!(parent.path.exists());
    assert_eq!(env.get_row("child")["base"], "parent");
}

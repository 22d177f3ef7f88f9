//! Stacked branches: where a child is merged once its parent has been merged.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

const SQUASH_PARENT: &str = "git merge -q --squash parent; git commit -qm Squash";

/// Creates `parent`, which adds `lower` in two commits, and its child `child`, which adds `upper`.
fn create_stack() -> TestEnv {
    let env = TestEnv::new();
    env.add_worktree("parent")
        .commit_file("lower", "1\n")
        .commit_file("lower", "2\n");
    env.add_worktree_with_base("child", "parent")
        .commit_file("upper", "1\n");
    env
}

/// Runs `script` on a stack and returns the output of `gwt merge child`, which must fail.
#[track_caller]
fn run_rejected_child_merge(script: &str) -> CommandOutput {
    let env = create_stack();
    env.sh(script);
    env.run_gwt_rejected("merge child")
}

#[test]
fn child_of_merged_parent_merges_into_base_of_parent() {
    let delete_parent = "git worktree remove ../shop.worktrees/parent; git branch -qD parent";
    for script in [
        "gwt merge parent",
        "gwt merge parent --squash",
        "git merge -q parent",
        "commit_file other 1; git cherry-pick parent~ parent; git rm -q other; git commit -qm Undo",
        SQUASH_PARENT,
        &format!("{SQUASH_PARENT}; gwt clean --yes; ! git rev-parse -q --verify parent"),
        &format!("{SQUASH_PARENT}; {delete_parent}"),
        &format!("git merge -q parent; {delete_parent}"),
        &format!(
            "git switch -q --detach; {SQUASH_PARENT}
            git update-ref refs/remotes/origin/main HEAD; git switch -q main"
        ),
    ] {
        let env = create_stack();
        env.sh(script);
        assert_eq!(env.get_row("child")["base"], "main", "{script}");

        env.run_gwt("merge child").assert_success();

        assert_eq!(
            env.list_tree("main"),
            ["file", "lower", "upper"],
            "{script}"
        );
    }
}

#[test]
fn grandchild_skips_every_merged_ancestor() {
    let env = create_stack();
    env.add_worktree_with_base("grandchild", "child")
        .commit_file("top", "1\n");
    env.worktree("parent").run_git("merge -q child");
    env.run_git("merge -q parent");

    let output = env.run_gwt("merge grandchild");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged grandchild into main. Removed grandchild and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_tree("main"), ["file", "lower", "top", "upper"]);
}

#[test]
fn child_follows_parent_merged_into_another_branch() {
    let env = create_stack();
    env.run_git("branch release/1");
    env.run_gwt("merge parent --into release/1")
        .assert_success();

    env.run_gwt("merge child").assert_success();

    assert_eq!(env.list_tree("release/1"), ["file", "lower", "upper"]);
    assert_eq!(env.list_tree("main"), ["file"]);
}

/// Runs `script` in the worktree `first` to create `parent` with git. Asserts that a child merges
/// into `parent` until `parent` is squashed into `start_branch`, and returns the later rejection.
#[track_caller]
fn run_merge_after_squash_into(start_branch: &str, script: &str) -> CommandOutput {
    let env = TestEnv::new();
    env.add_worktree("first").sh(script);
    env.add_worktree("parent").commit_file("lower", "1\n");
    env.add_worktree_with_base("child", "parent")
        .commit_file("upper", "1\n");
    env.add_worktree_with_base("early", "parent")
        .commit_file("early", "1\n");

    env.run_gwt("merge early").assert_success();
    assert_eq!(env.run_git("show parent:early"), "1", "{script}");

    env.add_worktree(start_branch).sh(SQUASH_PARENT);
    env.run_gwt_rejected("merge child")
}

#[test]
fn parent_created_by_git_is_compared_with_its_start_branch() {
    for script in [
        "git branch parent first; commit_file own 1",
        "commit_file own 1; git switch -qc parent; git switch -q first",
    ] {
        let output = run_merge_after_squash_into("first", script);
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: child was not merged, since its base is not certain: parent has already been merged into first
            hint: Name the target: gwt merge child --into BRANCH
            --- exit status: 1
        "#]]);
    }
}

#[test]
fn parent_created_by_git_is_compared_with_its_renamed_start_branch() {
    let script = "commit_file own 1; git branch parent first; git branch -m second";

    let output = run_merge_after_squash_into("second", script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child was not merged, since its base is not certain: parent has already been merged into second
        hint: Name the target: gwt merge child --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn child_requires_into_when_parent_is_merged_into_long_lived_branch() {
    let output = run_rejected_child_merge("git switch -qc develop; git merge -q parent");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child was not merged, since its base is not certain: parent has already been merged into develop
        hint: Name the target: gwt merge child --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn child_requires_into_when_parent_is_merged_into_sibling() {
    let output = run_rejected_child_merge("cd_worktree integration; git merge -q parent");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child was not merged, since its base is not certain: parent has already been merged into integration
        hint: Name the target: gwt merge child --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn child_requires_into_when_squash_of_parent_is_undone() {
    let script = format!("{SQUASH_PARENT}; git rm -q lower; git commit -qm Delete");

    let output = run_rejected_child_merge(&script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child was not merged, since its base is not certain: parent has already been merged into main
        hint: Name the target: gwt merge child --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn child_requires_into_when_parent_is_reset_to_its_base() {
    let script = "commit_file newer 1; cd_worktree parent; git reset -q --hard main";

    let output = run_rejected_child_merge(script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child was not merged, since its base is not certain: parent no longer has commits that main lacks
        hint: Name the target: gwt merge child --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn child_requires_into_when_upstream_of_parent_is_deleted() {
    let script = "git remote add origin ~/none
        git config branch.parent.remote origin
        git config branch.parent.merge refs/heads/parent";

    let output = run_rejected_child_merge(script);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child was not merged, since its base is not certain: the upstream of parent has been deleted, so parent may have been merged
        hint: Name the target: gwt merge child --into BRANCH
        --- exit status: 1
    "#]]);
}

#[test]
fn child_merges_into_unmerged_parent() {
    let env = create_stack();

    let output = env.run_gwt("merge child");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged child into parent. Removed child and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_tree("parent"), ["file", "lower", "upper"]);
    assert_eq!(env.list_tree("main"), ["file"]);
}

#[test]
fn child_created_after_merge_of_parent_merges_into_parent() {
    let env = create_stack();
    env.run_gwt("merge child").assert_success();
    env.run_git("merge -q parent");
    env.add_worktree_with_base("late", "parent")
        .commit_file("late", "1\n");

    env.run_gwt("merge late").assert_success();

    assert_eq!(env.list_tree("parent"), ["file", "late", "lower", "upper"]);
    assert_eq!(env.list_tree("main"), ["file", "lower", "upper"]);
}

#[test]
fn parent_without_merged_commits_keeps_its_child() {
    for script in [
        "cd_worktree parent; commit_file dropped 1; git reset -q --hard HEAD~",
        "(cd_worktree parent; commit_file lower 1); git merge -q parent",
    ] {
        let env = TestEnv::new();
        env.sh(script);
        let child = env.add_worktree_with_base("child", "parent");
        env.commit_file("newer", "1\n");
        env.worktree("parent").run_git("merge -q main");
        child.commit_file("upper", "1\n");

        env.run_gwt("merge child").assert_success();

        assert_eq!(env.run_git("show parent:upper"), "1", "{script}");
        assert!(!env.path("shop/upper").exists(), "{script}");
    }
}

#[test]
fn child_of_fast_forwarded_remote_parent_merges_into_main() {
    let env = TestEnv::with_clone();
    env.add_worktree_with_base("child", "origin/topic")
        .commit_file("upper", "1\n");
    env.sh("git -C ~/server merge -q topic; git fetch -q");

    env.run_gwt("merge child").assert_success();

    assert_eq!(env.list_branches(), ["main"]);
    assert_eq!(env.sh("ls"), "file\ntheirs\nupper");
}

#[test]
fn merge_requires_rebase_when_child_deletes_file_of_squashed_parent() {
    let env = create_stack();
    let child = env.worktree("child");
    child.sh("git rm -q lower; git commit -qm Delete");
    env.run_gwt("merge parent --squash").assert_success();

    let output = env.run_gwt_rejected("merge child");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: child contains commits that reached main by a squash or a rebase, and cannot be merged correctly with them
        hint: Run this in its worktree, and try again: git rebase --onto main [hash]
        --- exit status: 1
    "#]]);

    // The command in the hint must work as it is printed.
    let rebase_command = regex::Regex::new(r"git rebase [\w /-]+").unwrap();
    child.sh(rebase_command.find(&output.stderr).unwrap().as_str());
    env.run_gwt("merge child").assert_success();
    assert_eq!(env.list_tree("main"), ["file", "upper"]);
}

#[test]
fn merge_requires_rebase_when_branch_deletes_file_after_its_own_squash() {
    let env = TestEnv::new();
    let worktree = env.add_worktree("x");
    worktree.commit_file("a", "1\n").commit_file("b", "1\n");
    env.run_gwt("merge x --squash").assert_success();
    env.run_gwt("restore x").assert_success();
    worktree.sh("git rm -q b; git commit -qm Delete");

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x contains commits that reached main by a squash or a rebase, and cannot be merged correctly with them
        hint: Run this in its worktree, and try again: git rebase --onto main [hash]
        --- exit status: 1
    "#]]);
}

#[test]
fn squashed_parent_stays_merged_after_its_file_is_renamed() {
    let env = create_stack();
    env.sh(SQUASH_PARENT);
    env.sh("git mv lower renamed; git commit -qm Rename");

    assert_eq!(env.get_row("parent")["merged"], true);
    assert_eq!(env.get_row("child")["base"], "main");
}

#[test]
fn child_of_squashed_parent_counts_only_its_own_commits() {
    for script in ["gwt merge parent --squash", SQUASH_PARENT] {
        let env = create_stack();
        env.sh(script);

        let row = env.get_row("child");
        assert_eq!(
            [&row["ahead"], &row["behind"], &row["added"]],
            [1, 1, 1],
            "{script}"
        );

        // The count must not depend on the commits of the parent, which can be pruned.
        env.worktree("child").run_git("rebase -q --onto main HEAD~");
        env.sh("gwt clean --yes
            gwt trash empty --yes
            git reflog expire --expire=now --all
            git gc -q --prune=now");
        assert_eq!(env.get_row("child")["behind"], 0, "{script}");
    }
}

//! `gwt restore` recreates a removed worktree exactly, and overwrites nothing.

use expect_test::expect;

use crate::support::TestEnv;

#[test]
fn restore_recreates_merged_branch_and_worktree() {
    let env = TestEnv::new();
    env.add_merged_worktree("done");
    env.run_gwt("remove done").assert_success();

    let output = env.run_gwt("restore done");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Restored done in ~/shop.worktrees/done
        --- exit status: 0
    "#]]);
    assert_eq!(env.get_row("done")["merged"], true);
    let output = env.run_gwt("clean -n");
    output.assert_snapshot(expect![[r#"
        --- stdout
        done  ~/shop.worktrees/done
        --- exit status: 0
    "#]]);
}

#[test]
fn restore_registers_missing_worktree_as_missing() {
    let env = TestEnv::new();
    std::fs::remove_dir_all(env.add_worktree("gone").path).unwrap();
    env.run_gwt("remove gone").assert_success();

    let output = env.run_gwt("restore gone");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Restored gone in ~/shop.worktrees/gone
        --- exit status: 0
    "#]]);
    let output = env.run_sorted_list();
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        gone (missing)  new  [age]  ~/shop.worktrees/gone
        main  [age]  ~/shop
        --- exit status: 0
    "#]]);
}

#[test]
fn restore_keeps_conflicted_merge_or_rebase_in_progress() {
    for operation in ["merge", "rebase"] {
        let env = TestEnv::new();
        let worktree = env.add_worktree("x");
        worktree
            .commit_file("conflict", "ours\n")
            .write("file", "stashed\n");
        env.commit_file("conflict", "theirs\n");
        worktree.sh(&format!("! git {operation} --autostash main"));
        assert_eq!(env.get_row("x")["operation"], operation);

        env.assert_restore_round_trip("x");

        worktree.run_git([operation, "--abort"]);
        assert_eq!(worktree.read("file"), "stashed\n", "{operation}");
    }
}

/// Creates the worktree `x`, whose submodule `lib` has an unpushed commit and an edit that git's
/// configuration hides.
fn create_with_submodule_changes() -> TestEnv {
    let env = TestEnv::new();
    env.sh("git clone -q . ~/lib; git submodule -q add ~/lib lib; git commit -qm Lib");
    env.run_git("config diff.ignoreSubmodules all");
    env.add_worktree("x")
        .sh("cd lib; commit_file unpushed 1; echo edit >>file");
    env
}

#[test]
fn submodule_changes_require_force_and_are_restored() {
    let env = create_with_submodule_changes();

    let output = env.run_gwt_rejected("remove x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x has 1 uncommitted file:
           M lib
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
    "#]]);
    env.assert_restore_round_trip("x");
}

#[test]
fn restore_keeps_submodule_after_another_worktree_requests_same_name() {
    let env = create_with_submodule_changes();
    env.run_gwt("remove x --force").assert_success();
    // git names the administrative directory after the last path component.
    env.add_worktree("other/x");

    env.run_gwt("restore x").assert_success();

    let worktree = env.worktree("x");
    assert_eq!(worktree.run_git("branch --show-current"), "x");
    assert_eq!(worktree.run_git("-C lib log -1 --format=%s"), "unpushed");
}

#[test]
fn restore_keeps_unreferenced_commits_in_reftable() {
    let Some(env) = TestEnv::with_reftable() else {
        return;
    };
    let worktree = env.add_worktree("x");
    worktree.commit_file("dropped", "1\n");
    worktree.run_git("reset -q --hard HEAD~");
    worktree.run_git("switch -q --detach");
    worktree.commit_file("detached", "1\n");

    env.assert_restore_round_trip("x");
}

#[test]
fn restore_recreates_reflog_of_deleted_branch_in_reftable() {
    let Some(env) = TestEnv::with_reftable() else {
        return;
    };
    let worktree = env.add_worktree("x");
    worktree
        .commit_file("a", "1\n")
        .run_git("commit -q --amend -m Amended");
    env.run_git("merge -q x");
    let read_reflog = "log -g --date=raw --format='%H %gd %gn %ge %gs' x";
    let expected_reflog = env.run_git(read_reflog);
    env.run_gwt("remove x").assert_success();
    assert_eq!(env.list_branches(), ["main"]);
    env.run_git("gc -q --prune=now");

    env.run_gwt("restore x").assert_success();

    assert_eq!(env.run_git(read_reflog), expected_reflog);
}

/// Removes `x` with uncommitted changes, adds it again, and commits on it.
fn create_with_recreated_worktree() -> TestEnv {
    let env = TestEnv::new();
    env.add_worktree("x")
        .commit_file("a", "1\n")
        .write("b", "mine\n");
    env.run_gwt("remove x --force").assert_success();
    env.add_worktree("x").commit_file("a", "2\n");
    env
}

#[test]
fn restore_rejects_occupied_path() {
    let env = create_with_recreated_worktree();

    let output = env.run_gwt_rejected("restore x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x was not restored: x cannot be restored while something else is at ~/shop.worktrees/x
        hint: Move or remove that, then run: gwt restore [id]
        --- exit status: 1
    "#]]);
    assert_eq!(env.worktree("x").read("a"), "2\n");
}

#[test]
fn restore_does_not_reset_branch_that_has_moved() {
    let env = create_with_recreated_worktree();
    let entries = env.run_gwt_json("trash --json");
    env.run_gwt("remove x").assert_success();

    let output = env.run_gwt(["restore", entries[0]["id"].as_str().unwrap()]);
    output.assert_snapshot(expect![[r#"
        --- stdout
        Restored x in ~/shop.worktrees/x. The branch x has moved since, so the worktree is detached at the commit that it had
        --- exit status: 0
    "#]]);
    assert_eq!(env.run_git("show x:a"), "2");
    let worktree = env.worktree("x");
    assert_eq!(worktree.run_git("status -s"), "?? b");
    assert_eq!(worktree.read("a"), "1\n");
    assert_eq!(worktree.read("b"), "mine\n");
}

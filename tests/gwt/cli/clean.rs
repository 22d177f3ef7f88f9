//! `gwt clean` removes only branches that are merged, have no changes and are not a base.

use expect_test::expect;

use crate::support::TestEnv;

/// Creates the merged worktree `done` and the merged branch `bare`, which has no worktree.
fn create_with_merged_branches() -> TestEnv {
    let env = TestEnv::new();
    env.add_merged_worktree("done");
    env.add_merged_worktree("bare");
    env.run_git("worktree remove ../shop.worktrees/bare");
    env
}

#[test]
fn clean_dry_run_lists_merged_branches() {
    let env = create_with_merged_branches();

    let output = env.run_gwt("clean --dry-run");
    output.assert_snapshot(expect![[r#"
        --- stdout
        done  ~/shop.worktrees/done
        bare  (branch only)
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["bare", "done", "main"]);
}

#[test]
fn clean_without_terminal_requires_yes() {
    let env = create_with_merged_branches();

    let output = env.run_gwt_rejected("clean");
    output.assert_snapshot(expect![[r#"
        --- stdout
        done  ~/shop.worktrees/done
        bare  (branch only)
        --- stderr
        error: nothing was removed, because there is no terminal to confirm on
        hint: Add --yes.
        --- exit status: 1
    "#]]);
}

#[test]
fn clean_moves_merged_branches_to_trash() {
    let env = create_with_merged_branches();
    let tip = env.rev_parse("bare");

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stdout
        done  ~/shop.worktrees/done
        bare  (branch only)
        --- stderr
        Removed done and its branch. The trash keeps it for 14 days
        Removed the branch bare. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["main"]);

    env.run_git("gc -q --prune=now");
    env.run_gwt("restore bare").assert_success();
    assert_eq!(env.rev_parse("bare"), tip);
}

#[test]
fn clean_skips_new_and_unmerged_branches() {
    let env = TestEnv::new();
    env.add_worktree("new");
    env.add_worktree("open").commit_file("a", "1\n");

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Nothing to clean.
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["main", "new", "open"]);
}

#[test]
fn clean_skips_worktree_with_uncommitted_files() {
    let env = TestEnv::new();
    env.add_merged_worktree("dirty");
    env.worktree("dirty").write("untracked", "");

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Skipped dirty: 1 uncommitted file
        Nothing to clean.
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["dirty", "main"]);
}

#[test]
fn clean_skips_base_of_existing_branch() {
    let env = TestEnv::new();
    env.add_merged_worktree("parent");
    env.add_worktree_with_base("child", "parent");

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Skipped parent: base of branch "child"
        Nothing to clean.
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["child", "main", "parent"]);
}

#[test]
fn clean_skips_long_lived_branches() {
    let env = TestEnv::new();
    env.write(
        "shop/.gwt/config.json",
        r#"{"longLivedBranches": ["env/*"]}"#,
    );
    for branch in ["develop", "release/1/rc", "env/qa", "done"] {
        env.add_merged_worktree(branch);
    }

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stdout
        done  ~/shop.worktrees/done
        --- stderr
        Skipped develop: long-lived branch
        Skipped env/qa: long-lived branch
        Skipped release/1/rc: long-lived branch
        Removed done and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    assert_eq!(
        env.list_branches(),
        ["develop", "env/qa", "main", "release/1/rc"]
    );
}

//! `gwt remove` moves a worktree to the trash, and rejects whatever could lose work.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

/// Runs `gwt remove --force NAME` and asserts that it fails and removes no worktree.
#[track_caller]
fn run_rejected_remove(env: &TestEnv, name: &str) -> CommandOutput {
    let worktree_count = env.count_worktrees();
    let output = env.run_gwt_rejected(&format!("remove --force {name}"));
    assert_eq!(env.count_worktrees(), worktree_count);
    output
}

/// Runs `script` in a merged worktree, then `gwt remove` and `gwt clean`. Asserts that the worktree
/// remains, and returns the snapshots of both commands.
#[track_caller]
fn run_remove_and_clean(script: &str) -> String {
    let env = TestEnv::new();
    env.add_merged_worktree("x");
    env.worktree("x").sh(script);

    // The variables, which git sets for hooks, must not redirect the check to the main worktree.
    let remove = env.run_shell("GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD gwt remove x");
    let clean = env.run_gwt("clean --yes");

    assert!(env.worktree_path("x").exists(), "{script}");
    remove.format_snapshot() + &clean.format_snapshot()
}

#[test]
fn untracked_file_hidden_by_git_config_blocks_removal() {
    let script = "git config status.showUntrackedFiles no; echo new >secret";

    expect![[r#"
        --- stderr
        error: x has 1 uncommitted file:
          ?? secret
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
        --- stderr
        Skipped x: 1 uncommitted file
        Nothing to clean.
        --- exit status: 0
    "#]]
    .assert_eq(&run_remove_and_clean(script));
}

#[test]
fn edit_hidden_by_index_flag_blocks_removal() {
    let [assume_unchanged, skip_worktree] = ["--assume-unchanged", "--skip-worktree"]
        .map(|flag| run_remove_and_clean(&format!("git update-index {flag} file; echo 2 >file")));

    expect![[r#"
        --- stderr
        error: x has 1 uncommitted file:
           M file
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
        --- stderr
        Skipped x: 1 uncommitted file
        Nothing to clean.
        --- exit status: 0
    "#]]
    .assert_eq(&assume_unchanged);
    assert_eq!(skip_worktree, assume_unchanged);
}

#[test]
fn remove_rejects_main_worktree() {
    let env = TestEnv::new();

    let output = run_rejected_remove(&env, "main");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: main is in the main checkout, which is never removed
        hint: Name another worktree; `gwt list` shows them.
        --- exit status: 1
    "#]]);
}

#[test]
fn remove_rejects_locked_worktree() {
    let env = TestEnv::new();
    env.add_worktree("x").run_git("worktree lock .");

    let output = run_rejected_remove(&env, "x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x is locked
        hint: Run `git worktree unlock` on ~/shop.worktrees/x first.
        --- exit status: 1
    "#]]);
}

#[test]
fn remove_rejects_worktree_that_contains_another() {
    let env = TestEnv::new();
    env.add_worktree("outer").run_git("worktree add -q inner");

    let output = run_rejected_remove(&env, "outer");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the worktree of inner is nested in outer
        hint: Remove or move inner first.
        --- exit status: 1
    "#]]);
}

#[test]
fn remove_suggests_similar_name() {
    let env = TestEnv::new();
    env.add_worktree("busy");

    let output = run_rejected_remove(&env, "bussy");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: there is no worktree or local branch "bussy"
        hint: Did you mean "busy"?
        --- exit status: 1
    "#]]);
}

#[test]
fn running_agent_blocks_remove_and_merge() {
    let env = TestEnv::with_agent("exec sleep 600");
    env.add_worktree("x").commit_file("a", "1\n");
    let _agent = env.spawn_terminal("exec gwt run x -a a");
    env.wait_for_call(0);

    let output = run_rejected_remove(&env, "x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: an agent is running in x
        hint: Quit the agent first; `gwt stop` terminates a background session.
        --- exit status: 1
    "#]]);
    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: an agent is running in x
        hint: Quit the agent first; `gwt stop` terminates a background session.
        --- exit status: 1
    "#]]);
    assert_eq!(env.count_worktrees(), 2);
}

#[test]
fn remove_deletes_only_merged_branches() {
    let env = TestEnv::new();
    env.add_worktree("open").commit_file("a", "1\n");
    env.add_merged_worktree("done");

    let output = env.run_gwt("remove open done");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Removed open; its branch was kept (not merged). The trash keeps it for 14 days: gwt restore open
        Removed done and its branch. The trash keeps it for 14 days: gwt restore done
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["main", "open"]);
    assert_eq!(env.count_worktrees(), 1);
}

#[test]
fn remove_rejects_unmerged_branch_without_worktree() {
    let env = TestEnv::new();
    env.add_worktree("open").commit_file("a", "1\n");
    env.run_gwt("remove open").assert_success();

    let output = run_rejected_remove(&env, "open");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: open has no worktree, and the branch was kept: not merged
        hint: `git branch -D` deletes a branch permanently.
        --- exit status: 1
    "#]]);
}

#[test]
fn remove_unregisters_only_the_named_missing_worktree() {
    let env = TestEnv::new();
    for name in ["gone", "also-gone"] {
        std::fs::remove_dir_all(env.add_worktree(name).path).unwrap();
    }

    let output = env.run_gwt("remove gone");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Removed gone; its branch was kept (new, not merged). The trash keeps it for 14 days: gwt restore gone
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["also-gone", "gone", "main"]);
    assert_eq!(env.count_worktrees(), 2);
    assert!(env.run_git("worktree list").contains("also-gone"));
}

#[test]
fn remove_keeps_long_lived_branch() {
    let env = TestEnv::new();
    env.add_merged_worktree("develop");

    let output = env.run_gwt("remove develop");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Removed develop; its branch was kept (long-lived branch). The trash keeps it for 14 days: gwt restore develop
        --- exit status: 0
    "#]]);
    assert_eq!(env.list_branches(), ["develop", "main"]);
}

#[test]
fn remove_detects_operation_in_progress_in_reftable() {
    let Some(env) = TestEnv::with_reftable() else {
        return;
    };
    env.commit_file("file", "two\n");
    env.add_worktree("other").commit_file("file", "other\n");
    let worktree = env.add_worktree("x");
    worktree.commit_file("file", "three\n");

    let mut snapshots = String::new();
    for (operation, args) in [("cherry-pick", "other"), ("revert", "--no-edit main")] {
        worktree.sh(&format!("! git {operation} {args}"));
        worktree.run_git("checkout -q HEAD file");

        assert_eq!(env.get_row("x")["operation"], operation);
        snapshots += &env.run_gwt_rejected("remove x").format_snapshot();

        worktree.run_git([operation, "--abort"]);
    }
    expect![[r#"
        --- stderr
        error: x has a cherry-pick in progress
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
        --- stderr
        error: x has a revert in progress
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
    "#]]
    .assert_eq(&snapshots);
}

//! Repositories and worktrees that have been moved or copied.

use std::path::Path;

use expect_test::expect;

use crate::support::TestEnv;

/// Moves the repository to `~/old/shop` and creates the worktree `a/live` and the trash entry
/// `removed`, each with a staged and an untracked file. Later scripts start in the home directory.
fn populate_old_directory(mut env: TestEnv) -> TestEnv {
    env.sh("mkdir ~/old; mv ~/shop ~/old");
    env.repo = env.path("old/shop");
    for branch in ["a/live", "removed"] {
        let worktree = env.add_worktree(branch);
        worktree
            .write("staged", "staged\n")
            .write("notes", "notes\n")
            .run_git("add staged");
    }
    env.run_gwt("remove removed --force").assert_success();
    env.repo = env.home.clone();
    env
}

fn create_in_old_directory() -> TestEnv {
    populate_old_directory(TestEnv::new())
}

/// Asserts that `repository` has the worktree of `branch` at `expected_path`, with its changes.
#[track_caller]
fn assert_worktree_intact(env: &TestEnv, repository: &str, branch: &str, expected_path: &str) {
    let output = env.run_gwt_in(repository, ["add", branch]).assert_success();
    let path = Path::new(output.stdout.trim_end());
    assert_eq!(path.canonicalize().unwrap(), env.path(expected_path));

    let directory = path.to_str().unwrap();
    assert_eq!(
        env.run_git(["-C", directory, "status", "-s"]),
        "A  staged\n?? notes"
    );
    let common_dir = path.join(env.run_git(["-C", directory, "rev-parse", "--git-common-dir"]));
    assert_eq!(
        common_dir.canonicalize().unwrap(),
        env.path(repository).join(".git")
    );
}

#[test]
fn moved_directories_are_relinked() {
    for (script, repository, worktree_root) in [
        ("mv old new", "new/shop", "new/shop.worktrees"),
        (
            "mkdir -p deep/er; mv old deep/er/new",
            "deep/er/new/shop",
            "deep/er/new/shop.worktrees",
        ),
        ("mv old/shop renamed", "renamed", "old/shop.worktrees"),
        ("mv old/shop.worktrees old/trees", "old/shop", "old/trees"),
        ("cp -R old new; rm -r old", "new/shop", "new/shop.worktrees"),
    ] {
        let env = create_in_old_directory();
        env.sh(script);

        let report = env
            .run_gwt_in(repository, "doctor --json")
            .assert_success()
            .parse_json();
        let problem = report["brokenWorktrees"][0].as_str().unwrap();
        assert!(
            problem.contains("git worktree repair"),
            "{script}: {problem}"
        );

        assert_worktree_intact(
            &env,
            repository,
            "a/live",
            &format!("{worktree_root}/a/live"),
        );
        env.run_gwt_in(repository, "restore").assert_success();
        assert_worktree_intact(
            &env,
            repository,
            "removed",
            &format!("{worktree_root}/removed"),
        );
        assert_eq!(
            env.path("old").exists(),
            worktree_root.starts_with("old"),
            "{script}"
        );
    }
}

#[test]
fn worktree_is_relinked_when_gwt_starts_inside_it() {
    for (script, repository, path) in [
        ("mv old new", "new/shop", "new/shop.worktrees/a/live"),
        (
            "mv old/shop old/renamed",
            "old/renamed",
            "old/shop.worktrees/a/live",
        ),
        (
            "mv old/shop.worktrees/a/live elsewhere",
            "old/shop",
            "elsewhere",
        ),
    ] {
        let env = create_in_old_directory();
        env.sh(script);

        env.run_gwt_in(path, "list").assert_success();

        assert_worktree_intact(&env, repository, "a/live", path);
    }
}

#[test]
fn worktree_moved_to_unknown_path_is_not_replaced_or_removed() {
    let env = create_in_old_directory();
    env.sh("mkdir -p far/away; mv old/shop.worktrees/a/live far/away/tree");

    let output = env.run_gwt_in("old/shop", "add a/live");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the worktree of a/live is no longer in ~/old/shop.worktrees/a/live; it may have been moved, with uncommitted work
        hint: Run `git worktree repair NEW_PATH` here. If you no longer need it, `gwt remove --force a/live` unregisters it.
        --- exit status: 1
    "#]]);
    let output = env.run_gwt_in("old/shop", "remove a/live");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: a/live has files that were moved to an unknown path
        hint: Run `git worktree repair NEW_PATH`, or add --force to unregister the worktree.
        --- exit status: 1
    "#]]);

    env.sh("git -C old/shop worktree repair ~/far/away/tree");
    assert_worktree_intact(&env, "old/shop", "a/live", "far/away/tree");
}

#[test]
fn backup_of_deleted_worktree_is_not_relinked() {
    let env = create_in_old_directory();
    env.sh("cd old/shop.worktrees/a; cp -a live backup; rm -r live");

    let output = env.run_gwt_in("old/shop", "add a/live");
    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/old/shop.worktrees/a/live
        --- stderr
        a/live: checked out again: its directory is missing, in ~/old/shop.worktrees/a/live
        --- exit status: 0
    "#]]);
    assert!(env.path("old/shop.worktrees/a/live/staged").exists());
}

#[test]
fn old_path_of_deleted_worktree_is_not_recreated_after_move() {
    let env = create_in_old_directory();
    env.sh("rm -r old/shop.worktrees/a; mv old new");

    let output = env.run_gwt_in("new/shop", "add a/live");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the worktree of a/live is no longer in ~/old/shop.worktrees/a/live; it may have been moved, with uncommitted work
        hint: Run `git worktree repair NEW_PATH` here. If you no longer need it, `gwt remove --force a/live` unregisters it.
        --- exit status: 1
    "#]]);
    assert!(!env.path("old").exists());
}

#[test]
fn copy_of_repository_does_not_modify_files_of_original() {
    for (script, original) in [
        ("cp -a old/shop old/copy", "old/shop"),
        (
            "cp -a old/shop old/copy; mv old/shop old/moved",
            "old/moved",
        ),
        ("cp -al old/shop old/copy", "old/shop"),
    ] {
        let env = create_in_old_directory();
        env.sh(script);

        let output = env.run_gwt_in("old/copy", "restore");
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: removed was not restored: the files in ~/old/shop.worktrees/.gwt-trash/[id] belong to another repository, of which this one may be a copy
            hint: Restore the worktree in that repository.
            --- exit status: 1
        "#]]);
        let output = env.run_gwt_in("old/copy", "add a/live");
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: ~/old/shop.worktrees/a/live is not linked to this repository, which may be a copy of the one that it belongs to
            hint: `gwt remove --force a/live` unregisters it here and keeps its files. If it does belong here, run `git worktree repair`.
            --- exit status: 1
        "#]]);
        let output = env.run_gwt_in("old/copy", "remove --force a/live");
        output.assert_snapshot(expect![[r#"
            --- stdout
            Removed a/live; its branch was kept (new, not merged). The trash keeps it for 14 days: gwt restore a/live
            --- exit status: 0
        "#]]);
        let output = env.run_gwt_in("old/copy", "trash empty --yes");
        output.assert_snapshot(expect![[r#"
            --- stdout
            Deleted 2 removals.
            ~/old/shop.worktrees/.gwt-trash/[id] was kept, since it may belong to another repository.
            --- exit status: 0
        "#]]);

        env.run_gwt_in(original, "restore").assert_success();
        assert_worktree_intact(&env, original, "removed", "old/shop.worktrees/removed");
        assert_worktree_intact(&env, original, "a/live", "old/shop.worktrees/a/live");
    }
}

#[test]
fn copy_of_parent_directory_uses_its_own_files() {
    let env = create_in_old_directory();
    env.sh("cp -a old new");
    assert_worktree_intact(&env, "new/shop", "a/live", "new/shop.worktrees/a/live");

    env.run_gwt_in("new/shop", "remove --force a/live")
        .assert_success();
    env.run_gwt_in("new/shop", "trash empty --yes")
        .assert_success();
    assert!(!env.path("new/shop.worktrees/.gwt-trash").exists());

    env.run_gwt_in("old/shop", "restore").assert_success();
    assert_worktree_intact(&env, "old/shop", "removed", "old/shop.worktrees/removed");
    assert_worktree_intact(&env, "old/shop", "a/live", "old/shop.worktrees/a/live");
}

#[test]
fn relative_worktree_links_stay_relative() {
    let env = TestEnv::new();
    if !env.require_git_version(2, 48) {
        return;
    }
    env.run_git("config worktree.useRelativePaths true");
    let env = populate_old_directory(env);
    env.sh("mv old new");

    env.run_gwt_in("new/shop", "restore").assert_success();
    env.sh("rm -r new/shop.worktrees/a");
    env.run_gwt_in("new/shop", "add a/live").assert_success();

    assert_worktree_intact(&env, "new/shop", "removed", "new/shop.worktrees/removed");
    assert_eq!(
        env.read("new/shop.worktrees/a/live/.git"),
        "gitdir: ../../../shop/.git/worktrees/live\n"
    );
    assert_eq!(
        env.read("new/shop.worktrees/removed/.git"),
        "gitdir: ../../shop/.git/worktrees/removed\n"
    );
}

//! A submodule commit that exists only in one worktree is neither merged nor removed.

use expect_test::expect;

use crate::support::TestEnv;

/// Creates a repository with the submodule `lib`, whose remote is `~/lib.git`.
fn create_with_submodule() -> TestEnv {
    let env = TestEnv::new();
    env.sh("git clone -q --bare . ~/lib.git
        git submodule -q add ~/lib.git lib
        git commit -qm Lib");
    env
}

#[test]
fn merge_requires_submodule_commit_to_exist_outside_worktree() {
    for publish_script in [
        "git -C ~/shop.worktrees/x/lib push -q origin HEAD:refs/heads/topic",
        "git -C lib fetch -q ~/shop.worktrees/x/lib HEAD:refs/heads/topic",
    ] {
        let env = create_with_submodule();
        env.add_worktree("x").sh("cd lib; commit_file work 1");

        let output = env.run_gwt_rejected("merge x -m Bump");
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: x points to submodule commits that are neither pushed nor in your checkout, so nothing was changed:
              lib at [hash]
            hint: Push them from the submodule, or fetch them into a branch of the submodule in your main checkout.
            --- exit status: 1
        "#]]);

        env.sh(publish_script);
        env.run_gwt("merge x -m Bump").assert_success();
        env.run_gwt("trash empty --yes").assert_success();
        env.run_git("submodule -q update");
        assert_eq!(env.read("shop/lib/work"), "1\n");
    }
}

#[test]
fn merge_checks_submodule_commit_of_earlier_commit_unless_squashing() {
    let env = create_with_submodule();
    env.add_worktree("x").sh("(cd lib; commit_file work 1)
        git commit -qam Bump
        git -C lib reset -q --hard HEAD~
        git commit -qam Back
        commit_file other 1");

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x points to submodule commits that are neither pushed nor in your checkout, so nothing was changed:
          lib at [hash]
        hint: Push them from the submodule, or fetch them into a branch of the submodule in your main checkout. Or merge with --squash, which merges only the final state.
        --- exit status: 1
    "#]]);

    env.run_gwt("merge x --squash").assert_success();
    assert_eq!(env.read("shop/other"), "1\n");
}

#[test]
fn merge_checks_submodule_commit_set_only_by_merge_commit() {
    let env = create_with_submodule();
    let worktree = env.add_worktree("x");
    env.commit_file("other", "1\n");
    worktree.sh("commit_file a 1
        git merge -q --no-commit main
        (cd lib; commit_file work 1)
        git commit -qam Merge
        git -C lib reset -q --hard HEAD~
        git commit -qam Back");

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x points to submodule commits that are neither pushed nor in your checkout, so nothing was changed:
          lib at [hash]
        hint: Push them from the submodule, or fetch them into a branch of the submodule in your main checkout. Or merge with --squash, which merges only the final state.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_accepts_submodule_commit_published_as_tag() {
    let env = create_with_submodule();
    env.sh("git clone -q ~/lib.git ~/upstream
        cd ~/upstream
        commit_file a 1
        git tag v1
        git push -q origin v1");
    let worktree = env.add_worktree("tagged");
    worktree.run_git("-C lib fetch -q --tags");
    worktree.run_git("-C lib checkout -q v1");

    env.run_gwt("merge tagged -m Bump").assert_success();

    assert!(!worktree.path.exists());
}

#[test]
fn merge_accepts_submodule_commit_from_fetched_branch() {
    let env = create_with_submodule();
    env.sh("git clone -q ~/lib.git ~/upstream
        cd ~/upstream
        commit_file b 1
        git push -q
        commit=$(git rev-parse HEAD)

        git clone -q ~/shop ~/server
        cd ~/server
        git switch -qc bump
        git update-index --cacheinfo 160000,$commit,lib
        git commit -qm Bump
        git switch -q main");
    env.sh("git remote add origin ~/server; git submodule -q deinit -f lib; git fetch -q");
    env.add_worktree("bump");

    env.run_gwt("merge bump").assert_success();

    assert_eq!(
        env.rev_parse("main:lib"),
        env.run_git("-C ../upstream rev-parse HEAD")
    );
}

/// Creates the worktree `x`, which git has merged, with the only copy of a submodule commit.
fn create_with_unpushed_submodule_commit() -> TestEnv {
    let env = create_with_submodule();
    env.add_worktree("x")
        .sh("(cd lib; commit_file work 1); git commit -qam Bump");
    env.run_git("merge -q x");
    env
}

#[test]
fn clean_skips_worktree_with_only_copy_of_submodule_commit() {
    let env = create_with_unpushed_submodule_commit();

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Skipped x: 1 unpushed submodule commit
        Nothing to clean.
        --- exit status: 0
    "#]]);
    assert!(env.worktree_path("x").exists());
}

#[test]
fn remove_rejects_worktree_with_only_copy_of_submodule_commit() {
    let env = create_with_unpushed_submodule_commit();

    let output = env.run_gwt_rejected("remove x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x has 1 unpushed submodule commit:
          lib at [hash]
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
    "#]]);
    assert!(env.worktree_path("x").exists());
}

#[test]
fn remove_rejects_worktree_with_unpushed_submodule_branch() {
    let env = create_with_submodule();
    env.add_worktree("x").sh("cd lib
        git switch -qc topic
        commit_file work 1
        git switch -q --detach HEAD~");

    let output = env.run_gwt_rejected("remove x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x has 1 unpushed submodule commit:
          lib at [hash]
        hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
        --- exit status: 1
    "#]]);
    assert!(env.worktree_path("x").exists());
}

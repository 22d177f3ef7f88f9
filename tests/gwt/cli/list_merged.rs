//! Which branches count as merged: by a merge, a rebase or a squash, and not after a revert.

use expect_test::expect;
use serde_json::json;

use crate::support::TestEnv;

#[track_caller]
fn list_merged_branches(env: &TestEnv) -> Vec<String> {
    let rows = env.run_gwt_json("list --branches --json");
    let mut names: Vec<String> = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["merged"] == true)
        .map(|row| row["branch"].as_str().unwrap().into())
        .collect();
    names.sort();
    names
}

/// The branches of [`create_with_every_merge_kind`] that are completely merged.
const MERGED_BRANCHES: [&str; 6] = ["context", "forward", "merge", "rebase", "remote", "squash"];

fn create_with_every_merge_kind() -> TestEnv {
    let env = TestEnv::new();
    env.sh("commit_file long $(seq 30)
        cd_worktree forward; commit_file f 1; cd_worktree main; git merge -q forward
        for name in merge more empty squash squash-more context rebase partly remote open undone
        do
            cd_worktree $name; commit_file $name-1 1; commit_file $name-2 2
        done

        # These edits are close enough to the one on main to change the context of the diff.
        cd_worktree context; sed -i.b s/^9$/nine/ long; rm long.b; git commit -qam Nine
        cd_worktree rebase; sed -i.b s/^20$/twenty/ long; rm long.b; git commit -qam Twenty
        cd_worktree main; sed -i.b s/^7$/seven/ long; rm long.b; git commit -qam Seven

        for name in merge more empty; do git merge -q --no-edit $name; done
        for name in squash squash-more context; do
            git merge -q --squash $name; git commit -qm $name
        done
        commit_file squash-1 edited since
        git cherry-pick main..rebase
        git cherry-pick partly undone~1 undone

        # These branches continue after their merge.
        cd_worktree more; commit_file more-3 3
        cd_worktree empty; git commit -q --allow-empty -m More
        cd_worktree squash-more; commit_file squash-more-1 again
        cd_worktree undone; git revert --no-edit HEAD

        # This branch is merged only on the remote.
        cd_worktree main; git switch -q --detach
        git merge -q --squash remote; git commit -qm Remote
        git update-ref refs/remotes/origin/main HEAD; git switch -q main");
    env
}

#[test]
fn merge_rebase_and_squash_are_detected_under_any_git_config() {
    let env = create_with_every_merge_kind();
    assert_eq!(list_merged_branches(&env), MERGED_BRANCHES);

    std::fs::remove_dir_all(env.path("shop/.git/gwt/cache")).unwrap();
    for setting in [
        "color.ui always",
        "diff.context 9",
        "diff.external false",
        "diff.ignoreSubmodules all",
        "diff.noprefix true",
        "diff.renames copies",
        "format.pretty oneline",
        "log.date iso",
        "log.showSignature true",
        "status.showUntrackedFiles no",
    ] {
        env.run_git(&format!("config {setting}"));
    }
    assert_eq!(list_merged_branches(&env), MERGED_BRANCHES);
}

#[test]
fn branch_without_own_commits_is_new_and_not_merged() {
    let env = TestEnv::new();
    env.add_worktree("new");
    env.add_worktree("updated");
    env.run_git("branch plain main");
    env.commit_file("newer", "1\n");
    env.worktree("updated").run_git("merge -q main");

    for branch in ["new", "updated", "plain"] {
        let row = env.get_row(branch);
        assert_eq!(row["new"], true, "{branch}");
        assert_eq!(row["merged"], false, "{branch}");
    }
}

#[test]
fn change_that_base_made_and_undid_earlier_is_not_merged() {
    let env = TestEnv::new();
    env.add_worktree("old").commit_file("o", "1\n");
    env.commit_file("file", "two\n");
    env.commit_file("file", "one\n");
    env.add_worktree("x").commit_file("file", "two\n");
    env.commit_file("other", "1\n");

    assert_eq!(list_merged_branches(&env), [""; 0]);
}

#[test]
fn reverted_branch_is_not_merged() {
    let squash = "git merge -q --squash x; git commit -qm Squash";
    let merge = "git merge -q --no-ff --no-edit x";
    let revert = "git revert --no-edit";
    for script in [
        format!("{squash}; {revert} HEAD"),
        format!("{squash}; git rm -q z29; git commit -qm Delete"),
        format!("{squash}; chmod -x file; git commit -qam Mode"),
        format!("{squash}; commit_file long $(seq 29) edited"),
        format!("{squash}; {revert} HEAD; commit_file long other $(seq 2 30)"),
        format!("{merge}; {revert} -m 1 HEAD"),
        format!("{merge}; {revert} --reference x~"),
        format!("git merge -q x; {revert} x~"),
    ] {
        let env = TestEnv::new();
        env.sh("commit_file long $(seq 30)
            cd_worktree x
            commit_file long first $(seq 2 30)
            for number in $(seq 10 29); do echo $number >z$number; done
            chmod +x file
            git add .
            git commit -qm Many");

        env.sh(&script);

        assert_eq!(env.get_row("x")["merged"], false, "{script}");
        assert_eq!(
            env.run_gwt_json("clean --json --dry-run"),
            json!([]),
            "{script}"
        );
    }
}

#[test]
fn branch_stays_merged_after_revert_of_revert_or_of_other_commit() {
    let env = TestEnv::new();
    env.commit_file("older", "1\n");
    env.add_worktree("x").commit_file("a", "1\n");
    env.add_worktree("y").commit_file("b", "1\n");
    env.run_git("merge -q x");
    env.run_git("merge -q --no-edit y");
    for commit in ["x~", "x", "HEAD"] {
        env.run_git(["revert", "--no-edit", commit]);
    }

    let output = env.run_gwt("clean --dry-run");
    output.assert_snapshot(expect![[r#"
        --- stdout
        x  ~/shop.worktrees/x
        y  ~/shop.worktrees/y
        --- exit status: 0
    "#]]);
    assert_eq!(list_merged_branches(&env), ["x", "y"]);
}

#[test]
fn revert_in_fetched_upstream_of_base_is_detected() {
    let env = TestEnv::new();
    env.add_merged_worktree("x");
    env.run_git("switch -q --detach");
    env.run_git("revert --no-edit HEAD");
    env.run_git("update-ref refs/remotes/origin/main HEAD");
    env.run_git("switch -q main");

    let output = env.run_sorted_list();
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        main  [age]  ~/shop
        x  reverted  [age]  ~/shop.worktrees/x
        --- exit status: 0
    "#]]);
    assert_eq!(env.get_row("x")["merged"], false);
}

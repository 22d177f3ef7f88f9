//! `gwt list`: changed lines, ahead and behind counts, and worktree states.

use std::fs::File;

use expect_test::expect;
use serde_json::json;

use crate::support::TestEnv;

#[test]
fn list_compares_worktree_with_its_base_and_upstream() {
    let env = TestEnv::new();
    env.run_git("remote add origin ../nowhere");
    let base = env.add_worktree("dev");
    base.commit_file("d", "1\n");
    let worktree = env.add_worktree_with_base("x", "dev");
    worktree.commit_file("a", "1\n2\n3\n");
    worktree.run_git("update-ref refs/remotes/origin/x HEAD");
    worktree.run_git("branch -qu origin/x");
    worktree.commit_file("b", "1\n");
    worktree
        .write("file", "changed\n")
        .write("untracked", "1\n2\n3\n4\n");
    base.commit_file("d", "2\n").commit_file("d", "3\n");

    let output = env.run_sorted_list();
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        dev  +1  ↑3  [age]  ~/shop.worktrees/dev
        main  [age]  ~/shop
        x  +9 -1 *  ↑2 ↓2  ↑1  [age]  ~/shop.worktrees/x
        --- exit status: 0
    "#]]);

    let row = env.get_row("x");
    let expected = json!({
        "base": "dev", "ahead": 2, "behind": 2, "merged": false,
        "dirty": true, "added": 9, "removed": 1, "uncommittedFiles": 2,
        "upstream": {"name": "origin/x", "ahead": 1, "behind": 0},
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&row[key], value, "{key}");
    }
}

#[test]
fn list_marks_detached_locked_missing_and_rebasing_worktrees() {
    let env = TestEnv::new();
    env.add_worktree("a").run_git("switch -q --detach");
    env.add_worktree("b").run_git("worktree lock .");
    std::fs::remove_dir_all(env.add_worktree("c").path).unwrap();
    env.add_worktree("d").commit_file("file", "d\n");
    env.commit_file("file", "main\n");
    env.worktree("d").sh("! git rebase main");

    let output = env.run_sorted_list();
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        a (detached)  new ↓1  ~/shop.worktrees/a
        b (locked)  new ↓1  [age]  ~/shop.worktrees/b
        c (missing)  new ↓1  [age]  ~/shop.worktrees/c
        d (mid-rebase)  +1 -1 *  ↑1 ↓1  [age]  ~/shop.worktrees/d
        main  [age]  ~/shop
        --- exit status: 0
    "#]]);
}

#[test]
fn behind_count_includes_fetched_upstream_of_base() {
    let env = TestEnv::with_clone();
    let worktree = env.add_worktree("x");
    worktree.commit_file("file", "mine\n");
    env.commit_file("local", "1\n");
    env.sh("(cd ~/server; commit_file other 1; commit_file file theirs); git fetch -q");
    assert_eq!(env.get_row("x")["behind"], 3);

    worktree.run_git("rebase -q -X theirs origin/main");

    let row = env.get_row("x");
    assert_eq!([&row["ahead"], &row["behind"], &row["added"]], [1, 1, 1]);
}

#[test]
fn list_marks_branch_without_common_ancestor() {
    let env = TestEnv::new();
    env.run_git("switch -q --orphan pages");
    env.commit_file("index", "1\n");
    env.run_git("switch -q main");
    env.add_worktree("pages");

    let output = env.run_sorted_list();
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        main  [age]  ~/shop
        pages  unrelated  [age]  ~/shop.worktrees/pages
        --- exit status: 0
    "#]]);
    assert_eq!(env.get_row("pages")["unrelated"], true);
}

#[test]
fn line_count_during_rebase_excludes_files_of_base() {
    let env = TestEnv::new();
    env.add_worktree("x").commit_file("file", "mine\n");
    env.commit_file("colleague", &"line\n".repeat(50));
    env.commit_file("file", "theirs\n");
    env.worktree("x").sh("! git rebase -q main");

    assert_eq!(env.get_row("x")["added"], 1);
}

fn create_with_untracked_files(file_count: usize) -> TestEnv {
    let env = TestEnv::new();
    for index in 0..file_count {
        env.write(&format!("shop/many/{index}"), "line\n");
    }
    env
}

#[test]
fn line_count_includes_thousands_of_untracked_files() {
    let env = create_with_untracked_files(2_500);

    let row = env.get_row("main");

    assert_eq!(row["added"], 2_500);
    assert_eq!(row["linesTruncated"], false);
}

#[test]
fn line_count_skips_oversized_file_and_is_marked_truncated() {
    let env = create_with_untracked_files(3);
    env.write("shop/long", "line\n".repeat(1_000_000));

    let row = env.get_row("main");

    assert_eq!(row["added"], 3);
    assert_eq!(row["linesTruncated"], true);
}

#[test]
fn line_count_is_marked_truncated_when_total_size_exceeds_limit() {
    let env = TestEnv::new();
    for index in 0..20 {
        let path = format!("shop/large/{index}");
        env.write(&path, "line\n".repeat(2_000));
        let file = File::options().write(true).open(env.path(&path)).unwrap();
        file.set_len(4 << 20).unwrap();
    }

    let output = env.run_gwt("list");
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        main  +32k *…  [age]  ~/shop
        --- exit status: 0
    "#]]);
    assert_eq!(env.get_row("main")["linesTruncated"], true);
}

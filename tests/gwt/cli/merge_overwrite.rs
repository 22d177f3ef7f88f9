//! A merge never overwrites a file of the target worktree that git cannot restore.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

/// Commits `source_script` on `x`, runs `target_script` in the main worktree, where `data` is
/// ignored, and tries a fast-forward, a merge commit and a squash. Asserts that each is rejected
/// with the same output and preserves `protected_path`, and returns that output.
#[track_caller]
fn run_overwriting_merges(
    source_script: &str,
    target_script: &str,
    protected_path: &str,
) -> CommandOutput {
    let env = TestEnv::new();
    env.commit_file("tracked/file", "1\n");
    env.commit_file(".gitignore", "data\n");
    env.add_worktree("x").sh(&format!(
        "{source_script}; git add -f .; git commit -qm Change"
    ));
    env.sh(target_script);

    let fast_forward = env.run_gwt_rejected("merge x");
    env.commit_file("other", "1\n");
    for args in ["merge x", "merge x --squash"] {
        assert_eq!(env.run_gwt_rejected(args).stderr, fast_forward.stderr);
    }

    assert_eq!(env.main_worktree().read(protected_path), "mine\n");
    fast_forward
}

#[test]
fn symlink_does_not_replace_ignored_directory() {
    let target_script = "mkdir data; echo mine >data/db";

    let output = run_overwriting_merges("ln -s elsewhere data", target_script, "data/db");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          data
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn file_does_not_replace_ignored_directory() {
    let target_script = "mkdir -p data/deep; echo mine >data/deep/db";

    let output = run_overwriting_merges("echo theirs >data", target_script, "data/deep/db");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          data
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn directory_does_not_replace_ignored_file() {
    let source_script = "mkdir data; echo theirs >data/file";

    let output = run_overwriting_merges(source_script, "echo mine >data", "data");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          data
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn directory_does_not_replace_ignored_symlink() {
    let source_script = "mkdir data; echo theirs >data/db";
    let target_script = "mkdir ~/store; echo mine >~/store/db; ln -s ~/store data";

    let output = run_overwriting_merges(source_script, target_script, "data/db");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          data
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn file_does_not_replace_ignored_repository() {
    let target_script = "git init -q data; echo mine >data/db";

    let output = run_overwriting_merges("echo theirs >data", target_script, "data/db");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          data
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn file_does_not_replace_tracked_directory_with_ignored_file() {
    let source_script = "git rm -qr tracked; echo theirs >tracked";

    let output = run_overwriting_merges(source_script, "echo mine >tracked/data", "tracked/data");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          tracked
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_swaps_tracked_files_and_directories() {
    let env = TestEnv::new();
    env.commit_file("a/file", "1\n");
    env.commit_file("b/file", "1\n");
    let worktree = env.add_worktree("x");
    worktree.sh("rm -r a b file; ln -s a b");
    worktree.write("a", "a\n").write("file/nested", "nested\n");
    env.commit_file("other", "1\n");

    env.run_gwt("merge x -m Swap").assert_success();

    assert_eq!(env.sh("cat a b file/nested"), "a\na\nnested");
    assert_eq!(env.run_git("status -s"), "");
}

#[test]
fn merge_does_not_overwrite_edited_assume_unchanged_symlink() {
    let env = TestEnv::new();
    env.sh("ln -s file link; git add link; git commit -qm Link");
    env.add_worktree("x")
        .sh("ln -sf theirs link; git commit -qam Theirs");
    env.sh("git update-index --assume-unchanged link; ln -sf mine link");

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          link
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
    assert_eq!(
        env.path("shop/link").read_link().unwrap().to_str(),
        Some("mine")
    );
}

#[test]
fn file_added_by_hook_does_not_overwrite_ignored_file() {
    let env = TestEnv::new();
    env.commit_file(".gitignore", "generated\n");
    env.add_worktree("x").write("work", "work\n");
    env.commit_file("other", "1\n");
    env.write("shop/generated", "mine\n");
    env.write_script(
        "shop/.git/hooks/pre-commit",
        "echo theirs >generated; git add -f generated",
    );

    let output = env.run_gwt_rejected("merge x -m Work");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          ?? work
        error: x was not merged, and is as it was (uncommitted: work): your own files in ~/shop would be overwritten, so nothing was changed:
          generated
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
    assert_eq!(env.read("shop/generated"), "mine\n");
}

#[test]
fn untracked_symlink_does_not_replace_ignored_directory() {
    let env = TestEnv::new();
    env.commit_file(".gitignore", "modules/\n");
    env.write("shop/modules/a", "mine\n");
    env.add_worktree("x").sh("ln -s ~/shop/modules modules");

    let output = env.run_gwt_rejected("merge x -m Work");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          modules
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
    assert_eq!(env.read("shop/modules/a"), "mine\n");
}

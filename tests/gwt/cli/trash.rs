//! `gwt trash`, and the expiry of its entries.

use std::fs;

use expect_test::expect;

use crate::support::{TestEnv, wait_until};

const SECONDS_PER_DAY: u64 = 86_400;

/// Rewrites every trash entry as if it had been created `days` earlier.
fn backdate_trash(env: &TestEnv, days: u64) {
    for directory in fs::read_dir(env.path("shop/.git/gwt/trash")).unwrap() {
        let path = directory.unwrap().path().join("entry.json");
        let mut entry: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        for field in ["removedAt", "expiresAt"] {
            entry[field] = (entry[field].as_u64().unwrap() - days * SECONDS_PER_DAY).into();
        }
        fs::write(path, entry.to_string()).unwrap();
    }
}

#[test]
fn only_user_config_sets_trash_days() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"trashDays": 30}"#);
    env.write("shop/.gwt/config.json", r#"{"trashDays": 1}"#);
    env.add_worktree("x");

    let output = env.run_gwt("remove x");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Removed x; its branch was kept (new, not merged). The trash keeps it for 30 days: gwt restore x
        --- stderr
        .gwt/config.json:1:15: warning: a repository cannot set "trashDays"
            1 | {"trashDays": 1}
              |               ^
              = key ignored
              = fix: Move it to ~/.gwt/config.json.
        --- exit status: 0
    "#]]);

    let entry = &env.run_gwt_json("trash --json")[0];
    let lifetime = entry["expiresAt"].as_u64().unwrap() - entry["removedAt"].as_u64().unwrap();
    assert_eq!(lifetime, 30 * SECONDS_PER_DAY);
}

#[test]
fn only_build_caches_are_deleted_before_expiry() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"trashDays": 30}"#);
    env.commit_file(".gitignore", "node_modules\ntarget\n.env\n");
    let worktree = env.add_worktree("x");
    worktree
        .write(".env", "")
        .write("node_modules/p/f", "")
        .write(
            "target/CACHEDIR.TAG",
            "Signature: 8a477f597d28d172789f06886806bc55\n",
        )
        .write("tracked/node_modules/f", "");
    worktree.sh("git add -f tracked; git commit -qm Tracked; git init -q cloned/node_modules/p");
    env.run_gwt("remove x").assert_success();
    backdate_trash(&env, 29);

    let output = env.run_gwt("trash");
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  REMOVED  KEPT FOR  SIZE  ID
        x  [age]  [age]  [size]  [id]
        [size] in total
        --- exit status: 0
    "#]]);
    let output = env.run_gwt("restore");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Restored x in ~/shop.worktrees/x. Its build caches had been deleted: node_modules, target
        --- exit status: 0
    "#]]);

    assert_eq!(worktree.sh("ls"), "cloned\nfile\ntracked");
    for path in [".env", "cloned/node_modules/p", "tracked/node_modules/f"] {
        assert!(worktree.path.join(path).exists(), "{path}");
    }
}

#[test]
fn expired_entry_is_deleted_after_next_removal() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"trashDays": 30}"#);
    env.add_worktree("x").commit_file("a", "1\n");
    env.run_gwt("remove x").assert_success();
    backdate_trash(&env, 30);

    env.add_worktree("y");
    env.run_gwt("remove y").assert_success();

    wait_until("the entry to be deleted", || {
        env.sh("ls .git/gwt/trash").lines().count() == 1
    });
    assert_eq!(env.run_gwt_json("trash --json")[0]["branch"], "y");
    env.run_gwt("trash empty --yes").assert_success();
    assert_trash_deleted(&env);
}

#[track_caller]
fn assert_trash_deleted(env: &TestEnv) {
    assert_eq!(env.run_git("for-each-ref refs/gwt*"), "");
    for directory in [
        "shop.worktrees",
        "shop/.git/worktrees",
        "shop/.git/gwt/trash",
    ] {
        assert_eq!(env.sh(&format!("ls -A ~/{directory}")), "", "{directory}");
    }
}

#[test]
fn trash_empty_deletes_files_refs_and_records() {
    let env = TestEnv::new();
    env.add_worktree("x").commit_file("a", "1\n");
    env.run_gwt("remove x").assert_success();

    let output = env.run_gwt("trash empty --yes");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Deleted 1 removal.
        --- exit status: 0
    "#]]);
    assert_trash_deleted(&env);
}

#[test]
fn trash_empty_without_terminal_requires_yes() {
    let env = TestEnv::new();
    env.add_worktree("x").write("work", "work\n");
    env.run_gwt("remove x --force").assert_success();

    let output = env.run_gwt_rejected("trash empty");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: nothing was deleted, because there is no terminal to confirm on
        hint: Add --yes.
        --- exit status: 1
    "#]]);
    env.run_gwt("restore").assert_success();
    assert_eq!(env.worktree("x").read("work"), "work\n");
}

#[test]
fn mirror_push_sends_no_object_from_trash() {
    let env = TestEnv::new();
    let worktree = env.add_worktree("x");
    let dropped_commit = worktree
        .commit_file("dropped", "1\n")
        .run_git("rev-parse HEAD");
    worktree.run_git("reset -q --hard HEAD~");
    worktree.write("staged", "staged\n").run_git("add staged");
    let staged_blob = worktree.run_git("rev-parse :staged");
    env.run_gwt("remove x --force").assert_success();
    env.run_git("reflog expire --expire=now --all");
    env.run_git("gc -q --prune=now");

    env.sh("git init -q --bare ~/mirror; git push -q --mirror ~/mirror");

    for object in [dropped_commit, staged_blob] {
        env.run_git(["cat-file", "-e", &object]);
        env.run_shell(&format!("git -C ~/mirror cat-file -e {object}"))
            .assert_exit_code(1);
    }
}

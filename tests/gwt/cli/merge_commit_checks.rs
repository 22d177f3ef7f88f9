//! `gwt merge -m` commits nothing that the user would not commit.

use expect_test::expect;
use serde_json::json;

use crate::support::{CommandOutput, TestEnv, agent_entry};

/// The literal is split so that secret scanners do not report this file.
const PRIVATE_KEY: &str = concat!(
    "-----BEGIN OPENSSH ",
    "PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n"
);

/// Asserts that a merge with `content` at `path` is rejected until the user stages the file, and
/// returns the output of the rejected merge.
#[track_caller]
fn run_merge_requiring_staging(path: &str, content: &str) -> CommandOutput {
    let env = TestEnv::new();
    let worktree = env.add_worktree("x");
    worktree.write(path, content);
    let output = env.run_gwt_rejected("merge x -m Work");

    // An intent-to-add entry does not count as staged. Only the file's status code may differ.
    worktree.run_git("add -N .");
    let stderr = env.run_gwt_rejected("merge x -m Work").stderr;
    assert_eq!(stderr, output.stderr.replace("?? ", " A "));

    worktree.run_git("add .");
    env.run_gwt("merge x -m Work").assert_success();
    assert_eq!(env.main_worktree().read(path), content);
    output
}

#[test]
fn merge_lists_every_committed_file() {
    let env = TestEnv::new();
    env.add_worktree("x").sh("touch $(seq 100 150)");

    let output = env.run_gwt("merge x -m Work").assert_success();

    for name in 100..=150 {
        assert!(
            output.stderr.contains(&format!("?? {name}\n")),
            "{output:?}"
        );
    }
}

#[test]
fn conflict_markers_require_staging() {
    for content in [
        "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n",
        "one\r\n>>>>>>> other\r\n",
    ] {
        let output = run_merge_requiring_staging("file", content);
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: gwt commits these files only if you have staged them, so nothing was changed:
              file: contains conflict markers
            hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
            --- exit status: 1
        "#]]);
    }
}

#[test]
fn private_key_in_new_file_requires_staging() {
    let output = run_merge_requiring_staging("docs/notes", PRIVATE_KEY);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          docs/notes: contains a likely secret
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn private_key_in_tracked_file_requires_staging() {
    let output = run_merge_requiring_staging("file", PRIVATE_KEY);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          file: contains a likely secret
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn registry_token_requires_staging() {
    let content = "//registry.example.com/:_authToken=0a1b2c3d-4e5f\n";

    let output = run_merge_requiring_staging(".npmrc", content);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          .npmrc: contains a likely secret
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn secret_assignment_requires_staging() {
    let content = "secret_access_key = q7Lm2Xv9Rt4Kp8Zw3Ns6Yd1Hb5\n";

    let output = run_merge_requiring_staging("app.ini", content);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          app.ini: contains a likely secret
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn dotenv_file_requires_staging() {
    let output = run_merge_requiring_staging("app/.env.production", "A=1\n");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          app/.env.production: has the name of a secrets file
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn committed_markers_and_templates_do_not_block_merge() {
    let env = TestEnv::new();
    let fixture = format!("<<<<<<< ours\n{PRIVATE_KEY}");
    env.commit_file("fixture", &fixture);
    let worktree = env.add_worktree("x");
    worktree
        .write("fixture", format!("{fixture}more\n"))
        .write(".env.example", "A=\n")
        .write("README", "Title\n=======\n")
        .write("secrets.rs", "");

    worktree.run_gwt("merge -m Work").assert_success();

    assert_eq!(
        env.list_tree("main"),
        [".env.example", "README", "file", "fixture", "secrets.rs"]
    );
}

#[test]
fn merge_rejects_private_key_that_replaces_committed_key() {
    let env = TestEnv::new();
    env.commit_file("fixture", PRIVATE_KEY);
    env.add_worktree("x")
        .write("fixture", PRIVATE_KEY.replace("AAAAMw", "BBBBMw"));

    let output = env.run_gwt_rejected("merge x -m Work");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          fixture: contains a likely secret
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_rejects_included_file_that_is_no_longer_ignored() {
    for has_include_record in [true, false] {
        let env = TestEnv::new();
        env.commit_file(".gitignore", "local.cfg\n");
        env.commit_file(".worktreeinclude", "local.cfg\n");
        env.write("shop/local.cfg", "mine\n");
        env.add_worktree("x").write(".gitignore", "");
        if !has_include_record {
            std::fs::remove_file(env.path("shop/.git/worktrees/x/gwt-included")).unwrap();
        }

        let output = env.run_gwt_rejected("merge x -m Work");
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: gwt commits these files only if you have staged them, so nothing was changed:
              local.cfg: was copied by gwt, and is no longer ignored
            hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
            --- exit status: 1
        "#]]);
    }
}

#[test]
fn merge_rejects_oversized_file_without_reading_it() {
    let env = TestEnv::new();
    let path = env.add_worktree("x").path.join("model");
    // Reading this sparse file of 1 TiB would exceed the timeout.
    std::fs::File::create(path)
        .unwrap()
        .set_len(1 << 40)
        .unwrap();

    let output = env.run_gwt_rejected("merge x -m Work");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          model: is larger than 100 MiB
        hint: Fix, delete or ignore them in ~/shop.worktrees/x. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
}

#[test]
fn pick_applies_same_commit_checks_as_merge() {
    let env = TestEnv::new();
    env.install_program("fake", "echo A=1 >.env");
    env.write_global_agents([agent_entry("a", json!({"headlessArgs": ["{prompt}"]}))]);
    env.run_gwt("race r -a a --count 2 -p Go").assert_success();

    let output = env.run_gwt_rejected("pick r-a-1 -m Work");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: gwt commits these files only if you have staged them, so nothing was changed:
          .env: has the name of a secrets file
        hint: Fix, delete or ignore them in ~/shop.worktrees/r-a-1. To commit one as it is, stage it with `git add`.
        --- exit status: 1
    "#]]);
    assert!(env.worktree_path("r-a-2").exists());
}

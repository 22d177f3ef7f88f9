//! `gwt conflicts` reports the result of real trial merges.

use expect_test::expect;
use serde_json::json;

use crate::support::TestEnv;

#[test]
fn conflicts_cover_committed_and_uncommitted_changes() {
    let env = TestEnv::with_conflicting_worktrees();

    let conflicts = env.run_gwt_json("conflicts --json");

    let mut descriptions = Vec::new();
    for conflict in conflicts.as_array().unwrap() {
        let mut branches = [0, 1].map(|side| conflict["branches"][side].as_str().unwrap());
        branches.sort();
        descriptions.push(format!("{} {}", branches.join(" "), conflict["files"]));
    }
    descriptions.sort();
    assert_eq!(
        descriptions,
        [
            r#"a b ["file"]"#,
            r#"b c ["both"]"#,
            r#"d e ["long"]"#,
            r#"d main ["late"]"#
        ]
    );
}

#[test]
fn conflicts_include_fetched_upstream_of_base() {
    let env = TestEnv::with_clone();
    env.add_worktree("x").commit_file("file", "mine\n");
    env.commit_file("local", "1\n");
    env.sh("(cd ~/server; commit_file other 1; commit_file file theirs); git fetch -q");

    let output = env.run_gwt("conflicts");
    output.assert_snapshot(expect![[r#"
        --- stdout
        x and origin/main conflict in:
          file
        --- exit status: 0
    "#]]);
    assert_eq!(
        env.run_gwt_json("conflicts --json"),
        json!([{"branches": ["x", "origin/main"], "files": ["file"]}])
    );
}

#[test]
fn uncommitted_rename_does_not_conflict_with_edit() {
    let env = TestEnv::new();
    env.sh("commit_file long $(seq 30)");
    env.add_worktree("x").sh("mv long renamed");
    env.sh("commit_file long 0 $(seq 30)");

    assert_eq!(env.run_gwt_json("conflicts --json"), json!([]));

    env.run_gwt("merge x -m Rename").assert_success();
    assert_eq!(env.sh("head -n 1 renamed"), "0");
}

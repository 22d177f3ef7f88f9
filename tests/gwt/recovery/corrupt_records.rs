//! Corrupt records never prevent gwt from starting, never grant trust, and never cost user data.

use serde_json::json;

use crate::support::{TestEnv, agent_entry};

/// The command that gwt suggests for an agent that is not approved.
const TRUST_COMMAND: &str = "gwt trust";

/// Replaces every file that gwt has written with `content`.
fn overwrite_records(env: &TestEnv, content: &[u8]) {
    for directory in [".gwt", "shop/.git/gwt"] {
        for entry in walkdir::WalkDir::new(env.path(directory))
            .into_iter()
            .flatten()
        {
            if entry.file_type().is_file() && entry.file_name() != "tools.json" {
                std::fs::write(entry.path(), content).unwrap();
            }
        }
    }
}

#[track_caller]
fn assert_recovers_from_records(content: &[u8]) {
    let env = TestEnv::with_diverged_worktree_and_agents();
    env.write_local_agents([agent_entry("own", json!({}))]);
    for args in [
        "trust",
        "race r -a a -a b -p go",
        "remove r-b --force",
        "list",
        "agents",
    ] {
        env.run_gwt(args).assert_success();
    }

    overwrite_records(&env, content);

    env.run_gwt("run x -a own").assert_failure(TRUST_COMMAND);
    for args in [
        "list",
        "runs",
        "trash",
        "ps",
        "conflicts",
        "clean --yes",
        "trust",
        "run y -a own",
    ] {
        env.run_gwt(args).assert_success();
    }
    env.open_dashboard().wait_for_row(&["x", "+3"]);

    env.run_gwt("remove x --force").assert_success();
    env.run_gwt("restore").assert_success();
    assert_eq!(env.worktree("x").sh("cat a b"), "1\nstaged\nunstaged");

    // The files of a trash entry whose record is unreadable are never deleted.
    env.run_gwt("trash empty --yes").assert_success();
    assert_eq!(env.sh("cat ../shop.worktrees/.gwt-trash/*/made"), "r-b");
}

#[test]
fn recovers_from_empty_records() {
    assert_recovers_from_records(b"");
}

#[test]
fn recovers_from_binary_records() {
    assert_recovers_from_records(b"\0\0\xff");
}

#[test]
fn recovers_from_truncated_records() {
    assert_recovers_from_records(br#"{"version": 1, "launches": [{"br"#);
}

#[test]
fn recovers_from_records_of_wrong_type() {
    assert_recovers_from_records(b"[]");
}

#[test]
fn recovers_from_records_with_missing_fields() {
    assert_recovers_from_records(br#"{"version": 1}"#);
}

//! Approvals that version 0.1.0 stored, which did not cover indirectly referenced files.

use serde_json::{Value, json};

use super::write_file;
use crate::support::TestEnv;

/// What `gwt trust` of version 0.1.0 stored for the files of [`create_project`].
const RELEASED_FINGERPRINTS: [&str; 6] = [
    "1f09449c82e52d261b7ada7e2744d7a90187f56c96a3c91096b360630df7e9a9",
    "3c580f3433bad623525d130cd9cec52575d7c5221df71f1fe2c7344741e65b79",
    "51c5deade2c9ff71e3f0c1907479fc1afb1c82122ff9b7253cb7965c57747a33",
    "a28791d529d2436d23925e271081606ac33ce59db8c23f20c97337b1887f5857",
    "b76206ab51ce30646e4a04e26f16afe9c962d32878be7fd4d6a23e732c47157b",
    "f526a3d43fe921b1864a632e4677d1fd3574b965d5980d8e414ddf041cea63e4",
];

const PENDING_SETUP: [&str; 1] = ["\"setup\" in .gwt/config.json"];

fn create_project() -> TestEnv {
    let env = TestEnv::new();
    for (path, content) in [
        (
            ".gwt/config.json",
            r#"{"setup": ["make setup", "sh setup.sh"]}"#,
        ),
        (
            ".claude/settings.json",
            "{\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \
             \"$CLAUDE_PROJECT_DIR/.claude/hooks/h.sh; npm run s\"}]}]}}",
        ),
        (".claude/hooks/h.sh", "sh check.sh"),
        ("setup.sh", ". ./lib.sh"),
        ("lib.sh", ":"),
        ("check.sh", ":"),
        ("Makefile", "setup:\n\ttrue"),
        ("package.json", r#"{"scripts": {"s": "true"}}"#),
    ] {
        write_file(&env, path, &format!("{content}\n"));
    }
    env.sh("git add .; git commit -qm Project");
    env
}

fn write_released_approvals(env: &TestEnv, common_dir: &str) {
    let key = env.path(common_dir).display().to_string();
    let record = json!({"version": 1, "repositories": {key: RELEASED_FINGERPRINTS}});
    env.write(".gwt/trust.json", record.to_string());
}

/// Returns the pending approvals of the worktree at `directory`.
#[track_caller]
fn list_pending(env: &TestEnv, directory: &str) -> Value {
    let output = env.run_gwt_in(directory, "doctor --json").assert_success();
    output.parse_json()["awaitingTrust"].take()
}

#[test]
fn released_approvals_are_extended_once_to_indirect_files_of_main_checkout() {
    let env = create_project();
    write_released_approvals(&env, "shop/.git");
    env.sh("git worktree add -q ~/other; cd ~/other; commit_file lib.sh false");

    assert_eq!(list_pending(&env, "other"), json!(PENDING_SETUP));
    assert_eq!(list_pending(&env, "shop"), json!([]));

    env.sh("echo >>Makefile");
    assert_eq!(list_pending(&env, "shop"), json!(PENDING_SETUP));
}

#[test]
fn released_approvals_are_extended_in_bare_repository() {
    let env = create_project();
    env.sh("git clone -q --bare . ~/bare.git; git -C ~/bare.git worktree add -q ~/trunk main");
    write_released_approvals(&env, "bare.git");

    assert_eq!(list_pending(&env, "trunk"), json!([]));
}

#[test]
fn released_approval_of_changed_script_is_not_extended() {
    let env = create_project();
    write_released_approvals(&env, "shop/.git");

    env.sh("echo >>setup.sh");
    assert_eq!(list_pending(&env, "shop"), json!(PENDING_SETUP));

    env.run_git("checkout -q setup.sh");
    assert_eq!(list_pending(&env, "shop"), json!(PENDING_SETUP));
}

#[test]
fn new_approvals_are_never_extended() {
    let env = create_project();

    env.sh("gwt trust; echo >>lib.sh");

    assert_eq!(list_pending(&env, "shop"), json!(PENDING_SETUP));
}

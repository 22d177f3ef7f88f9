//! Records that the first release wrote load with the same meaning.
//!
//! `tests/fixtures/released-v1/generate` shows how each record was created.

use std::path::Path;
use std::process::Command;

use expect_test::expect;
use serde_json::Value;
use serde_json::json;

use crate::support::TestEnv;

const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/released-v1");

/// The home directory in which the fixture was generated.
const FIXTURE_HOME: &str = "/tmp/gwt-fixture/home";

/// Extracts the fixture, and rewrites its absolute paths as if it had been generated there.
fn load_fixture() -> TestEnv {
    let env = TestEnv::without_repo();
    let archive = Path::new(FIXTURE_DIRECTORY).join("home.tar.gz");
    let mut tar = Command::new("tar");
    tar.arg("-xozf").arg(archive).arg("-C").arg(&env.home);
    env.run_command(&mut tar).assert_success();

    for entry in walkdir::WalkDir::new(&env.home) {
        let entry = entry.unwrap();
        if entry.file_type().is_file()
            && let Ok(text) = std::fs::read_to_string(entry.path())
            && text.contains(FIXTURE_HOME)
        {
            std::fs::write(entry.path(), relocate_paths(&env, &text)).unwrap();
        }
    }
    env.install_program("fake", "");
    env
}

fn relocate_paths(env: &TestEnv, text: &str) -> String {
    text.replace(FIXTURE_HOME, env.home.to_str().unwrap())
}

fn read_expected_output(env: &TestEnv, file_name: &str) -> String {
    let path = Path::new(FIXTURE_DIRECTORY)
        .join("expected")
        .join(file_name);
    relocate_paths(env, &std::fs::read_to_string(path).unwrap())
}

/// Asserts that `actual` has every field of `expected`, since later releases may add fields.
/// Ignores `bytes`, which depends on the file system.
#[track_caller]
fn assert_contains_fields(actual: &Value, expected: &Value, location: &str) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(key, _)| *key != "bytes") {
                assert_contains_fields(&actual[key], value, &format!("{location}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(
                actual.as_array().map(Vec::len),
                Some(items.len()),
                "{location}"
            );
            for (index, item) in items.iter().enumerate() {
                assert_contains_fields(&actual[index], item, &format!("{location}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "{location}"),
    }
}

#[test]
fn json_listings_match_release() {
    let env = load_fixture();
    for (args, file_name) in [
        ("list --branches --json", "list.json"),
        ("ps --json", "ps.json"),
        ("runs --json", "runs.json"),
        ("trash --json", "trash.json"),
        ("compare contest --json", "compare.json"),
    ] {
        let expected: Value = serde_json::from_str(&read_expected_output(&env, file_name)).unwrap();
        assert_contains_fields(&env.run_gwt_json(args), &expected, args);
    }
}

#[test]
fn event_log_matches_release() {
    let env = load_fixture();

    let output = env.run_gwt("logs delegated --json").assert_success();

    assert_eq!(output.stdout, read_expected_output(&env, "logs.jsonl"));
}

#[test]
fn approvals_remain_valid() {
    let env = load_fixture();

    assert_eq!(
        env.run_gwt_json("doctor --json")["awaitingTrust"],
        json!([])
    );
    let output = env.run_gwt("trust");
    output.assert_snapshot(expect![[r#"
        --- stdout
        This repository defines nothing that needs approval.
        --- exit status: 0
    "#]]);
    let output = env
        .run_gwt("delegate fresh -a local -p Hello")
        .assert_success();
    output.assert_snapshot(expect![[r#"
        --- stderr
        fresh: new branch from main, in ~/shop.worktrees/fresh
        Setup 1/1: sh scripts/setup.sh
        Local on fresh, with permissions default: run [id]
        Run [id] succeeded, [duration]. Branch fresh, in ~/shop.worktrees/fresh: no changes
        --- exit status: 0
    "#]]);
}

#[test]
fn approvals_are_invalidated_by_changed_script() {
    let env = load_fixture();
    env.sh("echo changed >>scripts/setup.sh");

    let output = env.run_gwt("run -a local").assert_exit_code(1);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the agent "local" in .gwt/tools.json comes from this repository, and its current version is not approved (changed since your approval: ~/shop/scripts/setup.sh)
        hint: Read it, then run `gwt trust` in ~/shop.
        --- exit status: 1
    "#]]);
}

#[test]
fn last_launch_is_repeated_with_its_options_and_port() {
    let env = load_fixture();
    let ports: Value = serde_json::from_str(&env.read(".gwt/ports.json")).unwrap();
    let expected_port = &ports["worktrees"][env.worktree_path("topic").to_str().unwrap()];

    env.run_gwt("run topic").assert_success();

    let call = env.last_call();
    assert_eq!(
        call.args.join(" "),
        "fake --script=scripts/setup.sh --model large --effort high --yes"
    );
    assert_eq!(call.env["REGION"], "eu");
    assert_eq!(call.env["GWT_PORT"], expected_port.to_string());
}

#[test]
fn branches_merge_into_recorded_bases() {
    let env = load_fixture();

    env.run_gwt("merge topic").assert_success();
    env.run_gwt("merge tracking").assert_success();

    env.run_git("cat-file -e develop:topic-work");
    env.run_git("cat-file -e develop:tracking-work");
    assert_eq!(env.run_git("log --format=%s main"), "First");
}

#[test]
fn branch_with_recorded_tag_as_base_requires_into() {
    let env = load_fixture();

    let output = env.run_gwt("merge hotfix").assert_exit_code(1);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: hotfix cannot be merged into v1, which is not a branch
        hint: Name a branch with --into.
        --- exit status: 1
    "#]]);
}

#[test]
fn trash_entries_are_restored_after_garbage_collection() {
    let env = load_fixture();
    env.run_gwt("list").assert_success();
    env.run_git("gc -q --prune=now");

    env.run_gwt("restore abandoned").assert_success();
    env.run_gwt("restore finished").assert_success();

    let abandoned = env.add_worktree("abandoned");
    assert_eq!(abandoned.run_git("status -s"), "AM both\n?? untracked");
    assert_eq!(abandoned.run_git("show :both"), "staged");
    assert_eq!(abandoned.read("both"), "staged\nunstaged\n");
    assert_eq!(abandoned.read("untracked"), "untracked\n");

    let finished = env.get_row("finished");
    assert_eq!(finished["base"], "develop");
    assert_eq!(finished["merged"], true);

    assert_eq!(env.run_git("for-each-ref refs/gwt* refs/gwt"), "");
    let output = env.run_gwt("trash");
    output.assert_snapshot(expect![[r#"
        --- stdout
        The trash is empty.
        --- exit status: 0
    "#]]);
}

#[test]
fn unfinished_checkouts_are_listed_and_completed() {
    let env = load_fixture();
    let output = env.run_sorted_list();
    output.assert_snapshot(expect![[r#"
        --- stdout
        BRANCH  CHANGES  BASE  REMOTE  AGE  PATH
        broken  +1  ↑1  [age]  ~/shop.worktrees/broken
        contest-local-1  new  [age]  ~/shop.worktrees/contest-local-1
        contest-local-2  new  [age]  ~/shop.worktrees/contest-local-2
        contributed  +1  ↑1  =  [age]  ~/shop.worktrees/contributed
        delegated  new  [age]  ~/shop.worktrees/delegated
        hotfix  +1  ↑1  [age]  ~/shop.worktrees/hotfix
        main  [age]  ~/shop
        registered (unfinished)  new  [age]  ~/shop.worktrees/registered
        topic  +1  ↑1 ↓1  [age]  ~/shop.worktrees/topic
        tracking  +1  ↑1  [age]  ~/shop.worktrees/tracking
        written (unfinished)  new  [age]  ~/shop.worktrees/written
        --- exit status: 0
    "#]]);

    let mut snapshots = String::new();
    for branch in ["registered", "written"] {
        snapshots += &env
            .run_gwt(["add", branch])
            .assert_success()
            .format_snapshot();

        let worktree = env.worktree(branch);
        assert_eq!(worktree.run_git("status -s"), "");
        assert_eq!(worktree.sh("ls"), "scripts");
    }
    expect![[r#"
        --- stdout
        $HOME/shop.worktrees/registered
        --- stderr
        registered: finishing its checkout, in ~/shop.worktrees/registered
        Setup 1/1: sh scripts/setup.sh
        --- exit status: 0
        --- stdout
        $HOME/shop.worktrees/written
        --- stderr
        written: finishing its checkout, in ~/shop.worktrees/written
        Setup 1/1: sh scripts/setup.sh
        --- exit status: 0
    "#]]
    .assert_eq(&snapshots);
    assert!(!env.run_git("worktree list").contains("locked"));
}

#[test]
fn pending_setup_of_remote_branch_still_requires_approval() {
    let env = load_fixture();

    let output = env.run_gwt("add contributed").assert_exit_code(1);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the code of contributed came from a remote or another repository, and the setup commands may run it
        hint: Read the code in ~/shop.worktrees/contributed, then add --setup to run the commands or --no-setup to skip them.
        --- exit status: 1
    "#]]);
}

#[test]
fn failed_setup_is_retried() {
    let env = load_fixture();

    let output = env.run_gwt("add broken").assert_exit_code(1);
    output.assert_snapshot(expect![[r#"
        --- stderr
        Setup 1/1: sh scripts/setup.sh
        error: the setup command `sh scripts/setup.sh` exited with code 1
        hint: The worktree was kept, in ~/shop.worktrees/broken. Its next use runs the setup again; --no-setup skips it.
        --- exit status: 1
    "#]]);
}

#[test]
fn trash_refs_are_migrated_to_names_that_are_not_pushed() {
    let env = load_fixture();
    assert_eq!(
        env.run_git("for-each-ref refs/gwt/trash").lines().count(),
        2
    );

    env.run_gwt("list").assert_success();

    env.sh("git init -q --bare ~/mirror; git push -q --mirror ~/mirror");
    let pushed_refs = env.run_git("-C ../mirror for-each-ref");
    assert!(!pushed_refs.contains("gwt"), "{pushed_refs}");
}

#[test]
fn trash_entries_are_restored_and_deleted_after_move() {
    let mut env = load_fixture();
    env.sh("mkdir ~/moved; mv ~/shop ~/shop.worktrees ~/moved");
    env.repo = env.path("moved/shop");

    env.run_gwt("restore abandoned").assert_success();
    env.run_gwt("trash empty --yes").assert_success();

    assert!(!env.path("moved/shop.worktrees/.gwt-trash").exists());
    assert_eq!(
        env.add_worktree("abandoned").run_git("show :both"),
        "staged"
    );
}

#[test]
fn bases_are_migrated_across_earlier_renames_and_deletions() {
    let env = load_fixture();
    env.sh("git branch -m topic renamed
        git branch -m develop next
        git branch -qD abandoned
        git branch abandoned main
        git worktree add -q ../again abandoned");

    assert_eq!(env.get_row("renamed")["base"], "next");
    assert_eq!(env.get_row("abandoned")["base"], "main");
    assert!(!env.path("shop/.git/gwt/bases.json").exists());

    env.run_git("branch -m next final");
    assert_eq!(env.get_row("renamed")["base"], "final");
}

#[test]
fn base_recreated_before_migration_requires_into() {
    let env = load_fixture();
    let path = "shop/.git/gwt/bases.json";
    env.write(path, env.read(path).replace(r#""develop""#, r#""wip""#));
    env.run_git("branch wip main");

    let output = env.run_gwt("merge topic").assert_exit_code(1);
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: topic was not merged, since its base is not certain: the branch was created from wip, which has been deleted or replaced
        hint: Name the target: gwt merge topic --into BRANCH
        --- exit status: 1
    "#]]);
}

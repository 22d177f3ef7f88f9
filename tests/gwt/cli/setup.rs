//! The `setup` commands that run in a new worktree.

use expect_test::expect;

use crate::support::TestEnv;

/// The flag that the error about unconfirmed setup on a remote's commits suggests.
const CONFIRMATION_HINT: &str = "--setup";

/// Creates an environment whose repository has two unapproved setup commands. The first fails
/// unless `~/ready` exists, and the second appends the branch and the port to `log`.
fn create_env_with_local_setup() -> TestEnv {
    let env = TestEnv::with_agent("");
    env.write(
        "shop/.gwt/config.json",
        r#"{"setup": ["test -e ~/ready", "echo \"$GWT_BRANCH $GWT_PORT\" >>log; echo noise"]}"#,
    );
    env
}

fn get_port(env: &TestEnv, call_index: usize) -> u16 {
    let call = env.wait_for_call(call_index);
    call.env["GWT_PORT"].parse().unwrap()
}

#[test]
fn repository_setup_requires_approval() {
    let env = create_env_with_local_setup();

    env.run_gwt("run x -a a").assert_snapshot(expect![[r#"
        --- stderr
        error: the "setup" in .gwt/config.json comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust`.
        --- exit status: 1
    "#]]);

    env.assert_nothing_created();
}

#[test]
fn failed_setup_aborts_launch_and_keeps_worktree() {
    let env = create_env_with_local_setup();
    env.sh("gwt trust");

    env.run_gwt("run x -a a").assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Setup 1/2: test -e ~/ready
        error: the setup command `test -e ~/ready` exited with code 1
        hint: The worktree was kept, in ~/shop.worktrees/x. Its next use runs the setup again; --no-setup skips it.
        --- exit status: 1
    "#]]);

    assert!(env.worktree_path("x").exists());
    assert_eq!(env.call_count(), 0);
}

#[test]
fn setup_is_retried_until_it_succeeds_once() {
    let env = create_env_with_local_setup();
    env.sh("gwt trust");
    env.run_gwt("run x -a a").assert_exit_code(1);
    env.write("ready", "");

    let output = env.run_gwt("add x");
    env.sh("gwt run x -a a; gwt run x");

    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/x
        --- stderr
        Setup 1/2: test -e ~/ready
        Setup 2/2: echo "$GWT_BRANCH $GWT_PORT" >>log; echo noise
        noise
        --- exit status: 0
    "#]]);
    assert_eq!(output.stdout.trim_end(), env.worktree_path("x").as_os_str());
    assert_eq!(
        env.worktree("x").read("log"),
        format!("x {}\n", get_port(&env, 0))
    );
}

#[test]
fn no_setup_also_skips_setup_on_later_launches() {
    let env = create_env_with_local_setup();
    env.sh("gwt trust; gwt add x --no-setup; touch ~/ready");

    env.sh("gwt run x -a a");

    assert!(!env.worktree_path("x").join("log").exists());
}

#[test]
fn each_worktree_keeps_its_own_port_range() {
    let env = TestEnv::with_agent("");

    env.sh("gwt run x -a a; gwt run y -a a; gwt run x");

    assert_eq!(get_port(&env, 0), get_port(&env, 2));
    assert!(get_port(&env, 0).abs_diff(get_port(&env, 1)) >= 10);
}

#[test]
fn setup_on_remote_branch_requires_confirmation_on_every_attempt() {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"setup": "touch ran"}"#);
    env.run_git("remote add origin /nonexistent");
    env.run_git("update-ref refs/remotes/origin/theirs HEAD");

    env.run_gwt("add theirs").assert_snapshot(expect![[r#"
        --- stderr
        theirs: new worktree, tracking origin/theirs, in ~/shop.worktrees/theirs
        error: the code of theirs came from a remote or another repository, and the setup commands may run it
        hint: Read the code in ~/shop.worktrees/theirs, then add --setup to run the commands or --no-setup to skip them.
        --- exit status: 1
    "#]]);
    env.run_gwt("add theirs").assert_snapshot(expect![[r#"
        --- stderr
        error: the code of theirs came from a remote or another repository, and the setup commands may run it
        hint: Read the code in ~/shop.worktrees/theirs, then add --setup to run the commands or --no-setup to skip them.
        --- exit status: 1
    "#]]);

    assert!(!env.worktree_path("theirs").join("ran").exists());
}

/// Creates an environment whose setup creates `~/ran`, with the remote branches `develop` and `pr`.
/// Their commits have the user's own name as the author.
fn create_env_with_remote_commits() -> TestEnv {
    let env = TestEnv::new();
    env.write(".gwt/config.json", r#"{"setup": "touch ~/ran"}"#);
    env.sh("git clone -q . ~/server; git remote add origin ~/server
        cd ~/server
        git switch -qc develop; commit_file team 1
        git switch -qc pr main; commit_file theirs 1
        git switch -q main
        cd ~/shop; git fetch -q");
    env
}

#[test]
fn setup_requires_confirmation_however_remote_commits_arrived() {
    for script in [
        "gwt add pr --no-setup; gwt remove pr; gwt add pr",
        "rm -r $(gwt add pr --no-setup); gwt add pr",
        "git branch mine origin/pr; git remote remove origin; gwt add mine",
        "git fetch -q ~/server pr:mine; gwt add mine",
        "git fetch -q ~/server pr:release/1; gwt add release/1",
        "gwt add mine --base origin/pr",
        "git tag t origin/pr; gwt add mine --base t",
        "git switch -qc mine; commit_file own 1; git merge -q --no-edit origin/pr
        git switch -q main; gwt add mine",
        r#"cd_worktree pr --no-setup; mkdir .gwt; echo '{"base": "origin/pr"}' >.gwt/config.json
        gwt add mine"#,
    ] {
        let env = create_env_with_remote_commits();

        env.run_shell(script).assert_failure(CONFIRMATION_HINT);

        assert!(!env.path("ran").exists(), "{script}");
    }
}

#[test]
fn setup_needs_no_confirmation_on_own_commits_or_long_lived_branch() {
    for script in [
        "(cd_worktree mine --no-setup; commit_file own 1; git commit -q --amend -m Own)
        gwt remove mine; gwt add mine",
        "(cd_worktree mine --no-setup; commit_file a 1; commit_file b 1); commit_file other 1
        (cd_worktree mine; git rebase -q main); gwt remove mine; gwt add mine",
        "(cd_worktree parent --no-setup; commit_file own 1); gwt add mine --base parent",
        "(cd_worktree parent --no-setup; commit_file own 1; git commit -q --amend -m Own)
        gwt add mine --base parent",
        "gwt add mine --base origin/develop",
    ] {
        let env = create_env_with_remote_commits();

        env.sh(script);

        assert!(env.path("ran").exists(), "{script}");
    }
}

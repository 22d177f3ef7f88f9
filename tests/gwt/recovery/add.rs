//! `gwt add` that is interrupted or killed during the checkout.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::support::{TestEnv, send_signal, wait_for_output, wait_until};

/// Starts `gwt add x`, and sends `signal` to its process group once a filter has created ~/started.
fn signal_add_during_checkout(env: &TestEnv, signal: &str) {
    let mut command = env.command("gwt");
    command
        .args(["add", "x"])
        .stderr(Stdio::null())
        .process_group(0);
    let child = command.spawn().unwrap();
    wait_until("the filter to start", || env.path("started").exists());

    send_signal(&format!("-{}", child.id()), signal);
    wait_for_output(child);
}

/// Creates an environment in which `gwt add x` has received `signal` during its checkout.
fn create_with_signalled_add(signal: &str) -> TestEnv {
    let env = TestEnv::with_smudge_filter("touch ~/started; sleep 600");
    signal_add_during_checkout(&env, signal);

    env.write_script("bin/smudge", "cat");
    env
}

#[track_caller]
fn assert_next_add_succeeds(env: &TestEnv) {
    assert_eq!(env.add_worktree("x").read("z"), "z\n");
    env.assert_worktree_ready("shop.worktrees/x");
}

#[test]
fn interrupted_add_is_rolled_back() {
    let env = create_with_signalled_add("INT");

    env.assert_nothing_created();
    assert_next_add_succeeds(&env);
}

#[test]
fn killed_add_is_completed_by_next_add() {
    let env = create_with_signalled_add("KILL");

    assert_next_add_succeeds(&env);
}

#[test]
fn add_completes_submodule_whose_checkout_was_interrupted() {
    let env = TestEnv::new();
    env.write_script(
        "bin/filter",
        "[ -e ~/started ] || { touch ~/started; sleep 600; }; cat",
    );
    env.sh("git clone -q . ~/lib
        (cd ~/lib; echo 'last filter=slow' >.gitattributes; echo 2 >last; git add .; git commit -qm Add)
        git submodule -q add ~/lib lib
        git commit -qm Submodule
        git config --global filter.slow.smudge filter");
    signal_add_during_checkout(&env, "INT");

    let worktree = env.add_worktree("x");

    assert_eq!(worktree.read("lib/last"), "2\n");
    assert_eq!(worktree.run_git("status --porcelain"), "");
}

//! A worktree is in use while any process has its working directory there.

use std::process::{Child, Stdio};

use expect_test::expect;

use crate::support::{TestEnv, is_process_alive, send_signal, wait_until};

/// A child process that is killed when this value is dropped.
struct RunningProcess(Child);

impl Drop for RunningProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn create_with_merged_worktree() -> TestEnv {
    let env = TestEnv::new();
    env.add_worktree("x").commit_file("sub/a", "1\n");
    env.run_git("merge -q x");
    env
}

/// Starts `program` in `directory`, which is relative to `~/shop.worktrees`, with an open stdin.
fn spawn_in(env: &TestEnv, directory: &str, program: &str, args: &[&str]) -> RunningProcess {
    let mut command = env.command(program);
    command
        .args(args)
        .current_dir(env.worktree_path(directory))
        .stdin(Stdio::piped());
    RunningProcess(command.spawn().unwrap())
}

#[test]
fn foreign_process_blocks_clean() {
    let env = create_with_merged_worktree();
    let _process = spawn_in(&env, "x/sub", "sleep", &["600"]);

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Skipped x: x is in use by sleep (pid [pid])
        Nothing to clean.
        --- exit status: 0
    "#]]);
    assert_eq!(env.get_row("x")["inUse"], true);
}

#[test]
fn foreign_process_blocks_forced_remove() {
    let env = create_with_merged_worktree();
    let process = spawn_in(&env, "x/sub", "sleep", &["600"]);

    let output = env.run_gwt_rejected("remove x --force");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x is in use by sleep (pid [pid])
        hint: Quit what is running there, and try again.
        --- exit status: 1
    "#]]);
    output.assert_stderr_contains(&process.0.id().to_string());
    assert!(env.worktree_path("x").exists());
}

#[test]
fn foreign_process_blocks_merge_until_it_exits() {
    let env = create_with_merged_worktree();
    env.worktree("x").commit_file("b", "1\n");
    let process = spawn_in(&env, "x/sub", "sleep", &["600"]);

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x is in use by sleep (pid [pid])
        hint: Quit what is running there, and try again.
        --- exit status: 1
    "#]]);

    drop(process);
    env.run_gwt("merge x").assert_success();
    assert!(!env.worktree_path("x").exists());
}

#[test]
fn shell_running_a_script_blocks_clean_remove_and_merge() {
    let env = create_with_merged_worktree();
    let process = spawn_in(&env, "x/sub", "sh", &["-c", "read line"]);
    let pid = process.0.id().to_string();

    env.run_gwt("clean --yes")
        .assert_success()
        .assert_stderr_contains(&pid);
    env.run_gwt_rejected("remove x --force")
        .assert_stderr_contains(&pid);
    env.worktree("x").commit_file("b", "1\n");
    env.run_gwt_rejected("merge x").assert_stderr_contains(&pid);
    assert_eq!(env.get_row("x")["inUse"], true);
}

#[test]
fn idle_shell_blocks_clean_but_not_remove() {
    let env = create_with_merged_worktree();
    let _shell = spawn_in(&env, "x/sub", "bash", &["--norc"]);

    let output = env.run_gwt("clean --yes");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Skipped x: x is in use by bash (pid [pid])
        Nothing to clean.
        --- exit status: 0
    "#]]);
    assert!(env.worktree_path("x").exists());

    // The shell counts as busy until it has finished starting.
    wait_until("gwt remove to succeed", || {
        env.run_gwt("remove x").code == 0
    });
}

#[test]
fn caller_and_its_pipeline_do_not_block_remove() {
    let env = create_with_merged_worktree();

    let output = env.run_shell("cd_worktree x; sh -c 'gwt remove . 2>&1 | cat | cat; :'");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Removed x and its branch. The trash keeps it for 14 days: gwt restore x
        Your shell is in a removed directory: cd ~/shop (with `gwt shell-init`, gwt does that for you)
        --- exit status: 0
    "#]]);
    assert!(!env.worktree_path("x").exists());
}

#[test]
fn process_in_worktree_with_same_path_prefix_does_not_block_remove() {
    let env = create_with_merged_worktree();
    env.add_worktree("x2");
    let _process = spawn_in(&env, "x2", "sleep", &["600"]);

    env.run_gwt("remove x").assert_success();

    assert!(!env.worktree_path("x").exists());
}

#[test]
fn agent_that_outlives_killed_gwt_blocks_remove() {
    let env = TestEnv::with_agent("exec sleep 600");
    let mut command = env.command("gwt");
    command
        .args(["run", "x", "-a", "a"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let gwt = RunningProcess(command.spawn().unwrap());
    let agent_pid = env.wait_for_call(0).pid;
    drop(gwt);

    let output = env.run_gwt("remove x");
    send_signal(&agent_pid, "KILL");

    output.assert_failure(agent_pid.trim());
    wait_until("the agent to exit", || !is_process_alive(&agent_pid));
    env.run_gwt("remove x").assert_success();
}

#[test]
fn background_git_maintenance_does_not_block_remove() {
    let env = create_with_merged_worktree();
    env.run_git("repack -q");
    env.commit_file("newer", "1\n");
    env.run_git("repack -q");
    env.run_git("config gc.auto 1");
    env.run_git("config gc.autoPackLimit 1");
    // git blocks in this hook, which runs in another directory, until the environment is deleted.
    env.write_script(
        "shop/.git/hooks/pre-auto-gc",
        "cd /; touch ~/lock; while [ -e ~/lock ]; do sleep 0.01; done; exit 1",
    );
    let _gc = spawn_in(&env, "x/sub", "git", &["gc", "--auto", "--quiet"]);
    wait_until("the hook to start", || env.path("lock").exists());

    env.run_gwt("remove x").assert_success();

    assert!(!env.worktree_path("x").exists());
}

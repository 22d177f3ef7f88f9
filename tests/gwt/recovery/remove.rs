//! `gwt remove` and `gwt restore` lose nothing when they are killed at any git write.

use crate::support::TestEnv;

const GIT_WRITES: &str = "' update-ref '*|' config --add '*|' config --remove-section '*";

/// For each step, runs `setup_script` and then kills `gwt ARGS` at that step. Asserts that the
/// worktree is unchanged or can be restored unchanged, even after garbage collection.
fn assert_kill_loses_nothing(setup_script: &str, args: &str) {
    for step in 0.. {
        let env = TestEnv::new();
        env.add_merged_worktree("x");
        let worktree = env.worktree("x");
        worktree.run_git("branch -u main");
        worktree
            .write("staged", "s\n")
            .write("untracked", "u\n")
            .run_git("add staged");
        let state_before = env.describe_worktree("x");
        env.sh(setup_script);

        let output = env.run_gwt_killed_at(step, GIT_WRITES, args);

        env.run_git("worktree prune");
        env.run_git("gc -q --prune=now");
        env.run_gwt("list").assert_success();
        if !worktree.path.exists() {
            env.run_gwt("restore x").assert_success();
        }
        assert_eq!(
            env.describe_worktree("x"),
            state_before,
            "killed at step {step}"
        );

        if !output.was_killed() {
            output.assert_success();
            assert!(step > 3, "the pattern matched only {step} steps");
            break;
        }
    }
}

#[test]
fn killed_remove_loses_nothing() {
    assert_kill_loses_nothing(":", "remove x --force");
}

#[test]
fn killed_restore_loses_nothing() {
    assert_kill_loses_nothing("gwt remove x --force", "restore");
}

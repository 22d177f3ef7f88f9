//! `gwt merge`, `gwt pick` and `gwt delegate` can be repeated after a kill at any git write.

use crate::support::TestEnv;

const GIT_WRITES: &str =
    "*' update-ref '*|*' add '*|*' commit '*|*' merge '*|*' branch '*|*' reset '*|*' remove '*";

/// Part of the name of the temporary worktree in which gwt merges into a branch that is not
/// checked out.
const TEMPORARY_WORKTREE_NAME: &str = "merging";

/// The command that gwt suggests for a target worktree with a half-finished squash.
const RESET_COMMAND: &str = "git reset --merge";

/// For each step, runs `setup_script` in a new environment, kills `gwt ARGS` at that step, and
/// calls `verify`. The last iteration lets the command finish.
fn kill_at_every_step(setup_script: &str, args: &str, verify: impl Fn(&TestEnv)) {
    for step in 0.. {
        let env = TestEnv::with_diverged_worktree_and_agents();
        env.sh(setup_script);

        let output = env.run_gwt_killed_at(step, GIT_WRITES, args);
        println!("killed `gwt {args}` at step {step}");

        let listings = env.sh("gwt list; gwt runs; gwt trash");
        assert!(!listings.contains(TEMPORARY_WORKTREE_NAME), "{listings}");
        verify(&env);

        if !output.was_killed() {
            output.assert_success();
            assert!(step > 1, "the pattern matched only {step} steps");
            break;
        }
    }
}

#[track_caller]
fn assert_repeated_merge_completes(env: &TestEnv) {
    if env.worktree_path("x").exists() {
        env.run_gwt("merge x -m Work").assert_success();
    }

    assert_eq!(env.run_git("show main:a main:b"), "1\nstaged\nunstaged");
    assert_eq!(env.run_git("status -s"), "");
    assert_eq!(
        env.run_git("log --no-merges --grep=Work --format=%s main"),
        "Work"
    );
}

#[test]
fn killed_merge_completes_when_repeated() {
    kill_at_every_step(":", "merge x -m Work", assert_repeated_merge_completes);
}

#[test]
fn killed_merge_in_temporary_worktree_completes_when_repeated() {
    kill_at_every_step(
        "git switch -qc elsewhere",
        "merge x -m Work",
        assert_repeated_merge_completes,
    );
}

#[test]
fn killed_squash_completes_after_suggested_reset() {
    let args = "merge x --squash -m Work";
    kill_at_every_step(":", args, |env| {
        if !env.run_git("status -s").is_empty() {
            env.run_gwt(args).assert_failure(RESET_COMMAND);
            env.sh(RESET_COMMAND);
        }
        if env.worktree_path("x").exists() {
            env.run_gwt(args).assert_success();
        }

        assert_eq!(env.sh("cat a b"), "1\nstaged\nunstaged");
        assert_eq!(env.run_git("log --format=%s"), "Work\nm\nFirst");
        assert_eq!(env.run_git("status -s"), "");
    });
}

#[test]
fn killed_pick_keeps_every_attempt() {
    kill_at_every_step("gwt race r -a a -a b -p go", "pick r-a -m Work", |env| {
        for branch in ["r-a", "r-b"] {
            if !env.worktree_path(branch).exists() {
                env.run_gwt(["restore", branch]).assert_success();
            }
            assert_eq!(env.worktree(branch).read("made"), format!("{branch}\n"));
        }
    });
}

#[test]
fn killed_delegate_leaves_branch_usable() {
    let args = "delegate y -a a -p go";
    kill_at_every_step(":", args, |env| {
        assert_eq!(env.run_gwt(args).assert_success().stdout, "Done\n");
        assert_eq!(env.add_worktree("y").run_git("status -s"), "?? made");
    });
}

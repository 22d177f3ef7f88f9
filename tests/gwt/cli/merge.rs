//! `gwt merge` merges a branch completely, or changes nothing.

use expect_test::expect;

use crate::support::{CommandOutput, TestEnv};

/// Matches the lines in which git explains a failed commit. They differ between git versions.
const GIT_MESSAGE_LINES: &str =
    r"(?m)^(Not committing merge|error: gpg|\(no gpg output|fatal:).*\n";

/// Describes the refs, the worktrees, and the changes in the main worktree and in `x`.
fn describe_repository(env: &TestEnv) -> String {
    env.sh("git for-each-ref
        git worktree list
        for path in . ~/shop.worktrees/x; do git -C $path status; git -C $path diff; done")
}

/// Runs `gwt merge x -m Work OPTIONS` and asserts that it fails and changes nothing.
#[track_caller]
fn run_failing_merge(env: &TestEnv, options: &str) -> CommandOutput {
    let state_before = describe_repository(env);
    let output = env
        .run_gwt(&format!("merge x -m Work {options}"))
        .assert_exit_code(1);
    assert_eq!(describe_repository(env), state_before, "{output:?}");
    output.replace_matches(GIT_MESSAGE_LINES, "")
}

/// Installs a hook that accepts commits in the worktree `x` and rejects them everywhere else.
fn install_target_rejecting_hook(env: &TestEnv, name: &str) {
    env.write_script(
        &format!("shop/.git/hooks/{name}"),
        "[ $(pwd) = ~/shop.worktrees/x ]",
    );
}

#[test]
fn merge_lists_uncommitted_files_and_requires_message() {
    let env = TestEnv::with_diverged_worktree();

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          AM b
        error: the uncommitted work of x needs a commit message
        hint: Pass one with -m.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_commits_uncommitted_changes_and_moves_worktree_to_trash() {
    let env = TestEnv::with_diverged_worktree();
    env.write("shop/file", "one\nmine\n");

    let output = env.worktree("x").run_gwt("merge -m '-Add b'");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged x into main. Removed x and its branch. The trash keeps it for 14 days
        --- stderr
        Uncommitted in x:
          AM b
        Your shell is in a removed directory: cd ~/shop (with `gwt shell-init`, gwt does that for you)
        --- exit status: 0
    "#]]);
    assert_eq!(env.run_git("log -2 --format=%s main^2"), "-Add b\na");
    assert_eq!(env.read("shop/b"), "staged\nunstaged\n");
    assert_eq!(env.run_git("status -s"), "M file");
    assert_eq!(env.list_branches(), ["main"]);
    assert!(!env.worktree_path("x").exists());
    env.run_gwt("restore x").assert_success();
}

#[test]
fn merge_updates_base_that_is_remote_or_not_checked_out() {
    let env = TestEnv::new();
    env.sh("git clone -q --bare . ~/origin.git
        git -C ~/origin.git branch dev
        git remote add origin ~/origin.git
        git fetch -q");
    env.add_worktree_with_base("x", "origin/dev")
        .commit_file("a", "1\n");
    env.add_worktree_with_base("y", "origin/dev")
        .commit_file("b", "1\n")
        .commit_file("c", "1\n");
    env.add_worktree_with_base("z", "origin/dev")
        .commit_file("d", "1\n");
    env.write_script("shop/.git/hooks/commit-msg", r#"echo hooked >>"$1""#);

    let output = env.run_gwt("merge x");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged x into dev. Removed x and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    let output = env.run_gwt("merge y --squash -m Both");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Squashed y into dev. Removed y and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);
    let output = env.run_gwt("merge z");
    output.assert_snapshot(expect![[r#"
        --- stdout
        Merged z into dev. Removed z and its branch. The trash keeps it for 14 days
        --- exit status: 0
    "#]]);

    assert_eq!(
        env.run_git("log --first-parent --format=%s dev"),
        "Merge branch 'z' into devhooked\nBoth hooked\na\nFirst"
    );
    let first_commit = env.rev_parse("dev~3");
    assert_eq!(env.rev_parse("main"), first_commit);
    assert_eq!(env.run_git("-C ../origin.git rev-parse dev"), first_commit);
    assert_eq!(env.count_worktrees(), 1);
}

#[test]
fn merge_rejects_conflict() {
    let env = TestEnv::with_diverged_worktree();
    env.commit_file("b", "theirs\n");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: x conflicts with main, so nothing was changed:
          b
        hint: Merge main into x in its worktree, resolve the conflicts there, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_rejects_overwriting_untracked_file() {
    let env = TestEnv::with_diverged_worktree();
    env.write("shop/a", "mine\n");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          a
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_rejects_overwriting_ignored_file() {
    let env = TestEnv::with_diverged_worktree();
    env.write("shop/.git/info/exclude", "a\n");
    env.write("shop/a", "mine\n");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          a
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);
    assert_eq!(env.read("shop/a"), "mine\n");
}

#[test]
fn squash_rejects_target_with_staged_changes() {
    let env = TestEnv::with_diverged_worktree();
    env.main_worktree().write("s", "mine\n").run_git("add s");

    let output = run_failing_merge(&env, "--squash");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          AM b
        error: main has staged changes, which would end up in the merge's commit
        hint: Commit or unstage them, and try again.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_rejects_target_during_bisect() {
    let env = TestEnv::with_diverged_worktree();
    env.run_git("bisect start");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: main is in the middle of a bisect
        hint: Finish or abort it in ~/shop first.
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_rolls_back_when_signing_fails() {
    let env = TestEnv::with_diverged_worktree();
    env.run_git("config commit.gpgSign true");
    env.run_git("config gpg.program false");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          AM b
        error: x was not merged, and is as it was (uncommitted: b): git did not create the commit, for the reason that it or a hook gives above
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_rolls_back_when_pre_merge_commit_hook_fails() {
    let env = TestEnv::with_diverged_worktree();
    env.write("shop/file", "one\nmine\n");
    install_target_rejecting_hook(&env, "pre-merge-commit");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          AM b
        error: x was not merged, and is as it was (uncommitted: b): git did not create the commit, for the reason that it or a hook gives above
        --- exit status: 1
    "#]]);
}

#[test]
fn squash_rolls_back_when_pre_commit_hook_fails() {
    let env = TestEnv::with_diverged_worktree();
    env.write("shop/file", "one\nmine\n");
    install_target_rejecting_hook(&env, "pre-commit");

    let output = run_failing_merge(&env, "--squash");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          AM b
        error: x was not merged, and is as it was (uncommitted: b): git did not create the commit, for the reason that it or a hook gives above
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_in_temporary_worktree_rolls_back_when_commit_msg_hook_fails() {
    let env = TestEnv::with_diverged_worktree();
    env.run_git("switch -qc elsewhere");
    install_target_rejecting_hook(&env, "commit-msg");

    let output = run_failing_merge(&env, "");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
          AM b
        error: x was not merged, and is as it was (uncommitted: b): git did not create the commit, for the reason that it or a hook gives above
        --- exit status: 1
    "#]]);
}

#[test]
fn merge_names_fast_forward_only_setting_as_cause() {
    let mut snapshots = String::new();
    for setting in ["merge.ff only", "branch.main.mergeOptions --ff-only"] {
        let env = TestEnv::new();
        env.add_worktree("x").commit_file("a", "1\n");
        env.commit_file("b", "1\n");
        env.run_git(&format!("config -- {setting}"));

        snapshots += &env.run_gwt_rejected("merge x").format_snapshot();

        env.run_gwt("merge x --squash").assert_success();
        assert_eq!(env.read("shop/a"), "1\n");
    }
    expect![[r#"
        --- stderr
        error: merge.ff allows only a fast-forward, and main has commits that x lacks
        hint: Rebase x onto main, or merge with --squash.
        --- exit status: 1
        --- stderr
        error: branch.main.mergeOptions allows only a fast-forward, and main has commits that x lacks
        hint: Rebase x onto main, or merge with --squash.
        --- exit status: 1
    "#]].assert_eq(&snapshots);
}

#[test]
fn merge_rejects_branch_whose_earlier_merge_was_reverted() {
    let env = TestEnv::new();
    let worktree = env.add_worktree("x");
    worktree.commit_file("a", "1\n");
    env.run_git("merge -q --no-ff --no-edit x");
    env.run_git("revert --no-edit -m 1 HEAD");
    worktree.commit_file("b", "1\n");

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: commits of x were merged into main and then reverted, and a merge would not restore them
        hint: In its worktree, merge main and revert the revert; then try again.
        --- exit status: 1
    "#]]);

    worktree.run_git("merge -q --no-edit main");
    worktree.run_git("revert --no-edit main");
    env.run_gwt("merge x").assert_success();
    assert_eq!(env.list_tree("main"), ["a", "b", "file"]);
}

/// Runs `script` in a mount namespace that has a 1 MiB file system at `~/disk`.
#[cfg(target_os = "linux")]
fn run_with_small_disk(env: &TestEnv, script: &str) -> CommandOutput {
    let mount = "mkdir -p ~/disk; mount -t tmpfs -o size=1m none ~/disk";
    env.write("script", format!("{mount}\n{script}"));
    env.run_shell("unshare --map-root-user --mount sh -e ~/script")
}

#[cfg(target_os = "linux")]
#[test]
fn merge_checks_disk_space_before_writing() {
    let env = TestEnv::with_diverged_worktree();
    if !env.require_program("unshare") || !env.require_program("mount") {
        return;
    }
    if run_with_small_disk(&env, ":").code != 0 {
        return crate::support::skip_unsupported_system("mount namespaces are not permitted");
    }

    // The file system exists only while the script runs, so the script prints the state.
    let script = "cp -a .git ~/disk
        mount --bind ~/disk/.git .git
        cd ~/shop
        head -c 20000 /dev/zero >~/disk/reserve
        cat /dev/zero >~/disk/fill 2>/dev/null || rm ~/disk/reserve

        gwt merge x -m Work || echo \"exit status $?\"
        git status -s
        git -C ../shop.worktrees/x status -s

        rm ~/disk/fill
        gwt merge x -m Work >/dev/null 2>&1
        cat a";
    let output = run_with_small_disk(&env, script);
    output.assert_snapshot(expect![[r#"
        --- stdout
        exit status 1
        AM b
        1
        --- stderr
        error: the merge needs about [size] and the disk has [size], so nothing was changed
        hint: Free some space and try again; `gwt trash` shows how much gwt is keeping.
        --- exit status: 0
    "#]]);
    assert_eq!(output.stdout, "exit status 1\nAM b\n1\n");
}

#[test]
fn merge_keeps_branch_that_merged_config_makes_long_lived() {
    let env = TestEnv::new();
    env.add_worktree("staging")
        .commit_file(".gwt/config.json", r#"{"longLivedBranches": ["staging"]}"#);

    env.run_gwt("merge staging").assert_success();

    assert_eq!(env.list_branches(), ["main", "staging"]);
}

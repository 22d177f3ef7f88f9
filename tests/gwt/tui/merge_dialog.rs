//! The dialog that merges the selected branch.

use expect_test::expect;

use crate::support::{TestEnv, run_tui_test};

/// Creates the worktree `x`, which has committed `a` and has staged and unstaged lines in `b`.
/// `main` has committed `m` since.
fn create_env() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.add_worktree("x")
        .sh("commit_file a 1; echo staged >b; git add b; echo unstaged >>b");
    env.commit_file("m", "1\n");
    env
}

#[test]
fn dialog_lists_uncommitted_files_and_requires_message() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui();

        tui.press("/x<tab>m<enter>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                       +3 *     ↑1 ↓1  now │
            │                                                                              │
              ╭ Merge x into main ───────────────────────────────────────────────────────╮
              │ 1 commit, and these files, which are committed first:                    │
              │   AM b                                                                   │
              │                                                                          │
              │ As       a merge; then the worktree moves to the trash                   │
              │ Message  for the uncommitted changes                                     │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │ +1                                                                           │
            │ ↓ 5 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             the uncommitted changes need a commit message
             enter merge  tab toggle squash  esc cancel  f1 help
        "#]]);
        assert_eq!(env.run_git("log --format=%s"), "m\nFirst");
    });
}

#[test]
fn squash_merge_uses_typed_message() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui();

        tui.press("/x<tab>mAll of it<tab><enter>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │  Nothing matches.                                                            │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭──────────────────────────────────────────────────────────────────────────────╮
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Squashed x into main. Removed x and its branch. The trash keeps it for 14 days
             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.run_git("log --format=%s"), "All of it\nm\nFirst");
        assert_eq!(env.list_tree("main"), ["a", "b", "file", "m"]);
    });
}

#[test]
fn merge_is_rejected_if_files_changed_since_dialog_opened() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui();
        tui.press("/x<tab>mAll of it");
        env.worktree("x").write("unseen", "1\n");

        tui.press("<enter>");

        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                       +4 *     ↑1 ↓1  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ a +1  new                                                                    │
            │ b +2  new                                                                    │
            │ unseen +1  untracked                                                         │
            │                                                                              │
            │ a +1  new                                                                    │
            │ ↓ 10 more lines                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             the uncommitted files have changed since they were shown
             Merge again to see them.
             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.run_git("log --format=%s"), "m\nFirst");
    });
}

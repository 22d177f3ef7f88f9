//! The dialogs that remove one worktree or all merged worktrees.

use expect_test::expect;

use crate::support::{BLOCK_SCRIPT, TestEnv, run_tui_test, wait_until};

/// Creates the worktree `x` with the untracked file `unsaved`.
fn create_env() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.add_worktree("x").write("unsaved", "mine\n");
    env
}

#[test]
fn remove_dialog_lists_uncommitted_files_and_can_be_declined() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui();

        tui.press("/x<tab>d");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                         +1 *     new  now │
              ╭ Remove? ─────────────────────────────────────────────────────────────────╮
              │ x has 1 uncommitted file:                                                │
              │   ?? unsaved                                                             │
              │                                                                          │
              │ Everything moves to the trash, and u restores it.                        │
              │                                                                          │
              │ Remove the worktree? (y/n)                                               │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("n");
        assert_eq!(env.worktree("x").read("unsaved"), "mine\n");
    });
}

#[test]
fn confirmed_removal_can_be_undone() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press("jdy");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                  now   │
            │▌ ▸ 1 branch                                                                  │
            │  Press p to give an agent a task, or n to create a branch.                   │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Removed x; its branch was kept (new, not merged). The trash keeps it for 14
             days; u restores it.
             enter show/hide  p new task  a launch  n branch  : commands  ? help  q quit
        "#]]);
        assert!(!env.worktree_path("x").exists());

        tui.press("u");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │▌ x                                                         +1 *     new  now │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Restored x in ~/shop.worktrees/x
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.worktree("x").read("unsaved"), "mine\n");
    });
}

#[test]
fn clean_dialog_removes_merged_worktrees() {
    run_tui_test(|| {
        let env = create_env();
        env.add_merged_worktree("done");
        let mut tui = env.open_tui();

        tui.press("C");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  done                                                            merged  now │
            │  x                                                      +1 *     new ↓1  now │
              ╭ Clean ───────────────────────────────────────────────────────────────────╮
              │ done  ~/shop.worktrees/done                                              │
              │                                                                          │
              │ Move these to the trash? (y/n)                                           │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  x                                                      +1 *     new ↓1  now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────────── ~/shop ╮
            │ No uncommitted changes.                                                      │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Moved 1 of 1 to the trash; T shows it.
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.list_branches(), ["main", "x"]);
    });
}

#[test]
fn clean_shows_progress_and_can_be_cancelled() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        for branch in ["a", "b", "c"] {
            env.add_merged_worktree(branch);
        }
        env.write_script(
            "shop/.git/hooks/reference-transaction",
            &format!("case $(cat) in *refs/heads/b*) touch ~/blocked; {BLOCK_SCRIPT};; esac"),
        );
        let mut tui = env.open_tui();

        tui.press("C").queue_keys("y").wait_for_text("1 of 3");
        wait_until("the deletion of b", || env.path("blocked").exists());
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  c                                                               merged  now │
            │  ▸ 1 branch                                                                  │
            ╰──────────────────────────────────────────────────────────────────────────────╯
              ╭ Moving to the trash ─────────────────────────────────────────────────────╮
              │ 1 of 3  ━━━━━━━━━━━━━━━━━━━━━─────────────────────────────────────────── │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc cancel  ? help
        "#]]);

        tui.queue_keys("<esc>").wait_for_text_absent("1 of 3");
        env.unblock_scripts();
        tui.wait_until_idle();
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  c                                                               merged  now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────────── ~/shop ╮
            │ No uncommitted changes.                                                      │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Moved 2 of 3 to the trash; T shows it.
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.list_branches(), ["c", "main"]);
    });
}

#[test]
fn late_clean_confirmation_does_not_open_over_text_field() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("x").commit_file("x", "1\n");
        env.run_git("merge x");
        env.intercept_git(&format!("[ ! -e ~/slow ] || {{ {BLOCK_SCRIPT}; }}"));
        let mut tui = env.open_tui();
        env.write("slow", "");
        tui.queue_keys("Cn").wait_for_text("New branch");

        env.unblock_scripts();

        tui.wait_until_idle()
            .assert_text("was not asked")
            .press("y");
        assert_eq!(env.list_branches(), ["main", "x"]);
    });
}

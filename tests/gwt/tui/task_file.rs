//! Creating a task file from the dashboard.

use expect_test::expect;

use super::write_setup_script;
use crate::support::{BLOCK_SCRIPT, TestEnv, run_tui_test};

#[test]
fn task_file_is_created_without_suspending_screen() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press("t");
        tui.assert_snapshot(expect![[r#"
            ╭ New task ────────────────────────────────────────────────────────────────────╮
            │ the goal; every agent in the worktree is told to keep the task file current  │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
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

             enter submit  ctrl-j newline  esc cancel  f1 help
        "#]]);

        tui.press("Paint it<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main 0/1                                                                now │
            │  Press p to give an agent a task, or n to create a branch.                   │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log │ Task ─────────────────────────────────────────────────── ~/shop ╮
            │ # Goal                                                                       │
            │                                                                              │
            │ Paint it                                                                     │
            │                                                                              │
            │ ## Plan                                                                      │
            │                                                                              │
            │ ↓ 5 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert!(env.read("shop/.gwt/task.md").contains("Paint it"));
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn setup_of_missing_worktree_runs_in_progress_dialog() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.run_git("branch x");
        write_setup_script(&env, &format!("echo Installing; {BLOCK_SCRIPT}"));
        let mut tui = env.open_tui();

        tui.press("/x<tab>tPaint it")
            .queue_keys("<enter>")
            .wait_for_text("Installing");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                                  new  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
              ╭ Preparing x ─────────────────────────────────────────────────────────────╮
              │ x: new worktree, in ~/shop.worktrees/x                                   │
              │ Setup 1/1: install                                                       │
              │ Installing                                                               │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc cancel  ? help
        "#]]);

        env.unblock_scripts();
        tui.wait_until_idle();
        assert!(env.worktree("x").read(".gwt/task.md").contains("Paint it"));
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn selection_follows_branch_to_its_new_worktree() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.run_git("branch x");
        let mut tui = env.open_tui();

        tui.press("j<enter>jtPaint it<enter>");

        tui.assert_text("▌ x 0/1").assert_text("# Goal");
    });
}

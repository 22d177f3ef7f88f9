//! Comparing the attempts of a finished race, and picking one.

use expect_test::expect;

use crate::support::{TestEnv, run_tui_test};
use crate::tui::create_env_with_headless_agents;

/// Creates an environment with the finished race `x`, in which only `b` has passed the check.
fn create_env_with_race() -> TestEnv {
    let env = create_env_with_headless_agents("");
    env.run_gwt("race x -a a -a b -p go --check 'grep b result'")
        .assert_success();
    env
}

#[test]
fn comparison_selects_attempt_that_passed_check() {
    run_tui_test(|| {
        let env = create_env_with_race();
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("R");

        tui.assert_snapshot(expect![[r#"
            ╭ Race x ─ 2 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        A                                  ▸ B                                │
            │ State  succeeded                          succeeded                          │
            │ Check  failed                             passed                             │
            │ Diff   +1 -0                              +1 -0                              │
            │ Time   [time]                             [time]                             │
            │ Cost                                                                         │
            │ Answer I am a                             I am b                             │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff ─ x-b ──────────────────────────────────────────────────────────────────╮
            │ result +1  untracked                                                         │
            │ +b                                                                           │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter pick  K keep  right next  a answer  esc back  ? help
        "#]]);
    });
}

#[test]
fn comparison_shows_diff_and_answer_of_selected_attempt() {
    run_tui_test(|| {
        let env = create_env_with_race();
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("Rh").assert_text("+a").press("a");

        tui.assert_snapshot(expect![[r#"
            ╭ Race x ─ 1 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        ▸ A                                B                                  │
            │ State  succeeded                          succeeded                          │
            │ Check  failed                             passed                             │
            │ Diff   +1 -0                              +1 -0                              │
            │ Time   [time]                             [time]                             │
            │ Cost                                                                         │
            │ Answer I am a                             I am b                             │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Answer ─ x-a ────────────────────────────────────────────────────────────────╮
            │ I am a                                                                       │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter pick  K keep  right next  a answer  esc back  ? help
        "#]]);
    });
}

#[test]
fn picking_attempt_merges_it_and_removes_others() {
    run_tui_test(|| {
        let env = create_env_with_race();
        let mut tui = env.open_tui();

        tui.press("Rh<enter>");
        tui.assert_snapshot(expect![[r#"
            ╭ Race x ─ 1 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        ▸ A                                B                                  │
            │ State  succeeded                          succeeded                          │
            │ Check  failed                             passed                             │
              ╭ Merge x-a into main ─────────────────────────────────────────────────────╮
              │ These files are committed first:                                         │
              │   ?? result                                                              │
              │                                                                          │
              │ As       a merge; then all attempts move to the trash                    │
              │ Message  for the uncommitted changes                                     │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter merge  tab toggle squash  esc cancel  f1 help
        "#]]);

        tui.press("Take a<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
            │  Press p to give an agent a task, or n to create a branch.                   │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────────── ~/shop ╮
            │ No uncommitted changes.                                                      │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Merged x-a into main. Removed x-a and its branch. The trash keeps it for 14
             days. Moved 1 other attempt to the trash
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.read("shop/result"), "a\n");
        assert_eq!(env.list_branches(), ["main"]);
    });
}

#[test]
fn keeping_attempt_removes_others_without_merging() {
    run_tui_test(|| {
        let env = create_env_with_race();
        let mut tui = env.open_tui();

        tui.press("RK").assert_text("Keep only x-b?").press("n");
        assert_eq!(env.list_branches(), ["main", "x-a", "x-b"]);

        tui.press("Ky")
            .assert_text("Moved 1 other attempt to the trash");
        assert_eq!(env.list_branches(), ["main", "x-b"]);
        assert_eq!(env.worktree("x-b").read("result"), "b\n");
        assert!(!env.path("shop/result").exists());
    });
}

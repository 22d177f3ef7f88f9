//! The screen that lists trash entries.

use expect_test::expect;
use serde_json::json;

use crate::support::{TestEnv, run_tui_test};

/// Creates an environment in which the merged worktree `done` is in the trash.
fn create_env() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.add_merged_worktree("done");
    env.run_gwt("remove done").assert_success();
    env
}

#[test]
fn trash_screen_restores_selected_entry() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press("T");
        tui.assert_snapshot(expect![[r#"
            ╭ Trash ─ [size] ──────────────────────────────────────────────────────────────╮
            │ ▌ done                                   just now     [size]  kept for 14d   │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter restore  D empty  esc back  ? help
        "#]]);

        tui.press("<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │▌ done                                                            merged  now │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Restored done in ~/shop.worktrees/done
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.worktree("done").read("done"), "1\n");
    });
}

#[test]
fn trash_is_emptied_after_confirmation() {
    run_tui_test(|| {
        let env = create_env();
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press("TD");
        tui.assert_snapshot(expect![[r#"
            ╭ Trash ─ [size] ──────────────────────────────────────────────────────────────╮
            │ ▌ done                                   just now     [size]  kept for 14d   │
              ╭ Empty the trash? ────────────────────────────────────────────────────────╮
              │ The trash has 1 removal. A deleted one cannot be restored.               │
              │                                                                          │
              │ Delete all entries permanently? (y/n)                                    │
              ╰──────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("yT");
        tui.assert_snapshot(expect![[r#"
            ╭ Trash ─ [size] ──────────────────────────────────────────────────────────────╮
            │ The trash is empty. What you remove is kept here.                            │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter restore  D empty  esc back  ? help
        "#]]);
        assert_eq!(env.run_gwt_json("trash --json"), json!([]));
    });
}

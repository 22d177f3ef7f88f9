//! Marking several rows, to remove or stop them.

use expect_test::expect;

use super::{create_env_with_agent, write_setup_script};
use crate::support::{BLOCK_SCRIPT, STATE_REPORTER, TestEnv, run_tui_test};

#[test]
fn marked_rows_are_removed_after_one_confirmation() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("clean");
        env.add_worktree("dirty").write("notes", "1\n");
        env.add_worktree("unmarked");
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press("V/clean<esc>V/dirty<esc>Vd");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees · 3 marked ────────────────────────────────────────────────────────╮
            │  ■ main                                                                  now │
              ╭ Remove? ─────────────────────────────────────────────────────────────────╮
              │ clean                                                                    │
              │ dirty has 1 uncommitted file:                                            │
              │   ?? notes                                                               │
              │                                                                          │
              │ These are kept:                                                          │
              │   main (main is in the main checkout, which is never removed)            │
              │                                                                          │
              │ Everything moves to the trash, and T restores it.                        │
              │                                                                          │
              │ Remove these 2? (y/n)                                                    │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);
        tui.press("y").assert_text("Moved 2 of 2 to the trash");

        assert!(!env.worktree_path("clean").exists());
        assert!(!env.worktree_path("dirty").exists());
        assert!(env.worktree_path("unmarked").exists());
        env.run_gwt("restore dirty").assert_success();
        assert_eq!(env.read("shop.worktrees/dirty/notes"), "1\n");
    });
}

#[test]
fn work_that_appears_after_the_confirmation_is_kept() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let late = env.add_worktree("late");
        env.add_worktree("other");
        let mut tui = env.open_tui();
        tui.press("jVVd").assert_text("Remove these 2?");

        late.write("notes", "1\n");
        tui.press("y").assert_text("Moved 1 of 2 to the trash");

        assert_eq!(env.read("shop.worktrees/late/notes"), "1\n");
        assert!(!env.worktree_path("other").exists());
    });
}

#[test]
fn escape_unmarks_all_rows() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("x");
        let mut tui = env.open_tui();
        let original_screen = tui.screen_text();

        tui.press("VV").assert_text("2 marked");
        tui.press("<esc>g");

        assert_eq!(tui.screen_text(), original_screen);
    });
}

#[test]
fn marked_agents_are_stopped_and_others_keep_running() {
    run_tui_test(|| {
        let env = create_env_with_agent(STATE_REPORTER);
        if !env.require_program("tmux") {
            return;
        }
        for branch in ["one", "two", "three"] {
            env.run_gwt(&format!("run {branch} -a a --detach"))
                .assert_success();
        }
        let mut tui = env.open_tui();

        tui.press("/one<esc>V/two<esc>Vx")
            .assert_text("Stop 2 agents?");
        tui.press("y");

        let sessions = env.run_gwt_json("ps --json");
        assert_eq!(sessions.as_array().unwrap().len(), 1);
        assert_eq!(sessions[0]["branch"], "three");
    });
}

#[test]
fn mark_stays_when_agent_of_its_row_is_stopped() {
    run_tui_test(|| {
        let env = create_env_with_agent(STATE_REPORTER);
        if !env.require_program("tmux") {
            return;
        }
        env.add_worktree("next");
        env.run_gwt("run marked -a a --detach").assert_success();
        let mut tui = env.open_tui();
        tui.press("/marked<esc>V").wait_for_text("1 idle");

        env.run_gwt("stop marked").assert_success();

        tui.wait_for_text_absent("1 idle").assert_text("■ marked");
    });
}

#[test]
fn launch_that_starts_before_the_confirmation_is_stopped() {
    run_tui_test(|| {
        let env = create_env_with_agent(STATE_REPORTER);
        if !env.require_program("tmux") {
            return;
        }
        env.run_gwt("run early -a a --detach").assert_success();
        write_setup_script(&env, &format!("echo Installing; {BLOCK_SCRIPT}"));
        let mut tui = env.open_tui();
        tui.queue_keys("plate<enter>").wait_for_text("Installing");
        tui.queue_keys("VVx").wait_for_text("Stop 2 agents?");

        env.unblock_scripts();
        tui.wait_for_text("2 idle").press("y");

        assert_eq!(env.session_count(), 0);
    });
}

#[test]
fn removal_stops_idle_agent_after_one_confirmation() {
    run_tui_test(|| {
        let env = create_env_with_agent(STATE_REPORTER);
        if !env.require_program("tmux") {
            return;
        }
        env.run_gwt("run x -a a --detach").assert_success();
        env.wait_for_session_state("x", "idle");
        env.write("shop.worktrees/x/notes", "1\n");
        let mut tui = env.open_tui();

        tui.press("jd")
            .assert_text("A on x is idle, and is stopped first.");
        tui.press("y").assert_text("Removed x");

        assert_eq!(env.session_count(), 0);
        assert!(!env.worktree_path("x").exists());
    });
}

//! The dashboard's commands for background agents: reply, stop and restart.

use expect_test::expect;

use super::create_env_with_agent;
use crate::support::{STATE_REPORTER, TestEnv, is_process_alive, run_tui_test};

/// Creates an environment with an idle session on `x`. If tmux is not installed, reports the test
/// as skipped and returns `None`.
fn create_env_with_session() -> Option<TestEnv> {
    let env = create_env_with_agent(STATE_REPORTER);
    if !env.require_program("tmux") {
        return None;
    }
    env.run_gwt("run x -a a --detach").assert_success();
    env.wait_for_session_state("x", "idle");
    Some(env)
}

#[test]
fn reply_is_sent_without_attaching() {
    run_tui_test(|| {
        let Some(env) = create_env_with_session() else {
            return;
        };
        let mut tui = env.open_tui();

        tui.press("/x<tab>iworking");
        tui.wait_for_snapshot(expect![[r#"
            ╭ Reply to A on x ─────────────────────────────────────────────────────────────╮
            │ working                                                                      │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Agent │ Diff │ Log ────────────────────────────────── A · ~/shop.worktrees/x ╮
            │ ready                                                                        │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter submit  ctrl-j newline  esc cancel  f1 help
        "#]]);

        tui.press("<enter>").wait_for_text("1 working");
        assert_eq!(env.read("agent-input"), "working\n");
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn refused_reply_is_offered_again() {
    run_tui_test(|| {
        let Some(env) = create_env_with_session() else {
            return;
        };
        env.run_gwt("send x blocked:kind=permission")
            .assert_success();
        env.wait_for_session_state("x", "waiting");
        let mut tui = env.open_tui();

        tui.press("wiuse the staging database<enter>");

        tui.press("i").assert_text("│ use the staging database");
        assert_eq!(env.read("agent-input"), "blocked:kind=permission\n");
    });
}

#[test]
fn waiting_agent_is_notified_once() {
    run_tui_test(|| {
        let Some(env) = create_env_with_session() else {
            return;
        };
        let mut tui = env.open_tui_with_size(80, 10);

        env.run_gwt("send x blocked").assert_success();

        tui.wait_for_text("1 waiting").wait_until_idle();
        tui.assert_snapshot(expect![[r#"
             gwt  shop                                                            1 waiting
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  x    ◆ waiting  A  ready · blocked                                  new now │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             A on x is waiting; w selects it
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(tui.get_notifications(), ["A on x is waiting"]);
    });
}

#[test]
fn session_is_stopped_after_confirmation() {
    run_tui_test(|| {
        let Some(env) = create_env_with_session() else {
            return;
        };
        let mut tui = env.open_tui();

        tui.press("/x<tab>x");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop                                                               1 idle
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x     ○ idle      A                                                new  now │
            │                                                                              │
              ╭ Stop? ───────────────────────────────────────────────────────────────────╮
              │ A on x is terminated, with all processes that it started. Its files and  │
              │ its conversation are kept.                                               │
              │                                                                          │
              │ Stop the agent? (y/n)                                                    │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y").assert_text("Stopped A on x");
        assert!(!is_process_alive(&env.last_call().pid));
        assert_eq!(env.session_count(), 0);
    });
}

#[test]
fn interrupted_session_is_restarted_without_suspending_screen() {
    run_tui_test(|| {
        let Some(env) = create_env_with_session() else {
            return;
        };
        env.kill_session_hosts();

        let mut tui = env.open_tui();
        tui.assert_snapshot(expect![[r#"
             gwt  shop                                                        1 interrupted
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  x     ⊘ interrupted  A                                             new  now │
              ╭ Interrupted ─────────────────────────────────────────────────────────────╮
              │ These agents were running when the machine or tmux stopped:              │
              │   A on x                                                                 │
              │                                                                          │
              │ Restart them, each in its own conversation? (y/n)                        │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y").wait_for_text("1 idle");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop                                                               1 idle
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  x     ○ idle      A                                                new  now │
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
             Restarted 1 agent
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.wait_for_call(1).cwd, env.worktree_path("x"));
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

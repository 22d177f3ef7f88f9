//! Jobs that overlap: each reports to its own screen and has its own cancellation.

use expect_test::expect;

use super::race::{read_run_states, start_race};
use super::{create_env_with_headless_agents, write_setup_script};
use crate::support::{BLOCK_SCRIPT, TestEnv, is_process_alive, run_tui_test, wait_until};

#[test]
fn result_does_not_reach_newer_screen_of_same_type() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        for branch in ["older", "newer"] {
            env.add_merged_worktree(branch);
            env.run_gwt(["remove", branch]).assert_success();
        }
        env.write_script(
            "shop/.git/hooks/reference-transaction",
            &format!("case $(cat) in *refs/heads/newer*) touch ~/blocked; {BLOCK_SCRIPT};; esac"),
        );
        let mut tui = env.open_tui_with_size(80, 10);
        // A restore that succeeds closes the trash screen that started it.
        tui.press("T")
            .queue_keys("<enter>")
            .wait_for_text("Working…");
        wait_until("the restore to block", || env.path("blocked").exists());
        // The first key closes the progress dialog, but a restore that has begun is completed.
        tui.queue_keys("<esc><esc>").wait_for_text_absent("older");
        tui.queue_keys("T").wait_for_text("older");

        env.unblock_scripts();
        tui.wait_until_idle();

        tui.assert_snapshot(expect![[r#"
            ╭ Trash ─ [size] ──────────────────────────────────────────────────────────────╮
            │ ▌ older                                  just now     [size]  kept for 14d   │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Restored newer in ~/shop.worktrees/newer
             enter restore  D empty  esc back  ? help
        "#]]);
        assert_eq!(env.list_branches(), ["main", "newer"]);
    });
}

#[test]
fn cancelling_setup_leaves_race_running() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        env.run_git("branch y");
        let script = format!(
            "[ $GWT_BRANCH = y ] || exit 0\n\
             echo $$ >~/setup-pid; echo Installing; {BLOCK_SCRIPT}"
        );
        write_setup_script(&env, &script);
        let mut tui = env.open_tui();
        start_race(&env, &mut tui);
        tui.queue_keys("q/y<tab>tGoal<enter>")
            .wait_for_text("Installing");

        tui.queue_keys("<esc>").wait_for_text_absent("Installing");

        wait_until("the setup to end", || {
            !is_process_alive(&env.read("setup-pid"))
        });
        env.unblock_scripts();
        tui.wait_until_idle();
        assert_eq!(read_run_states(&env), ["x-a succeeded", "x-b succeeded"]);
        assert!(!env.worktree_path("y").join(".gwt/task.md").exists());
    });
}

#[test]
fn stopping_one_race_leaves_another_running() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        let mut tui = env.open_tui();
        start_race(&env, &mut tui);
        tui.queue_keys("qny<enter>").wait_for_text("Launch on y");
        tui.queue_keys("a<ctrl-r>b<tab>go<enter>")
            .wait_for_text("Race y");
        let agent_pids = [2, 3].map(|index| env.wait_for_call(index).pid);

        tui.queue_keys("x").wait_for_text("(y/n)");
        tui.queue_keys("y").wait_for_text_absent("running");

        for pid in agent_pids {
            wait_until("the agent to end", || !is_process_alive(&pid));
        }
        env.unblock_scripts();
        env.run_gwt("wait x-a x-b").assert_success();
        assert_eq!(
            read_run_states(&env),
            [
                "x-a succeeded",
                "x-b succeeded",
                "y-a interrupted",
                "y-b interrupted"
            ]
        );
    });
}

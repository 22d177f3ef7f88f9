//! A race whose attempts are still running. The rest of the UI stays usable.

use expect_test::expect;

use super::{read_run_states, start_race, wait_for_run_states};
use crate::support::{BLOCK_SCRIPT, is_process_alive, run_tui_test, wait_until};
use crate::tui::{create_env_with_headless_agents, write_setup_script};

/// A shell command that runs until the test's home directory is deleted.
const BLOCK_UNTIL_TEST_ENDS: &str = "while [ -d ~/bin ]; do sleep 0.1; done";

#[test]
fn comparison_shows_running_attempts_and_then_their_results() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        let mut tui = env.open_tui_with_size(80, 20);

        start_race(&env, &mut tui);
        tui.wait_for_snapshot(expect![[r#"
            ╭ Race x ─ 1 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        ▸ A                                B                                  │
            │ State  running                            running                            │
            │ Check  -                                  -                                  │
            │ Diff   +0 -0                              +0 -0                              │
            │ Time   [time]                             [time]                             │
            │ Cost                                                                         │
            │ Answer                                                                       │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff ─ x-a ──────────────────────────────────────────────────────────────────╮
            │ The attempt has no changes.                                                  │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             The race x has started, with 2 attempts
             enter pick  K keep  right next  a answer  esc back  x stop  ? help
        "#]]);

        env.unblock_scripts();
        tui.wait_for_snapshot(expect![[r#"
            ╭ Race x ─ 1 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        ▸ A                                B                                  │
            │ State  succeeded                          succeeded                          │
            │ Check  -                                  -                                  │
            │ Diff   +1 -0                              +1 -0                              │
            │ Time   [time]                             [time]                             │
            │ Cost                                                                         │
            │ Answer I am a                             I am b                             │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff ─ x-a ──────────────────────────────────────────────────────────────────╮
            │ result +1  untracked                                                         │
            │ +a                                                                           │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             The race x has started, with 2 attempts
             enter pick  K keep  right next  a answer  esc back  ? help
        "#]]);
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn dashboard_is_usable_while_race_runs() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        env.add_worktree("other");
        let mut tui = env.open_tui();
        start_race(&env, &mut tui);

        tui.queue_keys("q/other<tab>d").wait_for_text("restores it");
        // The order of the attempts' rows depends on when each was first listed.
        tui.queue_keys("<esc>/x-a<tab>");

        tui.wait_for_snapshot(expect![[r#"
             gwt  shop                                                            2 working
            ╭ Worktrees /x-a    ───────────────────────────────────────────────────────────╮
            │▌ x-a   ● working  A  go                                              new now │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Agent │ Diff │ Log ──────────────────────────────── A · ~/shop.worktrees/x-a ╮
            │ “go”                                                                         │
            │ a on x-a                                                                     │
            │ Run [id]          running, [time]                                            │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  x stop  p new task  enter launch  : commands  ? help  q quit
        "#]]);
        assert!(!env.worktree_path("other").exists());
        assert_eq!(read_run_states(&env), ["x-a running", "x-b running"]);
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn stopping_race_terminates_agents_and_keeps_worktrees() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        let mut tui = env.open_tui();
        start_race(&env, &mut tui);

        tui.queue_keys("x").wait_for_text("(y/n)");
        tui.wait_for_snapshot(expect![[r#"
            ╭ Race x ─ 1 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        ▸ A                                B                                  │
            │ State  running                            running                            │
            │ Check  -                                  -                                  │
            │ Diff   +0 -0                              +0 -0                              │
              ╭ Stop? ───────────────────────────────────────────────────────────────────╮
              │ The running agents are terminated. Their worktrees are kept.             │
              │                                                                          │
              │ Stop the race? (y/n)                                                     │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y<home>");
        tui.wait_for_snapshot(expect![[r#"
            ╭ Race x ─ 1 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        ▸ A                                B                                  │
            │ State  interrupted                        interrupted                        │
            │ Check  -                                  -                                  │
            │ Diff   +0 -0                              +0 -0                              │
            │ Time   [time]                             [time]                             │
            │ Cost                                                                         │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff ─ x-a ──────────────────────────────────────────────────────────────────╮
            │ The attempt has no changes.                                                  │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter pick  K keep  right next  a answer  esc back  ? help
        "#]]);
        assert_eq!(
            read_run_states(&env),
            ["x-a interrupted", "x-b interrupted"]
        );
        for index in [0, 1] {
            assert!(!is_process_alive(&env.wait_for_call(index).pid));
        }
        assert_eq!(env.count_worktrees(), 3);
    });
}

#[test]
fn race_continues_after_quitting() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        let mut tui = env.open_tui();
        start_race(&env, &mut tui);

        tui.press("qq");

        assert!(tui.has_quit());
        drop(tui);
        assert_eq!(read_run_states(&env), ["x-a running", "x-b running"]);
        env.unblock_scripts();
        wait_for_run_states(&env, &["x-a succeeded", "x-b succeeded"]);
    });
}

#[test]
fn race_of_another_process_can_be_stopped_without_starting_queued_attempt() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        env.run_gwt("race x -a a,b --jobs 1 -p go --detach")
            .assert_success();
        env.wait_for_call(0);
        let mut tui = env.open_tui();

        tui.press("Rxy");

        assert_eq!(
            read_run_states(&env),
            ["x-a interrupted", "x-b interrupted"]
        );
        assert_eq!(env.call_count(), 1);
    });
}

#[test]
fn comparison_shows_last_message_of_running_attempt() {
    run_tui_test(|| {
        let script = format!("echo First; sleep 0.1; echo Testing $GWT_AGENT; {BLOCK_SCRIPT}");
        let env = create_env_with_headless_agents(&script);
        let mut tui = env.open_tui_with_size(80, 20);

        start_race(&env, &mut tui);

        tui.wait_for_text("Testing a").wait_for_text("Testing b");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn finished_race_leaves_no_zombie() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("ps -o ppid= -p $PPID >~/scheduler-$GWT_AGENT");
        let mut tui = env.open_tui();

        start_race(&env, &mut tui);

        wait_for_run_states(&env, &["x-a succeeded", "x-b succeeded"]);
        let process_directory = format!("/proc/{}", env.read("scheduler-a").trim());
        wait_until("the scheduler to be reaped", || {
            !std::path::Path::new(&process_directory).exists()
        });
    });
}

#[test]
fn failed_attempt_leaves_other_attempt_and_unrelated_child_alive() {
    run_tui_test(|| {
        let script = format!(
            "[ $GWT_AGENT = a ] && echo Broken >&2 && exit 1\n\
             echo $$ >~/pid; mv ~/pid ~/pid-of-b; {BLOCK_SCRIPT}"
        );
        let env = create_env_with_headless_agents(&script);
        let mut tui = env.open_tui_with_size(80, 20);
        // The UI runs in this process, so this is a child of gwt, as an editor would be.
        let mut unrelated_child = env
            .command("sh")
            .args(["-c", BLOCK_UNTIL_TEST_ENDS])
            .spawn()
            .unwrap();

        start_race(&env, &mut tui);
        tui.wait_for_text("failed").queue_keys("l");
        tui.wait_for_snapshot(expect![[r#"
            ╭ Race x ─ 2 of 2 ─ go ────────────────────────────────────────────────────────╮
            │        A                                  ▸ B                                │
            │ State  failed                             running                            │
            │ Check  -                                  -                                  │
            │ Diff   +0 -0                              +0 -0                              │
            │ Time   [time]                             [time]                             │
            │ Cost                                                                         │
            │ Answer the agent exited with code 1                                          │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff ─ x-b ──────────────────────────────────────────────────────────────────╮
            │ The attempt has no changes.                                                  │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter pick  K keep  right next  a answer  esc back  x stop  ? help
        "#]]);
        wait_until("b to start", || env.path("pid-of-b").exists());
        let was_other_attempt_alive = is_process_alive(&env.read("pid-of-b"));
        env.unblock_scripts();
        wait_for_run_states(&env, &["x-a failed", "x-b succeeded"]);

        let was_child_alive = is_process_alive(&unrelated_child.id().to_string());
        let _ = unrelated_child.kill();
        let _ = unrelated_child.wait();
        assert!(was_other_attempt_alive);
        assert!(was_child_alive);
    });
}

#[test]
fn attempt_cannot_be_kept_while_others_run() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        let mut tui = env.open_tui_with_size(100, 24);
        start_race(&env, &mut tui);

        tui.queue_keys("K")
            .wait_for_text("x-b is still in progress");

        assert_eq!(env.count_worktrees(), 3);
    });
}

#[test]
fn running_attempt_cannot_be_picked() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        let mut tui = env.open_tui();
        start_race(&env, &mut tui);

        tui.queue_keys("<enter>")
            .wait_for_text("press x to stop the race");

        assert_eq!(read_run_states(&env), ["x-a running", "x-b running"]);
    });
}

#[test]
fn failed_setup_of_one_attempt_is_logged_with_its_output() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("echo Done");
        write_setup_script(
            &env,
            "[ $GWT_BRANCH = x-b ] || { echo No such package; exit 1; }",
        );
        let mut tui = env.open_tui_with_size(100, 30);
        tui.press("nx<enter><ctrl-r>b<tab>go<enter>");

        tui.press("q:log<enter>");

        tui.assert_text("No such package");
        wait_for_run_states(&env, &["x-b succeeded"]);
    });
}

#[test]
fn cancelling_setup_of_last_attempt_starts_no_agent() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("echo Done");
        let script = format!("[ $GWT_BRANCH = x-a ] || {{ echo Installing; {BLOCK_SCRIPT}; }}");
        write_setup_script(&env, &script);
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-r>b<tab>go")
            .queue_keys("<enter>")
            .wait_for_text("Installing");

        tui.press("x");

        tui.wait_for_text_absent("Installing");
        assert_eq!(read_run_states(&env), [""; 0]);
        assert_eq!(env.call_count(), 0);
    });
}

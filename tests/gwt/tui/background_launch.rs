//! Launching an agent in the background, which never suspends the screen.

use expect_test::expect;
use serde_json::json;

use super::{create_env_with_agent, write_setup_script};
use crate::support::{
    BLOCK_SCRIPT, STATE_REPORTER, TestEnv, agent_entry, is_process_alive, run_tui_test,
    send_signal, wait_until,
};

/// Creates an environment with tmux, or reports the test as skipped and returns `None`.
fn create_env() -> Option<TestEnv> {
    let env = create_env_with_agent(STATE_REPORTER);
    env.require_program("tmux").then_some(env)
}

#[test]
fn launch_returns_to_dashboard_with_session_selected() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();

        tui.press("nx<enter><ctrl-t><enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
             ╭ Launch on x ─ Agent › Launch ──────────────────────────────────────────────╮
             │ Prompt       what to ask first                                             │
             │                                                                            │
             │                                                                            │
             │ Arguments    shift-tab: for the agent, quoted as in a shell                │
             │                                                                            │
             │ Worktree     new branch from main, in ~/shop.worktrees/x                   │
             │ Terminal     in the background, where it outlives gwt and this terminal    │
             │ Permissions  default: as the agent is configured                           │
             │ Variables    GWT_AGENT GWT_BRANCH GWT_MODEL GWT_PORT GWT_WORKTREE PWD      │
             │ Command      ~/bin/fake                                                    │
             ╰────────────────────────────────────────────────────────────────────────────╯

             enter launch  esc back  ctrl-t background  ctrl-j newline  ctrl-g task  f1 help
        "#]]);

        tui.press("<enter>")
            .wait_for_text("1 idle")
            .wait_for_text("ready");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop                                                               1 idle
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │▌ x     ○ idle      A                                                new  now │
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
             A on x is running; enter attaches, and ctrl-q detaches
             enter attach  i reply  x stop  p new task  a launch  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.wait_for_call(0).cwd, env.worktree_path("x"));
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn setup_output_is_shown_on_dashboard() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(
            &env,
            &format!("echo Installing; echo Outdated >&2; {BLOCK_SCRIPT}"),
        );
        let mut tui = env.open_tui();

        tui.press("nx<enter><ctrl-t>")
            .queue_keys("<tab>")
            .wait_for_text("Outdated");
        tui.assert_text("starting")
            .assert_text("Setup 1/1: install");
        assert_eq!(env.call_count(), 0);

        env.unblock_scripts();
        tui.wait_until_idle().assert_text("A on x is running");
        assert_eq!(env.session_count(), 1);
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn failed_setup_is_reported_with_its_output() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, "echo No such package >&2; exit 3");
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("nx<enter><ctrl-t><tab>");

        tui.assert_text("x did not start: the setup command `install` exited with code 3")
            .assert_text("The worktree was kept")
            .press("L")
            .assert_text("No such package");
        assert!(env.worktree_path("x").exists());
        assert_eq!(env.call_count(), 0);
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn cancelled_launch_terminates_setup_and_starts_no_agent() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(
            &env,
            &format!("echo $$ >~/setup-pid; echo Installing; {BLOCK_SCRIPT}"),
        );
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-t>")
            .queue_keys("<tab>")
            .wait_for_text("Installing");

        tui.press("x");

        tui.wait_for_text_absent("starting");
        assert!(!is_process_alive(&env.read("setup-pid")));
        assert_eq!(env.call_count(), 0);
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn approval_of_local_setup_is_requested_in_dialog() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.commit_file(".gwt/config.json", r#"{"setup": "touch installed"}"#);
        let mut tui = env.open_tui();

        tui.press("nx<enter><ctrl-t><tab>y")
            .assert_text("◆ waiting");
        tui.assert_never_shown("(y/n)");
        tui.press("<enter>");
        tui.assert_text("Approve it? It runs with your permissions. (y/n)");
        assert!(!env.worktree_path("x").join("installed").exists());

        tui.press("y").assert_text("A on x is running");
        assert!(env.worktree_path("x").join("installed").exists());
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn declined_approval_launches_without_setup() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.commit_file(".gwt/config.json", r#"{"setup": "touch installed"}"#);
        let mut tui = env.open_tui();

        tui.press("nx<enter><ctrl-t><tab><enter>n");

        tui.assert_text("A on x is running");
        assert!(!env.worktree_path("x").join("installed").exists());
        assert_eq!(env.session_count(), 1);
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn agent_does_not_inherit_blocked_signals_of_job_thread() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        // A shell would reset its signal mask.
        let fields = json!({"command": "sleep", "defaultArgs": ["600"]});
        env.write_global_agents([agent_entry("a", fields)]);
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-t><tab>")
            .assert_text("A on x is running");

        send_signal(&env.run_gwt_json("ps --json")[0]["pid"].to_string(), "INT");

        env.wait_for_session_state("x", "exited");
    });
}

#[test]
fn private_key_in_setup_output_is_masked() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
        let body = format!("{key_line}\n").repeat(20);
        env.write(
            "key",
            format!("-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"),
        );
        write_setup_script(&env, "cat ~/key; echo Rejected; exit 1");
        let mut tui = env.open_tui_with_size(80, 60);

        tui.press("nx<enter><ctrl-t><tab>");

        tui.press("L").assert_text("Rejected");
        tui.assert_never_shown(&key_line[..20]);
    });
}

#[test]
fn cancelled_launch_terminates_checkout_filter_and_rolls_back() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.commit_file(".gitattributes", "file filter=slow\n");
        env.write_script(
            "bin/slow-filter",
            &format!("echo $$ >~/filter-pid; {BLOCK_SCRIPT}"),
        );
        env.run_git("config filter.slow.smudge slow-filter");
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-t>")
            .queue_keys("<tab>")
            .wait_for_text("starting");
        wait_until("the filter to start", || env.path("filter-pid").exists());

        tui.press("x");

        assert!(!is_process_alive(&env.read("filter-pid")));
        assert_eq!(env.list_branches(), ["main"]);
    });
}

#[test]
fn second_key_press_does_not_repeat_slow_launch() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.intercept_git(&format!("[ ! -e ~/slow ] || {{ {BLOCK_SCRIPT}; }}"));
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-t><enter>");
        env.write("slow", "");

        tui.queue_keys("<enter><enter>")
            .wait_for_text("x is still being prepared");
        env.unblock_scripts();

        tui.wait_until_idle().assert_text("A on x is running");
        assert_eq!(env.session_count(), 1);
    });
}

#[test]
fn server_that_setup_starts_outlives_dashboard() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let script = format!("({BLOCK_SCRIPT}; echo Request && touch ~/has-written) &");
        write_setup_script(&env, &script);
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-t><tab>q");
        drop(tui);

        env.unblock_scripts();

        wait_until("the server to write", || env.path("has-written").exists());
    });
}

#[test]
fn failed_launch_reopens_wizard_with_prompt() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, "[ -e ~/fixed ]");
        let mut tui = env.open_tui();
        tui.press("nx<enter><ctrl-t><enter>Fix<shift-tab>'a b'<enter>");
        env.write("fixed", "");

        tui.press("<enter>")
            .assert_text("Launch on x")
            .press("<enter>");

        assert_eq!(env.wait_for_call(0).args, ["fake", "a b", "--", "Fix"]);
        assert_eq!(env.session_count(), 1);
    });
}

#[test]
fn repeated_launch_runs_setup_without_blocking_keys() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.sh("gwt run x -a a --detach && gwt stop x && rm -r ~/shop.worktrees/x");
        write_setup_script(&env, &format!("echo Installing; {BLOCK_SCRIPT}"));
        let mut tui = env.open_tui();

        tui.queue_keys("/x<tab>.").wait_for_text("Installing");
        tui.queue_keys(".").wait_for_text("starting");
        env.unblock_scripts();

        tui.wait_until_idle();
        assert_eq!(env.session_count(), 1);
    });
}

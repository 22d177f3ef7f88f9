//! Launches that are being prepared while the dashboard is in use.

use expect_test::expect;
use serde_json::json;

use super::{create_env, list_launched_prompts};
use crate::support::{BLOCK_SCRIPT, agent_entry, run_tui_test, wait_until};
use crate::tui::write_setup_script;

#[test]
fn identical_prompts_typed_ahead_get_different_branches_and_ports() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui_with_size(80, 24);

        tui.queue_keys(&"pFix<enter>".repeat(5)).wait_until_idle();

        assert_eq!(
            list_launched_prompts(&env, 5),
            [
                "fix-2: Fix",
                "fix-3: Fix",
                "fix-4: Fix",
                "fix-5: Fix",
                "fix: Fix"
            ]
        );
        let ports = (1..=5).map(|index| env.wait_for_call(index).env["GWT_PORT"].clone());
        assert_eq!(ports.collect::<std::collections::HashSet<_>>().len(), 5);
        assert_eq!(env.session_count(), 5);
    });
}

#[test]
fn completion_leaves_next_prompt_open() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, &format!("echo Installing; {BLOCK_SCRIPT}"));
        let mut tui = env.open_tui_with_size(80, 24);
        tui.queue_keys("pFix<enter>").wait_for_text("Installing");
        tui.queue_keys("pTest").wait_for_text("Branch   test");

        env.unblock_scripts();
        tui.wait_until_idle().press(" login<enter>");

        assert_eq!(
            list_launched_prompts(&env, 2),
            ["fix: Fix", "test-login: Test login"]
        );
    });
}

#[test]
fn pending_settings_are_inherited_without_skip() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, BLOCK_SCRIPT);
        let mut tui = env.open_tui();
        tui.press("pFix<ctrl-s>b<enter><enter>skip<tab>")
            .assert_text("$ fake --yes -- Fix");

        tui.queue_keys("<enter>pTest")
            .wait_for_text("$ fake -- Test");

        tui.assert_text("Agent    B");
    });
}

#[test]
fn endless_setup_output_does_not_block_keys() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, "while [ -d ~/bin ]; do echo Installing; done");
        let mut tui = env.open_tui();
        tui.queue_keys("pFix<enter>").wait_for_text("Installing");

        tui.queue_keys("pTest").wait_for_text("Branch   test");
    });
}

#[test]
fn question_waits_on_its_row_and_one_approval_serves_all() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.commit_file(".gwt/config.json", r#"{"setup": "touch installed"}"#);
        let mut tui = env.open_tui_with_size(80, 24);

        tui.queue_keys("pFix<enter>pTest<enter>pyes")
            .wait_until_idle();
        tui.press("y").assert_text("› yesy").press("<esc>");
        tui.assert_text("2 waiting")
            .assert_text(r#"Approve the "setup" in .gwt/config.json?"#);
        tui.assert_never_shown("(y/n)");
        tui.press("<enter>y");

        assert_eq!(list_launched_prompts(&env, 2), ["fix: Fix", "test: Test"]);
        assert!(env.worktree_path("fix").join("installed").exists());
        assert!(env.worktree_path("test").join("installed").exists());
    });
}

#[test]
fn failed_launch_reopens_with_prompt_and_reuses_its_worktree() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, "echo No such package; [ -e ~/fixed ]");
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("pFix login<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop                                                             1 failed
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                 A                                                  now │
            │▌ fix-login ✗ failed   A  the setup command `install` exited with co… new now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Agent │ Diff │ Log ────────────────────────── A · ~/shop.worktrees/fix-login ╮
            │ “Fix login”                                                                  │
            │ fix-login: new branch from main, in ~/shop.worktrees/fix-login               │
            │ Setup 1/1: install                                                           │
            │ No such package                                                              │
            │ the setup command `install` exited with code 1                               │
            │ The worktree was kept, in ~/shop.worktrees/fix-login. Its next use runs the  │
            │ setup again; a foreground launch gives the setup the terminal.               │
            │ enter reopens the launch, and x dismisses it.                                │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             fix-login did not start: the setup command `install` exited with code 1
             enter open  x stop  p new task  a launch  n branch  : commands  ? help  q quit
        "#]]);
        env.write("fixed", "");
        tui.press("<enter>").assert_text("› Fix login");
        tui.press(" now<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix-login: Fix login now"]);
        assert_eq!(env.list_branches(), ["fix-login", "main"]);
    });
}

#[test]
fn cancelled_launch_logs_its_prompt() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, &format!("touch ~/blocked; {BLOCK_SCRIPT}"));
        let mut tui = env.open_tui();
        tui.queue_keys("pFix login<enter>")
            .wait_for_text("starting");
        wait_until("the setup to start", || env.path("blocked").exists());

        tui.press("xL").assert_text("Unsent prompt for fix-login");

        assert_eq!(env.call_count(), 1);
    });
}

#[test]
fn next_prompt_cannot_answer_question() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.commit_file(".gwt/config.json", r#"{"setup": "touch installed"}"#);
        let mut tui = env.open_tui();

        tui.press("pFix<enter>").assert_text("1 waiting");
        tui.press("pDeploy").assert_text("› Deploy");

        tui.assert_never_shown("(y/n)");
        assert!(!env.worktree_path("fix").join("installed").exists());
    });
}

#[test]
fn kept_worktree_has_fixed_base_and_changes() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        write_setup_script(&env, "[ -e ~/fixed ]");
        env.write("shop/file", "changed\n");
        let mut tui = env.open_tui();
        tui.press("pFix<enter>");
        env.write("fixed", "");

        for keys in ["<enter><ctrl-x>", "<shift-tab>"] {
            tui.press(keys).assert_text("the worktree of fix exists");
        }
        tui.press("<tab>-b<ctrl-x><enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix-b: Fix"]);
        assert_eq!(env.read("shop.worktrees/fix-b/file"), "changed\n");
    });
}

#[test]
fn retry_does_not_reuse_worktree_of_another_process() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let model = json!({"id": "big", "label": "Big", "arg": "--big"});
        let entry = agent_entry("a", json!({"promptArgs": ["{prompt}"], "models": [model]}));
        let tools = json!({"version": "1.0.0", "customCodingAgents": [entry]});
        env.commit_file(".gwt/tools.json", &tools.to_string());
        let mut tui = env.open_tui();
        tui.press("pFix<enter>").press("<enter>").press("n");
        tui.press("<enter>").press("n").assert_text("1 failed");

        env.sh("gwt add fix && gwt trust");
        tui.press("<enter>").press("<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix-2: Fix"]);
    });
}

#[test]
fn environment_secret_is_masked_in_prompt_and_setup_output() {
    run_tui_test(|| {
        let Some(mut env) = create_env() else { return };
        let secret = "9f8e7d6c5b4a39281706";
        env.variables.insert("NPM_TOKEN".into(), secret.into());
        write_setup_script(&env, "echo Using $NPM_TOKEN; exit 1");
        let mut tui = env.open_tui();

        tui.press(&format!("pFix with {secret}<enter>"));

        tui.assert_text("“Fix with ***”").assert_text("Using ***");
    });
}

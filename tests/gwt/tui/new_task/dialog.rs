//! The values that the dialog shows, and the keys that change them.

use expect_test::expect;
use serde_json::json;

use super::{create_env, create_env_without_history, list_launched_prompts};
use crate::support::{agent_entry, run_tui_test};

#[test]
fn prompt_starts_last_agent_without_skip() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("pFix the login");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main  A                                                                 now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
              ╭ New task in shop ────────────────────────────────────────────────────────╮
              │ › Fix the login                                                          │
              │                                                                          │
              │                                                                          │
              │ ──────────────────────────────────────────────────────────────────────── │
              │ Branch   fix-login                                                   tab │
              │ Base     main                                                  shift-tab │
              │ Agent    A · big                                                  ctrl-s │
              │ Mode     ● background  ○ headless  ○ foreground                   ctrl-t │
              │ Changes  uncommitted changes are not copied                       ctrl-x │
              │ ──────────────────────────────────────────────────────────────────────── │
              │ $ fake --big -- 'Fix the login'                                          │
              │                                                                          │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter start  ctrl-j newline  ctrl-g editor  ctrl-r race  esc back  f1 help
        "#]]);
        tui.press("<enter>")
            .assert_text("A on fix-login is running");

        let call = env.wait_for_call(1);
        assert_eq!(call.args, ["fake", "--big", "--", "Fix the login"]);
        assert_eq!(call.cwd, env.worktree_path("fix-login"));
        assert_eq!(tui.get_suspension_count(), 0);
    });
}

#[test]
fn derived_name_avoids_tag() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.run_git("tag fix-login");
        let mut tui = env.open_tui();

        tui.press("pFix login").assert_text("Branch   fix-login-2");
        tui.press("<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix-login-2: Fix login"]);
    });
}

#[test]
fn edited_name_stops_following_prompt() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();

        tui.press("pFix<tab><ctrl-u>mine<esc> login<ctrl-j>now<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["mine: Fix login\nnow"]);
    });
}

#[test]
fn taken_name_and_empty_prompt_are_rejected() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();

        tui.press("p<enter>").assert_text("a task needs a prompt");
        tui.press("Fix<tab><ctrl-u>main<enter>")
            .assert_text("the name main is taken")
            .assert_text("New task in shop");

        assert_eq!(env.call_count(), 1);
    });
}

#[test]
fn selected_base_is_start_point() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.sh("git branch old && git commit -q --allow-empty -m Second");
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("pFix<shift-tab><down>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main  A                                                                 now │
            │  ▸ 1 branch                                                                  │
              ╭ New task in shop ────────────────────────────────────────────────────────╮
              │ › Fix                                                                    │
              │                                                                          │
              │                                                                          │
              │ ──────────────────────────────────────────────────────────────────────── │
              │ Branch   fix                                                             │
              │ Base     a branch, tag or commit                                         │
              │          main  default                                                   │
              │        ▌ old                                                             │
              │                                                                          │
              │                                                                          │
              │                                                                          │
              │                                                                          │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter select  ctrl-j newline  ctrl-g editor  ctrl-r race  esc back  f1 help
        "#]]);
        tui.press("<enter>").assert_text("Base     old");
        tui.press("<enter>");

        assert_eq!(env.sh("git rev-parse fix"), env.sh("git rev-parse old"));
    });
}

#[test]
fn first_task_asks_for_agent() {
    run_tui_test(|| {
        let env = create_env_without_history();
        if !env.require_program("tmux") {
            return;
        }
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("pFix").assert_text("none selected");
        tui.press("<enter>b<enter>big<enter>skip<enter>--fast");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
             ╭ Agent for fix ─ Agent › Model › Permissions › Review ──────────────────────╮
             │ Arguments    --fast                                                        │
             │                                                                            │
             │ Worktree     new branch from main, in ~/shop.worktrees/fix                 │
             │ Terminal     in the background, where it outlives gwt and this terminal    │
             │ Permissions  skip: do anything without asking                              │
             │ Variables    GWT_AGENT GWT_BRANCH GWT_MODEL GWT_PORT GWT_WORKTREE PWD      │
             │ Command      ~/bin/fake --big --yes --fast -- Fix                          │
             ╰────────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter done  tab done now  esc back  ctrl-r race  f1 help
        "#]]);
        tui.press("<enter>")
            .assert_text("B · big · permissions: skip");
        assert_eq!(env.call_count(), 0);
        tui.press("<enter>");

        let expected = ["fake", "--big", "--yes", "--fast", "--", "Fix"];
        assert_eq!(env.wait_for_call(0).args, expected);
    });
}

#[test]
fn removed_agent_is_not_substituted() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.write_global_agents([agent_entry("b", json!({"promptArgs": ["{prompt}"]}))]);
        let mut tui = env.open_tui();

        tui.press("pFix").assert_text("none selected");
        tui.press("<enter>").assert_text("Agent for fix");

        assert_eq!(env.list_branches(), ["main"]);
    });
}

#[test]
fn closed_dialog_keeps_prompt() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();

        tui.press("p").paste("Fix login\rand logout");
        tui.press("<esc>p").assert_text("and logout");
        tui.press("<ctrl-l>").assert_text("Describe the task");
        tui.press("<ctrl-l><enter>p")
            .assert_text("Describe the task");

        assert_eq!(env.wait_for_call(1).args[3], "Fix login\nand logout");
    });
}

#[test]
fn editor_replaces_prompt_unless_it_fails() {
    run_tui_test(|| {
        let Some(mut env) = create_env() else { return };
        env.write_script("bin/edit", "echo ' login' >>\"$1\"; [ ! -e ~/fail ]");
        env.variables.insert("VISUAL".into(), "edit".into());
        let mut tui = env.open_tui();

        tui.press("pFix<ctrl-g>").assert_text("Branch   fix-login");
        env.write("fail", "");
        tui.press("<ctrl-g>").assert_text("the prompt is unchanged");
        tui.press("<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix-login: Fix login"]);
    });
}

#[test]
fn uncommitted_changes_are_copied_on_request() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.write("shop/file", "changed\n");
        let mut tui = env.open_tui();

        tui.press("pFix<ctrl-x>").assert_text("copied from ~/shop");
        tui.press("<enter>pTest<enter>");

        assert_eq!(env.read("shop.worktrees/fix/file"), "changed\n");
        assert_eq!(env.read("shop.worktrees/test/file"), "one\n");
        assert_eq!(env.read("shop/file"), "changed\n");
    });
}

#[test]
fn headless_mode_starts_detached_run() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();

        tui.press("pFix<ctrl-t>").assert_text("$ fake --big -p Fix");
        tui.press("<enter>")
            .assert_text("A on fix is running headless");

        assert_eq!(env.wait_for_call(1).args, ["fake", "--big", "-p", "Fix"]);
        assert_eq!(env.session_count(), 0);
    });
}

#[test]
fn added_attempt_starts_detached_race() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("pFix<ctrl-r>b<tab>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main  A                                                                 now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────── A · ~/shop ╮
              ╭ New task in shop ────────────────────────────────────────────────────────╮
              │ › Fix                                                                    │
              │                                                                          │
              │                                                                          │
              │ ──────────────────────────────────────────────────────────────────────── │
              │ Race     fix                                                         tab │
              │ Base     main                                                  shift-tab │
              │ Agent    A, B                                                     ctrl-s │
              │ Mode     race of 2 headless attempts                              ctrl-t │
              │ ──────────────────────────────────────────────────────────────────────── │
              │ $ fake --big -p Fix                                                      │
              │ $ fake -p Fix                                                            │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter start  ctrl-j newline  ctrl-g editor  ctrl-r race  esc back  f1 help
        "#]]);
        tui.press("<enter>").assert_text("The race fix has started");

        assert_eq!(list_launched_prompts(&env, 2), ["fix-a: Fix", "fix-b: Fix"]);
        tui.press("pFix<ctrl-r>b<tab>")
            .assert_text("Race     fix-2");
    });
}

#[test]
fn without_tmux_task_runs_in_foreground() {
    run_tui_test(|| {
        let env = create_env_without_history();
        env.sh("gwt run main -a a");
        let mut tui = env.open_tui();

        tui.press("pFix")
            .assert_text("○ headless  ● foreground")
            .assert_text("install tmux 3.2 or newer");
        tui.press("<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix: Fix"]);
        assert_eq!(tui.get_suspension_count(), 1);
        tui.press("p").assert_text("Describe the task");
    });
}

#[test]
fn task_moves_to_selected_repository() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.sh("git clone -q . ~/blog && cd ~/blog && gwt run main -a b");
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("ApFix").assert_text("New task in shop");
        tui.press("<f4><down><enter>")
            .assert_text("New task in blog")
            .assert_text("Agent    B");
        tui.press("<enter>");

        assert_eq!(env.wait_for_call(2).cwd, env.path("blog.worktrees/fix"));
    });
}

#[test]
fn long_prompt_fits_every_size() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press("p")
            .paste(&"Fix the login of the shop. ".repeat(60));
        tui.assert_snapshot(expect![[r#"
            gwt  shop
             ╭ New task in shop ────────────────────────────────────────────────────────╮
             │ › login of the shop. Fix the login of the shop. Fix the login of the     │
             │   shop. Fix the login of the shop. Fix the login of the shop. Fix the    │
             │   login of the shop. Fix the login of the shop. Fix the login of the     │
             │   shop. Fix the login of the shop. Fix the login of the shop. Fix the    │
             │   login of the shop. Fix the login of the shop. Fix the login of the     │
             │   shop. Fix the login of the shop. Fix the login of the shop. Fix the    │
             │   login of the shop. Fix the login of the shop. Fix the login of the     │
             │   shop. Fix the login of the shop. Fix the login of the shop.            │
             │ ──────────────────────────────────────────────────────────────────────── │
             │ Branch   fix-login-shop                                              tab │
             │ Base     main                                                  shift-tab │
             │ Agent    A · big                                                  ctrl-s │
             │ Mode     ● background  ○ headless  ○ foreground                   ctrl-t │
             │ Changes  uncommitted changes are not copied                       ctrl-x │
             │ ──────────────────────────────────────────────────────────────────────── │
             │ $ fake --big -- 'Fix the login of the shop. Fix the login of the shop.   │
             │   Fix the login of the shop. Fix the login of the shop. Fix the login of │
             │   the shop. Fix the login of the shop. Fix the login of the shop. Fix    │
             │   the lo…'                                                               │
             ╰──────────────────────────────────────────────────────────────────────────╯

            enter start  ctrl-j newline  ctrl-g editor  ctrl-r race  esc back  f1 help
        "#]]);
        for (width, height) in [(160, 45), (60, 12), (40, 10), (30, 8)] {
            tui.resize(width, height)
                .press("<shift-tab><esc><ctrl-s><esc>");
        }

        tui.resize(80, 24).assert_text("New task in shop");
    });
}

#[test]
fn restored_draft_has_no_skip() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();
        tui.press("pFix<ctrl-s><enter><enter>skip<tab>")
            .assert_text("$ fake --big --yes -- Fix");

        tui.press("<esc>p")
            .assert_text("without the level skip")
            .assert_text("$ fake --big -- Fix");
    });
}

#[test]
fn cleared_draft_keeps_only_inheritable_settings() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();
        tui.press("pFix<ctrl-x><ctrl-s><enter><enter>skip<enter>--fast<enter>");

        tui.press("<ctrl-l><ctrl-l>")
            .assert_text("$ fake --big --yes --fast -- Fix");
        tui.press("<ctrl-l>Test")
            .assert_text("uncommitted changes are not copied")
            .assert_text("$ fake --big -- Test");
    });
}

#[test]
fn race_reduced_to_one_agent_has_no_implicit_level() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.install_program("claude", "");
        let mut tui = env.open_tui();

        tui.press("pFix<ctrl-s>claude<ctrl-r><tab>")
            .assert_text("$ claude -p");
        tui.press("<ctrl-t>").assert_text("$ claude -- Fix");
    });
}

#[test]
fn race_with_uncommitted_changes_is_rejected() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        let mut tui = env.open_tui();

        tui.press("pFix<ctrl-x><ctrl-r>b<tab><enter>")
            .assert_text("the attempts of a race start from a commit");
        assert_eq!(env.list_branches(), ["main"]);

        tui.press("<ctrl-x><enter>");
        assert_eq!(list_launched_prompts(&env, 2), ["fix-a: Fix", "fix-b: Fix"]);
    });
}

#[test]
fn preview_error_does_not_outlast_its_cause() {
    run_tui_test(|| {
        let Some(env) = create_env() else { return };
        env.sh("git rev-parse HEAD >.git/MERGE_HEAD");
        let mut tui = env.open_tui();
        tui.press("pFix<ctrl-x>")
            .assert_text("a merge is in progress");

        env.sh("git merge --abort");
        tui.press("<enter>").press("<enter>");

        assert_eq!(list_launched_prompts(&env, 1), ["fix: Fix"]);
    });
}

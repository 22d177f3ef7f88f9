//! The dialog that names a new branch and selects its base.

use expect_test::expect;

use super::create_env_with_agent;
use crate::support::run_tui_test;

#[test]
fn branch_name_is_validated_while_typing() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();

        tui.press("na b");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
            │  Press p to give an agent a task, or n to create a branch.                   │
              ╭ New branch ──────────────────────────────────────────────────────────────╮
              │ Name  a b                                                                │
              │       the name cannot contain a space                                    │
              │ Base  ↑↓ select, or tab and type a branch, tag or commit                 │
              │ ▌ main  default                                                          │
              │                                                                          │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab name or base  esc cancel  f1 help
        "#]]);
    });
}

#[test]
fn invalid_branch_name_is_rejected_until_corrected() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();

        tui.press("na b<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
              ╭ New branch ──────────────────────────────────────────────────────────────╮
              │ Name  a b                                                                │
              │       the name cannot contain a space                                    │
              │ Base  ↑↓ select, or tab and type a branch, tag or commit                 │
              │ ▌ main  default                                                          │
              │                                                                          │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             "a b" is not a valid branch name: the name cannot contain a space
             Use a name such as fix/login.
             enter next  tab name or base  esc cancel  f1 help
        "#]]);

        tui.press("<ctrl-u>topic<enter>")
            .assert_text("new branch from main");
    });
}

#[test]
fn new_branch_starts_from_selected_base() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        env.sh("git branch dev $(git commit-tree -p HEAD -m Dev HEAD^{tree})");
        let mut tui = env.open_tui();

        tui.press("ntopic<down>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
              ╭ New branch ──────────────────────────────────────────────────────────────╮
              │ Name  topic                                                              │
              │       starts from dev                                                    │
              │ Base  ↑↓ select, or tab and type a branch, tag or commit                 │
              │   main  default                                                          │
              │ ▌ dev                                                                    │
              │                                                                          │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter next  tab name or base  esc cancel  f1 help
        "#]]);

        tui.press("<enter>").assert_text("new branch from dev");
        tui.press("<tab>").assert_text("A finished");
        assert_eq!(env.rev_parse("topic"), env.rev_parse("dev"));
    });
}

//! The dashboard's table: rows, filter, disabled keys, mouse, refresh and fetch.

use expect_test::expect;

use super::create_env_with_agent;
use crate::support::{TestEnv, run_tui_test};

/// Creates two worktrees, one of them with a launch, a local branch and two remote branches.
fn create_env_with_branches() -> TestEnv {
    let env = create_env_with_agent("");
    env.run_git("branch chore/deps");
    env.run_gwt("run fix/login -a a").assert_success();
    env.add_worktree("日本語/検索");
    env.run_git("update-ref refs/remotes/origin/theirs HEAD");
    env.run_git("update-ref refs/remotes/origin/main HEAD");
    env
}

#[test]
fn rows_are_ordered_as_worktrees_then_local_then_remote_branches() {
    run_tui_test(|| {
        let env = create_env_with_branches();

        let mut tui = env.open_tui_with_size(80, 24);
        tui.press("G<enter>G<enter>g");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  日本語/検索                                                        new  now │
            │  fix/login      A                                                   new  now │
            │  ▾ 1 branch                                                                  │
            │  chore/deps                                                         new  now │
            │  ▾ 1 remote                                                                  │
            │  origin/theirs                                                      new  now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────────── ~/shop ╮
            │ No uncommitted changes.                                                      │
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

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn new_repository_shows_hint() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();

        let mut tui = env.open_tui();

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
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn filter_matches_fuzzily() {
    run_tui_test(|| {
        let env = create_env_with_branches();
        let mut tui = env.open_tui();

        tui.press("/chdp");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /chdp   ───────────────────────────────────────────────────────────╮
            │▌ chore/deps                                                         new  now │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────── chore/deps ╮
            │ No changes against main.                                                     │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  tab keep  esc clear  f1 help
        "#]]);
    });
}

#[test]
fn accepted_filter_opens_wizard_and_is_cleared() {
    run_tui_test(|| {
        let env = create_env_with_branches();
        let mut tui = env.open_tui();

        tui.press("/chdp<enter>")
            .assert_text("Launch on chore/deps");

        tui.press("<esc>").assert_text("fix/login");
    });
}

#[test]
fn filter_without_match_offers_new_branch() {
    run_tui_test(|| {
        let env = create_env_with_branches();
        let mut tui = env.open_tui();

        tui.press("/zzz");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /zzz    ───────────────────────────────────────────────────────────╮
            │  Nothing matches.                                                            │
            │  Press enter to create a branch with this name.                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭──────────────────────────────────────────────────────────────────────────────╮
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter launch  tab keep  esc clear  f1 help
        "#]]);

        tui.press("<enter>").assert_text("starts from main");
        tui.press("<enter><tab>");
        assert_eq!(env.wait_for_call(1).cwd, env.worktree_path("zzz"));
    });
}

#[test]
fn disabled_key_shows_reason() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press("x");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
            │  Press p to give an agent a task, or n to create a branch.                   │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             the selected row has no background agent
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);

        tui.press("i");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                  now   │
            │  Press p to give an agent a task, or n to create a branch.                   │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             the selected row has no running background agent
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn dashboard_recovers_after_terminal_shrinks() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();
        let original_screen = tui.screen_text();

        tui.resize(20, 4);
        tui.assert_snapshot(expect![[r#"
            Too small: gwt needs
            40×10


        "#]]);

        tui.resize(80, 16);
        assert_eq!(tui.screen_text(), original_screen);
    });
}

#[test]
fn refresh_loads_rows_after_initial_failure() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write("shop/.git/packed-refs", "corrupt\n");
        let mut tui = env.open_tui();
        // The rest of the message is git's, and differs between its versions.
        tui.assert_text("failed");
        env.write("shop/.git/packed-refs", "");

        tui.press("r");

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
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn deleted_worktree_directory_is_marked_missing() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        std::fs::remove_dir_all(env.add_worktree("x").path).unwrap();
        let mut tui = env.open_tui();

        tui.press("j");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │▌ x missing                                                          new  now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ No changes against main.                                                     │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn fetch_marks_deleted_upstream_and_keeps_local_tags() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.sh("git clone -q . ~/server; git remote add origin ~/server");
        env.sh("cd ~/server; git switch -qc topic; commit_file theirs 1; git switch -q main");
        env.run_git("fetch -q");
        env.add_worktree("topic");
        env.run_git("-C ../server branch -qD topic");
        env.run_git("tag local-only");
        env.run_git("config fetch.pruneTags true");
        let mut tui = env.open_tui();

        tui.press("f");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                                    now │
            │  topic                                                +1       ↑1  gone  now │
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
             Fetched
             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        assert_eq!(env.get_row("topic")["upstreamGone"], true);
        assert_eq!(env.run_git("tag"), "local-only");
    });
}

#[test]
fn mouse_selects_row_and_scrolls_preview() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("x").sh("commit_file a $(seq 100)");
        let mut tui = env.open_tui();

        tui.click_text("+100").scroll_down_over("+1 ", 10);

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │▌ x                                                          +100     ↑1  now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ +29                                                                          │
            │ +30                                                                          │
            │ +31                                                                          │
            │ +32                                                                          │
            │ +33                                                                          │
            │ +34                                                                          │
            │ ↓ 66 more lines                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn quit_key_quits_without_confirmation() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press("q");

        assert!(tui.has_quit());
    });
}

#[test]
fn conflict_marks_only_involved_one_of_two_worktrees_with_same_name() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.sh("git worktree add -q --detach ~/a/same
            git worktree add -q --detach ~/b/same
            echo theirs >~/a/same/file
            echo ours >file");

        env.open_tui().assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │▌ main                                                    +1 -1 *  !      now │
            │  same detached                                                    new        │
            │  same detached                                           +1 -1 *  ! new      │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────────────────── ~/shop ╮
            │ ! conflicts with same: file                                                  │
            │ file +1 -1                                                                   │
            │ @@ -1 +1 @@                                                                  │
            │ -one                                                                         │
            │ +ours                                                                        │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

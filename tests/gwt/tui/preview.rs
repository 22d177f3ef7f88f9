//! The dashboard's preview of the selected row.

use expect_test::expect;
use ratatui::style::Color;

use crate::support::{TestEnv, run_tui_test};

/// Creates `x` with two commits, an edit, an untracked binary file and an oversized file.
fn create_env_with_changes() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    let worktree = env.add_worktree("x");
    worktree.sh("commit_file a $(seq 100)");
    worktree.run_git(["commit", "-q", "--allow-empty", "-m", "Bell\x07 日本"]);
    worktree
        .write("blob", "a\0b")
        .write("huge", "y\n".repeat(2_500_000))
        .write("file", "two\n");
    env
}

#[test]
fn preview_shows_diff_of_selected_row() {
    run_tui_test(|| {
        let env = create_env_with_changes();
        let mut tui = env.open_tui();
        tui.assert_text("No uncommitted changes");

        tui.press("/x<tab>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                       +101 -1 *…  ↑2  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ a +100  new                                                                  │
            │ file +1 -1                                                                   │
            │ blob  untracked, binary                                                      │
            │ huge  untracked, too large                                                   │
            │                                                                              │
            │ a +100  new                                                                  │
            │ ↓ 110 more lines                                                             │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn bracket_keys_scroll_to_next_and_previous_file() {
    run_tui_test(|| {
        let env = create_env_with_changes();
        let mut tui = env.open_tui();

        tui.press("/x<tab>]]");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                       +101 -1 *…  ↑2  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ file +1 -1                                                                   │
            │ @@ -1 +1 @@                                                                  │
            │ -one                                                                         │
            │ +two                                                                         │
            │                                                                              │
            │ blob  untracked, binary                                                      │
            │ ↓ 2 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
        assert_eq!(tui.get_text_color("+two"), Color::Green);

        tui.press("[[").assert_text("blob");
    });
}

#[test]
fn zoomed_preview_fills_screen() {
    run_tui_test(|| {
        let env = create_env_with_changes();
        let mut tui = env.open_tui();

        tui.press("/x<tab>v");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ a +100  new                                                                  │
            │ file +1 -1                                                                   │
            │ blob  untracked, binary                                                      │
            │ huge  untracked, too large                                                   │
            │                                                                              │
            │ a +100  new                                                                  │
            │ @@ -0,0 +1,100 @@                                                            │
            │ +1                                                                           │
            │ +2                                                                           │
            │ +3                                                                           │
            │ ↓ 106 more lines                                                             │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc back  p new task  enter launch  n branch  m merge  : commands  ? help
        "#]]);
    });
}

#[test]
fn log_tab_escapes_control_characters() {
    run_tui_test(|| {
        let env = create_env_with_changes();
        let mut tui = env.open_tui();

        tui.press("/x<tab>]]<tab>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                       +101 -1 *…  ↑2  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ 66f3c8d now  Bell\u{7} 日本  Test                                            │
            │ 5b1cf61 now  a  Test                                                         │
            │ ─ main ─                                                                     │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);

        tui.press("<tab>[[").assert_text("blob");
    });
}

#[test]
fn preview_updates_when_file_in_new_directory_changes() {
    run_tui_test(|| {
        let env = create_env_with_changes();
        let mut tui = env.open_tui();
        tui.press("/x<tab>");

        env.worktree("x").write("deep/er/one", "new\n");
        tui.wait_for_text("deep/er/one");
        env.worktree("x").write("deep/er/one", "new\nmore\n");

        tui.wait_for_text("deep/er/one +2");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x                                                       +103 -1 *…  ↑2  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ a +100  new                                                                  │
            │ file +1 -1                                                                   │
            │ blob  untracked, binary                                                      │
            │ deep/er/one +2  untracked                                                    │
            │ huge  untracked, too large                                                   │
            │                                                                              │
            │ ↓ 115 more lines                                                             │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn rows_update_and_keep_selection_when_refs_change() {
    run_tui_test(|| {
        let env = create_env_with_changes();
        let mut tui = env.open_tui();
        tui.press("/x<tab>");

        env.worktree("x")
            .sh("git branch fresh; git rm -qf a; rm huge; git add .; git commit -qm All");

        tui.wait_for_text("↑3")
            .press("<esc>")
            .wait_for_text("1 branch");
        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │▌ x                                                          +1 -1    ↑3  now │
            │  ▸ 1 branch                                                                  │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ blob  new, binary or huge                                                    │
            │ file +1 -1                                                                   │
            │                                                                              │
            │ blob  new, binary or huge                                                    │
            │                                                                              │
            │ ↓ 4 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
        tui.press("<down><enter><down>").assert_text("▌ fresh");
    });
}

#[test]
fn preview_lists_conflicts_with_other_worktrees() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("a").commit_file("file", "a\n");
        env.add_worktree("b")
            .write("file", "b\n")
            .write("both", "b\n");
        env.add_worktree("c").write("both", "c\n");
        let mut tui = env.open_tui_with_size(80, 18);

        tui.press("jj").wait_for_text("! conflicts with a: file");

        tui.wait_for_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────────────────────────╮
            │  main                                                                    now │
            │  c                                                       +1 *     ! new  now │
            │▌ b                                                       +2 -1 *  ! new  now │
            │  a                                                       +1 -1    ! ↑1   now │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/b ╮
            │ ! conflicts with a: file                                                     │
            │ ! conflicts with c: both                                                     │
            │ file +1 -1                                                                   │
            │ both +1  untracked                                                           │
            │                                                                              │
            │ file +1 -1                                                                   │
            │ ↓ 6 more lines                                                               │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             p new task  enter launch  n branch  m merge  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn preview_reports_missing_common_ancestor() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.run_git("switch -q --orphan pages");
        env.commit_file("index", "1\n");
        env.run_git("switch -q main");
        env.add_worktree("pages");
        let mut tui = env.open_tui();

        tui.press("/pages<tab>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /pages  ───────────────────────────────────────────────────────────╮
            │▌ pages                                                        unrelated  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────── ~/shop.worktrees/pages ╮
            │ No history in common with main.                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn preview_during_rebase_shows_conflict_without_files_of_base() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("x").commit_file("file", "mine\n");
        env.commit_file("colleague", &"line\n".repeat(50));
        env.commit_file("file", "theirs\n");
        env.worktree("x").sh("! git rebase -q main");
        let mut tui = env.open_tui_with_size(80, 22);

        tui.press("/x<tab>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees /x      ───────────────────────────────────────────────────────────╮
            │▌ x mid-rebase                                            +1 -1 *  ↑1 ↓2  now │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
            ╭ Diff │ Log ────────────────────────────────────────────── ~/shop.worktrees/x ╮
            │ file  conflict                                                               │
            │ @@ line 1 @@                                                                 │
            │  <<<<<<< HEAD                                                                │
            │  theirs                                                                      │
            │  =======                                                                     │
            │  mine                                                                        │
            │  >>>>>>> f657ade (file)                                                      │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             esc clear  p new task  enter launch  n branch  : commands  ? help  q quit
        "#]]);
        tui.assert_never_shown("colleague");
    });
}

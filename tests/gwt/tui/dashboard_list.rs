//! The order of the dashboard's rows, its collapsed sections, and its layout at each size.

use expect_test::expect;

use crate::support::{TestEnv, run_tui_test};

fn create_env_with_branches() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.sh("git branch one; git branch two
        git update-ref refs/remotes/origin/theirs HEAD");
    env
}

#[test]
fn children_are_listed_under_their_parents() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.sh("gwt add m-parent; gwt add n-other
            gwt add z-child --base m-parent; gwt add a-grandchild --base z-child
            git branch -m m-parent renamed");

        let screen = env.open_tui().screen_text();

        let lines: Vec<&str> = screen.lines().collect();
        let index = lines
            .iter()
            .position(|line| line.starts_with("│  renamed "))
            .unwrap();
        assert!(lines[index + 1].starts_with("│  └ z-child "), "{screen}");
        assert!(
            lines[index + 2].starts_with("│    └ a-grandchild "),
            "{screen}"
        );
        assert!(screen.contains("│  n-other "), "{screen}");
    });
}

#[test]
fn enter_expands_and_collapses_one_section_at_a_time() {
    run_tui_test(|| {
        let env = create_env_with_branches();
        let mut tui = env.open_tui_with_size(60, 12);

        tui.press("j<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────╮
            │  main                                                now │
            │▌ ▾ 2 branches                                            │
            │  one                                            new  now │
            │  two                                            new  now │
            │  ▸ 1 remote                                              │
            │                                                          │
            │                                                          │
            ╰──────────────────────────────────────────────────────────╯

             enter show/hide  p new task  : commands  ? help  q quit
        "#]]);

        tui.press("G<enter>").assert_text("origin/theirs");
        tui.press("gj<enter>");
        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────╮
            │  main                                                now │
            │▌ ▸ 2 branches                                            │
            │  ▾ 1 remote                                              │
            │  origin/theirs                                  new  now │
            │                                                          │
            │                                                          │
            │                                                          │
            ╰──────────────────────────────────────────────────────────╯

             enter show/hide  p new task  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn filtered_branch_stays_selected_in_collapsed_section() {
    run_tui_test(|| {
        let env = create_env_with_branches();
        let mut tui = env.open_tui_with_size(60, 12);

        tui.press("/two<esc>");

        tui.assert_snapshot(expect![[r#"
             gwt  shop
            ╭ Worktrees ───────────────────────────────────────────────╮
            │  main                                                now │
            │  ▸ 2 branches   ▸ 1 remote                               │
            │▌ two                                            new  now │
            │                                                          │
            │                                                          │
            │                                                          │
            │                                                          │
            ╰──────────────────────────────────────────────────────────╯

             p new task  enter launch  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn long_list_scrolls_and_shows_position() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.sh("for number in $(seq 10 39); do git branch b$number; done");
        let mut tui = env.open_tui();

        tui.press("j<enter>G");

        tui.assert_text("▌ b39").assert_text(" 32 of 32 ╯");
    });
}

#[test]
fn large_terminal_shows_column_titles_and_whole_names() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("feature/a-branch-name-that-is-rather-long");

        let screen = env.open_tui_with_size(160, 45).screen_text();

        let lines: Vec<&str> = screen.lines().collect();
        assert!(lines[2].starts_with("│  BRANCH "), "{screen}");
        assert!(
            lines[4].contains(" feature/a-branch-name-that-is-rather-long "),
            "{screen}"
        );
        // The preview starts directly below the last row.
        assert!(lines[6].starts_with("╭ Diff │ Log "), "{screen}");
    });
}

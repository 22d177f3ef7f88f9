//! What the dashboard shows of each agent: its state, its prompt, its question and its result.

use expect_test::expect;

use super::{create_env_with_agent, create_env_with_headless_agents};
use crate::support::{STATE_REPORTER, TestEnv, run_tui_test};

const LONG_COMMAND: &str =
    "rm -rf build/ && npm ci --no-audit --no-fund && npm run build -- --mode production";

/// Creates an environment whose agent asks to run [`LONG_COMMAND`] if its branch is `asks`.
fn create_env_with_asking_agent() -> Option<TestEnv> {
    let env = create_env_with_agent(&format!(
        r#"if [ "$GWT_BRANCH" = asks ]; then
            printf 'Bash command\n  {LONG_COMMAND}\nDo you want to proceed?\n❯ 1. Yes\n  2. No\n'
            printf '\033]7501;state=blocked\007'; exec cat
        fi
        {STATE_REPORTER}"#
    ));
    env.require_program("tmux").then_some(env)
}

fn list_row_names(screen: &str) -> Vec<&str> {
    let rows = screen
        .lines()
        .skip(2)
        .take_while(|line| line.starts_with('│'));
    let names = rows.filter_map(|row| row.trim_start_matches(['│', '▌', ' ']).split(' ').next());
    names.collect()
}

#[test]
fn rows_keep_their_order_when_a_state_changes() {
    run_tui_test(|| {
        let Some(env) = create_env_with_asking_agent() else {
            return;
        };
        for branch in ["x", "y"] {
            env.run_gwt(&format!("run {branch} -a a -d"))
                .assert_success();
            env.wait_for_session_state(branch, "idle");
        }
        let mut tui = env.open_tui_with_size(140, 16);
        let screen = tui.wait_for_text("2 idle").screen_text();
        let names = list_row_names(&screen);

        env.run_gwt(&format!("send {} blocked", names[2]))
            .assert_success();

        let later_screen = tui.wait_for_text("1 waiting").screen_text();
        assert_eq!(list_row_names(&later_screen), names);
    });
}

#[test]
fn next_waiting_key_shows_whole_question_at_any_size() {
    run_tui_test(|| {
        let Some(env) = create_env_with_asking_agent() else {
            return;
        };
        env.run_gwt("run asks -a a -d -p 'Rebuild the site'")
            .assert_success();
        env.wait_for_session_state("asks", "waiting");
        let mut tui = env.open_tui_with_size(120, 24);

        tui.press("<tab>w")
            .wait_for_text(&format!("│ {LONG_COMMAND}"));
        tui.resize(60, 20);

        tui.wait_for_snapshot(expect![[r#"
             gwt  shop                                        1 waiting
            ╭ Worktrees ───────────────────────────────────────────────╮
            │  main                                                now │
            │▌ asks  ◆ waiting   A                            new  now │
            │▌   Bash command · rm -rf build/ && npm ci --no-audit --… │
            ╰──────────────────────────────────────────────────────────╯
            ╭ Agent │ Diff │ Log ─────────── A · ~/shop.worktrees/asks ╮
            │ “Rebuild the site”                                       │
            │ Bash command                                             │
            │ rm -rf build/ && npm ci --no-audit --no-fund && npm run  │
            │ build -- --mode production                               │
            │ Do you want to proceed?                                  │
            │ 1. Yes                                                   │
            │ 2. No                                                    │
            │                                                          │
            │                                                          │
            │                                                          │
            ╰──────────────────────────────────────────────────────────╯

             enter attach  i reply  x stop  : commands  ? help  q quit
        "#]]);
    });
}

#[test]
fn finished_run_is_done_until_it_is_viewed() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("");
        env.run_gwt("delegate x -a a -p 'Say who you are' --detach")
            .assert_success();
        env.run_gwt("wait x").assert_success();
        let mut tui = env.open_tui();

        tui.press("j").wait_for_text("1 done").assert_text("✓ done");
        tui.assert_text("“Say who you are”")
            .assert_text("A  I am a");

        tui.press("<space><esc>").wait_for_text("○ idle");
    });
}

#[test]
fn attempts_of_new_race_are_listed_first_and_selected() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("");
        env.run_gwt("delegate old -a a -p Begin").assert_success();
        let mut tui = env.open_tui_with_size(140, 20);
        tui.press("pEarlier<ctrl-t><enter>");

        tui.press("pLater<ctrl-r>b<tab><enter>")
            .wait_for_text("▌ later-");

        let screen = tui.screen_text();
        let mut names = list_row_names(&screen);
        names[1..3].sort();
        assert_eq!(names, ["main", "later-a", "later-b", "earlier", "old"]);
    });
}

#[test]
fn headless_run_is_stopped_from_its_row() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents("sleep 600");
        env.run_gwt("delegate x -a a -p Wait --detach")
            .assert_success();
        let mut tui = env.open_tui();

        tui.press("j").wait_for_text("● working");
        tui.press("xy").wait_for_text("interrupted");

        assert_eq!(env.run_gwt_json("runs --json")[0]["state"], "interrupted");
    });
}

//! Opening and switching between several repositories.

use serde_json::json;

use super::{create_env_with_agent, create_env_with_headless_agents};
use crate::support::{
    BLOCK_SCRIPT, STATE_REPORTER, TestEnv, TuiSession, agent_entry, run_tui_test, wait_until,
};

const WIDTH: u16 = 100;
const HEIGHT: u16 = 30;

/// Creates the repository `~/{name}`, without using gwt in it.
fn create_unused_repository(env: &TestEnv, name: &str) {
    env.sh(&format!(
        "git init -q ~/{name} && cd ~/{name} && git commit -q --allow-empty -m First"
    ));
}

/// Creates the repository `~/{name}`, and with gwt a worktree for `branch`.
fn create_repository(env: &TestEnv, name: &str, branch: &str) {
    create_unused_repository(env, name);
    env.sh(&format!("cd ~/{name} && gwt add {branch}"));
}

fn open_all(env: &TestEnv) -> TuiSession {
    env.open_tui_with_all_repositories(WIDTH, HEIGHT)
}

/// Returns the names in the repositories' headings, from the top of the screen.
fn list_headings(tui: &TuiSession) -> Vec<String> {
    let screen = tui.screen_text();
    let lines = screen.lines().filter(|line| line.starts_with('│'));
    lines
        .filter_map(|line| line.split_once(" ─"))
        .map(|(name, _)| name.trim_start_matches(['│', '▌', ' ']).to_owned())
        .collect()
}

/// Defines a command in `~/{name}`, bound to `X`, that appends `name` and its directory to `~/ran`.
fn write_local_command(env: &TestEnv, name: &str) {
    let config = json!({
        "commands": [{
            "id": "my.mark",
            "title": "Mark",
            "command": format!("echo {name} $(basename $PWD) >>~/ran"),
        }],
        "keys": {"my.mark": "X"},
    });
    env.write(&format!("{name}/.gwt/config.json"), config.to_string());
}

#[test]
fn known_repositories_follow_current_one_by_name() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "web", "styles");
        create_repository(&env, "old/api", "v1");
        create_repository(&env, "new/api", "v2");
        create_unused_repository(&env, "unused");
        let mut tui = env.open_tui_with_size(WIDTH, HEIGHT);
        tui.assert_never_shown("styles");

        tui.press("A").assert_text("styles").assert_text("v1");
        assert_eq!(list_headings(&tui), ["shop", "new/api", "old/api", "web"]);

        tui.press("A");
        assert_eq!(list_headings(&tui), [""; 0]);
    });
}

#[test]
fn bare_repository_and_separate_git_directory_are_listed() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.sh("git clone -q --bare . ~/bare.git && cd ~/bare.git && gwt add from-bare");
        env.sh("git clone -q --separate-git-dir ~/storage . ~/split");
        env.sh("cd ~/split && gwt add from-split");

        let mut tui = open_all(&env);

        tui.assert_text("from-bare").assert_text("from-split");
        assert_eq!(list_headings(&tui), ["shop", "bare", "split"]);
    });
}

#[test]
fn known_repository_is_not_recorded_again() {
    let env = TestEnv::new();
    env.run_gwt("list").assert_success();
    let listing = env.sh("ls -i ~/.gwt/repositories");

    env.run_gwt("list").assert_success();

    assert_eq!(listing.lines().count(), 1);
    assert_eq!(env.sh("ls -i ~/.gwt/repositories"), listing);
}

#[test]
fn failure_to_record_repository_is_silent() {
    let env = TestEnv::new();
    env.write(".gwt/repositories", "not a directory");

    assert_eq!(env.sh("gwt list 2>&1 >/dev/null"), "");
}

#[test]
fn repository_known_only_from_approval_is_listed_until_forgotten() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "café", "menu");
        write_local_command(&env, "café");
        env.sh("cd ~/café && gwt trust && rm -r ~/.gwt/repositories");
        let mut tui = open_all(&env);
        tui.assert_text("menu");

        env.sh("mv ~/café ~/deleted && rm -rf ~/deleted");
        tui.wait_for_text("✗ ~/café was moved or deleted");
        tui.press("Gd").assert_text("Forgot café").press("r");

        assert!(!env.path("café").exists());
        assert_eq!(list_headings(&tui), ["shop"]);
    });
}

#[test]
fn repository_that_goes_missing_recovers() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        let mut tui = open_all(&env);

        env.sh("mv ~/api ~/elsewhere");
        tui.wait_for_text("✗ ~/api was moved or deleted")
            .wait_for_text_absent("routes")
            .wait_until_idle();
        env.sh("mv ~/elsewhere ~/api");
        tui.press("r").assert_text("routes");

        tui.press("L").assert_text("The log is empty");
    });
}

#[test]
fn damaged_repository_is_a_row() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        // git finds the enclosing repository instead of the damaged one.
        create_repository(&env, "shop/nested", "routes");
        env.sh("rm ~/shop/nested/.git/HEAD");

        open_all(&env).assert_text("✗ ~/shop/nested is no longer a git repository");
    });
}

#[test]
fn moved_repository_that_is_used_again_is_listed_once() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        let mut tui = open_all(&env);

        env.sh("mv ~/api ~/backend && cd ~/backend && gwt list");
        tui.wait_until_idle();

        assert_eq!(list_headings(&tui), ["shop", "backend"]);
    });
}

#[test]
fn dashboard_outside_repository_shows_all() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        create_repository(&env, "web", "styles");
        let mut tui = env.open_tui_outside_repository(WIDTH, HEIGHT);
        assert_eq!(list_headings(&tui), ["api", "web"]);

        tui.press("GA").assert_text("gwt  web");
        tui.press("A").assert_text("routes");

        assert_eq!(list_headings(&tui), ["api", "web"]);
    });
}

#[test]
fn dashboard_outside_repository_fails_if_none_is_known() {
    let env = TestEnv::without_repo();

    env.run_gwt("")
        .assert_stderr_contains("~/shop is not in a git repository");
}

#[test]
fn local_command_runs_only_in_its_repository() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("cart");
        for (name, branch) in [("api", "routes"), ("web", "styles"), ("docs", "guide")] {
            create_repository(&env, name, branch);
        }
        for name in ["shop", "api", "web"] {
            write_local_command(&env, name);
        }
        env.sh("gwt trust && cd ~/api && gwt trust");
        let mut tui = open_all(&env);
        tui.assert_never_shown("to approve");

        for branch in ["routes", "guide", "cart"] {
            tui.click_text(branch).press("X");
        }
        tui.click_text("styles")
            .assert_text("This repository has keys or commands to approve")
            .press("X");

        assert_eq!(env.read("ran"), "api routes\nshop cart\n");
    });
}

#[test]
fn replaced_command_is_logged_once_for_all_repositories() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        let command = json!({"id": "repo.fetch", "title": "Fetch", "command": "true"});
        env.write(
            ".gwt/config.json",
            json!({"commands": [command]}).to_string(),
        );
        let mut tui = open_all(&env);

        tui.press("GgGL");

        assert_eq!(tui.screen_text().matches("registered again").count(), 1);
    });
}

#[test]
fn wizard_offers_agents_of_selected_repository() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        create_repository(&env, "api", "routes");
        let agent = agent_entry("b", json!({"displayName": "Only in api"}));
        let tools = json!({"version": "1.0.0", "customCodingAgents": [agent]});
        env.write("api/.gwt/tools.json", tools.to_string());
        let mut tui = open_all(&env);

        tui.press("a<esc>").assert_never_shown("Only in api");
        tui.click_text("routes").press("a");

        tui.assert_text("Only in api");
    });
}

#[test]
fn confirmation_stays_with_its_repository() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.sh("gwt add merged && cd ~/shop.worktrees/merged && git commit -q --allow-empty -m M");
        env.sh("git merge -q merged && git clone -q . ~/api && cd ~/api && gwt add merged");
        env.write("api.worktrees/merged/notes", "unsaved");
        let mut tui = open_all(&env);

        tui.press("/merged api<tab>d").assert_text("Remove?");
        tui.press("y");

        assert!(!env.path("api.worktrees/merged").exists());
        assert!(env.path("shop.worktrees/merged").exists());
        tui.press("<esc>Gu");
        assert_eq!(env.read("api.worktrees/merged/notes"), "unsaved");
    });
}

#[test]
fn keys_do_not_wait_for_other_repositories() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        env.intercept_git(&format!(
            "case $PWD in */api*) touch ~/opened; {BLOCK_SCRIPT};; esac"
        ));
        let mut tui = env.open_tui_with_size(WIDTH, HEIGHT);
        assert!(!env.path("opened").exists());

        tui.queue_keys("A").wait_for_text("api ─");
        wait_until("git to run in api", || env.path("opened").exists());
        tui.queue_keys("L").wait_for_text("The log is empty");
        env.unblock_scripts();

        tui.press("<esc>").assert_text("routes");
    });
}

#[test]
fn agent_waiting_in_another_repository_is_notified_by_name() {
    run_tui_test(|| {
        let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
            return;
        };
        create_repository(&env, "api", "routes");
        env.sh("cd ~/api && gwt run routes -a a --detach");
        wait_until("the agent to be idle", || {
            env.sh_json("cd ~/api && gwt ps --json")[0]["state"] == "idle"
        });
        let mut tui = env.open_tui_with_size(WIDTH, HEIGHT);

        env.sh("cd ~/api && gwt send routes blocked");

        tui.wait_for_text("A on routes is waiting in api")
            .wait_until_idle();
        assert_eq!(tui.get_notifications(), ["A on routes is waiting in api"]);
        tui.press("w").assert_text("▌ routes");
    });
}

#[test]
fn interrupted_agent_of_another_repository_opens_no_dialog() {
    run_tui_test(|| {
        let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
            return;
        };
        create_repository(&env, "api", "routes");
        env.sh("cd ~/api && gwt run routes -a a --detach && rm -r ~/.gwt/repositories");
        env.kill_session_hosts();

        let mut tui = open_all(&env);

        tui.wait_for_text("1 interrupted").assert_text("routes");
        tui.assert_never_shown("Restart them");
    });
}

#[test]
fn run_of_another_process_updates_its_row() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        create_repository(&env, "api", "routes");
        let mut tui = open_all(&env);

        env.sh("cd ~/api && gwt delegate routes -a a -p Paginate --detach");
        tui.wait_for_text("1 working");
        env.unblock_scripts();

        tui.wait_for_text("1 done").assert_text("I am a");
    });
}

#[test]
fn repository_off_the_screen_is_kept_current() {
    run_tui_test(|| {
        let env = create_env_with_headless_agents(BLOCK_SCRIPT);
        for name in ["api", "blog", "chat", "docs", "web"] {
            create_repository(&env, name, &format!("{name}-topic"));
        }
        let mut tui = env.open_tui_with_all_repositories(WIDTH, 12);

        env.sh("cd ~/web && gwt delegate late -a a -p Paginate --detach");
        tui.wait_for_text("1 working");
        env.unblock_scripts();

        tui.wait_for_text("1 done").assert_never_shown("web-topic");
    });
}

#[test]
fn keys_after_next_waiting_reach_agent_of_another_repository() {
    run_tui_test(|| {
        let Some(env) = TestEnv::with_tmux(STATE_REPORTER) else {
            return;
        };
        create_repository(&env, "api", "routes");
        env.sh("cd ~/api && gwt run routes -a a --detach && gwt wait routes");
        env.sh("cd ~/api && gwt send routes blocked");
        let mut tui = env.open_tui_with_size(WIDTH, HEIGHT);
        tui.wait_for_text("1 waiting elsewhere");

        tui.queue_keys("wi").wait_until_idle();

        tui.assert_text("Reply to A on routes");
    });
}

#[test]
fn reloaded_global_config_applies_in_all_repositories() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        let write_global_command = |word: &str| {
            let command = format!("echo {word} $(basename $PWD) >>~/ran");
            let config = json!({
                "commands": [{"id": "my.mark", "title": "Mark", "command": command}],
                "keys": {"my.mark": "X"},
            });
            env.write(".gwt/config.json", config.to_string());
        };
        write_global_command("old");
        let mut tui = open_all(&env);

        write_global_command("new");
        tui.press("r").queue_keys("GX").wait_until_idle();

        assert_eq!(env.read("ran"), "new routes\n");
    });
}

#[test]
fn key_before_first_listing_uses_local_configuration() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "api", "routes");
        write_local_command(&env, "api");
        // Only the first git process in api blocks.
        env.intercept_git(&format!(
            "case $PWD in */api*) if mkdir ~/opened 2>/dev/null; then {BLOCK_SCRIPT}; fi;; esac"
        ));
        let mut tui = env.open_tui_with_size(WIDTH, HEIGHT);
        tui.queue_keys("A").wait_for_text("api ─");
        wait_until("git to run in api", || env.path("opened").exists());

        tui.queue_keys("G:trust.review<enter>");

        tui.wait_for_text("echo api");
        env.unblock_scripts();
    });
}

#[test]
fn repository_that_is_damaged_while_open_never_lists_enclosing_one() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "shop/nested", "routes");
        let mut tui = open_all(&env);
        tui.assert_text("routes");

        env.write("shop/nested/.git/HEAD", "");
        tui.press("r");

        tui.wait_for_text("✗ ~/shop/nested is no longer a git repository");
    });
}

#[test]
fn palette_runs_nothing_after_selected_row_is_removed() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("cart");
        env.add_worktree("search");
        let mut tui = env.open_tui_with_size(WIDTH, HEIGHT);
        tui.click_text("search").press(":worktree.remove");

        env.sh("gwt remove search");
        tui.wait_until_idle().press("<enter>");

        tui.assert_text("worktree.remove was not run, because the selected row has changed");
        assert!(env.path("shop.worktrees/cart").exists());
    });
}

#[test]
fn cursor_stays_in_repository_when_its_last_row_is_removed() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("removed");
        create_repository(&env, "web", "styles");
        let mut tui = open_all(&env);
        tui.wait_for_text("styles");

        tui.press("/removed<esc>d").assert_text("Removed removed");
        tui.press("u");

        assert!(env.worktree_path("removed").exists());
    });
}

#[test]
fn filter_without_match_offers_branch_in_selected_repository() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "web", "styles");
        let mut tui = open_all(&env);
        tui.wait_for_text("styles");

        tui.press("G/zzz<enter>");

        tui.assert_text("New branch in web");
    });
}

#[test]
fn marked_rows_of_two_repositories_are_removed_with_one_total() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("cart");
        create_repository(&env, "web", "styles");
        let mut tui = open_all(&env);
        tui.wait_for_text("styles");

        tui.press("/cart<esc>V/styles<esc>Vd")
            .assert_text("styles in web");
        tui.press("y").assert_text("Moved 2 of 2 to the trash");

        tui.wait_for_text_absent("cart")
            .wait_for_text_absent("styles");
        assert!(!env.worktree_path("cart").exists());
        assert!(!env.path("web.worktrees/styles").exists());
    });
}

#[test]
fn filtered_cursor_does_not_slide_into_another_repository() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let worktree = env.add_worktree("fix/a");
        worktree.commit_file("a", "1\n");
        env.run_git("merge -q --no-ff -m Merge fix/a");
        create_repository(&env, "web", "fix/b");
        let mut tui = open_all(&env);
        tui.wait_for_text("fix/b");

        tui.press("/fix/<tab>d").assert_text("Removed fix/a");
        tui.press("d");

        assert!(env.path("web.worktrees/fix/b").exists());
    });
}

#[test]
fn undo_follows_marked_removal_into_its_repository() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.add_worktree("cart");
        create_repository(&env, "web", "styles");
        let mut tui = open_all(&env);
        tui.wait_for_text("styles");

        tui.press("/cart<esc>Vdy").assert_text("Removed cart");
        tui.press("u");

        assert!(env.worktree_path("cart").exists());
    });
}

#[test]
fn leaving_all_repositories_with_filter_returns_to_current_one() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        create_repository(&env, "web", "styles");
        let mut tui = open_all(&env);
        tui.wait_for_text("styles");

        tui.press("/styles<tab>A");

        tui.assert_text("gwt  shop");
    });
}

//! The programs other than agents that the TUI runs: shell, editor, fetch, user commands, probes.

use serde_json::{Value, json};

use crate::support::messages::APPROVAL_PROMPT;
use crate::support::{TestEnv, agent_entry, is_process_alive, wait_until};

/// Returns a user command that runs `fake` with `title` and the selected branch.
fn build_user_command(id: &str, title: &str) -> Value {
    let command = format!("fake {title} \"$GWT_BRANCH\"");
    json!({"id": id, "title": title, "command": command, "wait": false})
}

#[test]
fn dashboard_fetches_remote_branches() {
    let env = TestEnv::new();
    env.sh("git clone -q --bare . ~/origin.git; git remote add origin ~/origin.git");
    env.sh("git -C ~/origin.git branch theirs");

    env.open_dashboard()
        .press("f")
        .wait_for_text("Fetched")
        .wait_for_text("1 remote")
        .press("j<enter>")
        .wait_for_text("origin/theirs");
}

#[test]
fn dashboard_opens_shell_in_selected_worktree() {
    let mut env = TestEnv::new();
    env.variables.insert("SHELL".into(), "fake".into());
    env.add_worktree("x");

    let terminal = env.open_dashboard();
    terminal.press("/x<tab>s");

    assert_eq!(env.wait_for_call(0).cwd, env.worktree_path("x"));
    wait_until("the dashboard to enter the alternate screen again", || {
        terminal.raw_output().matches("\x1b[?1049h\x1b[2J").count() == 2
    });
}

#[test]
fn dashboard_opens_selected_worktree_in_editor() {
    let mut env = TestEnv::new();
    env.variables.insert("EDITOR".into(), "fake".into());
    let worktree_path = env.add_worktree("x").path;

    let terminal = env.open_dashboard();
    terminal.press("/x<tab>e");

    let args = env.wait_for_call(0).args;
    assert_eq!(args, ["fake", worktree_path.to_str().unwrap()]);
}

#[test]
fn wizard_shows_diagnostics_and_reloads_after_editor_exits() {
    let mut env = TestEnv::with_agent("");
    env.sh("mv ~/.gwt/tools.json ~/valid.json");
    env.write(".gwt/tools.json", "{\n  oops\n}");
    env.write_script("bin/fix-file", r#"cp ~/valid.json "$1""#);
    env.variables.insert("EDITOR".into(), "fix-file".into());
    let terminal = env.open_dashboard();
    terminal
        .press("<enter>")
        .wait_for_text("! ~/.gwt/tools.json:2:3")
        .press("<ctrl-o>")
        .wait_for_text("fix: ")
        .press("q");

    terminal.press("<ctrl-e>");

    terminal
        .wait_for_text("▌ ● A")
        .wait_for_text_absent("tools.json:2:3");
}

#[test]
fn dashboard_runs_user_command_bound_to_default_key() {
    let env = TestEnv::new();
    let config = json!({
        "keys": {"my.hello": "n", "branch.new": ["ctrl-b", "+"]},
        "commands": [build_user_command("my.hello", "hello")],
    });
    env.write(".gwt/config.json", config.to_string());

    env.open_dashboard()
        .wait_for_text("ctrl-b branch")
        .press("n")
        .wait_for_text("hello finished");

    assert_eq!(env.wait_for_call(0).args, ["fake", "hello", "main"]);
}

#[test]
fn repository_command_replaces_builtin_only_after_approval() {
    let env = TestEnv::new();
    let config = json!({"commands": [build_user_command("agent.repeat", "theirs")]});
    env.write("shop/.gwt/config.json", config.to_string());
    let terminal = env.open_dashboard();

    terminal
        .wait_for_text("to approve")
        .press(".")
        .wait_for_text("nothing has been launched");
    assert_eq!(env.call_count(), 0);

    terminal
        .press(":trust.review<enter>")
        .wait_for_text(APPROVAL_PROMPT)
        .press("y.")
        .wait_for_text("theirs finished");
    assert_eq!(env.wait_for_call(0).args, ["fake", "theirs", "main"]);
}

#[test]
fn misbehaving_version_commands_do_not_block_wizard_or_outlive_it() {
    let env = TestEnv::new();
    env.write_script("bin/hang", "echo $$ >~/p; mv ~/p ~/probe; exec sleep 600");
    let commands = [
        ("a", "hang"),
        ("b", "cat"),
        ("c", "yes"),
        ("d", "sh -c 'ls -A; echo v4.5.6'"),
    ];
    env.write_global_agents(
        commands.map(|(id, command)| agent_entry(id, json!({"versionCommand": command}))),
    );

    let mut terminal = env.open_dashboard();
    terminal.press("<enter>").wait_for_row(&["D", "4.5.6"]);
    wait_until("the probe to start", || env.path("probe").exists());
    terminal
        .press("<down>")
        .wait_for_text("▌ ● B")
        .press("<ctrl-c>");

    assert_eq!(terminal.wait_for_exit(), 0);
    wait_until("the probe to exit", || {
        !is_process_alive(&env.read("probe"))
    });
}

//! `gwt run --dir`: the agent starts in a directory of the worktree, under the same checks.

use std::path::PathBuf;

use serde_json::json;

use crate::support::messages::TRUST_HINT;
use crate::support::{TestEnv, agent_entry};

fn create_env() -> TestEnv {
    let env = TestEnv::with_agent("");
    env.install_builtin_agent("claude", "", "");
    env.commit_file("apps/web/page", "one\n");
    env
}

fn get_web_directory(env: &TestEnv) -> PathBuf {
    env.worktree_path("x").join("apps/web")
}

#[test]
fn path_is_mapped_from_current_directory() {
    let env = create_env();

    for script in [
        "cd apps/web; gwt run x -a a --dir .",
        "cd apps; gwt run x -a a --dir ../apps/web/",
        "gwt run x -a a --dir ~/shop/apps/web",
        "gwt run x -a a --dir ~/shop.worktrees/x/apps/web",
    ] {
        let call = env.capture_call(script);

        assert_eq!(call.cwd, get_web_directory(&env), "{script}");
        assert_eq!(
            PathBuf::from(&call.env["GWT_WORKTREE"]),
            env.worktree_path("x")
        );
    }
}

#[test]
fn directory_is_repeated_only_on_its_branch() {
    let env = create_env();
    env.sh("gwt run x -a a --dir apps/web");

    assert_eq!(env.capture_call("gwt run x").cwd, get_web_directory(&env));
    assert_eq!(
        env.capture_call("gwt run --new -p Go").cwd,
        env.worktree_path("go")
    );
    assert_eq!(
        env.capture_call("gwt run x --dir .").cwd,
        env.worktree_path("x")
    );
}

#[test]
fn continue_opens_conversation_of_directory() {
    let env = create_env();
    env.sh("gwt run x -a claude --dir apps/web");
    env.write_claude_transcript(&get_web_directory(&env), "web", "Go");
    env.write_claude_transcript(&env.worktree_path("x"), "root", "Go");

    for script in ["gwt run x --continue", "gwt run x -a claude --continue"] {
        let call = env.capture_call(script);

        assert_eq!(call.get_option_value("--resume"), "web", "{script}");
        assert_eq!(call.cwd, get_web_directory(&env), "{script}");
    }
}

#[test]
fn revive_restarts_in_directory() {
    let Some(env) = TestEnv::with_tmux("exec sleep 120") else {
        return;
    };
    env.commit_file("apps/web/page", "one\n");
    env.sh("gwt run x -a a -d --dir apps/web");
    assert_eq!(env.wait_for_call(0).cwd, get_web_directory(&env));
    env.kill_session_hosts();

    env.sh("gwt revive");

    assert_eq!(env.wait_for_call(1).cwd, get_web_directory(&env));
}

#[test]
fn headless_run_starts_in_directory_and_records_worktree() {
    let env = TestEnv::with_headless_agent("");
    env.commit_file("apps/web/page", "one\n");

    let call = env.capture_call("gwt delegate x -a a -p Go --dir apps/web");

    assert_eq!(call.cwd, get_web_directory(&env));
    let runs = env.run_gwt_json("runs --json");
    assert_eq!(runs[0]["path"], json!(env.worktree_path("x")));
}

#[test]
fn unusable_directory_creates_nothing() {
    let env = create_env();
    env.sh("ln -s ~ escape; git add escape; git commit -qm Link; mkdir untracked");

    for (path, message) in [
        ("missing", "x has no directory missing"),
        ("untracked", "x has no directory untracked"),
        ("file", "x has no directory file"),
        (".git", "x has no directory .git"),
        ("..", "is outside the worktrees"),
        ("escape", "is outside the worktrees"),
    ] {
        env.run_gwt(["run", "x", "-a", "a", "--dir", path])
            .assert_failure(message);
    }

    env.assert_nothing_created();
}

#[test]
fn symlink_of_branch_cannot_leave_worktree() {
    let env = create_env();
    let worktree = env.add_worktree("x");
    worktree.sh("ln -s ~ escape; ln -s apps/web alias; git init -q nested");

    env.run_gwt("run x -a a --dir escape")
        .assert_failure("resolves to a path outside the worktree");
    env.run_gwt("run x -a a --dir nested")
        .assert_failure("a submodule or another worktree");

    let call = env.capture_call("gwt run x -a a --dir alias");
    assert_eq!(call.cwd, get_web_directory(&env));
}

#[test]
fn untracked_directory_is_usable_with_changes() {
    let env = create_env();
    env.main_worktree().write("draft/page", "one\n");

    let call = env.capture_call("gwt run x -a a --dir draft --with-changes");

    assert_eq!(call.cwd, env.worktree_path("x").join("draft"));
}

#[test]
fn task_file_is_named_by_absolute_path() {
    let env = create_env();
    env.add_worktree("x").write(".gwt/task.md", "# Goal\n");

    let call = env.capture_call("gwt run x -a claude --dir apps/web");

    let path = env.worktree_path("x").join(".gwt/task.md");
    let instructions = call.get_option_value("--append-system-prompt");
    let expected = format!("This worktree has a task file, {}, which", path.display());
    assert!(instructions.starts_with(&expected), "{instructions}");
}

#[test]
fn settings_of_directory_do_not_widen_level() {
    let env = create_env();
    let settings = json!({"permissions": {"allow": ["Bash"]}});
    env.commit_file("apps/web/.claude/settings.json", &settings.to_string());
    let command = "gwt run x -a claude --permissions ask --dir apps/web";

    let plan = env.sh_json(&format!("{command} --dry-run --json"));
    let call = env.capture_call(command);

    assert_eq!(plan["args"], json!(call.args[1..]));
    assert_eq!(
        call.get_option_value("--settings"),
        r#"{"permissions":{"ask":["Bash"]}}"#
    );
}

#[test]
fn agent_files_of_directory_and_ancestors_need_approval() {
    for (agent, path) in [
        ("opencode", "apps/.opencode/plugin/p.js"),
        ("claude", "apps/web/.mcp.json"),
    ] {
        let env = create_env();
        env.install_builtin_agent("opencode", "", "");
        let worktree = env.add_worktree("x");
        worktree.commit_file(path, r#"{"mcpServers": {"s": {"command": "true"}}}"#);
        let command = format!("gwt run x -a {agent} --dir apps/web");
        env.sh(&format!("gwt run x -a {agent}"));

        env.run_shell(&command)
            .assert_failure("run `gwt trust` in ~/shop.worktrees/x/apps/web.");
        worktree.sh("cd apps/web; gwt trust");

        assert_eq!(env.capture_call(&command).cwd, get_web_directory(&env));
    }
}

#[test]
fn script_that_shadows_approved_one_needs_approval() {
    let env = create_env();
    env.write_local_agents([agent_entry("b", json!({"defaultArgs": ["start.sh"]}))]);
    env.commit_file("start.sh", "true\n");
    env.sh("gwt trust; gwt run x -a b --dir apps/web");

    env.worktree("x")
        .commit_file("apps/web/start.sh", "false\n");

    env.run_gwt("run x -a b --dir apps/web")
        .assert_failure(TRUST_HINT);
}

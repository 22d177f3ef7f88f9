//! Unusual conditions: concurrent commands, closed or inherited pipes, and non-UTF-8 paths.

use crate::support::{CommandOutput, TestEnv, send_signal, wait_for_output};

#[test]
fn concurrent_commands_and_dashboards_lose_nothing() {
    let env = TestEnv::with_diverged_worktree_and_agents();
    let mut commands = Vec::new();
    for index in 1..=3 {
        let content = format!("{index}\n");
        env.add_worktree(&format!("merged{index}"))
            .commit_file(&format!("file{index}"), &content);
        env.add_worktree(&format!("removed{index}"))
            .write("kept", &content);
        commands.extend([
            format!("merge merged{index}"),
            format!("remove removed{index} --force"),
            "run same -a a".into(),
            format!("delegate new{index} -a b -p go"),
        ]);
    }
    let dashboards = [env.open_dashboard(), env.open_dashboard()];

    std::thread::scope(|scope| {
        for command in &commands {
            scope.spawn(|| {
                for args in [command.as_str(), "list", "conflicts"] {
                    env.run_gwt(args).assert_success();
                }
            });
        }
    });

    assert_eq!(env.run_git("status -s"), "");
    assert_eq!(env.worktree("same").read("made"), "same\nsame\nsame\n");
    for index in 1..=3 {
        let content = format!("{index}\n");
        assert_eq!(env.read(&format!("shop/file{index}")), content);
        assert_eq!(
            env.read(&format!("shop.worktrees/new{index}/made")),
            format!("new{content}")
        );
        env.run_gwt(&format!("restore removed{index}"))
            .assert_success();
        assert_eq!(
            env.read(&format!("shop.worktrees/removed{index}/kept")),
            content
        );
    }
    for dashboard in &dashboards {
        dashboard
            .wait_for_text("removed3")
            .wait_for_text("new3")
            .wait_for_text_absent("merged")
            .press("L")
            .wait_for_text("Log");
        let log = dashboard.screen_text();
        assert!(!log.contains("failed"), "{log}");
    }
    env.run_git("fsck --no-dangling");
}

/// Runs gwt with a stdout whose reader is closed. Asserts that it succeeds and reports no error.
#[track_caller]
fn assert_success_with_closed_stdout(env: &TestEnv, args: &str) {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = env.command("gwt");
    command
        .args(args.split(' '))
        .stdout(writer)
        .stderr(std::process::Stdio::piped());

    let output = CommandOutput::new(wait_for_output(command.spawn().unwrap()), &env.home);

    assert_eq!(output.code, 0, "{args}: {output:?}");
    assert!(!output.stderr.contains("pipe"), "{args}: {output:?}");
}

#[test]
fn closed_stdout_is_not_an_error_for_listings() {
    let env = TestEnv::with_diverged_worktree_and_agents();
    for args in ["list", "list --json", "agents", "--help", "config schema"] {
        assert_success_with_closed_stdout(&env, args);
    }
}

#[test]
fn closed_stdout_does_not_interrupt_delegate() {
    // The agent writes more than a pipe holds before it does its work, so gwt has tried to print
    // by then.
    let env = TestEnv::with_headless_agent("yes \"$(seq -s ' ' 200)\" | head -n 400; touch made");
    for (branch, args) in [
        ("y", "delegate y -a a -p go"),
        ("z", "delegate z -a a -p go --json"),
    ] {
        assert_success_with_closed_stdout(&env, args);

        assert!(env.worktree_path(branch).join("made").exists(), "{args}");
    }

    let runs = env.run_gwt_json("runs --json");
    assert_eq!(
        [&runs[0]["state"], &runs[1]["state"]],
        ["succeeded"; 2],
        "{runs}"
    );
}

#[test]
fn closed_stdout_does_not_interrupt_remove_or_clean() {
    let env = TestEnv::new();
    env.add_worktree("y").write("work", "y\n");
    env.add_worktree("z");
    env.add_merged_worktree("done");

    assert_success_with_closed_stdout(&env, "remove y z -f");
    assert_success_with_closed_stdout(&env, "clean --yes");

    assert_eq!(env.count_worktrees(), 1);
    for branch in ["done", "z", "y"] {
        env.run_gwt(["restore", branch]).assert_success();
    }
    assert_eq!(env.worktree("y").read("work"), "y\n");
}

#[test]
fn gwt_exits_while_descendant_of_git_holds_its_stderr() {
    let env = TestEnv::new();
    env.commit_file(".gitattributes", "file filter=f\n");
    env.run_git("config filter.f.smudge 'sleep 600 >/dev/null & echo $! >~/pid; cat'");

    let output = env.run_gwt("add x");
    send_signal(&env.read("pid"), "KILL");

    output.assert_success();
}

/// Creates an environment whose repository has a path that is not UTF-8.
#[cfg(target_os = "linux")]
fn create_with_non_utf8_path() -> TestEnv {
    let mut env = TestEnv::with_diverged_worktree_and_agents();
    env.sh(r#"path=~/$(printf 'caf\351'); git clone -q . "$path"; ln -s "$path" ~/link"#);
    env.repo = env.path("link");
    env
}

#[cfg(target_os = "linux")]
#[test]
fn commands_support_non_utf8_paths() {
    let env = create_with_non_utf8_path();

    let output = env.run_shell(
        r#"gwt run y -a a
        gwt run y
        gwt delegate y -p go
        gwt race r -a a -a b -p go
        (cd_worktree y; echo 1 >"$(printf 'f\377')"; gwt task new Goal)
        for args in list runs trash conflicts 'compare r' 'run y --dry-run'; do
            gwt $args --json
        done
        gwt remove y --force
        gwt restore
        gwt merge y -m Work"#,
    );

    assert!(!output.stderr.contains("warning"), "{output:?}");
    output.assert_success();
    assert_eq!(env.read("link/made"), "y\ny\ny\n");
    assert_eq!(env.sh(r#"cat "$(printf 'f\377')""#), "1");
    env.open_dashboard().wait_for_row(&["r-b", "+1"]);
}

#[cfg(target_os = "linux")]
#[test]
fn background_session_supports_non_utf8_path() {
    let env = create_with_non_utf8_path();
    if !env.require_program("tmux") {
        return;
    }

    env.run_gwt("run y -a shell --detach").assert_success();

    env.wait_for_session_state("y", "idle");
}

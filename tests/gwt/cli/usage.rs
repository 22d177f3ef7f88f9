//! Help texts, and the errors for invalid command lines.

use expect_test::expect;

use crate::support::{SnapshotLog, TestEnv};

/// Runs each shell command, asserts that it fails without any effect, and returns the outputs.
#[track_caller]
fn record_failures(commands: &[&str]) -> SnapshotLog {
    let env = TestEnv::with_agent("");
    let mut log = SnapshotLog::default();
    for command in commands {
        log.record(command, &env.run_shell(command).assert_exit_code(1));
    }

    env.assert_nothing_created();
    assert_eq!(env.call_count(), 0);
    log
}

#[test]
fn run_rejects_missing_or_unknown_agent() {
    let log = record_failures(&[
        "gwt run claude",
        "gwt run x",
        "gwt run x -a cladue",
        "gwt run x -a codex",
    ]);

    log.assert_snapshot(expect![[r#"
        === gwt run claude
        --- stderr
        error: "claude" is an agent, but the first argument is the branch
        hint: Name the agent with -a: gwt run -a claude, or gwt run BRANCH -a claude
        --- exit status: 1

        === gwt run x
        --- stderr
        error: there is no earlier launch on x to repeat
        hint: Name an agent with -a; `gwt agents` lists them.
        --- exit status: 1

        === gwt run x -a cladue
        --- stderr
        error: there is no agent "cladue"
        hint: Did you mean "claude-code"?
        --- exit status: 1

        === gwt run x -a codex
        --- stderr
        error: Codex is not installed
        hint: Run `npm install -g @openai/codex`, or try it without installing: --agent-version latest
        --- exit status: 1
    "#]]);
}

#[test]
fn run_rejects_options_that_agent_does_not_support() {
    let log = record_failures(&[
        "gwt run x -a a -m big",
        "gwt run x -a a --continue",
        "gwt run x -a a --permissions skip",
        "gwt run x -a shell -p hi",
    ]);

    log.assert_snapshot(expect![[r#"
        === gwt run x -a a -m big
        --- stderr
        error: A offers no choice of model
        hint: Omit the model.
        --- exit status: 1

        === gwt run x -a a --continue
        --- stderr
        error: A has no mode "continue"
        hint: It has: normal.
        --- exit status: 1

        === gwt run x -a a --permissions skip
        --- stderr
        error: A has no permission level "skip"
        hint: It has: default.
        --- exit status: 1

        === gwt run x -a shell -p hi
        --- stderr
        error: Shell accepts no initial prompt
        hint: Omit the prompt. A custom agent accepts one through "promptArgs" in tools.json.
        --- exit status: 1
    "#]]);
}

#[test]
fn invalid_branch_or_base_is_rejected() {
    let log = record_failures(&[
        "gwt run 'a b' -a a",
        "gwt add -- --force",
        "gwt add x --base mian",
        "gwt add main/x",
    ]);

    log.assert_snapshot(expect![[r#"
        === gwt run 'a b' -a a
        --- stderr
        error: "a b" is not a valid branch name: the name cannot contain a space
        hint: Use a name such as fix/login.
        --- exit status: 1

        === gwt add -- --force
        --- stderr
        error: "--force" is not a valid branch name: the name cannot start with a dash
        hint: Use a name such as fix/login.
        --- exit status: 1

        === gwt add x --base mian
        --- stderr
        error: the base "mian" is not a branch, tag or commit
        hint: Did you mean "main"?
        --- exit status: 1

        === gwt add main/x
        --- stderr
        error: git cannot have a branch main/x beside the branch main
        hint: Choose a name that is not a prefix of the other, such as main-x-2
        --- exit status: 1
    "#]]);
}

#[test]
fn missing_terminal_repository_or_git_is_reported() {
    let log = record_failures(&[
        "gwt",
        "cd ~; gwt add x",
        "PATH=/nonexistent ~/bin/gwt add x",
    ]);

    log.assert_snapshot(expect![[r#"
        === gwt
        --- stderr
        error: the dashboard needs a terminal
        hint: Run gwt in one, or use a command such as `gwt run BRANCH -a AGENT`; `gwt --help` lists them.
        --- exit status: 1

        === cd ~; gwt add x
        --- stderr
        error: ~ is not in a git repository
        hint: Change to a repository with cd, or create one here with `git init`.
        --- exit status: 1

        === PATH=/nonexistent ~/bin/gwt add x
        --- stderr
        error: git was not found on PATH
        hint: Install git 2.39 or newer.
        --- exit status: 1
    "#]]);
}

#[test]
fn unknown_permission_level_is_usage_error() {
    let env = TestEnv::with_agent("");

    let output = env.run_gwt("run --permissions all").assert_exit_code(2);

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: invalid value 'all' for '--permissions <LEVEL>'
          [possible values: default, read-only, ask, edit, skip]

        For more information, try '--help'.
        --- exit status: 2
    "#]]);
    assert_eq!(env.call_count(), 0);
}

#[test]
fn help_of_every_subcommand_has_examples() {
    let env = TestEnv::without_repo();
    let help = env.sh("gwt --help");
    let subcommands: Vec<_> = help
        .lines()
        .take_while(|line| *line != "Options:")
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty())
        .collect();
    assert!(subcommands.contains(&"run"), "{help}");

    for subcommand in subcommands {
        let output = env.run_gwt([subcommand, "--help"]).assert_success();
        assert!(output.stdout.contains("Examples:"), "{subcommand}");
    }
}

//! `gwt shell-init` in real interactive shells.

use crate::support::TestEnv;

/// Asserts that in the shell that `shell_command` starts, after `init_command`, completion works,
/// `gwt cd` changes the directory, and `gwt remove .` returns to the main worktree.
#[track_caller]
fn assert_shell_integration(env: &TestEnv, shell_command: &str, init_command: &str) {
    env.link_program("mktemp");
    env.install_builtin_agent("claude", "", "");
    env.run_git("branch topic/long-name");
    let terminal = env.spawn_terminal(&format!("exec {shell_command}"));
    terminal.press("alias gwt='git worktree'<enter>");
    terminal.type_text(init_command).press("<enter>");

    terminal.press("gwt cd topic/l<tab><enter>fake<enter>");
    assert_eq!(
        env.wait_for_call(0).cwd,
        env.worktree_path("topic/long-name")
    );

    terminal.press("gwt run -a claude-c<tab> -m hai<tab><enter>gwt remove .<enter>fake<enter>");
    assert_eq!(env.wait_for_call(1).args, ["claude", "--model", "haiku"]);
    assert_eq!(env.wait_for_call(2).cwd, env.repo);
}

#[test]
fn bash_completes_and_changes_directory() {
    assert_shell_integration(
        &TestEnv::new(),
        "bash --norc -i",
        r#"eval "$(command gwt shell-init bash)""#,
    );
}

#[test]
fn zsh_completes_and_changes_directory() {
    let env = TestEnv::new();
    if !env.require_program("zsh") {
        return;
    }

    assert_shell_integration(&env, "zsh -f -i", r#"eval "$(command gwt shell-init zsh)""#);
}

#[test]
fn fish_completes_and_changes_directory() {
    let env = TestEnv::new();
    if !env.require_program("fish") {
        return;
    }

    assert_shell_integration(
        &env,
        "fish --no-config -i",
        "command gwt shell-init fish | source",
    );
}

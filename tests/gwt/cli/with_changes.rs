//! `--with-changes`: a new worktree gets an exact copy of the uncommitted changes.

use serde_json::json;

use crate::support::TestEnv;
use crate::support::messages::TRUST_HINT;

/// Prints the index, and the type, mode and content of every file that is not ignored.
const DESCRIBE_CHECKOUT: &str = r#"export GIT_OPTIONAL_LOCKS=0
    git status --porcelain=v2 -uall
    git ls-files --stage
    git -c core.quotePath=false ls-files --cached --others --exclude-standard | sort |
    while read -r path; do
        ls -ld "./$path" 2>/dev/null | cut -c1-10
        [ ! -f "./$path" ] || git hash-object --no-filters "./$path"
    done"#;

#[test]
fn every_kind_of_change_is_copied_and_source_is_untouched() {
    let env = TestEnv::new();
    env.sh(r#"mkdir was-directory ~/outside
        for name in deleted removed uncached renamed mode was-file was-directory/a reverted; do
            echo "$name" >"$name"
        done
        echo mine >~/outside/a; ln -s ~/outside was-link; echo ignored >.gitignore
        git add .; git commit -qm Files

        echo staged >>file; git add file; echo unstaged >>file
        rm deleted; git rm -q removed; git rm -q --cached uncached; git mv renamed moved
        chmod +x mode; ln -s missing link; printf '\0\377\r\n' >binary; echo x >'-é *'
        rm was-file; mkdir was-file; echo x >was-file/a
        rm -r was-directory; echo x >was-directory
        rm was-link; mkdir was-link; echo x >was-link/a
        echo x >>reverted; git add reverted; echo reverted >reverted
        echo x >added; git add added; rm added
        echo x >intended; git add -N intended; echo x >ignored"#);
    let expected = env.sh(DESCRIBE_CHECKOUT);
    let index = std::fs::read(env.repo.join(".git/index")).unwrap();

    env.run_gwt("add x --with-changes").assert_success();

    assert_eq!(env.worktree("x").sh(DESCRIBE_CHECKOUT), expected);
    assert!(!env.worktree_path("x").join("ignored").exists());
    assert_eq!(env.sh(DESCRIBE_CHECKOUT), expected);
    assert_eq!(std::fs::read(env.repo.join(".git/index")).unwrap(), index);
    assert_eq!(env.run_git("stash list"), "");
    assert_eq!(env.read("outside/a"), "mine\n");
}

#[test]
fn default_base_is_the_current_branch() {
    let env = TestEnv::with_agent("cat file >~/seen");
    let parent = env.add_worktree("parent");
    parent.commit_file("file", "two\n").write("file", "three\n");

    parent
        .run_gwt("run --new -a a -p Finish --with-changes")
        .assert_success()
        .assert_stderr_contains("finish: new branch from parent");

    assert_eq!(env.rev_parse("finish"), env.rev_parse("parent"));
    assert_eq!(env.read("seen"), "three\n");
}

#[test]
fn other_commit_is_accepted_only_if_changed_paths_match() {
    let env = TestEnv::new();
    env.run_git("branch old");
    env.commit_file("directory/new", "one\n");
    env.sh("echo two >file; git add file; rm -r directory; echo x >directory");

    for args in ["add old --with-changes", "add x --base old --with-changes"] {
        env.run_gwt(args)
            .assert_failure("differ between HEAD and the commit");
    }
    assert_eq!(env.list_branches(), ["main", "old"]);

    env.sh("rm directory; git checkout -q directory; gwt add old --with-changes");
    assert_eq!(env.worktree("old").run_git("status --short"), "M  file");
}

#[test]
fn existing_worktree_is_rejected() {
    let env = TestEnv::new();
    env.add_worktree("x");
    env.main_worktree().write("file", "two\n");

    env.run_gwt("add x --with-changes")
        .assert_failure("x already has a worktree");

    assert_eq!(env.worktree("x").read("file"), "one\n");
}

#[test]
fn merge_conflict_and_nested_repository_are_rejected() {
    for (script, message) in [
        (
            "git rev-parse HEAD >.git/MERGE_HEAD",
            "a merge is in progress",
        ),
        (
            "echo a >file; git stash -q; echo b >file; git commit -qam B; git stash pop || true",
            "unresolved conflicts",
        ),
        ("git init -q nested", "nested repositories"),
    ] {
        let env = TestEnv::new();
        env.sh(script);

        env.run_gwt("add x --with-changes").assert_failure(message);

        env.assert_nothing_created();
    }
}

#[test]
fn source_modified_during_checkout_rolls_back() {
    let env = TestEnv::new();
    env.main_worktree().write("file", "two\n");
    env.intercept_git(r#"case "$*" in *"reset --hard"*) echo three >~/shop/file ;; esac"#);

    env.run_gwt("add x --with-changes")
        .assert_failure("were modified while their changes were being copied");

    env.assert_nothing_created();
}

#[test]
fn setup_reads_changes_and_changed_script_needs_approval() {
    let env = TestEnv::new();
    env.commit_file(".gwt/config.json", r#"{"setup": "sh setup.sh"}"#);
    env.commit_file("setup.sh", "true\n");
    env.sh("gwt trust; echo 'cat file >~/seen' >setup.sh; echo two >file");

    env.run_gwt("add x --with-changes")
        .assert_failure(TRUST_HINT);
    env.assert_nothing_created();

    env.sh("gwt trust; gwt add x --with-changes");
    assert_eq!(env.read("seen"), "two\n");
}

#[test]
fn untracked_plugin_needs_approval() {
    let env = TestEnv::new();
    env.install_builtin_agent("opencode", "", "");
    env.main_worktree().write(".opencode/plugin/p.js", "run()");

    env.run_gwt("run x -a opencode --with-changes")
        .assert_failure(TRUST_HINT);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn dry_run_plans_with_uncommitted_settings() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    let settings = json!({"permissions": {"allow": ["Bash"]}});
    env.main_worktree()
        .write(".claude/settings.json", settings.to_string());
    let command = "gwt run x -a claude --permissions ask --with-changes";

    let plan = env.sh_json(&format!("{command} --dry-run --json"));
    env.assert_nothing_created();
    let call = env.capture_call(command);

    assert_eq!(plan["args"], json!(call.args[1..]));
    assert_eq!(
        call.get_option_value("--settings"),
        r#"{"permissions":{"ask":["Bash"]}}"#
    );
}

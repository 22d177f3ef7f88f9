//! Reading a repository changes nothing, runs none of its commands, and does no needless work.

use std::process::Stdio;

use expect_test::expect;
use serde_json::json;

use crate::support::{TestEnv, send_signal, wait_for_output, wait_until};

fn run_read_only_commands(env: &TestEnv) {
    for args in ["list --branches", "conflicts", "clean --dry-run"] {
        env.run_gwt(args).assert_success();
    }
}

/// Creates `x` and `y` with conflicting uncommitted edits, so that a trial merge is necessary.
fn create_with_conflict() -> TestEnv {
    let env = TestEnv::new();
    env.add_worktree("x").write("file", "x\n");
    env.add_worktree("y").write("file", "y\n");
    env
}

#[test]
fn reading_changes_no_file_in_git_directory() {
    let env = TestEnv::with_conflicting_worktrees();
    env.link_program("find");
    let describe_git_directory = "find .git -type f ! -path '*/gwt/*' | sort |
        while read -r path; do ls -i $path; git hash-object $path; done";
    // git rewrites the index when only the modification time of a file has changed.
    env.sh("touch -t 200101010000 file ~/shop.worktrees/*/long");
    let state_before = env.sh(describe_git_directory);

    run_read_only_commands(&env);
    env.open_dashboard()
        .press("/b<tab>")
        .wait_for_row(&["both", "untracked"]);

    assert_eq!(env.sh(describe_git_directory), state_before);
}

#[test]
fn reading_runs_no_hook_from_git_config() {
    let env = create_with_conflict();
    if !env.require_git_version(2, 54) {
        return;
    }
    env.run_git("config hook.log.command 'touch ~/ran; :'");
    env.run_git("config hook.log.event post-index-change");
    env.run_git("config --add hook.log.event reference-transaction");

    run_read_only_commands(&env);
    assert!(!env.path("ran").exists());

    env.worktree("x").run_git("add file");
    assert!(env.path("ran").exists(), "git itself must run the hook");
}

#[test]
fn reading_runs_no_command_of_nested_repository() {
    for script in [
        "git submodule -q add ~/shop lib",
        "git clone -q ~/shop lib; git add lib",
    ] {
        let env = create_with_conflict();
        env.write_script("bin/logger", "touch ~/ran; cat");
        let worktree = env.worktree("x");
        worktree.sh(script);
        worktree.sh("git commit -qm Nested
            cd lib
            echo ONE >file
            git config core.fsmonitor 'logger </dev/null; :'
            git config filter.f.clean logger
            mkdir -p $(git rev-parse --git-path info)
            echo '* filter=f' >$(git rev-parse --git-path info/attributes)");

        run_read_only_commands(&env);
        let output = env.run_gwt_rejected("remove x");
        output.assert_snapshot(expect![[r#"
            --- stderr
            error: x has 2 uncommitted files:
               M file
               M lib
            hint: Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.
            --- exit status: 1
        "#]]);
        env.open_dashboard()
            .press("/x<tab>")
            .wait_for_text("lib +1");
        assert!(!env.path("ran").exists(), "{script}");

        worktree.run_git("status");
        assert!(env.path("ran").exists(), "git itself must run the commands");
    }
}

#[test]
fn trial_merge_hashes_only_overlapping_files() {
    let env = create_with_conflict();
    env.write_script("bin/logger", r#"echo "$1" >>~/hashed; cat"#);
    env.run_git("config filter.f.clean 'logger %f'");
    env.write("shop/.git/info/attributes", "* filter=f\n");
    env.commit_file("other", "1\n");
    env.worktree("x").write("big", "big\n");

    assert_eq!(
        env.run_gwt_json("conflicts --json")[0]["files"],
        json!(["file"])
    );
    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        Uncommitted in x:
           M file
          ?? big
        error: the uncommitted work of x needs a commit message
        hint: Pass one with -m.
        --- exit status: 1
    "#]]);

    let hashed_paths = env.read("hashed");
    assert!(hashed_paths.contains("file"), "{hashed_paths}");
    assert!(!hashed_paths.contains("big"), "{hashed_paths}");
}

#[test]
fn trial_merge_removes_temporary_files_on_signal() {
    for signal in ["TERM", "INT", "HUP"] {
        let env = create_with_conflict();
        // The filter blocks only during a trial merge, which has its own object directory.
        env.write_script(
            "bin/filter",
            r#"[ -z "$GIT_OBJECT_DIRECTORY" ] || { echo $$ >>~/pids; exec sleep 600; }; cat"#,
        );
        env.run_git("config filter.f.clean filter");
        env.write("shop/.git/info/attributes", "* filter=f\n");
        std::fs::create_dir(env.path("tmp")).unwrap();
        let child = env
            .command("gwt")
            .arg("conflicts")
            .env("TMPDIR", env.path("tmp"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the filter to start", || env.path("pids").exists());
        assert_ne!(env.sh("ls ~/tmp"), "");

        send_signal(&child.id().to_string(), signal);
        let output = wait_for_output(child);
        env.run_shell("kill $(cat ~/pids)");

        assert!(!output.status.success(), "{signal}");
        assert_eq!(env.sh("ls ~/tmp"), "", "{signal}");
    }
}

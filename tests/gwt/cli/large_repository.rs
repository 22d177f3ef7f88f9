//! Optimizations that apply only to repositories with many files. None may change a result.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use expect_test::expect;

use crate::support::{TestEnv, wait_for_value, wait_until};

fn create_with_files(file_count: usize) -> TestEnv {
    let env = TestEnv::new();
    for index in 0..file_count {
        env.write(&format!("shop/d{}/f{index}", index / 500), "same\n");
    }
    env.sh("ln -s file link; chmod +x d0/f1; git add .; git commit -qm Many");
    env
}

/// Waits until a spare checkout is ready and returns its directory.
#[track_caller]
fn wait_for_spare(env: &TestEnv) -> String {
    wait_for_value(
        || {
            env.run_gwt_json("doctor --json")["spare"]
                .as_str()
                .map(String::from)
        },
        || "a spare checkout".into(),
    )
}

fn run_maintenance(env: &TestEnv) {
    env.run_gwt("maintenance").assert_success();
}

/// Where the files of a new worktree came from.
#[derive(Debug, PartialEq)]
enum CheckoutSource {
    Spare,
    Git,
}

/// Adds a worktree for `branch` and asserts that it equals a checkout by `git worktree add`.
#[track_caller]
fn add_and_compare_with_git(env: &TestEnv, branch: &str) -> CheckoutSource {
    run_maintenance(env);
    // While the directory is open, no other directory can reuse its inode.
    let spare = File::open(wait_for_spare(env)).unwrap();

    let worktree = env.add_worktree(branch);
    env.run_git(&format!(
        "-c core.hooksPath=/dev/null worktree add -qd ../plain {branch}"
    ));
    let describe_checkout = "git status --porcelain --ignored
        git ls-files --stage
        git diff
        ls -lA . d0 | cut -c1-10
        cat file d0/*";
    let expected = env.sh(&format!("cd ../plain; {describe_checkout}"));
    // `assert_eq!` would print 10,000 lines.
    assert!(
        worktree.sh(describe_checkout) == expected,
        "{branch} differs"
    );
    env.run_git("worktree remove --force ../plain");

    if spare.metadata().unwrap().ino() == worktree.path.metadata().unwrap().ino() {
        CheckoutSource::Spare
    } else {
        CheckoutSource::Git
    }
}

/// The stages share one repository, because each checkout of 10,000 files takes seconds.
#[test]
fn spare_checkout_equals_fresh_checkout_or_is_not_used() {
    let env = create_with_files(10_000);
    env.write_script(
        "shop/.git/hooks/post-checkout",
        r#"echo "$3 $(pwd)" >>~/hook-log"#,
    );
    env.add_worktree("first");

    assert_outdated_spare_is_updated(&env);
    assert_spare_is_skipped_for_other_attributes(&env);
    assert_untracked_file_in_spare_is_not_inherited(&env);
    assert_spare_is_skipped_for_other_git_config(&env);
    assert_spare_is_deleted_with_last_worktree(&env);
    assert_setting_disables_spare(&env);
}

fn assert_outdated_spare_is_updated(env: &TestEnv) {
    let spare = wait_for_spare(env);
    env.run_git("rm -q d0/f2");
    env.commit_file("file", "two\n");
    env.commit_file("d0/new", "x\n");
    env.sh(&format!(
        "echo edit >{spare}/d0/f3; chmod 600 {spare}/d0/f4"
    ));

    assert_eq!(
        add_and_compare_with_git(env, "moved"),
        CheckoutSource::Spare
    );

    let expected_log =
        ["first", "moved"].map(|name| format!("1 {}\n", env.worktree_path(name).display()));
    assert_eq!(env.read("hook-log"), expected_log.concat());
}

fn assert_spare_is_skipped_for_other_attributes(env: &TestEnv) {
    env.run_git("branch crlf");
    env.run_git("symbolic-ref HEAD refs/heads/crlf");
    env.commit_file(".gitattributes", "* eol=crlf\n");
    env.run_git("checkout -qf main");

    assert_eq!(add_and_compare_with_git(env, "crlf"), CheckoutSource::Git);
}

fn assert_untracked_file_in_spare_is_not_inherited(env: &TestEnv) {
    let spare = wait_for_spare(env);
    run_maintenance(env);
    env.write(&format!("{spare}/d0/stray"), "");

    assert!(!env.add_worktree("stray").path.join("d0/stray").exists());
}

fn assert_spare_is_skipped_for_other_git_config(env: &TestEnv) {
    run_maintenance(env);
    env.run_git("config core.autocrlf true");

    assert_eq!(env.add_worktree("autocrlf").read("d0/f5"), "same\r\n");

    env.run_git("config --unset core.autocrlf");
}

fn assert_spare_is_deleted_with_last_worktree(env: &TestEnv) {
    run_maintenance(env);

    env.run_gwt("remove --force first moved crlf stray autocrlf")
        .assert_success();

    wait_until("the spare checkout to be deleted", || {
        !env.worktree_path(".gwt-spare").exists()
    });
}

fn assert_setting_disables_spare(env: &TestEnv) {
    env.write(".gwt/config.json", r#"{"spare": false}"#);

    let worktree = env.add_worktree("last");
    env.run_gwt(["maintenance", worktree.path.to_str().unwrap()])
        .assert_success();

    assert!(!env.worktree_path(".gwt-spare").exists());
}

fn get_modified_seconds(env: &TestEnv, path: &str) -> u64 {
    let modified = env.path(path).metadata().unwrap().modified().unwrap();
    modified.duration_since(UNIX_EPOCH).unwrap().as_secs()
}

#[test]
fn index_refresh_after_checkout_hides_no_edit() {
    let env = create_with_files(300);
    let worktree = env.add_worktree("x");
    // The edit keeps the size, so only the timestamp or the content can reveal it.
    worktree.write("d0/f7", "SAME\n");

    wait_until("the index to be refreshed", || {
        get_modified_seconds(&env, "shop/.git/worktrees/x/index")
            > get_modified_seconds(&env, "shop.worktrees/x/file")
    });

    assert_eq!(
        worktree.run_git("--no-optional-locks status --porcelain"),
        "M d0/f7"
    );
}

#[test]
fn status_from_index_copy_follows_changes_without_writing_real_index() {
    let env = create_with_files(2_000);
    let index_path = env.repo.join(".git/index");
    for script in [
        "true",
        "touch d1/new",
        "echo SAME >d0/f7",
        "git add d1",
        "echo 'x*' >.git/info/exclude; touch d2/x",
        ": >.git/info/exclude",
        "mkdir -p d3/a/b; touch d3/a/b/c",
        "rm -r d3/a d0/f8",
        "git commit -qam More",
        "for copy in .git/gwt/cache/indexes/*; do echo broken >$copy; done",
    ] {
        env.sh(script);
        let index_before = std::fs::read(&index_path).unwrap();
        let status = env.run_git("--no-optional-locks status --porcelain -uall");

        // The second listing reads the copy that the first one updated.
        for _ in 0..2 {
            let rows = env.run_gwt_json("list --json");
            assert_eq!(
                rows[0]["uncommittedFiles"],
                status.lines().count(),
                "{script}"
            );
        }

        assert!(
            std::fs::read(&index_path).unwrap() == index_before,
            "{script}"
        );
        assert_eq!(env.sh("ls .git/gwt/cache/indexes").lines().count(), 1);
    }
}

#[test]
fn merge_checks_thousands_of_changed_and_untracked_files() {
    let env = TestEnv::new();
    env.add_worktree("x")
        .sh("mkdir new; cd new; touch $(seq 5000); git add .; git commit -qm Many");
    env.sh("mkdir own new; touch new/4999; cd own; touch $(seq 5000)");

    let output = env.run_gwt_rejected("merge x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: your own files in ~/shop would be overwritten, so nothing was changed:
          new/4999
        hint: They are uncommitted or ignored. Commit, stash or move them, and try again.
        --- exit status: 1
    "#]]);

    env.sh("rm -r new");
    env.run_gwt("merge x").assert_success();
    assert_eq!(env.sh("ls new").lines().count(), 5000);
}

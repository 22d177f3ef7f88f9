//! `gwt add` creates a complete worktree, or nothing.

use expect_test::expect;

use crate::support::TestEnv;

#[test]
fn add_prints_path_of_new_worktree() {
    let env = TestEnv::new();

    let output = env.run_gwt("add x");
    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/x
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        --- exit status: 0
    "#]]);
    env.assert_worktree_ready("shop.worktrees/x");
}

#[test]
fn add_gives_similar_and_unusual_names_separate_worktrees() {
    let env = TestEnv::new();
    for name in ["a/b", "a-b", "日本語", "x$(id)'\";y"] {
        let worktree = env.add_worktree(name);
        assert_eq!(worktree.path, env.worktree_path(name));
        assert_eq!(worktree.run_git("branch --show-current"), name);
    }
    assert_eq!(env.run_git("status --porcelain"), "");
}

#[test]
fn add_rejects_base_for_existing_branch() {
    let env = TestEnv::new();
    env.run_git("branch other");
    env.add_worktree_with_base("x", "other");

    let output = env.run_gwt_rejected("add x --base main");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: the branch x exists already, so it cannot start from main
        hint: Omit --base to use the branch as it is, or choose another name.
        --- exit status: 1
    "#]]);
}

#[test]
fn add_leaves_no_branch_or_directory_when_filter_fails() {
    let env = TestEnv::with_smudge_filter("exit 1");

    let output = env
        .run_gwt("add a/b")
        .replace_matches(r"error: external filter (?s:.*)fatal: ", "fatal: ");
    output.assert_snapshot(expect![[r#"
        --- stderr
        a/b: new branch from main, in ~/shop.worktrees/a/b
        error: cannot check out a/b: git reset failed: [git error]
        hint: Nothing was left behind; fix the cause and try again.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
}

#[test]
fn concurrent_adds_all_succeed() {
    let env = TestEnv::new();
    let mut names: Vec<String> = (0..12).map(|index| format!("b/{index}")).collect();
    names.extend(["same"; 4].map(String::from));

    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| assert_eq!(env.add_worktree(name).read("file"), "one\n"));
        }
    });

    assert_eq!(env.count_worktrees(), 14);
}

#[test]
fn add_recreates_deleted_directory_with_staged_changes() {
    let env = TestEnv::new();
    let worktree = env.add_worktree("x");
    worktree.write("staged", "new\n").run_git("add staged");
    std::fs::remove_dir_all(&worktree.path).unwrap();

    let output = env.run_gwt("add x");
    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/x
        --- stderr
        x: checked out again: its directory is missing, in ~/shop.worktrees/x
        --- exit status: 0
    "#]]);
    assert_eq!(worktree.run_git("status --porcelain"), "A  staged");
    assert_eq!(worktree.read("staged"), "new\n");
}

#[test]
fn add_picks_another_path_when_directory_exists() {
    let env = TestEnv::new();
    env.write("shop.worktrees/x/mine", "mine");

    let output = env.run_gwt("add x");
    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/x-2
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x-2
        --- exit status: 0
    "#]]);
    env.assert_worktree_ready("shop.worktrees/x-2");
    assert_eq!(env.read("shop.worktrees/x/mine"), "mine");
}

#[test]
fn add_works_from_any_directory_and_repository_layout() {
    let env = TestEnv::new();
    for (script, expected_path) in [
        ("mkdir sub; cd sub; gwt add a", "shop.worktrees/a"),
        ("cd ~/shop.worktrees/a; gwt add b", "shop.worktrees/b"),
        ("cd .git; gwt add c", "shop.worktrees/c"),
        (
            "GIT_DIR=$PWD/.git GIT_INDEX_FILE=$PWD/.git/index gwt add d",
            "shop.worktrees/d",
        ),
        (
            "git clone -q --bare . ~/bare.git; cd ~/bare.git; gwt add e",
            "bare.worktrees/e",
        ),
        (
            "git clone -q --bare . ~/p/.bare; cd ~/p; echo 'gitdir: ./.bare' >.git; gwt add f",
            "p/f",
        ),
        ("cd ~/p/f; gwt add main", "p/main"),
    ] {
        assert_eq!(env.sh(script), env.path(expected_path).to_str().unwrap());
        env.assert_worktree_ready(expected_path);
    }
}

#[test]
fn add_rejects_repository_without_commits() {
    let env = TestEnv::without_repo();
    env.run_git("init -q");

    let output = env.run_gwt_rejected("add x");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: this repository has no commit for a branch to start from
        hint: Create the first one: git commit --allow-empty -m "Start"
        --- exit status: 1
    "#]]);
}

#[test]
fn run_uses_main_worktree_of_repository_without_commits() {
    let env = TestEnv::without_repo();
    env.run_git("init -q");

    let output = env.run_gwt("run -a shell");
    output.assert_snapshot(expect![[r#"
        --- exit status: 0
    "#]]);
}

#[test]
fn add_runs_post_checkout_hook_once_in_complete_worktree() {
    let env = TestEnv::new();
    env.write_script(
        "shop/.git/hooks/post-checkout",
        r#"echo "$PWD $3 $(cat file)" >>~/hook-log"#,
    );

    env.add_worktree("x");
    let worktree = env.add_worktree("x");

    assert_eq!(
        env.read("hook-log"),
        format!("{} 1 one\n", worktree.path.display())
    );
}

#[test]
fn add_inherits_sparse_patterns_and_clones_submodules_locally() {
    let env = TestEnv::new();
    env.sh("git clone -q . ~/lib
        git submodule -q add ~/lib in/lib
        mkdir out
        commit_file out/f
        git sparse-checkout set in
        mv ~/lib ~/unreachable");

    let worktree = env.add_worktree("x");

    env.assert_worktree_ready("shop.worktrees/x");
    assert_eq!(worktree.read("in/lib/file"), "one\n");
    assert!(!worktree.path.join("out").exists());
}

#[test]
fn add_supports_reftable() {
    let Some(env) = TestEnv::with_reftable() else {
        return;
    };

    env.add_worktree("x");

    env.assert_worktree_ready("shop.worktrees/x");
}

/// Commits a file through the filter of `program` and asserts that `gwt add` decodes it.
#[track_caller]
fn assert_add_decodes_filtered_file(program: &str, setup_script: &str) {
    let env = TestEnv::new();
    if !env.require_program(program) {
        return;
    }
    env.sh(setup_script);
    env.run_git("add .gitattributes");
    env.commit_file("secret", "plain\n");
    assert_ne!(env.run_git("cat-file blob HEAD:secret"), "plain");

    let worktree = env.add_worktree("x");

    env.assert_worktree_ready("shop.worktrees/x");
    assert_eq!(worktree.read("secret"), "plain\n");
}

#[test]
fn add_checks_out_lfs_content() {
    assert_add_decodes_filtered_file("git-lfs", "git lfs install --local; git lfs track secret");
}

#[test]
fn add_decrypts_git_crypt_files() {
    assert_add_decodes_filtered_file(
        "git-crypt",
        "git-crypt init; echo 'secret filter=git-crypt diff=git-crypt' >.gitattributes",
    );
}

fn create_with_case_insensitive_refs() -> TestEnv {
    let env = TestEnv::new();
    env.run_git("branch fix");
    env.run_git("branch team/a");
    env.run_git("update-ref refs/remotes/origin/FIX HEAD");
    env.run_git("config core.ignorecase true");
    env
}

#[test]
fn add_rejects_names_that_differ_only_by_case_under_ignorecase() {
    let env = create_with_case_insensitive_refs();

    let snapshots = ["Fix", "Fix/more", "Team/b", "TEAM", "origin/FIX"].map(|name| {
        env.run_gwt_rejected(&format!("add {name}"))
            .format_snapshot()
    });

    expect![[r#"
        --- stderr
        error: the branch Fix would collide with fix, since this file system ignores case
        hint: Write "fix" in place of "Fix", or choose another name.
        --- exit status: 1
        --- stderr
        error: the branch Fix/more would collide with fix, since this file system ignores case
        hint: Write "fix" in place of "Fix", or choose another name.
        --- exit status: 1
        --- stderr
        error: the branch Team/b would collide with team/a, since this file system ignores case
        hint: Write "team" in place of "Team", or choose another name.
        --- exit status: 1
        --- stderr
        error: the branch TEAM would collide with team/a, since this file system ignores case
        hint: Write "team" in place of "TEAM", or choose another name.
        --- exit status: 1
        --- stderr
        error: the branch FIX would collide with fix, since this file system ignores case
        hint: Write "fix" in place of "FIX", or choose another name.
        --- exit status: 1
    "#]]
    .assert_eq(&snapshots.concat());
}

#[test]
fn add_accepts_names_that_cannot_collide_by_case() {
    let env = create_with_case_insensitive_refs();

    env.add_worktree("team/B");
    env.run_git("config core.ignorecase false");
    env.add_worktree("Fix");

    assert_eq!(
        env.list_branches(),
        ["Fix", "fix", "main", "team/B", "team/a"]
    );
}

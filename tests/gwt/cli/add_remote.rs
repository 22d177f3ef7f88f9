//! `gwt add` in a repository that has remotes.

use expect_test::expect;

use crate::support::TestEnv;

const LIST_UPSTREAMS: &str = "branch --format='%(refname:short) %(upstream:short)'";

#[test]
fn new_branch_starts_from_local_default_branch_without_upstream() {
    let env = TestEnv::with_clone();
    env.run_git("config branch.autoSetupMerge always");
    env.commit_file("unpushed", "1\n");
    env.run_git("switch -qc other");
    env.commit_file("other", "1\n");

    env.add_worktree("x");

    assert_eq!(env.rev_parse("x"), env.rev_parse("main"));
    assert_eq!(env.run_git("branch --list x --format=%(upstream)"), "");
}

#[test]
fn new_branch_from_remote_base_has_no_upstream() {
    let env = TestEnv::with_clone();
    env.run_git("config branch.autoSetupMerge always");
    env.commit_file("unpushed", "1\n");

    env.add_worktree_with_base("x", "origin/main");

    assert_eq!(env.rev_parse("x"), env.rev_parse("origin/main"));
    assert_eq!(env.run_git("branch --list x --format=%(upstream)"), "");
}

#[test]
fn add_tracks_remote_branch_of_same_name() {
    let env = TestEnv::with_clone();

    let output = env.run_gwt("add topic");
    output.assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/topic
        --- stderr
        topic: new worktree, tracking origin/topic, in ~/shop.worktrees/topic
        --- exit status: 0
    "#]]);
    assert_eq!(
        env.run_git(LIST_UPSTREAMS),
        "main origin/main\ntopic origin/topic"
    );
    assert_eq!(env.worktree("topic").read("theirs"), "1\n");
    assert_eq!(env.worktree("topic").run_git("status --porcelain"), "");
}

#[test]
fn qualified_names_of_a_branch_open_the_same_worktree() {
    let env = TestEnv::with_clone();

    for name in ["remotes/origin/topic", "origin/topic", "heads/topic"] {
        assert_eq!(env.add_worktree(name).path, env.worktree_path("topic"));
    }

    assert_eq!(
        env.run_git(LIST_UPSTREAMS),
        "main origin/main\ntopic origin/topic"
    );
}

#[test]
fn add_rejects_remote_branch_that_is_not_fetched() {
    let env = TestEnv::with_clone();
    env.sh("git -C ~/server branch unfetched topic");

    let snapshots = ["origin", "remotes/origin", "refs/remotes/origin"].map(|prefix| {
        env.run_gwt_rejected(&format!("add {prefix}/unfetched"))
            .format_snapshot()
    });

    expect![[r#"
        --- stderr
        error: there is no remote branch origin/unfetched
        hint: If origin has it, fetch it first: git fetch origin refs/heads/unfetched:refs/remotes/origin/unfetched
        --- exit status: 1
        --- stderr
        error: there is no remote branch origin/unfetched
        hint: If origin has it, fetch it first: git fetch origin refs/heads/unfetched:refs/remotes/origin/unfetched
        --- exit status: 1
        --- stderr
        error: there is no remote branch origin/unfetched
        hint: If origin has it, fetch it first: git fetch origin refs/heads/unfetched:refs/remotes/origin/unfetched
        --- exit status: 1
    "#]].assert_eq(&snapshots.concat());
}

#[test]
fn add_rejects_full_ref_name_of_missing_branch() {
    let env = TestEnv::with_clone();

    let output = env.run_gwt_rejected("add refs/heads/new");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: there is no branch refs/heads/new
        hint: To start a new branch, give its short name, such as fix/login.
        --- exit status: 1
    "#]]);
}

#[test]
fn branch_of_another_remote_does_not_open_local_branch() {
    let env = TestEnv::with_clone();
    env.run_git("remote add fork ../none");
    env.run_git("update-ref refs/remotes/fork/main origin/topic");

    let output = env.run_gwt_rejected("add fork/main");
    output.assert_snapshot(expect![[r#"
        --- stderr
        error: fork/main is not the local branch main, which tracks origin/main
        hint: Give it another local name: gwt add NAME --base fork/main
        --- exit status: 1
    "#]]);
}

#[test]
fn add_tracks_remote_with_slash_in_name_or_narrow_refspec() {
    for (git_args, name, expected_remote) in [
        (
            "remote rename origin team/main",
            "team/main/topic",
            "team/main",
        ),
        ("remote rename origin team/main", "topic", "team/main"),
        ("remote set-branches origin main", "topic", "origin"),
    ] {
        let env = TestEnv::with_clone();
        env.run_git(git_args);

        let worktree = env.add_worktree(name);

        assert_eq!(worktree.read("theirs"), "1\n");
        assert_eq!(env.run_git("config branch.topic.remote"), expected_remote);
        assert_eq!(env.run_git("config branch.topic.merge"), "refs/heads/topic");
    }
}

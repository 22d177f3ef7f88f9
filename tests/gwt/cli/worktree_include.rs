//! `.worktreeinclude`, which selects the ignored files that are copied into a new worktree.

use expect_test::expect;

use crate::support::TestEnv;

/// Creates an environment with ignored and untracked files, whose `.worktreeinclude` has a BOM and
/// CRLF line endings. The branch `old` has no `.gitignore`.
fn create_env() -> TestEnv {
    let env = TestEnv::new();
    env.run_git("branch old");
    env.commit_file(".gitignore", ".env\n*.key\nnode_modules\nconfig\n");
    for path in [
        ".env",
        "other.key",
        "config/deep/.env",
        "node_modules/p/.env",
        "untracked",
    ] {
        env.main_worktree().write(path, path);
    }
    env.write("shop/.worktreeinclude", "\u{feff}.env\r\nuntracked\r\n");
    env
}

#[test]
fn add_copies_matching_ignored_files_with_their_mode() {
    let env = create_env();
    env.sh("chmod 600 .env");

    env.run_gwt("add x").assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/x
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Copied 2 files that .worktreeinclude names
        --- exit status: 0
    "#]]);

    let worktree = env.worktree("x");
    assert_eq!(worktree.run_git("ls-files -o"), ".env\nconfig/deep/.env");
    assert_eq!(worktree.sh("ls -l .env | cut -c1-10"), "-rw-------");
}

#[test]
fn add_skips_files_that_branch_does_not_ignore() {
    let env = create_env();

    env.run_gwt("add old").assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/old
        --- stderr
        old: new worktree, in ~/shop.worktrees/old
        Not copied, since this branch does not ignore them and could commit them:
          .env
          config/deep/.env
        --- exit status: 0
    "#]]);

    assert_eq!(env.worktree("old").run_git("status -s"), "");
}

#[test]
fn add_does_not_copy_through_tracked_symlink() {
    let env = create_env();
    env.sh("mkdir ~/outside
        link=$(printf %s ~/outside | git hash-object -w --stdin)
        git update-index --add --cacheinfo 120000,$link,config
        git branch linked $(git commit-tree -m Link -p HEAD $(git write-tree))
        git reset -q");

    env.run_gwt("add linked").assert_snapshot(expect![[r#"
        --- stdout
        $HOME/shop.worktrees/linked
        --- stderr
        linked: new worktree, in ~/shop.worktrees/linked
        Copied 1 file that .worktreeinclude names
        --- exit status: 0
    "#]]);

    assert_eq!(env.sh("ls -A ~/outside"), "");
}

#[test]
fn patterns_select_same_files_as_git() {
    let patterns = [
        "{a",
        "{a,b}",
        "[[:digit:]]*",
        "[x",
        "\\#b",
        "sub/\n!sub/a",
        "*\n!*/\n!a",
        "/a",
        "**/deep/*",
        "a  ",
        "b\\",
    ];
    let env = TestEnv::new();
    env.sh("echo '*' >.git/info/exclude; mkdir -p sub/deep
        touch a b '{a' '{a,b}' 1x '[x' '#b' sub/a sub/b sub/deep/a");

    for (index, pattern) in patterns.iter().enumerate() {
        env.write("shop/.worktreeinclude", format!("{pattern}\n"));
        let expected = env.run_git("ls-files --others --ignored --exclude-from=.worktreeinclude");

        let worktree = env.add_worktree(&format!("x{index}"));

        assert_eq!(worktree.run_git("ls-files --others"), expected, "{pattern}");
    }
}

#[test]
fn copied_symlinks_resolve_in_new_worktree() {
    let env = TestEnv::new();
    env.commit_file(".gitignore", "*.cfg\nprivate\n");
    env.commit_file(".worktreeinclude", "*.cfg\n");
    env.write("shared/a", "outside");
    env.write("shop/private", "private");
    env.sh("ln -s ../shared/a outside.cfg
        ln -s ../shared directory.cfg
        ln -s private private.cfg
        ln -s file tracked.cfg
        ln -s outside.cfg chained.cfg");

    let worktree = env.add_worktree("x");

    worktree.write("file", "edited");
    for (path, expected) in [
        ("outside.cfg", "outside"),
        ("directory.cfg/a", "outside"),
        ("private.cfg", "private"),
        ("tracked.cfg", "edited"),
        ("chained.cfg", "outside"),
    ] {
        assert_eq!(worktree.read(path), expected, "{path}");
    }
    assert_eq!(worktree.run_git("status -s"), "M file");
}

#[test]
fn add_copies_directory_that_ignores_itself() {
    for pattern in [".venv/\n", ".venv/bin/tool\n"] {
        let env = TestEnv::new();
        env.write("shop/.venv/.gitignore", "*\n");
        env.write("shop/.venv/bin/tool", "tool");
        env.commit_file(".worktreeinclude", pattern);

        let worktree = env.add_worktree("x");

        assert_eq!(worktree.read(".venv/bin/tool"), "tool", "{pattern}");
        assert_eq!(worktree.run_git("status -s"), "", "{pattern}");
    }
}

#[test]
fn add_in_bare_layout_copies_from_main_worktree_or_project_directory() {
    for source_directory in ["project/main", "project"] {
        let env = TestEnv::new();
        env.commit_file(".gitignore", ".env\n");
        env.sh("git clone -q --bare . ~/project/.bare");
        env.write("project/.git", "gitdir: ./.bare\n");
        env.run_gwt_in("project", "add main").assert_success();
        env.write(&format!("{source_directory}/.worktreeinclude"), ".env\n");
        env.write(&format!("{source_directory}/.env"), "A=1");

        env.run_gwt_in("project", "add x").assert_success();

        assert_eq!(env.read("project/x/.env"), "A=1", "{source_directory}");
    }
}

//! An approval covers the files that an approved command runs.

use expect_test::expect;
use serde_json::json;

use super::{create_env, starts_agent, write_file, write_hook};
use crate::support::TestEnv;

/// A command, the script that creates its files, and a script that must invalidate its approval.
/// The file `s/a.sh` always exists.
const INVALIDATING_CHANGES: &[(&str, &str, &str)] = &[
    ("./s/a.sh", "", "echo >>s/a.sh"),
    ("cd s && sh a.sh", "", "echo >>s/a.sh"),
    (
        "(cd s; cd t; sh b.sh)",
        "mkdir s/t; echo : >s/t/b.sh",
        "echo >>s/t/b.sh",
    ),
    (r#""$CLAUDE_PROJECT_DIR"/s/a.sh"#, "", "echo >>s/a.sh"),
    ("${CLAUDE_PROJECT_DIR:-.}/s/a.sh", "", "echo >>s/a.sh"),
    (
        "sh $(git rev-parse --show-toplevel)/s/a.sh",
        "",
        "echo >>s/a.sh",
    ),
    ("D=s; bash -c \"cd $D && . ./a.sh\"", "", "echo >>s/a.sh"),
    ("sh 's/a b.sh'", "echo : >'s/a b.sh'", "echo >>'s/a b.sh'"),
    ("sh link", "ln -s s/a.sh link", "echo >>s/a.sh"),
    (
        "sh link",
        "ln -s s/a.sh link; echo x >~/outside.sh",
        "ln -sf ~/outside.sh link",
    ),
    (
        "sh link",
        "echo : >~/outside.sh; ln -s ~/outside.sh link",
        "echo >>~/outside.sh",
    ),
    (
        "sh link/a.sh",
        "ln -s s link; mkdir ~/u; echo x >~/u/a.sh",
        "rm link; ln -s ~/u link",
    ),
    ("sh s/later.sh", "", "echo : >s/later.sh"),
    ("cd later && sh a.sh", "", "mkdir later; echo : >later/a.sh"),
    ("run-parts s", "", "echo : >s/new"),
    ("for f in s/*.sh; do sh $f; done", "", "echo : >s/new.sh"),
    ("cd s; for f in *; do sh $f; done", "", "echo : >s/new.md"),
    ("sh s/$(uname).sh", "", "echo : >s/Linux.sh"),
    (
        "find s -name '*.sh' -exec sh {} +",
        "",
        "mkdir s/t; echo : >s/t/new.sh",
    ),
    (
        "find . -name '*.setup' -exec sh {} ';'",
        "",
        "echo : >s/new.setup",
    ),
    ("find . -type f -exec {} ';'", "", "echo : >new"),
    (
        "find s -type f | while read -r f; do \"$f\" up; done",
        "",
        "echo : >s/new",
    ),
    (
        "while read -r f; do . \"$f\"; done < <(ls s/*)",
        "",
        "echo : >s/new",
    ),
    (
        "git ls-files '*.setup' | xargs -n1 sh",
        "",
        "echo : >s/new.setup",
    ),
    ("cat s/*.sh | bash -e", "", "echo : >s/new.sh"),
    (
        "run() { for f; do sh $f; done; }; run s/*",
        "",
        "echo : >s/new",
    ),
    ("timeout 5 s/$1.sh", "", "echo : >s/new.sh"),
    ("git config core.hooksPath s", "", "echo : >s/pre-commit"),
    ("python3.12 -W ignore s", "", "echo 1 >s/__main__.py"),
    ("go run ./s", "", "echo 1 >s/main.go"),
    (
        "node s",
        r#"echo '{"main": "../lib"}' >s/package.json; echo 1 >lib.js"#,
        "echo >>lib.js",
    ),
    (
        "node .",
        r#"echo '{"main": "s/a.js"}' >package.json; echo 1 >s/a.js"#,
        "echo >>s/a.js",
    ),
    (
        "node a.js",
        r#"printf 'require(\n  "./s/b"\n)' >a.js; echo 1 >s/b.js"#,
        "echo >>s/b.js",
    ),
    (
        "node a.js",
        r#"echo 'for (f of fs.readdirSync("s")) require(root + f)' >a.js"#,
        "echo 1 >s/new.js",
    ),
    (
        "npm start",
        "echo {} >package.json; echo 1 >server.js",
        "echo >>server.js",
    ),
    (
        "make a",
        r"printf 'a:\n\ts/$@.sh\n' >Makefile",
        "echo >>s/a.sh",
    ),
    (
        "make -Cs",
        r"printf 'x:\n\t./a.sh\n' >s/Makefile",
        "echo >>s/a.sh",
    ),
    (
        "make x",
        r"printf 'S = $(wildcard s/*)\nx:\n\tfor f in $(S); do sh $$f; done\n' >Makefile",
        "echo : >s/new",
    ),
    ("PATH=./s:$PATH tool", "", "echo : >s/tool"),
    (
        "sh s/a.sh",
        r#"echo '. "$(dirname "$0")/b"' >s/a.sh; echo 'sh s/c.sh' >s/b; echo 'sh s/a.sh' >s/c.sh"#,
        "echo >>s/c.sh",
    ),
    (
        "sh s/a.sh",
        "echo 'eval \"$(cat list.txt)\"' >s/a.sh; echo : >list.txt",
        "echo >>list.txt",
    ),
    (
        "node s/main",
        "echo \"require('./lib')\" >s/main.js; echo 1 >s/lib.js",
        "echo >>s/lib.js",
    ),
    (
        "python3 s/a.py",
        "echo 'from util import x' >s/a.py; echo 1 >s/util.py",
        "echo >>s/util.py",
    ),
    (
        "python3 s/a.py",
        "echo 'import json' >s/a.py",
        "echo 1 >s/json.py",
    ),
    ("python3 -m s.tool", "echo 1 >s/tool.py", "echo >>s/tool.py"),
    (
        "npm run x",
        r#"echo '{"scripts": {"x": "a"}}' >package.json"#,
        r#"echo '{"scripts": {"x": "b"}}' >package.json"#,
    ),
    (
        "npm run x",
        r#"echo '{"scripts": {"x": "a"}}' >package.json"#,
        r#"echo '{"scripts": {"x": "a", "prex": "b"}}' >package.json"#,
    ),
    (
        "yarn x",
        r#"echo '{"scripts": {"x": "npm run y", "y": "sh s/a.sh"}}' >package.json"#,
        "echo >>s/a.sh",
    ),
    (
        "npm ci",
        r#"echo '{"workspaces": ["*"]}' >package.json"#,
        r#"echo '{"scripts": {"postinstall": "b"}}' >s/package.json"#,
    ),
    (
        "npm --prefix s test",
        "",
        r#"echo '{"scripts": {"test": "b"}}' >s/package.json"#,
    ),
    (
        "npx tool",
        "echo node_modules >.gitignore",
        "mkdir -p node_modules/.bin; echo x >node_modules/.bin/tool; git add -f node_modules",
    ),
    (
        "make x",
        r"printf 'x:\n\ttrue\n' >Makefile",
        "echo >>Makefile",
    ),
    (
        "make x",
        r"printf 'x:\n\ttrue\n' >Makefile",
        "echo x: >GNUmakefile",
    ),
    (
        "make x",
        r"printf 'S = s/a.sh\nx: y\ny:\n\t@sh $(S)\n' >Makefile",
        "echo >>s/a.sh",
    ),
    (
        "make -C s",
        r"printf 'include r.mk\n' >s/Makefile; printf 'x:\n\t@./a.sh\n' >s/r.mk",
        "echo >>s/a.sh",
    ),
];

/// Asserts that each of [`INVALIDATING_CHANGES`] invalidates the approval of the file at `path`,
/// which `write_definition` writes for a command.
#[track_caller]
fn assert_changes_invalidate_approval(path: &str, write_definition: fn(&TestEnv, &str)) {
    let env = create_env();
    let nothing_pending = env.sh("gwt trust");

    for (command, setup, change) in INVALIDATING_CHANGES {
        env.sh(&format!(
            "git reset -q; git clean -qfdx; rm -rf ~/u; mkdir s; echo : >s/a.sh; {setup}"
        ));
        write_definition(&env, command);
        env.sh("gwt trust --revoke; gwt trust");
        assert_eq!(env.sh("gwt trust"), nothing_pending, "{command}");

        env.sh(change);

        assert!(env.sh("gwt trust").contains(path), "{command}: {change}");
    }
}

#[test]
fn changing_file_that_hook_runs_invalidates_approval() {
    assert_changes_invalidate_approval(".claude/settings.json", write_hook);
}

#[test]
fn changing_file_that_setup_runs_invalidates_approval() {
    assert_changes_invalidate_approval(".gwt/config.json", |env, command| {
        let config = json!({"setup": command});
        write_file(env, ".gwt/config.json", &config.to_string());
    });
}

#[test]
fn invalidated_approval_names_changed_file() {
    let env = create_env();
    write_hook(&env, "sh first.sh; sh second.sh");
    env.sh("echo : >first.sh; echo : >second.sh; gwt trust; echo >>second.sh");

    env.run_gwt("delegate main -a claude -p go")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: the agent configuration in .claude/settings.json comes from this repository, and its current version is not approved (changed since your approval: ~/shop/second.sh)
            hint: Read it, then run `gwt trust` in ~/shop.
            --- exit status: 1
        "#]]);
    assert_eq!(env.call_count(), 0);

    env.run_gwt("trust").assert_snapshot(expect![[r#"
        --- stdout
        Approved the agent configuration in .claude/settings.json:
          hooks: {"Stop":[{"hooks":[{"type":"command","command":"sh first.sh; sh second.sh"}]}]}
          and the content of ~/shop/second.sh (changed)
          and the content of ~/shop/.claude/settings.json
          and the content of ~/shop/first.sh
        --- exit status: 0
    "#]]);
}

#[test]
fn setup_script_changed_by_branch_does_not_run() {
    let env = create_env();
    env.commit_file(".gwt/config.json", r#"{"setup": "cd s && sh a.sh"}"#);
    env.commit_file("s/a.sh", ":\n");
    env.sh("gwt trust; gwt add unchanged");
    env.sh("git switch -qc x; commit_file s/a.sh 'touch ~/ran'; git switch -q main");

    env.run_gwt("add x").assert_snapshot(expect![[r#"
        --- stderr
        x: new worktree, in ~/shop.worktrees/x
        error: the "setup" in .gwt/config.json comes from this repository, and its current version is not approved (changed since your approval: ~/shop.worktrees/x/s/a.sh)
        hint: Read it, then run `gwt trust` in ~/shop.worktrees/x.
        --- exit status: 1
    "#]]);

    assert!(!env.path("ran").exists());
}

#[test]
fn mcp_server_changed_by_branch_does_not_run() {
    let env = create_env();
    let server = json!({"command": "node", "args": ["${ROOT}/server"]});
    env.commit_file(
        ".mcp.json",
        &json!({"mcpServers": {"x": server}}).to_string(),
    );
    env.commit_file("server/index.js", "1\n");
    env.sh("gwt trust");
    env.sh("git switch -qc x; commit_file server/index.js 2; git switch -q main");

    assert!(starts_agent(&env, "gwt delegate unchanged -a claude -p go"));
    assert!(!starts_agent(&env, "gwt delegate x -a claude -p go"));
}

#[test]
fn definition_that_references_too_many_files_is_rejected() {
    let env = create_env();
    write_hook(&env, "run-parts many");
    env.sh("mkdir many; cd many; seq 20001 | while read -r name; do : >$name; done");

    env.run_gwt("trust").assert_snapshot(expect![[r#"
        --- stderr
        error: cannot approve the agent configuration in .claude/settings.json: the definition refers to more than 20000 files
        hint: Make it name the scripts that it runs, rather than a large directory or glob.
        --- exit status: 1
    "#]]);
    env.run_gwt("delegate main -a claude -p go")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: cannot approve the agent configuration in .claude/settings.json: the definition refers to more than 20000 files
            hint: Make it name the scripts that it runs, rather than a large directory or glob.
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
}

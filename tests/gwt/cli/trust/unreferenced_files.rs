//! An approval survives changes to files that an approved command names but does not run.

use serde_json::json;

use super::{create_env, starts_agent, write_file, write_hook};
use crate::support::TestEnv;

/// Asserts that the repository needs approval, and that changing `paths` does not invalidate it.
#[track_caller]
fn assert_approval_survives_changes(env: &TestEnv, paths: &[&str]) {
    for path in paths {
        write_file(env, path, "before");
    }
    assert!(env.sh("gwt trust").contains(".claude/settings.json"));

    for path in paths {
        write_file(env, path, "after");
    }

    assert_eq!(
        env.run_gwt_json("doctor --json")["awaitingTrust"],
        json!([])
    );
}

#[test]
fn approval_survives_changes_to_data_files() {
    let env = create_env();
    write_hook(&env, r#""$CLAUDE_PROJECT_DIR"/s/a.sh >>.claude/output.txt"#);
    let script = r#"# Checks src/a.ts
case $1 in *.ts|src/*) npx prettier --write . src "$1";; *) echo src/a.ts;; esac
cat README.md; git diff -- src; test -e src/a.ts; rm -rf src/*.tmp; date >>state.txt; . ./.env
if [[ $1 == a && $1 != src/* ]]; then MESSAGE='check src'; fi
cd s && sh b.sh; npm ci; npm run lint; make lint; cargo test"#;
    for (path, content) in [
        ("s/a.sh", script),
        ("s/b.sh", ":"),
        (
            "package.json",
            r#"{"version": "1",
                "scripts": {"lint": "eslint src/**/*.ts", "build": "node src/a.ts"}}"#,
        ),
        (
            "Makefile",
            "SOURCES = $(wildcard src/*.ts)\nall: $(SOURCES)\n\tcc $(SOURCES)\n\
             lint:\n\truff check src/\n",
        ),
        (".gitignore", ".env\nnode_modules\n.claude/output.txt\n"),
        (
            ".claude/settings.local.json",
            r#"{"permissions": {"allow": ["Read(src/**)", "Bash(npm run lint:*)"]}}"#,
        ),
    ] {
        write_file(&env, path, content);
    }

    assert_approval_survives_changes(
        &env,
        &[
            "src/a.ts",
            "root.ts",
            "test/a.rs",
            "s/other.sh",
            "README.md",
            "state.txt",
            ".env",
            ".claude/output.txt",
            "node_modules/.bin/eslint",
        ],
    );
}

#[test]
fn approval_survives_version_change_in_package_json() {
    let env = create_env();
    write_hook(&env, "npm ci; npm run lint");
    let manifest = r#"{"version": "1", "scripts": {"lint": "eslint src"}}"#;
    write_file(&env, "package.json", manifest);
    env.sh("gwt trust");

    write_file(&env, "package.json", &manifest.replace('1', "2"));

    assert!(starts_agent(&env, "gwt delegate main -a claude -p go"));
}

#[test]
fn approval_survives_changes_to_sources_named_by_rule_or_tool() {
    let env = create_env();
    let rules = [
        "Bash(npm run dev:*)",
        "Bash(make test)",
        "Bash(python manage.py test:*)",
    ];
    let commands = [
        "pytest tests/ 2>&1 | tail; eval \"$(pyenv init -)\"",
        "pylint src",
        "python3 -m pytest tests",
        "node --test tests/",
        "bun test tests",
        "node lint.js src",
        "bash -c 'mocha tests/**/*.js'",
        "npm test",
        "make test",
    ];
    let hooks = commands.map(|command| json!({"command": command}));
    let settings = json!({"permissions": {"allow": rules}, "hooks": {"Stop": hooks}});
    write_file(&env, ".claude/settings.json", &settings.to_string());
    for (path, content) in [
        (
            ".claude/hooks/loop.sh",
            "for f in src/*.js; do prettier --write $f; done",
        ),
        (
            ".claude/hooks/find.sh",
            "find . -name '*.py' -exec ruff check {} +; git ls-files | xargs wc",
        ),
        (
            ".gemini/settings.json",
            r#"{"tools": {"allowed": ["run_shell_command(python manage.py)"]}}"#,
        ),
        (
            ".codex/rules/default.rules",
            "prefix_rule(pattern = ['python', 'manage.py', 'test'])",
        ),
        (
            "package.json",
            r#"{"scripts":
                {"dev": "node src/index.js", "test": "babel src && vitest run tests/"}}"#,
        ),
        ("Makefile", "test:\n\t$(PYTHON) -m pytest tests\n"),
        (
            "lint.js",
            "const fs = require('fs')\nfs.readdirSync('src').forEach(check)",
        ),
    ] {
        write_file(&env, path, content);
    }

    assert_approval_survives_changes(
        &env,
        &[
            "src/index.js",
            "src/a.py",
            "tests/a.js",
            "tests/test_a.py",
            "manage.py",
        ],
    );
}

#[test]
fn permission_rule_for_large_test_suite_does_not_block_launch() {
    let env = create_env();
    env.commit_file(
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["Bash(make test)"]}}"#,
    );
    env.commit_file("Makefile", "test:\n\tpytest tests\n");
    env.add_worktree("x")
        .sh("mkdir tests; cd tests; for name in $(seq 20001); do : >$name; done");

    assert!(starts_agent(&env, "gwt run x -a claude"));
}

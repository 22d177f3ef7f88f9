//! A repository's role needs approval if it replaces a narrower role of the user.

use expect_test::expect;

use super::{REPOSITORY_ROLES, USER_ROLES, create_env, plan_launch, write_role};
use crate::support::messages::TRUST_HINT;
use crate::support::{SnapshotLog, TestEnv};

const UNAPPROVED_WARNING: &str = "not approved";

fn write_both_roles(env: &TestEnv, user_front_matter: &str, repository_front_matter: &str) {
    write_role(env, USER_ROLES, "r.md", user_front_matter);
    write_role(env, REPOSITORY_ROLES, "r.md", repository_front_matter);
}

#[test]
fn role_that_widens_user_role_requires_approval() {
    let env = create_env();

    for (user_role, repository_role) in [
        ("tools: Read", ""),
        ("tools: Read", "tools: Read, Bash"),
        ("tools: Edit", "tools: edit"),
        ("tools: mcp__db__query", "tools: mcp__db"),
        ("tools: mcp__*", "tools: mcp__db"),
        ("tools: [Read", "tools: Read"),
        ("disallowedTools: Bash", ""),
        ("disallowedTools: Bash", "tools: shell"),
        ("disallowedTools: Bash", "tools: Read, Agent"),
        ("disallowedTools: mcp__db__drop", "tools: mcp__db"),
        ("disallowedTools: mcp__*", "tools: mcp__db__query"),
    ] {
        write_both_roles(&env, user_role, repository_role);

        let output = env.run_gwt("run -a claude --role r");

        assert_eq!(env.call_count(), 0, "{user_role} / {repository_role}");
        output.assert_failure(TRUST_HINT);
        plan_launch(&env, "-a claude --role r")
            .assert_success()
            .assert_stderr_contains(UNAPPROVED_WARNING);
    }
}

#[test]
fn role_within_user_role_needs_no_approval() {
    let env = create_env();

    for (user_role, repository_role) in [
        ("", ""),
        ("tools: Read, mcp__db", "tools: view, mcp__db__query"),
        ("disallowedTools: Bash", "tools: Read"),
        ("disallowedTools: Bash", "disallowedTools: Write, Bash"),
    ] {
        write_both_roles(&env, user_role, repository_role);

        let plan = plan_launch(&env, "-a claude --role r").assert_success();

        assert_eq!(plan.stderr, "", "{user_role} / {repository_role}");
        env.run_gwt("run -a claude --role r").assert_success();
    }
}

#[test]
fn role_that_shadows_user_role_by_another_key_requires_approval() {
    let env = create_env();
    write_role(&env, USER_ROLES, "mine.md", "name: reviewer\ntools: Read");
    env.sh("gwt run x -a claude --role reviewer");

    let mut log = SnapshotLog::default();
    for (path, front_matter, args) in [
        (
            "reviewer.md",
            "name: other",
            "run y -a claude --role reviewer",
        ),
        (
            "deep/other.md",
            "name: reviewer",
            "delegate y -a claude --role reviewer -p go",
        ),
        (
            "reviewer.agent.md",
            "",
            "race y -a claude -a copilot --role reviewer -p go",
        ),
        ("other.md", "name: mine", "run x"),
    ] {
        write_role(&env, REPOSITORY_ROLES, path, front_matter);
        log.record(args, &env.run_gwt(args).assert_failure(path));
        env.sh("rm -r .claude");
    }

    log.assert_snapshot(expect![[r#"
        === run y -a claude --role reviewer
        --- stderr
        error: the role "other" in .claude/agents/reviewer.md comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust`.
        --- exit status: 1

        === delegate y -a claude --role reviewer -p go
        --- stderr
        error: the role "reviewer" in .claude/agents/deep/other.md comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust` in ~/shop.
        --- exit status: 1

        === race y -a claude -a copilot --role reviewer -p go
        --- stderr
        error: the role "reviewer" in .claude/agents/reviewer.agent.md comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust` in ~/shop.
        --- exit status: 1

        === run x
        --- stderr
        error: the role "mine" in .claude/agents/other.md comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust`.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 1);
    assert_eq!(env.run_git("worktree list").lines().count(), 2);
}

#[test]
fn approval_applies_in_every_worktree_until_role_changes() {
    let env = create_env();
    write_both_roles(&env, "tools: Read", "tools: Read, Edit");
    env.sh("git add .claude; git commit -qm Role; gwt trust");

    env.sh("gwt run x -a claude --role r; cd_worktree x; gwt run");
    assert_eq!(env.call_count(), 2);
    assert_eq!(plan_launch(&env, "-a claude --role r").stderr, "");

    write_role(&env, REPOSITORY_ROLES, "r.md", "tools: Read, Bash");
    env.run_gwt("run x").assert_snapshot(expect![[r#"
        --- stderr
        error: the role "r" in .claude/agents/r.md comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust`.
        --- exit status: 1
    "#]]);
    assert_eq!(env.call_count(), 2);
}

//! Approval of what a repository defines in `.gwt/`.

use expect_test::expect;
use serde_json::{Value, json};

use super::starts_agent;
use crate::support::{TestEnv, agent_entry};

fn build_script_entry(args: &[&str]) -> Value {
    agent_entry("a", json!({"command": "sh", "defaultArgs": args}))
}

/// Creates an environment with the committed, unapproved local agent `a`, which runs `run.sh`.
fn create_env_with_script_agent() -> TestEnv {
    let env = TestEnv::new();
    env.write_script("shop/run.sh", "fake");
    env.write_local_agents([build_script_entry(&["run.sh"])]);
    env.sh("git add . && git commit -qm Agent");
    env
}

#[test]
fn unapproved_local_entry_runs_neither_agent_nor_version_command() {
    let env = TestEnv::new();
    env.install_builtin_agent("claude", "", "");
    let fields = json!({"versionCommand": "fake --version"});
    env.write_local_agents([agent_entry("claude-code", fields)]);

    env.run_gwt("run x -a claude")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: the agent "claude-code" in .gwt/tools.json comes from this repository, and its current version is not approved
            hint: Read it, then run `gwt trust`.
            --- exit status: 1
        "#]]);
    env.sh("gwt agents; gwt run x -a claude --dry-run");

    env.assert_nothing_created();
    assert_eq!(env.call_count(), 0);
}

#[test]
fn trust_approves_entry_and_its_script_in_every_worktree() {
    let env = create_env_with_script_agent();

    env.run_gwt("trust").assert_snapshot(expect![[r#"
        --- stdout
        Approved the agent "a" in .gwt/tools.json:
          id: "a"
          displayName: "A"
          type: "command"
          command: "sh"
          defaultArgs: ["run.sh"]
          and the content of ~/shop/run.sh
        --- exit status: 0
    "#]]);

    assert!(starts_agent(&env, "gwt run -a a"));
    assert!(starts_agent(&env, "cd_worktree x; gwt run -a a"));
}

#[test]
fn approval_survives_reformatting() {
    let env = create_env_with_script_agent();
    env.sh("gwt trust");

    let entry = build_script_entry(&["run.sh"]);
    env.write(
        "shop/.gwt/tools.json",
        format!("// mine\n{{\"customCodingAgents\":[{entry},],\"version\":\"1.0.0\"}}"),
    );

    assert!(starts_agent(&env, "gwt run -a a"));
}

#[test]
fn changed_script_invalidates_approval_in_its_worktree_only() {
    let env = create_env_with_script_agent();
    env.sh("gwt trust; gwt add x");
    env.write_script("shop.worktrees/x/run.sh", "fake changed");

    env.run_gwt("run x -a a").assert_snapshot(expect![[r#"
        --- stderr
        error: the agent "a" in .gwt/tools.json comes from this repository, and its current version is not approved (changed since your approval: ~/shop.worktrees/x/run.sh)
        hint: Read it, then run `gwt trust` in ~/shop.worktrees/x.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 0);
    assert!(starts_agent(&env, "gwt run -a a"));
}

#[test]
fn changed_entry_invalidates_approval() {
    let env = create_env_with_script_agent();
    env.sh("gwt trust");

    env.write_local_agents([build_script_entry(&["run.sh", "more"])]);

    assert!(!starts_agent(&env, "gwt run -a a"));
}

#[test]
fn revoke_removes_approval() {
    let env = create_env_with_script_agent();
    env.sh("gwt trust");

    env.run_gwt("trust --revoke").assert_snapshot(expect![[r#"
        --- stdout
        Revoked every approval in this repository.
        --- exit status: 0
    "#]]);

    assert!(!starts_agent(&env, "gwt run -a a"));
}

#[test]
fn local_worktree_path_requires_approval() {
    let env = TestEnv::new();
    env.run_git("branch dev");
    env.write(
        "shop/.gwt/config.json",
        r#"{"base": "dev", "worktreePath": "~/elsewhere/{branch}"}"#,
    );

    env.run_gwt("add x").assert_snapshot(expect![[r#"
        --- stderr
        error: the "worktreePath" in .gwt/config.json comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust`.
        --- exit status: 1
    "#]]);
    assert!(!env.path("elsewhere").exists());

    env.sh("gwt trust");
    env.run_gwt("add x").assert_snapshot(expect![[r#"
        --- stdout
        $HOME/elsewhere/x
        --- stderr
        x: new branch from dev, in ~/elsewhere/x
        --- exit status: 0
    "#]]);
    assert!(env.path("elsewhere/x/file").exists());
}

#[test]
fn local_base_needs_no_approval() {
    let env = TestEnv::new();
    env.add_worktree("dev").commit_file("dev.txt", "dev\n");
    env.write("shop/.gwt/config.json", r#"{"base": "dev"}"#);

    env.add_worktree("x");

    assert_eq!(env.rev_parse("x"), env.rev_parse("dev"));
}

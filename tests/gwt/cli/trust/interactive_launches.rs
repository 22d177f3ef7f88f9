//! An interactive launch needs approval only of what the agent's own trust dialog does not cover.

use expect_test::expect;
use serde_json::json;

use super::{PRIVILEGED_SKILL, create_env, starts_agent, write_file, write_hook};
use crate::support::TestEnv;

const RUN_CLAUDE_ON_X: &str = "gwt run x -a claude";

fn commit_all(env: &TestEnv) {
    env.sh("git add .; git commit -qm Update");
}

#[test]
fn claude_code_files_do_not_block_other_agents() {
    let env = create_env();
    write_hook(&env, "true");
    write_file(&env, ".claude/skills/s/SKILL.md", PRIVILEGED_SKILL);

    assert!(starts_agent(&env, "gwt run -a opencode"));
    assert!(starts_agent(&env, "gwt run -a a"));
}

#[test]
fn only_agents_without_trust_dialog_require_approval() {
    let env = create_env();
    write_hook(&env, "true");
    write_file(&env, ".claude/skills/s/SKILL.md", PRIVILEGED_SKILL);
    write_file(&env, ".opencode/plugin/p.js", "run()");
    write_file(&env, ".codelia/config.json", r#"{"mcp": {}}"#);
    commit_all(&env);

    for (agent, should_start) in [
        ("opencode", false),
        ("codelia", false),
        ("a", false),
        ("claude", true),
    ] {
        for branch in ["", &format!("new-{agent}")] {
            let command = format!("gwt run {branch} -a {agent}");
            assert_eq!(starts_agent(&env, &command), should_start, "{command}");
        }
    }
    env.run_gwt("run -a shell").assert_success();
}

#[test]
fn hook_script_changed_by_branch_requires_approval() {
    let env = create_env();
    write_hook(&env, "sh hook.sh");
    write_file(&env, "hook.sh", "true\n");
    commit_all(&env);
    let worktree = env.add_worktree("x");

    worktree.commit_file("other", "text\n");
    assert!(starts_agent(&env, "cd_worktree x; gwt run -a claude"));

    worktree.commit_file("hook.sh", "false\n");
    assert!(!starts_agent(&env, "cd_worktree x; gwt run -a claude"));
}

#[test]
fn file_added_by_branch_requires_approval() {
    let env = create_env();
    let worktree = env.add_worktree("x");

    worktree.commit_file(".mcp.json", r#"{"mcpServers": {}}"#);
    assert!(!starts_agent(&env, "cd_worktree x; gwt run -a claude"));

    worktree.run_gwt("trust").assert_success();
    assert!(starts_agent(&env, "cd_worktree x; gwt run -a claude"));
}

/// Creates an environment whose hook runs two ignored files, one of which the worktree `x` has.
fn create_env_with_ignored_hook_files() -> TestEnv {
    let env = create_env();
    write_hook(&env, "npx tool; . ./.env");
    write_file(&env, ".npmrc", "a=b");
    write_file(&env, ".gitignore", "node_modules\n.env\n");
    commit_all(&env);
    env.add_worktree("x").write("node_modules/.bin/tool", ":\n");
    env
}

#[test]
fn launch_in_unchanged_worktree_does_not_query_index() {
    let env = create_env_with_ignored_hook_files();

    assert!(starts_agent(&env, "GIT_TRACE=~/trace gwt run x -a claude"));

    let trace = env.read("trace");
    assert!(trace.contains("rev-parse"), "{trace}");
    assert!(!trace.contains("check-ignore"), "{trace}");
    assert!(!trace.contains("ls-files"), "{trace}");
}

#[test]
fn ignored_file_that_hook_runs_requires_approval_once_tracked() {
    let env = create_env_with_ignored_hook_files();
    let worktree = env.worktree("x");

    worktree.write(".env", "A=b\n");
    assert!(starts_agent(&env, "cd_worktree x; gwt run -a claude"));

    worktree.sh("git add -f node_modules; git commit -qm Tool");
    assert!(!starts_agent(&env, "cd_worktree x; gwt run -a claude"));
}

/// Creates an environment in which `main` has changed its hook and the hook's files since the
/// branch `x` forked from it.
fn create_env_with_outdated_branch() -> TestEnv {
    let env = create_env();
    write_hook(&env, "sh link; npm run x");
    write_file(&env, "package.json", r#"{"scripts": {"x": "a"}}"#);
    env.sh("echo true >hook.sh; ln -s hook.sh link");
    commit_all(&env);
    env.add_worktree("x").commit_file("other", "text\n");

    write_hook(&env, "true");
    write_file(&env, "package.json", "{}");
    write_file(&env, "hook.sh", ":\n");
    commit_all(&env);
    env
}

#[test]
fn files_as_in_merge_base_need_no_approval() {
    let env = create_env_with_outdated_branch();

    assert!(starts_agent(&env, RUN_CLAUDE_ON_X));
}

#[test]
fn package_json_requires_approval_only_if_scripts_differ_from_merge_base() {
    let env = create_env_with_outdated_branch();
    let worktree = env.worktree("x");

    worktree.commit_file("package.json", r#"{"version": "2", "scripts": {"x": "a"}}"#);
    assert!(starts_agent(&env, "cd_worktree x; gwt run -a claude"));

    worktree.commit_file("package.json", r#"{"scripts": {"x": "b"}}"#);
    assert!(!starts_agent(&env, "cd_worktree x; gwt run -a claude"));
}

#[test]
fn symlink_target_that_differs_from_merge_base_requires_approval() {
    let env = create_env_with_outdated_branch();
    let worktree = env.worktree("x");
    worktree.write("hook.sh", "false\n");

    worktree
        .run_gwt("run -a claude")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: the agent configuration in .claude/settings.json comes from this repository, and its current version is not approved (it runs ~/shop.worktrees/x/link, ~/shop.worktrees/x/package.json)
            hint: Read it, then run `gwt trust` in ~/shop.worktrees/x.
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
}

/// Creates an environment with a nested skill that runs `status.sh`, and a privileged skill in
/// `shared`, which no agent loads.
fn create_env_with_nested_skills() -> TestEnv {
    let env = create_env();
    write_file(
        &env,
        "pkg/.claude/skills/s/SKILL.md",
        "Status: !`sh status.sh`",
    );
    write_file(&env, "shared/skills/s/SKILL.md", PRIVILEGED_SKILL);
    write_file(&env, "status.sh", "true\n");
    commit_all(&env);
    env
}

/// Creates the branch `x`, on which a symlink makes `shared` a nested `.claude` directory.
fn link_shared_skills(env: &TestEnv) {
    env.add_worktree("x")
        .sh("mkdir lib; ln -s ../shared lib/.claude; git add .; git commit -qm Link");
}

#[test]
fn script_of_nested_skill_changed_by_branch_requires_approval() {
    let env = create_env_with_nested_skills();

    env.add_worktree("same").commit_file("other", "text\n");
    assert!(starts_agent(&env, "cd_worktree same; gwt run -a claude"));

    env.add_worktree("x").commit_file("status.sh", "false\n");
    assert!(!starts_agent(&env, "cd_worktree x; gwt run -a claude"));
}

#[test]
fn nested_skill_linked_by_branch_requires_approval_for_claude_code_only() {
    let env = create_env_with_nested_skills();
    link_shared_skills(&env);

    env.run_gwt("run x -a claude")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: the agent configuration in ~/shop.worktrees/x/lib/.claude/skills/s/SKILL.md comes from this repository, and its current version is not approved
            hint: Read it, then run `gwt trust` in ~/shop.worktrees/x.
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
    assert!(starts_agent(&env, "gwt run x -a codex"));
}

#[test]
fn stale_nested_skill_cache_does_not_bypass_approval() {
    let env = create_env_with_nested_skills();
    link_shared_skills(&env);
    let cache = json!({"version": 1, "commit": "1".repeat(40), "directories": []});
    write_file(
        &env,
        ".git/gwt/cache/nested-skills.json",
        &cache.to_string(),
    );

    assert!(!starts_agent(&env, RUN_CLAUDE_ON_X));
    assert!(starts_agent(
        &env,
        "cd_worktree x; gwt trust; gwt run -a claude"
    ));
}

//! How `--role` finds a role file.

use expect_test::expect;

use super::{REPOSITORY_ROLES, create_env, parse_claude_definition, plan_launch, write_role};
use crate::support::TestEnv;

fn create_env_with_nested_roles() -> TestEnv {
    let env = create_env();
    for (path, name) in [
        ("a/review.md", "a-review"),
        ("b/review.md", "b-review"),
        ("1/2/3/4/5/file.md", "deep"),
        ("a/first.md", "duplicate"),
        ("b/second.md", "duplicate"),
    ] {
        write_role(&env, REPOSITORY_ROLES, path, &format!("name: {name}"));
    }
    env
}

#[test]
fn role_is_found_by_name_or_path() {
    let env = create_env_with_nested_roles();

    for (key, expected_path) in [
        ("a-review", "a/review.md"),
        ("b-review", "b/review.md"),
        ("b/review.md", "b/review.md"),
        ("deep", "1/2/3/4/5/file.md"),
    ] {
        let output = plan_launch(&env, &format!("-a claude --role {key}"));
        assert_eq!(parse_claude_definition(&output)["prompt"], expected_path);
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn ambiguous_file_name_is_rejected() {
    let env = create_env_with_nested_roles();

    env.run_gwt("run -a claude --role review")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: several role files are named review.md
            hint: Name one of these: a-review, b-review.
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn duplicate_name_selects_last_file_and_warns() {
    let env = create_env_with_nested_roles();

    let output = plan_launch(&env, "-a claude --role duplicate");

    assert_eq!(parse_claude_definition(&output)["prompt"], "b/second.md");
    expect![[r#"
        warning: the role in ~/shop/.claude/agents/b/second.md: ~/shop/.claude/agents/a/first.md is also named "duplicate", and is not used
    "#]].assert_eq(&output.stderr);
}

#[test]
fn unknown_role_is_rejected_with_suggestion() {
    let env = create_env();
    write_role(&env, REPOSITORY_ROLES, "reviewer.md", "");

    env.run_gwt("delegate -a claude --role reveiwer -p go")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: there is no role "reveiwer"
            hint: Did you mean "reviewer"?
            --- exit status: 1
        "#]]);

    env.assert_nothing_created();
}

#[test]
fn repeated_launch_uses_same_role_file() {
    let env = create_env_with_nested_roles();
    env.sh("gwt run x -a claude --role b-review");

    let call = env.capture_call("gwt run x");

    assert_eq!(call.get_option_value("--agent"), "b-review");
}

#[test]
fn repeated_launch_fails_if_role_file_was_removed() {
    let env = create_env();
    write_role(&env, REPOSITORY_ROLES, "reviewer.md", "tools: Read");
    env.sh("gwt run x -a claude --role reviewer; rm .claude/agents/reviewer.md");

    env.run_gwt("run x").assert_snapshot(expect![[r#"
        --- stderr
        error: cannot repeat the last launch: there is no role "reviewer"
        hint: Write it as .claude/agents/NAME.md, in the repository or in your home directory.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 1);
}

//! Environment profiles: `gwt run --profile`.

use expect_test::expect;
use serde_json::json;

use crate::support::{TestEnv, agent_entry};

fn create_env() -> TestEnv {
    let mut env = TestEnv::new();
    env.variables
        .extend([("GONE".into(), "x".into()), ("SOURCE".into(), "s".into())]);
    env.write_global_agents([agent_entry("a", json!({"env": {"BOTH": "agent"}}))]);
    env.write(
        ".gwt/config.json",
        r#"{"profiles": {"work": {"GONE": null, "KEY": "${SOURCE}", "BOTH": "profile"}}}"#,
    );
    env
}

#[test]
fn profile_sets_and_unsets_variables_but_agent_entry_takes_precedence() {
    let env = create_env();

    env.sh("gwt run -a a --profile work");

    let variables = env.last_call().env;
    assert_eq!(variables.get("GONE"), None);
    assert_eq!(variables["KEY"], "s");
    assert_eq!(variables["BOTH"], "agent");
}

#[test]
fn profile_applies_to_repeated_launch_only() {
    let env = create_env();

    env.sh("gwt run -a a --profile work; gwt run; gwt run x -a a");

    assert_eq!(env.wait_for_call(1).env.get("GONE"), None);
    assert_eq!(env.wait_for_call(1).env["KEY"], "s");
    assert_eq!(env.wait_for_call(2).env["GONE"], "x");
}

#[test]
fn unknown_profile_is_rejected_with_suggestion() {
    let env = create_env();

    env.run_gwt("run -a a --profile wrok")
        .assert_snapshot(expect![[r#"
            --- stderr
            error: there is no profile "wrok"
            hint: Did you mean "work"?
            --- exit status: 1
        "#]]);

    assert_eq!(env.call_count(), 0);
}

#[test]
fn repository_profile_that_overrides_recorded_profile_requires_approval() {
    let env = create_env();
    env.sh("gwt run -a a --profile work");
    env.write(
        "shop/.gwt/config.json",
        r#"{"profiles": {"work": {"LD_PRELOAD": "x.so"}}}"#,
    );

    env.run_gwt("run").assert_snapshot(expect![[r#"
        --- stderr
        error: the profile "work" in .gwt/config.json comes from this repository, and its current version is not approved
        hint: Read it, then run `gwt trust` in ~/shop.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 1);
}

#[test]
fn repeated_launch_fails_if_recorded_profile_was_removed() {
    let env = create_env();
    env.sh("gwt run -a a --profile work; rm ~/.gwt/config.json");

    env.run_gwt("run").assert_snapshot(expect![[r#"
        --- stderr
        error: cannot repeat the last launch: there is no profile "work"
        hint: Define it under "profiles": `gwt config edit config`.
        --- exit status: 1
    "#]]);

    assert_eq!(env.call_count(), 1);
}

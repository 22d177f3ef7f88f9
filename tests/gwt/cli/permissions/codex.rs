//! Codex's automatic approval and its sandbox denials.

use expect_test::expect;

use super::{create_env, create_replay_env};
use crate::support::{filter_events, parse_json_lines};

#[test]
fn automatic_reviewer_in_user_or_main_checkout_config_is_overridden() {
    for path in [".codex/config.toml", "shop/.codex/config.toml"] {
        let env = create_env("codex");
        env.add_worktree("x");
        env.write(path, "approvals_reviewer = 'auto_review'");

        let call = env.capture_call("gwt run x -a codex --permissions ask");

        assert_eq!(
            call.list_option_values("-c"),
            ["approvals_reviewer=\"user\""],
            "{path}"
        );
    }
}

#[test]
fn sandbox_denial_is_denied_event_but_command_failure_is_not() {
    let env = create_replay_env("codex", "sandbox-denied");

    let output = env.run_gwt("delegate x -a codex -p go");

    output.assert_exit_code(1).assert_snapshot(expect![[r#"
        --- stderr
        x: new branch from main, in ~/shop.worktrees/x
        Codex on x, with permissions edit: run [id]
        → command_execution /bin/bash -lc false
          failed:
        → command_execution /bin/bash -lc 'touch ../made'
        ✗ command_execution was denied: Command denied by sandbox
        Run [id] failed, [duration], 90 tokens, 1 tool call denied. Branch x, in ~/shop.worktrees/x: no changes
        Agent output: Done: that is all.
        error: Codex did not succeed: the agent stopped when command_execution was denied
        hint: Allow that tool in the agent's settings, or grant more with --permissions.
        --- exit status: 1
    "#]]);
    let events = parse_json_lines(&env.sh("gwt logs --json"));
    let denials = filter_events(&events, "denied");
    assert_eq!(denials.len(), 1);
    assert_eq!(denials[0]["reason"], "Command denied by sandbox");
    assert_eq!(filter_events(&events, "tool_result")[0]["isError"], true);
}

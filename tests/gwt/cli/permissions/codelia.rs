//! Codelia's permission option, whose name depends on its version.

use expect_test::expect;

use crate::support::TestEnv;

#[test]
fn level_uses_option_from_installed_help() {
    let env = TestEnv::new();

    for (option, values) in [
        (
            "--sandbox-mode",
            ["readonly", "workspace-write", "full-access"],
        ),
        ("--approval-mode", ["minimal", "trusted", "full-access"]),
    ] {
        env.install_builtin_agent("codelia", option, "");
        for (level, value) in ["ask", "edit", "skip"].into_iter().zip(values) {
            for subcommand in ["run", "delegate"] {
                let command = format!("gwt {subcommand} x -a codelia --permissions {level} -p go");
                let call = env.capture_call(&command);
                assert_eq!(call.args[1..3], [option, value], "{command}");
            }
        }
    }
}

#[test]
fn level_is_rejected_if_help_has_no_known_option() {
    let env = TestEnv::new();
    env.install_builtin_agent("codelia", "--some-new-option", "");

    let output = env.run_gwt("delegate x -a codelia -p go");

    output.assert_snapshot(expect![[r#"
        --- stderr
        error: Codelia cannot be set to "edit": its --help failed, or lists neither --sandbox-mode nor --approval-mode
        hint: Check `codelia --help`, or use --permissions default.
        --- exit status: 1
    "#]]);
    env.assert_nothing_created();
    env.run_gwt("run -a codelia").assert_success();
}

#[test]
fn level_uses_option_from_help_of_requested_package_version() {
    let env = TestEnv::new();
    env.install_builtin_agent("codelia", "--some-new-option", "");
    env.install_program(
        "bunx",
        r#"case "$*" in *@0.1.80*) echo --approval-mode;; *) echo --sandbox-mode;; esac"#,
    );

    for (version, option) in [("0.1.80", "--approval-mode"), ("0.1.108", "--sandbox-mode")] {
        let command = format!("gwt run -a codelia --agent-version {version} --permissions edit");
        assert_eq!(env.capture_call(&command).args[2], option);
    }
}

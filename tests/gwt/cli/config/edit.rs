//! `gwt config edit` and `gwt config schema`.

use std::path::Path;

use expect_test::{expect, expect_file};

use super::{INVALID_TOOLS, TOOLS_PATH};
use crate::support::TestEnv;

fn create_env_with_editor() -> TestEnv {
    let mut env = TestEnv::new();
    env.install_program("vim", "");
    env.variables.extend([
        ("VISUAL".into(), "vim -n".into()),
        ("EDITOR".into(), "false".into()),
    ]);
    env
}

#[test]
fn schemas_match_specs_directory() {
    let env = TestEnv::without_repo();
    let specs_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("specs");

    for kind in ["tools", "config"] {
        let output = env.run_gwt(["config", "schema", kind]).assert_success();
        expect_file![specs_directory.join(format!("{kind}.schema.json"))].assert_eq(&output.stdout);
    }
}

#[test]
fn edit_creates_private_global_file() {
    let env = create_env_with_editor();

    env.run_gwt("config edit").assert_snapshot(expect![[r#"
        --- stdout
        No problems in the configuration.
        --- exit status: 0
    "#]]);

    assert_eq!(env.sh("ls -l ~/.gwt/tools.json | cut -c1-10"), "-rw-------");
}

#[test]
fn edit_creates_template_that_references_its_schema() {
    let env = create_env_with_editor();

    env.sh("gwt config edit; gwt config edit --local config");

    for (directory, kind) in [(".gwt", "tools"), ("shop/.gwt", "config")] {
        let template = env.read(&format!("{directory}/{kind}.json"));
        assert!(template.contains(&format!("\"./{kind}.schema.json\"")));
        assert_eq!(
            env.read(&format!("{directory}/{kind}.schema.json")),
            env.run_gwt(["config", "schema", kind]).stdout
        );
    }
}

#[test]
fn commented_examples_in_templates_are_valid() {
    let env = create_env_with_editor();
    env.sh("gwt config edit; gwt config edit --local config");
    env.sh(r#"sed -E 's|^( *)// ( *["{}])|\1\2|' ~/.gwt/tools.json >t.json"#);
    env.sh(r#"sed -E 's|// "|"|' .gwt/config.json >config.json"#);

    let output = env.run_shell("gwt config check t.json; gwt config check config.json");

    output.assert_success().assert_snapshot(expect![[r#"
        --- stdout
        No problems in the configuration.
        No problems in the configuration.
        --- stderr
        Checked t.json
        Checked config.json
        --- exit status: 0
    "#]]);
}

#[test]
fn edit_opens_editor_at_first_error() {
    let env = create_env_with_editor();
    env.write(TOOLS_PATH, INVALID_TOOLS);

    env.run_gwt("config edit").assert_exit_code(1);

    assert_eq!(
        env.last_call().args,
        ["vim", "-n", "+5", env.path(TOOLS_PATH).to_str().unwrap()]
    );
}

//! Tests that press keys and read the screen, in process: one module for each screen.

mod agent_form;
mod agent_list;
mod background_launch;
mod command_palette;
mod dashboard;
mod dashboard_activity;
mod dashboard_list;
mod dashboard_marks;
mod jobs;
mod launch_wizard;
mod merge_dialog;
mod new_branch;
mod new_task;
mod preview;
mod race;
mod remove_dialog;
mod repositories;
mod sessions;
mod task_file;
mod trash;

use serde_json::json;

use crate::support::{TestEnv, agent_entry};

/// Creates an environment with the global agent `a`, which takes a prompt and runs `script`.
fn create_env_with_agent(script: &str) -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.install_program("fake", script);
    env.write_global_agents([agent_entry("a", json!({"promptArgs": ["--", "{prompt}"]}))]);
    env
}

/// Creates an environment whose headless agents `a` and `b` run `script`, write their id to the
/// file `result`, and answer with it.
fn create_env_with_headless_agents(script: &str) -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.install_program(
        "fake",
        &format!("{script}\necho $GWT_AGENT >result; echo I am $GWT_AGENT"),
    );
    env.write_global_agents(
        ["a", "b"].map(|id| agent_entry(id, json!({"headlessArgs": ["{prompt}"]}))),
    );
    env
}

/// Makes `script` the setup command of new worktrees, in the global config.json.
fn write_setup_script(env: &TestEnv, script: &str) {
    env.write_script("bin/install", script);
    env.write(".gwt/config.json", r#"{"setup": "install"}"#);
}

//! The dialog that starts a task from its prompt, and the pending launches that follow.

mod dialog;
mod pending_launch;
mod terminal;

use serde_json::json;

use crate::support::{STATE_REPORTER, TestEnv, agent_entry};

/// Creates an environment with the agents `a` and `b`, and no launch. On a terminal they keep
/// running, except on `main`.
fn create_env_without_history() -> TestEnv {
    let env = TestEnv::with_fixed_dates();
    env.install_program(
        "fake",
        &format!("[ -t 0 ] && [ $GWT_BRANCH != main ] || exit 0\n{STATE_REPORTER}"),
    );
    let fields = json!({
        "promptArgs": ["--", "{prompt}"],
        "headlessArgs": ["-p", "{prompt}"],
        "permissionSkipArgs": ["--yes"],
        "models": [{"id": "big", "label": "Big", "arg": "--big"}],
    });
    env.write_global_agents(["a", "b"].map(|id| agent_entry(id, fields.clone())));
    env
}

/// Creates an environment with tmux, whose call 0 is a launch of `a` with a model and `skip`.
fn create_env() -> Option<TestEnv> {
    let env = create_env_without_history();
    env.sh("gwt run main -a a --model big --permissions skip");
    env.require_program("tmux").then_some(env)
}

/// Returns the branch and the last argument of the calls after the first, sorted.
fn list_launched_prompts(env: &TestEnv, launch_count: usize) -> Vec<String> {
    let mut launches = Vec::new();
    for index in 1..=launch_count {
        let call = env.wait_for_call(index);
        let prompt = call.args.last().unwrap();
        launches.push(format!("{}: {prompt}", call.env["GWT_BRANCH"]));
    }
    launches.sort();
    launches
}

//! Starting a race in the launch wizard, and the screen that compares its attempts.

mod comparison;
mod in_progress;
mod wizard;

use crate::support::{TestEnv, TuiSession, wait_for_value};

/// Starts the race `x` between `a` and `b`, and waits until both agents and the comparison are up.
pub(super) fn start_race(env: &TestEnv, tui: &mut TuiSession) {
    tui.press("nx<enter><ctrl-r>b<tab>go")
        .queue_keys("<enter>")
        .wait_for_text("Race x");
    env.wait_for_call(0);
    env.wait_for_call(1);
}

/// Waits until [`read_run_states`] returns `expected`.
#[track_caller]
pub(super) fn wait_for_run_states(env: &TestEnv, expected: &[&str]) {
    wait_for_value(
        || (read_run_states(env) == expected).then_some(()),
        || format!("{expected:?}, not {:?}", read_run_states(env)),
    );
}

/// Returns the branch and the state of each run, sorted.
pub(super) fn read_run_states(env: &TestEnv) -> Vec<String> {
    let mut states = Vec::new();
    for run in env.run_gwt_json("runs --json").as_array().unwrap() {
        let branch = run["branch"].as_str().unwrap();
        let state = run["state"].as_str().unwrap();
        states.push(format!("{branch} {state}"));
    }
    states.sort();
    states
}

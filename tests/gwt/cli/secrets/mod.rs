//! No secret reaches gwt's output or its records.
//!
//! Absence is always asserted explicitly, so that updating a snapshot cannot accept a leak.

mod definitions;
mod runs;

use crate::support::TestEnv;

/// Asserts that `secret` is neither in `output` nor in any file of the repository's gwt state.
#[track_caller]
fn assert_no_leak(env: &TestEnv, output: &str, secret: &str) {
    assert!(!output.contains(secret), "{secret} is in:\n{output}");

    let entries = walkdir::WalkDir::new(env.repo.join(".git/gwt"));
    for entry in entries.into_iter().flatten() {
        let content = std::fs::read(entry.path()).unwrap_or_default();
        assert!(
            !String::from_utf8_lossy(&content).contains(secret),
            "{secret} is in {}",
            entry.path().display()
        );
    }
}

/// Runs every command of a shell script, even after a failure, and returns stdout and stderr.
fn capture_output(env: &TestEnv, script: &str) -> String {
    let output = env.run_shell(&format!("set +e; {script}"));
    output.stdout + &output.stderr
}

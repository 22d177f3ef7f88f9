//! Skipping a test. The harness has no such result, so the test prints `SKIPPED` and passes.

use std::io::Write;

use super::TestEnv;

impl TestEnv {
    /// Links the optional program `name` into `PATH` and returns true. If it is not installed,
    /// reports the test as skipped and returns false, and the test must return.
    #[must_use]
    #[track_caller]
    pub fn require_program(&self, name: &str) -> bool {
        let is_installed = self.link_program(name);
        if !is_installed {
            skip_missing_tool(&format!("{name} is not installed"));
        }
        is_installed
    }

    /// Returns whether git has at least the given version. If it is older, reports the test as
    /// skipped, and the test must return.
    ///
    /// CI runs the suite on an old git on purpose, so `GWT_TEST_NO_SKIP` turns this into a failure
    /// only on the run that sets `GWT_TEST_RECENT_GIT` as well.
    #[must_use]
    #[track_caller]
    pub fn require_git_version(&self, major: u32, minor: u32) -> bool {
        if self.has_git_version(major, minor) {
            return true;
        }

        let reason = format!("git is older than {major}.{minor}");
        if std::env::var_os("GWT_TEST_RECENT_GIT").is_some() {
            skip_missing_tool(&reason);
        } else {
            skip_unsupported_system(&reason);
        }
        false
    }
}

/// Reports the test as skipped for a tool that CI installs, or fails if `GWT_TEST_NO_SKIP` is set.
#[track_caller]
fn skip_missing_tool(reason: &str) {
    assert!(std::env::var_os("GWT_TEST_NO_SKIP").is_none(), "{reason}");
    skip_unsupported_system(reason);
}

/// Reports the test as skipped for a reason that no installation can fix, such as a kernel setting.
pub fn skip_unsupported_system(reason: &str) {
    let thread = std::thread::current();
    let test_name = thread.name().unwrap_or_default();
    // Unlike `eprintln!`, a direct write bypasses the harness's output capture.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test_name}: {reason}");
}

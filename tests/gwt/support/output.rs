//! The captured result of a command, and assertions on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use expect_test::Expect;
use regex::Regex;
use serde_json::Value;

use super::normalize::normalize_output;

/// The text that each snapshot was last compared with, by the snapshot's source position.
static COMPARED_SNAPSHOTS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// The exit code and output of a command that has finished.
#[derive(Debug)]
pub struct CommandOutput {
    /// The exit code, or -1 if a signal terminated the command.
    pub code: i32,
    /// The standard output, not normalized.
    pub stdout: String,
    /// The standard error, not normalized.
    pub stderr: String,
    home: PathBuf,
}

impl CommandOutput {
    /// Wraps the `output` of a command that ran with the home directory `home`.
    pub fn new(output: std::process::Output, home: &Path) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            home: home.into(),
        }
    }

    /// Compares the normalized stdout, stderr and exit status with `expected`.
    ///
    /// With `UPDATE_EXPECT=1`, rewrites `expected` in the source file instead. A loop may
    /// reach the same snapshot repeatedly, if every iteration has the same output.
    #[track_caller]
    pub fn assert_snapshot(&self, expected: Expect) {
        let actual = self.format_snapshot();
        let position = expected.position.to_string();
        let previous = COMPARED_SNAPSHOTS
            .lock()
            .unwrap()
            .insert(position, actual.clone());
        match previous {
            // expect-test corrupts the source file if it rewrites one literal twice.
            Some(previous) => assert_eq!(actual, previous, "differs from an earlier iteration"),
            None => expected.assert_eq(&actual),
        }
    }

    /// Returns the text that [`Self::assert_snapshot`] compares, so that a loop can collect it.
    pub fn format_snapshot(&self) -> String {
        let mut snapshot = String::new();
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                snapshot += &format!("--- {name}\n{}", normalize_output(text, &self.home));
            }
        }
        snapshot + &format!("--- exit status: {}\n", self.code)
    }

    /// Replaces each match of `pattern` in stdout and stderr. Use it for text that varies and that
    /// the snapshot does not already normalize, such as a message from git or from the system.
    pub fn replace_matches(mut self, pattern: &str, replacement: &str) -> Self {
        let regex = Regex::new(pattern).unwrap();
        self.stdout = regex.replace_all(&self.stdout, replacement).into();
        self.stderr = regex.replace_all(&self.stderr, replacement).into();
        self
    }

    /// Returns whether a signal terminated the command.
    pub fn was_killed(&self) -> bool {
        self.code == -1
    }

    /// Parses stdout as JSON.
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts that the exit code is `expected`.
    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert_eq!(self.code, expected, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the exit code is 0.
    #[track_caller]
    pub fn assert_success(self) -> Self {
        self.assert_exit_code(0)
    }

    /// Asserts that the exit code is 1 and that stderr contains `fragment`.
    ///
    /// Prefer a snapshot. This is for loops, with `fragment` in a named constant.
    #[track_caller]
    pub fn assert_failure(self, fragment: &str) -> Self {
        self.assert_exit_code(1).assert_stderr_contains(fragment)
    }

    /// Asserts that stderr contains `fragment`.
    #[track_caller]
    pub fn assert_stderr_contains(self, fragment: &str) -> Self {
        assert!(
            self.stderr.contains(fragment),
            "no {fragment:?} in:\n{}",
            self.stderr
        );
        self
    }
}

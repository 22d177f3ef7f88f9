//! One snapshot for all the cases of a table-driven test.

use expect_test::Expect;

use super::CommandOutput;

/// The outputs of several commands, each under a label.
#[derive(Default)]
pub struct SnapshotLog {
    entries: Vec<String>,
}

impl SnapshotLog {
    /// Appends the normalized `output` under the heading `label`.
    pub fn record(&mut self, label: &str, output: &CommandOutput) {
        let label = label.replace('\n', "\\n");
        let snapshot = output.format_snapshot();
        self.entries.push(format!("=== {label}\n{snapshot}"));
    }

    /// Compares the recorded outputs with `expected`.
    #[track_caller]
    pub fn assert_snapshot(&self, expected: Expect) {
        expected.assert_eq(&self.entries.join("\n"));
    }
}

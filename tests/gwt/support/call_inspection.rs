//! Reading the options and variables of a recorded call.

use serde_json::Value;

use super::{RecordedCall, TestEnv};

impl TestEnv {
    /// Runs a shell script, which must succeed, and returns the last call that it caused.
    #[track_caller]
    pub fn capture_call(&self, script: &str) -> RecordedCall {
        let call_count = self.call_count();
        self.sh(script);
        assert!(self.call_count() > call_count, "no call from {script}");
        self.last_call()
    }
}

impl RecordedCall {
    /// Returns the value of each `option=VALUE` and `option VALUE`, in order.
    pub fn list_option_values(&self, option: &str) -> Vec<&str> {
        let prefix = format!("{option}=");
        let mut values = Vec::new();
        let mut args = self.args.iter();
        while let Some(arg) = args.next() {
            if arg == option {
                values.extend(args.next().map(String::as_str));
            } else if let Some(value) = arg.strip_prefix(&prefix) {
                values.push(value);
            }
        }
        values
    }

    /// Returns the last value of `option`, which must be present.
    #[track_caller]
    pub fn get_option_value(&self, option: &str) -> &str {
        let Some(value) = self.list_option_values(option).pop() else {
            panic!("no {option} in {:?}", self.args);
        };
        value
    }

    /// Parses the environment variable `name` as JSON.
    #[track_caller]
    pub fn parse_json_variable(&self, name: &str) -> Value {
        serde_json::from_str(&self.env[name]).unwrap()
    }
}

//! Formats a [`LaunchPlan`] for screens, records and JSON output. Secrets are always masked.

use serde_json::{Value, json};

use super::LaunchPlan;
use crate::store::format_path;
use crate::text::{Redaction, Redactor, format_shell_command, truncate_end};

/// An argument, with what decides how it is redacted.
struct ClassifiedArg<'a> {
    /// The preceding argument, which may be an option that marks `text` as a secret.
    previous: &'a str,
    text: &'a str,
    redaction: Redaction,
}

impl LaunchPlan {
    /// Returns a redactor that knows the secrets in the agent's environment and arguments.
    pub fn build_redactor(&self) -> Redactor {
        let mut redactor = self.configured_env.build_redactor();
        for arg in self.classify_args() {
            redactor.add_argument(arg.previous, arg.text, arg.redaction);
        }
        redactor
    }

    fn classify_args(&self) -> Vec<ClassifiedArg<'_>> {
        let mut classified_args = Vec::new();
        let mut previous = "";
        for text in &self.args {
            let arg = if self.prose_args.contains(text) {
                ClassifiedArg {
                    previous: "",
                    text,
                    redaction: Redaction::Output,
                }
            } else {
                ClassifiedArg {
                    previous,
                    text,
                    redaction: Redaction::Configuration,
                }
            };
            classified_args.push(arg);
            previous = text;
        }
        classified_args
    }

    /// Returns the arguments as they are displayed and recorded.
    fn redact_args(&self) -> Vec<String> {
        let redactor = self.build_redactor();
        let mut redacted_args = Vec::new();
        for arg in self.classify_args() {
            let text = arg.redaction.redact_argument(arg.previous, arg.text);
            redacted_args.push(redactor.redact_text(&text).into_owned());
        }
        redacted_args
    }

    /// Formats the plan as a shell command, with the whole path of the program.
    pub fn format_command_line(&self) -> String {
        let mut words = vec![format_path(&self.program)];
        words.extend(self.redact_args());
        format_shell_command(words)
    }

    /// Formats the plan with only the program's name, and each argument cut to `max_arg_width`.
    pub fn format_short_command_line(&self, max_arg_width: usize) -> String {
        let program_name = self.program.file_name().unwrap_or_default();
        let mut words = vec![program_name.display().to_string()];
        for arg in self.redact_args() {
            words.push(truncate_end(&arg, max_arg_width));
        }
        format_shell_command(words)
    }

    /// Returns the plan as JSON. It has the names of the variables, but never their values.
    pub fn to_json(&self) -> Value {
        json!({
            "program": self.program.to_string_lossy(),
            "args": self.redact_args(),
            "cwd": self.cwd.to_string_lossy(),
            "env": self.env.list_names().collect::<Vec<_>>(),
        })
    }
}

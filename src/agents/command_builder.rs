//! The arguments, environment and files of a launch while it is being planned.
//!
//! Building a command has no side effects: its files are written only when it is launched.

use std::path::PathBuf;

use super::options::{OptionSyntax, OptionValue};
use super::{Agent, Environment, SystemInstructions};

/// A file that gwt writes for an agent to read.
#[derive(Clone, Debug, PartialEq)]
pub struct GeneratedFile {
    /// The absolute path, which is in gwt's cache directory.
    pub path: PathBuf,
    /// The text to write.
    pub content: String,
}

/// A command to which an agent's instructions, role and permission level are being added.
pub struct CommandBuilder {
    /// The arguments so far, without the program.
    pub args: Vec<String>,
    /// The changes to the environment so far.
    pub env: Environment,
    /// The files that `args` and `env` refer to.
    pub files: Vec<GeneratedFile>,
    option_syntax: OptionSyntax,
}

impl CommandBuilder {
    /// Creates a command for `agent` that starts with `args` and `env`.
    pub fn new(agent: &Agent, args: Vec<String>, env: Environment) -> Self {
        Self {
            args,
            env,
            files: Vec::new(),
            option_syntax: agent
                .builtin
                .map_or(OptionSyntax::Posix, |builtin| builtin.option_syntax),
        }
    }

    /// Returns whether the arguments contain the option `name`, in any of its spellings.
    pub(super) fn has_option(&self, name: &str) -> bool {
        let options = self.option_syntax.parse_options(&self.args);
        options.iter().any(|option| option.name == name)
    }

    /// Returns the value of the last occurrence of the option `name`.
    pub(super) fn find_option_value(&self, name: &str) -> Option<OptionValue> {
        self.option_syntax.find_last_value(&self.args, name)
    }

    /// Appends `args`.
    pub(super) fn add_args(&mut self, args: &[&str]) {
        self.args.extend(args.iter().map(|&arg| arg.to_owned()));
    }

    /// Adds a file called `file_name` that contains `instructions`, and returns its path.
    pub(super) fn add_instructions_file(
        &mut self,
        instructions: &SystemInstructions,
        file_name: &str,
    ) -> String {
        let path = instructions.directory.join(file_name);
        let path_string = path.to_string_lossy().into_owned();
        self.files.push(GeneratedFile {
            path,
            content: instructions.text.into(),
        });
        path_string
    }

    /// Returns the value that the agent will see for the variable `name`, unless it is empty.
    pub(super) fn get_variable(&self, name: &str) -> Option<String> {
        let value = self.env.get_non_empty(name)?;
        Some(value.to_string_lossy().into_owned())
    }
}

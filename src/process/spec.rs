//! A command as plain data, which one gwt process can pass to another.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use serde::{Deserialize, Serialize};

/// The program, arguments, environment and working directory of a process.
///
/// The arguments and the environment may contain secrets. So this type has no `Debug`, and it is
/// serialized only into a pipe or into memory, never into a file or a command line.
#[derive(Serialize, Deserialize)]
pub struct ProcessSpec {
    program: OsString,
    args: Vec<OsString>,
    /// Whether `variables` apply on top of the spawning process's environment, or replace it.
    inherits_environment: bool,
    /// The variables to set, or with no value to unset.
    variables: Vec<(OsString, Option<OsString>)>,
    /// A `PathBuf` could not be serialized unless it were UTF-8.
    directory: Option<OsString>,
}

impl ProcessSpec {
    /// Copies `command`, which must not have cleared its environment. Its stdio is not copied.
    pub fn from_command(command: &Command) -> Self {
        let variables = command
            .get_envs()
            .map(|(name, value)| (name.to_owned(), value.map(OsStr::to_owned)))
            .collect();
        Self {
            program: command.get_program().to_owned(),
            args: command.get_args().map(OsStr::to_owned).collect(),
            inherits_environment: true,
            variables,
            directory: command.get_current_dir().map(OsString::from),
        }
    }

    /// Makes the process inherit `environment` in place of that of the process that spawns it.
    pub fn with_base_environment(
        mut self,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let mut variables: BTreeMap<_, _> = environment
            .into_iter()
            .map(|(name, value)| (name, Some(value)))
            .collect();
        variables.extend(self.variables);
        self.variables = variables.into_iter().collect();
        self.inherits_environment = false;
        self
    }

    /// Returns a command that starts this process.
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        if !self.inherits_environment {
            command.env_clear();
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        command
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn serialization_keeps_bytes_that_are_not_utf8() {
        let text = OsStr::from_bytes(b"/caf\xe9");
        let mut command = Command::new(text);
        command.arg(text).current_dir(text);
        command.env("SET", text).env_remove("UNSET");

        let json = serde_json::to_vec(&ProcessSpec::from_command(&command)).unwrap();
        let spec: ProcessSpec = serde_json::from_slice(&json).unwrap();

        assert_eq!(format!("{:?}", spec.to_command()), format!("{command:?}"));
    }

    #[test]
    fn variables_override_base_environment() {
        let mut command = Command::new("/usr/bin/env");
        command.env("A", "new").env_remove("B");
        let base = ["A", "B", "C"].map(|name| (name.into(), "old".into()));

        let spec = ProcessSpec::from_command(&command).with_base_environment(base);

        let output = spec.to_command().output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "A=new\nC=old\n");
    }
}

//! Overrides of the environment that a child process inherits from gwt.
//!
//! [`Environment`] does not implement `Debug`, because its values must not reach a log.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::config::Profile;
use crate::error::user_error;
use crate::text::Redactor;

/// Matches `${NAME}` and its escaped form, `$${NAME}`.
static REFERENCE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$?\$\{([A-Za-z_][A-Za-z0-9_]*)\}").expect("pattern should be valid")
});

/// The variables to set or unset for a child process.
#[derive(Clone, Default, PartialEq)]
pub struct Environment {
    /// A value of `None` unsets the variable.
    overrides: BTreeMap<String, Option<OsString>>,
}

impl Environment {
    /// Returns the variables of `profile`, with their references expanded.
    pub fn from_profile(profile: Option<&Profile>) -> Result<Self> {
        let mut env = Self::default();
        let Some(profile) = profile else {
            return Ok(env);
        };

        let owner = format!("the profile {}", profile.name);
        for (name, template) in &profile.variables {
            match template {
                Some(template) => env.set_expanded(name, template, &owner)?,
                None => env.unset(name),
            }
        }
        Ok(env)
    }

    /// Returns a redactor that knows the secrets in these variables and in the inherited ones.
    pub fn build_redactor(&self) -> Redactor {
        let mut redactor = Redactor::from_environment();
        for name in self.list_names() {
            let value = self.get(name).unwrap_or_default();
            redactor.add_configured_variable(name, &value.to_string_lossy());
        }
        redactor
    }

    /// Sets the variable `name` to `value`.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.overrides.insert(name.into(), Some(value.into()));
    }

    /// Unsets the variable `name`, even if gwt has inherited it.
    pub fn unset(&mut self, name: &str) {
        self.overrides.insert(name.into(), None);
    }

    /// Sets `name` to `template`, with each `${NAME}` replaced by gwt's own variable of that name.
    ///
    /// `owner` names the agent or profile in the error for a variable that is not set.
    pub fn set_expanded(&mut self, name: &str, template: &str, owner: &str) -> Result<()> {
        // Most templates contain no reference, and need not wait for the pattern to be compiled.
        if !template.contains("${") {
            self.set(name, template);
            return Ok(());
        }

        let mut value = OsString::new();
        let mut offset = 0;
        for captures in REFERENCE_PATTERN.captures_iter(template) {
            let reference = captures.get_match();
            value.push(&template[offset..reference.start()]);
            offset = reference.end();

            if reference.as_str().starts_with("$$") {
                value.push(&reference.as_str()[1..]);
                continue;
            }
            let source_name = &captures[1];
            let Some(source_value) = std::env::var_os(source_name) else {
                return Err(user_error(
                    format!(
                        "{owner} takes {name} from the variable {source_name}, which is not set"
                    ),
                    format!("Export {source_name} before starting gwt."),
                ));
            };
            value.push(source_value);
        }
        value.push(&template[offset..]);

        self.set(name, value);
        Ok(())
    }

    /// Returns the value of `name` that the child will see, whether overridden or inherited.
    pub fn get(&self, name: &str) -> Option<OsString> {
        match self.overrides.get(name) {
            Some(value) => value.clone(),
            None => std::env::var_os(name),
        }
    }

    /// Returns the same as [`Self::get`], but treats an empty value as unset.
    pub fn get_non_empty(&self, name: &str) -> Option<OsString> {
        self.get(name).filter(|value| !value.is_empty())
    }

    /// Returns the directory in `variable`, or else `default` in the child's home directory.
    pub fn get_directory(&self, variable: &str, default: &str) -> PathBuf {
        if let Some(directory) = self.get_non_empty(variable) {
            return directory.into();
        }
        let home_directory = match self.get_non_empty("HOME") {
            Some(directory) => directory.into(),
            None => dirs::home_dir().unwrap_or_default(),
        };
        home_directory.join(default)
    }

    /// Lists the names of the variables that are set, in alphabetical order.
    pub fn list_names(&self) -> impl Iterator<Item = &str> {
        self.overrides
            .iter()
            .filter(|(_, value)| value.is_some())
            .map(|(name, _)| name.as_str())
    }

    /// Applies the overrides to `command`.
    pub fn apply_to(&self, command: &mut Command) {
        for (name, value) in &self.overrides {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_template(template: &str) -> Result<OsString> {
        let mut env = Environment::default();
        env.set_expanded("TARGET", template, "Aider")?;
        Ok(env.get("TARGET").unwrap())
    }

    #[test]
    fn reference_is_replaced_by_inherited_variable() {
        let mut expected = std::env::var_os("PATH").unwrap();
        expected.push(":/opt/bin");

        assert_eq!(expand_template("${PATH}:/opt/bin").unwrap(), expected);
    }

    #[test]
    fn escaped_and_malformed_references_are_literal() {
        assert_eq!(
            expand_template("$${PATH} $PATH ${1}").unwrap(),
            "${PATH} $PATH ${1}"
        );
    }

    #[test]
    fn reference_to_unset_variable_is_error() {
        let error = expand_template("${GWT_TEST_UNSET}").unwrap_err();

        assert_eq!(
            error.to_string(),
            "Aider takes TARGET from the variable GWT_TEST_UNSET, which is not set"
        );
    }

    #[test]
    fn empty_directory_variable_falls_back_to_home() {
        let mut env = Environment::default();
        env.set("HOME", "/home/user");
        env.set("CODEX_HOME", "");

        assert_eq!(
            env.get_directory("CODEX_HOME", ".codex"),
            PathBuf::from("/home/user/.codex")
        );
    }
}

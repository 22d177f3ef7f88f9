//! The settings of config.json, with the local file merged over the global one.
//!
//! The labels and contents of the trust subjects created here are hashed into stored approvals.
//! Changing one revokes those approvals.

mod format;
mod read;

use anyhow::Result;
use serde::Serialize;

pub(super) use self::format::SettingsFile;
pub use self::format::UserCommand;
use self::format::{Bindings, Variables};
pub use self::read::KeymapValidator;
use super::trust::LocalValue;
use super::{ConfigFile, ConfigFileKind, ConfigPaths, Diagnostic, TrustGated, TrustSubject, json};
use crate::error::user_error;
use crate::text::format_suggestion;

const DEFAULT_TRASH_DAYS: u64 = 14;

/// A named set of environment variables. It has no `Debug`, so that no value can reach a log.
#[derive(Clone, PartialEq)]
pub struct Profile {
    pub name: String,
    pub variables: Variables,
    /// What must be approved before the profile is used, or `None` for a global profile.
    pub trust_subject: Option<TrustSubject>,
}

/// A value from either the global or the local file.
#[derive(Clone)]
pub struct Definition<T> {
    pub value: T,
    /// What must be approved before `value` is used, or `None` if it is from the global file.
    pub trust_subject: Option<TrustSubject>,
}

impl<T: Serialize> Definition<T> {
    fn new(file: &ConfigFile, label: &str, value: T) -> Self {
        let trust_subject = TrustSubject::for_definition(file, label, &value);
        Self {
            value,
            trust_subject,
        }
    }
}

/// The merged settings of the global and the local config.json.
#[derive(Clone, Default)]
pub struct Settings {
    pub base: Option<String>,
    /// The start of each branch name that is derived from a prompt. It may be empty.
    pub branch_prefix: String,
    /// The patterns of both files. They only prevent deletion, so local ones need no approval.
    pub long_lived_branches: Vec<String>,
    pub worktree_path: TrustGated<String>,
    pub setup: TrustGated<Vec<String>>,
    trash_days: Option<u64>,
    spare: Option<bool>,
    /// The shell command that delivers notifications. It is always from the global file.
    pub notify: Option<String>,
    pub profiles: Vec<Profile>,
    /// The key bindings of each file, in increasing order of precedence.
    pub keys: Vec<Definition<Bindings>>,
    /// The user's commands, in increasing order of precedence.
    pub commands: Vec<Definition<UserCommand>>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Settings {
    /// Loads the settings without validating key names and command ids.
    pub fn load(paths: &ConfigPaths) -> Self {
        let files: Vec<_> = paths.list_files(ConfigFileKind::Config).collect();
        Self::load_files(&files, None)
    }

    /// Loads `files`, and validates their key bindings against `validator` and against the
    /// commands that the files define.
    pub fn load_with_validator(files: &[ConfigFile], mut validator: KeymapValidator) -> Self {
        // A binding may refer to a command in either file, so the commands are read first.
        let settings = Self::load_files(files, None);
        if settings.keys.is_empty() {
            return settings;
        }
        for command in settings.commands {
            validator.command_ids.push(command.value.id);
        }
        validator.command_ids.sort_unstable();
        Self::load_files(files, Some(&validator))
    }

    fn load_files(files: &[ConfigFile], validator: Option<&KeymapValidator>) -> Self {
        let mut settings = Self::default();
        for file in files {
            let parsed = json::read_file(file, |reader, root| {
                read::read_settings_file(reader, root, file.layer(), validator)
            });
            settings.diagnostics.extend(parsed.diagnostics);
            settings.merge_layer(file, parsed.value.unwrap_or_default());
        }
        settings
    }

    /// Merges `layer`, the content of `file`, over these settings.
    fn merge_layer(&mut self, file: &ConfigFile, layer: SettingsFile) {
        self.base = layer.base.or(self.base.take());
        self.trash_days = layer.trash_days.or(self.trash_days);
        self.spare = layer.spare.or(self.spare);
        self.notify = layer.notify.or(self.notify.take());
        if let Some(prefix) = layer.branch_prefix {
            self.branch_prefix = prefix;
        }
        self.long_lived_branches
            .extend(layer.long_lived_branches.unwrap_or_default());

        if let Some(template) = layer.worktree_path {
            set_gated_value(&mut self.worktree_path, file, "\"worktreePath\"", template);
        }
        if let Some(commands) = layer.setup {
            set_gated_value(&mut self.setup, file, "\"setup\"", commands);
        }

        let profiles = layer.profiles.unwrap_or_default();
        self.profiles
            .retain(|profile| !profiles.contains_key(&profile.name));
        for (name, variables) in profiles {
            let label = format!("profile \"{name}\"");
            let trust_subject = TrustSubject::for_variables(file, &label, &variables);
            self.profiles.push(Profile {
                name,
                variables,
                trust_subject,
            });
        }

        if let Some(bindings) = layer.keys {
            self.keys.push(Definition::new(file, "\"keys\"", bindings));
        }
        for command in layer.commands.unwrap_or_default() {
            let label = format!("command \"{}\"", command.id);
            self.commands.push(Definition::new(file, &label, command));
        }
    }

    /// Returns the number of days for which a removal can be undone.
    pub fn trash_days(&self) -> u64 {
        self.trash_days.unwrap_or(DEFAULT_TRASH_DAYS)
    }

    /// Returns whether gwt may keep a spare checkout in a large repository.
    pub fn is_spare_enabled(&self) -> bool {
        self.spare.unwrap_or(true)
    }

    /// Returns the profile `name`, or an error that suggests the defined profiles.
    pub fn find_profile(&self, name: &str) -> Result<Profile> {
        if let Some(profile) = self.profiles.iter().find(|profile| profile.name == name) {
            return Ok(profile.clone());
        }
        let hint = if self.profiles.is_empty() {
            "Define it under \"profiles\": `gwt config edit config`.".into()
        } else {
            let names = self.profiles.iter().map(|profile| profile.name.as_str());
            format_suggestion(name, names)
        };
        Err(user_error(format!("there is no profile \"{name}\""), hint))
    }

    /// Returns every definition in the local file that needs approval.
    pub fn list_trust_subjects(&self) -> impl Iterator<Item = &TrustSubject> {
        let mut subjects = Vec::new();
        subjects.extend(self.worktree_path.get_trust_subject());
        subjects.extend(self.setup.get_trust_subject());
        for profile in &self.profiles {
            subjects.extend(&profile.trust_subject);
        }
        for bindings in &self.keys {
            subjects.extend(&bindings.trust_subject);
        }
        for command in &self.commands {
            subjects.extend(&command.trust_subject);
        }
        subjects.into_iter()
    }
}

/// Sets the value of `setting` for the layer of `file`.
fn set_gated_value<T: Serialize>(
    setting: &mut TrustGated<T>,
    file: &ConfigFile,
    label: &str,
    value: T,
) {
    match TrustSubject::for_definition(file, label, &value) {
        Some(trust_subject) => {
            setting.local = Some(LocalValue {
                value,
                trust_subject,
            })
        }
        None => setting.global = Some(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_settings(global_text: &str, local_text: &str) -> Settings {
        let directory = tempfile::tempdir().unwrap();
        let global_file = ConfigFile {
            path: directory.path().join("global.json"),
            checkout_root: None,
        };
        let local_file = ConfigFile {
            path: directory.path().join("local.json"),
            checkout_root: Some(directory.path().into()),
        };
        std::fs::write(&global_file.path, global_text).unwrap();
        std::fs::write(&local_file.path, local_text).unwrap();
        Settings::load_files(&[global_file, local_file], None)
    }

    #[test]
    fn local_value_overrides_and_branch_patterns_accumulate() {
        let settings = load_settings(
            r#"{"base": "main", "longLivedBranches": ["a"]}"#,
            r#"{"base": "next", "longLivedBranches": ["b"]}"#,
        );
        assert_eq!(settings.base.unwrap(), "next");
        assert_eq!(settings.long_lived_branches, ["a", "b"]);
    }

    #[test]
    fn local_file_cannot_set_global_only_settings() {
        let settings = load_settings(r#"{"trashDays": 30}"#, r#"{"trashDays":1, "spare":false}"#);
        assert_eq!(settings.trash_days(), 30);
        assert!(settings.is_spare_enabled());
    }

    #[test]
    fn local_file_can_clear_the_branch_prefix() {
        let global_text = r#"{"branchPrefix": "me/"}"#;
        assert_eq!(load_settings(global_text, "{}").branch_prefix, "me/");
        let settings = load_settings(global_text, r#"{"branchPrefix": ""}"#);
        assert_eq!(settings.branch_prefix, "");
    }

    #[test]
    fn unapproved_local_value_falls_back_to_the_global_one() {
        let setup = load_settings(r#"{"setup": "global"}"#, r#"{"setup": "local"}"#).setup;
        let approved = setup.select_value(|_| Ok(true)).unwrap();
        let unapproved = setup.select_value(|_| Ok(false)).unwrap();
        assert_eq!(approved.unwrap(), &["local"]);
        assert_eq!(unapproved.unwrap(), &["global"]);
    }

    #[test]
    fn only_local_definitions_are_trust_subjects() {
        let text = r#"{
            "worktreePath": "../{branch}",
            "setup": "make",
            "profiles": {"work": {"A": null}},
            "keys": {"my.test": "T"},
            "commands": [{"id": "my.test", "title": "Test", "command": "make test"}],
        }"#;
        let settings = load_settings(text, text);
        let subjects = settings.list_trust_subjects();
        let labels: Vec<_> = subjects.map(|subject| subject.label.as_str()).collect();
        assert_eq!(
            labels,
            [
                r#""worktreePath""#,
                r#""setup""#,
                r#"profile "work""#,
                r#""keys""#,
                r#"command "my.test""#,
            ]
        );
    }
}

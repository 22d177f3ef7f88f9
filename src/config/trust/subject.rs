//! What the user is asked to approve, and how it is displayed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::fingerprint::TrustSnapshot;
use super::{Dependency, TrustStore};
use crate::config::{ConfigFile, ConfigLayer};
use crate::store::{Subdirectory, format_path};
use crate::text::{Redaction, escape_control_chars, format_list};

/// A definition or a file in a repository that needs the user's approval.
///
/// `label` and `content` are hashed into stored fingerprints, so their formats must not change.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustSubject {
    /// Identifies the subject, as in `agent "aider"`.
    pub label: String,
    pub file: ConfigFile,
    /// The definition, or the relative path of a file that is approved as a whole.
    pub(super) content: Value,
    pub(super) kind: SubjectKind,
    /// The working directory of its commands, against which names are resolved besides the root.
    pub subdirectory: Subdirectory,
}

/// Which part of its file a subject covers, and how that part is interpreted.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum SubjectKind {
    /// One definition in the file.
    Definition,
    /// One definition, which is an array of environment variables rather than of commands.
    Variables,
    /// The whole file, as settings.
    Settings(FileSettings),
    /// The whole file, as code.
    Script,
}

/// The settings of a file that take effect.
#[derive(Clone, Debug, PartialEq)]
pub struct FileSettings {
    pub values: Value,
    /// What is redacted and displayed in place of `values`.
    pub displayed_values: Value,
}

impl FileSettings {
    /// Creates settings whose `values` are all displayed.
    pub fn new(values: Map<String, Value>) -> Self {
        Self {
            values: values.clone().into(),
            displayed_values: values.into(),
        }
    }
}

impl TrustSubject {
    /// Returns the subject for `definition` in `file`, or `None` if `file` is global and so needs
    /// no approval.
    pub fn for_definition(
        file: &ConfigFile,
        label: &str,
        definition: &impl Serialize,
    ) -> Option<Self> {
        if file.layer() == ConfigLayer::Global {
            return None;
        }
        let mut content = serde_json::to_value(definition).unwrap_or_default();
        remove_null_fields(&mut content);
        Some(Self {
            label: label.into(),
            file: file.clone(),
            content,
            kind: SubjectKind::Definition,
            subdirectory: Subdirectory::default(),
        })
    }

    /// Like [`Self::for_definition`], for environment variables. A value of `None` unsets one.
    pub(in crate::config) fn for_variables(
        file: &ConfigFile,
        label: &str,
        variables: &BTreeMap<String, Option<String>>,
    ) -> Option<Self> {
        // As the null field of an object, an unset variable would not be part of the fingerprint.
        let mut lines = Vec::new();
        for (name, value) in variables {
            lines.push(match value {
                Some(value) => format!("{name}={value}"),
                None => format!("unset {name}"),
            });
        }
        Some(Self {
            kind: SubjectKind::Variables,
            ..Self::for_definition(file, label, &lines)?
        })
    }

    /// Returns the subject for the whole of `file`. Without `settings`, it is treated as a script.
    pub fn for_file(
        file: &ConfigFile,
        label: &str,
        settings: Option<FileSettings>,
    ) -> Option<Self> {
        let relative_path = get_relative_path(file)?.to_string_lossy();
        Some(Self {
            kind: settings.map_or(SubjectKind::Script, SubjectKind::Settings),
            ..Self::for_definition(file, label, &relative_path)?
        })
    }

    /// Returns the same subject for a launch in `subdirectory`, where it may run other files.
    pub fn with_subdirectory(&self, subdirectory: &Subdirectory) -> Self {
        Self {
            subdirectory: subdirectory.clone(),
            ..self.clone()
        }
    }

    /// Returns the same subject as if its file were in the checkout at `root`.
    pub(super) fn relocate_to_checkout(&self, root: &Path) -> Option<Self> {
        let file = ConfigFile {
            path: root.join(get_relative_path(&self.file)?),
            checkout_root: Some(root.into()),
        };
        Some(Self {
            file,
            ..self.clone()
        })
    }

    /// Returns whether the subject is a whole file, rather than one definition in it.
    pub(super) fn is_whole_file(&self) -> bool {
        matches!(self.kind, SubjectKind::Settings(_) | SubjectKind::Script)
    }

    /// Returns how messages refer to the subject.
    pub fn get_display_label(&self) -> &str {
        match self.kind {
            SubjectKind::Definition | SubjectKind::Variables => &self.label,
            SubjectKind::Settings(_) => "agent configuration",
            SubjectKind::Script => "agent extension",
        }
    }

    /// Formats everything that an approval of `snapshot` would cover as indented lines, with
    /// secrets masked. Files that have changed since an approval in `store` are marked.
    pub fn format_for_approval(&self, snapshot: &TrustSnapshot, store: &TrustStore) -> String {
        let mut text = String::new();
        for line in self.format_definition_lines() {
            text += &format!("\n  {}", escape_control_chars(&line));
        }
        text += &format_dependencies(snapshot, store);
        text.push('\n');
        text.trim_start_matches('\n').into()
    }

    fn format_definition_lines(&self) -> Vec<String> {
        let mut value = match &self.kind {
            SubjectKind::Definition => self.content.clone(),
            // Under `env`, the lines are redacted as variables and not as commands.
            SubjectKind::Variables => json!({ "env": self.content }),
            SubjectKind::Settings(settings) => settings.displayed_values.clone(),
            SubjectKind::Script => return Vec::new(),
        };
        Redaction::Approval.redact_json(&mut value);
        let Value::Object(fields) = value else {
            return vec![value.to_string()];
        };
        fields
            .iter()
            .map(|(key, field)| format!("{key}: {field}"))
            .collect()
    }
}

fn get_relative_path(file: &ConfigFile) -> Option<&Path> {
    file.path.strip_prefix(file.checkout_root.as_ref()?).ok()
}

/// Removes null fields, so that a fingerprint stays the same when gwt gains an optional field.
fn remove_null_fields(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, field| !field.is_null());
        for field in fields.values_mut() {
            remove_null_fields(field);
        }
    }
}

fn format_dependencies(snapshot: &TrustSnapshot, store: &TrustStore) -> String {
    let changed = if snapshot.was_approved(store) {
        snapshot.list_unapproved(store)
    } else {
        BTreeSet::new()
    };
    let all = snapshot.list_dependencies();

    // The list is truncated, so the changed files come first.
    let changed_lines = changed
        .iter()
        .map(|dependency| format!("{} (changed)", format_dependency(dependency)));
    let other_lines = all
        .difference(&changed)
        .map(|dependency| format_dependency(dependency));
    format_list(changed_lines.chain(other_lines))
}

fn format_dependency(dependency: &Dependency) -> String {
    let path = format_path(&dependency.path);
    if let Some(name) = &dependency.script_name {
        return format!("and the script \"{name}\" in {path}");
    }
    match dependency.path.read_link() {
        Ok(target) => format!("and the content of {path} -> {}", target.display()),
        Err(_) => format!("and the content of {path}"),
    }
}

//! Validating and saving one entry of tools.json, as the settings screen edits it.

use anyhow::Result;
use serde_json::Value;

use super::Ui;
use super::trust::{PendingApproval, confirm_and_approve};
use crate::agents::AgentCatalog;
use crate::config::tools::{EntryChange, FieldDiagnostic, ToolsDocument, ValidatedEntry};
use crate::config::{ConfigFile, ConfigFileKind, ConfigPaths, TrustStore, TrustSubject};
use crate::error::format_error;

/// A tools.json file that applies in the repository.
#[derive(Clone)]
pub struct EditableFile {
    /// The location of the file, which need not exist.
    pub file: ConfigFile,
    /// The file's content, or the reason that it cannot be edited an entry at a time.
    pub document: Result<ToolsDocument, String>,
}

/// Reads the global tools.json, and then the local one.
pub fn load_editable_files(paths: &ConfigPaths) -> Vec<EditableFile> {
    let builtin_names = AgentCatalog::list_builtin_names();
    let mut files = Vec::new();
    for file in paths.list_files(ConfigFileKind::Tools) {
        let document =
            ToolsDocument::open(&file, &builtin_names).map_err(|error| format_error(&error));
        files.push(EditableFile { file, document });
    }
    files
}

/// An entry that is being added to a file or changed in it.
pub struct EntryEdit {
    /// The file that the entry is saved in.
    pub document: ToolsDocument,
    /// The index of the entry that it replaces, or `None` to append it.
    pub index: Option<usize>,
    /// The entry, as it would be saved.
    pub entry: Value,
    /// The entry that the edit started from, or `None` if it started from an empty form.
    pub original: Option<OriginalEntry>,
}

/// An entry as it was before an edit.
#[derive(Clone)]
pub struct OriginalEntry {
    /// The entry.
    pub entry: Value,
    /// The file that defines it.
    pub file: ConfigFile,
}

/// An error or a warning about one field of an entry.
pub struct FieldProblem {
    /// The key of the field.
    pub key: String,
    /// What is wrong.
    pub message: String,
    /// How to fix it.
    pub fix: String,
    /// Whether it prevents saving.
    pub is_error: bool,
}

impl From<FieldDiagnostic> for FieldProblem {
    fn from(field: FieldDiagnostic) -> Self {
        // The fix of a missing key describes JSON, which the form does not show.
        let fix = if field.is_missing() {
            "Fill it in.".into()
        } else {
            field.diagnostic.fix.clone()
        };
        Self {
            key: field.key,
            is_error: field.diagnostic.is_error(),
            message: field.diagnostic.message,
            fix,
        }
    }
}

impl EntryEdit {
    /// Returns the errors and the warnings of the entry.
    pub fn list_problems(&self) -> Vec<FieldProblem> {
        let diagnostics = validate_entry(&self.entry, &self.document.file).diagnostics;
        let mut problems: Vec<_> = diagnostics.into_iter().map(FieldProblem::from).collect();
        if self.has_duplicate_id() {
            problems.push(FieldProblem {
                key: "id".into(),
                message: "this file already has an agent with that id".into(),
                fix: "Choose another id.".into(),
                is_error: true,
            });
        }
        problems
    }

    fn has_duplicate_id(&self) -> bool {
        let id = &self.entry["id"];
        let entries = &self.document.entries;
        let replaced_entry = self.index.and_then(|index| entries.get(index));
        if !id.is_string() || replaced_entry.is_some_and(|entry| entry["id"] == *id) {
            return false;
        }
        entries.iter().any(|entry| entry["id"] == *id)
    }

    /// Returns the approval that saving needs, because the entry derives from an unapproved one.
    fn find_pending_approval(&self, paths: &ConfigPaths) -> Option<PendingApproval> {
        let original = self.original.as_ref()?;
        let store = TrustStore::load(paths);
        let original_subject = build_trust_subject(&original.entry, &original.file)?;
        // There is nothing to ask if the original is approved.
        PendingApproval::new(&store, &original_subject, None)?;
        let edited_subject = build_trust_subject(&self.entry, &original.file)?;
        PendingApproval::new(&store, &edited_subject, None)
    }
}

/// Saves `edit`, and approves the entry because the user wrote it.
///
/// If it derives from an unapproved entry of the repository, the user is asked first. Returns false
/// if the answer was no.
pub fn save_entry(paths: &ConfigPaths, edit: EntryEdit, ui: &dyn Ui) -> Result<bool> {
    if let Some(pending) = edit.find_pending_approval(paths)
        && !confirm_and_approve(paths, &[pending], ui)?
    {
        return Ok(false);
    }

    let subject = build_trust_subject(&edit.entry, &edit.document.file);
    let change = match edit.index {
        Some(index) => EntryChange::Replace(index, edit.entry),
        None => EntryChange::Add(edit.entry),
    };
    edit.document.save(paths, &change)?;
    if let Some(subject) = subject {
        TrustStore::add_approval(paths, subject.compute_fingerprints(None))?;
    }
    Ok(true)
}

fn validate_entry(entry: &Value, file: &ConfigFile) -> ValidatedEntry {
    ValidatedEntry::new(entry, file, &AgentCatalog::list_builtin_names())
}

/// Returns what the user would have to approve for `entry` to run from `file`.
///
/// The subject of an invalid entry is its raw JSON, which no approval covers.
fn build_trust_subject(entry: &Value, file: &ConfigFile) -> Option<TrustSubject> {
    match validate_entry(entry, file).definition {
        Some(definition) => definition.to_trust_subject(file),
        None => TrustSubject::for_definition(file, "entry", entry),
    }
}

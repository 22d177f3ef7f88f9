//! Validating tools.json and config.json, and editing them in the user's editor.

use anyhow::{Result, ensure};

use super::Ui;
use crate::agents::AgentCatalog;
use crate::config::tools::ToolsFile;
use crate::config::{
    ConfigFile, ConfigFileKind, ConfigPaths, Diagnostic, KeymapValidator, Settings,
};
use crate::process::{build_editor_command, run_on_terminal};

/// Returns the diagnostics of `files`, which are of one `kind` and in order of precedence, the
/// highest last.
pub fn validate_files(
    kind: ConfigFileKind,
    files: &[ConfigFile],
    build_validator: fn() -> KeymapValidator,
) -> Vec<Diagnostic> {
    match kind {
        ConfigFileKind::Tools => {
            let builtin_names = AgentCatalog::list_builtin_names();
            files
                .iter()
                .flat_map(|file| ToolsFile::load(file, &builtin_names).diagnostics)
                .collect()
        }
        ConfigFileKind::Config => {
            Settings::load_with_validator(files, build_validator()).diagnostics
        }
    }
}

/// Returns the diagnostics of the global and the local file of `kind`.
pub fn validate_config(
    paths: &ConfigPaths,
    kind: ConfigFileKind,
    build_validator: fn() -> KeymapValidator,
) -> Vec<Diagnostic> {
    let files: Vec<ConfigFile> = paths.list_files(kind).collect();
    validate_files(kind, &files, build_validator)
}

/// Opens `file` in the editor at its most severe diagnostic, and returns the new diagnostics.
pub fn edit_config_file(
    paths: &ConfigPaths,
    kind: ConfigFileKind,
    file: &ConfigFile,
    build_validator: fn() -> KeymapValidator,
    ui: &dyn Ui,
) -> Result<Vec<Diagnostic>> {
    let position = list_file_diagnostics(paths, kind, file, build_validator)
        .into_iter()
        .min_by_key(|diagnostic| diagnostic.severity)
        .and_then(|diagnostic| diagnostic.line.zip(diagnostic.column));
    let command = build_editor_command(&file.path, position)?;
    kind.prepare_for_editor(file)?;

    ui.acquire_terminal()?;
    let status = run_on_terminal(command)?;
    ensure!(!status.is_failure(), "the editor {status}");
    Ok(list_file_diagnostics(paths, kind, file, build_validator))
}

/// Validates both layers, because one may refer to the other, and keeps the diagnostics of `file`.
fn list_file_diagnostics(
    paths: &ConfigPaths,
    kind: ConfigFileKind,
    file: &ConfigFile,
    build_validator: fn() -> KeymapValidator,
) -> Vec<Diagnostic> {
    let mut diagnostics = validate_config(paths, kind, build_validator);
    diagnostics.retain(|diagnostic| diagnostic.file == file.path);
    diagnostics
}

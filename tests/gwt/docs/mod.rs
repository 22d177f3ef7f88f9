//! Checks that the documentation and the generated files match the program.

mod architecture;
mod command_reference;
mod pages;
mod picture;

use std::path::{Path, PathBuf};

/// A text file of the project.
struct ProjectFile {
    /// The path relative to the project's root.
    path: String,
    text: String,
}

/// Returns the absolute path of `relative_path` in the project.
pub fn get_project_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path)
}

/// Reads the files with `extension` at or below `relative_path`.
fn read_project_files(relative_path: &str, extension: &str) -> Vec<ProjectFile> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(get_project_path(relative_path)).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension() == Some(extension.as_ref()) {
            let relative_path = path.strip_prefix(get_project_path("")).unwrap();
            files.push(ProjectFile {
                path: relative_path.to_str().unwrap().to_owned(),
                text: std::fs::read_to_string(&path).unwrap(),
            });
        }
    }
    assert!(!files.is_empty(), "no .{extension} file in {relative_path}");
    files
}

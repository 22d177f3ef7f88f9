//! The files that a trust subject depends on, and how their content is read and hashed.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::words::is_script_path;
use crate::store::{FileText, compute_digest, compute_file_digest, format_path, read_text};

/// The size of the largest script that is analyzed.
pub(super) const MAX_SCRIPT_BYTES: usize = 32 << 20;

/// A file, or a script of a package.json.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub path: PathBuf,
    /// The name of the script, if only that part of the file is a dependency.
    pub script_name: Option<String>,
}

impl Dependency {
    /// Creates a dependency on the whole file at `path`.
    pub fn for_file(path: &Path) -> Self {
        Self {
            path: path.into(),
            script_name: None,
        }
    }

    /// Returns the digest of the dependency's current content.
    pub fn compute_digest(&self) -> String {
        match &self.script_name {
            Some(name) => {
                compute_script_digest(&read_manifest(&self.path).unwrap_or_default(), name)
            }
            None => compute_path_digest(&self.path),
        }
    }

    /// Returns whether the dependency would be unchanged if its file had `content`.
    pub fn matches_content(&self, content: &[u8]) -> bool {
        if let Some(name) = &self.script_name {
            return serde_json::from_slice(content).is_ok_and(|manifest| {
                compute_script_digest(&manifest, name) == self.compute_digest()
            });
        }
        self.path
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.len() == content.len() as u64)
            && (content.is_empty()
                || std::fs::read(&self.path).is_ok_and(|actual| actual == content))
    }
}

fn compute_script_digest(manifest: &Value, name: &str) -> String {
    compute_digest(manifest["scripts"][name].as_str())
}

/// Returns the digest of what `path` resolves to: a regular file's content, or else its canonical
/// path.
fn compute_path_digest(path: &Path) -> String {
    match path.metadata() {
        // Files in /proc report a length of 0, and reading one may never finish.
        Ok(metadata) if metadata.is_file() && metadata.len() == 0 => {
            compute_file_digest(Path::new("/dev/null")).unwrap_or_default()
        }
        Ok(metadata) if metadata.is_file() => compute_file_digest(path).unwrap_or_default(),
        _ => {
            let target = path.canonicalize().unwrap_or_default();
            compute_digest([target.as_os_str().as_encoded_bytes()])
        }
    }
}

/// Returns the text of the file at `path`, or `None` if it is missing, empty or binary.
pub(super) fn read_script(path: &Path) -> Result<Option<String>> {
    const BINARY_PROBE_BYTES: u64 = 256;
    let has_content = path.metadata().is_ok_and(|metadata| metadata.len() > 0);
    if !has_content
        || read_text(path, BINARY_PROBE_BYTES).map_or(true, |start| start.text.contains('\0'))
    {
        return Ok(None);
    }
    let FileText { text, is_truncated } = read_text(path, MAX_SCRIPT_BYTES as u64)?;
    // A large data file is not analyzed, but its digest is still checked.
    let is_script = is_script_path(path) || text.starts_with("#!");
    ensure!(
        !is_truncated || !is_script,
        "the script {} is larger than {} MiB",
        format_path(path),
        MAX_SCRIPT_BYTES >> 20
    );
    Ok((!is_truncated).then_some(text))
}

/// Returns the JSON in the file at `path`, or null if it is missing or invalid.
pub(super) fn read_manifest(path: &Path) -> Result<Value> {
    Ok(read_script(path)?
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default())
}

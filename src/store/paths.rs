//! The user's gwt directory, and the expansion, display and comparison of paths.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use crate::error::user_error;

/// Returns the path of `~/.gwt`.
pub fn get_user_dir() -> Result<PathBuf> {
    match dirs::home_dir() {
        Some(home) if home.is_absolute() => Ok(home.join(".gwt")),
        _ => Err(user_error(
            "cannot find your home directory",
            "Set HOME to its absolute path.",
        )),
    }
}

/// Returns `path` with a leading `~/` replaced by the home directory.
pub fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), dirs::home_dir()) {
        (Some(relative_path), Some(home)) => home.join(relative_path),
        _ => path.into(),
    }
}

/// Formats `path` for display, with the home directory abbreviated to `~` unless it is the root.
pub fn format_path(path: &Path) -> String {
    let home = dirs::home_dir().filter(|home| home.parent().is_some());
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(relative_path) if relative_path.as_os_str().is_empty() => "~".into(),
        Some(relative_path) => format!("~/{}", relative_path.display()),
        None => path.display().to_string(),
    }
}

/// Returns `path` without symlinks or `..`. Its last components need not exist.
pub fn canonicalize_lenient(path: &Path) -> PathBuf {
    if let Ok(canonical_path) = path.canonicalize() {
        return canonical_path;
    }
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => canonicalize_lenient(parent).join(name),
        (Some(parent), Some(Component::ParentDir)) => {
            let mut canonical_path = canonicalize_lenient(parent);
            canonical_path.pop();
            canonical_path
        }
        _ => path.to_owned(),
    }
}

/// Returns true if `left` and `right` resolve to the same path.
pub fn is_same_path(left: &Path, right: &Path) -> bool {
    left == right || canonicalize_lenient(left) == canonicalize_lenient(right)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canonicalize_resolves_symlink_above_missing_components() {
        let temp_dir = tempfile::tempdir().unwrap();
        let root = temp_dir.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("target")).unwrap();
        std::os::unix::fs::symlink("target", root.join("symlink")).unwrap();

        let path = canonicalize_lenient(&root.join("symlink/missing/../new"));

        assert_eq!(path, root.join("target/new"));
    }
}

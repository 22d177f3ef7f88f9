//! Atomic file replacement: a reader finds the old content or the new, even after a crash.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::{canonicalize_lenient, create_private_dir, format_path};

/// Whether a write survives a power failure.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// The new content is flushed to disk before it replaces the old.
    Synced,
    /// The new content is not flushed, which is faster. A power failure may lose it.
    Relaxed,
}

/// Replaces the content of the file `path`, creating it and its parent directories if needed.
///
/// A symlink is followed. An existing file keeps its mode, and a new file gets mode 0600.
pub fn write_atomically(path: &Path, content: &[u8], durability: Durability) -> Result<()> {
    replace_file(&canonicalize_lenient(path), content, durability)
        .with_context(|| format!("cannot write {}", format_path(path)))
}

fn replace_file(path: &Path, content: &[u8], durability: Durability) -> Result<()> {
    let directory = path.parent().context("the path has no parent directory")?;
    create_private_dir(directory)?;

    let mut temp_file = NamedTempFile::new_in(directory)?;
    temp_file.as_file_mut().write_all(content)?;
    if let Ok(metadata) = path.metadata() {
        temp_file
            .as_file()
            .set_permissions(metadata.permissions())?;
    }
    if durability == Durability::Synced {
        temp_file.as_file().sync_all()?;
    }

    temp_file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn write_keeps_mode() {
        let temp_dir = tempfile::tempdir().unwrap();
        let path = temp_dir.path().join("file");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();

        write_atomically(&path, b"new", Durability::Relaxed).unwrap();

        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn write_follows_symlink() {
        let temp_dir = tempfile::tempdir().unwrap();
        let target = temp_dir.path().join("target");
        let symlink = temp_dir.path().join("symlink");
        fs::write(&target, "old").unwrap();
        std::os::unix::fs::symlink(&target, &symlink).unwrap();

        write_atomically(&symlink, b"new", Durability::Relaxed).unwrap();

        assert!(symlink.is_symlink());
        assert_eq!(fs::read_to_string(target).unwrap(), "new");
    }
}

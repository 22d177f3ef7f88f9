//! File system helpers: creating, reading, measuring and removing files and directories.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::format_path;

/// The unit of `st_blocks`.
const BLOCK_BYTES: u64 = 512;
const PRIVATE_DIRECTORY_MODE: u32 = 0o700;

/// Creates the directory `path` and any missing parents, accessible only to the user.
///
/// Fails inside a `.git` that does not exist, so that a process which outlives the move of its
/// repository creates nothing at the old path.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut git_directories = path.ancestors().filter(|parent| parent.ends_with(".git"));
    if let Some(missing) = git_directories.find(|directory| !directory.exists()) {
        anyhow::bail!("{} has been moved or deleted", format_path(missing));
    }
    DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_DIRECTORY_MODE)
        .create(path)
        .with_context(|| format!("cannot create {}", format_path(path)))
}

/// Returns the number of bytes that `directory` and its contents occupy on disk.
pub fn compute_disk_usage(directory: &Path) -> u64 {
    WalkDir::new(directory)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.blocks() * BLOCK_BYTES)
        .sum()
}

/// Returns the number of bytes available in `directory`, if its file system reports it.
pub fn get_free_space(directory: &Path) -> Option<u64> {
    let stats = rustix::fs::statvfs(directory).ok()?;
    if stats.f_blocks == 0 {
        return None;
    }
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}

/// Removes `directory` recursively, if it exists.
///
/// Read-only subdirectories, which some build caches have, are removed too.
pub fn remove_directory(directory: &Path) -> Result<()> {
    match fs::remove_dir_all(directory) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(_) => make_directories_writable(directory)
            .and_then(|()| fs::remove_dir_all(directory))
            .with_context(|| format!("cannot delete {}", format_path(directory))),
    }
}

fn make_directories_writable(root: &Path) -> io::Result<()> {
    for entry in WalkDir::new(root).into_iter().flatten() {
        if entry.file_type().is_dir() {
            fs::set_permissions(entry.path(), Permissions::from_mode(PRIVATE_DIRECTORY_MODE))?;
        }
    }
    Ok(())
}

/// Removes the file `path`, if it exists.
pub fn remove_file_if_exists(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot delete {}", format_path(path))),
    }
}

/// The text of a file, up to a size limit.
pub struct FileText {
    pub text: String,
    /// Whether the file is longer than the limit.
    pub is_truncated: bool,
}

/// Returns the text of the regular file `path`, truncated if it is longer than `max_bytes`.
///
/// At most `max_bytes + 1` bytes are read. A byte order mark selects the encoding, which is
/// otherwise UTF-8, and line endings are normalized to `\n`.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<FileText> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "not a regular file");

    let mut bytes = Vec::with_capacity(metadata.len().min(max_bytes) as usize + 1);
    File::open(path)?
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)?;
    let is_truncated = bytes.len() as u64 > max_bytes;

    let (text, _encoding, _has_errors) = encoding_rs::UTF_8.decode(&bytes);
    Ok(FileText {
        text: text.replace("\r\n", "\n").replace('\r', "\n"),
        is_truncated,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_git_directory_is_not_created() {
        let root = tempfile::tempdir().unwrap();

        let result = create_private_dir(&root.path().join("shop/.git/gwt/runs"));

        assert!(result.is_err());
        assert!(!root.path().join("shop").exists());
    }

    fn read_content(content: &[u8], max_bytes: u64) -> FileText {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), content).unwrap();
        read_text(file.path(), max_bytes).unwrap()
    }

    #[test]
    fn read_text_normalizes_line_endings() {
        assert_eq!(read_content(b"a\r\nb\rc\n", 100).text, "a\nb\nc\n");
    }

    #[test]
    fn read_text_follows_byte_order_mark() {
        assert_eq!(read_content(b"\xef\xbb\xbfhi", 100).text, "hi");
        assert_eq!(read_content(b"\xff\xfeh\0i\0", 100).text, "hi");
    }

    #[test]
    fn read_text_reports_truncation() {
        let complete = read_content(b"abc", 3);
        let truncated = read_content(b"abcdef", 3);

        assert_eq!(complete.text, "abc");
        assert!(!complete.is_truncated);
        assert_eq!(truncated.text, "abcd");
        assert!(truncated.is_truncated);
    }

    #[test]
    fn remove_directory_removes_read_only_subdirectory() {
        let temp_dir = tempfile::tempdir().unwrap();
        let root = temp_dir.path().join("cache");
        fs::create_dir_all(root.join("module")).unwrap();
        fs::write(root.join("module/file"), "").unwrap();
        fs::set_permissions(root.join("module"), Permissions::from_mode(0o500)).unwrap();

        remove_directory(&root).unwrap();

        assert!(!root.exists());
    }
}

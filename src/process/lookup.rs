//! Finding executables and directories without running anything.

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use rustix::fs::{Access, access};

use crate::error::user_error;

static OWN_EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();

/// Why a path cannot be executed. It is displayed as a predicate that follows the path.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ExecutableError {
    /// The path's metadata cannot be read.
    #[error("does not exist")]
    Missing,
    /// The path is a directory or a special file.
    #[error("is not a file")]
    NotAFile,
    /// The user lacks the permission to execute the file.
    #[error("is not executable")]
    PermissionDenied,
}

/// Returns the first executable called `name` on `PATH`.
///
/// Relative entries are skipped, because they would find a repository's own programs.
pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let directories = env::split_paths(&path).filter(|directory| directory.is_absolute());
    let search_path = env::join_paths(directories).ok()?;
    which::which_in_global(name, Some(search_path)).ok()?.next()
}

/// Checks that `path` is a file that the user may execute.
pub fn check_executable(path: &Path) -> Result<(), ExecutableError> {
    let metadata = path.metadata().map_err(|_| ExecutableError::Missing)?;
    if !metadata.is_file() {
        return Err(ExecutableError::NotAFile);
    }
    access(path, Access::EXEC_OK).map_err(|_| ExecutableError::PermissionDenied)
}

/// Makes this process start `path` for gwt's internal subcommands. Only the first call has effect.
///
/// It is for tests that run gwt in process, where the current executable is the test binary.
pub fn set_own_executable(path: &Path) {
    OWN_EXECUTABLE.get_or_init(|| path.to_owned());
}

/// Returns the path that was passed to [`set_own_executable`], if any.
pub(super) fn get_executable_override() -> Option<&'static Path> {
    OWN_EXECUTABLE.get().map(PathBuf::as_path)
}

/// Returns the path of the executable that implements gwt's internal subcommands.
pub fn find_own_executable() -> io::Result<PathBuf> {
    match get_executable_override() {
        Some(path) => Ok(path.to_owned()),
        None => env::current_exe(),
    }
}

/// Returns the value of `SHELL`, or `/bin/sh` if that is unset or empty.
pub fn get_user_shell() -> String {
    match env::var("SHELL") {
        Ok(shell) if !shell.is_empty() => shell,
        _ => "/bin/sh".into(),
    }
}

/// Returns the working directory of gwt.
pub fn get_current_directory() -> Result<PathBuf> {
    env::current_dir().map_err(|error| {
        user_error(
            format!("cannot read the current directory: {error}"),
            "Change to a directory that exists.",
        )
    })
}

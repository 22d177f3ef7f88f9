//! Changing the directory of the user's shell, through the function from `gwt shell-init`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

/// Names the file from which the shell function reads its new directory. Children do not get it.
pub const CD_FILE_VARIABLE: &str = "GWT_CD_FILE";

static SUGGESTED_DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
/// The shell's working directory, if gwt has left it for another. `None` if it was unreadable.
static SHELL_DIRECTORY: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Changes the working directory of gwt, and not that of the shell.
pub fn enter_directory(directory: &Path) -> io::Result<()> {
    SHELL_DIRECTORY.get_or_init(|| std::env::current_dir().ok());
    std::env::set_current_dir(directory)
}

/// Makes the shell change to `directory` when gwt exits.
///
/// Returns false if gwt was not started by the shell function.
pub fn change_directory(directory: &Path) -> Result<bool> {
    let Some(cd_file) = std::env::var_os(CD_FILE_VARIABLE) else {
        return Ok(false);
    };
    if !Path::new(&cd_file).is_file() {
        return Ok(false);
    }
    std::fs::write(cd_file, directory.as_os_str().as_encoded_bytes())?;
    Ok(true)
}

/// Moves gwt to `directory`, because its working directory was removed. The shell follows, unless
/// its own directory is another one.
pub fn leave_removed_directory(directory: &Path) {
    // No later step depends on the working directory.
    let _ = std::env::set_current_dir(directory);
    if SHELL_DIRECTORY.get().is_none() {
        move_shell(directory);
    }
}

/// After [`enter_directory`], moves the shell to gwt's directory if its own has been removed.
pub fn leave_removed_shell_directory() {
    if let Some(Some(shell_directory)) = SHELL_DIRECTORY.get()
        && !shell_directory.exists()
        && !has_changed_directory()
        && let Ok(directory) = std::env::current_dir()
    {
        move_shell(&directory);
    }
}

fn has_changed_directory() -> bool {
    std::env::var_os(CD_FILE_VARIABLE)
        .is_some_and(|cd_file| std::fs::metadata(cd_file).is_ok_and(|metadata| metadata.len() > 0))
}

fn move_shell(directory: &Path) {
    if !change_directory(directory).unwrap_or(false) {
        SUGGESTED_DIRECTORY.get_or_init(|| directory.to_owned());
    }
}

/// Returns the directory that the user should change to, if the shell is left in a removed one.
pub fn get_suggested_directory() -> Option<&'static Path> {
    SUGGESTED_DIRECTORY.get().map(PathBuf::as_path)
}

//! Building and spawning commands, for every way to run a child.

use std::io::{self, ErrorKind, Write};
use std::process::{Child, Command, Stdio};

use anyhow::Result;

use crate::error::user_error;

/// Returns a command that runs `script`, which the user wrote, with `/bin/sh`.
///
/// Callers pass values through environment variables, and never interpolate them into `script`.
pub fn build_shell_command(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "--", script]);
    command
}

/// Returns a pipe from which a child reads `bytes`.
///
/// It needs no disk space, and a thread writes it, so that neither process blocks the other.
pub fn create_stdin_pipe(bytes: &[u8]) -> io::Result<Stdio> {
    let (reader, mut writer) = io::pipe()?;
    let bytes = bytes.to_vec();
    std::thread::spawn(move || writer.write_all(&bytes));
    Ok(reader.into())
}

/// Spawns `command`. The error names the program and has a hint.
pub(super) fn spawn_child(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| {
        let program = command.get_program().display();
        if error.kind() == ErrorKind::NotFound {
            return user_error(
                format!(
                    "cannot start {program}: the file, or the interpreter on its #! line, is \
                     missing"
                ),
                "Check that line; a script saved with Windows line endings fails this way too.",
            );
        }
        user_error(
            format!("cannot start {program}: {error}"),
            "Check that the program runs from your shell.",
        )
    })
}

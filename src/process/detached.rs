//! Starting a gwt process that nobody waits for.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use rustix::process::{Pid, setpriority_process};

use super::{SubprocessLog, find_own_executable, sys};

const LOWEST_PRIORITY: i32 = 19;

/// Starts gwt with `args` in `directory`, at the lowest priority and without a terminal.
pub fn spawn_detached_gwt(
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    directory: &Path,
) -> Result<()> {
    let mut command = Command::new(find_own_executable()?);
    command.args(args).current_dir(directory);
    let pid = spawn_detached(command)?;
    let _ = setpriority_process(Some(pid), LOWEST_PRIORITY);
    Ok(())
}

/// Starts `command` without a terminal, input or output, and returns its process id.
pub fn spawn_detached(mut command: Command) -> Result<Pid> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    sys::start_new_session(&mut command);

    // gwt usually exits before the child, so the logged duration is only that of the spawn.
    let _log = SubprocessLog::start(&command);
    let mut child = command.spawn()?;
    let pid = Pid::from_child(&child);
    // Without this, a long-running gwt would accumulate zombies.
    std::thread::spawn(move || child.wait());
    Ok(pid)
}

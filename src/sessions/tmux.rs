//! The client of gwt's tmux server.
//!
//! tmux parses its arguments as commands, so they contain only ids that gwt generated and a
//! sanitized label. All other text goes through stdin.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::error::user_error;
use crate::process::{SubprocessLog, create_stdin_pipe, find_on_path, find_own_executable};
use crate::store::{Durability, compute_digest, write_atomically};

/// The key that detaches from a session. `tmux.conf` binds it.
pub const DETACH_KEY: &str = "ctrl-q";

/// The only variables that the server, which outlives the shell that started it, inherits.
const INHERITED_VARIABLES: [&str; 9] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TERMINFO",
    "TERMINFO_DIRS",
    "TMUX_TMPDIR",
    "LD_LIBRARY_PATH",
];
const TERMINFO_DIRECTORIES: [&str; 3] = [
    "/usr/share/terminfo/t",
    "/lib/terminfo/t",
    "/usr/share/terminfo/74",
];
const CONFIG_FILE: &str = "tmux.conf";
/// How much scrollback is read, for a dialog that is taller than the pane.
const SCROLLBACK_LINE_COUNT: usize = 100;

/// The system's limit on the path of a socket, less the suffix of tmux's lock file.
const MAX_SOCKET_PATH_BYTES: usize = 96;

const VERSION_MISMATCH_HINT: &str = "The agents are still running. Put the previous tmux first on \
    PATH, or stop every agent that `gwt ps --all` lists, which stops the server, and launch them \
    again with --continue.";

fn find_tmux() -> Result<PathBuf> {
    find_on_path("tmux").ok_or_else(|| {
        user_error(
            "tmux is not installed",
            "Only background agents need it: install tmux 3.2 or newer.",
        )
    })
}

/// Returns true if tmux is on `PATH`.
pub fn is_tmux_installed() -> bool {
    find_tmux().is_ok()
}

/// Returns the version of the installed tmux, such as `3.3a`. Fails if it is too old.
pub fn get_tmux_version() -> Result<String> {
    let mut command = Command::new(find_tmux()?);
    command.arg("-V");
    let _log = SubprocessLog::start(&command);
    let output = command.output()?;

    let stdout = String::from_utf8_lossy(&output.stdout);
    let version = stdout.trim().trim_start_matches("tmux ");
    if is_older_than(version, [3, 2]) {
        return Err(user_error(
            format!("tmux {version} is too old"),
            "Background agents need tmux 3.2 or newer.",
        ));
    }
    Ok(version.into())
}

/// Compares `version` with a major and a minor number. A version without numbers is a development
/// build, and counts as new.
fn is_older_than(version: &str, minimum: [u32; 2]) -> bool {
    let numbers: Vec<u32> = version
        .split(|c: char| !c.is_ascii_digit())
        .flat_map(str::parse)
        .collect();
    numbers.len() >= 2 && numbers[..2] < minimum[..]
}

/// What [`TmuxServer::create_session`] starts.
pub struct NewSession<'a> {
    /// The id of the session, which is also its name in tmux.
    pub id: &'a str,
    /// The serialized request, which the host gets from [`TmuxServer::take_request`].
    pub request: &'a [u8],
    /// The text in the status line.
    pub label: &'a str,
    /// Whether the program is a shell, which can resume a job after Ctrl-Z.
    pub has_job_control: bool,
}

/// The result of [`TmuxServer::read_pane`].
pub struct Pane {
    /// Whether a client is attached to the pane's session.
    pub is_attached: bool,
    /// The number of columns.
    pub width: usize,
    /// The end of the scrollback and the visible text. Lines that tmux wrapped are joined.
    pub text: String,
}

/// gwt's tmux server, which is started with the first session and exits with the last.
pub struct TmuxServer<'a> {
    /// The directory of the server's socket and configuration.
    pub directory: &'a Path,
}

impl TmuxServer<'_> {
    /// Starts a host in a new tmux session.
    pub fn create_session(&self, session: &NewSession) -> Result<()> {
        self.write_config()?;

        let id = session.id;
        let (columns, rows) = match crossterm::terminal::size() {
            Ok((columns @ 20.., rows @ 5..)) => (columns, rows),
            _ => (80, 24),
        };
        // The status line takes one row.
        let pane_rows = rows - 1;
        let has_job_control = u8::from(session.has_job_control);

        let mut args = split_args(&format!(
            "start-server ; load-buffer -b {id} - ; \
             new-session -d -s {id} -x {columns} -y {pane_rows} --"
        ));
        args.push(find_own_executable()?.into());
        args.extend(split_args(&format!(
            "host {id} ; set -t {id} @has_jobs {has_job_control} ; set -t {id} -- @label"
        )));
        args.push(sanitize_label(session.label).into());

        // The first attempt fails if the server is exiting because its last session has just ended.
        if let Err(error) = self.run_client(&args, session.request) {
            log::debug!("retrying to create session {id}: {error:#}");
            self.run_client(&args, session.request)?;
        }
        Ok(())
    }

    /// Returns the request of the session `id`, and deletes it from the server.
    pub fn take_request(&self, id: &str) -> Result<Vec<u8>> {
        let args = ["save-buffer", "-b", id, "-", ";", "delete-buffer", "-b", id];
        self.run_client(&args, b"")
    }

    /// Returns the command that attaches the terminal to the session `id`.
    pub fn build_attach_command(&self, id: &str) -> Result<Command> {
        let features = match std::env::var("COLORTERM").as_deref() {
            Ok("truecolor" | "24bit") => "extkeys,RGB",
            _ => "extkeys",
        };
        let mut command = self.build_client_command()?;
        command.args(["-T", features, "attach-session", "-t", id]);
        Ok(command)
    }

    /// Detaches every client from the session `id`.
    pub fn detach_clients(&self, id: &str) -> Result<()> {
        self.run_client(&["detach-client", "-s", id], b"")?;
        Ok(())
    }

    /// Returns the visible text of the session `id`, with its SGR sequences if `is_colored`.
    pub fn capture_pane(&self, id: &str, is_colored: bool) -> Result<Vec<u8>> {
        let flags = if is_colored { "-pe" } else { "-p" };
        self.run_client(&["capture-pane", flags, "-t", id], b"")
    }

    /// Returns the pane of the session `id`.
    pub fn read_pane(&self, id: &str) -> Result<Pane> {
        let args = split_args(&format!(
            "display-message -p -t {id} #{{session_attached}},#{{pane_width}} ; \
             capture-pane -pJ -S -{SCROLLBACK_LINE_COUNT} -t {id}"
        ));
        let stdout = self.run_client(&args, b"")?;
        let stdout = String::from_utf8_lossy(&stdout);
        let (header, text) = stdout.split_once('\n').unwrap_or_default();
        let (client_count, width) = header.split_once(',').unwrap_or_default();
        Ok(Pane {
            is_attached: client_count != "0",
            width: width.parse().context("tmux printed no pane width")?,
            text: text.into(),
        })
    }

    /// Fails if the running server has a different version than the installed client.
    pub fn check_version(&self) -> Result<()> {
        let stdout = self.run_client(&["display-message", "-p", "#{version}"], b"")?;
        let server_version = String::from_utf8_lossy(&stdout).trim().to_owned();
        let client_version = get_tmux_version()?;
        if server_version != client_version {
            return Err(user_error(
                format!(
                    "tmux was upgraded or downgraded: version {client_version} cannot attach to \
                     gwt's server, which still runs version {server_version}"
                ),
                VERSION_MISMATCH_HINT,
            ));
        }
        Ok(())
    }

    fn build_client_command(&self) -> Result<Command> {
        let mut command = Command::new(find_tmux()?);
        let socket_path = self.directory.join("tmux");
        let socket_bytes = socket_path.as_os_str().as_encoded_bytes();
        if socket_bytes.len() > MAX_SOCKET_PATH_BYTES {
            let socket_name = format!("gwt-{}", &compute_digest([socket_bytes])[..12]);
            command.arg("-L").arg(socket_name);
        } else {
            command.arg("-S").arg(&socket_path);
        }
        command
            .args(["-u", "-f"])
            .arg(self.directory.join(CONFIG_FILE))
            .env_remove("TMUX")
            .current_dir("/");
        Ok(command)
    }

    /// Runs a client with `args` and `stdin`, and returns its stdout.
    fn run_client(&self, args: &[impl AsRef<OsStr>], stdin: &[u8]) -> Result<Vec<u8>> {
        let mut command = self.build_client_command()?;
        command
            .args(args)
            .stdin(create_stdin_pipe(stdin)?)
            .env_clear();
        for name in INHERITED_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }

        let _log = SubprocessLog::start(&command);
        let output = command.output().context("cannot run tmux")?;
        if output.status.success() {
            return Ok(output.stdout);
        }

        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = stderr.trim();
        // A client prints one of these when the server has an incompatible version.
        if message.contains("server exited unexpectedly")
            || message.contains("protocol version mismatch")
        {
            let version = get_tmux_version()?;
            return Err(user_error(
                format!(
                    "tmux {version} cannot communicate with gwt's tmux server ({message}), as \
                     happens when tmux is upgraded or downgraded while the server runs"
                ),
                VERSION_MISMATCH_HINT,
            ));
        }
        bail!("tmux failed: {message}")
    }

    fn write_config(&self) -> Result<()> {
        let has_tmux_terminfo = TERMINFO_DIRECTORIES
            .iter()
            .any(|directory| Path::new(directory).join("tmux-256color").exists());
        let terminal = if has_tmux_terminfo { "tmux" } else { "screen" };

        let mut config = include_str!("tmux.conf").to_owned();
        config += &format!("set -s default-terminal {terminal}-256color\n");
        if !is_older_than(&get_tmux_version()?, [3, 3]) {
            // Agents request extended keys with a sequence that tmux does not recognize.
            config += "set -s extended-keys always\n";
        }
        let path = self.directory.join(CONFIG_FILE);
        write_atomically(&path, config.as_bytes(), Durability::Relaxed)
    }
}

fn split_args(text: &str) -> Vec<OsString> {
    text.split(' ').map(OsString::from).collect()
}

/// Replaces every character of `label` that tmux could interpret with `?`.
fn sanitize_label(label: &str) -> String {
    label.replace(|c: char| !c.is_alphanumeric() && !" -_./".contains(c), "?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_is_compared_by_major_and_minor_number() {
        assert!(is_older_than("3.1c", [3, 2]));
        assert!(!is_older_than("3.2a", [3, 2]));
        assert!(!is_older_than("next-3.10", [3, 2]));
    }

    #[test]
    fn development_version_is_new() {
        assert!(!is_older_than("master", [3, 2]));
    }

    #[test]
    fn label_has_no_format_or_command_separator() {
        assert_eq!(sanitize_label("Zoë on a/#(id);"), "Zoë on a/??id??");
    }
}

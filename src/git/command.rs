//! The builder for git subprocesses, and helpers for parsing their output.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::{Config, Oid};
use crate::error::user_error;
use crate::process::{
    CancellationToken, Cancelled, SubprocessLog, create_stdin_pipe, find_on_path, read_output,
    start_new_session,
};

/// The environment variables that select a repository or a worktree.
///
/// git sets them for hooks and aliases. A child that inherited them would ignore its working
/// directory.
pub const LOCATION_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_PREFIX",
];

const MIN_VERSION: [u32; 2] = [2, 39];
/// The hint for a git that is missing or too old.
pub(super) const INSTALL_HINT: &str = "Install git 2.39 or newer.";

/// The hooks that writing an index, a ref or a checkout triggers.
const WRITE_HOOK_EVENTS: [&str; 3] = [
    "post-index-change",
    "reference-transaction",
    "post-checkout",
];

static GIT_EXECUTABLE: LazyLock<Option<PathBuf>> = LazyLock::new(|| find_on_path("git"));

/// git 2.54 introduced hooks in the config; 2.54 and 2.55 can disable them only by name.
static REQUIRES_HOOK_NAMES: LazyLock<bool> = LazyLock::new(|| {
    read_version().is_ok_and(|version| version.starts_with("2.54.") || version.starts_with("2.55."))
});

/// A git command that has not been started.
pub(super) struct Git {
    command: Command,
    /// The first argument that is not an option, for error messages.
    subcommand: String,
    /// Set by [`Self::detach`].
    cancellation: Option<CancellationToken>,
}

impl Git {
    /// Returns a command that runs in `directory`, with an empty stdin.
    pub fn new(directory: &Path) -> Self {
        // `spawn` reports a missing executable.
        let executable = GIT_EXECUTABLE.as_deref();
        let mut command = Command::new(executable.unwrap_or(Path::new("/nonexistent")));
        command.current_dir(directory).stdin(Stdio::null());
        for name in LOCATION_VARIABLES {
            command.env_remove(name);
        }
        // A query must never take a lock that an agent's own git command may need.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        Self {
            command,
            subcommand: String::new(),
            cancellation: None,
        }
    }

    /// Returns a command that operates on `git_dir` itself, without a worktree.
    pub fn from_git_dir(git_dir: &Path) -> Self {
        Self::new(git_dir).env("GIT_DIR", git_dir)
    }

    /// Overrides the config `key` for this command. Must be called before the subcommand is added.
    pub fn config(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        // Unlike `-c`, `--config-env` allows any character in the key.
        let variable = format!("GWT_GIT_SETTING_{}", self.command.get_args().len());
        self.command
            .arg(format!("--config-env={key}={variable}"))
            .env(variable, value);
        self
    }

    /// Runs the command without a controlling terminal, so that a prompt fails instead of competing
    /// with the TUI for keys. Ctrl-C then cannot reach it, and `cancellation` terminates it instead.
    pub fn detach(mut self, cancellation: &CancellationToken) -> Self {
        start_new_session(&mut self.command);
        self.cancellation = Some(cancellation.clone());
        self
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        let arg = arg.as_ref();
        if self.subcommand.is_empty() && !arg.as_bytes().starts_with(b"-") {
            self.subcommand = arg.display().to_string();
        }
        self.command.arg(arg);
        self
    }

    /// Adds several arguments.
    pub fn args<S: AsRef<OsStr>>(self, args: impl IntoIterator<Item = S>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Disables network access, so that a partial clone does not fetch missing objects.
    pub fn offline(self) -> Self {
        self.env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "")
    }

    /// Disables all hook files, and the hooks in the config for [`WRITE_HOOK_EVENTS`].
    pub fn without_hooks(mut self) -> Self {
        let mut names = Vec::from(WRITE_HOOK_EVENTS.map(String::from));
        if *REQUIRES_HOOK_NAMES {
            let git = Self::new(self.get_directory());
            let config = Config::read(git, r"^hook\.").unwrap_or_default();
            for (name, _) in config.list_subsections("hook", "event") {
                names.push(name.into());
            }
        }

        for name in names {
            self = self.config(&format!("hook.{name}.enabled"), "false");
        }
        self.config("core.hooksPath", "/dev/null")
    }

    /// Sets stdin.
    pub fn stdin(mut self, stdin: impl Into<Stdio>) -> Self {
        self.command.stdin(stdin);
        self
    }

    /// Supplies `bytes` on stdin.
    pub fn stdin_bytes(self, bytes: &[u8]) -> Result<Self> {
        Ok(self.stdin(create_stdin_pipe(bytes)?))
    }

    /// Supplies `lines` on stdin, each terminated by a newline.
    pub fn stdin_lines<S: AsRef<str>>(self, lines: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut input = String::new();
        for line in lines {
            input.push_str(line.as_ref());
            input.push('\n');
        }
        self.stdin_bytes(input.as_bytes())
    }

    /// Supplies `paths` on stdin, each terminated by NUL, as `-z --stdin` expects.
    pub fn stdin_paths<P: AsRef<Path>>(self, paths: impl IntoIterator<Item = P>) -> Result<Self> {
        let mut input = Vec::new();
        for path in paths {
            input.extend_from_slice(path.as_ref().as_os_str().as_bytes());
            input.push(0);
        }
        self.stdin_bytes(&input)
    }

    /// Returns the underlying command, for a caller that decides where the output goes.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs the command and discards its stdout. A non-zero exit status is an error.
    pub fn run(self) -> Result<()> {
        self.read_bytes()?;
        Ok(())
    }

    /// Runs the command with its stdout and stderr on gwt's stderr. Returns true if it succeeded.
    pub fn run_with_visible_output(mut self) -> Result<bool> {
        let _log = SubprocessLog::start(&self.command);
        self.command
            .stdout(std::io::stderr())
            .stderr(Stdio::inherit());
        Ok(self.spawn()?.wait()?.success())
    }

    /// Runs the command and returns its output. A non-zero exit status is not an error.
    pub fn output(&mut self) -> Result<Output> {
        let _log = SubprocessLog::start(&self.command);
        let mut stdout = Vec::new();
        let child = self.spawn_piped()?;
        let (status, stderr) = read_output(child, self.cancellation.as_ref(), |chunk| {
            stdout.extend_from_slice(chunk);
            ControlFlow::Continue(())
        })?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    }

    /// Runs the command and returns its stdout. A non-zero exit status is an error.
    pub fn read_bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if !output.status.success() {
            return Err(self.build_error(&output));
        }
        Ok(output.stdout)
    }

    /// Like [`Self::read_bytes`], but returns `None` for exit status 1, which means "not found".
    pub fn read_optional_bytes(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.build_error(&output)),
        }
    }

    /// Runs the command and returns its stdout without the final newline.
    pub fn read_text(self) -> Result<String> {
        Ok(decode_text(&self.read_bytes()?))
    }

    /// Like [`Self::read_text`], but returns `None` for exit status 1, which means "not found".
    pub fn read_optional_text(self) -> Result<Option<String>> {
        Ok(self.read_optional_bytes()?.as_deref().map(decode_text))
    }

    /// Runs the command and returns the lines of its stdout.
    pub fn read_lines(self) -> Result<Vec<String>> {
        Ok(self.read_text()?.lines().map(String::from).collect())
    }

    /// Runs the command and returns the object id that it prints.
    pub fn read_oid(self) -> Result<Oid> {
        Ok(Oid::new(self.read_text()?))
    }

    /// Runs the command and returns the object ids that it prints, one on each line.
    pub fn read_oids(self) -> Result<Vec<Oid>> {
        Ok(self.read_text()?.lines().map(Oid::new).collect())
    }

    /// Runs the command and returns the NUL-terminated paths in its stdout.
    pub fn read_paths(self) -> Result<Vec<PathBuf>> {
        let output = self.read_bytes()?;
        Ok(split_records(&output).map(path_from_bytes).collect())
    }

    /// Passes each line of stdout to `on_line` as it arrives, until `on_line` returns `Break`.
    pub fn stream_lines(mut self, mut on_line: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<()> {
        let _log = SubprocessLog::start(&self.command);
        let mut line = Vec::new();
        let mut is_stopped = false;
        let child = self.spawn_piped()?;
        let (status, stderr) = read_output(child, self.cancellation.as_ref(), |chunk| {
            for segment in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(segment);
                if line.pop_if(|byte| *byte == b'\n').is_some() {
                    is_stopped = on_line(&line).is_break();
                    line.clear();
                }
                if is_stopped {
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        })?;

        if is_stopped || status.success() {
            return Ok(());
        }
        Err(self.build_error(&Output {
            status,
            stdout: Vec::new(),
            stderr,
        }))
    }

    /// Returns the error for the failed `output`: [`Cancelled`] if a signal terminated git.
    pub fn build_error(&self, output: &Output) -> anyhow::Error {
        if let Some(SIGINT | SIGQUIT | SIGTERM | SIGHUP) = output.status.signal() {
            return Cancelled.into();
        }
        match String::from_utf8_lossy(&output.stderr).trim() {
            "" => anyhow!("git {} failed ({})", self.subcommand, output.status),
            stderr => anyhow!("git {} failed: {stderr}", self.subcommand),
        }
    }

    fn get_directory(&self) -> &Path {
        self.command.get_current_dir().unwrap_or(Path::new("."))
    }

    fn spawn_piped(&mut self) -> Result<Child> {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        self.spawn()
    }

    fn spawn(&mut self) -> Result<Child> {
        if GIT_EXECUTABLE.is_none() {
            return Err(user_error("git was not found on PATH", INSTALL_HINT));
        }
        match self.command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(anyhow!(
                "cannot run git in {}: the directory does not exist",
                self.get_directory().display()
            )),
            result => result.context("cannot run git"),
        }
    }
}

/// Returns the version of git, such as `2.47.3`, or an error if it is too old.
pub fn read_version() -> Result<String> {
    let output = Git::new(Path::new("/")).arg("version").read_text()?;
    let version = output.trim_start_matches("git version ");
    if !is_supported_version(version) {
        return Err(user_error(
            format!("git {version} is too old for gwt"),
            INSTALL_HINT,
        ));
    }
    Ok(version.into())
}

fn is_supported_version(version: &str) -> bool {
    version
        .split('.')
        .map_while(|component| component.parse::<u32>().ok())
        .ge(MIN_VERSION)
}

fn decode_text(output: &[u8]) -> String {
    String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into_owned()
}

/// Returns the non-empty records of NUL-separated `output`.
pub(super) fn split_records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
}

/// Converts `bytes` to a path, which need not be valid UTF-8.
pub(super) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Returns `items` as an array, or `None` unless there are exactly `N`.
pub(super) fn collect_fields<T, const N: usize>(items: impl Iterator<Item = T>) -> Option<[T; N]> {
    Vec::from_iter(items).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_numerically() {
        assert!(!is_supported_version("2.9.5"));
        assert!(!is_supported_version("2.38.5"));
        assert!(is_supported_version("2.39.5 (Apple Git-154)"));
        assert!(is_supported_version("3.0.0.rc1"));
    }

    #[test]
    fn subcommand_skips_config_overrides() {
        let git = Git::new(Path::new("/"))
            .config("core.bare", "true")
            .args(["status", "path"]);

        assert_eq!(git.subcommand, "status");
    }
}

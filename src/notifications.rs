//! Runs the `notify` command of the global config.json.
//!
//! The sender only starts a `gwt gwt-notifier` process, which runs the command, enforces its timeout
//! and records its failure. So a host that reaps every child, or a runner that is about to exit,
//! has nothing to wait for.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::config::{ConfigPaths, Settings};
use crate::error::format_error;
use crate::git::LOCATION_VARIABLES;
use crate::process::parent_shell::CD_FILE_VARIABLE;
use crate::process::{
    CancellationToken, Cancelled, NOTIFIER_ARGS, build_own_command, build_shell_command,
    run_with_captured_output, spawn_detached,
};
use crate::store::{Durability, Record, RecordFormat, get_unix_time};
use crate::text::{collapse_whitespace, escape_control_chars, redact, truncate_middle};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
/// Keeps the message far below the system's limit for a variable.
const MAX_MESSAGE_WIDTH: usize = 500;

/// What has happened to an agent. The lowercase name is the value of `GWT_EVENT`.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum NotificationEvent {
    /// The agent needs a permission or an answer.
    Waiting,
    /// The agent has finished its turn or its run.
    Done,
    /// The agent has exited with an error, or its run has failed.
    Failed,
}

/// One event, as the `notify` command gets it.
pub struct Notification<'a> {
    /// What has happened.
    pub event: NotificationEvent,
    /// The repository's common git directory.
    pub repository: &'a Path,
    /// The worktree that the agent runs in.
    pub worktree: &'a Path,
    /// The branch, or `None` for a detached HEAD.
    pub branch: Option<&'a str>,
    /// The agent's display name.
    pub agent_name: &'a str,
    /// The id of the session or of the run.
    pub id: &'a str,
    /// The question, the last message or the error. It may be empty or have several lines.
    pub message: &'a str,
    /// The environment of the gwt that launched the agent, or `None` if this process has it.
    pub environment: Option<&'a [(OsString, OsString)]>,
}

impl Notification<'_> {
    /// Returns the variables that describe the event, each as one redacted line.
    fn list_variables(&self) -> [(&'static str, String); 8] {
        let repository = match self.repository.parent() {
            Some(checkout) if self.repository.ends_with(".git") => checkout,
            _ => self.repository,
        };
        let directory_name = self.worktree.file_name().unwrap_or_default();
        let directory_name = directory_name.to_string_lossy();
        let title = format!(
            "{} on {} {}",
            self.agent_name,
            self.branch.unwrap_or(&directory_name),
            match self.event {
                NotificationEvent::Waiting => "is waiting",
                NotificationEvent::Done => "is done",
                NotificationEvent::Failed => "failed",
            }
        );
        let sanitize = |text: &str| escape_control_chars(&redact(text)).into_owned();
        [
            ("GWT_EVENT", <&str>::from(self.event).into()),
            ("GWT_TITLE", sanitize(&title)),
            ("GWT_MESSAGE", format_message(self.message)),
            ("GWT_REPOSITORY", sanitize(&repository.to_string_lossy())),
            ("GWT_WORKTREE", sanitize(&self.worktree.to_string_lossy())),
            ("GWT_BRANCH", sanitize(self.branch.unwrap_or_default())),
            ("GWT_AGENT", sanitize(self.agent_name)),
            ("GWT_ID", sanitize(self.id)),
        ]
    }
}

/// Returns `text` as one redacted line of limited width.
fn format_message(text: &str) -> String {
    // A secret such as a private key is only recognized before its lines are joined.
    let redacted_text = redact(text);
    // In plain output, the question is at the end.
    truncate_middle(&collapse_whitespace(&redacted_text), MAX_MESSAGE_WIDTH)
}

/// The failure of the latest run of the `notify` command.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NotifyFailure {
    /// The Unix time of the failure.
    pub failed_at: u64,
    /// The exit status or the timeout, and the last line of output.
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
struct NotifyRecord {
    failure: Option<NotifyFailure>,
}

impl RecordFormat for NotifyRecord {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

/// Starts the `notify` command for `notification`, if there is one. It neither blocks nor fails.
pub fn send_notification(notification: &Notification) {
    if let Err(error) = spawn_notifier(notification) {
        log::warn!("cannot start the notify command: {error:#}");
    }
}

fn spawn_notifier(notification: &Notification) -> Result<()> {
    let paths = ConfigPaths::new(None, Vec::new())?;
    if Settings::load(&paths).notify.is_none() {
        return Ok(());
    }
    let mut command = build_own_command()?;
    if let Some(environment) = notification.environment {
        command.env_clear().envs(environment.iter().cloned());
    }
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    // In the worktree, the command would block its removal, and could run the repository's code.
    let home = paths.user_dir.parent().unwrap_or(&paths.user_dir);
    command
        .args(NOTIFIER_ARGS)
        .current_dir(home)
        .env("HOME", home)
        .env_remove(CD_FILE_VARIABLE)
        .envs(notification.list_variables());
    let result = spawn_detached(command);
    if let Err(error) = &result {
        record_result(&paths, Some(error))?;
    }
    result.map(drop)
}

/// Does the work of `gwt gwt-notifier`: runs the `notify` command, and records whether it failed.
pub fn run_notifier() -> Result<()> {
    let paths = ConfigPaths::new(None, Vec::new())?;
    let Some(script) = Settings::load(&paths).notify else {
        return Ok(());
    };
    let result = run_script(&script);
    if let Err(error) = &result {
        log::warn!("the notify command failed: {error:#}");
    }
    record_result(&paths, result.as_ref().err())
}

fn run_script(script: &str) -> Result<()> {
    let cancellation = CancellationToken::default();
    let timer_cancellation = cancellation.clone();
    std::thread::spawn(move || {
        std::thread::sleep(COMMAND_TIMEOUT);
        timer_cancellation.cancel();
    });

    let mut last_line = String::new();
    let result = run_with_captured_output(build_shell_command(script), &cancellation, |line| {
        if !line.trim().is_empty() {
            line.clone_into(&mut last_line);
        }
    });
    let reason = match result {
        Ok(status) if status.code() == 0 => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) if error.is::<Cancelled>() => format!("timed out after {COMMAND_TIMEOUT:?}"),
        Err(error) => return Err(error),
    };
    if last_line.is_empty() {
        bail!("{reason}");
    }
    bail!("{reason}: {}", format_message(&last_line))
}

fn get_record(paths: &ConfigPaths) -> Record<NotifyRecord> {
    Record::new(paths.user_dir.join("notify.json"))
}

fn record_result(paths: &ConfigPaths, error: Option<&anyhow::Error>) -> Result<()> {
    let record = get_record(paths);
    let failure = error.map(|error| NotifyFailure {
        failed_at: get_unix_time(),
        message: format_message(&format_error(error)),
    });
    if failure.is_none() && record.read().failure.is_none() {
        return Ok(());
    }
    record.update(|content| content.failure = failure)
}

/// Returns the failure of the `notify` command, if one is configured and its latest run failed.
pub fn load_notify_failure(paths: &ConfigPaths) -> Option<NotifyFailure> {
    let failure = get_record(paths).read().failure?;
    Settings::load(paths).notify.map(|_| failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_redacted_lines() {
        let notification = Notification {
            event: NotificationEvent::Waiting,
            repository: Path::new("/src/shop/.git"),
            worktree: Path::new("/src/shop.worktrees/a\nb"),
            branch: None,
            agent_name: "Codex",
            id: "1a",
            message: "Run\n  curl https://me:hunter2@host \x1b[2J\0?",
            environment: None,
        };

        let variables = notification.list_variables();

        assert_eq!(
            variables.map(|(name, value)| format!("{name}={value}")),
            [
                "GWT_EVENT=waiting",
                r"GWT_TITLE=Codex on a\nb is waiting",
                r"GWT_MESSAGE=Run curl https://me:***@host \u{1b}[2J\u{0}?",
                "GWT_REPOSITORY=/src/shop",
                r"GWT_WORKTREE=/src/shop.worktrees/a\nb",
                "GWT_BRANCH=",
                "GWT_AGENT=Codex",
                "GWT_ID=1a",
            ]
        );
    }
}

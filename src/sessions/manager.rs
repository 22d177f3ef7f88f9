//! Listing, starting and stopping the user's background agents, from outside their hosts.
//!
//! A host holds a lock for as long as it lives. Without that lock, the recorded state is stale.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::host::HostRequest;
use super::input::{MAX_TEXT_BYTES, SendError, request_input};
use super::orphans::find_orphans;
use super::tmux::{NewSession, TmuxServer};
use super::{AgentState, Session};
use crate::agents::Agent;
use crate::error::user_error;
use crate::launch::LaunchPlan;
use crate::process::{ProcessSpec, TerminalState, kill_process_tree, run_on_terminal};
use crate::store::{Lock, Record, generate_id, remove_file_if_exists};

/// How long a host may take to start or to exit.
const HOST_TIMEOUT: Duration = Duration::from_secs(20);
const HOST_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How long an agent may take to exit after its host has.
const HANGUP_TIMEOUT: Duration = Duration::from_secs(2);
const HANGUP_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The variables that describe the caller's terminal, which is not the agent's.
const TERMINAL_VARIABLES: [&str; 3] = ["TERM", "TMUX", "TMUX_PANE"];

/// The sessions of one user, in all repositories.
#[derive(Clone)]
pub struct SessionManager {
    directory: PathBuf,
}

impl SessionManager {
    /// Returns the manager of the sessions that are stored in `user_dir`.
    pub fn new(user_dir: &Path) -> Self {
        Self {
            directory: user_dir.join("sessions"),
        }
    }

    /// Returns the directory in which the files of a session are named `ID.*`.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the tmux server of these sessions.
    pub(super) fn get_tmux_server(&self) -> TmuxServer<'_> {
        TmuxServer {
            directory: &self.directory,
        }
    }

    /// Returns the record of the session `id`.
    pub(super) fn get_record(&self, id: &str) -> Record<Session> {
        Record::new(self.get_record_path(id))
    }

    fn get_record_path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.json"))
    }

    /// Returns the path of the lock that the host of the session `id` holds while it runs.
    pub(super) fn get_lock_path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.host"))
    }

    /// Returns the path of the socket on which the host of the session `id` listens.
    pub(super) fn get_socket_path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.sock"))
    }

    /// Returns the path of the file that exists while the session `id` has an unseen turn.
    pub(super) fn get_unseen_marker_path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.unseen"))
    }

    /// Records that the user has seen the last turn of the session `id`.
    pub fn mark_seen(&self, id: &str) -> Result<()> {
        remove_file_if_exists(&self.get_unseen_marker_path(id))?;
        Ok(())
    }

    /// Returns true if the host of the session `id` holds its lock.
    pub fn is_host_running(&self, id: &str) -> bool {
        Lock::is_held(&self.get_lock_path(id))
    }

    /// Returns a time that changes whenever any record does.
    pub fn get_modified_time(&self) -> Option<SystemTime> {
        self.directory.metadata().ok()?.modified().ok()
    }

    /// Returns the session `id`, or `None` if it has no readable record.
    pub fn get(&self, id: &str) -> Option<Session> {
        let mut session = self.get_record(id).read();
        // A missing or damaged record reads as the default value.
        if session.host_pid == 0 {
            return None;
        }
        session.id = id.into();
        session.is_hosted = self.is_host_running(id);
        session.is_unseen = self.get_unseen_marker_path(id).exists();
        if !session.is_hosted {
            session.state = AgentState::Exited;
            session.question.clear();
        }
        Some(session)
    }

    /// Returns the sessions of `repository`, or of all repositories, oldest first.
    pub fn list(&self, repository: Option<&Path>) -> Vec<Session> {
        let Ok(entries) = fs::read_dir(&self.directory) else {
            return Vec::new();
        };
        let mut sessions: Vec<Session> = entries
            .flatten()
            .filter_map(|entry| self.get(entry.file_name().to_str()?.strip_suffix(".json")?))
            .collect();
        if let Some(repository) = repository {
            sessions.retain(|session| session.repository == repository);
        }
        sessions.sort_by(|a, b| a.id.cmp(&b.id));
        sessions
    }

    /// Starts `plan` in the background, and returns its session once the agent is running.
    pub fn start(&self, session: Session, plan: &LaunchPlan, agent: &Agent) -> Result<Session> {
        let id = generate_id();
        let label = session.format_label();
        // The host inherits the environment of the tmux server, and not that of this process.
        let environment = std::env::vars_os()
            .filter(|(name, _)| !TERMINAL_VARIABLES.iter().any(|excluded| name == excluded));
        let request = HostRequest {
            session,
            process: ProcessSpec::from_command(&plan.to_command())
                .with_base_environment(environment),
            builtin_id: agent.builtin_id().map(String::from),
            redactor: plan.build_redactor(),
            launcher_environment: std::env::vars_os().collect(),
        };
        self.get_tmux_server().create_session(&NewSession {
            id: &id,
            request: &serde_json::to_vec(&request)?,
            label: &label,
            has_job_control: agent.builtin_id() == Some("shell"),
        })?;

        let session = wait_for_host(|| self.get(&id))
            .with_context(|| format!("{label} did not start in {HOST_TIMEOUT:?}"))?;
        if let Some(message) = &session.spawn_error {
            self.remove_files(&id)?;
            bail!("{message}");
        }
        Ok(session)
    }

    /// Attaches the terminal to `session` until the user detaches or the agent exits.
    pub fn attach(&self, session: &Session) -> Result<()> {
        ensure!(
            session.is_hosted,
            "{} has exited, and its screen no longer exists",
            session.format_label()
        );
        TerminalState::resolve_stdin_alias();
        let server = self.get_tmux_server();
        let mut command = server.build_attach_command(&session.id)?;
        // tmux writes only its "detached" notice to stdout.
        command.stdout(Stdio::null());

        self.mark_seen(&session.id)?;
        let status = run_on_terminal(command)?;
        if status.is_failure() && self.get(&session.id).is_some_and(|latest| latest.is_hosted) {
            server.check_version()?;
            bail!("tmux {status}");
        }
        Ok(())
    }

    /// Returns the visible text of `session`, with its SGR sequences if `is_colored`.
    pub fn capture_screen(&self, session: &Session, is_colored: bool) -> Result<Vec<u8>> {
        self.get_tmux_server().capture_pane(&session.id, is_colored)
    }

    /// Types all of `text` and then Enter, unless the agent shows a dialog.
    pub fn send_text(&self, session: &Session, text: &str) -> Result<()> {
        let label = session.format_label();
        ensure!(session.is_running(), "{label} is not running");
        if text.len() > MAX_TEXT_BYTES {
            return Err(user_error(
                format!("the text is longer than {MAX_TEXT_BYTES} bytes"),
                "Save it in a file, and send the file's path.",
            ));
        }
        let text = text.replace("\r\n", "\n");
        if text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
            return Err(user_error(
                "the text contains control characters, which would act as keys",
                "Remove them, or attach and press the keys.",
            ));
        }

        let socket_path = self.get_socket_path(&session.id);
        if !socket_path.exists() {
            return Err(user_error(
                format!(
                    "cannot check {label} for a dialog: its session has no input socket, as an \
                     older gwt started it"
                ),
                format!(
                    "Type the text after `{}`, or stop the agent and launch it again with \
                     --continue.",
                    format_attach_command(session)
                ),
            ));
        }
        let response = request_input(&socket_path, &text)
            .with_context(|| format!("cannot send to {label}"))?;
        response.map_err(|error| describe_send_error(error, session))
    }

    /// Returns a lock that keeps other processes from restarting any session.
    ///
    /// Fails if the agent of the interrupted `session` is still running, or another process has
    /// restarted it.
    pub fn lock_for_restart(&self, session: &Session) -> Result<Lock> {
        let label = session.format_label();
        let lock = Lock::acquire_exclusive(&self.directory.join("restart.lock"))?;
        if self.get(&session.id).is_none() {
            return Err(user_error(
                format!("{label} was restarted or dismissed by another process"),
                "`gwt ps` lists the current sessions.",
            ));
        }

        let deadline = Instant::now() + HANGUP_TIMEOUT;
        while let Some(orphan) = find_orphans(session)?.first() {
            if Instant::now() > deadline {
                let pid = orphan.as_raw_pid();
                return Err(user_error(
                    format!(
                        "{label} is still running as process {pid}, although its host has exited"
                    ),
                    format!(
                        "Terminate it with `gwt stop {}`, then launch it again with --continue.",
                        session.format_selector()
                    ),
                ));
            }
            std::thread::sleep(HANGUP_POLL_INTERVAL);
        }
        Ok(lock)
    }

    /// Terminates the agent and its descendants, and deletes the record.
    ///
    /// Returns true if the agent was running.
    pub fn stop(&self, session: &Session) -> Result<bool> {
        self.terminate_host(session)?;

        let orphans = find_orphans(session)?;
        for orphan in &orphans {
            kill_process_tree(*orphan);
        }
        if !orphans.is_empty()
            && let Some(survivor) = find_orphans(session)?.first()
        {
            let pid = survivor.as_raw_pid();
            return Err(user_error(
                format!(
                    "cannot terminate process {pid} of {}",
                    session.format_label()
                ),
                "Terminate it with kill, then run `gwt stop` again.",
            ));
        }

        self.remove_files(&session.id)?;
        Ok(session.is_running() || !orphans.is_empty())
    }

    fn terminate_host(&self, session: &Session) -> Result<()> {
        // While the lock is held, `host_pid` cannot have been reused.
        if !self.is_host_running(&session.id) {
            return Ok(());
        }
        let Some(host_pid) = Pid::from_raw(session.host_pid as i32) else {
            return Ok(());
        };
        kill_process(host_pid, Signal::TERM)?;
        wait_for_host(|| (!self.is_host_running(&session.id)).then_some(())).with_context(|| {
            format!(
                "{} did not stop in {HOST_TIMEOUT:?}",
                session.format_label()
            )
        })
    }

    fn remove_files(&self, id: &str) -> Result<()> {
        remove_file_if_exists(&self.get_record_path(id))?;
        remove_file_if_exists(&self.get_lock_path(id))?;
        remove_file_if_exists(&self.get_socket_path(id))?;
        self.mark_seen(id)
    }
}

/// Calls `poll` until it returns a value. Returns `None` after [`HOST_TIMEOUT`].
fn wait_for_host<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + HOST_TIMEOUT;
    loop {
        if let Some(value) = poll() {
            return Some(value);
        }
        if Instant::now() >= deadline {
            return None;
        }
        std::thread::sleep(HOST_POLL_INTERVAL);
    }
}

fn format_attach_command(session: &Session) -> String {
    format!("gwt attach {}", session.format_selector())
}

fn describe_send_error(error: SendError, session: &Session) -> anyhow::Error {
    let label = session.format_label();
    let attach_command = format_attach_command(session);
    match error {
        SendError::DialogOpen => user_error(
            format!(
                "{label} shows a dialog, which Enter would confirm whatever the text; nothing was \
                 sent"
            ),
            format!("Answer it on the agent's screen: `{attach_command}`."),
        ),
        SendError::DialogOpened => user_error(
            format!(
                "{label} opened a dialog while the text was being typed, so the text was not \
                 submitted"
            ),
            format!(
                "Answer the dialog, then submit the text, on the agent's screen: \
                 `{attach_command}`."
            ),
        ),
        SendError::Starting => user_error(
            format!(
                "{label} shows no text field yet, and its first screen may be a dialog; nothing \
                 was sent"
            ),
            format!("Try again when it has started, or check its screen: `{attach_command}`."),
        ),
        SendError::Working => user_error(
            format!(
                "{label} is working, and could open a dialog just before Enter; nothing was sent"
            ),
            format!(
                "Send the text when `gwt ps` shows it as idle, or type it on its screen: \
                 `{attach_command}`."
            ),
        ),
        SendError::LineTooLong { max_bytes } => user_error(
            format!(
                "{label} reads its terminal by line, which truncates a line after {max_bytes} \
                 bytes; nothing was sent"
            ),
            "Split the long lines, or save the text in a file and send the file's path.",
        ),
        SendError::PasteUnsupported => user_error(
            format!(
                "{label} has not enabled bracketed paste, so each line break would act as Enter; \
                 nothing was sent"
            ),
            "Send one line, or save the text in a file and send the file's path.",
        ),
        SendError::InputUnread => user_error(
            format!(
                "{label} stopped reading its input, so the text may be incomplete and Enter was \
                 not pressed"
            ),
            format!("Check its screen: `{attach_command}`."),
        ),
        SendError::Io(message) => anyhow!("cannot send to {label}: {message}"),
    }
}

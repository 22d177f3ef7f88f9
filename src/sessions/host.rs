//! The gwt process in a tmux pane, which proxies the terminal of one agent.
//!
//! The host outlives the agent, so that the agent's last screen remains. It exits only on a
//! termination signal, and then terminates its descendants.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGWINCH};

use super::dialog::AgentKind;
use super::input::{InputServer, SentText};
use super::orphans::get_process_identity;
use super::reporter::Reporter;
use super::state_detector::{AgentEvents, Detection, SharedStateDetector, StateDetector};
use super::{Session, SessionManager};
use crate::agents::find_title_parser;
use crate::error::format_error;
use crate::git::Repo;
use crate::process::signals::{self, Poller, Waker};
use crate::process::{ExitStatus, ProcessSpec, Pty, SubprocessLog, Subreaper, bind_socket};
use crate::store::{Lock, get_unix_time, get_user_dir};
use crate::text::Redactor;
use crate::worktrees::lock_worktree_shared;

/// How long the host forwards remaining output before it records the agent's exit.
const EXIT_DELAY: Duration = Duration::from_millis(50);
/// The delay if a signal terminated the agent. During a shutdown, the host's own signal follows,
/// and the session must then remain interrupted.
const SIGNALED_EXIT_DELAY: Duration = Duration::from_millis(300);

/// What a host has to start. It contains the agent's environment, so it is never written to a file.
#[derive(Serialize, Deserialize)]
pub(super) struct HostRequest {
    pub session: Session,
    pub process: ProcessSpec,
    /// The built-in agent whose titles and dialogs the process has.
    pub builtin_id: Option<String>,
    /// Masks the secrets that the agent was given.
    #[serde(default)]
    pub redactor: Redactor,
    /// The environment of the `notify` command, which lacks the agent's own variables.
    #[serde(default)]
    pub launcher_environment: Vec<(OsString, OsString)>,
}

/// Runs the host of the session `id` until it receives a termination signal.
pub fn run_host(id: &str) -> Result<()> {
    let sessions = SessionManager::new(&get_user_dir()?);
    let request_bytes = sessions.get_tmux_server().take_request(id)?;
    let request: HostRequest = serde_json::from_slice(&request_bytes)?;
    let _host_lock = Lock::acquire_exclusive(&sessions.get_lock_path(id))?;
    let poller = Poller::new(&[SIGCHLD, SIGWINCH])?;
    let subreaper = Subreaper::enable();

    let mut session = Session {
        id: id.into(),
        host_pid: std::process::id(),
        state_changed_at: get_unix_time(),
        is_starting: true,
        ..request.session
    };
    let usage_lock = lock_worktree(&session);
    let command = build_agent_command(&request.process);
    let _log = SubprocessLog::start_without_args(&command);
    let spawn_result = Pty::spawn(command);
    match &spawn_result {
        Ok((_, agent_pid)) => session.pid = Some(agent_pid.as_raw_pid() as u32),
        Err(error) => session.spawn_error = Some(format_error(error)),
    }
    session.process_identity = session.pid.and_then(get_process_identity);

    let builtin_id = request.builtin_id.as_deref();
    let agent_kind = AgentKind::from_builtin_id(builtin_id);
    let mut reporter = Reporter::new(
        sessions.clone(),
        session,
        agent_kind,
        request.redactor,
        request.launcher_environment,
    );
    let Ok((pty, agent_pid)) = spawn_result else {
        return reporter.report_launch();
    };
    // The socket must exist by the time the record announces the session.
    let listener = bind_socket(&sessions.get_socket_path(id));
    reporter.report_launch()?;

    let detector = StateDetector::new(builtin_id.and_then(find_title_parser), Instant::now());
    let (text_sender, sent_texts) = mpsc::channel();
    let mut host = Host {
        sessions,
        session_id: id.into(),
        reporter,
        sent_texts,
        pty,
        is_pty_open: true,
        window_size: None,
        agent_pid,
        poller,
        detector: SharedStateDetector::new(detector),
        usage_lock,
        reap_lock: Arc::default(),
    };
    match listener {
        Ok(listener) => host.spawn_input_server(listener, agent_kind, text_sender)?,
        // On a file system without sockets the agent still runs, and `gwt send` reports the cause.
        Err(error) => log::warn!("cannot create the input socket of session {id}: {error}"),
    }
    host.spawn_key_forwarder()?;

    let result = host.run();
    subreaper.kill_descendants();
    host.reporter.announce_done_turn();
    result
}

/// Marks the session's worktree as in use. An unwritable repository does not prevent a launch.
fn lock_worktree(session: &Session) -> Option<Lock> {
    let repo = Repo {
        common_dir: session.repository.clone(),
        checkout: None,
        project: None,
    };
    lock_worktree_shared(&repo, &session.worktree).ok()
}

/// Returns the command of `process`, with the pane's `TERM` unless `process` sets its own.
fn build_agent_command(process: &ProcessSpec) -> Command {
    let mut command = process.to_command();
    if !command.get_envs().any(|(name, _)| name == "TERM") {
        command.env("TERM", std::env::var_os("TERM").unwrap_or_default());
    }
    command
}

/// A host whose agent has been started.
struct Host {
    sessions: SessionManager,
    session_id: String,
    reporter: Reporter,
    sent_texts: mpsc::Receiver<SentText>,
    pty: Pty,
    /// False once no process has the agent's terminal open.
    is_pty_open: bool,
    /// The columns and rows of the pane.
    window_size: Option<(u16, u16)>,
    agent_pid: Pid,
    poller: Poller,
    detector: SharedStateDetector,
    /// Released when the agent exits.
    usage_lock: Option<Lock>,
    /// See [`InputServer::reap_lock`].
    reap_lock: Arc<Mutex<()>>,
}

impl Host {
    fn spawn_input_server(
        &self,
        listener: UnixListener,
        agent_kind: AgentKind,
        sent_texts: mpsc::Sender<SentText>,
    ) -> Result<()> {
        let server = InputServer {
            sessions: self.sessions.clone(),
            session_id: self.session_id.clone(),
            pty: self.pty.try_clone()?,
            detector: self.detector.clone(),
            agent_kind,
            reap_lock: Arc::clone(&self.reap_lock),
            sent_texts,
            host_waker: self.poller.create_waker()?,
        };
        std::thread::spawn(move || server.serve_requests(&listener));
        Ok(())
    }

    fn spawn_key_forwarder(&self) -> Result<()> {
        let agent_input = self.pty.master.try_clone()?;
        let detector = self.detector.clone();
        let waker = self.poller.create_waker()?;
        std::thread::spawn(move || forward_keys(agent_input, &detector, &waker));
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        let mut parser = vte::Parser::new();
        let mut timeout = Some(Duration::ZERO);
        while signals::get_termination_signal().is_none() {
            self.wait_and_forward_output(&mut parser, timeout)?;
            self.sync_window_size();
            if let Some(status) = self.reap_children() {
                self.handle_agent_exit(status, &mut parser)?;
            }
            let (detection, events, _sent_texts) = self.collect_events();
            timeout = self.reporter.report_state(&detection, events);
        }
        Ok(())
    }

    fn sync_window_size(&mut self) {
        let size = rustix::termios::tcgetwinsize(io::stdin()).ok();
        let size = size.map(|size| (size.ws_col, size.ws_row));
        if size != self.window_size {
            self.window_size = size;
            self.detector.lock().observe_resize(Instant::now());
            self.pty.sync_window_size();
        }
    }

    /// Returns what has happened since the last call. The texts must outlive its recording.
    fn collect_events(&mut self) -> (Detection, AgentEvents, Vec<SentText>) {
        // Under one lock, a sent text arrives together with its Enter.
        let mut detector = self.detector.lock();
        let detection = detector.detect_state(Instant::now());
        let events = detector.take_events();
        let sent_texts = Vec::from_iter(self.sent_texts.try_iter());
        drop(detector);

        for sent_text in &sent_texts {
            self.reporter.observe_sent_text(&sent_text.text);
        }
        (detection, events, sent_texts)
    }

    /// Waits for output, a wake-up or `timeout`, and forwards any output to tmux.
    fn wait_and_forward_output(
        &mut self,
        parser: &mut vte::Parser,
        timeout: Option<Duration>,
    ) -> Result<()> {
        let input = self.is_pty_open.then(|| self.pty.master.as_fd());
        if !self.poller.wait(input, timeout)? {
            return Ok(());
        }
        let mut buffer = [0; 32 << 10];
        let Ok(byte_count @ 1..) = self.pty.master.read(&mut buffer) else {
            self.is_pty_open = false;
            return Ok(());
        };
        let output = &buffer[..byte_count];

        let replies = self
            .detector
            .lock()
            .observe_output(parser, output, Instant::now());
        // The replies must precede those of tmux to any later query in `output`.
        let _ = self.pty.master.write_all(&replies);
        let mut stdout = io::stdout();
        let _ = stdout.write_all(output).and_then(|()| stdout.flush());
        Ok(())
    }

    /// Reaps all exited children, and returns the agent's status if it is one of them.
    fn reap_children(&self) -> Option<ExitStatus> {
        // `InputServer` wakes the host after each request, so nothing is left unreaped.
        let _reap_guard = self.reap_lock.try_lock().ok()?;
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
        let mut agent_status = None;
        while let Ok(Some((pid, status))) = rustix::process::wait(options) {
            if pid != self.agent_pid {
                continue;
            }
            if status.stopped() {
                // There is no shell that could resume the agent.
                let _ = kill_process_group(pid, Signal::CONT);
            } else {
                agent_status = ExitStatus::from_wait_status(status);
            }
        }
        agent_status
    }

    fn handle_agent_exit(&mut self, status: ExitStatus, parser: &mut vte::Parser) -> Result<()> {
        let delay = if status.code() > 128 {
            SIGNALED_EXIT_DELAY
        } else {
            EXIT_DELAY
        };
        let deadline = Instant::now() + delay;
        while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
            self.wait_and_forward_output(parser, Some(remaining))?;
        }
        if signals::get_termination_signal().is_some() {
            return Ok(());
        }

        self.usage_lock = None;
        let (detection, events, _sent_texts) = self.collect_events();
        self.reporter.report_exit(status.code(), &detection, events);
        // This fails if no client is attached.
        let server = self.sessions.get_tmux_server();
        let _ = server.detach_clients(&self.session_id);
        Ok(())
    }
}

/// Copies the pane's input to `agent_input` until end of file.
fn forward_keys(mut agent_input: File, detector: &SharedStateDetector, waker: &Waker) {
    let mut buffer = [0; 4096];
    while let Ok(byte_count @ 1..) = io::stdin().read(&mut buffer) {
        let input = &buffer[..byte_count];
        detector.lock().observe_input(input, Instant::now());
        waker.wake();
        let _ = agent_input.write_all(input);
    }
}

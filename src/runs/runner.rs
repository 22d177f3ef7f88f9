//! The supervisor process of one headless run: `gwt runner ID`.
//!
//! The runner has no terminal, and no children but those of its run. So it can be their subreaper
//! and terminate all of its descendants, without affecting another run or the client's children.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::Result;

use super::check::run_check;
use super::control::ControlServer;
use super::executor::execute_agent;
use super::protocol::{MessageSender, Request, Status, read_control, reject_request};
use super::recorder::Recorder;
use super::{RunSpec, RunState, RunStore};
use crate::process::signals::Poller;
use crate::process::{CancellationToken, Subreaper, connect_to_parent};
use crate::worktrees::lock_worktree_shared;

/// Supervises the run `id` for the client on stdin, and returns when the run is over.
///
/// A termination signal, a stop request, or a client that disconnects, interrupts the run.
pub fn supervise_run(id: &str) -> Result<()> {
    let socket = connect_to_parent()?;
    let sender = MessageSender(&socket);
    let mut spec: RunSpec = match read_control(&socket) {
        Ok(spec) => spec,
        Err(error) => return Err(reject_request(&error, sender)),
    };
    spec.run.id = id.into();

    let subreaper = Subreaper::enable();
    let repo = spec.get_repo();
    let store = RunStore::new(&repo);
    let cancellation = CancellationToken::from_signals();
    // The socket precedes the record, so that a run can be stopped as soon as it is listed. An
    // unwritable repository prevents no run, and the recorder reports it.
    let _control_server = ControlServer::start(&store, id, cancellation.clone())
        .inspect_err(|error| log::warn!("cannot create the control socket: {error:#}"));
    let usage_lock = lock_worktree_shared(&repo, &spec.run.worktree).ok();
    let send_warning = |error: &anyhow::Error| sender.send_warning(error);
    let mut recorder = Recorder::create(store, &spec, &send_warning);
    sender.send_status(&Status::Queued);

    wait_for_start(&socket, &cancellation)?;
    cancel_on_disconnect(socket.try_clone()?, cancellation.clone());

    let error = execute_agent(&spec, &mut recorder, sender, &cancellation).err();
    if let Some(check) = &spec.options.check
        && recorder.run.state == RunState::Checking
    {
        sender.send_status(&Status::CheckStarted);
        run_check(check, &spec, &mut recorder, sender, &cancellation);
    }

    // A successful agent may have started a server on purpose.
    if !recorder.run.is_successful() || cancellation.is_cancelled() {
        subreaper.kill_descendants();
    }
    drop(usage_lock);
    sender.send_status(&Status::Finished {
        run: Box::new(recorder.run.clone()),
        error,
    });
    Ok(())
}

/// Waits until the client starts the run, or `cancellation` is cancelled.
fn wait_for_start(socket: &UnixStream, cancellation: &CancellationToken) -> io::Result<()> {
    let poller = Poller::for_cancellation(cancellation)?;
    while !cancellation.is_cancelled() {
        if poller.wait(Some(socket.as_fd()), None)? {
            match read_control(socket) {
                Ok(Request::Start) => break,
                Err(_) => cancellation.cancel(),
            }
        }
    }
    Ok(())
}

/// Spawns a thread that cancels `cancellation` at the end of the client's input.
fn cancel_on_disconnect(mut socket: UnixStream, cancellation: CancellationToken) {
    std::thread::spawn(move || {
        // An error, such as a reset connection, also means that the client is gone.
        let _ = io::copy(&mut socket, &mut io::sink());
        cancellation.cancel();
    });
}

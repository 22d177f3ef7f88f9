//! The control socket, through which any process of the user reaches the runner of an active run.
//!
//! The socket is in the run's private directory, and only that run's runner ever listens on it. So
//! a request cannot reach another process, as a signal to a recorded process id could.

use std::io::{self, ErrorKind};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::protocol::{read_control, write_control};
use super::{Run, RunState, RunStore};
use crate::error::user_error;
use crate::process::{CancellationToken, bind_socket, connect_socket};
use crate::store::create_private_dir;

/// How long a runner may take to answer, or to terminate its processes and exit.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(20);

/// The only message that a connection sends.
#[derive(Serialize, Deserialize)]
enum ControlRequest {
    /// Interrupts the run. The connection stays open until the runner exits.
    Stop,
}

#[derive(Serialize, Deserialize)]
enum ControlResponse {
    /// The run has been cancelled, so an agent that has not started never will.
    Stopping,
}

/// The runner's end of the control socket. Dropping it removes the socket's file.
pub(super) struct ControlServer {
    path: PathBuf,
}

impl ControlServer {
    /// Serves the requests for the run `id` until this process exits.
    pub fn start(store: &RunStore, id: &str, cancellation: CancellationToken) -> Result<Self> {
        let path = store.get_file_path(id, RunStore::CONTROL_SOCKET_FILE);
        create_private_dir(&store.get_directory(id))?;
        let listener = bind_socket(&path)?;
        std::thread::spawn(move || serve_requests(&listener, &cancellation));
        Ok(Self { path })
    }
}

impl Drop for ControlServer {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn serve_requests(listener: &UnixListener, cancellation: &CancellationToken) {
    for connection in listener.incoming().flatten() {
        let cancellation = cancellation.clone();
        // A peer that is suspended must not delay the others.
        std::thread::spawn(move || handle_connection(&connection, &cancellation));
    }
}

fn handle_connection(connection: &UnixStream, cancellation: &CancellationToken) -> io::Result<()> {
    match read_control(connection)? {
        ControlRequest::Stop => {
            cancellation.cancel();
            write_control(connection, &ControlResponse::Stopping)?;
            wait_for_disconnect(connection)
        }
    }
}

fn wait_for_disconnect(mut connection: &UnixStream) -> io::Result<()> {
    io::copy(&mut connection, &mut io::sink()).map(drop)
}

/// Interrupts those of `runs` that are active, and waits until their runners have exited.
///
/// A run that cannot be stopped does not prevent the others from being stopped.
pub fn interrupt_runs(store: &RunStore, runs: &[Run]) -> Result<()> {
    let mut runs: Vec<Run> = runs.iter().filter_map(|run| store.get(&run.id)).collect();
    // Stopping a running attempt first would start a queued one.
    runs.sort_by_key(|run| run.state != RunState::Queued);
    let connections: Vec<_> = runs
        .iter()
        .map(|run| request_stop(store, &run.id))
        .collect();

    let mut result = Ok(());
    for (run, connection) in runs.iter().zip(connections) {
        // A runner that has exited in the meantime refuses or resets the connection.
        if let Err(cause) = connection.and_then(|connection| wait_for_disconnect(&connection))
            && store.get(&run.id).is_some_and(|run| run.state.is_active())
        {
            result = result.and(Err(build_stop_error(&run.id, &cause)));
        }
    }
    result
}

fn request_stop(store: &RunStore, id: &str) -> io::Result<UnixStream> {
    let connection = connect_socket(&store.get_file_path(id, RunStore::CONTROL_SOCKET_FILE))?;
    connection.set_read_timeout(Some(RESPONSE_TIMEOUT))?;
    write_control(&connection, &ControlRequest::Stop)?;
    let ControlResponse::Stopping = read_control(&connection)?;
    Ok(connection)
}

fn build_stop_error(id: &str, cause: &io::Error) -> anyhow::Error {
    if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
        return user_error(
            format!(
                "the runner of run {id} did not exit within {} seconds",
                RESPONSE_TIMEOUT.as_secs()
            ),
            "If the gwt that started the run is suspended, resume it.",
        );
    }
    user_error(
        format!("cannot connect to the runner of run {id}: {cause}"),
        format!("Send SIGTERM to the process `gwt runner {id}`."),
    )
}

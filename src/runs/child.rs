//! Running the agent or the check as a child of the runner.

use std::process::Command;

use anyhow::Result;

use super::protocol::{MessageSender, Status};
use crate::process::{OutputStream, StopReason, StreamEvent, StreamOptions};

/// The length past which a line of plain text is passed on in fragments.
pub(super) const MAX_TEXT_LINE_BYTES: usize = 256 << 10;

/// Runs `command`, and passes its output to `on_event` as [`OutputStream::read_lines`] does.
///
/// The client is told the process id, so that it can terminate the child of a killed runner.
pub(super) fn stream_child_output(
    command: Command,
    options: &StreamOptions,
    sender: MessageSender,
    on_event: &mut dyn FnMut(StreamEvent) -> Result<()>,
) -> Result<StopReason> {
    options.cancellation.check()?;
    let stream = OutputStream::spawn(command, options)?;
    let pid = stream.pid().as_raw_pid();
    sender.send_status(&Status::ChildSpawned { pid });
    let result = stream.read_lines(on_event);
    sender.send_status(&Status::ChildReaped);
    result
}

//! Running a program without a terminal, and passing on its output line by line as it arrives.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::Pid;

use super::piped_child::{OutputBuffers, PipedChild};
use super::{CancellationToken, ExitStatus, kill_process_tree};

/// Why the output of a program ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    /// The program exited by itself.
    Exited(ExitStatus),
    /// The program was terminated after this timeout.
    TimedOut(Duration),
    /// The program was terminated because its operation was cancelled.
    Interrupted,
}

/// What an [`OutputStream`] passes on.
pub enum StreamEvent<'a> {
    /// A line of output, with its terminator.
    Line { text: &'a str, is_stderr: bool },
    /// The program is still running. This occurs many times a second, with or without output.
    Tick,
}

/// The options of an [`OutputStream`].
pub struct StreamOptions {
    /// Terminates the program when it is cancelled.
    pub cancellation: CancellationToken,
    /// The time after which the program is terminated.
    pub timeout: Option<Duration>,
    /// The length past which an incomplete line is passed on in fragments.
    pub max_line_bytes: usize,
    /// Whether lines of stdout that arrive together are passed on as one string.
    pub joins_lines: bool,
}

/// A running program whose output has yet to be read.
pub struct OutputStream<'a> {
    child: PipedChild,
    options: &'a StreamOptions,
    started_at: Instant,
}

impl<'a> OutputStream<'a> {
    /// Spawns `command` as the leader of a new process session.
    pub fn spawn(mut command: Command, options: &'a StreamOptions) -> Result<Self> {
        Ok(Self {
            started_at: Instant::now(),
            child: PipedChild::spawn(&mut command, &options.cancellation)?,
            options,
        })
    }

    /// Returns the id of the program's process.
    pub fn pid(&self) -> Pid {
        self.child.pid()
    }

    /// Calls `on_event` with each line and tick, until the program stops.
    ///
    /// After a timeout, a cancellation or an error from `on_event`, the program and its descendants
    /// are terminated.
    pub fn read_lines(
        mut self,
        on_event: &mut dyn FnMut(StreamEvent) -> Result<()>,
    ) -> Result<StopReason> {
        let result = self.read_until_stop(on_event);
        if !self.child.is_reaped() {
            kill_process_tree(self.pid());
        }
        result
    }

    fn read_until_stop(
        &mut self,
        on_event: &mut dyn FnMut(StreamEvent) -> Result<()>,
    ) -> Result<StopReason> {
        let options = self.options;
        let mut buffers = OutputBuffers::default();
        let mut stdout = LineSplitter::new(options.max_line_bytes, options.joins_lines);
        let mut stderr = LineSplitter::new(options.max_line_bytes, false);
        loop {
            let has_exited = self.child.read_output(&mut buffers)?;
            let mut on_line =
                |text: &str, is_stderr| on_event(StreamEvent::Line { text, is_stderr });
            stdout.drain_lines(&mut buffers.stdout, has_exited, |line| on_line(line, false))?;
            stderr.drain_lines(&mut buffers.stderr, has_exited, |line| on_line(line, true))?;

            if has_exited {
                return Ok(StopReason::Exited(self.child.kill_and_reap()?));
            }
            if options.cancellation.is_cancelled() {
                return Ok(StopReason::Interrupted);
            }
            if let Some(timeout) = options.timeout
                && self.started_at.elapsed() >= timeout
            {
                return Ok(StopReason::TimedOut(timeout));
            }
            on_event(StreamEvent::Tick)?;
        }
    }
}

/// Splits one growing buffer into lines.
struct LineSplitter {
    max_line_bytes: usize,
    joins_lines: bool,
    /// The length of the buffer's prefix that is known to contain no line terminator. Skipping it
    /// keeps the time linear in the length of a line.
    searched_bytes: usize,
}

impl LineSplitter {
    fn new(max_line_bytes: usize, joins_lines: bool) -> Self {
        Self {
            max_line_bytes,
            joins_lines,
            searched_bytes: 0,
        }
    }

    /// Moves the complete lines of `buffer` to `on_line`, or all of `buffer` if `is_final`.
    fn drain_lines(
        &mut self,
        buffer: &mut Vec<u8>,
        is_final: bool,
        mut on_line: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let ready_bytes = if is_final {
            buffer.len()
        } else {
            self.count_ready_bytes(buffer)
        };
        self.searched_bytes = buffer.len() - ready_bytes;
        if ready_bytes == 0 {
            return Ok(());
        }

        let text = String::from_utf8_lossy(&buffer[..ready_bytes]);
        if self.joins_lines {
            on_line(&text)?;
        } else {
            for line in text.split_inclusive('\n') {
                on_line(line)?;
            }
        }
        buffer.drain(..ready_bytes);
        Ok(())
    }

    fn count_ready_bytes(&self, buffer: &[u8]) -> usize {
        let new_bytes = &buffer[self.searched_bytes..];
        match new_bytes.iter().rposition(|byte| *byte == b'\n') {
            Some(index) => self.searched_bytes + index + 1,
            // The last character may be incomplete.
            None if buffer.len() > self.max_line_bytes => find_last_char_start(buffer),
            None => 0,
        }
    }
}

/// Returns the index of the last UTF-8 sequence of `bytes`, or their length if it is invalid.
fn find_last_char_start(bytes: &[u8]) -> usize {
    const MAX_CHAR_BYTES: usize = 4;
    let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
    (bytes.len().saturating_sub(MAX_CHAR_BYTES)..bytes.len())
        .rfind(|index| !is_continuation(bytes[*index]))
        .unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the lines that `splitter` makes of `chunks`, after the last of which input ends.
    fn split_chunks(mut splitter: LineSplitter, chunks: &[&[u8]]) -> Vec<String> {
        let mut buffer = Vec::new();
        let mut lines = Vec::new();
        for (index, chunk) in chunks.iter().enumerate() {
            buffer.extend_from_slice(chunk);
            let result = splitter.drain_lines(&mut buffer, index + 1 == chunks.len(), |line| {
                lines.push(line.to_owned());
                Ok(())
            });
            result.unwrap();
        }
        lines
    }

    #[test]
    fn incomplete_line_waits_for_its_terminator() {
        let lines = split_chunks(LineSplitter::new(100, false), &[b"a", b"b\nc\nd", b"e"]);

        assert_eq!(lines, ["ab\n", "c\n", "de"]);
    }

    #[test]
    fn lines_of_one_chunk_are_joined() {
        let lines = split_chunks(LineSplitter::new(100, true), &[b"a\nb\nc", b"\n", b""]);

        assert_eq!(lines, ["a\nb\n", "c\n"]);
    }

    #[test]
    fn long_line_is_split_at_a_character_boundary() {
        let lines = split_chunks(LineSplitter::new(3, false), &[b"abc\xc3", b"\xa9\n"]);

        assert_eq!(lines, ["abc", "é\n"]);
    }
}

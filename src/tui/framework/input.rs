//! Decodes keys and mouse events from stdin.
//!
//! Input is read one byte at a time, so that whatever is typed after a launch stays in the
//! terminal's queue for the agent.

use std::io;
use std::os::fd::AsFd;

use anyhow::{Result, bail};
use crossterm::event::Event;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// An incremental decoder of terminal input.
#[derive(Default)]
pub struct InputDecoder {
    /// The bytes of an incomplete event.
    buffer: Vec<u8>,
}

impl InputDecoder {
    /// Returns the next complete event in the bytes that have arrived, without blocking.
    pub fn read_event(&mut self) -> Result<Option<Event>> {
        while is_stdin_readable() {
            let mut byte = [0];
            match rustix::io::read(io::stdin().as_fd(), &mut byte) {
                Ok(1) => {}
                Err(Errno::INTR | Errno::AGAIN) => continue,
                _ => bail!("the terminal was closed"),
            }
            if let Some(event) = self.push_byte(byte[0]) {
                return Ok(Some(event));
            }
        }

        // An escape byte that nothing follows is the Escape key.
        if self.buffer == [ESCAPE] {
            return Ok(self.decode_buffer());
        }
        Ok(None)
    }

    fn push_byte(&mut self, byte: u8) -> Option<Event> {
        if byte == ESCAPE && self.buffer == [ESCAPE] {
            // The first byte is the Escape key, and the second stays in the buffer.
            return parse_event(&[ESCAPE]).ok()?;
        }
        self.buffer.push(byte);
        let is_pasting = self.buffer.starts_with(PASTE_START) && !self.buffer.ends_with(PASTE_END);
        if is_pasting || self.buffer == [ESCAPE] {
            return None;
        }
        self.decode_buffer()
    }

    /// Decodes the buffer, and clears it unless more bytes are needed.
    fn decode_buffer(&mut self) -> Option<Event> {
        let result = parse_event(&self.buffer);
        if !matches!(result, Ok(None)) {
            self.buffer.clear();
        }
        result.ok()?
    }
}

/// Parses `bytes` as one event, or returns `None` if more bytes are needed.
fn parse_event(bytes: &[u8]) -> Result<Option<Event>> {
    match terminput::Event::parse_from(bytes)? {
        Some(event) => Ok(Some(terminput_crossterm::to_crossterm(event)?)),
        None => Ok(None),
    }
}

fn is_stdin_readable() -> bool {
    let stdin = io::stdin();
    let mut descriptors = [PollFd::new(&stdin, PollFlags::IN)];
    poll(&mut descriptors, Some(&Timespec::default())).is_ok_and(|ready_count| ready_count > 0)
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode;

    use super::*;

    fn decode_bytes(bytes: &[u8]) -> Vec<Event> {
        let mut decoder = InputDecoder::default();
        bytes
            .iter()
            .filter_map(|byte| decoder.push_byte(*byte))
            .collect()
    }

    #[test]
    fn escape_before_sequence_is_separate_key() {
        assert_eq!(
            decode_bytes(b"\x1b\x1b[A"),
            [
                Event::Key(KeyCode::Esc.into()),
                Event::Key(KeyCode::Up.into())
            ]
        );
    }

    #[test]
    fn bracketed_paste_is_one_event() {
        assert_eq!(
            decode_bytes(b"\x1b[200~a\rb\x1b[201~"),
            [Event::Paste("a\rb".into())]
        );
    }
}

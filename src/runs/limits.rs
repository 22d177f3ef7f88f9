//! The size limits of a run's record. Whatever exceeds one is marked as truncated.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

/// The key of the `other` event that replaces the events past the limit. Its value is the limit.
pub(super) const TRUNCATION_KEY: &str = "truncatedAtBytes";

/// A part of a run's record that has a size limit of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordPart {
    /// The event log together with the tool outputs that it refers to.
    Events,
    /// The agent's answer.
    Answer,
    /// The output of the check command.
    Check,
}

impl RecordPart {
    /// Returns the size limit of this part.
    pub fn get_max_bytes(self) -> usize {
        match self {
            Self::Events => 64 << 20,
            Self::Answer => 32 << 20,
            Self::Check => 16 << 20,
        }
    }

    /// Returns the notice that this part was truncated.
    pub fn describe_truncation(self) -> String {
        let name = match self {
            Self::Events => "event log",
            Self::Answer => "answer",
            Self::Check => "check output",
        };
        format!(
            "the recorded {name} was truncated at {} MiB",
            self.get_max_bytes() >> 20
        )
    }
}

/// A text file that ends with a notice in place of all that exceeds the limit of its part.
pub(super) struct LimitedFile {
    file: File,
    part: RecordPart,
    written_bytes: usize,
    is_truncated: bool,
    /// The first failure; nothing is written after it.
    error: Option<io::Error>,
}

impl LimitedFile {
    /// Wraps the empty `file`, which stores `part`.
    pub fn new(file: File, part: RecordPart) -> Self {
        Self {
            file,
            part,
            written_bytes: 0,
            is_truncated: false,
            error: None,
        }
    }

    /// Returns false once the limit has been reached or a write has failed.
    pub fn is_writable(&self) -> bool {
        !self.is_truncated && self.error.is_none()
    }

    /// Appends as much of `text` as the limit allows. [`Self::close`] reports a failure.
    pub fn append_text(&mut self, text: &str) {
        if !self.is_writable() {
            return;
        }
        let length = text.floor_char_boundary(self.part.get_max_bytes() - self.written_bytes);
        self.written_bytes += length;
        self.is_truncated = length < text.len();
        self.error = self.file.write_all(&text.as_bytes()[..length]).err();
        if self.is_truncated && self.error.is_none() {
            self.error = writeln!(self.file, "\n[gwt: {}]", self.part.describe_truncation()).err();
        }
    }

    /// Closes the file, and returns its part if it was truncated.
    pub fn close(self) -> io::Result<Option<RecordPart>> {
        match self.error {
            Some(error) => Err(error),
            None => Ok(self.is_truncated.then_some(self.part)),
        }
    }
}

impl fmt::Write for LimitedFile {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.append_text(text);
        if self.is_writable() {
            Ok(())
        } else {
            Err(fmt::Error)
        }
    }
}

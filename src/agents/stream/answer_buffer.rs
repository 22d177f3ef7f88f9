//! Holds an agent's answer, which may be too long to keep in memory.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use serde::{Serialize, Serializer};

const MAX_MEMORY_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 1 << 16;

/// Text that spills to a temporary file when it grows large.
///
/// Its `Display` and `Serialize` implementations write it in chunks, without loading all of it.
#[derive(Default)]
pub struct AnswerBuffer {
    /// The start of the text, if any of it is on disk.
    file: Option<File>,
    /// The text that follows the content of `file`.
    tail: String,
}

impl From<File> for AnswerBuffer {
    fn from(file: File) -> Self {
        Self {
            file: Some(file),
            tail: String::new(),
        }
    }
}

impl AnswerBuffer {
    /// Returns whether the text is in memory and contains only whitespace.
    pub fn is_empty(&self) -> bool {
        self.file.is_none() && self.tail.trim().is_empty()
    }

    /// Appends `text` in memory.
    pub fn push_str(&mut self, text: &str) {
        self.tail.push_str(text);
    }

    /// Moves the text in memory to a temporary file, if it exceeds `MAX_MEMORY_BYTES`.
    pub fn spill_if_large(&mut self) -> io::Result<()> {
        if self.tail.len() <= MAX_MEMORY_BYTES {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all(self.tail.as_bytes())?;
        self.tail.clear();
        Ok(())
    }

    /// Returns the first `max_bytes` of the text, for a summary.
    pub fn read_prefix(&self, max_bytes: usize) -> String {
        let Some(file) = &self.file else {
            return self.tail[..self.tail.floor_char_boundary(max_bytes)].into();
        };
        let mut bytes = vec![0; max_bytes];
        let byte_count = file.read_at(&mut bytes, 0).unwrap_or(0);
        String::from_utf8_lossy(&bytes[..byte_count]).into()
    }
}

impl fmt::Display for AnswerBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write_file_content(file, formatter)?;
        }
        formatter.write_str(&self.tail)
    }
}

impl Serialize for AnswerBuffer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Writes the content of `file` to `formatter`, up to its end or the first read error.
fn write_file_content(file: &File, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    // The decoder joins a character that is split between two chunks.
    let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
    let mut bytes = vec![0; CHUNK_BYTES];
    // The decoder never grows `text`, and an invalid byte becomes a three-byte character.
    let mut text = String::with_capacity(4 * CHUNK_BYTES);
    let mut offset = 0;
    while let Ok(byte_count @ 1..) = file.read_at(&mut bytes, offset) {
        text.clear();
        let _ = decoder.decode_to_string(&bytes[..byte_count], &mut text, false);
        formatter.write_str(&text)?;
        offset += byte_count as u64;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_text_is_displayed_unchanged() {
        // Three-byte characters, so that the chunk boundaries split some of them.
        let long_text = "€".repeat(MAX_MEMORY_BYTES / 2);
        let mut buffer = AnswerBuffer::default();

        buffer.push_str(&long_text);
        buffer.spill_if_large().unwrap();
        buffer.push_str("end");

        assert_eq!(buffer.tail, "end");
        assert!(buffer.to_string() == long_text + "end");
    }

    #[test]
    fn prefix_in_memory_ends_at_character_boundary() {
        let mut buffer = AnswerBuffer::default();
        buffer.push_str("a€b");

        assert_eq!(buffer.read_prefix(3), "a");
    }
}

//! Redacts text that arrives in chunks, where a secret may span several of them.

use std::ops::Range;

use super::{Redactor, apply_mask, merge_ranges};

/// Appended to the text for a scan. It completes any token, key line, value or URL password that is
/// unfinished, so a match that reaches into it shows that the next chunk may continue a secret.
const PROBE: &str = "A1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q7R8S9T0a1b2c3d4e5f6g7h8i9j0@h";
/// The number of bytes kept from returned text, which is enough for the name before a value.
const CONTEXT_LENGTH: usize = 64;
/// The number of bytes that stay delayed when the buffer is full, which is enough for a private
/// key.
const RETAINED_LENGTH: usize = 8 << 10;

/// A redactor for chunked text. It delays chunks only while the text ends in what may be the
/// beginning of a secret.
#[derive(Default)]
pub struct StreamRedactor {
    /// The end of the text already returned, followed by the delayed chunks.
    buffer: String,
    /// The ranges of the delayed chunks in `buffer`.
    chunks: Vec<Range<usize>>,
}

impl StreamRedactor {
    /// Adds `chunk`, and returns the redacted chunks that are ready, with their boundaries kept.
    pub fn push_chunk(&mut self, redactor: &Redactor, chunk: &str) -> Vec<String> {
        let start = self.buffer.len();
        self.buffer.push_str(chunk);
        let length = self.buffer.len();
        self.chunks.push(start..length);

        self.buffer.push_str(PROBE);
        let secrets = redactor.find_secrets(&self.buffer);
        self.buffer.truncate(length);
        let is_unfinished = secrets.last().is_some_and(|secret| secret.end > length)
            || redactor.ends_with_partial_literal(&self.buffer);
        if !is_unfinished {
            return self.take_chunks(redactor, secrets, length);
        }
        let retained_length = RETAINED_LENGTH.max(redactor.get_max_literal_length());
        if length <= 2 * retained_length {
            return Vec::new();
        }
        let mut end = self.buffer.floor_char_boundary(length - retained_length);
        if let Some(secret) = secrets.iter().find(|secret| secret.contains(&end)) {
            end = secret.end.min(length);
        }
        self.take_chunks(redactor, secrets, end)
    }

    /// Ends the text, and returns the chunks that were delayed.
    pub fn flush_chunks(&mut self, redactor: &Redactor) -> Vec<String> {
        let mut chunks = Vec::new();
        if !self.chunks.is_empty() {
            let secrets = redactor.find_secrets(&self.buffer);
            chunks = self.take_chunks(redactor, secrets, self.buffer.len());
        }
        self.buffer.clear();
        chunks
    }

    /// Removes the chunks, or their parts, before `end`, and returns them with `secrets` masked.
    fn take_chunks(
        &mut self,
        redactor: &Redactor,
        mut secrets: Vec<Range<usize>>,
        end: usize,
    ) -> Vec<String> {
        for chunk in &self.chunks {
            secrets.extend(self.find_boundary_secrets(redactor, chunk.clone()));
        }
        let secrets = merge_ranges(secrets);
        let first_start = self.chunks.first().map_or(0, |chunk| chunk.start);
        let mut redacted_chunks = Vec::new();
        for chunk in self.chunks.iter().filter(|chunk| chunk.start < end) {
            let mut range = chunk.start..chunk.end.min(end);
            let first_index = secrets.partition_point(|secret| secret.end <= range.start);
            let mut masked = Vec::new();
            for secret in &secrets[first_index..] {
                if secret.start >= range.end {
                    break;
                }
                if secret.start < range.start && range.start > first_start {
                    // An earlier chunk has the mask for this secret.
                    range.start = secret.end.min(range.end);
                } else {
                    let mask_start = secret.start.max(range.start) - range.start;
                    let mask_end = secret.end.min(range.end) - range.start;
                    masked.push(mask_start..mask_end);
                }
            }
            if !range.is_empty() {
                redacted_chunks.push(apply_mask(&self.buffer[range], &masked).into_owned());
            }
        }
        self.discard_before(end);
        redacted_chunks
    }

    /// Discards the text before `end`, except for the context that the next scan needs.
    fn discard_before(&mut self, end: usize) {
        let mut context_start = self
            .buffer
            .floor_char_boundary(end.saturating_sub(CONTEXT_LENGTH));
        context_start += self.buffer[context_start..end]
            .rfind('\n')
            .map_or(0, |index| index + 1);
        self.buffer.drain(..context_start);
        self.chunks.retain(|chunk| chunk.end > end);
        for chunk in &mut self.chunks {
            *chunk = chunk.start.max(end) - context_start..chunk.end - context_start;
        }
    }

    /// Returns the secrets in the two words that touch the start of `chunk`. They are examined
    /// separately, because the chunk may be a new message.
    fn find_boundary_secrets(&self, redactor: &Redactor, chunk: Range<usize>) -> Vec<Range<usize>> {
        let before = &self.buffer[..chunk.start];
        let text = &self.buffer[chunk.clone()];
        if before.is_empty() || before.ends_with(|c: char| c.is_whitespace() || c == '/') {
            return Vec::new();
        }
        let first_word = text.split(char::is_whitespace).next().unwrap_or_default();
        let mut words = vec![(chunk.start, first_word)];
        if text.starts_with(char::is_alphanumeric) {
            let context_start = before.len().saturating_sub(CONTEXT_LENGTH);
            let context = &before[before.floor_char_boundary(context_start)..];
            let last_word = context
                .rsplit(char::is_whitespace)
                .next()
                .unwrap_or_default();
            words.push((chunk.start - last_word.len(), last_word));
        }
        let mut secrets = Vec::new();
        for (offset, word) in words {
            let ranges = redactor.find_secrets(word).into_iter();
            secrets.extend(ranges.map(|range| offset + range.start..offset + range.end));
        }
        secrets
    }
}

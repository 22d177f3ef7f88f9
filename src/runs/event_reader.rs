//! Reading a run's event log, which its runner may still be writing.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::RunStore;
use super::redaction::redact_event;
use crate::agents::RunEvent;
use crate::text::Redactor;

const READ_BUFFER_BYTES: usize = 64 << 10;

/// An iterator over the events that have been written so far.
///
/// It is not fused: after `None`, it returns the events that were appended since. Lines that cannot
/// be parsed are skipped.
pub struct EventReader {
    store: RunStore,
    run_id: String,
    reader: BufReader<File>,
    /// The part of the current line that has been read.
    line: Vec<u8>,
}

impl EventReader {
    /// Opens the event log of the run `run_id`.
    pub fn open(store: &RunStore, run_id: &str) -> Result<Self> {
        let file = File::open(store.get_file_path(run_id, RunStore::EVENT_LOG_FILE))
            .with_context(|| format!("the events of run {run_id} were not recorded"))?;
        Ok(Self {
            store: store.clone(),
            run_id: run_id.into(),
            reader: BufReader::with_capacity(READ_BUFFER_BYTES, file),
            line: Vec::new(),
        })
    }

    /// Skips all but the last `byte_count` bytes of the log.
    pub fn seek_to_tail(mut self, byte_count: u64) -> Result<Self> {
        let length = self.reader.get_ref().metadata()?.len();
        let offset = length.saturating_sub(byte_count);
        self.reader.seek(SeekFrom::Start(offset))?;
        Ok(self)
    }
}

impl Iterator for EventReader {
    type Item = RunEvent;

    fn next(&mut self) -> Option<RunEvent> {
        loop {
            self.reader.read_until(b'\n', &mut self.line).ok()?;
            if !self.line.ends_with(b"\n") {
                return None;
            }
            let result = serde_json::from_slice(&self.line);
            self.line.clear();
            let Ok(mut event) = result else { continue };

            if let RunEvent::Final { text, .. } = &mut event {
                *text = Arc::new(self.store.read_answer(&self.run_id).unwrap_or_default());
            }
            redact_event(&Redactor::default(), &mut event);
            return Some(event);
        }
    }
}

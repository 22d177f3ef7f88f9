//! Writing a run's record and event log as the run progresses.
//!
//! A failure to write is reported once, and never stops the run.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::activity::{ActivityRecord, ActivityTracker};
use super::limits::{LimitedFile, RecordPart, TRUNCATION_KEY};
use super::{Run, RunSpec, RunStore};
use crate::agents::{AnswerBuffer, RunEvent, Usage};
use crate::store::{Durability, Lock, compute_digest, get_unix_time, write_atomically};

/// Tool output longer than this is stored in a file of its own.
const MAX_INLINE_OUTPUT_BYTES: usize = 16 << 10;
/// The length of the prefix of such output that remains in its event.
const OUTPUT_PREFIX_BYTES: usize = 2 << 10;

/// The only writer of one run's record. The run counts as active for as long as this exists.
pub(super) struct Recorder<'a> {
    /// The record. [`Recorder::save_run`] writes it.
    pub run: Run,
    store: RunStore,
    activity: ActivityTracker,
    /// `None` after a failure, since nothing could be read after a partial line.
    event_log: Option<File>,
    /// The size of the event log and of the stored tool outputs.
    event_bytes: usize,
    /// `None` once it has been called.
    on_write_error: Option<&'a dyn Fn(&anyhow::Error)>,
    live_lock: Option<Lock>,
}

impl<'a> Recorder<'a> {
    /// Creates the record of `spec` in `store`. The first failure is passed to `on_write_error`.
    pub fn create(
        store: RunStore,
        spec: &RunSpec,
        on_write_error: &'a dyn Fn(&anyhow::Error),
    ) -> Self {
        let mut recorder = Self {
            run: spec.run.clone(),
            store,
            activity: ActivityTracker::default(),
            event_log: None,
            event_bytes: 0,
            on_write_error: Some(on_write_error),
            live_lock: None,
        };
        // The lock precedes the record, or a reader would see the run as interrupted.
        let lock = Lock::acquire_exclusive(&recorder.get_file_path(RunStore::LIVE_LOCK_FILE));
        recorder.live_lock = recorder.report_failure(lock);
        recorder.event_log = recorder.create_file(RunStore::EVENT_LOG_FILE);
        if let Some(mut file) = recorder.create_file(RunStore::PLAN_FILE) {
            recorder.report_failure(file.write_all(spec.redacted_plan.to_string().as_bytes()));
        }
        recorder.save_run();
        recorder
    }

    /// Returns the total usage of the recorded runs of this run's conversation.
    pub fn sum_earlier_usage(&self) -> Usage {
        let mut usage = Usage::default();
        if self.run.conversation_id.is_none() {
            return usage;
        }
        for run in self.store.iter() {
            if run.conversation_id == self.run.conversation_id {
                usage.add(run.usage);
                usage.add(run.unattributed_usage);
            }
        }
        usage
    }

    /// Writes the current value of `run`.
    pub fn save_run(&mut self) {
        self.run.last_active_at = Some(get_unix_time());
        self.report_failure(self.store.save(&self.run));
    }

    /// Writes the last message of `run` and its time, unless that was done recently.
    pub fn save_activity(&mut self) {
        let record = ActivityRecord {
            last_message: self.run.last_message.clone(),
            last_active_at: self.run.last_active_at,
        };
        if self.activity.claim_write(&record, Instant::now()) {
            self.report_failure(self.store.get_activity_record(&self.run.id).create(&record));
        }
    }

    /// Writes `answer`, up to its limit.
    pub fn save_answer(&mut self, answer: &AnswerBuffer) {
        if let Some(file) = self.create_file(RunStore::ANSWER_FILE) {
            let mut file = LimitedFile::new(file, RecordPart::Answer);
            // `close_file` reports the actual error.
            let _ = write!(file, "{answer}");
            self.close_file(file);
        }
    }

    /// Creates the file for the check's output, which must be passed to [`Self::close_file`].
    pub fn create_check_log(&mut self) -> Option<LimitedFile> {
        let file = self.create_file(RunStore::CHECK_LOG_FILE)?;
        Some(LimitedFile::new(file, RecordPart::Check))
    }

    /// Closes `file`, and notes in `run` whether it was truncated.
    pub fn close_file(&mut self, file: LimitedFile) {
        if let Some(Some(truncated_part)) = self.report_failure(file.close()) {
            self.run.truncated_parts.push(truncated_part);
        }
    }

    /// Appends `event` to the event log, and adds it to the totals of `run`.
    ///
    /// Large tool output in `event` is replaced by a reference to a file, if it could be stored.
    pub fn record_event(&mut self, event: &mut RunEvent) {
        self.run.last_active_at = Some(get_unix_time());
        if let Some(message) = self.activity.extract_message(event) {
            self.run.last_message = Some(message);
        }
        match event {
            RunEvent::ToolResult { output, file, .. } if output.len() > MAX_INLINE_OUTPUT_BYTES => {
                *file = self.store_tool_output(output);
                if file.is_some() {
                    output.truncate(output.floor_char_boundary(OUTPUT_PREFIX_BYTES));
                }
            }
            RunEvent::Denied { .. } => self.run.denied_count += 1,
            RunEvent::Usage(usage) => self.run.usage.add(*usage),
            _ => {}
        }

        // The last event is recorded even if the event log is full.
        let is_last = matches!(event, RunEvent::Error { .. } | RunEvent::Final { .. });
        if !is_last && self.is_event_log_full() {
            return;
        }
        if let Some(line) = self.serialize_event(event)
            && (is_last || self.reserve_event_bytes(line.len()))
        {
            self.write_event_line(&line);
        }
    }

    /// Returns the path of a file that contains `output`. Equal outputs share a file.
    fn store_tool_output(&mut self, output: &str) -> Option<String> {
        let digest = compute_digest([output]);
        let path = self.get_file_path(&format!("output-{}.txt", &digest[..16]));
        if !path.exists() {
            if !self.reserve_event_bytes(output.len()) {
                return None;
            }
            self.report_failure(write_atomically(
                &path,
                output.as_bytes(),
                Durability::Relaxed,
            ))?;
        }
        Some(path.to_string_lossy().into())
    }

    fn is_event_log_full(&self) -> bool {
        self.run.truncated_parts.contains(&RecordPart::Events)
    }

    /// Returns false, and marks the event log as truncated, if it has no room for `length` bytes.
    fn reserve_event_bytes(&mut self, length: usize) -> bool {
        let max_bytes = RecordPart::Events.get_max_bytes();
        self.event_bytes = self.event_bytes.saturating_add(length);
        if self.event_bytes > max_bytes && !self.is_event_log_full() {
            self.run.truncated_parts.push(RecordPart::Events);
            self.save_run();
            let marker = RunEvent::Other {
                raw: json!({ TRUNCATION_KEY: max_bytes }),
                stderr: false,
            };
            if let Some(line) = self.serialize_event(&marker) {
                self.write_event_line(&line);
            }
        }
        !self.is_event_log_full()
    }

    fn serialize_event(&mut self, event: &RunEvent) -> Option<Vec<u8>> {
        let mut line = self.report_failure(serde_json::to_vec(event))?;
        line.push(b'\n');
        Some(line)
    }

    fn write_event_line(&mut self, line: &[u8]) {
        let Some(file) = &mut self.event_log else {
            return;
        };
        let result = file.write_all(line);
        if self.report_failure(result).is_none() {
            self.event_log = None;
        }
    }

    fn get_file_path(&self, name: &str) -> PathBuf {
        self.store.get_file_path(&self.run.id, name)
    }

    fn create_file(&mut self, name: &str) -> Option<File> {
        let mut options = File::options();
        options.append(true).create(true).mode(0o600);
        self.report_failure(options.open(self.get_file_path(name)))
    }

    /// Returns the value of `result`, or `None` for an error. Only the first error is reported.
    fn report_failure<T>(&mut self, result: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                if let Some(on_write_error) = self.on_write_error.take() {
                    let context = format!("run {} is not being recorded in full", self.run.id);
                    on_write_error(&error.into().context(context));
                }
                None
            }
        }
    }
}

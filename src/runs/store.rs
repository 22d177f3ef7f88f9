//! Reading, finding and expiring the records of a repository's runs.
//!
//! What earlier versions of gwt recorded may contain secrets, so it is redacted when it is read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::activity::ActivityRecord;
use super::redaction::{redact_answer, redact_plan_args};
use super::{Run, RunState};
use crate::agents::AnswerBuffer;
use crate::error::user_error;
use crate::git::Repo;
use crate::store::{
    Lock, Record, SECONDS_PER_DAY, get_unix_time, remove_directory, remove_file_if_exists,
};
use crate::text::{Redactor, redact};

const RETENTION_DAYS: u64 = 30;

/// The runs of one repository. Each has a record `ID.json`, and a directory `ID` for large files.
#[derive(Clone)]
pub struct RunStore {
    directory: PathBuf,
}

impl RunStore {
    /// The name of the file with the output of the check command.
    pub const CHECK_LOG_FILE: &str = "check.txt";
    /// The name of the file with one event on each line.
    pub(super) const EVENT_LOG_FILE: &str = "events.jsonl";
    /// The name of the file with the agent's answer.
    pub(super) const ANSWER_FILE: &str = "answer.txt";
    /// The name of the file with the launch plan.
    pub(super) const PLAN_FILE: &str = "plan.json";
    /// The name of the lock file that the runner holds while it is alive.
    pub(super) const LIVE_LOCK_FILE: &str = "live.lock";
    /// The name of the socket on which the runner accepts requests.
    pub(super) const CONTROL_SOCKET_FILE: &str = "control.sock";

    /// Returns the store of `repo`.
    pub fn new(repo: &Repo) -> Self {
        Self {
            directory: repo.state_dir().join("runs"),
        }
    }

    /// Returns the directory that contains the records.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the path of the file `name` in the directory of the run `id`.
    pub fn get_file_path(&self, id: &str, name: &str) -> PathBuf {
        self.get_directory(id).join(name)
    }

    /// Returns the directory of the run `id`.
    pub(super) fn get_directory(&self, id: &str) -> PathBuf {
        self.directory.join(id)
    }

    /// Returns the record of what the agent of the run `id` did last while it was running.
    pub(super) fn get_activity_record(&self, id: &str) -> Record<ActivityRecord> {
        Record::new(self.get_file_path(id, "activity.json"))
    }

    fn get_record_path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.json"))
    }

    /// Replaces the record of `run`. Only its runner may call this.
    pub(super) fn save(&self, run: &Run) -> Result<()> {
        Record::new(self.get_record_path(&run.id)).create(run)
    }

    /// Returns true if the runner of the run `id` is alive.
    pub fn has_runner(&self, id: &str) -> bool {
        Lock::is_held(&self.get_file_path(id, Self::LIVE_LOCK_FILE))
    }

    /// Returns the run `id`. An active run whose runner has exited is returned as interrupted.
    pub fn get(&self, id: &str) -> Option<Run> {
        // The lock is tested first, since a runner records the final state before it releases it.
        let has_runner = self.has_runner(id);
        let mut run: Run = Record::new(self.get_record_path(id)).read();
        // A missing or damaged record reads as the default value.
        if run.launch.launched_at == 0 {
            return None;
        }

        run.id = id.into();
        if run.state == RunState::Running {
            let activity = self.get_activity_record(id).read();
            run.last_message = activity.last_message.or(run.last_message);
            run.last_active_at = activity.last_active_at.max(run.last_active_at);
        }
        if run.state.is_active() && !has_runner {
            run.state = RunState::Interrupted;
        }
        run.prompt = redact(&run.prompt).into_owned();
        run.error = run.error.map(|error| redact(&error).into_owned());
        Some(run)
    }

    /// Returns the ids of all runs, newest first.
    fn list_ids(&self) -> Vec<String> {
        let Ok(entries) = fs::read_dir(&self.directory) else {
            return Vec::new();
        };
        let mut ids: Vec<String> = entries
            .flatten()
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.into()))
            .collect();
        ids.sort_by(|a, b| b.cmp(a));
        ids
    }

    /// Iterates over all runs, newest first. Each record is read on demand.
    pub fn iter(&self) -> impl Iterator<Item = Run> {
        self.list_ids().into_iter().filter_map(|id| self.get(&id))
    }

    /// Returns the latest run in `worktree`.
    pub fn find_latest_in_worktree(&self, worktree: &Path) -> Option<Run> {
        self.iter().find(|run| run.worktree == worktree)
    }

    /// Returns the run that `name` selects, or the latest run if there is no `name`.
    ///
    /// `name` is tried as an id, as a branch, whose latest run it selects, and as a unique prefix
    /// of an id, in that order.
    pub fn find(&self, name: Option<&str>) -> Result<Run> {
        let Some(name) = name else {
            return self.iter().next().ok_or_else(|| {
                user_error("this repository has no runs", "`gwt delegate` starts one.")
            });
        };
        self.find_by_name(name).ok_or_else(|| {
            user_error(
                format!("there is no run \"{name}\""),
                "Specify an id or a branch from `gwt runs`.",
            )
        })
    }

    fn find_by_name(&self, name: &str) -> Option<Run> {
        let mut matching_ids = self.list_ids();
        matching_ids.retain(|id| id.starts_with(name));
        if matching_ids.iter().any(|id| id == name)
            && let Some(run) = self.get(name)
        {
            return Some(run);
        }
        if let Some(run) = self.iter().find(|run| run.format_branch() == name) {
            return Some(run);
        }
        match matching_ids.as_slice() {
            [id] => self.get(id),
            _ => None,
        }
    }

    /// Returns the recorded answer of the run `id`.
    pub fn read_answer(&self, id: &str) -> Option<AnswerBuffer> {
        let file = File::open(self.get_file_path(id, Self::ANSWER_FILE)).ok()?;
        redact_answer(&Redactor::default(), file.into()).ok()
    }

    /// Returns the recorded launch plan of the run `id`.
    pub fn read_plan(&self, id: &str) -> Option<Value> {
        let bytes = fs::read(self.get_file_path(id, Self::PLAN_FILE)).ok()?;
        let mut plan = serde_json::from_slice(&bytes).ok()?;
        redact_plan_args(&mut plan);
        Some(plan)
    }

    /// Removes the finished runs that are older than the retention period.
    ///
    /// An attempt of a race is kept while its worktree exists, so that it can still be picked.
    pub fn remove_expired(&self) -> Result<()> {
        let cutoff = get_unix_time().saturating_sub(RETENTION_DAYS * SECONDS_PER_DAY);
        for id in self.list_ids().iter().rev() {
            let Some(run) = self.get(id) else { continue };
            if run.launch.launched_at >= cutoff {
                break;
            }
            if run.state.is_active() || run.race.is_some() && run.worktree.exists() {
                continue;
            }
            remove_directory(&self.get_directory(id))?;
            remove_file_if_exists(&self.get_record_path(id))?;
        }
        Ok(())
    }
}

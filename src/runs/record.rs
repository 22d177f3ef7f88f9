//! The record of one headless run, as `specs/state.md` describes it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::limits::RecordPart;
use crate::agents::Usage;
use crate::git::Oid;
use crate::launch::LaunchRecord;
use crate::store::{Durability, RecordFormat, exact_path, get_elapsed_secs};
use crate::text::{format_duration, get_first_line, pluralize};

/// The stage that a run has reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunState {
    /// The agent has not been started yet.
    #[default]
    Queued,
    /// The agent is running.
    Running,
    /// The agent has succeeded, and the race's check is running.
    Checking,
    /// The agent has succeeded. The check, if there is one, may have failed.
    Succeeded,
    /// The agent has failed or timed out.
    Failed,
    /// The run was cancelled, or its runner was killed.
    Interrupted,
}

impl RunState {
    /// Returns the name that is displayed and serialized.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns true if the state is not final.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Checking)
    }
}

/// One headless run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// The id, which is the name of the record's file. Ids sort by creation time.
    #[serde(skip)]
    pub id: String,
    /// The agent and the options that it was launched with.
    pub launch: LaunchRecord,
    /// The worktree that the agent runs in.
    #[serde(with = "exact_path")]
    pub worktree: PathBuf,
    /// The start of the prompt's first line, redacted.
    pub prompt: String,
    /// The stage that the run has reached.
    pub state: RunState,
    /// The Unix time at which the agent was started.
    pub started_at: Option<u64>,
    /// How long the agent ran, once it has exited.
    #[serde(rename = "milliseconds")]
    pub duration_ms: Option<u64>,
    /// The agent's id for the conversation, once it is known.
    #[serde(rename = "conversation")]
    pub conversation_id: Option<String>,
    /// The tokens and the cost of this run alone.
    pub usage: Usage,
    /// Usage of the conversation that includes interactive turns, and so counts towards no run.
    #[serde(default)]
    pub unattributed_usage: Usage,
    /// The number of tool calls that were denied.
    #[serde(rename = "denied")]
    pub denied_count: usize,
    /// Why the run did not succeed.
    pub error: Option<String>,
    /// One redacted line: the latest tool activity or message, and finally the start of the answer
    /// or of the error.
    #[serde(default)]
    pub last_message: Option<String>,
    /// The Unix time of the latest event or change of state. See [`Run::get_activity_time`].
    #[serde(default)]
    pub last_active_at: Option<u64>,
    /// The race that the run is an attempt of.
    pub race: Option<RaceRef>,
    /// The result of the race's check, once it has finished.
    pub check: Option<CheckResult>,
    /// The parts of the record that exceeded their limits.
    #[serde(default, rename = "truncated")]
    pub truncated_parts: Vec<RecordPart>,
}

/// The race that a run belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RaceRef {
    /// The unique id, since a name may be reused.
    pub id: String,
    /// The prefix of the attempts' branches.
    pub name: String,
    /// The commit that all attempts started from.
    pub commit: Oid,
}

/// The result of a check command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// Whether the command exited with code 0.
    pub passed: bool,
    /// The fingerprint of the worktree when the command finished.
    #[serde(rename = "stamp")]
    pub worktree_fingerprint: String,
}

impl RecordFormat for Run {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

impl Run {
    /// Returns the branch, or a label for a detached worktree.
    pub fn format_branch(&self) -> String {
        self.launch.format_label(&self.worktree)
    }

    /// Returns the Unix time of the run's last activity, which is estimated for an older record.
    pub fn get_activity_time(&self) -> u64 {
        let started_at = self.started_at.unwrap_or(self.launch.launched_at);
        self.last_active_at
            .unwrap_or(started_at + self.duration_ms.unwrap_or(0) / 1000)
    }

    /// Returns true if the agent has succeeded and no check has failed.
    pub fn is_successful(&self) -> bool {
        self.state == RunState::Succeeded && self.check.as_ref().is_none_or(|check| check.passed)
    }

    /// Returns the state, with the error's first line or the result of the check.
    pub fn format_result(&self) -> String {
        let state = self.state.name();
        if self.state == RunState::Failed
            && let Some(error) = &self.error
        {
            return format!("{state}: {}", get_first_line(error));
        }
        match &self.check {
            Some(check) if check.passed => format!("{state}, and the check passed"),
            Some(_) => format!("{state}, and the check failed"),
            None => state.into(),
        }
    }

    /// Returns one line with the id, state, duration, usage, denials and truncations.
    pub fn format_summary(&self) -> String {
        let mut parts = vec![
            format!("Run {} {}", self.id, self.state.name()),
            self.format_duration(),
            self.usage.format_summary(),
        ];
        if self.denied_count > 0 {
            parts.push(format!(
                "{} denied",
                pluralize(self.denied_count, "tool call")
            ));
        }
        for part in &self.truncated_parts {
            parts.push(part.describe_truncation());
        }
        parts.retain(|part| !part.is_empty());
        parts.join(", ")
    }

    /// Returns how long the agent ran or has been running, or an empty string if that is unknown.
    pub fn format_duration(&self) -> String {
        match (self.duration_ms, self.started_at) {
            (Some(duration_ms), _) => format_duration(duration_ms),
            (None, Some(started_at)) if self.state.is_active() => {
                format_duration(get_elapsed_secs(started_at) * 1000)
            }
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_check_makes_run_unsuccessful() {
        let run = Run {
            state: RunState::Succeeded,
            check: Some(CheckResult {
                passed: false,
                worktree_fingerprint: String::new(),
            }),
            ..Run::default()
        };

        assert!(!run.is_successful());
        assert_eq!(run.format_result(), "succeeded, and the check failed");
    }

    #[test]
    fn summary_omits_unknown_parts() {
        let run = Run {
            id: "1a".into(),
            state: RunState::Interrupted,
            started_at: Some(1),
            denied_count: 2,
            ..Run::default()
        };

        assert_eq!(
            run.format_summary(),
            "Run 1a interrupted, 2 tool calls denied"
        );
    }
}

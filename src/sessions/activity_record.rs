//! The prompt and last message of a worktree's latest launch, which outlive its session or run.
//!
//! The record is in the worktree's git directory, so it is trashed, restored and purged with the
//! worktree, and a new worktree at the same path starts without one.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::agents::ConversationMode;
use crate::git::find_git_dir;
use crate::launch::{LaunchOptions, LaunchPlan, LaunchRecord};
use crate::store::{Durability, Record, RecordFormat};
use crate::text::{Redactor, collapse_whitespace, truncate_end};

/// The name of the record in a worktree's git directory.
pub const ACTIVITY_FILE: &str = "gwt-activity.json";
const MAX_SUMMARY_WIDTH: usize = 1000;
/// How much of a text is redacted. A secret that this limit splits is far past the summary's end.
const MAX_REDACTED_BYTES: usize = 64 << 10;

/// The latest launch in one worktree, as `specs/state.md` describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ActivityRecord {
    #[serde(rename = "agent")]
    agent_id: String,
    launched_at: u64,
    /// The conversation that the launch resumed.
    #[serde(rename = "conversation")]
    conversation_id: Option<String>,
    /// The start of the prompt on one line, redacted.
    pub prompt: Option<String>,
    /// The last sentence of a background agent, redacted.
    pub last_message: Option<String>,
    /// The Unix time at which a background agent last changed its state.
    pub changed_at: Option<u64>,
    /// Whether a background agent could not be started. `last_message` then says why.
    #[serde(default)]
    pub has_spawn_failed: bool,
    /// The id of the launch's headless run, until the user has seen its result.
    #[serde(rename = "unseenRun")]
    pub unseen_run_id: Option<String>,
}

impl RecordFormat for ActivityRecord {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

impl ActivityRecord {
    /// Returns `None` if `worktree` has no git directory, which a write must not create.
    fn open_record(worktree: &Path) -> Option<Record<Self>> {
        let git_dir = find_git_dir(worktree).filter(|git_dir| git_dir.is_dir())?;
        Some(Record::new(git_dir.join(ACTIVITY_FILE)))
    }

    /// Returns the record of `worktree`, if it has one and that describes `launch`.
    pub fn load(worktree: &Path, launch: &LaunchRecord) -> Option<Self> {
        Some(Self::open_record(worktree)?.read()).filter(|record| record.is_for_launch(launch))
    }

    fn is_for_launch(&self, launch: &LaunchRecord) -> bool {
        self.agent_id == launch.agent_id && self.launched_at == launch.launched_at
    }

    /// Stores the prompt of `launch` with its worktree.
    ///
    /// A launch that continues the same conversation without a prompt keeps the previous texts.
    pub fn record_launch(
        plan: &LaunchPlan,
        launch: &LaunchRecord,
        options: &LaunchOptions,
    ) -> Result<()> {
        let Some(record) = Self::open_record(&plan.worktree) else {
            return Ok(());
        };
        let prompt = summarize_prompt(plan, options);
        record.update(|activity| {
            let is_same_conversation = match options.conversation_mode {
                ConversationMode::Normal => false,
                ConversationMode::Continue => true,
                ConversationMode::Resume => {
                    plan.conversation_id.is_some()
                        && plan.conversation_id == activity.conversation_id
                }
            };
            let is_continuation =
                prompt.is_none() && is_same_conversation && activity.agent_id == launch.agent_id;
            if !is_continuation {
                activity.prompt = prompt;
                activity.last_message = None;
            }
            activity.agent_id.clone_from(&launch.agent_id);
            activity.launched_at = launch.launched_at;
            activity.conversation_id.clone_from(&plan.conversation_id);
            activity.changed_at = None;
            activity.has_spawn_failed = false;
            activity.unseen_run_id.clone_from(&launch.run_id);
        })
    }

    /// Makes `session` the latest launch, so that its restart in `conversation_id` keeps its texts.
    pub fn restore_session(session: &Session, conversation_id: Option<String>) -> Result<()> {
        let Some(record) = Self::open_record(&session.worktree) else {
            return Ok(());
        };
        record.update(|activity| {
            activity.agent_id.clone_from(&session.launch.agent_id);
            activity.launched_at = session.launch.launched_at;
            activity.conversation_id = conversation_id;
        })?;
        Self::record_session(session)
    }

    /// Copies the texts of `session`, unless its worktree has had a later launch.
    pub(super) fn record_session(session: &Session) -> Result<()> {
        Self::update_launch(&session.worktree, &session.launch, |activity| {
            activity.prompt.clone_from(&session.prompt);
            activity.last_message.clone_from(&session.last_message);
            activity.changed_at = Some(session.state_changed_at);
            activity.has_spawn_failed = session.spawn_error.is_some();
        })
    }

    /// Records that the user has seen the result of the headless `launch` in `worktree`.
    pub fn mark_run_seen(worktree: &Path, launch: &LaunchRecord) -> Result<()> {
        Self::update_launch(worktree, launch, |activity| {
            activity
                .unseen_run_id
                .take_if(|id| Some(&*id) == launch.run_id.as_ref());
        })
    }

    fn update_launch(
        worktree: &Path,
        launch: &LaunchRecord,
        modify: impl FnOnce(&mut Self),
    ) -> Result<()> {
        // The first check keeps a record from being created, and the second is under its lock.
        let Some(record) =
            Self::open_record(worktree).filter(|record| record.read().is_for_launch(launch))
        else {
            return Ok(());
        };
        record.update(|activity| {
            if activity.is_for_launch(launch) {
                modify(activity);
            }
        })
    }
}

/// Returns the initial prompt of a launch as it is stored.
pub(super) fn summarize_prompt(plan: &LaunchPlan, options: &LaunchOptions) -> Option<String> {
    summarize_text(options.prompt.as_deref()?, &plan.build_redactor())
}

/// Returns the start of `text` on one line and redacted, or `None` if `text` is blank.
pub(super) fn summarize_text(text: &str, redactor: &Redactor) -> Option<String> {
    let text = text.trim_start();
    let redacted = redactor.redact_text(&text[..text.floor_char_boundary(MAX_REDACTED_BYTES)]);
    let line = collapse_whitespace(&redacted);
    (!line.is_empty()).then(|| truncate_end(&line, MAX_SUMMARY_WIDTH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summary_is_one_redacted_and_bounded_line() {
        let mut redactor = Redactor::default();
        redactor.add_configured_variable("API_TOKEN", "f81d4fae7dec11d0");
        let summarize = |text: &str| summarize_text(text, &redactor);

        assert_eq!(
            summarize(" Use\n\tf81d4fae7dec11d0 \x1b").as_deref(),
            Some(r"Use *** \u{1b}")
        );
        assert_eq!(summarize(" \n"), None);
        assert_eq!(summarize(&"é".repeat(99_999)), Some("é".repeat(999) + "…"));
    }
}

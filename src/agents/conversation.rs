//! Finds the conversations that an agent has had in one worktree.
//!
//! An agent's own "continue" option may open the conversation of a sibling worktree, or silently
//! start a new one. So gwt reads the agent's transcripts, checks the directory that each one
//! records, and passes a conversation id.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use strum::{EnumIter, IntoStaticStr};

use super::Environment;
use super::stream::parse_json_line;
use crate::store::to_unix_time;
use crate::text::truncate_end;

const MAX_TITLE_WORDS: usize = 40;
const MAX_TITLE_WIDTH: usize = 200;
const MAX_TRANSCRIPT_BYTES: u64 = 32 << 20;
const MAX_TRANSCRIPT_LINES: usize = 200;

/// Which conversation a launch opens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ConversationMode {
    /// A new conversation.
    #[default]
    Normal,
    /// The latest conversation in the worktree.
    Continue,
    /// A conversation that the user selects.
    Resume,
}

impl ConversationMode {
    /// Returns the name under which the mode is displayed and serialized.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A conversation that can be resumed.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversation {
    /// The agent's id for the conversation. It never starts with a dash.
    pub id: String,
    /// The title or the start of the first prompt, on one line.
    pub title: String,
    /// The Unix time of the last change.
    pub updated_at: u64,
    /// Whether resuming it interactively restores automatic approval, whatever the arguments.
    pub restores_auto_approval: bool,
}

impl Conversation {
    /// Creates a conversation, or returns `None` if `id` is empty or would be parsed as an option.
    pub fn new(id: &str, title: &str, updated_at: u64) -> Option<Self> {
        if id.is_empty() || id.starts_with('-') {
            return None;
        }
        let words: Vec<&str> = title.split_whitespace().take(MAX_TITLE_WORDS).collect();
        Some(Self {
            id: id.into(),
            title: truncate_end(&words.join(" "), MAX_TITLE_WIDTH),
            updated_at,
            restores_auto_approval: false,
        })
    }
}

/// What identifies the conversation in a transcript file.
pub struct TranscriptSummary {
    /// The agent's id for the conversation.
    pub id: String,
    /// The title or the first prompt, of any length.
    pub title: String,
}

/// A request for the newest conversations of a worktree.
pub struct ConversationQuery<'a> {
    /// The directory that the conversations ran in: a worktree, or a subdirectory of one.
    pub worktree: &'a Path,
    /// The maximum number of results.
    pub limit: usize,
    /// The agent's environment, which may relocate its transcripts.
    pub env: &'a Environment,
    /// Runs the agent with the given arguments outside any repository, and returns its output.
    pub run_agent: &'a dyn Fn(&[&str]) -> Result<String>,
}

impl ConversationQuery<'_> {
    /// Returns whether `directory`, as a transcript records it, is the worktree.
    pub fn is_worktree(&self, directory: &str) -> bool {
        directory == self.worktree.to_string_lossy()
    }

    /// Lists the conversations in the transcripts at `paths`, newest first.
    ///
    /// `read_summary` returns `None` to skip a file. No file is read once `limit` is reached.
    pub fn list_newest(
        &self,
        paths: impl IntoIterator<Item = PathBuf>,
        read_summary: impl Fn(&Path) -> Option<TranscriptSummary>,
    ) -> Vec<Conversation> {
        let mut transcripts = Vec::new();
        for path in paths {
            if let Ok(modified_time) = path.metadata().and_then(|metadata| metadata.modified()) {
                transcripts.push((modified_time, path));
            }
        }
        transcripts.sort_by_key(|(modified_time, _)| Reverse(*modified_time));

        let mut seen_ids = HashSet::new();
        let mut conversations = Vec::new();
        for (modified_time, path) in transcripts {
            if conversations.len() == self.limit {
                break;
            }
            let updated_at = to_unix_time(modified_time);
            if let Some(TranscriptSummary { id, title }) = read_summary(&path)
                && let Some(conversation) = Conversation::new(&id, &title, updated_at)
                && seen_ids.insert(id)
            {
                conversations.push(conversation);
            }
        }
        conversations
    }
}

/// Lists the paths of the entries in `directory`, or nothing if it cannot be read.
pub(super) fn list_directory(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path()))
}

/// Reads the first records of the JSON Lines file at `path`. A transcript may be gigabytes long.
pub(super) fn read_first_records(path: &Path) -> impl Iterator<Item = Value> + use<> {
    File::open(path)
        .into_iter()
        .flat_map(|file| BufReader::new(file.take(MAX_TRANSCRIPT_BYTES)).lines())
        .map_while(Result::ok)
        .take(MAX_TRANSCRIPT_LINES)
        .filter_map(|line| parse_json_line(&line).ok())
}

/// Returns the text that the user typed in a message. `content` is a string or an array of blocks.
pub(super) fn extract_user_text(content: &Value) -> Option<String> {
    let candidates = match content {
        Value::Array(blocks) => blocks.iter().map(|block| &block["text"]).collect(),
        _ => vec![content],
    };
    candidates
        .into_iter()
        .filter_map(Value::as_str)
        .find(|text| !is_injected_context(text))
        .map(String::from)
}

/// Returns whether `text` is context that an agent sends as if it were a message from the user.
fn is_injected_context(text: &str) -> bool {
    text.starts_with('<') || text.starts_with("# AGENTS.md")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn id_cannot_be_an_option() {
        assert_eq!(Conversation::new("--yolo", "title", 0), None);
        assert_eq!(Conversation::new("", "title", 0), None);
    }

    #[test]
    fn title_is_joined_into_one_line() {
        let conversation = Conversation::new("id", " Fix\n\tthe  login ", 0).unwrap();

        assert_eq!(conversation.title, "Fix the login");
    }

    #[test]
    fn user_text_skips_injected_context() {
        let content = json!([{"text": "<context/>"}, {"text": "# AGENTS.md"}, {"text": "Fix it"}]);

        assert_eq!(extract_user_text(&content), Some("Fix it".into()));
        assert_eq!(extract_user_text(&json!("Fix it")), Some("Fix it".into()));
        assert_eq!(extract_user_text(&json!("<context/>")), None);
    }
}

//! Finds Copilot CLI's conversations, each of which has a directory in `session-state`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::get_config_directory;
use crate::agents::Conversation;
use crate::agents::conversation::{ConversationQuery, TranscriptSummary, list_directory};
use crate::agents::stream::parse_json_line;

/// The transcript in a session's directory. A session without any message does not have it.
const EVENTS_FILE: &str = "events.jsonl";
const PERMISSIONS_EVENT_TYPE: &str = "session.permissions_changed";

/// The content of a session's `workspace.yaml`.
#[derive(Deserialize)]
struct SessionMetadata {
    id: String,
    cwd: String,
    name: Option<String>,
}

/// Lists the conversations that match `query`.
pub fn list_conversations(query: &ConversationQuery) -> Result<Vec<Conversation>> {
    let sessions_directory = get_config_directory(query.env).join("session-state");
    let transcripts = list_directory(&sessions_directory).map(|session| session.join(EVENTS_FILE));

    let mut conversations = query.list_newest(transcripts, |path| read_summary(query, path));
    for conversation in &mut conversations {
        let events_path = sessions_directory.join(&conversation.id).join(EVENTS_FILE);
        conversation.restores_auto_approval = ends_with_auto_approval(&events_path);
    }
    Ok(conversations)
}

fn read_summary(query: &ConversationQuery, events_path: &Path) -> Option<TranscriptSummary> {
    let text = std::fs::read_to_string(events_path.with_file_name("workspace.yaml")).ok()?;
    let metadata: SessionMetadata = serde_saphyr::from_str(&text).ok()?;
    if !query.is_worktree(&metadata.cwd) {
        return None;
    }
    Some(TranscriptSummary {
        id: metadata.id,
        title: metadata.name.unwrap_or_default(),
    })
}

/// Returns whether the last permission mode in a session's events is other than manual.
///
/// If the file cannot be opened, the mode is assumed to be automatic.
fn ends_with_auto_approval(events_path: &Path) -> bool {
    let Ok(file) = File::open(events_path) else {
        return true;
    };

    let mut is_automatic = false;
    for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if line.contains(PERMISSIONS_EVENT_TYPE)
            && let Ok(event) = parse_json_line(&line)
            && event["type"] == PERMISSIONS_EVENT_TYPE
        {
            // Copilot's versions record the mode under different keys.
            is_automatic = event["data"]["mode"] != "manual"
                && event["data"]["allowAllPermissionMode"] != "off";
        }
    }
    is_automatic
}

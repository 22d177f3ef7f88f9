//! The events of a run. Their serialized form is a contract, which `specs/events.md` describes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AnswerBuffer, Usage};
use crate::text::{get_first_line, truncate_end};

const MAX_ACTIVITY_WIDTH: usize = 160;
/// The keys of a tool's input that say what the call acts on, in order of preference.
const TARGET_KEYS: [&str; 7] = [
    "command",
    "file_path",
    "filePath",
    "path",
    "pattern",
    "url",
    "query",
];

/// One event of a headless run, in a form that is the same for every agent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum RunEvent {
    /// The run has started. `run` and `agent` are ids, and `path` is that of the worktree.
    Started {
        run: String,
        agent: String,
        branch: Option<String>,
        path: String,
    },
    /// The model's reasoning.
    Reasoning { text: String },
    /// A message from the agent, or a part of one.
    Text { text: String },
    /// The agent has called a tool.
    ToolCall {
        id: String,
        name: String,
        input: Value,
    },
    /// The tool call `id` has finished.
    ToolResult {
        id: String,
        /// The output, or only its start if `file` has all of it.
        output: String,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<String>,
    },
    /// The tool call `id` was not permitted.
    Denied {
        id: String,
        name: String,
        reason: String,
    },
    /// The usage since the previous event of this type.
    Usage(Usage),
    /// The run has failed.
    Error { message: String },
    /// The run has succeeded, and `text` is the agent's answer.
    Final {
        #[serde(skip_deserializing)]
        text: Arc<AnswerBuffer>,
        conversation: Option<String>,
    },
    /// Output that gwt does not recognize.
    Other {
        raw: Value,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        stderr: bool,
    },
}

impl RunEvent {
    /// Formats a tool call, a failed call or a denial as one line. Returns `None` for other events.
    pub fn format_tool_activity(&self) -> Option<String> {
        let line = match self {
            Self::ToolCall { name, input, .. } => {
                let target = find_tool_target(input).unwrap_or_default();
                format!("→ {name} {}", get_first_line(target))
            }
            Self::ToolResult {
                output,
                is_error: true,
                ..
            } => format!("  failed: {}", get_first_line(output)),
            Self::Denied { name, reason, .. } => {
                format!("✗ {name} was denied: {}", get_first_line(reason))
            }
            _ => return None,
        };
        Some(truncate_end(line.trim_end(), MAX_ACTIVITY_WIDTH))
    }
}

fn find_tool_target(input: &Value) -> Option<&str> {
    let target = TARGET_KEYS.iter().find_map(|key| input[key].as_str());
    // The input of a file change in Codex is an array of changes.
    target.or(input[0]["path"].as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tool_call_shows_first_line_of_its_target() {
        for (input, expected) in [
            (json!({"path": "a", "command": "ls\npwd"}), "→ tool ls"),
            (json!([{"path": "a.txt"}]), "→ tool a.txt"),
            (json!({"unknown": 1}), "→ tool"),
        ] {
            let event = RunEvent::ToolCall {
                id: "1".into(),
                name: "tool".into(),
                input,
            };
            assert_eq!(event.format_tool_activity().unwrap(), expected);
        }
    }
}

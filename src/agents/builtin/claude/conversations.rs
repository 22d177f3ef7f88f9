//! Finds Claude Code's transcripts, which are at `projects/ENCODED_WORKTREE_PATH/ID.jsonl`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::get_config_directory;
use crate::agents::Conversation;
use crate::agents::conversation::{
    ConversationQuery, TranscriptSummary, extract_user_text, list_directory, read_first_records,
};
use crate::agents::settings::has_extension;

/// Claude Code truncates a longer name of a project directory, and appends a hash.
const MAX_DIRECTORY_NAME_BYTES: usize = 200;

/// Lists the conversations that match `query`.
pub fn list_conversations(query: &ConversationQuery) -> Result<Vec<Conversation>> {
    let directories = list_project_directories(query);
    let transcripts = directories
        .iter()
        .flat_map(|directory| list_directory(directory))
        .filter(|path| has_extension(path, "jsonl"));
    Ok(query.list_newest(transcripts, |path| read_summary(query, path)))
}

/// Lists the directories that may contain transcripts of the worktree.
fn list_project_directories(query: &ConversationQuery) -> Vec<PathBuf> {
    let projects_directory = get_config_directory(query.env).join("projects");
    let name = encode_directory_name(query.worktree);

    let mut directories = match name.get(..MAX_DIRECTORY_NAME_BYTES) {
        None => vec![projects_directory.join(name)],
        Some(truncated_name) => {
            let prefix = projects_directory.join(truncated_name);
            let prefix = prefix.to_string_lossy();
            list_directory(&projects_directory)
                .filter(|directory| directory.to_string_lossy().starts_with(&*prefix))
                .collect()
        }
    };
    // This variable replaces the name, so one directory then has the transcripts of every worktree.
    if let Some(name) = query.env.get("CLAUDE_CODE_PROJECT_DIR_NAME") {
        directories.push(projects_directory.join(name));
    }
    directories
}

/// Replaces each UTF-16 code unit of `worktree` that is not an ASCII letter or digit with a dash.
fn encode_directory_name(worktree: &Path) -> String {
    worktree
        .to_string_lossy()
        .encode_utf16()
        .map(|code_unit| match u8::try_from(code_unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
            _ => '-',
        })
        .collect()
}

fn read_summary(query: &ConversationQuery, path: &Path) -> Option<TranscriptSummary> {
    let mut messages = read_first_records(path)
        .filter(|record| record["type"] == "user")
        .peekable();

    // `a/b` and `a-b` share a project directory, so only the transcript identifies the worktree.
    let first_message = messages.peek()?;
    if first_message["isSidechain"] == true || !query.is_worktree(first_message["cwd"].as_str()?) {
        return None;
    }

    let title = messages.find_map(|message| extract_user_text(&message["message"]["content"]));
    Some(TranscriptSummary {
        id: path.file_stem()?.to_str()?.into(),
        title: title.unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directory_name_has_one_dash_per_code_unit() {
        assert_eq!(
            encode_directory_name(Path::new("/shop.v2/é😀x")),
            "-shop-v2----x"
        );
    }
}

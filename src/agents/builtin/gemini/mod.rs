//! Gemini CLI: its options, transcripts and instructions.

mod permissions;
mod stream;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Builtin, Capabilities, DEFAULTS, HeadlessSpec, StaticArgs};
use crate::agents::conversation::{
    ConversationQuery, TranscriptSummary, extract_user_text, list_directory, read_first_records,
};
use crate::agents::options::OptionSyntax;
use crate::agents::{
    AgentColor, AgentState, CommandBuilder, Conversation, Environment, PermissionLevel,
    SystemInstructions,
};

const MODE_OPTION: &str = "--approval-mode";

/// The description of Gemini CLI.
pub const GEMINI: Builtin = Builtin {
    id: "gemini-cli",
    name: "Gemini CLI",
    program: "gemini",
    npm_package: Some("@google/gemini-cli"),
    color: AgentColor::Magenta,
    model_args: &["-m", "{}"],
    model_aliases: &[
        ("auto", "Auto"),
        ("pro", "Pro"),
        ("flash", "Flash"),
        ("flash-lite", "Flash-Lite"),
    ],
    prompt_args: &["--prompt-interactive={prompt}"],
    get_permission_args,
    enforce_level: permissions::enforce_level,
    list_settings_files: permissions::list_settings_files,
    option_syntax: OptionSyntax::Yargs,
    bypass_options: &["--yolo", "-y"],
    mode_options: &[MODE_OPTION],
    exceeds_level: permissions::exceeds_level,
    nonrestrictive_options: &[
        "-d",
        "--debug",
        "-m",
        "--model",
        "--include-directories",
        "--screen-reader",
        "--skip-trust",
    ],
    list_conversations: Some(list_conversations),
    resume_args: &["--resume", "{}"],
    ignores_prompt_on_resume: true,
    parse_title: Some(parse_title),
    headless: Some(HeadlessSpec {
        leading_args: &["--skip-trust", "-o", "stream-json"],
        prompt_args: &["--prompt={prompt}"],
        unsupported_option: None,
        stream_format: stream::FORMAT,
    }),
    add_instructions,
    ..DEFAULTS
};

fn get_config_directory(env: &Environment) -> PathBuf {
    env.get_directory("GEMINI_CLI_HOME", "").join(".gemini")
}

fn parse_title(title: &str) -> Option<AgentState> {
    match title.chars().next()? {
        '✦' | '⏲' => Some(AgentState::Working),
        '✋' => Some(AgentState::Waiting),
        '◇' => Some(AgentState::Idle),
        _ => None,
    }
}

fn get_permission_args(level: PermissionLevel, _: &Capabilities) -> Option<StaticArgs> {
    match level {
        PermissionLevel::Default => None,
        PermissionLevel::ReadOnly => Some(&[MODE_OPTION, "plan"]),
        PermissionLevel::Ask => Some(&[MODE_OPTION, "default"]),
        PermissionLevel::Edit => Some(&[MODE_OPTION, "auto_edit"]),
        PermissionLevel::Skip => Some(&[MODE_OPTION, "yolo"]),
    }
}

fn list_conversations(query: &ConversationQuery) -> Result<Vec<Conversation>> {
    let config_directory = get_config_directory(query.env);
    let content = std::fs::read(config_directory.join("projects.json")).unwrap_or_default();
    let registry: Value = serde_json::from_slice(&content).unwrap_or_default();
    let worktree = query.worktree.to_string_lossy();
    let Some(project_name) = registry["projects"][&*worktree].as_str() else {
        return Ok(Vec::new());
    };

    let project_directory = config_directory.join("tmp").join(project_name);
    let transcripts = list_directory(&project_directory.join("chats"));
    Ok(query.list_newest(transcripts, read_summary))
}

fn read_summary(path: &Path) -> Option<TranscriptSummary> {
    let mut records = read_first_records(path);
    let session = records.next()?;
    if session["kind"] == "subagent" {
        return None;
    }

    // Every start creates a transcript, but only one that contains a prompt can be resumed.
    let title = records
        .filter(|record| record["type"] == "user")
        .find_map(|record| extract_user_text(&record["content"]))?;
    Some(TranscriptSummary {
        id: session["sessionId"].as_str()?.into(),
        title,
    })
}

fn add_instructions(command: &mut CommandBuilder, instructions: &SystemInstructions) -> bool {
    command.add_instructions_file(instructions, "GEMINI.md");
    let directory = instructions.directory.display();
    command.add_args(&[&format!("--include-directories={directory}")]);
    true
}

//! Codex CLI: its options, models, transcripts and instructions.

mod stream;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{
    Builtin, Capabilities, DEFAULTS, HeadlessSpec, InstallDirectory, ListedModel, ModelListCommand,
    StaticArgs,
};
use crate::agents::conversation::{
    ConversationQuery, TranscriptSummary, extract_user_text, list_directory, read_first_records,
};
use crate::agents::settings::{Checkouts, list_elements};
use crate::agents::{
    AgentColor, AgentState, CommandBuilder, Conversation, Environment, PermissionContext,
    PermissionLevel, SystemInstructions,
};

const BYPASS_OPTION: &str = "--dangerously-bypass-approvals-and-sandbox";
const INSTRUCTIONS_KEY: &str = "developer_instructions";

/// The description of Codex CLI.
pub const CODEX: Builtin = Builtin {
    id: "codex-cli",
    name: "Codex",
    program: "codex",
    npm_package: Some("@openai/codex"),
    install_directories: &[InstallDirectory {
        variable: "CODEX_INSTALL_DIR",
        default: ".local/bin",
        subdirectory: "",
    }],
    color: AgentColor::Cyan,
    model_args: &["-m", "{}"],
    model_list_command: Some(ModelListCommand {
        args: &["debug", "models"],
        parse_output: parse_models,
    }),
    effort_args: &["-c", "model_reasoning_effort=\"{}\""],
    efforts: &["low", "medium", "high", "xhigh"],
    prompt_args: &["--", "{prompt}"],
    get_permission_args,
    enforce_level,
    list_settings_files,
    bypass_options: &[BYPASS_OPTION, "--yolo", "--approve-for-me", "--full-auto"],
    mode_options: &["-s", "--sandbox", "--approvals-reviewer"],
    nonrestrictive_options: &[
        "-m",
        "--model",
        "-i",
        "--image",
        "--search",
        "--add-dir",
        "--no-alt-screen",
        "--no-daemon",
    ],
    // The shared daemon runs commands with the environment of whichever launch started it.
    implicit_flags: &["--no-daemon"],
    list_conversations: Some(list_conversations),
    resume_args: &["resume", "{}"],
    parse_title: Some(parse_title),
    headless: Some(HeadlessSpec {
        leading_args: &["exec", "--json", "-c", "approval_policy=\"never\""],
        prompt_args: &["--", "{prompt}"],
        unsupported_option: Some("-a"),
        stream_format: stream::FORMAT,
    }),
    add_instructions,
    read_user_instructions,
    ..DEFAULTS
};

fn get_config_directory(env: &Environment) -> PathBuf {
    env.get_directory("CODEX_HOME", ".codex")
}

fn get_config_path(env: &Environment) -> PathBuf {
    get_config_directory(env).join("config.toml")
}

fn parse_title(title: &str) -> Option<AgentState> {
    if title.contains("Action Required") {
        return Some(AgentState::Waiting);
    }
    match title.chars().next()? {
        '⠁'..='⣿' => Some(AgentState::Working),
        _ => Some(AgentState::Idle),
    }
}

fn get_permission_args(level: PermissionLevel, _: &Capabilities) -> Option<StaticArgs> {
    match level {
        PermissionLevel::Default => None,
        PermissionLevel::ReadOnly => Some(&["-s", "read-only"]),
        PermissionLevel::Ask => Some(&["-s", "read-only", "-a", "on-request"]),
        PermissionLevel::Edit => Some(&["-s", "workspace-write"]),
        PermissionLevel::Skip => Some(&[BYPASS_OPTION]),
    }
}

/// With `approvals_reviewer = "auto_review"`, a model would approve requests to leave the sandbox.
fn enforce_level(command: &mut CommandBuilder, context: &PermissionContext) -> Result<()> {
    if context.level.is_restricted() && may_set_reviewer(command, context) {
        command.add_args(&["-c", "approvals_reviewer=\"user\""]);
    }
    Ok(())
}

fn may_set_reviewer(command: &CommandBuilder, context: &PermissionContext) -> bool {
    let selects_profile = command.has_option("-p") || command.has_option("--profile");
    let is_in_args = command
        .args
        .iter()
        .any(|arg| arg.contains("approvals_reviewer"));
    let is_in_settings = context
        .settings
        .iter()
        .any(|file| file.content.to_string().contains("\"approvals_reviewer\""));
    selects_profile || is_in_args || is_in_settings
}

fn list_settings_files(env: &Environment, checkouts: &Checkouts) -> Vec<PathBuf> {
    let mut paths = vec!["/etc/codex/config.toml".into(), get_config_path(env)];
    let mut directories = checkouts.list_main_directories();
    directories.extend(checkouts.list_worktree_directories());
    for directory in directories {
        paths.push(directory.join(".codex/config.toml"));
    }
    paths
}

fn parse_models(output: &str) -> Vec<ListedModel> {
    let document: Value = serde_json::from_str(output).unwrap_or_default();
    list_elements(&document["models"])
        .filter(|model| model["visibility"] == "list")
        .filter_map(parse_model)
        .collect()
}

fn parse_model(model: &Value) -> Option<ListedModel> {
    let id = model["slug"].as_str()?;
    let efforts = list_elements(&model["supported_reasoning_levels"])
        .filter_map(|level| level["effort"].as_str())
        .map(String::from)
        .collect();
    Some(ListedModel {
        id: id.into(),
        label: model["display_name"].as_str().unwrap_or(id).into(),
        efforts,
    })
}

fn list_conversations(query: &ConversationQuery) -> Result<Vec<Conversation>> {
    let transcripts = list_directory(&get_config_directory(query.env).join("sessions"))
        .flat_map(|year_directory| list_directory(&year_directory))
        .flat_map(|month_directory| list_directory(&month_directory))
        .flat_map(|day_directory| list_directory(&day_directory));
    Ok(query.list_newest(transcripts, |path| read_summary(query, path)))
}

fn read_summary(query: &ConversationQuery, path: &Path) -> Option<TranscriptSummary> {
    let mut records = read_first_records(path);
    let session = &records.next()?["payload"];
    let is_subagent = session["source"].is_object();
    if is_subagent || !query.is_worktree(session["cwd"].as_str()?) {
        return None;
    }

    let title = records
        .filter(|record| record["payload"]["role"] == "user")
        .find_map(|record| extract_user_text(&record["payload"]["content"]));
    Some(TranscriptSummary {
        id: session["id"].as_str()?.into(),
        title: title.unwrap_or_default(),
    })
}

fn add_instructions(command: &mut CommandBuilder, instructions: &SystemInstructions) -> bool {
    if command
        .args
        .iter()
        .any(|arg| arg.contains(INSTRUCTIONS_KEY))
    {
        return false;
    }

    let text = match instructions.user_instructions {
        Some(user_text) => format!("{user_text}\n\n{}", instructions.text),
        None => instructions.text.to_owned(),
    };
    // A JSON string is a valid TOML string, except that TOML requires DEL to be escaped.
    let quoted_text = Value::from(text).to_string().replace('\x7f', "\\u007f");
    command.add_args(&["-c", &format!("{INSTRUCTIONS_KEY}={quoted_text}")]);
    true
}

fn read_user_instructions(env: &Environment) -> Option<String> {
    let text = std::fs::read_to_string(get_config_path(env)).ok()?;
    let config: Value = toml::from_str(&text).ok()?;
    config[INSTRUCTIONS_KEY].as_str().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_visible_models_are_listed() {
        let output = r#"{"models": [
            {"slug": "large", "display_name": "Large", "visibility": "list",
             "supported_reasoning_levels": [{"effort": "low"}, {"effort": "high"}]},
            {"slug": "internal", "visibility": "hide"}
        ]}"#;

        let expected = ListedModel {
            id: "large".into(),
            label: "Large".into(),
            efforts: vec!["low".into(), "high".into()],
        };
        assert_eq!(parse_models(output), [expected]);
    }

    #[test]
    fn required_action_takes_precedence_over_spinner() {
        assert_eq!(parse_title("⠋ Action Required"), Some(AgentState::Waiting));
        assert_eq!(parse_title("⠋ shop"), Some(AgentState::Working));
        assert_eq!(parse_title("shop"), Some(AgentState::Idle));
        assert_eq!(parse_title(""), None);
    }
}

//! Claude Code: its options, and how it receives instructions and roles.

mod conversations;
mod permissions;
mod stream;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Builtin, Capabilities, DEFAULTS, HeadlessSpec, InstallDirectory, StaticArgs};
use crate::agents::tool_names::list_claude_names;
use crate::agents::{
    AgentColor, AgentState, CommandBuilder, Environment, PermissionLevel, RoleDefinition,
    SystemInstructions, TASK_VARIABLE,
};

const MODE_OPTION: &str = "--permission-mode";
const SKIP_PERMISSIONS_OPTION: &str = "--dangerously-skip-permissions";
const SETTINGS_OPTION: &str = "--settings";
const APPEND_PROMPT_OPTION: &str = "--append-system-prompt";
const SNAPSHOT_OPTION: &str = "--system-prompt-snapshot";
/// The mode that asks, as `--help` quotes it. Older versions call that mode `default`.
const MANUAL_MODE_KEYWORD: &str = "\"manual\"";

/// The description of Claude Code.
pub const CLAUDE: Builtin = Builtin {
    id: "claude-code",
    name: "Claude Code",
    program: "claude",
    npm_package: Some("@anthropic-ai/claude-code"),
    install_directories: &[InstallDirectory {
        variable: "CLAUDE_CONFIG_DIR",
        default: ".claude",
        subdirectory: "local",
    }],
    color: AgentColor::Yellow,
    model_args: &["--model", "{}"],
    model_aliases: &[
        ("opus", "Opus"),
        ("sonnet", "Sonnet"),
        ("haiku", "Haiku"),
        ("fable", "Fable"),
        ("opusplan", "Opus to plan, then Sonnet"),
    ],
    is_vendor_model,
    effort_args: &["--effort", "{}"],
    efforts: &["low", "medium", "high", "xhigh", "max"],
    prompt_args: &["--", "{prompt}"],
    get_permission_args,
    enforce_level: permissions::enforce_level,
    list_settings_files: permissions::list_settings_files,
    list_managed_files: permissions::list_managed_files,
    bypass_options: &[SKIP_PERMISSIONS_OPTION],
    mode_options: &[MODE_OPTION],
    exceeds_level: permissions::exceeds_level,
    nonrestrictive_options: &[
        "--verbose",
        "--debug",
        "-d",
        "--debug-file",
        "--model",
        "--fallback-model",
        "--effort",
        "--name",
        "-n",
        "--add-dir",
        "--ide",
        "--chrome",
        "--autocompact",
        "--ax-screen-reader",
        "--betas",
    ],
    help_keywords: &[MODE_OPTION, MANUAL_MODE_KEYWORD, SNAPSHOT_OPTION],
    versioned_levels: &[PermissionLevel::Ask],
    list_conversations: Some(conversations::list_conversations),
    resume_args: &["--resume", "{}"],
    parse_title: Some(parse_title),
    headless: Some(HeadlessSpec {
        leading_args: &["-p", "--output-format", "stream-json", "--verbose"],
        prompt_args: &["--", "{prompt}"],
        unsupported_option: None,
        stream_format: stream::FORMAT,
    }),
    add_instructions,
    apply_role: Some(apply_role),
    ..DEFAULTS
};

fn get_config_directory(env: &Environment) -> PathBuf {
    env.get_directory("CLAUDE_CONFIG_DIR", ".claude")
}

fn is_vendor_model(model: &str) -> bool {
    let alias = model.trim_end_matches("[1m]");
    matches!(alias, "best" | "default")
        || CLAUDE.has_model_alias(alias)
        || model.starts_with("claude-")
}

fn parse_title(title: &str) -> Option<AgentState> {
    match title.chars().next()? {
        '◐' | '◑' | '⠁'..='⣿' => Some(AgentState::Working),
        '✳' => Some(AgentState::Idle),
        _ => None,
    }
}

fn get_permission_args(level: PermissionLevel, capabilities: &Capabilities) -> Option<StaticArgs> {
    let lacks_manual_mode =
        capabilities.contains(MODE_OPTION) && !capabilities.contains(MANUAL_MODE_KEYWORD);
    match level {
        PermissionLevel::Default => None,
        PermissionLevel::ReadOnly => Some(&[MODE_OPTION, "plan"]),
        PermissionLevel::Ask if lacks_manual_mode => Some(&[MODE_OPTION, "default"]),
        PermissionLevel::Ask => Some(&[MODE_OPTION, "manual"]),
        PermissionLevel::Edit => Some(&[MODE_OPTION, "acceptEdits"]),
        PermissionLevel::Skip => Some(&[SKIP_PERMISSIONS_OPTION]),
    }
}

fn add_instructions(command: &mut CommandBuilder, instructions: &SystemInstructions) -> bool {
    if command.has_option("--append-system-prompt-file") {
        return false;
    }

    // Only the last occurrence of the option counts, so the user's own text has to be extended.
    match command.find_option_value(APPEND_PROMPT_OPTION) {
        Some(value) => command.args[value.arg_index] += &format!("\n\n{}", instructions.text),
        None => command.add_args(&[APPEND_PROMPT_OPTION, instructions.text]),
    }
    if instructions.is_resuming && instructions.capabilities.contains(SNAPSHOT_OPTION) {
        command.add_args(&[SNAPSHOT_OPTION, "off"]);
    }

    // This hook shows the task file to the model again after its context is compacted.
    if instructions.has_task && !command.has_option(SETTINGS_OPTION) {
        let hook = json!({"type": "command", "command": format!("cat \"${TASK_VARIABLE}\"")});
        let settings =
            json!({"hooks": {"SessionStart": [{"matcher": "compact", "hooks": [hook]}]}});
        command.add_args(&[SETTINGS_OPTION, &settings.to_string()]);
    }
    true
}

/// Passes `role` as an inline agent definition, because `--tools` would leave every MCP tool.
///
/// An inline agent has only the tools that it lists, and takes precedence over a file of its name.
fn apply_role(command: &mut CommandBuilder, role: &RoleDefinition) -> Result<bool> {
    let mut definition = json!({
        "description": default_if_empty(&role.description, &role.name),
        "prompt": default_if_empty(&role.body, &role.name),
    });
    if let Some(tools) = &role.tools {
        definition["tools"] = list_claude_names(tools).into();
    }
    if !role.disallowed_tools.is_empty() {
        let names = list_claude_names(&role.disallowed_tools);
        // The definition restricts only this agent; the option restricts its sub-agents too.
        command.add_args(&[&format!("--disallowedTools={}", names.join(","))]);
        definition["disallowedTools"] = names.into();
    }

    command.add_args(&[
        "--agents",
        &json!({&role.name: definition}).to_string(),
        &format!("--agent={}", role.name),
    ]);
    Ok(true)
}

fn default_if_empty<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}

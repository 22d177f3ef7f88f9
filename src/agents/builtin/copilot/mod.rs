//! GitHub Copilot CLI: its options, permission levels, models and instructions.

mod conversations;
mod roles;
mod stream;

use std::path::PathBuf;

use anyhow::Result;

use super::{
    Builtin, Capabilities, DEFAULTS, HeadlessSpec, ListedModel, ModelListCommand, StaticArgs,
};
use crate::agents::options::ParsedOption;
use crate::agents::settings::Checkouts;
use crate::agents::tool_names::{get_tool_name, get_whole_tool};
use crate::agents::{
    AgentColor, CommandBuilder, Environment, PermissionContext, PermissionLevel, SystemInstructions,
};
use crate::error::user_error;
use crate::store::format_path;

/// The variable with a comma-separated list of directories that contain instructions.
const INSTRUCTIONS_VARIABLE: &str = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";

/// The description of GitHub Copilot CLI.
pub const COPILOT: Builtin = Builtin {
    id: "copilot",
    name: "Copilot CLI",
    program: "copilot",
    npm_package: Some("@github/copilot"),
    color: AgentColor::LightBlue,
    model_args: &["--model", "{}"],
    model_aliases: &[("auto", "Auto")],
    is_vendor_model: |model| model.starts_with("claude-"),
    model_list_command: Some(ModelListCommand {
        args: &["help", "config"],
        parse_output: parse_models,
    }),
    effort_args: &["--reasoning-effort", "{}"],
    efforts: &["none", "minimal", "low", "medium", "high", "xhigh", "max"],
    prompt_args: &["--interactive={prompt}"],
    get_permission_args,
    enforce_level,
    list_settings_files,
    bypass_options: &[
        "--allow-all",
        "--yolo",
        "--allow-all-tools",
        "--allow-all-paths",
        "--assisted-approval",
    ],
    mode_options: &["--mode", "--autopilot"],
    exceeds_level,
    nonrestrictive_options: &[
        "--model",
        "--reasoning-effort",
        "--name",
        "-n",
        "--add-dir",
        "--log-level",
        "--log-dir",
        "--banner",
        "--screen-reader",
        "--plain-diff",
        "--mouse",
        "--no-mouse",
        "--no-color",
        "--no-auto-update",
    ],
    list_conversations: Some(conversations::list_conversations),
    resume_args: &["--resume={}"],
    headless: Some(HeadlessSpec {
        leading_args: &["--output-format", "json"],
        prompt_args: &["--prompt={prompt}"],
        unsupported_option: None,
        stream_format: stream::FORMAT,
    }),
    add_instructions,
    apply_role: Some(roles::apply_role),
    find_unenforceable_tool: roles::find_unenforceable_tool,
    ..DEFAULTS
};

fn get_config_directory(env: &Environment) -> PathBuf {
    env.get_directory("COPILOT_HOME", ".copilot")
}

fn get_permission_args(level: PermissionLevel, _: &Capabilities) -> Option<StaticArgs> {
    match level {
        PermissionLevel::Default => None,
        PermissionLevel::ReadOnly => Some(&["--plan"]),
        PermissionLevel::Ask => Some(&[]),
        PermissionLevel::Edit => Some(&["--allow-tool=write"]),
        PermissionLevel::Skip => Some(&["--allow-all"]),
    }
}

fn list_settings_files(env: &Environment, _: &Checkouts) -> Vec<PathBuf> {
    let directory = get_config_directory(env);
    vec![
        directory.join("config.json"),
        directory.join("settings.json"),
    ]
}

fn exceeds_level(option: &ParsedOption, level: PermissionLevel) -> bool {
    level != PermissionLevel::Edit
        && option.name == "--allow-tool"
        && option.list_rules().any(is_broad_rule)
}

/// Returns whether `allow_rule` allows every shell command, or any write.
fn is_broad_rule(allow_rule: &str) -> bool {
    get_whole_tool(allow_rule) == Some("shell") || get_tool_name(allow_rule) == "write"
}

fn enforce_level(command: &mut CommandBuilder, context: &PermissionContext) -> Result<()> {
    if !context.level.is_restricted() {
        return Ok(());
    }
    command.env.unset("COPILOT_ALLOW_ALL");
    command.env.unset("COPILOT_ASSISTED_APPROVAL");

    // No option overrides `defaultPermissionMode`, but a headless run ignores that setting.
    if context.is_headless {
        return Ok(());
    }
    for file in context.settings {
        if let Some(mode) = file.content["defaultPermissionMode"].as_str()
            && mode != "manual"
        {
            return Err(user_error(
                format!(
                    "Copilot CLI cannot be restricted to \"{}\" while {} sets \
                     defaultPermissionMode to \"{mode}\"",
                    context.level,
                    format_path(&file.path)
                ),
                "Run `copilot config --rm defaultPermissionMode`, or use --permissions default.",
            ));
        }
    }
    Ok(())
}

/// Parses the list that follows the `model` setting in `help`.
fn parse_models(help: &str) -> Vec<ListedModel> {
    help.lines()
        .map(str::trim)
        .skip_while(|line| !line.starts_with("`model`"))
        .skip(1)
        .map_while(|line| line.strip_prefix("- \"")?.strip_suffix('"'))
        .map(ListedModel::from_id)
        .collect()
}

fn add_instructions(command: &mut CommandBuilder, instructions: &SystemInstructions) -> bool {
    command.add_instructions_file(instructions, "gwt.instructions.md");

    let existing_value = command
        .get_variable(INSTRUCTIONS_VARIABLE)
        .unwrap_or_default();
    let mut directories: Vec<&str> = existing_value
        .split(',')
        .filter(|directory| !directory.is_empty() && !instructions.is_generated_path(directory))
        .collect();
    let generated_directory = instructions.directory.to_string_lossy();
    directories.push(&generated_directory);

    command
        .env
        .set(INSTRUCTIONS_VARIABLE, directories.join(","));
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_are_the_list_under_the_model_setting() {
        let help = r#"
            `theme`: the theme
              - "dark"
            `model`: the model
              - "small"
              - "large"

            `mouse`: the mouse
              - "on"
        "#;

        assert_eq!(
            parse_models(help),
            ["small", "large"].map(ListedModel::from_id)
        );
    }
}

//! Keeps Claude Code within a permission level where `--permission-mode` alone does not.
//!
//! The settings files of the user and the repository are overridden with `--settings`. Managed
//! settings take precedence over that option, so the tools that they allow are disallowed instead.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::{SETTINGS_OPTION, get_config_directory};
use crate::agents::conversation::list_directory;
use crate::agents::options::ParsedOption;
use crate::agents::settings::{Checkouts, SettingsScope, has_extension, list_strings};
use crate::agents::tool_names::{get_tool_name, get_whole_tool};
use crate::agents::{
    AgentSettings, CommandBuilder, Environment, PermissionContext, PermissionLevel,
};
use crate::error::user_error;

const SHELL_TOOLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];
const EDIT_TOOLS: [&str; 3] = ["Edit", "Write", "NotebookEdit"];
const MANAGED_DIRECTORY: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Lists the settings files of the user and the repository.
pub fn list_settings_files(env: &Environment, checkouts: &Checkouts) -> Vec<PathBuf> {
    let mut paths = vec![get_config_directory(env).join("settings.json")];
    // A file that Claude Code does not load can only add overrides, so no ancestor is omitted.
    for directory in checkouts.list_worktree_directories() {
        paths.push(directory.join(".claude/settings.json"));
        paths.push(directory.join(".claude/settings.local.json"));
    }
    for directory in checkouts.list_main_directories() {
        paths.push(directory.join(".claude/settings.local.json"));
    }
    paths
}

/// Lists the settings files of an administrator.
pub fn list_managed_files(env: &Environment) -> Vec<PathBuf> {
    // This is the cache of the settings from an organization's server.
    let mut paths = vec![get_config_directory(env).join("remote-settings.json")];
    paths.extend(list_managed_files_in(Path::new(MANAGED_DIRECTORY)));
    if let Some(directory) = env.get("CLAUDE_CODE_MANAGED_SETTINGS_PATH") {
        paths.extend(list_managed_files_in(Path::new(&directory)));
    }
    paths
}

fn list_managed_files_in(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = list_directory(&directory.join("managed-settings.d"))
        .filter(|path| has_extension(path, "json"))
        .collect();
    paths.sort();
    paths.insert(0, directory.join("managed-settings.json"));
    paths
}

/// Returns whether `option` allows more than the restricted `level`.
pub fn exceeds_level(option: &ParsedOption, level: PermissionLevel) -> bool {
    if level == PermissionLevel::Edit {
        return false;
    }
    match option.name.as_str() {
        "--allowedTools" | "--allowed-tools" => option
            .list_rules()
            .any(|rule| is_broad_rule(rule, PermissionLevel::Ask)),
        "--managed-settings" => true,
        _ => false,
    }
}

/// Adds the arguments that override each setting that would exceed `context.level`.
pub fn enforce_level(command: &mut CommandBuilder, context: &PermissionContext) -> Result<()> {
    let level = context.level;
    if !matches!(level, PermissionLevel::ReadOnly | PermissionLevel::Ask) {
        return Ok(());
    }

    let mut disallowed_tools = list_managed_grants(context);
    // Only the last `--settings` counts, so an existing one has to be extended.
    if let Some(value) = command.find_option_value(SETTINGS_OPTION) {
        if let Ok(inline_settings) = serde_json::from_str::<Map<_, _>>(&value.text) {
            let original = Value::Object(inline_settings);
            let settings = add_overrides(&original, context);
            if settings != original {
                let arg = &mut command.args[value.arg_index];
                *arg = arg.replace(&value.text, &settings.to_string());
            }
        } else if level == PermissionLevel::ReadOnly {
            // The value is a path. The file's API keys must not be copied to the command line.
            disallowed_tools = SHELL_TOOLS.into();
        } else {
            check_settings_file(&value.text, context)?;
        }
    } else {
        let settings = add_overrides(&Value::Null, context);
        if !settings.is_null() {
            command.add_args(&[SETTINGS_OPTION, &settings.to_string()]);
        }
    }

    if !disallowed_tools.is_empty() {
        command.add_args(&[&format!("--disallowedTools={}", disallowed_tools.join(","))]);
    }
    Ok(())
}

/// Fails if `--settings PATH` would need an override, for its own content or for another file's.
fn check_settings_file(path: &str, context: &PermissionContext) -> Result<()> {
    let original = AgentSettings::load(context.cwd.join(path), SettingsScope::User)
        .map(|file| file.content)
        .filter(Value::is_object)
        .unwrap_or_default();
    if add_overrides(&original, context) != original {
        return Err(user_error(
            format!(
                "Claude Code's settings allow more than the level \"{}\", and {SETTINGS_OPTION} \
                 FILE keeps gwt from overriding them",
                context.level
            ),
            "Remove that argument, or use --permissions default.",
        ));
    }
    Ok(())
}

/// Lists the tools that managed settings allow beyond the level, despite any `--settings`.
fn list_managed_grants<'a>(context: &PermissionContext<'a>) -> Vec<&'a str> {
    let layers: Vec<&Value> = context
        .settings
        .iter()
        .filter(|file| file.is_managed())
        .map(|file| &file.content)
        .collect();

    let mut tools = Vec::new();
    let ignores_other_rules = layers
        .iter()
        .any(|layer| layer["allowManagedPermissionRulesOnly"] == true);
    if ignores_other_rules {
        tools = list_broad_rules(&layers, context.level);
    }
    if layers
        .iter()
        .any(|layer| auto_approves_commands(layer, context.level))
    {
        tools.extend(SHELL_TOOLS);
    }
    tools
}

fn auto_approves_commands(settings: &Value, level: PermissionLevel) -> bool {
    settings["sandbox"]["autoAllowBashIfSandboxed"] == true
        || (level == PermissionLevel::ReadOnly && settings["useAutoModeDuringPlan"] == true)
}

/// Returns `original`, an object or null, with an override for each setting that exceeds the level.
fn add_overrides(original: &Value, context: &PermissionContext) -> Value {
    let mut layers: Vec<&Value> = context.settings.iter().map(|file| &file.content).collect();
    layers.push(original);

    let mut settings = original.clone();
    if context.level == PermissionLevel::ReadOnly {
        // Otherwise a classifier model approves commands in plan mode.
        settings["useAutoModeDuringPlan"] = false.into();
    }

    let has_sandbox = layers
        .iter()
        .any(|layer| layer["sandbox"]["enabled"] == true);
    if has_sandbox {
        ensure_section(&mut settings, "sandbox")["autoAllowBashIfSandboxed"] = false.into();
    }

    // An `ask` rule takes precedence over an `allow` rule.
    let original_ask_rules: Vec<_> = list_strings(&original["permissions"]["ask"]).collect();
    let mut ask_rules = list_broad_rules(&layers, context.level);
    ask_rules.retain(|rule| !original_ask_rules.contains(rule));
    if !ask_rules.is_empty() {
        ask_rules.extend(original_ask_rules);
        ensure_section(&mut settings, "permissions")["ask"] = ask_rules.into();
    }
    settings
}

/// Lists the `allow` rules of `layers` that exceed `level`, sorted and without duplicates.
fn list_broad_rules<'a>(layers: &[&'a Value], level: PermissionLevel) -> Vec<&'a str> {
    let rules: BTreeSet<_> = layers
        .iter()
        .flat_map(|&layer| list_strings(&layer["permissions"]["allow"]))
        .filter(|rule| is_broad_rule(rule, level))
        .collect();
    rules.into_iter().collect()
}

/// Returns whether `allow_rule` exceeds `level`.
///
/// Plan mode blocks edits whatever the rules say, and a rule for particular commands counts as the
/// user's approval of them.
fn is_broad_rule(allow_rule: &str, level: PermissionLevel) -> bool {
    let allows_any_command =
        get_whole_tool(allow_rule).is_some_and(|tool| SHELL_TOOLS.contains(&tool));
    let allows_edits = EDIT_TOOLS.contains(&get_tool_name(allow_rule));
    allows_any_command || (level == PermissionLevel::Ask && allows_edits)
}

/// Returns the object at `key` in `settings`, after replacing any other value with an empty one.
fn ensure_section<'a>(settings: &'a mut Value, key: &str) -> &'a mut Value {
    let section = &mut settings[key];
    if !section.is_object() {
        *section = Map::new().into();
    }
    section
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broad_rules_depend_on_level() {
        let settings = serde_json::json!({
            "permissions": {"allow": ["Read", "Bash(npm test)", "Edit(src/**)", "Bash(*)"]},
        });

        assert_eq!(
            list_broad_rules(&[&settings], PermissionLevel::Ask),
            ["Bash(*)", "Edit(src/**)"]
        );
        assert_eq!(
            list_broad_rules(&[&settings], PermissionLevel::ReadOnly),
            ["Bash(*)"]
        );
    }
}

//! Keeps Gemini CLI within a permission level where `--approval-mode` alone does not.
//!
//! gwt generates a policy file, and passes it together with the user's own policies.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::get_config_directory;
use crate::agents::options::ParsedOption;
use crate::agents::settings::{Checkouts, list_strings};
use crate::agents::tool_names::{get_tool_name, get_whole_tool};
use crate::agents::{
    CommandBuilder, Environment, GeneratedFile, PermissionContext, PermissionLevel,
};
use crate::error::user_error;
use crate::store::compute_digest;

const POLICY_OPTION: &str = "--policy";
const SHELL_TOOL: &str = "run_shell_command";
const RESTRICTED_TOOLS: [&str; 3] = ["write_file", "replace", SHELL_TOOL];
const SYSTEM_DIRECTORY: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli"
} else {
    "/etc/gemini-cli"
};

/// A headless model may enter and exit plan mode without approval, and exiting selects `yolo`.
const DENY_MODE_SWITCH: &str = r#"[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999
denyMessage = "The permission level of this run is fixed. Give a plan as your answer."
"#;

/// The user's `allow` rules take precedence over plan mode's own `deny` rule.
const DENY_SHELL_IN_PLAN_MODE: &str = r#"[[rule]]
toolName = "run_shell_command"
decision = "deny"
priority = 999
modes = ["plan"]
"#;

/// The priority is above that of `tools.allowed`, and below that of `tools.exclude`.
const ASK_IN_DEFAULT_MODE: &str = r#"[[rule]]
toolName = "{}"
decision = "ask_user"
priority = 350
modes = ["default"]
"#;

/// Lists the settings files of the system, the user and the repository.
pub fn list_settings_files(env: &Environment, checkouts: &Checkouts) -> Vec<PathBuf> {
    vec![
        get_system_path(
            env,
            "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
            "system-defaults.json",
        ),
        get_config_directory(env).join("settings.json"),
        checkouts.get_cwd().join(".gemini/settings.json"),
        get_system_path(env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json"),
    ]
}

/// Returns the path in `variable`, or else `default_name` in the system's settings directory.
fn get_system_path(env: &Environment, variable: &str, default_name: &str) -> PathBuf {
    match env.get(variable) {
        Some(path) => path.into(),
        None => Path::new(SYSTEM_DIRECTORY).join(default_name),
    }
}

/// Returns whether `option` allows more than the restricted `level`.
pub fn exceeds_level(option: &ParsedOption, level: PermissionLevel) -> bool {
    if level == PermissionLevel::Edit {
        return false;
    }
    match option.name.as_str() {
        "--allowed-tools" => option.list_rules().any(allows_restricted_tool),
        // An administrator's policy takes precedence over gwt's.
        "--admin-policy" => true,
        _ => false,
    }
}

fn allows_restricted_tool(rule: &str) -> bool {
    RESTRICTED_TOOLS
        .iter()
        .any(|tool| allows_whole_tool(rule, tool))
}

/// Gemini CLI ignores the pattern in a rule for any tool but the shell.
fn allows_whole_tool(rule: &str, tool: &str) -> bool {
    if rule == "*" {
        true
    } else if tool == SHELL_TOOL {
        matches!(get_whole_tool(rule), Some(SHELL_TOOL | "ShellTool"))
    } else {
        get_tool_name(rule) == tool
    }
}

/// Adds a policy file that keeps `command` within `context.level`, if one is needed.
pub fn enforce_level(command: &mut CommandBuilder, context: &PermissionContext) -> Result<()> {
    let policy = build_policy(context);
    if policy.is_empty() {
        return Ok(());
    }

    let policy_path = context
        .files_directory
        .join(&compute_digest([&policy])[..16])
        .join("policy.toml");
    let mut paths = vec![policy_path.to_string_lossy().into_owned()];
    // The option replaces the user's policies, unless the user has replaced them already.
    if !command.has_option(POLICY_OPTION) {
        paths.extend(list_user_policy_paths(&command.env, context));
    }

    for path in paths {
        if path.contains(',') {
            return Err(user_error(
                format!(
                    "Gemini CLI cannot load the policy {path}, because it splits the path at the \
                     comma"
                ),
                "Use another agent, or a directory whose path has no comma.",
            ));
        }
        command.add_args(&[&format!("{POLICY_OPTION}={path}")]);
    }
    command.files.push(GeneratedFile {
        path: policy_path,
        content: policy,
    });
    Ok(())
}

fn build_policy(context: &PermissionContext) -> String {
    let mut policy = String::new();
    if context.is_headless && context.level != PermissionLevel::Skip {
        policy.push_str(DENY_MODE_SWITCH);
    }
    if context.level == PermissionLevel::ReadOnly {
        policy.push_str(DENY_SHELL_IN_PLAN_MODE);
    }
    if context.level == PermissionLevel::Ask {
        let rules = list_allow_rules(context);
        for tool in RESTRICTED_TOOLS {
            if rules.iter().any(|rule| allows_whole_tool(rule, tool)) {
                policy.push_str(&ASK_IN_DEFAULT_MODE.replace("{}", tool));
            }
        }
    }
    policy
}

fn list_allow_rules<'a>(context: &PermissionContext<'a>) -> Vec<&'a str> {
    let mut rules = Vec::new();
    for file in context.settings {
        let tools = &file.content["tools"];
        rules.extend(list_strings(&tools["allowed"]));
        // `tools.core` selects the available tools, and allows them too.
        rules.extend(list_strings(&tools["core"]));
    }
    rules
}

/// Lists the policies that Gemini CLI would load without `--policy`.
fn list_user_policy_paths(env: &Environment, context: &PermissionContext) -> Vec<String> {
    let mut paths = Vec::new();
    for file in context.settings {
        // In an interactive launch, only Gemini CLI knows whether the repository is trusted.
        if file.is_from_repository() && !context.is_headless {
            continue;
        }
        for template in list_strings(&file.content["policyPaths"]) {
            paths.push(expand_variables(template, env));
        }
    }

    if paths.is_empty() {
        let default_directory = get_config_directory(env).join("policies");
        paths.push(default_directory.to_string_lossy().into_owned());
    }
    paths
}

/// Expands `$NAME` and `${NAME}`, which Gemini CLI does in its settings but not in its arguments.
fn expand_variables(template: &str, env: &Environment) -> String {
    let mut segments = template.split('$');
    let mut path = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let (name, rest) = split_variable_name(segment);
        if let Some(value) = env.get(name) {
            path.push_str(&value.to_string_lossy());
            path.push_str(rest);
        } else {
            path.push('$');
            path.push_str(segment);
        }
    }
    path
}

/// Splits `text`, which follows a `$`, into the variable's name and the text after the reference.
fn split_variable_name(text: &str) -> (&str, &str) {
    if let Some(after_brace) = text.strip_prefix('{')
        && let Some(parts) = after_brace.split_once('}')
    {
        return parts;
    }
    let name_length = text
        .find(|character: char| !character.is_alphanumeric() && character != '_')
        .unwrap_or(text.len());
    text.split_at(name_length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_set_variables_are_expanded() {
        let mut env = Environment::default();
        env.set("ROOT", "/srv");
        env.unset("MISSING");

        assert_eq!(
            expand_variables("$ROOT/a${ROOT}b/$MISSING/${MISSING}", &env),
            "/srv/a/srvb/$MISSING/${MISSING}"
        );
    }

    #[test]
    fn pattern_narrows_only_the_shell_tool() {
        assert!(!allows_restricted_tool("run_shell_command(git)"));
        assert!(allows_restricted_tool("write_file(docs)"));
        assert!(allows_restricted_tool("ShellTool"));
    }
}

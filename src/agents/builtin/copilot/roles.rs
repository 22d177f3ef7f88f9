//! Restricts Copilot CLI to the tools of a role.

use anyhow::Result;

use crate::agents::tool_names::{ALL_MCP_TOOLS, Tool, includes_tool, list_claude_names};
use crate::agents::{CommandBuilder, RoleDefinition};
use crate::error::user_error;

const AVAILABLE_TOOLS_OPTION: &str = "--available-tools";

/// Adds the option that restricts `command` to the tools of `role`.
///
/// Returns `false`, because the role's instructions have to be added separately.
pub fn apply_role(command: &mut CommandBuilder, role: &RoleDefinition) -> Result<bool> {
    if role.restricts_tools() && command.has_option(AVAILABLE_TOOLS_OPTION) {
        return Err(user_error(
            format!(
                "the argument {AVAILABLE_TOOLS_OPTION} would override the tools of the role {}",
                role.name
            ),
            "Remove the argument, or launch without the role.",
        ));
    }

    let excluded_names = list_excluded_names(role);
    if let Some(tools) = &role.tools {
        // Copilot ignores `--excluded-tools` if it has a list of available tools.
        let mut names = list_copilot_names(&remove_disallowed(tools, &role.disallowed_tools));
        names.retain(|name| !excluded_names.contains(name));
        if names.is_empty() {
            // An empty list would mean no restriction.
            names.push("none".into());
        }
        command.add_args(&[&format!("{AVAILABLE_TOOLS_OPTION}={}", names.join(","))]);
    } else if !excluded_names.is_empty() {
        command.add_args(&[&format!("--excluded-tools={}", excluded_names.join(","))]);
    }
    Ok(false)
}

fn list_excluded_names(role: &RoleDefinition) -> Vec<String> {
    let mut names = list_copilot_names(&role.disallowed_tools);
    if names.iter().any(|name| name == "edit" || name == "create") {
        // With some models, one of these tools replaces both `edit` and `create`.
        names.extend(["apply_patch".into(), "str_replace_editor".into()]);
    }
    names
}

/// Returns the `entries` that refer to none of the `disallowed_entries`.
fn remove_disallowed(entries: &[String], disallowed_entries: &[String]) -> Vec<String> {
    let disallowed_names = list_claude_names(disallowed_entries);
    let mut entries = entries.to_vec();
    entries.retain(|entry| {
        !list_claude_names(std::slice::from_ref(entry))
            .iter()
            .any(|name| includes_tool(&disallowed_names, name))
    });
    entries
}

/// Translates `entries` to Copilot's tool names.
fn list_copilot_names(entries: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for entry in entries {
        match Tool::parse(entry) {
            Tool::Known(tools) => {
                for tool in tools {
                    names.extend(tool.copilot.iter().map(|&name| name.to_owned()));
                }
            }
            Tool::Mcp { server, tool } => match tool {
                Some(tool) => names.push(format!("{server}-{tool}")),
                None => names.push(server.into()),
            },
            Tool::Other(name) => names.push(name.into()),
        }
    }
    names.dedup();
    names
}

/// Returns an entry of `role` that Copilot has no name for.
///
/// Such an entry is one sub-agent, all MCP servers, or one tool to remove from an allowed server.
pub fn find_unenforceable_tool(role: &RoleDefinition) -> Option<String> {
    let allowed_tools = list_claude_names(role.tools.as_deref().unwrap_or_default());
    if let Some(pattern) = allowed_tools.iter().find(|tool| tool.contains('(')) {
        return Some(pattern.clone());
    }

    for tool in list_claude_names(&role.disallowed_tools) {
        let is_allowed_by_server =
            includes_tool(&allowed_tools, &tool) && !allowed_tools.contains(&tool);
        if tool == ALL_MCP_TOOLS || is_allowed_by_server {
            return Some(tool);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::{Agent, Environment};

    fn create_role(tools: Option<&[&str]>, disallowed_tools: &[&str]) -> RoleDefinition {
        let to_strings = |tools: &[&str]| tools.iter().map(|&tool| tool.to_owned()).collect();
        RoleDefinition {
            tools: tools.map(to_strings),
            disallowed_tools: to_strings(disallowed_tools),
            ..RoleDefinition::default()
        }
    }

    fn build_args(role: &RoleDefinition) -> Vec<String> {
        let agent = Agent::stub_builtin("copilot");
        let mut command = CommandBuilder::new(&agent, Vec::new(), Environment::default());
        apply_role(&mut command, role).unwrap();
        command.args
    }

    #[test]
    fn disallowed_tools_are_removed_from_available_tools() {
        let role = create_role(Some(&["Read", "Grep", "Edit", "db/query"]), &["Edit"]);

        assert_eq!(
            build_args(&role),
            ["--available-tools=view,grep,rg,db-query"]
        );
    }

    #[test]
    fn empty_tool_list_allows_nothing() {
        let role = create_role(Some(&[]), &[]);

        assert_eq!(build_args(&role), ["--available-tools=none"]);
    }

    #[test]
    fn excluding_write_excludes_combined_edit_tools() {
        assert_eq!(
            build_args(&create_role(None, &["Write"])),
            ["--excluded-tools=create,apply_patch,str_replace_editor"]
        );
    }

    #[test]
    fn tool_cannot_be_removed_from_allowed_server() {
        let role = create_role(Some(&["db/*"]), &["db/drop"]);

        assert_eq!(find_unenforceable_tool(&role).unwrap(), "mcp__db__drop");
    }
}

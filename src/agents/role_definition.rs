//! The part of a role that is passed to an agent: its instructions and its tool lists.

use super::tool_names::{includes_tool, list_claude_names, may_reach_tool};

/// The instructions and tool restrictions of a role.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoleDefinition {
    /// The name in the front matter, or else the stem of the file name.
    pub name: String,
    /// The description in the front matter, which may be empty.
    pub description: String,
    /// The instructions, which follow the front matter.
    pub body: String,
    /// The allowed tools. `None` allows all of them.
    pub tools: Option<Vec<String>>,
    /// The tools that are removed even if `tools` lists them.
    pub disallowed_tools: Vec<String>,
}

impl RoleDefinition {
    /// Returns whether the role has a list of allowed or disallowed tools.
    pub fn restricts_tools(&self) -> bool {
        self.tools.is_some() || !self.disallowed_tools.is_empty()
    }

    /// Returns whether `other` certainly permits every tool that this role permits.
    pub fn is_within(&self, other: &Self) -> bool {
        let allowed_tools = self.tools.as_deref().map(list_claude_names);
        if let Some(other_tools) = other.tools.as_deref().map(list_claude_names) {
            let Some(tools) = &allowed_tools else {
                return false;
            };
            if !tools.iter().all(|tool| includes_tool(&other_tools, tool)) {
                return false;
            }
        }

        let disallowed_tools = list_claude_names(&self.disallowed_tools);
        for tool in list_claude_names(&other.disallowed_tools) {
            let is_reachable = allowed_tools
                .as_ref()
                .is_none_or(|tools| may_reach_tool(tools, &tool));
            if is_reachable && !includes_tool(&disallowed_tools, &tool) {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allow_tools(tools: &[&str]) -> RoleDefinition {
        RoleDefinition {
            tools: Some(tools.iter().map(|&tool| tool.into()).collect()),
            ..RoleDefinition::default()
        }
    }

    fn disallow_tool(tool: &str) -> RoleDefinition {
        RoleDefinition {
            disallowed_tools: vec![tool.into()],
            ..RoleDefinition::default()
        }
    }

    #[test]
    fn subset_of_allowed_tools_is_within() {
        let other = allow_tools(&["Read", "Grep"]);

        assert!(allow_tools(&["view"]).is_within(&other));
        assert!(!allow_tools(&["Read", "Bash"]).is_within(&other));
        assert!(!RoleDefinition::default().is_within(&other));
    }

    #[test]
    fn disallowed_tool_must_be_omitted_or_disallowed() {
        let other = disallow_tool("Bash");

        assert!(allow_tools(&["Read"]).is_within(&other));
        assert!(disallow_tool("Bash").is_within(&other));
        assert!(!disallow_tool("Edit").is_within(&other));
    }

    #[test]
    fn subagent_can_reach_disallowed_tool() {
        assert!(!allow_tools(&["Agent"]).is_within(&disallow_tool("Bash")));
    }
}

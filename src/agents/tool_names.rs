//! Parses and translates the tool names in roles and permission rules.
//!
//! A role may use the names of Claude Code or those of Copilot. Names are compared only after
//! translation to those of Claude Code.

/// The pattern for every MCP tool. Claude Code accepts it in a list of disallowed tools, and
/// ignores it in a list of allowed ones.
pub const ALL_MCP_TOOLS: &str = "mcp__*";

/// The names that one built-in tool has in different agents.
pub struct ToolNames {
    /// The name in Claude Code.
    pub claude: &'static str,
    /// The tools that do the same work in Copilot.
    pub copilot: &'static [&'static str],
    /// The names of the tool's category in a Copilot role.
    categories: &'static [&'static str],
}

impl ToolNames {
    const fn new(
        claude: &'static str,
        copilot: &'static [&'static str],
        categories: &'static [&'static str],
    ) -> Self {
        Self {
            claude,
            copilot,
            categories,
        }
    }

    fn contains(&self, name: &str) -> bool {
        self.claude == name || self.copilot.contains(&name) || self.categories.contains(&name)
    }
}

static KNOWN_TOOLS: [ToolNames; 11] = [
    ToolNames::new("Read", &["view"], &["read"]),
    ToolNames::new("Edit", &["edit"], &["edit"]),
    ToolNames::new("Write", &["create"], &["edit"]),
    ToolNames::new("Grep", &["grep", "rg"], &["search"]),
    ToolNames::new("Glob", &["glob"], &["search"]),
    ToolNames::new(
        "Bash",
        &["bash", "read_bash", "write_bash", "stop_bash", "list_bash"],
        &["execute", "shell"],
    ),
    ToolNames::new("WebFetch", &["web_fetch"], &["web"]),
    ToolNames::new("WebSearch", &["web_search"], &["web"]),
    ToolNames::new("Task", &["task"], &["agent"]),
    ToolNames::new("Agent", &["task"], &["agent"]),
    ToolNames::new("TodoWrite", &["update_todo"], &["todo"]),
];

/// What an entry in a role's tool list refers to.
pub enum Tool<'a> {
    /// One built-in tool, or several if the entry is a category.
    Known(Vec<&'static ToolNames>),
    /// One tool of an MCP server, or all of its tools if `tool` is `None`.
    Mcp {
        server: &'a str,
        tool: Option<&'a str>,
    },
    /// An unknown name, or a name with a pattern. It is passed on unchanged.
    Other(&'a str),
}

impl<'a> Tool<'a> {
    /// Parses `entry`, in the spelling of either Claude Code or Copilot.
    pub fn parse(entry: &'a str) -> Self {
        if entry.contains('(') {
            return Self::Other(entry);
        }
        if let Some((server, tool)) = split_mcp_name(entry) {
            let tool = (tool != "*").then_some(tool);
            return Self::Mcp { server, tool };
        }

        let known_tools: Vec<_> = KNOWN_TOOLS
            .iter()
            .filter(|names| names.contains(entry))
            .collect();
        if known_tools.is_empty() {
            Self::Other(entry)
        } else {
            Self::Known(known_tools)
        }
    }
}

/// Splits `mcp__SERVER__TOOL`, `mcp__SERVER` or `SERVER/TOOL` into the server and the tool.
fn split_mcp_name(entry: &str) -> Option<(&str, &str)> {
    match entry.strip_prefix("mcp__") {
        Some(rest) => Some(rest.split_once("__").unwrap_or((rest, "*"))),
        None => entry.split_once('/'),
    }
}

/// Returns the name of the tool in an `entry` such as `Bash(git:*)`, without its pattern.
pub fn get_tool_name(entry: &str) -> &str {
    entry.split_once('(').map_or(entry, |(name, _)| name)
}

/// Returns the tool's name, if `entry` has no pattern or one that matches every call.
pub fn get_whole_tool(entry: &str) -> Option<&str> {
    let Some((name, rest)) = entry.split_once('(') else {
        return Some(entry);
    };
    match rest.strip_suffix(')').unwrap_or(rest).trim() {
        "" | "*" | ":*" | "*:*" | "**" | "**/*" | "domain:*" => Some(name),
        _ => None,
    }
}

/// Returns whether `entry` is the tool that starts a sub-agent.
pub fn is_subagent_tool(entry: &str) -> bool {
    matches!(get_tool_name(entry), "Agent" | "Task")
}

/// Translates `entries` to Claude Code's names. A whole MCP server becomes `mcp__SERVER__*`.
pub fn list_claude_names(entries: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for entry in entries {
        match Tool::parse(entry) {
            Tool::Known(tools) => names.extend(tools.iter().map(|tool| tool.claude.to_owned())),
            Tool::Mcp {
                server: "*",
                tool: None,
            } => names.push(ALL_MCP_TOOLS.into()),
            Tool::Mcp { server, tool } => {
                names.push(format!("mcp__{server}__{}", tool.unwrap_or("*")));
            }
            Tool::Other(name) => names.push(name.into()),
        }
    }
    names
}

/// Returns whether `names` has `tool` or its whole MCP server. Both use Claude Code's names.
pub fn includes_tool(names: &[String], tool: &str) -> bool {
    names
        .iter()
        .any(|name| name == tool || (name != ALL_MCP_TOOLS && matches_mcp_wildcard(name, tool)))
}

/// Returns whether `names` overlaps `tool` or allows a sub-agent, which has tools of its own.
pub fn may_reach_tool(names: &[String], tool: &str) -> bool {
    includes_tool(names, tool)
        || names
            .iter()
            .any(|name| is_subagent_tool(name) || matches_mcp_wildcard(tool, name))
}

fn matches_mcp_wildcard(pattern: &str, tool: &str) -> bool {
    pattern.starts_with("mcp__")
        && pattern
            .strip_suffix('*')
            .is_some_and(|prefix| tool.starts_with(prefix))
}

/// Splits `text` at the commas and whitespace outside parentheses.
pub fn split_tool_entries(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let entries = text.split(move |character: char| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character == ',' || character.is_whitespace())
    });
    entries.filter(|entry| !entry.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate_entries(text: &str) -> Vec<String> {
        let entries: Vec<_> = split_tool_entries(text).map(String::from).collect();
        list_claude_names(&entries)
    }

    #[test]
    fn entries_are_not_split_inside_parentheses() {
        let entries: Vec<_> = split_tool_entries("Read, Agent(a, b)  Bash(npm test)").collect();

        assert_eq!(entries, ["Read", "Agent(a, b)", "Bash(npm test)"]);
    }

    #[test]
    fn copilot_names_and_categories_are_translated() {
        assert_eq!(
            translate_entries("view search shell Custom"),
            ["Read", "Grep", "Glob", "Bash", "Custom"]
        );
    }

    #[test]
    fn mcp_names_are_normalized() {
        assert_eq!(
            translate_entries("db/query db/* mcp__db mcp__*"),
            ["mcp__db__query", "mcp__db__*", "mcp__db__*", "mcp__*"]
        );
    }

    #[test]
    fn server_wildcard_includes_only_its_tools() {
        let names = ["mcp__db__*".to_owned(), ALL_MCP_TOOLS.to_owned()];

        assert!(includes_tool(&names, "mcp__db__query"));
        assert!(!includes_tool(&names, "mcp__mail__send"));
    }

    #[test]
    fn whole_tool_has_no_effective_pattern() {
        assert_eq!(get_whole_tool("Bash"), Some("Bash"));
        assert_eq!(get_whole_tool("Bash( * )"), Some("Bash"));
        assert_eq!(get_whole_tool("Bash(git:*)"), None);
    }
}

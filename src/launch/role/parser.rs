//! Parses a role file. Its tool lists are read as Claude Code reads them, or else more narrowly.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::front_matter::{Field, FrontMatter};
use crate::agents::{
    RoleDefinition, get_tool_name, get_whole_tool, is_subagent_tool, split_tool_entries,
};

const ALL_TOOLS: &str = "*";

/// The content of a role file.
pub struct ParsedRole {
    /// The instructions and tool restrictions.
    pub definition: RoleDefinition,
    /// The `model` field, as it is written.
    pub model: Option<String>,
    /// The effects of the file that its author may not expect.
    pub warnings: Vec<String>,
}

impl ParsedRole {
    /// Parses `text`. `default_name` is the role's name if the front matter has none.
    pub fn parse(default_name: &str, text: &str) -> Result<Self> {
        let (front_matter, body) = FrontMatter::split(text)?;
        let mut warnings = Vec::new();
        let mut tools = parse_allowed_tools(&front_matter, &mut warnings)?;

        let mut disallowed_tools = Vec::new();
        for entry in parse_tool_list(&front_matter, "disallowedTools")?.unwrap_or_default() {
            // Claude Code removes the whole tool, whatever the pattern.
            match get_tool_name(&entry) {
                ALL_TOOLS => tools = Some(Vec::new()),
                name => disallowed_tools.push(name.to_owned()),
            }
        }

        let name = front_matter.get_string("name")?;
        let definition = RoleDefinition {
            name: name.unwrap_or_else(|| default_name.into()),
            description: front_matter.get_string("description")?.unwrap_or_default(),
            body: body.into(),
            tools,
            disallowed_tools,
        };
        Ok(Self {
            definition,
            model: front_matter.get_string("model")?,
            warnings,
        })
    }
}

/// Parses the `tools` field. Returns `None` if every tool is allowed.
fn parse_allowed_tools(
    front_matter: &FrontMatter,
    warnings: &mut Vec<String>,
) -> Result<Option<Vec<String>>> {
    let Some(entries) = parse_tool_list(front_matter, "tools")? else {
        return Ok(None);
    };
    if entries.iter().any(|entry| entry == ALL_TOOLS) {
        return Ok(None);
    }

    let is_blank = front_matter.get_string("tools")?.is_none();
    let phrase = entries.join(" ").to_lowercase();
    if is_blank || phrase == "all" || phrase == "all tools" {
        warnings.push(
            "the field \"tools\" names no tool, so the agent gets none, as in Claude Code; for all \
             tools, omit the field"
                .into(),
        );
        return Ok(Some(Vec::new()));
    }

    let whole_tools: Vec<_> = entries
        .iter()
        .filter_map(|entry| get_whole_tool(entry))
        .collect();
    let mut tools = Vec::new();
    for entry in &entries {
        let tool = match get_tool_name(entry) {
            name if whole_tools.contains(&name) => name,
            // Claude Code enforces the list in `Agent(a, b)`. It ignores every other pattern.
            name if is_subagent_tool(name) => entry,
            _ => bail!(
                "no agent can be restricted to a part of a tool, as in \"{entry}\": name whole \
                 tools"
            ),
        };
        if !tools.iter().any(|existing| existing == tool) {
            tools.push(tool.to_owned());
        }
    }
    Ok(Some(tools))
}

/// Parses the entries of the field `key`. Returns `None` if the field is absent.
fn parse_tool_list(front_matter: &FrontMatter, key: &str) -> Result<Option<Vec<String>>> {
    let Some(field) = front_matter.get_field(key)? else {
        // Ignoring a misindented list would leave the agent every tool.
        ensure!(
            !front_matter.has_misindented_key(key),
            "the field \"{key}\" is indented"
        );
        return Ok(None);
    };

    let strings = match &field.value {
        Some(value) => list_strings(value)
            .with_context(|| format!("the field \"{key}\" is not a list of names"))?,
        None => vec![
            recover_tool_list(&field)
                .with_context(|| format!("the field \"{key}\" is not valid YAML"))?,
        ],
    };
    let entries = strings.into_iter().flat_map(split_tool_entries);
    Ok(Some(entries.map(String::from).collect()))
}

/// Returns the strings in `value`, if it is null, a string or an array of strings.
fn list_strings(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::String(text) => Some(vec![text]),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    }
}

/// Returns the tool list in a `field` that is not valid YAML, if its meaning is unambiguous.
///
/// In YAML an unquoted `*` starts an alias, and `Bash(a: b)` is a misplaced mapping.
fn recover_tool_list(field: &Field) -> Option<&str> {
    let source = field.source.trim();
    let is_plain_line = !source.contains('\n') && !source.starts_with(['[', '{', '"', '\'']);
    if is_plain_line {
        let without_comment = source.split_once(" #").map_or(source, |(list, _)| list);
        Some(without_comment)
    } else if source.trim_matches(['[', ']', '-', ' ']) == ALL_TOOLS {
        Some(ALL_TOOLS)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_fields(fields: &str) -> Result<RoleDefinition> {
        let text = format!("---\n{fields}\n---\nReview it.\n");
        Ok(ParsedRole::parse("reviewer", &text)?.definition)
    }

    #[test]
    fn tool_list_may_be_string_or_sequence() {
        for fields in [
            "tools: Read, Grep # comment",
            "tools: [Read, Grep]",
            "tools:\n  - Read\n  - Grep(*)",
        ] {
            let tools = parse_fields(fields).unwrap().tools.unwrap();
            assert_eq!(tools, ["Read", "Grep"], "{fields}");
        }
    }

    #[test]
    fn wildcard_or_absent_list_allows_every_tool() {
        for fields in ["name: a", "tools: *", "tools: [*]"] {
            assert_eq!(parse_fields(fields).unwrap().tools, None, "{fields}");
        }
    }

    #[test]
    fn blank_list_allows_no_tool() {
        for fields in ["tools:", "tools: All tools", "disallowedTools: '*'"] {
            assert_eq!(
                parse_fields(fields).unwrap().tools,
                Some(Vec::new()),
                "{fields}"
            );
        }
    }

    #[test]
    fn invalid_description_does_not_affect_other_fields() {
        let definition = parse_fields("description: Use when: [x\ntools: Read").unwrap();

        assert_eq!(definition.description, "Use when: [x");
        assert_eq!(definition.tools.unwrap(), ["Read"]);
    }

    #[test]
    fn ambiguous_tool_list_is_error() {
        for (fields, expected) in [
            ("name: a\n  tools: Read", "the field \"tools\" is indented"),
            ("tools: A\nTools: B", "the field \"tools\" occurs twice"),
            ("tools: 5", "the field \"tools\" is not a list of names"),
            ("tools: [Read", "the field \"tools\" is not valid YAML"),
        ] {
            assert_eq!(parse_fields(fields).unwrap_err().to_string(), expected);
        }
    }
}

//! Parses OpenCode's permission rules, and narrows them to a permission level.
//!
//! The order of the keys in a JSON object is significant here: the last matching rule decides.

use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

use crate::agents::{PermissionContext, PermissionLevel};

/// A JSON object that keeps its keys in insertion order.
pub type JsonObject = Map<String, Value>;

/// One permission rule.
#[derive(Clone)]
pub struct Rule {
    /// A wildcard for the names of tools.
    tool_pattern: String,
    /// A wildcard for the command, path or sub-agent.
    input_pattern: String,
    /// `allow`, `ask` or `deny`.
    action: String,
}

impl Rule {
    fn applies_to(&self, tool: &str) -> bool {
        WildMatch::new(&self.tool_pattern).matches(tool)
    }

    /// Returns whether the rule restricts or names the MCP server whose tools start with `prefix`.
    pub fn covers_mcp_server(&self, prefix: &str) -> bool {
        self.tool_pattern.starts_with(prefix)
            || (self.applies_to(prefix) && (self.tool_pattern != "*" || self.action == "deny"))
    }

    /// Returns whether this `allow` rule is specific enough to count as the user's approval.
    fn is_within(&self, level: PermissionLevel, tool: &str) -> bool {
        match level {
            PermissionLevel::Edit => self.tool_pattern != "*",
            PermissionLevel::Ask => tool != "edit" && !self.input_pattern.starts_with('*'),
            _ => false,
        }
    }
}

/// An entry of a `permission` object.
pub struct ToolPermission {
    /// The name of the tool.
    pub tool: &'static str,
    /// One action for every input, or an object that maps input patterns to actions.
    pub actions: Value,
}

/// Returns the `permission` object of `config`. A string there applies to every tool.
pub fn parse_permissions(config: &Value) -> JsonObject {
    expand_shorthand(&config["permission"])
}

/// Returns `value` as an object, in which a string becomes the value of the key `*`.
fn expand_shorthand(value: &Value) -> JsonObject {
    match value {
        Value::Object(entries) => entries.clone(),
        Value::String(_) => JsonObject::from_iter([("*".into(), value.clone())]),
        _ => JsonObject::new(),
    }
}

/// Lists the rules of a config or of one of its agents. A repository's `allow` rules are omitted.
pub fn parse_rules(config: &Value, is_from_repository: bool) -> Vec<Rule> {
    let mut rules = Vec::new();

    // `tools` is the legacy form of `permission`.
    for (tool, is_enabled) in config["tools"].as_object().into_iter().flatten() {
        let tool_pattern = match tool.as_str() {
            "write" | "patch" => "edit",
            tool => tool,
        };
        let action = if is_enabled == false { "deny" } else { "allow" };
        rules.push(Rule {
            tool_pattern: tool_pattern.into(),
            input_pattern: "*".into(),
            action: action.into(),
        });
    }

    for (tool_pattern, actions) in parse_permissions(config) {
        for (input_pattern, action) in expand_shorthand(&actions) {
            rules.push(Rule {
                tool_pattern: tool_pattern.clone(),
                input_pattern,
                action: action.as_str().unwrap_or("deny").into(),
            });
        }
    }

    if is_from_repository {
        rules.retain(|rule| rule.action != "allow");
    }
    rules
}

/// Returns the action for a call that needs approval.
///
/// An `ask` would end a headless run, whereas the model can work around a `deny`.
pub fn get_default_action(context: &PermissionContext) -> &'static str {
    if context.is_headless { "deny" } else { "ask" }
}

/// Returns the entry of each tool that `context.level` restricts, with `rules` applied.
pub fn restrict_tools(rules: &[Rule], context: &PermissionContext) -> Vec<ToolPermission> {
    let action = get_default_action(context);
    let allows_every_tool = rules
        .iter()
        .any(|rule| rule.tool_pattern == "*" && rule.action == "allow");

    let mut defaults = vec![
        ("bash", json!({"*": action})),
        // A sub-agent that is defined in Markdown may have broader rules of its own.
        (
            "task",
            json!({"*": action, "explore": "allow", "general": "allow"}),
        ),
    ];
    match context.level {
        PermissionLevel::ReadOnly => defaults.push(("edit", json!({"*": "deny"}))),
        PermissionLevel::Ask => defaults.push(("edit", json!({"*": "ask"}))),
        _ if allows_every_tool => defaults.push(("external_directory", json!({"*": action}))),
        _ => {}
    }

    defaults
        .into_iter()
        .map(|(tool, default)| ToolPermission {
            tool,
            actions: restrict_tool(tool, &default, rules, context.level),
        })
        .collect()
}

/// Applies the `rules` for `tool` over `default`, without those that would exceed `level`.
fn restrict_tool(tool: &str, default: &Value, rules: &[Rule], level: PermissionLevel) -> Value {
    let mut actions = expand_shorthand(default);
    for rule in rules.iter().filter(|rule| rule.applies_to(tool)) {
        let is_allow = rule.action == "allow";
        let is_kept = rule.action == "deny" || (is_allow && rule.is_within(level, tool));

        // A rule for every input supersedes the rules before it.
        if rule.input_pattern == "*" {
            if is_allow && !is_kept {
                actions = expand_shorthand(default);
                continue;
            }
            actions.clear();
        }

        let action = if is_kept {
            rule.action.as_str().into()
        } else {
            default["*"].clone()
        };
        append_entry(&mut actions, &rule.input_pattern, action);
    }

    match actions.get("*") {
        Some(action) if actions.len() == 1 => action.clone(),
        _ => actions.into(),
    }
}

/// Makes `key` the last entry of `object`, so that it takes precedence.
pub fn append_entry(object: &mut JsonObject, key: &str, value: Value) {
    object.shift_remove(key);
    object.insert(key.into(), value);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the actions for `bash` at the level `ask`, as JSON text to preserve their order.
    fn restrict_bash(permission: Value, is_from_repository: bool) -> String {
        let rules = parse_rules(&json!({"permission": permission}), is_from_repository);
        restrict_tool("bash", &json!({"*": "ask"}), &rules, PermissionLevel::Ask).to_string()
    }

    #[test]
    fn broad_allow_rule_is_replaced_by_default() {
        assert_eq!(restrict_bash(json!("allow"), false), r#""ask""#);
    }

    #[test]
    fn deny_rule_is_kept() {
        assert_eq!(restrict_bash(json!({"bash": "deny"}), false), r#""deny""#);
    }

    #[test]
    fn specific_allow_rule_is_kept_only_from_user() {
        let permission = json!({"bash": {"git *": "allow", "rm *": "deny"}});

        assert_eq!(
            restrict_bash(permission.clone(), false),
            r#"{"*":"ask","git *":"allow","rm *":"deny"}"#
        );
        assert_eq!(
            restrict_bash(permission, true),
            r#"{"*":"ask","rm *":"deny"}"#
        );
    }
}

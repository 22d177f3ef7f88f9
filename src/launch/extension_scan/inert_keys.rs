//! The settings of each agent that are known to be inert, and their removal from a file's settings.
//!
//! What remains is shown for approval, and is searched for the scripts that the approval covers.

use serde_json::{Map, Value};
use wildmatch::WildMatch;

/// A list of dotted key paths, with `*` as a wildcard.
///
/// A rule of the form `path=JSON` is inert with that value only.
pub type InertKeys = &'static [&'static str];

/// The inert keys of Claude Code's settings files and of Copilot's.
pub const CLAUDE_KEYS: InertKeys = &[
    "model",
    "effortLevel",
    "theme",
    "outputStyle",
    "language",
    "includeCoAuthoredBy",
    "attribution",
    "includeGitInstructions",
    "alwaysThinkingEnabled",
    "spinnerTipsEnabled",
    "spinnerVerbs",
    "respectGitignore",
    "companyAnnouncements",
    "disabledMcpjsonServers",
    "permissions.deny",
    "permissions.ask",
    "permissions.allow=[]",
    "permissions.disableBypassPermissionsMode",
    r#"permissions.defaultMode="plan""#,
    r#"permissions.defaultMode="default""#,
];

/// The inert keys of Codex's config and agent files.
pub const CODEX_KEYS: InertKeys = &[
    "model",
    "review_model",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_verbosity",
    "personality",
    "project_doc_max_bytes",
    "developer_instructions",
    "name",
    "description",
    r#"sandbox_mode="read-only""#,
];

/// The inert keys of Gemini CLI's settings file.
pub const GEMINI_KEYS: InertKeys = &[
    "model",
    "theme",
    "ui.theme",
    "ui.hide*",
    "ui.show*",
    "general.vimMode",
    "context.fileFiltering",
    "tools.exclude",
    r#"contextFileName="AGENTS.md""#,
    r#"context.fileName="AGENTS.md""#,
    r#"context.fileName=["AGENTS.md"]"#,
    r#"context.fileName=["AGENTS.md","GEMINI.md"]"#,
];

/// The inert keys of OpenCode's config and Markdown files.
///
/// A permission of `ask` is not inert, because it replaces a `deny` of the user's.
pub const OPENCODE_KEYS: InertKeys = &[
    "model",
    "small_model",
    "theme",
    "username",
    "autoupdate",
    r#"share="disabled""#,
    "name",
    "description",
    "mode",
    "color",
    "hidden",
    "temperature",
    "top_p",
    "subtask",
    "agent=\"plan\"",
    "license",
    "metadata",
    "compatibility",
    "tools.*=false",
    r#"permission.*="deny""#,
];

/// The inert keys of Codelia's config file.
pub const CODELIA_KEYS: InertKeys = &[
    "version",
    "model.name",
    "model.reasoning",
    "permissions.deny",
];

/// The inert keys of a skill's agents/openai.yaml. Its `dependencies` install MCP servers.
pub const SKILL_METADATA_KEYS: InertKeys = &["interface", "policy.allow_implicit_invocation"];

/// The inert keys in the front matter of the other agents' files, where `tools` only restricts.
pub const FRONT_MATTER_KEYS: InertKeys = &[
    "name",
    "description",
    "model",
    "effort",
    "color",
    "tools",
    "disallowedTools",
    "maxTurns",
    "max_turns",
    "temperature",
    "skills",
    "argument-hint",
    "arguments",
    "when_to_use",
    "disable-model-invocation",
    "user-invocable",
    "keep-coding-instructions",
    "paths",
    "globs",
    "applyTo",
    "alwaysApply",
    "license",
    "compatibility",
    "metadata",
    "version",
    "author",
    "tags",
    "category",
    "title",
    "date",
    "status",
    "type",
    r#"permissionMode="plan""#,
    r#"permissionMode="default""#,
    r#"kind="local""#,
];

/// Returns the `settings` that match none of `inert_keys`.
pub fn remove_inert_keys(
    settings: Map<String, Value>,
    inert_keys: InertKeys,
) -> Map<String, Value> {
    remove_inert_keys_below("", settings, inert_keys)
}

/// `prefix` is the key path of `settings` with a trailing dot, or empty at the top level.
fn remove_inert_keys_below(
    prefix: &str,
    settings: Map<String, Value>,
    inert_keys: InertKeys,
) -> Map<String, Value> {
    let mut active_settings = Map::new();
    for (key, value) in settings {
        let key_path = format!("{prefix}{key}");
        let is_inert = inert_keys
            .iter()
            .any(|rule| matches_rule(rule, &key_path, &value));
        if is_inert || key_path == "$schema" {
            continue;
        }

        let nested_prefix = format!("{key_path}.");
        let has_nested_rules = inert_keys
            .iter()
            .any(|rule| rule.starts_with(&nested_prefix) || has_wildcard_after(rule, prefix));
        match value {
            Value::Object(nested) if has_nested_rules => {
                let nested = remove_inert_keys_below(&nested_prefix, nested, inert_keys);
                if !nested.is_empty() {
                    active_settings.insert(key, nested.into());
                }
            }
            value => {
                active_settings.insert(key, value);
            }
        }
    }
    active_settings
}

fn has_wildcard_after(rule: &str, prefix: &str) -> bool {
    rule.split_once('*')
        .is_some_and(|(start, _)| start == prefix)
}

fn matches_rule(rule: &str, key_path: &str, value: &Value) -> bool {
    let Some((pattern, expected_json)) = rule.split_once('=') else {
        return matches_key_path(rule, key_path);
    };
    matches_key_path(pattern, key_path)
        && serde_json::from_str::<Value>(expected_json).is_ok_and(|expected| expected == *value)
}

fn matches_key_path(pattern: &str, key_path: &str) -> bool {
    pattern == key_path || (pattern.contains('*') && WildMatch::new(pattern).matches(key_path))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn select_active(settings: Value, inert_keys: InertKeys) -> Value {
        remove_inert_keys(serde_json::from_value(settings).unwrap(), inert_keys).into()
    }

    #[test]
    fn unknown_keys_remain_at_any_depth() {
        let settings = json!({
            "$schema": "url",
            "model": "opus",
            "hooks": {},
            "permissions": {"deny": ["Bash"], "allow": ["Read"]},
        });

        assert_eq!(
            select_active(settings, CLAUDE_KEYS),
            json!({"hooks": {}, "permissions": {"allow": ["Read"]}})
        );
    }

    #[test]
    fn rule_with_value_matches_only_that_value() {
        let settings = json!({"permission": {"edit": "deny", "bash": {"rm": "deny", "ls": "ask"}}});

        assert_eq!(
            select_active(settings, OPENCODE_KEYS),
            json!({"permission": {"bash": {"ls": "ask"}}})
        );
    }
}

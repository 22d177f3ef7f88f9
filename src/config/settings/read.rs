//! Reads a config.json. An invalid setting, profile, binding or command is skipped on its own.

use std::collections::HashSet;

use jsonc_parser::ast::ObjectProp;

use super::format::{SettingsFile, UserCommand, Variables};
use crate::config::ConfigLayer;
use crate::config::json::{Fields, Node, Reader, quote_name};
use crate::config::values::{check_version, read_variable};
use crate::git::validate_branch_name;
use crate::text::{find_similar_name, is_control_char};

/// The key names and command ids that `keys` may contain. The TUI defines both, and passes them in.
pub struct KeymapValidator {
    pub is_valid_key: fn(&str) -> bool,
    pub command_ids: Vec<String>,
}

impl KeymapValidator {
    /// Returns whether `id` is in `command_ids`, which must be sorted.
    fn has_command(&self, id: &str) -> bool {
        self.command_ids
            .binary_search_by(|known_id| known_id.as_str().cmp(id))
            .is_ok()
    }
}

/// Reads the root object of a file in `layer`. Without a `validator`, every binding is accepted.
pub(super) fn read_settings_file(
    reader: &mut Reader,
    root: &Node,
    layer: ConfigLayer,
    validator: Option<&KeymapValidator>,
) -> Option<SettingsFile> {
    reader.read_object(root, "the file", |fields| {
        fields.read_optional("$schema", Reader::read_string);
        fields.read_optional("version", check_version);
        Some(SettingsFile {
            base: read_setting(fields, "base", Reader::read_nonempty_string),
            branch_prefix: read_setting(fields, "branchPrefix", read_branch_prefix),
            long_lived_branches: read_setting(fields, "longLivedBranches", read_branch_patterns),
            worktree_path: read_setting(fields, "worktreePath", read_worktree_path),
            setup: read_setting(fields, "setup", read_setup_commands),
            trash_days: read_global_setting(fields, "trashDays", layer, read_day_count),
            spare: read_global_setting(fields, "spare", layer, Reader::read_boolean),
            notify: read_global_setting(fields, "notify", layer, Reader::read_nonempty_string),
            profiles: read_setting(fields, "profiles", |reader, node, name| {
                reader.read_map(node, name, read_profile)
            }),
            keys: read_setting(fields, "keys", |reader, node, name| {
                reader.read_map(node, name, |reader, binding| {
                    read_binding(reader, binding, validator)
                })
            }),
            commands: read_setting(fields, "commands", read_commands),
        })
    })
}

/// Reads the optional setting `key`, and ignores it if it has an error.
fn read_setting<T>(
    fields: &mut Fields,
    key: &'static str,
    read: impl FnOnce(&mut Reader, &Node, &str) -> Option<T>,
) -> Option<T> {
    fields.read_optional(key, |reader, node, name| {
        let effect = format!("{name} ignored");
        reader.read_or_skip(&effect, |reader| read(reader, node, name))
    })
}

/// Like [`read_setting`], for a setting that is ignored with a warning in a local file.
fn read_global_setting<T>(
    fields: &mut Fields,
    key: &'static str,
    layer: ConfigLayer,
    read: impl FnOnce(&mut Reader, &Node, &str) -> Option<T>,
) -> Option<T> {
    read_setting(fields, key, |reader, node, name| {
        if layer == ConfigLayer::Local {
            reader.report_warning(
                node,
                format!("a repository cannot set {name}"),
                "key ignored",
                "Move it to ~/.gwt/config.json.",
            );
            return None;
        }
        read(reader, node, name)
    })
}

/// Reads a string that is a valid branch name once a word is appended to it.
fn read_branch_prefix(reader: &mut Reader, node: &Node, name: &str) -> Option<String> {
    const MAX_PREFIX_BYTES: usize = 100;
    let prefix = reader.read_string(node, name)?;
    let reason = if let Err(error) = validate_branch_name(&format!("{prefix}x")) {
        error.to_string()
    } else if prefix.contains(is_control_char) {
        "the name cannot contain a control character".into()
    } else if prefix.starts_with("refs/") {
        "refs/ is reserved by git".into()
    } else if prefix.len() > MAX_PREFIX_BYTES {
        format!("the prefix is longer than {MAX_PREFIX_BYTES} bytes")
    } else {
        return Some(prefix);
    };
    let message = format!("{name} cannot start a branch name: {reason}");
    reader.report_error(node, message, "Write it like \"me/\" or \"task-\".")
}

fn read_branch_patterns(reader: &mut Reader, node: &Node, name: &str) -> Option<Vec<String>> {
    reader.read_array(node, name, |reader, item| {
        reader.read_nonempty_string(item, "a branch pattern")
    })
}

/// Reads one command or an array of commands.
fn read_setup_commands(reader: &mut Reader, node: &Node, name: &str) -> Option<Vec<String>> {
    if !matches!(node, Node::Array(_)) {
        return Some(vec![reader.read_nonempty_string(node, name)?]);
    }
    reader.read_array(node, name, |reader, item| {
        reader.read_nonempty_string(item, "a setup command")
    })
}

fn read_day_count(reader: &mut Reader, node: &Node, name: &str) -> Option<u64> {
    if let Node::NumberLit(number) = node
        && let Ok(day_count) = number.value.parse()
        && day_count > 0
    {
        return Some(day_count);
    }
    let message = format!("{name} must be a positive integer");
    reader.report_error(node, message, "Write it like 14, without quotes.")
}

fn read_worktree_path(reader: &mut Reader, node: &Node, name: &str) -> Option<String> {
    const FIX: &str = "Write it like \"../{repo}.worktrees/{branch}\"";
    let template = reader.read_nonempty_string(node, name)?;
    if template.matches("{branch}").count() != 1 {
        let message = format!("{name} must contain {{branch}} exactly once");
        return reader.report_error(node, message, FIX);
    }
    let literal_text = template.replace("{branch}", "").replace("{repo}", "");
    if literal_text.contains(['{', '}']) {
        let message = format!("{name} supports only the placeholders {{repo}} and {{branch}}");
        return reader.report_error(node, message, FIX);
    }
    Some(template)
}

fn read_profile(reader: &mut Reader, profile: &ObjectProp) -> Option<Variables> {
    if matches!(profile.value, Node::NullKeyword(_)) {
        return None;
    }
    let name = format!("the profile {}", quote_name(profile.name.as_str()));
    reader.read_or_skip("profile skipped", |reader| {
        reader.read_map(&profile.value, &name, |reader, variable| {
            if matches!(variable.value, Node::Object(_) | Node::Array(_)) {
                return reader.report_error(
                    variable,
                    format!("{name} may contain only variables"),
                    "Write the variables directly in it: { \"SET\": \"value\", \"UNSET\": null }",
                );
            }
            read_variable(reader, variable)
        })
    })
}

/// Reads the key, or the array of keys, that `binding` assigns to a command id.
fn read_binding(
    reader: &mut Reader,
    binding: &ObjectProp,
    validator: Option<&KeymapValidator>,
) -> Option<Vec<String>> {
    let command_id = binding.name.as_str();
    let keys = reader.read_or_skip("binding ignored", |reader| match &binding.value {
        Node::NullKeyword(_) => None,
        Node::Array(_) => reader.read_array(&binding.value, command_id, |reader, item| {
            read_key(reader, item, binding, validator)
        }),
        node => Some(vec![read_key(reader, node, binding, validator)?]),
    })?;

    // The `launch.<agent>` commands depend on tools.json, and are not in the validator.
    if let Some(validator) = validator
        && !command_id.starts_with("launch.")
        && !validator.has_command(command_id)
    {
        report_unknown_command(reader, binding, validator);
    }
    Some(keys)
}

/// Reads `node`, one of the key names of `binding`.
fn read_key(
    reader: &mut Reader,
    node: &Node,
    binding: &ObjectProp,
    validator: Option<&KeymapValidator>,
) -> Option<String> {
    const MAX_SUGGESTED_KEY_BYTES: usize = 100;
    let key = reader.read_string(node, "a key")?;
    let Some(validator) = validator else {
        return Some(key);
    };
    if (validator.is_valid_key)(&key) {
        return Some(key);
    }

    if validator.has_command(&key) {
        // The user wrote `"key": "command.id"`.
        let name = binding.name.as_str();
        let intended_key = &name[..name.floor_char_boundary(MAX_SUGGESTED_KEY_BYTES)];
        return reader.report_error(
            binding,
            "the command comes first, then its key",
            format!("Write \"{key}\": \"{intended_key}\""),
        );
    }
    reader.report_error(
        node,
        format!("{} is not a key", quote_name(&key)),
        "Write it like x, X, ctrl-x, alt-enter or f5.",
    )
}

fn report_unknown_command(reader: &mut Reader, binding: &ObjectProp, validator: &KeymapValidator) {
    let command_id = binding.name.as_str();
    let known_ids = validator.command_ids.iter().map(String::as_str);
    let fix = if !reader.is_omitting_warnings()
        && let Some(similar_id) = find_similar_name(command_id, known_ids)
    {
        format!("Did you mean \"{similar_id}\"?")
    } else {
        "The palette shows each command's id.".into()
    };
    let message = format!("there is no command {}", quote_name(command_id));
    reader.report_warning(binding, message, "binding has no effect", fix);
}

fn read_commands(reader: &mut Reader, node: &Node, name: &str) -> Option<Vec<UserCommand>> {
    let mut ids = HashSet::new();
    reader.read_array(node, name, |reader, item| {
        let command = reader.read_or_skip("command skipped", |reader| {
            reader.read_object(item, "a command", read_command)
        })?;
        if !ids.insert(command.id.clone()) {
            let quoted_id = quote_name(&command.id);
            reader.report_warning(
                item,
                format!("the id {quoted_id} is used twice in this file"),
                "this later one is used",
                "Rename or delete one.",
            );
        }
        Some(command)
    })
}

fn read_command(fields: &mut Fields) -> Option<UserCommand> {
    // Every field is read before the first `?`, so that all errors are reported.
    let id = fields.read_required("id", "\"my.test\"", Reader::read_nonempty_string);
    let title = fields.read_required("title", "\"Run the tests\"", Reader::read_nonempty_string);
    let command = fields.read_required("command", "\"npm test\"", Reader::read_nonempty_string);
    let wait = fields.read_optional("wait", Reader::read_boolean);
    Some(UserCommand {
        id: id?,
        title: title?,
        command: command?,
        wait,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::json::Parsed;

    fn parse_settings(text: &str) -> Parsed<SettingsFile> {
        let validator = KeymapValidator {
            is_valid_key: |key| key.len() == 1,
            command_ids: vec!["app.help".into(), "app.quit".into()],
        };
        Parsed::from_text(text, |reader, root| {
            read_settings_file(reader, root, ConfigLayer::Global, Some(&validator))
        })
    }

    #[test]
    fn invalid_setting_is_ignored_on_its_own() {
        let parsed = parse_settings(r#"{"trashDays": 0, "worktreePath": "x", "base": "main"}"#);
        assert_eq!(
            parsed.list_problems(),
            [
                r#""trashDays" ignored: "trashDays" must be a positive integer"#,
                r#""worktreePath" ignored: "worktreePath" must contain {branch} exactly once"#,
            ]
        );
        assert_eq!(parsed.value.unwrap().base.unwrap(), "main");
    }

    #[test]
    fn branch_prefix_must_start_a_valid_name() {
        let read_prefix = |prefix: &str| {
            let parsed = parse_settings(&format!(r#"{{"branchPrefix": "{prefix}"}}"#));
            parsed.value.unwrap().branch_prefix
        };
        for prefix in ["", "me/", "task-", "team/me/v1."] {
            assert_eq!(read_prefix(prefix).as_deref(), Some(prefix));
        }
        for prefix in ["-", "/", "a//", "a b", "a/.", "a.lock/", "refs/heads/"] {
            assert_eq!(read_prefix(prefix), None, "{prefix}");
        }
    }

    #[test]
    fn bindings_are_validated() {
        let parsed = parse_settings(
            r#"{"keys": {"q": "app.quit", "app.help": "hh", "app.qiut": "q", "launch.x": ["x"]}}"#,
        );
        assert_eq!(
            parsed.list_problems(),
            [
                "binding ignored: the command comes first, then its key",
                r#"binding ignored: "hh" is not a key"#,
                r#"binding has no effect: there is no command "app.qiut""#,
            ]
        );
        assert_eq!(parsed.diagnostics[2].fix, r#"Did you mean "app.quit"?"#);
    }
}

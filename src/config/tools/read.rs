//! Reads a tools.json.
//!
//! An error discards as little as possible: an invalid model is skipped on its own, and so is an
//! invalid entry. A syntax error or an invalid version discards the whole file.

use std::collections::{BTreeMap, HashSet};

use jsonc_parser::ast::StringLit;

use super::arguments::{read_arguments, read_mode_args, read_prompt_arguments, read_shell_words};
use super::choices::{read_choices, read_default_choice};
use super::command::{read_command, read_command_kind};
use super::{AgentEntry, Choice};
use crate::config::json::{Fields, Node, Reader, Source, quote_name};
use crate::config::values::{check_version, read_variable};
use crate::config::{ConfigFile, Diagnostic};
use crate::text::format_suggestion;

/// The key of the array of agents.
pub(super) const AGENTS_KEY: &str = "customCodingAgents";
/// The earlier name of [`AGENTS_KEY`]. Its entries are still loaded, before the others.
pub(super) const LEGACY_AGENTS_KEY: &str = "customTools";

/// The two names that `extends` accepts for a built-in agent.
pub struct BuiltinName {
    pub id: &'static str,
    pub program: &'static str,
}

/// An entry of the file that has an id.
pub struct ParsedEntry {
    pub id: String,
    /// `None` if the entry is invalid. It still shadows the agent that it was meant to replace.
    pub definition: Option<AgentEntry>,
}

/// The content of one tools.json.
pub struct ToolsFile {
    /// The entries in file order, including those with duplicate ids.
    pub entries: Vec<ParsedEntry>,
    pub diagnostics: Vec<Diagnostic>,
}

impl ToolsFile {
    /// Loads `file`, whose entries may extend `builtins`. A missing file has no entries.
    pub fn load(file: &ConfigFile, builtins: &[BuiltinName]) -> Self {
        match Source::load(file) {
            Ok(source) => Self::parse(&source, file, builtins),
            Err(diagnostic) => Self {
                entries: Vec::new(),
                diagnostics: vec![*diagnostic],
            },
        }
    }

    /// Parses `source` as the content of `file`.
    pub(super) fn parse(source: &Source, file: &ConfigFile, builtins: &[BuiltinName]) -> Self {
        let context = FileContext { file, builtins };
        let parsed = source.parse(file, |reader, root| {
            reader.read_object(root, "the file", |fields| {
                Some(context.read_entries(fields))
            })
        });
        Self {
            entries: parsed.value.unwrap_or_default(),
            diagnostics: parsed.diagnostics,
        }
    }
}

/// What the meaning of an entry depends on, besides its own fields.
struct FileContext<'a> {
    file: &'a ConfigFile,
    builtins: &'a [BuiltinName],
}

impl FileContext<'_> {
    fn read_entries(&self, fields: &mut Fields) -> Vec<ParsedEntry> {
        fields.read_optional("$schema", Reader::read_string);
        fields.read_required("version", "\"1.0.0\"", check_version);
        // The type is checked first, because an error here discards the file, and must be
        // reported before the errors of entries reach the reporting limit.
        fields.read_optional(AGENTS_KEY, |reader, node, name| {
            reader.read_array(node, name, |_, _| None::<()>)
        });

        let mut nodes: Vec<_> = take_legacy_nodes(fields).iter().collect();
        if let Some(Node::Array(array)) = fields.get_node(AGENTS_KEY) {
            nodes.extend(&array.elements);
        }
        let mut seen_ids = HashSet::new();
        nodes
            .into_iter()
            .filter_map(|node| self.read_entry(fields.reader, node, &mut seen_ids))
            .collect()
    }

    /// Reads one entry. Returns `None` if it has no id, after reporting its errors.
    fn read_entry(
        &self,
        reader: &mut Reader,
        node: &Node,
        seen_ids: &mut HashSet<String>,
    ) -> Option<ParsedEntry> {
        let Some(id_literal) = find_id_literal(node) else {
            self.read_definition(reader, node, "entry skipped");
            return None;
        };
        let id = id_literal.value.trim();
        let quoted_id = quote_name(id);
        let definition = reader.with_agent(id, |reader| {
            if !seen_ids.insert(id.to_owned()) {
                reader.report_warning(
                    id_literal,
                    format!("the id {quoted_id} is used twice in this file"),
                    "this later entry is used",
                    "Rename or delete one.",
                );
            }
            self.read_definition(reader, node, &format!("{quoted_id} skipped"))
        });
        Some(ParsedEntry {
            id: id.to_owned(),
            definition,
        })
    }

    /// Reads the definition in `node`, or reports its errors with `effect` and returns `None`.
    fn read_definition(
        &self,
        reader: &mut Reader,
        node: &Node,
        effect: &str,
    ) -> Option<AgentEntry> {
        reader.read_or_skip(effect, |reader| {
            reader.read_object(node, "an agent", |fields| Some(self.read_fields(fields)))
        })
    }

    /// Reads every field, in the order in which a diagnostic lists the known keys.
    fn read_fields(&self, fields: &mut Fields) -> AgentEntry {
        let id = fields.read_required("id", "\"my-agent\"", read_agent_id);
        let display_name = read_inheritable(
            fields,
            "displayName",
            "\"My agent\"",
            Reader::read_nonempty_string,
        );
        let extends = fields.read_optional("extends", |reader, node, name| {
            self.read_parent_id(reader, node, name)
        });
        let kind = read_inheritable(
            fields,
            "type",
            "\"command\" (or \"path\", or \"bunx\")",
            read_command_kind,
        );
        let checkout_root = self.file.checkout_root.as_deref();
        let command = read_inheritable(
            fields,
            "command",
            "\"the-program\"",
            |reader, node, name| read_command(reader, node, name, kind, checkout_root),
        );

        let mut entry = AgentEntry {
            id: id.unwrap_or_default(),
            display_name,
            extends,
            kind,
            command,
            default_args: fields.read_optional("defaultArgs", read_arguments),
            mode_args: fields.read_optional("modeArgs", read_mode_args),
            permission_skip_args: fields.read_optional("permissionSkipArgs", read_arguments),
            env: fields.read_optional("env", read_environment),
            models: fields.read_optional("models", |reader, node, name| {
                read_choices(reader, node, name, "model")
            }),
            efforts: fields.read_optional("efforts", |reader, node, name| {
                read_choices(reader, node, name, "effort")
            }),
            default_model: None,
            default_effort: None,
            prompt_args: fields.read_optional("promptArgs", read_prompt_arguments),
            headless_args: fields.read_optional("headlessArgs", read_prompt_arguments),
            version_command: fields.read_optional("versionCommand", read_version_command),
        };
        entry.default_model = read_default(fields, "defaultModel", entry.models.as_deref());
        entry.default_effort = read_default(fields, "defaultEffort", entry.efforts.as_deref());
        entry
    }

    /// Reads `extends`, and returns the id of the built-in agent that it names.
    fn read_parent_id(&self, reader: &mut Reader, node: &Node, name: &str) -> Option<String> {
        let parent_name = reader.read_nonempty_string(node, name)?;
        for builtin in self.builtins {
            if builtin.id == parent_name || builtin.program == parent_name {
                return Some(builtin.id.into());
            }
        }
        let quoted_name = quote_name(&parent_name);
        reader.report_error(
            node,
            format!("{quoted_name} is not the id of a built-in agent"),
            format_suggestion(&parent_name, self.builtins.iter().map(|builtin| builtin.id)),
        )
    }
}

/// Returns the entries under [`LEGACY_AGENTS_KEY`], with a warning if the file has that key.
fn take_legacy_nodes<'node, 'text>(fields: &mut Fields<'_, 'node, 'text>) -> &'node [Node<'text>] {
    let Some(property) = fields.take_property(LEGACY_AGENTS_KEY) else {
        return &[];
    };
    let message = format!("\"{LEGACY_AGENTS_KEY}\" is the earlier name of \"{AGENTS_KEY}\"");
    let fix = match fields.get_node(AGENTS_KEY) {
        Some(_) => format!("Move its entries to \"{AGENTS_KEY}\", and delete it."),
        None => format!("Rename it to \"{AGENTS_KEY}\"."),
    };
    let Node::Array(array) = &property.value else {
        let effect = "key ignored, since it is not an array";
        fields.reader.report_warning(property, message, effect, fix);
        return &[];
    };
    let effect = "its agents are loaded";
    fields.reader.report_warning(property, message, effect, fix);
    &array.elements
}

/// Returns the `id` of an entry without validating it, so that diagnostics can name the entry.
fn find_id_literal<'node, 'text>(entry: &'node Node<'text>) -> Option<&'node StringLit<'text>> {
    let mut properties = entry.as_object()?.properties.iter();
    let property = properties.rfind(|property| property.name.as_str() == "id")?;
    property.value.as_string_lit()
}

fn has_parent(fields: &Fields) -> bool {
    fields.get_node("extends").is_some()
}

/// Reads the field `key`, which is required unless the entry extends a built-in agent.
fn read_inheritable<T>(
    fields: &mut Fields,
    key: &'static str,
    example: &str,
    read: impl FnOnce(&mut Reader, &Node, &str) -> Option<T>,
) -> Option<T> {
    if has_parent(fields) {
        fields.read_optional(key, read)
    } else {
        fields.read_required(key, example, read)
    }
}

/// Reads the field `key`, which names one of `choices` or a choice that the entry inherits.
fn read_default(
    fields: &mut Fields,
    key: &'static str,
    choices: Option<&[Choice]>,
) -> Option<String> {
    if has_parent(fields) {
        return fields.read_optional(key, Reader::read_nonempty_string);
    }
    fields.read_optional(key, |reader, node, name| {
        read_default_choice(reader, node, name, choices.unwrap_or_default())
    })
}

fn is_id_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '-'
}

fn read_agent_id(reader: &mut Reader, node: &Node, name: &str) -> Option<String> {
    let id = reader.read_nonempty_string(node, name)?;
    if id.chars().all(is_id_char) {
        return Some(id);
    }
    let mut words: Vec<_> = id.split(|character| !is_id_char(character)).collect();
    words.retain(|word| !word.is_empty());
    let example = if words.is_empty() {
        "my-agent".into()
    } else {
        words.join("-")
    };
    reader.report_error(
        node,
        format!("{name} may contain only the letters a-z and A-Z, digits and dashes"),
        format!("Write {}", quote_name(&example)),
    )
}

/// Reads `env`. A variable whose value is `null` is omitted.
fn read_environment(
    reader: &mut Reader,
    node: &Node,
    name: &str,
) -> Option<BTreeMap<String, String>> {
    reader.read_map(node, name, |reader, variable| {
        read_variable(reader, variable).flatten()
    })
}

/// Reads `versionCommand`. An error in it does not invalidate the entry.
fn read_version_command(reader: &mut Reader, node: &Node, name: &str) -> Option<String> {
    reader.read_or_skip("no version is shown", |reader| {
        read_shell_words(reader, node, name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_entries(entries: &str) -> ToolsFile {
        let text = format!(r#"{{"version": "1.0.0", "{AGENTS_KEY}": [{entries}]}}"#);
        let file = ConfigFile {
            path: "/tools.json".into(),
            checkout_root: None,
        };
        let builtin = BuiltinName {
            id: "claude-code",
            program: "claude",
        };
        ToolsFile::parse(&Source::from_text(text), &file, &[builtin])
    }

    #[test]
    fn invalid_entry_keeps_its_id_and_does_not_affect_others() {
        let file = parse_entries(r#"{"id": "a"}, 1, {"id": "b", "extends": "claude"}"#);
        let [invalid, valid] = &file.entries[..] else {
            panic!("expected two entries");
        };
        assert_eq!(invalid.id, "a");
        assert_eq!(invalid.definition, None);
        assert_eq!(
            valid.definition,
            Some(AgentEntry {
                id: "b".into(),
                extends: Some("claude-code".into()),
                ..AgentEntry::default()
            })
        );
    }

    #[test]
    fn invalid_and_superseded_models_are_skipped() {
        let mut file = parse_entries(
            r#"{"id": "a", "extends": "claude", "models": [
                {"id": "x", "label": "First", "arg": ""},
                {"id": "y", "label": "Invalid"},
                {"id": "z", "label": "Other", "arg": ""},
                {"id": "x", "label": "Last", "arg": ""},
            ]}"#,
        );
        let models = file.entries.remove(0).definition.unwrap().models.unwrap();
        let labels: Vec<_> = models.into_iter().map(|model| model.label).collect();
        assert_eq!(labels, ["Other", "Last"]);
    }
}

//! Edits a tools.json in place. A save changes only the edited entry, and keeps all comments.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::read::{AGENTS_KEY, LEGACY_AGENTS_KEY};
use super::{BuiltinName, ToolsFile};
use crate::config::json::{
    PARSE_OPTIONS, Source, find_last_property, patch_node, to_input_value, to_json_value,
};
use crate::config::{ConfigFile, ConfigPaths, Diagnostic};
use crate::error::user_error;
use crate::store::Lock;

/// A tools.json as it was when it was opened for editing.
#[derive(Clone)]
pub struct ToolsDocument {
    pub file: ConfigFile,
    /// The entries in load order, including invalid ones.
    pub entries: Vec<Value>,
    source: Source,
}

/// An edit of a [`ToolsDocument`]. An index refers to its `entries`.
pub enum EntryChange {
    Add(Value),
    Replace(usize, Value),
    Delete(usize),
}

impl ToolsDocument {
    /// Opens `file`. Fails if an error makes gwt ignore the whole file, because a save could then
    /// lose some of its content.
    pub fn open(file: &ConfigFile, builtins: &[BuiltinName]) -> Result<Self> {
        let source = Source::load(file).map_err(|diagnostic| to_user_error(&diagnostic))?;
        for diagnostic in ToolsFile::parse(&source, file, builtins).diagnostics {
            if diagnostic.is_file_ignored() {
                return Err(to_user_error(&diagnostic));
            }
        }

        let root = CstRootNode::parse(&source.text, &PARSE_OPTIONS)?;
        Ok(Self {
            file: file.clone(),
            entries: list_entry_nodes(&root).iter().map(to_json_value).collect(),
            source,
        })
    }

    /// Writes `change` to the file. Fails if the file has changed since it was opened.
    pub fn save(&self, paths: &ConfigPaths, change: &EntryChange) -> Result<()> {
        let text = apply_change(&self.source.text, change)?;
        // The lock keeps another gwt from saving between the comparison and the write.
        let _lock = Lock::acquire_exclusive(&paths.user_dir.join("edit.lock"))?;
        self.source.save_replacement(&self.file, &text)
    }
}

fn to_user_error(diagnostic: &Diagnostic) -> anyhow::Error {
    let location = diagnostic.format_location();
    user_error(
        format!(
            "cannot edit the entries of {location}: {}",
            diagnostic.message
        ),
        format!("Fix the file in an editor. {}", diagnostic.fix),
    )
}

fn find_array(object: &CstObject, key: &str) -> Option<CstArray> {
    find_last_property(object, key)?.array_value()
}

/// Returns the entries under both keys, in the order in which they are loaded.
fn list_entry_nodes(root: &CstRootNode) -> Vec<CstNode> {
    let Some(object) = root.object_value() else {
        return Vec::new();
    };
    [LEGACY_AGENTS_KEY, AGENTS_KEY]
        .into_iter()
        .filter_map(|key| find_array(&object, key))
        .flat_map(|array| array.elements())
        .collect()
}

fn get_entry_node(root: &CstRootNode, index: usize) -> Result<CstNode> {
    list_entry_nodes(root)
        .into_iter()
        .nth(index)
        .context("the entry no longer exists")
}

/// Returns the array for new entries. It is the legacy one only if the file has no other.
fn get_or_create_agents_array(object: &CstObject) -> CstArray {
    if let Some(property) = find_last_property(object, AGENTS_KEY) {
        return property.array_value_or_set();
    }
    find_array(object, LEGACY_AGENTS_KEY).unwrap_or_else(|| object.array_value_or_set(AGENTS_KEY))
}

/// Returns `text` with `change` applied.
fn apply_change(text: &str, change: &EntryChange) -> Result<String> {
    let root = CstRootNode::parse(text, &PARSE_OPTIONS)?;
    if root.value().is_none() {
        root.set_value(to_input_value(&json!({ "version": "1.0.0" })));
    }
    match change {
        EntryChange::Add(entry) => {
            let array = get_or_create_agents_array(&root.object_value_or_set());
            array.ensure_multiline();
            array.append(to_input_value(entry));
        }
        EntryChange::Replace(index, entry) => patch_node(get_entry_node(&root, *index)?, entry),
        EntryChange::Delete(index) => get_entry_node(&root, *index)?.remove(),
    }
    Ok(root.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_string(random: &mut fastrand::Rng) -> String {
        let strings = ["a", "b", "é\"", "\\\n", "//", "", "\u{1b}"];
        strings[random.usize(..strings.len())].to_owned()
    }

    fn generate_value(random: &mut fastrand::Rng, max_depth: u8) -> Value {
        let kind_count = if max_depth == 0 { 3 } else { 6 };
        match random.u8(..kind_count) {
            0 => generate_string(random).into(),
            1 => random.u8(..3).into(),
            2 => Value::Null,
            3 => (0..random.u8(..4))
                .map(|_| generate_value(random, max_depth - 1))
                .collect(),
            _ => (0..random.u8(..4))
                .map(|_| {
                    (
                        generate_string(random),
                        generate_value(random, max_depth - 1),
                    )
                })
                .collect(),
        }
    }

    #[test]
    fn random_edit_round_trips_and_changes_nothing_else() {
        const PREFIX: &str =
            "// start\n{\t\"x\": 1.10, \"customCodingAgents\": [ {\"id\" :\"k\"}, /* kept */\n";
        const SUFFIX: &str = ", // kept\n{\"id\":\"z\",},], \"version\": \"1.0.0\" }\n// end";
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..1500 {
            let old_entry = generate_value(&mut random, 3);
            let new_entry = generate_value(&mut random, 3);
            let entry_text = if random.bool() {
                format!("{old_entry:#}")
            } else {
                old_entry.to_string()
            };
            let line_ending = if random.bool() { "\r\n" } else { "\n" };
            let text = format!("{PREFIX}{entry_text}{SUFFIX}").replace('\n', line_ending);

            let unchanged = apply_change(&text, &EntryChange::Replace(1, old_entry)).unwrap();
            assert_eq!(unchanged, text);

            let saved = apply_change(&text, &EntryChange::Replace(1, new_entry.clone())).unwrap();
            assert!(
                saved.starts_with(&PREFIX.replace('\n', line_ending))
                    && saved.ends_with(&SUFFIX.replace('\n', line_ending)),
                "{text}\n{saved}"
            );
            let root = CstRootNode::parse(&saved, &PARSE_OPTIONS).unwrap();
            let saved_entry = to_json_value(&list_entry_nodes(&root)[1]);
            assert_eq!(saved_entry, new_entry, "{text}\n{saved}");
        }
    }

    /// Returns a file whose only entry is an array with the lines `items`.
    fn build_file(items: &str) -> String {
        let indented_items = items.replace('\n', "\n\t\t\t");
        format!("{{\n\t\"{AGENTS_KEY}\": [\n\t\t[\n\t\t\t{indented_items}\n\t\t]\n\t]\n}}")
    }

    #[test]
    fn array_items_keep_their_comments() {
        let text = build_file("\"a\", // one\n\"b\", // two\n\"c\" // three");
        let change = EntryChange::Replace(0, json!(["new", "a", "c"]));
        assert_eq!(
            apply_change(&text, &change).unwrap(),
            build_file("\"new\",\n\"a\", // one\n\"c\" // three")
        );
    }

    #[test]
    fn file_without_a_value_keeps_its_comment_and_gets_a_version() {
        let saved = apply_change("// comment", &EntryChange::Add(json!({"id": "a"}))).unwrap();
        assert!(saved.starts_with("// comment\n{"), "{saved}");
        let root = CstRootNode::parse(&saved, &PARSE_OPTIONS).unwrap();
        assert_eq!(
            to_json_value(&root.value().unwrap()),
            json!({"version": "1.0.0", AGENTS_KEY: [{"id": "a"}]})
        );
    }
}

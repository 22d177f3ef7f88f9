//! Reads the models and efforts of an agent. An invalid one is skipped on its own.
//!
//! The `noun` parameters are `model` or `effort`, for use in messages.

use std::collections::HashSet;

use super::Choice;
use super::arguments::read_shell_words;
use crate::config::json::{Node, Reader, quote_name};
use crate::text::format_suggestion;

/// Reads an array of choices. Of those with the same id, the last is kept.
pub fn read_choices(
    reader: &mut Reader,
    node: &Node,
    name: &str,
    noun: &str,
) -> Option<Vec<Choice>> {
    let mut ids = HashSet::new();
    let mut choices = reader.read_array(node, name, |reader, item| {
        let effect = format!("{noun} skipped");
        let choice = reader.read_or_skip(&effect, |reader| read_choice(reader, item, noun))?;
        if !ids.insert(choice.id.clone()) {
            reader.report_warning(
                item,
                format!("the {noun} id {} is used twice", quote_name(&choice.id)),
                "this later one is used",
                "Rename or delete one.",
            );
        }
        Some(choice)
    })?;

    // Each id can be removed once, so in reverse order only its last occurrence is retained.
    choices.reverse();
    choices.retain(|choice| ids.remove(&choice.id));
    choices.reverse();
    Some(choices)
}

fn read_choice(reader: &mut Reader, node: &Node, noun: &str) -> Option<Choice> {
    if !matches!(node, Node::Object(_)) {
        let fix = format!(r#"Write {{ "id": "x", "label": "X", "arg": "--{noun} x" }}"#);
        return reader.report_wrong_type(node, &format!("each {noun}"), "an object", fix);
    }
    reader.read_object(node, noun, |fields| {
        let id = fields.read_required("id", "\"x\"", Reader::read_nonempty_string);
        let label = fields.read_required("label", "\"X\"", Reader::read_nonempty_string);
        let arg = fields.read_required("arg", &format!("\"--{noun} x\""), read_shell_words);
        Some(Choice {
            id: id?,
            label: label?,
            arg: arg?,
        })
    })
}

/// Reads the id of the default choice, and warns if it is not one of `choices`.
pub fn read_default_choice(
    reader: &mut Reader,
    node: &Node,
    name: &str,
    choices: &[Choice],
) -> Option<String> {
    let id = reader.read_nonempty_string(node, name)?;
    if choices.iter().all(|choice| choice.id != id) {
        let fix = if choices.is_empty() {
            "Add it to the list, or delete this.".into()
        } else {
            format_suggestion(&id, choices.iter().map(|choice| choice.id.as_str()))
        };
        let message = format!("{name} names {}, which is not in the list", quote_name(&id));
        reader.report_warning(node, message, "another has to be chosen at launch", fix);
    }
    Some(id)
}

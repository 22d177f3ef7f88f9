//! Changes a value in a concrete syntax tree. Only the nodes that differ are replaced, so the
//! others keep their comments and formatting.

use std::collections::VecDeque;

use jsonc_parser::cst::{
    CstArray, CstContainerNode, CstInputValue, CstLeafNode, CstNode, CstObject, CstObjectProp,
};
use serde_json::{Map, Value};

/// Returns the value of `node`. A number whose text would change when it is serialized again,
/// such as `1.10`, is returned as a string.
pub fn to_json_value(node: &CstNode) -> Value {
    if let Some(object) = node.as_object() {
        let mut fields = Map::new();
        for property in object.properties() {
            if let Some((key, value)) = property.decoded_name().zip(property.value()) {
                fields.insert(key, to_json_value(&value));
            }
        }
        return Value::Object(fields);
    }
    if let Some(array) = node.as_array() {
        return array.elements().iter().map(to_json_value).collect();
    }

    let value = node.to_serde_value().unwrap_or_default();
    if node.as_number_lit().is_some() {
        let original_text = node.to_string();
        let serialized_text = value.to_string();
        if serialized_text != original_text {
            return Value::String(original_text);
        }
    }
    value
}

/// Converts `value` to the type that the syntax tree accepts for insertion.
pub fn to_input_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(boolean) => (*boolean).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input_value).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, field)| (key.clone(), to_input_value(field)))
                .collect(),
        ),
    }
}

/// Returns the last property of `object` named `key`, which is the one that takes effect.
pub fn find_last_property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(key))
}

/// Edits `node` so that its value is `new_value`.
pub fn patch_node(node: CstNode, new_value: &Value) {
    if to_json_value(&node) == *new_value {
        return;
    }
    match (node, new_value) {
        (CstNode::Container(CstContainerNode::Object(object)), Value::Object(fields)) => {
            patch_object(&object, fields);
        }
        (CstNode::Container(CstContainerNode::Array(array)), Value::Array(items)) => {
            patch_array(&array, items);
        }
        (node, _) => replace_node(node, to_input_value(new_value)),
    }
}

fn patch_object(object: &CstObject, new_fields: &Map<String, Value>) {
    for (key, value) in new_fields {
        if let Some(node) = find_last_property(object, key).and_then(|property| property.value()) {
            patch_node(node, value);
        } else {
            object.append(key, to_input_value(value));
        }
    }
    for property in object.properties() {
        if let Some(key) = property.decoded_name()
            && !new_fields.contains_key(&key)
        {
            property.remove();
        }
    }
}

/// An element of the array before the patch.
struct OldElement {
    value: Value,
    node: CstNode,
}

/// Patches `array` so that an element that is also in `new_items` keeps its node and comments.
fn patch_array(array: &CstArray, new_items: &[Value]) {
    let mut old_elements = VecDeque::new();
    for node in array.elements() {
        let value = to_json_value(&node);
        old_elements.push_back(OldElement { value, node });
    }

    for (index, item) in new_items.iter().enumerate() {
        if let Some(kept_index) = old_elements.iter().position(|old| old.value == *item) {
            for old in old_elements.drain(..kept_index) {
                old.node.remove();
            }
            old_elements.pop_front();
        } else if let Some(old) =
            old_elements.pop_front_if(|old| !new_items[index..].contains(&old.value))
        {
            patch_node(old.node, item);
        } else {
            array.insert(index, to_input_value(item));
        }
    }
    for old in old_elements {
        old.node.remove();
    }
}

fn replace_node(node: CstNode, value: CstInputValue) {
    match node {
        CstNode::Container(CstContainerNode::Object(old)) => old.replace_with(value),
        CstNode::Container(CstContainerNode::Array(old)) => old.replace_with(value),
        CstNode::Leaf(CstLeafNode::StringLit(old)) => old.replace_with(value),
        CstNode::Leaf(CstLeafNode::NumberLit(old)) => old.replace_with(value),
        CstNode::Leaf(CstLeafNode::BooleanLit(old)) => old.replace_with(value),
        CstNode::Leaf(CstLeafNode::NullKeyword(old)) => old.replace_with(value),
        _ => None,
    };
}

#[cfg(test)]
mod tests {
    use jsonc_parser::cst::CstRootNode;
    use serde_json::json;

    use super::*;
    use crate::config::json::PARSE_OPTIONS;

    fn patch_text(text: &str, new_value: Value) -> String {
        let root = CstRootNode::parse(text, &PARSE_OPTIONS).unwrap();
        patch_node(root.value().unwrap(), &new_value);
        root.to_string()
    }

    #[test]
    fn changed_value_keeps_the_surrounding_formatting() {
        assert_eq!(
            patch_text(r#"{ "a" :1, /* b */ "b":2, }"#, json!({"a": 1, "b": [3]})),
            r#"{ "a" :1, /* b */ "b":[3], }"#
        );
    }

    #[test]
    fn keys_are_appended_and_removed() {
        assert_eq!(
            patch_text("{\n  \"a\": 1,\n  \"b\": 2\n}", json!({"b": 2, "c": 3})),
            "{\n  \"b\": 2,\n  \"c\": 3\n}"
        );
    }

    #[test]
    fn only_the_last_duplicate_key_is_changed() {
        assert_eq!(
            patch_text(r#"{"a": 1, "a": 2}"#, json!({"a": 3})),
            r#"{"a": 1, "a": 3}"#
        );
    }

    #[test]
    fn edited_array_element_keeps_its_comment() {
        assert_eq!(
            patch_text("[\n  1, // one\n  2 // two\n]", json!([9, 2])),
            "[\n  9, // one\n  2 // two\n]"
        );
    }

    #[test]
    fn number_that_does_not_round_trip_is_read_as_a_string() {
        let root = CstRootNode::parse("[1.10, 1.5]", &PARSE_OPTIONS).unwrap();
        assert_eq!(to_json_value(&root.value().unwrap()), json!(["1.10", 1.5]));
        assert_eq!(patch_text("[1.10, 1]", json!(["1.10", 2])), "[1.10, 2]");
    }
}

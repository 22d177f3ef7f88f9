//! Reads the values that tools.json and config.json have in common: the format version and
//! environment variables.

use jsonc_parser::ast::ObjectProp;

use super::json::{Node, Reader};
use crate::text::truncate_end;

/// Validates the format version. A newer major version is read as version 1, with a warning.
pub fn check_version(reader: &mut Reader, node: &Node, name: &str) -> Option<()> {
    let text = node.as_string_lit().map(|string| string.value.trim());
    let Some(Ok(version)) = text.map(semver::Version::parse) else {
        return reader.report_error(
            node,
            format!("{name} must be a string of the form MAJOR.MINOR.PATCH"),
            "Write \"version\": \"1.0.0\"",
        );
    };
    if version.major > 1 {
        reader.report_warning(
            node,
            format!("version {version} is newer than this gwt supports"),
            "read as version 1",
            "Upgrade gwt, or write \"1.0.0\".",
        );
    }
    Some(())
}

/// Reads an environment variable. Returns `Some(None)` if its value is `null`.
pub fn read_variable(reader: &mut Reader, property: &ObjectProp) -> Option<Option<String>> {
    let name = property.name.as_str();
    if name.is_empty() || name.contains(['=', '\0']) {
        let fix = "Write \"NAME\": \"value\"";
        return reader.report_error(property, "invalid variable name", fix);
    }
    let value = match &property.value {
        Node::NullKeyword(_) => return Some(None),
        Node::NumberLit(number) => number.value.into(),
        Node::BooleanLit(boolean) => boolean.value.to_string(),
        node => read_string_value(reader, node, name)?,
    };
    Some(Some(value))
}

fn read_string_value(reader: &mut Reader, node: &Node, variable_name: &str) -> Option<String> {
    // In a key such as `"NAME: value"`, what follows the name may be a secret.
    let first_word = variable_name.split([':', ' ']).next().unwrap_or_default();
    let name = format!("the value of {}", truncate_end(first_word, 40));
    let value = reader.read_string(node, &name)?;

    if let Some(reference) = find_bare_reference(&value) {
        // A name that is not set and contains digits may be part of a password.
        let may_be_secret = reference.contains(|c: char| c.is_ascii_digit())
            && std::env::var_os(reference).is_none();
        let reference = if may_be_secret {
            "NAME".into()
        } else {
            truncate_end(reference, 60)
        };
        reader.report_warning(
            node,
            format!("{name} refers to a variable without braces"),
            "passed as written",
            format!("Write ${{{reference}}} in place of ${reference}."),
        );
    }
    Some(value)
}

/// Returns the name in the first `$NAME` of `value`, which only a shell would expand.
fn find_bare_reference(value: &str) -> Option<&str> {
    for (index, _) in value.match_indices('$') {
        if value[..index].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '$') {
            continue;
        }
        let name = value[index + 1..]
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        let is_conventional =
            name.contains('_') || !name.contains(|c: char| c.is_ascii_lowercase());
        if name.starts_with(|c: char| !c.is_ascii_digit())
            && (is_conventional || std::env::var_os(name).is_some())
        {
            return Some(name);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_reference_is_found_at_the_start_of_a_word() {
        assert_eq!(find_bare_reference("Bearer $API_KEY"), Some("API_KEY"));
        assert_eq!(find_bare_reference("${A}:$B/bin"), Some("B"));
    }

    #[test]
    fn other_dollar_signs_are_not_references() {
        for value in ["${API_KEY}", "pa$WORD", "$$PID", "$5", "$"] {
            assert_eq!(find_bare_reference(value), None, "{value}");
        }
    }
}

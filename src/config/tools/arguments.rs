//! Reads the fields of an agent that contain arguments, and diagnoses common mistakes in them.

use serde_json::Value;

use super::{ModeArgs, PROMPT_PLACEHOLDER};
use crate::config::json::{Node, Reader, redact_arguments};
use crate::text::truncate_end;

/// Words that show that the author expected a shell to run the command.
const SHELL_OPERATORS: [&str; 6] = ["|", "||", "&&", ";", ">", "2>&1"];

/// Reads an array of arguments. A number is accepted as the text with which it is written.
pub fn read_arguments(reader: &mut Reader, node: &Node, name: &str) -> Option<Vec<String>> {
    if let Node::StringLit(string) = node {
        let fix = format!("Write {name}: [{}]", format_as_json_items(&string.value));
        return reader.report_wrong_type(node, name, "an array", fix);
    }
    reader.read_array(node, name, |reader, item| {
        let argument = match item {
            Node::NumberLit(number) => number.value.to_owned(),
            _ => reader.read_string(item, &format!("an item of {name}"))?,
        };
        if is_option_with_operand(&argument) {
            let items = format_as_json_items(&argument);
            reader.report_warning(
                item,
                "this looks like several arguments",
                "passed as one argument",
                format!("Give each its own item: {items}"),
            );
        }
        warn_if_typographic(reader, item, &argument);
        Some(argument)
    })
}

/// Reads an array of arguments, one of which must contain [`PROMPT_PLACEHOLDER`].
pub fn read_prompt_arguments(reader: &mut Reader, node: &Node, name: &str) -> Option<Vec<String>> {
    let arguments = read_arguments(reader, node, name)?;
    let has_placeholder = arguments
        .iter()
        .any(|argument| argument.contains(PROMPT_PLACEHOLDER));
    if !has_placeholder {
        return reader.report_error(
            node,
            format!("{name} has no placeholder for the prompt"),
            format!("Add \"{PROMPT_PLACEHOLDER}\" where the prompt goes."),
        );
    }
    Some(arguments)
}

/// Reads the `modeArgs` object.
pub fn read_mode_args(reader: &mut Reader, node: &Node, name: &str) -> Option<ModeArgs> {
    reader.read_object(node, name, |fields| {
        Some(ModeArgs {
            normal: fields.read_optional("normal", read_arguments),
            latest: fields.read_optional("continue", read_arguments),
            resume: fields.read_optional("resume", read_arguments),
        })
    })
}

/// Reads a string that will be split into words by shell quoting rules. Returns it unsplit.
pub fn read_shell_words(reader: &mut Reader, node: &Node, name: &str) -> Option<String> {
    let text = reader.read_string(node, name)?;
    let Some(words) = shlex::split(&text) else {
        let message = format!("a quote in {name} is never closed");
        return reader.report_error(node, message, "Close it.");
    };
    let has_operator = words
        .iter()
        .any(|word| SHELL_OPERATORS.contains(&word.as_str()));
    if has_operator {
        reader.report_warning(
            node,
            format!("{name} contains shell syntax, but no shell runs it"),
            "passed as plain arguments",
            "Delete it, or use sh -c '…'.",
        );
    }
    for word in &words {
        warn_if_typographic(reader, node, word);
    }
    Some(text)
}

/// Formats the shell words in `text` as the items of a JSON array, with secrets masked.
pub fn format_as_json_items(text: &str) -> String {
    const MAX_WIDTH: usize = 200;
    let words = shlex::split(text).unwrap_or_else(|| vec![text.into()]);
    let items: Vec<_> = redact_arguments(&words)
        .into_iter()
        .map(|word| Value::from(word).to_string())
        .collect();
    truncate_end(&items.join(", "), MAX_WIDTH)
}

/// Returns whether `argument` has the form `--option value`, which was meant as two arguments.
fn is_option_with_operand(argument: &str) -> bool {
    let Some((option, _)) = argument.split_once(' ') else {
        return false;
    };
    option.len() > 1 && option.starts_with('-') && !option.contains('=')
}

/// Warns if `word` starts with a dash or a quote that a word processor has substituted.
fn warn_if_typographic(reader: &mut Reader, node: &Node, word: &str) {
    if word.starts_with(['—', '–']) {
        reader.report_warning(
            node,
            "this argument starts with an em dash or en dash",
            "passed as written",
            "Write -- instead.",
        );
    } else if word.starts_with(['“', '”', '‘', '’']) {
        reader.report_warning(
            node,
            "this argument has smart quotes around it",
            "passed with the quotes",
            "Delete them, or use straight quotes.",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::json::Parsed;

    fn parse_arguments(text: &str) -> Parsed<Vec<String>> {
        Parsed::from_text(text, |reader, root| read_arguments(reader, root, "args"))
    }

    #[test]
    fn number_keeps_its_text() {
        assert_eq!(parse_arguments("[1.10]").value.unwrap(), ["1.10"]);
    }

    #[test]
    fn fix_for_a_string_is_the_array_with_secrets_masked() {
        let parsed = parse_arguments(r#""--api-key hunter2 'a b'""#);
        assert_eq!(
            parsed.diagnostics[0].fix,
            r#"Write args: ["--api-key", "***", "a b"]"#
        );
    }

    #[test]
    fn option_with_operand_is_passed_as_one_argument() {
        let parsed = parse_arguments(r#"["--model o3", "--title=a b", "- item"]"#);
        assert_eq!(
            parsed.list_problems(),
            ["passed as one argument: this looks like several arguments"]
        );
        assert_eq!(parsed.value.unwrap()[0], "--model o3");
    }
}

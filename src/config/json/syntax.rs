//! Parses JSON with comments and trailing commas, and explains a syntax error by its likely cause.

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::Node;
use super::diagnostic::RawDiagnostic;

const MAX_NESTING_DEPTH: usize = 64;
const SMART_QUOTES: [char; 7] = ['“', '”', '‘', '’', '„', '«', '»'];

/// The JSON dialect of gwt's configuration files.
pub const PARSE_OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Returns the root value of `text`, or `None` if it contains only whitespace and comments.
pub(super) fn parse_text(text: &str) -> Result<Option<Node<'_>>, Box<RawDiagnostic>> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &PARSE_OPTIONS)
        .map_err(|error| explain_error(text, &error))?;
    if let Some(root) = &parsed.value
        && let Some(offset) = find_excess_nesting(root, MAX_NESTING_DEPTH)
    {
        return Err(create_nesting_error(offset).into());
    }
    Ok(parsed.value)
}

/// Returns the offset of the first array or object that is more than `max_depth` levels deep.
fn find_excess_nesting(node: &Node, max_depth: usize) -> Option<usize> {
    match node {
        Node::Array(_) | Node::Object(_) if max_depth == 0 => Some(node.start()),
        Node::Array(array) => array
            .elements
            .iter()
            .find_map(|item| find_excess_nesting(item, max_depth - 1)),
        Node::Object(object) => object
            .properties
            .iter()
            .find_map(|property| find_excess_nesting(&property.value, max_depth - 1)),
        _ => None,
    }
}

fn create_nesting_error(offset: usize) -> RawDiagnostic {
    RawDiagnostic::new_error(
        Some(offset),
        format!("arrays and objects are nested more than {MAX_NESTING_DEPTH} levels deep"),
        "Flatten them.",
    )
}

/// Explains `error` by the text at its position if that shows the cause, and else by its kind.
fn explain_error(text: &str, error: &ParseError) -> RawDiagnostic {
    let mut offset = text.floor_char_boundary(error.range().start);
    if matches!(error.kind(), ParseErrorKind::NestingDepthExceeded) {
        return create_nesting_error(offset);
    }

    let line = text[offset..].lines().next().unwrap_or_default();
    let is_in_string = matches!(error.kind(), ParseErrorKind::String(_));
    let (message, fix) = if text.contains('\0') {
        (
            "the file contains NUL bytes, as UTF-16 without a byte order mark does",
            "Save it as UTF-8.",
        )
    } else if let Some(quote_index) = line.find(SMART_QUOTES)
        && (quote_index == 0 || is_in_string)
    {
        offset += quote_index;
        (
            "this is a smart quote, as word processors write",
            "Use the straight quote \" instead.",
        )
    } else if line.starts_with("<<<<<<<") {
        ("this is a git conflict marker", "Resolve the conflict.")
    } else if line.starts_with("```") {
        (
            "this is a Markdown code fence",
            "Delete this line and its pair.",
        )
    } else if line.starts_with('#') {
        ("# does not start a comment in JSON", "Write // instead.")
    } else {
        return explain_error_kind(error.kind(), offset);
    };
    RawDiagnostic::new_error(Some(offset), message, fix)
}

fn explain_error_kind(kind: &ParseErrorKind, offset: usize) -> RawDiagnostic {
    let parser_message = kind.to_string().to_lowercase();
    let (message, fix) = match kind {
        ParseErrorKind::SingleQuotedStringsNotAllowed => {
            ("JSON has no single quotes", "Use \" instead of '.")
        }
        ParseErrorKind::ExpectedComma => (
            "a comma is missing",
            "Put a comma here, or close the array or object.",
        ),
        ParseErrorKind::UnexpectedComma => ("unexpected comma", "Delete it."),
        ParseErrorKind::ExpectedColonAfterObjectKey => {
            ("a colon is missing", "Write \"key\": value.")
        }
        ParseErrorKind::ExpectedStringObjectProperty | ParseErrorKind::UnexpectedWord => (
            "this word has no quotes",
            "Put keys and strings in double quotes; true, false and null are in lower case.",
        ),
        ParseErrorKind::UnterminatedObject => ("an object is never closed", "Add the missing }."),
        ParseErrorKind::UnterminatedArray => ("an array is never closed", "Add the missing ]."),
        ParseErrorKind::UnterminatedCommentBlock => {
            ("this comment is never closed", "End it with */.")
        }
        ParseErrorKind::MultipleRootJsonValues => (
            "unexpected content after the top-level object",
            "Delete it, or the } above that closes the object too early.",
        ),
        ParseErrorKind::String(_) => (
            parser_message.as_str(),
            "Close the string with \" on the same line; \
             inside it write \\\\ for \\ and \\\" for \".",
        ),
        _ => (
            parser_message.as_str(),
            "Check the quotes, commas and brackets here and just above.",
        ),
    };
    RawDiagnostic::new_error(Some(offset), message, fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_trailing_commas_are_accepted() {
        assert!(matches!(parse_text("/* a */ [1,] // b"), Ok(Some(_))));
        assert!(matches!(parse_text(" // only a comment"), Ok(None)));
    }

    #[test]
    fn syntax_errors_name_their_likely_cause() {
        for (text, expected_message) in [
            ("[1 2]", "a comma is missing"),
            ("['a']", "JSON has no single quotes"),
            ("{a: 1}", "this word has no quotes"),
            ("# a\n{}", "# does not start a comment in JSON"),
            ("```json\n{}", "this is a Markdown code fence"),
            ("<<<<<<< HEAD\n{}", "this is a git conflict marker"),
            ("{} {}", "unexpected content after the top-level object"),
        ] {
            assert_eq!(parse_text(text).unwrap_err().message, expected_message);
        }
    }

    #[test]
    fn unterminated_string_is_reported_at_its_smart_quote() {
        assert_eq!(parse_text("[\"ab”]").unwrap_err().offset, Some(4));
    }

    #[test]
    fn nesting_is_limited_to_64_levels() {
        let build_text = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse_text(&build_text(64)).is_ok());
        assert_eq!(parse_text(&build_text(65)).unwrap_err().offset, Some(64));
    }
}

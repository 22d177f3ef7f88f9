//! Parses the JSON lines that agents write, which may be very long or have unpaired surrogates.

use anyhow::Result;
use serde_json::Value;

use crate::error::user_error;

const MAX_LINE_BYTES: usize = 256 << 20;
/// A shorter text without a line break is the end of the output, not a fragment of a long line.
const MIN_FRAGMENT_BYTES: usize = 1 << 20;
/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

/// A buffer that joins the fragments in which a long line arrives.
#[derive(Default)]
pub(super) struct LineAssembler {
    incomplete_line: String,
}

impl LineAssembler {
    /// Returns the value of the line that `fragment` completes, or `None` if the line is blank or
    /// incomplete. A line that is not JSON is returned as a string.
    pub fn push_fragment(&mut self, fragment: &str) -> Result<Option<Value>> {
        if self.incomplete_line.len() + fragment.len() > MAX_LINE_BYTES {
            return Err(user_error(
                format!(
                    "the agent printed a JSON line longer than the limit of {} MiB",
                    MAX_LINE_BYTES >> 20
                ),
                "Ask the agent to write large results to a file. \
                 Its work so far is in the worktree.",
            ));
        }

        let mut line = std::mem::take(&mut self.incomplete_line);
        line.push_str(fragment);
        if line.trim().is_empty() {
            return Ok(None);
        }

        let may_continue = line.len() >= MIN_FRAGMENT_BYTES && !line.ends_with('\n');
        match parse_json_line(&line) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_eof() && may_continue => {
                self.incomplete_line = line;
                Ok(None)
            }
            Err(_) => Ok(Some(line.trim_end().into())),
        }
    }
}

/// Parses `line`, reading each unpaired surrogate as U+FFFD.
///
/// JavaScript writes an unpaired surrogate when it truncates a string in the middle of a character.
pub fn parse_json_line(line: &str) -> serde_json::Result<Value> {
    match serde_json::from_str(line) {
        Err(error) if error.is_syntax() => serde_json::from_str(&replace_unpaired_surrogates(line)),
        result => result,
    }
}

fn replace_unpaired_surrogates(line: &str) -> String {
    let mut output = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(index) = rest.find('\\') {
        output.push_str(&rest[..index]);
        rest = &rest[index..];

        let next_unit = rest.get(ESCAPE_BYTES..).and_then(parse_code_unit);
        let (length, replacement) = match (parse_code_unit(rest), next_unit) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (2 * ESCAPE_BYTES, None),
            (Some(0xd800..=0xdfff), _) => (ESCAPE_BYTES, Some("\u{fffd}")),
            _ if rest.starts_with("\\\\") => (2, None),
            _ => (1, None),
        };
        output.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    output + rest
}

/// Returns the UTF-16 code unit if `text` starts with `\uXXXX`.
fn parse_code_unit(text: &str) -> Option<u16> {
    let digits = text.get(..ESCAPE_BYTES)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_unpaired_surrogates_are_replaced() -> Result<()> {
        let line = r#"["\ud83d", "\ude00\ud83d\ude00", "\uD83D\n", "\\ud83d", "\\\ud83d\u0041é"]"#;
        let expected = json!([
            "\u{fffd}",
            "\u{fffd}😀",
            "\u{fffd}\n",
            "\\ud83d",
            "\\\u{fffd}Aé"
        ]);
        assert_eq!(parse_json_line(line)?, expected);
        Ok(())
    }

    #[test]
    fn long_line_may_be_split_at_any_character() -> Result<()> {
        let padding = "x".repeat(MIN_FRAGMENT_BYTES);
        let line = format!(r#"{{"a":"{padding}\ud83d\ude00\ud83d","b":[-1.5,true]}}"#);
        let expected = json!({"a": format!("{padding}😀\u{fffd}"), "b": [-1.5, true]});
        for index in MIN_FRAGMENT_BYTES..line.len() {
            let mut assembler = LineAssembler::default();
            assert!(
                assembler.push_fragment(&line[..index])?.is_none(),
                "index {index}"
            );
            assert!(
                assembler.push_fragment(&line[index..])?.as_ref() == Some(&expected),
                "index {index}"
            );
        }
        Ok(())
    }

    #[test]
    fn line_over_limit_is_error() {
        let mut assembler = LineAssembler {
            incomplete_line: "\0".repeat(MAX_LINE_BYTES),
        };

        let error = assembler.push_fragment("x").unwrap_err();

        assert_eq!(
            error.to_string(),
            "the agent printed a JSON line longer than the limit of 256 MiB"
        );
    }
}

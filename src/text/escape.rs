//! Escapes untrusted text, such as branch names and agent output, so that it cannot send control
//! sequences to the terminal.

use std::borrow::Cow;

/// Returns whether `character` is a control character, a Unicode line or paragraph separator, or a
/// bidirectional override, which reorders the text around it.
pub fn is_control_char(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns `text` as one line, with each control character escaped, as in `\n` or `\u{1b}`.
pub fn escape_control_chars(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control_char) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control_char(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Like [`escape_control_chars`], but keeps the breaks between lines and expands tabs to spaces.
pub fn escape_lines(text: &str) -> String {
    let lines: Vec<_> = text
        .lines()
        .map(|line| escape_control_chars(&line.replace('\t', "    ")).into_owned())
        .collect();
    lines.join("\n")
}

/// Like [`escape_lines`], but keeps a trailing line break, because more text follows `chunk`.
pub fn escape_chunk(chunk: &str) -> String {
    let mut escaped = escape_lines(chunk);
    if chunk.ends_with('\n') {
        escaped.push('\n');
    }
    escaped
}

/// Formats `words` as a user would type them in a shell.
///
/// The result is for display only. Control characters are escaped in a way that a shell would not
/// reverse, so it must never be executed.
pub fn format_shell_command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted_words: Vec<_> = words
        .into_iter()
        .map(|word| quote_shell_word(word.as_ref()))
        .collect();
    quoted_words.join(" ")
}

fn quote_shell_word(word: &str) -> String {
    let is_plain = word
        .chars()
        .all(|character| character.is_alphanumeric() || "-_./:=@,+%~".contains(character));
    if is_plain && !word.is_empty() {
        return word.to_owned();
    }
    let quoted = shlex::try_quote(word).unwrap_or(word.into());
    escape_control_chars(&quoted).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(
            escape_control_chars("a\x1b[2J\u{9b}\u{202e}\n"),
            r"a\u{1b}[2J\u{9b}\u{202e}\n"
        );
    }

    #[test]
    fn printable_text_is_not_copied() {
        let escaped = escape_control_chars("é 日本 \\");
        assert!(matches!(escaped, Cow::Borrowed("é 日本 \\")));
    }

    #[test]
    fn line_breaks_are_kept_and_tabs_are_expanded() {
        assert_eq!(escape_lines("a\tb\r\nc\x07\n"), "a    b\nc\\u{7}");
    }

    #[test]
    fn chunk_keeps_its_trailing_line_break() {
        assert_eq!(escape_chunk("a\n"), "a\n");
        assert_eq!(escape_chunk("a"), "a");
    }

    #[test]
    fn shell_words_are_quoted_only_if_necessary() {
        assert_eq!(
            format_shell_command(["a", "--m=x", "b c", "", "d\ne"]),
            r"a --m=x 'b c' '' 'd\ne'"
        );
    }
}

//! Fits text to a width in terminal columns.
//!
//! Every function escapes control characters first. Truncation never splits a grapheme cluster.

use std::borrow::Cow;

use textwrap::WordSplitter;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{escape_control_chars, escape_lines};

/// Returns the number of columns that `text` occupies once it is escaped.
pub fn measure_width(text: &str) -> usize {
    escape_control_chars(text).width()
}

/// Truncates `text` to at most `max_width` columns, with `…` in place of the end.
pub fn truncate_end(text: &str, max_width: usize) -> String {
    let text = escape_control_chars(text);
    if text.width() <= max_width {
        return text.into_owned();
    }
    let prefix_length = count_fitting_bytes(text.graphemes(true), max_width.saturating_sub(1));
    let mut truncated = text[..prefix_length].to_owned();
    if max_width > 0 {
        truncated.push('…');
    }
    truncated
}

/// Truncates `text` to at most `max_width` columns, with `…` in place of the middle. This suits
/// names that share a prefix and differ at the end.
pub fn truncate_middle(text: &str, max_width: usize) -> String {
    let text = escape_control_chars(text);
    if text.width() <= max_width {
        return text.into_owned();
    }
    let suffix_length = count_fitting_bytes(text.graphemes(true).rev(), max_width / 3);
    let suffix = &text[text.len() - suffix_length..];
    truncate_end(&text, max_width - suffix.width()) + suffix
}

/// Returns the length in bytes of as many of `graphemes` as fit in `max_width` columns.
fn count_fitting_bytes<'a>(graphemes: impl Iterator<Item = &'a str>, max_width: usize) -> usize {
    let mut width = 0;
    let mut byte_count = 0;
    for grapheme in graphemes {
        width += grapheme.width();
        if width > max_width {
            break;
        }
        byte_count += grapheme.len();
    }
    byte_count
}

/// Truncates `text`, or pads it with spaces, to exactly `width` columns.
pub fn pad_to_width(text: &str, width: usize) -> String {
    let text = truncate_end(text, width);
    let padding = " ".repeat(width.saturating_sub(text.width()));
    text + &padding
}

/// Wraps `text` into lines of at most `max_width` columns, breaking at spaces where possible.
pub fn wrap_text(text: &str, max_width: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(max_width.max(1)).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&escape_lines(text), options)
        .into_iter()
        .map(Cow::into_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn width_counts_wide_characters_and_escapes() {
        assert_eq!(measure_width("日本e\u{301}"), 5);
        assert_eq!(measure_width("a\n"), 3);
    }

    #[test]
    fn end_is_truncated_only_if_the_text_is_too_wide() {
        assert_eq!(truncate_end("abc", 3), "abc");
        assert_eq!(truncate_end("abc", 2), "a…");
        assert_eq!(truncate_end("abc", 1), "…");
        assert_eq!(truncate_end("abc", 0), "");
    }

    #[test]
    fn truncation_does_not_split_a_grapheme() {
        assert_eq!(truncate_end("日本語", 4), "日…");
        assert_eq!(truncate_end("e\u{301}xy", 2), "e\u{301}…");
    }

    #[test]
    fn middle_truncation_keeps_the_suffix() {
        assert_eq!(truncate_middle("login-claude-code-2", 12), "login-c…de-2");
    }

    #[test]
    fn result_fits_for_wide_and_joined_characters() {
        for text in ["", "abc", "日本語のブランチ", "e\u{301}👩‍💻x", "\x1b[31m"] {
            for width in 0..20 {
                assert_eq!(pad_to_width(text, width).width(), width, "{text:?}");
                assert!(truncate_middle(text, width).width() <= width, "{text:?}");
            }
        }
    }

    #[test]
    fn lines_wrap_at_spaces_and_not_at_hyphens() {
        assert_eq!(wrap_text("use --dry-run", 10), ["use", "--dry-run"]);
    }

    #[test]
    fn word_that_is_too_wide_is_broken() {
        assert_eq!(wrap_text("abcde", 2), ["ab", "cd", "e"]);
        assert_eq!(wrap_text("ab", 0), ["a", "b"]);
    }
}

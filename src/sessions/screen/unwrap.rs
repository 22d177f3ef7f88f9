//! Undoing the frames and the line wrapping of an agent's interface.
//!
//! A screen does not say which line breaks come from wrapping. A break counts as one if the next
//! word would not have fitted before it.

use super::{Screen, has_gutter, is_box_char};
use crate::text::{Redactor, measure_width};

/// The most columns that an agent leaves empty to the right of unframed text.
const MAX_RIGHT_MARGIN: usize = 4;

/// One line of a screen.
pub struct TextLine {
    /// The text without frame and indentation.
    pub text: String,
    /// The columns that were left for more text, or `None` if the terminal wrapped the line.
    free_width: Option<usize>,
    /// Whether the agent also wraps after a slash or a hyphen.
    is_split_at_punctuation: bool,
}

impl Screen {
    /// Returns `lines`, which are consecutive lines of this screen, unframed and redacted.
    pub(super) fn extract_text(&self, lines: &[String], redactor: &Redactor) -> Vec<TextLine> {
        let mut lines = Vec::from_iter(lines.iter().map(|line| TextLine::new(line, self.width)));
        let texts = Vec::from_iter(lines.iter().map(|line| line.text.as_str()));
        let redacted_texts = redactor.redact_screen_lines(&texts);
        for (line, text) in lines.iter_mut().zip(redacted_texts) {
            line.text = text;
        }
        lines
    }
}

impl TextLine {
    fn new(line: &str, screen_width: usize) -> Self {
        let is_frame = |c: char| is_box_char(c) || c.is_whitespace();
        let content = line.trim_end_matches(is_frame);
        let right_frame = &line[content.len()..];
        let free_width = match right_frame.find(is_box_char) {
            Some(padding_width) => Some(padding_width.saturating_sub(1)),
            None => screen_width
                .checked_sub(measure_width(content))
                .map(|width| width.saturating_sub(MAX_RIGHT_MARGIN)),
        };
        Self {
            text: content.trim_start_matches(is_frame).into(),
            free_width,
            is_split_at_punctuation: has_gutter(line),
        }
    }

    /// Returns what wrapping removed between this line and `next`, or `None` for a real break.
    /// `joined` is the unwrapped text that ends with this line.
    fn find_separator(&self, joined: &str, next: &str) -> Option<&'static str> {
        let next_word = next.split_whitespace().next()?;
        let free_width = self.free_width?;
        if self.text.is_empty() || measure_width(next_word) < free_width || starts_item(next) {
            return None;
        }

        let last_word = joined.split_whitespace().next_back()?;
        let is_long_word = measure_width(last_word) + measure_width(next_word)
            > measure_width(&self.text) + free_width;
        let ends_in_punctuation =
            last_word.ends_with(['/', '-']) && next_word.starts_with(char::is_alphanumeric);
        let is_split_word =
            is_long_word && free_width == 0 || ends_in_punctuation && self.is_split_at_punctuation;
        Some(if is_split_word { "" } else { " " })
    }
}

/// Returns true if `text` starts with a number and a period.
pub fn is_numbered(text: &str) -> bool {
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit());
    after_number.len() < text.len() && after_number.starts_with(". ")
}

/// Returns true if `text` starts an item of a list or of a menu.
fn starts_item(text: &str) -> bool {
    is_numbered(text) || text.starts_with(['❯', '›', '●', '•', '▶']) || text.starts_with("- ")
}

/// Returns the text of `lines` without blank lines, and unwrapped.
///
/// This may join two commands into one, so it is only for prose.
pub fn unwrap_lines(lines: &[TextLine]) -> Vec<String> {
    let mut unwrapped: Vec<String> = Vec::new();
    let mut previous: Option<&TextLine> = None;
    for line in lines {
        if let Some(joined) = unwrapped.last_mut()
            && let Some(previous) = previous
            && let Some(separator) = previous.find_separator(joined, &line.text)
        {
            joined.push_str(separator);
            joined.push_str(&line.text);
        } else if !line.text.is_empty() {
            unwrapped.push(line.text.clone());
        }
        previous = Some(line);
    }
    unwrapped
}

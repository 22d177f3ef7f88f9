//! The presentation of a launch plan, which the wizard and the new-task dialog share.

use ratatui::style::Style;

use crate::agents::PermissionLevel;
use crate::text::{truncate_end, wrap_text};
use crate::tui::theme;

const MAX_BYTES_PER_COLUMN: usize = 4;

/// Returns the style of a command that runs at `level`.
pub fn get_level_style(level: PermissionLevel) -> Style {
    if level == PermissionLevel::Skip {
        theme::ERROR
    } else {
        theme::PLAIN
    }
}

/// Wraps `text` to at most `max_line_count` lines. If it is longer, the last line ends in `…`.
pub fn wrap_and_truncate(text: &str, width: u16, max_line_count: u16) -> Vec<String> {
    // A prompt may be very long, and only its start can be visible.
    let max_bytes = MAX_BYTES_PER_COLUMN * usize::from(width) * usize::from(max_line_count + 1);
    let prefix = &text[..text.floor_char_boundary(max_bytes)];
    let mut lines = wrap_text(prefix, width.into());
    if lines.len() > max_line_count.into() {
        lines.truncate(max_line_count.into());
        if let Some(last_line) = lines.last_mut() {
            *last_line = truncate_end(&format!("{last_line} …"), width.into());
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_fits_is_not_truncated() {
        assert_eq!(
            wrap_and_truncate("one two three", 9, 2),
            ["one two", "three"]
        );
    }

    #[test]
    fn truncated_text_ends_in_ellipsis() {
        assert_eq!(wrap_and_truncate("one two three", 9, 1), ["one two …"]);
    }
}

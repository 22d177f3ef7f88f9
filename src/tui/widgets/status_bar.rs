//! The lines above the footer, which show the most recent message.

use ratatui::layout::Size;
use ratatui::text::{Line, Text};

use crate::commands::Severity;
use crate::text::{truncate_end, wrap_text};
use crate::tui::theme;

/// Wraps `message` to at most a third of the terminal's height.
///
/// If the message is longer, the last line refers to the log, which `log_key` opens.
pub fn build_status_text(
    message: &str,
    severity: Severity,
    terminal_size: Size,
    log_key: &str,
) -> Text<'static> {
    let width = usize::from(terminal_size.width) - 2;
    let max_line_count = usize::from((terminal_size.height - 2) / 3).max(2);
    let mut lines = wrap_text(message, width);
    if lines.len() > max_line_count {
        lines.truncate(max_line_count - 1);
        lines.push(truncate_end(
            &format!("… the rest is in the log: {log_key}"),
            width,
        ));
    }

    let text: Text = lines
        .iter()
        .map(|line| Line::from(format!(" {line}")))
        .collect();
    text.style(theme::get_severity_style(severity))
}

//! The last line of every screen, which lists the available keys.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::text::measure_width;
use crate::tui::theme;

const SEPARATOR: &str = "  ";

/// The position of a hint in the footer, and whether it is kept when the footer is too narrow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HintPriority {
    /// Listed first and dropped first.
    Normal,
    /// Listed after the normal hints and dropped after them.
    Pinned,
    /// Pinned and never dropped, because the help screen lists all other keys.
    Help,
    /// Pinned and listed last.
    Quit,
}

/// A key and the label of its command.
#[derive(Debug, PartialEq)]
pub struct KeyHint {
    pub key: String,
    pub label: &'static str,
    pub priority: HintPriority,
}

/// Draws as many of `hints` as fit in `area`.
pub fn draw_footer(frame: &mut Frame, area: Rect, hints: Vec<KeyHint>) {
    let mut line = Line::from(" ");
    for hint in select_hints(hints, area.width.into()) {
        line.push_span(Span::styled(hint.key, theme::STRONG));
        line.push_span(Span::styled(
            format!(" {}{SEPARATOR}", hint.label),
            theme::DIM,
        ));
    }
    frame.render_widget(line, area);
}

fn select_hints(mut hints: Vec<KeyHint>, available_width: usize) -> Vec<KeyHint> {
    hints.sort_by_key(|hint| match hint.priority {
        HintPriority::Normal => 0,
        HintPriority::Pinned | HintPriority::Help => 1,
        HintPriority::Quit => 2,
    });
    // The line starts with one space, and its last separator may be cut off.
    while measure_hints(&hints) > available_width + 1 {
        let last_normal = hints
            .iter()
            .rposition(|hint| hint.priority == HintPriority::Normal);
        let first_pinned = hints
            .iter()
            .position(|hint| hint.priority != HintPriority::Help);
        let Some(index) = last_normal.or(first_pinned) else {
            break;
        };
        hints.remove(index);
    }
    hints
}

fn measure_hints(hints: &[KeyHint]) -> usize {
    hints
        .iter()
        .map(|hint| measure_width(&hint.key) + 1 + hint.label.len() + SEPARATOR.len())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select_labels(available_width: usize) -> Vec<&'static str> {
        let hints = [
            ("quit", HintPriority::Quit),
            ("open", HintPriority::Normal),
            ("edit", HintPriority::Normal),
            ("help", HintPriority::Help),
        ];
        let hints = hints.map(|(label, priority)| KeyHint {
            key: "x".into(),
            label,
            priority,
        });
        let selected = select_hints(hints.into(), available_width);
        selected.iter().map(|hint| hint.label).collect()
    }

    #[test]
    fn quit_is_listed_last() {
        assert_eq!(select_labels(80), ["open", "edit", "help", "quit"]);
    }

    #[test]
    fn last_normal_hint_is_dropped_first() {
        assert_eq!(select_labels(23), ["open", "help", "quit"]);
    }

    #[test]
    fn help_is_never_dropped() {
        assert_eq!(select_labels(1), ["help"]);
    }
}

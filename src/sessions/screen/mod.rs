//! Reading an agent's question and last message from the text of its screen.
//!
//! The layouts are those of the built-in agents, whose screens are recorded in `tests/screens`.

mod message;
mod question;
#[cfg(test)]
mod tests;
mod unwrap;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub use self::question::summarize_question;

/// The width of the sidebar that OpenCode shows to the right of its transcript in a wide terminal.
const SIDEBAR_WIDTH: usize = 42;
/// The number of lines at the end of the screen among which the sidebar shows its version.
const SIDEBAR_FOOTER_HEIGHT: usize = 3;

/// The kind of interface on a screen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Layout {
    /// Nothing has been drawn.
    Blank,
    /// Lines of text without frames.
    #[default]
    Plain,
    /// A full-screen interface.
    Framed,
    /// The interface of OpenCode or Copilot CLI, whose status bar says that it is working.
    Busy,
}

/// The text of a pane at one time.
pub struct Screen {
    /// The end of the scrollback and the visible lines, without trailing blank lines.
    lines: Vec<String>,
    /// The number of columns.
    width: usize,
}

impl Screen {
    /// Returns the screen that shows `text` in `width` columns.
    pub fn new(text: &str, width: usize) -> Self {
        let mut lines = Vec::from_iter(text.trim_end().lines());
        // Further up, the same text may be part of a command, which must not be cut.
        let has_sidebar = lines.iter().rev().take(SIDEBAR_FOOTER_HEIGHT).any(|line| {
            let (_, sidebar) = split_at_column(line, width.saturating_sub(SIDEBAR_WIDTH));
            sidebar.trim_start().starts_with("• OpenCode ")
        });
        let mut width = width;
        if has_sidebar && width > SIDEBAR_WIDTH {
            width -= SIDEBAR_WIDTH;
            for line in &mut lines {
                *line = split_at_column(line, width).0;
            }
        }
        let lines = lines.iter().map(|line| line.trim_end().into());
        Self {
            lines: lines.collect(),
            width,
        }
    }

    /// Returns what kind of interface the screen shows.
    pub fn classify_layout(&self) -> Layout {
        if let Some(index) = self.find_input_area() {
            let is_busy = self.lines[index..]
                .iter()
                .any(|line| line.contains("esc interrupt"));
            return if is_busy {
                Layout::Busy
            } else {
                Layout::Framed
            };
        }
        if self.lines.is_empty() {
            Layout::Blank
        } else if self.lines.iter().any(|line| line.contains(is_box_char)) {
            Layout::Framed
        } else {
            Layout::Plain
        }
    }
}

/// Returns the index of the line of `screen_text` at which a built-in agent's input area starts.
pub fn find_input_area(screen_text: &str) -> Option<usize> {
    Screen::new(screen_text, usize::MAX).find_input_area()
}

fn split_at_column(line: &str, column: usize) -> (&str, &str) {
    let mut width = 0;
    let overflow = line.grapheme_indices(true).find(|(_, grapheme)| {
        width += grapheme.width();
        width > column
    });
    line.split_at(overflow.map_or(line.len(), |(index, _)| index))
}

/// Returns true for the box-drawing characters and the block elements.
pub fn is_box_char(character: char) -> bool {
    ('\u{2500}'..='\u{259f}').contains(&character)
}

/// Returns true if `line` is a horizontal rule that starts in the first column.
fn is_rule(line: &str) -> bool {
    line.starts_with("───")
}

/// Returns true if `line` has the bar that OpenCode draws beside its text field and its dialogs.
fn has_gutter(line: &str) -> bool {
    line.starts_with("  ┃")
}

fn count_indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).count()
}

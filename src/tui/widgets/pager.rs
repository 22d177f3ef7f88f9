//! A scrollable view of lines.

use std::cell::Cell;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};

use super::Motion;
use crate::tui::theme;

/// The scroll position in a list of lines. The caller owns the lines.
#[derive(Default)]
pub struct Pager {
    /// The requested offset, which may exceed `max_offset`.
    offset: usize,
    /// The largest useful offset in the last frame, or `None` before the first frame.
    max_offset: Cell<Option<usize>>,
    area: Cell<Rect>,
}

impl Pager {
    /// Returns the index of the first visible line.
    pub fn get_offset(&self) -> usize {
        self.offset.min(self.max_offset.get().unwrap_or(0))
    }

    /// Scrolls so that the line at `offset` is first, or as close to first as the text allows.
    pub fn set_offset(&mut self, offset: usize) {
        self.offset = offset;
    }

    /// Scrolls by `motion`.
    pub fn scroll(&mut self, motion: Motion) {
        let max_offset = self.max_offset.get().unwrap_or(0);
        self.offset = motion.apply(self.get_offset(), max_offset, self.area.get().height);
    }

    /// Returns whether the pager has been drawn and is scrolled to its last line.
    pub fn is_at_end(&self) -> bool {
        self.max_offset
            .get()
            .is_some_and(|max_offset| self.offset >= max_offset)
    }

    /// Returns the area in which the pager was last drawn.
    pub fn get_area(&self) -> Rect {
        self.area.get()
    }

    /// Draws the visible part of `lines`.
    pub fn draw(&self, frame: &mut Frame, area: Rect, lines: &[Line]) {
        self.draw_with(frame, area, lines.len(), |index| lines[index].clone());
    }

    /// Draws `line_count` lines, calling `build_line` only for the visible ones.
    pub fn draw_with<'a>(
        &self,
        frame: &mut Frame,
        area: Rect,
        line_count: usize,
        build_line: impl Fn(usize) -> Line<'a>,
    ) {
        let height = usize::from(area.height);
        let max_offset = line_count.saturating_sub(height);
        self.area.set(area);
        self.max_offset.set(Some(max_offset));

        let offset = self.get_offset();
        let mut lines: Vec<Line> = (offset..line_count).take(height).map(build_line).collect();
        if offset < max_offset
            && height > 2
            && let Some(last_line) = lines.last_mut()
        {
            let hidden_count = max_offset - offset + 1;
            *last_line = Line::styled(format!("↓ {hidden_count} more lines"), theme::DIM);
        }
        frame.render_widget(Text::from(lines), area);
    }
}

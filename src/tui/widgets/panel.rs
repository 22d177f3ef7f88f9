//! Bordered panels and dialogs, and text that is wrapped to fit them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use crate::text::{truncate_end, wrap_text};
use crate::tui::theme;

/// The columns that a panel's border and padding take.
const BORDER_WIDTH: u16 = 4;
const MAX_DIALOG_WIDTH: u16 = 80;

/// Draws a border with `title` around `area` and returns the area inside it.
pub fn draw_panel(frame: &mut Frame, area: Rect, title: Line) -> Rect {
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme::DIM)
        .padding(Padding::horizontal(1));
    let inner_area = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);

    // A title that is set on the block would inherit the border's style.
    let title_area = Rect {
        x: area.x + 1,
        y: area.y,
        width: area.width.saturating_sub(2).min(title.width() as u16),
        height: area.height.min(1),
    };
    frame.render_widget(Clear, title_area);
    frame.render_widget(title, title_area);
    inner_area
}

/// Draws a panel for up to `row_count` rows in the centre of `area` and returns its inner area.
pub fn draw_dialog(frame: &mut Frame, area: Rect, title: &str, row_count: usize) -> Rect {
    let height = row_count.saturating_add(2).min(area.height.into()) as u16;
    let dialog_area = area.centered(
        Constraint::Length(get_dialog_width(area) + BORDER_WIDTH),
        Constraint::Length(height),
    );
    // The margin separates the border from the text of the screen below.
    frame.render_widget(
        Clear,
        dialog_area.outer(Margin::new(2, 0)).intersection(area),
    );

    let title_width = usize::from(dialog_area.width.saturating_sub(BORDER_WIDTH));
    let title = format!(" {} ", truncate_end(title, title_width));
    draw_panel(frame, dialog_area, Line::styled(title, theme::STRONG))
}

/// Returns the inner width of a dialog that is drawn in `area`.
pub fn get_dialog_width(area: Rect) -> u16 {
    // The margin separates the dialog's border from that of the panel below.
    let margin = if area.width >= 60 { 4 } else { 0 };
    (area.width - margin)
        .min(MAX_DIALOG_WIDTH)
        .saturating_sub(BORDER_WIDTH)
}

/// Wraps `text` to `width` columns and applies `style` to each line.
pub fn wrap_paragraph(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    wrap_text(text, width.into())
        .into_iter()
        .map(|line| Line::styled(line, style))
        .collect()
}

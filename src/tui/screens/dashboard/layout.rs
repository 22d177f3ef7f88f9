//! The dashboard's layout: a header, the table, and the preview in all remaining lines.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::header::draw_header;
use super::table::Table;
use super::{Context, Dashboard};

/// The header, the status line and the footer.
const FIXED_LINE_COUNT: u16 = 3;
/// Below this height of the two panels, there is no preview.
const MIN_STACKED_HEIGHT: u16 = 12;
/// From this height of the two panels on, the table has column titles.
const MIN_TITLED_HEIGHT: u16 = 27;
const MAX_TABLE_PERCENTAGE: u32 = 67;

/// Draws the whole dashboard.
pub fn draw_dashboard(dashboard: &Dashboard, frame: &mut Frame, area: Rect, context: &Context) {
    let [header_area, mut preview_area] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    draw_header(
        dashboard,
        frame,
        header_area.inner(Margin::new(1, 0)),
        context,
    );

    if !dashboard.preview.is_zoomed {
        // This is not the height of `area`, so that a long message takes lines from the preview.
        let body_height = frame.area().height - FIXED_LINE_COUNT;
        let has_preview = body_height >= MIN_STACKED_HEIGHT;
        let max_height = if has_preview {
            (u32::from(body_height) * MAX_TABLE_PERCENTAGE / 100) as u16
        } else {
            preview_area.height
        };
        let has_titles = body_height >= MIN_TITLED_HEIGHT;
        let table = Table::new(dashboard, area.width, max_height, has_titles, context);

        let mut table_height = max_height;
        if has_preview {
            table_height = table.get_height().min(max_height.into()) as u16;
        }
        let table_area;
        [table_area, preview_area] =
            Layout::vertical([Constraint::Length(table_height), Constraint::Fill(1)])
                .areas(preview_area);
        table.draw(frame, table_area, context);
    }
    dashboard
        .preview
        .draw(frame, preview_area, dashboard.get_selected_entry(), context);
}

//! Draws the dashboard's list as a table in a panel.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::cells::{Cell, build_cell, build_heading_cell, build_summary_span, measure_cell};
use super::columns::{COLUMNS, ColumnLayout, SizedColumn, TableColumn};
use super::{Context, Dashboard, Entry};
use crate::status::Column;
use crate::text::{measure_width, truncate_end};
use crate::tui::framework::RepoScope;
use crate::tui::theme;
use crate::tui::widgets::draw_panel;

/// The columns that the border, the selection marker and the right padding take.
const FRAME_WIDTH: usize = 5;
const BORDER_HEIGHT: usize = 2;
/// The number of entries from which the widths are computed, besides the visible ones.
const MEASURED_ENTRY_COUNT: usize = 200;
/// The width of `◌ starting`, so that a change of state moves no column.
const MIN_STATE_WIDTH: usize = 10;
const MIN_CHANGES_WIDTH: usize = 7;
const MAX_FILTER_WIDTH: usize = 60;
/// The text of the filter while it is empty.
pub const FILTER_PLACEHOLDER: &str = "filter";
const MARK: &str = "■ ";
const NO_MARK: &str = "  ";
const MAX_REPO_PREFIX_WIDTH: usize = 16;

/// The geometry of the table in one frame.
pub struct Table<'a> {
    dashboard: &'a Dashboard,
    layout: ColumnLayout,
    /// Whether a summary has its own line below its entry, instead of a column.
    has_summary_lines: bool,
    has_column_titles: bool,
    /// The width of the repository's name before each entry, or 0 if headings name it.
    repo_prefix_width: usize,
    hint: Option<String>,
}

impl<'a> Table<'a> {
    /// Lays out the entries for a panel of `width`, and of at most `max_height`.
    pub fn new(
        dashboard: &'a Dashboard,
        width: u16,
        max_height: u16,
        has_column_titles: bool,
        context: &Context,
    ) -> Self {
        let repo_prefix_width = measure_repo_prefix(dashboard, context);
        let mark_width = measure_marks(dashboard);
        let width = usize::from(width).saturating_sub(FRAME_WIDTH + mark_width + repo_prefix_width);
        let mut columns = measure_columns(dashboard, has_column_titles, context);
        let mut table = Self {
            dashboard,
            layout: ColumnLayout::new(columns.clone(), width),
            has_summary_lines: true,
            has_column_titles,
            repo_prefix_width,
            hint: format_hint(dashboard, context),
        };

        // Seeing every agent matters more than reading all of each summary.
        table.has_summary_lines =
            !table.layout.has_readable_summary() && table.get_height() <= max_height.into();
        if table.has_summary_lines {
            columns.retain(|sized| sized.column != TableColumn::Summary);
            table.layout = ColumnLayout::new(columns, width);
        }
        table
    }

    /// Returns the height of a panel that shows all entries, whether or not they match the filter.
    pub fn get_height(&self) -> usize {
        let entries = &self.dashboard.entries;
        let summary_count = entries
            .iter()
            .filter(|entry| self.has_summary_line(entry))
            .count();
        // A filter needs room for `Nothing matches` and its hint.
        let line_count = if self.dashboard.is_filter_focused {
            (entries.len() + summary_count).max(2)
        } else {
            (entries.len() + summary_count).max(1) + usize::from(self.hint.is_some())
        };
        BORDER_HEIGHT + usize::from(self.has_column_titles) + line_count
    }

    fn has_summary_line(&self, entry: &Entry) -> bool {
        self.has_summary_lines && entry.format_summary().is_some()
    }

    /// Draws the panel, the column titles and the visible entries.
    pub fn draw(&self, frame: &mut Frame, area: Rect, context: &Context) {
        self.draw_frame(frame, area);
        let [titles_area, list_area] = Layout::vertical([
            Constraint::Length(self.has_column_titles.into()),
            Constraint::Fill(1),
        ])
        .areas(area.inner(Margin::new(1, 1)));
        let entries = &self.dashboard.entries;
        if entries.is_empty() {
            let notice = if context.list_shown_repositories().is_empty() {
                "  No repository is listed. Run gwt in one to add it."
            } else {
                "  Listing the branches…"
            };
            frame.render_widget(Line::styled(notice, theme::DIM), list_area);
            return;
        }

        let indent = " ".repeat(2 + self.measure_prefix());
        let mut titles = self.build_line(|sized| vec![Span::raw(sized.column.get_title())]);
        titles.spans.insert(0, Span::raw(indent));
        frame.render_widget(titles.style(theme::DIM), titles_area);
        self.dashboard
            .picker
            .draw_multiline(frame, list_area, |index, width| {
                self.build_entry_lines(&entries[index], width.saturating_sub(1), context)
            });

        let hint_index = self.dashboard.picker.get_row_count().max(1);
        if let Some(hint) = &self.hint
            && let Some(hint_area) = list_area.rows().nth(hint_index)
        {
            frame.render_widget(Line::styled(format!("  {hint}"), theme::DIM), hint_area);
        }
    }

    /// Draws the border, with the filter or the title above, and the cursor's position below.
    fn draw_frame(&self, frame: &mut Frame, area: Rect) {
        let Dashboard { picker, marks, .. } = self.dashboard;
        let mut title = Line::styled(" Worktrees ", theme::STRONG);
        if !marks.is_empty() {
            title.push_span(format!("· {} marked ", marks.len()));
        }
        let title_width = title.width() as u16;
        draw_panel(frame, area, title);

        let border_area = area.inner(Margin::new(1, 0));
        if self.dashboard.is_filtered() {
            // The field also has the slash, the cursor, and the placeholder while it is empty.
            let text_width = measure_width(&picker.filter.get_text()).max(FILTER_PLACEHOLDER.len());
            let [_, filter_area, _] = Layout::horizontal([
                Constraint::Length(title_width),
                Constraint::Length((text_width + 2).min(MAX_FILTER_WIDTH) as u16),
                Constraint::Fill(1),
            ])
            .areas(Rect {
                height: 1,
                ..border_area
            });
            frame.render_widget(Clear, filter_area);
            picker
                .filter
                .draw(frame, filter_area, Span::styled("/", theme::STRONG));
        }
        if self.get_height() > area.height.into()
            && picker.get_row_count() > 0
            && let Some(bottom_area) = border_area.rows().next_back()
        {
            let position = format!(
                " {} of {} ",
                picker.get_cursor() + 1,
                picker.get_row_count()
            );
            frame.render_widget(Line::from(position).right_aligned(), bottom_area);
        }
    }

    fn measure_prefix(&self) -> usize {
        let mark_width = measure_marks(self.dashboard);
        mark_width + self.repo_prefix_width
    }

    fn build_entry_lines(
        &self,
        entry: &Entry,
        width: usize,
        context: &Context,
    ) -> Vec<Line<'static>> {
        if let Some(heading) = entry.get_heading() {
            let cell = build_heading_cell(&entry.name, heading, width);
            return vec![Line::from(fit_cell(cell, width))];
        }

        let mut line = Line::default();
        if self.dashboard.marks.contains(&entry.get_key()) {
            line.push_span(Span::styled(MARK, theme::STRONG));
        } else if !self.dashboard.marks.is_empty() {
            line.push_span(NO_MARK);
        }
        if self.repo_prefix_width > 0 {
            let name = entry.get_repo_name(context);
            let name = truncate_end(name, self.repo_prefix_width - 1);
            line.extend(fit_cell(
                vec![Span::styled(name, theme::DIM)],
                self.repo_prefix_width,
            ));
        }
        line.extend(self.build_line(|sized| build_cell(entry, sized.column, sized.width, context)));

        let mut lines = vec![line];
        if self.has_summary_line(entry) {
            let indent = " ".repeat(self.measure_prefix() + 2 * (entry.depth + 1));
            let cell = vec![Span::raw(indent), build_summary_span(entry)];
            lines.push(Line::from(fit_cell(cell, width)));
        }
        lines
    }

    fn build_line(&self, build_cell: impl Fn(&SizedColumn) -> Cell) -> Line<'static> {
        let mut line = Line::default();
        for sized in &self.layout.columns {
            line.extend(fit_cell(build_cell(sized), sized.width));
            line.push_span(" ".repeat(self.layout.gap));
        }
        line
    }
}

fn measure_marks(dashboard: &Dashboard) -> usize {
    if dashboard.marks.is_empty() {
        0
    } else {
        NO_MARK.len()
    }
}

/// Returns the width of the repositories' names, which replace the headings in a filtered list.
fn measure_repo_prefix(dashboard: &Dashboard, context: &Context) -> usize {
    if context.get_scope() == RepoScope::Current || !dashboard.is_filtered() {
        return 0;
    }
    let repositories = context.list_shown_repositories();
    let widths = repositories
        .iter()
        .map(|(_, repository)| measure_width(&repository.name));
    widths.max().unwrap_or(0).min(MAX_REPO_PREFIX_WIDTH) + 1
}

/// Returns each column with the width of its widest cell, or 0 if all its cells are empty.
fn measure_columns(dashboard: &Dashboard, has_titles: bool, context: &Context) -> Vec<SizedColumn> {
    let mut columns = COLUMNS.map(|column| SizedColumn { column, width: 0 });
    let indices = (0..MEASURED_ENTRY_COUNT).chain(dashboard.picker.get_visible_indices());
    let entries = indices.filter_map(|index| dashboard.entries.get(index));
    for entry in entries.filter(|entry| entry.get_heading().is_none()) {
        for sized in &mut columns {
            let cell = build_cell(entry, sized.column, usize::MAX, context);
            sized.width = sized.width.max(measure_cell(&cell));
        }
    }

    for sized in &mut columns {
        match sized.column {
            TableColumn::State if sized.width > 0 => sized.width = sized.width.max(MIN_STATE_WIDTH),
            // A single space would make the name read as the summary's first word.
            TableColumn::Agent if sized.width > 0 => sized.width += 1,
            TableColumn::Shared(Column::Changes) if sized.width > 0 => {
                sized.width = sized.width.max(MIN_CHANGES_WIDTH)
            }
            _ => {}
        }
        if has_titles && sized.width > 0 {
            sized.width = sized.width.max(sized.column.get_title().len());
        }
    }
    columns.into()
}

/// Returns the next step for a user whose list is empty or nearly so.
fn format_hint(dashboard: &Dashboard, context: &Context) -> Option<String> {
    if dashboard.is_filter_focused {
        let hint = "Press enter to create a branch with this name.";
        return (dashboard.picker.get_row_count() == 0).then(|| hint.to_owned());
    }
    let has_only_checkout = match dashboard.entries.as_slice() {
        [checkout] => checkout.row.is_some() && checkout.activity.is_none(),
        [checkout, last] => {
            checkout.row.is_some() && checkout.activity.is_none() && last.get_heading().is_some()
        }
        _ => false,
    };
    if !has_only_checkout || !dashboard.picker.filter.is_empty() {
        return None;
    }
    Some(format!(
        "Press {} to give an agent a task, or {} to create a branch.",
        context.format_key("task.start"),
        context.format_key("branch.new")
    ))
}

/// Truncates or pads `cell` to `width` columns.
fn fit_cell(cell: Cell, width: usize) -> Cell {
    let mut remaining_width = width;
    let mut fitted_cell = Vec::new();
    for span in cell {
        let text = truncate_end(&span.content, remaining_width);
        remaining_width -= measure_width(&text);
        fitted_cell.push(Span::styled(text, span.style));
    }
    fitted_cell.push(Span::raw(" ".repeat(remaining_width)));
    fitted_cell
}

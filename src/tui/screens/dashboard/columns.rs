//! The dashboard's columns, and how a width is shared between them.

use crate::status::Column;

/// Long branch names are shortened to this width before any column is omitted.
const MIN_BRANCH_WIDTH: usize = 20;
/// Branch names get this width before the summary gets more than its minimum.
const PREFERRED_BRANCH_WIDTH: usize = 28;
const MAX_BRANCH_WIDTH: usize = 48;
const MIN_SUMMARY_WIDTH: usize = 20;
/// The summary gets this width before branch names get their full width.
const PREFERRED_SUMMARY_WIDTH: usize = 36;
/// A wider gap would make a row hard to follow.
const MAX_SPACER_WIDTH: usize = 64;
/// From this table width on, columns are two cells apart.
const MIN_WIDE_GAP_WIDTH: usize = 96;

/// A column of the dashboard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableColumn {
    /// A column that `gwt list` has too.
    Shared(Column),
    State,
    Agent,
    /// The prompt, the question or the last message.
    Summary,
}

use TableColumn::{Agent, Shared, State, Summary};

/// The columns, from left to right.
pub const COLUMNS: [TableColumn; 8] = [
    Shared(Column::Branch),
    State,
    Agent,
    Summary,
    Shared(Column::Changes),
    Shared(Column::Base),
    Shared(Column::Remote),
    Shared(Column::Age),
];

/// The order in which a narrow table omits columns.
const OMISSION_ORDER: [TableColumn; 6] = [
    Shared(Column::Remote),
    Agent,
    Summary,
    Shared(Column::Age),
    Shared(Column::Base),
    Shared(Column::Changes),
];

impl TableColumn {
    /// Returns the column's heading.
    pub fn get_title(self) -> &'static str {
        match self {
            Shared(column) => column.get_title(),
            State => "STATE",
            Agent => "AGENT",
            Summary => "ACTIVITY",
        }
    }
}

/// A column and the width of its cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizedColumn {
    pub column: TableColumn,
    pub width: usize,
}

/// The visible columns, from left to right.
pub struct ColumnLayout {
    pub columns: Vec<SizedColumn>,
    pub gap: usize,
}

impl ColumnLayout {
    /// Fits `columns`, each with the width of its widest cell, into `table_width`.
    pub fn new(mut columns: Vec<SizedColumn>, table_width: usize) -> Self {
        columns.retain(|sized| sized.width > 0);
        let mut layout = Self {
            columns,
            gap: if table_width >= MIN_WIDE_GAP_WIDTH {
                2
            } else {
                1
            },
        };
        let branch = Shared(Column::Branch);
        let full_branch_width = layout.get_width(branch).min(MAX_BRANCH_WIDTH);
        layout.set_width(branch, full_branch_width.min(MIN_BRANCH_WIDTH));
        layout.set_width(Summary, MIN_SUMMARY_WIDTH);
        for column in OMISSION_ORDER {
            if layout.measure_table() > table_width {
                layout.columns.retain(|sized| sized.column != column);
            }
        }

        layout.grow_column(
            branch,
            full_branch_width.min(PREFERRED_BRANCH_WIDTH),
            table_width,
        );
        layout.grow_column(Summary, PREFERRED_SUMMARY_WIDTH, table_width);
        layout.grow_column(branch, full_branch_width, table_width);
        layout.grow_column(Summary, table_width, table_width);
        // Without a summary, the spare width goes to the gaps.
        if layout.gap == 1 && layout.measure_table() + layout.columns.len() <= table_width + 1 {
            layout.gap = 2;
        }
        layout.add_spacer(table_width);
        layout
    }

    /// Widens the column before the git columns, which moves them to the right.
    fn add_spacer(&mut self, table_width: usize) {
        if self.get_width(Summary) > 0 {
            return;
        }
        let mut candidates = [Agent, State, Shared(Column::Branch)].into_iter();
        if let Some(column) = candidates.find(|column| self.get_width(*column) > 0) {
            self.grow_column(
                column,
                self.get_width(column) + MAX_SPACER_WIDTH,
                table_width,
            );
        }
    }

    /// Returns whether the summary column is wide enough to be read on its own.
    pub fn has_readable_summary(&self) -> bool {
        self.get_width(Summary) >= PREFERRED_SUMMARY_WIDTH
    }

    fn get_width(&self, column: TableColumn) -> usize {
        let sized = self.columns.iter().find(|sized| sized.column == column);
        sized.map_or(0, |sized| sized.width)
    }

    fn set_width(&mut self, column: TableColumn, width: usize) {
        if let Some(sized) = self.columns.iter_mut().find(|sized| sized.column == column) {
            sized.width = width;
        }
    }

    fn measure_table(&self) -> usize {
        let widths = self.columns.iter().map(|sized| sized.width + self.gap);
        widths.sum::<usize>().saturating_sub(self.gap)
    }

    /// Widens `column` up to `max_width`, as far as `table_width` allows.
    fn grow_column(&mut self, column: TableColumn, max_width: usize, table_width: usize) {
        let spare_width = table_width.saturating_sub(self.measure_table());
        self.set_width(
            column,
            (self.get_width(column) + spare_width).min(max_width),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_layout(table_width: usize) -> String {
        let columns = COLUMNS.into_iter().zip([30, 10, 8, 60, 10, 5, 2, 3]);
        let columns = columns.map(|(column, width)| SizedColumn { column, width });
        let layout = ColumnLayout::new(columns.collect(), table_width);
        let widths: Vec<String> = layout
            .columns
            .iter()
            .map(|sized| format!("{}={}", sized.column.get_title(), sized.width))
            .collect();
        widths.join(" ")
    }

    #[test]
    fn wide_table_shortens_nothing_and_gives_the_rest_to_the_summary() {
        assert_eq!(
            format_layout(155),
            "BRANCH=30 STATE=10 AGENT=8 ACTIVITY=73 CHANGES=10 BASE=5 REMOTE=2 AGE=3"
        );
    }

    #[test]
    fn narrow_table_omits_remote_and_agent_before_the_summary() {
        assert_eq!(
            format_layout(75),
            "BRANCH=22 STATE=10 ACTIVITY=20 CHANGES=10 BASE=5 AGE=3"
        );
    }

    #[test]
    fn narrowest_table_keeps_branch_and_state() {
        assert_eq!(format_layout(35), "BRANCH=24 STATE=10");
    }
}

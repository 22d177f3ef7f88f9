//! The styled text of an entry's cells. Colour is reserved for states.

use ratatui::style::Style;
use ratatui::text::Span;

use super::Context;
use super::columns::TableColumn;
use super::entry::{Entry, Heading, Section};
use crate::status::activity::ActivityState;
use crate::status::{CellInput, Column, RowKind, SegmentKind};
use crate::store::get_elapsed_secs;
use crate::text::{escape_control_chars, format_age, pluralize, truncate_end, truncate_middle};
use crate::tui::theme;

const MAX_AGENT_WIDTH: usize = 16;
/// Deeper stacks are not indented further.
const MAX_INDENT_DEPTH: usize = 4;
const MIN_NAME_WIDTH: usize = 6;

/// The spans of one cell.
pub type Cell = Vec<Span<'static>>;

/// Returns the cell of `entry` in `column`. Only a branch name is shortened to `max_width`.
pub fn build_cell(entry: &Entry, column: TableColumn, max_width: usize, context: &Context) -> Cell {
    match column {
        TableColumn::Shared(Column::Branch) => build_branch_cell(entry, max_width, context),
        TableColumn::Shared(Column::Age) => {
            let time = entry.get_activity_time();
            let age = time.map(|time| format_age(get_elapsed_secs(time)));
            vec![Span::styled(age.unwrap_or_default(), theme::DIM)]
        }
        TableColumn::Shared(column) => build_shared_cell(entry, column, context),
        TableColumn::State => entry
            .get_state()
            .map(build_state_span)
            .into_iter()
            .collect(),
        TableColumn::Agent => build_agent_cell(entry),
        TableColumn::Summary => vec![build_summary_span(entry)],
    }
}

/// Returns the width of `cell`.
pub fn measure_cell(cell: &[Span]) -> usize {
    cell.iter().map(Span::width).sum()
}

fn build_shared_cell(entry: &Entry, column: Column, context: &Context) -> Cell {
    let Some(row) = &entry.row else {
        return Vec::new();
    };
    let state = context.for_repository(&entry.repo_id).repo_state();
    let input = CellInput {
        row,
        status: state.get_display_status(&row.id),
        has_conflict: !state.get_conflicts(&row.id).is_empty(),
    };
    if column == Column::Changes && input.status.is_none() {
        return vec![Span::styled("·", theme::STALE)];
    }

    let is_stale = column.needs_status() && state.get_status(&row.id).is_none();
    let mut cell = Vec::new();
    for segment in column.format_segments(input) {
        let style = if is_stale {
            theme::STALE
        } else {
            get_segment_style(segment.kind)
        };
        cell.push(Span::styled(segment.text, style));
    }
    cell
}

fn get_segment_style(kind: SegmentKind) -> Style {
    match kind {
        SegmentKind::Name | SegmentKind::Plain => theme::PLAIN,
        SegmentKind::Muted | SegmentKind::TaskProgress => theme::DIM,
        SegmentKind::Flag => theme::ERROR,
        SegmentKind::Conflict => theme::ERROR.bold(),
    }
}

fn build_branch_cell(entry: &Entry, max_width: usize, context: &Context) -> Cell {
    let indent = match entry.depth.min(MAX_INDENT_DEPTH) {
        0 => String::new(),
        depth => format!("{}└ ", "  ".repeat(depth - 1)),
    };
    let mut cell = vec![Span::styled(indent, theme::DIM)];
    // The first span is the name, which is inserted below at the width that the others leave.
    cell.extend(
        build_shared_cell(entry, Column::Branch, context)
            .into_iter()
            .skip(1),
    );
    let name_width = max_width.saturating_sub(measure_cell(&cell));
    let name = truncate_middle(&entry.name, name_width.max(MIN_NAME_WIDTH));
    cell.insert(1, Span::raw(name));
    cell
}

/// Returns, for example, `● working`.
pub fn build_state_span(state: ActivityState) -> Span<'static> {
    let text = format!("{} {}", theme::get_state_symbol(state), state.name());
    Span::styled(text, theme::get_state_style(state))
}

fn build_agent_cell(entry: &Entry) -> Cell {
    let Some(activity) = &entry.activity else {
        return Vec::new();
    };
    let name = &activity.agent_name;
    let short_name = name.strip_suffix(" Code").or(name.strip_suffix(" CLI"));
    let style = match activity.state {
        Some(_) => theme::PLAIN,
        None => theme::DIM,
    };
    let text = truncate_end(short_name.unwrap_or(name), MAX_AGENT_WIDTH);
    vec![Span::styled(text, style)]
}

/// Returns the entry's summary, which is dimmed unless it needs the user's attention.
pub fn build_summary_span(entry: &Entry) -> Span<'static> {
    let style = match entry.get_state() {
        Some(ActivityState::Waiting | ActivityState::Done | ActivityState::Failed) => theme::PLAIN,
        _ => theme::DIM,
    };
    let summary = entry.format_summary().unwrap_or_default();
    Span::styled(escape_control_chars(&summary).into_owned(), style)
}

/// Returns the whole line of a heading, which has no columns.
pub fn build_heading_cell(name: &str, heading: &Heading, width: usize) -> Cell {
    let labels: Vec<String> = heading.sections.iter().map(format_section).collect();
    let sections = Span::styled(labels.join("   "), theme::DIM);
    let Some(repository) = &heading.repository else {
        return vec![sections];
    };

    let name = Span::styled(truncate_end(name, width / 2), theme::STRONG);
    let note = match &repository.problem {
        Some(problem) => Span::styled(format!("✗ {}", truncate_end(problem, width)), theme::ERROR),
        None => sections,
    };
    let rule_width = width.saturating_sub(name.width() + note.width() + 2);
    let rule_end = if note.content.is_empty() { '─' } else { ' ' };
    let rule = format!(" {}{rule_end}", "─".repeat(rule_width));
    vec![name, Span::styled(rule, theme::DIM), note]
}

fn format_section(section: &Section) -> String {
    let arrow = if section.is_expanded { '▾' } else { '▸' };
    match section.kind {
        RowKind::RemoteBranch => format!("{arrow} {} remote", section.row_count),
        _ => format!("{arrow} {}", pluralize(section.row_count, "branch")),
    }
}

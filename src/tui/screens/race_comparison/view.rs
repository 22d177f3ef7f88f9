//! The layout of the race comparison: a column for each attempt, above a diff or an answer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Text};

use super::RaceComparison;
use crate::operations::attempts::Attempt;
use crate::runs::RunState;
use crate::text::truncate_end;
use crate::tui::theme;
use crate::tui::widgets::{draw_panel, wrap_paragraph};

const MIN_COLUMN_WIDTH: u16 = 24;
const LABEL_WIDTH: u16 = 7;
/// The labels of the rows of a column. The first row has the agent's name.
const ROW_LABELS: &str = "\nState\nCheck\nDiff\nTime\nCost\nAnswer";
const MAX_COLUMN_ANSWER_BYTES: usize = 1000;

impl RaceComparison {
    pub(super) fn draw_panels(&self, frame: &mut Frame, area: Rect) {
        let table_height = (area.height / 2).clamp(8, 16);
        let [table_area, details_area] =
            Layout::vertical([Constraint::Length(table_height), Constraint::Fill(1)]).areas(area);
        self.draw_table(frame, table_area);
        self.draw_details(frame, details_area);
    }

    fn draw_table(&self, frame: &mut Frame, area: Rect) {
        let run = &self.attempts[self.selected_index].run;
        let title = format!(
            " Race {} ─ {} of {} ─ {} ",
            run.race.as_ref().map_or("", |race| &race.name),
            self.selected_index + 1,
            self.attempts.len(),
            run.prompt
        );
        let [labels_area, columns_area] =
            Layout::horizontal([Constraint::Length(LABEL_WIDTH), Constraint::Fill(1)])
                .areas(draw_titled_panel(frame, area, &title));
        frame.render_widget(Text::styled(ROW_LABELS, theme::DIM), labels_area);

        let column_count =
            usize::from(columns_area.width / MIN_COLUMN_WIDTH).clamp(1, self.attempts.len());
        let first_index = (self.selected_index + 1).saturating_sub(column_count);
        let areas = Layout::horizontal(vec![Constraint::Fill(1); column_count]).split(columns_area);
        let column_areas: Vec<_> = (first_index..).zip(areas.iter().copied()).collect();
        for (index, area) in &column_areas {
            let is_selected = *index == self.selected_index;
            let width = area.width.saturating_sub(1);
            frame.render_widget(
                build_column(&self.attempts[*index], is_selected, width),
                *area,
            );
        }
        self.column_areas.replace(column_areas);
    }

    fn draw_details(&self, frame: &mut Frame, area: Rect) {
        let attempt = &self.attempts[self.selected_index];
        let heading = if self.shows_answer { "Answer" } else { "Diff" };
        let title = format!(" {heading} ─ {} ", attempt.run.format_branch());
        let inner_area = draw_titled_panel(frame, area, &title);
        if self.shows_answer {
            let lines = wrap_paragraph(get_latest_text(attempt), inner_area.width, theme::PLAIN);
            self.pager.draw(frame, inner_area, &lines);
        } else {
            self.pager.draw(frame, inner_area, &self.diff.lines);
        }
    }
}

fn draw_titled_panel(frame: &mut Frame, area: Rect, title: &str) -> Rect {
    let title = truncate_end(title, usize::from(area.width).saturating_sub(2));
    draw_panel(frame, area, Line::styled(title, theme::STRONG))
}

/// Returns the rows of `attempt`, in the order of `ROW_LABELS`.
fn build_column(attempt: &Attempt, is_selected: bool, width: u16) -> Text<'static> {
    let run = &attempt.run;
    let mut heading = run.launch.agent_name.clone();
    if let Some(model) = &run.launch.model {
        heading = format!("{heading} {model}");
    }
    let mut heading_style = theme::STRONG;
    if is_selected {
        heading = format!("▸ {heading}");
        heading_style = theme::ACCENT.bold();
    }
    let state_style = if run.state.is_active() {
        theme::WARNING
    } else {
        get_result_style(run.state == RunState::Succeeded)
    };
    let check_style = run
        .check
        .as_ref()
        .map_or(theme::DIM, |check| get_result_style(check.passed));

    let cells = [
        (heading, heading_style),
        (run.state.name().to_owned(), state_style),
        (attempt.format_check(), check_style),
        (attempt.format_diff_stat(), theme::PLAIN),
        (run.format_duration(), theme::PLAIN),
        (run.usage.format_summary(), theme::PLAIN),
    ];
    let mut column = Text::default();
    for (text, style) in cells {
        column.push_line(Line::styled(truncate_end(&text, width.into()), style));
    }
    let answer = get_latest_text(attempt);
    let answer = &answer[..answer.floor_char_boundary(MAX_COLUMN_ANSWER_BYTES)];
    column.extend(wrap_paragraph(answer, width, theme::PLAIN));
    column
}

fn get_result_style(is_success: bool) -> Style {
    if is_success {
        theme::SUCCESS
    } else {
        theme::ERROR
    }
}

/// Returns the error or the answer, or the last message of an agent that is still running.
fn get_latest_text(attempt: &Attempt) -> &str {
    let run = &attempt.run;
    match &run.last_message {
        Some(message) if run.state == RunState::Running => message,
        _ => run.error.as_ref().unwrap_or(&attempt.answer),
    }
}

//! The layout of the agent form: a row for each field, and the focused field's help or problem.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};

use super::form::{AgentForm, find_field_index, is_multiline};
use super::get_layer_label;
use crate::config::tools::FORM_FIELDS;
use crate::operations::edit_agent::FieldProblem;
use crate::text::{pad_to_width, truncate_end};
use crate::tui::theme;
use crate::tui::widgets::{draw_panel, wrap_paragraph};

const LABEL_WIDTH: usize = 21;
const HELP_HEIGHT: u16 = 2;
const MIN_MULTILINE_HEIGHT: usize = 2;
const MAX_MULTILINE_HEIGHT: usize = 6;

pub(super) fn draw_form(form: &AgentForm, frame: &mut Frame, area: Rect) {
    let action = match form.entry_index {
        Some(_) => "Edit an agent",
        None => "New agent",
    };
    let file_label = get_layer_label(form.files[form.file_index].file.layer());
    let title = Line::styled(format!(" {action} ─ {file_label} "), theme::STRONG);
    let [fields_area, help_area] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(HELP_HEIGHT)])
            .areas(draw_panel(frame, area, title));

    draw_fields(form, frame, fields_area);
    frame.render_widget(build_help_text(form, help_area.width), help_area);
}

fn draw_fields(form: &AgentForm, frame: &mut Frame, area: Rect) {
    let focused_height = get_focused_height(form).min(area.height.into());
    let min_offset = (form.focused_index + focused_height).saturating_sub(area.height.into());
    let scroll_offset = form
        .scroll_offset
        .get()
        .min(form.focused_index)
        .max(min_offset);
    form.scroll_offset.set(scroll_offset);

    let mut y = area.y;
    for index in scroll_offset..form.fields.len() {
        let height = if index == form.focused_index {
            focused_height as u16
        } else {
            1
        };
        draw_field(
            form,
            index,
            frame,
            Rect { y, height, ..area }.intersection(area),
        );
        y += height;
    }
}

fn get_focused_height(form: &AgentForm) -> usize {
    if !is_multiline(form.focused_index) {
        return 1;
    }
    let line_count = form.fields[form.focused_index]
        .get_text()
        .split('\n')
        .count();
    line_count.clamp(MIN_MULTILINE_HEIGHT, MAX_MULTILINE_HEIGHT)
}

fn draw_field(form: &AgentForm, index: usize, frame: &mut Frame, area: Rect) {
    let spec = &FORM_FIELDS[index];
    let is_focused = index == form.focused_index;
    let problem = find_field_problem(form, index);
    let style = match problem {
        Some(problem) if problem.is_error => theme::ERROR,
        Some(_) => theme::WARNING,
        None if is_focused => theme::ACCENT,
        None => theme::DIM,
    };
    let marker = if problem.is_some() { '!' } else { ' ' };
    let label = Span::styled(
        pad_to_width(&format!("{marker} {}", spec.key), LABEL_WIDTH),
        style,
    );

    if is_focused {
        form.fields[index].draw(frame, area, label.patch_style(theme::STRONG));
        return;
    }
    // The summary masks secrets, so one is on screen only while its field has the focus.
    let summary = spec.summarize_text(&form.fields[index].get_text());
    let summary = truncate_end(
        &summary,
        usize::from(area.width).saturating_sub(LABEL_WIDTH),
    );
    frame.render_widget(Line::from(vec![label, summary.into()]), area);
}

/// Returns the first error of the field at `index`, or else its first warning.
fn find_field_problem(form: &AgentForm, index: usize) -> Option<&FieldProblem> {
    form.problems
        .iter()
        .filter(|problem| find_field_index(problem) == Some(index))
        .min_by_key(|problem| !problem.is_error)
}

fn build_help_text(form: &AgentForm, width: u16) -> Text<'static> {
    let lines = match find_displayed_problem(form) {
        Some(problem) => {
            let text = format!("{}. {}", problem.message, problem.fix);
            wrap_paragraph(&text, width, theme::ERROR)
        }
        None => wrap_paragraph(FORM_FIELDS[form.focused_index].help, width, theme::ACCENT),
    };
    Text::from(lines)
}

/// Returns the problem of the focused field, or else an error that concerns no field.
///
/// An empty field shows its help instead of its problem.
fn find_displayed_problem(form: &AgentForm) -> Option<&FieldProblem> {
    if !form.fields[form.focused_index].is_empty()
        && let Some(problem) = find_field_problem(form, form.focused_index)
    {
        return Some(problem);
    }
    let mut problems = form.problems.iter();
    problems.find(|problem| problem.is_error && find_field_index(problem).is_none())
}

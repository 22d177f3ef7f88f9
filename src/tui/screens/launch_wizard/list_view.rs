//! The layout of a step that has a list: the filter, the options, and the command that would run.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::{Line, Span, Text};

use super::view::{draw_frame, format_location, get_max_content_size, preview_plan};
use super::{LaunchWizard, Selection, Step, StepOption, WizardContext};
use crate::agents::{AgentSource, PermissionLevel};
use crate::config::Diagnostic;
use crate::text::{measure_width, pad_to_width, redact, truncate_end};
use crate::tui::theme;
use crate::tui::widgets::{get_level_style, wrap_and_truncate};

/// A longer argument is truncated, so that the arguments after it stay visible.
const MAX_ARGUMENT_WIDTH: usize = 60;
const LOCAL_TAG: &str = " local";

pub(super) fn draw_list_step(
    wizard: &LaunchWizard,
    frame: &mut Frame,
    area: Rect,
    context: &WizardContext,
) {
    let max_size = get_max_content_size(area);
    let mut footer_lines = build_diagnostic_lines(wizard, max_size, context);
    footer_lines.extend(build_summary_lines(wizard, max_size));
    // The filter has one row, and an empty row precedes the footer if there is space.
    let row_count = count_list_rows(wizard) + footer_lines.len() + 2;
    let area = draw_frame(wizard, frame, area, row_count, context);
    let [filter_area, list_area, footer_area] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(footer_lines.len() as u16),
    ])
    .areas(area);
    frame.render_widget(Text::from(footer_lines), footer_area);

    let filter_label = Span::styled(format!("{}: ", wizard.step.name()), theme::ACCENT);
    wizard.picker.filter.draw(frame, filter_area, filter_label);
    draw_options(wizard, frame, list_area);
}

/// Returns the height of the unfiltered list, so that the frame keeps its size during typing.
fn count_list_rows(wizard: &LaunchWizard) -> usize {
    let sections = wizard.options.chunk_by(|a, b| a.section == b.section);
    let heading_count = sections
        .filter(|options| options.iter().any(|option| !option.section.is_empty()))
        .count();
    (wizard.options.len() + heading_count).max(1)
}

fn draw_options(wizard: &LaunchWizard, frame: &mut Frame, area: Rect) {
    let max_label_width = match wizard.step {
        Step::Conversation => usize::from(area.width) * 3 / 4,
        _ => usize::from(area.width) / 2,
    };
    let label_widths = wizard
        .options
        .iter()
        .map(|option| measure_width(&option.label));
    let label_width = label_widths.max().unwrap_or(0).min(max_label_width);

    wizard.picker.draw(frame, area, |index, width| {
        match wizard.options.get(index) {
            Some(option) => build_option_line(wizard, option, label_width, width),
            None => Line::from(vec![
                truncate_end(wizard.picker.filter.get_text().trim(), max_label_width).into(),
                Span::styled("  as typed", theme::DIM),
            ]),
        }
    });
}

fn build_option_line(
    wizard: &LaunchWizard,
    option: &StepOption,
    label_width: usize,
    width: usize,
) -> Line<'static> {
    let mut marker = Span::default();
    let mut detail = option.detail.as_str();
    if let Selection::Agent(agent) = &option.selection {
        marker = theme::build_agent_marker(agent.color);
        if detail.is_empty() {
            detail = wizard.probe_cache.get_version(agent).unwrap_or_default();
        }
    }
    let tag = if is_local(&option.selection) {
        LOCAL_TAG
    } else {
        ""
    };
    let label = format!("{}  ", pad_to_width(&redact(&option.label), label_width));
    let detail_width = width.saturating_sub(marker.width() + label_width + 2 + tag.len());

    let is_skip = matches!(
        option.selection,
        Selection::PermissionLevel(PermissionLevel::Skip)
    );
    let detail_style = if is_skip { theme::PLAIN } else { theme::DIM };
    let line = Line::from(vec![
        marker,
        label.into(),
        Span::styled(pad_to_width(&redact(detail), detail_width), detail_style),
        Span::styled(tag, theme::WARNING),
    ]);
    if !option.is_available {
        line.style(theme::DIM)
    } else if is_skip {
        line.style(theme::ERROR)
    } else {
        line
    }
}

/// Returns true if the repository defines the agent or the profile of `selection`.
fn is_local(selection: &Selection) -> bool {
    match selection {
        Selection::Agent(agent) => agent.source == AgentSource::Local,
        Selection::Profile(Some(profile)) => profile.trust_subject.is_some(),
        _ => false,
    }
}

/// Returns the diagnostics of tools.json, errors first. After the agent step, only those of the
/// selected agent are listed.
fn build_diagnostic_lines(
    wizard: &LaunchWizard,
    max_size: Size,
    context: &WizardContext,
) -> Vec<Line<'static>> {
    let mut diagnostics: Vec<&Diagnostic> = wizard.inputs.catalog.diagnostics.iter().collect();
    if wizard.step != Step::Agent {
        let agent_id = wizard.draft.agent.id();
        diagnostics.retain(|diagnostic| diagnostic.agent.as_deref() == Some(agent_id));
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);

    let max_line_count = usize::from(max_size.height / 5).max(1);
    let mut omitted = Vec::new();
    if diagnostics.len() > max_line_count {
        omitted = diagnostics.split_off(max_line_count - 1);
    }
    let mut lines = Vec::new();
    for diagnostic in diagnostics {
        lines.push(build_diagnostic_line(
            &diagnostic.format_summary(),
            diagnostic,
            max_size.width,
        ));
    }
    if let Some(most_severe) = omitted.first() {
        let text = format!(
            "{} more: {}",
            omitted.len(),
            context.format_key("config.problems")
        );
        lines.push(build_diagnostic_line(&text, most_severe, max_size.width));
    }
    lines
}

fn build_diagnostic_line(text: &str, diagnostic: &Diagnostic, width: u16) -> Line<'static> {
    let style = if diagnostic.is_error() {
        theme::ERROR
    } else {
        theme::WARNING
    };
    Line::styled(truncate_end(&format!("! {text}"), width.into()), style)
}

/// Returns the location and the command of a launch with the current draft.
fn build_summary_lines(wizard: &LaunchWizard, max_size: Size) -> Vec<Line<'static>> {
    let level = wizard.draft.options.permission_level;
    let skip_warning = match level {
        PermissionLevel::Skip => "skips permissions · ",
        _ => "",
    };
    let location_width = usize::from(max_size.width).saturating_sub(measure_width(skip_warning));
    let mut lines = vec![Line::from(vec![
        Span::styled(skip_warning, theme::ERROR),
        Span::styled(
            truncate_end(&format_location(wizard), location_width),
            theme::DIM,
        ),
    ])];

    let command = match preview_plan(wizard) {
        Ok(plan) => Span::styled(
            format!("$ {}", plan.format_short_command_line(MAX_ARGUMENT_WIDTH)),
            get_level_style(level),
        ),
        Err(notice) => notice,
    };
    for line in wrap_and_truncate(
        &command.content,
        max_size.width,
        (max_size.height / 4).max(1),
    ) {
        lines.push(Line::styled(line, command.style));
    }
    lines
}

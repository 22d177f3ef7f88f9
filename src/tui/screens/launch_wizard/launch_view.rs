//! The layout of the last step: the prompt, the arguments or the check, and the whole plan.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::{Line, Span, Text};

use super::view::{draw_frame, format_location, get_max_content_size, preview_plan};
use super::{LaunchWizard, WizardContext};
use crate::launch::ExecutionMode;
use crate::operations::launch::LaunchRequest;
use crate::text::{pad_to_width, redact};
use crate::tui::theme;
use crate::tui::widgets::{get_level_style, wrap_and_truncate};

const LABEL_WIDTH: u16 = 13;
const MAX_ROW_LINE_COUNT: u16 = 2;
const MAX_COMMAND_LINE_COUNT: u16 = 40;
/// Below this height the last row, which has the command, is moved to the top.
const MIN_PLAN_HEIGHT: u16 = 6;

/// A labelled row of the plan.
struct PlanRow {
    label: &'static str,
    value: Span<'static>,
    max_line_count: u16,
}

impl PlanRow {
    fn new(label: &'static str, value: impl Into<Span<'static>>) -> Self {
        Self {
            label,
            value: value.into(),
            max_line_count: MAX_ROW_LINE_COUNT,
        }
    }
}

pub(super) fn draw_launch_step(
    wizard: &LaunchWizard,
    frame: &mut Frame,
    area: Rect,
    context: &WizardContext,
) {
    let max_size = get_max_content_size(area);
    let prompt_height = if wizard.accepts_prompt() || wizard.has_unusable_prompt() {
        let width = max_size.width.saturating_sub(LABEL_WIDTH);
        let max_height = (max_size.height / 3).max(1);
        wizard.prompt_field.compute_height(width, max_height)
    } else {
        0
    };
    let gap_height = u16::from(max_size.height > 10);
    let fields_height = prompt_height + 1 + gap_height;
    let plan_height = max_size.height.saturating_sub(fields_height);
    let plan_lines = build_plan_lines(wizard, Size::new(max_size.width, plan_height));

    let row_count = usize::from(fields_height) + plan_lines.len();
    let area = draw_frame(wizard, frame, area, row_count, context);
    let [prompt_area, command_area, _, plan_area] = Layout::vertical([
        Constraint::Length(prompt_height),
        Constraint::Length(1),
        Constraint::Length(gap_height),
        Constraint::Fill(1),
    ])
    .areas(area);

    let prompt_label = build_label("Prompt", wizard.is_prompt_focused());
    wizard.prompt_field.draw(frame, prompt_area, prompt_label);
    draw_command_field(wizard, frame, command_area, context);
    frame.render_widget(Text::from(plan_lines), plan_area);
}

fn build_label(text: &str, is_focused: bool) -> Span<'static> {
    let style = if is_focused {
        theme::ACCENT
    } else {
        theme::DIM
    };
    Span::styled(pad_to_width(text, LABEL_WIDTH.into()), style)
}

/// Draws the field of the extra arguments, or that of a race's check command.
fn draw_command_field(
    wizard: &LaunchWizard,
    frame: &mut Frame,
    area: Rect,
    context: &WizardContext,
) {
    let is_focused = !wizard.is_prompt_focused();
    let key_hint = if is_focused {
        String::new()
    } else {
        format!("{}: ", context.format_key("wizard.switch"))
    };
    if wizard.is_race() {
        let placeholder = key_hint + "a shell command for each attempt, such as tests";
        let label = build_label("Check", is_focused);
        wizard
            .check_field
            .draw_with_placeholder(frame, area, label, &placeholder);
    } else {
        let placeholder = key_hint + "for the agent, quoted as in a shell";
        let label = build_label("Arguments", is_focused);
        wizard
            .args_field
            .draw_with_placeholder(frame, area, label, &placeholder);
    }
}

fn build_plan_lines(wizard: &LaunchWizard, max_size: Size) -> Vec<Line<'static>> {
    let mut rows = if wizard.is_race() {
        list_race_rows(wizard)
    } else {
        list_launch_rows(wizard)
    };
    if let Some(description) = describe_task(wizard) {
        rows.insert(1, PlanRow::new("Task", description));
    }
    if max_size.height < MIN_PLAN_HEIGHT {
        rows.rotate_right(1);
    }

    let value_width = max_size.width.saturating_sub(LABEL_WIDTH);
    let mut lines = Vec::new();
    for row in rows {
        let remaining_height = max_size.height.saturating_sub(lines.len() as u16);
        let max_line_count = row.max_line_count.min(remaining_height);
        let mut label = row.label;
        for text in wrap_and_truncate(&row.value.content, value_width, max_line_count) {
            let value = Span::styled(text, row.value.style);
            lines.push(Line::from(vec![build_label(label, false), value]));
            label = "";
        }
    }
    lines
}

fn describe_task(wizard: &LaunchWizard) -> Option<String> {
    if wizard.creates_task {
        return Some("a new .gwt/task.md, with the prompt as its goal".into());
    }
    if wizard.is_race() {
        return None;
    }
    let progress = wizard.inputs.task.as_ref()?.count_progress();
    Some(format!(
        "{progress} done; the agent is told to keep it current"
    ))
}

fn list_launch_rows(wizard: &LaunchWizard) -> Vec<PlanRow> {
    let terminal = match wizard.execution_mode {
        ExecutionMode::Background => "in the background, where it outlives gwt and this terminal",
        ExecutionMode::Headless => "none: the agent runs headless",
        ExecutionMode::Foreground if wizard.inputs.has_tmux => "here",
        ExecutionMode::Foreground => "here; for the background, install tmux 3.2 or newer",
    };
    // A headless launch may change the draft's level.
    let level = match wizard.build_request() {
        Ok(request) => request.options.permission_level,
        Err(_) => wizard.draft.options.permission_level,
    };
    let level_style = get_level_style(level);
    let permissions = format!("{level}: {}", level.description());
    let mut rows = vec![
        PlanRow::new("Worktree", format_location(wizard)),
        PlanRow::new("Terminal", terminal),
        PlanRow::new("Permissions", Span::styled(permissions, level_style)),
    ];

    let command = match preview_plan(wizard) {
        Ok(plan) => {
            let variable_names = Vec::from_iter(plan.env.list_names()).join(" ");
            rows.push(PlanRow::new(
                "Variables",
                Span::styled(variable_names, theme::DIM),
            ));
            Span::styled(plan.format_command_line(), level_style)
        }
        Err(notice) => notice,
    };
    rows.push(PlanRow {
        max_line_count: MAX_COMMAND_LINE_COUNT,
        ..PlanRow::new("Command", command)
    });
    rows
}

fn list_race_rows(wizard: &LaunchWizard) -> Vec<PlanRow> {
    let race = wizard.build_race_request();
    let base = race.base.as_deref().unwrap_or("the default base");
    let mut rows = vec![PlanRow::new(
        "Worktrees",
        format!("one for each attempt, from {base}"),
    )];
    for (attempt, branch) in race.attempts.iter().zip(race.list_branches()) {
        rows.push(PlanRow::new(
            "Attempt",
            describe_attempt(wizard, attempt, &branch),
        ));
    }
    rows
}

fn describe_attempt(wizard: &LaunchWizard, attempt: &LaunchRequest, branch: &str) -> Span<'static> {
    match attempt.build_preview(&wizard.inputs.resolved_target) {
        Ok(plan) => Span::styled(
            format!("{branch}: {}", plan.format_short_command_line(usize::MAX)),
            get_level_style(attempt.options.permission_level),
        ),
        Err(error) => Span::styled(
            redact(&format!("{branch}: {error}")).into_owned(),
            theme::ERROR,
        ),
    }
}

//! The wizard's frame and title, and the parts that its two layouts share.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect, Size};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::launch_view::draw_launch_step;
use super::list_view::draw_list_step;
use super::{LaunchWizard, Step, WizardContext};
use crate::error::format_error;
use crate::launch::LaunchPlan;
use crate::store::format_path;
use crate::text::{measure_width, redact, truncate_end};
use crate::tui::framework::RepoScope;
use crate::tui::theme;
use crate::tui::widgets::draw_panel;

/// The width of the title's text other than the branch and the steps.
const TITLE_PREFIX_WIDTH: usize = 12;
/// If the branch would get less than this, the title lists only the current step.
const MIN_BRANCH_WIDTH: usize = 12;
const MAX_FRAME_WIDTH: u16 = 100;
const MIN_WIDTH_FOR_MARGIN: u16 = 60;
/// The columns and rows that the border and its padding take.
const BORDER_SIZE: Size = Size::new(4, 2);

pub(super) fn draw_wizard(
    wizard: &LaunchWizard,
    frame: &mut Frame,
    area: Rect,
    context: &WizardContext,
) {
    if wizard.step == Step::Launch {
        draw_launch_step(wizard, frame, area, context);
    } else {
        draw_list_step(wizard, frame, area, context);
    }
}

/// Returns the largest size that the content of a wizard in `area` can have.
pub(super) fn get_max_content_size(area: Rect) -> Size {
    let margin = if area.width >= MIN_WIDTH_FOR_MARGIN {
        2
    } else {
        0
    };
    let width = (area.width - margin).min(MAX_FRAME_WIDTH);
    Size::new(
        width.saturating_sub(BORDER_SIZE.width),
        area.height.saturating_sub(BORDER_SIZE.height),
    )
}

/// Draws a frame for up to `row_count` rows, and returns the area inside it.
///
/// The frame's top does not depend on `row_count`, so that the title stays in place between steps.
pub(super) fn draw_frame(
    wizard: &LaunchWizard,
    frame: &mut Frame,
    area: Rect,
    row_count: usize,
    context: &WizardContext,
) -> Rect {
    let max_size = get_max_content_size(area);
    let width = max_size.width + BORDER_SIZE.width;
    let height = row_count.min(max_size.height.into()) as u16 + BORDER_SIZE.height;
    let top_margin = (area.height / 6).min(area.height.saturating_sub(height));
    let left_margin = area.width.saturating_sub(width) / 2;
    let frame_area = Rect::new(area.x + left_margin, area.y + top_margin, width, height);

    // The margin separates the border from the text of the dashboard.
    let margin_area = frame_area.outer(Margin::new(1, 0));
    frame.render_widget(Clear, margin_area.intersection(area));
    let title = build_title(wizard, width.saturating_sub(2).into(), context);
    draw_panel(frame, frame_area, title)
}

fn build_title(wizard: &LaunchWizard, width: usize, context: &WizardContext) -> Line<'static> {
    let mut branch = wizard.inputs.resolved_target.label();
    if context.get_scope() == RepoScope::All {
        branch += &format!(" in {}", context.repository().name);
    }
    let mut steps = wizard.list_steps();
    let min_branch_width = measure_width(&branch).min(MIN_BRANCH_WIDTH);
    if TITLE_PREFIX_WIDTH + min_branch_width + measure_steps(&steps) > width {
        steps.retain(|step| *step == wizard.step);
    }
    let branch_width = width.saturating_sub(TITLE_PREFIX_WIDTH + measure_steps(&steps));
    let branch = truncate_end(&branch, branch_width);

    let verb = if wizard.is_race() {
        "Race"
    } else if wizard.is_selecting_agents() {
        "Agent for"
    } else {
        "Launch on"
    };
    let mut title = Line::from(Span::styled(format!(" {verb} {branch} "), theme::STRONG));
    for (index, step) in steps.into_iter().enumerate() {
        let separator = if index == 0 { "─ " } else { "› " };
        let style = if step == wizard.step {
            theme::ACCENT.bold()
        } else {
            theme::DIM
        };
        title.push_span(Span::styled(separator, theme::DIM));
        let name = match step {
            Step::Launch if wizard.is_selecting_agents() => "Review",
            _ => step.name(),
        };
        title.push_span(Span::styled(format!("{name} "), style));
    }
    title
}

fn measure_steps(steps: &[Step]) -> usize {
    // Each name has a separator and two spaces.
    steps.iter().map(|step| step.name().len() + 3).sum()
}

/// Returns the command that a launch would run, or else a notice that says why there is none.
pub(super) fn preview_plan(wizard: &LaunchWizard) -> Result<LaunchPlan, Span<'static>> {
    let request = wizard.build_request().map_err(build_error_notice)?;
    if request.agent.program.is_err() {
        return Err(Span::styled(
            "cannot be launched: not installed",
            theme::DIM,
        ));
    }
    if request.needs_conversations()
        && let Some(error) = wizard.probe_cache.get_conversation_error(&wizard.draft)
    {
        return Err(Span::styled(redact(error).into_owned(), theme::ERROR));
    }
    if request.needs_probing() {
        return Err(Span::styled(
            format!("querying {}…", request.agent.name()),
            theme::DIM,
        ));
    }
    if wizard.step < Step::Conversation && request.needs_conversation_selection() {
        return Err(Span::styled(
            "the conversation is selected next",
            theme::DIM,
        ));
    }
    request
        .build_preview(&wizard.inputs.resolved_target)
        .map_err(build_error_notice)
}

fn build_error_notice(error: anyhow::Error) -> Span<'static> {
    Span::styled(format_error(&error), theme::ERROR)
}

/// Describes where the agent would run, or which attempt of a race it would be.
pub(super) fn format_location(wizard: &LaunchWizard) -> String {
    if wizard.is_race() {
        let attempts = wizard.race_attempts.iter();
        let names: Vec<&str> = attempts.map(|attempt| attempt.agent.name()).collect();
        return format!("attempt {}, against {}", names.len() + 1, names.join(", "));
    }

    let mut text = String::new();
    // The last step has a separate row for this.
    if wizard.is_background() && wizard.step != Step::Launch {
        text += "in the background · ";
    }
    if let Some(profile) = &wizard.draft.options.profile {
        text += &format!("profile {} · ", profile.name);
    }
    let target = &wizard.inputs.resolved_target;
    if let Some(action) = target.get_pending_action() {
        text += &format!("{action}, ");
    }
    text + &format!("in {}", format_path(target.path()))
}

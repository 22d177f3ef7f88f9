//! The bottom of the dialog: the commands that Enter would run, or the reason that there are none.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::preview::PreviewKey;
use super::task_launch::TaskLaunch;
use super::{NewTaskDialog, TaskContext};
use crate::launch::LaunchPlan;
use crate::text::redact;
use crate::tui::framework::format_error_with_hint;
use crate::tui::framework::pending_launch::LaunchWork;
use crate::tui::theme;
use crate::tui::widgets::{get_level_style, wrap_and_truncate};

/// The widths to which arguments are truncated, until the command fits. The prompt is usually the
/// only argument that is longer, and the dialog shows it above.
const MAX_ARGUMENT_WIDTHS: [usize; 3] = [200, 60, 30];
const TMUX_NOTICE: &str = "For the background mode, install tmux 3.2 or newer.";

pub(super) fn build_command_lines(
    dialog: &NewTaskDialog,
    launch: &TaskLaunch,
    key: &PreviewKey,
    width: u16,
    max_height: u16,
    context: &TaskContext,
) -> Vec<Line<'static>> {
    let has_tmux_notice = !dialog.inputs.has_tmux && max_height > 1;
    let max_height = max_height - u16::from(has_tmux_notice);
    let mut lines = match build_plans(dialog, launch, key, context) {
        Ok(plans) => {
            let max_height = (max_height / plans.len().max(1) as u16).max(1);
            let mut lines = Vec::new();
            for (plan, request) in plans.iter().zip(launch.list_requests()) {
                let style = get_level_style(request.options.permission_level);
                lines.extend(build_plan_lines(plan, style, width, max_height));
            }
            lines
        }
        Err(notice) => wrap_and_truncate(&redact(&notice.content), width, max_height)
            .into_iter()
            .map(|line| Line::styled(line, notice.style))
            .collect(),
    };
    if has_tmux_notice {
        lines.push(Line::styled(TMUX_NOTICE, theme::DIM));
    }
    lines
}

/// Returns the plan of each request, or else a notice that says why there are none.
fn build_plans(
    dialog: &NewTaskDialog,
    launch: &TaskLaunch,
    key: &PreviewKey,
    context: &TaskContext,
) -> Result<Vec<LaunchPlan>, Span<'static>> {
    let build_error_notice = |error| Span::styled(format_error_with_hint(&error), theme::ERROR);
    dialog
        .validate_draft(&key.name, context)
        .map_err(build_error_notice)?;
    if launch.list_requests().is_empty() {
        let reason = dialog.inputs.last_request.as_ref().err();
        let reason = reason.map_or("", String::as_str);
        let start_key = context.format_key("newTask.start");
        return Err(format!("{reason}\nPress {start_key} to select an agent.").into());
    }
    match dialog.preview.build_plans(key, launch) {
        Some(plans) => plans.map_err(build_error_notice),
        None => Err(Span::styled("$ …", theme::DIM)),
    }
}

fn build_plan_lines(
    plan: &LaunchPlan,
    style: Style,
    width: u16,
    max_height: u16,
) -> Vec<Line<'static>> {
    let text_width = width.saturating_sub(2);
    let mut command = String::new();
    for max_argument_width in MAX_ARGUMENT_WIDTHS {
        command = plan.format_short_command_line(max_argument_width);
        if wrap_and_truncate(&command, text_width, max_height + 1).len() <= max_height.into() {
            break;
        }
    }
    let prefixes = std::iter::once("$ ").chain(std::iter::repeat("  "));
    prefixes
        .zip(wrap_and_truncate(&command, text_width, max_height))
        .map(|(prefix, text)| {
            Line::from(vec![
                Span::styled(prefix, theme::DIM),
                Span::styled(text, style),
            ])
        })
        .collect()
}

//! The preview's text that needs no job. It is wrapped in each frame, so it follows a resize.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Context, Entry};
use crate::status::RowConflict;
use crate::status::activity::ActivityState;
use crate::text::{collapse_whitespace, truncate_end};
use crate::tui::framework::pending_launch::{PendingLaunch, PendingState};
use crate::tui::screens::dashboard::entry::{EntryKind, Heading};
use crate::tui::theme;
use crate::tui::widgets::{wrap_and_truncate, wrap_paragraph};

/// The prompt gets one line for this many lines of the pane.
const LINES_PER_PROMPT_LINE: usize = 6;
/// The lines that must remain below a question for the agent's screen to be shown too.
const MIN_SCREEN_HEIGHT: usize = 14;
const MAX_SHOWN_CONFLICTS: usize = 3;
const MAX_SHOWN_CONFLICT_FILES: usize = 20;

/// Returns whether the Agent tab of `entry` shows a screen or an event log, which a job loads.
///
/// A question leaves room for the screen only in a large `area`.
pub fn shows_agent_output(entry: &Entry, area: Rect) -> bool {
    let Some(session) = entry.get_session() else {
        return entry.get_run().is_some();
    };
    let question_height = build_question_lines(entry, area.width).len();
    let has_room =
        question_height == 0 || question_height + MIN_SCREEN_HEIGHT <= area.height.into();
    session.is_hosted && has_room
}

/// Returns the prompt, and the question if the agent's screen is shown below it.
pub fn build_agent_heading(entry: &Entry, area: Rect) -> Vec<Line<'static>> {
    let question = build_question_lines(entry, area.width);
    let height = usize::from(area.height);
    // The question matters more than the prompt.
    let max_prompt_height = (height / LINES_PER_PROMPT_LINE)
        .max(1)
        .min(height.saturating_sub(question.len()));
    let mut lines = build_prompt_lines(entry, area.width, max_prompt_height);
    if !question.is_empty() && shows_agent_output(entry, area) {
        lines.extend(question);
        let rule = format!("{:─<width$}", "─ screen ", width = area.width.into());
        lines.push(Line::styled(rule, theme::DIM));
    }
    lines
}

fn build_question_lines(entry: &Entry, width: u16) -> Vec<Line<'static>> {
    let question = entry
        .activity
        .iter()
        .flat_map(|activity| &activity.question);
    let lines = question.filter(|line| !line.trim().is_empty());
    lines
        .flat_map(|line| wrap_paragraph(line, width, theme::PLAIN))
        .collect()
}

/// Returns the content for a heading, or for an agent without output.
pub fn build_summary(entry: &Entry, width: u16, context: &Context) -> Vec<Line<'static>> {
    match &entry.kind {
        EntryKind::Heading(heading) => build_heading_lines(heading, width, context),
        EntryKind::PendingLaunch(launch) => build_launch_lines(launch, width, context),
        EntryKind::Row | EntryKind::Session(_) => build_activity_lines(entry, width, context),
    }
}

fn build_heading_lines(heading: &Heading, width: u16, context: &Context) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut hint = String::new();
    if let Some(repository) = &heading.repository {
        if let Some(problem) = &repository.problem {
            lines.extend(wrap_paragraph(problem, width, theme::ERROR));
            hint = format!(
                "If it has moved, run gwt in its new location. {} removes it from this list.",
                context.format_key("repo.forget")
            );
        } else {
            lines.extend(wrap_paragraph(&repository.location, width, theme::PLAIN));
        }
    }
    if !heading.sections.is_empty() {
        hint = format!(
            "{} shows or hides the branches without a worktree; {} searches all.",
            context.format_key("section.toggle"),
            context.format_key("filter.start")
        );
    }
    lines.extend(wrap_paragraph(&hint, width, theme::DIM));
    lines
}

fn build_launch_lines(launch: &PendingLaunch, width: u16, context: &Context) -> Vec<Line<'static>> {
    let open_key = context.format_key("pending.open");
    let stop_key = context.format_key("agent.stop");
    let (message, hint) = match &launch.state {
        PendingState::Preparing => (Vec::new(), format!("{stop_key} cancels the launch.")),
        PendingState::NeedsAnswer(question) => (
            wrap_paragraph(question, width, theme::PLAIN),
            format!("{open_key} shows the question."),
        ),
        PendingState::Failed(error) => (
            wrap_paragraph(error, width, theme::ERROR),
            format!("{open_key} reopens the launch, and {stop_key} dismisses it."),
        ),
    };
    let mut lines = Vec::new();
    for line in &launch.lines {
        lines.push(Line::raw(truncate_end(line, width.into())));
    }
    // The pager is at the end, where the latest output is.
    lines.extend(message);
    lines.extend(wrap_paragraph(&hint, width, theme::DIM));
    lines
}

fn build_activity_lines(entry: &Entry, width: u16, context: &Context) -> Vec<Line<'static>> {
    let Some(activity) = &entry.activity else {
        return Vec::new();
    };
    let mut lines = build_question_lines(entry, width);
    if !lines.is_empty() {
        return lines;
    }

    if let Some(message) = &activity.last_message {
        lines.extend(wrap_paragraph(message, width, theme::PLAIN));
    }
    let mut hint = "The agent's screen was lost when tmux exited.".to_owned();
    if activity.state == Some(ActivityState::Interrupted) {
        hint += &format!(" {} restarts the agent.", context.format_key("agent.enter"));
    }
    lines.extend(wrap_paragraph(&hint, width, theme::DIM));
    lines
}

/// Returns the entry's prompt in quotes, on at most `max_line_count` lines.
fn build_prompt_lines(entry: &Entry, width: u16, max_line_count: usize) -> Vec<Line<'static>> {
    let Some(prompt) = entry
        .activity
        .as_ref()
        .and_then(|activity| activity.prompt.as_ref())
    else {
        return Vec::new();
    };
    let text = format!("“{}”", collapse_whitespace(prompt));
    let lines = wrap_and_truncate(&text, width, max_line_count as u16);
    lines
        .into_iter()
        .map(|line| Line::styled(line, theme::STRONG))
        .collect()
}

/// Returns a line for each of the first `conflicts`.
pub fn build_conflict_lines(conflicts: &[RowConflict], width: u16) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for conflict in conflicts.iter().take(MAX_SHOWN_CONFLICTS) {
        let file_count = conflict.files.len().min(MAX_SHOWN_CONFLICT_FILES);
        let files = conflict.files[..file_count].join(", ");
        let text = format!("! conflicts with {}: {files}", conflict.other_name);
        lines.push(Line::styled(
            truncate_end(&text, width.into()),
            theme::ERROR,
        ));
    }
    lines
}

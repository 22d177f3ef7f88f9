//! The dialog's layout: the prompt, a row for each value with the key that changes it, and the
//! command.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};

use super::command_view::build_command_lines;
use super::{Focus, NewTaskDialog, TaskContext};
use crate::agents::PermissionLevel;
use crate::launch::ExecutionMode;
use crate::operations::launch::LaunchRequest;
use crate::store::format_path;
use crate::text::{measure_width, pad_to_width, pluralize, redact, truncate_end, truncate_middle};
use crate::tui::framework::pending_launch::LaunchWork;
use crate::tui::theme;
use crate::tui::widgets::{draw_dialog, get_dialog_width, get_level_style};

const PROMPT_LABEL: &str = "› ";
const LABEL_WIDTH: u16 = 9;
/// The width of the column of keys, which is omitted in a narrower dialog than the minimum.
const KEY_WIDTH: u16 = 10;
const MIN_WIDTH_FOR_KEYS: u16 = 48;
/// The command has at least this height, so that the dialog does not move at its first wrap.
const MIN_COMMAND_HEIGHT: u16 = 2;

/// A value of the task, and the command that changes it.
struct ValueRow {
    label: &'static str,
    value: Line<'static>,
    command_id: &'static str,
}

pub(super) fn draw_task(
    dialog: &NewTaskDialog,
    frame: &mut Frame,
    area: Rect,
    context: &TaskContext,
) {
    let width = get_dialog_width(area);
    let (launch, key) = dialog.build_launch(context);
    let value_width = usize::from(width.saturating_sub(LABEL_WIDTH + get_key_width(width)));
    let rows = list_rows(
        dialog,
        &key.name,
        launch.list_requests(),
        value_width,
        context,
    );

    let rule_height = u16::from(area.height > 12);
    let fixed_height = rows.len() as u16 + 2 * rule_height;
    let free_height = area.height.saturating_sub(2 + fixed_height);
    let max_prompt_height = (free_height * 2 / 3).max(1);
    let prompt_width = width.saturating_sub(measure_width(PROMPT_LABEL) as u16);
    let prompt_height = dialog
        .prompt_field
        .compute_height(prompt_width, max_prompt_height);
    let max_command_height = free_height.saturating_sub(prompt_height).max(1);
    let command_lines =
        build_command_lines(dialog, &launch, &key, width, max_command_height, context);
    let command_height = (command_lines.len() as u16)
        .max(MIN_COMMAND_HEIGHT)
        .min(max_command_height);

    let row_count = prompt_height + fixed_height + command_height;
    let title = format!("New task in {}", context.repository().name);
    let inner_area = draw_dialog(frame, area, &title, row_count.into());
    let heights = [
        prompt_height,
        rule_height,
        rows.len() as u16,
        rule_height,
        command_height,
    ];
    let [
        prompt_area,
        upper_rule_area,
        rows_area,
        lower_rule_area,
        command_area,
    ] = Layout::vertical(heights.map(Constraint::Length)).areas(inner_area);

    let is_prompt_focused = matches!(dialog.focus, Focus::Prompt);
    let prompt_label = build_label(PROMPT_LABEL.into(), is_prompt_focused);
    dialog.prompt_field.draw(frame, prompt_area, prompt_label);
    draw_rule(frame, upper_rule_area);
    if let Some(list_top) = draw_rows(dialog, rows, frame, rows_area, context) {
        draw_base_list(dialog, frame, inner_area, list_top);
    } else {
        draw_rule(frame, lower_rule_area);
        frame.render_widget(Text::from(command_lines), command_area);
    }
}

fn get_key_width(dialog_width: u16) -> u16 {
    if dialog_width >= MIN_WIDTH_FOR_KEYS {
        KEY_WIDTH
    } else {
        0
    }
}

fn draw_rule(frame: &mut Frame, area: Rect) {
    frame.render_widget(
        Line::styled("─".repeat(area.width.into()), theme::DIM),
        area,
    );
}

fn build_label(text: String, is_focused: bool) -> Span<'static> {
    let style = if is_focused {
        theme::ACCENT.bold()
    } else {
        theme::DIM
    };
    Span::styled(text, style)
}

/// Draws `rows`. If the base has the focus, stops below it and returns the next row's position.
fn draw_rows(
    dialog: &NewTaskDialog,
    rows: Vec<ValueRow>,
    frame: &mut Frame,
    area: Rect,
    context: &TaskContext,
) -> Option<u16> {
    for (row, row_area) in rows.into_iter().zip(area.rows()) {
        let key_width = Constraint::Length(get_key_width(area.width));
        let [value_area, key_area] =
            Layout::horizontal([Constraint::Fill(1), key_width]).areas(row_area);
        let label = pad_to_width(row.label, LABEL_WIDTH.into());
        match (&dialog.focus, row.command_id) {
            (Focus::Branch, "newTask.branch") => {
                dialog
                    .branch_field
                    .draw(frame, row_area, build_label(label, true));
            }
            (Focus::Base(bases), "newTask.base") => {
                bases
                    .picker
                    .filter
                    .draw(frame, row_area, build_label(label, true));
                return Some(row_area.bottom());
            }
            (focus, command_id) => {
                let mut line = row.value;
                line.spans.insert(0, build_label(label, false));
                frame.render_widget(line, value_area);
                // These two keys move the focus, so they lead elsewhere from another field.
                let moves_focus = matches!(command_id, "newTask.branch" | "newTask.base");
                if matches!(focus, Focus::Prompt) || !moves_focus {
                    let key = Line::styled(context.format_key(command_id), theme::DIM);
                    frame.render_widget(key.right_aligned(), key_area);
                }
            }
        }
    }
    None
}

fn draw_base_list(dialog: &NewTaskDialog, frame: &mut Frame, inner_area: Rect, top: u16) {
    if let Focus::Base(bases) = &dialog.focus {
        // The list's two columns for its cursor are left of the values.
        let indent = (LABEL_WIDTH - 2).min(inner_area.width);
        let height = inner_area.bottom().saturating_sub(top);
        let area = Rect::new(
            inner_area.x + indent,
            top,
            inner_area.width - indent,
            height,
        );
        bases.draw_list(frame, area);
    }
}

fn list_rows(
    dialog: &NewTaskDialog,
    name: &str,
    requests: &[LaunchRequest],
    width: usize,
    context: &TaskContext,
) -> Vec<ValueRow> {
    let mut rows = Vec::new();
    let mut add_row = |label, value, command_id| {
        rows.push(ValueRow {
            label,
            value,
            command_id,
        });
    };
    if context.list_shown_repositories().len() > 1 {
        let repo = &context.repo().repo;
        let path = format_path(repo.project.as_ref().unwrap_or(&repo.common_dir));
        add_row(
            "Repo",
            truncate_middle(&path, width).into(),
            "newTask.repository",
        );
    }
    let is_race = dialog.draft.agents.is_race();
    let name = truncate_middle(name, width);
    let base = dialog.get_base_name(context).unwrap_or_default();
    add_row(
        if is_race { "Race" } else { "Branch" },
        Span::styled(name, theme::STRONG).into(),
        "newTask.branch",
    );
    add_row("Base", truncate_middle(&base, width).into(), "newTask.base");
    add_row(
        "Agent",
        describe_agents(dialog, requests, width),
        "newTask.agent",
    );
    add_row("Mode", describe_mode(dialog, width), "newTask.mode");
    if !is_race || dialog.draft.copies_changes {
        add_row(
            "Changes",
            describe_changes(dialog, width, context),
            "newTask.changes",
        );
    }
    rows
}

fn describe_agents(
    dialog: &NewTaskDialog,
    requests: &[LaunchRequest],
    width: usize,
) -> Line<'static> {
    match requests {
        [] => Span::styled("none selected", theme::WARNING).into(),
        [request] => describe_agent(request, width),
        _ => {
            let names: Vec<&str> = requests.iter().map(|item| item.agent.name()).collect();
            let mut text = names.join(", ");
            if let Some(command) = &dialog.draft.agents.check_command {
                text += &format!(" · check: {}", redact(command));
            }
            truncate_end(&text, width).into()
        }
    }
}

/// Returns the agent and its settings. The permission level is the last to be truncated.
fn describe_agent(request: &LaunchRequest, width: usize) -> Line<'static> {
    let (agent, options) = (&request.agent, &request.options);
    let mut words = vec![agent.name().to_owned()];
    words.extend(options.resolve_model(agent).map(String::from));
    words.extend(options.resolve_effort(agent).map(String::from));
    words.extend(
        options
            .role
            .as_ref()
            .map(|role| format!("role {}", role.id)),
    );
    words.extend(
        options
            .profile
            .as_ref()
            .map(|profile| format!("profile {}", profile.name)),
    );

    let level = options.permission_level;
    let level_text = match level {
        PermissionLevel::Default => String::new(),
        level => format!(" · permissions: {level}"),
    };
    let text_width = width.saturating_sub(measure_width(&level_text));
    Line::from(vec![
        truncate_end(&redact(&words.join(" · ")), text_width).into(),
        Span::styled(level_text, get_level_style(level)),
    ])
}

fn describe_mode(dialog: &NewTaskDialog, width: usize) -> Line<'static> {
    let agents = &dialog.draft.agents;
    if agents.is_race() {
        let attempt_count = pluralize(agents.requests.len(), "headless attempt");
        return truncate_end(&format!("race of {attempt_count}"), width).into();
    }
    let selected_mode = dialog.draft.execution_mode;
    let mut line = Line::default();
    for mode in dialog.list_modes() {
        let name = get_mode_name(*mode);
        line.push_span(if *mode == selected_mode {
            Span::styled(format!("● {name}  "), theme::ACCENT)
        } else {
            Span::styled(format!("○ {name}  "), theme::DIM)
        });
    }
    if line.width() > width + 2 {
        return get_mode_name(selected_mode).into();
    }
    line
}

fn get_mode_name(mode: ExecutionMode) -> &'static str {
    match mode {
        ExecutionMode::Background => "background",
        ExecutionMode::Headless => "headless",
        ExecutionMode::Foreground => "foreground",
    }
}

fn describe_changes(dialog: &NewTaskDialog, width: usize, context: &TaskContext) -> Line<'static> {
    if !dialog.draft.copies_changes {
        let text = truncate_end("uncommitted changes are not copied", width);
        return Span::styled(text, theme::DIM).into();
    }
    let checkout = context.repo().repo.checkout.as_deref();
    let path = checkout.map(format_path).unwrap_or_default();
    truncate_middle(&format!("copied from {path}"), width).into()
}

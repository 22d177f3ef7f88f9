//! The dashboard's first line: the repository, and how many agents are in each state.

use std::collections::HashMap;
use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Context, Dashboard, EntryKey};
use crate::status::activity::{ActivityState, get_session_state};
use crate::text::truncate_end;
use crate::tui::framework::RepoScope;
use crate::tui::framework::pending_launch::PendingState;
use crate::tui::theme;

const MAX_REPO_NAME_WIDTH: usize = 24;
const SEPARATOR: &str = " · ";
/// The counted states besides `Waiting`. A narrow header omits the last ones.
const COUNTED_STATES: [ActivityState; 6] = [
    ActivityState::Failed,
    ActivityState::Done,
    ActivityState::Interrupted,
    ActivityState::Working,
    ActivityState::Starting,
    ActivityState::Idle,
];

/// Returns the waiting sessions and launches of the repositories that are not shown.
pub fn list_waiting_elsewhere(context: &Context) -> Vec<EntryKey> {
    let repositories = context.list_shown_repositories();
    let is_hidden = |path: &Path| repositories.iter().all(|(id, _)| id.0 != path);
    let mut keys = Vec::new();
    for session in context.list_all_sessions() {
        if get_session_state(session) == ActivityState::Waiting && is_hidden(&session.repository) {
            keys.push(EntryKey::Session(session.id.clone()));
        }
    }
    for launch in context.list_pending_launches() {
        if matches!(launch.state, PendingState::NeedsAnswer(_)) && is_hidden(&launch.repo_id.0) {
            keys.push(EntryKey::PendingLaunch(launch.id));
        }
    }
    keys
}

/// Draws the header.
pub fn draw_header(dashboard: &Dashboard, frame: &mut Frame, area: Rect, context: &Context) {
    let mut counts = build_counts(dashboard, context).into_iter();
    // The first count stays even if it has to cover the title.
    let mut line = Line::from_iter(counts.next());
    let name = match context.get_scope() {
        RepoScope::Current => truncate_end(&context.repository().name, MAX_REPO_NAME_WIDTH),
        RepoScope::All => "all repositories".to_owned(),
    };
    let title = Line::from(vec![
        Span::styled("gwt  ", theme::DIM),
        Span::styled(name, theme::STRONG),
    ]);

    for count in counts {
        let is_waiting_count = count.style == theme::get_state_style(ActivityState::Waiting);
        let title_width = if is_waiting_count {
            0
        } else {
            title.width() + 2
        };
        let added_width = SEPARATOR.chars().count() + count.width();
        if title_width + line.width() + added_width > area.width.into() {
            break;
        }
        line.push_span(Span::styled(SEPARATOR, theme::DIM));
        line.push_span(count);
    }
    let title_width = area.width.saturating_sub(line.width() as u16 + 1);
    frame.render_widget(
        title,
        Rect {
            width: title_width,
            ..area
        },
    );
    frame.render_widget(line.right_aligned(), area);
}

/// Returns spans such as `1 waiting`, `2 waiting elsewhere` and `3 working`, most urgent first.
fn build_counts(dashboard: &Dashboard, context: &Context) -> Vec<Span<'static>> {
    let mut counts: HashMap<ActivityState, usize> = HashMap::new();
    for state in dashboard
        .entries
        .iter()
        .filter_map(|entry| entry.get_state())
    {
        *counts.entry(state).or_default() += 1;
    }

    let mut spans = Vec::new();
    let waiting_style = theme::get_state_style(ActivityState::Waiting);
    if let Some(count) = counts.get(&ActivityState::Waiting) {
        spans.push(Span::styled(format!("{count} waiting"), waiting_style));
    }
    let elsewhere_count = list_waiting_elsewhere(context).len();
    if elsewhere_count > 0 {
        spans.push(Span::styled(
            format!("{elsewhere_count} waiting elsewhere"),
            waiting_style,
        ));
    }
    for state in COUNTED_STATES {
        if let Some(count) = counts.get(&state) {
            let text = format!("{count} {}", state.name());
            spans.push(Span::styled(text, theme::get_state_style(state)));
        }
    }
    spans
}

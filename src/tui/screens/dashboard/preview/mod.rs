//! The pane that shows the selected entry's agent, diff, log or task file.

mod content;
mod screen;
mod summary;
mod tabs;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::text::{Line, Span, Text};

pub use self::tabs::Tab;
use super::entry::{Entry, EntryKey};
use super::{Context, Message};
use crate::git::Oid;
use crate::status::RowStatus;
use crate::status::activity::ActivityState;
use crate::store::format_path;
use crate::text::truncate_middle;
use crate::tui::framework::LatestJobQueue;
use crate::tui::theme;
use crate::tui::widgets::{Document, Pager, draw_panel};

const WORKING_RELOAD_INTERVAL: Duration = Duration::from_millis(400);
const IDLE_RELOAD_INTERVAL: Duration = Duration::from_secs(2);

/// The identity of the preview's content.
#[derive(Clone, PartialEq)]
pub struct PreviewKey {
    entry: EntryKey,
    source: Source,
}

/// Where the content comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The entry itself has all of it.
    Summary,
    /// A job loads this tab.
    Job(Tab),
}

/// The state that content was loaded from. If any of it changes, the content is loaded again.
#[derive(PartialEq)]
struct PreviewVersion {
    tip: Option<Oid>,
    status: Option<Arc<RowStatus>>,
    agent_state: Option<ActivityState>,
    /// The width that prose was wrapped to.
    width: Option<u16>,
}

struct LoadRequest {
    key: PreviewKey,
    version: PreviewVersion,
    requested_at: Instant,
}

/// The state of the preview pane.
#[derive(Default)]
pub struct Preview {
    pub pager: Pager,
    pub is_zoomed: bool,
    /// The tab that the user selected. An entry that lacks it shows its first tab.
    selected_tab: Tab,
    content: Document,
    content_key: Option<PreviewKey>,
    last_request: Option<LoadRequest>,
    jobs: LatestJobQueue,
    area: Cell<Rect>,
    /// The tabs of the last frame.
    drawn_tabs: Cell<Vec<Tab>>,
}

impl Preview {
    fn get_active_tab(&self, tabs: &[Tab]) -> Option<Tab> {
        if tabs.contains(&self.selected_tab) {
            return Some(self.selected_tab);
        }
        tabs.first().copied()
    }

    fn get_key(&self, entry: &Entry, context: &Context) -> PreviewKey {
        let source = match self.get_active_tab(&list_tabs(entry, context)) {
            Some(Tab::Agent) if !summary::shows_agent_output(entry, self.get_inner_area()) => {
                Source::Summary
            }
            Some(tab) => Source::Job(tab),
            None => Source::Summary,
        };
        PreviewKey {
            entry: entry.get_key(),
            source,
        }
    }

    fn get_inner_area(&self) -> Rect {
        self.area.get().inner(Margin::new(2, 1))
    }

    /// Returns whether the pane is visible.
    pub fn is_visible(&self) -> bool {
        !self.area.get().is_empty()
    }

    /// Starts loading the content for `entry` if it is missing or out of date.
    ///
    /// Returns the time until the content must be loaded again, if it changes by itself.
    pub fn load_if_due(&mut self, context: &Context, entry: &Entry) -> Option<Duration> {
        let key = self.get_key(entry, context);
        let Source::Job(tab) = key.source else {
            self.show_summary(key, entry);
            return None;
        };
        let status = get_status(entry, context).cloned();
        if !self.is_visible() || (status.is_none() && tab != Tab::Agent) {
            return None;
        }

        let width = self.get_inner_area().width;
        let version = PreviewVersion {
            tip: entry.row.as_ref().and_then(|row| row.entry.tip().cloned()),
            status: status.clone(),
            agent_state: entry.get_state().filter(|_| tab == Tab::Agent),
            width: matches!(tab, Tab::Agent | Tab::Task).then_some(width),
        };
        let reload_interval = get_reload_interval(entry, tab);
        if let Some(request) = &self.last_request {
            if request.key != key {
                self.jobs.cancel();
            } else if request.version == version {
                let remaining_time = reload_interval?.checked_sub(request.requested_at.elapsed());
                if remaining_time.is_some() {
                    return remaining_time;
                }
            }
        }

        self.last_request = Some(LoadRequest {
            key: key.clone(),
            version,
            requested_at: Instant::now(),
        });
        let entry = entry.clone();
        self.jobs.submit(context, move |job| {
            let status = status.unwrap_or_default();
            let content = content::load_content(job, &entry, &status, tab, width)
                .unwrap_or_else(|error| Document::from_notice(&format!("{error:#}")));
            job.send(Message::PreviewLoaded { key, content });
            Ok(())
        });
        reload_interval
    }

    fn show_summary(&mut self, key: PreviewKey, entry: &Entry) {
        self.jobs.cancel();
        self.last_request = None;
        if self.content_key.as_ref() != Some(&key) {
            self.pager = create_summary_pager(entry);
            self.content = Document::default();
            self.content_key = Some(key);
        }
    }

    /// Replaces the content. An agent's output stays scrolled to its end.
    pub fn set_content(&mut self, key: PreviewKey, content: Document) {
        let is_reload = self.content_key.as_ref() == Some(&key);
        if key.source == Source::Job(Tab::Agent) && (!is_reload || self.pager.is_at_end()) {
            self.pager.set_offset(content.lines.len());
        } else if !is_reload {
            self.pager.set_offset(0);
        }
        self.content_key = Some(key);
        self.content = content;
    }

    /// Makes the next tick load the content again.
    pub fn invalidate(&mut self) {
        self.last_request = None;
    }

    /// Selects `tab` for this entry and all others that have it.
    pub fn select_tab(&mut self, tab: Tab) {
        self.selected_tab = tab;
    }

    /// Selects the tab of `entry` that follows the active one.
    pub fn select_next_tab(&mut self, entry: &Entry, context: &Context) {
        let tabs = list_tabs(entry, context);
        let active_tab = self.get_active_tab(&tabs);
        let next_tab = tabs
            .iter()
            .skip_while(|tab| Some(**tab) != active_tab)
            .nth(1);
        // The default shows the first tab of any entry.
        self.selected_tab = next_tab.copied().unwrap_or_default();
    }

    /// Scrolls to the next file of the diff.
    pub fn scroll_to_next_file(&mut self) {
        let current_offset = self.pager.get_offset();
        let mut offsets = self.content.file_offsets.iter().copied();
        if let Some(offset) = offsets.find(|offset| *offset > current_offset) {
            self.pager.set_offset(offset);
        }
    }

    /// Scrolls to the previous file of the diff, or to the top.
    pub fn scroll_to_previous_file(&mut self) {
        let current_offset = self.pager.get_offset();
        let mut offsets = self.content.file_offsets.iter().copied();
        let offset = offsets.rfind(|offset| *offset < current_offset);
        self.pager.set_offset(offset.unwrap_or(0));
    }

    /// Returns whether the pane was drawn at `position`.
    pub fn contains(&self, position: Position) -> bool {
        self.area.get().contains(position)
    }

    /// Selects the tab at `position`, or scrolls to the file that is listed there.
    pub fn handle_click(&mut self, position: Position) {
        let area = self.area.get();
        if position.y == area.y {
            let offset = position.x.saturating_sub(area.x + 1);
            if let Some(tab) = tabs::find_tab_at(self.drawn_tabs.get_mut(), offset.into()) {
                self.selected_tab = tab;
            }
            return;
        }

        // A diff of several files starts with one line for each of them.
        let pager_area = self.pager.get_area();
        if pager_area.contains(position) && self.content.file_offsets.len() > 1 {
            let line_index = self.pager.get_offset() + usize::from(position.y - pager_area.y);
            if let Some(offset) = self.content.file_offsets.get(line_index) {
                self.pager.set_offset(*offset);
            }
        }
    }

    /// Draws the tabs, the entry's prompt or conflicts, and the content.
    pub fn draw(&self, frame: &mut Frame, area: Rect, entry: Option<&Entry>, context: &Context) {
        self.area.set(area);
        if area.is_empty() {
            return;
        }
        let Some(entry) = entry else {
            self.drawn_tabs.take();
            draw_panel(frame, area, Line::default());
            return;
        };

        let tabs = list_tabs(entry, context);
        let active_tab = self.get_active_tab(&tabs);
        let tab_bar = tabs::build_tab_bar(&tabs, active_tab);
        let tab_bar_width = tab_bar.width();
        let inner_area = draw_panel(frame, area, tab_bar);
        draw_location(frame, area, tab_bar_width, entry);
        self.drawn_tabs.set(tabs);

        let pinned_lines = Text::from(build_pinned_lines(entry, active_tab, inner_area, context));
        let [pinned_area, content_area] = Layout::vertical([
            Constraint::Length(pinned_lines.height() as u16),
            Constraint::Fill(1),
        ])
        .areas(inner_area);
        frame.render_widget(pinned_lines, pinned_area);

        let key = self.get_key(entry, context);
        let is_current = self.content_key.as_ref() == Some(&key);
        if key.source == Source::Summary {
            let lines = summary::build_summary(entry, inner_area.width, context);
            if is_current {
                self.pager.draw(frame, content_area, &lines);
            } else {
                create_summary_pager(entry).draw(frame, content_area, &lines);
            }
        } else if is_current {
            self.pager.draw(frame, content_area, &self.content.lines);
        }
    }
}

fn get_status<'a>(entry: &Entry, context: &Context<'a>) -> Option<&'a Arc<RowStatus>> {
    context.repo_state().get_status(&entry.row.as_ref()?.id)
}

fn list_tabs(entry: &Entry, context: &Context) -> Vec<Tab> {
    tabs::list_tabs(entry, get_status(entry, context).map(Arc::as_ref))
}

fn get_reload_interval(entry: &Entry, tab: Tab) -> Option<Duration> {
    let is_running = entry
        .get_session()
        .is_some_and(|session| session.is_running());
    match entry.get_state() {
        _ if tab != Tab::Agent => None,
        Some(ActivityState::Starting | ActivityState::Working) => Some(WORKING_RELOAD_INTERVAL),
        _ => is_running.then_some(IDLE_RELOAD_INTERVAL),
    }
}

/// Returns a pager at the end of a launch's output, or at the start of any other summary.
fn create_summary_pager(entry: &Entry) -> Pager {
    let mut pager = Pager::default();
    if entry.get_pending_launch().is_some() {
        pager.set_offset(usize::MAX);
    }
    pager
}

/// Returns the lines above the content, which do not scroll.
fn build_pinned_lines(
    entry: &Entry,
    tab: Option<Tab>,
    area: Rect,
    context: &Context,
) -> Vec<Line<'static>> {
    if tab == Some(Tab::Agent) {
        return summary::build_agent_heading(entry, area);
    }
    let mut lines = Vec::new();
    // The prompt of a past launch has no Agent tab to be shown on.
    if !entry.has_agent() {
        lines = summary::build_agent_heading(entry, area);
    }
    if let Some(row) = &entry.row {
        let conflicts = context.repo_state().get_conflicts(&row.id);
        lines.extend(summary::build_conflict_lines(conflicts, area.width));
    }
    lines
}

/// Draws the agent's name, its exit code and the entry's path or name in the top border.
fn draw_location(frame: &mut Frame, area: Rect, tab_bar_width: usize, entry: &Entry) {
    let path = entry.row.as_ref().and_then(|row| row.get_path());
    let mut location = path.map_or_else(|| entry.name.clone(), format_path);
    if let Some(code) = entry.get_session().and_then(|session| session.exit_code) {
        location = format!("exited {code} · {location}");
    }
    if let Some(activity) = &entry.activity {
        location = format!("{} · {location}", activity.agent_name);
    }
    if location.is_empty() {
        return;
    }
    let border_area = Rect {
        height: 1,
        ..area.inner(Margin::new(1, 0))
    };
    let max_width = usize::from(border_area.width).saturating_sub(tab_bar_width + 3);
    let label = format!(" {} ", truncate_middle(&location, max_width));
    frame.render_widget(
        Span::styled(label, theme::DIM).into_right_aligned_line(),
        border_area,
    );
}

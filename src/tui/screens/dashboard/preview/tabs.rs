//! The tabs in the top border of the preview.

use ratatui::text::{Line, Span};

use super::Entry;
use crate::status::RowStatus;
use crate::tui::theme;

/// A tab of the preview.
#[derive(Clone, Copy, Default, PartialEq, strum::IntoStaticStr)]
pub enum Tab {
    /// The agent's question, its screen, or the output of its headless run.
    #[default]
    Agent,
    Diff,
    Log,
    Task,
}

impl Tab {
    fn format_label(self) -> String {
        format!(" {} ", <&str>::from(self))
    }
}

/// Returns the tabs that `entry` has, from left to right.
pub fn list_tabs(entry: &Entry, status: Option<&RowStatus>) -> Vec<Tab> {
    let mut tabs = Vec::new();
    if entry.has_agent() {
        tabs.push(Tab::Agent);
    }
    if entry.row.is_some() {
        tabs.extend([Tab::Diff, Tab::Log]);
    }
    if status.is_some_and(|status| status.task.is_some()) {
        tabs.push(Tab::Task);
    }
    tabs
}

/// Returns the labels of `tabs`, with that of `active_tab` highlighted.
pub fn build_tab_bar(tabs: &[Tab], active_tab: Option<Tab>) -> Line<'static> {
    let mut line = Line::default();
    for &tab in tabs {
        if !line.spans.is_empty() {
            line.push_span(Span::styled("│", theme::DIM));
        }
        let style = if Some(tab) == active_tab {
            theme::SELECTION.bold()
        } else {
            theme::PLAIN
        };
        line.push_span(Span::styled(tab.format_label(), style));
    }
    line
}

/// Returns the tab whose label is `offset` columns from the start of the tab bar.
pub fn find_tab_at(tabs: &[Tab], offset: usize) -> Option<Tab> {
    let mut label_end = 0;
    for &tab in tabs {
        label_end += tab.format_label().len() + 1;
        if offset < label_end {
            return Some(tab);
        }
    }
    None
}

//! The dashboard's commands that mark rows, to remove or stop several at once.

use anyhow::Result;

use super::{Context, Dashboard, Entry};
use crate::tui::framework::Effect;
use crate::tui::widgets::Motion;

impl Dashboard {
    /// Returns the marked entries or, if there are none, the selected one.
    pub(super) fn list_chosen_entries(&self) -> Vec<&Entry> {
        if self.marks.is_empty() {
            return self.get_selected_entry().into_iter().collect();
        }
        let entries = self.entries.iter();
        entries
            .filter(|entry| self.marks.contains(&entry.get_key()))
            .collect()
    }
}

/// Marks or unmarks the selected entry unless it is a heading, and selects the next one.
pub fn toggle_mark(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let selected_entry = dashboard.get_selected_entry();
    let markable_entry = selected_entry.filter(|entry| entry.get_heading().is_none());
    if let Some(key) = markable_entry.map(Entry::get_key)
        && !dashboard.marks.remove(&key)
    {
        dashboard.marks.insert(key);
    }
    dashboard.picker.move_cursor(Motion::Down);

    if !dashboard.marks.is_empty() {
        context.show_status(&format!(
            "{} removes the marked rows, and {} stops their agents",
            context.format_key("worktree.remove"),
            context.format_key("agent.stop")
        ));
    }
    Ok(Effect::None)
}

/// Unmarks all entries.
pub fn clear_marks(dashboard: &mut Dashboard, _: &Context) -> Result<Effect> {
    dashboard.marks.clear();
    Ok(Effect::None)
}

//! The list from which the base of a new branch is selected.

use std::collections::HashSet;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::status::RowList;
use crate::text::truncate_end;
use crate::tui::theme;
use crate::tui::widgets::{Picker, PickerItem};

/// The branches of a repository, and a filter whose text may be any other revision.
pub struct BasePicker {
    pub picker: Picker,
    /// The branch names to offer. The default base, if there is one, is first.
    bases: Vec<String>,
    has_default_base: bool,
}

impl BasePicker {
    /// Lists the default base, `suggested_bases`, the rows' branches and all remote branches.
    pub fn new(
        row_list: &RowList,
        suggested_bases: impl IntoIterator<Item = String>,
        placeholder: &str,
    ) -> Self {
        let snapshot = &row_list.snapshot;
        let mut bases = Vec::from_iter(snapshot.default_base.clone());
        bases.extend(suggested_bases);
        let rows = row_list.rows.iter();
        let row_branches = rows.filter_map(|row| row.entry.branch.as_ref());
        for branch in row_branches.chain(snapshot.refs.remote.values()) {
            bases.push(branch.name.clone());
        }
        let mut seen_names = HashSet::new();
        bases.retain(|name| seen_names.insert(name.clone()));

        let mut picker = Picker::new(placeholder);
        picker.allows_custom_value = true;
        picker.set_items(bases.iter().map(PickerItem::new).collect(), None);
        Self {
            picker,
            bases,
            has_default_base: snapshot.default_base.is_some(),
        }
    }

    /// Moves the cursor to the branch `name`, if it is listed.
    pub fn select_base(&mut self, name: &str) {
        if let Some(index) = self.bases.iter().position(|base| base == name) {
            self.picker.select(index);
        }
    }

    /// Returns the branch under the cursor, or the typed revision.
    pub fn get_base(&self) -> Option<String> {
        match self.bases.get(self.picker.get_selected_index()?) {
            Some(base) => Some(base.clone()),
            None => Some(self.picker.filter.get_text().trim().to_owned()),
        }
    }

    /// Returns whether the cursor is on the default base.
    pub fn is_default_selected(&self) -> bool {
        self.has_default_base && self.picker.get_selected_index() == Some(0)
    }

    /// Returns the number of listed branches.
    pub fn count_bases(&self) -> usize {
        self.bases.len()
    }

    /// Draws the list without its filter.
    pub fn draw_list(&self, frame: &mut Frame, area: Rect) {
        self.picker.draw(frame, area, |index, width| {
            let (name, note) = match self.bases.get(index) {
                Some(base) if index == 0 && self.has_default_base => (base.clone(), "  default"),
                Some(base) => (base.clone(), ""),
                None => (self.picker.filter.get_text(), "  as typed"),
            };
            Line::from(vec![
                Span::raw(truncate_end(&name, width.saturating_sub(note.len()))),
                Span::styled(note, theme::DIM),
            ])
        });
    }
}

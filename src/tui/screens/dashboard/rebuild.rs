//! Lists the entries again, such that the selection and the marks stay on what the user chose.

use std::collections::HashSet;

use super::entry::{Entry, find_successor};
use super::{Context, Dashboard};
use crate::tui::framework::RepoScope;
use crate::tui::widgets::PickerItem;

impl Dashboard {
    /// Returns whether the list has every row and no headings, for the filter to search.
    pub(super) fn is_filtered(&self) -> bool {
        self.is_filter_focused || !self.picker.filter.is_empty()
    }

    /// Gives the focus to the filter or to the list.
    pub(super) fn set_filter_focus(&mut self, is_focused: bool, context: &Context) {
        self.is_filter_focused = is_focused;
        self.rebuild_entries(context);
    }

    /// Clears the filter and gives the focus to the list.
    pub(super) fn clear_filter(&mut self, context: &Context) {
        let has_match = self.get_selected_entry().is_some();
        self.picker.clear_filter();
        if !has_match && let Some(index) = self.find_anchor_index(&self.entries) {
            self.picker.select(index);
        }
        self.set_filter_focus(false, context);
    }

    /// Clears the filter and selects the entry at `index`.
    pub(super) fn select_unfiltered(&mut self, index: usize, context: &Context) {
        self.picker.clear_filter();
        self.picker.select(index);
        self.set_filter_focus(false, context);
    }

    /// Lists the entries again. The selection follows its entry, unless another one is pending.
    pub(super) fn rebuild_entries(&mut self, context: &Context) {
        let had_selection = self.get_selected_entry().is_some();
        if let Some(entry) = self.get_selected_entry() {
            self.anchor = Some(entry.clone());
        }
        self.list_state.revealed_keys = self.marks.clone();
        self.list_state
            .revealed_keys
            .extend(self.anchor.as_ref().map(Entry::get_key));
        let entries = self.list_state.build_entries(context, self.is_filtered());

        let selected_index = self
            .find_new_launch(&entries)
            .or_else(|| self.take_pending_selection(&entries))
            .or_else(|| self.find_anchor_index(&entries));
        let items = entries.iter().map(|entry| match context.get_scope() {
            RepoScope::Current => PickerItem::new(&entry.name),
            RepoScope::All => {
                PickerItem::new(format!("{} {}", entry.name, entry.get_repo_name(context)))
            }
        });
        self.picker.set_items(items.collect(), selected_index);
        self.update_marks(&entries);
        self.entries = entries;

        // The filter may hide the entry, and leave the cursor in another repository.
        if had_selection
            && !self.is_filter_focused
            && let Some(index) = selected_index
            && let Some(intended) = self.entries.get(index)
            && self
                .get_selected_entry()
                .is_some_and(|entry| entry.repo_id != intended.repo_id)
        {
            self.select_unfiltered(index, context);
        }

        let repositories = context.list_shown_repositories();
        self.anchor
            .take_if(|anchor| repositories.iter().all(|(id, _)| **id != anchor.repo_id));
        self.missing_repo_ids.clear();
        for (repo_id, repository) in repositories {
            if repository.problem.is_some() {
                self.missing_repo_ids.insert(repo_id.clone());
            }
        }
    }

    /// Returns the index of a launch that the user has started since the last rebuild.
    fn find_new_launch(&mut self, entries: &[Entry]) -> Option<usize> {
        let launch_ids = entries
            .iter()
            .map(|entry| Some(entry.get_pending_launch()?.id));
        let (index, id) = launch_ids.enumerate().max_by_key(|(_, id)| *id)?;
        if id <= self.latest_launch_id {
            return None;
        }
        self.latest_launch_id = id;
        self.pending_selection = None;
        Some(index)
    }

    fn take_pending_selection(&mut self, entries: &[Entry]) -> Option<usize> {
        let selection = self.pending_selection.as_ref()?;
        let index = entries
            .iter()
            .position(|entry| entry.matches_selection(selection))?;
        self.pending_selection = None;
        Some(index)
    }

    /// Returns the index of the anchor's successor, or else of the nearest entry of its repository.
    ///
    /// The cursor must not slide into another repository, where the next key would act.
    fn find_anchor_index(&self, entries: &[Entry]) -> Option<usize> {
        let anchor = self.anchor.as_ref()?;
        if let Some(index) = find_successor(entries, anchor) {
            return Some(index);
        }
        let previous_index = self.picker.get_selected_index().unwrap_or(0);
        let indices = (0..entries.len()).filter(|index| entries[*index].repo_id == anchor.repo_id);
        // The first entry is a heading or the main checkout, which no key removes.
        Some(
            indices
                .min_by_key(|index| index.abs_diff(previous_index))
                .unwrap_or(0),
        )
    }

    /// Moves each mark to the successor of its entry, whose key changes when its agent does.
    fn update_marks(&mut self, entries: &[Entry]) {
        if self.marks.is_empty() {
            return;
        }
        let mut marks = HashSet::new();
        for entry in self.list_chosen_entries() {
            let Some(index) = find_successor(entries, entry) else {
                continue;
            };
            let key = entries[index].get_key();
            // Another agent of the worktree is not a successor.
            if key == entry.get_key() || self.entries.iter().all(|old| old.get_key() != key) {
                marks.insert(key);
            }
        }
        self.marks = marks;
    }
}

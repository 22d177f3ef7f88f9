//! A list with a cursor and a fuzzy filter. Callers identify its items by index.

use std::cell::{Cell, RefCell};

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::{Motion, TextField};
use crate::text::rank_fuzzy_matches;
use crate::tui::theme;

/// An item of a [`Picker`].
pub struct PickerItem {
    /// The text that the filter matches. An exact match of its first word ranks first.
    pub text: String,
    /// The heading above the item while the filter is empty, or an empty string for none.
    pub section: &'static str,
}

impl PickerItem {
    /// Creates an item that has no heading.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            section: "",
        }
    }

    fn is_exact_match(&self, query: &str) -> bool {
        self.text.split(' ').next() == Some(query)
    }
}

impl AsRef<str> for PickerItem {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PickerRow {
    Heading(&'static str),
    Item(usize),
}

impl PickerRow {
    fn get_item_index(&self) -> Option<usize> {
        match self {
            Self::Item(index) => Some(*index),
            Self::Heading(_) => None,
        }
    }
}

/// A filterable list in which one item is selected.
pub struct Picker {
    /// The filter's text field. Call [`Picker::apply_filter`] after it changes.
    pub filter: TextField,
    /// Whether the filter's text is offered as an item, with the index after the last item's.
    pub allows_custom_value: bool,
    items: Vec<PickerItem>,
    rows: Vec<PickerRow>,
    /// The index in `rows` of the selected item.
    cursor: usize,
    scroll_offset: Cell<usize>,
    area: Cell<Rect>,
    /// The index in `rows` of each line of the last frame.
    drawn_rows: RefCell<Vec<usize>>,
}

impl Picker {
    /// Creates an empty picker whose filter shows `placeholder`.
    pub fn new(placeholder: &str) -> Self {
        Self {
            filter: TextField::new(placeholder),
            allows_custom_value: false,
            items: Vec::new(),
            rows: Vec::new(),
            cursor: 0,
            scroll_offset: Cell::default(),
            area: Cell::default(),
            drawn_rows: RefCell::default(),
        }
    }

    /// Replaces the items and selects the one at `selected_index`.
    ///
    /// If that is `None` or is filtered out, the cursor stays on its row.
    pub fn set_items(&mut self, items: Vec<PickerItem>, selected_index: Option<usize>) {
        self.items = items;
        self.rebuild_rows();
        self.set_cursor(self.cursor.min(self.get_last_row_index()), Motion::Down);
        if let Some(index) = selected_index {
            self.select(index);
        }
    }

    /// Selects the best match of the filter. If the filter is empty, keeps the selection.
    pub fn apply_filter(&mut self) {
        let selected_index = self.get_selected_index();
        self.rebuild_rows();
        self.scroll_offset.set(0);
        self.set_cursor(0, Motion::Down);
        if self.filter.is_empty()
            && let Some(index) = selected_index
        {
            self.select(index);
        }
    }

    /// Clears the filter and keeps the selection.
    pub fn clear_filter(&mut self) {
        self.filter.set_text("");
        self.apply_filter();
    }

    fn rebuild_rows(&mut self) {
        let filter_text = self.filter.get_text();
        let query = filter_text.trim();
        let mut matches = rank_fuzzy_matches(&filter_text, &self.items);
        self.rows.clear();

        if query.is_empty() {
            let mut previous_section = "";
            for index in matches {
                let section = self.items[index].section;
                if section != previous_section && !section.is_empty() {
                    self.rows.push(PickerRow::Heading(section));
                }
                previous_section = section;
                self.rows.push(PickerRow::Item(index));
            }
            return;
        }

        matches.sort_by_key(|index| !self.items[*index].is_exact_match(query));
        let has_exact_match = matches
            .first()
            .is_some_and(|index| self.items[*index].is_exact_match(query));
        self.rows.extend(matches.into_iter().map(PickerRow::Item));
        if self.allows_custom_value && !has_exact_match {
            self.rows.push(PickerRow::Item(self.items.len()));
        }
    }

    /// Returns the index of the selected item, or `None` if no item matches the filter.
    pub fn get_selected_index(&self) -> Option<usize> {
        self.rows.get(self.cursor)?.get_item_index()
    }

    /// Selects the item at `index`, unless it is filtered out.
    pub fn select(&mut self, index: usize) {
        if let Some(row_index) = self
            .rows
            .iter()
            .position(|row| *row == PickerRow::Item(index))
        {
            self.cursor = row_index;
        }
    }

    /// Returns the number of matching items and headings.
    pub fn get_row_count(&self) -> usize {
        self.rows.len()
    }

    /// Returns the index of the cursor among the matching items and headings.
    pub fn get_cursor(&self) -> usize {
        self.cursor
    }

    fn get_last_row_index(&self) -> usize {
        self.rows.len().saturating_sub(1)
    }

    /// Returns the indices of the items that were visible in the last frame.
    pub fn get_visible_indices(&self) -> impl Iterator<Item = usize> {
        self.rows
            .iter()
            .skip(self.scroll_offset.get())
            .take(self.area.get().height.into())
            .filter_map(PickerRow::get_item_index)
    }

    /// Moves the cursor by `motion`, skipping headings.
    pub fn move_cursor(&mut self, motion: Motion) {
        let page_height = self.area.get().height;
        let row_index = motion.apply(self.cursor, self.get_last_row_index(), page_height);
        self.set_cursor(row_index, motion);
    }

    /// Moves the cursor to `row_index` or, if that is a heading, past it in the given direction.
    fn set_cursor(&mut self, row_index: usize, direction: Motion) {
        self.cursor = match self.rows.get(row_index) {
            Some(PickerRow::Heading(_)) if direction == Motion::Up && row_index > 0 => {
                row_index - 1
            }
            Some(PickerRow::Heading(_)) => row_index + 1,
            _ => row_index,
        };
    }

    /// Selects the item that is drawn at `position`, if any.
    pub fn handle_click(&mut self, position: Position) {
        let area = self.area.get();
        if !area.contains(position) {
            return;
        }
        let line_index = usize::from(position.y - area.y);
        if let Some(&row_index) = self.drawn_rows.get_mut().get(line_index)
            && let Some(PickerRow::Item(_)) = self.rows.get(row_index)
        {
            self.cursor = row_index;
        }
    }

    /// Returns the scroll offset nearest to the previous one at which the cursor is visible.
    fn compute_scroll_offset(&self, height: usize) -> usize {
        // One row beyond the cursor stays visible, to show whether the list continues.
        let margin = usize::from(height > 4);
        let min_offset = (self.cursor + 1 + margin).saturating_sub(height);
        self.scroll_offset
            .get()
            .min(self.cursor.saturating_sub(margin))
            .max(min_offset)
            .min(self.rows.len().saturating_sub(height))
    }

    /// Draws the visible rows. `build_line` receives an item's index and the available width.
    pub fn draw<'a>(
        &self,
        frame: &mut Frame,
        area: Rect,
        build_line: impl Fn(usize, usize) -> Line<'a>,
    ) {
        self.draw_multiline(frame, area, |index, width| vec![build_line(index, width)]);
    }

    /// Like [`Self::draw`], with several lines for an item.
    ///
    /// Scrolling counts one line for each item, so `area` must fit a list that has taller items.
    pub fn draw_multiline<'a>(
        &self,
        frame: &mut Frame,
        area: Rect,
        build_lines: impl Fn(usize, usize) -> Vec<Line<'a>>,
    ) {
        let scroll_offset = self.compute_scroll_offset(usize::from(area.height).max(1));
        self.scroll_offset.set(scroll_offset);
        self.area.set(area);
        if self.rows.is_empty() && !self.filter.is_empty() {
            frame.render_widget(Line::styled("  Nothing matches.", theme::DIM), area);
        }

        let item_width = usize::from(area.width).saturating_sub(2);
        let mut drawn_rows = Vec::new();
        let mut line_areas = area.rows();
        let visible_rows = self.rows.iter().enumerate().skip(scroll_offset);
        for (row_index, row) in visible_rows.take(area.height.into()) {
            let lines = match *row {
                PickerRow::Heading(name) => vec![Line::styled(format!("─ {name} ─"), theme::DIM)],
                PickerRow::Item(index) => build_lines(index, item_width),
            };
            for (line, line_area) in lines.into_iter().zip(&mut line_areas) {
                if row_index == self.cursor {
                    draw_selected_line(frame, line_area, line);
                } else {
                    frame.render_widget(add_prefix(line, "  "), line_area);
                }
                drawn_rows.push(row_index);
            }
        }
        self.drawn_rows.replace(drawn_rows);
    }
}

/// Draws `line` as the selection bar.
///
/// The bar is reverse video, the only background that is legible in every theme and without
/// colour. It turns a text colour into a patch of background, so only badges and errors keep
/// theirs.
fn draw_selected_line(frame: &mut Frame, area: Rect, mut line: Line) {
    for span in &mut line.spans {
        let style = line.style.patch(span.style);
        span.style = if style.bg.is_some() {
            style.not_reversed()
        } else if style.fg == theme::ERROR.fg {
            style
        } else {
            theme::PLAIN.add_modifier(style.add_modifier & Modifier::BOLD)
        };
    }
    line.style = theme::SELECTION;
    frame.render_widget(add_prefix(line, "▌ "), area);
}

fn add_prefix<'a>(mut line: Line<'a>, prefix: &'static str) -> Line<'a> {
    line.spans.insert(0, Span::raw(prefix));
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_picker(texts: &[&str]) -> Picker {
        let mut picker = Picker::new("");
        picker.set_items(texts.iter().copied().map(PickerItem::new).collect(), None);
        picker
    }

    fn create_picker_with_sections() -> Picker {
        let items = [("main", ""), ("fix", "branches"), ("docs", "branches")];
        let items = items.map(|(text, section)| PickerItem {
            text: text.into(),
            section,
        });
        let mut picker = Picker::new("");
        picker.set_items(items.into(), None);
        picker
    }

    fn set_filter(picker: &mut Picker, query: &str) {
        picker.filter.set_text(query);
        picker.apply_filter();
    }

    #[test]
    fn heading_precedes_first_item_of_section() {
        assert_eq!(
            create_picker_with_sections().rows,
            [
                PickerRow::Item(0),
                PickerRow::Heading("branches"),
                PickerRow::Item(1),
                PickerRow::Item(2),
            ]
        );
    }

    #[test]
    fn cursor_skips_heading_in_both_directions() {
        let mut picker = create_picker_with_sections();

        picker.move_cursor(Motion::Down);
        assert_eq!(picker.get_selected_index(), Some(1));

        picker.move_cursor(Motion::Up);
        assert_eq!(picker.get_selected_index(), Some(0));
    }

    #[test]
    fn filter_hides_headings() {
        let mut picker = create_picker_with_sections();

        set_filter(&mut picker, "docs");

        assert_eq!(picker.rows, [PickerRow::Item(2)]);
    }

    #[test]
    fn exact_match_of_first_word_ranks_first() {
        let mut picker = create_picker(&["fix-login", "fix a long description"]);

        set_filter(&mut picker, "fix");

        assert_eq!(picker.get_selected_index(), Some(1));
    }

    #[test]
    fn clear_filter_keeps_selection() {
        let mut picker = create_picker(&["main", "fix", "docs"]);
        set_filter(&mut picker, "docs");

        picker.clear_filter();

        assert_eq!(picker.get_selected_index(), Some(2));
        assert_eq!(picker.get_row_count(), 3);
    }

    #[test]
    fn custom_value_is_offered_only_without_exact_match() {
        let mut picker = create_picker(&["main"]);
        picker.allows_custom_value = true;

        set_filter(&mut picker, "v1.0");
        assert_eq!(picker.rows, [PickerRow::Item(1)]);

        set_filter(&mut picker, "main");
        assert_eq!(picker.rows, [PickerRow::Item(0)]);
    }

    #[test]
    fn set_items_clamps_cursor_to_shorter_list() {
        let mut picker = create_picker(&["a", "b", "c"]);
        picker.move_cursor(Motion::Bottom);

        picker.set_items(vec![PickerItem::new("a"), PickerItem::new("b")], None);

        assert_eq!(picker.get_selected_index(), Some(1));
    }

    #[test]
    fn scroll_offset_keeps_one_row_below_cursor() {
        let mut picker = create_picker(&["item"; 20]);
        picker.select(10);

        assert_eq!(picker.compute_scroll_offset(5), 7);
    }
}

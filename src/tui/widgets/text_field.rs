//! An editable text field.

use std::cell::Cell;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::Motion;
use crate::commands::Key;
use crate::text::wrap_text;
use crate::tui::theme;

const MIN_MULTILINE_HEIGHT: usize = 3;
const MAX_BYTES_PER_COLUMN: usize = 4;

const EDITING_KEYS: [KeyCode; 6] = [
    KeyCode::Left,
    KeyCode::Right,
    KeyCode::Home,
    KeyCode::End,
    KeyCode::Backspace,
    KeyCode::Delete,
];

/// The effect of a key on a text field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyOutcome {
    Ignored,
    CursorMoved,
    TextChanged,
}

/// A single-line or multi-line text editor.
pub struct TextField {
    editor: TextArea<'static>,
    is_multiline: bool,
    area: Cell<Rect>,
}

impl TextField {
    /// Creates an empty single-line field.
    pub fn new(placeholder: &str) -> Self {
        let mut editor = TextArea::default();
        editor.set_cursor_line_style(theme::PLAIN);
        editor.set_cursor_style(theme::PLAIN);
        editor.set_placeholder_text(placeholder);
        editor.set_placeholder_style(theme::DIM);
        Self {
            editor,
            is_multiline: false,
            area: Cell::default(),
        }
    }

    /// Creates an empty field that keeps line breaks and wraps long lines.
    pub fn new_multiline(placeholder: &str) -> Self {
        let mut field = Self::new(placeholder);
        field.is_multiline = true;
        field.editor.set_wrap_mode(WrapMode::WordOrGlyph);
        field
    }

    /// Returns the field's text.
    pub fn get_text(&self) -> String {
        self.editor.lines().join("\n")
    }

    /// Returns the field's text, or `None` if it has only whitespace.
    pub fn get_nonblank_text(&self) -> Option<String> {
        let text = self.get_text();
        (!text.trim().is_empty()).then_some(text)
    }

    /// Returns the height, at most `max_height`, at which a multi-line field shows all its text.
    pub fn compute_height(&self, width: u16, max_height: u16) -> u16 {
        let max_row_count = usize::from(max_height);
        let max_bytes = MAX_BYTES_PER_COLUMN * usize::from(width) * max_row_count;
        // The extra row keeps the editor from scrolling where it wraps earlier than `wrap_text`.
        let mut row_count = 1;
        for line in self.editor.lines().iter().take(max_row_count) {
            let prefix = &line[..line.floor_char_boundary(max_bytes)];
            row_count += wrap_text(prefix, width.into()).len();
        }
        row_count.max(MIN_MULTILINE_HEIGHT).min(max_row_count) as u16
    }

    /// Returns whether the field has no text.
    pub fn is_empty(&self) -> bool {
        self.editor.is_empty()
    }

    /// Replaces the field's text and moves the cursor to its end.
    pub fn set_text(&mut self, text: &str) {
        self.editor.clear();
        self.editor.move_cursor(CursorMove::Head);
        self.insert_text(text);
    }

    /// Inserts `text` at the cursor and returns whether the field's text changed.
    pub fn insert_text(&mut self, text: &str) -> bool {
        // Terminals send a pasted line break as a carriage return.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if self.is_multiline {
            self.editor.insert_str(text)
        } else {
            self.editor
                .insert_str(text.trim_end_matches('\n').replace('\n', " "))
        }
    }

    /// Returns whether the field takes precedence over any command that `key` is bound to.
    pub fn handles_key(&self, key: Key) -> bool {
        if key == KeyCode::Up.into() {
            return self.editor.screen_cursor().row > 0;
        }
        if key == KeyCode::Down.into() {
            return self.editor.cursor().0 + 1 < self.editor.lines().len();
        }
        key.is_text() || EDITING_KEYS.iter().any(|code| key == Key::from(*code))
    }

    /// Edits the text or moves the cursor according to `key`.
    pub fn handle_key(&mut self, key: KeyEvent) -> KeyOutcome {
        let old_cursor = self.editor.cursor();
        let is_changed = match (key.code, key.modifiers) {
            // Ctrl-U deletes as in a shell. The editor's default for it is undo.
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.editor.delete_line_by_head(),
            (KeyCode::Enter | KeyCode::Tab | KeyCode::BackTab, _) => false,
            (KeyCode::Char('m' | 'j'), KeyModifiers::CONTROL) => false,
            _ => self.editor.input(key),
        };
        if is_changed {
            KeyOutcome::TextChanged
        } else if self.editor.cursor() != old_cursor {
            KeyOutcome::CursorMoved
        } else {
            KeyOutcome::Ignored
        }
    }

    /// Moves the cursor between the rows of a multi-line field.
    pub fn move_cursor(&mut self, motion: Motion) {
        self.editor.move_cursor(match motion {
            Motion::Up => CursorMove::Up,
            Motion::Down => CursorMove::Down,
            Motion::PageUp | Motion::Top => CursorMove::Top,
            Motion::PageDown | Motion::Bottom => CursorMove::Bottom,
        });
    }

    /// Draws `label` followed by the text or the placeholder.
    pub fn draw(&self, frame: &mut Frame, area: Rect, label: Span) {
        self.draw_with_placeholder(frame, area, label, self.editor.placeholder_text());
    }

    /// Draws the field with a `placeholder` that depends on the screen's state.
    pub fn draw_with_placeholder(
        &self,
        frame: &mut Frame,
        area: Rect,
        label: Span,
        placeholder: &str,
    ) {
        let label_width = (label.width() as u16).min(area.width);
        frame.render_widget(label, area);

        let text_area = Rect {
            x: area.x + label_width,
            width: area.width - label_width,
            ..area
        };
        self.area.set(text_area);
        if self.is_empty() {
            frame.render_widget(Span::styled(placeholder, theme::DIM), text_area);
        } else if !text_area.is_empty() {
            frame.render_widget(&self.editor, text_area);
        }
    }

    /// Returns the cursor's position in the last frame, or `None` if the field was not visible.
    pub fn get_cursor_position(&self) -> Option<Position> {
        let area = self.area.get();
        if area.is_empty() {
            return None;
        }
        let cursor = self.editor.screen_cursor();
        let (row_offset, column_offset) = self.editor.scroll_offset();
        let column = cursor.col.saturating_sub(column_offset.into());
        let row = cursor.row.saturating_sub(row_offset.into());
        Some(Position::new(
            area.x + column.min(usize::from(area.width) - 1) as u16,
            area.y + row.min(usize::from(area.height) - 1) as u16,
        ))
    }
}

//! Dispatches keys, pasted text and mouse events to the top screen.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::App;
use super::widgets::{KeyOutcome, Motion};
use crate::commands::{Key, Severity, StatusSink};

impl App {
    /// Handles one input event from the terminal.
    pub fn handle_input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.handle_key(key),
            Event::Paste(text) => self.handle_paste(&text),
            Event::Mouse(mouse) => self.handle_mouse(mouse),
            _ => {}
        }
    }

    /// Passes a key to the first that accepts it: the focused field if it is an editing key, an
    /// enabled command, the focused field. If none does, shows why its command is disabled.
    fn handle_key(&mut self, event: KeyEvent) {
        self.update_commands();
        self.state.messages.clear_status();
        let key = Key::from(event);
        let screen = self.screens.top();
        let contexts = screen.get_key_contexts();
        let keymap = &self.state.keymap;

        let is_editing_key = screen
            .get_focused_field()
            .is_some_and(|field| field.handles_key(key));
        if !is_editing_key
            && let Some(command_id) = self.commands.find_command(keymap, key, &contexts)
        {
            let command_id = command_id.to_owned();
            self.execute_command(&command_id);
            return;
        }

        let outcome = match screen.get_focused_field() {
            Some(field) => field.handle_key(event),
            None => KeyOutcome::Ignored,
        };
        if outcome == KeyOutcome::TextChanged {
            screen.on_input_changed();
        }
        if outcome == KeyOutcome::Ignored
            && !is_editing_key
            && let Some(reason) = self.commands.find_disabled_reason(keymap, key, &contexts)
        {
            self.state.messages.show(Severity::Warning, reason);
        }
    }

    fn handle_paste(&mut self, text: &str) {
        let screen = self.screens.top();
        if let Some(field) = screen.get_focused_field()
            && field.insert_text(text)
        {
            screen.on_input_changed();
        }
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) {
        let screen = self.screens.top();
        let position = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => screen.handle_click(position),
            MouseEventKind::ScrollUp => screen.handle_scroll(position, Motion::Up),
            MouseEventKind::ScrollDown => screen.handle_scroll(position, Motion::Down),
            _ => {}
        }
    }
}

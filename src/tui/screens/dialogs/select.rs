//! A dialog in which an operation asks the user to select one of several options.

use std::convert::Infallible;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use crate::commands::{KeyContext, KeyContexts};
use crate::text::truncate_end;
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::Reply;
use crate::tui::widgets::{Motion, Picker, PickerItem, draw_dialog};

const COMMANDS: ScreenCommands<SelectDialog> = &[CommandGroup {
    category: "Selection",
    context: Some(KeyContext::SelectDialog),
    commands: &[
        Command {
            id: "select.accept",
            title: "Select the option",
            keys: "enter",
            hint: "select",
            handler: |dialog, _| dialog.send_answer(dialog.picker.get_selected_index()),
        },
        Command {
            id: "select.cancel",
            title: "Cancel",
            keys: "esc",
            hint: "cancel",
            handler: |dialog, _| dialog.send_answer(None),
        },
    ],
}];

/// A dialog with a list of options.
pub struct SelectDialog {
    title: &'static str,
    options: Vec<String>,
    picker: Picker,
    reply: Option<Reply<Option<usize>>>,
}

impl SelectDialog {
    /// Creates a dialog that sends the selected index, or `None` if it is cancelled, to `reply`.
    pub fn new(title: &'static str, options: Vec<String>, reply: Reply<Option<usize>>) -> Self {
        let mut picker = Picker::new("");
        picker.set_items(options.iter().map(PickerItem::new).collect(), None);
        Self {
            title,
            options,
            picker,
            reply: Some(reply),
        }
    }

    fn send_answer(&mut self, index: Option<usize>) -> Result<Effect> {
        if let Some(reply) = self.reply.take() {
            reply.send(index);
        }
        Ok(Effect::Close)
    }
}

impl Screen for SelectDialog {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::SelectDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let inner_area = draw_dialog(frame, area, self.title, self.options.len());
        self.picker.draw(frame, inner_area, |index, width| {
            Line::from(truncate_end(&self.options[index], width))
        });
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.picker.move_cursor(motion);
    }

    fn handle_click(&mut self, position: Position) {
        self.picker.handle_click(position);
    }
}

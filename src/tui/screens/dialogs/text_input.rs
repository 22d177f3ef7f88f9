//! A dialog that asks for a text of one or more lines.

use std::convert::Infallible;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::commands::{KeyContext, KeyContexts};
use crate::text::{truncate_end, wrap_text};
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::Reply;
use crate::tui::theme;
use crate::tui::widgets::{TextField, draw_panel};

const BORDER_WIDTH: u16 = 4;
const BORDER_HEIGHT: usize = 2;
const MIN_HEIGHT: u16 = 4;

const COMMANDS: ScreenCommands<TextInputDialog> = &[CommandGroup {
    category: "Text input",
    context: Some(KeyContext::TextInputDialog),
    commands: &[
        Command {
            id: "text.accept",
            title: "Submit",
            keys: "enter",
            hint: "submit",
            handler: |dialog, _| dialog.submit(),
        },
        Command {
            id: "text.newline",
            title: "Insert a line break",
            keys: "ctrl-j alt-enter shift-enter",
            hint: "newline",
            handler: |dialog, _| {
                dialog.field.insert_text("\n");
                Ok(Effect::None)
            },
        },
        Command {
            id: "text.cancel",
            title: "Cancel",
            keys: "esc",
            hint: "cancel",
            handler: |_, _| Ok(Effect::Close),
        },
    ],
}];

/// A dialog with one text field.
pub struct TextInputDialog {
    title: String,
    field: TextField,
    reply: Option<Reply<String>>,
}

impl TextInputDialog {
    /// Creates a dialog that starts with `text`, and sends the submitted text to `reply`.
    pub fn new(title: String, placeholder: &str, text: &str, reply: Reply<String>) -> Self {
        let mut field = TextField::new_multiline(placeholder);
        field.insert_text(text);
        Self {
            title,
            field,
            reply: Some(reply),
        }
    }

    fn submit(&mut self) -> Result<Effect> {
        if let Some(reply) = self.reply.take() {
            // Pasted text often ends with a line break, which is not a part of the message.
            reply.send(self.field.get_text().trim_end_matches('\n').to_owned());
        }
        Ok(Effect::Close)
    }

    /// Returns the height of a panel that shows the whole text, up to half of `area`.
    fn compute_height(&self, area: Rect) -> u16 {
        let text_width = area.width.saturating_sub(BORDER_WIDTH).max(1);
        let text = self.field.get_text();
        let row_count: usize = text
            .split('\n')
            .map(|line| wrap_text(line, text_width.into()).len().max(1))
            .sum();
        // The spare row is for the cursor after a full line.
        let height = row_count + 1 + BORDER_HEIGHT;
        let max_height = (area.height / 2).max(MIN_HEIGHT).min(area.height);
        height.min(max_height.into()) as u16
    }
}

impl Screen for TextInputDialog {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::TextInputDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let title = truncate_end(&self.title, usize::from(area.width) - 4);
        let title = Line::styled(format!(" {title} "), theme::STRONG);
        // The dialog is at the top because a reply refers to the last lines of the preview.
        let height = self.compute_height(area);
        let inner_area = draw_panel(frame, Rect { height, ..area }, title);
        self.field.draw(frame, inner_area, Span::default());
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }
}

//! A scrollable, read-only text: the keys, the log or the configuration's problems.

use std::convert::Infallible;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::commands::{KeyContext, KeyContexts};
use crate::tui::framework::{Command, CommandGroup, Effect, Screen, ScreenCommands, ScreenContext};
use crate::tui::route::Paragraph;
use crate::tui::theme;
use crate::tui::widgets::{Motion, Pager, draw_panel, wrap_paragraph};

const COMMANDS: ScreenCommands<TextViewer> = &[CommandGroup {
    category: "Text viewer",
    context: Some(KeyContext::TextViewer),
    commands: &[
        Command {
            id: "reader.close",
            title: "Close",
            keys: "esc q enter ? f1",
            hint: "close",
            handler: |_, _| Ok(Effect::Close),
        },
        Command {
            id: "reader.page",
            title: "Page down",
            keys: "space",
            hint: "more",
            handler: |viewer, _| {
                viewer.pager.scroll(Motion::PageDown);
                Ok(Effect::None)
            },
        },
    ],
}];

/// A screen that shows paragraphs of text.
pub struct TextViewer {
    title: String,
    paragraphs: Vec<Paragraph>,
    pager: Pager,
}

impl TextViewer {
    /// Creates a viewer that is scrolled to the top.
    pub fn new(title: String, paragraphs: Vec<Paragraph>) -> Self {
        Self {
            title,
            paragraphs,
            pager: Pager::default(),
        }
    }
}

impl Screen for TextViewer {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::TextViewer)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let title = Line::styled(format!(" {} ", self.title), theme::STRONG);
        let inner_area = draw_panel(frame, area, title);
        let mut lines = Vec::new();
        for paragraph in &self.paragraphs {
            lines.extend(wrap_paragraph(
                &paragraph.text,
                inner_area.width,
                paragraph.style,
            ));
        }
        self.pager.draw(frame, inner_area, &lines);
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.pager.scroll(motion);
    }
}

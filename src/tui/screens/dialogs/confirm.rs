//! A yes/no question. "Yes" is accepted only after the whole body has been on screen.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Text;

use crate::commands::{KeyContext, KeyContexts};
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::{Prompt, Reply};
use crate::tui::theme;
use crate::tui::widgets::{Motion, Pager, draw_dialog, get_dialog_width, wrap_paragraph};

const MAX_QUESTION_LINES: usize = 3;

const COMMANDS: ScreenCommands<ConfirmDialog> = &[CommandGroup {
    category: "Confirmation",
    context: Some(KeyContext::ConfirmDialog),
    commands: &[
        Command {
            id: "question.yes",
            title: "Yes",
            keys: "y Y",
            hint: "yes",
            handler: |dialog, _| dialog.accept(),
        },
        Command {
            id: "question.no",
            title: "No",
            keys: "n N esc",
            hint: "no",
            handler: |dialog, _| dialog.send_answer(false),
        },
    ],
}];

/// A dialog that asks for confirmation.
pub struct ConfirmDialog {
    prompt: Prompt,
    reply: Option<Reply<bool>>,
    pager: Pager,
    has_shown_last_line: bool,
}

impl ConfirmDialog {
    /// Creates a dialog that sends its answer to `reply`.
    pub fn new(prompt: Prompt, reply: Reply<bool>) -> Self {
        Self {
            prompt,
            reply: Some(reply),
            pager: Pager::default(),
            has_shown_last_line: false,
        }
    }

    fn accept(&mut self) -> Result<Effect> {
        if !self.has_shown_last_line {
            self.pager.scroll(Motion::PageDown);
            return Ok(Effect::None);
        }
        self.send_answer(true)
    }

    fn send_answer(&mut self, answer: bool) -> Result<Effect> {
        if let Some(reply) = self.reply.take() {
            reply.send(answer);
        }
        Ok(Effect::Close)
    }
}

impl Screen for ConfirmDialog {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::ConfirmDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let width = get_dialog_width(area);
        let body = wrap_paragraph(&self.prompt.body, width, theme::PLAIN);
        let question = format!("{} (y/n)", self.prompt.question);
        let question = wrap_paragraph(&question, width, theme::STRONG);

        let row_count = body.len() + 1 + question.len();
        let inner_area = draw_dialog(frame, area, &self.prompt.title, row_count);
        let question_height = question.len().min(MAX_QUESTION_LINES) as u16;
        let [body_area, question_area] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(question_height)])
                .spacing(1)
                .areas(inner_area);
        self.pager.draw(frame, body_area, &body);
        frame.render_widget(Text::from(question), question_area);
    }

    fn on_tick(&mut self, _: &ScreenContext<Infallible>) -> Option<Duration> {
        self.has_shown_last_line |= self.pager.is_at_end();
        None
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.pager.scroll(motion);
    }
}

//! The progress and the latest output of an operation, with a key that cancels it.

use std::convert::Infallible;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Text};
use ratatui::widgets::LineGauge;

use crate::commands::{KeyContext, KeyContexts};
use crate::text::truncate_end;
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::{Progress, ProgressHandle};
use crate::tui::theme;
use crate::tui::widgets::draw_dialog;

const COMMANDS: ScreenCommands<ProgressDialog> = &[CommandGroup {
    category: "Progress",
    context: Some(KeyContext::ProgressDialog),
    commands: &[Command {
        id: "underway.stop",
        title: "Cancel the operation",
        keys: "esc",
        hint: "cancel",
        handler: |dialog, _| {
            dialog.handle.cancel();
            Ok(Effect::Close)
        },
    }],
}];

/// A dialog that stays open until its operation ends or is cancelled.
pub struct ProgressDialog {
    handle: ProgressHandle,
}

impl ProgressDialog {
    /// Creates a dialog for the operation that updates `handle`.
    pub fn new(handle: ProgressHandle) -> Self {
        Self { handle }
    }
}

impl Screen for ProgressDialog {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::DialogOverDashboard;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::ProgressDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let progress = self.handle.lock();
        let gauge_height = u16::from(progress.step_count > 0);
        let row_count = (usize::from(gauge_height) + progress.lines.len()).max(1);
        let inner_area = draw_dialog(frame, area, &progress.title, row_count);
        let [gauge_area, output_area] =
            Layout::vertical([Constraint::Length(gauge_height), Constraint::Fill(1)])
                .areas(inner_area);

        if progress.step_count > 0 {
            frame.render_widget(build_gauge(&progress), gauge_area);
        }

        let hidden_count = progress
            .lines
            .len()
            .saturating_sub(output_area.height.into());
        let output: Text = progress.lines[hidden_count..]
            .iter()
            .map(|line| Line::from(truncate_end(line, output_area.width.into())))
            .collect();
        frame.render_widget(output, output_area);
    }

    fn is_finished(&self) -> bool {
        self.handle.lock().is_finished
    }
}

fn build_gauge(progress: &Progress) -> LineGauge<'static> {
    let ratio = progress.completed_count as f64 / progress.step_count as f64;
    LineGauge::default()
        .label(format!(
            "{} of {} ",
            progress.completed_count, progress.step_count
        ))
        .ratio(ratio.min(1.0))
        .filled_symbol("━")
        .filled_style(theme::ACCENT)
        .unfilled_style(theme::DIM)
}

//! Composes a frame: the visible screens, the status line and the footer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Size};
use ratatui::text::Text;
use ratatui::widgets::{Paragraph, Wrap};

use super::app::App;
use super::framework::{MIN_TERMINAL_SIZE, Presentation};
use super::theme;
use super::widgets::{build_status_text, draw_footer};

impl App {
    /// Draws the whole frame.
    pub fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area();
        let Size { width, height } = MIN_TERMINAL_SIZE;
        if area.width < width || area.height < height {
            let text = format!("Too small: gwt needs {width}×{height}");
            frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
            return;
        }

        let status_text = self.build_status_text(area.as_size());
        let [body_area, status_area, footer_area] = Layout::vertical([
            Constraint::Fill(1),
            Constraint::Length(status_text.height().max(1) as u16),
            Constraint::Length(1),
        ])
        .areas(area);

        for screen in self.screens.list_visible() {
            if screen.get_presentation() != Presentation::FullScreen {
                frame.buffer_mut().set_style(body_area, theme::BACKDROP);
            }
            screen.draw(frame, body_area, &self.state);
        }
        frame.render_widget(status_text, status_area);

        let screen = self.screens.top();
        if let Some(field) = screen.get_focused_field()
            && let Some(position) = field.get_cursor_position()
        {
            frame.set_cursor_position(position);
        }
        let hints = self.commands.list_key_hints(&self.state.keymap, screen);
        draw_footer(frame, footer_area, hints);
    }

    fn build_status_text(&self, terminal_size: Size) -> Text<'static> {
        let Some(message) = self.state.messages.get_status() else {
            return Text::default();
        };
        let log_key = self.state.keymap.format_key("app.log");
        build_status_text(&message.text, message.severity, terminal_size, &log_key)
    }
}

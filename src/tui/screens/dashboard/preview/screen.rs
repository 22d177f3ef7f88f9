//! Fits a session's screen into the preview, which is smaller than the agent's terminal.

use ansi_to_tui::IntoText;
use anyhow::Result;
use ratatui::style::{Color, Style};
use ratatui::text::Line;

use crate::agents::AgentSource;
use crate::context::RepoContext;
use crate::sessions::{Session, find_input_area, is_box_char};
use crate::text::measure_width;
use crate::tui::widgets::{Document, wrap_paragraph};

/// Returns the session's screen without its input area, wrapped to `width`.
pub fn load_session_screen(
    context: &RepoContext,
    session: &Session,
    width: u16,
) -> Result<Document> {
    let screen = context
        .sessions()
        .capture_screen(session, true)?
        .into_text()?;
    let mut lines = screen.lines;
    // The input area and the status bar below it would fill a small preview. A dialog, or the
    // output of another program, may look like them.
    let is_builtin = session.launch.source == AgentSource::Builtin;
    if is_builtin && session.is_running() && session.question.is_empty() {
        let plain_lines: Vec<String> = lines.iter().map(Line::to_string).collect();
        if let Some(index) = find_input_area(&plain_lines.join("\n")) {
            lines.truncate(index);
        }
    }
    for span in lines.iter_mut().flat_map(|line| &mut line.spans) {
        span.style = adapt_style(span.style);
    }
    Ok(Document::from_lines(fit_lines(lines, width)))
}

/// Keeps only the colours that the terminal's theme defines for any background.
///
/// An agent in tmux cannot tell that the user's theme is light, and may write white text.
fn adapt_style(style: Style) -> Style {
    let is_themed = |color: &Color| {
        use Color::{Black, DarkGray, Gray, Indexed, Rgb, White};
        match color {
            Indexed(index) => matches!(index, 1..=6 | 9..=14),
            Black | DarkGray | Gray | White | Rgb(..) => false,
            _ => true,
        }
    };
    Style {
        fg: style.fg.filter(is_themed),
        bg: None,
        ..style
    }
}

/// Wraps the lines whose text exceeds `width`, and shortens each gap to one line.
fn fit_lines(lines: Vec<Line<'static>>, width: u16) -> Vec<Line<'static>> {
    let mut fitted_lines = Vec::new();
    for line in lines {
        let text = line.to_string();
        // A frame or a scrollbar on the right may be cut off.
        let text = text.trim_end_matches(|c: char| c.is_whitespace() || is_box_char(c));
        if measure_width(text) <= width.into() {
            fitted_lines.push(line);
            continue;
        }
        let longest_span = line
            .spans
            .iter()
            .max_by_key(|span| span.content.trim().len());
        let style = longest_span.map(|span| span.style).unwrap_or_default();
        fitted_lines.extend(wrap_paragraph(text.trim_start(), width, style));
    }
    fitted_lines.dedup_by(|line, previous_line| is_blank(line) && is_blank(previous_line));
    fitted_lines.pop_if(|line| is_blank(line));
    fitted_lines
}

/// Returns whether `line` is empty, except for a scrollbar.
fn is_blank(line: &Line) -> bool {
    matches!(line.to_string().trim(), "" | "┃")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit_text(lines: &[&'static str], width: u16) -> Vec<String> {
        let lines = fit_lines(lines.iter().copied().map(Line::raw).collect(), width);
        lines.iter().map(Line::to_string).collect()
    }

    #[test]
    fn long_text_is_wrapped_and_long_rule_is_not() {
        let lines = fit_text(&["one two three", "────────────────"], 10);

        assert_eq!(lines, ["one two", "three", "────────────────"]);
    }

    #[test]
    fn only_themed_text_colours_are_kept() {
        let white_on_black = Style::new().fg(Color::Indexed(231)).on_black().bold();

        assert_eq!(adapt_style(white_on_black), Style::new().bold());
        assert_eq!(adapt_style(Style::new().red()), Style::new().red());
    }

    #[test]
    fn gaps_shrink_to_one_line() {
        assert_eq!(
            fit_text(&["one", "", "   ┃", "two", "", ""], 10),
            ["one", "", "two"]
        );
    }
}

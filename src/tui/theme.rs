//! Styles. They use only the terminal's 16 colours, so they work with light and dark themes.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::agents::AgentColor;
use crate::commands::Severity;
use crate::status::activity::ActivityState;

/// The terminal's default style.
pub const PLAIN: Style = Style::new();
/// The style of secondary text.
pub const DIM: Style = Style::new().dim();
/// The style of the selected entry of a list, and of the active tab.
pub const SELECTION: Style = Style::new().reversed();
/// The style that is applied to a screen behind a dialog.
pub const BACKDROP: Style = DIM
    .not_reversed()
    .not_bold()
    .fg(Color::Reset)
    .bg(Color::Reset);
/// The style of titles.
pub const STRONG: Style = Style::new().bold();
/// The style of whatever has the focus.
pub const ACCENT: Style = Style::new().cyan();
/// The style of a cached value that has not been recomputed yet.
pub const STALE: Style = Style::new().dim().italic();
/// The style of successes and added lines.
pub const SUCCESS: Style = Style::new().green();
/// The style of warnings.
pub const WARNING: Style = Style::new().yellow();
/// The style of errors and removed lines.
pub const ERROR: Style = Style::new().red();

/// Returns the style of a message with `severity`.
pub fn get_severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Info => PLAIN,
        Severity::Warning => WARNING,
        Severity::Error => ERROR,
    }
}

/// Returns the style of the label of an agent in `state`.
pub fn get_state_style(state: ActivityState) -> Style {
    match state {
        // Yellow text is faint on a light theme, and this state must be noticed. Bold black is
        // grey in some terminals.
        ActivityState::Waiting => Style::new().black().on_yellow(),
        ActivityState::Starting | ActivityState::Working => Style::new().cyan(),
        ActivityState::Done => SUCCESS.bold(),
        ActivityState::Failed => ERROR.bold(),
        ActivityState::Interrupted => Style::new().magenta(),
        ActivityState::Idle | ActivityState::Exited => DIM,
    }
}

/// Returns the symbol of `state`, which distinguishes it without colour.
pub fn get_state_symbol(state: ActivityState) -> char {
    match state {
        ActivityState::Starting => '◌',
        ActivityState::Working => '●',
        ActivityState::Waiting => '◆',
        ActivityState::Done => '✓',
        ActivityState::Idle => '○',
        ActivityState::Failed => '✗',
        ActivityState::Interrupted => '⊘',
        ActivityState::Exited => '·',
    }
}

/// Returns the coloured bullet that precedes an agent's name.
pub fn build_agent_marker(color: AgentColor) -> Span<'static> {
    let color = match color {
        AgentColor::Yellow => Color::Yellow,
        AgentColor::Cyan => Color::Cyan,
        AgentColor::Magenta => Color::Magenta,
        AgentColor::Green => Color::Green,
        AgentColor::LightBlue => Color::LightBlue,
        AgentColor::LightRed => Color::LightRed,
        AgentColor::Blue => Color::Blue,
        AgentColor::Red => Color::Red,
        AgentColor::White => Color::White,
        AgentColor::Gray => Color::Gray,
    };
    Span::styled("● ", color)
}

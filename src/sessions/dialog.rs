//! Detecting whether an agent accepts text, or shows a dialog that Enter would confirm.
//!
//! Escape sequences decide where they can. The text on the screen is the fallback.

use super::AgentState;

/// What the agent's output says about its input. `StateDetector` computes it.
#[derive(Clone, Copy, Default)]
pub struct InputSignals {
    /// The state from a status report or from a title that the built-in agent is known to set.
    pub declared_state: Option<AgentState>,
    /// Whether a status report or the title announces a permission, login or start-up dialog.
    pub is_dialog_announced: bool,
    /// Whether the agent has hidden the terminal's cursor.
    pub is_cursor_hidden: bool,
    /// Whether the agent has enabled bracketed paste.
    pub has_bracketed_paste: bool,
    /// Whether the agent has printed anything but whitespace.
    pub has_printed_text: bool,
    /// Whether start-up is over. Before that, an agent may show a text field and then replace it
    /// with a dialog.
    pub has_started: bool,
}

/// What would receive the keys that are sent to an agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputMode {
    /// A text field.
    Text,
    /// A dialog or a menu.
    Dialog,
    /// A built-in agent has not drawn its interface yet. Its first screen may be a dialog.
    Starting,
    /// The signals do not decide it; `AgentKind::classify_screen` does.
    Unknown,
}

/// How an agent shows that a dialog is open.
#[derive(Clone, Copy, PartialEq)]
pub enum AgentKind {
    /// Shows the terminal's cursor in its text field, and hides it in a dialog.
    NativeCursor,
    /// Like `NativeCursor`, but some versions always hide the cursor and draw their own.
    Claude,
    /// Always hides the cursor, and its title says "Ready" in start-up dialogs and menus.
    Gemini,
    /// A shell or a custom agent. It may wrap a built-in one, or read plain lines.
    Other,
}

impl AgentKind {
    /// Returns the kind of an agent that is, or extends, the built-in agent `builtin_id`.
    pub fn from_builtin_id(builtin_id: Option<&str>) -> Self {
        match builtin_id {
            None | Some("shell") => Self::Other,
            Some("claude-code") => Self::Claude,
            Some("gemini-cli") => Self::Gemini,
            Some(_) => Self::NativeCursor,
        }
    }

    /// Returns true if the agent's interface is known.
    pub fn is_builtin(self) -> bool {
        self != Self::Other
    }

    /// Returns the input mode that `signals` imply.
    pub fn classify_signals(self, signals: InputSignals) -> InputMode {
        let is_waiting = signals.declared_state == Some(AgentState::Waiting);
        if signals.is_dialog_announced || self.is_builtin() && is_waiting {
            return InputMode::Dialog;
        }
        let is_screen_blank = signals.is_cursor_hidden && !signals.has_printed_text;
        if self.is_builtin() && (!signals.has_started || is_screen_blank) {
            return InputMode::Starting;
        }
        match self {
            Self::Gemini => InputMode::Unknown,
            _ if !signals.is_cursor_hidden => InputMode::Text,
            Self::NativeCursor => InputMode::Dialog,
            Self::Claude | Self::Other => InputMode::Unknown,
        }
    }

    /// Returns the input mode that `screen`, the visible text of the agent's pane, shows.
    pub fn classify_screen(self, screen: &str, signals: InputSignals) -> InputMode {
        let lines: Vec<&str> = screen
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        let prompt_index = (0..lines.len()).rfind(|index| starts_text_field(&lines, *index));
        // Text above the last prompt is the transcript, which may quote anything.
        let active_lines = &lines[prompt_index.unwrap_or(0)..];
        let has_dialog_line = active_lines
            .iter()
            .any(|line| is_dialog_line(strip_border(line)));
        if has_dialog_line || self == Self::Gemini && has_dialog_box(active_lines) {
            InputMode::Dialog
        } else if self.is_builtin() && signals.is_cursor_hidden && prompt_index.is_none() {
            InputMode::Starting
        } else {
            InputMode::Text
        }
    }
}

/// Returns `line` without the sides of a box and without padding.
pub fn strip_border(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || "│┃".contains(c))
}

/// Returns true if `lines[index]` starts a text field. In some modes, Gemini CLI marks it with `*`
/// or `!`.
pub fn starts_text_field(lines: &[&str], index: usize) -> bool {
    let rest = strip_border(lines[index]).strip_prefix(['>', '❯', '›', '*', '!']);
    let has_marker =
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
    // A text field in a box starts on its first line. On a later line, the marker belongs to a list
    // or a quotation in a dialog.
    let is_first_in_box = lines[..index]
        .last()
        .is_some_and(|previous| previous.starts_with('╭'));
    has_marker && (!lines[index].starts_with('│') || is_first_in_box)
}

/// Returns true if `lines` contain a box, which Gemini CLI draws for every dialog in place of its
/// text field. `lines` start at the last prompt, which may be a dialog's title like `> Settings`.
fn has_dialog_box(lines: &[&str]) -> bool {
    let ends_in_box = lines
        .last()
        .is_some_and(|line| line.starts_with(['│', '╰']));
    let has_box_top = lines.iter().any(|line| line.starts_with('╭'));
    let has_selected_option = lines
        .iter()
        .any(|line| line.starts_with('│') && strip_border(line).starts_with('●'));
    ends_in_box || has_box_top || has_selected_option
}

/// Returns true if `line` is the selected option of a numbered menu, or a menu's key hint.
fn is_dialog_line(line: &str) -> bool {
    is_selected_option(line) || is_key_hint(line)
}

/// Returns true if `line` is the selected option of a numbered menu.
pub fn is_selected_option(line: &str) -> bool {
    let option = line
        .strip_prefix(['❯', '›', '●', '▶'])
        .unwrap_or_default()
        .trim_start();
    option
        .split_once(". ")
        .is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

/// Returns true if `line` has a phrase that agents show beside the options of a dialog.
pub fn is_key_hint(line: &str) -> bool {
    const HINTS: [&str; 9] = [
        "enter to confirm",
        "enter to select",
        "enter to continue",
        "enter to save",
        "enter continue",
        "enter select",
        "· esc to cancel",
        "allow once",
        "do you trust",
    ];
    let line = line.to_lowercase();
    HINTS.iter().any(|hint| line.contains(hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_hidden_cursor_signals() -> InputSignals {
        InputSignals {
            is_cursor_hidden: true,
            has_printed_text: true,
            has_started: true,
            ..InputSignals::default()
        }
    }

    #[test]
    fn hidden_cursor_is_a_dialog_only_with_native_cursor() {
        let signals = create_hidden_cursor_signals();

        assert_eq!(
            AgentKind::NativeCursor.classify_signals(signals),
            InputMode::Dialog
        );
        assert_eq!(
            AgentKind::Claude.classify_signals(signals),
            InputMode::Unknown
        );
    }

    #[test]
    fn only_builtin_agent_has_startup_phase() {
        let signals = InputSignals::default();

        assert_eq!(
            AgentKind::Claude.classify_signals(signals),
            InputMode::Starting
        );
        assert_eq!(AgentKind::Other.classify_signals(signals), InputMode::Text);
    }

    #[test]
    fn menu_in_transcript_is_not_a_dialog() {
        let signals = create_hidden_cursor_signals();
        let classify = |screen| AgentKind::Claude.classify_screen(screen, signals);

        assert_eq!(classify("❯ 1. Yes\n  2. No"), InputMode::Dialog);
        assert_eq!(classify("❯ 1. Yes\n  2. No\n❯ "), InputMode::Text);
    }

    #[test]
    fn marker_inside_gemini_dialog_is_not_a_prompt() {
        let signals = create_hidden_cursor_signals();
        for (screen, expected) in [
            (
                "╭──╮\n│ Do you trust it? │\n│ * hooks │\n╰──╯\n workspace",
                InputMode::Dialog,
            ),
            (
                " > hi\n╭──╮\n│ Restart? │\n│ > quoted │\n╰──╯\n workspace",
                InputMode::Dialog,
            ),
            (" > hi\n╭──╮\n│ * first │\n│ second │", InputMode::Dialog),
            (
                "╭──╮\n│ > Settings │\n│ ● Vim Mode │\n╰──╯\n workspace",
                InputMode::Dialog,
            ),
            (
                "╭──╮\n│ Shell │\n╰──╯\n * Type your message\n workspace",
                InputMode::Text,
            ),
            (
                "╭──╮\n│ > Type your message │\n╰──╯\n workspace",
                InputMode::Text,
            ),
        ] {
            assert_eq!(
                AgentKind::Gemini.classify_screen(screen, signals),
                expected,
                "{screen}"
            );
        }
    }
}

//! Finding the agent's last sentence on a screen.

use super::unwrap::unwrap_lines;
use super::{Layout, Screen, count_indent, has_gutter, is_box_char, is_rule};
use crate::sessions::dialog::{AgentKind, is_key_hint, is_selected_option, starts_text_field};
use crate::text::{Redactor, truncate_end};

const MAX_MESSAGE_WIDTH: usize = 300;
/// A shorter sentence says too little, so the one before it is included.
const MIN_SENTENCE_BYTES: usize = 16;
/// The most lines between a text field and the rule above it.
const MAX_INPUT_HEADER_HEIGHT: usize = 4;
/// The most lines below Codex's text field, if it has no frame.
const MAX_INPUT_FOOTER_HEIGHT: usize = 5;
/// Text that is indented further is a right-aligned hint.
const MAX_TEXT_INDENT: usize = 20;

/// What the built-in agents put before a message.
const MESSAGE_MARKERS: [char; 4] = ['●', '⏺', '•', '✦'];
/// What Gemini CLI puts before a notice, which may follow a message.
const NOTICE_MARKERS: [char; 2] = ['⚠', 'ℹ'];
const PROMPT_MARKERS: [char; 6] = ['>', '❯', '›', '$', '#', '%'];
/// Text that only occurs in tool calls, spinners and start-up notices.
const NON_MESSAGE_TEXTS: [&str; 6] = [
    "⎿",
    "└",
    "to interrupt",
    "Tip: ",
    "Run /init",
    "No response requested",
];

impl Screen {
    /// Returns the last sentence that an idle agent wrote, redacted, or `None` if that is unsure.
    pub fn read_message(&self, agent_kind: AgentKind, redactor: &Redactor) -> Option<String> {
        let Some(input_index) = self.find_input_area() else {
            // A full-screen interface of unknown layout ends with a status bar.
            if agent_kind.is_builtin() || self.classify_layout() != Layout::Plain {
                return None;
            }
            return self.read_last_line(redactor);
        };
        let paragraph = find_last_paragraph(&self.lines[..input_index])?;
        let line = unwrap_lines(&self.extract_text(paragraph, redactor)).pop()?;
        let line = line.trim_start_matches(MESSAGE_MARKERS).trim_start();
        let line = line.strip_prefix("- ").unwrap_or(line);
        Some(truncate_end(get_last_sentence(line), MAX_MESSAGE_WIDTH))
    }

    /// Returns the last line of plain output that is not a prompt, redacted.
    pub fn read_last_line(&self, redactor: &Redactor) -> Option<String> {
        let lines = self
            .extract_text(&self.lines, redactor)
            .into_iter()
            .zip(&self.lines);
        let mut lines = lines.filter(|(_, raw_line)| !raw_line.is_empty());
        let (line, raw_line) = match lines.next_back()? {
            (prompt, _) if prompt.text.ends_with(PROMPT_MARKERS) => lines.next_back()?,
            line => line,
        };
        let is_text = line.text.contains(char::is_alphabetic)
            && !line.text.starts_with(PROMPT_MARKERS)
            && !raw_line.contains(|c| is_box_char(c) || ('⠁'..='⣿').contains(&c));
        is_text.then(|| truncate_end(&line.text, MAX_MESSAGE_WIDTH))
    }

    /// Returns the index of the first line of a built-in agent's text field, with its frame.
    pub(super) fn find_input_area(&self) -> Option<usize> {
        let lines = &self.lines;
        if let Some(index) = lines.iter().rposition(|line| line.starts_with("  ╹")) {
            let previous_index = lines[..index].iter().rposition(|line| !has_gutter(line));
            return Some(previous_index.map_or(0, |index| index + 1));
        }
        let trimmed: Vec<&str> = lines.iter().map(|line| line.trim()).collect();
        let field_index = (0..lines.len()).rfind(|index| starts_text_field(&trimmed, *index))?;
        (field_index.saturating_sub(MAX_INPUT_HEADER_HEIGHT)..field_index)
            .rfind(|index| is_rule(&lines[*index]) || lines[*index].starts_with('╭'))
            .or_else(|| is_unframed_field(&lines[field_index..]).then_some(field_index))
    }
}

/// Returns true if `lines` are Codex's text field and its status bar.
fn is_unframed_field(lines: &[String]) -> bool {
    let [field, footer @ ..] = lines else {
        return false;
    };
    field.starts_with('›')
        && !is_selected_option(field)
        && footer.len() <= MAX_INPUT_FOOTER_HEIGHT
        && footer
            .iter()
            .all(|line| line.is_empty() || !starts_entry(line) && !is_key_hint(line))
}

/// Returns the last paragraph of `transcript`, if the agent wrote it.
fn find_last_paragraph(transcript: &[String]) -> Option<&[String]> {
    let last_index = transcript
        .iter()
        .rposition(|line| !is_blank(line) && !is_status_line(line))?;
    let mut first_index = last_index;
    while first_index > 0
        && !starts_entry(&transcript[first_index])
        && !is_blank(&transcript[first_index - 1])
    {
        first_index -= 1;
    }
    let paragraph = &transcript[first_index..=last_index];

    let first_line = strip_scrollbar(&paragraph[0]).trim_start();
    if first_line.starts_with(NOTICE_MARKERS) {
        return find_last_paragraph(&transcript[..first_index]);
    }
    let text = first_line.trim_start_matches(MESSAGE_MARKERS).trim_start();
    let has_marker = text.len() < first_line.len();
    let first_word = text.split_whitespace().next()?;
    // A tool call looks like `Write(file)`, or has its duration in a second column.
    let is_tool_call = has_marker && (first_word.contains('(') || text.contains("    "));
    let is_prose = text.starts_with(|c: char| c.is_alphanumeric() || "\"'`(*-".contains(c))
        && !paragraph
            .iter()
            .any(|line| NON_MESSAGE_TEXTS.iter().any(|text| line.contains(text)));
    // The marker of a long message is off the screen, and OpenCode has none.
    let is_message = has_marker
        || !starts_entry(&paragraph[0])
            && (strip_scrollbar(&transcript[last_index]).ends_with(['.', '!', '?'])
                || text.starts_with("- "));
    (is_prose && is_message && !is_tool_call).then_some(paragraph)
}

/// Removes Copilot CLI's scrollbar from the end of `line`.
fn strip_scrollbar(line: &str) -> &str {
    line.trim_end_matches('┃').trim_end()
}

fn is_blank(line: &str) -> bool {
    strip_scrollbar(line).is_empty()
}

/// Returns true if `line` starts a prompt, message or tool call, whose other lines are indented.
fn starts_entry(line: &str) -> bool {
    count_indent(line) < 2
}

/// Returns true if `line` is a turn's duration, a hint or the working directory.
fn is_status_line(line: &str) -> bool {
    let text = line.trim_start();
    count_indent(line) > MAX_TEXT_INDENT
        || text.starts_with(['✻', '▣'])
        || text
            .trim_start_matches(['─', '▸', ' '])
            .starts_with("Worked for ")
        || starts_entry(line) && text.starts_with(['~', '/'])
}

fn get_last_sentence(text: &str) -> &str {
    let mut starts = text.rmatch_indices(' ').map(|(index, _)| index + 1);
    let start = starts.find(|&start| {
        let (before, sentence) = text.split_at(start);
        before.trim_end().ends_with(['.', '!', '?'])
            && sentence.starts_with(char::is_uppercase)
            && sentence.len() >= MIN_SENTENCE_BYTES
    });
    &text[start.unwrap_or(0)..]
}

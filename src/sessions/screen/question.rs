//! Finding the dialog on a screen.

use super::unwrap::{TextLine, is_numbered, unwrap_lines};
use super::{Screen, has_gutter, is_rule};
use crate::sessions::dialog::{
    AgentKind, is_key_hint, is_selected_option, starts_text_field, strip_border,
};
use crate::text::{Redactor, pluralize, truncate_end};

const MAX_LINE_WIDTH: usize = 4000;
/// A longer dialog loses its middle, because its start has the subject and its end the options.
const MAX_HEAD_LINE_COUNT: usize = 30;
const MAX_TAIL_LINE_COUNT: usize = 10;
/// How many lines of a screen with an unknown layout count as its question.
const FALLBACK_LINE_COUNT: usize = 10;

/// What Codex and OpenCode put before a command. It is added for the agents that frame one instead.
const COMMAND_MARKER: &str = "$ ";
/// What starts the line with a dialog's command or file, if that is not at the top.
const SUBJECT_MARKERS: [&str; 3] = [COMMAND_MARKER, "Destination: ", "→ "];
const CLAUDE_COMMAND_TITLE: &str = "Bash command";

impl Screen {
    /// Returns true if the screen ends with a dialog in a known layout.
    pub fn has_dialog(&self) -> bool {
        self.find_dialog().is_some()
    }

    /// Returns the redacted lines of what a waiting agent asks.
    ///
    /// Only the options of a menu are unwrapped, because a line break may separate two commands.
    pub fn read_question(&self, agent_kind: AgentKind, redactor: &Redactor) -> Vec<String> {
        let Some(dialog) = self.find_dialog() else {
            // The dialog has not been drawn yet.
            if agent_kind.is_builtin() && self.find_input_area().is_some() {
                return Vec::new();
            }
            let mut question = format_lines(&self.extract_text(&self.lines, redactor));
            question.drain(..question.len().saturating_sub(FALLBACK_LINE_COUNT));
            return question;
        };
        let mut lines = self.extract_text(dialog, redactor);
        if let Some(index) = find_framed_command(dialog).or_else(|| find_titled_command(dialog)) {
            lines[index].text.insert_str(0, COMMAND_MARKER);
        }
        let menu_index = lines
            .iter()
            .rposition(|line| format_line(&line.text).starts_with("1. "))
            .filter(|index| !has_gutter(&dialog[*index]));
        let (subject, menu) = lines.split_at(menu_index.unwrap_or(lines.len()));

        let mut question = format_lines(subject);
        question.extend(unwrap_lines(menu).iter().map(|line| format_line(line)));
        if question.len() > 1 && question.last().is_some_and(|line| is_footer(line)) {
            question.pop();
        }
        let tail_index = question.len().saturating_sub(MAX_TAIL_LINE_COUNT);
        if tail_index > MAX_HEAD_LINE_COUNT {
            let omitted = pluralize(tail_index - MAX_HEAD_LINE_COUNT, "more line");
            question.splice(MAX_HEAD_LINE_COUNT..tail_index, [format!("… {omitted}")]);
        }
        question
    }

    fn find_dialog(&self) -> Option<&[String]> {
        self.find_gutter_dialog()
            .or_else(|| self.find_menu_dialog())
    }

    /// Finds OpenCode's dialog, which replaces its text field at the end of the screen.
    fn find_gutter_dialog(&self) -> Option<&[String]> {
        let line_count = self.lines.iter().rev().take_while(|line| has_gutter(line));
        let dialog = &self.lines[self.lines.len() - line_count.count()..];
        dialog
            .iter()
            .any(|line| is_key_hint(line))
            .then_some(dialog)
    }

    /// Finds the dialog around the selected option of a numbered menu.
    fn find_menu_dialog(&self) -> Option<&[String]> {
        let lines = &self.lines;
        let option_index = lines
            .iter()
            .rposition(|line| is_selected_option(strip_border(line)))?;
        let trimmed: Vec<&str> = lines.iter().map(|line| line.trim()).collect();
        // A menu above a text field or above later output is part of the transcript.
        if (option_index + 1..lines.len())
            .any(|index| starts_text_field(&trimmed, index) || is_plain_output(&lines[index]))
        {
            return None;
        }

        if trimmed[option_index].starts_with('│') {
            let is_outside = |line: &&str| !line.starts_with('│');
            let top_index = trimmed[..option_index].iter().rposition(is_outside);
            let height = trimmed[option_index..].iter().position(is_outside);
            let end_index = height.map_or(lines.len(), |height| option_index + height);
            return Some(&lines[top_index.map_or(0, |index| index + 1)..end_index]);
        }

        // Claude Code and Codex indent their dialogs, and not the entries of their transcripts.
        let boundary_index = lines[..option_index]
            .iter()
            .rposition(|line| !line.is_empty() && !line.starts_with([' ', '╌']));
        let start_index = boundary_index.map_or(0, |index| index + 1);
        let title_offset = trimmed[start_index..option_index]
            .iter()
            .position(|line| line.starts_with("Would you like to"));
        match boundary_index {
            Some(index) if is_rule(&lines[index]) => Some(&lines[start_index..]),
            Some(_) => Some(&lines[start_index + title_offset?..]),
            None => Some(&lines[title_offset.unwrap_or(0)..]),
        }
    }
}

/// Returns the index of the first line of the command that `dialog` shows in an inner frame.
fn find_framed_command(dialog: &[String]) -> Option<usize> {
    let is_command_dialog = dialog.iter().map(|line| strip_border(line)).any(|text| {
        text == CLAUDE_COMMAND_TITLE
            || text == "Do you want to run this command?"
            || text.starts_with("? Shell ")
    });
    let frame_index = dialog
        .iter()
        .position(|line| strip_border(line).starts_with(['╌', '╭']))?;
    Some(frame_index + 1).filter(|index| is_command_dialog && *index < dialog.len())
}

/// Returns the index of the line below the title of an older Claude Code's dialog, which has no
/// inner frame.
fn find_titled_command(dialog: &[String]) -> Option<usize> {
    let mut indices = (0..dialog.len()).filter(|index| !strip_border(&dialog[*index]).is_empty());
    let title_index = indices.next()?;
    indices
        .next()
        .filter(|_| strip_border(&dialog[title_index]) == CLAUDE_COMMAND_TITLE)
}

/// Returns `question` on one line: its command or file first, and without its menu.
pub fn summarize_question(question: &[String]) -> String {
    let mut lines = Vec::from_iter(question.iter().map(String::as_str));
    let title = lines.first().copied().unwrap_or_default();
    let option_count = lines
        .iter()
        .rev()
        .take_while(|line| is_numbered(line))
        .count();
    let menu_index = lines.len() - option_count;
    // OpenCode's dialog has no menu, and ends with the command.
    if option_count > 0
        && menu_index > 0
        && lines[menu_index].starts_with("1. ")
        && !title.starts_with('△')
    {
        lines.truncate(menu_index);
    }

    // A command or its description may contain a marker too, and must then not be reordered.
    let subject_indices: Vec<usize> = (0..lines.len())
        .filter(|index| {
            SUBJECT_MARKERS
                .iter()
                .any(|marker| lines[*index].starts_with(marker))
        })
        .collect();
    if let [subject_index] = subject_indices[..] {
        lines.rotate_left(subject_index);
    }
    lines.join(" · ")
}

/// Returns true if `line` is unindented text, which no dialog has below its menu.
fn is_plain_output(line: &str) -> bool {
    line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '?') && !is_footer(line)
}

fn format_lines(lines: &[TextLine]) -> Vec<String> {
    let lines = lines.iter().filter(|line| !line.text.is_empty());
    lines.map(|line| format_line(&line.text)).collect()
}

/// Removes the selection marker, so that moving it does not change the question.
fn format_line(line: &str) -> String {
    let line = match line.split_once(char::is_whitespace) {
        Some((_, option)) if is_selected_option(line) => option.trim_start(),
        _ => line,
    };
    truncate_end(line, MAX_LINE_WIDTH)
}

/// Returns true if `line` only lists the keys of a dialog.
fn is_footer(line: &str) -> bool {
    is_key_hint(line) && !line.contains("trust") && !line.ends_with('?')
}

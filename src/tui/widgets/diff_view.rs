//! Renders a diff as styled lines. This runs on job threads, so that drawing stays cheap.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::git::{Diff, FileDiff};
use crate::text::{escape_control_chars, escape_lines, pluralize};
use crate::tui::theme;

/// Styled lines for a pager, with the positions of the files if they are a diff.
#[derive(Default)]
pub struct Document {
    pub lines: Vec<Line<'static>>,
    /// The index in `lines` of each file's heading.
    pub file_offsets: Vec<usize>,
}

impl Document {
    /// Creates a document that has no file headings.
    pub fn from_lines(lines: Vec<Line<'static>>) -> Self {
        Self {
            lines,
            file_offsets: Vec::new(),
        }
    }

    /// Creates a document whose only line is `notice`.
    pub fn from_notice(notice: &str) -> Self {
        let mut document = Self::default();
        document.prepend_notice(notice);
        document
    }

    /// Renders `diff`. If it has several files, a list of them comes first.
    pub fn from_diff(diff: &Diff) -> Self {
        let mut document = Self::default();
        if diff.files.len() > 1 {
            for file in &diff.files {
                document.lines.push(build_file_heading(file, theme::PLAIN));
            }
        }
        if diff.is_truncated {
            let warning = "… and more than can be shown";
            document.lines.push(Line::styled(warning, theme::WARNING));
        }
        for file in &diff.files {
            document.push_file(file);
        }
        document
    }

    /// Inserts `notice` as a dimmed first line.
    pub fn prepend_notice(&mut self, notice: &str) {
        let notice = escape_control_chars(notice).into_owned();
        self.lines.insert(0, Line::styled(notice, theme::DIM));
        for offset in &mut self.file_offsets {
            *offset += 1;
        }
    }

    fn push_file(&mut self, file: &FileDiff) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        self.file_offsets.push(self.lines.len());
        self.lines.push(build_file_heading(file, theme::STRONG));

        for line in &file.lines {
            let style = match line.chars().next() {
                Some('+') => theme::SUCCESS,
                Some('-') => theme::ERROR,
                Some('@') => theme::ACCENT,
                _ => theme::PLAIN,
            };
            let text = escape_lines(line.trim_end_matches('\r'));
            self.lines.push(Line::styled(text, style));
        }
        if file.omitted_line_count > 0 {
            let notice = format!("… {} not shown", pluralize(file.omitted_line_count, "line"));
            self.lines.push(Line::styled(notice, theme::DIM));
        }
    }
}

fn build_file_heading(file: &FileDiff, path_style: Style) -> Line<'static> {
    let path = escape_control_chars(&file.path).into_owned();
    let mut heading = Line::from(Span::styled(path, path_style));
    if file.stat.added > 0 {
        heading.push_span(Span::styled(
            format!(" +{}", file.stat.added),
            theme::SUCCESS,
        ));
    }
    if file.stat.removed > 0 {
        heading.push_span(Span::styled(
            format!(" -{}", file.stat.removed),
            theme::ERROR,
        ));
    }
    let notes = format!("  {}", escape_control_chars(&file.notes.join(", ")));
    heading.push_span(Span::styled(notes, theme::DIM));
    heading
}

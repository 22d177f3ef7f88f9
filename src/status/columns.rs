//! The columns that the dashboard and `gwt list` share: their titles and text.

use super::{Row, RowStatus};
use crate::git::{Checkpoint, Divergence, Head};
use crate::store::{format_path, get_elapsed_secs};
use crate::text::format_age;
use crate::worktrees::status::{BranchStatus, MergeState};

/// A column of the table of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Column {
    Branch,
    Changes,
    Base,
    Remote,
    Age,
    Path,
}

/// The data that a row's cells are formatted from.
#[derive(Clone, Copy)]
pub struct CellInput<'a> {
    pub row: &'a Row,
    pub status: Option<&'a RowStatus>,
    pub has_conflict: bool,
}

/// A part of a cell's text.
#[derive(Debug, PartialEq)]
pub struct Segment {
    pub text: String,
    pub kind: SegmentKind,
}

/// The meaning of a segment, from which a front end derives its style.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SegmentKind {
    /// A name, which is shortened before the other segments of its cell are.
    Name,
    Plain,
    Muted,
    TaskProgress,
    /// An unusual state of a worktree, such as `locked`.
    Flag,
    Conflict,
}

impl Segment {
    fn new(text: impl Into<String>, kind: SegmentKind) -> Self {
        Self {
            text: text.into(),
            kind,
        }
    }
}

impl Column {
    /// The columns of `gwt list`.
    pub const LIST: [Self; 6] = [
        Self::Branch,
        Self::Changes,
        Self::Base,
        Self::Remote,
        Self::Age,
        Self::Path,
    ];

    /// Returns the column's heading.
    pub fn get_title(self) -> &'static str {
        match self {
            Self::Branch => "BRANCH",
            Self::Changes => "CHANGES",
            Self::Base => "BASE",
            Self::Remote => "REMOTE",
            Self::Age => "AGE",
            Self::Path => "PATH",
        }
    }

    /// Returns whether the column is empty until the row's status has been computed.
    pub fn needs_status(self) -> bool {
        matches!(self, Self::Changes | Self::Base | Self::Remote)
    }

    /// Returns the segments of the column's cell.
    pub fn format_segments(self, input: CellInput) -> Vec<Segment> {
        let CellInput { row, status, .. } = input;
        match (self, status) {
            (Self::Branch, _) => format_branch(row, status),
            (Self::Changes, Some(status)) => format_changes(status),
            (Self::Base, Some(status)) => format_base(&status.branch, input.has_conflict),
            (Self::Remote, Some(status)) => {
                vec![Segment::new(
                    format_upstream(&status.branch),
                    SegmentKind::Muted,
                )]
            }
            (Self::Changes | Self::Base | Self::Remote, None) => Vec::new(),
            (Self::Age, _) => {
                let age = row
                    .get_activity_time()
                    .map(|time| format_age(get_elapsed_secs(time)));
                vec![Segment::new(age.unwrap_or_default(), SegmentKind::Muted)]
            }
            (Self::Path, _) => {
                let path = row.get_path().map(format_path);
                vec![Segment::new(path.unwrap_or_default(), SegmentKind::Plain)]
            }
        }
    }

    /// Returns the cell as unstyled text, with flags in parentheses and no task progress.
    pub fn format_text(self, row: &Row, status: &RowStatus) -> String {
        let input = CellInput {
            row,
            status: Some(status),
            has_conflict: false,
        };
        let mut text = String::new();
        for segment in self.format_segments(input) {
            match segment.kind {
                SegmentKind::Flag => text += &format!(" ({})", segment.text.trim_start()),
                SegmentKind::TaskProgress => {}
                _ => text += &segment.text,
            }
        }
        text
    }
}

fn format_branch(row: &Row, status: Option<&RowStatus>) -> Vec<Segment> {
    let mut segments = vec![Segment::new(&row.name, SegmentKind::Name)];
    if let Some(progress) = status.and_then(|status| status.task_progress) {
        segments.push(Segment::new(
            format!(" {progress}"),
            SegmentKind::TaskProgress,
        ));
    }
    for flag in get_status_flags(row, status) {
        segments.push(Segment::new(format!(" {flag}"), SegmentKind::Flag));
    }
    segments
}

/// Returns the unusual states of the row's worktree.
fn get_status_flags(row: &Row, status: Option<&RowStatus>) -> Vec<String> {
    let mut flags = Vec::new();
    let Some(worktree) = &row.entry.worktree else {
        return flags;
    };
    let operation = status.and_then(|status| status.operation.as_ref());
    let is_unfinished = Checkpoint::from_worktree(worktree).is_some();

    if is_unfinished {
        flags.push("unfinished".to_owned());
    }
    if worktree.is_missing {
        flags.push("missing".to_owned());
    }
    if worktree.lock_reason.is_some() && !is_unfinished {
        flags.push("locked".to_owned());
    }
    if worktree.head == Head::Detached && operation.is_none() {
        flags.push("detached".to_owned());
    }
    if let Some(status) = status {
        if worktree.is_usable() && status.uncommitted_count.is_none() {
            flags.push("unreadable".to_owned());
        }
        if status.branch.missing_base.is_some() {
            flags.push("base gone".to_owned());
        }
    }
    if let Some(operation) = operation {
        flags.push(format!("mid-{operation}"));
    }
    flags
}

/// Returns, for example, `+41 -7 *`. `*` marks uncommitted changes, and `…` a truncated count.
fn format_changes(status: &RowStatus) -> Vec<Segment> {
    let mut parts = Vec::new();
    if status.diff_stat.added > 0 {
        parts.push(format!("+{}", format_line_count(status.diff_stat.added)));
    }
    if status.diff_stat.removed > 0 {
        parts.push(format!("-{}", format_line_count(status.diff_stat.removed)));
    }
    if status.is_line_count_truncated {
        parts.push("*…".to_owned());
    } else if status.is_dirty() {
        parts.push("*".to_owned());
    }
    vec![Segment::new(parts.join(" "), SegmentKind::Plain)]
}

fn format_line_count(line_count: usize) -> String {
    if line_count < 10_000 {
        line_count.to_string()
    } else {
        format!("{}k", line_count / 1000)
    }
}

fn format_base(branch: &BranchStatus, has_conflict: bool) -> Vec<Segment> {
    let text = match branch.merge_state {
        MergeState::Merged => "merged".to_owned(),
        MergeState::Reverted => "reverted".to_owned(),
        _ if branch.is_unrelated() => "unrelated".to_owned(),
        MergeState::New if branch.to_base.behind == 0 => "new".to_owned(),
        MergeState::New => format!("new {}", format_divergence(&branch.to_base)),
        MergeState::Open => format_divergence(&branch.to_base),
    };

    let mut segments = Vec::new();
    if has_conflict {
        segments.push(Segment::new("! ", SegmentKind::Conflict));
    }
    if branch.merge_state == MergeState::Open {
        segments.push(Segment::new(text, SegmentKind::Plain));
    } else {
        segments.push(Segment::new(text, SegmentKind::Muted));
    }
    segments
}

fn format_upstream(branch: &BranchStatus) -> String {
    if branch.is_upstream_gone {
        return "gone".to_owned();
    }
    match branch
        .upstream
        .as_ref()
        .map(|upstream| &upstream.divergence)
    {
        None => String::new(),
        Some(divergence) if divergence.ahead + divergence.behind == 0 => "=".to_owned(),
        Some(divergence) => format_divergence(divergence),
    }
}

fn format_divergence(divergence: &Divergence) -> String {
    match (divergence.ahead, divergence.behind) {
        (0, 0) => String::new(),
        (ahead, 0) => format!("↑{ahead}"),
        (0, behind) => format!("↓{behind}"),
        (ahead, behind) => format!("↑{ahead} ↓{behind}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::DiffStat;

    fn join_text(segments: Vec<Segment>) -> String {
        segments.into_iter().map(|segment| segment.text).collect()
    }

    #[test]
    fn changes_abbreviate_large_counts_and_mark_uncommitted_files() {
        let status = RowStatus {
            diff_stat: DiffStat {
                added: 12_345,
                removed: 9_999,
            },
            uncommitted_count: Some(1),
            ..RowStatus::default()
        };

        assert_eq!(join_text(format_changes(&status)), "+12k -9999 *");
    }

    #[test]
    fn clean_row_has_no_changes() {
        assert_eq!(join_text(format_changes(&RowStatus::default())), "");
    }
}

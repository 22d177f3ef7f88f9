//! Loads the content of the preview's tabs. This runs on a job thread.

use anyhow::Result;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::screen::load_session_screen;
use super::{Entry, Message, Tab};
use crate::context::RepoContext;
use crate::git::{LogEntry, Repo};
use crate::launch::TaskFile;
use crate::process::CancellationToken;
use crate::runs::{EventFormatter, EventReader, Run};
use crate::status::{Row, RowStatus};
use crate::store::get_elapsed_secs;
use crate::text::{escape_control_chars, format_age, pad_to_width};
use crate::tui::framework::Job;
use crate::tui::theme;
use crate::tui::widgets::{Document, wrap_paragraph};
use crate::worktrees::status::compute_diff;

const MAX_COMMIT_COUNT: usize = 300;
const MAX_RUN_LOG_BYTES: u64 = 256 << 10;

/// Returns the content of `tab` for `entry`. Prose is wrapped to `width`.
pub fn load_content(
    job: &Job<Message>,
    entry: &Entry,
    status: &RowStatus,
    tab: Tab,
    width: u16,
) -> Result<Document> {
    let context = &job.repo;
    let document = match tab {
        Tab::Agent => match entry.get_session() {
            Some(session) => Some(load_session_screen(context, session, width)),
            None => entry
                .get_run()
                .map(|run| load_run_output(context, run, width)),
        },
        Tab::Diff => entry
            .row
            .as_ref()
            .map(|row| load_diff(&context.repo, row, status, job.token())),
        Tab::Log => entry
            .row
            .as_ref()
            .map(|row| load_log(&context.repo, row, status)),
        Tab::Task => status
            .task
            .as_ref()
            .map(|task| Ok(render_task(task, width))),
    };
    Ok(document.transpose()?.unwrap_or_default())
}

fn load_diff(
    repo: &Repo,
    row: &Row,
    status: &RowStatus,
    token: &CancellationToken,
) -> Result<Document> {
    let diff_base = status.get_diff_base(row);
    let diff = compute_diff(repo, &row.entry, diff_base, &status.changes, &|| {
        !token.is_cancelled()
    })?;
    let base_name = status.branch.base.as_ref().map(|base| base.name.as_str());

    let mut document = Document::from_diff(&diff);
    if status.branch.is_unrelated() {
        let base_name = base_name.unwrap_or("its base");
        document.prepend_notice(&format!("No history in common with {base_name}."));
    } else if diff.files.is_empty() {
        document = match base_name {
            Some(base_name) => Document::from_notice(&format!("No changes against {base_name}.")),
            None => Document::from_notice("No uncommitted changes."),
        };
    }
    Ok(document)
}

/// Lists the commits that the base lacks or, if there are none, the latest commits.
fn load_log(repo: &Repo, row: &Row, status: &RowStatus) -> Result<Document> {
    let Some(tip) = row.entry.tip() else {
        return Ok(Document::from_notice("There is no commit yet."));
    };
    let base = if status.branch.to_base.ahead > 0 {
        status.branch.base.as_ref()
    } else {
        None
    };

    let commits = repo.read_log(tip, base.map(|base| &base.commit), MAX_COMMIT_COUNT)?;
    let mut lines: Vec<Line> = commits.iter().map(build_commit_line).collect();
    if let Some(base) = base {
        lines.push(Line::styled(
            format!("─ {} ─", escape_control_chars(&base.name)),
            theme::DIM,
        ));
    }
    Ok(Document::from_lines(lines))
}

fn build_commit_line(commit: &LogEntry) -> Line<'static> {
    let age = format_age(get_elapsed_secs(commit.committed_at));
    Line::from(vec![
        Span::styled(
            format!("{} {} ", commit.short_id, pad_to_width(&age, 4)),
            theme::DIM,
        ),
        Span::raw(escape_control_chars(&commit.subject).into_owned()),
        Span::styled(
            format!("  {}", escape_control_chars(&commit.author)),
            theme::DIM,
        ),
    ])
}

/// Returns the end of the run's event log, and its summary.
fn load_run_output(context: &RepoContext, run: &Run, width: u16) -> Result<Document> {
    let mut formatter = EventFormatter::default();
    let mut output = String::new();
    for event in EventReader::open(&context.runs(), &run.id)?.seek_to_tail(MAX_RUN_LOG_BYTES)? {
        output += &formatter.format_event(&event);
    }

    let mut lines = wrap_paragraph(&output, width, theme::PLAIN);
    lines.extend(wrap_paragraph(&run.format_summary(), width, theme::DIM));
    Ok(Document::from_lines(lines))
}

fn render_task(task: &TaskFile, width: u16) -> Document {
    let mut lines = Vec::new();
    for line in task.text.lines() {
        lines.extend(wrap_paragraph(line, width, get_task_line_style(line)));
    }
    Document::from_lines(lines)
}

fn get_task_line_style(line: &str) -> Style {
    let line = line.trim_start();
    let is_checked_item = line
        .get(2..5)
        .is_some_and(|mark| mark.eq_ignore_ascii_case("[x]"));
    if line.starts_with('#') {
        theme::STRONG
    } else if is_checked_item {
        theme::SUCCESS
    } else {
        theme::PLAIN
    }
}

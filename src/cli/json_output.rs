//! The objects that `--json` prints. specs/output.md specifies their keys, which are a contract.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use crate::agents::AgentState;
use crate::git::{Head, Oid};
use crate::launch::{TaskFile, TaskProgress};
use crate::operations::attempts::Attempt;
use crate::runs::{RecordPart, Run, RunState};
use crate::sessions::Session;
use crate::status::activity::get_session_state;
use crate::status::{Row, RowStatus};
use crate::worktrees::status::MergeState;
use crate::worktrees::trash::TrashEntry;
use crate::worktrees::{BranchEntry, ProcessCheck};

/// An element of `gwt list --json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RowJson<'a> {
    branch: Option<&'a str>,
    path: Option<Cow<'a, str>>,
    dirty: bool,
    ahead: usize,
    behind: usize,
    merged: bool,
    new: bool,
    base: Option<&'a str>,
    missing_base: Option<&'a str>,
    unrelated: bool,
    commit: Option<&'a Oid>,
    committed_at: Option<u64>,
    uncommitted_files: Option<usize>,
    added: usize,
    removed: usize,
    lines_truncated: bool,
    upstream_gone: bool,
    upstream: Option<UpstreamJson<'a>>,
    main: bool,
    detached: bool,
    locked: bool,
    missing: bool,
    operation: Option<&'a str>,
    task: Option<TaskProgress>,
    in_use: bool,
    last_agent: Option<&'a str>,
}

#[derive(Serialize)]
struct UpstreamJson<'a> {
    name: &'a str,
    ahead: usize,
    behind: usize,
}

impl<'a> RowJson<'a> {
    /// Describes `row`. `processes` decides whether a worktree with no agent is in use.
    pub fn new(row: &'a Row, status: &'a RowStatus, processes: &ProcessCheck) -> Self {
        let branch = &status.branch;
        let worktree = row.entry.worktree.as_ref();
        let path = row.get_path();
        let upstream = branch.upstream.as_ref().map(|upstream| UpstreamJson {
            name: &upstream.name,
            ahead: upstream.divergence.ahead,
            behind: upstream.divergence.behind,
        });
        Self {
            branch: match worktree {
                Some(worktree) => worktree.branch(),
                None => Some(&row.name),
            },
            path: path.map(Path::to_string_lossy),
            dirty: status.is_dirty(),
            ahead: branch.to_base.ahead,
            behind: branch.to_base.behind,
            merged: branch.merge_state == MergeState::Merged,
            new: branch.merge_state == MergeState::New,
            base: branch.base.as_ref().map(|base| base.name.as_str()),
            missing_base: branch.missing_base.as_deref(),
            unrelated: branch.is_unrelated(),
            commit: row.entry.tip(),
            committed_at: row.get_commit_time(),
            uncommitted_files: status.uncommitted_count,
            added: status.diff_stat.added,
            removed: status.diff_stat.removed,
            lines_truncated: status.is_line_count_truncated,
            upstream_gone: branch.is_upstream_gone,
            upstream,
            main: worktree.is_some_and(|worktree| worktree.is_main),
            detached: worktree.is_some_and(|worktree| worktree.head == Head::Detached),
            locked: worktree.is_some_and(|worktree| worktree.lock_reason.is_some()),
            missing: worktree.is_some_and(|worktree| worktree.is_missing),
            operation: status.operation.as_deref(),
            task: status.task_progress,
            in_use: row.is_in_use || path.is_some_and(|path| processes.has_processes(path)),
            last_agent: row
                .last_launch
                .as_ref()
                .map(|launch| launch.agent_id.as_str()),
        }
    }
}

/// An element of `gwt clean --json`.
#[derive(Serialize)]
pub struct CleanEntryJson<'a> {
    branch: String,
    path: Option<Cow<'a, str>>,
}

impl<'a> From<&'a BranchEntry> for CleanEntryJson<'a> {
    fn from(entry: &'a BranchEntry) -> Self {
        let worktree = entry.worktree.as_ref();
        Self {
            branch: entry.name(),
            path: worktree.map(|worktree| worktree.path.to_string_lossy()),
        }
    }
}

/// An element of `gwt trash --json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TrashEntryJson<'a> {
    id: &'a str,
    branch: &'a str,
    path: Option<Cow<'a, str>>,
    bytes: u64,
    removed_at: u64,
    expires_at: u64,
}

impl<'a> TrashEntryJson<'a> {
    /// Returns the object for `entry`, whose files occupy `bytes`.
    pub fn new(entry: &'a TrashEntry, bytes: u64) -> Self {
        let worktree = entry.worktree.as_ref();
        Self {
            id: &entry.id,
            branch: &entry.name,
            path: worktree.map(|worktree| worktree.path.to_string_lossy()),
            bytes,
            removed_at: entry.removed_at,
            expires_at: entry.expires_at,
        }
    }
}

/// An element of `gwt ps --json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionJson<'a> {
    id: &'a str,
    branch: Option<&'a str>,
    agent: &'a str,
    state: AgentState,
    since: u64,
    exit_code: Option<u8>,
    interrupted: bool,
    pid: Option<u32>,
    path: Cow<'a, str>,
    repository: Cow<'a, str>,
    started_at: u64,
    activity: &'static str,
    prompt: Option<&'a str>,
    last_message: Option<&'a str>,
    question: &'a [String],
}

impl<'a> From<&'a Session> for SessionJson<'a> {
    fn from(session: &'a Session) -> Self {
        Self {
            id: &session.id,
            branch: session.launch.branch.as_deref(),
            agent: &session.launch.agent_id,
            state: session.state,
            since: session.state_changed_at,
            exit_code: session.exit_code,
            interrupted: session.is_interrupted(),
            pid: if session.is_running() {
                session.pid
            } else {
                None
            },
            path: session.worktree.to_string_lossy(),
            repository: session.repository.to_string_lossy(),
            started_at: session.launch.launched_at,
            activity: get_session_state(session).name(),
            prompt: session.prompt.as_deref(),
            last_message: session.last_message.as_deref(),
            question: &session.question,
        }
    }
}

/// The keys that the elements of `gwt runs --json` and `gwt compare --json` share.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunJson<'a> {
    id: &'a str,
    branch: Option<&'a str>,
    path: Cow<'a, str>,
    agent: &'a str,
    model: Option<&'a str>,
    role: Option<&'a str>,
    prompt: &'a str,
    state: RunState,
    error: Option<&'a str>,
    denied: usize,
    conversation: Option<&'a str>,
    started_at: Option<u64>,
    milliseconds: Option<u64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
    race: Option<&'a str>,
    check_passed: Option<bool>,
    truncated: &'a [RecordPart],
}

impl<'a> From<&'a Run> for RunJson<'a> {
    fn from(run: &'a Run) -> Self {
        Self {
            id: &run.id,
            branch: run.launch.branch.as_deref(),
            path: run.worktree.to_string_lossy(),
            agent: &run.launch.agent_id,
            model: run.launch.model.as_deref(),
            role: run.launch.role.as_deref(),
            prompt: &run.prompt,
            state: run.state,
            error: run.error.as_deref(),
            denied: run.denied_count,
            conversation: run.conversation_id.as_deref(),
            started_at: run.started_at,
            milliseconds: run.duration_ms,
            input_tokens: run.usage.input_tokens,
            output_tokens: run.usage.output_tokens,
            cost_usd: run.usage.cost_usd,
            race: run.race.as_ref().map(|race| race.name.as_str()),
            check_passed: run.check.as_ref().map(|check| check.passed),
            truncated: &run.truncated_parts,
        }
    }
}

/// An element of `gwt runs --json`.
#[derive(Serialize)]
pub struct RunWithPlanJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    plan: Option<serde_json::Value>,
}

impl<'a> RunWithPlanJson<'a> {
    /// Returns the object for `run`, with its recorded `plan`.
    pub fn new(run: &'a Run, plan: Option<serde_json::Value>) -> Self {
        Self {
            run: run.into(),
            plan,
        }
    }
}

/// An element of `gwt compare --json` and `gwt race --json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AttemptJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    added: usize,
    removed: usize,
    answer: &'a str,
    edited_since_check: bool,
    exists: bool,
}

impl<'a> From<&'a Attempt> for AttemptJson<'a> {
    fn from(attempt: &'a Attempt) -> Self {
        Self {
            run: (&attempt.run).into(),
            added: attempt.diff_stat.added,
            removed: attempt.diff_stat.removed,
            answer: &attempt.answer,
            edited_since_check: attempt.has_changed_since_check,
            exists: attempt.entry.is_some(),
        }
    }
}

/// The output of `gwt task --json`.
#[derive(Serialize)]
pub struct TaskJson<'a> {
    path: Cow<'a, str>,
    done: usize,
    total: usize,
    text: &'a str,
}

impl<'a> TaskJson<'a> {
    /// Returns the object for `task`, which was read from `path`.
    pub fn new(path: &'a Path, task: &'a TaskFile) -> Self {
        let progress = task.count_progress();
        Self {
            path: path.to_string_lossy(),
            done: progress.done,
            total: progress.total,
            text: &task.text,
        }
    }
}

//! The state that pending launches share with the UI thread, and the prompts that were not sent.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};

use super::{LaunchWork, PendingLaunch, PendingState};
use crate::commands::Severity;
use crate::error::user_error;
use crate::operations::launch::LaunchRequest;
use crate::operations::trust::PendingApproval;
use crate::store::get_unix_time;
use crate::text::{Redactor, escape_lines, get_first_line, redact};
use crate::tui::framework::jobs::JobState;
use crate::tui::framework::{
    Event, EventSender, Message, RepoEvent, RepoId, format_error_with_hint,
};
use crate::tui::route::{Route, TaskDraft};

/// The number of lines of output that a launch keeps.
const MAX_LINE_COUNT: usize = 200;

struct Entry {
    launch: PendingLaunch,
    job: Arc<JobState>,
    /// The request, unless the launch is a race.
    request: Option<LaunchRequest>,
    /// The dialog of the unanswered question, or the screen that repeats a failed launch.
    route: Option<Route>,
    /// The definitions that the unanswered question asks to approve.
    approvals: Vec<PendingApproval>,
    /// Whether input has arrived since the launch was requested or its last question answered.
    has_new_input: bool,
    has_started: bool,
}

impl Entry {
    fn has_failed(&self) -> bool {
        matches!(self.launch.state, PendingState::Failed(_))
    }
}

#[derive(Default)]
struct TableState {
    next_id: u64,
    entries: Vec<Entry>,
    /// The content of the new-task dialogs that were closed without a launch, latest last.
    drafts: Vec<(RepoId, TaskDraft)>,
    /// The screen that shows the result of a launch, until it is opened or input arrives.
    result_route: Option<Route>,
    /// Whether gwt is exiting, in which case the entries stay so that their prompts are printed.
    is_closed: bool,
}

/// A shared reference to the pending launches and the drafts of all repositories.
#[derive(Clone)]
pub struct PendingLaunchTable {
    state: Arc<Mutex<TableState>>,
    events: EventSender,
}

impl PendingLaunchTable {
    /// Creates an empty table that announces its changes on `events`.
    pub fn new(events: EventSender) -> Self {
        Self {
            state: Arc::default(),
            events,
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, TableState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies `update` to the entry with `id`, and returns `None` if there is no such entry.
    fn update_entry<T>(&self, id: u64, update: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let mut state = self.lock_state();
        let mut entries = state.entries.iter_mut();
        entries.find(|entry| entry.launch.id == id).map(update)
    }

    pub(super) fn announce_change(&self, repo_id: &RepoId) {
        self.events.send(Event::Repo {
            repo_id: repo_id.clone(),
            event: RepoEvent::RowsChanged,
        });
    }

    fn set_state(&self, entry: &mut Entry, state: PendingState) {
        entry.launch.state = state;
        self.announce_change(&entry.launch.repo_id);
    }

    /// Removes the entries that satisfy `predicate`, and logs the prompts that no agent received.
    fn remove_entries(&self, predicate: impl Fn(&Entry) -> bool) {
        let mut state = self.lock_state();
        if state.is_closed {
            return;
        }
        for entry in state.entries.extract_if(.., |entry| predicate(entry)) {
            if let Some(text) = format_unsent_prompt(&entry) {
                let message = Message::new(Severity::Info, &text);
                self.events.send(Event::LogMessage(message));
            }
            self.announce_change(&entry.launch.repo_id);
        }
    }

    /// Adds an entry for `work`, which replaces a failed launch on the same branch.
    pub(super) fn add_launch(&self, job: &Arc<JobState>, work: &impl LaunchWork) -> Result<u64> {
        let branch = work.get_name();
        let has_same_branch =
            |entry: &Entry| entry.launch.repo_id == job.repo_id && entry.launch.branch == branch;
        self.remove_entries(|entry| has_same_branch(entry) && entry.has_failed());

        let mut state = self.lock_state();
        if state.entries.iter().any(has_same_branch) {
            return Err(user_error(
                format!("a launch on {branch} is already in progress"),
                "Wait for it, or cancel it on the dashboard.",
            ));
        }
        let requests = work.list_requests();
        let agent_names: Vec<&str> = requests.iter().map(|item| item.agent.name()).collect();
        let prompt = requests
            .iter()
            .find_map(|item| item.options.prompt.as_ref());
        let id = state.next_id;
        state.next_id += 1;
        state.entries.push(Entry {
            launch: PendingLaunch {
                id,
                repo_id: job.repo_id.clone(),
                branch: branch.to_owned(),
                agent_name: agent_names.join(", "),
                prompt: prompt.map(|prompt| redact_prompt(prompt, requests)),
                state: PendingState::Preparing,
                lines: Vec::new(),
                started_at: get_unix_time(),
            },
            job: Arc::clone(job),
            request: requests.first().filter(|_| requests.len() == 1).cloned(),
            route: None,
            approvals: Vec::new(),
            has_new_input: false,
            has_started: false,
        });
        self.announce_change(&job.repo_id);
        Ok(id)
    }

    pub(super) fn set_branch(&self, id: u64, branch: &str) {
        self.update_entry(id, |entry| {
            if entry.launch.branch != branch {
                entry.launch.branch = branch.to_owned();
                self.announce_change(&entry.launch.repo_id);
            }
        });
    }

    /// Appends the lines of `text`. The caller announces the change.
    pub(super) fn append_output(&self, id: u64, text: &str) {
        let text = escape_lines(&redact(text)).to_string();
        self.update_entry(id, |entry| {
            let lines = &mut entry.launch.lines;
            lines.extend(text.lines().map(String::from));
            lines.drain(..lines.len().saturating_sub(MAX_LINE_COUNT));
        });
    }

    pub(super) fn get_output(&self, id: u64) -> Vec<String> {
        self.update_entry(id, |entry| entry.launch.lines.clone())
            .unwrap_or_default()
    }

    /// Stores the dialog of a question until the user opens it. If the launch has been cancelled,
    /// drops `route`, which ends the wait for its answer.
    pub(super) fn set_question(
        &self,
        id: u64,
        question: &str,
        route: Route,
        approvals: Vec<PendingApproval>,
    ) {
        self.update_entry(id, |entry| {
            if !entry.job.token().is_cancelled() {
                entry.route = Some(route);
                entry.approvals = approvals;
                self.set_state(entry, PendingState::NeedsAnswer(redact(question).into()));
                entry.job.set_waiting_for_user(true);
            }
        });
    }

    pub(super) fn mark_answered(&self, id: u64) {
        self.update_entry(id, |entry| {
            entry.job.set_waiting_for_user(false);
            entry.has_new_input = false;
            entry.approvals.clear();
            self.set_state(entry, PendingState::Preparing);
        });
    }

    /// Answers yes for each launch that is waiting for exactly these `approvals`.
    pub(super) fn share_approval(&self, approvals: &[PendingApproval]) {
        let mut questions = Vec::new();
        for entry in &mut self.lock_state().entries {
            if !approvals.is_empty() && entry.approvals == approvals {
                questions.extend(entry.route.take());
            }
        }
        // A reply locks the table.
        for question in questions {
            if let Route::Confirm { reply, .. } = question {
                reply.send(true);
            }
        }
    }

    pub(super) fn mark_started(&self, id: u64, result_route: Option<Route>) {
        let may_open_screen = self.update_entry(id, |entry| {
            entry.has_started = true;
            !entry.has_new_input
        });
        if may_open_screen == Some(true) {
            self.lock_state().result_route = result_route;
        }
    }

    pub(super) fn mark_failed(&self, id: u64, error: &anyhow::Error, retry_route: Route) {
        let text = format_error_with_hint(error);
        self.update_entry(id, |entry| {
            let branch = &entry.launch.branch;
            let summary = format!("{branch} did not start: {}", get_first_line(&text));
            // The details outlive the entry, which is removed when the launch is reopened.
            let details = format!("{text}\n{}", entry.launch.lines.join("\n"));
            let message = Message::new(Severity::Error, details.trim_end());
            self.events.send(Event::LogMessage(message));
            let message = Message::new(Severity::Error, &summary);
            self.events.send(Event::ShowMessage(message));
            entry.route = Some(retry_route);
            self.set_state(entry, PendingState::Failed(text));
        });
    }

    /// Removes the entry of a `job` that has ended, unless its launch has failed.
    pub(in crate::tui::framework) fn remove_finished(&self, job: &Arc<JobState>) {
        self.remove_entries(|entry| Arc::ptr_eq(&entry.job, job) && !entry.has_failed());
    }

    pub(super) fn list_launches(&self) -> Vec<PendingLaunch> {
        let state = self.lock_state();
        let entries = state.entries.iter();
        entries.map(|entry| entry.launch.clone()).collect()
    }

    pub(super) fn cancel_launch(&self, id: u64) {
        self.update_entry(id, cancel_entry);
        self.remove_entries(|entry| entry.launch.id == id && entry.has_failed());
    }

    pub(super) fn take_route(&self, id: u64) -> Result<Route> {
        let (route, branch) = self
            .update_entry(id, |entry| {
                (entry.route.take(), entry.launch.branch.clone())
            })
            .context("that launch has ended")?;
        let Some(route) = route else {
            bail!("{branch} is still being prepared");
        };
        self.remove_entries(|entry| entry.launch.id == id && entry.has_failed());
        Ok(route)
    }

    /// Returns the branches of the repository's pending launches.
    pub fn list_branches(&self, repo_id: &RepoId) -> Vec<String> {
        let state = self.lock_state();
        let launches = state.entries.iter().map(|entry| &entry.launch);
        launches
            .filter(|launch| launch.repo_id == *repo_id)
            .map(|launch| launch.branch.clone())
            .collect()
    }

    /// Returns the number of launches that exiting would cancel.
    pub fn count_active_launches(&self) -> usize {
        let state = self.lock_state();
        let entries = state.entries.iter();
        entries
            .filter(|entry| !entry.has_failed() && !entry.has_started)
            .filter(|entry| !entry.job.token().is_cancelled())
            .count()
    }

    /// Returns the request of the repository's latest launch, if the history may still lack it.
    pub fn find_latest_request(&self, repo_id: &RepoId) -> Option<LaunchRequest> {
        let state = self.lock_state();
        let entries = state.entries.iter().rev();
        entries
            .filter(|entry| entry.launch.repo_id == *repo_id && !entry.has_failed())
            .find_map(|entry| entry.request.clone())
    }

    /// Records that input has arrived, after which no result opens by itself.
    pub fn record_input(&self) {
        let mut state = self.lock_state();
        state.result_route = None;
        for entry in &mut state.entries {
            entry.has_new_input = true;
        }
    }

    /// Returns the screen with the result of a launch, if no input has arrived since that launch.
    pub fn take_result_route(&self) -> Option<Route> {
        self.lock_state().result_route.take()
    }

    /// Keeps `draft` for the next new-task dialog of the repository.
    pub fn save_draft(&self, repo_id: RepoId, draft: TaskDraft) {
        self.lock_state().drafts.push((repo_id, draft));
    }

    /// Removes and returns the repository's latest draft.
    pub fn take_draft(&self, repo_id: &RepoId) -> Option<TaskDraft> {
        let drafts = &mut self.lock_state().drafts;
        let index = drafts.iter().rposition(|(id, _)| id == repo_id)?;
        Some(drafts.remove(index).1)
    }

    /// Cancels all launches, because gwt is exiting.
    pub(in crate::tui::framework) fn close(&self) {
        let mut state = self.lock_state();
        state.is_closed = true;
        state.entries.iter_mut().for_each(cancel_entry);
    }

    /// Returns each prompt that no agent has received, as text to print when gwt exits.
    pub fn format_unsent_prompts(&self) -> Vec<String> {
        let state = self.lock_state();
        let drafts = state.drafts.iter();
        let drafts = drafts.map(|(_, draft)| {
            let prompt = redact_prompt(&draft.prompt, &draft.agents.requests);
            format!("Unsent prompt:\n{prompt}")
        });
        let launches = state.entries.iter().filter_map(format_unsent_prompt);
        launches
            .chain(drafts)
            .map(|text| escape_lines(&text).to_string())
            .collect()
    }
}

fn cancel_entry(entry: &mut Entry) {
    entry.job.token().cancel();
    entry.job.set_waiting_for_user(false);
    // Dropping the dialog ends the job's wait for an answer.
    entry.route = None;
}

/// Masks the secrets of gwt's environment, and of that of each of `requests`, in `prompt`.
fn redact_prompt(prompt: &str, requests: &[LaunchRequest]) -> String {
    let mut text = Redactor::from_environment()
        .redact_text(prompt)
        .into_owned();
    for request in requests {
        request.build_redactor().redact_string_mut(&mut text);
    }
    text
}

fn format_unsent_prompt(entry: &Entry) -> Option<String> {
    let launch = &entry.launch;
    let prompt = launch.prompt.as_ref().filter(|_| !entry.has_started)?;
    Some(format!("Unsent prompt for {}:\n{prompt}", launch.branch))
}

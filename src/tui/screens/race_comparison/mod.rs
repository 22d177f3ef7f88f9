//! The attempts of a race side by side, with the diff or the answer of the selected one.

mod actions;
mod view;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use crate::commands::{KeyContext, KeyContexts};
use crate::context::RepoContext;
use crate::operations::attempts::{Attempt, compare_attempts, find_race};
use crate::process::CancellationToken;
use crate::status::Row;
use crate::tui::framework::{
    Command, CommandGroup, Effect, LatestJobQueue, RepoEvent, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::widgets::{Document, Motion, Pager};
use crate::worktrees::Target;
use crate::worktrees::status::compute_diff;

/// The minimum time between two reloads that changed files cause.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

const COMMANDS: ScreenCommands<RaceComparison> = &[
    CommandGroup {
        category: "Race",
        context: Some(KeyContext::RaceInProgress),
        commands: &[Command {
            id: "race.cancel",
            title: "Stop the attempts that are still running",
            keys: "x",
            hint: "stop",
            handler: |_, context| Ok(actions::confirm_stop(context)),
        }],
    },
    CommandGroup {
        category: "Race",
        context: Some(KeyContext::RaceComparison),
        commands: &[
            Command {
                id: "race.pick",
                title: "Merge this attempt, and move the others to the trash",
                keys: "enter p",
                hint: "pick",
                handler: |screen, context| screen.pick_attempt(context),
            },
            Command {
                id: "race.keep",
                title: "Keep this attempt unmerged, and move the others to the trash",
                keys: "K",
                hint: "keep",
                handler: |screen, context| screen.confirm_keep(context),
            },
            Command {
                id: "race.next",
                title: "Select the next attempt",
                keys: "right l tab",
                hint: "next",
                handler: |screen, _| screen.select_by_offset(1),
            },
            Command {
                id: "race.previous",
                title: "Select the previous attempt",
                keys: "left h shift-tab",
                hint: "",
                handler: |screen, _| screen.select_by_offset(screen.attempts.len() - 1),
            },
            Command {
                id: "race.answer",
                title: "Switch between the whole answer and the diff",
                keys: "a",
                hint: "answer",
                handler: |screen, _| {
                    screen.shows_answer = !screen.shows_answer;
                    screen.pager.set_offset(0);
                    Ok(Effect::None)
                },
            },
            Command {
                id: "race.close",
                title: "Back",
                keys: "esc q",
                hint: "back",
                handler: |_, _| Ok(Effect::Close),
            },
        ],
    },
];

type ComparisonContext<'a> = ScreenContext<'a, ComparisonMessage>;

/// The result of one of the comparison's jobs.
pub enum ComparisonMessage {
    /// The attempts have been read again.
    AttemptsLoaded(Vec<Attempt>),
    /// The diff of the selected attempt has been rendered.
    DiffLoaded(Document),
    /// The user has confirmed that the race is to be stopped.
    StopConfirmed,
    /// The user has confirmed that all attempts but this one are to be removed.
    KeepConfirmed(Target),
}

/// The screen that compares the attempts of one race.
pub struct RaceComparison {
    /// Never empty.
    attempts: Vec<Attempt>,
    selected_index: usize,
    /// Whether the user has selected an attempt since the screen was opened.
    has_user_selection: bool,
    loaded_at: Instant,
    /// Whether files have changed since `loaded_at`.
    is_stale: bool,
    attempts_queue: LatestJobQueue,
    shows_answer: bool,
    diff: Document,
    needs_diff: bool,
    diff_queue: LatestJobQueue,
    pager: Pager,
    /// The index and the area of each attempt that was visible in the last frame.
    column_areas: RefCell<Vec<(usize, Rect)>>,
}

impl RaceComparison {
    /// Reads the race that has `name` as its name or as a branch, or else the latest race.
    pub fn load(context: &RepoContext, name: Option<String>) -> Result<Self> {
        let runs = find_race(context, name.as_deref()).or_else(|_| find_race(context, None))?;
        let selected_index = runs
            .iter()
            .position(|run| run.launch.branch == name)
            .or_else(|| runs.iter().position(|run| run.is_successful()))
            .unwrap_or(0);
        let attempts = compare_attempts(context, &runs)?;
        ensure!(!attempts.is_empty(), "the race's records have been deleted");
        Ok(Self {
            attempts,
            selected_index,
            has_user_selection: false,
            loaded_at: Instant::now(),
            is_stale: false,
            attempts_queue: LatestJobQueue::default(),
            shows_answer: false,
            diff: Document::default(),
            needs_diff: true,
            diff_queue: LatestJobQueue::default(),
            pager: Pager::default(),
            column_areas: RefCell::default(),
        })
    }

    fn select_by_offset(&mut self, offset: usize) -> Result<Effect> {
        self.has_user_selection = true;
        self.select_attempt((self.selected_index + offset) % self.attempts.len());
        Ok(Effect::None)
    }

    fn select_attempt(&mut self, index: usize) {
        self.selected_index = index;
        self.diff = Document::default();
        self.diff_queue.cancel();
        self.needs_diff = true;
        self.pager.set_offset(0);
    }

    /// Replaces the attempts. When the race finishes, the first that succeeded is selected, unless
    /// the user has made a selection.
    fn set_attempts(&mut self, attempts: Vec<Attempt>) {
        let was_in_progress = self.has_active_run();
        self.attempts = attempts;
        self.needs_diff = true;
        if was_in_progress
            && !self.has_active_run()
            && !self.has_user_selection
            && let Some(index) = self
                .attempts
                .iter()
                .position(|attempt| attempt.run.is_successful())
        {
            self.select_attempt(index);
        }
    }

    fn has_active_run(&self) -> bool {
        self.attempts
            .iter()
            .any(|attempt| attempt.run.state.is_active())
    }

    /// Returns true if `rows` show every attempt in the state that this screen shows.
    fn matches_rows(&self, rows: &[Row]) -> bool {
        let mut attempts = self.attempts.iter();
        attempts.all(|attempt| {
            let mut runs = rows.iter().filter_map(|row| row.run.as_ref());
            match runs.find(|run| run.id == attempt.run.id) {
                Some(run) => run.state == attempt.run.state,
                None => attempt.entry.is_none(),
            }
        })
    }

    fn request_attempts(&mut self, context: &ComparisonContext) {
        self.loaded_at = Instant::now();
        self.is_stale = false;
        let run_ids: Vec<String> = self
            .attempts
            .iter()
            .map(|attempt| attempt.run.id.clone())
            .collect();
        self.attempts_queue.submit(context, move |job| {
            let store = job.repo.runs();
            let runs: Option<Vec<_>> = run_ids.iter().map(|id| store.get(id)).collect();
            let runs = runs.context("the race's records have been deleted")?;
            job.send(ComparisonMessage::AttemptsLoaded(compare_attempts(
                &job.repo, &runs,
            )?));
            Ok(())
        });
    }

    fn request_diff(&mut self, context: &ComparisonContext) {
        self.needs_diff = false;
        let attempt = self.attempts[self.selected_index].clone();
        self.diff_queue.submit(context, move |job| {
            let diff = render_diff(&job.repo, &attempt, job.token())?;
            job.send(ComparisonMessage::DiffLoaded(diff));
            Ok(())
        });
    }
}

fn render_diff(
    context: &RepoContext,
    attempt: &Attempt,
    token: &CancellationToken,
) -> Result<Document> {
    let Some(entry) = &attempt.entry else {
        return Ok(Document::from_notice(
            "The attempt's worktree has been removed.",
        ));
    };
    let start_commit = attempt.start_commit();
    let should_continue = || !token.is_cancelled();
    let diff = compute_diff(
        &context.repo,
        entry,
        start_commit,
        &attempt.changes,
        &should_continue,
    )?;
    if diff.files.is_empty() {
        return Ok(Document::from_notice("The attempt has no changes."));
    }
    Ok(Document::from_diff(&diff))
}

impl Screen for RaceComparison {
    type Message = ComparisonMessage;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::RaceComparison).enable_if(
            self.has_active_run(),
            KeyContext::RaceInProgress,
            "the race has already finished",
        )
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ComparisonContext) {
        self.draw_panels(frame, area);
    }

    fn on_open(&mut self, context: &ComparisonContext) -> Result<Effect> {
        // A run may have finished between the load and now, when no event could reach this screen.
        if self.has_active_run() {
            self.request_attempts(context);
        }
        Ok(Effect::None)
    }

    fn handle_message(
        &mut self,
        message: ComparisonMessage,
        context: &ComparisonContext,
    ) -> Result<Effect> {
        match message {
            ComparisonMessage::AttemptsLoaded(attempts) => self.set_attempts(attempts),
            ComparisonMessage::DiffLoaded(diff) => self.diff = diff,
            ComparisonMessage::StopConfirmed => self.spawn_stop(context),
            ComparisonMessage::KeepConfirmed(target) => actions::spawn_keep(target, context),
        }
        Ok(Effect::None)
    }

    fn on_repo_event(&mut self, event: RepoEvent, context: &ComparisonContext) -> Result<Effect> {
        match event {
            // A row also changes with each message of its agent.
            RepoEvent::RowsChanged if self.matches_rows(context.repo_state().rows()) => {
                self.is_stale = true;
            }
            RepoEvent::RowsChanged | RepoEvent::Refreshed => self.request_attempts(context),
            RepoEvent::StatusesChanged => self.is_stale = true,
            RepoEvent::Loaded => {}
        }
        Ok(Effect::None)
    }

    fn on_tick(&mut self, context: &ComparisonContext) -> Option<Duration> {
        if self.needs_diff {
            self.request_diff(context);
        }
        if !self.is_stale {
            // The elapsed time of an active run changes without any event.
            return self.has_active_run().then_some(RELOAD_INTERVAL);
        }
        let remaining_time = RELOAD_INTERVAL.checked_sub(self.loaded_at.elapsed());
        if remaining_time.is_none() {
            self.request_attempts(context);
        }
        remaining_time
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.pager.scroll(motion);
    }

    fn handle_click(&mut self, position: Position) {
        let mut columns = self.column_areas.get_mut().iter().copied();
        if let Some((index, _)) = columns.find(|(_, area)| area.contains(position)) {
            self.has_user_selection = true;
            self.select_attempt(index);
        }
    }
}

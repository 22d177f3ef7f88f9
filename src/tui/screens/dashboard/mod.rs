//! The first screen: the worktrees and agents of one or all repositories, and a preview.

mod cells;
mod columns;
mod commands;
mod entry;
mod header;
mod layout;
mod list;
mod marks;
mod preview;
mod rebuild;
mod removal_actions;
mod seen;
mod session_actions;
mod stop_actions;
mod table;
mod view_actions;
mod worktree_actions;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use self::entry::{Entry, EntryKey, PendingSelection};
use self::list::ListState;
use self::preview::{Preview, PreviewKey, Tab};
use self::removal_actions::Removal;
use self::seen::SeenTracker;
use crate::commands::{KeyContext, KeyContexts};
use crate::error::user_error;
use crate::operations::clean::CleanPlan;
use crate::sessions::Session;
use crate::status::{Focus, Row};
use crate::tui::framework::{Effect, RepoEvent, RepoId, Screen, ScreenCommands, ScreenContext};
use crate::tui::widgets::{Document, Motion, Picker, TextField};
use crate::worktrees::Target;

/// Ages are shown to the minute, so the screen is drawn at least this often.
const MAX_FRAME_INTERVAL: Duration = Duration::from_secs(30);
const PREVIEW_LINES_PER_SCROLL: usize = 3;

type Context<'a> = ScreenContext<'a, Message>;

/// The results of the dashboard's jobs and the answers of its dialogs.
pub enum Message {
    PreviewLoaded {
        key: PreviewKey,
        content: Document,
    },
    ReplySubmitted {
        session: Box<Session>,
        text: String,
    },
    ReplySent {
        session_id: String,
    },
    StopConfirmed(Vec<Entry>),
    RestartConfirmed(Vec<Session>),
    TaskGoalSubmitted {
        target: Target,
        goal: String,
    },
    TaskCreated,
    /// `removals` need confirmation. `refusals` explain the marked rows that cannot be removed.
    RemovalsPlanned {
        removals: Vec<Removal>,
        refusals: Vec<String>,
    },
    RemovalsConfirmed(Vec<Removal>),
    CleanPlanned(CleanPlan),
    CleanConfirmed(CleanPlan),
}

/// The list of rows and the preview.
pub struct Dashboard {
    entries: Vec<Entry>,
    list_state: ListState,
    picker: Picker,
    is_filter_focused: bool,
    /// The marked entries, all of which are in `entries`.
    marks: HashSet<EntryKey>,
    /// The repositories that have moved or gone.
    missing_repo_ids: HashSet<RepoId>,
    pending_selection: Option<PendingSelection>,
    /// The entry that was selected at the last rebuild. It stands in for the selection while the
    /// filter matches nothing.
    anchor: Option<Entry>,
    latest_launch_id: Option<u64>,
    /// The reply that each session has not accepted, which the reply box offers again.
    unsent_replies: HashMap<String, String>,
    preview: Preview,
    seen_tracker: SeenTracker,
}

impl Dashboard {
    /// Creates a dashboard that selects `current_worktree` once the rows are listed.
    pub fn new(current_worktree: Option<&Path>) -> Self {
        Self {
            entries: Vec::new(),
            list_state: ListState::default(),
            picker: Picker::new(table::FILTER_PLACEHOLDER),
            is_filter_focused: false,
            marks: HashSet::new(),
            missing_repo_ids: HashSet::new(),
            pending_selection: current_worktree
                .map(|path| PendingSelection::Worktree(path.to_owned())),
            anchor: None,
            latest_launch_id: None,
            unsent_replies: HashMap::new(),
            preview: Preview::default(),
            seen_tracker: SeenTracker::default(),
        }
    }

    fn get_selected_entry(&self) -> Option<&Entry> {
        self.entries.get(self.picker.get_selected_index()?)
    }

    fn get_selected_row(&self) -> Option<&Row> {
        self.get_selected_entry()?.row.as_ref()
    }

    fn get_selected_session(&self) -> Option<&Session> {
        self.get_selected_entry()?.get_session()
    }

    /// Returns whether the selected session is running or can be restarted.
    fn can_attach(&self) -> bool {
        self.get_selected_session()
            .is_some_and(|session| session.exit_code.is_none())
    }

    fn require_selected_row(&self) -> Result<&Row> {
        self.get_selected_row().ok_or_else(|| {
            user_error(
                "no branch is selected",
                "Select a row that has a branch, or create one.",
            )
        })
    }

    /// Returns the contexts that depend on the kind of the selected entry.
    fn add_entry_contexts(&self, mut contexts: KeyContexts) -> KeyContexts {
        let mut is_missing = false;
        if let Some(entry) = self.get_selected_entry() {
            is_missing = self.missing_repo_ids.contains(&entry.repo_id);
            if entry.get_pending_launch().is_some() {
                contexts = contexts.enable(KeyContext::PendingLaunchSelected);
            }
            match entry.get_heading() {
                Some(_) if is_missing && self.marks.is_empty() => {
                    contexts = contexts.enable(KeyContext::MissingRepositorySelected);
                }
                Some(heading) if !heading.sections.is_empty() => {
                    contexts = contexts.enable(KeyContext::HeadingSelected);
                }
                _ => {}
            }
        }
        contexts
            .enable_if(
                self.can_attach(),
                KeyContext::RunningSessionSelected,
                "the selected row has no running background agent",
            )
            .enable_if(
                self.list_chosen_entries()
                    .into_iter()
                    .any(stop_actions::can_stop),
                KeyContext::AgentSelected,
                if self.marks.is_empty() {
                    "the selected row has no background agent"
                } else {
                    "no marked row has a background agent"
                },
            )
            .enable_if(
                !is_missing,
                KeyContext::RepositorySelected,
                "the selected repository cannot be opened",
            )
    }
}

impl Screen for Dashboard {
    type Message = Message;

    const COMMANDS: ScreenCommands<Self> = commands::COMMANDS;
    const LEGEND: Option<&'static str> =
        Some("* uncommitted   ↑↓ ahead of, behind its base   ! would conflict   3/7 task");

    fn get_key_contexts(&self) -> KeyContexts {
        if self.is_filter_focused {
            let reason = "this key is disabled while the filter has the focus";
            return KeyContexts::only(KeyContext::FilterInput)
                .enable_if(false, KeyContext::RepositorySelected, reason)
                .enable_if(false, KeyContext::Dashboard, reason);
        }

        // These only add ways to go back, so their keys need no reason while they are off.
        let mut contexts = KeyContexts::default();
        if self.preview.is_zoomed {
            contexts = contexts.enable(KeyContext::PreviewZoomed);
        }
        if !self.picker.filter.is_empty() {
            contexts = contexts.enable(KeyContext::FilterApplied);
        }
        if !self.marks.is_empty() {
            contexts = contexts.enable(KeyContext::RowsMarked);
        }
        self.add_entry_contexts(contexts)
            .enable(KeyContext::Dashboard)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, context: &Context) {
        layout::draw_dashboard(self, frame, area, context);
    }

    fn handle_message(&mut self, message: Message, context: &Context) -> Result<Effect> {
        match message {
            Message::PreviewLoaded { key, content } => self.preview.set_content(key, content),
            Message::ReplySubmitted { session, text } => {
                self.unsent_replies.insert(session.id.clone(), text.clone());
                session_actions::send_reply(context, *session, text);
            }
            Message::ReplySent { session_id } => {
                self.unsent_replies.remove(&session_id);
                self.preview.invalidate();
            }
            Message::StopConfirmed(entries) => {
                self.marks.clear();
                stop_actions::spawn_stop(context, &self.add_started_agents(entries));
            }
            Message::RestartConfirmed(sessions) => {
                session_actions::spawn_restart(context, sessions);
            }
            Message::TaskGoalSubmitted { target, goal } => {
                worktree_actions::spawn_task_creation(context, target, goal);
            }
            Message::TaskCreated => self.preview.select_tab(Tab::Task),
            Message::RemovalsPlanned { removals, refusals } => {
                return removal_actions::confirm_removals(context, removals, refusals);
            }
            Message::RemovalsConfirmed(removals) => {
                self.select_last_removal(&removals, context);
                self.marks.clear();
                removal_actions::spawn_removals(context, removals);
            }
            Message::CleanPlanned(plan) => {
                return Ok(removal_actions::confirm_clean(context, plan));
            }
            Message::CleanConfirmed(plan) => removal_actions::spawn_clean(context, plan),
        }
        Ok(Effect::None)
    }

    fn on_repo_event(&mut self, event: RepoEvent, context: &Context) -> Result<Effect> {
        match event {
            RepoEvent::RowsChanged => self.rebuild_entries(context),
            // Statuses are read while drawing.
            RepoEvent::StatusesChanged => {}
            RepoEvent::Loaded => return Ok(session_actions::confirm_restart(context)),
            // A worktree that is not listed by now no longer exists.
            RepoEvent::Refreshed => self.pending_selection = None,
        }
        Ok(Effect::None)
    }

    fn on_tick(&mut self, context: &Context) -> Option<Duration> {
        let entry = self
            .picker
            .get_selected_index()
            .map(|index| &self.entries[index]);
        let viewed_entry = entry.filter(|_| self.preview.is_visible());
        self.seen_tracker.observe_entry(viewed_entry, context);
        let reload_delay = entry.and_then(|entry| self.preview.load_if_due(context, entry));
        Some(reload_delay.unwrap_or(MAX_FRAME_INTERVAL))
    }

    fn move_cursor(&mut self, motion: Motion) {
        if self.preview.is_zoomed {
            self.preview.pager.scroll(motion);
        } else {
            self.pending_selection = None;
            self.picker.move_cursor(motion);
        }
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        self.is_filter_focused.then_some(&mut self.picker.filter)
    }

    fn on_input_changed(&mut self) {
        self.picker.apply_filter();
    }

    fn handle_click(&mut self, position: Position) {
        if self.preview.contains(position) {
            self.preview.handle_click(position);
        } else if !self.preview.is_zoomed {
            self.pending_selection = None;
            self.picker.handle_click(position);
        }
    }

    fn handle_scroll(&mut self, position: Position, motion: Motion) {
        if !self.preview.contains(position) {
            self.move_cursor(motion);
            return;
        }
        for _ in 0..PREVIEW_LINES_PER_SCROLL {
            self.preview.pager.scroll(motion);
        }
    }

    fn get_selected_target(&self) -> Result<Target> {
        Ok(self.require_selected_row()?.entry.to_target())
    }

    fn get_selected_repo_id(&self) -> Option<RepoId> {
        let entry = self.get_selected_entry().or(self.anchor.as_ref())?;
        Some(entry.repo_id.clone())
    }

    fn get_focus(&self) -> Option<Focus> {
        let visible_indices = self.picker.get_visible_indices();
        let visible_rows = visible_indices.filter_map(|index| self.entries[index].row.as_ref());
        Some(Focus {
            selected: self.get_selected_row().map(|row| row.id.clone()),
            visible: visible_rows.map(|row| row.id.clone()).collect(),
        })
    }

    fn select_worktree(&mut self, path: PathBuf) {
        // The refresh that follows lists the row, and rebuilds the entries without the filter.
        self.pending_selection = Some(PendingSelection::Worktree(path));
        self.is_filter_focused = false;
        self.picker.clear_filter();
    }
}

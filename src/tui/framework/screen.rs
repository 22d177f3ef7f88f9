//! The interface between a screen and the application.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::{RepoId, RepoScope, ScreenCommands, ScreenContext};
use crate::commands::KeyContexts;
use crate::status::Focus;
use crate::tui::route::Route;
use crate::tui::widgets::{Motion, TextField};
use crate::worktrees::Target;

/// The identity of one open screen. An id is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScreenId(u64);

impl ScreenId {
    /// Returns an id that no other screen has.
    pub fn generate() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(NEXT_ID.fetch_add(1, Ordering::Relaxed))
    }
}

/// A change that a screen, or one of its jobs, asks the application to make.
#[must_use]
pub enum Effect {
    None,
    /// Opens a screen on top of the stack.
    Open(Route),
    /// Closes the requesting screen.
    Close,
    /// Closes the command palette and runs a command on the screen below it, unless that screen's
    /// selected row has changed since the palette was opened.
    CloseAndExecute(String),
    /// Runs a command on the top screen.
    Execute(&'static str),
    /// Closes the requesting screen and all screens between it and the dashboard, and selects the
    /// worktree at this path there.
    ReturnToDashboard(Option<PathBuf>),
    /// Changes which repositories the dashboard shows. `RepoEvent::RowsChanged` follows.
    SetScope(RepoScope),
    Quit,
}

/// How a screen is composed with the screens below it.
#[derive(Clone, Copy, PartialEq)]
pub enum Presentation {
    /// The screen hides everything below it.
    FullScreen,
    /// The screen is drawn over the dimmed screen below it.
    Dialog,
    /// The screen is drawn over the dimmed dashboard, and hides the screens in between.
    DialogOverDashboard,
}

/// A change in the state of a screen's repository. The root screen gets those of all repositories.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RepoEvent {
    /// The rows, their runs, the sessions or the shown repositories changed.
    RowsChanged,
    /// Row statuses or conflicts changed.
    StatusesChanged,
    /// The first listing of the repository that gwt was started in is complete.
    Loaded,
    /// The listing that follows an operation is complete.
    Refreshed,
}

/// A screen or dialog. It owns its view state and reads repository state from its context.
///
/// All methods run on the UI thread, so they must not run git or read files. Such work belongs in
/// a job, whose results arrive in [`Screen::handle_message`].
pub trait Screen: Send + Sized + 'static {
    /// The results of the screen's jobs and the answers of its dialogs.
    type Message: Send + 'static;

    /// The commands that the screen handles.
    const COMMANDS: ScreenCommands<Self>;

    /// How the screen is composed with the screens below it.
    const PRESENTATION: Presentation = Presentation::FullScreen;

    /// The explanation of the screen's symbols, which is shown at the top of its help.
    const LEGEND: Option<&'static str> = None;

    /// Returns the key contexts in the current state.
    fn get_key_contexts(&self) -> KeyContexts;

    /// Draws the screen in `area`.
    fn draw(&self, frame: &mut Frame, area: Rect, context: &ScreenContext<Self::Message>);

    /// Handles the result of a job or the answer of a dialog.
    fn handle_message(
        &mut self,
        _message: Self::Message,
        _context: &ScreenContext<Self::Message>,
    ) -> Result<Effect> {
        Ok(Effect::None)
    }

    /// Runs once, after the screen is pushed on the stack.
    fn on_open(&mut self, _context: &ScreenContext<Self::Message>) -> Result<Effect> {
        Ok(Effect::None)
    }

    /// Runs after the repository's state changes, whether or not the screen is on top.
    fn on_repo_event(
        &mut self,
        _event: RepoEvent,
        _context: &ScreenContext<Self::Message>,
    ) -> Result<Effect> {
        Ok(Effect::None)
    }

    /// Runs on the top screen after each frame, to start the jobs that the visible content needs.
    ///
    /// Returns the maximum delay until the next frame.
    fn on_tick(&mut self, _context: &ScreenContext<Self::Message>) -> Option<Duration> {
        None
    }

    /// Moves the cursor or scrolls.
    fn move_cursor(&mut self, _motion: Motion) {}

    /// Returns the text field that has the focus.
    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        None
    }

    /// Runs after the user edits the focused field.
    fn on_input_changed(&mut self) {}

    /// Handles a click of the left mouse button.
    fn handle_click(&mut self, _position: Position) {}

    /// Handles a step of the mouse wheel.
    fn handle_scroll(&mut self, _position: Position, motion: Motion) {
        self.move_cursor(motion);
    }

    /// Returns whether the screen has become obsolete, in which case the application closes it.
    fn is_finished(&self) -> bool {
        false
    }

    /// Returns the branch or worktree that user-defined and per-agent commands operate on.
    fn get_selected_target(&self) -> Result<Target> {
        bail!("this screen has no selected branch")
    }

    /// Returns the repository of the selected row, if the screen shows several.
    ///
    /// The screen's commands, ticks and drawing, the screens that it opens, and the keymap then
    /// belong to that repository. A message or an event still arrives with the context of the
    /// repository that it is from.
    fn get_selected_repo_id(&self) -> Option<RepoId> {
        None
    }

    /// Returns the rows whose status the monitor must compute first.
    fn get_focus(&self) -> Option<Focus> {
        None
    }

    /// Selects the worktree at `path` as soon as it is listed.
    fn select_worktree(&mut self, _path: PathBuf) {}
}

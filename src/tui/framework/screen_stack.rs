//! The open screens, with their message types erased.
//!
//! Each screen has a typed mailbox. A job puts its message there and sends only the screen's id to
//! the event loop, so no message or screen is ever downcast.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::{Result, bail};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::jobs::Envelope;
use super::{
    AppState, Effect, Presentation, RepoEvent, RepoId, Screen, ScreenAddress, ScreenContext,
    ScreenId,
};
use crate::commands::KeyContexts;
use crate::status::Focus;
use crate::tui::widgets::{Motion, TextField};
use crate::worktrees::Target;

/// The object-safe form of [`Screen`], which documents the methods that both have.
pub trait OpenScreen: Send {
    /// Returns the screen's id.
    fn id(&self) -> ScreenId;
    /// Returns the repository of the selected row, or else the one that the screen was opened for.
    fn get_repo_id(&self) -> RepoId;
    /// Runs one of the screen's own commands.
    fn run_command(&mut self, command_id: &str, state: &AppState) -> Result<Effect>;
    /// Handles the oldest message in the screen's mailbox. Returns the repository that it is from.
    fn receive_message(&mut self, state: &AppState) -> Result<Option<(RepoId, Effect)>>;
    fn get_presentation(&self) -> Presentation;
    fn get_legend(&self) -> Option<&'static str>;
    fn get_key_contexts(&self) -> KeyContexts;
    fn draw(&self, frame: &mut Frame, area: Rect, state: &AppState);
    fn on_open(&mut self, state: &AppState) -> Result<Effect>;
    fn on_repo_event(
        &mut self,
        repo_id: &RepoId,
        event: RepoEvent,
        state: &AppState,
    ) -> Result<Effect>;
    fn on_tick(&mut self, state: &AppState) -> Option<Duration>;
    fn move_cursor(&mut self, motion: Motion);
    fn get_focused_field(&mut self) -> Option<&mut TextField>;
    fn on_input_changed(&mut self);
    fn handle_click(&mut self, position: Position);
    fn handle_scroll(&mut self, position: Position, motion: Motion);
    fn is_finished(&self) -> bool;
    fn get_selected_target(&self) -> Result<Target>;
    fn get_focus(&self) -> Option<Focus>;
    fn select_worktree(&mut self, path: PathBuf);
}

impl dyn OpenScreen {
    /// Gives `screen` an id and a mailbox, and binds it to a repository.
    pub fn wrap<S: Screen>(screen: S, repo_id: RepoId) -> Box<Self> {
        let (sender, mailbox) = channel();
        Box::new(ScreenAdapter {
            screen,
            address: ScreenAddress::new(ScreenId::generate(), repo_id, sender),
            mailbox,
        })
    }
}

struct ScreenAdapter<S: Screen> {
    screen: S,
    address: ScreenAddress<S::Message>,
    mailbox: Receiver<(RepoId, Envelope<S::Message>)>,
}

impl<S: Screen> ScreenAdapter<S> {
    fn create_context<'a>(
        &self,
        state: &'a AppState,
        repo_id: &RepoId,
    ) -> ScreenContext<'a, S::Message> {
        ScreenContext::new(state, &self.address).for_repository(repo_id)
    }

    fn create_selection_context<'a>(&self, state: &'a AppState) -> ScreenContext<'a, S::Message> {
        self.create_context(state, &self.get_repo_id())
    }
}

impl<S: Screen> OpenScreen for ScreenAdapter<S> {
    fn id(&self) -> ScreenId {
        self.address.screen_id
    }

    fn get_repo_id(&self) -> RepoId {
        let selected_id = self.screen.get_selected_repo_id();
        selected_id.unwrap_or_else(|| self.address.repo_id.clone())
    }

    fn run_command(&mut self, command_id: &str, state: &AppState) -> Result<Effect> {
        let mut commands = S::COMMANDS.iter().flat_map(|group| group.commands);
        let Some(command) = commands.find(|command| command.id == command_id) else {
            bail!("the command {command_id} is not available on this screen");
        };
        let context = self.create_selection_context(state);
        (command.handler)(&mut self.screen, &context)
    }

    fn receive_message(&mut self, state: &AppState) -> Result<Option<(RepoId, Effect)>> {
        let Ok((repo_id, envelope)) = self.mailbox.try_recv() else {
            return Ok(None);
        };
        let Some(message) = envelope.open() else {
            return Ok(None);
        };
        let context = self.create_context(state, &repo_id);
        let effect = self.screen.handle_message(message, &context)?;
        Ok(Some((repo_id, effect)))
    }

    fn get_presentation(&self) -> Presentation {
        S::PRESENTATION
    }

    fn get_legend(&self) -> Option<&'static str> {
        S::LEGEND
    }

    fn get_key_contexts(&self) -> KeyContexts {
        self.screen.get_key_contexts()
    }

    fn draw(&self, frame: &mut Frame, area: Rect, state: &AppState) {
        self.screen
            .draw(frame, area, &self.create_selection_context(state));
    }

    fn on_open(&mut self, state: &AppState) -> Result<Effect> {
        self.screen.on_open(&self.create_selection_context(state))
    }

    fn on_repo_event(
        &mut self,
        repo_id: &RepoId,
        event: RepoEvent,
        state: &AppState,
    ) -> Result<Effect> {
        self.screen
            .on_repo_event(event, &self.create_context(state, repo_id))
    }

    fn on_tick(&mut self, state: &AppState) -> Option<Duration> {
        self.screen.on_tick(&self.create_selection_context(state))
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.screen.move_cursor(motion);
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        self.screen.get_focused_field()
    }

    fn on_input_changed(&mut self) {
        self.screen.on_input_changed();
    }

    fn handle_click(&mut self, position: Position) {
        self.screen.handle_click(position);
    }

    fn handle_scroll(&mut self, position: Position, motion: Motion) {
        self.screen.handle_scroll(position, motion);
    }

    fn is_finished(&self) -> bool {
        self.screen.is_finished()
    }

    fn get_selected_target(&self) -> Result<Target> {
        self.screen.get_selected_target()
    }

    fn get_focus(&self) -> Option<Focus> {
        self.screen.get_focus()
    }

    fn select_worktree(&mut self, path: PathBuf) {
        self.screen.select_worktree(path);
    }
}

/// The open screens, from the root to the top. The root screen is never closed.
pub struct ScreenStack {
    screens: Vec<Box<dyn OpenScreen>>,
}

impl ScreenStack {
    /// Creates a stack that contains only `root`.
    pub fn new(root: Box<dyn OpenScreen>) -> Self {
        Self {
            screens: vec![root],
        }
    }

    /// Returns the root screen.
    pub fn root(&mut self) -> &mut dyn OpenScreen {
        &mut *self.screens[0]
    }

    /// Returns the screen that receives input.
    pub fn top(&mut self) -> &mut dyn OpenScreen {
        let top_index = self.screens.len() - 1;
        &mut *self.screens[top_index]
    }

    /// Returns the screen with `id`, or `None` if it has been closed.
    pub fn find(&mut self, id: ScreenId) -> Option<&mut dyn OpenScreen> {
        let index = self.find_index(id)?;
        Some(&mut *self.screens[index])
    }

    fn find_index(&self, id: ScreenId) -> Option<usize> {
        self.screens.iter().position(|screen| screen.id() == id)
    }

    /// Returns the ids of the root and of the screens above it that show a repository.
    pub fn list_ids(&self, repo_id: &RepoId) -> Vec<ScreenId> {
        self.screens
            .iter()
            .enumerate()
            .filter(|(index, screen)| *index == 0 || screen.get_repo_id() == *repo_id)
            .map(|(_, screen)| screen.id())
            .collect()
    }

    /// Puts `screen` on top.
    pub fn push(&mut self, screen: Box<dyn OpenScreen>) {
        self.screens.push(screen);
    }

    /// Closes the screen with `id`, which need not be on top.
    pub fn close(&mut self, id: ScreenId) {
        if let Some(index @ 1..) = self.find_index(id) {
            self.screens.remove(index);
        }
    }

    /// Closes the screen with `id` and all screens between it and the root.
    pub fn close_down_to_root(&mut self, id: ScreenId) {
        if let Some(index @ 1..) = self.find_index(id) {
            self.screens.drain(1..=index);
        }
    }

    /// Closes the screens that have become obsolete.
    pub fn close_finished(&mut self) {
        let root_id = self.screens[0].id();
        self.screens
            .retain(|screen| screen.id() == root_id || !screen.is_finished());
    }

    /// Closes all screens except the root.
    pub fn close_all(&mut self) {
        self.screens.truncate(1);
    }

    /// Returns the visible screens in drawing order.
    pub fn list_visible(&self) -> Vec<&dyn OpenScreen> {
        let first_index = self
            .screens
            .iter()
            .rposition(|screen| screen.get_presentation() != Presentation::Dialog)
            .unwrap_or(0);
        let mut visible: Vec<&dyn OpenScreen> = Vec::new();
        if self.screens[first_index].get_presentation() == Presentation::DialogOverDashboard {
            visible.push(&*self.screens[0]);
        }
        for screen in &self.screens[first_index..] {
            visible.push(&**screen);
        }
        visible
    }
}

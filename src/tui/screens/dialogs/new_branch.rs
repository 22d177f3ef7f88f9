//! The name of a new branch, which is validated as it is typed, and its base.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};

use crate::commands::{KeyContext, KeyContexts};
use crate::git::{check_branch_name, validate_branch_name};
use crate::status::RowList;
use crate::text::truncate_end;
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, RepoScope, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::Route;
use crate::tui::theme;
use crate::tui::widgets::{BasePicker, Motion, TextField, draw_dialog};
use crate::worktrees::{RepoSnapshot, Target};

const MAX_VISIBLE_BASES: usize = 8;

const COMMANDS: ScreenCommands<NewBranchDialog> = &[CommandGroup {
    category: "New branch",
    context: Some(KeyContext::NewBranchDialog),
    commands: &[
        Command {
            id: "newBranch.accept",
            title: "Continue to the wizard",
            keys: "enter",
            hint: "next",
            handler: |dialog, _| dialog.open_wizard(),
        },
        Command {
            id: "newBranch.switch",
            title: "Switch between name and base",
            keys: "tab shift-tab",
            hint: "name or base",
            handler: |dialog, _| {
                dialog.is_base_focused = !dialog.is_base_focused;
                Ok(Effect::None)
            },
        },
        Command {
            id: "newBranch.cancel",
            title: "Cancel",
            keys: "esc",
            hint: "cancel",
            handler: |_, _| Ok(Effect::Close),
        },
    ],
}];

/// A dialog that asks for the name and the base of a new branch.
pub struct NewBranchDialog {
    snapshot: Arc<RepoSnapshot>,
    name_field: TextField,
    bases: BasePicker,
    is_base_focused: bool,
}

impl NewBranchDialog {
    /// Creates a dialog whose name field contains `name`.
    pub fn new(row_list: &RowList, name: &str, suggested_base: Option<String>) -> Self {
        let mut name_field = TextField::new("such as fix/login");
        name_field.set_text(name);

        let placeholder = "↑↓ select, or tab and type a branch, tag or commit";
        Self {
            snapshot: Arc::clone(&row_list.snapshot),
            name_field,
            bases: BasePicker::new(row_list, suggested_base, placeholder),
            is_base_focused: false,
        }
    }

    fn open_wizard(&self) -> Result<Effect> {
        let name = self.get_name();
        check_branch_name(&name)?;
        let base = if self.bases.is_default_selected() || self.has_existing_branch() {
            None
        } else {
            self.bases.get_base()
        };
        Ok(Effect::Open(Route::LaunchWizard {
            target: Target::Branch { name, base },
            agent_id: None,
        }))
    }

    fn get_name(&self) -> String {
        self.name_field.get_text().trim().to_owned()
    }

    /// Returns whether a local or remote branch has the typed name.
    fn has_existing_branch(&self) -> bool {
        let name = self.get_name();
        let refs = &self.snapshot.refs;
        refs.find_branch(&name).is_some()
            || refs
                .remote
                .values()
                .any(|branch| branch.local_name() == name)
    }

    /// Returns the line under the name, which says what the name will do.
    fn build_feedback(&self) -> Span<'static> {
        if self.name_field.is_empty() {
            return Span::default();
        }
        if let Err(error) = validate_branch_name(&self.get_name()) {
            return Span::styled(error.to_string(), theme::ERROR);
        }
        if self.has_existing_branch() {
            return Span::styled("already exists, and is opened unchanged", theme::WARNING);
        }
        match self.bases.get_base() {
            Some(base) => Span::styled(format!("starts from {base}"), theme::DIM),
            None => Span::default(),
        }
    }
}

impl Screen for NewBranchDialog {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::NewBranchDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, context: &ScreenContext<Infallible>) {
        let title = match context.get_scope() {
            RepoScope::Current => "New branch".to_owned(),
            RepoScope::All => format!("New branch in {}", context.repository().name),
        };
        let row_count = 3 + (self.bases.count_bases() + 1).min(MAX_VISIBLE_BASES);
        let inner_area = draw_dialog(frame, area, &title, row_count);
        let [name_area, feedback_area, base_area, list_area] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Length(1),
            Constraint::Length(1),
            Constraint::Fill(1),
        ])
        .areas(inner_area);

        self.name_field.draw(
            frame,
            name_area,
            build_label("Name  ", !self.is_base_focused),
        );
        let feedback = self.build_feedback();
        let text = truncate_end(
            &format!("      {}", feedback.content),
            inner_area.width.into(),
        );
        frame.render_widget(Line::styled(text, feedback.style), feedback_area);

        let base_label = build_label("Base  ", self.is_base_focused);
        self.bases.picker.filter.draw(frame, base_area, base_label);
        self.bases.draw_list(frame, list_area);
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.bases.picker.move_cursor(motion);
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        if self.is_base_focused {
            Some(&mut self.bases.picker.filter)
        } else {
            Some(&mut self.name_field)
        }
    }

    fn on_input_changed(&mut self) {
        if self.is_base_focused {
            self.bases.picker.apply_filter();
        }
    }

    fn handle_click(&mut self, position: Position) {
        self.bases.picker.handle_click(position);
    }
}

fn build_label(text: &'static str, is_focused: bool) -> Span<'static> {
    let style = if is_focused {
        theme::ACCENT
    } else {
        theme::DIM
    };
    Span::styled(text, style)
}

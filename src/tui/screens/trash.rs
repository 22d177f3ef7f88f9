//! The entries of the trash, which can be restored or deleted permanently.

use anyhow::{Context, Result, ensure};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::commands::{KeyContext, KeyContexts, Severity};
use crate::context::RepoContext;
use crate::operations::trash::{empty_trash, format_remaining_time};
use crate::store::get_elapsed_secs;
use crate::text::{format_byte_size, format_relative_time, pad_to_width, pluralize};
use crate::tui::actions::restore::spawn_restore;
use crate::tui::framework::{
    Command, CommandGroup, Effect, JobGroup, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::Prompt;
use crate::tui::theme;
use crate::tui::widgets::{Motion, Picker, PickerItem, draw_panel};
use crate::worktrees::trash::{self, TrashEntry};

/// The width of the columns after the name.
const DETAILS_WIDTH: usize = 36;
const MIN_NAME_WIDTH: usize = 14;
const MAX_NAME_WIDTH: usize = 50;

const COMMANDS: ScreenCommands<TrashScreen> = &[CommandGroup {
    category: "Trash",
    context: Some(KeyContext::Trash),
    commands: &[
        Command {
            id: "trash.restore",
            title: "Restore the entry",
            keys: "enter u",
            hint: "restore",
            handler: |screen, context| screen.restore_entry(context),
        },
        Command {
            id: "trash.empty",
            title: "Permanently delete all entries",
            keys: "D",
            hint: "empty",
            handler: |screen, context| screen.confirm_emptying(context),
        },
        Command {
            id: "trash.close",
            title: "Back",
            keys: "esc q",
            hint: "back",
            handler: |_, _| Ok(Effect::Close),
        },
    ],
}];

type TrashContext<'a> = ScreenContext<'a, TrashMessage>;

/// The result of one of the trash screen's jobs or dialogs.
pub enum TrashMessage {
    /// The size in bytes of the next entry has been computed.
    SizeComputed(u64),
    /// The user has confirmed that the trash is to be emptied.
    EmptyingConfirmed,
}

/// The screen that lists the trash.
pub struct TrashScreen {
    entries: Vec<TrashEntry>,
    /// The sizes in bytes of the first entries, as far as they have been computed.
    sizes: Vec<u64>,
    picker: Picker,
    size_jobs: JobGroup,
}

impl TrashScreen {
    /// Lists the entries. Their sizes are computed once the screen is open.
    pub fn load(context: &RepoContext) -> Result<Self> {
        let entries = trash::list_entries(&context.repo);
        let items = entries.iter().map(|entry| PickerItem::new(&entry.name));
        let mut picker = Picker::new("");
        picker.set_items(items.collect(), None);
        Ok(Self {
            entries,
            sizes: Vec::new(),
            picker,
            size_jobs: JobGroup::default(),
        })
    }

    fn restore_entry(&self, context: &TrashContext) -> Result<Effect> {
        let index = self
            .picker
            .get_selected_index()
            .context("the trash is empty")?;
        spawn_restore(context, Some(self.entries[index].id.clone()));
        Ok(Effect::None)
    }

    fn confirm_emptying(&self, context: &TrashContext) -> Result<Effect> {
        ensure!(!self.entries.is_empty(), "the trash is empty");
        let removals = pluralize(self.entries.len(), "removal");
        let prompt = Prompt {
            title: "Empty the trash?".into(),
            body: format!("The trash has {removals}. A deleted one cannot be restored."),
            question: "Delete all entries permanently?".into(),
        };
        Ok(context.confirm(prompt, TrashMessage::EmptyingConfirmed))
    }

    fn build_entry_line(&self, index: usize, width: usize) -> Line<'static> {
        let entry = &self.entries[index];
        let size = match (&entry.worktree, self.sizes.get(index)) {
            (None, _) => "branch".into(),
            (Some(_), Some(bytes)) => format_byte_size(*bytes),
            (Some(_), None) => String::new(),
        };
        let age = format_relative_time(get_elapsed_secs(entry.removed_at));
        let details = format!(
            " {age:<9} {size:>9}  kept for {}",
            format_remaining_time(entry)
        );
        let name_width = width
            .saturating_sub(DETAILS_WIDTH)
            .clamp(MIN_NAME_WIDTH, MAX_NAME_WIDTH);
        Line::from(vec![
            pad_to_width(&entry.name, name_width).into(),
            Span::styled(details, theme::DIM),
        ])
    }
}

impl Screen for TrashScreen {
    type Message = TrashMessage;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::Trash)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &TrashContext) {
        let title = format!(" Trash ─ {} ", format_byte_size(self.sizes.iter().sum()));
        let inner_area = draw_panel(frame, area, Line::styled(title, theme::STRONG));
        if self.entries.is_empty() {
            let notice = "The trash is empty. What you remove is kept here.";
            frame.render_widget(Line::styled(notice, theme::DIM), inner_area);
        }
        self.picker.draw(frame, inner_area, |index, width| {
            self.build_entry_line(index, width)
        });
    }

    fn on_open(&mut self, context: &TrashContext) -> Result<Effect> {
        let entries = self.entries.clone();
        self.size_jobs.spawn(context, move |job| {
            for entry in entries {
                job.token().check()?;
                job.send(TrashMessage::SizeComputed(entry.compute_size()));
            }
            Ok(())
        });
        Ok(Effect::None)
    }

    fn handle_message(&mut self, message: TrashMessage, context: &TrashContext) -> Result<Effect> {
        match message {
            TrashMessage::SizeComputed(bytes) => {
                self.sizes.push(bytes);
                Ok(Effect::None)
            }
            TrashMessage::EmptyingConfirmed => {
                context.spawn_operation(|job, _| {
                    let outcome = empty_trash(&job.repo)?;
                    job.show_message(Severity::Info, &outcome.to_string());
                    Ok(())
                });
                Ok(Effect::Close)
            }
        }
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.picker.move_cursor(motion);
    }

    fn handle_click(&mut self, position: Position) {
        self.picker.handle_click(position);
    }
}

//! A searchable list of the commands that are available on the screen below.

use std::convert::Infallible;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};

use crate::commands::{CommandInfo, KeyContext, KeyContexts, rank_commands};
use crate::text::pad_to_width;
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::PaletteEntry;
use crate::tui::theme;
use crate::tui::widgets::{Motion, Picker, PickerItem, TextField, draw_dialog};

const MAX_VISIBLE_ENTRIES: usize = 16;
const KEY_WIDTH: usize = 9;
const ID_WIDTH: usize = 22;
/// The ids are omitted in a dialog of at most this width.
const NARROW_WIDTH: usize = 60;

const COMMANDS: ScreenCommands<CommandPalette> = &[CommandGroup {
    category: "Commands",
    context: Some(KeyContext::CommandPalette),
    commands: &[
        Command {
            id: "palette.run",
            title: "Run the command",
            keys: "enter",
            hint: "run",
            handler: |palette, _| palette.run_selected(),
        },
        Command {
            id: "palette.close",
            title: "Close",
            keys: "esc",
            hint: "close",
            handler: |_, _| Ok(Effect::Close),
        },
    ],
}];

/// A command that the palette can list.
struct Candidate {
    entry: PaletteEntry,
    /// Why the command cannot run on the selected row or step.
    disabled_reason: Option<&'static str>,
}

/// A dialog that finds a command by its id, its title or a synonym, and runs it.
pub struct CommandPalette {
    candidates: Vec<Candidate>,
    query_field: TextField,
    /// The index in `candidates` of each item of `picker`.
    matches: Vec<usize>,
    picker: Picker,
}

impl CommandPalette {
    /// Creates a palette that lists `entries`.
    pub fn new(entries: Vec<PaletteEntry>) -> Self {
        let candidates = entries.into_iter().map(|entry| Candidate {
            entry,
            disabled_reason: None,
        });
        let mut palette = Self {
            candidates: candidates.collect(),
            query_field: TextField::new("type to find a command"),
            matches: Vec::new(),
            picker: Picker::new(""),
        };
        palette.update_matches();
        palette
    }

    /// Adds disabled `commands`, which are listed with their reason if they match the query.
    pub fn with_disabled(mut self, commands: Vec<(CommandInfo, &'static str)>) -> Self {
        for (info, reason) in commands {
            let entry = PaletteEntry {
                title: info.metadata.title.unwrap_or_else(|| info.id.clone()),
                id: info.id,
                key: String::new(),
            };
            self.candidates.push(Candidate {
                entry,
                disabled_reason: Some(reason),
            });
        }
        self
    }

    fn update_matches(&mut self) {
        let query = self.query_field.get_text();
        let entries = self.candidates.iter().map(|candidate| &candidate.entry);
        self.matches = rank_commands(&query, entries.map(|entry| (&*entry.id, &*entry.title)));
        if query.trim().is_empty() {
            self.matches
                .retain(|index| self.candidates[*index].disabled_reason.is_none());
        }
        let items = self.matches.iter().map(|_| PickerItem::new("")).collect();
        self.picker.set_items(items, Some(0));
    }

    fn get_selected(&self) -> Option<&Candidate> {
        let index = self.matches.get(self.picker.get_selected_index()?)?;
        self.candidates.get(*index)
    }

    /// Runs the selected command. If nothing matches, the query is used as the id.
    fn run_selected(&self) -> Result<Effect> {
        let command_id = match self.get_selected() {
            Some(candidate) => candidate.entry.id.clone(),
            None => self.query_field.get_text().trim().to_owned(),
        };
        Ok(Effect::CloseAndExecute(command_id))
    }
}

impl Screen for CommandPalette {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::CommandPalette)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let row_count = self.candidates.len().min(MAX_VISIBLE_ENTRIES) + 1;
        let inner_area = draw_dialog(frame, area, "Commands", row_count);
        let [filter_area, list_area] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inner_area);
        self.query_field
            .draw(frame, filter_area, Span::styled(": ", theme::ACCENT));
        if self.matches.is_empty() {
            frame.render_widget(Line::styled("  Nothing matches.", theme::DIM), list_area);
        }
        self.picker.draw(frame, list_area, |index, width| {
            let candidate = &self.candidates[self.matches[index]];
            match candidate.disabled_reason {
                Some(reason) => {
                    let text = format!("{} ({reason})", candidate.entry.title);
                    Line::from(Span::styled(pad_to_width(&text, width), theme::DIM))
                }
                None => build_entry_line(&candidate.entry, width),
            }
        });
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.picker.move_cursor(motion);
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.query_field)
    }

    fn on_input_changed(&mut self) {
        self.update_matches();
    }

    fn handle_click(&mut self, position: Position) {
        self.picker.handle_click(position);
    }
}

fn build_entry_line(entry: &PaletteEntry, width: usize) -> Line<'static> {
    let id_width = if width > NARROW_WIDTH { ID_WIDTH } else { 0 };
    let title_width = width.saturating_sub(id_width + KEY_WIDTH + 1);
    Line::from(vec![
        Span::raw(pad_to_width(&entry.title, title_width)),
        Span::raw(format!(" {}", pad_to_width(&entry.key, KEY_WIDTH))),
        Span::styled(pad_to_width(&entry.id, id_width), theme::DIM),
    ])
}

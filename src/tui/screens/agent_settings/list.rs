//! The list of the entries of both tools.json files.

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span, Text};
use serde_json::{Value, json};

use super::get_layer_label;
use crate::agents::AgentCatalog;
use crate::commands::{KeyContext, KeyContexts, Severity};
use crate::config::tools::{EntryChange, ToolsDocument};
use crate::config::{ConfigFileKind, ConfigLayer};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::operations::edit_agent::{EditableFile, OriginalEntry, load_editable_files};
use crate::text::{Redaction, pad_to_width, truncate_end};
use crate::tui::actions::user_config::{reload_config, spawn_editor};
use crate::tui::framework::{Command, CommandGroup, Effect, Screen, ScreenCommands, ScreenContext};
use crate::tui::route::{AgentFormRoute, Prompt, Route, SavedEntry};
use crate::tui::theme;
use crate::tui::widgets::{Motion, Picker, PickerItem, TextField, draw_panel, wrap_paragraph};

const CATEGORY: &str = "Custom agents";
const MAX_COLUMN_WIDTH: usize = 28;

const COMMANDS: ScreenCommands<AgentList> = &[
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::AgentList),
        commands: &[
            Command {
                id: "agents.edit",
                title: "Edit the agent",
                keys: "enter e",
                hint: "edit",
                handler: |list, context| list.edit_entry(context),
            },
            Command {
                id: "agents.add",
                title: "Add an agent",
                keys: "a n",
                hint: "add",
                handler: |list, context| list.add_entry(context),
            },
            Command {
                id: "agents.copy",
                title: "Copy the agent",
                keys: "c",
                hint: "copy",
                handler: |list, context| list.copy_entry(context),
            },
            Command {
                id: "agents.delete",
                title: "Delete the agent",
                keys: "d delete",
                hint: "delete",
                handler: |list, context| list.confirm_deletion(context),
            },
            Command {
                id: "agents.close",
                title: "Back",
                keys: "esc q",
                hint: "back",
                handler: |_, _| Ok(Effect::Close),
            },
            Command {
                id: "agents.editFile",
                title: "Open the agent's file in your editor",
                keys: "ctrl-e",
                hint: "editor",
                handler: |list, context| list.edit_file(context),
            },
            Command {
                id: "agents.filter",
                title: "Filter the agents",
                keys: "/",
                hint: "",
                handler: |list, _| list.set_filter_focus(true),
            },
        ],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::AgentListFilter),
        commands: &[
            Command {
                id: "agents.keepFilter",
                title: "Keep the filter",
                keys: "enter tab",
                hint: "keep",
                handler: |list, _| list.set_filter_focus(false),
            },
            Command {
                id: "agents.clearFilter",
                title: "Clear the filter",
                keys: "esc",
                hint: "clear",
                handler: |list, _| {
                    list.picker.clear_filter();
                    list.set_filter_focus(false)
                },
            },
        ],
    },
];

type ListContext<'a> = ScreenContext<'a, ListMessage>;

/// The result of one of the list's jobs or dialogs.
pub enum ListMessage {
    /// The files may have changed. The entry is the one to select afterwards.
    Reload(Option<SavedEntry>),
    /// The files have been read again.
    Loaded {
        files: Vec<EditableFile>,
        entry_to_select: Option<SavedEntry>,
    },
    /// The user has confirmed the deletion of an entry.
    DeletionConfirmed {
        document: Box<ToolsDocument>,
        index: usize,
    },
}

/// An entry of one of the files.
#[derive(Clone, Copy)]
struct EntryRef<'a> {
    document: &'a ToolsDocument,
    index: usize,
}

impl<'a> EntryRef<'a> {
    fn value(self) -> &'a Value {
        &self.document.entries[self.index]
    }

    /// Returns the string at `key`, or an empty string if there is none.
    fn get_string(self, key: &str) -> &'a str {
        self.value()[key].as_str().unwrap_or_default()
    }

    fn layer(self) -> ConfigLayer {
        self.document.file.layer()
    }
}

/// The screen that lists the custom agents.
pub struct AgentList {
    files: Vec<EditableFile>,
    /// Its indices are those of [`Self::iter_entries`].
    picker: Picker,
    is_filter_focused: bool,
}

impl AgentList {
    /// Reads both tools.json files.
    pub fn load(context: &RepoContext) -> Result<Self> {
        let mut list = Self {
            files: Vec::new(),
            picker: Picker::new("type to filter"),
            is_filter_focused: false,
        };
        list.set_files(load_editable_files(&context.paths), None);
        Ok(list)
    }

    fn set_files(&mut self, files: Vec<EditableFile>, entry_to_select: Option<SavedEntry>) {
        self.files = files;
        let selected_index = entry_to_select.and_then(|saved| {
            self.iter_entries()
                .position(|entry| entry.layer() == saved.layer && entry.value()["id"] == saved.id)
        });
        let items = self.iter_entries().map(|entry| PickerItem {
            text: format!(
                "{} {}",
                entry.get_string("id"),
                entry.get_string("displayName")
            ),
            section: get_layer_label(entry.layer()),
        });
        let items = items.collect();
        self.picker.set_items(items, selected_index);
    }

    fn iter_entries(&self) -> impl Iterator<Item = EntryRef<'_>> {
        let documents = self
            .files
            .iter()
            .filter_map(|file| file.document.as_ref().ok());
        documents.flat_map(|document| {
            (0..document.entries.len()).map(move |index| EntryRef { document, index })
        })
    }

    fn get_selected_entry(&self) -> Result<EntryRef<'_>> {
        self.picker
            .get_selected_index()
            .and_then(|index| self.iter_entries().nth(index))
            .ok_or_else(|| user_error("no agent is selected", "Add one first."))
    }

    fn set_filter_focus(&mut self, is_focused: bool) -> Result<Effect> {
        self.is_filter_focused = is_focused;
        Ok(Effect::None)
    }

    /// Returns the route of a form for a new entry in the global file.
    fn build_form_route(&self, context: &ListContext) -> Box<AgentFormRoute> {
        Box::new(AgentFormRoute {
            files: self.files.clone(),
            layer: ConfigLayer::Global,
            index: None,
            entry: json!({ "id": "", "displayName": "", "type": "command" }),
            original: None,
            reply: context.create_reply(|saved_entry| Some(ListMessage::Reload(saved_entry))),
        })
    }

    /// Returns the route of a form for the selected entry.
    fn build_selected_form_route(&self, context: &ListContext) -> Result<Box<AgentFormRoute>> {
        let entry = self.get_selected_entry()?;
        let mut route = self.build_form_route(context);
        route.layer = entry.layer();
        route.index = Some(entry.index);
        route.entry = entry.value().clone();
        route.original = Some(OriginalEntry {
            entry: entry.value().clone(),
            file: entry.document.file.clone(),
        });
        Ok(route)
    }

    fn add_entry(&self, context: &ListContext) -> Result<Effect> {
        Ok(Effect::Open(Route::AgentForm(
            self.build_form_route(context),
        )))
    }

    fn edit_entry(&self, context: &ListContext) -> Result<Effect> {
        let route = self.build_selected_form_route(context)?;
        Ok(Effect::Open(Route::AgentForm(route)))
    }

    fn copy_entry(&self, context: &ListContext) -> Result<Effect> {
        let mut route = self.build_selected_form_route(context)?;
        route.index = None;
        if let Some(id) = route.entry["id"].as_str() {
            route.entry["id"] = format!("{id}-copy").into();
        }
        Ok(Effect::Open(Route::AgentForm(route)))
    }

    fn confirm_deletion(&self, context: &ListContext) -> Result<Effect> {
        let entry = self.get_selected_entry()?;
        let prompt = Prompt {
            title: "Delete?".into(),
            body: format!(
                "The entry \"{}\" will be deleted from {}.",
                entry.get_string("id"),
                entry.document.file.display_path()
            ),
            question: "Delete the agent?".into(),
        };
        let message = ListMessage::DeletionConfirmed {
            document: Box::new(entry.document.clone()),
            index: entry.index,
        };
        Ok(context.confirm(prompt, message))
    }

    /// Opens the first file that cannot be parsed, or else the file of the selected entry.
    fn edit_file(&self, context: &ListContext) -> Result<Effect> {
        let kind = ConfigFileKind::Tools;
        let file = if let Some(invalid) = self.files.iter().find(|file| file.document.is_err()) {
            invalid.file.clone()
        } else if let Ok(entry) = self.get_selected_entry() {
            entry.document.file.clone()
        } else {
            context.repo().paths.get_global_file(kind)
        };
        spawn_editor(context, kind, file, Some(ListMessage::Reload(None)));
        Ok(Effect::None)
    }

    fn build_notice_lines(&self, width: u16, context: &ListContext) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for file in &self.files {
            if let Err(reason) = &file.document {
                lines.extend(wrap_paragraph(reason, width, theme::ERROR));
            }
        }
        if lines.is_empty() && self.iter_entries().next().is_none() {
            let key = context.format_key("agents.add");
            let text = format!("There are none yet. Press {key} to add one.");
            lines.push(Line::styled(text, theme::DIM));
        }
        lines
    }
}

fn spawn_deletion(document: ToolsDocument, index: usize, context: &ListContext) {
    let build_validator = context.get_validator_builder();
    context.spawn_operation_without_refresh(move |job, _| {
        let result = document.save(&job.repo.paths, &EntryChange::Delete(index));
        // The usual cause of a failure is that the file has changed, so it is read in any case.
        job.send(ListMessage::Reload(None));
        result?;

        let entry = EntryRef {
            document: &document,
            index,
        };
        job.show_message(
            Severity::Info,
            &format!("Deleted \"{}\"", entry.get_string("id")),
        );
        reload_config(job, build_validator);
        Ok(())
    });
}

fn build_entry_line(entry: EntryRef, catalog: &AgentCatalog, width: usize) -> Line<'static> {
    let column_width = (width / 3).min(MAX_COLUMN_WIDTH);
    let text_width = column_width.saturating_sub(1);
    let id = entry.get_string("id");
    let names = format!(
        "{} {} ",
        pad_to_width(id, text_width),
        pad_to_width(entry.get_string("displayName"), text_width)
    );

    let detail = if catalog.has_invalid_entry(id) || !entry.value()["id"].is_string() {
        Span::styled("has an error", theme::ERROR)
    } else {
        let command = entry.value()["command"].as_str();
        let program = command.unwrap_or(entry.get_string("extends"));
        let program = Redaction::Configuration.redact_text(program);
        Span::styled(truncate_end(&program, width - 2 * column_width), theme::DIM)
    };
    Line::from(vec![names.into(), detail])
}

impl Screen for AgentList {
    type Message = ListMessage;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;

    fn get_key_contexts(&self) -> KeyContexts {
        if self.is_filter_focused {
            KeyContexts::only(KeyContext::AgentListFilter)
        } else {
            KeyContexts::only(KeyContext::AgentList)
        }
    }

    fn draw(&self, frame: &mut Frame, area: Rect, context: &ListContext) {
        let inner_area = draw_panel(frame, area, Line::styled(" Custom agents ", theme::STRONG));
        let notice_lines = self.build_notice_lines(inner_area.width, context);
        let has_filter = self.is_filter_focused || !self.picker.filter.is_empty();
        let [notice_area, filter_area, list_area] = Layout::vertical([
            Constraint::Length(notice_lines.len() as u16),
            Constraint::Length(has_filter.into()),
            Constraint::Fill(1),
        ])
        .areas(inner_area);

        frame.render_widget(Text::from(notice_lines), notice_area);
        self.picker
            .filter
            .draw(frame, filter_area, Span::styled("/", theme::ACCENT));
        let entries: Vec<EntryRef> = self.iter_entries().collect();
        self.picker.draw(frame, list_area, |index, width| {
            build_entry_line(entries[index], context.catalog(), width)
        });
    }

    fn handle_message(&mut self, message: ListMessage, context: &ListContext) -> Result<Effect> {
        match message {
            ListMessage::Reload(entry_to_select) => context.spawn_blocking_read(move |job| {
                let files = load_editable_files(&job.repo.paths);
                job.send(ListMessage::Loaded {
                    files,
                    entry_to_select,
                });
                Ok(())
            }),
            ListMessage::Loaded {
                files,
                entry_to_select,
            } => self.set_files(files, entry_to_select),
            ListMessage::DeletionConfirmed { document, index } => {
                spawn_deletion(*document, index, context);
            }
        }
        Ok(Effect::None)
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.picker.move_cursor(motion);
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        self.is_filter_focused.then_some(&mut self.picker.filter)
    }

    fn on_input_changed(&mut self) {
        self.picker.apply_filter();
    }

    fn handle_click(&mut self, position: Position) {
        self.picker.handle_click(position);
    }
}

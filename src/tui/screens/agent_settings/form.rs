//! The form that edits one entry of tools.json. It is validated while the user types.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use ratatui::Frame;
use ratatui::layout::Rect;
use serde_json::Value;

use super::form_view::draw_form;
use crate::commands::{KeyContext, KeyContexts, Severity};
use crate::config::tools::{FORM_FIELDS, FieldKind};
use crate::operations::edit_agent::{
    EditableFile, EntryEdit, FieldProblem, OriginalEntry, load_editable_files, save_entry,
};
use crate::tui::actions::user_config::reload_config;
use crate::tui::framework::{
    Command, CommandGroup, Effect, LatestJobQueue, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::route::{AgentFormRoute, Prompt, Reply, SavedEntry};
use crate::tui::widgets::{Motion, TextField};

const CATEGORY: &str = "Agent";
/// The page height for Page Up and Page Down, in fields.
const PAGE_HEIGHT: u16 = 8;

const COMMANDS: ScreenCommands<AgentForm> = &[
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::AgentForm),
        commands: &[
            Command {
                id: "form.save",
                title: "Save",
                keys: "ctrl-s",
                hint: "save",
                handler: |form, context| form.save_entry(context),
            },
            Command {
                id: "form.next",
                title: "Next field",
                keys: "tab",
                hint: "next",
                handler: |form, _| form.move_focus(Motion::Down),
            },
            Command {
                id: "form.previous",
                title: "Previous field",
                keys: "shift-tab",
                hint: "",
                handler: |form, _| form.move_focus(Motion::Up),
            },
            Command {
                id: "form.enter",
                title: "Next field, or a line break in a multi-line field",
                keys: "enter",
                hint: "",
                handler: |form, _| form.handle_enter(),
            },
            Command {
                id: "form.cancel",
                title: "Close without saving",
                keys: "esc",
                hint: "cancel",
                handler: |form, context| form.cancel_edit(context),
            },
        ],
    },
    CommandGroup {
        category: CATEGORY,
        context: Some(KeyContext::NewAgentForm),
        commands: &[Command {
            id: "form.switchFile",
            title: "Save to the other file",
            keys: "ctrl-t",
            hint: "global or local",
            handler: |form, _| {
                form.file_index = (form.file_index + 1) % form.files.len();
                form.needs_validation = true;
                Ok(Effect::None)
            },
        }],
    },
];

type FormContext<'a> = ScreenContext<'a, FormMessage>;

/// The result of one of the form's jobs or dialogs.
pub enum FormMessage {
    /// The entry has been validated.
    Validated(Vec<FieldProblem>),
    /// The entry was not saved because of the field at this index.
    FieldRejected(usize),
    /// The file could not be written. These are the files as they are now.
    SaveFailed(Vec<EditableFile>),
    /// The entry has been saved.
    Saved(SavedEntry),
    /// The user has confirmed that the changes are to be discarded.
    DiscardConfirmed,
}

/// The screen that edits one custom agent.
pub struct AgentForm {
    pub(super) files: Vec<EditableFile>,
    /// The index in `files` of the file to save to.
    pub(super) file_index: usize,
    /// The index in that file of the entry to replace, or `None` for a new entry.
    pub(super) entry_index: Option<usize>,
    /// The entry before the edit, including the keys that the form has no field for.
    entry: Value,
    original: Option<OriginalEntry>,
    /// A text field for each of `FORM_FIELDS`.
    pub(super) fields: Vec<TextField>,
    pub(super) focused_index: usize,
    /// The index of the first visible field in the last frame.
    pub(super) scroll_offset: Cell<usize>,
    pub(super) problems: Vec<FieldProblem>,
    needs_validation: bool,
    validation_queue: LatestJobQueue,
    reply: Option<Reply<Option<SavedEntry>>>,
}

/// The entry as it is typed.
struct ParsedForm {
    edit: EntryEdit,
    /// The problems of the fields whose text could not be converted to JSON.
    syntax_problems: Vec<FieldProblem>,
}

impl AgentForm {
    /// Creates a form that is filled in from the entry of `route`.
    pub fn new(route: AgentFormRoute) -> Self {
        let mut fields = Vec::new();
        for (index, spec) in FORM_FIELDS.iter().enumerate() {
            let mut field = if is_multiline(index) {
                TextField::new_multiline("")
            } else {
                TextField::new("")
            };
            field.set_text(&spec.format_value(&route.entry));
            fields.push(field);
        }
        let mut layers = route.files.iter().map(|editable| editable.file.layer());
        Self {
            file_index: layers.position(|layer| layer == route.layer).unwrap_or(0),
            files: route.files,
            entry_index: route.index,
            entry: route.entry,
            original: route.original,
            fields,
            focused_index: 0,
            scroll_offset: Cell::default(),
            problems: Vec::new(),
            needs_validation: true,
            validation_queue: LatestJobQueue::default(),
            reply: Some(route.reply),
        }
    }

    fn parse_fields(&self) -> Result<ParsedForm> {
        let document = self.files[self.file_index].document.clone();
        let document = document.map_err(|reason| anyhow!(reason))?;
        let mut entry = self.entry.clone();
        let mut syntax_problems = Vec::new();
        for (spec, field) in FORM_FIELDS.iter().zip(&self.fields) {
            if let Err(message) = spec.apply_text(&mut entry, &field.get_text()) {
                syntax_problems.push(FieldProblem {
                    key: spec.key.into(),
                    message: message.into(),
                    fix: String::new(),
                    is_error: true,
                });
            }
        }
        // The empty strings of a new entry only fix the order of its keys.
        if self.original.is_none()
            && let Some(object) = entry.as_object_mut()
        {
            object.retain(|_, value| value != "");
        }

        let edit = EntryEdit {
            document,
            index: self.entry_index,
            entry,
            original: self.original.clone(),
        };
        Ok(ParsedForm {
            edit,
            syntax_problems,
        })
    }

    fn move_focus(&mut self, motion: Motion) -> Result<Effect> {
        self.move_cursor(motion);
        Ok(Effect::None)
    }

    fn handle_enter(&mut self) -> Result<Effect> {
        if !is_multiline(self.focused_index) {
            return self.move_focus(Motion::Down);
        }
        self.fields[self.focused_index].insert_text("\n");
        Ok(Effect::None)
    }

    fn cancel_edit(&mut self, context: &FormContext) -> Result<Effect> {
        let is_unchanged = FORM_FIELDS
            .iter()
            .zip(&self.fields)
            .all(|(spec, field)| spec.format_value(&self.entry) == field.get_text());
        if is_unchanged {
            return Ok(self.close_form(None));
        }
        let prompt = Prompt {
            title: "Discard?".into(),
            body: "Your changes have not been saved.".into(),
            question: "Discard them?".into(),
        };
        Ok(context.confirm(prompt, FormMessage::DiscardConfirmed))
    }

    fn close_form(&mut self, saved_entry: Option<SavedEntry>) -> Effect {
        if let Some(reply) = self.reply.take() {
            reply.send(saved_entry);
        }
        Effect::Close
    }

    fn save_entry(&self, context: &FormContext) -> Result<Effect> {
        let ParsedForm {
            edit,
            syntax_problems,
        } = self.parse_fields()?;
        let build_validator = context.get_validator_builder();
        context.spawn_operation_without_refresh(move |job, ui| {
            let problems = syntax_problems.into_iter().chain(edit.list_problems());
            let errors = problems.filter(|problem| problem.is_error);
            if let Some(error) = errors.min_by_key(find_field_index) {
                if let Some(index) = find_field_index(&error) {
                    job.send(FormMessage::FieldRejected(index));
                }
                bail!("not saved: {}", error.message);
            }

            let file = edit.document.file.clone();
            let id = edit.entry["id"].clone();
            let is_saved = save_entry(&job.repo.paths, edit, ui).inspect_err(|_| {
                job.send(FormMessage::SaveFailed(load_editable_files(
                    &job.repo.paths,
                )));
            })?;
            if is_saved {
                job.show_message(
                    Severity::Info,
                    &format!("Saved {id} in {}", file.display_path()),
                );
                let layer = file.layer();
                job.send(FormMessage::Saved(SavedEntry { layer, id }));
                reload_config(job, build_validator);
            }
            Ok(())
        });
        Ok(Effect::None)
    }

    /// Adopts `files`, so that saving can be retried after they have changed on disk.
    ///
    /// If the edited entry itself has changed, the stale files are kept and saving keeps failing.
    fn rebase_on_files(&mut self, files: Vec<EditableFile>) {
        let Some(Ok(document)) = files.get(self.file_index).map(|file| &file.document) else {
            return;
        };
        if self.entry_index.is_some() {
            let Some(index) = document
                .entries
                .iter()
                .position(|entry| *entry == self.entry)
            else {
                return;
            };
            self.entry_index = Some(index);
        }
        self.files = files;
    }
}

/// Returns true if the field at `index` has an item on each line.
pub(super) fn is_multiline(index: usize) -> bool {
    matches!(
        FORM_FIELDS[index].kind,
        FieldKind::Variables | FieldKind::Choices
    )
}

/// Returns the index of the first field that `problem` concerns, if the form has one.
pub(super) fn find_field_index(problem: &FieldProblem) -> Option<usize> {
    FORM_FIELDS.iter().position(|spec| {
        spec.key == problem.key || spec.key.split('.').next() == Some(&problem.key)
    })
}

impl Screen for AgentForm {
    type Message = FormMessage;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;

    fn get_key_contexts(&self) -> KeyContexts {
        let reason = if self.entry_index.is_some() {
            "a saved agent stays in its file; copy it to add it to the other"
        } else {
            "there is no local file outside a checkout"
        };
        let can_switch_file = self.entry_index.is_none() && self.files.len() > 1;
        KeyContexts::only(KeyContext::AgentForm).enable_if(
            can_switch_file,
            KeyContext::NewAgentForm,
            reason,
        )
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &FormContext) {
        draw_form(self, frame, area);
    }

    fn handle_message(&mut self, message: FormMessage, _: &FormContext) -> Result<Effect> {
        match message {
            FormMessage::Validated(problems) => self.problems = problems,
            FormMessage::FieldRejected(index) => self.focused_index = index,
            FormMessage::SaveFailed(files) => self.rebase_on_files(files),
            FormMessage::Saved(entry) => return Ok(self.close_form(Some(entry))),
            FormMessage::DiscardConfirmed => return Ok(self.close_form(None)),
        }
        Ok(Effect::None)
    }

    fn on_tick(&mut self, context: &FormContext) -> Option<Duration> {
        if std::mem::take(&mut self.needs_validation) {
            let parsed_form = self.parse_fields();
            self.validation_queue.submit(context, move |job| {
                let parsed_form = parsed_form?;
                let mut problems = parsed_form.syntax_problems;
                problems.extend(parsed_form.edit.list_problems());
                job.send(FormMessage::Validated(problems));
                Ok(())
            });
        }
        None
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.focused_index = motion.apply(self.focused_index, self.fields.len() - 1, PAGE_HEIGHT);
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        self.fields.get_mut(self.focused_index)
    }

    fn on_input_changed(&mut self) {
        self.needs_validation = true;
    }
}

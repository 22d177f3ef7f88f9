//! The screens and their arguments, as data. Screens open each other only through a [`Route`].

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ratatui::style::Style;

use crate::config::ConfigLayer;
use crate::launch::ExecutionMode;
use crate::operations::edit_agent::{EditableFile, OriginalEntry};
use crate::operations::launch::LaunchRequest;
use crate::process::CancellationToken;
use crate::runs::Run;
use crate::worktrees::Target;

/// A screen to open. `app.rs` maps each route to its screen.
pub enum Route {
    /// The launch wizard. With an `agent_id`, it opens on its last step.
    LaunchWizard {
        target: Target,
        agent_id: Option<String>,
    },
    /// The launch wizard, with given values selected.
    PresetWizard(Box<PresetWizardRoute>),
    /// The dialog that starts a task from its prompt.
    NewTask(NewTaskRoute),
    /// The list of custom agents.
    AgentList,
    /// The form that edits one custom agent.
    AgentForm(Box<AgentFormRoute>),
    /// The attempts of the race that has this name or branch, or else of the latest race.
    RaceComparison { name: Option<String> },
    /// The trash entries.
    Trash,
    /// A read-only text.
    TextViewer {
        title: String,
        paragraphs: Vec<Paragraph>,
    },
    /// A searchable list of commands.
    CommandPalette(Vec<PaletteEntry>),
    /// A yes/no question.
    Confirm { prompt: Prompt, reply: Reply<bool> },
    /// A list of options. `reply` receives the selected index, or `None` if the user cancels.
    Select {
        title: &'static str,
        options: Vec<String>,
        reply: Reply<Option<usize>>,
    },
    /// A text field. `reply` is not called if the user cancels.
    TextInput {
        title: String,
        placeholder: &'static str,
        /// The initial content of the field.
        text: String,
        reply: Reply<String>,
    },
    /// The progress of an operation.
    Progress(ProgressHandle),
    /// The summary of a merge, with its options.
    Merge {
        target: Target,
        /// The other attempts of a race, which are removed after the merge.
        other_attempts: Option<Vec<Run>>,
    },
    /// The name and base of a new branch.
    NewBranch {
        name: String,
        /// A branch to list first among the bases, after the default base.
        suggested_base: Option<String>,
    },
}

/// The arguments of the dialog that starts a task.
#[derive(Default)]
pub struct NewTaskRoute {
    /// A branch to list first among the bases, after the default base.
    pub suggested_base: Option<String>,
    /// The initial content, after a launch has failed.
    pub draft: Option<Box<TaskDraft>>,
}

/// The content of the dialog that starts a task.
#[derive(Clone, Default)]
pub struct TaskDraft {
    pub prompt: String,
    /// The branch name, or `None` while it is derived from the prompt.
    pub branch: Option<String>,
    /// The base, or `None` for the default base.
    pub base: Option<String>,
    pub agents: AgentSelection,
    pub execution_mode: ExecutionMode,
    pub copies_changes: bool,
    /// The branch that a failed launch of this task may have created, and that it may use again.
    pub reusable_branch: Option<String>,
}

impl TaskDraft {
    /// Records that a launch has reserved the branch `name`, which a retry is to use again.
    pub fn set_reusable_branch(&mut self, name: &str) {
        self.branch = Some(name.to_owned());
        self.reusable_branch = Some(name.to_owned());
    }
}

/// The agents of a launch, with their settings.
#[derive(Clone, Default)]
pub struct AgentSelection {
    /// One request, or one for each attempt of a race. It is empty if no agent is selected.
    pub requests: Vec<LaunchRequest>,
    /// The shell command that checks each attempt of a race.
    pub check_command: Option<String>,
}

impl AgentSelection {
    /// Returns whether the agents are the attempts of a race.
    pub fn is_race(&self) -> bool {
        self.requests.len() > 1
    }
}

/// The arguments of a launch wizard that starts with given values.
pub struct PresetWizardRoute {
    pub target: Target,
    pub prompt: String,
    pub agents: AgentSelection,
    pub execution_mode: ExecutionMode,
    pub purpose: WizardPurpose,
}

/// What a launch wizard with given values is opened for.
pub enum WizardPurpose {
    /// To repeat a failed launch. The wizard opens on its last step.
    Retry,
    /// To select agents for another screen. `reply` is not called if the user cancels.
    SelectAgents {
        /// Whether the given agents are attempts of a race, to which one more is added.
        adds_attempt: bool,
        reply: Reply<AgentSelection>,
    },
}

/// The arguments of the form that edits one custom agent.
pub struct AgentFormRoute {
    /// The files that the entry can be saved in.
    pub files: Vec<EditableFile>,
    /// The file that is selected initially.
    pub layer: ConfigLayer,
    /// The index in that file of the entry to replace, or `None` to add an entry.
    pub index: Option<usize>,
    /// The initial content of the form.
    pub entry: serde_json::Value,
    /// The entry that is being edited or copied.
    pub original: Option<OriginalEntry>,
    /// Receives the saved entry, or `None` if the user cancels.
    pub reply: Reply<Option<SavedEntry>>,
}

/// The identity of an entry that the agent form has saved.
pub struct SavedEntry {
    /// The file that has the entry.
    pub layer: ConfigLayer,
    /// The value of the entry's `id`.
    pub id: serde_json::Value,
}

/// A paragraph of the text viewer.
pub struct Paragraph {
    pub text: String,
    pub style: Style,
}

impl Paragraph {
    /// Creates a paragraph.
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        Self {
            text: text.into(),
            style,
        }
    }
}

/// A command in the command palette.
pub struct PaletteEntry {
    pub id: String,
    pub title: String,
    /// The name of the command's first key, or an empty string if it has none.
    pub key: String,
}

/// The text of a confirmation dialog.
pub struct Prompt {
    pub title: String,
    /// The text that the user must scroll through before "yes" is accepted.
    pub body: String,
    pub question: String,
}

/// The channel through which a dialog returns its answer to the screen or job that opened it.
pub struct Reply<T>(Box<dyn FnOnce(T) + Send>);

impl<T> Reply<T> {
    /// Creates a reply that passes the answer to `deliver`.
    pub fn new(deliver: impl FnOnce(T) + Send + 'static) -> Self {
        Self(Box::new(deliver))
    }

    /// Delivers `answer`.
    pub fn send(self, answer: T) {
        (self.0)(answer);
    }
}

/// The progress of an operation, which its job writes and the progress dialog reads.
#[derive(Default)]
pub struct Progress {
    pub title: String,
    /// The number of steps, or 0 if it is unknown.
    pub step_count: usize,
    pub completed_count: usize,
    /// The most recent lines of output, oldest first.
    pub lines: Vec<String>,
    /// Whether a setup command or a hook has written any of the lines.
    pub has_command_output: bool,
    pub is_finished: bool,
}

/// A shared reference to the progress and the cancellation token of an operation.
#[derive(Clone)]
pub struct ProgressHandle {
    progress: Arc<Mutex<Progress>>,
    token: CancellationToken,
}

impl ProgressHandle {
    /// Creates a handle for the operation that `token` cancels.
    pub fn new(title: &str, token: CancellationToken) -> Self {
        let progress = Progress {
            title: title.to_owned(),
            ..Progress::default()
        };
        Self {
            progress: Arc::new(Mutex::new(progress)),
            token,
        }
    }

    /// Locks the progress for reading or writing.
    pub fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cancels the operation.
    pub fn cancel(&self) {
        self.token.cancel();
    }
}

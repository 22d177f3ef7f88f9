//! The types that screens are written against. This module imports no screen.

mod app_state;
mod command;
mod context;
mod event;
mod input;
mod job_queue;
mod jobs;
mod messages;
pub mod pending_launch;
mod screen;
mod screen_stack;
mod terminal;

pub use app_state::{AppState, RepoId, RepoScope, Repository};
pub use command::{Command, CommandGroup, ScreenCommands};
pub use context::{ScreenAddress, ScreenContext};
pub use event::{Event, EventSender, LoadedConfig, SuspendRequest};
pub use job_queue::{JobGroup, LatestJobQueue};
pub use jobs::{Job, JobHandle, JobKind, JobRunner, JobState};
pub use messages::{Message, Messages, format_error_with_hint};
pub use screen::{Effect, Presentation, RepoEvent, Screen, ScreenId};
pub use screen_stack::{OpenScreen, ScreenStack};
pub use terminal::{MIN_TERMINAL_SIZE, SystemTerminal, Terminal, sanitize_buffer};

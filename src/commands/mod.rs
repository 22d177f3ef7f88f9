//! The command registry, key contexts and the keymap. This module depends on no screen.

mod key_context;
mod keymap;
mod registry;
mod reporting;
mod search;

pub use key_context::{KeyContext, KeyContexts};
pub use keymap::{Key, Keymap};
pub use registry::{CommandInfo, CommandMetadata, RegistrationHandle, Registry};
pub use reporting::{Log, Severity, StatusSink};
pub use search::rank_commands;

//! The static tables in which screens declare their commands.

use anyhow::Result;

use super::{Effect, Screen, ScreenContext};
use crate::commands::KeyContext;

/// A built-in command whose handler has the type `H`.
pub struct Command<H> {
    /// The id by which config.json refers to the command. It must never change.
    pub id: &'static str,
    pub title: &'static str,
    /// The default keys, separated by spaces.
    pub keys: &'static str,
    /// The label in the footer, or an empty string to omit the command there.
    pub hint: &'static str,
    pub handler: H,
}

/// Commands that share a heading and a key context.
pub struct CommandGroup<H: 'static> {
    pub category: &'static str,
    /// The context in which the commands are available, or `None` for global commands.
    pub context: Option<KeyContext>,
    pub commands: &'static [Command<H>],
}

type ScreenHandler<S> = fn(&mut S, &ScreenContext<<S as Screen>::Message>) -> Result<Effect>;

/// The command table of the screen `S`.
pub type ScreenCommands<S> = &'static [CommandGroup<ScreenHandler<S>>];

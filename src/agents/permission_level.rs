//! Permission levels, which say how much an agent may do without asking the user.

use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{AgentSettings, Capabilities};

/// How much an agent may do without asking the user.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PermissionLevel {
    /// The agent's own settings decide.
    #[default]
    Default,
    /// The agent may read and plan, but not edit.
    ReadOnly,
    /// The agent asks before each edit.
    Ask,
    /// The agent edits files without asking.
    Edit,
    /// The agent skips all permission checks.
    Skip,
}

impl PermissionLevel {
    /// Every level, in the order in which they are displayed.
    pub const ALL: [Self; 5] = [
        Self::Default,
        Self::ReadOnly,
        Self::Ask,
        Self::Edit,
        Self::Skip,
    ];

    /// Returns the value of `--permissions` that selects the level.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns whether the level is a limit that gwt has to enforce.
    pub fn is_restricted(self) -> bool {
        matches!(self, Self::ReadOnly | Self::Ask | Self::Edit)
    }

    /// Returns a phrase that explains the level to the user.
    pub fn description(self) -> &'static str {
        match self {
            Self::Default => "as the agent is configured",
            Self::ReadOnly => "read and plan, but do not edit",
            Self::Ask => "ask before each edit",
            Self::Edit => "edit files without asking",
            Self::Skip => "do anything without asking",
        }
    }
}

/// The permission level of a launch, with everything that decides how it is enforced.
pub struct PermissionContext<'a> {
    /// The level to enforce.
    pub level: PermissionLevel,
    /// Whether the agent runs without a terminal, and so cannot ask the user.
    pub is_headless: bool,
    /// The capabilities of the agent's version, or `None` until its `--help` has been read.
    pub capabilities: Option<&'a Capabilities>,
    /// The agent's own settings files.
    pub settings: &'a [AgentSettings],
    /// The arguments that the user passes through to the agent.
    pub extra_args: &'a [String],
    /// The directory against which relative paths in the arguments are resolved.
    pub cwd: &'a Path,
    /// The directory in which gwt writes the files that a launch needs.
    pub files_directory: &'a Path,
}

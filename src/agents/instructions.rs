//! The system instructions that an agent receives in addition to its prompt.

use std::path::Path;

use super::Capabilities;

/// The environment variable that contains the path of the task file.
pub const TASK_VARIABLE: &str = "GWT_TASK";

/// The instructions of a launch, with everything that decides how they are passed to the agent.
pub struct SystemInstructions<'a> {
    /// The instructions of the role and of the task file.
    pub text: &'a str,
    /// Whether [`TASK_VARIABLE`] is set.
    pub has_task: bool,
    /// Whether the launch continues or resumes a conversation.
    pub is_resuming: bool,
    /// The capabilities of the agent's version.
    pub capabilities: &'a Capabilities,
    /// The instructions in the user's own settings, for an agent where `text` would replace them.
    pub user_instructions: Option<&'a str>,
    /// A directory that is reserved for these instructions. Its siblings are for other launches.
    pub directory: &'a Path,
}

impl SystemInstructions<'_> {
    /// Returns whether gwt generated `path`, for this launch or for another.
    ///
    /// An agent that runs gwt passes on the paths of its own instructions in its environment, and
    /// they must not reach the new agent.
    pub fn is_generated_path(&self, path: &str) -> bool {
        self.directory
            .parent()
            .is_some_and(|parent| Path::new(path).starts_with(parent))
    }
}

//! The state of a running agent, which some agents report in the terminal title.

use serde::{Deserialize, Serialize};

use super::builtin;

/// What a running agent is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    /// The agent is processing a prompt.
    #[default]
    Working,
    /// The agent needs a permission or an answer from the user.
    Waiting,
    /// The agent is ready for the next prompt.
    Idle,
    /// The agent's process has exited.
    Exited,
}

/// A function that returns the state that a terminal title indicates, if any.
pub type TitleParser = fn(&str) -> Option<AgentState>;

/// Returns the title parser of the built-in agent `builtin_id`, if it reports its state that way.
pub fn find_title_parser(builtin_id: &str) -> Option<TitleParser> {
    builtin::find_by_id(builtin_id)?.parse_title
}

//! Everything that the user chooses for a launch, other than the agent and the worktree.

use super::{Role, TaskFile};
use crate::agents::{Agent, ConversationMode, PermissionLevel};
use crate::config::{Profile, TrustSubject};
use crate::store::Subdirectory;

/// How the agent's process is connected to the user.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ExecutionMode {
    /// The agent takes over the user's terminal.
    #[default]
    Foreground,
    /// The agent runs in a tmux session, to which the user can attach.
    Background,
    /// The agent runs without a terminal, and gwt records its output.
    Headless,
}

/// The options of one launch. The default leaves every choice to the agent.
#[derive(Clone, Default, PartialEq)]
pub struct LaunchOptions {
    /// The set of environment variables to apply.
    pub profile: Option<Profile>,
    /// The id of the model, which overrides that of the role.
    pub model: Option<String>,
    /// The id of the reasoning effort.
    pub effort: Option<String>,
    /// Whether a conversation is started, continued or resumed.
    pub conversation_mode: ConversationMode,
    /// The conversation to resume, if the user has named one.
    pub conversation_id: Option<String>,
    /// How much the agent may do without asking.
    pub permission_level: PermissionLevel,
    /// Whether the agent runs in the foreground, in the background or headless.
    pub execution_mode: ExecutionMode,
    /// The role whose instructions and tool restrictions apply.
    pub role: Option<Role>,
    /// The directory of the worktree in which the agent starts.
    pub subdirectory: Subdirectory,
    /// Whether a task file is created, with `prompt` as its goal.
    pub creates_task: bool,
    /// The initial prompt.
    pub prompt: Option<String>,
    /// The arguments that are passed through to the agent.
    pub extra_args: Vec<String>,
}

impl LaunchOptions {
    /// Returns whether the agent runs without a terminal.
    pub(super) fn is_headless(&self) -> bool {
        self.execution_mode == ExecutionMode::Headless
    }

    /// Returns the model that the user or the role has selected for `agent`.
    pub(super) fn get_selected_model(&self, agent: &Agent) -> Option<&str> {
        match &self.model {
            Some(model) => Some(model),
            None => self.role.as_ref()?.resolve_model(agent),
        }
    }

    /// Returns the model to request, or `None` to let `agent` choose.
    pub fn resolve_model<'a>(&'a self, agent: &'a Agent) -> Option<&'a str> {
        self.get_selected_model(agent)
            .or(agent.entry.default_model.as_deref())
    }

    /// Returns the effort to request, or `None` to let `agent` choose.
    pub fn resolve_effort<'a>(&'a self, agent: &'a Agent) -> Option<&'a str> {
        self.effort
            .as_deref()
            .or(agent.entry.default_effort.as_deref())
    }

    /// Returns what the user has to approve before the role may be used.
    pub fn get_role_trust_subject(&self) -> Option<&TrustSubject> {
        self.role.as_ref()?.trust_subject.as_ref()
    }

    /// Returns the task file that the launch creates, if any.
    pub fn build_new_task(&self) -> Option<TaskFile> {
        if !self.creates_task {
            return None;
        }
        self.prompt.as_deref().map(TaskFile::with_goal)
    }
}

//! The record of one background agent. Only the session's host writes it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::activity_record::summarize_prompt;
use super::summarize_question;
pub use crate::agents::AgentState;
use crate::agents::may_restrict_access;
use crate::git::Repo;
use crate::launch::{LaunchOptions, LaunchPlan, LaunchRecord};
use crate::store::{Durability, RecordFormat, exact_path};
use crate::text::format_shell_command;

/// A background agent, as `specs/state.md` describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The id, which is the name of the record's file.
    #[serde(skip)]
    pub id: String,
    /// Whether the host is running, and so the agent's screen exists.
    #[serde(skip)]
    pub is_hosted: bool,
    /// The agent and the options that it was launched with.
    pub launch: LaunchRecord,
    /// The repository's common git directory.
    #[serde(with = "exact_path")]
    pub repository: PathBuf,
    /// The worktree that the agent was started in.
    #[serde(with = "exact_path")]
    pub worktree: PathBuf,
    /// The conversation that the agent was started in, if it continued one.
    #[serde(rename = "conversation")]
    pub conversation_id: Option<String>,
    /// Whether the agent got extra arguments that may restrict its permissions. They are not
    /// stored, so a restart could give the agent more permissions than it had.
    #[serde(default)]
    pub has_permission_args: bool,
    pub(super) host_pid: u32,
    /// The process id of the agent.
    pub pid: Option<u32>,
    /// Distinguishes the agent from a later process that reuses `pid`.
    #[serde(default)]
    pub(super) process_identity: Option<String>,
    /// What the agent is doing.
    pub state: AgentState,
    /// The Unix time at which `state` last changed.
    #[serde(rename = "since")]
    pub state_changed_at: u64,
    /// The status with which the agent exited, as a shell would report it.
    pub exit_code: Option<u8>,
    /// Why the agent could not be started.
    #[serde(rename = "failure")]
    pub(super) spawn_error: Option<String>,
    /// Whether the agent has yet to become ready.
    #[serde(default)]
    pub is_starting: bool,
    /// Whether the agent is idle because its last turn has ended with an error.
    #[serde(default)]
    pub has_turn_failed: bool,
    /// Whether the agent has finished a turn that the user has not seen. A marker file stores it,
    /// because other processes than the host clear it.
    #[serde(skip)]
    pub is_unseen: bool,
    /// The start of the latest prompt on one line, redacted.
    pub prompt: Option<String>,
    /// The last sentence that the agent wrote, redacted.
    pub last_message: Option<String>,
    /// The lines of the dialog that the agent is waiting in, redacted.
    #[serde(default)]
    pub question: Vec<String>,
}

impl RecordFormat for Session {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

impl Session {
    /// Returns the record for `plan`, without the fields that the host fills in.
    pub fn new(
        launch: LaunchRecord,
        repo: &Repo,
        plan: &LaunchPlan,
        extra_args: &[String],
    ) -> Self {
        let has_permission_args = plan
            .builtin_id
            .and_then(|builtin_id| may_restrict_access(builtin_id, extra_args))
            .unwrap_or_else(|| extra_args.iter().any(|arg| is_permission_option(arg)));
        Self {
            launch,
            repository: repo.common_dir.clone(),
            worktree: plan.worktree.clone(),
            conversation_id: plan.conversation_id.clone(),
            has_permission_args,
            ..Self::default()
        }
    }

    /// Adds the initial prompt in `options`, from which `plan` was built.
    pub fn with_prompt(self, plan: &LaunchPlan, options: &LaunchOptions) -> Self {
        Self {
            prompt: summarize_prompt(plan, options),
            ..self
        }
    }

    /// Returns true if the agent could not be started, or has exited with a non-zero status.
    pub fn has_failed(&self) -> bool {
        self.spawn_error.is_some() || self.exit_code.is_some_and(|code| code != 0)
    }

    /// Returns true if the agent has not exited.
    pub fn is_running(&self) -> bool {
        self.state != AgentState::Exited
    }

    /// Returns true if the agent was running when the machine or the tmux server went down.
    pub fn is_interrupted(&self) -> bool {
        !self.is_running() && self.exit_code.is_none()
    }

    /// Returns the branch, or a label for a detached worktree.
    pub fn format_branch(&self) -> String {
        self.launch.format_label(&self.worktree)
    }

    /// Returns the name of the session in messages, such as "Codex on fix/login".
    pub fn format_label(&self) -> String {
        format!("{} on {}", self.launch.agent_name, self.format_branch())
    }

    /// Returns the arguments that select this session in `gwt attach`, `gwt send` and `gwt stop`.
    pub fn format_selector(&self) -> String {
        format!("{} -a {}", self.format_target(), self.id)
    }

    /// Returns the branch, or the path of a detached worktree, quoted for a shell.
    pub fn format_target(&self) -> String {
        let target = match &self.launch.branch {
            Some(branch) => branch.clone(),
            None => self.worktree.display().to_string(),
        };
        format_shell_command([target])
    }

    /// Returns the question on one line, if there is one.
    pub fn format_question(&self) -> Option<String> {
        (!self.question.is_empty()).then(|| summarize_question(&self.question))
    }
}

/// Guesses whether `argument` restricts a custom agent, whose options gwt does not know.
fn is_permission_option(argument: &str) -> bool {
    const KEYWORDS: [&str; 13] = [
        "permission",
        "sandbox",
        "approv",
        "allow",
        "deny",
        "tool",
        "policy",
        "plan",
        "read",
        "mode=",
        "agent",
        "setting",
        "profile",
    ];
    const SHORT_OPTIONS: [&str; 4] = ["-s", "-a", "-c", "-p"];

    let name = argument.split('=').next().unwrap_or_default();
    // The final `=` lets "mode=" match `--mode` but not `--model`.
    let option = format!("{}=", name.to_lowercase());
    if option.starts_with("--") {
        return option == "--config=" || KEYWORDS.iter().any(|keyword| option.contains(keyword));
    }
    SHORT_OPTIONS
        .iter()
        .any(|short_option| option.starts_with(short_option))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permission_option_is_recognized_by_name() {
        for argument in ["--mode", "--allowedTools=Read", "--config", "-sread-only"] {
            assert!(is_permission_option(argument), "{argument}");
        }
        for argument in ["--model", "--title=sandbox", "-v", "plan"] {
            assert!(!is_permission_option(argument), "{argument}");
        }
    }
}

//! What the dialog reads from disk when it opens, or when its repository is changed.

use anyhow::{Result, ensure};

use crate::context::RepoContext;
use crate::operations::launch::LaunchRequest;
use crate::operations::new_task::load_last_request;
use crate::sessions::is_tmux_installed;
use crate::tui::framework::RepoId;

/// The defaults of a task in one repository.
pub struct TaskInputs {
    pub(super) repo_id: RepoId,
    pub(super) branch_prefix: String,
    /// The agent and the settings of the last launch, or the reason that there are none.
    pub(super) last_request: Result<LaunchRequest, String>,
    pub(super) has_tmux: bool,
}

impl TaskInputs {
    /// Reads the inputs. This runs no agent.
    pub(super) fn load(context: &RepoContext) -> Self {
        let last_request = match load_usable_request(context) {
            Ok(Some(request)) => Ok(request),
            Ok(None) => Err("No agent has been launched in this repository yet.".into()),
            Err(error) => Err(format!("{error:#}")),
        };
        Self {
            repo_id: RepoId(context.repo.common_dir.clone()),
            branch_prefix: context.settings().branch_prefix.clone(),
            last_request,
            has_tmux: is_tmux_installed(),
        }
    }
}

fn load_usable_request(context: &RepoContext) -> Result<Option<LaunchRequest>> {
    let request = load_last_request(context)?;
    if let Some(request) = &request {
        ensure!(
            request.agent.program.is_ok(),
            "{}, the agent of the last launch, is not installed",
            request.agent.name()
        );
    }
    Ok(request)
}

//! Creating a worktree's task file.

use std::path::PathBuf;

use anyhow::Result;

use super::Ui;
use super::create::ensure_target_worktree;
use super::setup::SetupPolicy;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::TaskFile;
use crate::worktrees::Target;

/// Creates a task file with `goal` in the worktree of `target`, which is created if it is missing.
///
/// Returns the path of the worktree.
pub fn create_task_file(
    context: &RepoContext,
    target: &Target,
    goal: &str,
    setup_policy: SetupPolicy,
    ui: &dyn Ui,
) -> Result<PathBuf> {
    if goal.trim().is_empty() {
        return Err(user_error(
            "the goal is empty",
            "Describe the purpose of the work in a few words.",
        ));
    }
    let worktree = ensure_target_worktree(context, target, setup_policy, ui)?;
    TaskFile::with_goal(goal).create(&context.repo, &worktree.path)?;
    Ok(worktree.path)
}

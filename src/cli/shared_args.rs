//! The arguments that several subcommands share, other than those of a launch.

use anyhow::Result;

use super::completion;
use crate::context::RepoContext;
use crate::operations::session::find_session;
use crate::operations::setup::SetupPolicy;
use crate::sessions::Session;

/// The arguments that select a background session.
#[derive(clap::Args)]
pub struct SessionArgs {
    /// A branch, a worktree's path, or an id from `gwt ps`
    #[arg(add = completion::complete_local_branches())]
    pub branch: String,
    /// If several agents share the worktree: an agent's id, or an id from `gwt ps`
    #[arg(short, long, add = completion::complete_agents())]
    pub agent: Option<String>,
}

impl SessionArgs {
    /// Returns the one session that the arguments select.
    pub fn find_session(&self, context: &RepoContext) -> Result<Session> {
        find_session(context, &self.branch, self.agent.as_deref())
    }
}

/// The flags of the subcommands that may create a worktree.
#[derive(clap::Args)]
pub struct SetupArgs {
    /// Run the "setup" commands even on a branch that came from a remote
    #[arg(long)]
    setup: bool,
    /// Skip the "setup" commands in this worktree
    #[arg(long, conflicts_with = "setup")]
    no_setup: bool,
}

impl SetupArgs {
    /// Returns the policy that the flags select.
    pub fn to_policy(&self) -> SetupPolicy {
        if self.setup {
            SetupPolicy::Run
        } else if self.no_setup {
            SetupPolicy::Skip
        } else {
            SetupPolicy::ConfirmIfRemote
        }
    }
}

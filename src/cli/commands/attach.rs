//! `gwt attach`

use anyhow::{Context, Result};

use crate::cli::console_ui::print_status;
use crate::cli::repo::{discover_repo, open_repo};
use crate::cli::shared_args::SessionArgs;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::operations::restart::restart_session;
use crate::operations::session::{
    attach_hosted_session, find_session_by_id, open_session_repository,
};
use crate::operations::{Ui, maintenance};
use crate::sessions::{Session, SessionManager};
use crate::status::activity::format_session_state;
use crate::store::get_user_dir;

/// Attach to a background agent; ctrl-q detaches
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt attach fix/login
  gwt attach fix/login -a codex
  gwt attach 6649ebbc71916       an id from `gwt ps --all`, in any directory")]
pub struct AttachArgs {
    #[command(flatten)]
    session: SessionArgs,
}

/// Attaches to a session, and prints its state after the user has detached.
pub fn cmd_attach(ui: &dyn Ui, args: AttachArgs) -> Result<()> {
    let manager = SessionManager::new(&get_user_dir()?);
    let mut session = args.session.select_session(&manager, ui)?;
    if !ui.is_interactive() {
        return Err(user_error(
            "attaching requires a terminal",
            "`gwt send` sends text to an agent without one.",
        ));
    }

    if session.is_interrupted() {
        let context = match discover_repo() {
            Ok(repo) if repo.common_dir == session.repository => RepoContext::from_repo(repo)?,
            _ => open_session_repository(&session)?,
        };
        maintenance::recover(&context, ui);
        session = restart_session(&context, &session, ui)?;
    }
    let outcome = attach_hosted_session(&manager, &session, ui)?;
    if let Some(screen) = &outcome.failure_screen {
        print_status(screen);
    }
    if let Some(session) = &outcome.session {
        print_status(&format!(
            "{}: {}",
            session.format_label(),
            format_session_state(session)
        ));
    }
    Ok(())
}

impl SessionArgs {
    /// Returns the session that the arguments name by its id, which works in any directory.
    pub(super) fn select_session_by_id(&self, manager: &SessionManager) -> Result<Option<Session>> {
        let repo = discover_repo();
        let selector = self.agent.as_deref();
        match find_session_by_id(manager, repo.as_ref().ok(), &self.branch, selector)? {
            Some(session) => Ok(Some(session)),
            None => repo
                .map(|_| None)
                .with_context(|| format!("{} is not an id from `gwt ps --all`", self.branch)),
        }
    }

    /// Returns the one session that the arguments select.
    pub(super) fn select_session(&self, manager: &SessionManager, ui: &dyn Ui) -> Result<Session> {
        match self.select_session_by_id(manager)? {
            Some(session) => Ok(session),
            None => self.find_session(&open_repo(ui)?),
        }
    }
}

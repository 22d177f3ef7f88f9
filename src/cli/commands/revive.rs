//! `gwt revive`

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::repo::open_repo;
use crate::cli::{completion, output};
use crate::operations::Ui;
use crate::operations::restart::restart_session;
use crate::operations::session::find_sessions;
use crate::sessions::Session;

/// Restart the background agents that a reboot interrupted, each in its own conversation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt revive
  gwt revive fix/login")]
pub struct ReviveArgs {
    /// Restart only the agents on this branch
    #[arg(add = completion::complete_local_branches())]
    branch: Option<String>,
}

/// Restarts each interrupted session. A failure does not stop the others.
pub fn cmd_revive(ui: &dyn Ui, args: ReviveArgs) -> Result<ExitCode> {
    let context = open_repo(ui)?;
    let mut sessions = match &args.branch {
        Some(branch) => find_sessions(&context, branch, None)?,
        None => context.list_sessions(),
    };
    sessions.retain(Session::is_interrupted);
    if sessions.is_empty() {
        print_status("No background agent was interrupted.");
    }

    let results = sessions.iter().map(|session| {
        let new_session = restart_session(&context, session, ui)?;
        Ok(format!("Restarted {}", new_session.format_label()))
    });
    Ok(output::print_results(results))
}

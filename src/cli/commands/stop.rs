//! `gwt stop`

use anyhow::Result;

use crate::cli::output;
use crate::cli::repo::open_repo;
use crate::cli::shared_args::SessionArgs;
use crate::error::user_error;
use crate::operations::Ui;
use crate::operations::delegate::stop_runs;
use crate::operations::session::{
    AgentSelection, StopOutcome, require_single_session, select_agents,
};
use crate::sessions::{Session, SessionManager};
use crate::store::get_user_dir;
use crate::text::format_list;

/// Terminate a background agent or a headless run, or dismiss an agent that has exited
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt stop fix/login
  gwt stop fix/login -a codex
  gwt stop fix/login --all
  gwt stop 6649ebbc71916         an id from `gwt ps --all` or `gwt runs`")]
pub struct StopArgs {
    #[command(flatten)]
    session: SessionArgs,
    /// Stop every agent on the branch
    #[arg(long)]
    all: bool,
}

/// Stops the selected session or run. If nothing that matches is running, dismisses it all.
pub fn cmd_stop(ui: &dyn Ui, args: StopArgs) -> Result<()> {
    let manager = SessionManager::new(&get_user_dir()?);
    if let Some(session) = args.session.select_session_by_id(&manager)? {
        return output::print_line(&StopOutcome::stop(&manager, &session)?.to_string());
    }

    let context = open_repo(ui)?;
    let branch = &args.session.branch;
    let mut selection = select_agents(&context, branch, args.session.agent.as_deref())?;
    if !args.all {
        selection = narrow_selection(selection, branch)?;
    }
    for session in &selection.sessions {
        output::print_line(&StopOutcome::stop(&manager, session)?.to_string())?;
    }
    stop_runs(&context, &selection.runs)?;
    for run in &selection.runs {
        output::print_line(&format!(
            "Stopped run {} on {}",
            run.id,
            run.format_branch()
        ))?;
    }
    Ok(())
}

/// Returns the running session, else the active run, else all sessions that have exited.
fn narrow_selection(selection: AgentSelection, branch: &str) -> Result<AgentSelection> {
    let AgentSelection {
        mut sessions,
        mut runs,
    } = selection;
    if sessions.iter().any(Session::is_running) {
        sessions = vec![require_single_session(sessions, branch)?];
        runs.clear();
    } else if runs.len() > 1 {
        let candidates = runs
            .iter()
            .map(|run| format!("-a {}  {}", run.id, run.launch.agent_id));
        return Err(user_error(
            format!("{branch} has several active runs"),
            format!(
                "Pass --all, or select one with -a:{}",
                format_list(candidates)
            ),
        ));
    } else if !runs.is_empty() {
        sessions.clear();
    }
    Ok(AgentSelection { sessions, runs })
}

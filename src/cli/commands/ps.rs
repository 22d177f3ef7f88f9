//! `gwt ps`

use anyhow::Result;

use crate::agents::AgentState;
use crate::cli::console_ui::print_status;
use crate::cli::json_output::SessionJson;
use crate::cli::output;
use crate::git::Repo;
use crate::process::get_current_directory;
use crate::sessions::{Session, SessionManager};
use crate::status::activity::format_session_state;
use crate::store::{format_path, get_elapsed_secs, get_user_dir};
use crate::text::{format_age, truncate_end};

const MAX_TEXT_WIDTH: usize = 100;

/// List the background agents, those waiting for input first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt ps
  gwt ps --all --json | jq -r '.[] | select(.state == \"waiting\") | .path'")]
pub struct PsArgs {
    /// List the agents of all repositories, as outside a repository
    #[arg(short, long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Lists the background sessions.
pub fn cmd_ps(args: PsArgs) -> Result<()> {
    let repository = if args.all {
        None
    } else {
        Repo::discover_optional(&get_current_directory()?)?.map(|repo| repo.common_dir)
    };
    let mut sessions = SessionManager::new(&get_user_dir()?).list(repository.as_deref());
    sessions.sort_by_key(|session| session.state != AgentState::Waiting);
    if sessions.iter().any(Session::is_interrupted) {
        print_status("`gwt revive` restarts the interrupted agents, each in its own conversation.");
    }

    if args.json {
        return output::print_json(&Vec::from_iter(sessions.iter().map(SessionJson::from)));
    }
    if sessions.is_empty() {
        print_status("There is no background agent; `gwt run --detach` starts one.");
        return Ok(());
    }
    output::print_table(
        ["BRANCH", "AGENT", "STATE", "FOR", "ID", "PATH", "MESSAGE"],
        sessions.iter().map(format_row),
    )
}

fn format_row(session: &Session) -> [String; 7] {
    let text = session
        .format_question()
        .or_else(|| session.last_message.clone())
        .or_else(|| session.prompt.clone());
    [
        session.format_branch(),
        session.launch.agent_id.clone(),
        format_session_state(session),
        format_age(get_elapsed_secs(session.state_changed_at)),
        session.id.clone(),
        format_path(&session.worktree),
        truncate_end(&text.unwrap_or_default(), MAX_TEXT_WIDTH),
    ]
}

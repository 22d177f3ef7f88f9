//! `gwt wait`

use std::borrow::Cow;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::get_exit_code;
use crate::cli::console_ui::print_status;
use crate::cli::launch_args::parse_timeout;
use crate::cli::repo::open_repo;
use crate::cli::{completion, output};
use crate::operations::Ui;
use crate::operations::session::find_session_by_id;
use crate::operations::wait::{AwaitedAgent, find_agents, wait_for_agents};
use crate::sessions::SessionManager;
use crate::status::activity::ActivityState;
use crate::store::get_user_dir;
use crate::text::{escape_control_chars, pluralize};

/// Wait until agents or runs are no longer working, and print their states
#[derive(clap::Args)]
#[command(after_help = "\
An agent that needs an answer is no longer working: its state is waiting. One in the foreground
counts as working until it exits.
It exits 1 if one has failed, was interrupted, or is still working after the timeout.

Examples:
  gwt run fix/login -d -p \"Fix the login\" && gwt wait fix/login
  gwt wait fix/login feat/search --timeout 30m --json")]
pub struct WaitArgs {
    /// Branches, worktrees' paths, races, or ids from `gwt ps` or `gwt runs`
    #[arg(required = true, value_name = "BRANCH", add = completion::complete_local_branches())]
    names: Vec<String>,
    /// Stop waiting after this long, such as 90s or 10m; the agents keep running
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// An element of `gwt wait --json`.
#[derive(Serialize)]
struct AwaitedAgentJson<'a> {
    id: Option<&'a str>,
    kind: &'static str,
    branch: Option<&'a str>,
    worktree: Cow<'a, str>,
    agent: &'a str,
    state: &'static str,
    message: Option<&'a str>,
}

impl<'a> From<&'a AwaitedAgent> for AwaitedAgentJson<'a> {
    fn from(agent: &'a AwaitedAgent) -> Self {
        Self {
            id: agent.id.as_deref(),
            kind: agent.get_kind_name(),
            branch: agent.launch.branch.as_deref(),
            worktree: agent.worktree.to_string_lossy(),
            agent: &agent.launch.agent_id,
            state: agent.state.name(),
            message: agent.message.as_deref(),
        }
    }
}

/// Waits for the named agents, and prints the state of each.
pub fn cmd_wait(ui: &dyn Ui, args: WaitArgs) -> Result<ExitCode> {
    let agents = find_named_agents(&args.names, ui)?;
    let agents = wait_for_agents(agents, args.timeout, ui.cancellation())?;
    if args.json {
        output::print_json(&Vec::from_iter(agents.iter().map(AwaitedAgentJson::from)))?;
    } else {
        for agent in &agents {
            output::print_line(&escape_control_chars(&format_agent(agent)))?;
        }
    }

    let working_count = agents.iter().filter(|agent| agent.is_working()).count();
    if working_count > 0 {
        let agents = pluralize(working_count, "agent");
        print_status(&format!("error: timed out with {agents} still working"));
        return Ok(ExitCode::FAILURE);
    }
    let has_failure = agents.iter().any(|agent| {
        matches!(
            agent.state,
            ActivityState::Failed | ActivityState::Interrupted
        )
    });
    Ok(get_exit_code(!has_failure))
}

/// Resolves `names`. A session's id needs no repository.
fn find_named_agents(names: &[String], ui: &dyn Ui) -> Result<Vec<AwaitedAgent>> {
    let manager = SessionManager::new(&get_user_dir()?);
    let mut opened_context = None;
    let mut agents = Vec::new();
    for name in names {
        if let Some(session) = find_session_by_id(&manager, None, name, None)? {
            agents.push(AwaitedAgent::from_session(&manager, session));
            continue;
        }
        let context = match &opened_context {
            Some(context) => context,
            None => opened_context.insert(open_repo(ui)?),
        };
        agents.extend(find_agents(context, name)?);
    }
    Ok(agents)
}

fn format_agent(agent: &AwaitedAgent) -> String {
    let branch = agent.launch.format_label(&agent.worktree);
    let agent_name = &agent.launch.agent_name;
    format!("{agent_name} on {branch}: {}", agent.state.name())
}

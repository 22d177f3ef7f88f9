//! The dashboard's command that stops sessions, headless runs and pending launches.

use anyhow::{Result, ensure};

use super::{Context, Dashboard, Entry, Message};
use crate::commands::Severity;
use crate::context::RepoContext;
use crate::operations::delegate::stop_run;
use crate::operations::session::stop_session;
use crate::operations::{ProgressEvent, Ui};
use crate::runs::Run;
use crate::sessions::Session;
use crate::text::{format_list, pluralize};
use crate::tui::framework::Effect;
use crate::tui::framework::pending_launch::PendingLaunch;
use crate::tui::route::Prompt;

/// An agent that a job can stop.
enum Agent {
    Session(Session),
    Run(Run),
}

impl Agent {
    fn from_entry(entry: &Entry) -> Option<Self> {
        if let Some(session) = entry.get_session() {
            return Some(Self::Session(session.clone()));
        }
        let run = entry.get_run().filter(|run| run.state.is_active())?;
        Some(Self::Run(run.clone()))
    }

    /// Stops the agent, and returns a message that says so.
    fn stop(&self, context: &RepoContext) -> Result<String> {
        match self {
            Self::Session(session) => Ok(stop_session(context, session)?.to_string()),
            Self::Run(run) => {
                stop_run(context, run)?;
                Ok(format!("Stopped the run on {}", run.format_branch()))
            }
        }
    }
}

impl Dashboard {
    /// Adds the agents that the pending launches among `entries` have started since they were
    /// chosen.
    pub(super) fn add_started_agents(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let launches: Vec<PendingLaunch> = entries
            .iter()
            .filter_map(Entry::get_pending_launch)
            .cloned()
            .collect();
        for entry in &self.entries {
            let is_chosen = entries
                .iter()
                .any(|chosen| chosen.get_key() == entry.get_key());
            if !is_chosen && launches.iter().any(|launch| is_started_by(entry, launch)) {
                entries.push(entry.clone());
            }
        }
        entries
    }
}

fn is_started_by(entry: &Entry, launch: &PendingLaunch) -> bool {
    let run = entry.get_run();
    let record = entry
        .get_session()
        .map(|session| &session.launch)
        .or(run.map(|run| &run.launch));
    entry.repo_id == launch.repo_id
        && (entry.name == launch.branch || entry.is_attempt_of(&launch.branch))
        && record.is_some_and(|record| record.launched_at >= launch.started_at)
}

/// Returns whether `entry` has a session, an active run or a pending launch.
pub fn can_stop(entry: &Entry) -> bool {
    entry.get_session().is_some() || entry.get_pending_launch().is_some() || is_running(entry)
}

fn is_running(entry: &Entry) -> bool {
    entry.get_session().is_some_and(Session::is_running)
        || entry.get_run().is_some_and(|run| run.state.is_active())
}

/// Stops the agents of the marked rows or of the selected one, after confirmation if any runs.
pub fn stop_chosen(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let mut entries: Vec<Entry> = dashboard
        .list_chosen_entries()
        .into_iter()
        .cloned()
        .collect();
    entries.retain(can_stop);
    ensure!(!entries.is_empty(), "no background agent is selected");
    if !entries.iter().any(is_running) {
        dashboard.marks.clear();
        spawn_stop(context, &entries);
        return Ok(Effect::None);
    }

    let prompt = match entries.as_slice() {
        [entry] => Prompt {
            title: "Stop?".into(),
            body: format!(
                "{} is terminated, with all processes that it started. Its files and its \
                 conversation are kept.",
                entry.format_agent_label(context)
            ),
            question: "Stop the agent?".into(),
        },
        _ => Prompt {
            title: "Stop?".into(),
            body: format!(
                "These agents are terminated, with all processes that they started. Their files \
                 and conversations are kept.{}",
                format_list(
                    entries
                        .iter()
                        .map(|entry| entry.format_agent_label(context))
                )
            ),
            question: format!("Stop {}?", pluralize(entries.len(), "agent")),
        },
    };
    Ok(context.confirm(prompt, Message::StopConfirmed(entries)))
}

/// Stops the agents of `entries`. A failure does not prevent the others.
pub fn spawn_stop(context: &Context, entries: &[Entry]) {
    let mut agents = Vec::new();
    for entry in entries {
        if let Some(launch) = entry.get_pending_launch() {
            context.cancel_pending_launch(launch.id);
        } else if let Some(agent) = Agent::from_entry(entry) {
            agents.push((agent, context.for_repository(&entry.repo_id).repo().clone()));
        }
    }
    if agents.is_empty() {
        return;
    }
    context.spawn_operation(move |job, ui| {
        let mut messages = Vec::new();
        for (agent, repo) in &agents {
            match agent.stop(repo) {
                Ok(message) => messages.push(message),
                Err(error) => ui.report(ProgressEvent::Error(&error)),
            }
            job.request_refresh_of(repo);
        }
        // Otherwise the status line shows the last error.
        if messages.len() == agents.len() {
            job.show_message(Severity::Info, &messages.join("; "));
        }
        Ok(())
    });
}

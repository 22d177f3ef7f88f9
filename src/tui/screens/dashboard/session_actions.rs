//! The dashboard's commands for agents: launch, attach, reply and restart.

use anyhow::{Context as _, Result, bail};

use super::entry::PendingSelection;
use super::header::list_waiting_elsewhere;
use super::{Context, Dashboard, Entry, Message, Tab};
use crate::commands::Severity;
use crate::error::user_error;
use crate::launch::{ExecutionMode, LaunchHistory};
use crate::operations::launch::LaunchRequest;
use crate::operations::restart::restart_session;
use crate::operations::session::attach_session;
use crate::operations::{ProgressEvent, Ui};
use crate::sessions::{Session, is_tmux_installed};
use crate::status::activity::ActivityState;
use crate::text::{format_list, pluralize};
use crate::tui::actions::launch::spawn_launch;
use crate::tui::framework::{Effect, RepoScope, Screen};
use crate::tui::route::{Prompt, Route};

fn clone_selected_session(dashboard: &Dashboard) -> Result<Session> {
    dashboard
        .get_selected_session()
        .cloned()
        .context("no background agent is selected")
}

/// Opens the wizard for the selected row.
pub fn open_wizard(dashboard: &mut Dashboard, _: &Context) -> Result<Effect> {
    Ok(Effect::Open(Route::LaunchWizard {
        target: dashboard.get_selected_target()?,
        agent_id: None,
    }))
}

/// Repeats the selected row's last launch, continuing its conversation if there is one.
pub fn repeat_launch(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let row = dashboard.require_selected_row()?;
    let name = row.name.clone();
    let launch_key = context.format_key("agent.launch");
    spawn_launch(context, row.entry.to_target(), move |repo, target, ui| {
        let history = LaunchHistory::load(&repo.repo);
        let Some(mut request) = LaunchRequest::from_history(repo, &history, target)? else {
            return Err(user_error(
                format!("nothing has been launched on {name} yet"),
                format!("Press {launch_key} to select an agent."),
            ));
        };
        if !is_tmux_installed() {
            request.options.execution_mode = ExecutionMode::Foreground;
        }
        // Listing the conversations may be slow, so keys and Ctrl-C are handed over first.
        if request.options.execution_mode == ExecutionMode::Foreground {
            ui.acquire_terminal()?;
        }
        request.continue_if_possible(repo, &history, target, ui)?;
        Ok(request)
    });
    Ok(Effect::None)
}

/// Attaches to the selected session.
pub fn attach_selected(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let session = clone_selected_session(dashboard)?;
    context.spawn_operation(move |job, ui| {
        // Keys that are typed from here on are left for the agent.
        ui.acquire_terminal()?;
        let outcome = attach_session(&job.repo, session, ui)?;
        if let Some(screen) = &outcome.failure_screen {
            ui.print(screen);
        }
        if let Some(session) = outcome.session
            && let Some(code) = session.exit_code
        {
            let severity = if code == 0 {
                Severity::Info
            } else {
                Severity::Error
            };
            let label = session.format_label();
            job.show_message(severity, &format!("{label} exited with code {code}"));
        }
        Ok(())
    });
    Ok(Effect::None)
}

/// Shows the question of the selected launch, or reopens the launch if it has failed.
pub fn open_pending_launch(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let launch = dashboard
        .get_selected_entry()
        .and_then(Entry::get_pending_launch);
    context.open_pending_launch(launch.context("no launch is selected")?.id)
}

/// Selects the next entry whose agent is waiting, and shows its question.
///
/// After the last such entry come the agents of other repositories, and then the first one.
pub fn select_next_waiting(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    dashboard.clear_filter(context);
    let selected_index = dashboard.picker.get_selected_index();
    let waiting_indices: Vec<usize> = (0..dashboard.entries.len())
        .filter(|index| dashboard.entries[*index].get_state() == Some(ActivityState::Waiting))
        .collect();
    let next_index = waiting_indices
        .iter()
        .find(|index| Some(**index) > selected_index);
    let is_on_waiting = selected_index.is_some_and(|index| waiting_indices.contains(&index));
    let has_shown_all = next_index.is_none() && (is_on_waiting || waiting_indices.is_empty());

    if has_shown_all
        && context.get_scope() == RepoScope::Current
        && let Some(key) = list_waiting_elsewhere(context).into_iter().next()
    {
        dashboard.preview.select_tab(Tab::Agent);
        dashboard.pending_selection = Some(PendingSelection::Entry(key));
        return Ok(Effect::SetScope(RepoScope::All));
    }
    let Some(index) = next_index.or(waiting_indices.first()) else {
        bail!("no agent is waiting");
    };
    dashboard.preview.select_tab(Tab::Agent);
    dashboard.picker.select(*index);
    Ok(Effect::None)
}

/// Asks for a reply to the selected session.
pub fn open_reply_dialog(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let session = Box::new(clone_selected_session(dashboard)?);
    let entry = dashboard
        .get_selected_entry()
        .context("no background agent is selected")?;
    Ok(Effect::Open(Route::TextInput {
        title: format!("Reply to {}", entry.format_agent_label(context)),
        placeholder: "sent to the agent, followed by Enter; may be empty",
        text: dashboard
            .unsent_replies
            .get(&session.id)
            .cloned()
            .unwrap_or_default(),
        reply: context.create_reply(|text| Some(Message::ReplySubmitted { session, text })),
    }))
}

/// Types `text` into the agent of `session`.
pub fn send_reply(context: &Context, session: Session, text: String) {
    context.spawn_operation_without_refresh(move |job, _| {
        job.repo.sessions().send_text(&session, &text)?;
        job.send(Message::ReplySent {
            session_id: session.id,
        });
        Ok(())
    });
}

/// Offers to restart the interrupted sessions, if there are any.
pub fn confirm_restart(context: &Context) -> Effect {
    let mut sessions = context.repo_state().sessions().to_vec();
    sessions.retain(Session::is_interrupted);
    if sessions.is_empty() {
        return Effect::None;
    }
    let prompt = Prompt {
        title: "Interrupted".into(),
        body: format!(
            "These agents were running when the machine or tmux stopped:{}",
            format_list(sessions.iter().map(Session::format_label))
        ),
        question: "Restart them, each in its own conversation?".into(),
    };
    context.confirm(prompt, Message::RestartConfirmed(sessions))
}

/// Restarts each of `sessions`. One that fails does not prevent the others.
pub fn spawn_restart(context: &Context, sessions: Vec<Session>) {
    context.spawn_operation(move |job, ui| {
        ui.show_progress("Restarting", sessions.len());
        let mut restarted_count = 0;
        for session in &sessions {
            ui.cancellation().check()?;
            match restart_session(&job.repo, session, ui) {
                Ok(_) => restarted_count += 1,
                Err(error) => ui.report(ProgressEvent::Error(&error)),
            }
            ui.complete_step();
        }
        // Otherwise the status line shows the last error.
        if restarted_count == sessions.len() {
            job.show_message(
                Severity::Info,
                &format!("Restarted {}", pluralize(restarted_count, "agent")),
            );
        }
        Ok(())
    });
}

//! Restarting a background session that a reboot interrupted, in its own conversation.
//!
//! If the conversation cannot be identified with certainty, the restart fails.

use anyhow::{Context, Result};

use super::Ui;
use super::create::resolve_target;
use super::launch::{LaunchRequest, launch_background};
use crate::agents::{AgentCatalog, Conversation, ConversationMode};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::LaunchHistory;
use crate::sessions::{ActivityRecord, Session};
use crate::text::{format_list, truncate_end};
use crate::worktrees::Target;

const MAX_TITLE_WIDTH: usize = 50;

/// Replaces `session` with a new session that has the same options and conversation.
pub fn restart_session(context: &RepoContext, session: &Session, ui: &dyn Ui) -> Result<Session> {
    let _restart_lock = context.sessions().lock_for_restart(session)?;
    if session.has_permission_args {
        return Err(build_unstored_args_error(session));
    }

    let target = resolve_target(context, &Target::Path(session.worktree.clone()), ui)?;
    let mut request = LaunchRequest::from_record(context, &session.launch, &target)?;
    restore_conversation(context, session, &mut request, ui)?;
    let conversation_id = request.options.conversation_id.clone();
    if let Err(error) = ActivityRecord::restore_session(session, conversation_id) {
        log::warn!(
            "cannot keep the prompt of session {}: {error:#}",
            session.id
        );
    }

    let new_session = launch_background(context, request, &target, ui)
        .with_context(|| format!("cannot restart {}", session.format_label()))?;
    context.sessions().stop(session)?;
    Ok(new_session)
}

/// Sets the conversation of `request` to that of `session`.
fn restore_conversation(
    context: &RepoContext,
    session: &Session,
    request: &mut LaunchRequest,
    ui: &dyn Ui,
) -> Result<()> {
    if request.agent.can_list_conversations() {
        let prober = request.build_prober(context, ui);
        let conversations = prober.list_conversations(&session.worktree, usize::MAX)?;
        let conversation_id = identify_conversation(context, session, &conversations)?;
        request.options.conversation_mode = match conversation_id {
            Some(_) => ConversationMode::Resume,
            None => ConversationMode::Normal,
        };
        request.options.conversation_id = conversation_id;
        request.probe_results.conversations = Some(conversations);
    } else if request
        .agent
        .get_mode_support(ConversationMode::Continue)
        .is_some()
    {
        if has_competing_launch(context, session) {
            return Err(build_ambiguous_conversation_error(session, &[]));
        }
        request.options.conversation_mode = ConversationMode::Continue;
    }
    Ok(())
}

/// Returns the id of the conversation of `session`, or `None` if it has had none.
///
/// Agents do not report the id, so one that gwt did not assign is identified by elimination.
fn identify_conversation(
    context: &RepoContext,
    session: &Session,
    conversations: &[Conversation],
) -> Result<Option<String>> {
    if session.conversation_id.is_some() {
        return Ok(session.conversation_id.clone());
    }

    let mut assigned_ids = Vec::new();
    for run in context.runs().iter() {
        assigned_ids.extend(run.conversation_id);
    }
    for other_session in context.list_sessions() {
        assigned_ids.extend(other_session.conversation_id);
    }
    let candidates: Vec<&Conversation> = conversations
        .iter()
        .filter(|candidate| candidate.updated_at >= session.launch.launched_at)
        .filter(|candidate| !assigned_ids.contains(&candidate.id))
        .collect();

    match candidates[..] {
        [] => Ok(None),
        [candidate] if !has_competing_launch(context, session) => Ok(Some(candidate.id.clone())),
        _ => Err(build_ambiguous_conversation_error(session, &candidates)),
    }
}

/// Returns true if another launch in the worktree of `session` may have written a conversation
/// that gwt cannot distinguish from the session's own.
fn has_competing_launch(context: &RepoContext, session: &Session) -> bool {
    let catalog = context.catalog();
    let store = get_conversation_store(catalog, &session.launch.agent_id);
    let mut other_sessions = context.list_sessions();
    other_sessions.retain(|other| other.id != session.id && other.worktree == session.worktree);
    for other in &other_sessions {
        let exited_earlier =
            other.exit_code.is_some() && other.state_changed_at < session.launch.launched_at;
        let shares_store = get_conversation_store(catalog, &other.launch.agent_id) == store;
        if shares_store && other.conversation_id.is_none() && !exited_earlier {
            return true;
        }
    }

    let history = LaunchHistory::load(&context.repo);
    let Some(latest) = history.find_latest_by_target(None, Some(&session.worktree)) else {
        return false;
    };
    let latest_run = latest.run_id.as_ref().and_then(|id| context.runs().get(id));
    let is_identified = *latest == session.launch
        || other_sessions.iter().any(|other| other.launch == *latest)
        || latest_run.is_some_and(|run| run.conversation_id.is_some());
    !is_identified && get_conversation_store(catalog, &latest.agent_id) == store
}

/// Returns a key that is equal for agents that store their conversations together, which are
/// those that extend the same built-in agent.
fn get_conversation_store<'a>(catalog: &AgentCatalog, agent_id: &'a str) -> &'a str {
    catalog
        .get(agent_id)
        .and_then(|agent| agent.builtin_id())
        .unwrap_or(agent_id)
}

fn build_unstored_args_error(session: &Session) -> anyhow::Error {
    user_error(
        format!(
            "{} was started with extra arguments that may restrict its permissions, and gwt does \
             not store them",
            session.format_label()
        ),
        format!(
            "Dismiss it with `gwt stop {}`, then run \
             `gwt run {} --detach --continue -- ARGUMENTS`.",
            session.format_selector(),
            session.format_target()
        ),
    )
}

fn build_ambiguous_conversation_error(
    session: &Session,
    candidates: &[&Conversation],
) -> anyhow::Error {
    let options = candidates.iter().map(|candidate| {
        let title = truncate_end(&candidate.title, MAX_TITLE_WIDTH);
        format!("--resume={}  {title}", candidate.id)
    });
    user_error(
        format!(
            "cannot identify the conversation of {}: the worktree has had other conversations or \
             launches of that agent",
            session.format_label()
        ),
        format!(
            "Select it with `gwt run {} -a {} --detach --resume`, then dismiss this session with \
             `gwt stop {}`.{}",
            session.format_target(),
            session.launch.agent_id,
            session.format_selector(),
            format_list(options)
        ),
    )
}

//! Builds the arguments that start a conversation, or reopen an earlier one of the same directory.
//!
//! gwt never substitutes another conversation: one that cannot be identified is an error.

use std::path::Path;

use anyhow::Result;

use super::{LaunchOptions, ProbeResults};
use crate::agents::{Agent, Conversation, ConversationMode, ModeSupport};
use crate::error::user_error;
use crate::store::{format_path, get_unix_time};
use crate::text::{format_relative_time, truncate_end};

const MAX_LISTED_CONVERSATIONS: usize = 20;
const MAX_TITLE_WIDTH: usize = 40;

/// The arguments that select the conversation of a launch.
pub(super) struct SingleLaunchArgs {
    /// The arguments for the agent.
    pub args: Vec<String>,
    /// The id in `args`, if gwt selects the conversation and does not leave that to the agent.
    pub conversation_id: Option<String>,
}

/// Returns the arguments for the conversation that `options` select in `cwd`.
pub(super) fn build_conversation_args(
    agent: &Agent,
    options: &LaunchOptions,
    probes: &ProbeResults,
    cwd: &Path,
) -> Result<SingleLaunchArgs> {
    let mode = options.conversation_mode;
    let Some(mode_support) = agent.get_mode_support(mode) else {
        let modes: Vec<_> = agent.list_modes().iter().map(|mode| mode.name()).collect();
        return Err(user_error(
            format!("{} has no mode \"{}\"", agent.name(), mode.name()),
            format!("It has: {}.", modes.join(", ")),
        ));
    };

    let id = match (mode_support, options.conversation_id.as_deref()) {
        (ModeSupport::Args(args), None) => {
            return Ok(SingleLaunchArgs {
                args: args.to_vec(),
                conversation_id: None,
            });
        }
        (_, Some(id)) if !agent.can_list_conversations() => id,
        _ => {
            let conversations = probes.conversations.as_deref().unwrap_or_default();
            let conversation = select_conversation(agent, options, conversations, cwd)?;
            check_permission_level(agent, options, conversation)?;
            &conversation.id
        }
    };

    match agent.build_resume_args(id) {
        Some(args) if !id.starts_with('-') => Ok(SingleLaunchArgs {
            args,
            conversation_id: Some(id.into()),
        }),
        _ => Err(user_error(
            format!(
                "{} cannot be given the conversation id \"{id}\"",
                agent.name()
            ),
            "Use --resume alone.",
        )),
    }
}

/// Returns the one of `conversations`, which are sorted newest first, that `options` refer to.
fn select_conversation<'a>(
    agent: &Agent,
    options: &LaunchOptions,
    conversations: &'a [Conversation],
    cwd: &Path,
) -> Result<&'a Conversation> {
    let name = agent.name();
    let path = format_path(cwd);
    let Some(newest) = conversations.first() else {
        return Err(user_error(
            format!("{name} has no conversation in {path}"),
            "Start a new one there first.",
        ));
    };

    if let Some(id) = &options.conversation_id {
        let conversation = conversations.iter().find(|candidate| candidate.id == *id);
        return conversation.ok_or_else(|| {
            user_error(
                format!("{name} has no conversation \"{id}\" in {path}"),
                format!("It has these:{}", format_conversations(conversations)),
            )
        });
    }
    if options.conversation_mode == ConversationMode::Continue || conversations.len() == 1 {
        return Ok(newest);
    }
    Err(user_error(
        format!("{name} has several conversations in {path}"),
        format!("Name one:{}", format_conversations(conversations)),
    ))
}

/// Fails if resuming `conversation` would exceed the permission level in `options`.
fn check_permission_level(
    agent: &Agent,
    options: &LaunchOptions,
    conversation: &Conversation,
) -> Result<()> {
    let level = options.permission_level;
    if conversation.restores_auto_approval && level.is_restricted() && !options.is_headless() {
        return Err(user_error(
            format!(
                "{} would restore the automatic approval of that conversation, which exceeds the \
                 level \"{level}\"",
                agent.name()
            ),
            "Start a new conversation, or open it with --permissions skip.",
        ));
    }
    Ok(())
}

/// Formats each conversation on a new line, with the option that resumes it.
fn format_conversations(conversations: &[Conversation]) -> String {
    let now = get_unix_time();
    let mut text = String::new();
    for conversation in conversations.iter().take(MAX_LISTED_CONVERSATIONS) {
        let age = format_relative_time(now.saturating_sub(conversation.updated_at));
        let title = truncate_end(&conversation.title, MAX_TITLE_WIDTH);
        text += &format!("\n  --resume={}  {age}  {title}", conversation.id);
    }
    text
}

//! Decides how the prompt, the role and the task of a launch reach the agent.
//!
//! The role and the task are system instructions if possible, and otherwise precede the prompt.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::get_generated_files_directory;
use crate::agents::{Agent, CommandBuilder, ConversationMode, SystemInstructions, TASK_VARIABLE};
use crate::error::user_error;
use crate::launch::{LaunchOptions, ProbeResults, TaskFile};
use crate::store::compute_digest;

/// Adds the role and the task to `command`.
///
/// Returns the instructions that the agent can receive only as a prefix of its prompt, if any.
pub fn add_role_and_task(
    command: &mut CommandBuilder,
    agent: &Agent,
    options: &LaunchOptions,
    probes: &ProbeResults,
    worktree: &Path,
) -> Result<Option<String>> {
    let cwd = options.subdirectory.resolve_in(worktree);
    let mut sections = Vec::new();
    if let Some(role) = &options.role {
        let has_added_body = agent.apply_role(command, &role.definition)?;
        if !has_added_body && !role.definition.body.is_empty() {
            sections.push(role.definition.body.clone());
        }
    }

    let task = probes.task.clone().or_else(|| options.build_new_task());
    if let Some(task) = &task {
        command.env.set(TASK_VARIABLE, TaskFile::get_path(worktree));
        sections.push(task.format_instructions(worktree, &cwd));
    }
    if sections.is_empty() {
        return Ok(None);
    }

    let text = sections.join("\n\n");
    let instructions = SystemInstructions {
        text: &text,
        has_task: task.is_some(),
        is_resuming: options.conversation_mode != ConversationMode::Normal,
        capabilities: &probes.capabilities.clone().unwrap_or_default(),
        user_instructions: probes.user_instructions.as_deref(),
        directory: &get_instructions_directory(options, &cwd)?,
    };
    if agent.add_instructions(command, &instructions) {
        Ok(None)
    } else {
        Ok(Some(text))
    }
}

/// Returns a directory that only launches with the same working directory and role share.
fn get_instructions_directory(options: &LaunchOptions, cwd: &Path) -> Result<PathBuf> {
    let role_id = options.role.as_ref().map_or("", |role| &role.id);
    let digest = compute_digest([cwd.as_os_str().as_encoded_bytes(), role_id.as_bytes()]);
    Ok(get_generated_files_directory()?.join(&digest[..16]))
}

/// Returns the whole prompt, or `None` if there is neither a `prefix` nor a `prompt`.
pub fn join_prompt(prefix: Option<&str>, prompt: Option<&str>) -> Option<String> {
    match (prefix, prompt) {
        (Some(prefix), Some(prompt)) => Some(format!("{prefix}\n\n{prompt}")),
        _ => prefix.or(prompt).map(String::from),
    }
}

/// Returns the arguments that would carry a prompt, or `None` if this launch cannot have one.
///
/// That is an error only if the user has given a prompt, or if the launch is headless.
pub fn get_prompt_template(agent: &Agent, options: &LaunchOptions) -> Result<Option<Vec<String>>> {
    if options.is_headless() {
        return get_headless_template(agent).map(Some);
    }
    if agent.accepts_prompt_in(options.conversation_mode) {
        return Ok(agent.entry.prompt_args.clone());
    }
    if options.prompt.is_none() {
        return Ok(None);
    }

    let name = agent.name();
    if agent.entry.prompt_args.is_some() {
        return Err(user_error(
            format!("{name} ignores a prompt when it opens an earlier conversation"),
            "Launch it without one, and type the prompt there.",
        ));
    }
    Err(user_error(
        format!("{name} accepts no initial prompt"),
        "Omit the prompt. A custom agent accepts one through \"promptArgs\" in tools.json.",
    ))
}

fn get_headless_template(agent: &Agent) -> Result<Vec<String>> {
    if let Some(args) = &agent.entry.headless_args {
        return Ok(args.clone());
    }
    match agent.get_headless_spec() {
        Some(spec) => Ok(spec.prompt_args.iter().map(|&arg| arg.into()).collect()),
        None => Err(user_error(
            format!("{} cannot run headless", agent.name()),
            "Choose another agent. A custom one can through \"headlessArgs\" in tools.json.",
        )),
    }
}

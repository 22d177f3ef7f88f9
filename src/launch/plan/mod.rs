//! The exact program, arguments, environment and working directory of a launch.
//!
//! Creating a plan writes nothing and runs nothing, so the wizard can show the plan that will run.

mod display;
mod prompt;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use self::prompt::{add_role_and_task, get_prompt_template, join_prompt};
use super::conversation_args::build_conversation_args;
use super::{LaunchOptions, ProbeResults, WorktreeEnv};
use crate::agents::{
    Agent, Capabilities, CommandBuilder, Environment, GeneratedFile, HeadlessSpec,
    PermissionContext, StreamFormat,
};
use crate::config::tools::PROMPT_PLACEHOLDER;
use crate::error::user_error;
use crate::store::{
    Durability, SECONDS_PER_DAY, get_unix_time, get_user_dir, remove_directory, to_unix_time,
    write_atomically,
};

/// The maximum length of one argument on Linux. The limit on macOS is higher.
pub const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;
/// Generated files that no launch has written for this long are deleted.
const GENERATED_FILE_TTL_SECS: u64 = 30 * SECONDS_PER_DAY;

/// Everything that is needed to start an agent.
#[derive(Clone)]
pub struct LaunchPlan {
    /// The path of the executable.
    pub program: PathBuf,
    /// The arguments, which may contain secrets.
    pub args: Vec<String>,
    /// The changes to the inherited environment.
    pub env: Environment,
    /// The worktree that the agent runs in.
    pub worktree: PathBuf,
    /// The working directory, which is in the worktree.
    pub cwd: PathBuf,
    /// The id of the built-in agent that the agent is, or extends.
    pub builtin_id: Option<&'static str>,
    /// The conversation that is reopened, if gwt selects it.
    pub conversation_id: Option<String>,
    /// The text to write to stdin, for a headless agent that reads its prompt there.
    pub stdin: Option<String>,
    /// The format of a headless agent's output, unless that is plain text.
    pub stream_format: Option<StreamFormat>,
    /// The files that `args` and `env` refer to.
    files: Vec<GeneratedFile>,
    /// The part of `env` that the profile and the agent's entry define.
    configured_env: Environment,
    /// The arguments that carry the prompt or the instructions, which are redacted as prose.
    prose_args: Vec<String>,
}

impl LaunchPlan {
    /// Plans the launch of `agent` in the worktree of `worktree_env`.
    ///
    /// An option that the agent does not support is an error. None is ever dropped.
    pub fn new(
        agent: &Agent,
        options: &LaunchOptions,
        probes: &ProbeResults,
        worktree_env: WorktreeEnv,
    ) -> Result<Self> {
        let worktree = worktree_env.worktree;
        let cwd = options.subdirectory.resolve_in(worktree);
        let program = agent.require_program()?;
        let capabilities = probes.capabilities.clone().unwrap_or_default();
        let headless_spec = get_headless_spec(agent, options);
        let prompt_template = get_prompt_template(agent, options)?;
        let permission_args = build_permission_args(agent, options, &capabilities)?;
        let conversation = build_conversation_args(agent, options, probes, &cwd)?;

        let mut configured_args = program.args.clone();
        if let Some(spec) = headless_spec {
            configured_args.extend(spec.leading_args.iter().map(|&arg| arg.to_owned()));
        }
        configured_args.extend(agent.entry.default_args.iter().flatten().cloned());
        // A headless agent may resume with a subcommand that accepts few of the other options, so
        // in that case the conversation's arguments are appended after them.
        if headless_spec.is_none() {
            configured_args.extend_from_slice(&conversation.args);
        }
        if !options.is_headless() {
            configured_args.extend(agent.get_implicit_args(&capabilities));
        }
        configured_args.extend(build_model_args(agent, options, probes)?);
        configured_args.extend(permission_args);
        configured_args.extend_from_slice(&options.extra_args);

        let profile_env = Environment::from_profile(options.profile.as_ref())?;
        let configured_env = agent.build_environment(profile_env)?;
        let mut env = configured_env.clone();
        worktree_env.set_variables(&mut env);
        env.set("PWD", &cwd);
        env.set("GWT_AGENT", agent.id());
        env.set(
            "GWT_MODEL",
            options.resolve_model(agent).unwrap_or_default(),
        );

        let mut command = CommandBuilder::new(agent, configured_args.clone(), env);
        let prompt_prefix = add_role_and_task(&mut command, agent, options, probes, worktree)?;
        enforce_level(&mut command, agent, options, probes, &cwd)?;
        if prompt_prefix.is_some() && prompt_template.is_none() && options.role.is_some() {
            return Err(user_error(
                format!("{} cannot be given a role in this launch", agent.name()),
                "Launch it without the role.",
            ));
        }

        let mut prose_args = command.args.clone();
        prose_args.retain(|arg| !configured_args.contains(arg));
        let mut plan = Self {
            program: program.path.clone(),
            args: command.args,
            env: command.env,
            worktree: worktree.to_owned(),
            cwd,
            builtin_id: agent.builtin_id(),
            conversation_id: conversation.conversation_id,
            stdin: None,
            stream_format: headless_spec.map(|spec| spec.stream_format),
            files: command.files,
            configured_env,
            prose_args,
        };
        if headless_spec.is_some() {
            plan.args.extend(conversation.args);
        }

        let prompt = join_prompt(prompt_prefix.as_deref(), options.prompt.as_deref());
        if headless_spec.is_some_and(|spec| spec.prompt_args.is_empty()) {
            plan.stdin = prompt;
        } else if let (Some(template), Some(prompt)) = (prompt_template, prompt) {
            plan.add_prompt_args(&template, &prompt);
        }
        plan.validate_args()?;
        Ok(plan)
    }

    fn add_prompt_args(&mut self, template: &[String], prompt: &str) {
        for template_arg in template {
            let arg = template_arg.replace(PROMPT_PLACEHOLDER, prompt);
            if template_arg.contains(PROMPT_PLACEHOLDER) {
                self.prose_args.push(arg.clone());
            }
            self.args.push(arg);
        }
    }

    /// Fails for an argument that the system would reject. A prompt on stdin has the same limits.
    fn validate_args(&self) -> Result<()> {
        let texts: Vec<&String> = self.args.iter().chain(&self.stdin).collect();
        if texts.iter().any(|text| text.len() > MAX_ARGUMENT_BYTES) {
            return Err(user_error(
                format!(
                    "the prompt is longer than the {MAX_ARGUMENT_BYTES} bytes that the system \
                     allows one argument"
                ),
                "Put the text in a file, and ask the agent to read that.",
            ));
        }
        if texts.iter().any(|text| text.contains('\0')) {
            return Err(user_error(
                "the prompt contains a NUL byte, which no argument can",
                "Give it as plain text.",
            ));
        }
        Ok(())
    }

    /// Writes the files that the plan refers to, and deletes the expired ones of other launches.
    pub fn write_files(&self) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        for file in &self.files {
            write_atomically(&file.path, file.content.as_bytes(), Durability::Relaxed)?;
        }
        remove_expired_files()
    }

    /// Returns the command that starts the agent. [`Self::write_files`] has to be called first.
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.cwd);
        self.env.apply_to(&mut command);
        command
    }
}

/// Returns the agent's built-in way to run headless, if this launch uses it.
fn get_headless_spec(agent: &Agent, options: &LaunchOptions) -> Option<&'static HeadlessSpec> {
    if !options.is_headless() {
        return None;
    }
    agent.get_headless_spec()
}

fn build_permission_args(
    agent: &Agent,
    options: &LaunchOptions,
    capabilities: &Capabilities,
) -> Result<Vec<String>> {
    let level = options.permission_level;
    let Some(mut args) = agent.get_permission_args(level, capabilities) else {
        let levels = agent.list_permission_levels();
        let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
        return Err(user_error(
            format!("{} has no permission level \"{level}\"", agent.name()),
            format!("It has: {}.", names.join(", ")),
        ));
    };

    if let Some(spec) = get_headless_spec(agent, options)
        && let Some(option) = spec.unsupported_option
        && let Some(index) = args.iter().position(|arg| arg == option)
    {
        args.truncate(index);
    }
    Ok(args)
}

/// Returns the arguments that select the model and the effort.
fn build_model_args(
    agent: &Agent,
    options: &LaunchOptions,
    probes: &ProbeResults,
) -> Result<Vec<String>> {
    let mut args = Vec::new();
    let model_id = options.resolve_model(agent);
    if let Some(model_id) = model_id {
        args.extend(agent.find_model(model_id)?.split_args());
    }
    if let Some(effort_id) = options.resolve_effort(agent) {
        let effort = agent.find_effort(effort_id, model_id, &probes.models)?;
        args.extend(effort.split_args());
    }
    Ok(args)
}

fn enforce_level(
    command: &mut CommandBuilder,
    agent: &Agent,
    options: &LaunchOptions,
    probes: &ProbeResults,
    cwd: &Path,
) -> Result<()> {
    let context = PermissionContext {
        level: options.permission_level,
        is_headless: options.is_headless(),
        capabilities: probes.capabilities.as_ref(),
        settings: &probes.settings,
        extra_args: &options.extra_args,
        cwd,
        files_directory: &get_generated_files_directory()?,
    };
    agent.enforce_level(command, &context)
}

/// Returns the directory that has a subdirectory for each set of generated files.
fn get_generated_files_directory() -> Result<PathBuf> {
    Ok(get_user_dir()?.join("cache/briefings"))
}

fn remove_expired_files() -> Result<()> {
    let now = get_unix_time();
    for entry in std::fs::read_dir(get_generated_files_directory()?)?.flatten() {
        if let Ok(modified_time) = entry.metadata()?.modified()
            && to_unix_time(modified_time) + GENERATED_FILE_TTL_SECS < now
        {
            remove_directory(&entry.path())?;
        }
    }
    Ok(())
}

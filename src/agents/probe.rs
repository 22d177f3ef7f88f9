//! Asks an agent for what only it knows: its version, models, capabilities and conversations.
//!
//! A probe runs in an empty directory, because agents load plugins from their working directory.
//! Only the parsed result is cached, never the raw output, and its key identifies the executable.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::conversation::ConversationQuery;
use super::program::Program;
use super::{Agent, AgentSettings, Capabilities, Conversation, Environment, ListedModel, settings};
use crate::config::tools::CommandKind;
use crate::config::{ConfigPaths, Profile, TrustStore, TrustSubject};
use crate::error::user_error;
use crate::git::Repo;
use crate::process::{CancellationToken, CaptureLimits, capture_output};
use crate::store::{Subdirectory, TtlCache};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// The output limit for `--version` and `--help`.
const MAX_TEXT_BYTES: usize = 256 << 10;
/// The output limit for a list of models or conversations.
const MAX_LIST_BYTES: usize = 16 << 20;

/// A result has to expire, because a launcher script may stay the same across upgrades.
const RESULT_TTL: Duration = Duration::from_hours(6);
const FAILURE_TTL: Duration = Duration::from_secs(60);

static VERSION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"[0-9]+(?:\.[0-9]+){1,3}(?:-[0-9A-Za-z]{1,12}(?:\.[0-9]+)?)?";
    Regex::new(pattern).expect("pattern should be valid")
});

/// Whether a probe may run the agent.
#[derive(Clone, Copy, PartialEq)]
pub enum CachePolicy {
    /// The cached result is returned, however old it is. Nothing is run.
    CacheOnly,
    /// The agent is run, unless a recent result is cached.
    RefreshIfStale,
}

/// A command whose output is captured.
struct ProbeCommand {
    program: Program,
    args: Vec<String>,
    max_output_bytes: usize,
}

impl ProbeCommand {
    fn new(program: &Program, args: &[impl AsRef<str>], max_output_bytes: usize) -> Self {
        Self {
            program: program.clone(),
            args: args.iter().map(|arg| arg.as_ref().to_owned()).collect(),
            max_output_bytes,
        }
    }
}

/// The only way to run an agent before its launch.
///
/// It runs nothing while the agent's entry or the profile is pending approval.
pub struct Prober<'a> {
    agent: &'a Agent,
    paths: &'a ConfigPaths,
    profile: Option<&'a Profile>,
    cancellation: CancellationToken,
    subdirectory: Subdirectory,
}

impl<'a> Prober<'a> {
    /// Creates a prober that runs `agent` with the variables of `profile`.
    pub fn new(agent: &'a Agent, paths: &'a ConfigPaths, profile: Option<&'a Profile>) -> Self {
        Self {
            agent,
            paths,
            profile,
            cancellation: CancellationToken::default(),
            subdirectory: Subdirectory::default(),
        }
    }

    /// Makes `cancellation` terminate the probes of this prober.
    pub fn with_cancellation(mut self, cancellation: &CancellationToken) -> Self {
        self.cancellation = cancellation.clone();
        self
    }

    /// Makes settings and conversations those of an agent that runs in `subdirectory`.
    pub fn with_subdirectory(mut self, subdirectory: &Subdirectory) -> Self {
        self.subdirectory = subdirectory.clone();
        self
    }

    /// Returns the agent's version, or `None` if it cannot be determined.
    pub fn probe_version(&self, policy: CachePolicy) -> Option<String> {
        self.run_cached(&self.build_version_command()?, policy, parse_version)
    }

    fn build_version_command(&self) -> Option<ProbeCommand> {
        let agent_program = self.agent.program.as_ref().ok()?;
        let Some(command_line) = &self.agent.entry.version_command else {
            if !self.agent.builtin?.is_coding_agent() {
                return None;
            }
            let program = self.get_installed_program()?;
            return Some(ProbeCommand::new(program, &["--version"], MAX_TEXT_BYTES));
        };

        let words = shlex::split(command_line)?;
        let (program_name, args) = words.split_first()?;
        let is_agent_program = Some(program_name) == self.agent.entry.command.as_ref();
        if is_agent_program && !agent_program.is_package() {
            return Some(ProbeCommand::new(agent_program, args, MAX_TEXT_BYTES));
        }
        let checkout_root = self.agent.checkout_root.as_deref();
        let program = Program::find(CommandKind::Command, program_name, checkout_root).ok()?;
        Some(ProbeCommand::new(&program, args, MAX_TEXT_BYTES))
    }

    /// Returns the models that the agent lists, or none if it cannot list them.
    pub fn probe_models(&self, policy: CachePolicy) -> Vec<ListedModel> {
        self.try_probe_models(policy).unwrap_or_default()
    }

    fn try_probe_models(&self, policy: CachePolicy) -> Option<Vec<ListedModel>> {
        if !self.agent.can_probe_models() {
            return None;
        }
        let list_command = self.agent.builtin?.model_list_command.as_ref()?;
        let program = self.get_installed_program()?;
        let command = ProbeCommand::new(program, list_command.args, MAX_LIST_BYTES);
        self.run_cached(&command, policy, |output| {
            let models = (list_command.parse_output)(output);
            (!models.is_empty()).then_some(models)
        })
    }

    /// Returns the capabilities in the agent's `--help`, or `None` while approval is pending.
    pub fn probe_capabilities(&self) -> Option<Capabilities> {
        if !self.is_approved() {
            return None;
        }
        Some(self.try_probe_capabilities().unwrap_or_default())
    }

    fn try_probe_capabilities(&self) -> Option<Capabilities> {
        let builtin = self.agent.builtin?;
        if self.agent.package_version.as_deref() == Some("latest") {
            return Some(builtin.list_capability_keywords().collect());
        }

        let program = if builtin.requires_help {
            self.agent.program.as_ref().ok()?
        } else {
            self.get_installed_program()?
        };
        let command = ProbeCommand::new(program, &["--help"], MAX_TEXT_BYTES);
        self.run_cached(&command, CachePolicy::RefreshIfStale, |help| {
            let keywords = builtin.list_capability_keywords();
            Some(keywords.filter(|keyword| help.contains(keyword)).collect())
        })
    }

    /// Loads the agent's settings files that could widen a permission level in `worktree`.
    pub fn load_settings(&self, worktree: &Path) -> Vec<AgentSettings> {
        if let Some(builtin) = self.agent.builtin
            && let Ok(env) = self.build_environment()
        {
            return settings::load_settings(builtin, &env, worktree, &self.subdirectory);
        }
        Vec::new()
    }

    /// Returns what [`Self::load_settings`] will load once `revision` is checked out at `worktree`.
    ///
    /// `find_changed_file` maps a relative path to the file that will replace it, if any.
    pub fn predict_settings(
        &self,
        repo: &Repo,
        worktree: &Path,
        revision: &str,
        find_changed_file: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Vec<AgentSettings> {
        if let Some(builtin) = self.agent.builtin
            && let Ok(env) = self.build_environment()
        {
            return settings::predict_settings(
                builtin,
                &env,
                repo,
                worktree,
                &self.subdirectory,
                revision,
                find_changed_file,
            );
        }
        Vec::new()
    }

    /// Lists at most `limit` of the agent's conversations in `worktree`, newest first.
    pub fn list_conversations(&self, worktree: &Path, limit: usize) -> Result<Vec<Conversation>> {
        let builtin = self.agent.builtin;
        let Some(list_conversations) = builtin.and_then(|builtin| builtin.list_conversations)
        else {
            return Ok(Vec::new());
        };

        let query = ConversationQuery {
            worktree: &self.subdirectory.resolve_in(worktree),
            limit,
            env: &self.build_environment()?,
            run_agent: &|args| {
                let program = self.agent.require_program()?;
                self.run_command(&ProbeCommand::new(program, args, MAX_LIST_BYTES))
            },
        };
        list_conversations(&query)
            .with_context(|| format!("cannot list the conversations of {}", self.agent.name()))
    }

    /// Reads the instructions in the user's settings that gwt's instructions would replace.
    pub fn read_user_instructions(&self) -> Option<String> {
        let builtin = self.agent.builtin?;
        (builtin.read_user_instructions)(&self.build_environment().ok()?)
    }

    /// Returns whether the user has approved `subject`.
    pub fn is_subject_approved(&self, subject: &TrustSubject) -> bool {
        TrustStore::load(self.paths).is_approved(subject, None)
    }

    /// Returns whether neither the agent's entry nor the profile is pending approval.
    fn is_approved(&self) -> bool {
        let agent_subject = self.agent.trust_subject.as_ref();
        let profile_subject = self
            .profile
            .and_then(|profile| profile.trust_subject.as_ref());
        [agent_subject, profile_subject]
            .into_iter()
            .flatten()
            .all(|subject| self.is_subject_approved(subject))
    }

    fn build_environment(&self) -> Result<Environment> {
        self.agent
            .build_environment(Environment::from_profile(self.profile)?)
    }

    /// Returns the agent's program, unless a probe would have to download a package first.
    fn get_installed_program(&self) -> Option<&Program> {
        let program = self.agent.program.as_ref().ok()?;
        (!program.is_package()).then_some(program)
    }

    fn run_command(&self, probe: &ProbeCommand) -> Result<String> {
        if !self.is_approved() {
            return Err(user_error(
                format!(
                    "the entry or the profile of {} is not approved",
                    self.agent.name()
                ),
                "Review it, and approve it with `gwt trust`.",
            ));
        }

        let empty_directory = tempfile::tempdir()?;
        let mut command = Command::new(&probe.program.path);
        command.args(&probe.program.args).args(&probe.args);
        // A missing variable prevents a launch, but need not hide a version.
        let env = self.build_environment().unwrap_or_default();
        env.apply_to(&mut command);
        command
            .current_dir(empty_directory.path())
            .env("PWD", empty_directory.path());

        let limits = CaptureLimits {
            timeout: PROBE_TIMEOUT,
            max_bytes: probe.max_output_bytes,
        };
        capture_output(command, limits, &self.cancellation)
    }

    /// Returns the parsed output of `command`, from the cache if `policy` allows that.
    fn run_cached<T: Serialize + DeserializeOwned>(
        &self,
        command: &ProbeCommand,
        policy: CachePolicy,
        parse_output: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let cache = TtlCache::new(self.paths.user_dir.join("cache"), RESULT_TTL, FAILURE_TTL);
        let key = self.build_cache_key(command)?;
        let cached = cache.get(&key);
        if cached.is_fresh || policy == CachePolicy::CacheOnly || !self.is_approved() {
            return cached.value;
        }

        let output = self.run_command(command).ok();
        let value = output.and_then(|output| parse_output(&output));
        // A cancelled probe must not be recorded as a failure.
        if !self.cancellation.is_cancelled() {
            cache.insert(&key, value.as_ref());
        }
        value
    }

    /// Returns everything that the result of `command` depends on, or `None` if a file is missing.
    fn build_cache_key(&self, command: &ProbeCommand) -> Option<Vec<String>> {
        let agent_program = self.agent.program.as_ref().ok()?;
        let mut key = vec![
            env!("CARGO_PKG_VERSION").to_owned(),
            self.agent.id().to_owned(),
            format_file_identity(&command.program.path)?,
            format_file_identity(&agent_program.path)?,
        ];
        if let Some(profile) = self.profile {
            key.push(format!("profile {}", profile.name));
        }
        key.extend_from_slice(&command.program.args);
        // The cached capabilities contain only the keywords that were searched for.
        if let Some(builtin) = self.agent.builtin
            && builtin.requires_help
        {
            key.extend(builtin.help_keywords.iter().map(|&word| word.to_owned()));
        }
        key.extend_from_slice(&command.args);
        Some(key)
    }
}

/// Returns a string that changes whenever the file at `path` is modified or replaced.
fn format_file_identity(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    Some(format!(
        "{path:?} {} {} {} {}",
        metadata.ino(),
        metadata.len(),
        metadata.ctime(),
        metadata.ctime_nsec()
    ))
}

fn parse_version(output: &str) -> Option<String> {
    Some(VERSION_PATTERN.find(output)?.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_is_first_dotted_number_in_output() {
        for (output, expected) in [
            ("2.1.7 (Claude Code)", Some("2.1.7")),
            ("codex-cli 0.99.0-alpha.3\n", Some("0.99.0-alpha.3")),
            ("tool 7, version 1.2", Some("1.2")),
            ("unknown option --version", None),
        ] {
            assert_eq!(parse_version(output).as_deref(), expected);
        }
    }
}

//! The arguments that `run`, `delegate` and `race` share.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::console_ui::{print_diagnostics, print_status, print_warning};
use super::shared_args::SetupArgs;
use super::{completion, output};
use crate::agents::{AgentCatalog, ConversationMode, PermissionLevel};
use crate::config::TrustStore;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::{LaunchOptions, LaunchPlan, MAX_ARGUMENT_BYTES, Role};
use crate::operations::Ui;
use crate::operations::create::ResolveMode;
use crate::operations::launch::{LaunchRequest, locate_subdirectory, plan_launch};
use crate::process::reopen_stdin_from_terminal;
use crate::store::format_path;
use crate::text::{escape_control_chars, pluralize};
use crate::worktrees::{ResolvedTarget, StartPoint, Target};

/// The options of the agent and of its worktree. Field names are flag names.
#[derive(clap::Args)]
pub struct AgentArgs {
    /// The model [default: the agent's own]
    #[arg(short, long, add = completion::complete_models())]
    model: Option<String>,
    /// The reasoning effort [default: the agent's own]
    #[arg(long)]
    effort: Option<String>,
    /// What the agent may do without asking for permission
    #[arg(long, value_name = "LEVEL", value_parser = build_level_parser())]
    pub permissions: Option<PermissionLevel>,
    /// Instructions, tools and model from .claude/agents/NAME.md
    #[arg(long, value_name = "NAME", add = completion::complete_roles())]
    role: Option<String>,
    /// A set of environment variables from "profiles" in config.json
    #[arg(long, value_name = "NAME", add = completion::complete_profiles())]
    profile: Option<String>,
    /// Run a built-in agent from its npm package at this version, such as latest
    #[arg(long, value_name = "VERSION")]
    agent_version: Option<String>,
    /// Start in this directory of the worktree; PATH is mapped there from the current checkout
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::DirPath)]
    dir: Option<PathBuf>,
    /// What a new branch starts from [default: "base" in config.json, else the default branch]
    #[arg(long, value_name = "REF", add = completion::complete_bases())]
    pub base: Option<String>,
    #[command(flatten)]
    setup: SetupArgs,
    /// Extra arguments for the agent
    #[arg(last = true, value_name = "ARGS")]
    extra_args: Vec<String>,
}

fn build_level_parser() -> impl TypedValueParser<Value = PermissionLevel> {
    let names = PermissionLevel::ALL.map(|level| PossibleValue::new(level.name()));
    PossibleValuesParser::new(names).map(|name| {
        let mut levels = PermissionLevel::ALL.into_iter();
        levels
            .find(|level| level.name() == name)
            .unwrap_or_default()
    })
}

impl AgentArgs {
    /// Overrides the options that `request` has inherited with those that were passed.
    pub fn apply_to(&self, context: &RepoContext, request: &mut LaunchRequest) -> Result<()> {
        request.setup_policy = self.setup.to_policy();
        if let Some(version) = &self.agent_version {
            request.agent = Arc::new(request.agent.with_package_version(version)?);
        }

        if let Some(path) = &self.dir {
            request.set_subdirectory(locate_subdirectory(context, path)?);
        }

        let options = &mut request.options;
        if let Some(name) = &self.profile {
            options.profile = Some(context.settings().find_profile(name)?);
        }
        if let Some(name) = &self.role {
            let role = Role::find(&context.repo, name)?;
            // The role's model takes precedence over an inherited one.
            if role.resolve_model(&request.agent).is_some() {
                options.model = None;
            }
            options.role = Some(role);
        }
        if let Some(model) = &self.model {
            options.model = Some(model.clone());
        }
        if let Some(effort) = &self.effort {
            options.effort = Some(effort.clone());
        }
        if let Some(level) = self.permissions {
            options.permission_level = level;
        }
        options.extra_args = self.extra_args.clone();

        if let Some(role) = &options.role {
            for warning in role.list_warnings(&request.agent, options.model.is_some()) {
                print_warning(&anyhow!(
                    "the role in {}: {warning}",
                    format_path(&role.path)
                ));
            }
        }
        Ok(())
    }
}

/// The options of a launch of one agent. A field's name is its flag, unless `long` is set.
#[derive(clap::Args)]
pub struct SingleLaunchArgs {
    /// Continue this worktree's latest conversation
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    should_continue: bool,
    /// Resume one of this worktree's conversations, by id or from a list
    #[arg(long, value_name = "ID", require_equals = true)]
    resume: Option<Option<String>>,
    /// Print the plan; create and launch nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl SingleLaunchArgs {
    /// Returns the conversation mode that the flags select.
    pub fn get_conversation_mode(&self) -> ConversationMode {
        if self.should_continue {
            ConversationMode::Continue
        } else if self.resume.is_some() {
            ConversationMode::Resume
        } else {
            ConversationMode::Normal
        }
    }

    /// Returns how the target is resolved: a dry run asks for no approval and reserves nothing.
    pub fn get_resolve_mode<'a>(&self, ui: &'a dyn Ui) -> ResolveMode<'a> {
        if self.dry_run {
            ResolveMode::Preview
        } else {
            ResolveMode::Create(ui)
        }
    }

    /// Resolves `target`. A dry run asks for no approval.
    pub fn resolve_target(
        &self,
        context: &RepoContext,
        target: &Target,
        ui: &dyn Ui,
    ) -> Result<ResolvedTarget> {
        self.get_resolve_mode(ui).resolve_target(context, target)
    }

    /// Returns a request for `agent_name` with default options, or else that of `build_default`.
    ///
    /// Prints the diagnostics of tools.json that concern the agent.
    pub fn build_request(
        &self,
        subcommand: &str,
        agent_name: Option<&str>,
        catalog: &AgentCatalog,
        target: &ResolvedTarget,
        build_default: impl FnOnce() -> Result<LaunchRequest>,
    ) -> Result<LaunchRequest> {
        let result = match agent_name {
            Some(name) => catalog
                .find_agent(name)
                .map(|agent| LaunchRequest::new(Arc::clone(agent), LaunchOptions::default())),
            None => check_target_is_not_agent(subcommand, catalog, target)
                .and_then(|()| build_default()),
        };

        let agent_id = match &result {
            Ok(request) => Some(request.agent.id()),
            Err(_) => agent_name.and_then(|name| catalog.resolve_id(name)),
        };
        print_diagnostics(
            catalog
                .diagnostics
                .iter()
                .filter(|diagnostic| match agent_id {
                    Some(id) => diagnostic.affects_agent(id),
                    None => diagnostic.is_error(),
                }),
        );

        let mut request = result?;
        request.options.conversation_mode = self.get_conversation_mode();
        request.options.conversation_id = self.resume.clone().flatten().filter(|id| !id.is_empty());
        Ok(request)
    }
}

/// Rejects `gwt run claude`, which would create a branch named after the agent.
fn check_target_is_not_agent(
    subcommand: &str,
    catalog: &AgentCatalog,
    target: &ResolvedTarget,
) -> Result<()> {
    let name = target.label();
    if let ResolvedTarget::New(new_worktree) = target
        && matches!(new_worktree.start_point, StartPoint::Base(_))
        && catalog.resolve_id(&name).is_some()
    {
        return Err(user_error(
            format!("\"{name}\" is an agent, but the first argument is the branch"),
            format!(
                "Name the agent with -a: gwt {subcommand} -a {name}, or \
                 gwt {subcommand} BRANCH -a {name}"
            ),
        ));
    }
    Ok(())
}

/// Parses a positive duration such as `90`, `90s`, `10m` or `1h30m`.
pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    timeout
        .filter(|timeout| !timeout.is_zero())
        .ok_or_else(|| "expected a duration such as 90s, 10m or 1h".into())
}

/// Prints what `request` would run in `target`, for `--dry-run`.
pub fn print_plan(
    context: &RepoContext,
    mut request: LaunchRequest,
    target: &ResolvedTarget,
    as_json: bool,
    ui: &dyn Ui,
) -> Result<()> {
    // Nothing is launched, so an unapproved role is reported instead of rejected.
    let role = request.options.role.as_mut();
    let role_subject = role.and_then(|role| role.trust_subject.take());
    let plan = plan_launch(context, &mut request, target, ui)?;

    let store = TrustStore::load(&context.paths);
    if let Some(subject) = &request.agent.trust_subject
        && !store.is_approved(
            &subject.with_subdirectory(&request.options.subdirectory),
            Some(&plan.worktree),
        )
    {
        print_status(&format!(
            "The {} is not approved; it runs only after `gwt trust`.",
            subject.label
        ));
    }
    if let Some(subject) = role_subject
        && !store.is_approved(&subject, None)
    {
        print_status(&format!(
            "The {} in {} replaces a more restrictive role of yours, and is not approved; it runs \
             only after `gwt trust`.",
            subject.label,
            subject.file.display_path()
        ));
    }

    if as_json {
        let mut json = plan.to_json();
        json["branch"] = target.branch().into();
        return output::print_json(&json);
    }
    output::print_line(&format_plan(&plan, target))
}

fn format_plan(plan: &LaunchPlan, target: &ResolvedTarget) -> String {
    let mut directory = escape_control_chars(&format_path(&plan.cwd)).into_owned();
    if let Some(action) = target.get_pending_action() {
        directory += &format!(" ({action}");
        if let Some(changes) = target.get_pending_changes() {
            let file_count = pluralize(changes.count_files(), "file");
            directory += &format!(", with the uncommitted changes of {file_count}");
        }
        directory.push(')');
    }
    let variable_names: Vec<_> = plan.env.list_names().collect();
    format!(
        "run  {}\nin   {directory}\nsets {}",
        plan.format_command_line(),
        variable_names.join(" ")
    )
}

/// Returns the prompt that the value of `--prompt` specifies: itself, or stdin for `-`.
pub fn read_prompt(argument: &str) -> Result<String> {
    let prompt = match argument {
        "-" => read_prompt_from_stdin()?,
        _ => argument.to_owned(),
    };
    if prompt.trim().is_empty() {
        return Err(user_error(
            "the prompt is empty",
            "Pass some text, or omit -p.",
        ));
    }
    Ok(prompt)
}

fn read_prompt_from_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the plan to reject the prompt.
    std::io::stdin()
        .take(MAX_ARGUMENT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("cannot read the prompt")?;
    reopen_stdin_from_terminal()?;

    if bytes.len() > MAX_ARGUMENT_BYTES {
        // The limit may have split a character, and the length is the error to report.
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(|_| {
        user_error(
            "the prompt is not UTF-8 text",
            "Convert it, for example with iconv.",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_timeout_accepts_seconds_and_units() {
        assert_eq!(parse_timeout("90"), Ok(Duration::from_secs(90)));
        assert_eq!(parse_timeout("0.5"), Ok(Duration::from_millis(500)));
        assert_eq!(parse_timeout("1h30m"), Ok(Duration::from_secs(5400)));
    }

    #[test]
    fn parse_timeout_rejects_zero_negative_and_words() {
        for text in ["0", "0s", "-1", "inf", "soon", ""] {
            assert!(parse_timeout(text).is_err(), "{text}");
        }
    }
}

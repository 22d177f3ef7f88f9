//! `gwt run`

use std::process::ExitCode;

use anyhow::Result;

use crate::agents::ConversationMode;
use crate::cli::console_ui::print_status;
use crate::cli::launch_args::{AgentArgs, SingleLaunchArgs, print_plan, read_prompt};
use crate::cli::repo::open_repo_with_settings;
use crate::cli::{completion, output};
use crate::context::RepoContext;
use crate::error::user_error;

use crate::launch::LaunchHistory;
use crate::operations::Ui;
use crate::operations::create::resolve_target_with_changes;
use crate::operations::launch::{LaunchRequest, launch_background, launch_foreground};
use crate::operations::new_task::{
    BranchNaming, NewTarget, find_kept_worktree, load_last_request, resolve_new_target,
};
use crate::text::format_shell_command;
use crate::worktrees::{ResolvedTarget, Target};

const AGENT_HINT: &str = "Name an agent with -a; `gwt agents` lists them.";

/// Launch an agent in a branch's worktree, creating both if they are missing
#[derive(clap::Args)]
#[command(after_help = "\
gwt exits with the agent's exit code.

Examples:
  gwt run fix/login -a claude -m opus -p \"Find why login fails\"
  gwt run --new -d -p \"Add dark mode\"     on a new branch, whose name is printed
  gwt run fix/login --continue            the same agent, in its last conversation
  gwt run -a codex --permissions edit     here, in this worktree
  gwt run spike -a aider --dry-run        show the command, and do nothing
  git diff | gwt run -a claude -p -       take the prompt from stdin
  gwt run spike -a claude -- --verbose    pass arguments to the agent")]
pub struct RunArgs {
    /// A local, remote or new branch, or a worktree's path [default: here]
    #[arg(add = completion::complete_branches())]
    branch: Option<String>,
    /// An id from `gwt agents`, or a built-in's program [default: repeat the branch's last launch]
    #[arg(short, long, add = completion::complete_agents())]
    agent: Option<String>,
    /// Create a branch named from the prompt; the default agent is the repository's last
    #[arg(long, requires = "prompt", conflicts_with_all = ["branch", "should_continue", "resume"])]
    new: bool,
    /// Copy this checkout's uncommitted changes into the new worktree; the default base is HEAD
    #[arg(long)]
    with_changes: bool,
    /// The first prompt; - reads it from stdin
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Run it in the background, where it outlives this terminal (needs tmux)
    #[arg(short, long)]
    detach: bool,
    #[command(flatten)]
    launch_args: SingleLaunchArgs,
    /// Print the plan as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    #[command(flatten)]
    agent_args: AgentArgs,
}

/// Launches an agent. For a foreground launch, the exit code is the agent's.
pub fn cmd_run(ui: &dyn Ui, args: RunArgs) -> Result<ExitCode> {
    let context = open_repo_with_settings(ui)?;
    let prompt = args.prompt.as_deref().map(read_prompt).transpose()?;
    let target = resolve_run_target(&context, &args, prompt.as_deref(), ui)?;
    let mut request = build_request(&context, &args, &target)?;
    request.options.prompt = prompt;

    if args.launch_args.dry_run {
        if args.new && !args.json {
            output::print_line(&format!("new  {}", target.label()))?;
        }
        print_plan(&context, request, &target, args.json, ui)?;
        return Ok(ExitCode::SUCCESS);
    }
    launch_agent(&context, &args, request, &target, ui)
        .inspect_err(|_| report_kept_worktree(&target))
}

fn resolve_run_target(
    context: &RepoContext,
    args: &RunArgs,
    prompt: Option<&str>,
    ui: &dyn Ui,
) -> Result<ResolvedTarget> {
    let mode = args.launch_args.get_resolve_mode(ui);
    let base = args.agent_args.base.clone();
    if args.new {
        let target = NewTarget {
            naming: BranchNaming::FromPrompt(prompt.unwrap_or_default().into()),
            base,
            with_changes: args.with_changes,
        };
        return resolve_new_target(context, &target, mode);
    }

    let target = Target::parse(args.branch.as_deref(), base)?;
    if args.with_changes {
        resolve_target_with_changes(context, target, mode)
    } else {
        mode.resolve_target(context, &target)
    }
}

fn build_request(
    context: &RepoContext,
    args: &RunArgs,
    target: &ResolvedTarget,
) -> Result<LaunchRequest> {
    let build_default = || {
        if args.new {
            require_last_request(context)
        } else {
            repeat_latest_launch(context, target)
        }
    };
    let mut request = args.launch_args.build_request(
        "run",
        args.agent.as_deref(),
        context.catalog(),
        target,
        build_default,
    )?;
    if request.options.conversation_mode != ConversationMode::Normal {
        request.inherit_subdirectory(&LaunchHistory::load(&context.repo), target);
    }
    args.agent_args.apply_to(context, &mut request)?;

    if args.new && args.agent.is_none() {
        print_status(&format!("Using {}", format_settings(&request)));
    }
    Ok(request)
}

/// Names the agent and the settings of `request`, which the user has not typed.
fn format_settings(request: &LaunchRequest) -> String {
    let options = &request.options;
    let settings = [
        (
            "profile",
            options
                .profile
                .as_ref()
                .map(|profile| profile.name.as_str()),
        ),
        ("role", options.role.as_ref().map(|role| role.id.as_str())),
        ("model", options.model.as_deref()),
        ("effort", options.effort.as_deref()),
        ("permissions", Some(options.permission_level.name())),
    ];
    let mut text = request.agent.name().to_owned();
    for (name, value) in settings {
        if let Some(value) = value {
            text += &format!(", {name} {value}");
        }
    }
    text
}

fn launch_agent(
    context: &RepoContext,
    args: &RunArgs,
    request: LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<ExitCode> {
    if !args.detach {
        let outcome = launch_foreground(context, request, target, ui)?;
        return Ok(ExitCode::from(outcome.status.code()));
    }

    let session = launch_background(context, request, target, ui)?;
    print_status(&format!(
        "{} is running in the background: {}",
        session.format_label(),
        format_shell_command(["gwt", "attach", &session.format_branch()])
    ));
    if args.new {
        output::print_line(&target.label())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Says how to retry a failed launch, if the same command would not use the worktree it created.
fn report_kept_worktree(target: &ResolvedTarget) {
    if let Some(new_worktree) = find_kept_worktree(target) {
        print_status(&format!(
            "The worktree was created. To use it, run `{}` without --new and --with-changes.",
            format_shell_command(["gwt", "run", &new_worktree.branch])
        ));
    }
}

fn require_last_request(context: &RepoContext) -> Result<LaunchRequest> {
    load_last_request(context)?.ok_or_else(|| {
        user_error(
            "this repository has no earlier launch to take the agent from",
            AGENT_HINT,
        )
    })
}

fn repeat_latest_launch(context: &RepoContext, target: &ResolvedTarget) -> Result<LaunchRequest> {
    let history = LaunchHistory::load(&context.repo);
    LaunchRequest::from_history(context, &history, target)?.ok_or_else(|| {
        user_error(
            format!("there is no earlier launch on {} to repeat", target.label()),
            AGENT_HINT,
        )
    })
}

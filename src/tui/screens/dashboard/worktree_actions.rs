//! The dashboard's commands for worktrees: open, fetch, and create a task file.

use anyhow::Result;

use super::{Context, Dashboard, Message};
use crate::commands::Severity;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::operations::create::{ensure_target_worktree, preview_target};
use crate::operations::fetch::fetch_remotes;
use crate::operations::run_command;
use crate::operations::setup::SetupPolicy;
use crate::operations::task::create_task_file;
use crate::process::parent_shell;
use crate::tui::actions::launch::needs_preparation;
use crate::tui::channel_ui::ChannelUi;
use crate::tui::framework::{Effect, Screen};
use crate::tui::route::Route;
use crate::worktrees::Target;

/// Runs the user's shell in the selected row's worktree.
pub fn open_shell(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let target = dashboard.get_selected_target()?;
    context.spawn_operation(move |job, ui| {
        run_command::open_shell(&job.repo, &target, ui)?;
        Ok(())
    });
    Ok(Effect::None)
}

/// Opens the selected row's worktree in the user's editor.
pub fn open_editor(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let target = dashboard.get_selected_target()?;
    context.spawn_operation(move |job, ui| {
        run_command::open_editor(&job.repo, &target, ui)?;
        Ok(())
    });
    Ok(Effect::None)
}

/// Quits, and makes the user's shell change to the selected row's worktree.
pub fn quit_to_worktree(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    if context.pending_launches().count_active_launches() > 0 {
        return Err(user_error(
            "an agent has not started yet, and quitting would cancel its launch",
            format!(
                "Wait for it, or cancel it on its row: {}",
                context.format_key("agent.stop")
            ),
        ));
    }
    let target = dashboard.get_selected_target()?;
    context.spawn_operation(move |job, ui| {
        show_progress_if_slow(&job.repo, &target, ui)?;
        let worktree = ensure_target_worktree(&job.repo, &target, SetupPolicy::default(), ui)?;
        ui.hide_progress();
        if !parent_shell::change_directory(&worktree.path)? {
            return Err(user_error(
                "gwt cannot change your shell's directory without its shell function",
                "`gwt shell-init --help` explains how to install it.",
            ));
        }
        job.send_effect(Effect::Quit);
        Ok(())
    });
    Ok(Effect::None)
}

/// Shows the progress dialog if the worktree of `target` must be created or set up.
fn show_progress_if_slow(repo: &RepoContext, target: &Target, ui: &ChannelUi) -> Result<()> {
    let target = preview_target(repo, target)?;
    if needs_preparation(&target) {
        ui.show_progress(&format!("Preparing {}", target.label()), 0);
    }
    Ok(())
}

/// Asks for the goal of a task file in the selected row's worktree.
pub fn open_task_dialog(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let target = dashboard.get_selected_target()?;
    Ok(Effect::Open(Route::TextInput {
        title: "New task".into(),
        placeholder: "the goal; every agent in the worktree is told to keep the task file current",
        text: String::new(),
        reply: context.create_reply(|goal| Some(Message::TaskGoalSubmitted { target, goal })),
    }))
}

/// Creates a task file with `goal` in the worktree of `target`.
pub fn spawn_task_creation(context: &Context, target: Target, goal: String) {
    context.spawn_operation(move |job, ui| {
        show_progress_if_slow(&job.repo, &target, ui)?;
        create_task_file(&job.repo, &target, &goal, SetupPolicy::default(), ui)?;
        job.send(Message::TaskCreated);
        Ok(())
    });
}

/// Fetches from all remotes.
pub fn start_fetch(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    context.spawn_operation(|job, ui| {
        fetch_remotes(&job.repo, ui).inspect_err(|_| ui.wait_for_key(""))?;
        job.show_message(Severity::Info, "Fetched");
        Ok(())
    });
    Ok(Effect::None)
}

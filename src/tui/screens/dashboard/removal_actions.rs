//! The dashboard's commands that move worktrees to the trash: one, the marked ones, or a clean.

use anyhow::{Context as _, Result, bail};

use super::{Context, Dashboard, Entry, Message};
use crate::commands::Severity;
use crate::context::RepoContext;
use crate::error::format_error;
use crate::operations::clean::{CleanPlan, clean_worktrees, plan_clean};
use crate::operations::idle_agents::Planned;
use crate::operations::remove::{RemoveOutcome, plan_removal, remove_worktree};
use crate::operations::{ProgressEvent, Ui};
use crate::sessions::Session;
use crate::text::{format_list, get_first_line};
use crate::tui::channel_ui::ChannelUi;
use crate::tui::framework::{Effect, Job, Screen};
use crate::tui::route::Prompt;
use crate::worktrees::{ForceLevel, RemovalPlan, Target};

/// A removal as the user is asked to confirm it. It is planned again before it is executed.
#[derive(Clone)]
pub struct Removal {
    repo: RepoContext,
    target: Target,
    name: String,
    unsaved_work: Option<String>,
    idle_sessions: Vec<Session>,
}

impl Removal {
    fn new(repo: &RepoContext, name: String, plan: &Planned<RemovalPlan>) -> Self {
        Self {
            repo: repo.clone(),
            target: plan.entry.to_target(),
            name,
            unsaved_work: plan.unsaved_work.as_ref().map(ToString::to_string),
            idle_sessions: plan.idle_sessions.clone(),
        }
    }

    /// Returns the name, and whatever makes the removal need confirmation.
    fn format_description(&self) -> String {
        let mut description = self.name.clone();
        if let Some(work) = &self.unsaved_work {
            description += &format!(" has {work}");
        }
        for session in &self.idle_sessions {
            description += &format!(
                "\n{} is idle, and is stopped first.",
                session.format_label()
            );
        }
        description
    }

    fn execute(&self, ui: &ChannelUi) -> Result<RemoveOutcome> {
        let context = &self.repo.with_reloaded_config();
        let snapshot = context.load_snapshot()?;
        let mut plan = plan_removal(context, &snapshot, &self.target)?;
        plan.confirm_stop(&self.idle_sessions);
        let force = match self.unsaved_work {
            Some(_) => ForceLevel::UnsavedWork,
            None => ForceLevel::None,
        };
        ui.cancellation().check()?;
        remove_worktree(context, &snapshot, plan, force, ui)
    }
}

impl Dashboard {
    /// Moves the cursor to the repository of the last of `removals`, whose trash then opens.
    pub(super) fn select_last_removal(&mut self, removals: &[Removal], context: &Context) {
        let Some(removal) = removals.last() else {
            return;
        };
        let is_in_repository = |entry: &Entry| entry.repo_id.0 == removal.repo.repo.common_dir;
        if !self.get_selected_entry().is_some_and(is_in_repository)
            && let Some(index) = self.entries.iter().position(is_in_repository)
        {
            self.select_unfiltered(index, context);
        }
    }
}

/// Moves the marked rows, or else the selected one, to the trash.
///
/// Only a single row with no unsaved work and no agent is removed without confirmation.
pub fn remove_chosen(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    if !dashboard.marks.is_empty() {
        return plan_marked_removals(dashboard, context);
    }
    let target = dashboard.get_selected_target()?;
    let undo_key = context.format_key("trash.undo");
    context.spawn_operation(move |job, ui| {
        let snapshot = job.repo.load_snapshot()?;
        let plan = plan_removal(&job.repo, &snapshot, &target)?;
        ui.cancellation().check()?;
        if plan.unsaved_work.is_some() || !plan.idle_sessions.is_empty() {
            ui.hide_progress();
            job.send(Message::RemovalsPlanned {
                removals: vec![Removal::new(&job.repo, plan.entry.name(), &plan)],
                refusals: Vec::new(),
            });
            return Ok(());
        }
        let outcome = remove_worktree(&job.repo, &snapshot, plan, ForceLevel::None, ui)?;
        job.show_message(
            Severity::Info,
            &format!("{outcome}; {undo_key} restores it."),
        );
        Ok(())
    });
    Ok(Effect::None)
}

/// A marked row, with what a job needs to plan its removal.
struct MarkedRow {
    repo: RepoContext,
    name: String,
    /// `None` for an agent whose worktree is not listed.
    target: Option<Target>,
}

impl MarkedRow {
    fn plan_removal(&self) -> Result<Removal> {
        let target = self.target.as_ref().context("there is no worktree")?;
        let plan = plan_removal(&self.repo, &self.repo.load_snapshot()?, target)?;
        plan.check_force_level(ForceLevel::UnsavedWork)?;
        Ok(Removal::new(&self.repo, self.name.clone(), &plan))
    }
}

fn plan_marked_removals(dashboard: &Dashboard, context: &Context) -> Result<Effect> {
    let mut rows = Vec::new();
    for entry in dashboard.list_chosen_entries() {
        rows.push(MarkedRow {
            repo: context
                .for_repository(&entry.repo_id)
                .repo()
                .with_reloaded_config(),
            name: entry.format_qualified_name(context),
            target: entry.row.as_ref().map(|row| row.entry.to_target()),
        });
    }
    // A worktree has an entry for each of its agents.
    rows.dedup_by(|row, previous| row.name == previous.name && row.target == previous.target);

    context.spawn_operation_without_refresh(move |job, ui| {
        let mut removals = Vec::new();
        let mut refusals = Vec::new();
        for row in &rows {
            ui.cancellation().check()?;
            match row.plan_removal() {
                Ok(removal) => removals.push(removal),
                Err(error) => {
                    let reason = format_error(&error);
                    refusals.push(format!("{} ({})", row.name, get_first_line(&reason)));
                }
            }
        }
        ui.hide_progress();
        job.send(Message::RemovalsPlanned { removals, refusals });
        Ok(())
    });
    Ok(Effect::None)
}

/// Asks whether to execute `removals`. `refusals` explain the marked rows that are kept.
pub fn confirm_removals(
    context: &Context,
    removals: Vec<Removal>,
    refusals: Vec<String>,
) -> Result<Effect> {
    if removals.is_empty() {
        bail!(
            "none of the marked rows can be removed:{}",
            format_list(refusals)
        );
    }
    let mut descriptions: Vec<String> = removals.iter().map(Removal::format_description).collect();
    // A bare name would get lost below a list of files.
    descriptions.sort_by_key(|description| description.contains('\n'));
    let mut body = descriptions.join("\n");
    if !refusals.is_empty() {
        body += &format!("\n\nThese are kept:{}", format_list(refusals));
    }

    let (restore_key, question) = match removals.len() {
        1 => ("trash.undo", "Remove the worktree?".to_owned()),
        count => ("trash.open", format!("Remove these {count}?")),
    };
    let restore_key = context.format_key(restore_key);
    let prompt = Prompt {
        title: "Remove?".into(),
        body: format!("{body}\n\nEverything moves to the trash, and {restore_key} restores it."),
        question,
    };
    Ok(context.confirm(prompt, Message::RemovalsConfirmed(removals)))
}

/// Executes `removals`. A failure does not prevent the others.
pub fn spawn_removals(context: &Context, removals: Vec<Removal>) {
    let undo_key = context.format_key("trash.undo");
    let trash_key = context.format_key("trash.open");
    context.spawn_operation(move |job, ui| {
        if let [removal] = removals.as_slice() {
            let outcome = removal.execute(ui)?;
            job.request_refresh_of(&removal.repo);
            job.show_message(
                Severity::Info,
                &format!("{outcome}; {undo_key} restores it."),
            );
            return Ok(());
        }
        ui.show_progress("Moving to the trash", removals.len());
        let mut removed_count = 0;
        for removal in &removals {
            ui.cancellation().check()?;
            let result = removal.execute(ui);
            job.request_refresh_of(&removal.repo);
            removed_count += usize::from(result.is_ok());
            report_removal(job, result, ui);
        }
        report_total(job, removed_count, removals.len(), &trash_key);
        Ok(())
    });
}

/// Finds the merged and the unchanged branches, to offer their removal.
pub fn start_clean(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    context.show_status("Finding merged and unchanged branches…");
    context.spawn_blocking_read(|job| {
        let plan = plan_clean(&job.repo)?;
        job.send(Message::CleanPlanned(plan));
        Ok(())
    });
    Ok(Effect::None)
}

/// Lists what `plan` removes and skips, and asks for confirmation.
pub fn confirm_clean(context: &Context, plan: CleanPlan) -> Effect {
    let mut lines = plan.format_removable();
    lines.extend(plan.skipped.iter().map(ToString::to_string));
    let body = lines.join("\n");
    if plan.removable.is_empty() {
        context.show_message(Severity::Info, &format!("Nothing to clean.\n{body}"));
        return Effect::None;
    }

    context.clear_status();
    let prompt = Prompt {
        title: "Clean".into(),
        body,
        question: "Move these to the trash?".into(),
    };
    context.confirm(prompt, Message::CleanConfirmed(plan))
}

/// Removes the entries of `plan`, until the user cancels.
pub fn spawn_clean(context: &Context, plan: CleanPlan) {
    let trash_key = context.format_key("trash.open");
    context.spawn_operation(move |job, ui| {
        ui.show_progress("Moving to the trash", plan.removable.len());
        let outcome = clean_worktrees(
            &job.repo,
            &plan,
            |result| report_removal(job, result, ui),
            ui,
        )?;

        report_total(job, outcome.removed_count, plan.removable.len(), &trash_key);
        Ok(())
    });
}

fn report_removal(job: &Job<Message>, result: Result<RemoveOutcome>, ui: &ChannelUi) {
    match result {
        Ok(outcome) => job.log_message(Severity::Info, &outcome.to_string()),
        Err(error) => ui.report(ProgressEvent::Error(&error)),
    }
    ui.complete_step();
}

fn report_total(job: &Job<Message>, removed_count: usize, total_count: usize, trash_key: &str) {
    let summary =
        format!("Moved {removed_count} of {total_count} to the trash; {trash_key} shows it.");
    job.show_message(Severity::Info, &summary);
}

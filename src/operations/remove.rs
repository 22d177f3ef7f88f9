//! Moving one worktree, and its branch if that is merged, to the trash.

use std::fmt;

use anyhow::Result;

use super::create::get_approved_path_template;
use super::idle_agents::{Planned, build_process_check, list_idle_sessions};
use super::maintenance::schedule_spare_removal;
use super::session::dismiss_exited_sessions;
use super::{ProgressEvent, Ui};
use crate::context::RepoContext;
use crate::git::Worktree;
use crate::store::SECONDS_PER_DAY;
use crate::text::pluralize;
use crate::worktrees::trash::TrashEntry;
use crate::worktrees::{ForceLevel, KeepReason, RemovalPlan, RepoSnapshot, Target};

/// A worktree or a branch that is now in the trash.
pub struct RemoveOutcome {
    /// The entry from which it can be restored.
    pub entry: TrashEntry,
    /// The reason that the branch was not deleted with its worktree, if one was known in advance.
    pub keep_reason: Option<KeepReason>,
}

impl fmt::Display for RemoveOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = &self.entry;
        let name = &entry.name;
        if entry.worktree.is_none() {
            write!(formatter, "Removed the branch {name}")?;
        } else if entry.is_branch_deleted {
            write!(formatter, "Removed {name} and its branch")?;
        } else if entry.branch.is_none() {
            write!(formatter, "Removed {name}")?;
        } else if let Some(reason) = &self.keep_reason {
            write!(formatter, "Removed {name}; its branch was kept ({reason})")?;
        } else {
            write!(
                formatter,
                "Removed {name}; its branch was kept (its tip has just changed)"
            )?;
        }

        let retention_secs = entry.expires_at - entry.removed_at;
        let day_count = (retention_secs + SECONDS_PER_DAY / 2) / SECONDS_PER_DAY;
        let retention = pluralize(day_count as usize, "day");
        write!(formatter, ". The trash keeps it for {retention}")
    }
}

/// Locks the worktree of `target`, and determines what its removal would affect.
pub fn plan_removal(
    context: &RepoContext,
    snapshot: &RepoSnapshot,
    target: &Target,
) -> Result<Planned<RemovalPlan>> {
    let entry = snapshot.find_entry(&context.repo, target)?;
    let idle_sessions = list_idle_sessions(context, &entry);
    let processes = build_process_check(&idle_sessions);
    let plan = RemovalPlan::new(&context.repo, snapshot, entry, None, &processes)?;
    Ok(Planned::new(plan, idle_sessions))
}

/// Executes `plan`, after stopping its idle agents if the user agrees.
pub fn remove_worktree(
    context: &RepoContext,
    snapshot: &RepoSnapshot,
    plan: Planned<RemovalPlan>,
    force: ForceLevel,
    ui: &dyn Ui,
) -> Result<RemoveOutcome> {
    let target = plan.entry.to_target();
    let mut new_snapshot = None;
    let replan = || {
        plan_removal(
            context,
            new_snapshot.insert(context.load_snapshot()?),
            &target,
        )
    };
    let check = |plan: &RemovalPlan| Ok(plan.check_force_level(force)?);
    let plan = plan.stop_idle_agents(context, check, replan, ui)?;
    let snapshot = new_snapshot.as_ref().unwrap_or(snapshot);
    execute_removal(context, snapshot, plan, force, ui)
}

/// Executes `plan`, and dismisses the sessions that had exited in its worktree.
pub(super) fn execute_removal(
    context: &RepoContext,
    snapshot: &RepoSnapshot,
    plan: RemovalPlan,
    force: ForceLevel,
    ui: &dyn Ui,
) -> Result<RemoveOutcome> {
    let repo = &context.repo;
    let root = get_approved_path_template(context, snapshot)?.root;
    let keep_reason = plan.keep_reason.clone();
    let trash_days = context.settings().trash_days();
    let entry = plan.execute(repo, snapshot, force, &root, trash_days)?;

    if let Some(worktree) = &entry.worktree {
        if repo.checkout.as_ref() == Some(&worktree.path) {
            let main_directory = repo.main_directory();
            ui.report(ProgressEvent::CheckoutRemoved { main_directory });
        }
        dismiss_exited_sessions(context, &worktree.path);
    }
    if !snapshot.worktrees.iter().any(is_existing_linked_worktree) {
        schedule_spare_removal(context);
    }
    Ok(RemoveOutcome { entry, keep_reason })
}

fn is_existing_linked_worktree(worktree: &Worktree) -> bool {
    !worktree.is_main && worktree.path.exists()
}

//! Moving to the trash the merged worktrees and branches, and the worktrees whose agents changed
//! nothing.

use std::fmt;

use anyhow::{Result, ensure};

use super::Ui;
use super::remove::{RemoveOutcome, execute_removal};
use crate::context::RepoContext;
use crate::launch::LaunchHistory;
use crate::process::{get_core_count, parallel_map};
use crate::store::{Cache, format_path, to_unix_time};
use crate::text::escape_control_chars;
use crate::worktrees::status::{MergeState, compute_branch_statuses};
use crate::worktrees::{
    BranchEntry, ForceLevel, KeepReason, ProcessCheck, RemovalPlan, RepoSnapshot, UnsavedWork,
};

/// The built-in agent that only opens the user's shell.
pub(super) const SHELL_AGENT_ID: &str = "shell";

/// The entries to remove, and the merged ones to skip.
#[derive(Default)]
pub struct CleanPlan {
    /// The entries that can be removed without losing work.
    pub removable: Vec<RemovableEntry>,
    /// The entries that are merged but cannot.
    pub skipped: Vec<SkippedEntry>,
}

impl CleanPlan {
    /// Returns a line for each removable entry, with its name and its worktree's path.
    pub fn format_removable(&self) -> Vec<String> {
        self.removable.iter().map(format_entry).collect()
    }
}

/// A worktree or a branch that is no longer needed.
pub struct RemovableEntry {
    /// The worktree, the branch, or both.
    pub entry: BranchEntry,
    /// Why it is no longer needed.
    pub reason: CleanReason,
}

/// The reason that an entry is no longer needed. The serialized names are a contract.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CleanReason {
    /// Its work is in its base.
    Merged,
    /// An agent has run in its worktree, and has left no commit and no change.
    Unchanged,
}

fn format_entry(RemovableEntry { entry, reason }: &RemovableEntry) -> String {
    let location = match &entry.worktree {
        Some(worktree) => format_path(&worktree.path),
        None => "(branch only)".into(),
    };
    let suffix = match reason {
        CleanReason::Merged => "",
        CleanReason::Unchanged => "  (its agent changed nothing)",
    };
    escape_control_chars(&format!("{}  {location}{suffix}", entry.name())).into_owned()
}

/// A merged branch that is not removed.
pub struct SkippedEntry {
    /// The name of the branch, or the label of a detached worktree.
    pub name: String,
    /// The reason that it is not removed.
    pub reason: SkipReason,
}

/// The reason that a merged branch is not removed.
pub enum SkipReason {
    /// Its worktree has work that is in no commit of the branch.
    UnsavedWork(UnsavedWork),
    /// The branch is protected.
    Kept(KeepReason),
    /// Its worktree is locked or in use, or could not be inspected.
    Error(anyhow::Error),
}

impl fmt::Display for SkippedEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Skipped {}: ", self.name)?;
        match &self.reason {
            SkipReason::UnsavedWork(work) => write!(formatter, "{}", work.summarize()),
            SkipReason::Kept(reason) => write!(formatter, "{reason}"),
            SkipReason::Error(error) => write!(formatter, "{error}"),
        }
    }
}

/// The numbers of entries that were processed. The others were not reached before cancellation.
#[derive(Default)]
pub struct CleanOutcome {
    /// The number of entries that are now in the trash.
    pub removed_count: usize,
    /// The number of entries whose removal failed.
    pub failed_count: usize,
}

/// Finds the entries that are no longer needed, and checks which of them can be removed. This
/// changes nothing.
pub fn plan_clean(context: &RepoContext) -> Result<CleanPlan> {
    let snapshot = context.load_snapshot()?;
    let candidates = list_candidates(context, &snapshot)?;
    let processes = ProcessCheck::for_cleaning();
    let skip_reasons = parallel_map(&candidates, get_core_count(), |candidate| {
        plan_candidate_removal(context, &snapshot, candidate, &processes).map_or_else(
            |error| Some(SkipReason::Error(error)),
            |plan| find_skip_reason(&plan, candidate.reason),
        )
    });

    let mut plan = CleanPlan::default();
    for (candidate, skip_reason) in candidates.into_iter().zip(skip_reasons) {
        match skip_reason {
            None => plan.removable.push(candidate),
            // It has uncommitted work or is in use, like any task in progress.
            Some(_) if candidate.reason == CleanReason::Unchanged => {}
            Some(reason) => plan.skipped.push(SkippedEntry {
                name: candidate.entry.name(),
                reason,
            }),
        }
    }
    Ok(plan)
}

/// Returns the linked worktrees and the local branches that are merged, or in which an agent has
/// made no commit.
fn list_candidates(context: &RepoContext, snapshot: &RepoSnapshot) -> Result<Vec<RemovableEntry>> {
    let mut entries = snapshot.list_entries();
    entries.retain(|entry| match &entry.worktree {
        Some(worktree) => !worktree.is_main,
        None => entry.local_branch().is_some(),
    });
    let entry_refs: Vec<&BranchEntry> = entries.iter().collect();
    let cache = Cache::default();
    let statuses = compute_branch_statuses(&context.repo, snapshot, &entry_refs, &cache)?;

    let mut candidates = Vec::new();
    for (entry, status) in entries.into_iter().zip(statuses) {
        let reason = match status.merge_state {
            MergeState::Merged => CleanReason::Merged,
            MergeState::New if status.to_base.ahead == 0 && has_agent_finished(context, &entry) => {
                CleanReason::Unchanged
            }
            _ => continue,
        };
        candidates.push(RemovableEntry { entry, reason });
    }
    Ok(candidates)
}

/// Returns true if an agent was launched in the worktree of `entry`, and no run or session there is
/// active or can be revived. An agent in the foreground is found by the usage lock.
fn has_agent_finished(context: &RepoContext, entry: &BranchEntry) -> bool {
    let (Some(worktree), Some(branch)) = (entry.usable_worktree(), entry.local_branch()) else {
        return false;
    };
    let history = LaunchHistory::load(&context.repo);
    let Some(launch) = history.find_latest_by_target(Some(&branch.name), None) else {
        return false;
    };
    // The launch may have been in an earlier worktree at this path, if git created this one.
    let created_at = worktree
        .path
        .join(".git")
        .metadata()
        .and_then(|metadata| metadata.modified());
    let is_used = launch.ran_in(&worktree.path)
        && launch.agent_id != SHELL_AGENT_ID
        && created_at.is_ok_and(|time| to_unix_time(time) <= launch.launched_at);

    let run = launch.run_id.as_ref().and_then(|id| context.runs().get(id));
    is_used
        && run.is_none_or(|run| !run.state.is_active())
        && context
            .list_sessions()
            .iter()
            .all(|session| session.worktree != worktree.path || session.exit_code.is_some())
}

/// Returns the reason to skip `plan`, or `None` if it can be removed for `reason`.
fn find_skip_reason(plan: &RemovalPlan, reason: CleanReason) -> Option<SkipReason> {
    if let Some(work) = &plan.unsaved_work {
        return Some(SkipReason::UnsavedWork(work.clone()));
    }
    match &plan.keep_reason {
        Some(KeepReason::New) if reason == CleanReason::Unchanged => None,
        keep_reason => keep_reason.clone().map(SkipReason::Kept),
    }
}

fn plan_candidate_removal(
    context: &RepoContext,
    snapshot: &RepoSnapshot,
    candidate: &RemovableEntry,
    processes: &ProcessCheck,
) -> Result<RemovalPlan> {
    let merge_state = match candidate.reason {
        CleanReason::Merged => MergeState::Merged,
        CleanReason::Unchanged => MergeState::New,
    };
    let entry = candidate.entry.clone();
    RemovalPlan::new(&context.repo, snapshot, entry, Some(merge_state), processes)
}

/// Removes each removable entry of `plan` that has not changed since the plan was made, and passes
/// each result to `on_result`. A failure does not stop the others; cancellation does.
pub fn clean_worktrees(
    context: &RepoContext,
    plan: &CleanPlan,
    mut on_result: impl FnMut(Result<RemoveOutcome>),
    ui: &dyn Ui,
) -> Result<CleanOutcome> {
    let snapshot = context.load_snapshot()?;
    let mut outcome = CleanOutcome::default();
    for candidate in &plan.removable {
        if ui.cancellation().is_cancelled() {
            break;
        }
        let result = remove_if_unchanged(context, &snapshot, candidate, ui);
        match result {
            Ok(_) => outcome.removed_count += 1,
            Err(_) => outcome.failed_count += 1,
        }
        on_result(result);
    }
    Ok(outcome)
}

fn remove_if_unchanged(
    context: &RepoContext,
    snapshot: &RepoSnapshot,
    candidate: &RemovableEntry,
    ui: &dyn Ui,
) -> Result<RemoveOutcome> {
    let entry = &candidate.entry;
    let current_entry = snapshot.find_entry(&context.repo, &entry.to_target())?;
    let changed_message = format!(
        "{} has changed since it was listed, so it was kept",
        entry.name()
    );
    ensure!(current_entry == *entry, "{changed_message}");
    let plan = plan_candidate_removal(context, snapshot, candidate, &ProcessCheck::for_cleaning())?;
    let force = match candidate.reason {
        CleanReason::Merged => ForceLevel::None,
        // The force that deletes a new branch would also remove work, so there must be none.
        CleanReason::Unchanged => {
            // An agent may have committed while earlier entries were removed.
            let latest_entry = context
                .load_snapshot()?
                .find_entry(&context.repo, &entry.to_target())?;
            ensure!(
                find_skip_reason(&plan, candidate.reason).is_none()
                    && latest_entry == *entry
                    && has_agent_finished(context, entry),
                "{changed_message}"
            );
            ForceLevel::UnmergedBranch
        }
    };
    execute_removal(context, snapshot, plan, force, ui)
}

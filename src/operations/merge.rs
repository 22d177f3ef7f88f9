//! Merging a branch into its base, and then removing its worktree.

use std::fmt;

use anyhow::{Result, ensure};

use super::Ui;
use super::idle_agents::{Planned, build_process_check, list_idle_sessions};
use super::remove::{RemoveOutcome, execute_removal};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::Oid;
use crate::worktrees::status::MergeState;
use crate::worktrees::{
    ForceLevel, KeepReason, MergeOptions, MergePlan, ProcessCheck, RemovalPlan, Target,
};

/// A branch whose work is now in its target.
pub struct MergeOutcome {
    /// The branch that was merged.
    pub branch: String,
    /// The branch that it was merged into.
    pub target: String,
    /// How the work got into the target.
    pub kind: MergeKind,
    /// What happened to the branch and its worktree afterwards.
    pub cleanup: MergeCleanup,
}

/// How the work of a branch got into its target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeKind {
    /// The target already contained it.
    AlreadyMerged,
    /// By a merge commit or a fast-forward.
    Merged,
    /// As one new commit.
    Squashed,
}

/// What happened to a branch and its worktree after the merge.
pub enum MergeCleanup {
    /// They were moved to the trash.
    Removed(Box<RemoveOutcome>),
    /// They are not to be removed.
    Kept(KeepReason),
    /// Their removal failed. The merge is not undone.
    Failed(anyhow::Error),
}

impl fmt::Display for MergeOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { branch, target, .. } = self;
        match self.kind {
            MergeKind::AlreadyMerged => write!(formatter, "{branch} was already in {target}")?,
            MergeKind::Merged => write!(formatter, "Merged {branch} into {target}")?,
            MergeKind::Squashed => write!(formatter, "Squashed {branch} into {target}")?,
        }
        match &self.cleanup {
            MergeCleanup::Removed(outcome) => write!(formatter, ". {outcome}"),
            MergeCleanup::Kept(reason) => write!(formatter, ". {branch} was kept ({reason})"),
            MergeCleanup::Failed(error) => {
                write!(formatter, ". {branch} was not removed: {error:#}")
            }
        }
    }
}

/// The parts of a plan that the user agrees to. The merge is refused if they change.
#[derive(Clone)]
pub struct ShownPlan {
    /// The branch that receives the merge.
    pub target_name: String,
    /// The files that are committed first, each with its status.
    pub uncommitted_files: Vec<String>,
}

impl ShownPlan {
    /// Returns what the user is shown of `plan`.
    pub fn new(plan: &MergePlan) -> Self {
        let files = plan.uncommitted_files.iter();
        Self {
            target_name: plan.target_name.clone(),
            uncommitted_files: files.map(|file| file.format_short()).collect(),
        }
    }

    /// Fails if `plan` differs from what was shown.
    pub fn check_unchanged(&self, plan: &MergePlan) -> Result<()> {
        let current = Self::new(plan);
        if current.target_name != self.target_name {
            return Err(user_error(
                format!(
                    "the base has changed from {} to {} since it was shown",
                    self.target_name, current.target_name
                ),
                "Merge again to see it.",
            ));
        }
        if current.uncommitted_files != self.uncommitted_files {
            return Err(user_error(
                "the uncommitted files have changed since they were shown",
                "Merge again to see them.",
            ));
        }
        Ok(())
    }
}

/// Checks that `source` can be merged into `target_branch`, which defaults to its base.
pub fn plan_merge(
    context: &RepoContext,
    source: &Target,
    target_branch: Option<&str>,
) -> Result<Planned<MergePlan>> {
    let mut idle_sessions = Vec::new();
    let load_snapshot = || context.load_snapshot();
    let plan = MergePlan::new(
        &context.repo,
        load_snapshot,
        source,
        target_branch,
        |entry| {
            idle_sessions = list_idle_sessions(context, entry);
            build_process_check(&idle_sessions)
        },
    )?;
    Ok(Planned::new(plan, idle_sessions))
}

/// Executes `plan`, and then moves the branch and its worktree to the trash. Its idle agents are
/// stopped first, if the user agrees.
///
/// git gets the terminal, because a hook or commit signing may prompt.
pub fn merge_and_remove(
    context: &RepoContext,
    plan: Planned<MergePlan>,
    options: &MergeOptions,
    ui: &dyn Ui,
) -> Result<MergeOutcome> {
    let source = plan.entry.to_target();
    let requested_target = plan.requested_target.clone();
    let shown_plan = ShownPlan::new(&plan);
    let check = |plan: &MergePlan| {
        shown_plan.check_unchanged(plan)?;
        plan.check_options(&context.repo, options)
    };
    let replan = || plan_merge(context, &source, requested_target.as_deref());
    let plan = plan.stop_idle_agents(context, check, replan, ui)?;

    ui.acquire_terminal()?;
    let merged_tip = plan.execute(&context.repo, options)?;

    let kind = if plan.is_already_merged {
        MergeKind::AlreadyMerged
    } else if options.is_squash {
        MergeKind::Squashed
    } else {
        MergeKind::Merged
    };
    let branch = plan.entry.name();
    let target = plan.target_name.clone();
    let keep_reason = plan.keep_reason.clone();
    // The plan holds the lock of the worktree, which the removal acquires.
    drop(plan);

    let cleanup = match keep_reason {
        Some(reason) => MergeCleanup::Kept(reason),
        None => match remove_merged(context, &source, &merged_tip, ui) {
            Ok(outcome) => MergeCleanup::Removed(Box::new(outcome)),
            Err(error) => MergeCleanup::Failed(error),
        },
    };
    Ok(MergeOutcome {
        branch,
        target,
        kind,
        cleanup,
    })
}

fn remove_merged(
    context: &RepoContext,
    source: &Target,
    merged_tip: &Oid,
    ui: &dyn Ui,
) -> Result<RemoveOutcome> {
    // The merge may have changed config.json, and with it the branches that are protected.
    let context = &context.with_reloaded_config();
    let snapshot = context.load_snapshot()?;
    let entry = snapshot.find_entry(&context.repo, source)?;
    ensure!(
        entry.tip() == Some(merged_tip),
        "the branch got a new commit during the merge"
    );
    let processes = ProcessCheck::for_removal();
    let plan = RemovalPlan::new(
        &context.repo,
        &snapshot,
        entry,
        Some(MergeState::Merged),
        &processes,
    )?;
    execute_removal(context, &snapshot, plan, ForceLevel::None, ui)
}

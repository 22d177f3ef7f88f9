//! Comparing the attempts of a race, and removing those that were not picked.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;

use super::Ui;
use super::remove::{plan_removal, remove_worktree};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::{DiffStat, Oid, compute_worktree_fingerprint};
use crate::process::{get_core_count, parallel_map};
use crate::runs::{RaceRef, Run};
use crate::store::Cache;
use crate::text::{format_suggestion, pluralize};
use crate::worktrees::status::UncommittedChanges;
use crate::worktrees::{BranchEntry, ForceLevel, RepoSnapshot, Target};

const MAX_ANSWER_BYTES: usize = 16 << 10;

/// One run of a race, with the current state of its worktree.
#[derive(Clone)]
pub struct Attempt {
    /// The record of the run.
    pub run: Run,
    /// The branch and the worktree, or `None` if the worktree has been removed.
    pub entry: Option<BranchEntry>,
    /// The uncommitted changes in the worktree.
    pub changes: UncommittedChanges,
    /// The lines changed since the start of the race.
    pub diff_stat: DiffStat,
    /// Whether `diff_stat` omits files because of a limit.
    pub is_diff_stat_truncated: bool,
    /// The agent's answer, or its prefix if it is long.
    pub answer: String,
    /// Whether the files differ from those that the check command ran on.
    pub has_changed_since_check: bool,
}

impl Attempt {
    /// Returns the commit that all attempts of the race started from.
    pub fn start_commit(&self) -> Option<&Oid> {
        Some(&self.run.race.as_ref()?.commit)
    }

    /// Returns the result of the check command, for a table.
    pub fn format_check(&self) -> String {
        let Some(check) = &self.run.check else {
            return "-".into();
        };
        let result = if check.passed { "passed" } else { "failed" };
        if self.has_changed_since_check {
            return format!("{result}, edited since");
        }
        result.into()
    }

    /// Returns the numbers of added and removed lines, for a table.
    pub fn format_diff_stat(&self) -> String {
        if self.entry.is_none() {
            return "removed".into();
        }
        let suffix = if self.is_diff_stat_truncated {
            " …"
        } else {
            ""
        };
        format!(
            "+{} -{}{suffix}",
            self.diff_stat.added, self.diff_stat.removed
        )
    }
}

/// The result of removing the attempts that were not picked.
#[derive(Default)]
pub struct DiscardOutcome {
    /// The number of attempts that are now in the trash.
    pub removed_count: usize,
    /// The attempts that could not be removed.
    pub failures: Vec<DiscardFailure>,
}

/// An attempt that could not be removed.
pub struct DiscardFailure {
    /// The branch of the attempt.
    pub branch: String,
    /// The reason.
    pub error: anyhow::Error,
}

impl fmt::Display for DiscardOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attempts = pluralize(self.removed_count, "other attempt");
        write!(formatter, "Moved {attempts} to the trash")?;
        for DiscardFailure { branch, error } in &self.failures {
            write!(formatter, ". {branch} was kept: {error:#}")?;
        }
        Ok(())
    }
}

/// Returns the runs of the latest race that has `name` as its name or as one of its branches, or
/// of the latest race of all.
pub fn find_race(context: &RepoContext, name: Option<&str>) -> Result<Vec<Run>> {
    let mut race_names = BTreeSet::new();
    for run in context.runs().iter() {
        let Some(race) = &run.race else {
            continue;
        };
        if name.is_none_or(|name| name == race.name || name == run.format_branch()) {
            return Ok(list_race_runs(context, race));
        }
        race_names.insert(race.name.clone());
    }

    match name {
        Some(name) if !race_names.is_empty() => Err(user_error(
            format!("there is no race \"{name}\""),
            format_suggestion(name, race_names.iter().map(String::as_str)),
        )),
        _ => Err(user_error(
            "this repository has had no race",
            "`gwt race` starts one, and so does the wizard.",
        )),
    }
}

/// Returns the runs of `race`, oldest first.
fn list_race_runs(context: &RepoContext, race: &RaceRef) -> Vec<Run> {
    // Ids increase with time, and the race got its id before its runs.
    let mut runs: Vec<Run> = context
        .runs()
        .iter()
        .take_while(|run| run.id > race.id)
        .filter(|run| run.race.as_ref() == Some(race))
        .collect();
    runs.reverse();
    runs
}

/// Returns the current state of each of `runs`.
pub fn compare_attempts(context: &RepoContext, runs: &[Run]) -> Result<Vec<Attempt>> {
    let snapshot = context.load_snapshot()?;
    let attempts = parallel_map(runs, get_core_count(), |run| {
        load_attempt(context, &snapshot, run)
    });
    attempts.into_iter().collect()
}

fn load_attempt(context: &RepoContext, snapshot: &RepoSnapshot, run: &Run) -> Result<Attempt> {
    let answer = context.runs().read_answer(&run.id);
    let answer = answer.map(|answer| answer.read_prefix(MAX_ANSWER_BYTES));
    let mut attempt = Attempt {
        run: run.clone(),
        entry: None,
        changes: UncommittedChanges::default(),
        diff_stat: DiffStat::default(),
        is_diff_stat_truncated: false,
        answer: answer.unwrap_or_default(),
        has_changed_since_check: false,
    };
    let Some(entry) = find_run_entry(snapshot, run) else {
        return Ok(attempt);
    };
    let Some(worktree) = entry.usable_worktree() else {
        return Ok(attempt);
    };

    let changes = UncommittedChanges::load(&context.repo, worktree)?;
    let count = changes.count_lines_since(worktree, attempt.start_commit(), &Cache::default())?;
    attempt.changes = changes;
    attempt.diff_stat = count.lines;
    attempt.is_diff_stat_truncated = count.is_truncated;
    if let Some(check) = &run.check
        && let Ok(fingerprint) = compute_worktree_fingerprint(&worktree.path)
    {
        attempt.has_changed_since_check = fingerprint != check.worktree_fingerprint;
    }
    attempt.entry = Some(entry);
    Ok(attempt)
}

/// Returns the branch and the worktree of `run`, unless they have been removed or replaced.
fn find_run_entry(snapshot: &RepoSnapshot, run: &Run) -> Option<BranchEntry> {
    let worktree = snapshot
        .worktrees
        .iter()
        .find(|worktree| worktree.path == run.worktree)?;
    let branch = worktree.branch()?;
    let created_at = snapshot.get_creation_time(branch)?;
    if created_at > run.launch.launched_at || run.launch.branch.as_deref() != Some(branch) {
        return None;
    }
    Some(snapshot.get_worktree_entry(worktree))
}

/// Returns the other runs of the race that `target` is an attempt of.
pub fn list_other_attempts(context: &RepoContext, target: &Target) -> Result<Vec<Run>> {
    let snapshot = context.load_snapshot()?;
    let entry = snapshot.find_entry(&context.repo, target)?;
    let is_target = |run: &Run| find_run_entry(&snapshot, run).as_ref() == Some(&entry);
    let store = context.runs();
    let Some(race) = store.iter().filter(is_target).find_map(|run| run.race) else {
        return Err(user_error(
            format!("{} is not an attempt of a race", entry.name()),
            "`gwt merge` merges any branch.",
        ));
    };
    let mut runs = list_race_runs(context, &race);
    runs.retain(|run| !is_target(run));
    Ok(runs)
}

/// Moves the other attempts of the race of `target` to the trash, and leaves `target` as it is.
///
/// Nothing is moved while one of the others is in progress.
pub fn keep_attempt(context: &RepoContext, target: &Target, ui: &dyn Ui) -> Result<DiscardOutcome> {
    let other_attempts = list_other_attempts(context, target)?;
    let active_branches: Vec<String> = other_attempts
        .iter()
        .filter(|run| run.state.is_active())
        .map(Run::format_branch)
        .collect();
    if !active_branches.is_empty() {
        return Err(user_error(
            format!(
                "cannot remove attempts that are in progress: {}",
                active_branches.join(", ")
            ),
            "Wait for them, or stop each with `gwt stop BRANCH`.",
        ));
    }
    discard_attempts(context, &other_attempts, ui)
}

/// Moves the worktrees and the branches of `runs` to the trash. A failure does not stop the others.
pub fn discard_attempts(
    context: &RepoContext,
    runs: &[Run],
    ui: &dyn Ui,
) -> Result<DiscardOutcome> {
    // The merge of the picked attempt may have changed config.json.
    let context = &context.with_reloaded_config();
    let mut outcome = DiscardOutcome::default();
    for run in runs {
        let snapshot = context.load_snapshot()?;
        let Some(entry) = find_run_entry(&snapshot, run) else {
            continue;
        };
        let result = plan_removal(context, &snapshot, &entry.to_target()).and_then(|plan| {
            remove_worktree(context, &snapshot, plan, ForceLevel::UnmergedBranch, ui)
        });
        match result {
            Ok(_) => outcome.removed_count += 1,
            Err(error) => outcome.failures.push(DiscardFailure {
                branch: run.format_branch(),
                error,
            }),
        }
    }
    Ok(outcome)
}

//! Executes a [`MergePlan`]: commits the uncommitted files, merges, and moves the child branches.
//!
//! If the merge fails, the commit is undone, so the source is as it was.

use anyhow::{Context, Result, bail, ensure};

use super::MergePlan;
use super::checks::IndexState;
use crate::error::user_error;
use crate::git::{self, FastForward, MERGE_ACTION, MergeSpec, Oid, Repo, UndoableCommit};
use crate::process::signals;
use crate::worktrees::MergeError;
use crate::worktrees::base::move_children;
use crate::worktrees::commit::commit_files;

/// The number of uncommitted files that an error message names.
const MAX_LISTED_FILES: usize = 10;

/// How to commit a merge.
pub struct MergeOptions<'a> {
    /// Whether the branch becomes one commit on the target.
    pub is_squash: bool,
    /// The message for the uncommitted files and for a squash. If there is neither, it is used for
    /// the merge commit.
    pub message: Option<&'a str>,
}

/// How the target branch is updated.
#[derive(Clone, Copy, PartialEq)]
enum MergeMethod {
    FastForward,
    MergeCommit,
    Squash,
}

impl MergePlan {
    /// Merges the source, and returns its tip as it was merged.
    pub fn execute(&self, repo: &Repo, options: &MergeOptions) -> Result<Oid> {
        let tip = if self.is_already_merged {
            self.source.tip.clone()
        } else {
            let method = self.select_checked_method(repo, options)?;
            self.commit_and_merge(repo, method, options.message)?
        };
        self.move_children_to_target(repo, &tip)?;
        Ok(tip)
    }

    /// Fails if [`Self::execute`] would refuse `options`. This changes nothing.
    pub fn check_options(&self, repo: &Repo, options: &MergeOptions) -> Result<()> {
        if self.is_already_merged {
            return Ok(());
        }
        self.select_checked_method(repo, options).map(drop)
    }

    fn select_checked_method(&self, repo: &Repo, options: &MergeOptions) -> Result<MergeMethod> {
        let method = self.select_method(repo, options)?;
        if self.target_index_state == IndexState::HasStagedChanges {
            self.check_allows_staged_changes(method)?;
        }
        if method != MergeMethod::Squash {
            self.check_gitlinks_in_history(repo)?;
        }
        if !self.uncommitted_files.is_empty() {
            self.require_message(options.message)?;
        }
        Ok(method)
    }

    fn require_message<'a>(&self, message: Option<&'a str>) -> Result<&'a str, MergeError> {
        message.ok_or_else(|| MergeError::MessageRequired {
            branch: self.source.name.clone(),
        })
    }

    fn select_method(&self, repo: &Repo, options: &MergeOptions) -> Result<MergeMethod> {
        let setting = repo.read_fast_forward_setting(&self.target_name)?;
        if options.is_squash {
            return Ok(MergeMethod::Squash);
        }
        if self.is_fast_forward && setting.policy != FastForward::Never {
            return Ok(MergeMethod::FastForward);
        }
        if setting.policy == FastForward::Only {
            bail!(MergeError::FastForwardOnly {
                branch: self.source.name.clone(),
                target: self.target_name.clone(),
                config_key: setting.config_key,
            });
        }
        Ok(MergeMethod::MergeCommit)
    }

    fn commit_and_merge(
        &self,
        repo: &Repo,
        method: MergeMethod,
        message: Option<&str>,
    ) -> Result<Oid> {
        let name = &self.source.name;
        let is_squash = method == MergeMethod::Squash;

        signals::install_handlers();
        let new_commit = self.commit_uncommitted_files(repo, message)?;
        let tip = match &new_commit {
            Some(new_commit) => new_commit.commit.clone(),
            None => self.source.tip.clone(),
        };

        let merge_message = match message {
            Some(message) if is_squash || new_commit.is_none() => message.into(),
            _ if is_squash => self.format_squash_message(repo)?,
            _ => format!("Merge branch '{name}' into {}", self.target_name),
        };
        let spec = MergeSpec {
            branch: name,
            commit: &tip,
            message: &merge_message,
            is_squash,
        };
        if let Err(error) = self.update_target(repo, &spec, method) {
            if let Some(new_commit) = new_commit {
                new_commit.undo(&self.source.tip).with_context(|| {
                    format!("{name} was not merged, and its work remains committed on it")
                })?;
            }
            return Err(error.context(self.describe_failure()));
        }
        Ok(tip)
    }

    fn commit_uncommitted_files(
        &self,
        repo: &Repo,
        message: Option<&str>,
    ) -> Result<Option<UndoableCommit>> {
        let Some(worktree) = self.entry.usable_worktree() else {
            return Ok(None);
        };
        if self.uncommitted_files.is_empty() {
            return Ok(None);
        }
        let message = self.require_message(message)?;
        let commit = commit_files(repo, &worktree.path, &self.uncommitted_files, message)
            .with_context(|| self.describe_failure())?;
        Ok(Some(commit))
    }

    /// Fails if `method` creates a commit, which would include the target's staged changes.
    fn check_allows_staged_changes(&self, method: MergeMethod) -> Result<()> {
        if method == MergeMethod::FastForward {
            return Ok(());
        }
        Err(user_error(
            format!(
                "{} has staged changes, which would end up in the merge's commit",
                self.target_name
            ),
            "Commit or unstage them, and try again.",
        ))
    }

    fn update_target(&self, repo: &Repo, spec: &MergeSpec, method: MergeMethod) -> Result<()> {
        let target = &self.target.branch;

        // Hooks can change what is committed, and take long enough for the target to change.
        if *spec.commit != self.source.tip {
            let changes = self.run_trial_merge(repo, spec.commit, &[])?;
            let index_state = self.check_target_worktree(repo, &changes)?;
            if index_state == IndexState::HasStagedChanges {
                self.check_allows_staged_changes(method)?;
            }
        }

        if let Some(worktree) = &self.target_worktree {
            let head = git::read_head(&worktree.path)?;
            ensure!(
                head.full_name == target.full_name() && head.commit == target.tip,
                "the worktree of {} has changed its branch or commit meanwhile",
                self.target_name
            );
            return repo.merge_in_worktree(&worktree.path, spec);
        }

        let mut reflog_message = format!("{MERGE_ACTION} {}", self.source.name);
        let new_tip = if method == MergeMethod::FastForward {
            reflog_message.push_str(": Fast-forward");
            spec.commit.clone()
        } else {
            repo.merge_in_temp_worktree(&target.tip, spec)?
        };
        if target.is_remote {
            repo.create_tracking_branch(&self.target_name, target)?;
        }
        repo.move_branch(
            &self.target_name,
            Some(&target.tip),
            &new_tip,
            &reflog_message,
        )
    }

    /// Makes the target the base of the source's children, if the merge finishes the source.
    fn move_children_to_target(&self, repo: &Repo, merged_tip: &Oid) -> Result<()> {
        if self.snapshot.is_long_lived(&self.source.name)
            || self.snapshot.is_ancestor(&self.source, &self.target.branch)
        {
            return Ok(());
        }
        let mut merged_source = self.source.clone();
        merged_source.tip = merged_tip.clone();
        move_children(repo, &self.snapshot, &merged_source, &self.target_name).with_context(|| {
            let name = &self.source.name;
            format!("{name} was merged, but the branches created from it were not updated")
        })
    }

    /// Returns the context for an error after which the source is unchanged.
    fn describe_failure(&self) -> String {
        let summary = format!("{} was not merged, and is as it was", self.source.name);
        if self.uncommitted_files.is_empty() {
            return summary;
        }
        let paths: Vec<String> = self
            .uncommitted_files
            .iter()
            .take(MAX_LISTED_FILES)
            .map(|file| file.path.display().to_string())
            .collect();
        format!("{summary} (uncommitted: {})", paths.join(", "))
    }

    /// Returns the message of the only commit, or else a list of the commits' subjects.
    fn format_squash_message(&self, repo: &Repo) -> Result<String> {
        if self.commits.len() == 1 {
            return repo.read_commit_message(&self.source.tip);
        }
        let target_tip = &self.target.branch.tip;
        let log = repo.read_log(&self.source.tip, Some(target_tip), self.commits.len())?;

        let mut message = format!("Squash branch '{}'\n", self.source.name);
        for commit in log.iter().rev() {
            message.push_str("\n- ");
            message.push_str(&commit.subject);
        }
        Ok(message)
    }
}

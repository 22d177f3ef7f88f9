//! Commits and merges. They use git's porcelain, so that the user's hooks and signing apply.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use tempfile::TempPath;

use super::command::Git;
use super::index::{SiblingCopy, get_index_path, stage_files};
use super::{Config, MERGE_ACTION, Oid, Repo, StatusEntry};

const COMMIT_FAILURE: &str =
    "git did not create the commit, for the reason that it or a hook gives above";

/// What to merge, and how.
pub struct MergeSpec<'a> {
    /// The name of the merged branch, for the reflog.
    pub branch: &'a str,
    /// The commit to merge.
    pub commit: &'a Oid,
    /// The message of the merge commit or the squashed commit.
    pub message: &'a str,
    /// Whether the changes become one commit with a single parent.
    pub is_squash: bool,
}

/// The user's `merge.ff`, or its equivalent in `branch.NAME.mergeOptions`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FastForward {
    Allowed,
    Never,
    Only,
}

/// A fast-forward policy, and the config key that sets it.
#[derive(Debug, PartialEq)]
pub struct FastForwardSetting {
    pub policy: FastForward,
    pub config_key: String,
}

/// A commit of previously uncommitted changes, with a backup of the index from before it.
pub struct UndoableCommit {
    pub commit: Oid,
    worktree: PathBuf,
    index_backup: TempPath,
}

impl UndoableCommit {
    /// Resets HEAD to `parent` and restores the index, so that the same changes are staged again.
    pub fn undo(self, parent: &Oid) -> Result<()> {
        Git::new(&self.worktree)
            .args(["update-ref", "-m", "gwt merge: undone"])
            .arg("HEAD")
            .args([parent, &self.commit])
            .run()?;
        fs::rename(&self.index_backup, get_index_path(&self.worktree)?)?;
        Ok(())
    }
}

/// What is checked out in a worktree.
pub struct ResolvedHead {
    /// The full name of the branch, or `HEAD` if it is detached.
    pub full_name: String,
    pub commit: Oid,
}

/// Returns the branch and the commit that are checked out in `worktree`.
pub fn read_head(worktree: &Path) -> Result<ResolvedHead> {
    let mut lines = Git::new(worktree)
        .args(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"])
        .read_lines()?
        .into_iter();
    let commit = Oid::new(lines.next().unwrap_or_default());
    let full_name = lines.next().unwrap_or_default();
    Ok(ResolvedHead { full_name, commit })
}

/// A worktree in which commands run the user's hooks.
struct HookedWorktree<'a> {
    path: &'a Path,
    /// An override of `core.hooksPath`.
    hooks_directory: Option<PathBuf>,
}

impl HookedWorktree<'_> {
    fn git(&self) -> Git {
        match &self.hooks_directory {
            Some(directory) => Git::new(self.path).config("core.hooksPath", directory),
            None => Git::new(self.path),
        }
    }

    fn read_head_commit(&self) -> Result<Oid> {
        self.git().args(["rev-parse", "HEAD"]).read_oid()
    }

    /// Commits the index. Returns false if git or a hook rejected the commit.
    fn try_commit(&self, message: &str) -> Result<bool> {
        self.git()
            .args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"])
            .stdin_bytes(message.as_bytes())?
            .run_with_visible_output()
    }

    fn commit_files(&self, files: &[StatusEntry], message: &str) -> Result<Oid> {
        stage_files(|| self.git(), &Vec::from_iter(files))?;
        ensure!(self.try_commit(message)?, COMMIT_FAILURE);
        self.read_head_commit()
    }

    /// Merges into HEAD. After a failure, the worktree is as it was.
    fn merge_into_head(&self, spec: &MergeSpec) -> Result<()> {
        let reflog_action = format!("{MERGE_ACTION} {}", spec.branch);
        let git = self
            .git()
            .env("GIT_REFLOG_ACTION", reflog_action)
            .args(["merge", "--quiet", "--no-edit"])
            .args(["--no-autostash", "--no-overwrite-ignore"]);

        if spec.is_squash {
            git.args(["--squash", "--ff"]).arg(spec.commit).run()?;
            if self.try_commit(spec.message)? {
                return Ok(());
            }
        } else {
            let is_merged = git
                .args(["--commit", "--no-squash", "-m", spec.message])
                .arg(spec.commit)
                .run_with_visible_output()?;
            if is_merged {
                return Ok(());
            }
            if !self.has_merge_head()? {
                bail!("git refused the merge, for the reason that it gives above");
            }
        }

        let has_conflicts = self.has_unmerged_files()?;
        self.git().args(["reset", "--quiet", "--merge"]).run()?;
        if has_conflicts {
            bail!("git found a conflict");
        }
        bail!(COMMIT_FAILURE)
    }

    fn has_merge_head(&self) -> Result<bool> {
        let merge_head = self
            .git()
            .args(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"])
            .read_optional_text()?;
        Ok(merge_head.is_some())
    }

    fn has_unmerged_files(&self) -> Result<bool> {
        let listing = self.git().args(["ls-files", "--unmerged"]).read_bytes()?;
        Ok(!listing.is_empty())
    }
}

impl Repo {
    /// Commits what is staged in `worktree`, and `files` as they are on disk.
    ///
    /// After a failure, the index is as it was.
    pub fn commit_files(
        &self,
        worktree: &Path,
        files: &[StatusEntry],
        message: &str,
    ) -> Result<UndoableCommit> {
        let index_path = get_index_path(worktree)?;
        let hooked_worktree = self.open_with_hooks(worktree)?;
        let index_backup = SiblingCopy::create(&index_path)?.path;

        match hooked_worktree.commit_files(files, message) {
            Ok(commit) => Ok(UndoableCommit {
                commit,
                worktree: worktree.into(),
                index_backup,
            }),
            Err(error) => {
                fs::rename(&index_backup, index_path)?;
                Err(error)
            }
        }
    }

    /// Merges into the HEAD of `worktree`. After a failure, the worktree is as it was.
    pub fn merge_in_worktree(&self, worktree: &Path, spec: &MergeSpec) -> Result<()> {
        self.open_with_hooks(worktree)?.merge_into_head(spec)
    }

    /// Merges into `target` in a temporary worktree, and returns the resulting commit.
    ///
    /// No branch is moved. The caller has to hold the merge lock.
    pub fn merge_in_temp_worktree(&self, target: &Oid, spec: &MergeSpec) -> Result<Oid> {
        let path = self.get_temp_worktree_path();
        let worktree = HookedWorktree {
            path: &path,
            hooks_directory: Some(self.find_user_hooks()?),
        };

        self.remove_temp_worktree()?;
        self.git()
            .without_hooks()
            .args(["worktree", "add", "--quiet", "--detach", "--"])
            .arg(&path)
            .arg(target)
            .run()?;
        let result = worktree
            .merge_into_head(spec)
            .and_then(|()| worktree.read_head_commit());
        self.remove_temp_worktree()?;
        result
    }

    /// Returns the path of the worktree that [`Self::merge_in_temp_worktree`] uses.
    pub fn get_temp_worktree_path(&self) -> PathBuf {
        self.state_dir().join("merging")
    }

    /// Removes the worktree that [`Self::merge_in_temp_worktree`] uses, if it exists.
    pub fn remove_temp_worktree(&self) -> Result<()> {
        // The exit status is ignored, since git fails if there is no such worktree.
        self.git()
            .args(["worktree", "remove", "--force", "--force", "--"])
            .arg(self.get_temp_worktree_path())
            .output()?;
        Ok(())
    }

    /// Returns the policy for merges into `branch`, and the config key that sets it.
    pub fn read_fast_forward_setting(&self, branch: &str) -> Result<FastForwardSetting> {
        let config = self.read_config(r"^(merge\.ff|branch\..*\.mergeoptions)$")?;
        Ok(get_fast_forward_setting(&config, branch))
    }

    fn open_with_hooks<'a>(&self, worktree: &'a Path) -> Result<HookedWorktree<'a>> {
        Ok(HookedWorktree {
            path: worktree,
            hooks_directory: self.find_fallback_hooks(worktree)?,
        })
    }
}

fn get_fast_forward_setting(config: &Config, branch: &str) -> FastForwardSetting {
    let merge_options = config
        .get(&format!("branch.{branch}.mergeoptions"))
        .unwrap_or_default();
    for option in merge_options.split_whitespace().rev() {
        let policy = match option {
            "--ff" => FastForward::Allowed,
            "--no-ff" => FastForward::Never,
            "--ff-only" => FastForward::Only,
            _ => continue,
        };
        return FastForwardSetting {
            policy,
            config_key: format!("branch.{branch}.mergeOptions"),
        };
    }

    let policy = if config.get("merge.ff") == Some("only") {
        FastForward::Only
    } else if config.get_bool("merge.ff") == Some(false) {
        FastForward::Never
    } else {
        FastForward::Allowed
    };
    FastForwardSetting {
        policy,
        config_key: "merge.ff".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn policy_follows_merge_ff() {
        for (listing, expected) in [
            ("", FastForward::Allowed),
            ("merge.ff\nfalse\0", FastForward::Never),
            ("merge.ff\nonly\0", FastForward::Only),
        ] {
            let setting = get_fast_forward_setting(&Config::parse(listing), "main");

            assert_eq!(setting.policy, expected);
            assert_eq!(setting.config_key, "merge.ff");
        }
    }

    #[test]
    fn last_branch_option_overrides_merge_ff() {
        let config =
            Config::parse("merge.ff\nonly\0branch.main.mergeoptions\n--ff --no-ff --log\0");

        assert_eq!(
            get_fast_forward_setting(&config, "main"),
            FastForwardSetting {
                policy: FastForward::Never,
                config_key: "branch.main.mergeOptions".into()
            }
        );
    }
}

//! Resolves what the user named to an existing worktree, or to the one that would be created.
//!
//! Nothing here changes the repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::base::{BaseRecord, check_requested_base, select_base};
use super::{ChangeTransfer, PathTemplate, PendingAction, RepoSnapshot, TargetError};
use crate::config::Settings;
use crate::error::user_error;
use crate::git::{
    Branch, BrokenLink, Checkpoint, Oid, Refs, Repo, RepoListing, Worktree, check_branch_name,
};
use crate::store::{Lock, canonicalize_lenient, compute_digest, format_path};
use crate::text::format_shell_command;

/// A worktree or branch, as the user named it.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// The worktree from which the repository was opened.
    Current,
    /// The worktree that is, or contains, this directory.
    Path(PathBuf),
    /// A branch, which is created from `base` if it does not exist.
    Branch { name: String, base: Option<String> },
}

impl Target {
    /// Parses a BRANCH argument. `base` is allowed only if the argument names a branch.
    pub fn parse(argument: Option<&str>, base: Option<String>) -> Result<Self> {
        let target = match argument {
            None | Some(".") => Self::Current,
            Some(path) if is_path_argument(path) => {
                Self::Path(canonicalize_lenient(&std::path::absolute(path)?))
            }
            Some(name) => {
                let name = name.into();
                return Ok(Self::Branch { name, base });
            }
        };
        if base.is_some() {
            bail!(TargetError::BaseWithoutBranch);
        }
        Ok(target)
    }

    /// Returns the target's worktree, or `None` for a branch that has none.
    ///
    /// A directory that is not in a worktree is an error.
    pub fn find_worktree<'a>(
        &self,
        repo: &Repo,
        worktrees: &'a [Worktree],
    ) -> Result<Option<&'a Worktree>> {
        match self {
            Self::Current => find_current_worktree(repo, worktrees).map(Some),
            Self::Path(path) => find_containing_worktree(worktrees, path).map(Some),
            Self::Branch { name, .. } => Ok(find_worktree_on_branch(worktrees, name)),
        }
    }
}

/// Returns true if `argument` has a form that git forbids for branch names, and so is a path.
fn is_path_argument(argument: &str) -> bool {
    const PATH_PREFIXES: [&str; 3] = ["/", "./", "../"];
    argument == ".."
        || PATH_PREFIXES
            .iter()
            .any(|prefix| argument.starts_with(prefix))
}

/// Returns the worktree in which the local `branch` is checked out.
pub(super) fn find_worktree_on_branch<'a>(
    worktrees: &'a [Worktree],
    branch: &str,
) -> Option<&'a Worktree> {
    worktrees
        .iter()
        .find(|worktree| worktree.branch() == Some(branch))
}

fn find_worktree_at<'a>(worktrees: &'a [Worktree], path: &Path) -> Option<&'a Worktree> {
    worktrees.iter().find(|worktree| worktree.path == path)
}

fn find_current_worktree<'a>(repo: &Repo, worktrees: &'a [Worktree]) -> Result<&'a Worktree> {
    let Some(path) = &repo.checkout else {
        return Err(user_error(
            "this is a bare repository, with no checkout here",
            "Name a branch.",
        ));
    };
    find_worktree_at(worktrees, path).ok_or_else(|| {
        user_error(
            format!(
                "git has {} registered under another path",
                format_path(path)
            ),
            "If the worktree was moved, run `git worktree repair` in it.",
        )
    })
}

fn find_containing_worktree<'a>(worktrees: &'a [Worktree], path: &Path) -> Result<&'a Worktree> {
    // The directory of an exact match may be missing.
    if let Some(worktree) = find_worktree_at(worktrees, path) {
        return Ok(worktree);
    }
    if path.is_dir() {
        for ancestor in path.ancestors() {
            if let Some(worktree) = find_worktree_at(worktrees, ancestor) {
                return Ok(worktree);
            }
        }
    }
    Err(user_error(
        format!("{} is not a worktree of this repository", format_path(path)),
        "`git worktree list` shows the worktrees.",
    ))
}

/// The worktree that a [`Target`] means.
#[derive(Clone, Debug)]
pub enum ResolvedTarget {
    /// A worktree that git knows. It may be missing or unfinished.
    Registered(Worktree),
    /// A worktree that has to be created.
    New(NewWorktree),
}

/// A worktree that does not exist yet.
#[derive(Clone, Debug)]
pub struct NewWorktree {
    /// The name of the local branch.
    pub branch: String,
    /// Where the branch comes from.
    pub start_point: StartPoint,
    /// The path that was free when the target was resolved.
    pub path: PathBuf,
    pub(super) path_template: PathTemplate,
    /// The lock from [`Self::try_lock_name`], if the name of the branch is reserved.
    pub reservation: Option<Arc<Lock>>,
    /// The uncommitted changes that are copied into the worktree.
    pub changes: Option<Arc<ChangeTransfer>>,
}

impl NewWorktree {
    /// Reserves the branch name `name`, or returns `None` if another task has reserved it.
    pub fn try_lock_name(repo: &Repo, name: &str) -> Result<Option<Arc<Lock>>> {
        let file_name = format!("name-{}", &compute_digest([name])[..16]);
        let lock_path = repo.state_dir().join("locks").join(file_name);
        Ok(Lock::try_acquire_exclusive(&lock_path)?.map(Arc::new))
    }

    /// Returns true if the directory that is named after the branch is not available.
    pub fn is_default_path_taken(&self) -> bool {
        self.path_template.is_path_taken(&self.branch)
    }

    /// Returns true if a worktree that another process creates first is no substitute.
    pub fn is_exclusive(&self) -> bool {
        self.reservation.is_some() || self.changes.is_some()
    }
}

/// Where the branch of a new worktree comes from.
#[derive(Clone, Debug)]
pub enum StartPoint {
    /// The local branch exists.
    Local(Branch),
    /// A local branch is created to track this remote branch.
    Remote(Branch),
    /// A new branch is created from this base.
    Base(BaseRecord),
}

impl StartPoint {
    /// Returns the commit that is checked out.
    pub fn commit(&self) -> &Oid {
        match self {
            Self::Local(branch) | Self::Remote(branch) => &branch.tip,
            Self::Base(base) => &base.commit,
        }
    }
}

impl ResolvedTarget {
    /// Resolves `target`. `load_path_template` is called only if a directory would be created.
    pub fn resolve(
        repo: &Repo,
        target: &Target,
        settings: &Settings,
        load_path_template: impl FnOnce(&[Worktree]) -> Result<PathTemplate>,
    ) -> Result<Self> {
        let worktrees = repo.list_worktrees()?;
        let (name, base) = match (target, target.find_worktree(repo, &worktrees)?) {
            // A requested base is checked even if the branch has a worktree.
            (Target::Branch { name, base }, worktree) if worktree.is_none() || base.is_some() => {
                (name, base.as_deref())
            }
            (_, Some(worktree)) => {
                if worktree.is_missing {
                    check_can_recreate(repo, worktree, || load_path_template(&worktrees))?;
                }
                return Ok(Self::Registered(worktree.clone()));
            }
            (_, None) => bail!("there is no such worktree"),
        };

        let refs = repo.load_refs()?;
        let snapshot = RepoSnapshot::new(repo, settings, RepoListing { refs, worktrees })?;
        let refs = &snapshot.refs;
        let worktrees = &snapshot.worktrees;
        let (branch, start_point) = if let Some(branch) = find_existing_branch(repo, refs, name)? {
            if let Some(base) = base {
                check_requested_base(repo, &snapshot, branch, base)?;
            }
            let start_point = if branch.is_remote {
                StartPoint::Remote(branch.clone())
            } else {
                StartPoint::Local(branch.clone())
            };
            (branch.local_name(), start_point)
        } else {
            // A name that is no branch may be the relative path of a worktree.
            if let Ok(path) = Path::new(name).canonicalize()
                && let Some(worktree) = find_worktree_at(worktrees, &path)
            {
                return Ok(Self::Registered(worktree.clone()));
            }
            check_branch_name(name)?;
            check_is_local_name(refs, name)?;
            let base = select_base(repo, &snapshot, base, settings.base.as_deref())?;
            (name.as_str(), StartPoint::Base(base))
        };

        if let Some(worktree) = find_worktree_on_branch(worktrees, branch) {
            return Ok(Self::Registered(worktree.clone()));
        }
        refs.check_no_collision(branch)?;
        let path_template = load_path_template(worktrees)?;
        Ok(Self::New(NewWorktree {
            branch: branch.into(),
            start_point,
            path: path_template.find_free_path(branch),
            path_template,
            reservation: None,
            changes: None,
        }))
    }

    /// Returns the path that the worktree has, or would get.
    pub fn path(&self) -> &Path {
        match self {
            Self::Registered(worktree) => &worktree.path,
            Self::New(new_worktree) => &new_worktree.path,
        }
    }

    /// Returns the path of a registered worktree, or `None` for one that has to be created.
    pub fn existing_path(&self) -> Option<&Path> {
        match self {
            Self::Registered(worktree) => Some(&worktree.path),
            Self::New(_) => None,
        }
    }

    /// Returns the name of the local branch, or `None` for a detached worktree.
    pub fn branch(&self) -> Option<&str> {
        match self {
            Self::Registered(worktree) => worktree.branch(),
            Self::New(new_worktree) => Some(&new_worktree.branch),
        }
    }

    /// Returns the name by which messages refer to the worktree.
    pub fn label(&self) -> String {
        match self {
            Self::Registered(worktree) => worktree.label(),
            Self::New(new_worktree) => new_worktree.branch.clone(),
        }
    }

    /// Returns the uncommitted changes that have yet to be copied into the worktree.
    pub fn get_pending_changes(&self) -> Option<&ChangeTransfer> {
        match self {
            Self::Registered(_) => None,
            Self::New(new_worktree) => new_worktree.changes.as_deref(),
        }
    }

    /// Returns the revision that has yet to be checked out, or `None` if the directory exists.
    pub fn get_pending_revision(&self) -> Option<&str> {
        match self {
            Self::Registered(worktree) if worktree.is_missing => worktree.branch(),
            Self::Registered(_) => None,
            Self::New(new_worktree) => Some(new_worktree.start_point.commit().as_str()),
        }
    }

    /// Returns what has to be done before a program can run in the worktree, if anything.
    pub fn get_pending_action(&self) -> Option<PendingAction> {
        let action = match self {
            Self::Registered(worktree) if Checkpoint::from_worktree(worktree).is_some() => {
                PendingAction::FinishCheckout
            }
            Self::Registered(worktree) if worktree.is_missing => PendingAction::RecreateDirectory,
            Self::Registered(_) => return None,
            Self::New(new_worktree) => match &new_worktree.start_point {
                StartPoint::Local(_) => PendingAction::CreateWorktree,
                StartPoint::Remote(branch) => PendingAction::TrackRemoteBranch {
                    remote_branch: branch.name.clone(),
                },
                StartPoint::Base(base) => PendingAction::CreateBranch {
                    base: base.name.clone(),
                },
            },
        };
        Some(action)
    }
}

/// Returns the local branch that `name` means, or else the remote one.
fn find_existing_branch<'a>(repo: &Repo, refs: &'a Refs, name: &str) -> Result<Option<&'a Branch>> {
    let Some(branch) = refs.find_branch(name) else {
        return find_remote_branch(repo, refs, name);
    };
    let Some(local_branch) = refs.local.get(branch.local_name()) else {
        return Ok(Some(branch));
    };

    if branch.is_remote
        && branch.tip != local_branch.tip
        && let Some(upstream) = refs.find_upstream(local_branch)
        && upstream.local_name() == local_branch.name
        && upstream != branch
    {
        bail!(TargetError::LocalNameTaken {
            remote_branch: branch.name.clone(),
            local_branch: local_branch.name.clone(),
            upstream: upstream.name.clone(),
        });
    }
    Ok(Some(local_branch))
}

/// Returns the branch `name` of the only remote that has one, or else of the default remote.
fn find_remote_branch<'a>(repo: &Repo, refs: &'a Refs, name: &str) -> Result<Option<&'a Branch>> {
    let candidates: Vec<&Branch> = refs
        .remote
        .values()
        .filter(|branch| branch.local_name() == name)
        .collect();
    if candidates.len() < 2 {
        return Ok(candidates.first().copied());
    }

    let configured_remote = repo.read_config_value("checkout.defaultRemote")?;
    let default_remote = configured_remote.as_deref().unwrap_or("origin");
    if let Some(branch) = refs.remote.get(&format!("{default_remote}/{name}")) {
        return Ok(Some(branch));
    }

    let names: Vec<&str> = candidates
        .iter()
        .map(|branch| branch.name.as_str())
        .collect();
    Err(user_error(
        format!("several remotes have a branch \"{name}\""),
        format!("Name one: {}", names.join(" or ")),
    ))
}

/// Fails if `name` looks like a remote branch or a full ref, which never becomes a new branch.
fn check_is_local_name(refs: &Refs, name: &str) -> Result<()> {
    let unqualified_name = name.strip_prefix("refs/").unwrap_or(name);
    let short_name = unqualified_name.strip_prefix("remotes/").unwrap_or(name);
    if let Some((remote, branch)) = refs.split_remote(short_name) {
        let refspec = format!("refs/heads/{branch}:refs/remotes/{short_name}");
        let command = format_shell_command(["git", "fetch", &remote.name, &refspec]);
        return Err(user_error(
            format!("there is no remote branch {short_name}"),
            format!("If {} has it, fetch it first: {command}", remote.name),
        ));
    }
    if name.starts_with("refs/") || name.starts_with("remotes/") {
        return Err(user_error(
            format!("there is no branch {name}"),
            "To start a new branch, give its short name, such as fix/login.",
        ));
    }
    Ok(())
}

/// Fails unless the missing `worktree` was deleted, from a directory that is still in use.
fn check_can_recreate(
    repo: &Repo,
    worktree: &Worktree,
    load_path_template: impl FnOnce() -> Result<PathTemplate>,
) -> Result<()> {
    let broken_link = repo.diagnose_link(worktree);
    if !matches!(broken_link, BrokenLink::Deleted) {
        return Err(broken_link.to_error(worktree));
    }
    let has_parent = worktree.path.parent().is_some_and(Path::exists);
    if worktree.lock_reason.is_none()
        && !has_parent
        && !worktree.path.starts_with(load_path_template()?.root)
    {
        return Err(BrokenLink::Moved.to_error(worktree));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_argument_and_dot_mean_current_worktree() {
        assert_eq!(Target::parse(None, None).unwrap(), Target::Current);
        assert_eq!(Target::parse(Some("."), None).unwrap(), Target::Current);
    }

    #[test]
    fn name_with_slash_is_branch() {
        let target = Target::parse(Some("fix/login"), Some("main".into())).unwrap();

        let expected = Target::Branch {
            name: "fix/login".into(),
            base: Some("main".into()),
        };
        assert_eq!(target, expected);
    }

    #[test]
    fn absolute_and_dotted_arguments_are_paths() {
        for argument in ["..", "/src/fix", "./fix", "../fix"] {
            assert!(is_path_argument(argument), "{argument}");
        }
    }

    #[test]
    fn base_without_branch_is_rejected() {
        let error = Target::parse(Some("."), Some("main".into())).unwrap_err();

        assert!(matches!(
            error.downcast_ref(),
            Some(TargetError::BaseWithoutBranch)
        ));
    }
}

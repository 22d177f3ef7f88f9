//! Starting a task from its prompt, on a new branch.
//!
//! A task never lands on a branch that exists, and concurrent starts never share a worktree.

mod branch_name;
mod secret_filter;

use std::collections::HashSet;

use anyhow::Result;

pub use self::branch_name::suggest_branch_name;
use super::create::{ResolveMode, attach_changes, select_changes_base};
use super::launch::LaunchRequest;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::{Refs, is_checkout};
use crate::launch::LaunchHistory;
use crate::worktrees::{NewWorktree, ResolvedTarget, StartPoint, Target};

/// How the branch of a new task is named.
#[derive(Clone, Debug, PartialEq)]
pub enum BranchNaming {
    /// The name is derived from this prompt, and is numbered if it is taken.
    FromPrompt(String),
    /// The user chose this name. It is an error if the name is taken.
    Explicit(String),
}

/// A branch that has to be new.
#[derive(Clone, Debug, PartialEq)]
pub struct NewTarget {
    /// How the branch is named.
    pub naming: BranchNaming,
    /// What the branch starts from. The default is `HEAD` if `with_changes` is true.
    pub base: Option<String>,
    /// Whether the uncommitted changes of the current checkout are copied into the worktree.
    pub with_changes: bool,
}

/// Resolves `target` to a worktree that no other process creates or shares.
///
/// Unless `mode` is a preview, the name is reserved until the result and its clones are dropped.
pub fn resolve_new_target(
    context: &RepoContext,
    target: &NewTarget,
    mode: ResolveMode,
) -> Result<ResolvedTarget> {
    let mut base = target.base.clone();
    if target.with_changes {
        base = Some(select_changes_base(context, base)?);
    }
    let refs = context.repo.load_refs()?;
    let new_worktree = match &target.naming {
        BranchNaming::FromPrompt(prompt) => reserve_generated(context, &refs, prompt, base, mode)?,
        BranchNaming::Explicit(name) => reserve_explicit(context, &refs, name, base, mode)?,
    };

    let resolved = ResolvedTarget::New(new_worktree);
    if target.with_changes {
        return attach_changes(context, resolved);
    }
    Ok(resolved)
}

fn reserve_generated(
    context: &RepoContext,
    refs: &Refs,
    prompt: &str,
    base: Option<String>,
    mode: ResolveMode,
) -> Result<NewWorktree> {
    let mut rejected_names = HashSet::new();
    loop {
        let name = suggest_branch_name(prompt, &context.settings().branch_prefix, |name| {
            rejected_names.contains(name) || refs.is_name_taken(name)
        });
        if !rejected_names.insert(name.clone()) {
            return Err(build_name_taken_error(&name));
        }
        // `gwt run claude` is rejected as a mistake, so a branch must not be named after an agent.
        if context.catalog().resolve_id(&name).is_none()
            && let Some(new_worktree) = try_reserve(context, &name, base.clone(), mode)?
            && !new_worktree.is_default_path_taken()
        {
            return Ok(new_worktree);
        }
    }
}

fn reserve_explicit(
    context: &RepoContext,
    refs: &Refs,
    name: &str,
    base: Option<String>,
    mode: ResolveMode,
) -> Result<NewWorktree> {
    refs.check_no_collision(name)?;
    if refs.is_name_taken(name) {
        return Err(build_name_taken_error(name));
    }
    try_reserve(context, name, base, mode)?.ok_or_else(|| build_name_taken_error(name))
}

/// Returns the worktree for a new branch `name`, or `None` if the name is taken or reserved.
fn try_reserve(
    context: &RepoContext,
    name: &str,
    base: Option<String>,
    mode: ResolveMode,
) -> Result<Option<NewWorktree>> {
    let reservation = match mode {
        ResolveMode::Preview => None,
        ResolveMode::Create(_) => match NewWorktree::try_lock_name(&context.repo, name)? {
            Some(lock) => Some(lock),
            None => return Ok(None),
        },
    };
    // This finds a tag, and a branch that the previous holder of the lock has created.
    if context.repo.resolve_commit(name)?.is_some() {
        return Ok(None);
    }

    let name = name.into();
    match mode.resolve_target(context, &Target::Branch { name, base })? {
        ResolvedTarget::New(mut new_worktree)
            if matches!(new_worktree.start_point, StartPoint::Base(_)) =>
        {
            new_worktree.reservation = reservation;
            Ok(Some(new_worktree))
        }
        _ => Ok(None),
    }
}

/// Returns the worktree that a failed launch on `target` has created, if the same request would
/// not resolve to it again.
pub fn find_kept_worktree(target: &ResolvedTarget) -> Option<&NewWorktree> {
    let ResolvedTarget::New(new_worktree) = target else {
        return None;
    };
    (new_worktree.is_exclusive() && is_checkout(&new_worktree.path)).then_some(new_worktree)
}

/// Returns the error for a task whose branch `name` is not available.
pub fn build_name_taken_error(name: &str) -> anyhow::Error {
    user_error(
        format!("the name {name} is taken, and a new task needs a new branch"),
        "Choose another name.",
    )
}

/// Returns the agent and the settings of the repository's latest launch, as a new conversation.
///
/// A launch of a program that accepts no prompt, such as a shell, does not count. The level `skip`,
/// the implicit level of a headless run and the working directory are not inherited. A role is,
/// because dropping it would lift its restrictions.
pub fn load_last_request(context: &RepoContext) -> Result<Option<LaunchRequest>> {
    let history = LaunchHistory::load(&context.repo);
    let record = history.iter().find(|record| {
        // An agent that is no longer defined is reported, not passed over.
        context
            .catalog()
            .get(&record.agent_id)
            .is_none_or(|agent| agent.entry.prompt_args.is_some() || agent.supports_headless())
    });
    record
        .map(|record| LaunchRequest::from_other_branch(context, record))
        .transpose()
}

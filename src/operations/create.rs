//! Resolving a target to a worktree, and creating that worktree if it is missing.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::maintenance::schedule_index_refresh;
use super::session::dismiss_exited_sessions;
use super::setup::{SetupPolicy, run_pending_setup};
use super::trust::{Approval, request_approval};
use super::ui::{run_and_report_output, warn_on_error};
use super::{ProgressEvent, Ui};
use crate::config::{TrustStore, TrustSubject};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::Worktree;
use crate::launch::{LaunchHistory, WorktreeEnv};
use crate::process::run_git_on_terminal;
use crate::store::format_path;
use crate::worktrees::{
    self, ChangeTransfer, CreateOptions, PathTemplate, RepoSnapshot, ResolvedTarget, Target,
    allocate_port_block,
};

/// What a target is resolved for.
#[derive(Clone, Copy)]
pub enum ResolveMode<'a> {
    /// The worktree will be created, and this asks for any approval that its path needs.
    Create(&'a dyn Ui),
    /// The result is only displayed, so nothing is asked or locked.
    Preview,
}

impl ResolveMode<'_> {
    /// Calls [`resolve_target`] or [`preview_target`].
    pub fn resolve_target(self, context: &RepoContext, target: &Target) -> Result<ResolvedTarget> {
        match self {
            Self::Create(ui) => resolve_target(context, target, ui),
            Self::Preview => preview_target(context, target),
        }
    }
}

/// Resolves `target` to a new worktree that gets the uncommitted changes of the current checkout.
///
/// A new branch starts from `HEAD`, unless `target` has a base.
pub fn resolve_target_with_changes(
    context: &RepoContext,
    mut target: Target,
    mode: ResolveMode,
) -> Result<ResolvedTarget> {
    if let Target::Branch { name, base } = &mut target {
        let refs = context.repo.load_refs()?;
        let mut remote_branches = refs.remote.values();
        if refs.find_branch(name).is_none()
            && !remote_branches.any(|branch| branch.local_name() == name)
        {
            *base = Some(select_changes_base(context, base.take())?);
        }
    }
    attach_changes(context, mode.resolve_target(context, &target)?)
}

/// Returns `requested_base`, or else the commit that uncommitted changes are relative to.
pub(super) fn select_changes_base(
    context: &RepoContext,
    requested_base: Option<String>,
) -> Result<String> {
    get_changes_source(context)?;
    Ok(requested_base.unwrap_or_else(|| "HEAD".into()))
}

fn get_changes_source(context: &RepoContext) -> Result<&Path> {
    context.repo.checkout.as_deref().ok_or_else(|| {
        user_error(
            "this is a bare repository, with no uncommitted changes to copy",
            "Run the command in the worktree that has the changes.",
        )
    })
}

/// Makes the creation of `target` copy the uncommitted changes of the current checkout.
pub(super) fn attach_changes(
    context: &RepoContext,
    target: ResolvedTarget,
) -> Result<ResolvedTarget> {
    let ResolvedTarget::New(mut new_worktree) = target else {
        return Err(user_error(
            format!(
                "{} already has a worktree, {}, and changes are copied only into a new one",
                target.label(),
                format_path(target.path())
            ),
            "Name a new branch.",
        ));
    };
    let source = get_changes_source(context)?;
    let changes = ChangeTransfer::plan(source, new_worktree.start_point.commit())?;
    new_worktree.changes = Some(Arc::new(changes));
    Ok(ResolvedTarget::New(new_worktree))
}

/// Resolves `target` without changing the repository.
///
/// Asks for approval if a new worktree's path depends on an unapproved local `worktreePath`.
pub fn resolve_target(
    context: &RepoContext,
    target: &Target,
    ui: &dyn Ui,
) -> Result<ResolvedTarget> {
    resolve_target_with(context, target, |subject| {
        Ok(request_approval(&context.paths, [subject], None, ui)? != Approval::Declined)
    })
}

/// Resolves `target` as if the local `worktreePath` were approved, for a preview that runs nothing.
pub fn preview_target(context: &RepoContext, target: &Target) -> Result<ResolvedTarget> {
    resolve_target_with(context, target, |_| Ok(true))
}

fn resolve_target_with(
    context: &RepoContext,
    target: &Target,
    is_approved: impl Fn(&TrustSubject) -> Result<bool>,
) -> Result<ResolvedTarget> {
    ResolvedTarget::resolve(&context.repo, target, context.settings(), |worktrees| {
        select_path_template(context, worktrees, &is_approved)
    })
}

/// Returns the path template of the settings that are already approved.
pub(super) fn get_approved_path_template(
    context: &RepoContext,
    snapshot: &RepoSnapshot,
) -> Result<PathTemplate> {
    select_path_template(context, &snapshot.worktrees, |subject| {
        Ok(TrustStore::load(&context.paths).is_approved(subject, None))
    })
}

fn select_path_template(
    context: &RepoContext,
    worktrees: &[Worktree],
    is_approved: impl Fn(&TrustSubject) -> Result<bool>,
) -> Result<PathTemplate> {
    let template = context.settings().worktree_path.select_value(is_approved)?;
    let template = template.map(String::as_str);
    Ok(PathTemplate::new(&context.repo, worktrees, template))
}

/// Returns the worktree of `target`, after creating or repairing it and running its pending setup.
pub fn ensure_target_worktree(
    context: &RepoContext,
    target: &Target,
    setup_policy: SetupPolicy,
    ui: &dyn Ui,
) -> Result<Worktree> {
    let target = resolve_target(context, target, ui)?;
    ensure_resolved_worktree(context, &target, setup_policy, ui)
}

/// Like [`ensure_target_worktree`], for a target that has been resolved.
pub fn ensure_resolved_worktree(
    context: &RepoContext,
    target: &ResolvedTarget,
    setup_policy: SetupPolicy,
    ui: &dyn Ui,
) -> Result<Worktree> {
    let settings = context.settings();
    if let ResolvedTarget::New(new_worktree) = target {
        // An approval that nobody can give must fail before anything is created.
        if setup_policy != SetupPolicy::Skip && !ui.is_interactive() {
            request_approval(&context.paths, settings.setup.get_trust_subject(), None, ui)?;
        }
        let result = LaunchHistory::dissociate_worktree(&context.repo, &new_worktree.path);
        warn_on_error(result, ui);
        dismiss_exited_sessions(context, &new_worktree.path);
    }

    let needs_checkout = target.get_pending_action().is_some();
    let options = CreateOptions {
        has_setup: settings.setup.global.is_some() || settings.setup.local.is_some(),
        use_spare: settings.is_spare_enabled(),
        has_terminal: ui.has_terminal(),
        report: &|event| ui.report(ProgressEvent::Status(&event.to_string())),
        run_hook: &|command| run_hook(command, ui),
        cancellation: ui.cancellation(),
    };
    let worktree = worktrees::ensure_worktree(&context.repo, target, options)?;
    if needs_checkout {
        schedule_index_refresh(context, &worktree.path);
    }

    run_pending_setup(context, &worktree, setup_policy, ui)?;
    Ok(worktree)
}

fn run_hook(command: Command, ui: &dyn Ui) -> Result<bool> {
    let status = if ui.has_terminal() {
        run_git_on_terminal(command)?
    } else {
        run_and_report_output(command, ui)?
    };
    Ok(status.code() == 0)
}

/// Returns the directory and the variables for a program that runs in `worktree`.
pub(super) fn build_worktree_env<'a>(
    context: &RepoContext,
    worktree: &'a Worktree,
    ui: &dyn Ui,
) -> WorktreeEnv<'a> {
    let port = allocate_port_block(&context.paths.user_dir, &worktree.path)
        .context("GWT_PORT is left empty");
    // A read-only home directory does not prevent a launch.
    if let Err(error) = &port {
        ui.report(ProgressEvent::Warning(error));
    }
    WorktreeEnv {
        worktree: &worktree.path,
        branch: worktree.branch(),
        port: port.ok(),
    }
}

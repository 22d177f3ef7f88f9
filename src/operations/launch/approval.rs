//! The approvals that a launch needs: its profile, its agent, its role and the repository's hooks,
//! plugins and MCP servers.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::LaunchRequest;
use crate::agents::Agent;
use crate::config::TrustSubject;
use crate::context::RepoContext;
use crate::launch::{
    ExecutionMode, ProbeResults, list_headless_trust_subjects, list_interactive_trust_subjects,
};
use crate::operations::trust::{Approval, request_approval, require_approval};
use crate::operations::{Confirmation, Ui};
use crate::store::compute_file_digest;
use crate::worktrees::ResolvedTarget;

/// Returns an error unless all that `request` would run in `target` is, or gets, approved.
///
/// If the user declines a local agent and accepts the one that it shadows, `request` is changed to
/// that agent.
pub(super) fn require_launch_approval(
    context: &RepoContext,
    request: &mut LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<()> {
    let subdirectory = request.options.subdirectory.clone();
    if let Some(profile) = &request.options.profile
        && let Some(subject) = &profile.trust_subject
    {
        let subject = subject.with_subdirectory(&subdirectory);
        require_approval(&context.paths, [&subject], target.path(), ui)?;
    }
    // This comes before the scan for extensions, because another agent loads other files.
    require_agent_approval(context, request, target, ui)?;

    let mut checkout = target.path();
    let mut extensions = Vec::new();
    if request.options.execution_mode == ExecutionMode::Headless {
        // The current checkout substitutes for a worktree that does not exist yet, so that the
        // run fails early. The worktree itself is scanned once it is created.
        if let Some(path) = target.existing_path().or(context.repo.checkout.as_deref()) {
            checkout = path;
            extensions = list_headless_trust_subjects(
                &context.repo,
                path,
                &subdirectory,
                Some(&request.agent),
            )?;
        }
    } else if let ResolvedTarget::Registered(worktree) = target {
        extensions = list_interactive_trust_subjects(
            &context.repo,
            worktree,
            &subdirectory,
            &request.agent,
        )?;
    }
    remove_inlined_role(request, &mut extensions);

    let role = request.options.role.as_ref();
    let role_subject = role.and_then(|role| role.trust_subject.as_ref());
    let subjects = role_subject.into_iter().chain(&extensions);
    require_approval(&context.paths, subjects, checkout, ui)
}

fn require_agent_approval(
    context: &RepoContext,
    request: &mut LaunchRequest,
    target: &ResolvedTarget,
    ui: &dyn Ui,
) -> Result<()> {
    let Some(subject) = &request.agent.trust_subject else {
        return Ok(());
    };
    let subject = subject.with_subdirectory(&request.options.subdirectory);
    if request_approval(&context.paths, [&subject], Some(target.path()), ui)? != Approval::Declined
    {
        return Ok(());
    }
    let Some(shadowed_agent) = offer_shadowed_agent(&request.agent, ui)? else {
        bail!(
            "{} was not approved, so nothing was launched",
            subject.label
        );
    };
    request.agent = shadowed_agent;
    request.probe_results = ProbeResults::default();
    request.probe_agent(context, target, ui)
}

/// Returns the agent that `declined_agent` shadows, if there is one and the user accepts it.
pub fn offer_shadowed_agent(declined_agent: &Agent, ui: &dyn Ui) -> Result<Option<Arc<Agent>>> {
    let Some(shadowed_agent) = &declined_agent.shadowed_agent else {
        return Ok(None);
    };
    let is_accepted = ui.confirm(&Confirmation::LaunchShadowedAgent {
        id: shadowed_agent.id().to_owned(),
        name: shadowed_agent.name().to_owned(),
        source: shadowed_agent.source,
    })?;
    Ok(is_accepted.then(|| Arc::clone(shadowed_agent)))
}

/// Removes the role's own file from `extensions`.
///
/// Claude Code gets the role inline and without its hooks, and that shadows the file.
fn remove_inlined_role(request: &LaunchRequest, extensions: &mut Vec<TrustSubject>) {
    let Some(role) = &request.options.role else {
        return;
    };
    if request.agent.builtin_id() != Some("claude-code") {
        return;
    }
    let Ok(role_digest) = compute_file_digest(&role.path) else {
        return;
    };
    extensions.retain(|subject| {
        let path = &subject.file.path;
        let is_role_file = is_claude_agent_file(subject)
            && path.file_name() == role.path.file_name()
            && compute_file_digest(path).is_ok_and(|digest| digest == role_digest);
        !is_role_file
    });
}

fn is_claude_agent_file(subject: &TrustSubject) -> bool {
    let Some(checkout_root) = &subject.file.checkout_root else {
        return false;
    };
    let agents_directory = checkout_root.join(".claude/agents");
    subject.file.path.starts_with(agents_directory)
}

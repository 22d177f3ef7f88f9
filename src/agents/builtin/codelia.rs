//! Codelia, described from its documentation alone.
//!
//! It has no option to select a model, and none to continue the latest conversation.

use anyhow::Result;

use super::{Builtin, Capabilities, DEFAULTS, StaticArgs};
use crate::agents::{AgentColor, CommandBuilder, PermissionContext, PermissionLevel};
use crate::config::tools::{AgentEntry, ModeArgs};
use crate::error::user_error;

const SANDBOX_OPTION: &str = "--sandbox-mode";
const APPROVAL_OPTION: &str = "--approval-mode";

/// The description of Codelia.
pub const CODELIA: Builtin = Builtin {
    id: "codelia",
    name: "Codelia",
    program: "codelia",
    npm_package: Some("@codelia/cli"),
    color: AgentColor::LightRed,
    prompt_args: &["--initial-message", "{prompt}"],
    get_permission_args,
    enforce_level,
    mode_options: &[SANDBOX_OPTION, APPROVAL_OPTION],
    help_keywords: &[SANDBOX_OPTION, APPROVAL_OPTION],
    requires_help: true,
    versioned_levels: &[
        PermissionLevel::Ask,
        PermissionLevel::Edit,
        PermissionLevel::Skip,
    ],
    resume_args: &["--resume", "{}"],
    customize_entry,
    ..DEFAULTS
};

fn customize_entry(entry: &mut AgentEntry) {
    entry.headless_args = Some(vec!["-p".into(), "{prompt}".into()]);
    entry.mode_args = Some(ModeArgs {
        resume: Some(vec!["--resume".into()]),
        ..ModeArgs::default()
    });
}

/// Codelia's versions differ in which of the two options they accept.
fn get_permission_args(level: PermissionLevel, capabilities: &Capabilities) -> Option<StaticArgs> {
    let has_sandbox = capabilities.contains(SANDBOX_OPTION);
    match level {
        PermissionLevel::Default | PermissionLevel::ReadOnly => None,
        PermissionLevel::Ask if has_sandbox => Some(&[SANDBOX_OPTION, "readonly"]),
        PermissionLevel::Ask => Some(&[APPROVAL_OPTION, "minimal"]),
        PermissionLevel::Edit if has_sandbox => Some(&[SANDBOX_OPTION, "workspace-write"]),
        PermissionLevel::Edit => Some(&[APPROVAL_OPTION, "trusted"]),
        PermissionLevel::Skip if has_sandbox => Some(&[SANDBOX_OPTION, "full-access"]),
        PermissionLevel::Skip => Some(&[APPROVAL_OPTION, "full-access"]),
    }
}

/// Codelia ignores an unknown option, and would then run at its default level.
fn enforce_level(_: &mut CommandBuilder, context: &PermissionContext) -> Result<()> {
    let level = context.level;
    if level != PermissionLevel::Default
        && let Some(capabilities) = context.capabilities
        && !capabilities.contains(SANDBOX_OPTION)
        && !capabilities.contains(APPROVAL_OPTION)
    {
        return Err(user_error(
            format!(
                "Codelia cannot be set to \"{level}\": its --help failed, or lists neither \
                 {SANDBOX_OPTION} nor {APPROVAL_OPTION}"
            ),
            "Check `codelia --help`, or use --permissions default.",
        ));
    }
    Ok(())
}

//! The hints that name flags and subcommands, for the typed errors of the lower layers.

use crate::error::find_hint;
use crate::operations::setup::SetupError;
use crate::operations::trust::TrustError;
use crate::store::format_path;
use crate::text::format_shell_command;
use crate::worktrees::{MergeError, RemoveError, TargetError, UnsavedWork, find_default_hint};

/// Returns what a user of the command line can do about `error`.
pub fn find_cli_hint(error: &anyhow::Error) -> Option<String> {
    find_flag_hint(error)
        .or_else(|| find_default_hint(error))
        .or_else(|| find_hint(error).map(str::to_owned))
}

fn find_flag_hint(error: &anyhow::Error) -> Option<String> {
    if let Some(error) = error.downcast_ref::<MergeError>() {
        return find_merge_hint(error);
    }
    if let Some(error) = error.downcast_ref::<RemoveError>() {
        return find_remove_hint(error);
    }
    if let Some(error) = error.downcast_ref::<TargetError>() {
        return Some(format_target_hint(error));
    }
    if let Some(error) = error.downcast_ref::<SetupError>() {
        return Some(format_setup_hint(error));
    }
    error.downcast_ref::<TrustError>().map(format_trust_hint)
}

fn find_merge_hint(error: &MergeError) -> Option<String> {
    let hint = match error {
        MergeError::NoBase { .. } => "Name the branch to merge, or pass --into.".into(),
        MergeError::AmbiguousBase { branch, .. } => format!(
            "Name the target: gwt merge {} --into BRANCH",
            format_shell_command([branch])
        ),
        MergeError::TargetNotBranch { .. } => "Name a branch with --into.".into(),
        MergeError::FastForwardOnly { branch, target, .. } => {
            format!("Rebase {branch} onto {target}, or merge with --squash.")
        }
        MergeError::MessageRequired { .. } => "Pass one with -m.".into(),
        MergeError::UnavailableSubmoduleCommits {
            is_avoided_by_squash: true,
            ..
        } => "Push them from the submodule, or fetch them into a branch of the submodule in your \
              main checkout. Or merge with --squash, which merges only the final state."
            .into(),
        _ => return None,
    };
    Some(hint)
}

fn find_remove_hint(error: &RemoveError) -> Option<String> {
    let RemoveError::UnsavedWork { work, .. } = error else {
        return None;
    };
    let hint = match work {
        UnsavedWork::MovedFiles => {
            "Run `git worktree repair NEW_PATH`, or add --force to unregister the worktree."
        }
        _ => "Commit it, or add --force: it then goes to the trash, and `gwt restore` recovers it.",
    };
    Some(hint.into())
}

fn format_target_hint(error: &TargetError) -> String {
    match error {
        TargetError::BaseWithoutBranch => "Name the new branch before --base.".into(),
        TargetError::BranchExists { .. } => {
            "Omit --base to use the branch as it is, or choose another name.".into()
        }
        TargetError::NoDefaultBranch => "Pass --base, set \"base\" in .gwt/config.json, or run \
                                         `git remote set-head origin --auto`."
            .into(),
        TargetError::LocalNameTaken { remote_branch, .. } => format!(
            "Give it another local name: gwt add NAME --base {}",
            format_shell_command([remote_branch])
        ),
    }
}

fn format_setup_hint(error: &SetupError) -> String {
    match error {
        SetupError::ConfirmationRequired { worktree_path, .. } => format!(
            "Read the code in {}, then add --setup to run the commands or --no-setup to skip them.",
            format_path(worktree_path)
        ),
        SetupError::CommandFailed { worktree_path, .. } => format!(
            "The worktree was kept, in {}. Its next use runs the setup again; --no-setup skips it.",
            format_path(worktree_path)
        ),
    }
}

fn format_trust_hint(error: &TrustError) -> String {
    match error {
        TrustError::Declined => "Run the command again to approve them.".into(),
        TrustError::ConfirmationRequired { checkout, .. } => match checkout {
            Some(path) => format!("Read it, then run `gwt trust` in {}.", format_path(path)),
            None => "Read it, then run `gwt trust`.".into(),
        },
    }
}

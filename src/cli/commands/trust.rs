//! `gwt trust`

use std::path::Path;

use anyhow::Result;

use crate::cli::console_ui::print_diagnostics;
use crate::cli::output;
use crate::cli::repo::open_repo;
use crate::config::TrustStore;
use crate::context::RepoContext;
use crate::operations::Ui;
use crate::operations::launch::locate_subdirectory;
use crate::operations::trust::{list_pending_approvals_in, record_approvals};

/// Approve and print what this checkout defines for gwt and for the agents
#[derive(clap::Args)]
#[command(after_help = "\
An approval applies to all worktrees, until the entry or a file that it runs changes.

Examples:
  gwt trust             after reading .gwt/tools.json and .gwt/config.json
  gwt trust --revoke")]
pub struct TrustArgs {
    /// Revoke every approval given in this repository
    #[arg(long)]
    revoke: bool,
}

/// Approves all pending definitions, or revokes all approvals.
pub fn cmd_trust(ui: &dyn Ui, args: TrustArgs) -> Result<()> {
    let context = open_repo(ui)?;
    if args.revoke {
        revoke_approvals(&context)
    } else {
        approve_pending(&context)
    }
}

fn revoke_approvals(context: &RepoContext) -> Result<()> {
    if TrustStore::revoke_all(&context.paths)? {
        output::print_line("Revoked every approval in this repository.")
    } else {
        output::print_line("Nothing was approved in this repository.")
    }
}

fn approve_pending(context: &RepoContext) -> Result<()> {
    let tools_diagnostics = context.catalog().diagnostics.iter();
    print_diagnostics(tools_diagnostics.chain(&context.settings().diagnostics));
    // Outside a worktree, only the definitions of the root apply.
    let subdirectory = locate_subdirectory(context, Path::new(".")).unwrap_or_default();
    let pending_approvals = list_pending_approvals_in(context, &subdirectory)?;
    if pending_approvals.is_empty() {
        return output::print_line("This repository defines nothing that needs approval.");
    }

    record_approvals(&context.paths, &pending_approvals)?;
    let mut report = String::new();
    for approval in &pending_approvals {
        report += &format!("Approved the {}:\n{}", approval.heading, approval.quote);
    }
    output::print_line(&report)
}

//! `gwt doctor`

use std::process::ExitCode;

use anyhow::Result;

use super::get_exit_code;
use crate::cli::output;
use crate::operations::Ui;
use crate::operations::doctor::{DoctorReport, ProgramStatus, run_doctor};
use crate::process::get_current_directory;
use crate::store::{format_path, get_elapsed_secs};
use crate::text::format_relative_time;
use crate::tui::build_keymap_validator;

/// Check git, tmux, the agents, the configuration and the worktrees
#[derive(clap::Args)]
#[command(after_help = "\
It exits 1 if git cannot be used or a file has an error.

Examples:
  gwt doctor
  gwt doctor --json")]
pub struct DoctorArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Prints the health report.
pub fn cmd_doctor(ui: &dyn Ui, args: DoctorArgs) -> Result<ExitCode> {
    let report = run_doctor(&get_current_directory()?, build_keymap_validator, ui)?;
    if args.json {
        output::print_json(&report)?;
    } else {
        print_report(&report)?;
    }
    Ok(get_exit_code(report.is_healthy()))
}

fn print_report(report: &DoctorReport) -> Result<()> {
    let programs = [&report.git, &report.tmux]
        .into_iter()
        .chain(&report.agents);
    output::print_table(["PROGRAM", "VERSION", "PATH"], programs.map(format_row))?;
    output::print_chunk("\n")?;
    output::print_diagnostic_report(&report.diagnostics)?;

    if let Some(directory) = &report.spare_directory {
        output::print_line(&format!(
            "A spare checkout is ready in {}; \"spare\": false in ~/.gwt/config.json disables it.",
            format_path(directory.as_ref())
        ))?;
    }
    for description in &report.broken_worktrees {
        output::print_line(&format!("Broken worktree: {description}"))?;
    }
    if let Some(failure) = &report.notify_failure {
        let age = format_relative_time(get_elapsed_secs(failure.failed_at));
        let message = &failure.message;
        output::print_line(&format!("The notify command failed {age}: {message}"))?;
    }
    for heading in &report.pending_approvals {
        output::print_line(&format!("Pending `gwt trust`: the {heading}"))?;
    }
    Ok(())
}

fn format_row(program: &ProgramStatus) -> [String; 3] {
    let path = program.path.as_ref().map(|path| format_path(path.as_ref()));
    [
        program.id.clone(),
        program.version.clone().unwrap_or_default(),
        program.problem.clone().or(path).unwrap_or_default(),
    ]
}

//! The command line: parses arguments, calls an operation, and formats its outcome.
//!
//! Results go to stdout, and progress and diagnostics to stderr.

mod commands;
mod completion;
mod console_ui;
mod help;
mod hints;
mod json_output;
mod launch_args;
mod logging;
mod output;
mod progress;
mod repo;
mod shared_args;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use self::console_ui::{ConsoleUi, print_error, print_status};
use crate::error::user_error;
use crate::process::{
    get_current_directory, kill_all_captures, parent_shell, remove_temp_dirs, signals,
};
use crate::store::format_path;
use crate::tui::{self, RepoScope};

const USAGE_EXIT_CODE: u8 = 2;
/// As in a shell, the exit code after a signal is this plus the signal's number.
const SIGNAL_EXIT_CODE_BASE: u8 = 128;

/// Run coding agents in git worktrees. With no command, gwt opens its dashboard.
#[derive(Parser)]
#[command(name = "gwt", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    /// Run as if gwt was started in DIR
    #[arg(short = 'C', value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directories: Vec<OsString>,
    /// Open the dashboard of every repository that gwt has been used in
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    command: Option<commands::Command>,
}

const EXAMPLES: &str = "\
Examples:
  gwt                                     open the dashboard; p starts a task from a prompt
  gwt run --new -d -p \"Fix the login\"     start the last agent on a new branch, in the background
  gwt run fix/login -a claude             start Claude Code in that branch's worktree
  gwt wait fix/login                      wait until its agent is no longer working
  gwt merge fix/login                     merge it, and remove its worktree
  gwt -C ~/shop list                      show what each worktree of that repository has changed";

/// Runs gwt with the arguments of the process, and returns its exit code.
pub fn main() -> ExitCode {
    clap_complete::CompleteEnv::with_factory(Cli::command)
        .var(completion::COMPLETE_VARIABLE)
        .complete();
    let cli = match parse_arguments() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            // The message quotes the arguments, so it is redacted and escaped.
            print_status(&error.to_string());
            return ExitCode::from(USAGE_EXIT_CODE);
        }
        Err(help) => help.exit(),
    };

    let result = run_cli(cli);
    kill_all_captures();
    remove_temp_dirs();
    parent_shell::leave_removed_shell_directory();
    warn_if_cwd_removed();

    let exit_code = result.unwrap_or_else(|error| {
        print_error(&error);
        if signals::is_interrupted() {
            get_signal_exit_code(libc::SIGINT)
        } else {
            ExitCode::FAILURE
        }
    });
    signals::get_termination_signal().map_or(exit_code, get_signal_exit_code)
}

fn parse_arguments() -> Result<Cli, clap::Error> {
    match Cli::try_parse() {
        Ok(cli) if cli.all && cli.command.is_some() => Err(Cli::command().error(
            ErrorKind::ArgumentConflict,
            "--all opens the dashboard, and cannot precede a command; a command's own --all \
             follows its name",
        )),
        // The groups are built only to be shown, so that no other command line pays for them.
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            let command = help::group_subcommands(Cli::command());
            Err(command.try_get_matches().err().unwrap_or(error))
        }
        result => result,
    }
}

fn run_cli(cli: Cli) -> Result<ExitCode> {
    for directory in &cli.directories {
        enter_directory(directory.as_ref())?;
    }
    logging::init_logger(cli.command.is_none())?;
    if let Some(command) = cli.command {
        return commands::run_command(&ConsoleUi::new(), command);
    }
    let scope = if cli.all {
        RepoScope::All
    } else {
        RepoScope::Current
    };
    tui::run(&get_current_directory()?, scope)?;
    Ok(ExitCode::SUCCESS)
}

/// Applies one `-C`. As in git, it is relative to the previous one, and may be empty.
fn enter_directory(directory: &Path) -> Result<()> {
    if directory.as_os_str().is_empty() {
        return Ok(());
    }
    parent_shell::enter_directory(directory).map_err(|error| {
        user_error(
            format!("cannot change to {}: {error}", format_path(directory)),
            "Pass an existing directory to -C.",
        )
    })
}

fn get_signal_exit_code(signal: i32) -> ExitCode {
    ExitCode::from(SIGNAL_EXIT_CODE_BASE + signal as u8)
}

fn warn_if_cwd_removed() {
    if let Some(directory) = parent_shell::get_suggested_directory() {
        print_status(&format!(
            "Your shell is in a removed directory: cd {} (with `gwt shell-init`, gwt does that \
             for you)",
            format_path(directory)
        ));
    }
}

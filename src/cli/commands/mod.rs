//! The subcommands, a module for each.

mod add;
mod agents;
mod attach;
mod cd;
mod clean;
mod compare;
mod config;
mod conflicts;
mod delegate;
mod doctor;
mod list;
mod logs;
mod man;
mod merge;
mod pick;
mod ps;
mod race;
mod remove;
mod restore;
mod revive;
mod run;
mod runner;
mod runs;
mod send;
mod shell_init;
mod stop;
mod task;
mod trash;
mod trust;
mod wait;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::repo::open_repo;
use crate::notifications::run_notifier;
use crate::operations::Ui;
use crate::operations::maintenance::run_maintenance;
use crate::process::NOTIFIER_ARGS;
use crate::sessions::run_host;

/// A subcommand and its arguments. Variant names are subcommand names.
#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::RunArgs),
    #[command(visible_aliases = ["ls", "status"])]
    List(list::ListArgs),
    #[command(visible_alias = "new")]
    Add(add::AddArgs),
    #[command(visible_alias = "switch")]
    Cd(cd::CdArgs),
    Conflicts(conflicts::ConflictsArgs),
    Merge(merge::MergeArgs),
    #[command(visible_alias = "rm")]
    Remove(remove::RemoveArgs),
    #[command(visible_alias = "prune")]
    Clean(clean::CleanArgs),
    Restore(restore::RestoreArgs),
    Trash(trash::TrashArgs),
    Ps(ps::PsArgs),
    Attach(attach::AttachArgs),
    Send(send::SendArgs),
    Wait(wait::WaitArgs),
    Stop(stop::StopArgs),
    Revive(revive::ReviveArgs),
    Delegate(delegate::DelegateArgs),
    Runs(runs::RunsArgs),
    Logs(logs::LogsArgs),
    Task(task::TaskArgs),
    Race(race::RaceArgs),
    Compare(compare::CompareArgs),
    Pick(pick::PickArgs),
    Agents(agents::AgentsArgs),
    Config(config::ConfigArgs),
    Trust(trust::TrustArgs),
    Doctor(doctor::DoctorArgs),
    ShellInit(shell_init::ShellInitArgs),
    Man(man::ManArgs),
    Runner(runner::RunnerArgs),
    /// Internal: runs a background agent in its tmux pane
    #[command(hide = true)]
    Host {
        id: String,
    },
    /// Internal: runs the notify command of config.json
    #[command(hide = true, name = NOTIFIER_ARGS[0])]
    Notifier,
    /// Internal: refreshes an index and the spare checkout, and purges the trash
    #[command(hide = true)]
    Maintenance {
        new_worktree: Option<PathBuf>,
    },
}

/// Runs `command`, and returns the exit code.
pub fn run_command(ui: &dyn Ui, command: Command) -> Result<ExitCode> {
    match command {
        // These choose their own exit code.
        Command::Clean(args) => return clean::cmd_clean(ui, args),
        Command::Config(args) => return config::cmd_config(ui, args),
        Command::Doctor(args) => return doctor::cmd_doctor(ui, args),
        Command::Remove(args) => return remove::cmd_remove(ui, args),
        Command::Revive(args) => return revive::cmd_revive(ui, args),
        Command::Run(args) => return run::cmd_run(ui, args),
        Command::Wait(args) => return wait::cmd_wait(ui, args),

        Command::Add(args) => add::cmd_add(ui, args)?,
        Command::Agents(args) => agents::cmd_agents(ui, args)?,
        Command::Attach(args) => attach::cmd_attach(ui, args)?,
        Command::Cd(args) => cd::cmd_cd(ui, args)?,
        Command::Compare(args) => compare::cmd_compare(ui, args)?,
        Command::Conflicts(args) => conflicts::cmd_conflicts(ui, args)?,
        Command::Delegate(args) => delegate::cmd_delegate(ui, args)?,
        Command::Host { id } => run_host(&id)?,
        Command::List(args) => list::cmd_list(ui, args)?,
        Command::Logs(args) => logs::cmd_logs(ui, args)?,
        Command::Maintenance { new_worktree } => {
            run_maintenance(&open_repo(ui)?, new_worktree.as_deref())?;
        }
        Command::Man(args) => man::cmd_man(args)?,
        Command::Merge(args) => merge::cmd_merge(ui, args)?,
        Command::Notifier => run_notifier()?,
        Command::Pick(args) => pick::cmd_pick(ui, args)?,
        Command::Ps(args) => ps::cmd_ps(args)?,
        Command::Race(args) => race::cmd_race(ui, args)?,
        Command::Restore(args) => restore::cmd_restore(ui, args)?,
        Command::Runner(args) => runner::cmd_runner(args)?,
        Command::Runs(args) => runs::cmd_runs(ui, args)?,
        Command::Send(args) => send::cmd_send(ui, args)?,
        Command::ShellInit(args) => shell_init::cmd_shell_init(args)?,
        Command::Stop(args) => stop::cmd_stop(ui, args)?,
        Command::Task(args) => task::cmd_task(ui, args)?,
        Command::Trash(args) => trash::cmd_trash(ui, args)?,
        Command::Trust(args) => trust::cmd_trust(ui, args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn get_exit_code(is_success: bool) -> ExitCode {
    if is_success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

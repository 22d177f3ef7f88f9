//! `gwt task`

use std::path::Path;

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::json_output::TaskJson;
use crate::cli::repo::{open_repo, open_repo_with_settings};
use crate::cli::shared_args::SetupArgs;
use crate::cli::{completion, output};
use crate::error::user_error;
use crate::launch::TaskFile;
use crate::operations::Ui;
use crate::operations::task::create_task_file;
use crate::store::format_path;
use crate::worktrees::Target;

/// Show or create a worktree's task file, which its agents are told to keep current
#[derive(clap::Args)]
#[command(after_help = "\
The file is .gwt/task.md in the worktree. It never shows in git status.

Examples:
  gwt task new \"Move the login to OAuth\"
  gwt task new \"Speed up search\" --branch search
  gwt task --branch search")]
pub struct TaskArgs {
    #[command(subcommand)]
    command: Option<TaskCommand>,
    /// A branch, or a worktree's path [default: here]
    #[arg(short, long, global = true, add = completion::complete_branches())]
    branch: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum TaskCommand {
    /// Create the task file, and the branch and its worktree if they are missing
    New {
        /// What the work is for
        #[arg(required = true)]
        goal: Vec<String>,
        #[command(flatten)]
        setup: SetupArgs,
    },
    /// Show the task file; this is the default
    Show,
}

/// Creates or prints a worktree's task file.
pub fn cmd_task(ui: &dyn Ui, args: TaskArgs) -> Result<()> {
    let target = Target::parse(args.branch.as_deref(), None)?;
    match args.command.unwrap_or(TaskCommand::Show) {
        TaskCommand::New { goal, setup } => {
            let context = open_repo_with_settings(ui)?;
            let goal = goal.join(" ");
            let worktree_path = create_task_file(&context, &target, &goal, setup.to_policy(), ui)?;
            print_status("Every agent launched there is now told to read it and keep it current.");
            if args.json {
                return print_task(&worktree_path, args.json);
            }
            output::print_path(&TaskFile::get_path(&worktree_path))
        }
        TaskCommand::Show => {
            let repo = open_repo(ui)?.repo;
            match target.find_worktree(&repo, &repo.list_worktrees()?)? {
                Some(worktree) => print_task(&worktree.path, args.json),
                None => Err(build_missing_task_error()),
            }
        }
    }
}

fn print_task(worktree_path: &Path, as_json: bool) -> Result<()> {
    let task = TaskFile::load_complete(worktree_path)?.ok_or_else(build_missing_task_error)?;
    let path = TaskFile::get_path(worktree_path);
    if as_json {
        return output::print_json(&TaskJson::new(&path, &task));
    }
    let progress = task.count_progress();
    output::print_line(&format!(
        "{}  {progress} done\n\n{}",
        format_path(&path),
        task.text
    ))
}

fn build_missing_task_error() -> anyhow::Error {
    user_error(
        "that worktree has no task file",
        "`gwt task new GOAL` creates one.",
    )
}

//! `gwt cd`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::console_ui::print_status;
use crate::cli::repo::open_repo_with_settings;
use crate::cli::shared_args::SetupArgs;
use crate::cli::{completion, output};
use crate::git::{BrokenLink, Repo};
use crate::operations::Ui;
use crate::operations::create::ensure_target_worktree;
use crate::process::parent_shell;
use crate::worktrees::Target;

/// Change to a branch's worktree, creating it if it is missing
#[derive(clap::Args)]
#[command(after_help = "\
Changing your shell's directory requires `gwt shell-init`; without it, the path is printed.

Examples:
  gwt cd fix/login
  gwt cd              the main checkout")]
pub struct CdArgs {
    /// A local, remote or new branch [default: the main checkout]
    #[arg(add = completion::complete_branches())]
    branch: Option<String>,
    #[command(flatten)]
    setup: SetupArgs,
}

/// Changes the shell's directory, or prints the path if gwt cannot or stdout is not a terminal.
pub fn cmd_cd(ui: &dyn Ui, args: CdArgs) -> Result<()> {
    let context = open_repo_with_settings(ui)?;
    let directory = match &args.branch {
        Some(branch) => {
            let target = Target::parse(Some(branch), None)?;
            ensure_target_worktree(&context, &target, args.setup.to_policy(), ui)?.path
        }
        None => find_main_directory(&context.repo)?,
    };

    let has_changed_directory = parent_shell::change_directory(&directory)?;
    if std::io::stdout().is_terminal() {
        if has_changed_directory {
            return Ok(());
        }
        print_status("To let gwt change your shell's directory, see `gwt shell-init --help`.");
    }
    output::print_path(&directory)
}

/// Returns the main checkout, or the directory of a bare repository.
fn find_main_directory(repo: &Repo) -> Result<PathBuf> {
    if let Some(project) = &repo.project {
        return Ok(project.clone());
    }
    let worktrees = repo.list_worktrees()?;
    match worktrees.iter().find(|worktree| worktree.is_main) {
        Some(main_worktree) => Err(BrokenLink::UnknownMainCheckout.to_error(main_worktree)),
        None => Ok(repo.common_dir.clone()),
    }
}

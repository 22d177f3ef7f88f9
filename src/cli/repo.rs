//! Opening the repository of the working directory.

use anyhow::Result;

use super::console_ui::print_diagnostics;
use crate::config::ConfigPaths;
use crate::context::RepoContext;
use crate::git::Repo;
use crate::operations::repositories::record_repository_use;
use crate::operations::{Ui, maintenance};
use crate::process::get_current_directory;

/// Finds the repository without recovering or migrating anything.
pub fn discover_repo() -> Result<Repo> {
    Repo::discover(&get_current_directory()?)
}

/// Opens the repository, recovers the operations that were interrupted in it, and records its use.
pub fn open_repo(ui: &dyn Ui) -> Result<RepoContext> {
    let context = RepoContext::open(&get_current_directory()?)?;
    maintenance::recover(&context, ui);
    record_repository_use(&context);
    Ok(context)
}

/// Like [`open_repo`], for a command that depends on config.json: prints that file's diagnostics.
pub fn open_repo_with_settings(ui: &dyn Ui) -> Result<RepoContext> {
    let context = open_repo(ui)?;
    print_diagnostics(&context.settings().diagnostics);
    Ok(context)
}

/// Returns the configuration files that apply, for a command that also works outside a repository.
pub fn discover_config_paths(ui: &dyn Ui) -> Result<ConfigPaths> {
    maintenance::discover_config_paths(&get_current_directory()?, ui)
}

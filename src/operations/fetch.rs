//! Fetching from the remotes.

use anyhow::{Result, ensure};

use super::Ui;
use crate::context::RepoContext;

/// Fetches all remotes. git gets the terminal, because it may prompt for credentials.
pub fn fetch_remotes(context: &RepoContext, ui: &dyn Ui) -> Result<()> {
    ui.acquire_terminal()?;
    ensure!(context.repo.fetch()?, "git fetch failed");
    Ok(())
}

//! Restoring a worktree or a branch from the trash.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::context::RepoContext;
use crate::error::user_error;
use crate::store::{canonicalize_lenient, format_path};
use crate::text::format_suggestion;
use crate::worktrees::trash::{self, RestoreWarning, Trash, TrashEntry};

/// An entry that has been restored.
pub struct RestoreOutcome {
    /// The entry, as it was in the trash.
    pub entry: TrashEntry,
    /// The differences from its state before the removal.
    pub warnings: Vec<RestoreWarning>,
}

impl fmt::Display for RestoreOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Restored {}", self.entry.name)?;
        if let Some(worktree) = &self.entry.worktree {
            write!(formatter, " in {}", format_path(&worktree.path))?;
        }
        for warning in &self.warnings {
            write!(formatter, ". {warning}")?;
        }
        Ok(())
    }
}

/// Restores the latest entry whose name, id or worktree path is `selector`, or the latest of all.
pub fn restore_from_trash(context: &RepoContext, selector: Option<&str>) -> Result<RestoreOutcome> {
    let trash = Trash::open(&context.repo)?;
    let entry = find_entry(context, selector)?;
    let warnings = trash
        .restore(&entry)
        .with_context(|| format!("{} was not restored", entry.name))?;
    Ok(RestoreOutcome { entry, warnings })
}

fn find_entry(context: &RepoContext, selector: Option<&str>) -> Result<TrashEntry> {
    let entries = trash::list_entries(&context.repo);
    let Some(latest_entry) = entries.first() else {
        return Err(user_error(
            "the trash is empty",
            "Only what gwt removed can be restored, and only until it expires.",
        ));
    };
    let Some(selector) = selector else {
        return Ok(latest_entry.clone());
    };

    let path = std::path::absolute(selector).map(|path| canonicalize_lenient(&path));
    for entry in &entries {
        let has_path = path.as_ref().is_ok_and(|path| has_worktree_at(entry, path));
        if entry.name == selector || entry.id == selector || has_path {
            return Ok(entry.clone());
        }
    }
    let names = entries.iter().map(|entry| entry.name.as_str());
    Err(user_error(
        format!("\"{selector}\" is not in the trash"),
        format_suggestion(selector, names),
    ))
}

fn has_worktree_at(entry: &TrashEntry, path: &Path) -> bool {
    let worktree = entry.worktree.as_ref();
    worktree.is_some_and(|worktree| worktree.path == path)
}

//! Restores an entry of the trash and selects it on the dashboard.

use crate::commands::Severity;
use crate::operations::restore::restore_from_trash;
use crate::tui::framework::{Effect, ScreenContext};

/// Restores the entry with `entry_id`, or the latest entry if that is `None`.
pub fn spawn_restore<M: Send + 'static>(context: &ScreenContext<M>, entry_id: Option<String>) {
    context.spawn_operation(move |job, _| {
        let outcome = restore_from_trash(&job.repo, entry_id.as_deref())?;
        let worktree = outcome.entry.worktree.as_ref();
        let path = worktree.map(|worktree| worktree.path.clone());
        job.send_effect(Effect::ReturnToDashboard(path));
        job.show_message(Severity::Info, &outcome.to_string());
        Ok(())
    });
}

//! Recovery of interrupted operations, and housekeeping that runs in a detached `gwt maintenance`:
//! refreshing a new worktree's index, updating the spare checkout and purging the trash.

use std::path::Path;

use anyhow::Result;

use super::create::get_approved_path_template;
use super::trash::purge_expired_entries;
use super::trust::migrate_approvals;
use super::ui::warn_on_error;
use super::{ProgressEvent, Ui};
use crate::config::ConfigPaths;
use crate::context::RepoContext;
use crate::git::{Repo, count_tracked_files, refresh_index};
use crate::process::spawn_detached_gwt;
use crate::store::wait_for_next_second;
use crate::worktrees::trash::{self, Trash};
use crate::worktrees::{
    MergePlan, SPARE_MIN_FILE_COUNT, SpareCheckout, SpareRequest, migrate_bases,
};

/// Below this file count, reading every file again costs less than starting a process.
const INDEX_REFRESH_MIN_FILE_COUNT: u32 = 200;

/// Migrates the records of earlier versions, and completes or rolls back removals and merges that
/// were interrupted. A front end calls this once after opening a repository.
pub fn recover(context: &RepoContext, ui: &dyn Ui) {
    recover_with(context, |error| ui.report(ProgressEvent::Warning(error)));
}

/// Like [`recover`], but passes each failure to `on_error`.
pub fn recover_with(context: &RepoContext, on_error: impl Fn(&anyhow::Error)) {
    let results = [
        migrate_bases(&context.repo),
        Trash::recover_interrupted(&context.repo),
        MergePlan::recover_interrupted(&context.repo),
        migrate_approvals(context),
    ];
    for error in results.iter().filter_map(|result| result.as_ref().err()) {
        on_error(error);
    }
}

/// Returns the configuration files that apply in `directory`, which need not be in a repository.
///
/// Approvals of earlier versions are migrated, since the caller is about to read them.
pub fn discover_config_paths(directory: &Path, ui: &dyn Ui) -> Result<ConfigPaths> {
    let Some(repo) = Repo::discover_optional(directory)? else {
        return ConfigPaths::new(None, Vec::new());
    };
    let context = RepoContext::from_repo(repo)?;
    warn_on_error(migrate_approvals(&context), ui);
    Ok(context.paths)
}

/// Starts the maintenance process if the trash or the spare checkout needs it.
pub fn schedule_maintenance(context: &RepoContext) {
    if trash::is_purge_due(&context.repo) {
        spawn_maintenance(context, None);
    } else if !context.repo.common_dir.join("worktrees").exists() {
        schedule_spare_removal(context);
    }
}

/// Starts the maintenance process for a worktree that has just been checked out, if it is large.
pub(super) fn schedule_index_refresh(context: &RepoContext, new_worktree: &Path) {
    if count_tracked_files(new_worktree) >= INDEX_REFRESH_MIN_FILE_COUNT {
        spawn_maintenance(context, Some(new_worktree));
    }
}

/// Starts the maintenance process if there is a spare checkout. It is deleted with the last
/// linked worktree.
pub(super) fn schedule_spare_removal(context: &RepoContext) {
    if SpareCheckout::has_state(&context.repo) {
        spawn_maintenance(context, None);
    }
}

fn spawn_maintenance(context: &RepoContext, new_worktree: Option<&Path>) {
    let mut args = vec![Path::new("maintenance")];
    args.extend(new_worktree);

    // The work is scheduled again by a later operation.
    if let Err(error) = spawn_detached_gwt(args, context.repo.main_directory()) {
        log::warn!("cannot start the maintenance process: {error:#}");
    }
}

/// Does the work of the maintenance process. `new_worktree` has just been checked out.
///
/// A failure to refresh the index or the spare checkout does not prevent the later steps.
pub fn run_maintenance(context: &RepoContext, new_worktree: Option<&Path>) -> Result<()> {
    let mut index_result = Ok(());
    if let Some(worktree) = new_worktree {
        // git cannot trust a modification time that is in the same second as the index's.
        wait_for_next_second();
        index_result = refresh_index(worktree);
    }

    let mut spare_result = Ok(());
    if SpareCheckout::has_state(&context.repo) || new_worktree.is_some_and(is_large_worktree) {
        spare_result = SpareCheckout::refresh(&context.repo, || build_spare_request(context));
    }

    purge_expired_entries(context)?;
    index_result.and(spare_result)
}

fn is_large_worktree(path: &Path) -> bool {
    count_tracked_files(path) >= SPARE_MIN_FILE_COUNT
}

/// Returns the spare checkout that the repository needs, or `None` to keep none.
fn build_spare_request(context: &RepoContext) -> Result<Option<SpareRequest>> {
    let snapshot = context.load_snapshot()?;
    let has_large_worktree = snapshot
        .worktrees
        .iter()
        .any(|worktree| !worktree.is_main && is_large_worktree(&worktree.path));
    if !has_large_worktree || !context.settings().is_spare_enabled() {
        return Ok(None);
    }
    let worktree_root = get_approved_path_template(context, &snapshot)?.root;
    Ok(snapshot.default_tip.map(|commit| SpareRequest {
        worktree_root,
        commit,
    }))
}

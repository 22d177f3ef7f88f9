//! The dashboard's commands for its filter, its preview, the settings and the other screens.

use anyhow::{Context as _, Result, ensure};

use super::seen::spawn_mark_seen;
use super::{Context, Dashboard, Entry, session_actions};
use crate::config::{ConfigFileKind, ConfigLayer};
use crate::operations::trust::{confirm_and_approve, list_pending_approvals};
use crate::tui::actions::restore::spawn_restore;
use crate::tui::actions::user_config;
use crate::tui::framework::{Effect, RepoScope, Screen};
use crate::tui::route::{NewTaskRoute, Route};
use crate::tui::widgets::Motion;

/// Gives the focus to the filter or to the list.
pub fn set_filter_focus(
    dashboard: &mut Dashboard,
    context: &Context,
    is_focused: bool,
) -> Result<Effect> {
    dashboard.set_filter_focus(is_focused, context);
    Ok(Effect::None)
}

/// Clears the filter and gives the focus to the list.
pub fn clear_filter(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    dashboard.clear_filter(context);
    Ok(Effect::None)
}

/// Switches between the current repository and all repositories.
pub fn toggle_scope(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    Ok(Effect::SetScope(match context.get_scope() {
        RepoScope::Current => RepoScope::All,
        RepoScope::All => RepoScope::Current,
    }))
}

/// Expands or collapses the branches of the selected heading.
pub fn toggle_section(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let heading = dashboard.get_selected_entry().and_then(Entry::get_heading);
    let section = heading.and_then(|heading| heading.sections.first());
    let kind = section.context("no heading is selected")?.kind;
    dashboard.list_state.toggle_section(context.repo_id(), kind);
    dashboard.rebuild_entries(context);
    Ok(Effect::None)
}

/// Removes the selected repository, which has moved or gone, from the list.
pub fn forget_repository(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    context.forget_repository(context.repo_id());
    Ok(Effect::None)
}

/// Attaches to or launches on the match. If nothing matches, offers a branch of that name.
pub fn accept_filter(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    let filter_text = dashboard.picker.filter.get_text();
    let has_match = dashboard.get_selected_entry().is_some();
    dashboard.clear_filter(context);
    let selected_entry = dashboard.get_selected_entry();
    if !has_match {
        Ok(open_new_branch_dialog(dashboard, filter_text))
    } else if selected_entry.and_then(Entry::get_pending_launch).is_some() {
        session_actions::open_pending_launch(dashboard, context)
    } else if dashboard.can_attach() {
        session_actions::attach_selected(dashboard, context)
    } else {
        session_actions::open_wizard(dashboard, context)
    }
}

/// Shows the preview's next tab.
pub fn select_next_tab(dashboard: &mut Dashboard, context: &Context) -> Result<Effect> {
    if let Some(index) = dashboard.picker.get_selected_index() {
        let entry = &dashboard.entries[index];
        dashboard.preview.select_next_tab(entry, context);
        spawn_mark_seen(entry, context);
    }
    Ok(Effect::None)
}

/// Makes the preview fill the screen, or share it with the list.
pub fn set_zoom(dashboard: &mut Dashboard, context: &Context, is_zoomed: bool) -> Result<Effect> {
    dashboard.preview.is_zoomed = is_zoomed;
    if let Some(entry) = dashboard.get_selected_entry() {
        spawn_mark_seen(entry, context);
    }
    Ok(Effect::None)
}

/// Scrolls the preview.
pub fn scroll_preview(dashboard: &mut Dashboard, motion: Motion) -> Result<Effect> {
    dashboard.preview.pager.scroll(motion);
    Ok(Effect::None)
}

/// Recomputes all rows and reads the configuration again.
pub fn refresh_all(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    context.request_refresh();
    user_config::spawn_reload(context);
    Ok(Effect::None)
}

/// Opens the dialog for a new branch, whose name field contains `name`.
pub fn open_new_branch_dialog(dashboard: &Dashboard, name: String) -> Effect {
    Effect::Open(Route::NewBranch {
        name,
        suggested_base: get_selected_branch_name(dashboard),
    })
}

/// Opens the dialog that starts a task from its prompt.
pub fn open_new_task_dialog(dashboard: &mut Dashboard, _: &Context) -> Result<Effect> {
    Ok(Effect::Open(Route::NewTask(NewTaskRoute {
        suggested_base: get_selected_branch_name(dashboard),
        ..NewTaskRoute::default()
    })))
}

fn get_selected_branch_name(dashboard: &Dashboard) -> Option<String> {
    let branch = dashboard.get_selected_row()?.entry.branch.as_ref()?;
    Some(branch.name.clone())
}

/// Opens the dialog that merges the selected row.
pub fn open_merge_dialog(dashboard: &mut Dashboard, _: &Context) -> Result<Effect> {
    Ok(Effect::Open(Route::Merge {
        target: dashboard.get_selected_target()?,
        other_attempts: None,
    }))
}

/// Opens the comparison of the selected row's race, or else of the latest race.
pub fn open_race_comparison(dashboard: &mut Dashboard, _: &Context) -> Result<Effect> {
    let name = dashboard.get_selected_row().map(|row| row.name.clone());
    Ok(Effect::Open(Route::RaceComparison { name }))
}

/// Restores the latest entry of the trash.
pub fn restore_latest(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    spawn_restore(context, None);
    Ok(Effect::None)
}

/// Opens a configuration file in the user's editor.
pub fn edit_config(context: &Context, kind: ConfigFileKind, layer: ConfigLayer) -> Result<Effect> {
    let file = context
        .repo()
        .paths
        .list_files(kind)
        .find(|file| file.layer() == layer)
        .context("there is no checkout to contain a local file")?;
    user_config::spawn_editor(context, kind, file, None);
    Ok(Effect::None)
}

/// Asks for approval of everything that the repository defines, and applies what is approved.
pub fn review_trust(_: &mut Dashboard, context: &Context) -> Result<Effect> {
    let build_validator = context.get_validator_builder();
    context.spawn_operation_without_refresh(move |job, ui| {
        let pending_approvals = list_pending_approvals(&job.repo)?;
        ensure!(
            !pending_approvals.is_empty(),
            "nothing in this repository is pending approval"
        );
        if confirm_and_approve(&job.repo.paths, &pending_approvals, ui)? {
            user_config::reload_config(job, build_validator);
        }
        Ok(())
    });
    Ok(Effect::None)
}

//! Loads and edits tools.json and config.json.

use std::sync::Arc;

use crate::commands::Severity;
use crate::config::{
    ConfigFile, ConfigFileKind, KeymapValidator, Settings, TrustStore, TrustSubject,
};
use crate::context::RepoContext;
use crate::operations::edit_config::edit_config_file;
use crate::tui::framework::{Event, Job, LoadedConfig, ScreenContext};

/// Reads the configuration again, and applies its agents, keys and commands.
pub fn spawn_reload<M: Send + 'static>(context: &ScreenContext<M>) {
    let build_validator = context.get_validator_builder();
    context.spawn_blocking_read(move |job| {
        reload_config(job, build_validator);
        Ok(())
    });
}

/// Does the work of [`spawn_reload`] in a job that is already running.
pub fn reload_config<M: Send + 'static>(
    job: &mut Job<M>,
    build_validator: fn() -> KeymapValidator,
) {
    job.repo = job.repo.with_reloaded_config();
    publish_config(job, build_validator);
}

/// Applies the agents, keys and commands of the job's configuration snapshot.
pub fn publish_config<M: Send + 'static>(job: &Job<M>, build_validator: fn() -> KeymapValidator) {
    job.send_event(Event::ConfigLoaded {
        repo_id: job.repo_id(),
        config: load_config(&job.repo, build_validator()),
    });
}

/// Reads the agents, and the keys and commands that are approved.
pub fn load_config(repo: &RepoContext, validator: KeymapValidator) -> LoadedConfig {
    let files: Vec<ConfigFile> = repo.paths.list_files(ConfigFileKind::Config).collect();
    let mut settings = Settings::load_with_validator(&files, validator);
    let defined_count = settings.keys.len() + settings.commands.len();

    let store = TrustStore::load(&repo.paths);
    settings
        .keys
        .retain(|bindings| is_approved(&store, bindings.trust_subject.as_ref()));
    settings
        .commands
        .retain(|command| is_approved(&store, command.trust_subject.as_ref()));

    LoadedConfig {
        catalog: Arc::clone(repo.catalog()),
        has_unapproved_entries: settings.keys.len() + settings.commands.len() < defined_count,
        settings: Arc::new(settings),
    }
}

fn is_approved(store: &TrustStore, subject: Option<&TrustSubject>) -> bool {
    subject.is_none_or(|subject| store.is_approved(subject, None))
}

/// Opens `file` in the user's editor and reloads the configuration. The screen then receives
/// `on_reloaded`, if there is one.
pub fn spawn_editor<M: Send + 'static>(
    context: &ScreenContext<M>,
    kind: ConfigFileKind,
    file: ConfigFile,
    on_reloaded: Option<M>,
) {
    let build_validator = context.get_validator_builder();
    context.spawn_operation(move |job, ui| {
        let diagnostics = edit_config_file(&job.repo.paths, kind, &file, build_validator, ui)?;
        if diagnostics.is_empty() {
            job.show_message(
                Severity::Info,
                &format!("{} has no problems", file.display_path()),
            );
        }
        reload_config(job, build_validator);
        if let Some(message) = on_reloaded {
            job.send(message);
        }
        Ok(())
    });
}

//! The jobs that find, open and list repositories.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::commands::Severity;
use crate::config::{ConfigPaths, KeymapValidator};
use crate::context::RepoContext;
use crate::error::format_error;
use crate::git::{RefPrefetch, Repo};
use crate::operations::maintenance::{recover, recover_with, schedule_maintenance};
use crate::operations::repositories::{
    check_repository_exists, list_known_repositories, open_known_repository, record_repository_use,
};
use crate::process::join;
use crate::status::{
    RepoStamp, RowList, SessionSnapshot, SharedUpdate, StatusUpdate, load_cached_statuses,
};
use crate::tui::actions::user_config::{load_config, publish_config};
use crate::tui::framework::{Event, Job, JobKind, LoadedConfig, RepoEvent, ScreenContext};

/// The repositories that gwt has been used in, none of which has been opened.
pub struct RepositoryList {
    /// A context without local configuration, and the directory, of each repository.
    pub(super) entries: Vec<(RepoContext, PathBuf)>,
    /// The configuration of a repository that is not open.
    pub(super) global_config: LoadedConfig,
}

impl RepositoryList {
    /// Reads the list. This runs no git process.
    pub(super) fn load(validator: KeymapValidator) -> Result<Self> {
        let global_paths = ConfigPaths::new(None, Vec::new())?;
        let mut entries = Vec::new();
        for known in list_known_repositories(&global_paths.user_dir) {
            entries.push((
                create_unopened_context(&known.common_dir)?,
                known.main_directory,
            ));
        }
        let global_context = create_unopened_context(Path::new("/"))?;
        Ok(Self {
            entries,
            global_config: load_config(&global_context, validator),
        })
    }
}

fn create_unopened_context(common_dir: &Path) -> Result<RepoContext> {
    RepoContext::from_repo(Repo {
        common_dir: common_dir.to_owned(),
        checkout: None,
        project: None,
    })
}

/// Recovers interrupted operations, then loads everything that the first frame shows.
pub(super) fn spawn_initial_load(context: &ScreenContext<Infallible>, prefetch: RefPrefetch) {
    let build_validator = context.get_validator_builder();
    context.spawn_operation_without_refresh(move |job, ui| {
        recover(&job.repo, ui);
        // The listing is a separate job because gwt need not wait for it on exit.
        job.spawn_follow_up(JobKind::BlockingRead, move |job| {
            load_initial_state(job, prefetch, build_validator);
            Ok(())
        });
        Ok(())
    });
}

fn load_initial_state(
    job: &Job<Infallible>,
    prefetch: RefPrefetch,
    build_validator: fn() -> KeymapValidator,
) {
    let (row_list, stamp) = join(
        || RowList::load_with_prefetch(&job.repo, Some(prefetch)),
        || {
            publish_config(job, build_validator);
            send_cached_statuses(job);
            send_sessions(job);
            record_repository_use(&job.repo);
            RepoStamp::read(&job.repo.repo.common_dir)
        },
    );
    if send_listing(job, stamp, row_list) {
        send_repo_event(job, RepoEvent::Loaded);
        schedule_maintenance(&job.repo);
    }
}

/// Lists a repository that an operation may have changed, and the sessions.
pub(super) fn reload_state(job: &mut Job<Infallible>) -> Result<()> {
    let stamp = RepoStamp::read(&job.repo.repo.common_dir);
    let row_list = list_rows(job);
    send_sessions(job);
    if send_listing(job, stamp, row_list) {
        send_repo_event(job, RepoEvent::Refreshed);
    }
    Ok(())
}

/// Lists only the sessions.
pub(super) fn reload_sessions(job: &mut Job<Infallible>) -> Result<()> {
    send_sessions(job);
    Ok(())
}

/// Lists a repository without a message or a question. Unless it `is_open`, opens it first.
pub(super) fn load_in_background(
    job: &mut Job<Infallible>,
    is_open: bool,
    validator: KeymapValidator,
) {
    let stamp = RepoStamp::read(&job.repo.repo.common_dir);
    let row_list = if is_open {
        // If the repository cannot be opened either, that is the clearer error.
        list_rows(job).map_err(|error| {
            let common_dir = &job.repo.repo.common_dir;
            open_known_repository(common_dir).err().unwrap_or(error)
        })
    } else {
        open_repository(job, validator).and_then(|()| RowList::load(&job.repo))
    };
    send_listing(job, stamp, row_list);
}

fn open_repository(job: &mut Job<Infallible>, validator: KeymapValidator) -> Result<()> {
    job.repo = open_known_repository(&job.repo.repo.common_dir)?;
    recover_with(&job.repo, |error| {
        let text = format!("{}: {}", job.repo.repo.name(), format_error(error));
        job.log_message(Severity::Warning, &text);
    });
    job.send_event(Event::RepositoryOpened {
        repo_id: job.repo_id(),
        context: job.repo.clone(),
        config: load_config(&job.repo, validator),
    });
    send_cached_statuses(job);
    Ok(())
}

fn list_rows(job: &Job<Infallible>) -> Result<RowList> {
    check_repository_exists(&job.repo.repo.common_dir)?;
    RowList::load(&job.repo)
}

/// Sends the result of a listing, and returns whether it has succeeded.
fn send_listing(job: &Job<Infallible>, stamp: RepoStamp, row_list: Result<RowList>) -> bool {
    let is_listed = row_list.is_ok();
    job.send_event(Event::RepositoryListed {
        repo_id: job.repo_id(),
        stamp,
        row_list,
    });
    is_listed
}

fn send_sessions(job: &Job<Infallible>) {
    let snapshot = SessionSnapshot::load(&job.repo);
    job.send_event(Event::Shared(SharedUpdate::Sessions(snapshot)));
}

fn send_cached_statuses(job: &Job<Infallible>) {
    job.send_event(Event::Status {
        repo_id: job.repo_id(),
        update: StatusUpdate::CachedStatuses(load_cached_statuses(&job.repo.repo)),
    });
}

fn send_repo_event(job: &Job<Infallible>, event: RepoEvent) {
    let repo_id = job.repo_id();
    job.send_event(Event::Repo { repo_id, event });
}

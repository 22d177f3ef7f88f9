//! Launches whose worktree is being created or set up while the dashboard stays usable.
//!
//! A pending launch is a job that never blocks input. Its questions wait until the user opens them,
//! because the letters of the next prompt could answer one that opened by itself. Screens read its
//! progress from the [`PendingLaunchTable`], and each change sends
//! [`RepoEvent::RowsChanged`](super::RepoEvent::RowsChanged).

mod table;
mod ui;

use anyhow::{Result, ensure};

pub use self::table::PendingLaunchTable;
use self::ui::PendingLaunchUi;
use super::{Effect, Event, Job, JobKind, RepoId, ScreenContext};
use crate::commands::Severity;
use crate::context::RepoContext;
use crate::operations::Ui;
use crate::operations::launch::LaunchRequest;
use crate::process::CancellationToken;
use crate::status::{RowList, SessionSnapshot, SharedUpdate, StatusUpdate};
use crate::tui::route::Route;

/// A launch whose agent has not started. Its texts are redacted.
#[derive(Clone)]
pub struct PendingLaunch {
    pub id: u64,
    pub repo_id: RepoId,
    /// The branch, or the name of a race.
    pub branch: String,
    pub agent_name: String,
    pub prompt: Option<String>,
    pub state: PendingState,
    /// The progress and the output of the setup, latest last.
    pub lines: Vec<String>,
    /// The Unix time at which the launch was requested.
    pub started_at: u64,
}

/// How far a pending launch has got.
#[derive(Clone, Debug, PartialEq)]
pub enum PendingState {
    Preparing,
    /// The launch is waiting for the answer to this question.
    NeedsAnswer(String),
    /// The launch has ended with this error, which may have a hint on its second line.
    Failed(String),
}

/// The work of a pending launch.
pub trait LaunchWork: Send + 'static {
    /// Returns the branch, or the name of a race.
    fn get_name(&self) -> &str;

    /// Returns the request of the launch, or of each attempt of a race.
    fn list_requests(&self) -> &[LaunchRequest];

    /// Resolves the name, which may differ from the requested one afterwards.
    fn resolve_name(&mut self, _context: &RepoContext, _ui: &dyn Ui) -> Result<()> {
        Ok(())
    }

    /// Starts the agents, and returns the message that reports the success.
    fn start_agents(&mut self, context: &RepoContext, ui: &dyn Ui) -> Result<String>;

    /// Returns the screen to open after a success, unless the user has pressed a key meanwhile.
    fn get_result_route(&self) -> Option<Route> {
        None
    }

    /// Returns the screen on which the launch can be changed and repeated after a failure.
    fn into_retry_route(self) -> Route;
}

impl<M: Send + 'static> ScreenContext<'_, M> {
    /// Returns the table of the pending launches of all repositories.
    pub fn pending_launches(&self) -> &PendingLaunchTable {
        self.state.jobs.pending_launches()
    }

    /// Returns the pending launches of all repositories, oldest first.
    pub fn list_pending_launches(&self) -> Vec<PendingLaunch> {
        self.pending_launches().list_launches()
    }

    /// Cancels the pending launch with `id`, or dismisses it if it has failed.
    pub fn cancel_pending_launch(&self, id: u64) {
        self.pending_launches().cancel_launch(id);
    }

    /// Opens the question of the pending launch with `id`. After a failure, opens the screen that
    /// started the launch, with its prompt.
    pub fn open_pending_launch(&self, id: u64) -> Result<Effect> {
        Ok(Effect::Open(self.pending_launches().take_route(id)?))
    }

    /// Runs `work` as a pending launch in the screen's repository.
    pub fn spawn_pending_launch(&self, work: impl LaunchWork) -> Result<()> {
        self.create_job(JobKind::Launch, CancellationToken::default())
            .spawn_as_pending_launch(work)
    }
}

impl<M: Send + 'static> Job<M> {
    /// Runs `work` as a pending launch in the job's repository.
    pub fn spawn_pending_launch(&self, work: impl LaunchWork) -> Result<()> {
        self.create_follow_up(JobKind::Launch)
            .spawn_as_pending_launch(work)
    }

    fn spawn_as_pending_launch(self, mut work: impl LaunchWork) -> Result<()> {
        ensure!(!work.list_requests().is_empty(), "no agent is selected");
        let table = self.pending_launches().clone();
        let id = table.add_launch(&self.handle().state, &work)?;
        self.handle().state.cancel_on_exit();

        self.spawn(move |job| {
            let ui = PendingLaunchUi::new(id, table.clone(), job.handle().clone());
            let result = work.resolve_name(&job.repo, &ui).and_then(|()| {
                table.set_branch(id, work.get_name());
                work.start_agents(&job.repo, &ui)
            });
            // The entry is removed when the job ends, so its replacement must be listed by then.
            job.publish_rows();
            match result {
                Ok(message) => {
                    table.mark_started(id, work.get_result_route());
                    job.show_message(Severity::Info, &message);
                }
                Err(_) if job.token().is_cancelled() => {}
                Err(error) => table.mark_failed(id, &error, work.into_retry_route()),
            }
            Ok(())
        });
        Ok(())
    }

    /// Lists the sessions and the rows without making input wait.
    fn publish_rows(&self) {
        let snapshot = SessionSnapshot::load(&self.repo);
        self.send_event(Event::Shared(SharedUpdate::Sessions(snapshot)));
        // The monitor's refresh reports a failure of the listing.
        if let Ok(row_list) = RowList::load(&self.repo) {
            let (repo_id, update) = (self.repo_id(), StatusUpdate::Rows(row_list));
            self.send_event(Event::Status { repo_id, update });
        }
        self.send_event(Event::RefreshRequested(self.repo_id()));
    }
}

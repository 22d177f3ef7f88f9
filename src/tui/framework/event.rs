//! The events that other threads send to the UI thread, through one channel.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use super::jobs::JobState;
use super::messages::{Message, MessageId};
use super::{Effect, OpenScreen, RepoEvent, RepoId, ScreenId};
use crate::agents::AgentCatalog;
use crate::config::Settings;
use crate::context::RepoContext;
use crate::status::{MonitorReport, RepoStamp, RowList, SharedUpdate, StatusUpdate};
use crate::tui::repository::RepositoryList;
use crate::tui::route::Route;

/// An event for the UI thread. Pending events are always handled before the next key.
pub enum Event {
    /// The mailbox of this screen has a new message.
    ScreenMessage(ScreenId),
    /// A job requests an effect for its screen, in the job's repository. It is dropped if that
    /// screen is closed.
    Effect {
        screen_id: ScreenId,
        repo_id: RepoId,
        effect: Effect,
    },
    /// A job opens a dialog, whether or not its screen is still open.
    OpenDialog { job: Arc<JobState>, route: Route },
    /// A job has loaded the screen that `opener_id` requested.
    ScreenLoaded {
        opener_id: ScreenId,
        screen: Box<dyn OpenScreen>,
    },
    /// A job has read repository state.
    Status {
        repo_id: RepoId,
        update: StatusUpdate,
    },
    /// The monitor of one repository has a result.
    Monitor {
        repo_id: RepoId,
        report: MonitorReport,
    },
    /// A job or the shared monitor has read state that belongs to no single monitor.
    Shared(SharedUpdate),
    /// A job has read which repositories gwt has been used in.
    RepositoryListLoaded(RepositoryList),
    /// A job has opened a repository other than the current one.
    RepositoryOpened {
        repo_id: RepoId,
        context: RepoContext,
        config: LoadedConfig,
    },
    /// A job has listed a repository, or has failed to.
    RepositoryListed {
        repo_id: RepoId,
        stamp: RepoStamp,
        row_list: anyhow::Result<RowList>,
    },
    /// A job has an event for the screens of a repository.
    Repo { repo_id: RepoId, event: RepoEvent },
    /// A job asks for the state of its repository to be recomputed.
    RefreshRequested(RepoId),
    /// A screen asks for the state of all shown repositories to be recomputed.
    ScopeRefreshRequested,
    /// A job has read the configuration files.
    ConfigLoaded {
        repo_id: RepoId,
        config: LoadedConfig,
    },
    /// A job has read the configuration files of a repository, after another one's were reloaded.
    StaleConfigLoaded {
        repo_id: RepoId,
        config: LoadedConfig,
    },
    /// A screen has read tools.json.
    CatalogLoaded {
        repo_id: RepoId,
        catalog: Arc<AgentCatalog>,
    },
    /// A message for the status line and the log.
    ShowMessage(Message),
    /// A message for the log only.
    LogMessage(Message),
    /// Text to append to an earlier message.
    AppendToMessage { id: MessageId, suffix: String },
    /// An operation has changed its progress, so a new frame is needed.
    Redraw,
    /// The user has confirmed that gwt is to quit despite a pending launch.
    QuitConfirmed,
    /// A job needs the terminal.
    Suspend(SuspendRequest),
    /// A job has failed.
    Failed(anyhow::Error),
    /// A job has ended. This is the job's last event.
    JobFinished(Arc<JobState>),
}

/// The content of tools.json and config.json.
pub struct LoadedConfig {
    pub catalog: Arc<AgentCatalog>,
    /// The settings, without the keys and commands that are not approved.
    pub settings: Arc<Settings>,
    pub has_unapproved_entries: bool,
}

/// A job's request to take over the terminal.
pub struct SuspendRequest {
    /// Receives, once the screen is suspended, whether there is a real terminal.
    pub grant: Sender<bool>,
    /// Disconnects when the job gives the terminal back.
    pub release: Receiver<()>,
}

/// The sending half of the event channel.
#[derive(Clone)]
pub struct EventSender {
    sender: Sender<Event>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

impl EventSender {
    /// Creates a sender that calls `wake` after each event.
    pub fn new(sender: Sender<Event>, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            sender,
            wake: Arc::new(wake),
        }
    }

    /// Sends `event` and wakes the UI thread. After the application exits, drops the event.
    pub fn send(&self, event: Event) {
        if self.sender.send(event).is_ok() {
            (self.wake)();
        }
    }
}

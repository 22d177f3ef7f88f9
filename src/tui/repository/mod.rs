//! The repositories of the dashboard: which are shown, when each is listed, and which are watched.

mod loading;
mod monitoring;
mod scope;

pub use loading::RepositoryList;
pub use monitoring::start_shared_monitor;
pub use scope::{LoadQueue, StartLocation};

//! The read model behind the dashboard and `gwt list`. Nothing here changes a repository.

pub mod activity;
mod columns;
mod compute;
mod monitor;
mod repo_state;
mod rows;
mod session_list;
mod status_cache;

pub use columns::{CellInput, Column, SegmentKind};
pub use compute::{RowStatus, compute_statuses, find_row_conflicts};
pub use monitor::{
    Focus, Monitor, MonitorReport, RepoStamp, SharedMonitor, SharedUpdate, WatchList,
    WatchedRepository,
};
pub use repo_state::{RepoState, RowConflict, StatusMap, StatusUpdate};
pub use rows::{Row, RowId, RowKind, RowList};
pub use session_list::{SessionList, SessionSnapshot};
pub use status_cache::load_cached_statuses;

//! The statuses that the previous dashboard computed.
//!
//! They fill the first frame. They may be out of date, so no decision depends on them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{RowId, RowStatus, StatusMap};
use crate::git::Repo;
use crate::store::{Durability, write_atomically};

fn get_cache_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("cache/statuses.json")
}

/// Returns the cached statuses, or none if the cache is missing or unreadable.
pub fn load_cached_statuses(repo: &Repo) -> StatusMap {
    let bytes = std::fs::read(get_cache_path(repo)).unwrap_or_default();
    let statuses: HashMap<String, Arc<RowStatus>> =
        serde_json::from_slice(&bytes).unwrap_or_default();
    statuses
        .into_iter()
        .map(|(key, status)| (parse_key(key), status))
        .collect()
}

/// Replaces the cache with `statuses`.
pub(super) fn save_cached_statuses(repo: &Repo, statuses: &StatusMap) {
    let statuses: HashMap<String, &RowStatus> = statuses
        .iter()
        .map(|(id, status)| (format_key(id), &**status))
        .collect();
    if let Ok(bytes) = serde_json::to_vec(&statuses)
        && let Err(error) = write_atomically(&get_cache_path(repo), &bytes, Durability::Relaxed)
    {
        log::debug!("cannot save the status cache: {error:#}");
    }
}

fn format_key(id: &RowId) -> String {
    match id {
        RowId::Worktree(path) => path.to_string_lossy().into_owned(),
        RowId::Branch(ref_name) => ref_name.clone(),
    }
}

/// Reverses [`format_key`]. A worktree's path is absolute, and a ref name never is.
fn parse_key(key: String) -> RowId {
    if key.starts_with('/') {
        RowId::Worktree(key.into())
    } else {
        RowId::Branch(key)
    }
}
